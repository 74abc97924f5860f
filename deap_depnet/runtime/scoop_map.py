"""A map over SCOOP that keeps tracebacks and cannot hang. Nothing here starts SCOOP."""

import os
import pickle
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import scoop

STALL_SECONDS = float(os.environ.get("DEPNET_STALL_SECONDS", 20))


class _Activity:
    """What this process is doing, for the watchdog."""

    in_task = False
    last_seen = 0.0


def launched_workers() -> int:
    """Zero without the launcher."""
    return int(scoop.SIZE) if scoop.IS_RUNNING else 0


def in_task() -> bool:
    return _Activity.in_task


def map_on_workers(function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
    from scoop import futures

    with watchdog():
        # A partial has no name. SCOOP would otherwise judge by its past runs, and after quick
        # calls keep slow ones on the origin.
        outcomes = futures.map(partial(_run_task, function), items)
        for result, error in outcomes:
            if error is not None:
                raise error
            yield result
            _Activity.last_seen = time.monotonic()


@cache
def _use_one_thread() -> None:
    """Every worker has a core of its own. Libraries that load later read the variables."""
    from threadpoolctl import threadpool_limits

    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    threadpool_limits(1)


def _run_task(function: Callable[[Any], Any], item: Any) -> tuple[Any, Exception | None]:
    _use_one_thread()
    _Activity.in_task = True
    try:
        return function(item), None
    except Exception as error:
        # SCOOP would drop the traceback, and hang on an error that does not survive pickling.
        try:
            portable = pickle.loads(pickle.dumps(error))
        except Exception:
            portable = RuntimeError(repr(error))
        portable.add_note(f"In a SCOOP worker:\n{traceback.format_exc()}")
        return None, portable
    finally:
        _Activity.last_seen = time.monotonic()
        _Activity.in_task = False


def _broker_answers(seconds: float) -> bool:
    """Ask after a task that does not exist. A crashed broker keeps its port open, but is silent."""
    import zmq
    from scoop.broker.brokerzmq import STATUS_REQ

    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.linger, socket.ipv6 = 0, True
        socket.connect(f"tcp://{scoop.BROKER.hostname}:{scoop.BROKER.task_port}")
        socket.send_multipart([STATUS_REQ, b""])
        return bool(socket.poll(int(1000 * seconds)))


@contextmanager
def watchdog() -> Iterator[None]:
    """End the process if it waits on a dead broker, as it would for ever.

    Silence alone proves nothing: a task may be slow, and a live broker resends a lost one.
    """
    finished = threading.Event()

    def watch() -> None:
        while not finished.wait(1):
            if _Activity.in_task or time.monotonic() - _Activity.last_seen < STALL_SECONDS / 4:
                continue
            if _broker_answers(STALL_SECONDS * 3 / 4):
                _Activity.last_seen = time.monotonic()
            elif not finished.is_set():
                print(
                    "Error: SCOOP's broker has died, perhaps because a worker did. "
                    "Run the same command again to resume.",
                    file=sys.stderr,
                    flush=True,
                )
                # An ordinary exit would block, saying goodbye to the broker.
                os._exit(1)

    _Activity.last_seen = time.monotonic()
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
