"""What goes into an engine and what comes out."""

from dataclasses import dataclass

import numpy as np

from deap_depnet.networks import Architecture
from deap_depnet.training.settings import Training

CURVES = ("training_loss", "training_accuracy", "validation_loss", "validation_accuracy")


@dataclass(frozen=True)
class Job:
    """One network, to be trained once on each of an engine's splits.

    `mask` is a flat boolean connection mask; None keeps every connection. `start` replaces the
    seeded initial parameters, with one vector for all splits or one for each.
    """

    architecture: Architecture
    training: Training
    mask: np.ndarray | None = None
    start: np.ndarray | None = None

    @property
    def connections(self) -> int:
        return self.architecture.connections if self.mask is None else int(self.mask.sum())

    def kept(self) -> np.ndarray:
        """Which parameters exist: the mask, then every bias."""
        kept = np.ones(self.architecture.parameters, dtype=bool)
        if self.mask is not None:
            kept[: self.architecture.connections] = self.mask
        return kept

    def starting_parameters(self) -> np.ndarray:
        """One row of parameters for all splits, or a row for each. Not yet masked."""
        start = self.start
        if start is None:
            start = self.architecture.initial_parameters(self.training.seed)
        return np.array(start, dtype=np.float32, order="C").reshape(
            -1, self.architecture.parameters
        )


@dataclass(frozen=True)
class Trained:
    """The outcome of one job.

    `logits` has a row for each held-out row, split after split. `epochs` gives the epoch that
    each split's weights come from. `parameters` (splits × parameters) and `curves` (splits ×
    epochs × CURVES, NaN after a stop) are empty unless they were asked for. In the curves, the
    training figures come from the pass that makes an epoch's update, and the validation figures
    from after the update.
    """

    logits: np.ndarray
    epochs: np.ndarray
    parameters: np.ndarray
    curves: np.ndarray
