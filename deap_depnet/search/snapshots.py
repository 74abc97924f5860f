"""The state of a search, and its conversion to and from a checkpoint."""

import hashlib
import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from deap import base, tools

from deap_depnet.genome import bits_of, flip
from deap_depnet.search.checkpoints import State


@dataclass
class Evolution:
    """A search so far: what callbacks see, and what `evolve` returns.

    `best` is the fittest individual ever seen. Its fitness is a search score: it was chosen for
    being high, so it overstates the accuracy on new participants. `stopped_by` is the name of
    the rule that ended the search.
    """

    population: list[Any]
    best: Any
    logbook: tools.Logbook
    generation: int = 0
    improved_at: int = 0
    evaluations: int = 0
    seconds: float = 0.0
    stopped_by: str | None = None


_COUNTERS = ("generation", "improved_at", "evaluations", "seconds", "stopped_by")


def fingerprint(population: int | Sequence[Any]) -> str | None:
    """Tells one given starting population from another."""
    if not isinstance(population, Sequence):
        return None
    return hashlib.sha256(np.array(list(map(bits_of, population))).tobytes()).hexdigest()


class Snapshots:
    """Covers everything that decides the rest of a search, so that a resume changes nothing."""

    def __init__(self, toolbox: base.Toolbox, halloffame: Any) -> None:
        self.toolbox = toolbox
        self.halloffame = halloffame
        self.global_random_at_start: Any = random.getstate()

    def take(self, run: Evolution) -> State:
        toolbox = self.toolbox
        # DEAP's own operators draw from the global state. If nothing did, it is left alone.
        drawn = random.getstate() != self.global_random_at_start
        return {
            **{name: getattr(run, name) for name in _COUNTERS},
            "population": _pack(run.population),
            "best": _pack([run.best]),
            "halloffame": _pack(list(self.halloffame)) if self.halloffame else None,
            "logbook": _pack_logbook(run.logbook),
            "rng": toolbox.rng.bit_generator.state if hasattr(toolbox, "rng") else None,
            "global_random": random.getstate() if drawn else None,
            "evaluator": toolbox.evaluator.state() if hasattr(toolbox, "evaluator") else None,
        }

    def restore(self, state: State) -> Evolution:
        toolbox = self.toolbox
        template = toolbox.individual()
        run = Evolution(
            self._unpack(state["population"], template),
            self._unpack(state["best"], template)[0],
            _unpack_logbook(state["logbook"]),
            **{name: state[name] for name in _COUNTERS},
        )
        if self.halloffame is not None and state["halloffame"]:
            self.halloffame.clear()
            # `insert` puts a newcomer ahead of its equals.
            for individual in reversed(self._unpack(state["halloffame"], template)):
                self.halloffame.insert(individual)
        if state["rng"]:
            toolbox.rng.bit_generator.state = state["rng"]
        if state["global_random"]:
            version, words, gaussian = state["global_random"]
            random.setstate((version, tuple(words), gaussian))
            self.global_random_at_start = None
        if state["evaluator"]:
            toolbox.evaluator.restore(state["evaluator"])
        return run

    def _unpack(self, packed: State, template: Any) -> list[Any]:
        rows = np.unpackbits(packed["bits"], axis=1, count=len(template)).view(bool)
        individuals = [self.toolbox.clone(template) for _ in rows]
        for individual, bits, wvalues, crowding in zip(
            individuals, rows, packed["wvalues"].tolist(), packed["crowding"].tolist(), strict=True
        ):
            flip(individual, bits ^ bits_of(template))
            individual.fitness.wvalues = tuple(wvalues)
            if not np.isnan(crowding):
                individual.fitness.crowding_dist = crowding
        return individuals


def _pack(individuals: list[Any]) -> State:
    fitnesses = [individual.fitness for individual in individuals]
    return {
        "bits": np.packbits(np.array(list(map(bits_of, individuals))), axis=1),
        "wvalues": np.array([fitness.wvalues for fitness in fitnesses]),
        "crowding": np.array([getattr(fitness, "crowding_dist", np.nan) for fitness in fitnesses]),
    }


def _pack_logbook(logbook: tools.Logbook) -> State:
    chapters = {name: _pack_logbook(chapter) for name, chapter in logbook.chapters.items()}
    return {"header": logbook.header, "entries": list(logbook), "chapters": chapters}


def _unpack_logbook(packed: State) -> tools.Logbook:
    logbook = tools.Logbook()
    logbook.header = packed["header"]
    logbook.extend(packed["entries"])
    logbook.chapters.update({k: _unpack_logbook(v) for k, v in packed["chapters"].items()})
    return logbook
