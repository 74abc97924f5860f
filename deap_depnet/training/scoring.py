"""Scores from the outputs for held-out rows, split after split. The same for both engines."""

from collections.abc import Sequence

import numpy as np

from deap_depnet.training.splits import Split


def fold_losses(logits: np.ndarray, splits: Sequence[Split]) -> np.ndarray:
    """Each split's mean held-out loss, as its label defines that. The splits are the last axis."""
    with np.errstate(invalid="ignore"):
        return _fold_means(splits[0].label.losses(logits, _targets(splits)), splits)


def fold_accuracies(logits: np.ndarray, splits: Sequence[Split]) -> np.ndarray:
    """Share of each split's held-out rows that are right. The splits are the last axis."""
    splits[0].label.require_classes("accuracy")
    return _fold_means(logits.argmax(axis=-1) == _targets(splits), splits)


def brier_scores(logits: np.ndarray, splits: Sequence[Split]) -> np.ndarray:
    """For each held-out row, the squared distance of its estimate from the truth.

    For a measurement, the unit is the variance of the split's training rows.
    """
    return splits[0].label.squared_errors(logits, _targets(splits))


def _targets(splits: Sequence[Split]) -> np.ndarray:
    return np.concatenate([split.held_y for split in splits])


def _fold_means(values: np.ndarray, splits: Sequence[Split]) -> np.ndarray:
    sizes = np.array([len(split.held_y) for split in splits])
    weights = np.concatenate([split.held_row_weights() for split in splits])
    starts = sizes.cumsum() - sizes
    totals = np.add.reduceat(weights, starts)
    return np.add.reduceat(values * weights, starts, axis=-1) / np.where(totals > 0, totals, 1)
