"""Classifiers from other libraries."""

import logging
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from peers.base import global_generators, inner_folds


class Wrapper(ClassifierMixin, BaseEstimator):
    """A classifier whose `fit` leaves the model that predicts in `model_`."""

    model_: Any

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    @property
    def classes_(self) -> np.ndarray:
        return self.model_.classes_

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict_proba(X)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class RbfSvm(Wrapper):
    """Inner folds choose among `costs` and `widths`, and give the probabilities a temperature.

    A width is a multiple of the usual gamma, which is one over the number of features.
    """

    def __init__(
        self, costs: Sequence[float] = (3,), widths: Sequence[float] = (1,), random_state: int = 0
    ) -> None:
        self.costs = costs
        self.widths = widths
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> Self:
        folds = inner_folds(y, groups, self.random_state)
        gammas = [width / X.shape[1] for width in self.widths]
        svm = SVC(C=self.costs[0], gamma=gammas[0])
        if len(self.costs) * len(gammas) > 1:
            search = GridSearchCV(svm, {"C": self.costs, "gamma": gammas}, cv=folds, refit=False)
            svm.set_params(**search.fit(X, y).best_params_)
        calibrated = CalibratedClassifierCV(svm, method="temperature", cv=folds, ensemble=False)
        self.model_ = calibrated.fit(X, y)
        return self


class TunedLogisticRegression(Wrapper):
    """Inner folds choose the penalty."""

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> Self:
        self.model_ = GridSearchCV(
            LogisticRegression(max_iter=2000),
            {"C": [0.01, 0.05, 0.2, 1, 10]},
            scoring="neg_log_loss",
            cv=inner_folds(y, groups, self.random_state),
        ).fit(X, y)
        return self


class LightGBM(Wrapper):
    """Small, randomised trees, since the library's defaults are meant for far more rows."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        from lightgbm import LGBMClassifier

        self.model_ = LGBMClassifier(
            n_estimators=150,
            learning_rate=0.07,
            num_leaves=15,
            min_child_samples=10,
            colsample_bytree=0.5,
            extra_trees=True,
            max_bin=63,
            random_state=self.random_state,
            n_jobs=1,
            verbose=-1,
        ).fit(X, y)
        return self


class RealMLP(Wrapper):
    """pytabkit's tuned defaults. A fifth of the participants choose the best epoch."""

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> Self:
        from pytabkit import RealMLP_TD_Classifier

        logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
        _, validation = inner_folds(y, groups, self.random_state, count=5)[0]
        model = RealMLP_TD_Classifier(device="cpu", n_threads=1, random_state=self.random_state)
        with global_generators:
            self.model_ = model.fit(X, y, val_idxs=validation)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        with global_generators:
            return self.model_.predict_proba(X)
