"""One or several tables to a `Dataset`."""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from deap_depnet.data.columns import drop_options, feature_values, label_values, participant_values
from deap_depnet.data.dataset import Dataset
from deap_depnet.data.sheets import Sheet, name_key, read_sheet
from deap_depnet.errors import InputError, listing

STUDY_FILES = {"GSR": "gsr_features", "ST": "skintemp_features", "PD": "pupil_features"}
STUDY_LABEL, STUDY_GROUP = "depr_label", "0"


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """How to read a table. Columns go by name, in any letter case, or by position from 0.

    `group` is the participant column, and `group_pattern` a regex that picks the participant out
    of it. `independent_rows` declares that each row is a different participant. `decimal` is "."
    or ",", where the file leaves doubt. `keep_case` tells labels and participants apart by case.
    """

    label: str | None = None
    group: str | None = None
    group_pattern: str | None = None
    independent_rows: bool = False
    drop: Sequence[str] = ()
    header: bool = True
    sheet: str | None = None
    encoding: str = "utf-8"
    decimal: str | None = None
    keep_case: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.drop, str | int):
            object.__setattr__(self, "drop", [self.drop])
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be . or , but is {self.decimal!r}")
        if self.independent_rows and self.group is not None:
            raise InputError("pass --group or --independent-rows, not both")
        if self.group_pattern is not None and self.group is None:
            raise InputError("--group-pattern needs --group, the column that it applies to")


def load(source: Any, **options: Any) -> Dataset:
    """Read a file, a DataFrame, a list of them joined row by row, or the study's folder.

    The options are the fields of `TableOptions`. The study's folder needs none.
    """
    sources, settings, set_names = _resolve(source, TableOptions(**options))
    sheets = _read_sheets(sources, settings, [settings.label, settings.group])
    names = sheets[0].names
    if settings.label is None:
        raise InputError(f"pass --label with the column to predict; there are {listing(names)}")
    if settings.group is None and not settings.independent_rows:
        raise InputError(
            "pass --group with the column that names each row's participant, or "
            "--independent-rows if no two rows come from the same one; rows of one participant "
            "on both sides of a split make accuracy look far better than it is"
        )

    labels = _locate(sheets, settings.label, "--label")
    groups = _locate(sheets, settings.group, "--group")
    if any(a is b and j == k for a, j in labels for b, k in groups):
        raise InputError("--label and --group name the same column")
    participants = _participants(groups, settings)
    y = _agreed(labels, [label_values(*place, settings.keep_case) for place in labels], "label")
    taken = labels + groups + [p for n in settings.drop for p in _locate(sheets, n, "--drop")]

    blocks, names_by_sheet = [], []
    for sheet in sheets:
        skipped = {column for owner, column in taken if owner is sheet}
        columns = [k for k in range(len(sheet.names)) if k not in skipped]
        if unnamed := [str(k) for k in columns if k in sheet.unnamed]:
            raise InputError(
                f"{sheet.source} has no name for column {listing(unnamed)}; "
                f"name it, or pass {drop_options(unnamed)}"
            )
        blocks.append(feature_values(sheet, columns, settings.decimal))
        names_by_sheet.append([sheet.names[k] for k in columns])
    features = [name for names in names_by_sheet for name in names]
    if not features:
        raise InputError("no feature column is left")
    if repeated := [name for name, count in Counter(features).items() if count > 1]:
        raise InputError(f"more than one column is named {listing(repeated)}; rename or drop them")
    return Dataset(
        np.hstack(blocks),
        y,
        np.arange(len(y)) if participants is None else participants,
        features,
        feature_sets=dict(zip(set_names, names_by_sheet, strict=False)),
    )


