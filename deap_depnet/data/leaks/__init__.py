"""Checks for tables that give their label away. docs/checks.md states each rule."""

import inspect
import traceback
import warnings
from collections.abc import Collection
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from deap_depnet.data.leaks.copies import copy_reasons
from deap_depnet.data.leaks.counters import counter_reasons, numbering_columns
from deap_depnet.data.leaks.finding import Leak, LeakKind, LeakWarning
from deap_depnet.data.leaks.repeats import repeated_rows
from deap_depnet.data.leaks.spellings import split_participants
from deap_depnet.errors import InputError, listing

if TYPE_CHECKING:
    from deap_depnet.data.dataset import Dataset

__all__ = ["Leak", "find_leaks"]


def find_leaks(
    data: "Dataset",
    trust: Collection[str] = (),
    label: str = "y",
    group: str = "groups",
    *,
    keep_case: bool = False,
) -> list[Leak]:
    """Every way in which `data` seems to give its label away.

    `trust` names the features to let pass. The name `group` in it waives the checks of the
    participants, and the name `label` waives those of every feature. With `keep_case`, IDs that
    differ in letter case are different people.
    """
    trusted = {_key(name) for name in ([trust] if isinstance(trust, str) else trust)}
    numbering = numbering_columns(data)
    leaks = []
    if _key(group) not in trusted:
        of_people = [split_participants(data, keep_case), repeated_rows(data, list(numbering))]
        leaks += [replace(leak, group=group) for leak in of_people if leak]
    if _key(label) not in trusted:
        counters = counter_reasons(data, numbering)
        copies = {k: why for k, why in copy_reasons(data).items() if k not in counters}
        by_kind: dict[LeakKind, dict[int, str]] = {"counter": counters, "copy": copies}
        for kind, reasons in by_kind.items():
            named = {data.feature_names[k]: why for k, why in sorted(reasons.items())}
            leaks += _of_features(kind, {k: v for k, v in named.items() if _key(k) not in trusted})
    return leaks


def refuse_leaks(
    data: "Dataset",
    trust: Collection[str] = (),
    label: str = "y",
    group: str = "groups",
    *,
    keep_case: bool = False,
) -> None:
    """Raise one `InputError` with all that `find_leaks` finds, given the same arguments."""
    if leaks := find_leaks(data, trust, label, group, keep_case=keep_case):
        raise InputError(". Also, ".join(leak.message for leak in leaks))


def warn_of_leaks(data: "Dataset", trust: Collection[str] = ()) -> None:
    """A `LeakWarning` for each of `find_leaks`, at the line where the user called this package."""
    for leak in find_leaks(data, trust):
        warnings.warn(leak.warning, LeakWarning, stacklevel=_levels_to_the_user())


def _levels_to_the_user() -> int:
    package = Path(__file__).parents[2]
    callers = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    ours = takewhile(lambda frame: package in Path(frame.f_code.co_filename).parents, callers)
    return len(list(ours))


def _of_features(kind: LeakKind, reasons: dict[str, str]) -> list[Leak]:
    """One finding for all the features, which gives the reason for the first."""
    if not reasons:
        return []
    first, *rest = reasons
    problem = f"the feature {first!r} {reasons[first]}"
    if rest:
        problem += f", and the like is true of {listing(rest)}"
    return [Leak(kind, problem, columns=(first, *rest))]


def _key(name: str) -> str:
    return " ".join(str(name).split()).casefold()
