"""One method's held-out predictions, and the metrics that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from deap_depnet.data import Dataset
from deap_depnet.data.labels import Label
from deap_depnet.errors import InputError, require_choice
from deap_depnet.evaluation.intervals import Estimate, Evidence, share_interval
from deap_depnet.evaluation.metrics import SCORINGS, Metric, Scoring, Tally, ratio
from deap_depnet.evaluation.scales import Scale

if TYPE_CHECKING:
    import pandas as pd

CLASS_METRICS = ("precision", "recall", "f1", "one_vs_rest")


@dataclass(frozen=True)
class Outcomes:
    """The labels `y` and participants `groups` of some rows, where there is no `Dataset`.

    `label` is the model's. The rows may lack some of its classes, or be one participant's.
    """

    y: np.ndarray
    groups: np.ndarray
    label: Label


Data = TypeVar("Data", bound=Dataset | Outcomes)


class Scores(Generic[Data]):
    """Metrics that pool all rows and average over repeats, with 95% intervals.

    `probabilities` are repeats × rows × classes, with the rows in the order of `data`. For a
    measurement they are the predicted values, in one column. `fold_of_row` counts from 0 the fold
    that held each row out, or is None if one fixed model predicted them all.

    Classes have the metrics "accuracy", "balanced_accuracy" and "auc"; ordered classes also "mae"
    (in steps) and "kappa"; a measurement has "r2" and "mae".
    """

    def __init__(
        self,
        data: Data,
        probabilities: np.ndarray,
        fold_of_row: np.ndarray | None = None,
    ) -> None:
        if probabilities.shape[1:] != (len(data.y), data.label.outputs):
            raise InputError(
                f"the predictions must be repeats × {len(data.y)} rows × {data.label.outputs}, "
                f"but their shape is {probabilities.shape}"
            )
        self.data = data
        self.probabilities = probabilities
        self.fold_of_row = fold_of_row
        self._tallies: dict[str, Tally] = {}
        self._evidence: dict[str, Evidence] = {}

    @property
    def scoring(self) -> Scoring:
        """The metrics of this kind of label, and the one that the verdict tests."""
        return SCORINGS[self.data.label.task]

    def value(self, name: str) -> float:
        """The metric of that `name`, with no interval."""
        return self._tally(name).value

    def metric(self, name: str) -> Estimate:
        """The metric of that `name`, with its interval."""
        return self.evidence(name).estimate()

    def metrics(self) -> dict[str, Estimate]:
        """Every metric of this kind of label, by name."""
        return {name: self.metric(name) for name in self.scoring.metrics}

    def chance_of(self, name: str) -> float:
        """The best that the metric of that `name` can be without looking at the features."""
        return self._scale(name).chance

    def evidence(self, name: str) -> Evidence:
        """All that the interval of the metric of that `name` rests on."""
        if name not in self._evidence:
            tally, sizes = self._tally(name), np.bincount(self._owner)
            cross_validated = self.fold_of_row is not None
            self._evidence[name] = Evidence(
                tally,
                self._scale(name),
                self._unshifted(name),
                self._mixing,
                # The weight of a participant with the usual number of rows.
                unseen_weight=float((np.square(tally.weights) / sizes).sum() * sizes.mean()),
                cross_validated=cross_validated,
                fold_noise=self._metric(name).fold_noise if cross_validated else 0.0,
            )
        return self._evidence[name]

    @property
    def accuracy(self) -> float:
        """The share of rows whose class was named rightly."""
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
        """The mean of the classes' recalls, so that a rare class counts as much as a common one."""
        return self.value("balanced_accuracy")

    @cached_property
    def correct(self) -> np.ndarray:
        """For each row, the share of repeats that got it right."""
        return (self._named == self._targets).mean(axis=0)

    def by_participant(self) -> dict[Any, float]:
        """Each participant's accuracy, or for a measurement their mean absolute error."""
        if "accuracy" in self.scoring.metrics:
            values = self.correct
        else:
            values = np.abs(self.probabilities[..., 0] - self._targets).mean(axis=0)
        means = self._sums(values) / np.bincount(self._owner)
        return dict(zip(np.unique(self.data.groups).tolist(), means.tolist(), strict=True))

    def confusion(self) -> np.ndarray:
        """Counts of true × predicted class."""
        counts = np.zeros((self.data.label.outputs,) * 2)
        for named in self._named:
            np.add.at(counts, (self._targets, named), 1)
        return counts / len(self._named)

    def class_metrics(self) -> dict[str, np.ndarray]:
        """Each of CLASS_METRICS, for each class. "one_vs_rest" is Zhang's "L or non-L" accuracy."""
        estimates = self.class_estimates()
        return {name: np.array([one.value for one in estimates[name]]) for name in estimates}

    def class_estimates(self) -> dict[str, list[Estimate]]:
        """`class_metrics` with intervals."""
        estimates: dict[str, list[Estimate]] = {name: [] for name in CLASS_METRICS}
        for code in range(len(self.data.label.classes)):
            tallies = self._class_tallies(code)
            for name in CLASS_METRICS:
                estimates[name].append(share_interval(tallies[name]))
        return estimates

    def participant_scores(self) -> "Scores | None":
        """The scores of one decision a participant, or None if some have several labels."""
        first_rows = np.unique(self._owner, return_index=True)[1]
        data, folds = self.data, self.fold_of_row
        if not np.array_equal(self._targets, self._targets[first_rows][self._owner]):
            return None
        return Scores(
            Outcomes(data.y[first_rows], data.groups[first_rows], data.label),
            np.stack([pool_by_participant(one, data.groups)[1] for one in self.probabilities]),
            None if folds is None else folds[first_rows],
        )

    def participant_metrics(self) -> dict[str, Estimate] | None:
        """The metrics of `participant_scores`; for classes also "sensitivity" and "specificity".

        Of two classes the second is the positive one. With more, each is positive in turn, and
        the results are averaged.
        """
        decided = self.participant_scores()
        if decided is None:
            return None
        if "accuracy" not in self.scoring.metrics:
            return decided.metrics()
        positives = [1] if self.data.label.outputs == 2 else np.unique(self._targets).tolist()
        tallies = [decided._class_tallies(code) for code in positives]
        return decided.metrics() | {
            "sensitivity": share_interval(_mean([one["recall"] for one in tallies])),
            "specificity": share_interval(_mean([one["specificity"] for one in tallies])),
        }

    def predictions(self) -> "pd.DataFrame":
        """A line for each row, with its participant, fold, label, prediction and probabilities.

        Rows have the dataset's `row_numbers`, and folds count from 1. With several repeats, a last
        column tells their lines apart.
        """
        import pandas as pd

        data, (repeats, rows, _) = self.data, self.probabilities.shape
        folds = np.full(rows, None) if self.fold_of_row is None else self.fold_of_row + 1
        estimates = np.concatenate(self.probabilities)
        numbers = data.row_numbers if isinstance(data, Dataset) else np.arange(1, rows + 1)
        columns = {
            "row": np.tile(numbers, repeats),
            "participant": np.tile(data.groups, repeats),
            "fold": np.tile(folds, repeats),
            "label": np.tile(data.y, repeats),
            "prediction": data.label.decide(estimates),
        }
        if "accuracy" in self.scoring.metrics:
            for name, column in zip(data.label.classes, estimates.T, strict=True):
                columns[f"probability_{name}"] = column
        if repeats > 1:
            columns["repeat"] = np.arange(1, repeats + 1).repeat(rows)
        return pd.DataFrame(columns)

    def _metric(self, name: str) -> Metric:
        require_choice("metric", name, self.scoring.metrics)
        return self.scoring.metrics[name]

    def _scale(self, name: str) -> Scale:
        return self._metric(name).scale(self._targets, self.data.label.outputs)

    def _tally(self, name: str) -> Tally:
        """By participant."""
        metric = self._metric(name)
        if name not in self._tallies:
            rows = _mean([metric.tally(self._targets, one) for one in self.probabilities])
            self._tallies[name] = Tally(rows.value, *map(self._sums, (rows.pulls, rows.weights)))
        return self._tallies[name]

    def _unshifted(self, name: str) -> float:
        undo_shift, targets = self.scoring.undo_shift, self._targets
        if undo_shift is None or self.fold_of_row is None:
            return self.value(name)
        unshifted = (undo_shift(targets, one, self.fold_of_row) for one in self.probabilities)
        return float(np.mean([self._metric(name).tally(targets, one).value for one in unshifted]))

    def _class_tallies(self, code: int) -> dict[str, Tally]:
        votes, is_true = (self._named == code).mean(axis=0), self._targets == code
        right, named, true = map(self._sums, (votes * is_true, votes, is_true))
        rows = np.bincount(self._owner)
        rightly_passed = rows - named - true + right
        return {
            "precision": ratio(right, named),
            "recall": ratio(right, true),
            "f1": ratio(2 * right, named + true),
            "one_vs_rest": ratio(right + rightly_passed, rows),
            "specificity": ratio(rightly_passed, rows - true),
        }

    def _sums(self, values: np.ndarray) -> np.ndarray:
        """Each participant's sum of one value a row."""
        return np.bincount(self._owner, values)

    @cached_property
    def _targets(self) -> np.ndarray:
        """Class codes, or a measurement in its own units even where a model's label scales it."""
        return self.data.label.unscale(self.data.label.encode(self.data.y))

    @cached_property
    def _owner(self) -> np.ndarray:
        return np.unique(self.data.groups, return_inverse=True)[1]

    @cached_property
    def _named(self) -> np.ndarray:
        """Repeats × rows: the code of the predicted class."""
        self.data.label.require_classes("counting right answers")
        return self.probabilities.argmax(axis=-1)

    @cached_property
    def _mixing(self) -> float:
        truth = self.data.label.truth(self.data.y)
        total = truth.var(axis=0).sum()
        truth = truth - pool_by_participant(truth, self._owner)[1][self._owner]
        return float(min(truth.var(axis=0).sum() / total, 1)) if total > 0 else 0.0