def load_features(
    source: Any, names: Sequence[str], *, widths: Collection[int] = (), **options: Any
) -> tuple[np.ndarray, np.ndarray | None]:
    """The named columns of new rows, in the order given, and their participants if known.

    Other columns are ignored. With no header the names are positions, which a missing column
    would shift, so the table must have one of the `widths` given.
    """
    sources, settings, _ = _resolve(source, TableOptions(**options))
    sheets = _read_sheets(sources, settings, names)
    if widths and len(sheets[0].names) not in widths:
        raise InputError(
            f"{sheets[0].source} has {len(sheets[0].names)} columns and no header, but the model's "
            f"table had {max(widths)}; keep every column in its place"
        )
    X = np.empty((len(sheets[0].row_numbers), len(names)))
    wanted = {name: k for k, name in enumerate(names)}
    for sheet in sheets:
        # Only by name: a feature called "3" must not match whatever column is third.
        keys = set(map(name_key, sheet.names))
        found = {name: sheet.find(name) for name in wanted if name_key(name) in keys}
        columns = [column for column in found.values() if column is not None]
        values = feature_values(sheet, columns, settings.decimal)
        X[:, [wanted.pop(name) for name in found]] = values
    if wanted:
        raise InputError(f"the model needs the columns {listing(wanted)}, which are missing")
    return X, _participants(_locate(sheets, settings.group, "--group"), settings)


def unlabelled_sheets(source: Any, **options: Any) -> list[Sheet]:
    """The tables as they were read, if the options name no label and `load` would refuse them."""
    sources, settings, _ = _resolve(source, TableOptions(**options))
    return _read_sheets(sources, settings, [settings.group]) if settings.label is None else []


def _resolve(source: Any, options: TableOptions) -> tuple[list[Any], TableOptions, list[str]]:
    """The tables to read, the options to read them with, and names for their feature sets."""
    sources = list(source) if isinstance(source, list | tuple) else [source]
    if not sources:
        raise InputError("no file was given")
    if len(sources) > 1 or not isinstance(sources[0], str | os.PathLike):
        return sources, options, []
    folder = Path(sources[0])
    if not folder.is_dir():
        return sources, options, []

    present = {path.name.lower(): path for path in folder.iterdir()}
    files = []
    for stem in STUDY_FILES.values():
        found = [present[name] for name in (f"{stem}.xlsx", f"{stem}.csv") if name in present]
        if not found:
            raise InputError(f"the study's folder {folder} has no {stem}.xlsx or {stem}.csv")
        files.append(found[0])
    if options.label is None:
        options = replace(options, label=STUDY_LABEL)
    if options.group is None and not options.independent_rows:
        options = replace(options, group=STUDY_GROUP)
    return files, options, list(STUDY_FILES)


def _read_sheets(
    sources: list[Any], options: TableOptions, expected: Sequence[str | None]
) -> list[Sheet]:
    sheets = [
        read_sheet(
            source,
            header=options.header,
            sheet=options.sheet,
            encoding=options.encoding,
            expected=[str(name) for name in expected if name is not None],
        )
        for source in sources
    ]
    first = sheets[0]
    for sheet in sheets[1:]:
        if len(sheet.row_numbers) != len(first.row_numbers):
            raise InputError(
                f"the files cannot be joined row by row: {first.source} has "
                f"{len(first.row_numbers)} rows and {sheet.source} has {len(sheet.row_numbers)}"
            )
    return sheets


def _locate(sheets: list[Sheet], name: str | None, option: str) -> list[tuple[Sheet, int]]:
    """Every sheet that has the column, with its position there."""
    if name is None:
        return []
    places = [(sheet, column) for sheet in sheets if (column := sheet.find(name)) is not None]
    if not places:
        raise InputError(
            f"{option}: {sheets[0].source} has no column {name!r}; "
            f"its columns are {listing(sheets[0].names)}"
        )
    return places


def _participants(places: list[tuple[Sheet, int]], options: TableOptions) -> np.ndarray | None:
    values = [participant_values(*p, options.group_pattern, options.keep_case) for p in places]
    return _agreed(places, values, "participant") if places else None


def _agreed(places: list[tuple[Sheet, int]], values: list[np.ndarray], what: str) -> np.ndarray:
    """The first sheet's values, once every other sheet is seen to agree."""
    folded = [np.char.lower(own.astype(str)) for own in values]
    for (sheet, _), own, keys in zip(places, values, folded, strict=True):
        for row in np.flatnonzero(keys != folded[0])[:1]:
            first = places[0][0]
            raise InputError(
                f"the files' rows disagree: the {what} is {values[0][row]} in {first.source}, row "
                f"{first.row_numbers[row]}, but {own[row]} in {sheet.source}, row "
                f"{sheet.row_numbers[row]}"
            )
    return values[0]
