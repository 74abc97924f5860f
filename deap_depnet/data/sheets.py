"""A table as named columns of cells, whatever file it came from."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from deap_depnet.errors import printable

# Workbooks and DataFrames hold true numbers, which no decimal mark can change.
Cell = str | float
# A row's number, as a spreadsheet shows it, and its cells.
Row = tuple[int, Sequence[Cell]]

CELL_END = "\0"
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff"))
_DECIMAL_NUMBER = re.compile(r"\d+[.,]\d*")


def tidy(text: str) -> str:
    """Without the differences that cannot be seen: spacing, zero-width marks, composed accents."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


def name_key(name: str) -> str:
    """Names match whatever their case and spacing, and as a message prints them."""
    return printable(tidy(name)).casefold()


def column_key(name: str) -> str:
    """As `name_key`, and the wavelengths 400, 400.0 and 400,00 are one."""
    key = name_key(name)
    return key.replace(",", ".").rstrip("0").rstrip(".") if _DECIMAL_NUMBER.fullmatch(key) else key


def cell_text(cell: Cell) -> str:
    return tidy(cell) if isinstance(cell, str) else str(cell).removesuffix(".0")


def is_filled(cell: Cell) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


@dataclass(frozen=True)
class Column:
    """Cells, packed: millions of little strings would take ten times the memory.

    `text` has the text cells, parted by CELL_END. `numbers` has the true numbers, with NaN for the
    other cells; it is None if there are none.
    """

    text: str
    numbers: np.ndarray | None = None

    @classmethod
    def of(cls, cells: Sequence[Cell]) -> "Column":
        try:
            return cls(CELL_END.join(cells))  # type: ignore[arg-type]
        except TypeError:
            text = CELL_END.join([cell if isinstance(cell, str) else "" for cell in cells])
            return cls(text, np.array([math.nan if isinstance(c, str) else c for c in cells]))

    @classmethod
    def stacked(cls, pieces: Sequence["Column"]) -> "Column":
        text = CELL_END.join(piece.text for piece in pieces)
        if all(piece.numbers is None for piece in pieces):
            return cls(text)
        numbers = [np.full(len(p), np.nan) if p.numbers is None else p.numbers for p in pieces]
        return cls(text, np.concatenate(numbers))

    def __len__(self) -> int:
        return self.text.count(CELL_END) + 1

    @property
    def is_blank(self) -> bool:
        no_numbers = self.numbers is None or bool(np.isnan(self.numbers).all())
        return no_numbers and re.search(rf"[^\s{CELL_END}]", self.text) is None

    def texts(self) -> list[str]:
        """Every cell as tidy text."""
        cells: list[Cell] = list(self.text.split(CELL_END))
        if self.numbers is not None:
            numbers = self.numbers.tolist()
            cells = [c if math.isnan(n) else n for c, n in zip(cells, numbers, strict=True)]
        tidied = {cell: cell_text(cell) for cell in set(cells)}
        return [tidied[cell] for cell in cells]


@dataclass(frozen=True, eq=False)
class Sheet:
    """The rows that are not blank, in columns.

    `titles` are what the header says. `names` are the same made distinct: a column with no title is
    named by its position, and repeats are numbered, as `pulse#1` and `pulse#2`.

    `row_numbers` count the rows under the header from 1, blank ones included. With `row_offset`
    added, they are the numbers that a spreadsheet shows, which messages use.

    `categories` has the columns that pandas marks as such, each with its order if it has one.
    """

    source: str
    titles: list[str]
    columns: list[Column]
    row_numbers: np.ndarray
    row_offset: int
    has_header: bool = True
    is_file: bool = True
    transposed: bool = False
    separator: str = ""
    categories: dict[int, list[str]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.row_numbers)

    @cached_property
    def names(self) -> list[str]:
        counts, seen = Counter(self.titles), Counter[str]()
        names = []
        for position, title in enumerate(self.titles):
            seen[title] += 1
            repeated = title and counts[title] > 1
            names.append(f"{title}#{seen[title]}" if repeated else title or str(position))
        return names

    def is_unnamed(self, column: int) -> bool:
        # pandas calls a column with no header "Unnamed: 0".
        title = self.titles[column]
        return self.has_header and (not title or (not self.is_file and title[:9] == "Unnamed: "))

    def named(self, name: str) -> list[int]:
        """The columns of this name or title. An exact match shuts out the loose ones."""
        matches = self._by_key.get(column_key(name), [])
        exact = [k for k in matches if name.strip() in (self.names[k], self.titles[k])]
        return exact or matches

    @cached_property
    def _by_key(self) -> dict[str, list[int]]:
        index: dict[str, list[int]] = {}
        for k, (name, title) in enumerate(zip(self.names, self.titles, strict=True)):
            for key in {column_key(name), column_key(title or name)}:
                index.setdefault(key, []).append(k)
        return index

    def shown(self, row: int) -> int:
        """The number that a spreadsheet shows for the row at this position."""
        return int(self.row_numbers[row]) + self.row_offset

    def place(self, row: int, column: int | None = None) -> str:
        down, across = ("column", "row") if self.transposed else ("row", "column")
        where = f"{self.source}, {down} {self.shown(row)}"
        return where if column is None else f"{where}, {across} {self.names[column]!r}"

    def rows_without(self, unwanted: Iterable[int]) -> str | None:
        """The `--rows` option that leaves out just these rows, if they are all at the ends."""
        kept = np.delete(np.arange(len(self)), list(unwanted))
        if not self.is_file or len(kept) < 2 or kept[-1] - kept[0] >= len(kept):
            return None
        return f"--rows {self.shown(kept[0])}:{self.shown(kept[-1])}"
