"""Features that copy the label: outright, but for a few cells, by a gap, or by a threshold."""

import math
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from deap_depnet.data.fences import middle_values
from deap_depnet.data.leaks.finding import RARE
from deap_depnet.errors import listing

if TYPE_CHECKING:
    from deap_depnet.data.dataset import Dataset

# A class of one or two rows is constant by accident.
_FEWEST_ROWS = 3
# A copy survives rescaling and rounding, and a few cells that were mistyped.
_UNEXPLAINED = 1e-3
_SLIPS = 0.05
# A class has a usual value if this share of it has one and the same.
_USUAL = 0.85
# Gaps that fill a whole class give it away even if the other classes have this share of them.
_OTHER_GAPS = 0.4
# No ordinary measurement puts the means of two classes this many standard deviations apart.
_TOO_FAR_APART = 6
# The independent rows that it takes to tell a sharp cut from tails that happen not to meet.
_ROWS_FOR_A_CUT = 40
# An exact match needs weaker odds: three participants against three can give no better.
_UNLIKELY = 0.15
_HIGHEST_SCORE = 100
_ROWS_RANKED = 2000
_FEW_LEVELS = 10


def copy_reasons(data: "Dataset") -> dict[int, str]:
    """For each column that copies the label or part of it, the words that say how."""
    if data.label.task == "regression":
        return _copies_of_a_measurement(data)
    sizes = np.bincount(data.codes)
    kept = np.flatnonzero(sizes[data.codes] >= _FEWEST_ROWS)
    if np.count_nonzero(sizes >= _FEWEST_ROWS) < 2:
        return {}
    table = _ByClass(data, kept[np.argsort(data.codes[kept], kind="stable")])
    reasons = _cut_by_thresholds(table) | _marking_classes(table) | _constant_in_classes(table)
    for column, name in enumerate(data.feature_names):
        if name in data.categories and (
            column in reasons or _chance_of_pure_levels(table, column) * len(data.categories) < RARE
        ):
            reasons[column] = "copies the label, or part of it, by its categories"
    return reasons


