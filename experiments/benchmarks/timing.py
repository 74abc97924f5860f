"""Timing of rivals side by side."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np


class Timing(NamedTuple):
    """The median seconds of a call, how much longer the first call took, and what it returned."""

    seconds: float
    warm_up: float
    result: Any


def race(rivals: Mapping[str, Callable[[], Any]], rounds: int) -> dict[str, Timing]:
    """Calls take turns, so that a change in the machine's speed falls on all of them."""
    times: dict[str, list[float]] = {name: [] for name in rivals}
    results = {}
    for _ in range(rounds + 1):
        for name, call in rivals.items():
            started = time.perf_counter()
            results[name] = call()
            times[name].append(time.perf_counter() - started)
    medians = {name: float(np.median(own[1:])) for name, own in times.items()}
    return {k: Timing(m, max(times[k][0] - m, 0), results[k]) for k, m in medians.items()}


@contextmanager
def one_core() -> Iterator[None]:
    """Threads started inside, such as JAX's, are held to that core too."""
    from threadpoolctl import threadpool_limits

    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        with threadpool_limits(1):
            yield
    finally:
        os.sched_setaffinity(0, allowed)
