"""The loss that guides the default search, and the temperature that calibrates a network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from deap_depnet.data import Label
from deap_depnet.training.splits import Split, balanced

# The lower limit keeps a network that made no mistake on a few rows from becoming certain.
TEMPERATURES = (0.25, 16.0)


@dataclass(frozen=True)
class Judge:
    """Scores outputs for some rows by the Brier score, or a measurement's squared error.

    Cross-entropy is unbounded, so one confident mistake about one participant could decide a
    search. `aims` has the right estimates, `shares` each row's part of the loss, and `blind` the
    outputs of a model that sees no feature. `label` is not fitted, so that it unscales nothing.
    `caution` is the price of a temperature, for each unit of its squared logarithm.
    """

    label: Label
    aims: np.ndarray
    shares: np.ndarray
    blind: np.ndarray
    caution: float = 0.0

    @classmethod
    def of_held_rows(
        cls, label: Label, splits: Sequence[Split], balance_classes: bool, caution: float = 0.0
    ) -> Self:
        """The judge of the held-out rows, split after split."""
        targets = np.concatenate([split.held_y for split in splits])
        weights = np.concatenate([split.held_row_weights() for split in splits])
        if balance_classes:
            weights = balanced(weights, label.strata(targets))
        aims = np.asfortranarray(label.aims(targets))
        blind = label.blind_outputs(targets, weights)
        return cls(label, aims, weights / weights.sum(), blind, caution)

    def errors(self, outputs: np.ndarray) -> np.ndarray:
        """A flat array whose squares add up to the loss."""
        # Column by column: NumPy reduces a short last axis very slowly.
        misses = self.label.estimates(np.asfortranarray(outputs)) - self.aims
        return (misses * np.sqrt(self.shares)[:, None]).ravel(order="F")

    def loss(self, outputs: np.ndarray) -> float:
        return float(np.square(self.errors(outputs)).sum())

    def calibrate(self, outputs: np.ndarray) -> tuple[float, np.ndarray]:
        """The temperature of lowest loss and price, and the outputs at that temperature."""
        from scipy.optimize import minimize_scalar

        outputs = np.asfortranarray(outputs)

        def cost(power: float) -> float:
            return self.loss(tempered(outputs, np.exp(power), self.blind)) + self.caution * power**2

        found = minimize_scalar(cost, bounds=np.log(TEMPERATURES), options={"xatol": 0.05})
        temperature = float(np.exp(found.x))
        return temperature, tempered(outputs, temperature, self.blind)


def tempered(outputs: np.ndarray, temperature: float, blind: np.ndarray) -> np.ndarray:
    """A temperature above 1 moves the outputs toward the `blind` ones, and one below 1 away."""
    return blind + (outputs - blind) / temperature
