"""Feature selection by a genetic algorithm, as a scikit-learn transformer."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from deap import base
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from deap_depnet.data import Dataset, resolve_folds
from deap_depnet.errors import InputError
from deap_depnet.estimators.base import GroupedEstimator
from deap_depnet.estimators.searches import Searches, Steps
from deap_depnet.fitness.estimator import EstimatorFitness
from deap_depnet.genome import Chromosome
from deap_depnet.search import Variation, evolve, feature_toolbox
from deap_depnet.search.toolboxes import FILTERS


@dataclass(eq=False, repr=False)
class GeneticFeatureSelector(SelectorMixin, GroupedEstimator):
    """Select features with a genetic algorithm, guided by folds that keep `groups` whole.

    After `fit`: `support_`, `logbook_`, and `search_score_`, which is no accuracy to expect. Of
    subsets that score alike, the smaller is kept.

    Attributes:
        fitness: "lda" or "multivariate_lda" (no training), "inverse_loss" or "accuracy" (our
            network), or any scikit-learn estimator.
        scoring: Judges such an estimator, on the held-out predictions of all folds together.
        n_features: An exact size.
        min_features: The least size, in place of `n_features`. The LDA scores cannot judge a size,
            so without it they select `max_features`, or else half.
        max_features: The greatest size.
        keep: The names or positions of features that are always in.
        population: The individuals in each generation.
        generations: How many follow the first.
        variation: The operators and their rates.
        hidden: The widths of our network's hidden layers.
        epochs: How long our network trains.
        cv: A number of group folds, a scikit-learn splitter, or pairs of row numbers. By default
            one participant is left out, up to 20.
        random_state: Fixes every random choice.
        n_jobs: The number of threads.
    """

    fitness: Any = "lda"
    _: KW_ONLY
    scoring: Any = None
    n_features: int | None = None
    min_features: int | None = None
    max_features: int | None = None
    keep: Sequence[str] | Sequence[int] = ()
    population: int = 50
    generations: int = 40
    variation: Variation | None = None
    hidden: Sequence[int] = (50,)
    epochs: int = 100
    cv: Any = None
    random_state: Any = 0
    n_jobs: int | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if hasattr(self.fitness, "fit"):
            # A pipeline's own tags do not tell that one of its steps imputes.
            parts = [self.fitness, *self.fitness.get_params().values()]
            estimators = [part for part in parts if hasattr(part, "__sklearn_tags__")]
            tags.input_tags.allow_nan = any(get_tags(e).input_tags.allow_nan for e in estimators)
        return tags

    def fit_steps(self, data: Dataset, searches: Searches) -> Steps[None]:
        fitness, folds, seed = self.fitness, self.cv, self._seed()
        if hasattr(fitness, "fit"):
            folds = resolve_folds(data, folds, seed)
            fitness = EstimatorFitness(data, folds, fitness, self.scoring)
        elif self.scoring is not None:
            raise InputError("scoring applies only where fitness is a scikit-learn estimator")
        low, high = self._bounds(data.X.shape[1])
        toolbox = feature_toolbox(
            data,
            fitness,
            min_features=low,
            max_features=high,
            keep=self.keep,
            hidden=self.hidden,
            epochs=self.epochs,
            variation=self.variation or Variation(),
            folds=folds,
            seed=seed,
        )
        run = evolve(toolbox, self.population, self.generations)
        self.support_, self.search_score_ = _without_idle_features(toolbox, run.best)
        self.logbook_ = run.logbook
        yield from ()

    @property
    def _splits_rows(self) -> bool:
        return not (isinstance(self.fitness, str) and self.fitness in FILTERS)

    def _bounds(self, features: int) -> tuple[int, int | None]:
        low, high = self.min_features, self.max_features
        if self.n_features is not None:
            if (low, high) != (None, None):
                raise InputError("give n_features, or min_features and max_features, not both")
            return self.n_features, self.n_features
        if not self._splits_rows and low is None:
            size = max(features // 2, len(self.keep), 1) if high is None else min(high, features)
            return size, size
        return 1 if low is None else low, high

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_


def _without_idle_features(toolbox: base.Toolbox, best: Chromosome) -> tuple[np.ndarray, float]:
    """Drop each feature in turn if the bounds allow it and the score does not fall."""
    bits, score = best.bits, best.fitness.values[0]
    for feature in np.flatnonzero(bits):
        fewer = bits & (np.arange(len(bits)) != feature)
        if not toolbox.evaluator.bounds.broken_by(fewer[None])[0]:
            (own,) = toolbox.evaluate(fewer)
            if own >= score:
                bits, score = fewer, own
    return bits, score
