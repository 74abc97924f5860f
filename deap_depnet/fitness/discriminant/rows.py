"""The rows, weights and folds on which panels are scored."""

from numbers import Integral

import numpy as np

from deap_depnet.data import Dataset, Fold, Folds, resolve_folds
from deap_depnet.errors import InputError

DEFAULT_FOLDS = 5
# More rows hardly change which panel wins.
MOST_ROWS = 5_000


def scored_rows(
    data: Dataset, folds: Folds, balance_classes: bool, seed: int
) -> tuple[Dataset, list[Fold]]:
    """The rows that count, each with its weight, and the folds as positions among them."""
    strata = data.strata
    weights = np.ones(len(data)) if data.weights is None else data.weights
    if balance_classes:
        data.label.require_classes("balance_classes")
        weights = weights / np.maximum(np.bincount(strata, weights), 1e-300)[strata]
    if len(data) > MOST_ROWS:
        # Rare classes are kept whole, and each row that is drawn stands for those that are not.
        counts = np.bincount(strata)
        chance = np.minimum(MOST_ROWS / np.count_nonzero(counts) / counts[strata], 1)
        drawn = np.random.default_rng([seed, 1]).random(len(data)) < chance
        weights = np.where(drawn, weights / chance, 0)

    kept = weights > 0
    sample = data.take(np.flatnonzero(kept))
    sample.weights = weights[kept]
    position = np.cumsum(kept) - 1
    whole_folds = quick_folds(data, folds, seed)
    sample_folds = [Fold(*(position[rows[kept[rows]]] for rows in fold)) for fold in whole_folds]
    usable = [fold for fold in sample_folds if len(fold.train) and len(fold.test)]
    if not usable:
        raise InputError("no fold has rows of any weight both to train on and to hold out")
    return sample, usable


def quick_folds(data: Dataset, folds: Folds, seed: int) -> list[Fold]:
    """As `resolve_folds`, but a count deals participants out like cards, sorted by their class.

    `group_folds` balances them more finely, but can take longer than a whole search of panels.
    """
    if folds is not None and not isinstance(folds, Integral):
        return resolve_folds(data, folds, seed)
    count = DEFAULT_FOLDS if folds is None else int(folds)
    participants, owner = np.unique(data.groups, return_inverse=True)
    if not 2 <= count < len(participants):
        return resolve_folds(data, count, seed)
    tally = np.zeros((len(participants), data.strata.max() + 1))
    np.add.at(tally, (owner, data.strata), 1)
    order = np.lexsort(
        (np.random.default_rng(seed).random(len(participants)), tally.argmax(axis=1))
    )
    fold_of = (np.argsort(order) % count)[owner]
    return [Fold(np.flatnonzero(fold_of != k), np.flatnonzero(fold_of == k)) for k in range(count)]
