"""Scaled training and held-out rows, ready for an engine."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from deap_depnet.data import DEFAULT_SCALING, Dataset, Fold, Label, Scaler, Scaling
from deap_depnet.data.labels import Classes


@dataclass(frozen=True)
class Split:
    """Float32 features and the targets of one fold. The held-out part may be empty.

    `label` is fitted to the training rows, and made the targets `train_y` and `held_y`.
    `train_targets` (rows × outputs) are what the training loss aims at in place of `train_y`:
    probabilities, or scaled values. An engine's splits all have them, or none does. Without
    weights, all rows count the same.
    """

    train_x: np.ndarray
    train_y: np.ndarray
    held_x: np.ndarray
    held_y: np.ndarray
    train_targets: np.ndarray | None = None
    label: Label = Classes()
    train_weights: np.ndarray | None = None
    held_weights: np.ndarray | None = None

    def row_weights(self, balance_classes: bool) -> np.ndarray:
        """Each training row's share of the loss."""
        weights = _or_ones(self.train_weights, len(self.train_y))
        if balance_classes:
            weights = balanced(weights, self.label.strata(self.train_y))
        return _share(weights, weights.sum()).astype(np.float32)

    def held_row_weights(self) -> np.ndarray:
        """Each held-out row's weight in a score."""
        return _or_ones(self.held_weights, len(self.held_y))

    def held_shares(self) -> np.ndarray:
        """Each held-out row's share of the held-out loss."""
        weights = self.held_row_weights()
        return _share(weights, weights.sum()).astype(np.float32)


def make_splits(
    data: Dataset, folds: Iterable[Fold], scaling: Scaling = DEFAULT_SCALING
) -> list[Split]:
    """Impute and scale each fold by its own training rows, a measured label included."""
    splits = []
    for train, held in folds:
        scaler = Scaler.of(data.take(train), scaling)
        label = data.label.fitted(data.y[train])
        splits.append(
            Split(
                scaler.transform(data.X[train], data.groups[train]),
                label.encode(data.y[train]),
                scaler.transform(data.X[held], data.groups[held]),
                label.encode(data.y[held]),
                label=label,
                train_weights=None if data.weights is None else data.weights[train],
                held_weights=None if data.weights is None else data.weights[held],
            )
        )
    return splits


def balanced(weights: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """The rows' `weights`, scaled so that those of each stratum add up to 1."""
    return _share(weights, np.bincount(strata, weights)[strata])


def _or_ones(weights: np.ndarray | None, rows: int) -> np.ndarray:
    return np.ones(rows) if weights is None else weights


def _share(weights: np.ndarray, total: np.ndarray) -> np.ndarray:
    return weights / np.where(total > 0, total, 1)
