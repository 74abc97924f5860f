"""The time of whole jobs: `depnet run` beside another release, and the default selector."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import pandas as pd
import typer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector

import deap_depnet
from deap_depnet import synthetic_study
from deap_depnet.cli import experiment
from deap_depnet.cli.console import say
from deap_depnet.data import Scaler, group_folds
from deap_depnet.estimators import GeneticFeatureSelector
from deap_depnet.report.tables import Table

from public_tables import OTHER_TABLES, TUNING_TABLES, read_table
from timing import one_core, race

THIS_RELEASE = Path(deap_depnet.__file__).parents[1]
SELECTOR_TABLES = ("mice", "ravdess", "pd_speech", "musk", "elephant", "olive_oil")


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    accuracy: float


def run_command(release: Path, table: Path, *options: str) -> Cost:
    """A default run in a new process, from start to end, by the checkout `release`."""
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "deap_depnet", "run", str(table.resolve()), *options]
        command += ["--label", "label", "--group", "group", "--out", out]
        started = time.perf_counter()
        with subprocess.Popen(command, cwd=release, stdout=subprocess.DEVNULL) as process:
            peak = os.wait4(process.pid, 0)[2].ru_maxrss
        seconds = time.perf_counter() - started
        result = json.loads(Path(out, "result.json").read_text())
    return Cost(seconds, peak / 1000, result["accuracy"])


def write_synthetic(path: Path, rows: int) -> Path:
    """100 features and 4 classes, with 100 rows a participant."""
    data = synthetic_study(participants=rows // 100, rows_per_class=25, noise=84, signal=0.4)
    frame = pd.DataFrame(data.X.round(5), columns=data.feature_names)
    frame.assign(label=data.y, group=data.groups).to_csv(path, index=False)
    return path


def selector_rows(folder: Path) -> Iterator[list[str]]:
    for name in SELECTOR_TABLES:
        data = read_table(folder, name)
        X, folds = Scaler.of(data).transform(data.X), group_folds(data, 3)
        # scikit-learn's discriminant fails on a column that is constant in a fold.
        varied = np.all([np.ptp(X[fold.train], axis=0) > 0 for fold in folds], axis=0)
        forward = SequentialFeatureSelector(
            LinearDiscriminantAnalysis(), n_features_to_select=10, cv=folds
        )
        ours = partial(GeneticFeatureSelector(n_features=10).fit, data.X, data.y, data.groups)
        with one_core():
            seconds, started = race({"ours": ours}, 5)["ours"].seconds, time.perf_counter()
            forward.fit(X[:, varied], data.y)
            theirs = time.perf_counter() - started
        yield [name, str(X.shape[1]), f"{seconds:.3f}", f"{theirs:.1f}", f"{theirs / seconds:.0f}×"]


def main(
    data: Annotated[Path | None, typer.Option(help="The quality benchmark's tables.")] = None,
    out: experiment.Out = Path("runs/whole"),
    other: Annotated[Path | None, typer.Option(help="A checkout of another release.")] = None,
    rows: Annotated[list[int] | None, typer.Option(help="Also a synthetic table so long.")] = None,
    permutations: Annotated[int, typer.Option(help="Passed on to each run.")] = 0,
    selector: Annotated[bool, typer.Option(help="Also time the selector.")] = True,
) -> None:
    """Time a default run on each table, by this release and the other in turn."""
    releases = {"this": THIS_RELEASE} | ({"other": other} if other else {})
    identity = {"experiment": "whole", "rows": rows, "permutations": permutations}
    with (
        experiment.begin(out, identity, None, synthetic=data is None) as run,
        tempfile.TemporaryDirectory() as scratch,
    ):
        paths = [data / f"{name}.csv" for name in TUNING_TABLES + OTHER_TABLES] if data else []
        paths += [write_synthetic(Path(scratch, f"{n} rows.csv"), n) for n in rows or []]
        for release in releases.values():  # so that no timed run compiles
            run_command(release, write_synthetic(Path(scratch, "first.csv"), 300), "--quick")
        costs: dict[str, list[Cost]] = {}
        for path in paths:
            options = "--permutations", str(permutations)
            costs[path.stem] = [run_command(own, path, *options) for own in releases.values()]
            say(f"{path.stem}: {costs[path.stem]}")
        means = np.exp(np.log(list(costs.values())).mean(axis=0))
        lines = [
            [name, *(f"{value:.3g}" for value in np.ravel(own))]
            for name, own in (costs | {"geometric mean": means}).items()
        ]
        header = ["table", *(f"{name}: {field}" for name in releases for field in Cost._fields)]
        tables = {"runs": Table("depnet run", header, lines)}
        if data and selector:
            header = ["table", "features", "ours (s)", "forward selection (s)", "speed-up"]
            tables["selector"] = Table("Selecting 10 features", header, list(selector_rows(data)))
        run.save_tables(tables)
        run.finish({"costs": costs})


if __name__ == "__main__":
    experiment.run_script(main)
