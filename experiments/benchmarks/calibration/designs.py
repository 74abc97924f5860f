"""The designs of the simulated studies, and how their tables are drawn."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Literal

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from deap_depnet.data.labels import Classes, Label, Measurement, OrderedClasses, Task
from deap_depnet.runtime.states import stored

Labels = Literal["one", "several", "mixed"]

# The balanced accuracy of the best possible model on two classes.
SIGNALS = {"none": 0.5, "weak": 0.7, "strong": 0.9}
_LABELS: tuple[Labels, ...] = ("one", "several")
_FRESH_BLOCK = 1024


@stored("calibration design")
@dataclass(frozen=True)
class Design:
    """A kind of study.

    `labels` says how many labels a participant has; with "mixed", half have one and half several.
    `imbalance` is how many times larger the first class is than each other; for a measurement,
    more than 1 means a skewed label. `alike` is the share of a feature's noise that is common to
    a participant's rows of one class. `signal` is as in SIGNALS. A `cohort` is scored by a model
    that was trained on another study, and not cross-validated.
    """

    participants: int
    labels: Labels
    signal: float
    imbalance: int = 1
    equal_rows: bool = True
    task: Task = "classes"
    classes: int = 2
    rows: int = 10
    features: int = 8
    alike: float = 0.8
    cohort: bool = False

    def __str__(self) -> str:
        usual = vars(Design(0, self.labels, 0))
        unusual = [f"{name} {own}" for name, own in vars(self).items() if own != usual[name]]
        return ", ".join([f"labels {self.labels}", *unusual])

    @property
    def has_signal(self) -> bool:
        return self.signal > SIGNALS["none"]

    @property
    def label(self) -> Label:
        names = np.arange(self.classes)
        kinds = {"classes": Classes(names), "ordinal": OrderedClasses(names)}
        return kinds.get(self.task, Measurement())

    def draw_labels(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The label and the participant of each row."""
        count = self.participants
        sizes = np.full(count, self.rows)
        if not self.equal_rows:
            drawn = 0.75 * self.rows * rng.lognormal(0, 0.75, count)
            sizes = np.clip(drawn.round(), 2, 4 * self.rows).astype(int)
        groups = np.arange(count).repeat(sizes)
        # Studies recruit so many of each class, but take measurements as they come.
        if self.task == "regression":
            own, varied = rng.random(count), rng.random(len(groups))
        else:
            own = rng.permutation(np.arange(count) + 0.5) / count
            varied = np.concatenate([(np.arange(size) + rng.random()) / size for size in sizes])
        has_one = {"one": True, "several": False, "mixed": groups % 2 == 0}[self.labels]
        return self._label_at(np.where(has_one, own[groups], varied)), groups

    def draw_features(
        self, y: np.ndarray, groups: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Unit noise, of which each participant has some overall and some for each label."""
        ranks = np.unique(y, return_inverse=True)[1]
        cell = np.unique(groups * len(y) + ranks, return_inverse=True)[1]
        personal, by_label, own = rng.normal(size=(3, len(y), self.features))
        shared = np.sqrt(self.alike / 2) * (personal[groups] + by_label[cell])
        return self._effect(y) + shared + np.sqrt(1 - self.alike) * own

    def fresh_participants(self) -> tuple[np.ndarray, np.ndarray]:
        """The features and labels of thousands of new participants, with one row each.

        They are evenly spread (Sobol's points), and every class has the same noise. So a model's
        score on them is very near its truth, and with no signal its AUC is exactly a half.
        """
        blocks = 4 if self.task == "regression" else self.imbalance + self.classes - 1
        count = blocks * _FRESH_BLOCK
        y = self._label_at((np.arange(count) + 0.5) / count)
        noise = ndtri(qmc.Sobol(self.features, seed=0).random(_FRESH_BLOCK))
        return self._effect(y) + np.tile(noise, (blocks, 1)), y

    def _label_at(self, quantiles: np.ndarray) -> np.ndarray:
        if self.task == "regression":
            return -np.log1p(-quantiles) if self.imbalance > 1 else ndtri(quantiles)
        sizes = np.array([self.imbalance] + [1] * (self.classes - 1))
        return np.searchsorted(sizes.cumsum() / sizes.sum(), quantiles)

    def _effect(self, y: np.ndarray) -> np.ndarray:
        """Each class raises a feature of its own. A label with an order raises the first."""
        size = ndtri(self.signal)
        if self.task == "classes":
            return np.sqrt(2) * size * np.eye(self.features)[y]
        return size * np.outer(y, np.eye(self.features)[0])


def grid(sizes: tuple[int, ...], **others: Any) -> list[Design]:
    """Every combination of labels, signal, balance and rows, at each of the `sizes`."""
    combinations = product(sizes, _LABELS, SIGNALS.values(), (1, 3), (True, False))
    return [Design(*one, **others) for one in combinations]


def variations() -> list[Design]:
    """One thing at a time made awkward."""
    designs = []
    for plain in grid((12, 40)):
        if plain.imbalance == 1 and plain.equal_rows:
            designs += [
                replace(plain, classes=4, rows=12),
                replace(plain, features=50),
                replace(plain, alike=0.2),
                replace(plain, alike=0.98),
                replace(plain, imbalance=9),
                replace(plain, rows=1) if plain.labels == "one" else replace(plain, labels="mixed"),
            ]
    return designs
