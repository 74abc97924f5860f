"""Rows for a model that is already trained: its columns by name, and no others."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from deap_depnet.data import joining
from deap_depnet.data.columns import Gaps, text_values, unified
from deap_depnet.data.dataset import check_size
from deap_depnet.data.loading import read_features, read_labels, read_participants, resolve_sources
from deap_depnet.data.options import TableOptions
from deap_depnet.data.reading import read_sheet
from deap_depnet.data.selecting import Place, column_named, find_column
from deap_depnet.data.sheets import Sheet
from deap_depnet.data.workbooks import has_sheet
from deap_depnet.errors import InputError, listing


class Line(NamedTuple):
    """A row of a file. `position` is its place among the rows read, or None if it is blank."""

    file: str
    row: int
    position: int | None


class NewRows:
    """Files that each have the features `names` follow one another. Others are joined side by side.

    `inherited` names the options that come from the model's own table, and that these files need
    not fit: they may lack its label, its participants and its sheet. With no header the names are
    positions, which a missing column would shift, so the table must have one of the `widths`.
    """

    def __init__(
        self,
        source: Any,
        names: Sequence[str],
        options: TableOptions,
        inherited: Collection[str] = (),
        widths: Collection[int] = (),
    ) -> None:
        sources, self.options = resolve_sources(source, options)
        self._inherited = inherited
        self.sheets = [self._read(own, names, widths) for own in sources]
        shared = any(len(_places(self.sheets, name)) > 1 for name in names)
        # Each part is a run of rows, in one sheet or in several side by side.
        self._parts = [[sheet] for sheet in self.sheets] if shared else [self.sheets]
        for part in self._parts:
            _needed(part, names)
            if len(part) > 1:
                self._check_join(part)
        check_size(len(self), len(names))

    def __len__(self) -> int:
        return sum(len(part[0]) for part in self._parts)

    @property
    def stacked(self) -> bool:
        return len(self._parts) > 1

    def unused_files(self, names: Sequence[str]) -> list[str]:
        return [s.source for s in self.sheets if not any(_places([s], name) for name in names)]

    def features(self, names: Sequence[str], categories: Mapping[str, Sequence[str]]) -> np.ndarray:
        """Rows × `names`, with NaN for a gap, and with codes for the levels of `categories`."""
        blocks = []
        for part in self._parts:
            places = _needed(part, names)
            named = zip(places, names, strict=True)
            levels = {place: categories[name] for place, name in named if name in categories}
            blocks.append(read_features(places, levels, self.options, self._gaps(part)))
        return np.vstack(blocks)

    def participants(self, required: bool) -> list[str] | None:
        """Unless `required`: "" for a row that names none, and None if no file has the column."""
        strict = required or "group" not in self._inherited
        places = [self._column(part, "group", required) for part in self._parts]
        if not any(places):
            return None
        cells = []
        for part, own in zip(self._parts, places, strict=True):
            cells += read_participants(own, self.options, strict) or [""] * len(part[0])
        return unified(cells, self.options.keep_case)

    def labels(self) -> list[Any]:
        labels = []
        for part in self._parts:
            places = self._column(part, "label", required=True)
            labels += read_labels(places, self.options, self._gaps(part)).tolist()
        return labels

    def lines(self) -> Iterator[Line]:
        """Every row that was asked for, down to the last that is not blank."""
        start = 0
        for sheet, *_ in self._parts:
            positions = {number: start + k for k, number in enumerate(sheet.row_numbers.tolist())}
            first = max(self.options.row_range.start - sheet.row_offset, 1)
            for number in range(first, max(positions) + 1):
                yield Line(sheet.source, number, positions.get(number))
            start += len(sheet)

    def place(self, position: int) -> str:
        """Where a message can send someone to find this row."""
        for sheet, *_ in self._parts:
            if position < len(sheet):
                break
            position -= len(sheet)
        return sheet.place(position)

    def _read(self, source: Any, names: Sequence[str], widths: Collection[int]) -> Sheet:
        options = self.options
        if "sheet" in self._inherited and not has_sheet(Path(source), str(options.sheet)):
            options = replace(options, sheet=None)
        if options.header is not False:
            # The model's names prove the header, even if they are numbers.
            return read_sheet(source, replace(options, header=True), names)
        sheet = read_sheet(source, options, widths=widths)
        if widths and len(sheet.columns) not in widths:
            raise InputError(
                f"{sheet.source} has {len(sheet.columns)} columns and no header, but the model's "
                f"table had {max(widths)}; keep every column in its place"
            )
        return sheet

    def _gaps(self, part: list[Sheet]) -> Gaps:
        return Gaps(part, self.options.missing, strict="missing" not in self._inherited)

    def _column(self, part: list[Sheet], option: str, required: bool = False) -> list[Place]:
        name = getattr(self.options, option)
        if option not in self._inherited:
            places = find_column(part, name, f"--{option}")
        else:
            places = _places(part, str(name))
        if required and not places:
            what = "label" if option == "label" else "participant"
            lacks = f"{part[0].source} has no column {name!r}; " if name is not None else ""
            raise InputError(f"{lacks}pass --{option} with the column that has each row's {what}")
        return places

    def _check_join(self, part: list[Sheet]) -> None:
        joining.check_lengths(part)
        groups = self._column(part, "group")
        read_participants(groups, self.options, strict=False)
        labels = [(s, k) for s, k in self._column(part, "label") if not s.columns[k].is_blank]
        if labels and self.options.task != "regression":
            joining.agreed(labels, [text_values(*place) for place in labels], "label")
        joining.check_order(part, groups)


def _places(sheets: Sequence[Sheet], name: str) -> list[Place]:
    columns = [(sheet, column_named(sheet, name)) for sheet in sheets]
    return [(sheet, column) for sheet, column in columns if column is not None]


def _needed(part: list[Sheet], names: Sequence[str]) -> list[Place]:
    places = {name: _places(part, name) for name in names}
    if missing := [name for name, own in places.items() if not own]:
        files = " and ".join(sheet.source for sheet in part)
        raise InputError(f"the model needs the columns {listing(missing)}, not found in {files}")
    return [own[0] for own in places.values()]
