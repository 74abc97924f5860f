"""Give code that draws from the global generators, as DEAP's operators do, a stream of its own.

Threads take turns with the generators. A thread gives up its turn while it waits for a fitness,
which is where the time goes.
"""

import random
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

_turn = threading.RLock()
# The states to put back, while this thread has its turn.
_outside: ContextVar[Any] = ContextVar("outside", default=None)


@contextmanager
def private_random(seed: Sequence[int]) -> Iterator[None]:
    """Inside, `random` and `numpy.random` follow the `seed` alone. Then they are put back."""
    with _turn:
        token = _outside.set(_states())
        try:
            random.seed(str(seed))
            np.random.seed([own % 2**32 for own in seed])  # noqa: NPY002
            yield
        finally:
            _restore(_outside.get())
            _outside.reset(token)


@contextmanager
def without_random() -> Iterator[None]:
    """Let other threads have the generators during work that does not draw from them."""
    if _outside.get() is None:
        yield
        return
    private = _states()
    _restore(_outside.get())
    _outside.set(None)
    _turn.release()
    try:
        yield
    finally:
        _turn.acquire()
        _outside.set(_states())
        _restore(private)


def _states() -> tuple[Any, Any]:
    return random.getstate(), np.random.get_state()  # noqa: NPY002


def _restore(states: tuple[Any, Any]) -> None:
    random.setstate(states[0])
    np.random.set_state(states[1])  # noqa: NPY002
