"""Print what a task costs to send, return and save. Its result has the given number of bytes."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from deap_depnet import Dataset, synthetic_study
from deap_depnet.search.checkpoints import RunFolder, State
from deap_depnet.search.tasks import Journal, Runner

from timing import race

TASKS = 200


def do_nothing(payload: np.ndarray, data: Dataset, journal: Journal) -> State:
    return {"payload": payload}


def run_tasks(size: int, data: Dataset) -> None:
    tasks = {str(k): partial(do_nothing, np.zeros(size, np.uint8)) for k in range(TASKS)}
    with tempfile.TemporaryDirectory() as folder:
        Runner(folder=RunFolder(Path(folder))).run(tasks, data)


if __name__ == "__main__":
    timing = race({"tasks": partial(run_tasks, int(sys.argv[1]), synthetic_study())}, 5)["tasks"]
    print(f"{1000 * timing.seconds / TASKS:.1f} ms")
