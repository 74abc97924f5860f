"""Where a table starts: which row is its header, and which rows above are only titles.

Every function here takes rows that are not blank. `expected` has the keys of the names that the
header should hold, such as the label's.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from deap_depnet.data.numbers import MISSING, looks_numeric, rough_number
from deap_depnet.data.sheets import Cell, Row, cell_text, column_key, is_filled
from deap_depnet.errors import InputError

# Measurements fall in order by chance once in 20,000 times if there are this many.
_AXIS_LENGTH = 8

TRANSPOSED = "seems to have a column for each observation, not a row; if so, pass --transpose"


def header_position(rows: list[Row], expected: set[str], first_row: int) -> int:
    """The row with most of the expected names, or else the first that is wide enough."""
    wide = _wide_rows(rows)

    def rank(position: int) -> tuple[int, int, int]:
        number, cells = rows[position]
        keys = _keys(cells)
        # Of a header in two rows, the lower tells more columns apart. Of two tables, take the
        # one that the rows asked for belong to.
        distinct = sum(not looks_numeric(key) for key in keys)
        return len(keys & expected), distinct, number if number <= first_row else -number

    best = max(wide, key=rank)
    return best if rank(best)[0] else wide[0]


def check_orientation(source: str, rows: list[Row], expected: set[str]) -> None:
    """The names may run down the first column."""
    down = len(_keys([cells[0] for _, cells in rows]) & expected)
    if down > 1 and all(len(_keys(cells) & expected) < down for _, cells in rows):
        raise InputError(f"{source} {TRANSPOSED}")


def first_data_position(rows: list[Row]) -> int:
    """In a table with no header. A row with many gaps must not pass for a title."""
    first_wide = _wide_rows(rows)[0]
    for position, (_, cells) in enumerate(rows[:first_wide]):
        fits = len(cells) == len(rows[first_wide][1]) and sum(map(is_filled, cells)) > 1
        if fits or any(map(looks_numeric, cells)):
            return position
    return first_wide


def check_header(source: str, header: Row, below: list[Row], expected: set[str]) -> None:
    """Refuse a header that may be an observation, since that row would be lost."""
    number, titles = header
    rest = Counter(column_key(cell_text(title)) for title in titles[1:] if is_filled(title))
    repeating = 2 * sum(count for count in rest.values() if count > 1) > rest.total()
    if repeating and _keys(titles[:1]) & expected and not expected & set(rest):
        raise InputError(f"{source} {TRANSPOSED}")
    if _keys(titles) & expected or _is_axis(titles, below):
        return
    if 2 * sum(map(looks_numeric, titles)) > len(titles) or _alike(titles, below[0][1]):
        raise InputError(
            f"{source}, row {number} holds numbers where names were expected; pass --no-header if "
            "it is data, --header if they are names, or --transpose if each observation is a column"
        )


def check_titles(source: str, above: list[Row], header: Row, below: list[Row]) -> None:
    """Refuse to skip an observation above the header, as sorting a whole sheet leaves some."""
    for number, cells in above:
        if sum(map(is_filled, cells)) > 1 and any(_alike(cells, row) for _, row in below[:3]):
            raise InputError(
                f"{source}, row {number} looks like data but is above the header in row "
                f"{header[0]}; move it down, or pass --rows {header[0] + 1}: to leave it out"
            )


def _keys(cells: Sequence[Cell]) -> set[str]:
    return {column_key(cell_text(cell)) for cell in cells} - {""}


def _wide_rows(rows: list[Row]) -> list[int]:
    """Titles and notes fill at most half as many cells as the table's rows."""
    filled = [sum(map(is_filled, cells)) for _, cells in rows]
    most = max(filled)
    return [position for position, count in enumerate(filled) if 2 * count > most]


def _alike(first: Sequence[Cell], second: Sequence[Cell]) -> bool:
    """Whether two rows have numbers, and have their numbers and their text in the same places."""
    kinds = [
        (looks_numeric(one), looks_numeric(other))
        for one, other in zip(first, second, strict=False)
        if not {cell_text(one).casefold(), cell_text(other).casefold()} & MISSING
    ]
    return len(first) == len(second) and (True, True) in kinds and all(a == b for a, b in kinds)


def _is_axis(titles: Sequence[Cell], below: list[Row]) -> bool:
    """Whether the titles run up or down like wavelengths, and no row of data does."""
    columns = [k for k, title in enumerate(titles) if looks_numeric(title)]

    def in_order(cells: Sequence[Cell]) -> bool:
        numbers = [rough_number(cell_text(cells[k])) for k in columns if k < len(cells)]
        steps = np.diff([number for number in numbers if number is not None])
        return len(steps) >= _AXIS_LENGTH - 1 and bool((steps > 0).all() or (steps < 0).all())

    return in_order(titles) and not any(in_order(cells) for _, cells in below)
