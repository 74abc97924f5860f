"""Held-out accuracy on the benchmark tables, as they are and with a few cells far too large.

python experiments/benchmarks/benchmark_wild_cells.py FOLDER_OF_TABLES
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from deap_depnet import Dataset
from deap_depnet.data import Fold, Scaling
from deap_depnet.networks import Architecture
from deap_depnet.training import Job, Trainer, Training
from deap_depnet.training.splits import make_splits

from public_tables import OTHER_TABLES, TUNING_TABLES, Problem, make_problem, read_table

SEEDS = (0, 1, 2, 3)
WILD_SHARE, WILD_FACTOR = 0.005, 1000
SCALINGS: tuple[Scaling, ...] = ("zscore", "robust")


def accuracies(data: Dataset, folds: list[Fold], scaling: Scaling, seed: int) -> np.ndarray:
    """Of logistic regression and of a network of 16 units, in percent."""
    linear = [
        LogisticRegression(max_iter=500, tol=1e-3)
        .fit(split.train_x, split.train_y)
        .predict(split.held_x)
        for split in make_splits(data, folds, scaling)
    ]
    architecture = Architecture(data.X.shape[1], (16,), len(data.classes))
    job = Job(architecture, Training(epochs=100, learning_rate=0.02, weight_decay=0.01, seed=seed))
    (trained,) = Trainer(data, folds, scaling).across_folds.train([job])
    named = np.array([np.concatenate(linear), trained.logits.argmax(axis=1)])
    truth = np.concatenate([data.codes[fold.test] for fold in folds])
    return 100 * (named == truth).mean(axis=1)


def trial(problem: Problem) -> np.ndarray:
    """Model × scaling × (clean, damaged)."""
    wild = np.random.default_rng(problem.seed).random(problem.X.shape) < WILD_SHARE
    damaged = np.where(wild, WILD_FACTOR * problem.X, problem.X)
    tables = [Dataset(X, problem.y, problem.groups, check=False) for X in (problem.X, damaged)]
    held = (problem.fold == number for number in range(problem.folds))
    folds = [Fold(np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in held]
    found = [[accuracies(data, folds, one, problem.seed) for data in tables] for one in SCALINGS]
    return np.moveaxis(np.array(found), -1, 0)


def main(folder: Path) -> None:
    titles = [f"{model}, {scaling}" for model in ("Linear", "Network") for scaling in SCALINGS]
    print(f"| Table | {' | '.join(titles)} |\n{'|---' * (len(titles) + 1)}|")
    means = []
    for name in TUNING_TABLES + OTHER_TABLES:
        table = read_table(folder, name)
        means.append(np.mean([trial(make_problem(name, table, seed)) for seed in SEEDS], axis=0))
        print_row(name, means[-1])
    print_row("Mean", np.mean(means, axis=0))


def print_row(name: str, means: np.ndarray) -> None:
    cells = (f"{clean:.1f} ({damaged - clean:+.1f})" for clean, damaged in means.reshape(-1, 2))
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
