"""The held-out discriminant as a fitness."""

import numpy as np

from deap_depnet.data import DEFAULT_SCALING, Dataset, Fold, Folds, Scaling
from deap_depnet.fitness.base import FitnessFunction
from deap_depnet.fitness.discriminant.models import MODELS
from deap_depnet.fitness.discriminant.products import strongest_products
from deap_depnet.fitness.discriminant.rows import scored_rows
from deap_depnet.training.splits import make_splits

_MOST_OUTPUTS_AT_ONCE = 4_000_000


class DiscriminantFitness(FitnessFunction):
    """The share of the held-out loss that a linear model of the chosen features removes.

    No features score 0, and a perfect prediction 1. The model is a linear discriminant, or ridge
    regression for a measurement. It also gets those of the table's strongest products whose
    factors are chosen, so it sees a pair that matters only together. A constant feature costs 1,
    which puts it behind any other.

    Args:
        data: The rows to learn from and to hold out. Above 5,000, a sample is used.
        folds: A number of group folds (5 by default), a scikit-learn splitter, or pairs of
            training and held-out row numbers.
        scaling: How each fold's features are filled in and scaled, by its own training rows.
        balance_classes: Give each class the same total weight, in the fit and in the loss.
        seed: Fixes the folds and the sample.

    Attributes:
        pairs: The two features of each product, strongest first.
        constant: Which features have one value.
        overall: The model of all rows, from which the cheap selectors work.
    """

    spreads = False

    def __init__(
        self,
        data: Dataset,
        folds: Folds = None,
        scaling: Scaling = DEFAULT_SCALING,
        balance_classes: bool = False,
        seed: int = 0,
    ) -> None:
        data, fold_rows = scored_rows(data, folds, balance_classes, seed)
        model = MODELS[data.label.loss]
        (everything,) = make_splits(data, [Fold(np.arange(len(data)), np.arange(0))], scaling)
        self.pairs = strongest_products(everything.train_x, data.strata)
        self.constant = np.ptp(everything.train_x, axis=0) == 0
        self.overall = model(everything, self.pairs)
        self._models = [
            model(make_splits(data, [fold], scaling)[0], self.pairs) for fold in fold_rows
        ]

        held = np.concatenate([fold.test for fold in fold_rows])
        weights = np.asarray(data.weights)[held]
        self._shares = weights / weights.sum()
        self._owners = np.unique(data.groups[held], return_inverse=True)[1]
        self._at_once = max(_MOST_OUTPUTS_AT_ONCE // (len(held) * data.label.outputs), 1)
        nothing = np.zeros((1, len(self.constant)), dtype=bool)
        self._loss_without_features = max(float(self._losses(nothing).sum()), 1e-12)

    def score(self, bits: np.ndarray) -> np.ndarray:
        scores = 1.0 - np.count_nonzero(bits & self.constant, axis=1)
        for start in range(0, len(bits), self._at_once):
            batch = slice(start, start + self._at_once)
            scores[batch] -= self._losses(bits[batch]).sum(axis=1) / self._loss_without_features
        return scores[:, None]

    def standard_errors(self, bits: np.ndarray) -> np.ndarray:
        """For each row of `bits`, that of its score less the first row's, over participants."""
        losses = self._losses(bits) / self._loss_without_features
        gaps = losses - losses[0]
        deviations = gaps - gaps.sum(axis=1, keepdims=True) * self._shares
        by_participant = np.array([np.bincount(self._owners, own) for own in deviations])
        return np.sqrt(np.square(by_participant).sum(axis=1))

    def _losses(self, bits: np.ndarray) -> np.ndarray:
        """Panels × held-out rows: each row's loss times its share."""
        columns = np.ascontiguousarray(np.hstack([bits, bits[:, self.pairs].all(axis=2)]))
        losses = np.hstack([model.losses(columns) for model in self._models])
        # NumPy sums a row in another order if the array is laid out by columns.
        return np.ascontiguousarray(losses) * self._shares
