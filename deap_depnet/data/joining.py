"""Files side by side must hold the same observations in the same order."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from deap_depnet.data.columns import value_key
from deap_depnet.data.selecting import Place
from deap_depnet.data.sheets import Sheet
from deap_depnet.errors import InputError

_HOW = "several files are joined side by side, row by row"


def check_lengths(sheets: Sequence[Sheet]) -> None:
    first = sheets[0]
    for sheet in sheets[1:]:
        if len(sheet) != len(first):
            raise InputError(
                f"{_HOW}, but {first.source} has {len(first)} rows and {sheet.source} has "
                f"{len(sheet)}; to add rows, put them all in one file"
            )


def agreed(places: Sequence[Place], values: Sequence[list[str]], what: str) -> list[str]:
    """The first sheet's `values`, once those of every other sheet are seen to agree."""
    for (sheet, _), own in zip(places[1:], values[1:], strict=True):
        for row, (one, other) in enumerate(zip(values[0], own, strict=True)):
            if one != other and value_key(one, False) != value_key(other, False):
                raise InputError(
                    f"{_HOW}: the {what} is {one or 'missing'} in {places[0][0].place(row)}, "
                    f"but {other or 'missing'} in {sheet.place(row)}; sort them alike or, to add "
                    "rows, put them all in one file"
                )
    return values[0]


def check_order(sheets: Sequence[Sheet], participants: Sequence[Place]) -> None:
    """What the label and the participant cannot show: a trial out of order, or a blank row."""
    identified = {sheet for sheet, _ in participants}
    for first, second in combinations(sheets, 2):
        _check_shared_columns(first, second)
        moved = np.flatnonzero(first.row_numbers != second.row_numbers)
        # Beside a participant's name, a row of missing values is not blank.
        if len(moved) and not {first, second} <= identified:
            raise InputError(
                f"{_HOW}, but blank rows put {first.place(moved[0])} beside "
                f"{second.place(moved[0])}; delete them, or name the participant in both files"
            )


def _check_shared_columns(first: Sheet, second: Sheet) -> None:
    """Notes and clocks may differ between files, but not be the same values in another order."""
    for column, title in enumerate(first.titles):
        for other in second.named(title) if title else []:
            cells = first.columns[column].texts(), second.columns[other].texts()
            if Counter(cells[0]) == Counter(cells[1]):
                agreed([(first, column), (second, other)], cells, f"column {title!r}")