def pool_by_participant(estimates: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted participants of `groups`, and the mean of each one's rows of `estimates`."""
    participants, owner, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    sums = np.zeros((len(participants), estimates.shape[1]))
    np.add.at(sums, owner, estimates)
    return participants, sums / sizes[:, None]


def compare(
    first: Scores | Sequence[Scores],
    second: Scores | Sequence[Scores],
    metric: str | None = None,
) -> Estimate:
    """The `metric` of `first` less that of `second`, with an interval paired by participant.

    Either side may be a list, which is averaged. All must have scored the same rows. The metric
    is accuracy by default, or R² for a measurement.
    """
    sides = [[side] if isinstance(side, Scores) else list(side) for side in (first, second)]
    if not all(sides):
        raise InputError("there is nothing to compare: one of the lists is empty")
    some = sides[0][0]
    if not all(np.array_equal(one.data.groups, some.data.groups) for one in sides[0] + sides[1]):
        raise InputError("results can be compared only if they are for the same rows")
    metric = metric or next(iter(some.scoring.metrics))
    ours, theirs = (_mean_evidence([one.evidence(metric) for one in side]) for side in sides)
    return ours.less(theirs)


def _mean(tallies: Sequence[Tally]) -> Tally:
    values, pulls, weights = zip(*tallies, strict=True)
    return Tally(float(np.mean(values)), np.mean(pulls, axis=0), np.mean(weights, axis=0))


def _mean_evidence(several: Sequence[Evidence]) -> Evidence:
    unshifted = float(np.mean([one.unshifted for one in several]))
    return replace(several[0], tally=_mean([one.tally for one in several]), unshifted=unshifted)
