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


class _Limits:
    """BLAS has one limit for the whole process, so the last thread to leave lifts it.

    PyTorch has one for each thread, and starts a new thread with the last one set. A thread that
    arrives while another is inside would read 1, so only the first one's count is kept.
    """

    lock = threading.Lock()
    users = 0
    blas = ExitStack()
    blas_libraries: Any = None
    torch_users = 0
    torch_count = 1
    this_thread = threading.local()


@contextmanager
def one_core() -> Iterator[None]:
    """Hold BLAS, OpenMP and PyTorch to one thread, which also keeps their rounding the same."""
    libraries, held = _libraries(len(sys.modules)), getattr(_Limits.this_thread, "held", None)
    if held is libraries:
        yield
        return
    blas, openmp = libraries
    # PyTorch first, since it reads its count from OpenMP.
    with _torch_on_one_thread(), _blas_on_one_thread(blas), openmp.limit(limits=1):
        _Limits.this_thread.held = libraries
        try:
            yield
        finally:
            _Limits.this_thread.held = held


@contextmanager
def _blas_on_one_thread(blas: Any) -> Iterator[None]:
    with _Limits.lock:
        _Limits.users += 1
        if _Limits.blas_libraries is not blas:
            _Limits.blas_libraries = blas
            _Limits.blas.enter_context(blas.limit(limits=1))
    try:
        yield
    finally:
        with _Limits.lock:
            _Limits.users -= 1
            if not _Limits.users:
                _Limits.blas.close()
                _Limits.blas_libraries = None


@contextmanager
def _torch_on_one_thread() -> Iterator[None]:
    torch: Any = sys.modules.get("torch")
    if not hasattr(torch, "set_num_threads"):  # not loaded, or another thread is loading it
        yield
        return
    with _Limits.lock:
        # Always asked, or a new thread would take its count later, over the one set here.
        count = torch.get_num_threads()
        if not _Limits.torch_users:
            _Limits.torch_count = count
        _Limits.torch_users += 1
        torch.set_num_threads(1)
    try:
        yield
    finally:
        with _Limits.lock:
            _Limits.torch_users -= 1
            torch.set_num_threads(_Limits.torch_count)
