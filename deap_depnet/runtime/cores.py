"""How many cores our work takes. We share them out among calls, so each call gets one."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController

_threads: ContextVar[int | None] = ContextVar("threads", default=None)


def thread_count(threads: int | None) -> int:
    """None means as many as `using_threads` allows, or else every core that we may use."""
    from joblib import cpu_count

    return threads or _threads.get() or int(cpu_count())


@contextmanager
def using_threads(threads: int | None) -> Iterator[None]:
    """Work that is started inside, and names no number of its own, takes so many threads."""
    token = _threads.set(thread_count(threads))
    try:
        with one_core():
            yield
    finally:
        _threads.reset(token)


def allowed_threads() -> int | None:
    """What `using_threads` allows here, if it is in force."""
    return _threads.get()


@lru_cache(maxsize=1)
def _libraries(modules: int) -> tuple[Any, Any]:
    """Finding the libraries takes milliseconds, so look again only after an import."""
    found = ThreadpoolController()
    return found.select(user_api="blas"), found.select(user_api="openmp")


class _Blas:
    """BLAS has one limit for the whole process, so the last thread to leave lifts it."""

    lock = threading.Lock()
    users = 0
    limits = ExitStack()
    limited: Any = None


@contextmanager
def one_core() -> Iterator[None]:
    """Hold BLAS and OpenMP to one thread, which also keeps their rounding the same."""
    with _Blas.lock:
        blas, openmp = _libraries(len(sys.modules))
        _Blas.users += 1
        if _Blas.limited is not blas:
            _Blas.limited = blas
            _Blas.limits.enter_context(blas.limit(limits=1))
    try:
        with openmp.limit(limits=1):
            yield
    finally:
        with _Blas.lock:
            _Blas.users -= 1
            if not _Blas.users:
                _Blas.limits.close()
                _Blas.limited = None
