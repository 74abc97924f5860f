"""How far out a column's values may lie before they stop counting in full.

Fences are an array of four rows, with a column for each feature. A value beyond `LOW` or `HIGH`
is moved onto that fence. One beyond `FLOOR` or `CEILING` is wild, and counts as missing. In a
normal column they lie 5 and 26 standard deviations from the mean.
"""

from typing import Any

import numpy as np

FLOOR, LOW, HIGH, CEILING = range(4)

# Both are multiples of the span of the middle 80% of a column.
_FENCE_SPANS = 1.5
_WILD_SPANS = 10
# The usual stand-ins for a missing value, with either sign.
_MISSING_CODES = [99, 999, 9999, 99999, 999999, 99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99]


def no_fences(features: int) -> np.ndarray:
    return np.repeat([[-np.inf], [-np.inf], [np.inf], [np.inf]], features, axis=1)


def normal_fences(mean: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """The fences of normal columns whose standard deviations are `1 / gain`."""
    with np.errstate(divide="ignore"):
        return mean + np.array([[-26], [-5], [5], [26]]) / gain


def fit_fences(X: np.ndarray) -> np.ndarray:
    """The fences of each column of `X`. A constant or empty column has none."""
    fences = _from_order_statistics(X)
    extremes = np.abs([np.fmin.reduce(X), np.fmax.reduce(X)])
    # A code such as -999 can fill too much of a column to look rare, so it is judged by the rest.
    for column in np.flatnonzero(np.isin(extremes, _MISSING_CODES).any(axis=0)):
        values = X[:, [column]]
        coded = np.isin(np.abs(values), _MISSING_CODES)
        of_the_rest = _from_order_statistics(np.where(coded, np.nan, values))
        if is_wild(values, of_the_rest)[coded].any():
            fences[:, [column]] = of_the_rest
    return fences


def is_wild(X: Any, fences: Any) -> Any:
    return (fences[FLOOR] > X) | (fences[CEILING] < X)


def fence(library: Any, X: Any, fences: Any) -> Any:
    """`X` within its fences and NaN where it is wild, in `library`: NumPy or PyTorch."""
    inside = library.minimum(library.maximum(X, fences[LOW]), fences[HIGH])
    return library.where(is_wild(X, fences), library.nan, inside)


def middle_values(X: np.ndarray) -> np.ndarray:
    """Each column's lower median, which is one of its values. NaN for an empty column."""
    return _middle(np.sort(X.T, axis=1))


def _middle(ordered: np.ndarray) -> np.ndarray:
    known = np.count_nonzero(~np.isnan(ordered), axis=1)
    return ordered[np.arange(len(ordered)), np.maximum(known - 1, 0) // 2]


def _from_order_statistics(X: np.ndarray) -> np.ndarray:
    ordered = np.array(X.T, dtype=np.float64, order="C")
    ordered.sort(axis=1)
    median = _middle(ordered)
    # Values equal to the median are left out, so a column of mostly zeros is judged by the rest.
    below = np.count_nonzero(ordered < median[:, None], axis=1)
    above = np.count_nonzero(ordered > median[:, None], axis=1)
    ties = np.count_nonzero(ordered == median[:, None], axis=1)
    others = below + above

    def extent(trimmed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and highest value once `trimmed` are gone from each end."""
        columns, last = np.arange(len(ordered)), others + ties - 1
        lowest, highest = ordered[columns, trimmed], ordered[columns, last - trimmed]
        return np.minimum(lowest, median), np.maximum(highest, median)

    tenth = (others + 5) // 10
    low, high = extent(tenth)
    span = high - low
    # What a fiftieth of the values reach is a heavy tail or a rare class, and is never wild.
    low_tail, high_tail = extent(np.minimum(tenth, 1 + others // 50))
    fences = np.array(
        [
            median - _WILD_SPANS * np.maximum(span, median - low_tail),
            low - _FENCE_SPANS * span,
            high + _FENCE_SPANS * span,
            median + _WILD_SPANS * np.maximum(span, high_tail - median),
        ]
    )
    return np.where(span > 0, fences, no_fences(len(span)))
