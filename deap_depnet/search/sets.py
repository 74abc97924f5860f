"""A toolbox that chooses among whole sets of features, such as sensors or assays."""

from functools import partial
from typing import Any

import numpy as np
from deap import base

from deap_depnet.data import DEFAULT_SCALING, Dataset, Scaling
from deap_depnet.errors import InputError
from deap_depnet.fitness import FitnessFunction
from deap_depnet.genome import Layout
from deap_depnet.search.bounds import Bounds
from deap_depnet.search.factories import new_toolbox, register_reader, toolbox_factory
from deap_depnet.search.toolboxes import add_variation, feature_names, feature_toolbox
from deap_depnet.search.variation import Variation
from deap_depnet.validation import Count, Whole


@toolbox_factory
def set_toolbox(
    data: Dataset,
    fitness: Any = "discriminant",
    *,
    max_sets: Count | None = None,
    variation: Variation = Variation(),
    folds: Any = None,
    scaling: Scaling = DEFAULT_SCALING,
    engine: str = "auto",
    device: str = "cpu",
    seed: Whole = 0,
    threads: Count | None = None,
) -> base.Toolbox:
    """Evolve which of the data's `feature_sets` to use. A feature in no set is always in.

    `decode` gives the names of the chosen sets, and `features` those of all features in use.

    Args:
        data: The rows that guide the search.
        fitness: Any fitness of `feature_toolbox`. It is given the bits of the features.
        max_sets: Every individual is repaired to have at most so many sets.
        variation: The operators and their rates.
        folds: A number of group folds, a scikit-learn splitter, or pairs of row numbers.
        scaling: How each fold's features are scaled, by its own training rows.
        engine: "numba", "torch", or "auto" for the faster.
        device: "cpu", or a PyTorch device such as "cuda".
        seed: Fixes the operators, the folds and the initial weights.
        threads: By default every core, but one thread for your own fitness function.
    """
    names = [name for name, members in data.feature_sets.items() if members]
    if len(names) < 2:
        raise InputError("choosing among sets needs two or more; name them with --set (sets=)")
    hardware: Any = {"engine": engine, "device": device, "threads": threads}
    inner = feature_toolbox(data, fitness, folds=folds, scaling=scaling, seed=seed, **hardware)
    members = np.array([data.feature_mask(data.feature_sets[name]) for name in names])
    function = _SetFitness(inner.evaluator.fitness, members)
    layout, bounds = Layout({"sets": (len(names),)}), Bounds(1, max_sets or len(names))
    toolbox = new_toolbox(layout, function, inner.trainer, inner.evaluator.threads, bounds=bounds)
    add_variation(toolbox, variation, bounds)
    register_reader(toolbox, "decode", partial(feature_names, names))
    register_reader(toolbox, "features", lambda bits: inner.decode(function.features(bits)))
    register_reader(
        toolbox, "model", lambda bits, **options: inner.model(function.features(bits), **options)
    )
    return toolbox


class _SetFitness(FitnessFunction):
    """A fitness of features, for bits that stand for the rows of `members` (sets × features)."""

    def __init__(self, fitness: FitnessFunction, members: np.ndarray) -> None:
        self.fitness = fitness
        self.members = members
        self.weights, self.spreads = fitness.weights, fitness.spreads

    @property
    def no_score(self) -> float:
        return self.fitness.no_score

    def features(self, bits: np.ndarray) -> np.ndarray:
        return bits @ self.members | ~self.members.any(axis=0)

    def score(self, bits: np.ndarray) -> np.ndarray:
        return self.fitness.score(self.features(bits))
