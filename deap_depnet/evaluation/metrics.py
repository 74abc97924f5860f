"""The metrics of each kind of label, in one table.

A metric is a function of the targets and one repeat's estimates (see `data.labels`). Besides its
value it says how much each row pulled on it, which is all that `intervals` needs.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from deap_depnet.evaluation.scales import Bounded, Scale, Unbounded


class Tally(NamedTuple):
    """A metric's `value`, and what each row, or each participant, did to it.

    `pulls` are about what the value would lose without each one, and sum to 0. `weights` are the
    say that each one has, and sum to 1.
    """

    value: float
    pulls: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True)
class Metric:
    """`title` names it in a sentence, and `pattern.format` writes a value of it.

    `tally` takes the targets and the estimates; `scale` takes the targets and the number of
    outputs. `sign` is -1 where less is better. `fold_noise` is the share that is added to the
    variance under cross-validation, because the folds' models differ in scale and threshold.
    """

    title: str
    pattern: str
    tally: Callable[[np.ndarray, np.ndarray], Tally]
    scale: Callable[[np.ndarray, int], Scale]
    sign: int = 1
    fold_noise: float = 0.5


def ratio(tops: np.ndarray, bottoms: np.ndarray) -> Tally:
    """The sum of `tops` over the sum of `bottoms`. With nothing to count it is 0."""
    total = bottoms.sum()
    if total == 0:
        return Tally(0.0, np.zeros(len(tops)), np.zeros(len(tops)))
    value = float(tops.sum() / total)
    return Tally(value, (tops - value * bottoms) / total, bottoms / total)


def _mean(values: np.ndarray) -> Tally:
    return ratio(values, np.ones(len(values)))


def _class_weights(codes: np.ndarray) -> np.ndarray:
    """Row weights that give every class the same say."""
    sizes = np.bincount(codes)
    return 1 / (sizes[codes] * np.count_nonzero(sizes))


def _accuracy(codes: np.ndarray, probabilities: np.ndarray) -> Tally:
    return _mean(probabilities.argmax(axis=1) == codes)


def _accuracy_scale(codes: np.ndarray, classes: int) -> Scale:
    return Bounded(chance=float(np.bincount(codes).max() / len(codes)), guess=1 / classes)


def _balanced_accuracy(codes: np.ndarray, probabilities: np.ndarray) -> Tally:
    right, weights = probabilities.argmax(axis=1) == codes, _class_weights(codes)
    _, kind, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    recalls = np.bincount(kind, right) / sizes
    return Tally(float(recalls.mean()), (right - recalls[kind]) * weights, weights)


def _balanced_accuracy_scale(codes: np.ndarray, classes: int) -> Scale:
    return Bounded(chance=1 / len(np.unique(codes)), guess=1 / classes)


def _auc(codes: np.ndarray, probabilities: np.ndarray) -> Tally:
    """Each class against the rest, averaged over the classes that have rows. Pulls are DeLong's."""
    present, pulls, areas = np.unique(codes), np.zeros(len(codes)), []
    if len(present) < 2:
        return Tally(0.5, pulls, _class_weights(codes))
    for code in present:
        inside = codes == code
        wins, losses = _placements(probabilities[:, code][inside], probabilities[:, code][~inside])
        areas.append(wins.mean())
        pulls[inside] += (wins - wins.mean()) / len(wins)
        pulls[~inside] -= (losses - losses.mean()) / len(losses)
    return Tally(float(np.mean(areas)), pulls / len(present), _class_weights(codes))


