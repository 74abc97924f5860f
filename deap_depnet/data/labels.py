"""The kinds of label: classes, ordered classes and measurements.

All that differs between them is here, in these words:

- *targets* are labels as a network learns them: class codes, or scaled values;
- *outputs* are what a network's last layer gives, in rows × `Label.outputs`;
- *estimates* are outputs in a form that can be averaged and scored: a probability for each class,
  or one column in the measurement's units;
- *predictions* are values of the label.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, get_args

import numpy as np

from deap_depnet.errors import InputError, listing, require_choice

Task = Literal["classes", "ordinal", "regression"]
Loss = Literal["cross_entropy", "squared_error"]

TASKS: tuple[str, ...] = get_args(Task)
LOSSES: tuple[str, ...] = get_args(Loss)
MAX_CLASSES = 100
# More different numbers than this look like a measurement, if they are fractions or seldom repeat.
_FEW_VALUES = 10
_ROWS_A_CLASS = 10
# In ranges of the other values.
_CODE_DISTANCE = 3
_MOST_STRATA = 4
_ROWS_A_STRATUM = 20


class Label(ABC):
    """One kind of label. `task` is its name, and `loss` names what the engines minimise.

    `names` has the classes in the order of the outputs, and is empty for a measurement.
    """

    task: ClassVar[Task]
    loss: ClassVar[Loss]
    names: np.ndarray

    @property
    def classes(self) -> np.ndarray:
        """`names`, for code that cannot take a measurement."""
        self.require_classes("this")
        return self.names

    @property
    @abstractmethod
    def outputs(self) -> int:
        """How many outputs a network needs."""

    @abstractmethod
    def require_classes(self, who: str) -> None:
        """Refuse a measurement, saying `who` needs classes."""

    @abstractmethod
    def summary(self) -> str:
        """A few words, such as "3 classes"."""

    @abstractmethod
    def description(self) -> dict[str, Any]:
        """Plain values for a JSON file, which `described_label` reads."""

    @abstractmethod
    def fitted(self, y: np.ndarray) -> "Label":
        """The label as a network learns it from the training rows `y`."""

    @abstractmethod
    def encode(self, y: np.ndarray) -> np.ndarray:
        """Each row's target."""

    @abstractmethod
    def aims(self, targets: np.ndarray) -> np.ndarray:
        """Targets as rows × outputs, which can be mixed: one-hot rows, or a column."""

    @abstractmethod
    def blind_outputs(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The best outputs for rows with these `weights` if no feature may be seen."""

    @abstractmethod
    def strata(self, targets: np.ndarray) -> np.ndarray:
        """Small whole numbers that folds should spread evenly."""

    @abstractmethod
    def losses(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Each row's `loss`. The outputs may have more axes in front."""

    @abstractmethod
    def squared_errors(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Each row's Brier score, or its squared error on the scale of the targets."""

    @abstractmethod
    def unscale(self, outputs: Any) -> Any:
        """What a model's `forward` returns, as an array or a tensor: logits, or values."""

    @abstractmethod
    def estimates(self, outputs: np.ndarray) -> np.ndarray:
        """The float64 estimates that outputs stand for."""

    @abstractmethod
    def truth(self, y: np.ndarray) -> np.ndarray:
        """The estimates of a model that is always right."""

    @abstractmethod
    def decide(self, estimates: np.ndarray) -> np.ndarray:
        """Each row's prediction."""


@dataclass(frozen=True, eq=False)
class Classes(Label):
    """Classes in no order. The engines see only codes, so for them `names` may be left out."""

    task: ClassVar[Task] = "classes"
    loss: ClassVar[Loss] = "cross_entropy"

    names: np.ndarray = field(default_factory=lambda: np.arange(0))

    @property
    def outputs(self) -> int:
        return len(self.names)

    def require_classes(self, who: str) -> None:
        """These are classes."""

    def summary(self) -> str:
        return f"{self.outputs} classes"

    def description(self) -> dict[str, Any]:
        return {"task": self.task, "classes": self.names.tolist()}

    def fitted(self, y: np.ndarray) -> Label:
        return self

    def encode(self, y: np.ndarray) -> np.ndarray:
        values, inverse = np.unique(y, return_inverse=True)
        codes = {name: code for code, name in enumerate(self.names.tolist())}
        if unknown := [value for value in values.tolist() if value not in codes]:
            raise InputError(
                f"the label has {listing(unknown)}, but the classes are {listing(self.names)}"
            )
        return np.array([codes[value] for value in values.tolist()], dtype=np.int64)[inverse]

    def aims(self, targets: np.ndarray) -> np.ndarray:
        return np.eye(self.outputs)[targets]

    def blind_outputs(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        # One more row of each class keeps an absent class finite.
        return np.log(np.bincount(targets, weights / weights.mean(), self.outputs) + 1)

    def strata(self, targets: np.ndarray) -> np.ndarray:
        return targets

    def losses(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        # Classes first: NumPy reduces a short last axis very slowly.
        scores = np.moveaxis(outputs, -1, 0).astype(np.float64, order="C")
        top = scores.max(axis=0)
        normaliser = top + np.log(np.exp(scores - top).sum(axis=0))
        return normaliser - outputs[..., np.arange(len(targets)), targets]

    def squared_errors(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        errors = self.estimates(outputs)
        errors[..., np.arange(len(targets)), targets] -= 1
        return np.square(errors).sum(axis=-1)

    def unscale(self, outputs: Any) -> Any:
        return outputs

    def estimates(self, outputs: np.ndarray) -> np.ndarray:
        powers = np.exp(outputs.astype(np.float64) - outputs.max(axis=-1, keepdims=True))
        return powers / powers.sum(axis=-1, keepdims=True)

    def truth(self, y: np.ndarray) -> np.ndarray:
        return np.eye(self.outputs)[self.encode(y)]

    def decide(self, estimates: np.ndarray) -> np.ndarray:
        return self.names[estimates.argmax(axis=-1)]


class OrderedClasses(Classes):
    """Classes from lowest to highest. They are learned as any classes are; codes count steps."""

    task: ClassVar[Task] = "ordinal"

    def summary(self) -> str:
        return f"{self.outputs} ordered classes"


@dataclass(frozen=True)
class Measurement(Label):
    """A number. A network learns `(y - centre) / spread`."""

    task: ClassVar[Task] = "regression"
    loss: ClassVar[Loss] = "squared_error"
    names = np.arange(0)

    centre: float = 0.0
    spread: float = 1.0

    @property
    def outputs(self) -> int:
        return 1

    def require_classes(self, who: str) -> None:
        raise InputError(f"{who} needs a label of classes, but the label is a measurement")

    def summary(self) -> str:
        return "a measured label"

    def description(self) -> dict[str, Any]:
        return {"task": self.task, "centre": self.centre, "spread": self.spread}

    def fitted(self, y: np.ndarray) -> Label:
        # Rounding in the mean would give a constant label a tiny spread.
        return Measurement(float(y.mean()), float(y.std()) if y.max() > y.min() else 1.0)

    def encode(self, y: np.ndarray) -> np.ndarray:
        return (np.asarray(y, dtype=np.float64) - self.centre) / self.spread

    def aims(self, targets: np.ndarray) -> np.ndarray:
        return targets[:, None]

    def blind_outputs(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.array([np.average(targets, weights=weights)])

    def strata(self, targets: np.ndarray) -> np.ndarray:
        count = min(max(len(targets) // _ROWS_A_STRATUM, 1), _MOST_STRATA)
        rows_below = np.searchsorted(np.sort(targets), targets)
        return rows_below * count // max(len(targets), 1)

    def losses(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return self.squared_errors(outputs, targets)

    def squared_errors(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return np.square(outputs[..., 0].astype(np.float64) - targets)

    def unscale(self, outputs: Any) -> Any:
        return outputs * self.spread + self.centre

    def estimates(self, outputs: np.ndarray) -> np.ndarray:
        return self.unscale(outputs.astype(np.float64))

    def truth(self, y: np.ndarray) -> np.ndarray:
        return np.asarray(y, dtype=np.float64)[:, None]

    def decide(self, estimates: np.ndarray) -> np.ndarray:
        return estimates[..., 0]


def make_label(
    y: np.ndarray, task: Task | None = None, order: Sequence[Any] | None = None
) -> Label:
    """The label of the values `y`.

    With no `task` they are classes, unless they look like a measurement. `order` lists ordered
    classes from lowest to highest; numbers need none.
    """
    if task is not None:
        require_choice("task", task, TASKS)
    if order is not None and task != "ordinal":
        raise InputError("only ordered classes have an order: add --task ordinal (task='ordinal')")
    values = np.unique(y)
    if task == "regression":
        return _measurement(values)
    if len(values) > MAX_CLASSES:
        raise InputError(
            f"the label has {len(values):,} different values; the limit is {MAX_CLASSES} classes. "
            "Is it an ID, or a measurement (--task regression)?"
        )
    if task is None and _looks_measured(values, len(y)):
        raise InputError(
            f"the label looks like a measurement, with {len(values):,} different numbers from "
            f"{values[0]:g} to {values[-1]:g}; say which it is, with --task regression, ordinal "
            "or classes (task= in Python)"
        )
    if len(values) < 2:
        raise InputError(f"there is only one class ({values[0]}); at least 2 are needed")
    return OrderedClasses(_in_order(values, order)) if task == "ordinal" else Classes(values)


def described_label(description: dict[str, Any]) -> Label:
    """The label that gave this `description`."""
    if description["task"] == "regression":
        return Measurement(float(description["centre"]), float(description["spread"]))
    kind = {"classes": Classes, "ordinal": OrderedClasses}[description["task"]]
    return kind(np.asarray(description["classes"]))


def _measurement(values: np.ndarray) -> Measurement:
    if values.dtype.kind not in "biuf":
        text = [value for value in values.tolist() if _number(value) is None] or values.tolist()
        raise InputError(f"a measurement must be numbers, but the label has {listing(text)}")
    # The squares of larger values overflow.
    if np.abs(values.astype(np.float64)).max() > 1e150:
        raise InputError(
            f"the label runs from {values[0]:g} to {values[-1]:g}; it must be within ±1e150"
        )
    if len(values) < 2:
        raise InputError(f"the label is {values[0]} in every row, so there is nothing to predict")
    if codes := _missing_codes(values):
        raise InputError(
            f"the label has {codes[0]:g}, far from its other values, which looks like a code for a "
            "missing one; correct or delete those rows"
        )
    return Measurement()


def _missing_codes(values: np.ndarray) -> list[float]:
    """Those of the sorted `values` that are all nines, and lie far outside the rest."""
    is_code = np.isin(np.abs(values.astype(np.float64)), 10 ** np.arange(2, 7) - 1)
    codes, rest = values[is_code], values[~is_code].astype(np.float64)
    if len(rest) < _FEW_VALUES:
        return []
    margin = _CODE_DISTANCE * (rest[-1] - rest[0])
    return codes[(codes < rest[0] - margin) | (codes > rest[-1] + margin)].tolist()


def _looks_measured(values: np.ndarray, rows: int) -> bool:
    if values.dtype.kind not in "iuf" or len(values) <= _FEW_VALUES:
        return False
    return bool((values != np.round(values)).any()) or rows < _ROWS_A_CLASS * len(values)


def _in_order(values: np.ndarray, order: Sequence[Any] | None) -> np.ndarray:
    """Sorted distinct `values` in the given order, which may also list classes that are absent."""
    names = values.tolist()
    if order is None:
        numbers = [number for name in names if (number := _number(name)) is not None]
        if len(numbers) < len(names):
            raise InputError(
                f"the order of {listing(names)} is not known; list them from lowest to highest "
                "with --order (order= in Python)"
            )
        return values[np.argsort(numbers, kind="stable")]
    if np.ndim(order) != 1:
        raise InputError(f"order must list the classes from lowest to highest, not be {order!r}")
    # A command line gives numbers as text.
    read = str if values.dtype.kind in "bU" else _number
    places = {read(name): place for place, name in enumerate(order)}
    if missing := [name for name in names if read(name) not in places]:
        raise InputError(f"the order {listing(order)} leaves out {listing(missing)}")
    if len(places) < len(order):
        raise InputError(f"the order {listing(order)} lists a class twice")
    return values[np.argsort([places[read(name)] for name in names])]


def _number(value: Any) -> float | None:
    try:
        return float(value)
    except ValueError:
        return None
