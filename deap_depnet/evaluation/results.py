"""One method's held-out predictions, and the metrics that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from deap_depnet.data import Dataset
from deap_depnet.evaluation.intervals import (
    Estimate,
    accuracy_interval,
    bootstrap,
    participant_interval,
)
from deap_depnet.search.checkpoints import State

CLASS_METRICS = ("precision", "recall", "f1", "one_vs_rest")


@dataclass(frozen=True)
class Evaluation:
    """`folds` has each outer fold's result, and `test_rows` the rows that it held out.

    Metrics pool all rows, and average over repeats.
    """

    data: Dataset
    test_rows: Sequence[np.ndarray]
    folds: Sequence[State]

    @cached_property
    def probabilities(self) -> np.ndarray:
        """Repeats × rows × classes, with the rows in the data's order."""
        joined = np.concatenate([fold["probabilities"] for fold in self.folds], axis=1)
        return joined[:, np.argsort(np.concatenate(self.test_rows))]

    @cached_property
    def correct(self) -> np.ndarray:
        """For each row, the share of repeats that got it right."""
        return (self.probabilities.argmax(axis=-1) == self.data.codes).mean(axis=0)

    @property
    def accuracy(self) -> float:
        return float(self.correct.mean())

    @cached_property
    def estimate(self) -> Estimate:
        """The accuracy with its 95% interval."""
        return accuracy_interval(self.correct, self.data.groups)

    @property
    def chance(self) -> float:
        """The accuracy of always naming the largest class."""
        return float(np.bincount(self.data.codes).max() / len(self.data))

    @property
    def balanced_accuracy(self) -> float:
        return float(self.class_metrics()["recall"].mean())

    def by_participant(self) -> dict[Any, float]:
        participants, owner = np.unique(self.data.groups, return_inverse=True)
        accuracies = np.bincount(owner, self.correct) / np.bincount(owner)
        return dict(zip(participants.tolist(), accuracies.tolist(), strict=True))

    def confusion(self) -> np.ndarray:
        """Counts of true × predicted class."""
        counts = np.zeros((len(self.data.classes),) * 2)
        np.add.at(counts, self.data.codes, self._votes())
        return counts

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

    def _votes(self) -> np.ndarray:
        """Rows × classes: the share of repeats that named each class."""
        return np.eye(len(self.data.classes))[self.probabilities.argmax(axis=-1)].mean(axis=0)

    def _tallies(self) -> np.ndarray:
        """Rows × (rightly named, named, true) × classes."""
        votes, truth = self._votes(), np.eye(len(self.data.classes))[self.data.codes]
        return np.stack([votes * truth, votes, truth], axis=1)

    def mean_of(self, name: str) -> float:
        """The mean over folds and repeats of "epochs", "units" or "connections"."""
        return float(np.mean([fold[name] for fold in self.folds]))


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


def compare(
    first: Evaluation | Sequence[Evaluation], second: Evaluation | Sequence[Evaluation]
) -> Estimate:
    """How much more accurate `first` is, paired by participant. Lists are averaged row by row."""
    sides = [[side] if isinstance(side, Evaluation) else side for side in (first, second)]
    ours, theirs = (np.mean([one.correct for one in side], axis=0) for side in sides)
    return participant_interval(ours - theirs, sides[0][0].data.groups)
