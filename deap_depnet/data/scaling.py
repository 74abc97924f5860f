"""Imputation and scaling, fitted on training rows only."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np

from deap_depnet.data.categories import Encoding, Lookup, encode, fit_encoding
from deap_depnet.data.fences import fence, fit_fences, is_wild
from deap_depnet.data.moments import moments, reciprocal
from deap_depnet.data.within import shared_fences, wild_within, within_participants
from deap_depnet.errors import require_choice

if TYPE_CHECKING:
    from deap_depnet.data.dataset import Dataset

Scaling = Literal["robust", "zscore", "participant", "minmax", "none"]
SCALINGS: tuple[Scaling, ...] = get_args(Scaling)
DEFAULT_SCALING: Scaling = "robust"
# Keeps a wild value in a new row from overflowing float32 inside the network.
MAX_SCALED = 1e12


@dataclass(frozen=True)
class Scaler:
    """Fill missing values with `fill`, then compute `(x - offset) * gain`.

    `method` is what the rest of the package calls `scaling`:

    - "robust": as "zscore", once far-out values are moved onto `fences` and wild ones are missing.
    - "zscore": zero mean and unit variance.
    - "participant": fenced z-scores within each participant, from that participant's own rows.
      Its `fences` are distances from a participant's median.
    - "minmax" (Zhang): absolute values, then min-max for the columns that pass 1.
    - "none": imputation alone.

    "zscore", "minmax" and "none" keep `fences` only to tell which cells are `wild`.
    Missing values become the training mean. A constant feature gets a `gain` of zero: nothing was
    learned about it, so a new value must not move a prediction. Make one with `of` or `fit`, which
    learn `offset` and the other arrays.

    Where a table has categories, `encodings` has an entry for each feature, empty for a number.
    Where it has relative inputs, `sources` names the column behind each feature that is one.
    """

    method: Scaling
    fill: np.ndarray
    offset: np.ndarray
    gain: np.ndarray
    fences: np.ndarray
    encodings: tuple[Encoding, ...] = ()
    sources: tuple[str, ...] = ()

    @classmethod
    def fit(
        cls, X: np.ndarray, groups: np.ndarray | None, method: Scaling = DEFAULT_SCALING
    ) -> "Scaler":
        """Learn a `method` from training rows `X` of numbers. Only "participant" needs `groups`."""
        require_choice("scaling", method, SCALINGS)
        if method == "participant":
            fences = shared_fences(X, groups)
            X = within_participants(X, groups, fences)
        else:
            fences = fit_fences(X)
        fill, spread = moments(_unscaled(np, X, method, fences))
        offset, span = np.zeros_like(fill), (spread > 0).astype(np.float64)
        if method in ("robust", "zscore"):
            offset, span = fill, spread
        elif method == "minmax":
            low, high = np.fmin.reduce(abs(X)), np.fmax.reduce(abs(X))
            offset, span = np.where(high > 1, low, 0), np.where(high > 1, high - low, span)
        return cls(method, fill, offset, reciprocal(span), fences)

    @classmethod
    def of(cls, train: "Dataset", method: Scaling = DEFAULT_SCALING) -> "Scaler":
        """Learn a `method` from the rows `train`, whose labels decide how categories are coded."""
        encodings: tuple[Encoding, ...] = ()
        if levels := train.categories:
            truth = train.label.truth(train.y)
            encodings = tuple(
                fit_encoding(codes, levels[name], truth, train.groups) if name in levels else {}
                for name, codes in zip(train.feature_names, train.X.T, strict=True)
            )
        names = train.feature_names if train.relative else ()
        sources = tuple(train.relative.get(name, "") for name in names)
        scaler = cls.fit(encode(np, train.X, Lookup.of(encodings)), train.groups, method)
        return replace(scaler, encodings=encodings, sources=sources)

    def transform(self, X: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
        """The rows `X`, scaled, as float32. Only "participant" scaling needs `groups`."""
        X = self.encoded(X)
        if self.method == "participant":
            X = within_participants(X, groups, self.fences)
        return rescale(np, X, self).astype(np.float32)

    def encoded(self, X: np.ndarray) -> np.ndarray:
        """`X` with a number for each category's code, and NaN for a level never trained on."""
        return encode(np, X, Lookup.of(self.encodings))

    def wild(self, X: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
        """Which cells of `X` lie far beyond anything usual in the training rows.

        Only "participant" scaling needs `groups`.
        """
        if self.method == "participant":
            return wild_within(self.encoded(X), groups, self.fences)
        return is_wild(self.encoded(X), self.fences)

    def select(self, kept: np.ndarray) -> "Scaler":
        """The scaler of the features that the mask or positions `kept` name."""
        places = np.arange(len(self.fill))[kept]
        return Scaler(
            self.method,
            self.fill[places],
            self.offset[places],
            self.gain[places],
            self.fences[:, places],
            encodings=self.encodings and tuple(self.encodings[k] for k in places),
            sources=self.sources and tuple(self.sources[k] for k in places),
        )


def rescale(library: Any, X: Any, fitted: Any) -> Any:
    """The step that works cell by cell: in NumPy for training, and in PyTorch inside a model.

    `fitted` has a `Scaler`'s attributes, as arrays of that `library`.
    """
    X = _unscaled(library, X, fitted.method, fitted.fences)
    filled = library.where(library.isnan(X), fitted.fill, X)
    return library.clip((filled - fitted.offset) * fitted.gain, -MAX_SCALED, MAX_SCALED)


def _unscaled(library: Any, X: Any, method: Scaling, fences: Any) -> Any:
    if method == "robust":
        return fence(library, X, fences)
    return abs(X) if method == "minmax" else X
