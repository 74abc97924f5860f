"""How one process of a run starts another, tells it what to do, and ends it."""

import json
import os
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import IO

Process = subprocess.Popen[bytes]

# After Python's name, and before the role's.
MODULE = ("-m", __package__)
PORTS_PREFIX = "SCOOP's broker has ports"
# How long a worker has to tidy up, once the run is over.
GRACE_SECONDS = 2


@dataclass(frozen=True)
class Order:
    """What a process is told as it starts.

    Attributes:
        key: The run's secret.
        loopback: Whether to listen on the loopback address alone.
        arguments: Those of SCOOP's bootstrap.
        workers: How many a host starts. Zero means one for each core.
        origin: Whether the first of them runs the program.
    """

    key: str = field(repr=False)
    loopback: bool
    arguments: list[str] = field(default_factory=list)
    workers: int = 0
    origin: bool = False


def start(command: list[str], order: Order, stdout: int | None = None) -> Process:
    """In a session of its own, so that only we stop it, and can stop all that it has started."""
    process = subprocess.Popen(
        command, bufsize=0, stdin=subprocess.PIPE, stdout=stdout, start_new_session=True
    )
    send_line(process, json.dumps(asdict(order)))
    return process


def send_line(process: Process, line: str) -> None:
    assert process.stdin is not None
    with suppress(BrokenPipeError):  # its exit status will tell
        process.stdin.write(f"{line}\n".encode())


def receive() -> tuple[Order, IO[bytes]]:
    """This process's order, and the rest of the pipe, which the user's program cannot read."""
    pipe = os.fdopen(os.dup(0), "rb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    line = pipe.readline()
    if not line:
        raise SystemExit("The run ended before this process had started.")
    return Order(**json.loads(line)), pipe


def wait_for_all(processes: list[Process], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for process in processes:
        with suppress(subprocess.TimeoutExpired):
            process.wait(max(0, deadline - time.monotonic()))


def kill(process: Process) -> None:
    """With whatever it has started, even if it has ended itself."""
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def shell_status(process: Process) -> int:
    """As a shell reports it: 128 and the number of the signal, if one ended it."""
    return process.returncode if process.returncode >= 0 else 128 - process.returncode
