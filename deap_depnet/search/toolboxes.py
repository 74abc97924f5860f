"""Ready-made DEAP toolboxes for the papers' two searches.

Each has DEAP's usual entries (`individual`, `population`, `evaluate`, `map`, `select`, `mate`,
`mutate`, `clone`), and also `decode`, `model`, and the attributes `layout`, `evaluator`, `rng`
and `settings`.
"""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import asdict, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from deap import base, tools

from deap_depnet.data import Dataset, Fold
from deap_depnet.errors import InputError, require_choice, require_count
from deap_depnet.fitness import (
    CallableFitness,
    FitnessFunction,
    LdaFitness,
    MultivariateLdaFitness,
    NetworkFitness,
    connection_job,
    feature_job,
)
from deap_depnet.fitness.network import METRICS
from deap_depnet.genome import Chromosome, Layout, connection_layout, feature_layout
from deap_depnet.networks import Architecture
from deap_depnet.operators import repair_size, with_repair
from deap_depnet.search.evaluator import CACHE_SIZE, Evaluator
from deap_depnet.search.variation import GUO_STRUCTURE, Variation
from deap_depnet.training import Job, Trainer, Training

if TYPE_CHECKING:
    from deap_depnet.networks.mlp import MaskedMLP

FILTERS = {"lda": LdaFitness, "multivariate_lda": MultivariateLdaFitness}
MOST_FINAL_EPOCHS = 800


def structure_toolbox(
    data: Dataset,
    hidden: Sequence[int] = (100, 50),
    fitness: str | Callable[..., Any] = "inverse_loss",
    *,
    activations: str | Sequence[str] | None = None,
    epochs: int | None = None,
    training: Training = Training(),
    variation: Variation = GUO_STRUCTURE,
    min_connections: int = 0,
    max_connections: int | None = None,
    weights: Sequence[float] = (1.0,),
    folds: int | Sequence[Fold] | None = None,
    scaling: str = "zscore",
    engine: str = "auto",
    device: str = "cpu",
    seed: int = 0,
    threads: int | None = None,
    cache_size: int = CACHE_SIZE,
) -> base.Toolbox:
    """Evolve which connections a network keeps. The defaults are Guo's.

    `fitness` is "inverse_loss", "accuracy", or a function of a `Chromosome` that returns one
    number for each of `weights`. `epochs` overrides that of `training`. `decode` gives the
    connection matrices by name.
    """
    trainer = Trainer(data, folds, scaling, engine, device, seed)
    architecture = Architecture(data.X.shape[1], hidden, len(data.classes), activations)
    make_job = partial(connection_job, architecture, _training(training, epochs, seed))
    if not callable(fitness):
        require_choice("fitness", fitness, METRICS)
    function = _fitness_function(fitness, weights, trainer, make_job)
    layout = connection_layout(architecture.widths)
    toolbox = new_toolbox(layout, function, trainer, _threads(threads, fitness), cache_size)
    _add_variation(toolbox, variation, "connections", min_connections, max_connections)
    _add_model(toolbox, trainer, make_job, fitness)
    return toolbox


def feature_toolbox(
    data: Dataset,
    fitness: str | Callable[..., Any] = "lda",
    *,
    min_features: int = 1,
    max_features: int | None = None,
    keep: Sequence[str] | Sequence[int] = (),
    hidden: Sequence[int] = (50,),
    activations: str | Sequence[str] | None = None,
    epochs: int | None = None,
    training: Training = Training(epochs=100, learning_rate=0.01),
    variation: Variation = Variation(),
    weights: Sequence[float] = (1.0,),
    folds: int | Sequence[Fold] | None = None,
    scaling: str = "zscore",
    engine: str = "auto",
    device: str = "cpu",
    seed: int = 0,
    threads: int | None = None,
    cache_size: int = CACHE_SIZE,
) -> base.Toolbox:
    """Evolve which features to use. `keep` names or numbers those that are always in.

    `fitness` may be "lda" or "multivariate_lda", as well as anything that `structure_toolbox`
    takes. `decode` gives the names of the chosen features.
    """
    trainer = Trainer(data, folds, scaling, engine, device, seed)
    architecture = Architecture(data.X.shape[1], hidden, len(data.classes), activations)
    make_job = partial(feature_job, architecture, _training(training, epochs, seed))
    if not callable(fitness):
        require_choice("fitness", fitness, [*FILTERS, *METRICS])
    function = _fitness_function(fitness, weights, trainer, make_job)
    layout = feature_layout(architecture.inputs)
    toolbox = new_toolbox(layout, function, trainer, _threads(threads, fitness), cache_size)
    kept = data.feature_mask(keep) if len(keep) else None
    _add_variation(toolbox, variation, "features", min_features, max_features, kept)
    _add_model(toolbox, trainer, make_job, fitness)
    toolbox.register("decode", _feature_names, layout, data.feature_names)
    return toolbox


