"""Feature selection by a genetic algorithm, as a scikit-learn transformer."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from deap import base
from sklearn.base import is_regressor
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import get_tags
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted

from deap_depnet.data import Dataset, Task, resolve_folds
from deap_depnet.errors import InputError
from deap_depnet.estimators.base import GroupedEstimator
from deap_depnet.estimators.searches import Searches, Steps
from deap_depnet.fitness.estimator import EstimatorFitness
from deap_depnet.genome import Chromosome
from deap_depnet.search import Variation, evolve, feature_toolbox
from deap_depnet.search.panel_sizes import Panel, PanelFinder
from deap_depnet.search.panels import GENERATIONS, POPULATION
from deap_depnet.search.toolboxes import FILTERS
from deap_depnet.training import Trainer
from deap_depnet.validation import Count, Whole, checked_values


@dataclass(eq=False, repr=False)
class GeneticFeatureSelector(SelectorMixin, GroupedEstimator):
    """Select features with a genetic algorithm, guided by folds that keep `groups` whole.

    After `fit`: `support_`, `logbook_`, and `search_score_`, which is no accuracy to expect. Of
    subsets that score alike, the smaller is kept.

    Attributes:
        fitness: "discriminant" (a linear model on held-out folds, searched as `panel_toolbox`
            does), "lda" or "multivariate_lda" (no training), "inverse_loss" or "accuracy" (our
            network), or any scikit-learn estimator.
        scoring: Judges such an estimator, on the held-out predictions of all folds together.
        task: "classes" or "regression". By default the label is a measurement if it has fractions,
            or if `fitness` is a regressor.
        n_features: An exact size.
        min_features: The least size, in place of `n_features`. Without it, the first three
            fitnesses select exactly `max_features`. With neither, the discriminant chooses a size
            of up to 32, and the LDA scores select half.
        max_features: The greatest size.
        keep: The names or positions of features that are always in.
        population: The individuals in each generation: by default 32 for panels, or else 50.
        generations: How many follow the first: by default 15 for panels, or else 40.
        variation: The operators and their rates, in place of those of panels.
        hidden: The widths of our network's hidden layers.
        epochs: How long our network trains.
        cv: A number of group folds, a scikit-learn splitter, or pairs of row numbers. By default
            the discriminant has 5 folds, and the others leave one participant out, up to 20.
        random_state: Fixes every random choice.
        n_jobs: The number of threads.
    """

    fitness: Any = "discriminant"
    _: KW_ONLY
    scoring: Any = None
    task: Task | None = None
    n_features: Count | None = None
    min_features: Whole | None = None
    max_features: Count | None = None
    keep: Sequence[str] | Sequence[int] = ()
    population: int | None = None
    generations: int | None = None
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
        sizes = ("n_features", "min_features", "max_features")
        checked_values(GeneticFeatureSelector, {name: getattr(self, name) for name in sizes})
        if self.scoring is not None and not hasattr(self.fitness, "fit"):
            raise InputError("scoring applies only where fitness is a scikit-learn estimator")
        is_panel = self._is_one_of("discriminant") and self.variation is None
        search = self._search_panels if is_panel else self._search_subsets
        self.support_, self.search_score_, run = search(data, *self._bounds(data.X.shape[1]))
        self.logbook_ = run.logbook
        yield from ()

    def _search_panels(self, data: Dataset, low: int, high: int | None) -> Panel:
        trainer = Trainer(data, self.cv, seed=self._seed())
        finder = PanelFinder(trainer, self.keep, False, *self._effort(POPULATION, GENERATIONS))
        return finder.of_size(low) if low == high else finder.of_best_size(max(low, 1), high)

    def _search_subsets(self, data: Dataset, low: int, high: int | None) -> Panel:
        fitness, folds, seed = self.fitness, self.cv, self._seed()
        if hasattr(fitness, "fit"):
            folds = resolve_folds(data, folds, seed)
            fitness = EstimatorFitness(data, folds, fitness, self.scoring)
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
        run = evolve(toolbox, *self._effort(50, 40))
        return Panel(*_without_idle_features(toolbox, run.best), run)

    def _effort(self, population: int, generations: int) -> tuple[int, int]:
        """The user's population and generations, or else these."""
        return (
            population if self.population is None else self.population,
            generations if self.generations is None else self.generations,
        )

    def _is_one_of(self, *names: str) -> bool:
        return isinstance(self.fitness, str) and self.fitness in names

    def _task(self, y: np.ndarray) -> Task | None:
        by_regressor = hasattr(self.fitness, "fit") and is_regressor(self.fitness)
        measured = by_regressor or type_of_target(y, raise_unknown=True) == "continuous"
        return self.task or ("regression" if measured else None)

    @property
    def _splits_rows(self) -> bool:
        return not self._is_one_of(*FILTERS)

    def _bounds(self, features: int) -> tuple[int, int | None]:
        low, high = self.min_features, self.max_features
        if self.n_features is not None:
            if (low, high) != (None, None):
                raise InputError("give n_features, or min_features and max_features, not both")
            return self.n_features, self.n_features
        if low is None and high is not None and self._is_one_of("discriminant", *FILTERS):
            return min(high, features), min(high, features)
        if low is None and self._is_one_of(*FILTERS):
            half = max(features // 2, len(self.keep), 1)
            return half, half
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
