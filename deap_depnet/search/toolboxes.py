"""Ready-made DEAP toolboxes for the papers' two searches."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
from deap import base, tools

from deap_depnet.data import DEFAULT_SCALING, Dataset, Scaling
from deap_depnet.errors import InputError
from deap_depnet.fitness import (
    CallableFitness,
    DiscriminantFitness,
    FitnessFunction,
    LdaFitness,
    MultivariateLdaFitness,
    NetworkFitness,
    connection_job,
    feature_job,
)
from deap_depnet.genome import Chromosome, Layout, feature_layout
from deap_depnet.operators import with_repair
from deap_depnet.search.bounds import Bounds
from deap_depnet.search.evaluator import CACHE_SIZE
from deap_depnet.search.factories import new_toolbox, register_reader, toolbox_factory
from deap_depnet.search.variation import GUO_STRUCTURE, Variation
from deap_depnet.training import Job, Trainer, Training
from deap_depnet.validation import Count, Whole

FILTERS = {"lda": LdaFitness, "multivariate_lda": MultivariateLdaFitness}
MOST_FINAL_EPOCHS = 800

Function = Callable[..., Any]
NetworkScore = Literal["inverse_loss", "accuracy"]


@toolbox_factory
def structure_toolbox(
    data: Dataset,
    hidden: Sequence[Count] = (100, 50),
    fitness: NetworkScore | Function = "inverse_loss",
    *,
    module: Function | None = None,
    activations: str | Sequence[str] | None = None,
    epochs: Whole | None = None,
    training: Training = Training(),
    variation: Variation = GUO_STRUCTURE,
    min_connections: Whole = 0,
    max_connections: Whole | None = None,
    weights: Sequence[float] = (1.0,),
    folds: Any = None,
    scaling: Scaling = DEFAULT_SCALING,
    engine: str = "auto",
    device: str = "cpu",
    seed: Whole = 0,
    threads: Count | None = None,
    cache_size: Whole = CACHE_SIZE,
) -> base.Toolbox:
    """Evolve which connections a network keeps. `decode` gives the masks by name.

    Args:
        data: The rows that guide the search.
        hidden: The widths of the hidden layers.
        fitness: "inverse_loss" or "accuracy" of the network on held-out folds, or your function
            of a `Chromosome`, which returns one number for each of `weights`.
        module: A function `(inputs, outputs)` that builds your own `torch.nn.Module`, in place of
            `hidden` and `activations`.
        activations: One name for all hidden layers, or one for each. By default the last is
            "sigmoid" and the others are "relu".
        epochs: Overrides those of `training`.
        training: How the fitness trains each network.
        variation: The operators and their rates. The default is Guo's.
        min_connections: Every individual is repaired to have at least so many.
        max_connections: And at most so many.
        weights: DEAP's weights for your own fitness: negative to minimise.
        folds: A number of group folds, a scikit-learn splitter, or pairs of training and held-out
            row numbers. By default one participant is left out, up to 20; above that, 10 folds.
        scaling: How each fold's features are scaled, by its own training rows.
        engine: "numba", "torch", or "auto" for the faster.
        device: "cpu", or a PyTorch device such as "cuda".
        seed: Fixes the operators, the folds and the initial weights.
        threads: By default every core, but one thread for your own fitness function.
        cache_size: How many chromosomes' scores are remembered.
    """
    trainer = Trainer(data, folds, scaling, engine, device, seed)
    training = _training(training, epochs, seed)
    network = trainer.network(training, _widths(hidden, (100, 50), module), activations, module)
    layout, make_job = Layout(network.mask_shapes), partial(connection_job, network, training)
    bounds = _bounds("connections", len(layout), min_connections, max_connections)
    function = _fitness_function(fitness, weights, trainer, training, make_job)
    toolbox = new_toolbox(
        layout, function, trainer, _threads(threads, function), cache_size, bounds
    )
    add_variation(toolbox, variation, bounds)
    register_reader(toolbox, "model", partial(_train_model, trainer, make_job))
    return toolbox


@toolbox_factory
def feature_toolbox(
    data: Dataset,
    fitness: Literal["discriminant", "lda", "multivariate_lda"] | NetworkScore | Function = "lda",
    *,
    min_features: Whole = 1,
    max_features: Whole | None = None,
    keep: Sequence[str] | Sequence[int] | Sequence[bool] = (),
    hidden: Sequence[Count] = (50,),
    module: Function | None = None,
    activations: str | Sequence[str] | None = None,
    epochs: Whole | None = None,
    training: Training = Training(epochs=100, learning_rate=0.01),
    variation: Variation = Variation(),
    weights: Sequence[float] = (1.0,),
    folds: Any = None,
    scaling: Scaling = DEFAULT_SCALING,
    engine: str = "auto",
    device: str = "cpu",
    seed: Whole = 0,
    threads: Count | None = None,
    cache_size: Whole = CACHE_SIZE,
) -> base.Toolbox:
    """Evolve which features to use. `decode` gives the names of the chosen ones.

    Args:
        data: The rows that guide the search.
        fitness: "lda" or "multivariate_lda", which train nothing; "discriminant", a linear model on
            held-out folds (5 by default); "inverse_loss" or "accuracy" of a network on held-out
            folds; or your function of a `Chromosome`.
        min_features: Every individual is repaired to have at least so many.
        max_features: And at most so many.
        keep: The names or positions of features that are always in.
        hidden: The widths of the network's hidden layers.
        module: A function `(inputs, outputs)` that builds your own `torch.nn.Module` instead.
        activations: One name for all hidden layers, or one for each.
        epochs: Overrides those of `training`.
        training: How the fitness trains each network.
        variation: The operators and their rates.
        weights: DEAP's weights for your own fitness, one for each number that it returns.
        folds: A number of group folds, a scikit-learn splitter, or pairs of row numbers.
        scaling: How each fold's features are scaled, by its own training rows.
        engine: "numba", "torch", or "auto" for the faster.
        device: "cpu", or a PyTorch device such as "cuda".
        seed: Fixes the operators, the folds and the initial weights.
        threads: By default every core, but one thread for your own fitness function.
        cache_size: How many chromosomes' scores are remembered.
    """
    trainer = Trainer(data, folds, scaling, engine, device, seed)
    training = _training(training, epochs, seed)
    network = trainer.network(training, _widths(hidden, (50,), module), activations, module)
    layout, make_job = feature_layout(data.X.shape[1]), partial(feature_job, network, training)
    kept = data.feature_mask(keep) if len(keep) else None
    bounds = _bounds("features", len(layout), min_features, max_features, kept)
    function = _fitness_function(fitness, weights, trainer, training, make_job)
    toolbox = new_toolbox(
        layout, function, trainer, _threads(threads, function), cache_size, bounds
    )
    add_variation(toolbox, variation, bounds)
    register_reader(toolbox, "model", partial(_train_model, trainer, make_job))
    register_reader(toolbox, "decode", partial(feature_names, data.feature_names))
    return toolbox


def _training(training: Training, epochs: int | None, seed: int) -> Training:
    return replace(training, epochs=training.epochs if epochs is None else epochs, seed=seed)


def _widths(hidden: Sequence[int], default: Sequence[int], module: object) -> Sequence[int]:
    if module is not None and hidden != default:
        raise InputError("hidden is for our own network, so leave it out with module")
    return hidden


def _threads(threads: int | None, fitness: FitnessFunction) -> int | None:
    """A user's own function is not known to be thread-safe, so it gets threads only if asked."""
    return (threads or 1) if isinstance(fitness, CallableFitness) else threads


