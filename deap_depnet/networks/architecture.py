"""The shape of a network, and where each weight sits in its flat parameter vector."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Any

import numpy as np

from deap_depnet.errors import InputError, require_choice, require_count

ACTIVATIONS = ("relu", "sigmoid", "tanh")
MAX_CONNECTIONS = 50_000_000


def require_few_connections(connections: int) -> None:
    if connections > MAX_CONNECTIONS:
        raise InputError(
            f"the network has {connections:,} connections; the limit is {MAX_CONNECTIONS:,}"
        )


@dataclass(frozen=True, init=False)
class Architecture:
    """The shape of a `MaskedMLP`.

    A parameter vector holds every weight matrix (inputs × outputs, flattened by row), then every
    bias. Its first `connections` entries therefore line up with a flat connection mask.

    Attributes:
        inputs: The number of features.
        hidden: The widths of the hidden layers.
        outputs: The number of classes, or 1 for a measurement.
        activations: "relu", "sigmoid" or "tanh", for all hidden layers or for each. The default is
            Guo's: the last hidden layer is sigmoid, and any before it are ReLU.
        cross_layer: Each layer reads the inputs and every earlier hidden layer, in that order.
    """

    inputs: int
    hidden: tuple[int, ...]
    outputs: int
    activations: tuple[str, ...]
    cross_layer: bool

    def __init__(
        self,
        inputs: int,
        hidden: Sequence[int],
        outputs: int,
        activations: str | Sequence[str] | None = None,
        cross_layer: bool = False,
    ) -> None:
        if np.ndim(hidden) != 1:
            raise InputError(f"hidden must list the layer widths, as (100, 50), not {hidden!r}")
        for width in (inputs, *hidden, outputs):
            require_count("a layer's width", width)
        if activations is None:
            activations = ["relu" for _ in hidden[1:]] + ["sigmoid" for _ in hidden[:1]]
        elif isinstance(activations, str):
            activations = [activations] * len(hidden)
        if len(activations) != len(hidden):
            raise InputError(f"{len(hidden)} hidden layers cannot have activations {activations}")
        for name in activations:
            require_choice("activation", name, ACTIVATIONS)
        vars(self).update(
            inputs=int(inputs),
            hidden=tuple(map(int, hidden)),
            outputs=int(outputs),
            activations=tuple(activations),
            cross_layer=bool(cross_layer),
        )
        require_few_connections(self.connections)

    @property
    def widths(self) -> tuple[int, ...]:
        """Those of all layers, from the inputs to the outputs."""
        return (self.inputs, *self.hidden, self.outputs)

    @cached_property
    def shapes(self) -> tuple[tuple[int, int], ...]:
        """The shape of each weight matrix, inputs × outputs."""
        inputs = accumulate(self.widths[:-1]) if self.cross_layer else self.widths[:-1]
        return tuple(zip(inputs, self.widths[1:], strict=True))

    @property
    def mask_shapes(self) -> dict[str, tuple[int, ...]]:
        """Guo's connection matrices "C1", "C2", ..., with their shapes."""
        return {f"C{k}": shape for k, shape in enumerate(self.shapes, start=1)}

    def description(self) -> dict[str, Any]:
        """Plain values that tell this network from another."""
        return asdict(self)

    def links(self, flat: Any) -> dict[tuple[int, int], Any]:
        """View `flat`, a mask or parameters, as a matrix for each (source layer, target layer).

        The inputs are layer 0.
        """
        links = {}
        for target, matrix in enumerate(self.matrices(flat), start=1):
            start = 0
            for source in range(0 if self.cross_layer else target - 1, target):
                links[source, target] = matrix[..., start : start + self.widths[source], :]
                start += self.widths[source]
        return links

    @cached_property
    def connections(self) -> int:
        """How many weights the dense network has."""
        return sum(inputs * outputs for inputs, outputs in self.shapes)

    @cached_property
    def parameters(self) -> int:
        """How many weights and biases the dense network has."""
        return self.connections + sum(self.widths[1:])

    def matrices(self, flat: Any) -> list[Any]:
        """View the last axis of `flat`, a mask or parameters, as one weight matrix a layer."""
        ends = accumulate(inputs * outputs for inputs, outputs in self.shapes)
        return [
            flat[..., end - inputs * outputs : end].reshape(*flat.shape[:-1], inputs, outputs)
            for end, (inputs, outputs) in zip(ends, self.shapes, strict=True)
        ]

    def biases(self, flat: Any) -> list[Any]:
        """View the last axis of the parameters `flat` as one bias vector a layer."""
        starts = accumulate(self.widths[1:], initial=self.connections)
        return [
            flat[..., start : start + width]
            for start, width in zip(starts, self.widths[1:], strict=False)
        ]

    def feature_mask(self, features: np.ndarray) -> np.ndarray:
        """The flat connection mask that cuts every feature not in the boolean `features`."""
        mask = np.ones(self.connections, dtype=bool)
        for (source, _), link in self.links(mask).items():
            if source == 0:
                link[~features] = False
        return mask

    def initial_parameters(self, seed: int) -> np.ndarray:
        """Read-only parameters from `seed`, uniform within ±1/√inputs as in `torch.nn.Linear`."""
        return _initial_parameters(self, seed)


@lru_cache(maxsize=16)
def _initial_parameters(architecture: Architecture, seed: int) -> np.ndarray:
    values = np.random.default_rng(seed).uniform(-1, 1, architecture.parameters)
    for matrix, bias in zip(
        architecture.matrices(values), architecture.biases(values), strict=True
    ):
        matrix /= np.sqrt(len(matrix))
        bias /= np.sqrt(len(matrix))
    parameters = values.astype(np.float32)
    parameters.flags.writeable = False
    return parameters
