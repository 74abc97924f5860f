"""scikit-learn classifiers as methods, to be scored on the same folds as a pipeline."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from deap_depnet.data import Dataset, Scaler
from deap_depnet.evaluation.method import Context, NewRows
from deap_depnet.search.checkpoints import State


@dataclass(frozen=True)
class EstimatorMethod:
    """`make(seed)` gives an unfitted classifier. It gets imputed, scaled features."""

    make: Callable[[int], Any]
    scaling: str = "zscore"
    effort = 1.0

    def design(self, data: Dataset, context: Context) -> State:
        return {}

    def predict(self, design: State, train: Dataset, new: NewRows, context: Context) -> State:
        present = np.unique(train.codes)
        probabilities = np.zeros((1, len(new.X), len(train.classes)))
        if len(present) == 1:
            probabilities[0][:, present] = 1
        else:
            scaler = Scaler.fit(train.X, train.groups, self.scaling)
            classifier = self.make(context.seed % 2**32)
            classifier.fit(scaler.transform(train.X, train.groups).astype(float), train.codes)
            rows = scaler.transform(new.X, new.groups).astype(float)
            probabilities[0][:, present] = classifier.predict_proba(rows)
        return {"probabilities": probabilities}


def logistic_regression(seed: int) -> Any:
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(max_iter=2000)


def extra_trees(seed: int) -> Any:
    from sklearn.ensemble import ExtraTreesClassifier

    return ExtraTreesClassifier(random_state=seed)


BASELINES = {
    "logistic regression": EstimatorMethod(logistic_regression),
    "extra trees": EstimatorMethod(extra_trees),
}
