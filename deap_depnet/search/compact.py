"""The default search: a small network, by NSGA-II over one whole-network chromosome."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from deap import base, tools

from deap_depnet import operators
from deap_depnet.data import DEFAULT_SCALING, Dataset, Scaling
from deap_depnet.errors import require_between
from deap_depnet.fitness import LdaFitness
from deap_depnet.fitness.compact import CompactFitness, NetworkDecoder
from deap_depnet.genome import Chromosome
from deap_depnet.genome.network import NetworkLayout
from deap_depnet.networks import Architecture
from deap_depnet.search.factories import new_toolbox, toolbox_factory
from deap_depnet.search.picking import pick
from deap_depnet.search.space import Space
from deap_depnet.training import Trainer, Training

if TYPE_CHECKING:
    from deap_depnet.networks.mlp import MaskedMLP


@toolbox_factory
def compact_toolbox(
    data: Dataset,
    space: Space = Space(),
    *,
    epochs: int = 300,
    balance_classes: bool = False,
    crossover_rate: float = 0.5,
    mutation_scale: float = 1.0,
    folds: Any = 3,
    scaling: Scaling = DEFAULT_SCALING,
    engine: str = "auto",
    device: str = "cpu",
    seed: int = 0,
    threads: int | None = None,
) -> base.Toolbox:
    """Evolve features, units, connections and hyperparameters together.

    Besides the usual entries it has `survive` (NSGA-II), `references` (the individuals that every
    population starts with), `pick` (see `picking.pick`) and `job`. Its `model` is shrunk, so it
    takes only its own `feature_names`. `mutation_scale` multiplies each segment's chance to mutate.
    """
    require_between("crossover_rate", crossover_rate, 0, 1)
    require_between("mutation_scale", mutation_scale, 0, 100)
    trainer = Trainer(data, folds, scaling, engine, device, seed)
    layout = space.layout(Architecture(data.X.shape[1], space.hidden, data.label.outputs))
    training = Training(epochs=epochs, balance_classes=balance_classes, seed=seed)
    decoder = NetworkDecoder(layout, training)
    toolbox = new_toolbox(layout, CompactFitness(trainer, decoder), trainer, threads)
    rng, merit = toolbox.rng, LdaFitness(data, scaling).of_each_feature()

    toolbox.register(
        "references", _individuals, space.references(layout, merit, _related(data, merit))
    )
    toolbox.register("individual", _individual, partial(space.draw, layout, merit, rng))
    toolbox.register("population", _population, toolbox)
    toolbox.register("select", operators.select_tournament, rng=rng)
    toolbox.register("survive", tools.selNSGA2)
    crossover = partial(operators.cross_blocks, blocks=layout.blocks(), rng=rng)
    toolbox.register(
        "mate", operators.mate_at_rate, crossover=crossover, rate=crossover_rate, rng=rng
    )
    mutations = [
        (
            chance * mutation_scale,
            partial(operators.mutate_segment, segment=layout.slices[name], mutation=mutation),
        )
        for name, chance, mutation in _mutations(layout, space, merit, rng)
    ]
    toolbox.register("mutate", operators.mutate_some, mutations=mutations, rng=rng)
    bounds = partial(
        operators.repair_size, minimum=1, maximum=space.max_features or len(merit), rng=rng
    )
    toolbox.register("repair", _repair, layout.slices["features"], bounds)
    for name in ("mate", "mutate"):
        toolbox.decorate(name, operators.with_repair(toolbox.repair))
    toolbox.register(
        "pick", pick, references=toolbox.references(), trainer=trainer, decoder=decoder
    )
    toolbox.register("job", decoder)
    toolbox.register("model", _train_model, trainer, decoder)
    return toolbox


def _individual(make_bits: Callable[[], np.ndarray]) -> Chromosome:
    return Chromosome(make_bits(), CompactFitness.weights)


def _individuals(rows: list[np.ndarray]) -> list[Chromosome]:
    return [Chromosome(bits, CompactFitness.weights) for bits in rows]


def _population(toolbox: base.Toolbox, n: int) -> list[Chromosome]:
    first = toolbox.references()[:n]
    return first + [toolbox.individual() for _ in range(n - len(first))]


def _related(data: Dataset, merit: np.ndarray) -> int:
    """How many features differ between the classes at p < 0.01, by analysis of variance."""
    from scipy import special

    classes = len(np.unique(data.strata))
    between, within = max(classes - 1, 1), max(len(data) - classes, 1)
    return int((special.fdtrc(between, within, merit * within / between) < 0.01).sum())


def _repair(features: slice, bounds: Any, individual: Any) -> Any:
    return operators.mutate_segment(individual, features, bounds)[0]


def _mutations(
    layout: NetworkLayout, space: Space, merit: np.ndarray, rng: np.random.Generator
) -> list[tuple[str, float, Any]]:
    """Each segment's mutation, with the chance that a child gets it."""
    flips = partial(operators.mutate_bit_flip, rng=rng)
    plan: list[tuple[str, float, Any]] = [
        (name, 0.25, partial(operators.mutate_step, count=len(values), rng=rng))
        for name, values in layout.choices.items()
    ]
    if space.search != "structure":
        plan.append(("features", 0.5, partial(operators.mutate_by_merit, merit=merit, rng=rng)))
    if space.search != "features":
        plan += [(name, 0.2, partial(flips, rate=0.05)) for name in layout.layers[1:]]
        for name in layout.links.values():
            if name not in layout.cross_layer_segments:
                plan.append((name, 0.1, partial(flips, rate=0.02)))
            elif space.cross_layer:
                plan.append((name, 0.05, operators.mutate_toggle))
    return plan


def _train_model(trainer: Trainer, decoder: NetworkDecoder, individual: Any) -> "MaskedMLP":
    """The individual's network, trained on all rows, without its unused features and units."""
    from deap_depnet.networks.editing import shrink

    return shrink(trainer.fit(decoder(individual))[0])
