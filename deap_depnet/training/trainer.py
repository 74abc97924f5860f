"""Train on one dataset: across its folds to score a network, or on all rows to keep one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from deap_depnet.data import SCALINGS, Dataset, Fold, Scaler, group_folds
from deap_depnet.errors import InputError, require_choice
from deap_depnet.training.engines import ENGINES, make_engine
from deap_depnet.training.jobs import Engine, Job
from deap_depnet.training.splits import make_splits

if TYPE_CHECKING:
    from deap_depnet.networks.mlp import MaskedMLP


@dataclass(frozen=True)
class Trainer:
    """`folds` is a count for `group_folds`, None for its default, or (train, test) row numbers."""

    data: Dataset
    folds: int | Sequence[Fold] | None = None
    scaling: str = "zscore"
    engine: str = "auto"
    device: str = "cpu"
    seed: int = 0

    def __post_init__(self) -> None:
        require_choice("scaling", self.scaling, SCALINGS)
        require_choice("engine", self.engine, ENGINES)

    def __getstate__(self) -> dict[str, Any]:
        # The scaled folds are many times the size of the data, and quick to make again.
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def fold_rows(self) -> Sequence[Fold]:
        if not isinstance(self.folds, Sequence):
            return group_folds(self.data, self.folds, self.seed)
        if not self.folds or not all(len(train) and len(test) for train, test in self.folds):
            raise InputError("every fold needs training rows and held-out rows")
        return [Fold(*map(np.asarray, fold)) for fold in self.folds]

    @cached_property
    def across_folds(self) -> Engine:
        """The engine whose splits are the folds."""
        splits = make_splits(self.data, self.fold_rows, self.scaling)
        return make_engine(splits, self.engine, self.device)

    @cached_property
    def on_all_rows(self) -> Engine:
        """The engine with one split, which holds nothing out."""
        everything = [Fold(np.arange(len(self.data)), np.arange(0))]
        splits = make_splits(self.data, everything, self.scaling)
        return make_engine(splits, self.engine, self.device)

    def fit(self, job: Job) -> tuple["MaskedMLP", int]:
        """A model trained on all rows, and its number of epochs.

        With nothing held out to watch, stopping by validation loss means the median of the epochs
        at which the folds stop.
        """
        if job.training.stopping == "validation_loss":
            epochs = round(np.median(self.across_folds.train([job])[0].epochs))
            job = replace(job, training=replace(job.training, epochs=epochs, stopping="never"))
        (trained,) = self.on_all_rows.train([job], parameters=True)
        return self.model(job, trained.parameters[0]), int(trained.epochs[0])

    def model(self, job: Job, parameters: np.ndarray) -> "MaskedMLP":
        """Trained parameters as a model that scales its inputs as all the rows here would."""
        from deap_depnet.networks.mlp import MaskedMLP

        if not np.abs(parameters).max() < 1e6:
            raise InputError(
                f"training diverged at a learning rate of {job.training.learning_rate:g}; lower it"
            )
        return MaskedMLP(
            job.architecture,
            job.mask if job.thin_to is None else parameters[: job.architecture.connections] != 0,
            parameters,
            dropout=job.training.dropout,
            scaler=Scaler.fit(self.data.X, self.data.groups, self.scaling),
            feature_names=self.data.feature_names,
            label=self.data.label.fitted(self.data.y),
            synthetic=self.data.synthetic,
        ).eval()
