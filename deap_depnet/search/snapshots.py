"""A search's state as a value that can be saved: everything that decides the rest of it."""

import random
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from deap import tools

from deap_depnet.genome import bits_of, flip
from deap_depnet.runtime.states import stored
from deap_depnet.search.evaluator import Cache
from deap_depnet.search.loop import Evolution, Loop

COUNTERS = ("generation", "improved_at", "evaluations", "seconds", "stopped_by")


@stored("individuals")
class Individuals(NamedTuple):
    """Packed bits, and the attributes of each individual and of its fitness."""

    bits: np.ndarray
    attributes: list[dict[str, Any]]
    fitnesses: list[dict[str, Any]]


@stored("logbook")
class Log(NamedTuple):
    header: list[str] | None
    entries: list[dict[str, Any]]
    chapters: dict[str, "Log"]


@stored("search")
@dataclass(frozen=True)
class Snapshot:
    """`counters` are those of `Evolution`, and `rng` is the state of the toolbox's generator."""

    counters: dict[str, Any]
    population: Individuals
    best: Individuals
    halloffame: Individuals | None
    logbook: Log
    rng: dict[str, Any] | None
    cache: Cache | None
    global_random: tuple[Any, ...] | None = None


def take_snapshot(loop: Loop, run: Evolution, global_random: bool = False) -> Snapshot:
    toolbox = loop.toolbox
    return Snapshot(
        {name: getattr(run, name) for name in COUNTERS},
        _pack(run.population),
        _pack([run.best]),
        _pack(list(loop.halloffame)) if loop.halloffame else None,
        _pack_logbook(run.logbook),
        toolbox.rng.bit_generator.state if hasattr(toolbox, "rng") else None,
        toolbox.evaluator.state() if hasattr(toolbox, "evaluator") else None,
        random.getstate() if global_random else None,
    )


def restore(loop: Loop, snapshot: Snapshot) -> Evolution:
    """The search as it was. The toolbox's generator and cache and the hall of fame go back too."""
    toolbox = loop.toolbox
    run = Evolution(
        unpack(loop, snapshot.population),
        unpack(loop, snapshot.best)[0],
        _unpack_logbook(snapshot.logbook),
        **snapshot.counters,
    )
    if loop.halloffame is not None and snapshot.halloffame:
        loop.halloffame.clear()
        # `insert` puts a newcomer ahead of its equals.
        for individual in reversed(unpack(loop, snapshot.halloffame)):
            loop.halloffame.insert(individual)
    if snapshot.rng:
        toolbox.rng.bit_generator.state = snapshot.rng
    if snapshot.cache:
        toolbox.evaluator.restore(snapshot.cache)
    if snapshot.global_random:
        random.setstate(snapshot.global_random)
    return run


def unpack(loop: Loop, packed: Individuals) -> list[Any]:
    """Individuals of the class that the search started with."""
    toolbox, start = loop.toolbox, loop.population
    template = toolbox.population(n=1)[0] if isinstance(start, int) else start[0]
    rows = np.unpackbits(packed.bits, axis=1, count=len(template)).view(bool)
    individuals = []
    for bits, attributes, fitness in zip(rows, packed.attributes, packed.fitnesses, strict=True):
        individual = toolbox.clone(template)
        flip(individual, bits ^ bits_of(template))
        vars(individual).update(attributes)
        vars(individual.fitness).update(fitness)
        individuals.append(individual)
    return individuals


def _pack(individuals: list[Any]) -> Individuals:
    return Individuals(
        np.packbits(np.array(list(map(bits_of, individuals))), axis=1),
        [
            {k: v for k, v in vars(one).items() if k not in ("bits", "fitness")}
            for one in individuals
        ],
        [dict(vars(one.fitness)) for one in individuals],
    )


def _pack_logbook(logbook: tools.Logbook) -> Log:
    chapters = {name: _pack_logbook(chapter) for name, chapter in logbook.chapters.items()}
    return Log(logbook.header, list(logbook), chapters)


def _unpack_logbook(log: Log) -> tools.Logbook:
    logbook = tools.Logbook()
    logbook.header = log.header
    logbook.extend(log.entries)
    logbook.chapters.update({name: _unpack_logbook(own) for name, own in log.chapters.items()})
    return logbook
