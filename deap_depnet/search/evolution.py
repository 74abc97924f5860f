"""`evolve`: the loop with stopping rules, callbacks and checkpoints."""

import hashlib
import random
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from deap import base

from deap_depnet.errors import InputError
from deap_depnet.genome import bits_of
from deap_depnet.runtime import store as stores
from deap_depnet.runtime.cores import one_core
from deap_depnet.runtime.states import stored
from deap_depnet.runtime.store import Checkpoint, Identity, Store, open_store
from deap_depnet.search import migration
from deap_depnet.search.loop import Evolution, Loop
from deap_depnet.search.snapshots import restore, take_snapshot
from deap_depnet.validation import Amount, Checked, Whole, checked

_OPERATORS = ("individual", "population", "select", "mate", "mutate", "survive", "evaluate")


@stored("limits")
@dataclass(frozen=True)
class _Limits(Checked):
    generations: Whole
    patience: Whole | None
    target: float | None
    max_evaluations: Whole | None

    def first_met(self, run: Evolution) -> str | None:
        fitness = run.best.fitness
        if self.target is not None and fitness.wvalues[0] >= self.target * fitness.weights[0]:
            return "target"
        progress = {
            "generations": run.generation,
            "patience": run.generation - run.improved_at,
            "max_evaluations": run.evaluations,
        }
        for name, reached in progress.items():
            if (limit := getattr(self, name)) is not None and reached >= limit:
                return name
        return None

    def require_no_lower(self, earlier: "_Limits", run: Evolution) -> None:
        """The saved search may have passed the point at which a lower limit would end it."""
        for name, limit in vars(self).items():
            before = getattr(earlier, name)
            sign = run.best.fitness.weights[0] if name == "target" else 1
            if limit is not None and (before is None or limit * sign < before * sign):
                raise InputError(
                    f"the checkpoint holds a search with {name}: {before}, now {limit}; a limit "
                    "can be raised but not lowered, so choose another folder"
                )


@checked
def evolve(
    toolbox: base.Toolbox,
    population: Any = 100,
    generations: Whole = 20,
    *,
    elite: Whole | None = None,
    patience: Whole | None = None,
    target: float | None = None,
    max_evaluations: Whole | None = None,
    max_seconds: Amount | None = None,
    callbacks: Iterable[Callable[[Evolution], object]] = (),
    stats: Any = None,
    halloffame: Any = None,
    checkpoint: Checkpoint = None,
) -> Evolution:
    """Select, mate every pair, mutate every child, evaluate, and repeat.

    Args:
        toolbox: Any DEAP toolbox for binary individuals. If it has a `survive` entry, such as
            `tools.selNSGA2`, that picks each generation from parents and children.
        population: A size, or the individuals to start from. They are copied and scored anew.
        generations: Stop after so many, not counting the first population.
        elite: How many of the best pass unchanged to the next generation. By default one, or
            none if there is a `survive`.
        patience: Stop once the best has not improved for so many generations.
        target: Stop once the best fitness has reached this.
        max_evaluations: Stop once so many chromosomes have been scored.
        max_seconds: Stop once this call has taken so long.
        callbacks: Each gets the `Evolution` after every generation, and stops it by returning True.
        stats: DEAP's `Statistics` or `MultiStatistics`, for the logbook.
        halloffame: DEAP's `HallOfFame` or `ParetoFront`, which is kept up to date.
        checkpoint: A folder. The same call resumes from it, and one with higher limits goes on.
    """
    if not isinstance(population, Sequence):
        population = _size(population)
    loop = Loop(toolbox, population, elite, stats, halloffame)
    limits, callbacks = _Limits(generations, patience, target, max_evaluations), list(callbacks)
    started = saved_at = time.monotonic()

    def reason_to_stop(run: Evolution) -> str | None:
        late = max_seconds is not None and time.monotonic() - started >= max_seconds
        run.stopped_by = limits.first_met(run) or ("max_seconds" if late else None)
        answers = [callback(run) for callback in callbacks]
        asked = any(answer is True or answer is np.True_ for answer in answers)
        return run.stopped_by or ("callback" if asked else None)

    with open_store(checkpoint, _identity(loop), migration.restate) as store, one_core():
        undrawn = random.getstate()
        run = _resumed(loop, limits, store) if store else None
        if run is not None and run.stopped_by == "callback":
            run.stopped_by = reason_to_stop(run)  # only they can tell if they would still stop it
        elif run is not None:
            run.stopped_by = limits.first_met(run)
        while run is None or run.stopped_by is None:
            if run is None:
                run = loop.start()
            else:
                loop.advance(run)
            run.stopped_by = reason_to_stop(run)
            due = run.stopped_by or time.monotonic() - saved_at >= stores.SAVE_EVERY_SECONDS
            if store and due:
                # DEAP's own operators draw from the global state. If none did, it is left alone.
                snapshot = take_snapshot(loop, run, global_random=random.getstate() != undrawn)
                store.save("evolution", (limits, snapshot))
                saved_at = time.monotonic()
    if hasattr(toolbox, "evaluator"):
        toolbox.evaluator.require_score(run.best)
    return run


@checked
def _size(population: Whole) -> int:
    return population


def _identity(loop: Loop) -> Identity:
    """The toolbox's arguments, and whichever operators the user has registered since."""
    toolbox, start = loop.toolbox, None
    if not isinstance(loop.population, int):
        start = hashlib.sha256(np.array(list(map(bits_of, loop.population))).tobytes()).hexdigest()
    ours = getattr(toolbox, "made_with", {})
    entries = {name: getattr(toolbox, name, None) for name in _OPERATORS}
    return {
        **getattr(toolbox, "settings", {}),
        "operators": {name: own for name, own in entries.items() if own is not ours.get(name)},
        "population": loop.size,
        "start": start,
        "elite": loop.elite_count,
    }


def _resumed(loop: Loop, limits: _Limits, store: Store) -> Evolution | None:
    earlier, snapshot = store.load("evolution") or (None, migration.snapshot(loop, store))
    if snapshot is None:
        return None
    run = restore(loop, snapshot)
    if earlier is None:
        stated: Any = store.version_1_identity()
        earlier = _Limits(**{name: stated.get(name) for name in vars(limits)})
    limits.require_no_lower(earlier, run)
    return run
