"""Progress and errors as a person at a terminal, or a log file, should get them."""

import io
import math
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

import scoop

from deap_depnet.errors import InputError, printable

_LOG_EVERY_SECONDS = 10


class AlreadyFinished(Exception):
    """The folder holds this very run, complete."""


def say(text: str) -> None:
    print(printable(text), flush=True)


@contextmanager
def progress(title: str) -> Iterator[Callable[[float, int], None]]:
    """Yields `update(done, total)`: a bar on a terminal, and a line now and then in a log."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    on_terminal = sys.stdout.isatty()
    columns = TextColumn(title, markup=False), BarColumn(), TextColumn("{task.description}")
    bar = Progress(*columns, console=Console(), disable=not on_terminal)
    task = bar.add_task("", total=None)
    # A resumed run starts part of the way through, so the pace is taken from the first update.
    began_at, began_with, last_share = 0.0, 0.0, math.inf
    logged_at, logged_text = -math.inf, ""

    def update(done: float, total: int) -> None:
        nonlocal began_at, began_with, last_share, logged_at, logged_text
        now, share = time.monotonic(), done / total
        if share < last_share:  # the first update, or that of a job's next phase
            began_at, began_with = now, share
        last_share = share
        text = f"{math.floor(100 * share):3}%"
        if began_with + 0.02 < share < 1:
            left = (now - began_at) / (share - began_with) * (1 - share)
            text += f", {timedelta(seconds=round(left))} left"
        bar.update(task, completed=share, total=1, description=text)
        first_estimate = "left" in text and "left" not in logged_text
        due = now - logged_at > _LOG_EVERY_SECONDS or first_estimate or share == 1
        if not on_terminal and due and text != logged_text:
            say(f"{title}: {text}")
            logged_at, logged_text = now, text

    if on_terminal:
        bar.start()
    try:
        yield update
    finally:
        if on_terminal:
            bar.stop()


def warn_of_idle_workers(evaluating: int) -> None:
    if scoop.IS_RUNNING and 0 < evaluating < scoop.SIZE:
        print(
            f"Warning: only {evaluating} of SCOOP's {scoop.SIZE} workers did any work. Unless the "
            "run was very short, check that every host can import deap_depnet and the script.",
            file=sys.stderr,
        )


def run_program(program: Callable[[], object]) -> None:
    """Run a Typer program so that bad input and Ctrl-C each end in one line."""
    signal.signal(signal.SIGINT, _interrupt)
    # A pipe on Windows would otherwise refuse most of the names in users' tables.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    plain_scoop = _under_plain_scoop()
    if plain_scoop:
        print(
            "Warning: SCOOP's ports are open, and run whatever is sent to them. For a private "
            "run, use 'depnet launch' in place of 'python -m scoop'.",
            file=sys.stderr,
        )
    status: object = 0
    try:
        program()
    except InputError as error:
        print(printable(f"Error: {error}"), file=sys.stderr)
        status = 1
    except AlreadyFinished as notice:
        say(str(notice))
    except SystemExit as exit_request:
        status = exit_request.code
    # SCOOP's own launcher prints a traceback for any exit, and then exits with 0 itself.
    if not plain_scoop:
        raise SystemExit(status)


def _under_plain_scoop() -> bool:
    if not scoop.IS_RUNNING:
        return False
    from deap_depnet.runtime.launch.sockets import is_private

    return not is_private()


def _interrupt(*_: object) -> None:
    """Leave at once. Saved files are always whole, and a thread may be compiling for seconds."""
    if sys.stdout.isatty():
        print("\x1b[?25h", end="", file=sys.__stdout__, flush=True)  # the bar hid the cursor
    message = "\nInterrupted. Run the same command again to resume."
    print(message, file=sys.__stderr__, flush=True)
    os._exit(130)
