"""Evolve a panel: the best set of features of a given size."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from deap import base

from deap_depnet import operators
from deap_depnet.data import DEFAULT_SCALING, Dataset, Scaling
from deap_depnet.errors import InputError
from deap_depnet.fitness import DiscriminantFitness
from deap_depnet.fitness.discriminant.rows import quick_folds
from deap_depnet.genome import Chromosome, feature_layout
from deap_depnet.search.bounds import Bounds
from deap_depnet.search.evaluator import Evaluator
from deap_depnet.search.factories import new_toolbox, register_reader, toolbox_factory
from deap_depnet.search.fusion import portfolio_model
from deap_depnet.search.panel_seeds import seed_panels
from deap_depnet.search.toolboxes import feature_names
from deap_depnet.training import Trainer
from deap_depnet.validation import Count, Whole, checked

# A longer search fits the inner folds better, and new participants no better.
POPULATION, GENERATIONS = 32, 15
_MUTATION_RATE = 0.75
_FINALISTS = 16


@toolbox_factory
def panel_toolbox(
    data: Dataset,
    size: Count,
    *,
    keep: Sequence[str | int | bool] = (),
    balance_classes: bool = False,
    folds: Any = None,
    scaling: Scaling = DEFAULT_SCALING,
    seed: Whole = 0,
) -> base.Toolbox:
    """Evolve which `size` features to use, by the held-out discriminant.

    `population` starts with the panels of cheap selectors. `pick(population)` gives the panel to
    keep, `decode` the names of its features, and `model` a network of fused members for it.

    Args:
        data: The rows that guide the search.
        size: How many features every individual has.
        keep: The names or positions of features that are always in.
        balance_classes: Give each class the same total weight.
        folds: A number of group folds (5 by default), a scikit-learn splitter, or pairs of
            training and held-out row numbers.
        scaling: How each fold's features are filled in and scaled, by its own training rows.
        seed: Fixes the operators and the folds.
    """
    trainer = Trainer(data, folds, scaling, seed=seed)
    fitness = DiscriminantFitness(data, trainer.folds, scaling, balance_classes, seed)
    toolbox = toolbox_of_size(trainer, fitness, size, keep)
    register_reader(toolbox, "model", partial(_train_model, trainer, balance_classes))
    return toolbox


def toolbox_of_size(
    trainer: Trainer, fitness: DiscriminantFitness, size: int, keep: Sequence[Any] = ()
) -> base.Toolbox:
    """`panel_toolbox` for a fitness that is already made, which searches of all sizes can share."""
    data, features = trainer.data, trainer.data.X.shape[1]
    kept = data.feature_mask(keep)
    if size > features:
        raise InputError(f"a panel of {size} features cannot be chosen from only {features}")
    if size < kept.sum():
        raise InputError(f"a panel of {size} features cannot keep {kept.sum()}")
    bounds = Bounds(size, size, kept)
    toolbox = new_toolbox(feature_layout(features), fitness, trainer, threads=1, bounds=bounds)
    rng = toolbox.rng
    toolbox.register("individual", lambda: toolbox.repair(Chromosome(kept)))
    toolbox.register("seeds", lambda: list(map(Chromosome, seed_panels(fitness, size, kept))))
    toolbox.register("population", _population, toolbox)
    toolbox.register("select", operators.select_tournament, rng=rng)
    toolbox.register("mate", operators.cross_panels, rng=rng)
    toolbox.register("mutate", operators.mutate_swap, rate=_MUTATION_RATE, keep=kept, rng=rng)
    toolbox.register("survive", operators.select_best_distinct)
    toolbox.register("pick", _most_typical, toolbox.evaluator, fitness)
    register_reader(toolbox, "decode", partial(feature_names, data.feature_names))
    return toolbox


@checked
def random_search(toolbox: base.Toolbox, evaluations: Count) -> Any:
    """A control for evolution: the best of `evaluations` random individuals of the `toolbox`."""
    drawn = [toolbox.individual() for _ in range(evaluations)]
    for individual, values in zip(drawn, toolbox.map(toolbox.evaluate, drawn), strict=True):
        individual.fitness.values = values
    return operators.select_best_distinct(drawn, 1)[0]


def _population(toolbox: base.Toolbox, n: int) -> list[Chromosome]:
    seeds = toolbox.seeds()[:n]
    return seeds + [toolbox.individual() for _ in range(n - len(seeds))]


def _train_model(trainer: Trainer, balance_classes: bool, bits: np.ndarray) -> Any:
    return portfolio_model(
        trainer.data.select(bits),
        balance_classes=balance_classes,
        folds=quick_folds(trainer.data, trainer.folds, trainer.seed),
        scaling=trainer.scaling,
        seed=trainer.seed,
    )


def _most_typical(
    evaluator: Evaluator, fitness: DiscriminantFitness, population: Sequence[Any]
) -> Chromosome:
    """Of the panels within a standard error of the best, the one most like the others.

    The very best owes part of its lead to luck; what good panels have in common owes less.
    """
    panels = np.unique(evaluator.within_bounds(population), axis=0)
    scores = np.array(evaluator.evaluate(panels))[:, 0]
    finalists = np.argsort(-scores, kind="stable")[:_FINALISTS]
    panels, scores = panels[finalists], scores[finalists]
    good = scores >= scores[0] - fitness.standard_errors(panels)
    shared = (panels * panels[good].sum(axis=0)).sum(axis=1)
    place = np.where(good, shared, -1).argmax()
    typical = Chromosome(panels[place])
    typical.fitness.values = (float(scores[place]),)
    return typical
