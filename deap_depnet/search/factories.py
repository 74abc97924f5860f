"""What every toolbox has.

Besides DEAP's usual entries (`individual`, `population`, `evaluate`, `map`, `select`, `mate`,
`mutate`, `clone`) there are `repair`, `decode` and `model`, and the attributes `layout`, `trainer`,
`evaluator`, `rng` and `settings`.
"""

import inspect
from collections.abc import Callable
from copy import deepcopy
from functools import partial, wraps
from typing import Any, ParamSpec

import numpy as np
from deap import base

from deap_depnet.fitness import FitnessFunction
from deap_depnet.genome import Chromosome, Layout
from deap_depnet.runtime.parcels import Portable
from deap_depnet.search.bounds import Bounds
from deap_depnet.search.evaluator import CACHE_SIZE, Evaluator
from deap_depnet.training import Trainer
from deap_depnet.validation import checked

Arguments = ParamSpec("Arguments")


class _Toolbox(base.Toolbox):
    def register(self, alias: str, function: Any, *args: Any, **options: Any) -> None:
        # A decorated `evaluate` is a closure, which a user's `map` could not pickle.
        if alias == "evaluate" and not isinstance(function, Evaluator):
            function = Portable(function)
        super().register(alias, function, *args, **options)


def toolbox_factory(make: Callable[Arguments, base.Toolbox]) -> Callable[Arguments, base.Toolbox]:
    """Check the arguments by their annotations, and record them for checkpoints."""

    @wraps(make)
    def make_and_record(*args: Arguments.args, **kwargs: Arguments.kwargs) -> base.Toolbox:
        toolbox = make(*args, **kwargs)
        call = inspect.signature(make).bind(*args, **kwargs)
        call.apply_defaults()
        toolbox.made_with = dict(vars(toolbox))
        toolbox.settings = {
            **{k: v for k, v in call.arguments.items() if k not in ("threads", "cache_size")},
            "toolbox": make.__name__,
            "folds": toolbox.trainer.folds,
            "sets": toolbox.trainer.data.feature_sets,
        }
        return toolbox

    return checked(make_and_record)


def new_toolbox(
    layout: Layout,
    fitness: FitnessFunction,
    trainer: Trainer,
    threads: int | None,
    cache_size: int = CACHE_SIZE,
    bounds: Bounds | None = None,
) -> base.Toolbox:
    """A toolbox with everything but its individuals, operators and model."""
    toolbox = _Toolbox()
    toolbox.layout, toolbox.trainer = layout, trainer
    # The seed itself draws the initial weights; the search gets a stream of its own.
    toolbox.rng = np.random.default_rng(trainer.seed).spawn(1)[0]
    toolbox.evaluator = Evaluator(fitness, len(layout), threads, cache_size, bounds)
    toolbox.register("evaluate", toolbox.evaluator)
    toolbox.register("map", toolbox.evaluator.map)
    toolbox.register("clone", _clone)
    if bounds is not None:
        toolbox.register("repair", bounds.repair, rng=toolbox.rng)
    register_reader(toolbox, "decode", layout.decode)
    return toolbox


def register_reader(toolbox: base.Toolbox, name: str, read: Callable[..., Any]) -> None:
    """Register `read(bits, ...)` so that it takes any individual, as the fitness would see it."""
    toolbox.register(name, partial(_read_within_bounds, toolbox.evaluator, read))


def _read_within_bounds(
    evaluator: Evaluator, read: Callable[..., Any], individual: Any, *args: Any, **options: Any
) -> Any:
    return read(evaluator.within_bounds([individual])[0], *args, **options)


def _clone(individual: Any) -> Any:
    return individual.copy() if type(individual) is Chromosome else deepcopy(individual)
