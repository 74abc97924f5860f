"""The tables of the quality benchmark, and the rows and folds on which every method is scored."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold

from deap_depnet import Dataset
from deap_depnet.errors import InputError

# Our defaults may be chosen on the tuning tables alone. The others show what to expect elsewhere.
TUNING_TABLES = ("vowel", "parkinsons", "mice", "musk", "oasis", "ravdess", "ctg")
OTHER_TABLES = ("wesad", "emg", "wisdm", "pd_speech", "elephant", "olive_oil")
MAX_ROWS = 1200
OUTER_FOLDS = 5


@dataclass(frozen=True)
class Problem:
    """One table at one seed: its sampled rows, and the fold that holds out each of them.

    It is made of plain arrays, by scikit-learn's splitter, so that a change to the package cannot
    move the folds under the results that are kept. `y` numbers the classes from 0.
    """

    table: str
    seed: int
    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray
    fold: np.ndarray

    @property
    def classes(self) -> int:
        return int(self.y.max()) + 1

    @property
    def folds(self) -> int:
        return int(self.fold.max()) + 1

    @cached_property
    def digest(self) -> str:
        cells = np.column_stack([self.X, self.y, self.groups, self.fold]).astype("<f8")
        return hashlib.sha256(f"{self.seed} {cells.shape}".encode() + cells.tobytes()).hexdigest()


def read_table(folder: Path, name: str) -> Dataset:
    """Read `name`.csv, whose columns are `group`, `label` and the features."""
    path = folder / f"{name}.csv"
    if not path.is_file():
        raise InputError(f"there is no {path}; --data takes the folder that holds the tables")
    frame = pd.read_csv(path)
    if not {"group", "label"} <= set(frame.columns):
        raise InputError(f"{path} must have columns named group and label")
    return Dataset(frame.drop(columns=["group", "label"]), frame["label"], frame["group"])


def make_problem(table: str, data: Dataset, seed: int, folds: int = OUTER_FOLDS) -> Problem:
    rows = np.sort(np.random.default_rng(seed).permutation(len(data))[:MAX_ROWS])
    # Participants are numbered before sampling, so that a number means one person at every seed.
    groups = np.unique(data.groups, return_inverse=True)[1][rows]
    y = np.unique(data.y[rows], return_inverse=True)[1]
    fold = np.empty(len(rows), dtype=int)
    splitter = StratifiedGroupKFold(folds, shuffle=True, random_state=seed)
    for number, (_, test) in enumerate(splitter.split(rows, y, groups)):
        fold[test] = number
    return Problem(table, seed, data.X[rows], y, groups, fold)
