"""Rows that appear under more than one participant."""

import math
from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from deap_depnet.data.leaks.finding import Leak
from deap_depnet.errors import listing

if TYPE_CHECKING:
    from deap_depnet.data.dataset import Dataset

# Fewer repeats cannot move a result, unless they are most of a participant.
_SHARE_OF_ROWS = 0.01
_ODDS = 1000


def repeated_rows(data: "Dataset", ignored: list[int]) -> Leak | None:
    """Rows that are equal but for the `ignored` columns, and too unusual to be so by chance."""
    X = np.delete(data.X, ignored, axis=1)
    ids, owner = np.unique(data.groups, return_inverse=True)
    # Adding zero turns -0.0 into 0.0, and every NaN needs the same bytes.
    X = np.where(np.isnan(X), np.nan, X + 0.0)
    numbers: dict[bytes, int] = {}
    content = np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in X])
    pair_content, pair_owner = np.divmod(np.unique(content * len(ids) + owner), len(ids))
    holders = np.bincount(pair_content)
    if holders.max() < 2 or len(numbers) < 2:
        return None

    distinct = X[np.unique(content, return_index=True)[1]]
    surprise = _surprises(distinct)
    needed = math.log(_ODDS * len(X) ** 2)
    telling = (holders > 1) & (_once_a_value(distinct, surprise) > needed)
    # Rows of few or coarse values say little one by one, but much if two people share them all.
    sets = np.split(
        pair_content[np.argsort(pair_owner, kind="stable")], np.bincount(pair_owner).cumsum()[:-1]
    )
    twins = Counter(own.tobytes() for own in sets)
    for own in sets:
        if twins[own.tobytes()] > 1 and 3 <= len(own) <= len(numbers) / 3:
            telling[own] |= surprise[own].sum() > 2 * needed

    repeated = telling[content]
    counts = np.bincount(owner, repeated)
    mostly = (counts >= 2) & (2 * counts >= np.bincount(owner))
    if repeated.mean() < _SHARE_OF_ROWS and not mostly.any():
        return None
    example = ids[pair_owner[pair_content == content[repeated.argmax()]]]
    everyone = tuple(map(str, ids[counts > 0]))
    problem = (
        f"{repeated.sum():,} rows appear under more than one participant ({len(everyone):,} in "
        f"all, such as {listing(example, most=3)}), so a held-out row may have been trained on"
    )
    return Leak("repeats", problem, participants=everyone)


def _surprises(X: np.ndarray) -> np.ndarray:
    """For each cell, minus the logarithm of the share of its column that has the same value."""
    surprise = np.empty(X.shape)
    for column, values in enumerate(X.T):
        _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
        surprise[:, column] = np.log(len(X) / counts)[inverse]
    return np.where(np.isnan(X), 0, surprise)


def _once_a_value(X: np.ndarray, surprise: np.ndarray) -> np.ndarray:
    """Each row's surprise. A value counts once: people do give one answer to every question."""
    order = np.argsort(X, axis=1, kind="stable")
    new = np.diff(np.take_along_axis(X, order, axis=1), axis=1, prepend=-np.inf) != 0
    return (np.take_along_axis(surprise, order, axis=1) * new).sum(axis=1)
