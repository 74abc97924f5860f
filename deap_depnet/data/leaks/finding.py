"""What a check found, and the way out."""

import shlex
from dataclasses import dataclass
from typing import Literal

from deap_depnet.errors import listing

LeakKind = Literal["copy", "counter", "repeats", "spelling", "suffix"]
# A pattern stops a run only if chance would give it less often than this.
RARE = 0.01

_REAL_FEATURE = "if it is a real measurement that new participants will have"
_REAL_PEOPLE = "if they are different people"


class LeakWarning(UserWarning):
    """The table may give its label away, so held-out scores would be too good."""


@dataclass(frozen=True)
class Leak:
    """One way in which a table gives its label away.

    Attributes:
        kind: Which check found it.
        problem: What was seen.
        columns: The features at fault.
        participants: The IDs at fault.
        pattern: A regex that would mend those IDs.
        group: The name of their column.
    """

    kind: LeakKind
    problem: str
    columns: tuple[str, ...] = ()
    participants: tuple[str, ...] = ()
    pattern: str | None = None
    group: str = "groups"

    @property
    def message(self) -> str:
        """One line, with the way out on the command line."""
        if self.columns:
            drop, trust = (_options(name, self.columns) for name in ("--drop", "--trust"))
            return f"{self.problem}; pass {drop}, or {trust} {_REAL_FEATURE}"
        mend = f"pass --group-pattern {shlex.quote(self.pattern)}" if self.pattern else self._edit
        return f"{self.problem}; {mend}, or pass --trust {shlex.quote(self.group)} {_REAL_PEOPLE}"

    @property
    def warning(self) -> str:
        """One line, with the way out in Python."""
        if self.columns:
            trusted = listing(self.columns, most=len(self.columns))
            return f"{self.problem}; drop it, or pass trust=[{trusted}] {_REAL_FEATURE}"
        return f"{self.problem}; {self._edit}, or pass trust=[{self.group!r}] {_REAL_PEOPLE}"

    @property
    def _edit(self) -> str:
        return "delete the repeats" if self.kind == "repeats" else "give each person one ID"


def _options(option: str, names: tuple[str, ...]) -> str:
    return " ".join(f"{option} {shlex.quote(name)}" for name in names[:20])
