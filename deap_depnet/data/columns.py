"""Read a sheet's columns as numbers, categories, labels or participants."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from deap_depnet.data.categories import UNSEEN
from deap_depnet.data.numbers import (
    MISSING,
    decimal_mark,
    gap_numbers,
    looks_numeric,
    marked_cells,
    parse_column,
    rough_number,
)
from deap_depnet.data.options import TableOptions
from deap_depnet.data.selecting import Place, find_columns, repeat_option
from deap_depnet.data.sheets import Sheet, name_key
from deap_depnet.data.workbooks import UNCALCULATED
from deap_depnet.errors import InputError, listing

_WHOLE_NUMBER = re.compile(r"([+-]?\d{1,18})(\.0*|,0{0,2})?")
_SPREADSHEET_ERROR = re.compile(r"#(DIV/0!|[A-Z_]{3,}[!?])")
# More different texts than this in a column are notes or IDs, rather than categories.
_FEW_CATEGORIES = 20


class Gaps:
    """The values that `--missing` names, for every column or, as `COLS=VALUE`, for some.

    Unless `strict`, columns that the sheets lack are passed over.
    """

    def __init__(
        self, sheets: Sequence[Sheet], missing: Sequence[object], strict: bool = True
    ) -> None:
        self._everywhere: list[str] = []
        self._own: dict[Place, list[str]] = {}
        for entry in map(str, missing):
            columns, _, value = entry.rpartition("=")
            if not columns:
                self._everywhere.append(entry)
                continue
            for place in find_columns(sheets, [columns], "--missing" if strict else None):
                self._own.setdefault(place, []).append(value)

    def __getitem__(self, place: Place) -> list[str]:
        return self._everywhere + self._own.get(place, [])

    def by_name(self) -> tuple[str, ...]:
        """The same entries, in a form that holds when the columns come in another order."""
        own = (f"{s.names[k]}={value}" for (s, k), values in self._own.items() for value in values)
        return (*self._everywhere, *own)


def number_values(
    sheet: Sheet, columns: Sequence[int], decimal: str | None, gaps: Gaps
) -> np.ndarray:
    """The columns as rows × features. Anything that is no number or gap is an error."""
    decimal = decimal or _shown_decimal(sheet, columns)
    values = np.empty((len(columns), len(sheet)))
    text_columns, strays = [], []
    for k, column in enumerate(columns):
        values[k], unread = parse_column(sheet.columns[column], decimal, gaps[sheet, column])
        if unread:
            cell = sheet.columns[column].texts()[unread[0]]
            is_word = not looks_numeric(cell) and not _SPREADSHEET_ERROR.fullmatch(cell)
            if is_word and len(unread) > np.isfinite(values[k]).sum():
                text_columns.append(column)
            else:
                strays.append((unread[0], column, cell))
    if text_columns:
        raise _text_error(sheet, text_columns)
    if strays:
        raise _stray_error(sheet, *min(strays), decimal)
    return values.T


def _shown_decimal(sheet: Sheet, columns: Sequence[int]) -> str:
    # Semicolons come from places where a point marks thousands.
    doubtful = ".," if sheet.separator == ";" else ","
    if mark := decimal_mark((sheet.columns[column] for column in columns), doubtful):
        return mark
    column, cell = next(
        (column, cell)
        for column in columns
        for mark in doubtful
        for cell in marked_cells(sheet.columns[column], mark)
    )
    raise InputError(
        f"{sheet.place(sheet.columns[column].texts().index(cell), column)}: the mark in {cell!r} "
        "may be for decimals or thousands; pass --decimal , or --decimal ."
    )


def _text_error(sheet: Sheet, columns: list[int]) -> InputError:
    names = [sheet.names[column] for column in columns]
    few = [
        sheet.names[column]
        for column in columns
        if 1 < len(set(sheet.columns[column].texts())) <= min(_FEW_CATEGORIES, len(sheet) / 2)
    ]
    categories = f", or to use categories, {repeat_option('--categorical', few)}" if few else ""
    return InputError(
        f"{sheet.source} has text in the columns {listing(names)}; to leave them out, pass "
        f"{repeat_option('--drop', names)}{categories}"
    )


def _stray_error(sheet: Sheet, row: int, column: int, cell: str, decimal: str) -> InputError:
    place = sheet.place(row, column)
    if cell == UNCALCULATED:
        return InputError(
            f"{place} is a formula with no stored result; open the workbook in a spreadsheet "
            "program, recalculate it and save it"
        )
    if cell == sheet.titles[column]:
        return InputError(f"{sheet.place(row)} repeats the header; delete that row")
    if looks_numeric(cell):
        return InputError(
            f"{place}: {cell!r} is not a finite number with the decimal mark {decimal!r}; "
            "correct it, or pass --decimal"
        )
    # Such as "12 kg" or "(0.5)", which hold a value that must not be thrown away.
    if re.search(r"\d", cell) and not _SPREADSHEET_ERROR.fullmatch(cell):
        return InputError(f"{place}: {cell!r} is not a finite number; write the number alone")
    return InputError(
        f"{place}: {cell!r} is not a finite number; correct it, or pass "
        f"{repeat_option('--missing', [cell[:40]])} if it marks a missing value"
    )


def text_values(sheet: Sheet, column: int, gaps: Collection[str] = ()) -> list[str]:
    """The cells as text, with "" for every kind of gap. Damaged cells are refused."""
    cells = sheet.columns[column].texts()
    keys = MISSING | set(map(name_key, gaps))
    numbers = gap_numbers(gaps)
    read, counts = {}, Counter(cells)
    for cell, count in counts.items():
        read[cell] = "" if name_key(cell) in keys or rough_number(cell) in numbers else cell
        if read[cell] == UNCALCULATED:
            raise _stray_error(sheet, cells.index(cell), column, cell, ".")
        if _SPREADSHEET_ERROR.fullmatch(read[cell]):
            place = sheet.place(cells.index(cell), column)
            raise InputError(f"{place} holds the spreadsheet's error {cell}; correct it")
        # A size such as 5" recurs. A stray quote makes a value of its own out of another.
        if cell.count('"') % 2 and (count == 1 or cell.strip('"') in counts):
            place = sheet.place(cells.index(cell), column)
            raise InputError(f"{place}: {cell!r} has a stray quote; remove it")
    return [read[cell] for cell in cells]


def _require_filled(sheet: Sheet, column: int, cells: Sequence[str], what: str) -> None:
    if empty := [row for row, cell in enumerate(cells) if not cell]:
        rows = sheet.rows_without(empty)
        way_out = f"pass {rows} to leave out totals and notes" if rows else "delete the row"
        raise InputError(f"{sheet.place(empty[0], column)} has no {what}; fill it in, or {way_out}")


def label_cells(sheet: Sheet, column: int, gaps: Gaps) -> list[str]:
    cells = text_values(sheet, column, gaps[sheet, column])
    _require_filled(sheet, column, cells, "label")
    return cells


def measured_values(sheet: Sheet, column: int, decimal: str | None, gaps: Gaps) -> np.ndarray:
    """A label that is a number. The other columns help to show the decimal mark."""
    cells = label_cells(sheet, column, gaps)
    decimal = decimal or _shown_decimal(sheet, range(len(sheet.columns)))
    values, unread = parse_column(sheet.columns[column], decimal)
    if unread:
        raise InputError(
            f"{sheet.place(unread[0], column)}: a measurement must be a number, with the decimal "
            f"mark {decimal!r}, but this is {cells[unread[0]]!r}"
        )
    return values


def participant_cells(sheet: Sheet, column: int, options: TableOptions, strict: bool) -> list[str]:
    """Participant IDs: the pattern's first bracketed part, or else its whole match.

    Unless `strict`, a row that names no participant gets "".
    """
    cells, pattern = text_values(sheet, column), options.group_pattern
    if strict:
        _require_filled(sheet, column, cells, "participant")
    if pattern is not None:
        try:
            regex = re.compile(pattern, 0 if options.keep_case else re.IGNORECASE)
        except re.error as error:
            raise InputError(f"--group-pattern {pattern!r} is no valid regex: {error}") from None
        for row, cell in enumerate(cells):
            match = regex.search(cell)
            cells[row] = (match and match[min(regex.groups, 1)]) or ""
            if strict and not cells[row]:
                raise InputError(
                    f"{sheet.place(row, column)}: {cell!r} does not match the pattern {pattern!r}"
                )
    return unified(cells, options.keep_case)


def class_cells(sheet: Sheet, column: int, cells: list[str], keep_case: bool) -> list[str]:
    """Labels or categories, in one spelling each. Spellings that may be meant apart are refused."""
    counts = Counter(map(_without_point, cells))
    spellings: dict[str | float, list[str]] = {}
    for cell, _ in counts.most_common():
        number = rough_number(cell)
        spellings.setdefault(cell.casefold() if number is None else number, []).append(cell)
    for key, (_, *others) in spellings.items():
        # Mild and MILD are surely one label, but the genotypes Aa and aa are not, nor 01 and 001.
        usual = isinstance(key, str) and all(
            len(text) > 2 and text in (text.lower(), text.upper(), text.title(), text.capitalize())
            for text in others
        )
        if others and not usual and not keep_case:
            raise InputError(
                f"{sheet.source}: in {sheet.names[column]!r}, {listing(sorted(spellings[key]))} "
                f"differ only in {'letter case' if isinstance(key, str) else 'zeros or marks'}"
                "; spell them alike, or pass --keep-case if they are different classes"
            )
    return unified(cells, keep_case)


def category_levels(sheet: Sheet, column: int, keep_case: bool, gaps: Gaps) -> list[str]:
    cells = text_values(sheet, column, gaps[sheet, column])
    return sorted(set(class_cells(sheet, column, cells, keep_case)) - {""})


def category_codes(
    sheet: Sheet, column: int, levels: Sequence[str], keep_case: bool, gaps: Gaps
) -> np.ndarray:
    """Each cell's position among the `levels`: NaN for a gap, and UNSEEN for any other text."""
    cells = respelled(text_values(sheet, column, gaps[sheet, column]), levels, keep_case)
    codes = {"": np.nan} | {level: float(code) for code, level in enumerate(levels)}
    return np.array([codes.get(cell, UNSEEN) for cell in cells])


