"""Text cells to numbers, with a decimal point or a decimal comma."""

import math
import re
from collections.abc import Iterable, Sequence

import numpy as np

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "?"})
_TRUTH = {"true": 1.0, "false": 0.0}
_NUMERIC = re.compile(r"[+-]?[\d.,]*\d[.,]?(e[+-]?\d+)?", re.IGNORECASE)
# 1,234 may be either a thousand or one and a bit; 0,234 and 1,23 may not.
_GROUPED = {
    decimal: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{group} \xa0\u202f']\d{{3}})+([{decimal}]\d*)?")
    for decimal, group in (".,", ",.")
}


def looks_numeric(cell: str) -> bool:
    return _NUMERIC.fullmatch(cell) is not None


def decimal_mark(columns: Iterable[Sequence[str]], doubtful: str) -> str | None:
    """The mark that most columns show, or None if all `doubtful` marks could be either kind."""
    votes = {".": 0, ",": 0}
    in_doubt = False
    for column in columns:
        text = "".join(column)
        for mark, other in (".,", ",."):
            if mark in text:
                for cell in (cell for cell in column if mark in cell and looks_numeric(cell)):
                    in_doubt |= mark in doubtful
                    if not _GROUPED[other].fullmatch(cell):
                        votes[mark] += 1
                        break
    if in_doubt and votes["."] == votes[","] == 0:
        return None
    return "," if votes[","] > votes["."] else "."


def parse_number(cell: str, decimal: str) -> float | None:
    """The cell's value: NaN if it marks a gap, None if it is no finite number."""
    text = cell.casefold().replace("\u2212", "-")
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


def parse_column(cells: Sequence[str], decimal: str) -> tuple[np.ndarray, list[int]]:
    """The values, and the rows whose cells are not numbers."""
    text = "\n".join(cells)
    if "_" not in text and (decimal == "." or "." not in text):
        # Most columns are plain, and NumPy reads those many times faster.
        try:
            plain = cells if decimal == "." else [cell.replace(",", ".") for cell in cells]
            values = np.array([cell or "nan" for cell in plain], dtype=np.float64)
            if not np.isinf(values).any():
                return values, []
        except ValueError:
            pass
    parsed = [parse_number(cell, decimal) for cell in cells]
    return np.array(parsed, dtype=np.float64), [k for k, v in enumerate(parsed) if v is None]
