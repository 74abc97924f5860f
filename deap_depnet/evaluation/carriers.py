"""Find the one to three columns, if any, that carry most of a model's result.

No rule can know that a column was filled in after the diagnosis. Its owner does, once it is named.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from deap_depnet.data import Fold, Scaler
from deap_depnet.errors import listing
from deap_depnet.evaluation.metrics import METRICS
from deap_depnet.evaluation.scores import Scores

if TYPE_CHECKING:
    from sklearn.tree import DecisionTreeRegressor

MOST_COLUMNS = 3
# The share of the model's lead over chance that the columns must reach on their own.
_MOST = 0.75
_ROWS_FITTED = 2000
_COLUMNS_TRIED = 40
_BINS = 16


@dataclass(frozen=True)
class Carriers:
    """On their own, `columns` reach the held-out `value` of `metric`. The model reached `full`."""

    columns: tuple[str, ...]
    metric: str
    value: float
    full: float

    def sentence(self) -> str:
        metric, several = METRICS[self.metric], len(self.columns) > 1
        value, full = map(metric.pattern.format, (self.value, self.full))
        return (
            f"{listing(self.columns)} alone {'give' if several else 'gives'} {metric.title} "
            f"{value}, against the model's {full}. Check that {'each' if several else 'it'} is "
            "known before the label is, and was not used to set it."
        )


def carriers(scores: Scores, folds: Sequence[Fold]) -> Carriers | None:
    """The fewest columns with which a small tree gets most of the model's lead, or None.

    `scores` are the model's, on these `folds`. Ask only if they beat chance.
    Each fold picks its columns from its training rows, and most folds must pick the same.
    """
    data = scores.data
    sizes = range(1, min(MOST_COLUMNS, len(data.feature_names) // 2) + 1)
    if not sizes:
        return None
    truth = data.label.truth(data.y)
    estimates = np.tile(truth.mean(axis=0), (len(sizes), len(data), 1))
    picks: dict[int, Counter[frozenset[int]]] = {size: Counter() for size in sizes}
    for all_train, test in folds:
        rng = np.random.default_rng(0)
        train = np.sort(rng.permutation(all_train)[:_ROWS_FITTED])
        scaler = Scaler.of(data.take(train))
        known, new = scaler.transform(data.X[train]), scaler.transform(data.X[test])
        ranked = _ranked_columns(known, truth[train])
        for size in sizes:
            tree = _tree(known[:, ranked[:size]], truth[train])
            estimates[size - 1, test] = tree.predict(new[:, ranked[:size]]).reshape(len(test), -1)
            picks[size][frozenset(ranked[:size].tolist())] += 1

    metric = _plainest_metric(scores)
    full, chance = scores.value(metric), scores.chance_of(metric)
    for size in sizes:
        alone = Scores(data, estimates[[size - 1]]).value(metric)
        columns, votes = picks[size].most_common(1)[0]
        if alone - chance >= _MOST * (full - chance) > 0 and 2 * votes > len(folds):
            names = tuple(data.feature_names[column] for column in sorted(columns))
            return Carriers(names, metric, alone, full)
    return None


def _plainest_metric(scores: Scores) -> str:
    """Accuracy if it shows anything, because a small tree's few probabilities understate AUC."""
    if scores.data.label.task == "regression":
        return "r2"
    return "accuracy" if scores.metric("accuracy").low > scores.chance_of("accuracy") else "auc"


def _ranked_columns(X: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The column that tells most alone, then those that a tree on the best few leans on."""
    tried = np.argsort([-_explained(values, truth) for values in X.T], kind="stable")[
        :_COLUMNS_TRIED
    ]
    importances = _tree(X[:, tried], truth).feature_importances_
    return np.append(tried[0], tried[1:][np.argsort(-importances[1:], kind="stable")])


def _explained(values: np.ndarray, truth: np.ndarray) -> float:
    """How much of the label the column's bins explain, less what so many bins would by chance."""
    ordered, count = np.sort(values), min(_BINS, math.isqrt(len(values)))
    bins = np.searchsorted(ordered[np.arange(1, count) * len(values) // count], values)
    sizes, centred = np.bincount(bins), truth - truth.mean(axis=0)
    sums = np.eye(len(sizes))[bins].T @ centred
    between = (np.square(sums).sum(axis=1) / np.maximum(sizes, 1)).sum()
    return float(between - np.count_nonzero(sizes) * np.square(centred).sum() / len(values))


def _tree(X: np.ndarray, truth: np.ndarray) -> "DecisionTreeRegressor":
    """Fitted to `Label.truth`, its leaves hold class probabilities or a measurement's mean."""
    from sklearn.tree import DecisionTreeRegressor

    leaves = max(16, 2 * truth.shape[1])
    return DecisionTreeRegressor(max_leaf_nodes=leaves, min_samples_leaf=5, random_state=0).fit(
        X, truth
    )
