"""The default search: evolve networks that complement each other, and fuse them into one."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Annotated, Any, cast

import numpy as np
from deap import base
from pydantic import Field

from deap_depnet import operators
from deap_depnet.data import DEFAULT_SCALING, Dataset, Folds, Scaling
from deap_depnet.fitness.compact import CompactFitness
from deap_depnet.fusion import Assessed, Fusion, MemberTrainer, by_contribution, fuse
from deap_depnet.fusion.calibration import Judge
from deap_depnet.genome import Chromosome, bits_of, flip
from deap_depnet.search.evaluator import Evaluator
from deap_depnet.search.factories import new_toolbox, register_reader, toolbox_factory
from deap_depnet.search.fusion import THOROUGH, fused_model
from deap_depnet.search.recipe_layout import RecipeLayout
from deap_depnet.search.space import Space
from deap_depnet.training import EngineName, Trainer
from deap_depnet.validation import Count, Share, Whole

if TYPE_CHECKING:
    from deap_depnet.networks.mlp import MaskedMLP

_MUTATION_RATE = 0.35
# Each entry holds a network's held-out outputs, and no search that trains networks needs many.
_CACHE_SIZE = 2000


@toolbox_factory
def compact_toolbox(
    data: Dataset,
    space: Space = Space(),
    *,
    epochs: Count = 300,
    balance_classes: bool = False,
    crossover_rate: Share = 0.9,
    mutation_scale: Annotated[float, Field(ge=0, le=100)] = 1.0,
    folds: Folds = 3,
    scaling: Scaling = DEFAULT_SCALING,
    engine: EngineName = "auto",
    device: Any = "cpu",
    seed: Whole = 0,
    threads: Count | None = None,
) -> base.Toolbox:
    """Evolve the inputs, shapes and training of small networks, to be fused into one.

    `decode` gives an individual's `Recipe`. `survive` keeps those that add most to the others,
    and `pick` makes a `Fusion` of any individuals. `model` takes that, or one individual, and
    gives a calibrated network within the budget. It takes only its own `feature_names`.

    Args:
        data: The rows to learn from.
        space: What may vary, and the limits of the model.
        epochs: An individual trains for 10% to 40% of this, and the model for twice this.
        balance_classes: Give each class the same total weight, in training and in the loss.
        crossover_rate: The chance that two parents exchange genes.
        mutation_scale: Multiplies each gene's chance to be drawn anew.
        folds: The inner folds: a number of group folds, a scikit-learn splitter, or pairs of rows.
        scaling: How features are scaled, by each fold's training rows.
        engine: "numba", "torch", or "auto" for the faster.
        device: "cpu", or a PyTorch device such as "cuda".
        seed: Fixes every random choice.
        threads: How many networks train at once; by default one on each core.
    """
    trainer = Trainer(data, folds, scaling, engine, device, seed)
    members = MemberTrainer(trainer, balance_classes)
    related = members.all_rows.related_features()
    counts = space.feature_counts(data.X.shape[1], related)
    layout = RecipeLayout(space, counts, epochs)
    fitness = CompactFitness(members, layout.recipe)
    toolbox = new_toolbox(layout, fitness, trainer, threads, _CACHE_SIZE)
    rng = toolbox.rng

    starts = [layout.portfolio(max(counts))]
    if related in counts and 2 * related <= max(counts):
        starts.append(layout.portfolio(related))
    toolbox.register("individual", _individual, layout, rng)
    toolbox.register("population", _population, toolbox, list(chain(*zip(*starts, strict=True))))
    toolbox.register("select", operators.select_tournament, rng=rng)
    crossover = partial(operators.cross_blocks, blocks=layout.blocks(), rng=rng)
    toolbox.register(
        "mate", operators.mate_at_rate, crossover=crossover, rate=crossover_rate, rng=rng
    )
    toolbox.register("mutate", _mutate, layout, rate=_MUTATION_RATE * mutation_scale, rng=rng)
    toolbox.register("survive", _survive, toolbox.evaluator)
    toolbox.register("pick", _pick, toolbox.evaluator, 0 < 4 * related <= max(counts))
    toolbox.register("model", _model, toolbox.evaluator, layout)
    register_reader(toolbox, "decode", layout.recipe)
    return toolbox


def _individual(layout: RecipeLayout, rng: np.random.Generator) -> Chromosome:
    return Chromosome(layout.draw(rng), CompactFitness.weights)


def _population(toolbox: base.Toolbox, starts: list[np.ndarray], n: int) -> list[Chromosome]:
    """Up to half are sound first guesses, and the rest are random."""
    first = [Chromosome(bits, CompactFitness.weights) for bits in starts[: n // 2]]
    return first + [toolbox.individual() for _ in range(n - len(first))]


def _mutate(
    layout: RecipeLayout, individual: Any, *, rate: float, rng: np.random.Generator
) -> tuple[Any]:
    redrawn = (rng.random(len(layout.choices)) < rate)[layout.blocks()]
    flip(individual, (bits_of(individual) ^ layout.draw(rng)) & redrawn)
    return (individual,)


def _assessed(evaluator: Evaluator, individuals: Sequence[Any]) -> tuple[Judge, list[Assessed]]:
    fitness = cast(CompactFitness, evaluator.fitness)
    networks = map(fitness.assessed, individuals, evaluator.details(individuals))
    return fitness.members.judge, list(networks)


def _survive(evaluator: Evaluator, individuals: Sequence[Any], k: int) -> list[Any]:
    order = by_contribution(*_assessed(evaluator, individuals))
    return [individuals[place] for place in order[:k]]


def _pick(evaluator: Evaluator, mostly_noise: bool, individuals: Iterable[Any]) -> Fusion:
    return fuse(*_assessed(evaluator, list(individuals)), mostly_noise)


def _model(evaluator: Evaluator, layout: RecipeLayout, chosen: Any) -> "MaskedMLP":
    fusion = chosen if isinstance(chosen, Fusion) else fuse(*_assessed(evaluator, [chosen]))
    members = cast(CompactFitness, evaluator.fitness).members
    return fused_model(fusion, members, layout.space, layout.epochs, THOROUGH)
