"""One method's held-out predictions, and the metrics that follow from them."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from deap_depnet.data import Dataset
from deap_depnet.errors import require_choice
from deap_depnet.evaluation.intervals import Estimate, bootstrap
from deap_depnet.evaluation.metrics import METRICS, Measurement

if TYPE_CHECKING:
    import pandas as pd

CLASS_METRICS = ("precision", "recall", "f1", "one_vs_rest")


class Scores:
    """Metrics that pool all rows and average over repeats, with 95% intervals.

    `probabilities` are repeats × rows × classes, with the rows in the order of `data`.
    `fold_of_row` is the fold that held each row out, or None if one fixed model predicted them all.
    """

    def __init__(
        self, data: Dataset, probabilities: np.ndarray, fold_of_row: np.ndarray | None = None
    ) -> None:
        self.data = data
        self.probabilities = probabilities
        self.fold_of_row = fold_of_row
        self._measurements: dict[str, Measurement] = {}

    def value(self, name: str) -> float:
        """The metric of that `name`, with no interval."""
        return self._measured(name).value

    def metric(self, name: str) -> Estimate:
        """The metric of that `name`, with its interval."""
        value, low, high = _interval(self._measured(name), self.data.groups)
        return Estimate(value, max(low, 0), min(high, 1))

    def metrics(self) -> dict[str, Estimate]:
        return {name: self.metric(name) for name in METRICS}

    def chance_of(self, name: str) -> float:
        """The best that the metric of that `name` can be without looking at the features."""
        require_choice("metric", name, METRICS)
        return float(METRICS[name].chance(self.data.codes))

    @property
    def accuracy(self) -> float:
        return self.value("accuracy")

    @property
    def estimate(self) -> Estimate:
        """The accuracy with its interval."""
        return self.metric("accuracy")

    @property
    def chance(self) -> float:
        """The accuracy of always naming the largest class."""
        return self.chance_of("accuracy")

    @property
    def balanced_accuracy(self) -> float:
        return self.value("balanced_accuracy")

    @cached_property
    def correct(self) -> np.ndarray:
        """For each row, the share of repeats that got it right."""
        return (self.probabilities.argmax(axis=-1) == self.data.codes).mean(axis=0)

    def by_participant(self) -> dict[Any, float]:
        """Each participant's accuracy."""
        participants, owner = np.unique(self.data.groups, return_inverse=True)
        accuracies = np.bincount(owner, self.correct) / np.bincount(owner)
        return dict(zip(participants.tolist(), accuracies.tolist(), strict=True))

    def confusion(self) -> np.ndarray:
        """Counts of true × predicted class."""
        counts = np.zeros((len(self.data.classes),) * 2)
        for named in self.probabilities.argmax(axis=-1):
            np.add.at(counts, (self.data.codes, named), 1)
        return counts / len(self.probabilities)

    def class_metrics(self) -> dict[str, np.ndarray]:
        """Each of CLASS_METRICS, for each class. "one_vs_rest" is Zhang's "L or non-L" accuracy."""
        values = _class_metrics(self._tallies().sum(axis=0)[None])[0]
        return dict(zip(CLASS_METRICS, values, strict=True))

    def class_estimates(self) -> dict[str, list[Estimate]]:
        """`class_metrics` with intervals."""
        bounds = np.stack(bootstrap(_class_metrics, self._tallies(), self.data.groups), axis=-1)
        return {
            name: [Estimate(*one) for one in classes]
            for name, classes in zip(CLASS_METRICS, bounds.tolist(), strict=True)
        }

    def predictions(self) -> "pd.DataFrame":
        """A line for each row, numbered from 1. With several repeats, a line for each of those."""
        import pandas as pd

        data, repeats = self.data, len(self.probabilities)
        folds = np.full(len(data), None) if self.fold_of_row is None else self.fold_of_row + 1
        probabilities = np.concatenate(self.probabilities)
        columns = {
            "row": np.tile(np.arange(1, len(data) + 1), repeats),
            "participant": np.tile(data.groups, repeats),
            "fold": np.tile(folds, repeats),
            "label": np.tile(data.y, repeats),
            "prediction": data.classes[probabilities.argmax(axis=1)],
        }
        for name, column in zip(data.classes, probabilities.T, strict=True):
            columns[f"probability_{name}"] = column
        if repeats > 1:
            columns["repeat"] = np.arange(1, repeats + 1).repeat(len(data))
        return pd.DataFrame(columns)

    def _measured(self, name: str) -> Measurement:
        require_choice("metric", name, METRICS)
        if name not in self._measurements:
            each = [METRICS[name].measure(self.data.codes, one) for one in self.probabilities]
            self._measurements[name] = _mean(each)
        return self._measurements[name]

    def _tallies(self) -> np.ndarray:
        """Rows × (rightly named, named, true) × classes."""
        one_hot = np.eye(len(self.data.classes))
        votes = one_hot[self.probabilities.argmax(axis=-1)].mean(axis=0)
        truth = one_hot[self.data.codes]
        return np.stack([votes * truth, votes, truth], axis=1)


def compare(
    first: Scores | Sequence[Scores], second: Scores | Sequence[Scores], metric: str = "accuracy"
) -> Estimate:
    """The `metric` of `first` less that of `second`, paired by participant. Lists are averaged."""
    sides = [[side] if isinstance(side, Scores) else side for side in (first, second)]
    ours, theirs = (_mean([one._measured(metric) for one in side]) for side in sides)
    difference = Measurement(ours.value - theirs.value, ours.pulls - theirs.pulls)
    return _interval(difference, sides[0][0].data.groups)


def _mean(measurements: Sequence[Measurement]) -> Measurement:
    values, pulls = zip(*measurements, strict=True)
    return Measurement(float(np.mean(values)), np.mean(pulls, axis=0))


def _interval(measured: Measurement, groups: np.ndarray) -> Estimate:
    from scipy import special

    pulls = np.bincount(np.unique(groups, return_inverse=True)[1], measured.pulls)
    error = np.sqrt((pulls**2).sum() * len(pulls) / (len(pulls) - 1))
    margin = float(special.stdtrit(len(pulls) - 1, 0.975) * error)
    return Estimate(measured.value, measured.value - margin, measured.value + margin)


def _class_metrics(tallies: np.ndarray) -> np.ndarray:
    right, named, true = tallies.swapaxes(0, 1)
    rows = true.sum(axis=1, keepdims=True)
    ratios = [
        (right, named),
        (right, true),
        (2 * right, named + true),
        (rows - named - true + 2 * right, rows),
    ]
    return np.stack([top / np.maximum(bottom, 1e-300) for top, bottom in ratios], axis=1)
