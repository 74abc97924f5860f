"""The stage that evolves a panel of features, and fuses a network for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from numbers import Integral
from typing import Any

from deap_depnet.data import Dataset
from deap_depnet.estimators.choices import Outcome
from deap_depnet.estimators.portfolio import Portfolio
from deap_depnet.estimators.searches import Searches, Steps
from deap_depnet.estimators.stages import CompactSearch
from deap_depnet.fitness.discriminant.rows import DEFAULT_FOLDS
from deap_depnet.runtime.identity import digest
from deap_depnet.search.panel_sizes import PanelFinder
from deap_depnet.search.panels import GENERATIONS, POPULATION
from deap_depnet.training import Job, Trainer


@dataclass(frozen=True)
class PanelNetwork(Portfolio):
    """What the default search becomes when it is to find few features.

    Attributes:
        like: Gives the network's space, epochs and class weights; see also `panel_effort`.
        size: The number of features; None leaves it to the search.
        beside: More sizes to search while the fitness is at hand, for other stages to share. They
            never change this one's panel.
    """

    size: int | None
    beside: Sequence[int] = ()

    def design(self, trainer: Trainer, dense: Job, searches: Searches) -> Steps[Outcome]:
        """The outcome's features are the panel."""
        table = digest([trainer, self.like.balance_classes, panel_effort(self.like)])
        finder = cache(partial(panel_finder, trainer, self.like))
        for size in (self.size, *self.beside):
            if (key := f"{table}-panel-{size}") not in searches.finished:
                panel = finder().of_size(size) if size else finder().of_best_size()
                outcome = Outcome.of(panel.run, trainer.data.select(panel.bits).feature_names)
                searches.finished[key] = replace(outcome, bits=panel.bits, score=panel.score)
                yield 0
        return searches.finished[f"{table}-panel-{self.size}"]


def panel_finder(trainer: Trainer, like: CompactSearch) -> PanelFinder:
    """Folds cost a discriminant next to nothing, so it gets at least its usual number."""
    if isinstance(trainer.folds, Integral):
        trainer = replace(trainer, folds=max(int(trainer.folds), DEFAULT_FOLDS))
    return PanelFinder(trainer, (), like.balance_classes, *panel_effort(like))


def panel_effort(like: CompactSearch) -> tuple[int, int]:
    """The population and generations: those of `like` where they were changed, else a panel's."""
    usual = CompactSearch()
    return (
        POPULATION if like.population == usual.population else like.population,
        GENERATIONS if like.generations == usual.generations else like.generations,
    )


def stage_for(structure: Any, data: Dataset) -> Any:
    """A `PanelNetwork` in place of a default search that must choose among features."""
    if not isinstance(structure, CompactSearch):
        return structure
    most = structure.space.max_features
    chooses = structure.space.search == "features" if most is None else most < data.X.shape[1]
    return PanelNetwork(structure, most) if chooses else structure
