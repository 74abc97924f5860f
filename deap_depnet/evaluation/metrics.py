"""The metrics, each as a mean of credits that the rows earn, in one table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Measurement(NamedTuple):
    """A metric's value, and each row's pull on it: about what it would lose without that row."""

    value: float
    pulls: np.ndarray


@dataclass(frozen=True)
class Metric:
    """`measure` takes the labels and one repeat's predictions; `chance` takes the labels."""

    title: str
    measure: Callable[[np.ndarray, np.ndarray], Measurement]
    chance: Callable[[np.ndarray], float]
    pattern: str = "{:.1%}"


def _accuracy(codes: np.ndarray, probabilities: np.ndarray) -> Measurement:
    right = probabilities.argmax(axis=1) == codes
    return Measurement(right.mean(), (right - right.mean()) / len(codes))


def _balanced_accuracy(codes: np.ndarray, probabilities: np.ndarray) -> Measurement:
    right = probabilities.argmax(axis=1) == codes
    _, kind, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    recalls = np.bincount(kind, right) / sizes
    return Measurement(recalls.mean(), (right - recalls[kind]) / sizes[kind] / len(sizes))


def _auc(codes: np.ndarray, probabilities: np.ndarray) -> Measurement:
    present, pulls, areas = np.unique(codes), np.zeros(len(codes)), []
    if len(present) < 2:
        return Measurement(0.5, pulls)
    for code in present:
        inside, column = codes == code, probabilities[:, code]
        wins = _share_below(column[~inside], column[inside])
        losses = _share_below(column[inside], column[~inside])
        areas.append(wins.mean())
        pulls[inside] += (wins - wins.mean()) / len(wins)
        pulls[~inside] -= (losses - losses.mean()) / len(losses)
    return Measurement(np.mean(areas), pulls / len(present))


def _share_below(others: np.ndarray, values: np.ndarray) -> np.ndarray:
    ranked = np.sort(others)
    return (
        sum(np.searchsorted(ranked, values, side) for side in ("left", "right")) / 2 / len(ranked)
    )


METRICS = {
    "accuracy": Metric("accuracy", _accuracy, lambda codes: np.bincount(codes).max() / len(codes)),
    "balanced_accuracy": Metric(
        "balanced accuracy", _balanced_accuracy, lambda codes: 1 / len(np.unique(codes))
    ),
    "auc": Metric("AUC", _auc, lambda codes: 0.5, "{:.2f}"),
}
