"""The optional stages of a `Pipeline`."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Protocol, cast

import numpy as np
from deap import base
from pydantic import Field

from deap_depnet.errors import InputError
from deap_depnet.estimators.choices import Outcome
from deap_depnet.estimators.searches import Search, Searches, Steps
from deap_depnet.fusion import Fusion
from deap_depnet.runtime.states import stored
from deap_depnet.search import (
    Evolution,
    Space,
    compact_toolbox,
    feature_toolbox,
    structure_toolbox,
)
from deap_depnet.search.fusion import THOROUGH
from deap_depnet.training import Job, Trainer
from deap_depnet.validation import Checked


class FeatureSearch(Search):
    """A stage for `Pipeline`'s `selection`, which evolves a subset of the features.

    Args:
        among: The name of the feature set to choose from.
        population: The individuals in each generation.
        generations: How many follow the first.
        elite: How many of the best pass unchanged to the next generation.
        **options: Those of `feature_toolbox`. The pipeline gives the data, folds, scaling, seed
            and hardware.
    """

    factory = feature_toolbox
    among: str

    def __init__(
        self,
        *,
        among: str = "ALL",
        population: int = 100,
        generations: int = 100,
        elite: int = 1,
        **options: Any,
    ) -> None:
        super().__init__(
            options, among=among, population=population, generations=generations, elite=elite
        )

    def select(self, trainer: Trainer, searches: Searches) -> Steps[Outcome]:
        return self.run(replace(trainer, data=trainer.data.select(self.among)), searches)

    def conclude(self, toolbox: base.Toolbox, run: Evolution) -> Outcome:
        return Outcome.of(run, toolbox.decode(run.best))


class Structure(Protocol):
    """A stage that decides the network. `dense` is what the pipeline would train without it."""

    def design(self, trainer: Trainer, dense: Job, searches: Searches) -> Steps[Outcome]:
        """Make every choice that takes a search."""

    def train(self, trainer: Trainer, dense: Job, outcome: Outcome) -> tuple[Any, int]:
        """The designed model, trained on the trainer's rows, and its number of epochs."""


class _Masking:
    """The outcome's bits are a mask for the dense network."""

    def train(self, trainer: Trainer, dense: Job, outcome: Outcome) -> tuple[Any, int]:
        return trainer.fit(replace(dense, mask=outcome.bits))


class StructureSearch(_Masking, Search):
    """A stage for `Pipeline`'s `structure`: Guo's search for which connections to keep.

    Args:
        population: The individuals in each generation.
        generations: How many follow the first.
        elite: How many of the best pass unchanged to the next generation.
        **options: Those of `structure_toolbox`. Their `training` is that of the fitness, not of the
            final network. The pipeline gives the layers, data, folds, scaling, seed and hardware.
    """

    factory = structure_toolbox
    supplied = ("hidden", "activations", "module")

    def __init__(
        self, *, population: int = 500, generations: int = 20, elite: int = 0, **options: Any
    ) -> None:
        super().__init__(options, population=population, generations=generations, elite=elite)

    def design(self, trainer: Trainer, dense: Job, searches: Searches) -> Steps[Outcome]:
        network: Any = dense.architecture
        return self.run(trainer, searches, hidden=network.hidden, activations=network.activations)


@stored("fused")
@dataclass(frozen=True, kw_only=True)
class Fused(Outcome):
    """The end of the default search. `bits` and `score` are those of the best network alone."""

    fusion: Fusion


class CompactSearch(Search):
    """The default search.

    `population` and `generations` go to `evolve`, and the `options` to `compact_toolbox`. With no
    generations it is a random search.
    """

    factory = compact_toolbox
    elite = None

    def __init__(self, *, population: int = 14, generations: int = 2, **options: Any) -> None:
        super().__init__(options, population=population, generations=generations)

    def design(self, trainer: Trainer, dense: Job, searches: Searches) -> Steps[Outcome]:
        return self.run(trainer, searches, space=self.space_for(dense))

    def conclude(self, toolbox: base.Toolbox, run: Evolution) -> Outcome:
        names = toolbox.trainer.data.feature_names
        return Fused.of(run, names, fusion=toolbox.pick(run.population))

    def train(self, trainer: Trainer, dense: Job, outcome: Outcome) -> tuple[Any, int]:
        toolbox = self.toolbox(trainer, space=self.space_for(dense), seed=dense.training.seed)
        return toolbox.model(cast(Fused, outcome).fusion), THOROUGH.epochs(self.epochs)

    def space_for(self, dense: Job) -> Space:
        """The space with the widths of `dense`, which may be given to the pipeline instead."""
        network: Any = dense.architecture
        widths = {network.hidden, self.space.hidden} - {Space.hidden}
        if len(widths) > 1:
            raise InputError("the pipeline and its search's space have different hidden widths")
        return replace(self.space, hidden=widths.pop()) if widths else self.space


@dataclass(frozen=True)
class RandomMask(_Masking):
    """A control: as many connections as the stage `like` finds, placed at random."""

    like: Structure

    def design(self, trainer: Trainer, dense: Job, searches: Searches) -> Steps[Outcome]:
        found = yield from self.like.design(trainer, dense, searches)
        if isinstance(self.like, _Masking):
            count = found.bits.sum()
        else:
            count = self.like.train(trainer, dense, found)[0].connections
        order = np.random.default_rng([trainer.seed, 1]).permutation(dense.architecture.connections)
        return Outcome(features=found.features, bits=order < count)


@dataclass(frozen=True, kw_only=True)
class Pruning(Checked):
    """A stage for `Pipeline`'s `pruning`, which merges hidden units after training, by `prune`.

    Attributes:
        by: Compare units by their "activations" on the training rows, or their outgoing "weights".
        similar: Units less than so many degrees apart do the same.
        opposite: Units more than so many degrees apart do the opposite.
        remove_both: Remove both of an opposite pair, as the papers do. It changes the outputs.
    """

    by: Literal["activations", "weights"] = "activations"
    similar: Annotated[float, Field(ge=0, le=90)] = 15
    opposite: Annotated[float, Field(ge=90, le=180)] = 165
    remove_both: bool = False
