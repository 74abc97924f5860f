"""Other ways to choose a few features."""

import random
from contextlib import suppress
from functools import cache
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import SelectorMixin, f_classif

from peers.base import global_generators, inner_folds
from peers.discriminant import HeldOutDiscriminant


class Selector(SelectorMixin, BaseEstimator):
    """`fit` leaves feature numbers in `order_`, and the first `n_features` are selected."""

    order_: np.ndarray
    n_features_in_: int

    def __init__(self, n_features: int, random_state: int = 0) -> None:
        self.n_features = n_features
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> Self:
        self.n_features_in_ = X.shape[1]
        self.order_ = np.array(self._choose(X, y, groups))
        return self

    def _choose(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> np.ndarray | list[int]:
        raise NotImplementedError

    def _get_support_mask(self) -> np.ndarray:
        return np.isin(np.arange(self.n_features_in_), self.order_[: self.n_features])


def f_statistics(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """ANOVA's F for each feature, and zero for a constant one."""
    varies = np.ptp(X, axis=0) > 0
    statistics = np.zeros(X.shape[1])
    statistics[varies] = f_classif(X[:, varies], y)[0]
    return statistics


class Anova(Selector):
    def _choose(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> np.ndarray:
        return np.argsort(-f_statistics(X, y), kind="stable")


class Mrmr(Selector):
    """Add the feature with the highest F over its mean correlation with those already chosen."""

    def _choose(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> list[int]:
        relevance = f_statistics(X, y)
        with np.errstate(invalid="ignore", divide="ignore"):
            correlations = np.fmax(np.abs(np.corrcoef(X.T)), 0.001)
        chosen = [int(relevance.argmax())]
        while len(chosen) < min(self.n_features, X.shape[1]):
            quotients = relevance / correlations[chosen].mean(axis=0)
            quotients[chosen] = -np.inf
            chosen.append(int(quotients.argmax()))
        return chosen


class ForwardSelection(Selector):
    """Add the feature that most lowers a linear discriminant's loss on held-out participants."""

    def _choose(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> list[int]:
        discriminant = HeldOutDiscriminant(X, y, inner_folds(y, groups, self.random_state))
        chosen: list[int] = []
        while len(chosen) < min(self.n_features, X.shape[1]):
            panels = np.array([[*chosen, k] for k in range(X.shape[1]) if k not in chosen])
            chosen = panels[discriminant.losses(panels).argmin()].tolist()
        return chosen


class RecursiveElimination(Selector):
    """Drop what extra trees find least important: a fifth at a time, and the last 15 singly."""

    def _choose(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> np.ndarray:
        order, left = np.arange(X.shape[1]), X.shape[1]
        trees = ExtraTreesClassifier(60, random_state=self.random_state)
        while left > self.n_features:
            importances = trees.fit(X[:, order[:left]], y).feature_importances_
            order[:left] = order[np.argsort(-importances, kind="stable")]
            left = max(left * 4 // 5, 15) if left > 15 else left - 1
        return order


class Abess(Selector):
    """Best-subset logistic regression, by splicing."""

    def _choose(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> np.ndarray:
        from abess import LogisticRegression, MultinomialRegression

        # abess refuses a constant feature.
        varying = np.flatnonzero(np.ptp(X, axis=0) > 0)
        regression = LogisticRegression if len(set(y)) == 2 else MultinomialRegression
        model = regression(support_size=[min(self.n_features, len(varying))])
        weights = model.fit(X[:, varying], y).coef_.reshape(len(varying), -1)
        return varying[weights.any(axis=1)]


class _FewEnough(Exception):
    """Ends LassoNet's path, which has no other way to stop at a number of features."""


class LassoNet(Selector):
    """The library's default path. Features rank by how long they last, then by their last size."""

    def _choose(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> np.ndarray:
        import torch
        from lassonet import LassoNetClassifier

        torch.set_num_threads(1)
        sizes = []

        def note_sizes(estimator: Any, history: Any) -> None:
            sizes.append(estimator.model.skip.weight.detach().norm(dim=0).numpy())
            if np.count_nonzero(sizes[-1]) <= self.n_features:
                raise _FewEnough

        train, test = inner_folds(y, groups, self.random_state, count=10)[0]
        # Finding a start takes the library longer than the path. This one is lower, which is safe.
        model = LassoNetClassifier(
            lambda_start=1.0, verbose=0, device="cpu", torch_seed=self.random_state
        )
        with global_generators, suppress(_FewEnough):
            model.path(X[train], y[train], X_val=X[test], y_val=y[test], callback=note_sizes)
        # The last step is the first key.
        return np.lexsort(-np.array(sizes))


class GeneticOpt(Selector):
    """sklearn-genetic-opt's search for at most `n_features`, with two things in its favour.

    It scores by the held-out discriminant, which allows thousands of panels in a second. And a
    mutant has about one bit flipped, where the default of 80% would always break the size limit.
    """

    def _choose(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> np.ndarray:
        from sklearn_genetic import GAFeatureSelectionCV

        folds = inner_folds(y, groups, self.random_state)
        discriminant = HeldOutDiscriminant(X, y, folds)

        @cache
        def fitness(panel: tuple[int, ...]) -> tuple[float, int]:
            if len(panel) > self.n_features:
                return -len(panel), len(panel)
            return -discriminant.losses(np.array([panel]))[0], len(panel)

        class Search(GAFeatureSelectionCV):
            def _register(self) -> None:
                super()._register()
                # The library's summary fails unless its own fitness has logged one panel.
                self.evaluate(self._pop[0])
                self.toolbox.register("mutate", self.toolbox.mutate, indpb=1 / X.shape[1])
                self.toolbox.register("evaluate", lambda bits: fitness(tuple(np.flatnonzero(bits))))
                self.toolbox.register("clone", _quick_clone)

        search = Search(
            DummyClassifier(),
            cv=folds,
            max_features=self.n_features,
            crossover_probability=0.5,
            mutation_probability=0.5,
            verbose=False,
        )
        with global_generators:
            random.seed(self.random_state)
            return np.flatnonzero(search.fit(X, y).support_)


def _quick_clone(individual: Any) -> Any:
    """DEAP's deep copy, bit by bit, would take longer than the fitness."""
    clone = type(individual)(individual)
    clone.fitness.wvalues = individual.fitness.wvalues
    return clone
