"""What every trained model does, whatever its network: scale new rows, and predict their label."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from deap_depnet.data import Label, Scaler
from deap_depnet.data.scaling import rescale, within_participants
from deap_depnet.data.wild import row_doubts
from deap_depnet.errors import InputError, listing


class InputScaling(nn.Module):
    """A fitted `Scaler` as buffers, so that it moves, saves and exports with the model."""

    fill: Tensor
    offset: Tensor
    gain: Tensor
    fences: Tensor

    def __init__(self, scaler: Scaler) -> None:
        super().__init__()
        self.method = scaler.method
        for name in ("fill", "offset", "gain", "fences"):
            self.register_buffer(name, torch.tensor(getattr(scaler, name)))

    def forward(self, x: Tensor, groups: Any = None) -> Tensor:
        if self.method == "participant":
            groups = None if groups is None else np.asarray(groups)
            scores = within_participants(x.numpy(force=True), groups, self.fences.numpy(force=True))
            x = torch.from_numpy(scores).to(x.device)
        return rescale(torch, x.to(self.fill.dtype), self)


class Predicting(ABC):
    """`X` is unscaled rows: an array, or a DataFrame whose columns are matched by name.

    Only a model scaled by participant needs `groups`.
    """

    feature_names: list[str]
    label: Label
    scaling: InputScaling | None

    @abstractmethod
    def outputs(self, X: Any, groups: Any = None) -> np.ndarray:
        """The network's outputs without dropout, as `label` reads them."""

    def estimate(self, X: Any, groups: Any = None) -> np.ndarray:
        """A probability for each class, or one column with the measurement."""
        return self.label.estimates(self.outputs(X, groups))

    def predict(self, X: Any, groups: Any = None) -> np.ndarray:
        """Each row's class or measurement."""
        return self.label.decide(self.estimate(X, groups))

    def predict_proba(self, X: Any, groups: Any = None) -> np.ndarray:
        """One column for each of `classes`."""
        self.label.require_classes("predict_proba")
        return self.estimate(X, groups)

    def doubts(self, X: Any, groups: Any = None) -> list[str]:
        """For each row, why the model cannot judge it; "" where it can."""
        rows, scaler = self.rows(X), self.scaler
        wild = np.zeros(rows.shape, bool) if scaler is None else scaler.wild(rows, groups)
        return row_doubts(rows, wild, self.feature_names)

    @property
    def classes(self) -> np.ndarray:
        return self.label.classes

    @property
    def scaler(self) -> Scaler | None:
        if self.scaling is None:
            return None
        buffers = (buffer.numpy(force=True).copy() for buffer in self.scaling.buffers())
        return Scaler(self.scaling.method, *buffers)

    def rows(self, X: Any) -> np.ndarray:
        """`X` as float64, with its columns in the order of `feature_names`."""
        if hasattr(X, "columns"):
            X = X.rename(columns=str)
            if missing := [name for name in self.feature_names if name not in X.columns]:
                raise InputError(f"the model needs the columns {listing(missing)}")
            X = X[self.feature_names].to_numpy(dtype=np.float64, na_value=np.nan)
        # A DataFrame lies column by column, and the product would then round differently.
        rows = np.array(X, dtype=np.float64, order="C")
        if rows.ndim != 2 or rows.shape[1] != len(self.feature_names):
            raise InputError(
                f"the model takes rows of {len(self.feature_names)} features, "
                f"not an array of shape {rows.shape}"
            )
        return rows


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Evaluation mode with no gradients. Afterwards the module is in the mode that it was."""
    was_training = module.training
    module.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        module.train(was_training)