def _placements(inside: np.ndarray, outside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each score on either side, the share of the other side below it. A tie counts half.

    Only `inside` is sorted, which keeps many classes quick.
    """
    order = np.argsort(inside)
    below, up_to = (np.searchsorted(inside[order], outside, side) for side in ("left", "right"))
    passed = np.bincount(np.concatenate([below, up_to]), minlength=len(inside)).cumsum()
    wins = np.empty(len(inside))
    wins[order] = passed[: len(inside)] / (2 * len(outside))
    return wins, (below + up_to) / (2 * len(inside))


def _one_minus(errors: np.ndarray, chance_errors: np.ndarray, chance_mean: float) -> Tally:
    """One less the mean error as a share of chance's; 0 where chance makes no error."""
    error, chance = _mean(errors), _mean(chance_errors)
    if chance_mean == 0:
        return Tally(0.0, np.zeros(len(errors)), error.weights)
    share = error.value / chance_mean
    return Tally(1 - share, (share * chance.pulls - error.pulls) / chance_mean, error.weights)


def _kappa(codes: np.ndarray, probabilities: np.ndarray) -> Tally:
    named = probabilities.argmax(axis=1)
    # Chance pairs each label with every prediction, and each prediction with every label.
    by_label = np.square(codes - named.mean()) + named.var()
    by_prediction = np.square(named - codes.mean()) + codes.var()
    return _one_minus(np.square(codes - named), by_label + by_prediction, float(by_label.mean()))


def _r2(values: np.ndarray, estimates: np.ndarray) -> Tally:
    deviations = np.square(values - values.mean())
    return _one_minus(np.square(values - estimates[:, 0]), deviations, float(deviations.mean()))


def _absolute_error(values: np.ndarray, estimates: np.ndarray) -> Tally:
    return _mean(np.abs(values - estimates[:, 0]))


def _absolute_error_scale(values: np.ndarray, outputs: int) -> Scale:
    from_median = float(np.abs(values - np.median(values)).mean())
    return Unbounded(chance=from_median, guess=from_median, best=0.0)


def _steps_wrong(codes: np.ndarray, probabilities: np.ndarray) -> Tally:
    return _mean(np.abs(codes - probabilities.argmax(axis=1)))


def _steps_wrong_scale(codes: np.ndarray, classes: int) -> Scale:
    from_any = float(np.mean([np.abs(codes - code).mean() for code in range(classes)]))
    return replace(_absolute_error_scale(codes, classes), guess=from_any)


def undo_class_shift(codes: np.ndarray, probabilities: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """The probabilities as if each fold had trained on the whole table's shares of the classes.

    Holding a participant out makes their class rarer in training, so the model leans away from
    the right answer. A model that has learned nothing else then scores far below chance.
    """
    held_out = np.zeros((folds.max() + 1, probabilities.shape[1]))
    np.add.at(held_out, (folds, codes), 1)
    # Half a row more keeps a class that a fold never saw from dividing by zero.
    whole = held_out.sum(axis=0) + 0.5
    shifted = probabilities * (whole / (whole - held_out))[folds]
    return shifted / shifted.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Scoring:
    """How one kind of label is scored.

    The verdict tests the metric named by `default`. `undo_shift` takes the targets, estimates and
    fold of each row, and removes the bias of holding rows out, where that is worth doing.
    """

    metrics: Mapping[str, Metric]
    default: str
    undo_shift: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray] | None = None


_OF_CLASSES = {
    "accuracy": Metric("accuracy", "{:z.1%}", _accuracy, _accuracy_scale, fold_noise=0.0),
    "balanced_accuracy": Metric(
        "balanced accuracy", "{:z.1%}", _balanced_accuracy, _balanced_accuracy_scale
    ),
    "auc": Metric("AUC", "{:z.2f}", _auc, lambda *_: Bounded(chance=0.5, guess=0.5)),
}
_OF_MEASUREMENTS = {
    "r2": Metric("R²", "{:z.2f}", _r2, lambda *_: Unbounded(chance=0.0, guess=0.0)),
    "mae": Metric("mean absolute error", "{:#.3g}", _absolute_error, _absolute_error_scale, -1),
}
_OF_ORDER = {
    "mae": replace(_OF_MEASUREMENTS["mae"], tally=_steps_wrong, scale=_steps_wrong_scale),
    "kappa": Metric(
        "quadratic kappa", "{:z.2f}", _kappa, lambda *_: Bounded(chance=0.0, guess=0.0, worst=-1.0)
    ),
}

SCORINGS = {
    "classes": Scoring(_OF_CLASSES, "auc", undo_class_shift),
    "ordinal": Scoring(_OF_CLASSES | _OF_ORDER, "auc", undo_class_shift),
    "regression": Scoring(_OF_MEASUREMENTS, "r2"),
}
# Every metric by name, for its title, pattern and sign.
METRICS = _OF_CLASSES | _OF_ORDER | _OF_MEASUREMENTS
