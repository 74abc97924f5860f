"""The optional stages of a `Pipeline`."""

import math
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Protocol

import numpy as np
from deap import base, tools

from deap_depnet.data import Dataset
from deap_depnet.errors import require_between, require_choice, require_count
from deap_depnet.evaluation.method import Context
from deap_depnet.fitness.network import METRICS
from deap_depnet.genome import Chromosome
from deap_depnet.networks import Architecture
from deap_depnet.search import (
    GUO_STRUCTURE,
    Evolution,
    Space,
    Variation,
    compact_toolbox,
    feature_toolbox,
    structure_toolbox,
)
from deap_depnet.search.checkpoints import State
from deap_depnet.search.evolution import check_sizes
from deap_depnet.search.toolboxes import FILTERS
from deap_depnet.training import Job, Trainer, Training


def search_record(run: Evolution) -> State:
    return {
        "bits": run.best.bits,
        "score": run.best.fitness.values[0],
        "evaluations": run.evaluations,
        "seconds": run.seconds,
        "logbook": {name: np.array(run.logbook.select(name)) for name in run.logbook.header},
    }


def job_state(job: Job) -> State:
    return vars(job) | {"architecture": asdict(job.architecture), "training": asdict(job.training)}


def state_job(state: State) -> Job:
    architecture, training = Architecture(**state["architecture"]), Training(**state["training"])
    return Job(architecture, training, state["mask"], state["start"], state["thin_to"])


@dataclass(frozen=True, kw_only=True)
class FeatureSearch:
    """Select `among` one feature set. The other fields go to `feature_toolbox` and `evolve`."""

    among: str = "ALL"
    fitness: str = "lda"
    population: int = 100
    generations: int = 100
    elite: int = 1
    min_features: int = 1
    max_features: int | None = None
    variation: Variation = Variation()
    hidden: tuple[int, ...] = (50,)
    training: Training = Training(epochs=100, learning_rate=0.01)

    def __post_init__(self) -> None:
        require_choice("fitness", self.fitness, [*FILTERS, *METRICS])
        check_sizes(self.population, self.generations, self.elite)

    def run(self, trainer: Trainer, context: Context) -> State:
        """The search's record, with the names of the chosen "features"."""

        def search() -> State:
            toolbox = feature_toolbox(
                trainer.data.select(self.among),
                self.fitness,
                min_features=self.min_features,
                max_features=self.max_features,
                variation=self.variation,
                hidden=self.hidden,
                training=self.training,
                **toolbox_options(trainer, context),
            )
            run = context.evolve(toolbox, self.population, self.generations, elite=self.elite)
            return search_record(run) | {"features": toolbox.decode(run.best)}

        return context.once((self, trainer_recipe(trainer)), search)


class Structure(Protocol):
    """A stage that decides which connections the network has."""

    def run(self, trainer: Trainer, dense: Job, context: Context) -> tuple[Job, State | None]:
        """The job to train in place of `dense`, and the record of any search."""


@dataclass(frozen=True, kw_only=True)
class StructureSearch:
    """Guo's search. `training` is that of the fitness, not of the final network."""

    fitness: str = "inverse_loss"
    population: int = 500
    generations: int = 20
    elite: int = 0
    variation: Variation = GUO_STRUCTURE
    training: Training = Training()

    def __post_init__(self) -> None:
        require_choice("fitness", self.fitness, METRICS)
        check_sizes(self.population, self.generations, self.elite)

    def run(self, trainer: Trainer, dense: Job, context: Context) -> tuple[Job, State | None]:
        def search() -> State:
            toolbox = structure_toolbox(
                trainer.data,
                dense.architecture.hidden,
                self.fitness,
                activations=dense.architecture.activations,
                training=self.training,
                variation=self.variation,
                **toolbox_options(trainer, context),
            )
            return search_record(
                context.evolve(toolbox, self.population, self.generations, elite=self.elite)
            )

        record = context.once((self, dense.architecture, trainer_recipe(trainer)), search)
        return replace(dense, mask=record["bits"]), record


@dataclass(frozen=True, kw_only=True)
class CompactSearch:
    """The default search. The fields go to `compact_toolbox`, `evolve` and `toolbox.pick`."""

    population: int = 16
    generations: int = 6
    epochs: int = 300
    balance_classes: bool = False
    crossover_rate: float = 0.5
    mutation_scale: float = 1.0
    tolerance: float = 0.02
    evidence: float = 3.0
    space: Space = Space()

    def __post_init__(self) -> None:
        check_sizes(self.population, self.generations)
        require_count("epochs", self.epochs)
        require_between("crossover_rate", self.crossover_rate, 0, 1)
        for name in ("mutation_scale", "tolerance"):
            require_between(name, getattr(self, name), 0, 100)
        require_between("evidence", self.evidence, -math.inf, math.inf)

    def run(self, trainer: Trainer, dense: Job, context: Context) -> tuple[Job, State | None]:
        @cache
        def toolbox() -> base.Toolbox:
            return compact_toolbox(
                trainer.data,
                self.space,
                epochs=self.epochs,
                balance_classes=self.balance_classes,
                crossover_rate=self.crossover_rate,
                mutation_scale=self.mutation_scale,
                **toolbox_options(trainer, context),
            )

        def search() -> State:
            front = tools.ParetoFront()
            run = context.evolve(toolbox(), self.population, self.generations, halloffame=front)
            return search_record(run) | {
                "front": np.array([individual.fitness.values for individual in front]),
                "members": np.packbits([individual.bits for individual in front], axis=1),
            }

        def pick() -> State:
            references = toolbox().references()
            members = np.unpackbits(record["members"], axis=1, count=len(references[0]))
            front = [Chromosome(bits, references[0].fitness.weights) for bits in members]
            for individual, values in zip(front, record["front"], strict=True):
                individual.fitness.values = values
            picked = toolbox().pick(front, tolerance=self.tolerance, evidence=self.evidence)
            return {
                "bits": picked.bits,
                "job": job_state(toolbox().job(picked)),
                "picked": picked.fitness.values or toolbox().evaluate(picked),
                "is_reference": picked in references,
            }

        # Searches that differ only in how they pick share their front.
        record = context.once(
            (replace(self, tolerance=0, evidence=0), trainer_recipe(trainer)), search
        )
        choice = context.once(("pick", self, trainer_recipe(trainer)), pick)
        facts = {k: v for k, v in (record | choice).items() if k not in ("members", "job")}
        return state_job(choice["job"]), facts


@dataclass(frozen=True)
class RandomMask:
    """A control: as many connections as `like` finds, placed at random in the dense network."""

    like: Structure

    def run(self, trainer: Trainer, dense: Job, context: Context) -> tuple[Job, State | None]:
        found, _ = self.like.run(trainer, dense, context)
        order = np.random.default_rng([context.seed, 1]).permutation(dense.architecture.connections)
        return replace(dense, mask=order < found.connections), None


@dataclass(frozen=True, kw_only=True)
class Pruning:
    """Distinctiveness pruning after training. The fields go to `prune`."""

    by: str = "activations"
    similar: float = 15
    opposite: float = 165
    remove_both: bool = False


def toolbox_options(trainer: Trainer, context: Context) -> State:
    shared = {"folds": trainer.folds, "scaling": trainer.scaling, "threads": context.threads}
    return shared | context.training_options


def trainer_recipe(trainer: Trainer) -> object:
    """What can differ between two trainers in one task, where the rows are always the same."""
    data: Dataset = trainer.data
    return data.feature_names, trainer.folds, trainer.scaling
