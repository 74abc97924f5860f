"""The one evolution loop: `start` makes a search's state, and `advance` adds a generation."""

import heapq
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from deap import base, tools

from deap_depnet.errors import InputError
from deap_depnet.genome import bits_of
from deap_depnet.operators.selection import first_objective
from deap_depnet.runtime.threads import raise_if_stopped
from deap_depnet.search.evaluator import unwrap


@dataclass
class Evolution:
    """A search so far: what callbacks see, and what `evolve` returns.

    Attributes:
        population: The latest generation.
        best: The fittest individual ever seen. Its fitness is a search score: it was chosen for
            being high, so it overstates the accuracy on new participants.
        logbook: DEAP's `Logbook`. Each generation has "gen", "nevals", the "max", "avg" and "min"
            of the first objective, and "size", the mean number of set bits.
        generation: How many have followed the first population.
        improved_at: The generation in which `best` was born.
        evaluations: How many chromosomes were scored, not counting those found in the cache.
        seconds: The time spent in generations, including any before a resume.
        stopped_by: The name of the limit that ended the search, or "callback".
    """

    population: list[Any]
    best: Any = None
    logbook: tools.Logbook = field(default_factory=tools.Logbook)
    generation: int = 0
    improved_at: int = 0
    evaluations: int = 0
    seconds: float = 0.0
    stopped_by: str | None = None


@dataclass(frozen=True)
class Loop:
    """The fields are the arguments of `evolve`."""

    toolbox: base.Toolbox
    population: int | Sequence[Any]
    elite: int | None = None
    stats: Any = None
    halloffame: Any = None

    def __post_init__(self) -> None:
        if self.size < 2 or (self.elite or 0) >= self.size:
            raise InputError(f"a population of {self.size} must be at least 2, and above elite")

    @property
    def size(self) -> int:
        return self.population if isinstance(self.population, int) else len(self.population)

    @property
    def elite_count(self) -> int:
        """Unless it is given: one, or none where `survive` can keep the best."""
        return int(not hasattr(self.toolbox, "survive")) if self.elite is None else self.elite

    def start(self) -> Evolution:
        toolbox, started = self.toolbox, time.monotonic()
        if isinstance(self.population, int):
            born = toolbox.population(n=self.population)
        else:
            born = list(map(toolbox.clone, self.population))
        run = Evolution(born, evaluations=self._evaluate(born))
        if hasattr(toolbox, "survive"):
            run.population = toolbox.survive(born, self.size)
        self._record(run, born, run.evaluations, started)
        return run

    def advance(self, run: Evolution) -> None:
        """Select, mate every pair, mutate every child, evaluate, and replace the population."""
        raise_if_stopped()
        toolbox, parents, started = self.toolbox, run.population, time.monotonic()
        survive = getattr(toolbox, "survive", None)
        count = self.size - self.elite_count
        children = list(map(toolbox.clone, toolbox.select(parents, count)))
        # Not DEAP's varAnd, which would draw from the user's global random state.
        for k in range(1, len(children), 2):
            children[k - 1], children[k] = toolbox.mate(children[k - 1], children[k])
        children = [toolbox.mutate(child)[0] for child in children]
        evaluations = self._evaluate(children)
        elite = heapq.nlargest(self.elite_count, parents, key=_weighted)
        if survive:
            others = [one for one in parents if not any(one is best for best in elite)]
            run.population = elite + survive(others + children, count)
        else:
            run.population = elite + children
        run.generation += 1
        run.evaluations += evaluations
        self._record(run, children, evaluations, started)

    def _evaluate(self, individuals: list[Any]) -> int:
        """Score them all, since a score that they came with may be another toolbox's.

        Returns how many were not in the cache.
        """
        toolbox, count = self.toolbox, len(individuals)
        evaluator = getattr(toolbox, "evaluator", None)
        if evaluator and unwrap(toolbox.evaluate) is evaluator:
            # The cache and the batching stay in front of a map that the user has registered.
            mapper, before = unwrap(toolbox.map), evaluator.evaluations
            fitnesses = evaluator.evaluate(individuals, None if mapper == evaluator.map else mapper)
            count = evaluator.evaluations - before
        else:
            if evaluator:
                evaluator.within_bounds(individuals)
            fitnesses = list(toolbox.map(toolbox.evaluate, individuals))
        for individual, values in zip(individuals, fitnesses, strict=True):
            individual.fitness.values = values
        return count

    def _record(self, run: Evolution, born: list[Any], evaluations: int, started: float) -> None:
        champion = max(born, key=_weighted)
        if run.best is None or _weighted(champion) > _weighted(run.best):
            run.best, run.improved_at = self.toolbox.clone(champion), run.generation
        if self.halloffame is not None:
            self.halloffame.update(born)
        values = first_objective(run.population) / champion.fitness.weights[0]
        bits = np.concatenate(list(map(bits_of, run.population)))
        counts = {"gen": run.generation, "nevals": evaluations}
        entry: dict[str, Any] = counts | {
            "max": float(values.max()),
            "avg": float(values.mean()),
            "min": float(values.min()),
            "size": int(np.count_nonzero(bits)) / len(values),
            **(self.stats.compile(run.population) if self.stats else {}),
        }
        run.logbook.header = list(entry)
        # Not `Logbook.record`, which would write our "avg" over that of the user's chapters.
        for name in [name for name, value in entry.items() if isinstance(value, dict)]:
            run.logbook.chapters[name].record(**counts | entry.pop(name))
        run.logbook.append(entry)
        run.seconds += time.monotonic() - started


def _weighted(individual: Any) -> tuple[float, ...]:
    return individual.fitness.wvalues
