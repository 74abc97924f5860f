"""Imputation and scaling, fitted on training rows only."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from deap_depnet.errors import InputError, require_choice

SCALINGS = ("zscore", "participant", "minmax", "none")
# Keeps a wild value in a new row from overflowing float32 inside the network.
MAX_SCALED = 1e12


@dataclass(frozen=True)
class Scaler:
    """Fill missing values with `fill`, then compute `(x - offset) * gain`.

    - "zscore": zero mean and unit variance.
    - "participant": z-scores within each participant, from that participant's own rows.
    - "minmax" (Zhang): absolute values, then min-max for the columns that pass 1.
    - "none": imputation alone.

    Missing values become the training mean. A constant feature gets a gain of zero: nothing was
    learned about it, so a new value must not move a prediction.
    """

    method: str
    fill: np.ndarray
    offset: np.ndarray
    gain: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray, groups: np.ndarray | None, method: str = "zscore") -> "Scaler":
        require_choice("scaling", method, SCALINGS)
        X = prepare(X, groups, method)
        if method == "minmax":
            X = np.abs(X)
        fill, spread = _moments(X)
        offset, span = np.zeros_like(fill), (spread > 0).astype(np.float64)
        if method == "zscore":
            offset, span = fill, spread
        elif method == "minmax":
            low, high = np.fmin.reduce(X), np.fmax.reduce(X)
            offset, span = np.where(high > 1, low, 0), np.where(high > 1, high - low, span)
        return cls(method, fill, offset, _reciprocal(span))

    def transform(self, X: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
        """Scaled float32 rows. Only "participant" scaling needs `groups`."""
        X = prepare(X, groups, self.method)
        return rescale(np, X, self.method, self.fill, self.offset, self.gain).astype(np.float32)


def rescale(library: Any, X: Any, method: str, fill: Any, offset: Any, gain: Any) -> Any:
    """The fitted step, in `library`: NumPy for training, and PyTorch inside a model."""
    if method == "minmax":
        X = abs(X)
    filled = library.where(library.isnan(X), fill, X)
    return library.clip((filled - offset) * gain, -MAX_SCALED, MAX_SCALED)


def prepare(X: np.ndarray, groups: np.ndarray | None, method: str) -> np.ndarray:
    """The step that fits nothing: z-scores within each participant, if `method` asks."""
    if method != "participant":
        return X
    if groups is None:
        raise InputError("scaling by participant needs each row's participant: pass groups")
    scaled = np.empty_like(X, dtype=np.float64)
    sizes = np.unique(groups, return_counts=True)[1]
    for rows in np.split(np.argsort(groups, kind="stable"), sizes.cumsum()[:-1]):
        mean, spread = _moments(X[rows])
        scaled[rows] = (X[rows] - mean) * _reciprocal(spread)
    return scaled


def _moments(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean, and its standard deviation once gaps hold that mean."""
    known = ~np.isnan(X)
    mean = np.where(known, X, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    spread = np.sqrt(np.square(np.where(known, X - mean, 0)).mean(axis=0))
    # Rounding in the mean would otherwise give a constant column a tiny spread.
    return mean, np.where(np.fmax.reduce(X) > np.fmin.reduce(X), spread, 0)


def _reciprocal(span: np.ndarray) -> np.ndarray:
    return np.divide(1, span, out=np.zeros_like(span), where=span > 1e-300)
