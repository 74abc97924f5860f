"""One method's result: its held-out predictions, and what each fold chose."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from deap_depnet.data import Dataset
from deap_depnet.estimators import Choices
from deap_depnet.evaluation.scores import Scores
from deap_depnet.runtime.states import stored


@stored("fold")
class FoldResult(NamedTuple):
    """The held-out `rows`, their `estimates` (repeats × rows × outputs), and the `choices`."""

    rows: np.ndarray
    estimates: np.ndarray
    choices: Choices


class Evaluation(Scores[Dataset]):
    """What `evaluate` found for one method: the `Scores` of all held-out rows, and their origin.

    Args:
        data: The table. The scores have its held-out rows, in its order.
        folds: Each fold's result.
    """

    def __init__(self, data: Dataset, folds: Sequence[FoldResult]) -> None:
        rows = np.concatenate([fold.rows for fold in folds])
        order = np.argsort(rows)
        estimates = np.concatenate([fold.estimates for fold in folds], axis=1)
        fold_of_row = np.repeat(np.arange(len(folds)), [len(fold.rows) for fold in folds])
        held_out = data if len(rows) == len(data) else data.take(rows[order])
        super().__init__(held_out, estimates[:, order], fold_of_row[order])
        self.folds = folds

    @property
    def choices(self) -> list[Choices]:
        """What each fold chose."""
        return [fold.choices for fold in self.folds]

    def mean_of(self, name: str) -> float:
        """The mean over folds and repeats of `name`: "epochs", "units" or "connections"."""
        return float(np.mean([getattr(choices, name) for choices in self.choices]))

    def feature_frequency(self) -> dict[str, float]:
        """For each feature, the share of folds whose model uses it."""
        used = [self.data.feature_mask(choices.features) for choices in self.choices]
        return dict(zip(self.data.feature_names, np.mean(used, axis=0).tolist(), strict=True))

    def feature_importance(self) -> dict[str, float]:
        """For each feature, the mean over folds of `Choices.importance`."""
        means = dict.fromkeys(self.data.feature_names, 0.0)
        for choices in self.choices:
            for name, share in zip(choices.features, choices.importance, strict=False):
                means[name] += share / len(self.folds)
        return means
