"""One or several tables to a `Dataset`."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from deap_depnet.data import joining
from deap_depnet.data.columns import (
    Gaps,
    as_array,
    category_codes,
    category_levels,
    class_cells,
    label_cells,
    measured_values,
    number_values,
    participant_cells,
    respelled,
)
from deap_depnet.data.dataset import Dataset, check_size
from deap_depnet.data.labels import make_label
from deap_depnet.data.leaks import Leak, find_leaks, refuse_leaks, warn_of_leaks
from deap_depnet.data.numbers import rough_number
from deap_depnet.data.options import TableOptions
from deap_depnet.data.reading import read_sheet
from deap_depnet.data.selecting import Place, find_column, find_columns, repeat_option
from deap_depnet.data.sheets import Sheet, cell_text, name_key
from deap_depnet.errors import InputError, listing
from deap_depnet.validation import require_known

STUDY_FILES = {"GSR": "gsr_features", "ST": "skintemp_features", "PD": "pupil_features"}
STUDY_LABEL, STUDY_GROUP = "depr_label", "0"

NO_GROUP = (
    "pass --group with the column that names each row's participant, or --independent-rows if no "
    "two rows come from the same one; rows of one participant on both sides of a split make "
    "accuracy look far better than it is"
)


@dataclass(frozen=True)
class Table:
    """A dataset, and how it was read.

    In these `options`, `label`, `group`, `trust` and `missing` give columns by their own names.
    `width` is the number of columns in the first file.
    """

    data: Dataset
    options: TableOptions
    width: int

    def leaks(self) -> list[Leak]:
        """What gives the label away, and is not trusted."""
        return find_leaks(self.data, *self._names, keep_case=self.options.keep_case)

    def refuse_leaks(self) -> None:
        refuse_leaks(self.data, *self._names, keep_case=self.options.keep_case)

    @property
    def _names(self) -> tuple[tuple[str, ...], str, str]:
        """What is trusted, the label, and the participants."""
        return self.options.trust, str(self.options.label), str(self.options.group or "groups")


def load(source: Any, *, check: bool = True, **options: Any) -> Dataset:
    """Read a table into a `Dataset`.

    Args:
        source: A file, a DataFrame, a list of them joined row by row, or the study's folder.
        check: Give a `LeakWarning` if the table seems to give its label away.
        **options: The fields of `deap_depnet.data.options.TableOptions`. Most tables need only
            `label` and `group`, the names of two columns. The study's folder needs none.
    """
    table = read_table(source, table_options(options))
    if check:
        # A dataset knows its label and participants by other names than the file does.
        renamed = {name_key(str(table.options.label)): "y"}
        renamed[name_key(str(table.options.group))] = "groups"
        warn_of_leaks(table.data, [renamed.get(name_key(n), n) for n in table.options.trust])
    return table.data


def table_options(options: dict[str, Any]) -> TableOptions:
    require_known(options, [field.name for field in fields(TableOptions)])
    return TableOptions(**options)


def read_table(source: Any, options: TableOptions) -> Table:
    """As `load`, for a caller that needs more than the dataset and looks for leaks itself."""
    sources, options = resolve_sources(source, options)
    sheets = read_sheets(sources, options)
    joining.check_lengths(sheets)
    if options.label is None:
        names = listing(sheets[0].names)
        raise InputError(f"pass --label with the column to predict; there are {names}")
    if options.group is None and not options.independent_rows:
        raise InputError(NO_GROUP)

    labels = find_column(sheets, options.label, "--label")
    groups = find_column(sheets, options.group, "--group")
    if set(labels) & set(groups):
        raise InputError("--label and --group name the same column")
    gaps = Gaps(sheets, options.missing)
    participants = read_participants(groups, options, strict=True)
    y = read_labels(labels, options, gaps)
    joining.check_order(sheets, groups)

    features = _feature_columns(sheets, options, labels + groups)
    check_size(len(y), len(features), sheets[0].source)
    levels = _levels(sheets, features, options, gaps)
    data = Dataset(
        read_features(features, levels, options, gaps),
        y,
        as_array(participants) if groups else np.arange(len(y)),
        _names(features),
        feature_sets=_feature_sets(sheets, options, features),
        categories={sheet.names[k]: own for (sheet, k), own in levels.items() if own},
        task=options.task,
        order=_order(labels[0], y, options),
        check=False,
        row_numbers=sheets[0].row_numbers,
        row_offset=sheets[0].row_offset,
    )
    # A wildcard must not waive the checks that the label's or the participant's own name waives.
    trusted = _among(features, find_columns(sheets, options.trust, None))
    by_name = replace(
        options,
        label=_names(labels)[0],
        group=_names(groups)[0] if groups else None,
        trust=tuple(dict.fromkeys([*options.trust, *trusted])),
        missing=gaps.by_name(),
    )
    return Table(data, by_name, len(sheets[0].columns))


def resolve_sources(source: Any, options: TableOptions) -> tuple[list[Any], TableOptions]:
    """The tables to read, and the options to read them with. Only the study's folder adds any."""
    sources = list(source) if isinstance(source, list | tuple) else [source]
    if not sources:
        raise InputError("no file was given")
    if len(sources) > 1 or not isinstance(sources[0], str | os.PathLike):
        return sources, options
    folder = Path(sources[0])
    if not folder.is_dir():
        return sources, options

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
    return files, options


def read_sheets(sources: Sequence[Any], options: TableOptions) -> list[Sheet]:
    expected = [str(name) for name in (options.label, options.group) if name is not None]
    return [read_sheet(source, options, expected) for source in sources]


def read_participants(places: Sequence[Place], options: TableOptions, strict: bool) -> list[str]:
    """From every joined sheet that has the column; none if no sheet has."""
    cells = [participant_cells(*place, options, strict) for place in places]
    return joining.agreed(places, cells, "participant") if places else []


