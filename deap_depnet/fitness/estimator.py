"""Score a set of features with any scikit-learn estimator and scorer."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.metrics import check_scoring
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import has_fit_parameter

from deap_depnet.data import Dataset, Fold
from deap_depnet.errors import InputError
from deap_depnet.fitness.base import WORST, FitnessFunction

# Far below any real decision value, and still finite.
_NEVER = -1e30


def fit_estimator(estimator: Any, X: Any, data: Dataset) -> Any:
    """A clone fitted to `X` and the data's label, given the groups and weights that it takes."""
    if is_classifier(estimator) and len(np.unique(data.y)) == 1:
        return DummyClassifier().fit(X, data.y)
    estimator, offered = clone(estimator), {"groups": data.groups}
    if data.weights is not None:
        offered["sample_weight"] = data.weights
    requested = _requested(estimator, offered)
    given = {k: v for k, v in offered.items() if k in requested or has_fit_parameter(estimator, k)}
    if data.weights is not None and "sample_weight" not in given:
        raise InputError(
            f"the rows have weights, but {type(estimator).__name__} takes no sample_weight; in a "
            "pipeline, ask for it with set_fit_request"
        )
    with config_context(enable_metadata_routing=bool(requested) or None):
        return estimator.fit(X, data.y, **given)


def _requested(estimator: Any, offered: Iterable[str]) -> set[str]:
    """What metadata routing would send to `fit`. Unless it is on, RidgeCV recurses when asked."""
    with config_context(enable_metadata_routing=True):
        try:
            return set(get_routing_for_object(estimator).consumes("fit", offered))
        except NotImplementedError:  # AdaBoost has no routing
            return set()


def by_class(fitted: Any, method: str, X: Any, classes: np.ndarray) -> np.ndarray:
    """Probabilities or decision values, with a column even for a class that was never seen."""
    values = getattr(fitted, method if hasattr(fitted, method) else "predict_proba")(X)
    if values.ndim == 1:
        values = np.column_stack([-values, values])
    columns = np.full(
        (len(values), len(classes)), 0 if method == "predict_proba" else _NEVER, float
    )
    columns[:, [classes.tolist().index(name) for name in fitted.classes_.tolist()]] = values
    return columns


class EstimatorFitness(FitnessFunction):
    """One score for the held-out predictions of all `folds`, pooled.

    AUC or F1 mean nothing on a fold that holds one class, as one participant often does. The
    `estimator` gets the raw features, so give it its own scaler. `scoring` is scikit-learn's.
    """

    def __init__(
        self, data: Dataset, folds: Sequence[Fold], estimator: Any, scoring: Any = None
    ) -> None:
        self.data = data
        self.folds = folds
        self.estimator = estimator
        self.scoring = scoring or ("accuracy" if is_classifier(estimator) else "r2")
        self._scorer = check_scoring(estimator, self.scoring)

    def score(self, bits: np.ndarray) -> np.ndarray:
        scores = [self._cross_validate(own) if own.any() else -WORST for own in bits]
        return np.nan_to_num(scores, nan=-WORST, neginf=-WORST)[:, None]

    def _cross_validate(self, features: np.ndarray) -> float:
        data = self.data.select(features)
        parts = [
            (fit_estimator(self.estimator, data.X[train], data.take(train)), data.X[test])
            for train, test in self.folds
        ]
        held = data.take(np.concatenate([fold.test for fold in self.folds]))
        weights = {} if held.weights is None else {"sample_weight": held.weights}
        pooled = _Pooled(self.estimator, parts, np.unique(data.y))
        with config_context(enable_metadata_routing=False):
            return float(self._scorer(pooled, held.X, held.y, **weights))


class _Pooled(BaseEstimator):
    """To a scorer, one fitted estimator. It answers for the held-out rows, whatever `X` is."""

    def __init__(self, estimator: Any, parts: list[tuple[Any, Any]], classes_: np.ndarray) -> None:
        self.estimator = estimator
        self.parts = parts
        self.classes_ = classes_

    def __sklearn_tags__(self) -> Any:
        return get_tags(self.estimator)

    def predict(self, X: Any) -> np.ndarray:
        return np.concatenate([fitted.predict(rows) for fitted, rows in self.parts])

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        return self._joined("predict_proba")

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        values = self._joined("decision_function")
        return (values[:, 1] - values[:, 0]) / 2 if len(self.classes_) == 2 else values

    def _joined(self, method: str) -> np.ndarray:
        return np.vstack([by_class(one, method, rows, self.classes_) for one, rows in self.parts])
