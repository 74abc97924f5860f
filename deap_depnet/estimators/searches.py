"""A search as part of a fit: its settings, and its state between generations."""

import inspect
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from functools import partial
from types import SimpleNamespace
from typing import Any, ClassVar, TypeVar

from deap import base

from deap_depnet.estimators.choices import Outcome
from deap_depnet.runtime.global_random import private_random
from deap_depnet.runtime.identity import digest
from deap_depnet.runtime.states import stored
from deap_depnet.search.loop import Evolution, Loop
from deap_depnet.search.snapshots import Snapshot, restore, take_snapshot
from deap_depnet.training import Trainer
from deap_depnet.validation import Checked, Several, Whole, checked_values, require_known

Result = TypeVar("Result")
# Work that yields the share of it that is done wherever it could be stopped, and has a result.
Steps = Generator[float, None, Result]

_FROM_TRAINER = ("data", "folds", "scaling", "engine", "device", "seed")


@stored("searches")
@dataclass
class Searches:
    """The searches of one or more fits, by the digest of their settings and data.

    A fit that is handed them does not repeat those that are `finished`, and goes on with one that
    is `running`. So they serve both to resume, and to share a search among methods.
    """

    finished: dict[str, Outcome] = field(default_factory=dict)
    running: dict[str, Snapshot | Callable[[], Snapshot]] = field(default_factory=dict)

    def saved(self) -> "Searches":
        """A copy that later generations leave unchanged."""
        running = {key: own() if callable(own) else own for key, own in self.running.items()}
        return Searches(dict(self.finished), dict(running))


class Search(SimpleNamespace, Checked):
    """The arguments of `evolve`, and any option of a toolbox's `factory`.

    The pipeline gives the data and hardware, and the options named in `supplied`.
    """

    factory: ClassVar[Callable[..., base.Toolbox]]
    supplied: ClassVar[tuple[str, ...]] = ()

    population: Several
    generations: Whole
    elite: Whole | None

    def __init__(self, options: dict[str, Any], **own: Any) -> None:
        defaults = self._defaults()
        require_known(options, [*own, *defaults])
        options = checked_values(type(self).factory, options)
        super().__init__(**checked_values(type(self), own), **defaults | options)

    def conclude(self, toolbox: base.Toolbox, run: Evolution) -> Outcome:
        """What is kept of the finished search."""
        return Outcome.of(run, toolbox.trainer.data.feature_names)

    def toolbox(self, trainer: Trainer, **supplied: Any) -> base.Toolbox:
        options = {name: getattr(self, name) for name in self._defaults()}
        options |= {name: getattr(trainer, name) for name in _FROM_TRAINER}
        return type(self).factory(**options | supplied)

    def run(self, trainer: Trainer, searches: Searches, **supplied: Any) -> Steps[Outcome]:
        key = digest([self, trainer, supplied])
        if key in searches.finished:
            return searches.finished[key]
        toolbox = self.toolbox(trainer, **supplied)
        loop, saved = Loop(toolbox, self.population, self.elite), searches.saved().running.get(key)
        run = restore(loop, saved) if isinstance(saved, Snapshot) else None
        while run is None or run.generation < self.generations:
            # The user's own selection may be one of DEAP's.
            with private_random([trainer.seed, run.generation + 1 if run else 0]):
                if run is None:
                    run = loop.start()
                else:
                    loop.advance(run)
            searches.running[key] = partial(take_snapshot, loop, run)
            yield (run.generation + 1) / (self.generations + 2)
        toolbox.evaluator.require_score(run.best)
        searches.finished[key] = self.conclude(toolbox, run)
        del searches.running[key]
        return searches.finished[key]

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        given = (*_FROM_TRAINER, *cls.supplied, "threads", "cache_size")
        parameters = inspect.signature(cls.factory).parameters
        return {name: own.default for name, own in parameters.items() if name not in given}
