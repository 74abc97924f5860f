"""Run long tasks, such as the folds of an evaluation, and save their progress.

A task is a generator. It starts from a state, or None, and yields whenever it could be stopped.
A thread runs it to its end and saves as it goes. A SCOOP worker has no disk in common with the
first host, so it hands the state back every few seconds, to be saved and sent out again.
"""

import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from deap_depnet.runtime import store as stores
from deap_depnet.runtime.parcels import Parcel
from deap_depnet.runtime.spreading import spread, uses_scoop, worker_count
from deap_depnet.runtime.states import stored
from deap_depnet.runtime.store import Store

# Enough to keep SCOOP's workers busy, and few enough that their states do not fill memory.
_TASKS_A_WORKER = 8


class Step(NamedTuple):
    """The share of a task that is `done`, which is 1 in its last step alone, and its state."""

    done: float
    state: Callable[[], Any]


@stored("task")
class Saved(NamedTuple):
    done: float
    state: Any


Task = Callable[[Any, Any], Iterator[Step]]
Progress = Callable[[float, int], object]


def run_tasks(
    tasks: Mapping[str, Task], shared: Any, store: Store | None, progress: Progress | None = None
) -> dict[str, Any]:
    """The last state of each `task(shared, state)`. The names become file names."""
    saved = {name: (store and store.load(name)) or Saved(0, None) for name in tasks}
    shares = {name: own.done for name, own in saved.items()}

    def report(name: str, done: float) -> None:
        shares[name] = max(done, shares[name])
        if progress:
            progress(sum(shares.values()), len(tasks))

    def keep(name: str, reached: Saved) -> None:
        saved[name] = reached
        if store:
            store.save(name, reached)
        report(name, reached.done)

    def finish_here(name: str) -> None:
        for reached in _stops(tasks[name](shared, saved[name].state), partial(report, name)):
            keep(name, reached)

    report(next(iter(tasks)), 0)
    parcel = Parcel(shared)
    while waiting := [name for name in tasks if saved[name].done < 1]:
        if uses_scoop() and len(waiting) > 1:
            names = waiting[: _TASKS_A_WORKER * worker_count(None)]
            work = [(tasks[name], saved[name].state) for name in names]
            outcomes = spread(partial(_next_stop, parcel.for_workers()), work, None)
            for name, reached in zip(names, outcomes, strict=True):
                keep(name, reached)
        else:
            list(spread(finish_here, waiting, None))
    return {name: own.state for name, own in saved.items()}


def _stops(steps: Iterator[Step], report: Callable[[float], object]) -> Iterator[Saved]:
    """The state every few seconds, and at the end."""
    last = time.monotonic()
    for step in steps:
        if step.done == 1 or time.monotonic() - last >= stores.SAVE_EVERY_SECONDS:
            yield Saved(step.done, step.state())
            last = time.monotonic()
        else:
            report(step.done)


def _next_stop(parcel: Parcel[Any], work: tuple[Task, Any]) -> Saved:
    task, state = work
    return next(_stops(task(parcel.open(), state), lambda done: None))