class _ByClass:
    """A table with its rows sorted by class. The summaries are classes × features.

    A *unit* is one participant's rows of one class. Those rows are often alike, so the odds of a
    pattern are reckoned in units.
    """

    def __init__(self, data: "Dataset", rows: np.ndarray) -> None:
        self.X = data.X[rows]
        present, self.starts, self.codes, self.sizes = np.unique(
            data.codes[rows], return_index=True, return_inverse=True, return_counts=True
        )
        self.classes = data.classes[present]
        self.parts = np.split(self.X, self.starts[1:])
        owner = np.unique(data.groups[rows], return_inverse=True)[1]
        _, firsts, self.unit = np.unique(
            owner * len(present) + self.codes, return_index=True, return_inverse=True
        )
        self.unit_codes = self.codes[firsts]
        self.known = self.count(~np.isnan(self.X))
        self.medians = np.array([middle_values(part) for part in self.parts])
        self.at_median = self.count(self.medians[self.codes] == self.X)

    def count(self, cells: np.ndarray) -> np.ndarray:
        return np.add.reduceat(cells, self.starts, axis=0, dtype=np.int64)

    @cached_property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Means and variances."""
        known = np.maximum(self.known, 1)
        means = np.array([np.nansum(part, axis=0) for part in self.parts]) / known
        squares = [np.nansum((p - m) ** 2, axis=0) for p, m in zip(self.parts, means, strict=True)]
        return means, np.array(squares) / known


def _constant_in_classes(table: _ByClass) -> dict[int, str]:
    """A copy under any coding, or a column that spells out part of the label."""
    means, variances = table.moments
    counted = table.known >= _FEWEST_ROWS
    weights = np.where(counted, table.known, 0) / np.maximum(table.known.sum(axis=0), 1)
    centre = (weights * means).sum(axis=0) / np.maximum(weights.sum(axis=0), 1e-300)
    within, between = ((weights * part).sum(axis=0) for part in (variances, (means - centre) ** 2))
    medians = np.where(counted, table.medians, np.nan)
    differ = np.fmax.reduce(medians) > np.fmin.reduce(medians)
    agree = (~counted | (table.at_median >= (1 - _SLIPS) * table.known)).all(axis=0)
    copies = differ & (agree | (within < _UNEXPLAINED * between))
    return dict.fromkeys(np.flatnonzero(copies).tolist(), "copies the label, or part of it")


def _marking_classes(table: _ByClass) -> dict[int, str]:
    """One value, or a gap, that some classes have and the others do not."""
    reasons = {}
    usual = (table.at_median >= _USUAL * table.known) & (table.known > 0)
    # A value that most of every class has marks none of them.
    alike = (table.medians == table.medians[0]).all(axis=0) & (
        2 * table.at_median > table.known
    ).all(axis=0)
    tried = int(usual.any(axis=0).sum())
    for column in np.flatnonzero(usual.any(axis=0) & ~alike).tolist():
        values = table.X[:, column]
        for value in np.unique(table.medians[usual[:, column], column]):
            if marked := _marked(table, values == value, ~np.isnan(values), tried):
                reasons[column] = (
                    f"copies the label: it is {value:g} for {marked} and hardly anyone else"
                )
                break
    tried = int((table.known < table.sizes[:, None]).any(axis=0).sum())
    empty = table.known <= (1 - _USUAL) * table.sizes[:, None]
    for column in np.flatnonzero(empty.any(axis=0)).tolist():
        gaps = np.isnan(table.X[:, column])
        if marked := _marked(table, gaps, np.ones_like(gaps), tried, _OTHER_GAPS):
            reasons[column] = (
                f"copies the label: it is empty for {marked} and mostly filled for the rest"
            )
    return reasons


def _marked(
    table: _ByClass, marks: np.ndarray, known: np.ndarray, tried: int, strays: float = 0
) -> str:
    """The names of the classes that `marks` picks out, if chance among `tried` columns would not.

    If it covers those classes wholly, a share `strays` of the other rows may be marked too.
    """
    hits, sizes = table.count(marks), table.count(known)
    inside = (hits >= _USUAL * sizes) & (sizes > 0)
    within, without = sizes[inside].sum(), sizes[~inside].sum()
    if not within or not without:
        return ""
    missed, extra = within - hits[inside].sum(), hits[~inside].sum()
    few_slips = (
        missed / within + extra / without <= 2 * _SLIPS
        and missed + extra <= min(within, without) / 5
    )
    if not few_slips and (missed or extra > strays * without):
        return ""
    seen = np.bincount(table.unit, known)
    unit_marked = (2 * np.bincount(table.unit, marks) > seen)[seen > 0]
    unit_inside = inside[table.unit_codes][seen > 0]
    choices = math.comb(len(inside), int(inside.sum()))
    chance = _chance_of_overlap(unit_marked, unit_inside) * choices * tried
    return (
        listing(table.classes[inside]) if chance < (RARE if missed or extra else _UNLIKELY) else ""
    )


def _chance_of_overlap(first: np.ndarray, second: np.ndarray) -> float:
    """Fisher's exact test, one-sided."""
    from scipy.stats import hypergeom

    return float(hypergeom.sf((first & second).sum() - 1, len(first), first.sum(), second.sum()))


def _cut_by_thresholds(table: _ByClass) -> dict[int, str]:
    """The score from which the label was made: each class has a range of it to itself."""
    lowest = np.array([np.fmin.reduce(part) for part in table.parts])
    highest = np.array([np.fmax.reduce(part) for part in table.parts])
    order = np.argsort(lowest, axis=0)
    starts, ends = (np.take_along_axis(edge, order, axis=0) for edge in (lowest, highest))
    apart = (ends[:-1] < starts[1:]).all(axis=0) & (table.known >= _FEWEST_ROWS).all(axis=0)
    if not apart.any():
        return {}
    gaps = np.isnan(table.X)
    scores = (gaps | (np.round(table.X) == table.X)).all(axis=0)
    scores &= (starts[0] >= 0) & (ends[-1] <= _HIGHEST_SCORE)

    reasons = {}
    for column in np.flatnonzero(apart).tolist():
        units = np.bincount(table.unit_codes[np.unique(table.unit[~gaps[:, column]])])
        tried = scores.sum() if scores[column] else len(scores)
        if _chance_of_blocks(units) * tried < RARE and (
            scores[column] or _far_apart(table, column) or _sharply_cut(table, column)
        ):
            first, last = table.classes[order[[0, -1], column]]
            reasons[column] = (
                f"copies the label: it is at most {ends[0, column]:g} for {str(first)!r} "
                f"and at least {starts[-1, column]:g} for {str(last)!r}"
            )
    return reasons