def read_labels(places: Sequence[Place], options: TableOptions, gaps: Gaps) -> np.ndarray:
    """From every joined sheet that has the column."""
    if options.task == "regression":
        values = [measured_values(*place, options.decimal, gaps) for place in places]
        # Two files may hold one measurement to a different number of digits.
        joining.agreed(places, [[f"{value:.6g}" for value in own] for own in values], "label")
        return values[0]
    written = [label_cells(*place, gaps) for place in places]
    if options.task is None:
        _refuse_measurement(written[0])
    cells = [
        class_cells(*p, own, options.keep_case) for p, own in zip(places, written, strict=True)
    ]
    return as_array(joining.agreed(places, cells, "label"))


def read_features(
    places: Sequence[Place],
    levels: Mapping[Place, Sequence[str]],
    options: TableOptions,
    gaps: Gaps,
) -> np.ndarray:
    """Rows × places. A column that has `levels` comes as positions among them."""
    X = np.empty((len(places[0][0]), len(places)))
    numbers: dict[Sheet, dict[int, int]] = {}
    for k, place in enumerate(places):
        if place in levels:
            X[:, k] = category_codes(*place, levels[place], options.keep_case, gaps)
        else:
            numbers.setdefault(place[0], {})[k] = place[1]
    # Each sheet has its own decimal mark.
    for sheet, own in numbers.items():
        X[:, list(own)] = number_values(sheet, list(own.values()), options.decimal, gaps)
    return X


def _levels(
    sheets: list[Sheet], features: list[Place], options: TableOptions, gaps: Gaps
) -> dict[Place, list[str]]:
    """Of the features that the options or pandas call categories."""
    named = set(find_columns(sheets, options.categorical, "--categorical"))
    return {
        (sheet, column): category_levels(sheet, column, options.keep_case, gaps)
        for sheet, column in features
        if (sheet, column) in named or column in sheet.categories
    }


def _names(places: Sequence[Place]) -> list[str]:
    return [sheet.names[column] for sheet, column in places]


def _among(features: list[Place], places: list[Place]) -> list[str]:
    """The names of the features that are at these places."""
    wanted = set(places)
    return _names([place for place in features if place in wanted])


def _feature_columns(sheets: list[Sheet], options: TableOptions, taken: list[Place]) -> list[Place]:
    skipped = {*taken, *find_columns(sheets, options.drop, "--drop")}
    features: list[Place] = []
    for sheet in sheets:
        columns = [k for k in range(len(sheet.names)) if (sheet, k) not in skipped]
        if unnamed := [str(k) for k in columns if sheet.is_unnamed(k)]:
            raise InputError(
                f"{sheet.source} has no name for column {listing(unnamed)}; "
                f"name it, or pass {repeat_option('--drop', unnamed)}"
            )
        first_of = {sheet.titles[k] or k: k for k in reversed(columns)}
        if repeats := [k for k in columns if first_of[sheet.titles[k] or k] != k]:
            titles = dict.fromkeys(sheet.titles[k] for k in repeats)
            raise InputError(
                f"{sheet.source} has more than one column named {listing(titles)}; rename them, or "
                f"keep the first with {repeat_option('--drop', [sheet.names[k] for k in repeats])}"
            )
        features += [(sheet, k) for k in columns]
    if not features:
        raise InputError("no feature column is left")
    if repeated := [name for name, count in Counter(_names(features)).items() if count > 1]:
        raise InputError(
            f"more than one column is named {listing(repeated)}, in files that are joined side by "
            "side; rename or drop them or, to add rows, put them all in one file"
        )
    return features


def _feature_sets(
    sheets: list[Sheet], options: TableOptions, features: list[Place]
) -> dict[str, list[str]]:
    """Those that the options name, or else one for each of the joined files."""
    sets = {}
    for name, patterns in options.sets.items():
        sets[name] = _among(features, find_columns(sheets, patterns, f"--set {name}"))
        if not sets[name]:
            raise InputError(f"--set {name} has no feature: {listing(patterns)} are not features")
    if sets or len(sheets) == 1:
        return sets
    for name, sheet in zip(_file_names(sheets), sheets, strict=True):
        sets[name] = _names([place for place in features if place[0] is sheet])
    return {name: members for name, members in sets.items() if members}


def _file_names(sheets: list[Sheet]) -> list[str]:
    signals = {stem: name for name, stem in STUDY_FILES.items()}
    stems = [Path(own.source).stem if own.is_file else "table" for own in sheets]
    names = [signals.get(stem.lower(), stem) for stem in stems]
    return [f"{name} {k}" if names.count(name) > 1 else name for k, name in enumerate(names, 1)]


def _refuse_measurement(cells: list[str]) -> None:
    """Classes are kept as they are written, so the dataset cannot see that they are numbers."""
    numbers = {cell: rough_number(cell) for cell in set(cells)}
    if None not in numbers.values() and len(set(numbers.values())) > 1:
        make_label(np.array([numbers[cell] for cell in cells]))


def _order(label: Place, y: np.ndarray, options: TableOptions) -> list[str] | None:
    """The classes from lowest to highest, spelled as in `y`, if the options or the cells tell."""
    classes = np.unique(y).tolist()
    order = [cell_text(str(name)) for name in options.order]
    if len(order) == 1:
        order = [cell_text(name) for name in order[0].split(",")]
    if not order and options.task == "ordinal":
        numbers = {str(name): rough_number(str(name)) for name in classes}
        order = label[0].categories.get(label[1], [])
        if not order and None not in numbers.values():
            order = sorted(numbers, key=lambda name: numbers[name] or 0)
    return respelled(order, classes, options.keep_case) or None
