"""Tables as CSV and Markdown, in which users' text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from deap_depnet.files import write_atomically


def csv_text(rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([_inert(cell) for cell in row] for row in rows)
    return text.getvalue()


def _inert(cell: Any) -> Any:
    """A spreadsheet runs a cell that begins like a formula, unless an apostrophe leads it."""
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky and not re.fullmatch(r"[+-]?[\d.]+", cell) else cell


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]

    def markdown(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        cells = ([re.sub(r"([|<`*\\]|\](?=\())", r"\\\1", str(c)) for c in line] for line in lines)
        return f"**{self.title}**\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in cells)

    def save(self, stem: Path, mark: str = "") -> None:
        """Write `stem`.md and `stem`.csv. A `mark`, such as "quick run", goes on every row."""
        table = self
        if mark:
            rows = [[*row, mark] for row in self.rows]
            table = Table(f"{self.title} ({mark})", [*self.header, "note"], rows)
        write_atomically(stem.with_suffix(".md"), table.markdown())
        write_atomically(stem.with_suffix(".csv"), csv_text([table.header, *table.rows]))


def percent_interval(estimate: Sequence[float]) -> str:
    """A value with its low and high, as "27.1 [21.0, 33.8]"."""
    return "{:.1f} [{:.1f}, {:.1f}]".format(*(100 * share for share in estimate))
