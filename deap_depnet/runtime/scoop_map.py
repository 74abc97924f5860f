"""A map over SCOOP that keeps tracebacks and cannot hang. Nothing here starts SCOOP."""

import os
import pickle
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import scoop

STALL_SECONDS = float(os.environ.get("DEPNET_STALL_SECONDS", 20))
# SCOOP does not count the workers of a hostfile with bare names. Too many is only more chunks.
_UNCOUNTED_WORKERS = 64
_CLAIM_EVERY_SECONDS = 10


class _Activity:
    """What this process is doing, for the watchdog."""

    in_task = False
    last_seen = 0.0


def launched_workers() -> int:
    """Zero without the launcher."""
    return int(scoop.SIZE or _UNCOUNTED_WORKERS) if scoop.IS_RUNNING else 0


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


def _run_task(function: Callable[[Any], Any], item: Any) -> tuple[Any, Exception | None]:
    _Activity.in_task = True
    try:
        with _claiming_the_task():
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


@contextmanager
def _line_to_broker() -> Iterator[Any]:
    """A connection of our own, since SCOOP's belong to its main thread. It listens on no port."""
    import zmq

    from deap_depnet.runtime.launch.sockets import present_key

    context: Any = zmq.Context.instance()
    with context.socket(zmq.DEALER) as socket:
        socket.linger, socket.ipv6 = 0, True
        present_key(socket)
        socket.connect(f"tcp://{scoop.BROKER.hostname}:{scoop.BROKER.task_port}")
        yield socket


@contextmanager
def _claiming_the_task() -> Iterator[None]:
    """Keep telling the broker that this task is in hand.

    SCOOP's own reports leave out the running task, so it would be sent to another worker as well.
    """
    from scoop import _control
    from scoop.broker.brokerzmq import STATUS_UPDATE

    claim = pickle.dumps({pickle.dumps(_control.current.id, pickle.HIGHEST_PROTOCOL)})
    finished = threading.Event()

    def repeat() -> None:
        with _line_to_broker() as socket:
            while not finished.is_set():
                socket.send_multipart([STATUS_UPDATE, claim])
                finished.wait(_CLAIM_EVERY_SECONDS)

    # Most tasks end before anyone asks after them.
    timer = threading.Timer(0.1, repeat)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        finished.set()


def _broker_answers(seconds: float) -> bool:
    """Ask after a task that does not exist. A crashed broker keeps its port open, but is silent."""
    from scoop.broker.brokerzmq import STATUS_REQ

    with _line_to_broker() as socket:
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
