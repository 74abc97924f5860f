"""Helpers that several test modules share."""

import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from deap_depnet import Chromosome

ROOT = Path(__file__).parents[1]
EXPERIMENTS = ROOT / "experiments"
BENCHMARKS = EXPERIMENTS / "benchmarks"
COLUMNS = ["--label", "status", "--group", "subject"]


@cache
def can_isolate():
    try:
        command = ["unshare", "--net", "ip", "link", "set", "lo", "up"]
        return subprocess.run(command, capture_output=True).returncode == 0
    except FileNotFoundError:
        return False


def python_command(*arguments, scoop=0):
    """SCOOP listens on every interface, so it gets a network of its own where that is allowed."""
    command = [sys.executable, *map(str, arguments)]
    if scoop:
        command[1:1] = ["-m", "scoop", "-n", str(scoop)]
        if can_isolate():
            command[:0] = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
    return command


def run_python(*arguments, scoop=0, env=None, check=True, cwd=None):
    done = subprocess.run(
        python_command(*arguments, scoop=scoop),
        capture_output=True,
        text=True,
        env=os.environ | (env or {}),
        cwd=cwd,
        timeout=400,
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def read_result(folder):
    return json.loads((folder / "result.json").read_text())


def scored(values, weights=(1.0,)):
    """A distinct individual for each fitness value."""
    individuals = []
    for k, value in enumerate(values):
        individuals.append(Chromosome([int(bit) for bit in f"{k:08b}"], weights))
        individuals[-1].fitness.values = (value,)
    return individuals


def write_table(path, data):
    """A dataset as a user's CSV, with text labels."""
    frame = pd.DataFrame(data.X, columns=data.feature_names)
    labels = np.array(["none", "mild", "moderate", "severe"])[data.codes]
    frame.assign(subject=data.groups, status=labels).to_csv(path, index=False)
    return path


def depnet(*arguments, **options):
    return run_python("-m", "deap_depnet", *arguments, **options)
