"""How time and memory grow with the table, and what checkpoints and start-up cost."""

import pickle
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from deap_depnet import load, save_model, structure_toolbox, synthetic_study
from deap_depnet.cli import experiment
from deap_depnet.cli.predict import predict_table
from deap_depnet.estimators import (
    EvolvedMLPClassifier,
    EvolvedMLPRegressor,
    GeneticFeatureSelector,
)
from deap_depnet.evaluation import CompactSearch
from deap_depnet.networks.pruning import prune
from deap_depnet.report.page import report_files
from deap_depnet.report.tables import Table
from deap_depnet.runtime.store import Store
from deap_depnet.study.analysis import analyse
from deap_depnet.study.settings import Settings

from timing import race

SIZES: dict[str, dict[str, Any]] = {
    "192 × 85": {},
    "10× the rows": {"rows_per_class": 40},
    "10× the features": {"noise": 834},
}


def jobs(folder: Path, seed: int, **size: Any) -> dict[str, Callable[[], object]]:
    data = synthetic_study(seed=seed, **size)
    frame = pd.DataFrame(data.X, columns=data.feature_names)
    table = folder / "table.csv"
    frame.assign(label=data.y, who=data.groups).to_csv(table, index=False)
    search = CompactSearch(population=2, generations=0, epochs=20)
    analysis = analyse(data, Settings(compact=search, outer_folds=3))
    toolbox = structure_toolbox(data)
    dense = toolbox.model(np.ones(len(toolbox.layout), bool), epochs=20)
    save_model(dense, folder)
    selector = GeneticFeatureSelector("accuracy", population=6, generations=2, epochs=20, cv=3)
    classifier = EvolvedMLPClassifier(population=6, generations=1, epochs=100)
    regressor = EvolvedMLPRegressor(population=6, generations=1, epochs=100)

    def predict() -> None:
        predict_table(folder, [table], {}, folder / "predicted.csv")
        (folder / "predicted.csv").unlink()

    return {
        "load": partial(load, table, label="label", group="who"),
        "selector, default": partial(GeneticFeatureSelector().fit, frame, data.y, data.groups),
        "selector, LDA": partial(GeneticFeatureSelector("lda").fit, frame, data.y),
        "selector, network (6 × 2)": partial(selector.fit, frame, data.y, data.groups),
        "classifier (6 × 1)": partial(classifier.fit, frame, data.y, data.groups),
        "regressor (6 × 1)": partial(regressor.fit, frame, data.y.astype(float), data.groups),
        "prune": partial(prune, dense, frame),
        "report": partial(report_files, analysis),
        "predict": predict,
    }


def measure(job: Callable[[], object], rounds: int) -> str:
    seconds = race({"job": job}, rounds)["job"].seconds
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{1000 * seconds:,.0f} ms, {peak / 1e6:.1f} MB"


@dataclass(frozen=True)
class MeteredStore(Store):
    seconds: list[float] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)

    def save(self, name: str, state: Any) -> None:
        started = time.perf_counter()
        super().save(name, state)
        self.seconds.append(time.perf_counter() - started)
        self.sizes.append(len(pickle.dumps(state)))


def overheads(folder: Path, quick: bool) -> dict[str, str]:
    data, metered, found = synthetic_study(), MeteredStore(folder), {}
    settings = Settings(compact=CompactSearch(population=2, generations=0)) if quick else Settings()
    started = time.perf_counter()
    analyse(data, settings, metered)
    share = sum(metered.seconds) / (time.perf_counter() - started)
    found["Writing checkpoints, in the demo"] = f"{share:.1%} of the time"
    found["A fold's state"] = f"{np.mean(metered.sizes) / 1000:.0f} kB on average"
    found["The table, sent with each task"] = f"{len(pickle.dumps(data)) / 1000:.0f} kB"

    script, size = str(Path(__file__).with_name("time_tasks.py")), str(int(np.mean(metered.sizes)))
    if not quick:
        launcher = [sys.executable, "-m", "scoop", "-n", "2", script, size]
        output = subprocess.run(launcher, capture_output=True, text=True, check=True).stdout
        found["An empty task of that size under SCOOP, saved"] = output.splitlines()[-1]

    def until(line: str, *arguments: str) -> str:
        command, started = [sys.executable, "-m", "deap_depnet", *arguments], time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            next(own for own in process.stdout or () if line in own)
            seconds = time.perf_counter() - started
            process.kill()
        return f"{seconds:.2f} s"

    found["depnet --help"] = until("Commands", "--help")
    found["depnet demo, until it searches"] = until(
        "Searching", "demo", "--out", str(folder / "demo")
    )
    return found


def main(
    out: experiment.Out = Path("runs/growth"),
    seed: experiment.Seed = 0,
    quick: experiment.Quick = False,
) -> None:
    """Time each interface on synthetic data of the study's size, and of ten times that."""
    sizes = list(SIZES)[:1] if quick else list(SIZES)
    with (
        experiment.begin(
            out, {"experiment": "growth", "seed": seed}, None, synthetic=True, quick=quick
        ) as run,
        tempfile.TemporaryDirectory() as scratch,
    ):
        columns = [
            {
                name: measure(job, 1 if quick else 3)
                for name, job in jobs(Path(scratch), seed, **SIZES[size]).items()
            }
            for size in sizes
        ]
        rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
        costs = overheads(Path(scratch), quick)
        tables = {
            "overheads": Table("Overheads", ["measure", "value"], list(costs.items())),
            "growth": Table(
                "Median time, and peak memory of Python and NumPy", ["job", *sizes], rows
            ),
        }
        run.save_tables(tables)
        run.finish({"growth": rows, "overheads": costs})


if __name__ == "__main__":
    experiment.run_script(main)
