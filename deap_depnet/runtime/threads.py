"""Work in threads that Ctrl-C can stop, even in the middle of compiled code."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")

_NEVER_SET = np.zeros(1, dtype=np.uint8)
_this_thread = threading.local()


def stop_flag() -> np.ndarray:
    """One byte, which becomes 1 when this thread's work is no longer wanted."""
    return getattr(_this_thread, "flag", _NEVER_SET)


def in_worker_thread() -> bool:
    return stop_flag() is not _NEVER_SET


def raise_if_stopped() -> None:
    if stop_flag()[0]:
        raise CancelledError


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Threads last, so that their scratch memory is reused. A forked process needs its own."""
    return ThreadPoolExecutor(threads, thread_name_prefix="depnet")


def map_in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """Results in order. If the caller is interrupted or a call fails, the rest are stopped."""
    flag = np.zeros(1, dtype=np.uint8)

    def run(item: Item) -> Result:
        _this_thread.flag = flag
        raise_if_stopped()
        return function(item)

    futures = []
    try:
        for item in items:
            futures.append(_pool(threads, os.getpid()).submit(run, item))
        for future in futures:
            yield future.result()
    finally:
        flag[0] = 1
        wait([future for future in futures if not future.cancel()])
