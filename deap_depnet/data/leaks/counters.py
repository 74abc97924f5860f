"""Counters, clocks and IDs that follow the label."""

import re
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from deap_depnet.data.leaks.finding import RARE
from deap_depnet.data.leaks.spellings import id_parts

if TYPE_CHECKING:
    from deap_depnet.data.dataset import Dataset


class Numbering(NamedTuple):
    """How a column looks, and how closely it must follow the label to count: 0 is chance."""

    words: str
    closeness: float


_COUNTS_ROWS = Numbering("counts the rows", 0.2)
_COUNTS_PEOPLE = Numbering("numbers the participants", 0.2)
_NAMED = Numbering("looks like an ID or a date", 0.3)
# A table may be sorted by a real measurement, so these must follow the label closely.
_RUNS_DOWN = Numbering("runs down the table as a counter or a clock does", 0.6)
_RUNS_WITH_IDS = Numbering("runs in the order of the participants' IDs", 0.6)
_RUNS_WITHIN = Numbering("runs down each participant's rows as a counter or a clock does", 0.6)

_NAME = re.compile(r"(?:^|[\W_])(?i:id|date|datetime|timestamp)$|[a-z](?:ID|Id|Date)$")
# Seconds or milliseconds since 1970, and dates written 20240131, from 1990 to 2040.
_DATES = [(0.63e9, 2.2e9), (0.63e12, 2.2e12), (19900101, 20400101)]
_FEWEST_VALUES = 6
_FEWEST_STEPS = 16


def numbering_columns(data: "Dataset") -> dict[int, Numbering]:
    """The columns that look like counters, clocks or IDs, whatever the label is."""
    ids, owner = np.unique(data.groups, return_inverse=True)
    keys = ids.tolist() if ids.dtype.kind != "U" else [id_parts(name) for name in ids.tolist()]
    place = np.argsort(sorted(range(len(ids)), key=keys.__getitem__))[owner]
    by_id = np.argsort(place, kind="stable")
    strata = data.strata
    found = {}
    for column, name in enumerate(data.feature_names):
        values = np.ascontiguousarray(data.X[:, column])
        numbering = (
            None if name in data.categories else _numbering(name, values, place, by_id, strata)
        )
        if numbering:
            found[column] = numbering
    return found


def counter_reasons(data: "Dataset", numbering: dict[int, Numbering]) -> dict[int, str]:
    """For each of `numbering_columns` that follows the label, the words that say so."""
    owner, strata = np.unique(data.groups, return_inverse=True)[1], data.strata
    return {
        column: f"{kind.words}, and the label follows it"
        for column, kind in numbering.items()
        if _label_follows(data.X[:, column], strata, owner, kind.closeness)
    }


def _numbering(
    name: str, values: np.ndarray, place: np.ndarray, by_id: np.ndarray, strata: np.ndarray
) -> Numbering | None:
    """`place` is the rank of each row's participant by ID, and `by_id` sorts the rows by that."""
    known = ~np.isnan(values)
    distinct, rows = np.unique(values[known]), by_id[known[by_id]]
    if len(distinct) < 4:
        return None
    steps, same_person = np.diff(values[rows]), np.diff(place[rows]) == 0
    many = len(distinct) >= _FEWEST_VALUES
    if many and _evenly_spaced(distinct):
        if len(distinct) == len(rows):
            return _COUNTS_ROWS
        if len(distinct) == np.count_nonzero(~same_person) + 1 and not steps[same_person].any():
            return _COUNTS_PEOPLE
    if many and (_NAME.search(name) or _dates(distinct)):
        return _NAMED
    if _one_way(np.diff(values[known]), np.diff(strata[known]) == 0):
        return _RUNS_DOWN
    same_label = np.diff(strata[rows]) == 0
    if _one_way(steps[~same_person], same_label[~same_person]):
        return _RUNS_WITH_IDS
    # Only where labels change within participants can their own clocks give them away.
    if not same_label[same_person].all() and _one_way(steps[same_person], same_label[same_person]):
        return _RUNS_WITHIN
    return None


def _evenly_spaced(distinct: np.ndarray) -> bool:
    """Most steps are the smallest one. A few are longer, where rows or people were left out."""
    steps = np.diff(distinct)
    share = np.mean(steps <= steps.min() * (1 + 1e-6))
    return bool(share >= (0.75 if len(steps) >= 2 * _FEWEST_STEPS else 0.9))


def _dates(distinct: np.ndarray) -> bool:
    low, high = distinct[0], distinct[-1]
    return any(first <= low and high <= last for first, last in _DATES) and high < 1.2 * low


def _one_way(steps: np.ndarray, same_label: np.ndarray) -> bool:
    """Whether the steps nearly all go one way, and too many do for the label to explain it."""
    for forward in (steps > 0, steps < 0):
        moves, backward = (
            np.count_nonzero(forward & same_label),
            np.count_nonzero(steps) - forward.sum(),
        )
        if moves >= _FEWEST_STEPS and backward <= moves / 20:
            return True
    return False


def _label_follows(
    values: np.ndarray, strata: np.ndarray, owner: np.ndarray, closeness: float
) -> bool:
    """Whether different participants with neighbouring values tend to have the same label."""
    from scipy.special import bdtrc

    # Equal values are in no order, so the table's own must not lend them one.
    rows = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(values)))
    rows = rows[np.argsort(values[rows], kind="stable")]
    handovers = np.flatnonzero(np.diff(owner[rows]))
    before, after = strata[rows[handovers]], strata[rows[handovers + 1]]
    pairs, alike = len(handovers), np.count_nonzero(before == after)
    shares = np.bincount(np.append(before, after[-1:])) / (pairs + 1)
    chance, labels = np.square(shares).sum(), np.count_nonzero(shares)
    if labels < 2:
        return False
    # Too few participants for a test, but every label has one block of them.
    if pairs - alike == labels - 1 and np.sort(shares)[-2] * (pairs + 1) > 2.5:
        return True
    return (alike / pairs - chance) / (1 - chance) >= closeness and bdtrc(
        alike - 1, pairs, chance
    ) < RARE