def new_toolbox(
    layout: Layout,
    fitness: FitnessFunction,
    trainer: Trainer,
    threads: int | None,
    cache_size: int = CACHE_SIZE,
) -> base.Toolbox:
    """A toolbox with everything but its individuals and operators."""
    toolbox = base.Toolbox()
    toolbox.layout = layout
    # The seed itself draws the initial weights; the search gets a stream of its own.
    toolbox.rng = np.random.default_rng(trainer.seed).spawn(1)[0]
    toolbox.evaluator = Evaluator(fitness, len(layout), threads, cache_size)
    folds = trainer.folds
    toolbox.settings = {
        "data": trainer.data.digest(),
        "folds": [list(map(list, fold)) for fold in folds]
        if isinstance(folds, Sequence)
        else folds,
        **{name: getattr(trainer, name) for name in ("scaling", "engine", "device", "seed")},
    }
    toolbox.register("evaluate", toolbox.evaluator)
    toolbox.register("map", toolbox.evaluator.map)
    toolbox.register("clone", _clone)
    toolbox.register("decode", layout.decode)
    return toolbox


def _clone(individual: Any) -> Any:
    return individual.copy() if type(individual) is Chromosome else deepcopy(individual)


def _training(training: Training, epochs: int | None, seed: int) -> Training:
    return replace(training, epochs=training.epochs if epochs is None else epochs, seed=seed)


def _threads(threads: int | None, fitness: object) -> int | None:
    """A user's own function is not known to be thread-safe, so it gets threads only if asked."""
    if threads is not None:
        require_count("threads", threads)
    own = callable(fitness) and not isinstance(fitness, FitnessFunction)
    return 1 if own and threads is None else threads


def _fitness_function(
    fitness: str | Callable[..., Any],
    weights: Sequence[float],
    trainer: Trainer,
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
    return NetworkFitness(trainer, make_job, fitness)


def _add_variation(
    toolbox: base.Toolbox,
    variation: Variation,
    what: str,
    minimum: int,
    maximum: int | None,
    keep: np.ndarray | None = None,
) -> None:
    length, weights = len(toolbox.layout), toolbox.evaluator.fitness.weights
    maximum = length if maximum is None else maximum
    require_count(f"min_{what}", minimum, minimum=0)
    require_count(f"max_{what}", maximum, max(minimum, 0 if keep is None else int(keep.sum())))
    if minimum > length:
        raise InputError(f"min_{what} is {minimum}, but there are only {length} {what}")
    rng = toolbox.rng
    variation.register(toolbox, length, rng)
    toolbox.register("repair", repair_size, minimum=minimum, maximum=maximum, keep=keep, rng=rng)
    if minimum > 0 or maximum < length or keep is not None:
        for name in ("mate", "mutate"):
            toolbox.decorate(name, with_repair(toolbox.repair))
    draw = partial(Chromosome.random, length, variation.density, weights, rng=rng)
    toolbox.register("individual", _repaired, draw, toolbox.repair)
    # Looked up at each call, so that an `individual` registered anew takes effect.
    toolbox.register("population", tools.initRepeat, list, lambda: toolbox.individual())
    toolbox.settings |= {"variation": asdict(variation), what: [minimum, maximum], "keep": keep}


def _repaired(draw: Callable[[], Chromosome], repair: Callable[[Any], Any]) -> Chromosome:
    return repair(draw())


def _add_model(
    toolbox: base.Toolbox,
    trainer: Trainer,
    make_job: Callable[[np.ndarray], Job],
    fitness: str | Callable[..., Any],
) -> None:
    toolbox.register("model", _train_model, trainer, toolbox.layout, make_job)
    dense = make_job(np.ones(len(toolbox.layout), dtype=bool))
    toolbox.settings |= {
        "fitness": getattr(fitness, "__name__", type(fitness).__name__)
        if callable(fitness)
        else fitness,
        "weights": toolbox.evaluator.fitness.weights,
        "architecture": asdict(dense.architecture),
        "training": asdict(dense.training),
    }


def _train_model(
    trainer: Trainer,
    layout: Layout,
    make_job: Callable[[np.ndarray], Job],
    individual: Any,
    epochs: int | None = None,
) -> "MaskedMLP":
    """The individual's network, trained on all rows from the search's initial weights.

    Without `epochs`, it trains for as long as the folds' held-out loss improves, up to 800.
    """
    job = make_job(layout.encode(layout.decode(individual)))
    if epochs is None:
        training = replace(job.training, epochs=MOST_FINAL_EPOCHS, stopping="validation_loss")
    else:
        training = replace(job.training, epochs=epochs, stopping="never")
    return trainer.fit(replace(job, training=training))[0]


def _feature_names(layout: Layout, names: Sequence[str], individual: Any) -> list[str]:
    return [names[k] for k in np.flatnonzero(layout.decode(individual)["features"]).tolist()]
