"""The one evolution loop."""

import heapq
import os
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
from deap import base, tools

from deap_depnet.errors import InputError, require_count
from deap_depnet.genome import bits_of
from deap_depnet.operators.selection import first_objective
from deap_depnet.runtime.threads import raise_if_stopped
from deap_depnet.search.checkpoints import RunFolder, open_run
from deap_depnet.search.evaluator import Evaluator, unwrap
from deap_depnet.search.savers import FolderSaver, Saver
from deap_depnet.search.snapshots import Evolution, Snapshots, fingerprint


def evolve(
    toolbox: base.Toolbox,
    population: int | Sequence[Any] = 100,
    generations: int = 20,
    *,
    elite: int = 1,
    patience: int | None = None,
    target: float | None = None,
    max_evaluations: int | None = None,
    max_seconds: float | None = None,
    callbacks: Iterable[Callable[[Evolution], object]] = (),
    stats: Any = None,
    halloffame: Any = None,
    checkpoint: str | os.PathLike[str] | RunFolder | Saver | None = None,
) -> Evolution:
    """Select, mate every pair, mutate every child, evaluate, and repeat.

    `population` is a size, or the individuals to start from. The `elite` best pass unchanged to
    the next generation. If the toolbox has a `survive` entry, such as `tools.selNSGA2`, it picks
    the next generation from parents and children instead.

    After each generation the search stops if the best has not improved for `patience`
    generations, has reached `target`, or a budget is spent, or if a callback returns True.
    `stats` and `halloffame` are DEAP's. With a `checkpoint` folder, the same call resumes.
    """
    size = len(population) if isinstance(population, Sequence) else population
    check_sizes(size, generations, elite)
    rules = _Rules(generations, patience, target, max_evaluations, max_seconds)
    callbacks = list(callbacks)

    with ExitStack() as stack:
        if isinstance(checkpoint, str | os.PathLike):
            settings = getattr(toolbox, "settings", {}) | vars(rules)
            settings |= {"population": size, "elite": elite, "start": fingerprint(population)}
            checkpoint = stack.enter_context(open_run(checkpoint, settings))
        saver = FolderSaver(checkpoint) if isinstance(checkpoint, RunFolder) else checkpoint
        snapshots = Snapshots(toolbox, halloffame)
        saved = saver.load() if saver else None
        run = snapshots.restore(saved) if saved else None
        started = time.monotonic() - (run.seconds if run else 0)

        while run is None or run.stopped_by is None:
            raise_if_stopped()
            if run is None:
                run = Evolution([], None, tools.Logbook())
                if isinstance(population, Sequence):
                    born = list(map(toolbox.clone, population))
                else:
                    born = toolbox.population(n=size)
                count = _evaluate(toolbox, born)
                run.population = _survivors(toolbox, born, size)
            else:
                run.generation += 1
                count, born = _next_generation(toolbox, run, elite)
            _record(toolbox, run, born, count, stats)
            if halloffame is not None:
                halloffame.update(born)
            run.seconds = time.monotonic() - started
            run.stopped_by = rules.first_met(run)
            answers = [callback(run) for callback in callbacks]
            if any(answer is True or answer is np.True_ for answer in answers):
                run.stopped_by = run.stopped_by or "callback"
            if saver and saver.due(finished=run.stopped_by is not None):
                saver.save(snapshots.take(run))
        return run


def check_sizes(population: int, generations: int, elite: int = 0) -> None:
    require_count("population", population, minimum=2)
    require_count("generations", generations, minimum=0)
    require_count("elite", elite, minimum=0)
    if elite >= population:
        raise InputError(f"elite ({elite}) must be smaller than the population ({population})")


@dataclass(frozen=True)
class _Rules:
    generations: int
    patience: int | None
    target: float | None
    max_evaluations: int | None
    max_seconds: float | None

    def first_met(self, run: Evolution) -> str | None:
        fitness = run.best.fitness
        if self.target is not None and fitness.wvalues[0] >= self.target * fitness.weights[0]:
            return "target"
        progress = {
            "generations": run.generation,
            "patience": run.generation - run.improved_at,
            "max_evaluations": run.evaluations,
            "max_seconds": run.seconds,
        }
        for name, reached in progress.items():
            if (limit := getattr(self, name)) is not None and reached >= limit:
                return name
        return None


def _next_generation(toolbox: base.Toolbox, run: Evolution, elite: int) -> tuple[int, list[Any]]:
    """Replace the population. Returns the number of evaluations, and the children."""
    parents, size = run.population, len(run.population)
    count = size if hasattr(toolbox, "survive") else size - elite
    children = list(map(toolbox.clone, toolbox.select(parents, count)))
    # Not DEAP's varAnd, which would draw from the user's global random state.
    for k in range(1, count, 2):
        children[k - 1], children[k] = toolbox.mate(children[k - 1], children[k])
    for k in range(count):
        (children[k],) = toolbox.mutate(children[k])
        del children[k].fitness.values
    evaluations = _evaluate(toolbox, children)
    if hasattr(toolbox, "survive"):
        run.population = _survivors(toolbox, parents + children, size)
    else:
        run.population = heapq.nlargest(elite, parents, key=_weighted) + children
    return evaluations, children


def _survivors(toolbox: base.Toolbox, candidates: list[Any], size: int) -> list[Any]:
    return toolbox.survive(candidates, size) if hasattr(toolbox, "survive") else candidates


def _weighted(individual: Any) -> tuple[float, ...]:
    return individual.fitness.wvalues


def _evaluate(toolbox: base.Toolbox, individuals: list[Any]) -> int:
    """Give a fitness to those without one, and return how many had to be scored."""
    pending = [individual for individual in individuals if not individual.fitness.valid]
    evaluator, mapper = getattr(toolbox, "evaluator", None), unwrap(toolbox.map)
    before = evaluator.evaluations if evaluator else 0
    ours = isinstance(evaluator, Evaluator) and unwrap(toolbox.evaluate) is evaluator
    if evaluator and ours:
        # The cache and the batching stay in front of a map that the user has registered.
        fitnesses = evaluator.evaluate(pending, None if mapper == evaluator.map else mapper)
    else:
        fitnesses = toolbox.map(toolbox.evaluate, pending)
    for individual, values in zip(pending, fitnesses, strict=True):
        individual.fitness.values = values
    return evaluator.evaluations - before if evaluator and ours else len(pending)


def _record(toolbox: base.Toolbox, run: Evolution, born: list[Any], count: int, stats: Any) -> None:
    champion = max(born, key=_weighted)
    if run.best is None or _weighted(champion) > _weighted(run.best):
        run.best, run.improved_at = toolbox.clone(champion), run.generation
    run.evaluations += count
    values = first_objective(run.population) / champion.fitness.weights[0]
    bits = np.concatenate(list(map(bits_of, run.population)))
    entry = {
        "gen": run.generation,
        "nevals": count,
        "max": float(values.max()),
        "avg": float(values.mean()),
        "min": float(values.min()),
        "size": int(np.count_nonzero(bits)) / len(values),
        **(stats.compile(run.population) if stats else {}),
    }
    run.logbook.header = list(entry)
    run.logbook.record(**entry)
