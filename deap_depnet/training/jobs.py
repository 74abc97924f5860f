"""The one interface of the engines: what goes in and what comes out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, Protocol, TypeVar

import numpy as np

from deap_depnet.networks import Architecture
from deap_depnet.training.settings import Training
from deap_depnet.training.splits import Split

if TYPE_CHECKING:
    from deap_depnet.networks.modules import ModuleTemplate

Network = TypeVar("Network", bound="Architecture | ModuleTemplate")

CURVES = ("training_loss", "training_accuracy", "validation_loss", "validation_accuracy")


@dataclass(frozen=True)
class Job(Generic[Network]):
    """One network, to be trained once on each of an engine's splits.

    `mask` is a flat boolean connection mask; None keeps every connection. `start` replaces the
    seeded initial parameters. Each is one vector for all splits, or a row for each. With
    `thin_to`, training cuts the weakest connections in steps until so many are left.
    `features` flags the inputs that the network may use; None means all.
    """

    architecture: Network
    training: Training
    mask: np.ndarray | None = None
    start: np.ndarray | None = None
    thin_to: int | None = None
    features: np.ndarray | None = None

    @property
    def connections(self) -> int:
        """How many there are after training, at most."""
        count = int(self.kept()[:, : self.architecture.connections].sum(axis=1).max())
        return count if self.thin_to is None else min(count, self.thin_to)

    def kept(self) -> np.ndarray:
        """Which parameters exist, in one row or a row for each split: the mask and every bias."""
        mask = np.atleast_2d(True if self.mask is None else self.mask)
        kept = np.ones((len(mask), self.architecture.parameters), dtype=bool)
        kept[:, : self.architecture.connections] = mask
        # Nobody knows which weights of a user's module read a feature, so there it is set to zero.
        if self.features is not None and isinstance(self.architecture, Architecture):
            mask = self.architecture.feature_mask(self.used_features())
            kept[:, : self.architecture.connections] &= mask
        return kept

    def used_features(self) -> np.ndarray:
        if self.features is None:
            return np.ones(self.architecture.inputs, dtype=bool)
        return np.asarray(self.features, dtype=bool)

    def starting_parameters(self: "Job[Architecture]") -> np.ndarray:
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
    from after the update. A measurement has its scaled value in `logits`, and no accuracy.
    """

    logits: np.ndarray
    epochs: np.ndarray
    parameters: np.ndarray
    curves: np.ndarray


class Engine(Protocol):
    splits: Sequence[Split]

    def train(
        self, jobs: Sequence[Job], *, parameters: bool = False, curves: bool = False
    ) -> list[Trained]:
        """Train every job on every split. Safe to call from several threads."""
