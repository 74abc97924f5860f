"""The stage of a `Pipeline` that selects whole sets of features."""

from typing import Any

from deap import base

from deap_depnet.estimators.choices import Outcome
from deap_depnet.estimators.searches import Search, Searches, Steps
from deap_depnet.search import Evolution
from deap_depnet.search.sets import set_toolbox
from deap_depnet.training import Trainer


class SetSearch(Search):
    """A stage for `Pipeline`'s `selection` that chooses whole feature sets, such as sensors.

    `population` and `generations` go to `evolve`, and the `options` to `set_toolbox`.
    """

    factory = set_toolbox
    elite = 1

    def __init__(self, *, population: int = 30, generations: int = 15, **options: Any) -> None:
        super().__init__(options, population=population, generations=generations)

    def select(self, trainer: Trainer, searches: Searches) -> Steps[Outcome]:
        return self.run(trainer, searches)

    def conclude(self, toolbox: base.Toolbox, run: Evolution) -> Outcome:
        return Outcome.of(run, toolbox.features(run.best))
