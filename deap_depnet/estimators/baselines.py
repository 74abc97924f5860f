"""Any scikit-learn estimator beside ours, and the usual baselines."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import is_classifier, is_regressor
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression, RidgeCV

from deap_depnet.data import DEFAULT_SCALING, Dataset, Label, Scaler, Scaling
from deap_depnet.data.categories import decoded_frame
from deap_depnet.data.labels import Classes
from deap_depnet.errors import InputError
from deap_depnet.estimators.base import Classifier
from deap_depnet.estimators.choices import Choices
from deap_depnet.estimators.searches import Searches, Steps
from deap_depnet.fitness.estimator import by_class, fit_estimator
from deap_depnet.runtime.identity import describe


@dataclass(eq=False, repr=False)
class Scaled(Classifier):
    """Give any scikit-learn classifier the inputs that our networks get, for a fair comparison.

    In `evaluate`, it also takes a regressor.

    Attributes:
        estimator: It is cloned for each fit, and gets the participants if it takes `groups`.
        scaling: How features are filled in and scaled, by the training rows. With None the
            estimator gets the raw features, as a DataFrame.
        n_jobs: The number of threads for any of our searches inside `estimator`.
    """

    estimator: Any
    scaling: Scaling | None = DEFAULT_SCALING
    _: KW_ONLY
    n_jobs: int | None = None

    def fit_steps(self, data: Dataset, searches: Searches) -> Steps[None]:
        name = type(self.estimator).__name__
        if is_classifier(self.estimator):
            data.label.require_classes(name)
        elif is_regressor(self.estimator) and data.label.task != "regression":
            raise InputError(f"{name} predicts a measurement; give the data task='regression'")
        model = _Fitted(self.estimator, self.scaling, data)
        parameters = describe(getattr(model.estimator, "best_params_", {}))
        self._keep(data, [model], Choices(features=model.used(), parameters=parameters))
        yield from ()


class _Fitted:
    """A fitted estimator that answers as our own models do."""

    def __init__(self, estimator: Any, scaling: Scaling | None, data: Dataset) -> None:
        self.feature_names, self.categories = data.feature_names, data.categories
        self.label = data.label
        self.scaler = Scaler.of(data, scaling) if scaling else None
        self.estimator = fit_estimator(estimator, self._inputs(data.X, data.groups), data)

    def estimate(self, X: np.ndarray, groups: Any) -> np.ndarray:
        fitted, inputs = self.estimator, self._inputs(X, groups)
        if hasattr(fitted, "predict_proba"):
            return by_class(fitted, "predict_proba", inputs, self.label.classes)
        named = self.label.truth(fitted.predict(inputs))
        if not hasattr(fitted, "decision_function"):
            return named
        # The decision values rank the rows. Where they and `predict` differ, `predict` decides.
        shares = softmax(by_class(fitted, "decision_function", inputs, self.label.classes), axis=1)
        differs = shares.argmax(axis=1) != named.argmax(axis=1)
        shares[differs] = 0.499 * shares[differs] + 0.501 * named[differs]
        return shares

    def used(self) -> list[str]:
        """The features that a pipeline's first selector lets through, or else all."""
        for _, step in getattr(self.estimator, "steps", ()):
            if hasattr(step, "get_support") and step.n_features_in_ == len(self.feature_names):
                return np.array(self.feature_names)[step.get_support()].tolist()
        return self.feature_names

    def _inputs(self, X: np.ndarray, groups: Any) -> Any:
        if self.scaler is None:
            return decoded_frame(X, self.feature_names, self.categories)
        return self.scaler.transform(X, groups).astype(float)


def baselines(
    label: Label, scaling: Scaling = DEFAULT_SCALING, balance_classes: bool = False
) -> dict[str, Any]:
    """The usual models for this `label`, with the same inputs and class weights as a network."""
    weights = "balanced" if balance_classes else None
    if label.task == "regression":
        estimators = {
            "the mean": DummyRegressor(),
            "ridge regression": RidgeCV(np.logspace(-3, 5, 17)),
            "extra trees": ExtraTreesRegressor(random_state=0),
        }
    else:
        estimators = {
            "logistic regression": LogisticRegression(max_iter=2000, class_weight=weights),
            "extra trees": ExtraTreesClassifier(class_weight=weights, random_state=0),
        }
    return {name: Scaled(estimator, scaling) for name, estimator in estimators.items()}


BASELINES = baselines(Classes())