def _bounds(
    what: str, length: int, minimum: int, maximum: int | None, keep: np.ndarray | None = None
) -> Bounds:
    maximum = length if maximum is None else maximum
    if minimum > length:
        raise InputError(f"min_{what} is {minimum}, but there are only {length} {what}")
    if maximum < (least := max(minimum, 0 if keep is None else int(keep.sum()))):
        raise InputError(f"max_{what} is {maximum}, but must be at least {least}")
    return Bounds(minimum, maximum, keep)


def _fitness_function(
    fitness: str | Function,
    weights: Sequence[float],
    trainer: Trainer,
    training: Training,
    make_job: Callable[[np.ndarray], Job],
) -> FitnessFunction:
    if isinstance(fitness, FitnessFunction):
        return fitness
    if callable(fitness):
        return CallableFitness(fitness, weights)
    if tuple(weights) != (1.0,):
        raise InputError(f"weights are for your own fitness function; {fitness!r} is maximised")
    if fitness in FILTERS:
        return FILTERS[fitness](trainer.data, trainer.scaling)
    if fitness == "discriminant":
        balance = training.balance_classes
        return DiscriminantFitness(
            trainer.data, trainer.folds, trainer.scaling, balance, trainer.seed
        )
    return NetworkFitness(trainer, make_job, fitness)


def add_variation(toolbox: base.Toolbox, variation: Variation, bounds: Bounds) -> None:
    length, weights = len(toolbox.layout), toolbox.evaluator.fitness.weights
    variation.register(toolbox, length, toolbox.rng)
    if bounds.minimum > 0 or bounds.maximum < length or bounds.keep is not None:
        for name in ("mate", "mutate"):
            toolbox.decorate(name, with_repair(toolbox.repair))
    draw = partial(Chromosome.random, length, variation.density, weights, rng=toolbox.rng)
    toolbox.register("individual", lambda: toolbox.repair(draw()))
    # Looked up at each call, so that an `individual` registered anew takes effect.
    toolbox.register("population", tools.initRepeat, list, lambda: toolbox.individual())


def _train_model(
    trainer: Trainer,
    make_job: Callable[[np.ndarray], Job],
    bits: np.ndarray,
    epochs: int | None = None,
) -> Any:
    """The individual's network, trained on all rows from the search's initial weights.

    Without `epochs`, it trains for as long as the folds' held-out loss improves, up to 800.
    """
    job = make_job(bits)
    if epochs is None:
        training = replace(job.training, epochs=MOST_FINAL_EPOCHS, stopping="validation_loss")
    else:
        training = replace(job.training, epochs=epochs, stopping="never")
    return trainer.fit(replace(job, training=training))[0]


def feature_names(names: Sequence[str], bits: np.ndarray) -> list[str]:
    return [names[k] for k in np.flatnonzero(bits).tolist()]
