"""Read a sheet's columns as features, labels or participants."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence

import numpy as np

from deap_depnet.data.numbers import MISSING, decimal_mark, looks_numeric, parse_column
from deap_depnet.data.sheets import Sheet, name_key, tidy
from deap_depnet.errors import InputError, listing

_WHOLE_NUMBER = re.compile(r"([+-]?\d{1,18})([.,]0*)?")


def feature_values(sheet: Sheet, columns: Sequence[int], decimal: str | None) -> np.ndarray:
    """The columns as rows × features. Anything that is no number or gap is an error."""
    # Semicolons come from places where a point marks thousands.
    doubtful = ".," if sheet.separator == ";" else ","
    decimal = decimal or decimal_mark((sheet.columns[column] for column in columns), doubtful)
    if decimal is None:
        row, column = next(
            (row, column)
            for column in columns
            for row, cell in enumerate(sheet.columns[column])
            if set(doubtful) & set(cell) and looks_numeric(cell)
        )
        raise InputError(
            f"{sheet.place(row, column)}: the mark in {sheet.columns[column][row]!r} may be for "
            "decimals or thousands; pass --decimal , or --decimal ."
        )

    values = np.empty((len(sheet.row_numbers), len(columns)))
    text_columns, strays = [], []
    for k, column in enumerate(columns):
        values[:, k], unread = parse_column(sheet.columns[column], decimal)
        numeric = np.count_nonzero(~np.isnan(values[:, k]))
        if len(unread) > numeric and not looks_numeric(sheet.columns[column][unread[0]]):
            text_columns.append(sheet.names[column])
        elif unread:
            strays.append((unread[0], column))
    if text_columns:
        raise InputError(
            f"{sheet.source} has text in the columns {listing(text_columns)}, which cannot be "
            f"features; to leave them out, pass {drop_options(text_columns)}"
        )
    if strays:
        row, column = min(strays)
        raise InputError(
            f"{sheet.place(row, column)}: {sheet.columns[column][row]!r} is not a finite number "
            f"(the decimal mark is {decimal!r}); correct it, or empty the cell to mark it missing"
        )
    return values


def drop_options(names: Sequence[str]) -> str:
    return " ".join(f"--drop {shlex.quote(name)}" for name in names[:20])


def participant_values(
    sheet: Sheet, column: int, pattern: str | None, keep_case: bool
) -> np.ndarray:
    """Participant IDs: the pattern's first bracketed part, or else its whole match."""
    cells = _filled_cells(sheet, column, "participant")
    if pattern is not None:
        try:
            regex = re.compile(pattern, 0 if keep_case else re.IGNORECASE)
        except re.error as error:
            raise InputError(f"--group-pattern {pattern!r} is no valid regex: {error}") from None
        for row, cell in enumerate(cells):
            match = regex.search(cell)
            if not match or not match[min(regex.groups, 1)]:
                raise InputError(
                    f"{sheet.place(row, column)}: {cell!r} does not match the pattern {pattern!r}"
                )
            cells[row] = match[min(regex.groups, 1)]
    return _unify(cells, keep_case)


def label_values(sheet: Sheet, column: int, keep_case: bool) -> np.ndarray:
    cells = _filled_cells(sheet, column, "label")
    spellings: dict[str, set[str]] = {}
    counts = Counter(cells)
    for cell in counts:
        spellings.setdefault(name_key(cell), set()).add(cell)
    for variants in spellings.values():
        # Mild and MILD are surely one label, but the genotypes Aa and aa are not.
        usual = all(
            len(text) > 2 and text in (text.lower(), text.upper(), text.title(), text.capitalize())
            for text in sorted(variants, key=lambda text: (counts[text], text))[:-1]
        )
        if not usual and not keep_case:
            raise InputError(
                f"{sheet.source}: the labels {listing(sorted(variants))} differ only in letter "
                "case; spell them alike, or pass --keep-case if they are different classes"
            )
    return _unify(cells, keep_case)


def _filled_cells(sheet: Sheet, column: int, what: str) -> list[str]:
    cells = list(map(tidy, sheet.columns[column]))
    for row, cell in enumerate(cells):
        if cell.casefold() in MISSING:
            raise InputError(
                f"{sheet.place(row, column)} has no {what}; fill it in or delete the row"
            )
    return cells


def _unify(cells: list[str], keep_case: bool) -> np.ndarray:
    """One spelling for each value, the commonest. Whole numbers become integers."""
    spelling: dict[str, str] = {}
    unified: dict[str, str] = {}
    whole = {cell: _WHOLE_NUMBER.fullmatch(cell) for cell in set(cells)}
    for cell, _ in Counter(cells).most_common():
        match = whole[cell]
        text = str(int(match[1])) if match else cell
        unified[cell] = spelling.setdefault(text if keep_case else text.casefold(), text)
    values = np.array([unified[cell] for cell in cells])
    return values.astype(np.int64) if all(whole.values()) else values