def value_key(cell: str, keep_case: bool) -> str:
    """What is equal for two spellings of one label or participant."""
    text = _without_point(cell)
    if keep_case:
        return text
    return str(int(text)) if _WHOLE_NUMBER.fullmatch(text) else text.casefold()


def unified(cells: Sequence[str], keep_case: bool) -> list[str]:
    """One spelling for each value, the commonest."""
    spelling: dict[str, str] = {}
    chosen = {
        cell: spelling.setdefault(value_key(cell, keep_case), _without_point(cell))
        for cell, _ in Counter(cells).most_common()
    }
    return [chosen[cell] for cell in cells]


def respelled(cells: Sequence[str], known: Sequence[object], keep_case: bool) -> list[str]:
    """The cells, spelled as the `known` values that they stand for. Others stay as they are."""
    exact: Mapping[str, str] = {_without_point(str(name)): str(name) for name in known}
    loose = {value_key(str(name), keep_case): str(name) for name in known}
    spelling = {
        cell: exact.get(_without_point(cell)) or loose.get(value_key(cell, keep_case), cell)
        for cell in set(cells)
    }
    return [spelling[cell] for cell in cells]


def as_array(cells: Sequence[str]) -> np.ndarray:
    """Integers, if that leaves every cell as it is written."""
    values = np.array(cells)
    plain = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", cell) for cell in set(cells))
    return values.astype(np.int64) if plain else values


def _without_point(cell: str) -> str:
    """Programs write the class 1 as 1.0 or +1, and round small numbers to -0."""
    match = _WHOLE_NUMBER.fullmatch(cell)
    if not match:
        return cell
    return "0" if match[1] == "-0" else match[1].removeprefix("+")
