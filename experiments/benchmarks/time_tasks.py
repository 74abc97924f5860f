"""Print what a task costs to send, return and save. Its result has the given number of bytes."""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from deap_depnet import Dataset, synthetic_study
from deap_depnet.runtime.store import Store
from deap_depnet.runtime.tasks import Step, run_tasks

from timing import race

TASKS = 200


def do_nothing(payload: np.ndarray, data: Dataset, saved: None) -> Iterator[Step]:
    yield Step(1, lambda: payload)


def run_empty_tasks(size: int, data: Dataset) -> None:
    tasks = {str(k): partial(do_nothing, np.zeros(size, np.uint8)) for k in range(TASKS)}
    with tempfile.TemporaryDirectory() as folder:
        run_tasks(tasks, data, Store(Path(folder)))


if __name__ == "__main__":
    timing = race({"tasks": partial(run_empty_tasks, int(sys.argv[1]), synthetic_study())}, 5)[
        "tasks"
    ]
    print(f"{1000 * timing.seconds / TASKS:.1f} ms")
