"""How to read a table."""

import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from deap_depnet.data.labels import Task
from deap_depnet.errors import InputError
from deap_depnet.validation import Checked

__all__ = ["TableOptions"]

Name = str | int


@dataclass(frozen=True, kw_only=True)
class TableOptions(Checked):
    """Columns go by name, in any letter case, or by position from 0.

    Where several make sense, each entry may also be a wildcard (`gsr_*`), a range (`A:SUSP`) or
    a list with commas.

    - `label`: the column to predict. `task` is its kind: "classes", "ordinal" or "regression".
      `order` lists ordered classes from lowest to highest.
    - `group`: the column that names the participant. `group_pattern` is a regex that picks the
      participant out of it. `independent_rows` declares that each row is a different participant.
    - `drop`: columns to leave out. `categorical`: features that are categories. `sets`: names for
      groups of features. `trust`: real features that look like a leak.
    - `missing`: values that mark a gap, such as -999, or "glucose=0" for some columns only.
    - `rows`: "FIRST:LAST", the rows to read, numbered as a spreadsheet shows them.
    - `header`: whether the first row holds names. Left out, it does, unless it looks like data.
    - `transpose`: the file has a column for each observation.
    - `sheet`: of a workbook. `encoding`: of a text file. `decimal`: "." or ",", where in doubt.
    - `keep_case`: labels and participants differ if they are written differently at all.
    """

    label: Name | None = None
    task: Task | None = None
    order: tuple[str | int | float, ...] = ()
    group: Name | None = None
    group_pattern: str | None = None
    independent_rows: bool = False
    drop: tuple[Name, ...] = ()
    categorical: tuple[Name, ...] = ()
    sets: dict[str, tuple[Name, ...]] = field(default_factory=dict, hash=False)
    trust: tuple[str, ...] = ()
    missing: tuple[str | int | float, ...] = ()
    rows: str | None = None
    header: bool | None = None
    transpose: bool = False
    sheet: str | None = None
    encoding: str = "utf-8"
    decimal: Literal[".", ","] | None = None
    keep_case: bool = False

    def __post_init__(self) -> None:
        for name in ("order", "drop", "categorical", "trust", "missing"):
            vars(self)[name] = _several(getattr(self, name))
        if isinstance(self.sets, Mapping):
            vars(self)["sets"] = {name: _several(own) for name, own in self.sets.items()}
        super().__post_init__()
        if self.independent_rows and self.group is not None:
            raise InputError("pass --group or --independent-rows, not both")
        if self.group_pattern is not None and self.group is None:
            raise InputError("--group-pattern needs --group, the column that it applies to")
        if not self.row_range:
            raise InputError(f"--rows must be FIRST:LAST, such as 2:100 or 3:, not {self.rows!r}")

    @property
    def row_range(self) -> range:
        """The numbers of the rows to read. It is empty if `rows` makes no sense."""
        match = re.fullmatch(r"\s*(\d{0,9})\s*:\s*(\d{0,9})\s*", self.rows or ":")
        if match is None:
            return range(0)
        return range(int(match[1] or 0), int(match[2]) + 1 if match[2] else sys.maxsize)


def _several(value: Any) -> tuple[Any, ...]:
    """One value is as good as a list of one."""
    if isinstance(value, Iterable) and not isinstance(value, str | Mapping):
        return tuple(value)
    return (value,)
