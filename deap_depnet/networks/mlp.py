"""`MaskedMLP`: a multilayer perceptron that keeps only some of its connections."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from deap_depnet.data import Label, Scaler
from deap_depnet.data.labels import Classes
from deap_depnet.errors import InputError
from deap_depnet.networks.architecture import Architecture
from deap_depnet.networks.predicting import InputScaling, Predicting, evaluating


def propagate(
    architecture: Architecture,
    x: Tensor,
    weights: Sequence[Tensor],
    biases: Sequence[Tensor],
    dropout: Callable[[int, Tensor], Tensor] = lambda layer, outputs: outputs,
) -> list[Tensor]:
    """The outputs of every hidden layer, then the logits.

    Weights are inputs × outputs. Leading axes broadcast, which is how the PyTorch engine runs
    many networks on many folds at once.
    """
    outputs = []
    for layer, (weight, bias) in enumerate(zip(weights, biases, strict=True)):
        output = x @ weight + bias
        if layer < len(architecture.hidden):
            output = dropout(layer, getattr(torch, architecture.activations[layer])(output))
            if architecture.cross_layer:
                x = torch.cat([x.expand(*output.shape[:-1], -1), output], dim=-1)
            else:
                x = output
        outputs.append(output)
    return outputs


class MaskedLinear(nn.Module):
    """`weight` and `mask` are outputs × inputs, as in `nn.Linear`."""

    mask: Tensor

    def __init__(self, weight: np.ndarray, bias: np.ndarray, mask: np.ndarray) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.from_numpy(np.where(mask, weight, 0).copy()))
        self.bias = nn.Parameter(torch.from_numpy(bias.copy()))
        self.register_buffer("mask", torch.from_numpy(mask.copy()))


class MaskedMLP(Predicting, nn.Module):
    """A multilayer perceptron that keeps only some of its connections. Searches end with one.

    It maps rows to logits, or to one column of values for a measurement. Masked weights are exactly
    zero, and stay so if it is trained further.

    Its methods take unscaled rows `X`. An array has the `feature_names`, with codes for
    `categories`. A DataFrame is matched by name, has the levels themselves, and needs only the
    `columns`. Pass `groups`, each row's participant, if the model `needs_groups`.

    Args:
        architecture: Its layers.
        mask: A boolean for each connection, flat, in the architecture's order. By default all stay.
        parameters: Its weights and biases, flat, in the same order.
        seed: Draws the parameters, if they are not given.
        dropout: The share of hidden outputs that is dropped in training mode.
        scaler: Fills in and scales the features, so that the model takes them unscaled.
        feature_names: The names of its inputs.
        classes: The names of its outputs.
        label: A dataset's `label`, in place of `classes`.
        synthetic: Says that it learned from generated data.
    """

    def __init__(
        self,
        architecture: Architecture,
        mask: Any = None,
        parameters: np.ndarray | None = None,
        *,
        seed: int = 0,
        dropout: float = 0.0,
        scaler: Scaler | None = None,
        feature_names: Sequence[str] | None = None,
        classes: Any = None,
        label: Label | None = None,
        synthetic: bool = False,
    ) -> None:
        super().__init__()
        mask = np.ones(architecture.connections, bool) if mask is None else np.asarray(mask, bool)
        if mask.shape != (architecture.connections,):
            raise InputError(
                f"the mask must be {architecture.connections} flat bits, not of shape {mask.shape}"
            )
        if parameters is None:
            parameters = architecture.initial_parameters(seed)
        parameters = parameters.astype(np.float32)
        self.architecture = architecture
        self.synthetic = synthetic
        self.dropout = nn.Dropout(dropout)
        self.scaling = None if scaler is None else InputScaling(scaler)
        self.feature_names = list(feature_names or (f"x{k}" for k in range(architecture.inputs)))
        classes = np.arange(architecture.outputs) if classes is None else np.asarray(classes)
        self.label = label or Classes(classes)
        self.layers: Any = nn.ModuleList(
            MaskedLinear(weight.T, bias, kept.T)
            for weight, bias, kept in zip(
                architecture.matrices(parameters),
                architecture.biases(parameters),
                architecture.matrices(mask),
                strict=True,
            )
        )

    def forward(self, x: Tensor, groups: Any = None) -> Tensor:
        """The logits or values of the rows `x`. Only scaling by participant needs `groups`."""
        return self.label.unscale(self.layer_outputs(x, groups)[-1])

    def layer_outputs(self, x: Tensor, groups: Any = None) -> list[Tensor]:
        """For the rows `x`, every hidden layer's activations, then the logits or the scaled value.

        Only scaling by participant needs `groups`.
        """
        if self.scaling is not None:
            x = self.scaling(x, groups)
        return propagate(
            self.architecture,
            x.to(self.layers[0].weight.dtype),
            [(layer.weight * layer.mask).T for layer in self.layers],
            [layer.bias for layer in self.layers],
            lambda _, outputs: self.dropout(outputs),
        )

    def evaluate_layers(self, X: Any, groups: Any = None) -> list[np.ndarray]:
        """`layer_outputs` as arrays and without dropout, for the rows `X` of the `groups`."""
        x = torch.from_numpy(self.rows(X, groups)).to(self.layers[0].weight.device)
        with evaluating(self):
            return [output.cpu().numpy() for output in self.layer_outputs(x, groups)]

    def outputs(self, X: Any, groups: Any = None) -> np.ndarray:
        return self.evaluate_layers(X, groups)[-1]

    @property
    def masks(self) -> list[Tensor]:
        """Each layer's connection matrix, inputs × outputs."""
        return [layer.mask.T for layer in self.layers]

    @property
    def connections(self) -> int:
        """How many weights the masks keep."""
        return sum(int(mask.sum()) for mask in self.masks)

    def flat_mask(self) -> np.ndarray:
        """All masks as one boolean vector, as the constructor takes them."""
        return torch.cat([mask.flatten() for mask in self.masks]).numpy(force=True)

    def flat_parameters(self) -> np.ndarray:
        """All weights and then all biases as one vector, as the constructor takes them."""
        weights = [(layer.weight * layer.mask).T.flatten() for layer in self.layers]
        return torch.cat(weights + [layer.bias for layer in self.layers]).numpy(force=True)

    def extra_repr(self) -> str:
        return f"{self.architecture}, connections={self.connections}"
