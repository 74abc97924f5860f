"""What the tests of `depnet launch` share."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support import ROOT

PROGRAM = Path(__file__).with_name("launched_program.py")
LAUNCH = [sys.executable, "-m", "deap_depnet", "launch"]
PLAIN_SCOOP = [sys.executable, "-m", "scoop"]
SQUARES = "squares 0 1 4 9 16 25"
# The runs start in a folder of their own, and must find this very package from there.
ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT)}


def run_in(folder, *command):
    return subprocess.run(
        list(map(str, command)),
        capture_output=True,
        text=True,
        cwd=folder,
        env=ENVIRONMENT,
        timeout=400,
    )


def shell(*command):
    done = run_in(None, *command)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def processes_in(folder):
    """The command lines, by process, of those that work in `folder`."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cwd").readlink() == folder:
                found[int(process.name)] = (process / "cmdline").read_text()
    return found


class Serving:
    """The program, once all of its workers have done a task and it waits to be told to go on."""

    def __init__(self, process, folder):
        self.process, self.folder, self.output = process, folder, ""
        while "ready" not in (line := process.stdout.readline()):
            assert line, self.output
            self.output += line
        self.facts = json.loads(line.partition("ready")[2])

    def ending(self):
        """The exit status, and all that was printed."""
        self.output += self.process.communicate(timeout=120)[0]
        return self.process.returncode, self.output

    def finish(self):
        (self.folder / "go").touch()
        return self.ending()


@contextmanager
def serving(folder, *launcher, workers):
    with subprocess.Popen(
        list(map(str, [*launcher, PROGRAM, "serve", workers])),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        cwd=folder,
        env=ENVIRONMENT,
        start_new_session=True,
    ) as process:
        try:
            yield Serving(process, folder)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
