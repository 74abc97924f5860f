"""Held-out loss and accuracy from logits, the same for both engines."""

from collections.abc import Sequence

import numpy as np

from deap_depnet.training.splits import Split


def fold_losses(logits: np.ndarray, splits: Sequence[Split]) -> np.ndarray:
    """Mean cross-entropy of each split's held-out rows. The splits are the last axis."""
    labels = np.concatenate([split.held_y for split in splits])
    # Classes first: NumPy reduces a short last axis very slowly.
    scores = np.moveaxis(logits, -1, 0).astype(np.float64, order="C")
    with np.errstate(invalid="ignore"):
        top = scores.max(axis=0)
        normaliser = top + np.log(np.exp(scores - top).sum(axis=0))
        return _fold_means(normaliser - logits[..., np.arange(len(labels)), labels], splits)


def fold_accuracies(logits: np.ndarray, splits: Sequence[Split]) -> np.ndarray:
    """Share of each split's held-out rows that are right. The splits are the last axis."""
    labels = np.concatenate([split.held_y for split in splits])
    return _fold_means((logits.argmax(axis=-1) == labels).astype(np.float64), splits)


def brier_scores(logits: np.ndarray, splits: Sequence[Split]) -> np.ndarray:
    """For each held-out row, the squared distance of its probabilities from the truth."""
    labels = np.concatenate([split.held_y for split in splits])
    errors = np.exp(logits.astype(np.float64) - logits.max(axis=-1, keepdims=True))
    errors /= errors.sum(axis=-1, keepdims=True)
    errors[np.arange(len(labels)), labels] -= 1
    return np.square(errors).sum(axis=-1)


def _fold_means(values: np.ndarray, splits: Sequence[Split]) -> np.ndarray:
    sizes = np.array([len(split.held_y) for split in splits])
    return np.add.reduceat(values, sizes.cumsum() - sizes, axis=-1) / sizes
