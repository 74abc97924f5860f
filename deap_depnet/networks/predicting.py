"""What every trained model does, whatever its network: scale new rows, and predict their label."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from deap_depnet.data import Label, Scaler
from deap_depnet.data.categories import Lookup, coded_frame, encode
from deap_depnet.data.dataset import as_numbers
from deap_depnet.data.scaling import rescale
from deap_depnet.data.wild import row_doubts
from deap_depnet.data.within import relative_values, within_participants
from deap_depnet.errors import InputError, listing
from deap_depnet.runtime.cores import one_core

_ARRAYS = ("fill", "offset", "gain", "fences")


class InputScaling(nn.Module):
    """A fitted `Scaler` as buffers, so that it moves, saves and exports with the model."""

    fill: Tensor
    offset: Tensor
    gain: Tensor
    fences: Tensor

    def __init__(self, scaler: Scaler) -> None:
        super().__init__()
        self.method = scaler.method
        self.encodings, self.sources = scaler.encodings, scaler.sources
        for name in _ARRAYS:
            self.register_buffer(name, torch.tensor(getattr(scaler, name)))
        # These follow from `encodings`, which are stored as text.
        for name, array in Lookup.of(scaler.encodings)._asdict().items():
            self.register_buffer(f"lookup_{name}", torch.tensor(array), persistent=False)

    def scaler(self) -> Scaler:
        arrays = {name: self.get_buffer(name).numpy(force=True).copy() for name in _ARRAYS}
        return Scaler(self.method, **arrays, encodings=self.encodings, sources=self.sources)

    def forward(self, x: Tensor, groups: Any = None) -> Tensor:
        lookup = Lookup(*(getattr(self, f"lookup_{name}") for name in Lookup._fields))
        x = encode(torch, x.to(self.fill.dtype), lookup)
        if self.method == "participant":
            scores = within_participants(x.numpy(force=True), groups, self.fences.numpy(force=True))
            x = torch.from_numpy(scores).to(x.device)
        return rescale(torch, x.to(self.fill.dtype), self)


class Predicting(ABC):
    """`X` is unscaled rows: an array, or a DataFrame whose columns are matched by name.

    An array has the `feature_names`, with codes for `categories`. A DataFrame has the levels
    themselves, and needs only the `columns`. Pass `groups` if the model `needs_groups`.
    """

    feature_names: list[str]
    label: Label
    scaling: InputScaling | None

    @abstractmethod
    def outputs(self, X: Any, groups: Any = None) -> np.ndarray:
        """The last layer's outputs, without dropout, for the rows `X` of the `groups`."""

    def estimate(self, X: Any, groups: Any = None) -> np.ndarray:
        """For the rows `X` of the `groups`, a probability for each class, or the measurement."""
        rows = self.rows(X, groups)
        if hasattr(X, "columns") and (unseen := self._unseen(rows).any(axis=0)).any():
            names = listing(np.array(self.feature_names)[unseen])
            warnings.warn(
                f"a category never seen in training counts as missing: {names}", stacklevel=2
            )
        return self.label.estimates(self.outputs(rows, groups))

    def predict(self, X: Any, groups: Any = None) -> np.ndarray:
        """The class or measurement of each row of `X`. Pass `groups` if it `needs_groups`."""
        return self.label.decide(self.estimate(X, groups))

    def predict_proba(self, X: Any, groups: Any = None) -> np.ndarray:
        """The rows of `X` × `classes`. Pass `groups` if it `needs_groups`."""
        self.label.require_classes("predict_proba")
        return self.estimate(X, groups)

    def doubts(self, X: Any, groups: Any = None) -> list[str]:
        """For each row of `X`, why the model cannot judge it; "" where it can.

        Pass `groups` if it `needs_groups`.
        """
        rows, scaler = self.rows(X, groups), self.scaler
        wild = np.zeros(rows.shape, bool) if scaler is None else scaler.wild(rows, groups)
        return row_doubts(rows, wild, self._unseen(rows), self.feature_names)

    @property
    def classes(self) -> np.ndarray:
        """The classes, in the order of the outputs."""
        return self.label.classes

    @property
    def scaler(self) -> Scaler | None:
        """What it learned from its training rows to fill in and scale features."""
        return None if self.scaling is None else self.scaling.scaler()

    @property
    def categories(self) -> dict[str, list[str]]:
        """The levels of each feature that is a category. Arrays hold positions in these lists."""
        encodings = self.scaling.encodings if self.scaling else ()
        return {self.feature_names[k]: list(own) for k, own in enumerate(encodings) if own}

    @property
    def relative(self) -> dict[str, str]:
        """For each feature that is a z-score within participants, the column that it is made of."""
        sources = self.scaling.sources if self.scaling else ()
        return {self.feature_names[k]: own for k, own in enumerate(sources) if own}

    @property
    def columns(self) -> list[str]:
        """What a new table must have: `feature_names`, with relative inputs as their sources."""
        relative = self.relative
        return list(dict.fromkeys(relative.get(name, name) for name in self.feature_names))

    @property
    def needs_groups(self) -> bool:
        """Whether it takes z-scores within participants, and so must know whose each row is."""
        return bool(self.relative) or bool(self.scaling and self.scaling.method == "participant")

    def inputs(self, X: Any, groups: Any = None) -> np.ndarray:
        """An array of the `feature_names`, from a table `X` of the `columns`.

        Relative inputs are made here, and need `groups`.
        """
        columns, relative = self.columns, self.relative
        places = {name: place for place, name in enumerate(columns)}
        wanted = [places[relative.get(name, name)] for name in self.feature_names]
        rows = self._array(X, columns).take(wanted, axis=1)
        if relative:
            made = [name in relative for name in self.feature_names]
            rows[:, made] = relative_values(rows[:, made], groups)
        return rows

    def rows(self, X: Any, groups: Any = None) -> np.ndarray:
        """`X` as float64, in the order of `feature_names`. Relative inputs need `groups`."""
        if hasattr(X, "columns") and not set(self.relative) <= set(map(str, X.columns)):
            return self.inputs(X, groups)
        return self._array(X, self.feature_names)

    def _array(self, X: Any, names: list[str]) -> np.ndarray:
        if hasattr(X, "columns"):
            X = X.rename(columns=str)
            if missing := [name for name in names if name not in X.columns]:
                raise InputError(f"the model needs the columns {listing(missing)}")
            X = coded_frame(X[names], self.categories)[0]
        rows = as_numbers(X)
        if rows.ndim != 2 or rows.shape[1] != len(names):
            raise InputError(
                f"the model takes rows of {len(names)} features, not an array of shape {rows.shape}"
            )
        return rows

    def _unseen(self, rows: np.ndarray) -> np.ndarray:
        """The cells whose category no training row had."""
        scaler = self.scaler
        return np.isnan(rows if scaler is None else scaler.encoded(rows)) & ~np.isnan(rows)


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Evaluation mode with no gradients, on one thread so that the rounding is always the same."""
    was_training = module.training
    module.eval()
    try:
        with torch.no_grad(), one_core():
            yield
    finally:
        module.train(was_training)
