"""Drawings of a network and its connection matrices."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from deap_depnet.networks import Architecture
from deap_depnet.report.figures import BLUE, RED, new_figure, short_label

if TYPE_CHECKING:
    from deap_depnet.networks.mlp import MaskedMLP

MOST_NAMES = 45
MOST_LINES = 4000


def draw_network(
    panel: Any, architecture: Architecture, weights: np.ndarray, names: Sequence[Sequence[Any]]
) -> None:
    """Lines are the strongest non-zero `weights`. `names` label the inputs and the outputs."""
    widths = architecture.widths
    heights = [1 - (np.arange(width) + 0.5) / width for width in widths]
    ends, values = [], []
    for (source, target), link in architecture.links(weights).items():
        for row, column in np.argwhere(link):
            ends.append([(source, heights[source][row]), (target, heights[target][column])])
            values.append(link[row, column])
    shown = np.argsort(np.abs(values))[-MOST_LINES:]
    if len(shown):
        strength = np.abs(values)[shown] / np.abs(values).max()
        lines = LineCollection(
            [ends[k] for k in shown],
            colors=[BLUE if values[k] > 0 else RED for k in shown],
            linewidths=0.3 + 1.3 * strength,
            alpha=0.08 + 0.72 * strength,
        )
        panel.add_collection(lines)
    for layer, height in enumerate(heights):
        size = float(np.clip(300 / len(height), 1.5, 9))
        panel.plot(np.full(len(height), layer), height, "o", ms=size, mfc="white", mec="black")
    for layer, labels, side in zip((0, len(widths) - 1), names, (-1, 1), strict=True):
        if len(labels) <= MOST_NAMES:
            for label, height in zip(labels, heights[layer], strict=True):
                panel.annotate(
                    short_label(label),
                    (layer, height),
                    (9 * side, 0),
                    textcoords="offset points",
                    ha="left" if side > 0 else "right",
                    va="center",
                    size=8,
                    parse_math=False,
                )
    kinds = ["features", *architecture.activations, "classes" if widths[-1] > 1 else "output"]
    panel.set_xticks(range(len(widths)), [f"{w} {k}" for w, k in zip(widths, kinds, strict=True)])
    panel.set(yticks=[], xlim=(-0.05, len(widths) - 0.95), ylim=(0, 1))
    panel.tick_params(length=0)
    panel.spines[:].set_visible(False)


def network_figure(model: "MaskedMLP") -> Figure:
    figure, panel = new_figure(9, float(np.clip(0.16 * max(model.architecture.widths), 3.5, 8)))
    names = (
        model.feature_names,
        model.classes.tolist() if model.label.outputs > 1 else ["prediction"],
    )
    draw_network(panel, model.architecture, model.flat_parameters(), names)
    return figure


def genotype_figure(architecture: Architecture, mask: np.ndarray, corner: int = 5) -> Figure:
    """A chromosome's matrices, and the first few units of each layer as bits and as a network."""
    matrices = architecture.matrices(mask)
    figure = Figure(figsize=(12, 6.5), layout="constrained")
    top, bottom = figure.subfigures(2, squeeze=False).ravel()
    for k, (panel, matrix) in enumerate(zip(top.subplots(1, len(matrices)), matrices, strict=True)):
        panel.imshow(matrix, cmap="Greys", aspect="auto", interpolation="nearest")
        panel.set(title=f"C{k + 1}: {matrix.shape[0]} × {matrix.shape[1]}", xticks=[], yticks=[])
    top.suptitle("Genotype: the best chromosome's connection matrices (black: connected)")

    corners = [matrix[:corner, :corner] for matrix in matrices]
    *panels, drawing = bottom.subplots(1, len(corners) + 1, width_ratios=[1] * len(corners) + [3])
    for k, (panel, matrix) in enumerate(zip(panels, corners, strict=True)):
        panel.imshow(matrix, cmap="Blues", vmin=0, vmax=3)
        for (row, column), bit in np.ndenumerate(matrix):
            panel.text(column, row, int(bit), ha="center", va="center")
        panel.set(title=f"corner of C{k + 1}", xticks=[], yticks=[])
    inputs, *hidden, outputs = (min(width, corner) for width in architecture.widths)
    part = Architecture(inputs, hidden, outputs, architecture.activations)
    bits = np.concatenate([matrix.ravel() for matrix in corners]).astype(float)
    draw_network(drawing, part, bits, [range(inputs), range(outputs)])
    bottom.suptitle(f"Phenotype: the first {corner} units of each layer (row i to column j)")
    return figure
