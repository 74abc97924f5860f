"""The parts of a report. The page shows them, and each picture and listing is also a file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from deap_depnet.evaluation import Estimate
from deap_depnet.report.figures import svg_bytes
from deap_depnet.report.tables import csv_text


class Interval(NamedTuple):
    """A cell with a 95% interval. `pattern.format` writes each of its numbers."""

    estimate: Estimate
    pattern: str = "{:.1%}"


class Bar(NamedTuple):
    """A cell with a bar as long as `value` is, of `whole`."""

    value: float
    text: str
    whole: float = 1.0


class Shaded(NamedTuple):
    """A count in a cell as dark as its share of `whole`."""

    value: int
    whole: int


class Note(NamedTuple):
    """A paragraph that explains, in grey."""

    text: str


@dataclass(frozen=True)
class Picture:
    """`name` is the stem of its file, and `alt` describes it for those who cannot see it."""

    name: str
    figure: Figure
    alt: str

    @cached_property
    def svg(self) -> bytes:
        return svg_bytes(self.figure)


@dataclass(frozen=True)
class Listing:
    """A table. On the page, rows past the first `shown` are folded away."""

    name: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    shown: int | None = None

    def csv(self) -> str:
        """With plain numbers, and the ends of each interval in columns of their own."""
        wide = [
            any(isinstance(row[k], Interval) for row in self.rows) for k in range(len(self.header))
        ]

        def titles() -> Iterator[str]:
            for title, has_ends in zip(self.header, wide, strict=True):
                yield from (title, f"{title} low", f"{title} high") if has_ends else (title,)

        def values(row: Sequence[Any]) -> Iterator[Any]:
            for cell, has_ends in zip(row, wide, strict=True):
                if isinstance(cell, Interval):
                    yield from cell.estimate
                else:
                    yield getattr(cell, "value", cell)
                    yield from ("", "") if has_ends else ()

        return csv_text([list(titles()), *(list(values(row)) for row in self.rows)])


class Written(NamedTuple):
    """A number, and how the page writes it."""

    value: float
    pattern: str = "{:.1%}"


class Section(NamedTuple):
    """A plain string among the `parts` is a paragraph."""

    title: str
    parts: Sequence[str | Note | Picture | Listing]
