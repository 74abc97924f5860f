"""How often the checks for leaks stop a sound table, and how often they stop a leaking one.

python experiments/benchmarks/benchmark_checks.py
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from deap_depnet import Dataset
from deap_depnet.data.leaks import find_leaks

TRIALS = 200
ROWS_EACH = 5
# Participants, and whether each has one label.
DESIGNS = [(6, True), (12, True), (24, True), (60, True), (6, False), (24, False)]


class Study(NamedTuple):
    """Two equal classes. The table lists the controls, or each person's control rows, first."""

    rng: np.random.Generator
    y: np.ndarray
    groups: np.ndarray

    def noise(self, columns: int = 1) -> np.ndarray:
        """Unit variance, half of it between participants."""
        return (self.traits(columns) + self.rng.normal(size=(len(self.y), columns))) / np.sqrt(2)

    def traits(self, columns: int = 1) -> np.ndarray:
        """Constant in each participant."""
        return self.rng.normal(size=(self.groups.max() + 1, columns))[self.groups]

    def marker(self, apart: float) -> np.ndarray:
        return self.noise() + apart * self.y[:, None]

    def sign(self, right: float) -> np.ndarray:
        return np.where(self.rng.random(len(self.y)) < right, self.y, 1 - self.y)

    def questionnaire(self) -> np.ndarray:
        return np.clip(np.round(1 + self.marker(1) + 0.7 * self.noise(9)), 0, 3)


SOUND: dict[str, Callable[[Study], np.ndarray]] = {
    "500 columns of noise": lambda s: s.noise(500),
    "Age, sex and years of school": lambda s: (
        np.round(s.traits(3) * [12, 0, 3] + [50, 0, 12]) + (s.traits(3) > 0) * [0, 1, 0]
    ),
    "30 sparse counts, with gaps": lambda s: np.where(
        s.noise(30) > 1, np.nan, s.rng.poisson(np.exp(s.noise(30) - 2))
    ),
    "A questionnaire's nine items": Study.questionnaire,
    "A marker, 2 deviations apart": lambda s: s.marker(2),
    "A marker, 3 deviations apart": lambda s: s.marker(3),
    "A marker, 4 deviations apart": lambda s: s.marker(4),
    "A skewed marker, 3 apart": lambda s: np.exp(s.marker(3)),
    "A whole-number score, 2 apart": lambda s: np.round(40 + 8 * s.marker(2)),
    "A whole-number score, 3 apart": lambda s: np.round(40 + 8 * s.marker(3)),
    "A sign that is right 85% of the time": lambda s: s.sign(0.85),
    "A counter in no order": lambda s: s.rng.permutation(s.groups.max() + 1)[s.groups],
}
LEAKING: dict[str, Callable[[Study], np.ndarray]] = {
    "A row counter, sorted by label": lambda s: np.argsort(np.argsort(s.y, kind="stable")),
    "A clock, sorted by label": lambda s: np.cumsum(s.rng.exponential(size=len(s.y)))[
        np.argsort(np.argsort(s.y, kind="stable"))
    ],
    "The label, with 2% of cells changed": lambda s: s.sign(0.98),
    "A dose that is zero for controls": lambda s: s.y * s.rng.choice([10, 20, 40], len(s.y)),
    "A column that is empty for controls": lambda s: np.where(s.y, s.noise()[:, 0], np.nan),
    "The score that was cut to make the label": lambda s: (
        s.rng.integers(0, 14, len(s.y)) + 14 * s.y
    ),
    "The measurement that was cut": lambda s: np.abs(s.noise()[:, 0]) * (2 * s.y - 1),
}


def share_stopped(
    columns: Callable[[Study], np.ndarray], participants: int, one_label: bool, trials: int = TRIALS
) -> float:
    """Each table has the `columns` and five of noise."""
    rows_each = ROWS_EACH if one_label else 2 * ROWS_EACH
    rows = np.arange(participants * rows_each)
    groups = rows // rows_each
    y = 2 * groups // participants if one_label else rows // ROWS_EACH % 2
    stopped = 0
    for trial in range(trials):
        study = Study(np.random.default_rng(trial), y, groups)
        X = np.column_stack([columns(study), study.noise(5)])
        stopped += bool(find_leaks(Dataset(X, y, groups, check=False)))
    return stopped / trials


def main() -> None:
    designs = [f"{count}, {'one label' if one else 'both labels'}" for count, one in DESIGNS]
    for title, cases in ("Sound", SOUND), ("Leaking", LEAKING):
        print(f"\n| {title} table | {' | '.join(designs)} |\n{'|---' * (len(designs) + 1)}|")
        for name, columns in cases.items():
            shares = (share_stopped(columns, *design) for design in DESIGNS)
            print(f"| {name} | {' | '.join(f'{share:.0%}' for share in shares)} |", flush=True)


if __name__ == "__main__":
    main()
