"""Remove features and units from a trained network."""

import numpy as np
import torch

from deap_depnet.networks.architecture import Architecture
from deap_depnet.networks.mlp import MaskedMLP

__all__ = ["shrink"]


class Editor:
    """A copy of a model's weights to edit. Layer 0 is the inputs; `alive` flags what stays."""

    def __init__(self, model: MaskedMLP) -> None:
        self.model = model
        architecture = model.architecture
        parameters = model.flat_parameters().astype(np.float64)
        self.weights = architecture.links(parameters)
        self.masks = architecture.links(model.flat_mask())
        self.biases = dict(enumerate(architecture.biases(parameters), start=1))
        self.alive = [np.ones(width, dtype=bool) for width in architecture.widths]

    def links_from(self, layer: int) -> list[tuple[int, int]]:
        return [link for link in self.weights if link[0] == layer]

    def remove(
        self, layer: int, unit: int, constant: float = 0, heir: int | None = None, factor: float = 0
    ) -> None:
        """Remove a unit whose output is `constant + factor × heir's`, passing on its effect."""
        for link in self.links_from(layer):
            weights, mask = self.weights[link], self.masks[link]
            self.biases[link[1]] += constant * weights[unit]
            if heir is not None:
                weights[heir] += factor * weights[unit]
                mask[heir] |= mask[unit]
            weights[unit], mask[unit] = 0, False
        for link, mask in self.masks.items():
            if link[1] == layer:
                mask[:, unit] = False
        self.alive[layer][unit] = False

    def build(self) -> MaskedMLP:
        """The smaller model. A hidden layer with no units left is left out."""
        model, alive = self.model, self.alive
        layers = [layer for layer, units in enumerate(alive) if units.any()]
        inputs, *hidden, outputs = (int(alive[layer].sum()) for layer in layers)
        activations = [model.architecture.activations[layer - 1] for layer in layers[1:-1]]
        architecture = Architecture(
            inputs, hidden, outputs, activations, model.architecture.cross_layer
        )
        parameters = np.zeros(architecture.parameters)
        mask = np.zeros(architecture.connections, dtype=bool)
        for flat, old in ((parameters, self.weights), (mask, self.masks)):
            for (source, target), matrix in architecture.links(flat).items():
                if (link := (layers[source], layers[target])) in old:
                    matrix[:] = old[link][np.ix_(alive[link[0]], alive[link[1]])]
        for layer, bias in zip(layers[1:], architecture.biases(parameters), strict=True):
            bias[:] = self.biases[layer][alive[layer]]
        scaler, kept = model.scaler, alive[0]
        return MaskedMLP(
            architecture,
            mask,
            parameters,
            dropout=model.dropout.p,
            scaler=scaler and scaler.select(kept),
            feature_names=np.array(model.feature_names)[kept].tolist(),
            label=model.label,
            synthetic=model.synthetic,
        ).train(model.training)


def shrink(model: MaskedMLP) -> MaskedMLP:
    """A copy of the `model` with no unused features or dead units, and the same outputs.

    The result takes only its own `feature_names`. A network that uses no feature keeps the first.
    """
    editor, architecture = Editor(model), model.architecture
    for layer, activation in enumerate(architecture.activations, start=1):
        incoming = np.vstack([mask for link, mask in editor.masks.items() if link[1] == layer])
        constants = getattr(torch, activation)(torch.from_numpy(editor.biases[layer])).tolist()
        for unit in np.flatnonzero(~incoming.any(axis=0)).tolist():
            editor.remove(layer, unit, constants[unit])
    for layer in range(len(architecture.hidden), -1, -1):
        outgoing = np.hstack([editor.masks[link] for link in editor.links_from(layer)])
        for unit in np.flatnonzero(~outgoing.any(axis=1)).tolist():
            editor.remove(layer, unit)
    editor.alive[0][0] |= not editor.alive[0].any()
    return editor.build()
