"""What our estimators share: they take participants, and they fit in steps."""

import copy
import warnings
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from deap_depnet.data import Dataset, Fold, Task
from deap_depnet.data.categories import coded_frame
from deap_depnet.estimators.choices import Choices
from deap_depnet.estimators.searches import Searches, Steps
from deap_depnet.runtime.cores import allowed_threads, using_threads


class GroupedEstimator(BaseEstimator):
    # With metadata routing on, these arrive without being asked for.
    __metadata_request__fit: ClassVar = {"groups": True, "sample_weight": True}

    random_state: Any
    n_jobs: int | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags

    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        sample_weight: Any = None,
        trust: Sequence[str] = (),
    ) -> Self:
        """Fit to the features `X` and the labels `y`.

        `groups` names each row's participant, whom inner folds keep whole. `sample_weight` is each
        row's weight in training and in the search's scores. `trust` names what the checks for leaks
        should let pass, as for `Dataset`.
        """
        X, categories = coded_frame(X) if hasattr(X, "dtypes") else (X, {})
        X, y = validate_data(self, X, y, ensure_all_finite=self._finite, ensure_min_samples=2)
        task = self._task(y)
        if groups is None and self._splits_rows:
            warnings.warn(
                "fit got no groups, so the search treats each row as a different participant",
                stacklevel=2,
            )
        groups = np.arange(len(y)) if groups is None else groups
        names = getattr(self, "feature_names_in_", None)
        data = Dataset(
            X,
            y,
            groups,
            names,
            task=task,
            weights=sample_weight,
            categories=categories,
            trust=trust,
        )
        threads = allowed_threads() if self.n_jobs is None else effective_n_jobs(self.n_jobs)
        with using_threads(threads or effective_n_jobs(None)):
            for _ in self.fit_steps(data, Searches()):
                pass
        return self

    def fit_steps(self, data: Dataset, searches: Searches) -> Steps[None]:
        """Fit, yielding between generations. Given the `searches` of a stopped fit, it goes on."""
        raise NotImplementedError

    def _task(self, y: np.ndarray) -> Task | None:
        """The kind of label that `y` is to this estimator."""
        raise NotImplementedError

    @property
    def _splits_rows(self) -> bool:
        return True

    @property
    def _finite(self) -> bool | str:
        return "allow-nan" if get_tags(self).input_tags.allow_nan else True

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))


class Predictor(GroupedEstimator):
    """After a fit, `models_` has a model for each repeat, and `choices_` says what was chosen."""

    __metadata_request__predict: ClassVar = {"groups": True}
    __metadata_request__predict_proba: ClassVar = {"groups": True}

    # Roughly how long a fit takes, where one training is 1. It only shapes the progress bar.
    effort = 1.0

    @property
    def model_(self) -> Any:
        """The fitted model. With several repeats, it is the first of `models_`."""
        return self.models_[0]

    def published_steps(self, data: Dataset, fold: Fold, searches: Searches) -> Steps[None]:
        """The published protocol's hook: fit to the fold's training rows, with all rows in view."""
        return self.fit_steps(data.take(fold.train), searches)

    def estimates(self, X: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Repeats × rows × outputs, for an array `X` of the participants `groups`."""
        return self._estimates(self.models_, X, groups)

    def predict(self, X: Any, groups: Any = None) -> np.ndarray:
        """The label of each row of `X`.

        Only scaling by participant and relative inputs need `groups`.
        """
        estimates = self._mean_estimates(X, groups)
        return self.label_.decide(estimates)

    def _mean_estimates(self, X: Any, groups: Any) -> np.ndarray:
        check_is_fitted(self)
        if hasattr(X, "dtypes"):
            X = coded_frame(X, self.categories_)[0]
        X = validate_data(self, X, reset=False, ensure_all_finite=self._finite)
        # In float32, a row's last digits would depend on which other rows came with it.
        models = [copy.deepcopy(m).double() if hasattr(m, "double") else m for m in self.models_]
        return self._estimates(models, X, groups).mean(axis=0)

    def _estimates(self, models: list[Any], X: np.ndarray, groups: Any) -> np.ndarray:
        return np.array([m.estimate(self._inputs(m, X, groups), groups) for m in models])

    def _inputs(self, model: Any, X: np.ndarray, groups: Any) -> np.ndarray:
        places = {name: k for k, name in enumerate(self.columns_)}
        if all(name in places for name in model.feature_names):
            return X[:, [places[name] for name in model.feature_names]]
        # The model makes its own relative inputs.
        return model.inputs(X[:, [places[name] for name in model.columns]], groups)

    def _keep(self, data: Dataset, models: list[Any], choices: Choices) -> None:
        self.columns_, self.categories_ = data.feature_names, data.categories
        self.label_ = data.label
        self.models_, self.choices_ = models, choices
        self.support_ = data.feature_mask(choices.features)


class Classifier(ClassifierMixin, Predictor):
    @property
    def classes_(self) -> np.ndarray:
        """The classes, in the order of the columns of `predict_proba`."""
        return self.label_.classes

    def predict_proba(self, X: Any, groups: Any = None) -> np.ndarray:
        """The rows of `X` × `classes_`. `groups` is as for `predict`."""
        return self._mean_estimates(X, groups)

    def _task(self, y: np.ndarray) -> Task:
        check_classification_targets(y)
        return "classes"


class Regressor(RegressorMixin, Predictor):
    def _task(self, y: np.ndarray) -> Task:
        return "regression"
