"""Score a set of features with any scikit-learn estimator and scorer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import check_scoring

from deap_depnet.data import Dataset, Fold
from deap_depnet.fitness.base import WORST, FitnessFunction


class EstimatorFitness(FitnessFunction):
    """The folds' mean score. The estimator gets the raw features, so give it its own scaler."""

    def __init__(
        self, data: Dataset, folds: Sequence[Fold], estimator: Any, scoring: Any = None
    ) -> None:
        self.data = data
        self.folds = folds
        self.estimator = estimator
        self.scorer = check_scoring(estimator, scoring)

    def score(self, bits: np.ndarray) -> np.ndarray:
        scores = [
            self._cross_validate(self.data.X[:, own]) if own.any() else -WORST for own in bits
        ]
        return np.nan_to_num(scores, nan=-WORST, neginf=-WORST)[:, None]

    def _cross_validate(self, X: np.ndarray) -> float:
        y = self.data.y
        scores = [
            self.scorer(clone(self.estimator).fit(X[train], y[train]), X[test], y[test])
            for train, test in self.folds
        ]
        return float(np.mean(scores))
