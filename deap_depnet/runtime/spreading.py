"""Spread calls over SCOOP's workers if its launcher started us, and else over threads."""

import os
import platform
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from deap_depnet.runtime import scoop_map
from deap_depnet.runtime.threads import in_worker_thread, map_in_threads, thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")


def worker_count(threads: int | None) -> int:
    """How many calls `spread` can run at once. Work that is already spread is not spread again."""
    if in_worker_thread() or scoop_map.in_task():
        return 1
    return scoop_map.launched_workers() or thread_count(threads)


def worker_name() -> str:
    """Under SCOOP a worker is a process, and otherwise a thread."""
    process = f"{platform.node()}:{os.getpid()}"
    return process if scoop_map.launched_workers() else f"{process}:{threading.get_ident()}"


def spread(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int | None
) -> Iterator[Result]:
    """Results in order. `function` must be pure, since SCOOP may call it twice on one item."""
    workers = worker_count(threads)
    if workers == 1 or len(items) == 1:
        return map(function, items)
    if scoop_map.launched_workers():
        return scoop_map.map_on_workers(function, items)
    return map_in_threads(function, items, workers)
