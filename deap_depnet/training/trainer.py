"""Train on one dataset: across its folds to score a network, or on all rows to keep one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from deap_depnet.data import (
    DEFAULT_SCALING,
    SCALINGS,
    Dataset,
    Fold,
    Folds,
    Scaler,
    Scaling,
    resolve_folds,
)
from deap_depnet.errors import InputError, require_choice
from deap_depnet.networks import Architecture
from deap_depnet.training.engines import make_engine, require_engine, require_trainable
from deap_depnet.training.jobs import Engine, Job
from deap_depnet.training.settings import Training
from deap_depnet.training.splits import make_splits

if TYPE_CHECKING:
    from deap_depnet.networks.modules import ModuleTemplate


@dataclass(frozen=True)
class Trainer:
    """`folds` is anything that `resolve_folds` takes, and `seed` deals out a count of folds."""

    data: Dataset
    folds: Folds = None
    scaling: Scaling = DEFAULT_SCALING
    engine: str = "auto"
    device: str = "cpu"
    seed: int = 0

    def __post_init__(self) -> None:
        vars(self)["device"] = str(self.device)  # it may be a torch.device
        require_choice("scaling", self.scaling, SCALINGS)
        require_engine(self.engine, self.device)
        if not isinstance(self.folds, Integral | None):
            # Read once: a generator runs out, and a splitter may shuffle anew in each process.
            vars(self)["folds"] = self.fold_rows

    def __getstate__(self) -> dict[str, Any]:
        # The scaled folds are many times the size of the data, and quick to make again.
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def fold_rows(self) -> Sequence[Fold]:
        return resolve_folds(self.data, self.folds, self.seed)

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

    def network(
        self,
        training: Training,
        hidden: Sequence[int],
        activations: str | Sequence[str] | None = None,
        module: Callable[[int, int], Any] | None = None,
    ) -> "Architecture | ModuleTemplate":
        """The network for this data: ours with these layers, or the one that `module` builds.

        Settings of `training` that do not suit it or the label are refused here, before any work.
        """
        inputs, outputs = self.data.X.shape[1], self.data.label.outputs
        network: Architecture | ModuleTemplate
        if module is None:
            network = Architecture(inputs, hidden, outputs, activations)
        elif activations is not None:
            raise InputError("activations are for the built-in network; put them in your module")
        else:
            from deap_depnet.networks import modules

            network = modules.ModuleTemplate(module, inputs, outputs)
        require_trainable(Job(network, training), self.data.label, self.engine)
        return network

    def fit(self, job: Job) -> tuple[Any, int]:
        """A model trained on all rows, and its number of epochs.

        With nothing held out to watch, stopping by validation loss means the median of the epochs
        at which the folds stop.
        """
        if job.training.stopping == "validation_loss":
            epochs = round(np.median(self.across_folds.train([job])[0].epochs))
            job = replace(job, training=replace(job.training, epochs=epochs, stopping="never"))
        (trained,) = self.on_all_rows.train([job], parameters=True)
        return self.model(job, trained.parameters[0]), int(trained.epochs[0])

    def model(self, job: Job, parameters: np.ndarray) -> Any:
        """Trained parameters as a model that scales its inputs as all the rows here would.

        It is a `MaskedMLP`, or the user's own module.
        """
        from deap_depnet.networks.mlp import MaskedMLP
        from deap_depnet.networks.own_model import own_model

        network, data = job.architecture, self.data
        if not np.abs(parameters[: network.parameters]).max() < 1e6:
            raise InputError(
                f"training diverged at a learning rate of {job.training.learning_rate:g}; lower it"
            )
        kept = job.kept()[0] if job.thin_to is None else parameters != 0
        mask, scaler = kept[: network.connections], Scaler.of(data, self.scaling)
        if not isinstance(network, Architecture):
            module = network.trained(job.training.seed, parameters, mask)
            return own_model(module, data, scaler, job.used_features(), int(mask.sum()))
        return MaskedMLP(
            network,
            mask,
            parameters,
            dropout=job.training.dropout,
            scaler=scaler,
            feature_names=data.feature_names,
            label=data.label.fitted(data.y),
            synthetic=data.synthetic,
        ).eval()
