"""A file or a DataFrame to a `Sheet`, with no row or cell lost or moved on the way."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from deap_depnet.data import headers
from deap_depnet.data.dataset import MAX_CELLS, MAX_FEATURES, MAX_ROWS
from deap_depnet.data.numbers import looks_numeric
from deap_depnet.data.options import TableOptions
from deap_depnet.data.sheets import (
    CELL_END,
    Cell,
    Column,
    Row,
    Sheet,
    cell_text,
    column_key,
    is_filled,
)
from deap_depnet.data.text_files import text_rows
from deap_depnet.data.workbooks import MAX_BYTES, WORKBOOKS, workbook_rows
from deap_depnet.errors import InputError

_SAMPLED_ROWS = 60
_CELLS_AT_A_TIME = 20_000
# Label, group and dropped columns do not count toward the limits, so more than those are read.
_SPARE_COLUMNS = 100
_MAX_COLUMNS = 20 * MAX_FEATURES


def read_sheet(
    source: Any, options: TableOptions, expected: Collection[str] = (), widths: Collection[int] = ()
) -> Sheet:
    """Read a path or a DataFrame.

    Names in `expected` help to tell the header from a title. A table with no header keeps the blank
    columns at its sides if it has one of the `widths` with them.
    """
    if hasattr(source, "columns"):
        return _from_frame(source, options)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a table is a file or a DataFrame, not {type(source).__name__}")
    path = Path(source)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB")
        if path.suffix.lower() in WORKBOOKS:
            rows, separator = workbook_rows(path, options.sheet), ""
        else:
            first_row = 1 if options.transpose else options.row_range.start
            rows, separator = text_rows(path, options.encoding, first_row)
        if options.transpose:
            rows = _transposed(str(path), rows)
        keys = {column_key(name) for name in expected if options.header or not looks_numeric(name)}
        sheet = _arranged(str(path), rows, options, keys)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    sheet = replace(sheet, separator=separator, transposed=options.transpose)
    return sheet if len(sheet.columns) in widths else _without_blank_columns(sheet)


def _check_size(source: str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{source} has more than the limit of {MAX_ROWS:,} rows")
    if columns > _MAX_COLUMNS:
        raise InputError(f"{source} has more than the limit of {MAX_FEATURES:,} features")
    if rows * (columns - _SPARE_COLUMNS) > MAX_CELLS:
        raise InputError(f"{source} has more than the limit of {MAX_CELLS:,} cells")


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if any(map(is_filled, row[1])))


def _transposed(source: str, rows: Iterable[Row]) -> Iterator[Row]:
    filled = _filled(rows)
    head = list(islice(filled, _SAMPLED_ROWS))
    if not head:
        return
    head = head[headers.first_data_position(head) :]
    width = _usual_width(head)
    grid = []
    for _, cells in _fitting(source, chain(head, filled), width, width, ends_hint=False):
        grid.append(cells)
        _check_size(source, width - 1, len(grid))
    yield from enumerate(zip(*grid, strict=True), start=1)


def _arranged(source: str, rows: Iterable[Row], options: TableOptions, expected: set[str]) -> Sheet:
    wanted = options.row_range
    filled = _filled(takewhile(lambda row: row[0] < wanted.stop, rows))
    before: list[Row] = []
    sample: list[Row] = []
    for row in filled:
        if row[0] >= wanted.start:
            sample = [row, *islice(filled, _SAMPLED_ROWS)]
            break
        # The header is near the top of the file, or just above the rows asked for.
        before.append(row)
        del before[_SAMPLED_ROWS:-5]
    if not sample:
        raise InputError(f"{source} is empty{f' in the rows {options.rows}' * bool(options.rows)}")

    titles: Sequence[Cell] = []
    if options.header is False:
        start = headers.first_data_position(sample)
        # The rows count from under the titles.
        offset, sample = sample[start - 1][0] if start else 0, sample[start:]
    else:
        head = before + sample
        headers.check_orientation(source, head, expected)
        header = head[headers.header_position(head, expected, wanted.start)]
        offset, titles = header
        above = [row for row in sample if row[0] < offset]
        sample = [row for row in sample if row[0] > offset]
        sample += islice(filled, _SAMPLED_ROWS - min(len(sample), _SAMPLED_ROWS))
        if not sample:
            raise InputError(f"{source} has a header but no rows")
        if options.header is None:
            headers.check_header(source, header, sample, expected)
        headers.check_titles(source, above, header, sample)

    names = list(map(cell_text, titles))
    named = max((k + 1 for k, name in enumerate(names) if name), default=0)
    width = max(_usual_width(sample, len(names)), named)
    body = _fitting(source, chain(sample, filled), width, min(len(names), width) or width)
    numbers, columns = _packed(source, body, width)
    names = [*names, *[""] * width][:width]
    return Sheet(source, names, columns, numbers - offset, offset, options.header is not False)


def _usual_width(rows: list[Row], preferred: int = 0) -> int:
    counts = Counter(len(cells) for _, cells in rows)
    return max(counts, key=lambda width: (counts[width], width == preferred))


def _fitting(
    source: str, rows: Iterator[Row], width: int, headed: int, ends_hint: bool = True
) -> Iterator[Row]:
    """Rows of `width` cells, with nothing past the `headed` columns.

    Even a spare empty cell is refused: a row that has shifted looks the same if it ends in a gap.
    """
    first = last = 0
    for number, cells in rows:
        if len(cells) != width:
            message = f"{source}, row {number} has {len(cells)} cells where {width} were expected"
            if ends_hint and last and all(len(own) != width for _, own in islice(rows, 100)):
                raise InputError(
                    f"{message}; correct it or, for a note, pass --rows {first}:{last}"
                )
            raise InputError(f"{message}; look for a lost or a spare separator")
        if any(map(is_filled, cells[headed:])):
            raise InputError(
                f"{source}, row {number} has {width} cells where {headed} were expected; give each "
                "column a name in the header, and put quotes round any cell that has the separator"
            )
        first, last = first or number, number
        yield number, cells


def _packed(source: str, rows: Iterator[Row], width: int) -> tuple[np.ndarray, list[Column]]:
    """The rows' numbers, and their cells in columns."""
    numbers: list[int] = []
    blocks = []
    _check_size(source, 1, width)
    while block := list(islice(rows, max(_CELLS_AT_A_TIME // width, 100))):
        numbers += [number for number, _ in block]
        _check_size(source, len(numbers), width)
        blocks.append(list(map(Column.of, zip(*(cells for _, cells in block), strict=True))))
    return np.array(numbers), [Column.stacked(pieces) for pieces in zip(*blocks, strict=True)]


def _without_blank_columns(sheet: Sheet) -> Sheet:
    """Spreadsheets leave blank columns beside a table, and between its parts."""
    kept = [k for k, title in enumerate(sheet.titles) if title or not sheet.columns[k].is_blank]
    if not sheet.has_header:
        # Positions are all that names these columns, so an empty feature must keep its place.
        kept = list(range(kept[0], kept[-1] + 1))
    elif any(sheet.titles):
        _check_overflow(sheet, max(k for k in kept if sheet.titles[k]) + 1)
    titles, columns = [sheet.titles[k] for k in kept], [sheet.columns[k] for k in kept]
    return replace(sheet, titles=titles, columns=columns)


def _check_overflow(sheet: Sheet, column: int) -> None:
    """A few cells just past the last name may have been pushed there from the left."""
    if column < len(sheet.columns) and not sheet.columns[column].is_blank:
        rows = np.flatnonzero(list(map(bool, sheet.columns[column].texts())))
        if 0 < 2 * len(rows) <= len(sheet):
            raise InputError(
                f"{sheet.place(rows[0])} runs past the last column, {sheet.names[column - 1]!r}; "
                "move its cells back, or give the further column a name"
            )


def _from_frame(frame: Any, options: TableOptions) -> Sheet:
    if options.rows or options.transpose:
        raise InputError("rows and transpose are for files; use the DataFrame's iloc or T instead")
    _check_size("the DataFrame", *frame.shape)
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    blank = np.ones(len(frame), bool)
    for _, own in frame.items():
        rest = own.iloc[np.flatnonzero(blank)].astype(object)
        blank[blank] = rest.isna() | (rest.astype(str).str.strip() == "")
    filled = np.flatnonzero(~blank)
    if not len(filled):
        raise InputError("the DataFrame is empty")
    series = [own for _, own in frame.iloc[filled].items()]
    titles = [str(name).strip() for name in frame.columns]
    categories = {
        k: [cell_text(_frame_cell(name)) for name in own.cat.categories if own.cat.ordered]
        for k, own in enumerate(series)
        if own.dtype == "category"
    }
    columns = list(map(_frame_column, series))
    # Messages give positions from 0, as pandas does.
    return Sheet(
        "the DataFrame", titles, columns, filled + 1, -1, is_file=False, categories=categories
    )


def _frame_column(series: Any) -> Column:
    if series.dtype.kind in "iuf":
        numbers = series.to_numpy(dtype=np.float64, na_value=np.nan)
        # A long ID would lose its last digits as a float.
        if series.dtype.kind == "f" or not (np.abs(numbers) >= 2**53).any():
            return Column(CELL_END * (len(series) - 1), numbers)
    return Column.of([_frame_cell(c) for c in series.astype(object).where(series.notna(), "")])


def _frame_cell(value: Any) -> Cell:
    return float(value) if isinstance(value, float) else str(value).replace(CELL_END, "")
