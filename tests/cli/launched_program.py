"""A user's script for `depnet launch`. Its first argument names what it does."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import scoop
from scoop import futures

from deap_depnet.cli.experiment import run_script
from deap_depnet.runtime import scoop_map
from deap_depnet.runtime.launch import sockets
from deap_depnet.runtime.spreading import spread


def identify(_):
    """Processes on two hosts may have one number, but not one address."""
    time.sleep(0.02)
    return scoop.worker, os.getpid()


def meet(workers):
    """The processes of so many workers, each of which has done a task of ours."""
    met, deadline = {}, time.monotonic() + 120
    while len(met) < workers:
        assert time.monotonic() < deadline
        met.update(spread(identify, range(4 * workers), None))
    return set(met.values())


def serve(workers: int) -> None:
    """Say how things stand, and wait for the file `go`: idle, unless there is a file `busy`."""
    others = meet(workers) - {os.getpid()}
    sleeper = subprocess.Popen(["sleep", "600"])
    Path("key").write_bytes(sockets._Run.secret_key)
    facts = {"others": list(others), "sleeper": sleeper.pid, "heard": scoop_map._broker_answers(60)}
    print("ready", json.dumps(facts), flush=True)
    while not Path("go").exists():
        if Path("busy").exists():
            meet(workers)
        time.sleep(0.02)
    print("squares", *spread(square, range(6), None), flush=True)
    sleeper.kill()


def square(number):
    return number**2


def describe():
    print(json.dumps([sys.argv[1:], str(Path.cwd()), os.nice(0), os.environ["GREETING"], sys.path]))


if __name__ == "__main__":
    action = sys.argv.pop(1)
    if action == "serve":
        run_script(serve)
    elif action == "describe":
        describe()
        sys.exit(7)
    elif action == "raise":
        list(futures.map(int, ["1", "one"]))
