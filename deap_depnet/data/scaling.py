"""Imputation and scaling, fitted on training rows only."""

from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np

from deap_depnet.data.fences import HIGH, fence, fit_fences, is_wild, middle_values
from deap_depnet.errors import InputError, require_choice

Scaling = Literal["robust", "zscore", "participant", "minmax", "none"]
SCALINGS: tuple[Scaling, ...] = get_args(Scaling)
DEFAULT_SCALING: Scaling = "robust"
# Keeps a wild value in a new row from overflowing float32 inside the network.
MAX_SCALED = 1e12
# With fewer rows, a wild cell would set the fences that are meant to hold it.
_ROWS_FOR_OWN_FENCES = 6


@dataclass(frozen=True)
class Scaler:
    """Fill missing values with `fill`, then compute `(x - offset) * gain`. `method` is one of:

    - "robust": as "zscore", once far-out values are moved onto `fences` and wild ones are missing.
    - "zscore": zero mean and unit variance.
    - "participant": fenced z-scores within each participant, from that participant's own rows.
      Its `fences` are distances from a participant's median.
    - "minmax" (Zhang): absolute values, then min-max for the columns that pass 1.
    - "none": imputation alone.

    "zscore", "minmax" and "none" keep `fences` only to tell which cells are `wild`.
    Missing values become the training mean. A constant feature gets a gain of zero: nothing was
    learned about it, so a new value must not move a prediction.
    """

    method: Scaling
    fill: np.ndarray
    offset: np.ndarray
    gain: np.ndarray
    fences: np.ndarray

    @classmethod
    def fit(
        cls, X: np.ndarray, groups: np.ndarray | None, method: Scaling = DEFAULT_SCALING
    ) -> "Scaler":
        """Learn from the training rows `X`. Only "participant" scaling needs their `groups`."""
        require_choice("scaling", method, SCALINGS)
        if method == "participant":
            fences = fit_fences(_from_own_median(X, groups))
            X = within_participants(X, groups, fences)
        else:
            fences = fit_fences(X)
        fill, spread = _moments(_unscaled(np, X, method, fences))
        offset, span = np.zeros_like(fill), (spread > 0).astype(np.float64)
        if method in ("robust", "zscore"):
            offset, span = fill, spread
        elif method == "minmax":
            low, high = np.fmin.reduce(abs(X)), np.fmax.reduce(abs(X))
            offset, span = np.where(high > 1, low, 0), np.where(high > 1, high - low, span)
        return cls(method, fill, offset, _reciprocal(span), fences)

    def transform(self, X: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
        """Scaled float32 rows. Only "participant" scaling needs `groups`."""
        if self.method == "participant":
            X = within_participants(X, groups, self.fences)
        return rescale(np, X, self).astype(np.float32)

    def wild(self, X: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
        """Which cells of `X` lie far beyond anything usual in the training rows."""
        if self.method != "participant":
            return is_wild(X, self.fences)
        wild = np.zeros(X.shape, dtype=bool)
        for rows in _rows_of_each(groups, len(X)):
            wild[rows] = is_wild(X[rows], _own_fences(X[rows], self.fences))
        return wild

    def select(self, kept: np.ndarray) -> "Scaler":
        """The scaler of the features that the mask or positions `kept` name."""
        arrays = {name: value[..., kept] for name, value in vars(self).items() if name != "method"}
        return replace(self, **arrays)


def rescale(library: Any, X: Any, fitted: Any) -> Any:
    """The step that works cell by cell: in NumPy for training, and in PyTorch inside a model.

    `fitted` has a `Scaler`'s attributes, as arrays of that `library`.
    """
    X = _unscaled(library, X, fitted.method, fitted.fences)
    filled = library.where(library.isnan(X), fitted.fill, X)
    return library.clip((filled - fitted.offset) * fitted.gain, -MAX_SCALED, MAX_SCALED)


def within_participants(X: np.ndarray, groups: np.ndarray | None, fences: np.ndarray) -> np.ndarray:
    """Z-scores from each participant's own rows, with `fences` around that participant's median."""
    scaled = np.empty_like(X, dtype=np.float64)
    for rows in _rows_of_each(groups, len(X)):
        own = fence(np, X[rows], _own_fences(X[rows], fences))
        mean, spread = _moments(own)
        scaled[rows] = (own - mean) * _reciprocal(spread)
    return scaled


def _unscaled(library: Any, X: Any, method: Scaling, fences: Any) -> Any:
    if method == "robust":
        return fence(library, X, fences)
    return abs(X) if method == "minmax" else X


def _rows_of_each(groups: np.ndarray | None, rows: int) -> list[np.ndarray]:
    if groups is None or np.shape(groups) != (rows,):
        raise InputError("scaling by participant needs each row's participant: pass groups")
    sizes = np.unique(groups, return_counts=True)[1]
    return np.split(np.argsort(groups, kind="stable"), sizes.cumsum())[:-1]


def _from_own_median(X: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    distances = np.empty_like(X, dtype=np.float64)
    for rows in _rows_of_each(groups, len(X)):
        distances[rows] = X[rows] - middle_values(X[rows])
    return distances


def _own_fences(own: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """The shared fences around one participant's median, wider if that participant varies more."""
    around = middle_values(own) + shared
    if len(own) < _ROWS_FOR_OWN_FENCES:
        return around
    wider = fit_fences(own)
    return np.vstack([np.fmin(around, wider)[:HIGH], np.fmax(around, wider)[HIGH:]])


def _moments(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean, and its standard deviation once gaps hold that mean."""
    known = ~np.isnan(X)
    mean = np.where(known, X, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    spread = np.sqrt(np.square(np.where(known, X - mean, 0)).mean(axis=0))
    # Rounding in the mean would otherwise give a constant column a tiny spread.
    return mean, np.where(np.fmax.reduce(X) > np.fmin.reduce(X), spread, 0)


def _reciprocal(span: np.ndarray) -> np.ndarray:
    return np.divide(1, span, out=np.zeros_like(span), where=span > 1e-300)
