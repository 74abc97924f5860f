"""Recognise the rows that a model was trained on, without keeping them."""

import hashlib
from collections import Counter
from dataclasses import dataclass

import numpy as np

# About five digits, so that most rows are still known after a trip through another file format.
_KEPT_BITS = 16
_SURPRISING = 1e-3


@dataclass(frozen=True)
class Fingerprints:
    """A hash of each distinct row's `features`.

    `chance` is the probability that two different participants' rows are equal in all of them.
    """

    features: tuple[str, ...]
    chance: float
    hashes: tuple[str, ...]

    @classmethod
    def of(cls, features: list[str], X: np.ndarray, groups: np.ndarray) -> "Fingerprints":
        rounded = _rounded(X)
        hashes = _hashes(rounded)
        # One participant's repeats say nothing of how often strangers coincide.
        owned = {pair: row for row, pair in enumerate(zip(hashes, groups.tolist(), strict=True))}
        rows = [row for (own, _), row in owned.items() if own]
        counts = Counter(hashes[row] for row in rows)
        # Where no two rows were seen to coincide, the columns' own rates give a finer estimate.
        columns = [np.unique(column, return_counts=True)[1] for column in rounded[rows].T]
        by_column = float(np.prod([_share_of_equal_pairs(own, unseen=1) for own in columns]))
        by_row = _share_of_equal_pairs(np.array(list(counts.values())), unseen=0)
        return cls(tuple(features), max(by_row, by_column), tuple(sorted(counts)))

    def seen_rows(self, X: np.ndarray) -> list[int]:
        """The rows of `X` that were fingerprinted, unless coincidence explains that many."""
        from scipy.stats import poisson

        hashes, known = _hashes(_rounded(X)), set(self.hashes)
        distinct = set(hashes) - {""}
        expected = len(distinct) * len(known) * self.chance
        if poisson.sf(len(distinct & known) - 1, expected) > _SURPRISING:
            return []
        return [row for row, own in enumerate(hashes) if own in known]


def _rounded(X: np.ndarray) -> np.ndarray:
    """With infinity for a gap, because NaNs differ in their bits; and with no negative zero."""
    mantissas, exponents = np.frexp(X)
    rounded = np.ldexp(np.round(np.ldexp(mantissas, _KEPT_BITS)), exponents - _KEPT_BITS)
    return np.ascontiguousarray(np.where(np.isnan(X), np.inf, rounded + 0.0), dtype="<f8")


def _hashes(rounded: np.ndarray) -> list[str]:
    """A row with nothing in it gets none."""
    empty = np.isinf(rounded).all(axis=1)
    return [
        "" if nothing else hashlib.blake2b(row.tobytes(), digest_size=8).hexdigest()
        for row, nothing in zip(rounded, empty, strict=True)
    ]


def _share_of_equal_pairs(counts: np.ndarray, unseen: int) -> float:
    rows = int(counts.sum())
    return float(((counts * (counts - 1)).sum() / 2 + unseen) / (rows * (rows - 1) / 2 + 1))
