"""Cross-validation folds that never split a participant."""

import warnings
from typing import NamedTuple

import numpy as np

from deap_depnet.data.dataset import Dataset
from deap_depnet.errors import InputError, require_count

MAX_LEAVE_ONE_OUT = 20
DEFAULT_FOLDS = 10


class Fold(NamedTuple):
    """The positions of the rows to `train` on, and of those to `test` on."""

    train: np.ndarray
    test: np.ndarray


def group_folds(data: Dataset, folds: int | None = None, seed: int = 0) -> list[Fold]:
    """Folds that keep each participant whole, and the labels as even as that allows.

    Args:
        data: The table to divide.
        folds: How many, up to one a participant. By default one participant is left out at a time
            if there are up to 20; above that, there are 10 folds.
        seed: Decides who shares a fold.
    """
    participants, owner = np.unique(data.groups, return_inverse=True)
    if len(participants) < 2:
        raise InputError(
            "only one participant is left to train and validate on; at least 3 participants "
            "are needed to hold one out and still guide the search with another"
        )
    if folds is None:
        folds = len(participants) if len(participants) <= MAX_LEAVE_ONE_OUT else DEFAULT_FOLDS
    require_count("folds", folds, minimum=2)
    if folds >= len(participants):
        return [
            Fold(np.flatnonzero(owner != k), np.flatnonzero(owner == k))
            for k in range(len(participants))
        ]

    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    # The splitters refuse more folds than the largest class has rows.
    folds = min(folds, np.bincount(data.strata).max())
    if folds < 2:
        raise InputError("no class has more than one row, so none could be learned and tested")
    # A class too rare to be in every fold is allowed here.
    warnings.filterwarnings("ignore", "The least populated class", module="sklearn")
    options = {"n_splits": folds, "shuffle": True, "random_state": seed % 2**32}
    if len(participants) == len(data):
        pairs = StratifiedKFold(**options).split(data.X, data.strata)
    else:
        pairs = StratifiedGroupKFold(**options).split(data.X, data.strata, owner)
    return [Fold(train, test) for train, test in pairs if len(train) and len(test)]
