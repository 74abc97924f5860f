"""The rows of a sheet in a workbook, as the person who sees it there would read them."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.etree.ElementTree import ParseError

from deap_depnet.data.dataset import MAX_CELLS
from deap_depnet.data.numbers import looks_numeric
from deap_depnet.data.sheets import CELL_END, Cell, Row, name_key
from deap_depnet.data.workbook_xml import Area, ods_markup, xlsx_uncalculated
from deap_depnet.errors import InputError, listing

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
MAX_BYTES = 500_000_000
# What stands in for a formula whose result the workbook does not hold.
UNCALCULATED = "#UNCALCULATED!"


def workbook_rows(path: Path, sheet_name: str | None) -> Iterator[Row]:
    """Errors such as #DIV/0! come as text, and a merged cell's value comes in each of its rows."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        _check_unpacked_size(path)
        with CalamineWorkbook.from_path(path) as book:
            sheet = _chosen_sheet(book, path, sheet_name)
        last_row, last_column = sheet.end or (0, 0)
        # Empty cells take memory too. The table's own limits are checked as its rows are read.
        if (last_row + 1) * (last_column + 1) > 3 * MAX_CELLS:
            raise InputError(f"{path} spans more than the limit of {MAX_CELLS:,} cells")
        grid: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        if _is_ods(path):
            merged, uncalculated = ods_markup(path, sheet.name)
        else:
            merged = sheet.merged_cell_ranges
            has_xml = path.suffix.lower() in (".xlsx", ".xlsm")
            uncalculated = xlsx_uncalculated(path, sheet.name) if has_xml else []
    except (CalamineError, ParseError, zipfile.BadZipFile, KeyError) as error:
        raise InputError(f"{path} is not a readable workbook: {error}") from None
    for area in uncalculated:
        _fill(grid, area, UNCALCULATED)
    for area in merged:
        _unmerge(grid, area)
    for number, row in enumerate(grid, start=1):
        yield number, list(map(_as_cell, row))


def has_sheet(path: Path, name: str) -> bool:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            return name_key(name) in map(name_key, book.sheet_names)
    except (CalamineError, OSError):
        return False  # Reading the file will say what is wrong with it.


def _is_ods(path: Path) -> bool:
    return path.suffix.lower() == ".ods"


def _check_unpacked_size(path: Path) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path} unpacks to more than {MAX_BYTES // 10**6} MB, the limit")


def _chosen_sheet(book: "CalamineWorkbook", path: Path, name: str | None) -> "CalamineSheet":
    """The sheet of that name, or else the only visible one with numbers: a read-me has none."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    sheets = [own for own in book.sheets_metadata if own.typ == SheetTypeEnum.WorkSheet]
    if name is None:
        names = [own.name for own in sheets if own.visible == SheetVisibleEnum.Visible]
    else:
        names = [own.name for own in sheets if name_key(own.name) == name_key(name)]
    found = [book.get_sheet_by_name(own, load_merged_cells=not _is_ods(path)) for own in names]
    found = [sheet for sheet in found if sheet.height] or found[:1]
    if len(found) > 1:
        found = list(filter(_has_numbers, found)) or found
    if len(found) != 1:
        problem = f"no sheet {name!r}" if name else f"{'several' if found else 'no visible'} sheets"
        choices = [sheet.name for sheet in found or sheets]
        raise InputError(f"{path} has {problem}; pass --sheet with one of {listing(choices)}")
    return found[0]


def _has_numbers(sheet: "CalamineSheet") -> bool:
    return any(looks_numeric(_as_cell(cell)) for row in sheet.iter_rows() for cell in row)


def _unmerge(grid: list[list[Any]], area: Area) -> None:
    (top, left), (bottom, _) = area
    if top < len(grid) and left < len(grid[top]):
        value = grid[top][left]
        # Text that spans columns is a title or a remark, and no value of each of them.
        _fill(grid, ((top, left), (bottom, left)) if isinstance(value, str) else area, value)


def _fill(grid: list[list[Any]], area: Area, value: Any) -> None:
    (top, left), (bottom, right) = area
    for row in grid[top : bottom + 1]:
        row[left : right + 1] = [value] * len(row[left : right + 1])


def _as_cell(value: Any) -> Cell:
    if type(value) in (float, int):
        return float(value)
    # An error has its text as `value`.
    return str(getattr(value, "value", value)).replace(CELL_END, "")
