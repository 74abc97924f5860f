"""Text cells to numbers, with a decimal point or a decimal comma."""

import math
import re
from collections.abc import Collection, Iterable, Iterator

import numpy as np

from deap_depnet.data.sheets import CELL_END, Cell, Column, name_key, tidy

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "?"})
_USUAL_GAPS = dict.fromkeys(MISSING | {mark.upper() for mark in MISSING}, "nan")
_TRUTH = {"true": 1.0, "false": 0.0}
_NUMERIC = re.compile(r"\s*[+-]?[\d.,]*\d[.,]?(e[+-]?\d+)?\s*", re.IGNORECASE)
# 1,234 may be either a thousand or one and a bit; 0,234 and 1,23 may not.
_GROUPED = {
    decimal: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{group} ']\d{{3}})+([{decimal}]\d*)?")
    for decimal, group in (".,", ",.")
}


def looks_numeric(cell: Cell) -> bool:
    return not isinstance(cell, str) or _NUMERIC.fullmatch(cell) is not None


def rough_number(text: str) -> float | None:
    """The number in a name or an option, where either mark is for decimals."""
    try:
        return float(text.replace(",", ".")) if looks_numeric(text) else None
    except ValueError:
        return None


def gap_numbers(gaps: Iterable[str]) -> set[float]:
    """A gap that is a number is one however it is written: -999 is also -999.0."""
    return {number for number in map(rough_number, gaps) if number is not None}


def marked_cells(column: Column, mark: str) -> Iterator[str]:
    """The text cells that are numbers and have this mark."""
    if mark in column.text:
        cells = (match[0] for match in re.finditer(f"[^{CELL_END}]+", column.text))
        yield from (cell.strip() for cell in cells if mark in cell and looks_numeric(cell))


def decimal_mark(columns: Iterable[Column], doubtful: str) -> str | None:
    """The mark that most columns show, or None if all `doubtful` marks could be either kind."""
    votes = {".": 0, ",": 0}
    in_doubt = False
    for column in columns:
        for mark, other in (".,", ",."):
            for cell in marked_cells(column, mark):
                in_doubt |= mark in doubtful
                if not _GROUPED[other].fullmatch(cell):
                    votes[mark] += 1
                    break
    if in_doubt and votes["."] == votes[","] == 0:
        return None
    return "," if votes[","] > votes["."] else "."


def parse_number(cell: str, decimal: str) -> float | None:
    """The cell's value: NaN if it marks a gap, None if it is no finite number."""
    text = tidy(cell).casefold().replace("\u2212", "-")
    if text in MISSING:
        return math.nan
    if text in _TRUTH:
        return _TRUTH[text]
    if _GROUPED[decimal].fullmatch(text):
        text = re.sub(rf"[^\d{decimal}+-]", "", text)
    elif decimal == "," and "." in text:
        return None
    try:
        value = float(text.replace(decimal, "."))
    except ValueError:
        return None
    # Python would read an ID such as 309_1 as 3091.
    return value if math.isfinite(value) and "_" not in text else None


def parse_column(
    column: Column, decimal: str, gaps: Collection[str] = ()
) -> tuple[np.ndarray, list[int]]:
    """The values, and the rows whose cells are no finite numbers. `gaps` also mark a gap."""
    values = _plain_values(column.text, decimal)
    if values is None:
        cells, keys = column.text.split(CELL_END), set(map(name_key, gaps))
        read = {cell: parse_number(cell, decimal) for cell in set(cells)}
        unread = (cell for cell, value in read.items() if value is None)
        read |= {cell: math.nan if name_key(cell) in keys else math.inf for cell in unread}
        values = np.array([read[cell] for cell in cells])
    if column.numbers is not None:
        values = np.where(np.isnan(column.numbers), values, column.numbers)
    values[np.isin(values, list(gap_numbers(gaps)))] = np.nan
    return values, np.flatnonzero(np.isinf(values)).tolist()


def _plain_values(text: str, decimal: str) -> np.ndarray | None:
    """Most columns hold nothing unusual, and are read many times faster this way."""
    if not text.strip(CELL_END):
        return np.full(len(text) + 1, np.nan)
    if "_" in text or (decimal == "," and "." in text):
        return None
    cells = text.replace(decimal, ".").split(CELL_END)
    try:
        values = np.fromiter(map(float, map(_USUAL_GAPS.get, cells, cells)), float, len(cells))
    except ValueError:
        return None
    return None if np.isinf(values).any() else values
