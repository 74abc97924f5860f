"""Other ways to a small network, each given the size or the time that our search took."""

import random
import threading
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from deap_depnet.data import Dataset, Scaler, group_folds
from deap_depnet.evaluation import Pipeline
from deap_depnet.evaluation.baselines import logistic_regression
from deap_depnet.evaluation.method import Context, NewRows
from deap_depnet.evaluation.stages import Structure
from deap_depnet.search.checkpoints import State
from deap_depnet.training import Job, Trainer

Selector = Callable[[np.ndarray, np.ndarray, Any, float, int], np.ndarray]


@dataclass(frozen=True)
class MagnitudePruning:
    """Train the dense network, keep as many of its largest weights as `like` does, and retrain."""

    like: Structure

    def run(self, trainer: Trainer, dense: Job, context: Context) -> tuple[Job, State | None]:
        from torch.nn.utils import prune

        cut = dense.connections - self.like.run(trainer, dense, context)[0].connections
        model, _ = trainer.fit(dense)
        start = model.flat_parameters()
        weights = [(layer, "weight") for layer in model.layers]
        prune.global_unstructured(weights, prune.L1Unstructured, amount=cut)
        mask = np.concatenate([layer.weight_mask.T.flatten() for layer in model.layers])
        return replace(dense, mask=mask.astype(bool), start=start), None


@dataclass(frozen=True)
class TimedSelection:
    """Select features for as long as `ours` searched, then train `dense` on them.

    Logistic regression scores the subsets: with a network, the time would allow very few.
    """

    select: Selector
    ours: Pipeline
    dense: Pipeline
    effort = 100.0

    def design(self, data: Dataset, context: Context) -> State:
        def search() -> State:
            X = Scaler.fit(data.X, data.groups).transform(data.X)
            folds = group_folds(data, self.ours.inner_folds, context.seed)
            with _one_at_a_time, warnings.catch_warnings(action="ignore"):
                return {"support": self.select(X, data.codes, folds, seconds, context.seed)}

        seconds = self.ours.design(data, context)["structure"]["seconds"]
        support = context.once(self.select.__name__, search)["support"]
        return self.dense.design(data.select(support), context)

    def predict(self, design: State, train: Dataset, new: NewRows, context: Context) -> State:
        return self.dense.predict(design, train, new, context)


# These peers hold the GIL and use global state, so threads would only slow them.
_one_at_a_time = threading.Lock()


def genetic_opt(X: np.ndarray, y: np.ndarray, folds: Any, seconds: float, seed: int) -> np.ndarray:
    from sklearn_genetic import GAFeatureSelectionCV
    from sklearn_genetic.callbacks import TimerStopping

    random.seed(seed)
    search = GAFeatureSelectionCV(
        logistic_regression(seed),
        cv=folds,
        scoring="accuracy",
        population_size=16,
        generations=10_000,
        verbose=False,
        # By default it flips 80% of a mutant's bits, which is little better than random search.
        crossover_probability=0.8,
        mutation_probability=0.1,
    )
    return search.fit(X, y, callbacks=TimerStopping(max(round(seconds), 1))).support_


def forward_selection(
    X: np.ndarray, y: np.ndarray, folds: Any, seconds: float, seed: int
) -> np.ndarray:
    """It cannot be given a time, so one step is timed, outside the budget, to fix their number."""
    from sklearn.feature_selection import SequentialFeatureSelector

    def select(count: int) -> np.ndarray:
        selector = SequentialFeatureSelector(
            logistic_regression(seed), n_features_to_select=count, cv=folds
        )
        return selector.fit(X, y).support_

    started, features = time.perf_counter(), X.shape[1]
    first = select(1)
    steps_allowed = seconds / (time.perf_counter() - started)
    # Each step has one candidate fewer than the last.
    costs = np.cumsum(np.arange(features, 1, -1)) / features
    count = min(int(np.searchsorted(costs, steps_allowed)) + 1, features - 1)
    return select(count) if count > 1 else first
