"""Run long tasks, such as the folds of a nested evaluation, in short slices.

A task keeps its progress in a `Journal`. When its slice is up it pauses, and the journal goes back
to the process that owns the run's folder, to be saved and sent out again. The task then runs from
its top, and every step in the journal returns at once. So workers need no shared disk, SCOOP sees
only short calls, and a killed run loses one slice.
"""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Any

from deap_depnet.runtime.parcels import Parcel
from deap_depnet.runtime.spreading import spread, worker_count, worker_name
from deap_depnet.search.checkpoints import RunFolder, State

# Once the origin has idled for two seconds, SCOOP sends running tasks out again.
SLICE_SECONDS = 1.5
# Enough to keep workers busy, and few enough that journals do not fill memory.
_TASKS_A_WORKER = 8


class _Pause(BaseException):
    """The slice is up. Not an `Exception`, so that nothing on the way mistakes it for a failure."""


class Journal:
    """A task's finished steps, and its search so far. With no `seconds` it never pauses."""

    def __init__(self, entries: State | None = None, seconds: float = float("inf")) -> None:
        self.entries = dict(entries or {})
        self.deadline = time.monotonic() + seconds
        self.fraction = 0.0
        self._advanced = False
        self._step = ""

    def step(self, name: str, compute: Callable[[], Any]) -> Any:
        """What `compute` returned, now or in an earlier slice. It must fit in a checkpoint."""
        if name not in self.entries:
            if self._advanced and time.monotonic() > self.deadline:
                raise _Pause
            self._step = name
            self.entries[name] = compute()
            self.entries.pop(f"search in {name}", None)
            self._advanced = True
        return self.entries[name]

    def advance(self, fraction: float) -> None:
        """Note how much of the task is done."""
        self.fraction = max(self.fraction, fraction)

    # These three make it a `Saver`, for one call of `evolve` inside each step.

    def load(self) -> State | None:
        return self.entries.get(f"search in {self._step}")

    def due(self, finished: bool) -> bool:
        return not finished and time.monotonic() > self.deadline

    def save(self, state: State) -> None:
        self.entries[f"search in {self._step}"] = state
        raise _Pause


Task = Callable[[Any, Journal], State]


@dataclass
class Runner:
    """Where tasks run and are saved. `progress` is told how many are done, and of how many."""

    threads: int | None = None
    folder: RunFolder | None = None
    progress: Callable[[float, int], object] = lambda done, total: None
    workers: set[str] = field(default_factory=set)
    prefix: str = ""

    def part(self, name: str, progress: Callable[[float, int], object]) -> "Runner":
        """A runner for one part of a larger job, which shares the folder."""
        return replace(self, prefix=f"{self.prefix}{name}-", progress=progress)

    def run(self, tasks: Mapping[str, Task], shared: Any) -> dict[str, State]:
        """Call each `task(shared, journal)` to its end. The names become file names."""
        parcel = Parcel(shared)
        results: dict[str, State] = {}
        journals: dict[str, State] = {}
        fractions: dict[str, float] = {}
        waiting = self._unfinished(tasks, results)
        room = _TASKS_A_WORKER * worker_count(self.threads)
        while True:
            journals.update(islice(waiting, room - len(journals)))
            self.progress(len(results) + sum(fractions.values()), len(tasks))
            if not journals:
                return {name: results[name] for name in tasks}
            slices = [(tasks[name], entries) for name, entries in journals.items()]
            outcomes = spread(partial(_run_slice, parcel.for_workers()), slices, self.threads)
            for name, (worker, fraction, state) in zip(list(journals), outcomes, strict=True):
                # A lone task runs in the caller, which is no worker if others did any work.
                if len(slices) > 1 or not self.workers:
                    self.workers.add(worker)
                if self.folder:
                    self.folder.save(self.prefix + name, state)
                if "result" in state:
                    results[name] = state["result"]
                    del journals[name]
                    fractions.pop(name, None)
                else:
                    journals[name], fractions[name] = (
                        state["journal"],
                        max(fraction, fractions.get(name, 0)),
                    )
                self.progress(len(results) + sum(fractions.values()), len(tasks))

    def _unfinished(
        self, tasks: Mapping[str, Task], results: dict[str, State]
    ) -> Iterator[tuple[str, State]]:
        """The tasks left to do, with their journals. Saved results go into `results` at once."""
        saved = {
            name: (self.folder and self.folder.load(self.prefix + name)) or {} for name in tasks
        }
        results.update({k: state["result"] for k, state in saved.items() if "result" in state})
        return iter([(k, saved[k].get("journal", {})) for k in tasks if k not in results])


def _run_slice(parcel: Parcel[Any], work: tuple[Task, State]) -> tuple[str, float, State]:
    task, entries = work
    journal = Journal(entries, SLICE_SECONDS)
    try:
        state = {"result": task(parcel.open(), journal)}
    except _Pause:
        state = {"journal": journal.entries}
    return worker_name(), journal.fraction, state
