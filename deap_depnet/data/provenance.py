"""`table.json`: what `predict` and `score` must know of the table that a model learned from."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from deap_depnet.data.fingerprints import Fingerprints
from deap_depnet.data.loading import Table
from deap_depnet.errors import InputError
from deap_depnet.files import read_json, write_json

VERSION = 1
FILE = "table.json"
# The options that say how a table is written, and so hold for new rows too.
READING = (
    "label",
    "group",
    "group_pattern",
    "independent_rows",
    "missing",
    "header",
    "transpose",
    "sheet",
    "encoding",
    "decimal",
    "keep_case",
)


@dataclass(frozen=True)
class Provenance:
    """`reading` has the table's options among READING, and `width` its number of columns.

    `one_label_each` says that no participant's label varied. `fingerprints` know its rows by every
    feature, and by the model's alone, since new rows need have no others. They go by the
    codes of `categories`.
    """

    reading: dict[str, Any] = field(default_factory=dict)
    width: int | None = None
    one_label_each: bool = False
    participants: tuple[str, ...] = ()
    fingerprints: tuple[Fingerprints, ...] = ()
    categories: dict[str, list[str]] = field(default_factory=dict)


def save_provenance(folder: Path, table: Table, columns: Sequence[str]) -> None:
    """Write it in a run's `folder`, for a model that reads these of the table's `columns`."""
    data, named = table.data, table.options.group is not None
    views = [data] if len(columns) == data.X.shape[1] else [data, data.select(columns)]
    labelled = set(zip(data.groups.tolist(), data.y.tolist(), strict=True))
    provenance = Provenance(
        {name: value for name in READING if (value := getattr(table.options, name)) is not None},
        table.width,
        named and len(labelled) == len(data.participants) < len(data),
        tuple(map(str, data.participants)) if named else (),
        tuple(Fingerprints.of(own.feature_names, own.X, own.groups) for own in views),
        data.categories,
    )
    write_json(folder / FILE, "table record", VERSION, asdict(provenance))


def read_provenance(folder: Path) -> Provenance:
    content = read_json(folder / FILE, "table record", VERSION)
    try:
        return TypeAdapter(Provenance).validate_python(content)
    except ValidationError:
        raise InputError(f"{folder / FILE} is damaged") from None
