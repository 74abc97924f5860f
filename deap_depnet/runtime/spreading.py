"""Spread calls over SCOOP's workers if its launcher started us, and else over threads."""

import os
import platform
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from deap_depnet.runtime import scoop_map
from deap_depnet.runtime.cores import one_core, thread_count
from deap_depnet.runtime.threads import in_worker_thread, map_in_threads

Item = TypeVar("Item")
Result = TypeVar("Result")

# Those who have taken a share of spread work in this program: processes, or else threads.
workers_seen: set[str] = set()


def worker_count(threads: int | None) -> int:
    """How many calls `spread` can run at once. Work that is already spread is not spread again."""
    if in_worker_thread() or scoop_map.in_task():
        return 1
    return scoop_map.launched_workers() or thread_count(threads)


def uses_scoop() -> bool:
    """Whether work that is spread from here goes to other processes."""
    return scoop_map.launched_workers() > 1 and worker_count(None) > 1


def spread(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int | None
) -> Iterator[Result]:
    """Results in order. `function` must be pure, since SCOOP calls it again if a worker dies."""
    call, workers = partial(_call, function), worker_count(threads)
    if workers == 1 or len(items) == 1:
        return (call(item)[1] for item in items)
    if uses_scoop():
        return map(_note_worker, scoop_map.map_on_workers(call, items))
    return map(_note_worker, map_in_threads(call, items, workers))


def _call(function: Callable[[Item], Result], item: Item) -> tuple[str, Result]:
    with one_core():
        return f"{platform.node()}:{os.getpid()}:{threading.get_ident()}", function(item)


def _note_worker(outcome: tuple[str, Result]) -> Result:
    workers_seen.add(outcome[0])
    return outcome[1]
