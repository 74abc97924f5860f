"""scikit-learn estimators: thin fronts for the same searches that the command runs."""

import copy
import warnings
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from deap_depnet.data import Dataset, group_folds
from deap_depnet.errors import InputError
from deap_depnet.evaluation import CompactSearch, Pipeline
from deap_depnet.evaluation.method import Context
from deap_depnet.fitness.estimator import EstimatorFitness
from deap_depnet.search import Space, Variation, evolve, feature_toolbox
from deap_depnet.search.toolboxes import FILTERS

__all__ = ["EvolvedMLPClassifier", "GeneticFeatureSelector"]


class _GroupedEstimator(BaseEstimator):
    # With metadata routing on, `groups` arrives without being asked for.
    __metadata_request__fit: ClassVar = {"groups": True}

    random_state: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags

    def _dataset(self, X: Any, y: Any, groups: Any, splits_rows: bool = True) -> Dataset:
        finite = "allow-nan" if get_tags(self).input_tags.allow_nan else True
        X, y = validate_data(self, X, y, ensure_all_finite=finite, ensure_min_samples=2)
        check_classification_targets(y)
        if groups is None:
            groups = np.arange(len(y))
            if splits_rows:
                warnings.warn(
                    "fit got no groups, so the search treats each row as a different participant",
                    stacklevel=3,
                )
        return Dataset(X, y, groups, getattr(self, "feature_names_in_", None))

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))


class GeneticFeatureSelector(SelectorMixin, _GroupedEstimator):
    """Select features with a genetic algorithm, guided by folds that keep `groups` whole.

    `fitness` is "lda" or "multivariate_lda" (no training), "inverse_loss" or "accuracy" (our
    network, with `hidden` and `epochs`), or any scikit-learn estimator, judged by `scoring`.

    `n_features` asks for an exact size, or `min_features` and `max_features` bound it. The LDA
    scores cannot judge a size, so with no `min_features` they select `max_features`, or else half.
    `keep` names or numbers the features that are always in. `cv` is the number of folds; the
    default leaves one participant out, up to 20. `n_jobs` counts threads.

    After `fit`: `support_`, `logbook_`, and `search_score_`, which is no accuracy to expect.
    """

    def __init__(
        self,
        fitness: Any = "lda",
        *,
        scoring: Any = None,
        n_features: int | None = None,
        min_features: int | None = None,
        max_features: int | None = None,
        keep: Sequence[str] | Sequence[int] = (),
        population: int = 50,
        generations: int = 40,
        variation: Variation | None = None,
        hidden: Sequence[int] = (50,),
        epochs: int = 100,
        cv: int | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.fitness = fitness
        self.scoring = scoring
        self.n_features = n_features
        self.min_features = min_features
        self.max_features = max_features
        self.keep = keep
        self.population = population
        self.generations = generations
        self.variation = variation
        self.hidden = hidden
        self.epochs = epochs
        self.cv = cv
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if hasattr(self.fitness, "fit"):
            tags.input_tags.allow_nan = get_tags(self.fitness).input_tags.allow_nan
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        is_filter = isinstance(self.fitness, str) and self.fitness in FILTERS
        data, seed = self._dataset(X, y, groups, splits_rows=not is_filter), self._seed()
        fitness = self.fitness
        if hasattr(fitness, "fit"):
            fitness = EstimatorFitness(
                data, group_folds(data, self.cv, seed), fitness, self.scoring
            )
        elif self.scoring is not None:
            raise InputError("scoring applies only where fitness is a scikit-learn estimator")
        low, high = self._bounds(data.X.shape[1], is_filter)
        toolbox = feature_toolbox(
            data,
            fitness,
            min_features=low,
            max_features=high,
            keep=self.keep,
            hidden=self.hidden,
            epochs=self.epochs,
            variation=self.variation or Variation(),
            folds=self.cv,
            seed=seed,
            threads=effective_n_jobs(self.n_jobs),
        )
        run = evolve(toolbox, self.population, self.generations)
        self.support_, self.logbook_ = run.best.bits, run.logbook
        self.search_score_ = run.best.fitness.values[0]
        return self

    def _bounds(self, features: int, is_filter: bool) -> tuple[int, int | None]:
        low, high = self.min_features, self.max_features
        if self.n_features is not None:
            if (low, high) != (None, None):
                raise InputError("give n_features, or min_features and max_features, not both")
            return self.n_features, self.n_features
        if is_filter and low is None:
            size = max(features // 2, len(self.keep), 1) if high is None else min(high, features)
            return size, size
        return 1 if low is None else low, high

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_


class EvolvedMLPClassifier(ClassifierMixin, _GroupedEstimator):
    """A small network whose features, connections and hyperparameters are evolved.

    It imputes and scales its own inputs. The parameters are those of `Space` and `CompactSearch`;
    `cv` is the number of inner folds, which keep `groups` whole, and `n_jobs` counts threads.

    After `fit`: `model_`, a `MaskedMLP` that takes the features flagged in `support_`, and
    `front_`, whose rows are (search loss, connections, features).
    """

    def __init__(
        self,
        hidden: Sequence[int] = Space.hidden,
        *,
        search: str = Space.search,
        max_connections: int | None = None,
        max_features: int | None = None,
        population: int = CompactSearch.population,
        generations: int = CompactSearch.generations,
        epochs: int = CompactSearch.epochs,
        balance_classes: bool = False,
        cv: int = 3,
        device: str = "cpu",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.hidden = hidden
        self.search = search
        self.max_connections = max_connections
        self.max_features = max_features
        self.population = population
        self.generations = generations
        self.epochs = epochs
        self.balance_classes = balance_classes
        self.cv = cv
        self.device = device
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        data = self._dataset(X, y, groups)
        space = Space(
            search=self.search,
            hidden=self.hidden,
            max_connections=self.max_connections,
            max_features=self.max_features,
        )
        search = CompactSearch(
            population=self.population,
            generations=self.generations,
            epochs=self.epochs,
            balance_classes=self.balance_classes,
            space=space,
        )
        pipeline = Pipeline(hidden=tuple(space.hidden), structure=search, inner_folds=self.cv)
        context = Context(self._seed(), device=self.device, threads=effective_n_jobs(self.n_jobs))
        design = pipeline.design(data, context)
        self.model_ = pipeline.fit(design, data, context)
        self.support_ = data.feature_mask(self.model_.feature_names)
        self.front_ = design["structure"]["front"]
        self.classes_ = np.unique(np.asarray(y))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, ensure_all_finite="allow-nan")
        # In float32, a row's last digits would depend on which other rows came with it.
        return copy.deepcopy(self.model_).double().predict_proba(X[:, self.support_])

    def predict(self, X: Any) -> np.ndarray:
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]
