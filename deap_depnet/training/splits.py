"""Scaled training and held-out rows, ready for an engine."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from deap_depnet.data import Dataset, Fold, Scaler


@dataclass(frozen=True)
class Split:
    """Float32 features and class codes of one fold. The held-out part may be empty.

    `train_targets` (rows × outputs) are probabilities for the training loss to aim at, in place of
    the classes in `train_y`. An engine's splits either all have them, or none does.
    """

    train_x: np.ndarray
    train_y: np.ndarray
    held_x: np.ndarray
    held_y: np.ndarray
    train_targets: np.ndarray | None = None

    def row_weights(self, balance_classes: bool) -> np.ndarray:
        """Each training row's share of the loss."""
        weights = np.ones(len(self.train_y))
        if balance_classes:
            weights /= np.bincount(self.train_y)[self.train_y]
        return (weights / weights.sum()).astype(np.float32)


def make_splits(data: Dataset, folds: Iterable[Fold], scaling: str = "zscore") -> list[Split]:
    """Impute and scale each fold by its own training rows."""
    splits = []
    for train, held in folds:
        scaler = Scaler.fit(data.X[train], data.groups[train], scaling)
        train_x, held_x = (
            scaler.transform(data.X[rows], data.groups[rows]) for rows in (train, held)
        )
        splits.append(Split(train_x, data.codes[train], held_x, data.codes[held]))
    return splits