def _chance_of_pure_levels(table: _ByClass, column: int) -> float:
    """The chance that each level of a category has one class alone. It is 1 if they do not."""
    known = ~np.isnan(table.X[:, column])
    cells = np.column_stack([table.X[known, column], table.codes[known], table.unit[known]])
    level, code, _ = np.unique(cells.astype(np.int64), axis=0).T
    _, firsts, sizes = np.unique(level, return_index=True, return_counts=True)
    if len(code) == 0 or (code != code[firsts].repeat(sizes)).any():
        return 1.0
    shares = np.bincount(code) / len(code)
    return float((shares ** sizes[:, None]).sum(axis=1).prod())


def _chance_of_blocks(sizes: np.ndarray) -> float:
    """The chance that a random order keeps the members of each class together."""
    ways = math.lgamma(len(sizes) + 1) + sum(math.lgamma(size + 1) for size in sizes)
    return math.exp(ways - math.lgamma(sizes.sum() + 1))


def _far_apart(table: _ByClass, column: int) -> bool:
    means, variances = (moment[:, column] for moment in table.moments)
    order = np.argsort(means)
    spreads = np.sqrt(variances[order])
    return bool((np.diff(means[order]) >= _TOO_FAR_APART * (spreads[:-1] + spreads[1:]) / 2).all())


def _sharply_cut(table: _ByClass, column: int) -> bool:
    """Whether rows crowd up to the boundaries. The tails of a real measurement thin out there."""
    known = ~np.isnan(table.X[:, column])
    values, codes = table.X[known, column], table.codes[known]
    if (
        _independent_rows(values - table.moments[0][codes, column], table.unit[known])
        < _ROWS_FOR_A_CUT
    ):
        return False
    order = np.argsort(values)
    ordered, cuts = values[order], np.flatnonzero(np.diff(codes[order])) + 1
    reach = np.clip(table.known[:, column].min() // 10, 2, 10)
    # Each width is that of 2 × reach neighbouring values. Rows crowd if it is not unusually wide.
    widths = ordered[2 * reach - 1 :] - ordered[: 1 - 2 * reach]
    return bool(
        (
            widths[cuts - reach] <= np.maximum(2 * np.median(widths), _beside(widths, cuts, reach))
        ).all()
    )


def _beside(widths: np.ndarray, cuts: np.ndarray, reach: int) -> np.ndarray:
    """The wider of the windows to the left and right of each cut, which may lie in a tail."""
    sides = np.clip([cuts - 4 * reach, cuts + 2 * reach], 0, len(widths) - 1)
    return widths[sides].max(axis=0)


def _independent_rows(residuals: np.ndarray, unit: np.ndarray) -> float:
    """How many independent rows would tell as much as these, which are alike within units."""
    sums = np.bincount(unit, residuals)
    return len(residuals) * min(1, float(np.square(residuals).sum() / max((sums**2).sum(), 1e-300)))


def _copies_of_a_measurement(data: "Dataset") -> dict[int, str]:
    """The label in other units, or cut into a few levels."""
    from scipy.stats import rankdata

    step = math.ceil(len(data) / _ROWS_RANKED)
    X, y, groups = data.X[::step], data.targets[::step], data.groups[::step]
    owner, level = (np.unique(part, return_inverse=True)[1] for part in (groups, y))
    unit = np.unique(owner * len(y) + level, return_inverse=True)[1]
    reasons = {}
    for column, values in enumerate(X.T):
        known = ~np.isnan(values)
        if known.sum() < _FEWEST_ROWS:
            continue
        ours, theirs = (rankdata(part[known]) / (known.sum() + 1) for part in (values, y))
        rising = ours if np.dot(ours - 0.5, theirs - 0.5) > 0 else 1 - ours
        levels, inverse = np.unique(rising, return_inverse=True)
        if len(levels) > _FEW_LEVELS:
            follows = np.mean(np.abs(rising - theirs) <= _SLIPS) >= 1 - 2 * _SLIPS
        else:
            follows = (
                len(levels) > 1 and (np.diff(inverse[np.lexsort((-rising, theirs))]) >= 0).all()
            )
        if follows:
            units = np.bincount(inverse[np.unique(unit[known], return_index=True)[1]])
            orders = 2 / math.factorial(min(len(units), 20))
            if _chance_of_blocks(units[:20]) * orders * X.shape[1] < RARE:
                reasons[column] = "copies the label: it puts the rows in the same order"
    return reasons
