"""One chromosome for a whole network: features, units, connections and hyperparameters."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from deap_depnet.genome.genes import read_gray
from deap_depnet.genome.layouts import Layout


class NetworkLayout(Layout):
    """Segments for layers of these `widths`, from the inputs (layer 0) to the outputs.

    - "features", and "units1", "units2", ... for the hidden layers.
    - "C1", "C2", ...: the connections into each layer from the one before.
    - "C0-2", "C0-3", "C1-3", ...: cross-layer connections, from one layer to a later one.
    - One for each hyperparameter in `choices`: a Gray-coded index into its values.

    A connection counts only if the feature or unit at each of its ends is on.
    """

    def __init__(self, widths: Sequence[int], choices: Mapping[str, Sequence[Any]]) -> None:
        self.widths = tuple(widths)
        self.choices = {name: tuple(values) for name, values in choices.items()}
        self.layers = ["features", *(f"units{k}" for k in range(1, len(widths) - 1))]
        pairs = sorted(combinations(range(len(widths)), 2), key=lambda pair: pair[1] - pair[0])
        self.links = {(a, b): f"C{b}" if b == a + 1 else f"C{a}-{b}" for a, b in pairs}
        shapes: dict[str, tuple[int, ...]] = {
            k: (w,) for k, w in zip(self.layers, widths, strict=False)
        }
        shapes |= {name: (widths[a], widths[b]) for (a, b), name in self.links.items()}
        shapes |= {k: ((len(values) - 1).bit_length(),) for k, values in self.choices.items()}
        super().__init__(shapes)

    @property
    def cross_layer_segments(self) -> list[str]:
        return [name for (a, b), name in self.links.items() if b > a + 1]

    def hyperparameters(self, segments: Mapping[str, np.ndarray]) -> dict[str, Any]:
        """The value that each gene picks. An index past the last value picks the last."""
        return {
            name: values[min(read_gray(segments[name]), len(values) - 1)]
            for name, values in self.choices.items()
        }

    def blocks(self) -> np.ndarray:
        """For each bit, the number of the block that it should be inherited with.

        A block is one feature, one unit with its incoming connections, or one hyperparameter.
        """
        firsts = np.cumsum([0, *self.widths])
        numbers = {k: firsts[n] + np.arange(self.widths[n]) for n, k in enumerate(self.layers)}
        numbers |= {k: firsts[b] + np.arange(self.widths[b]) for (_, b), k in self.links.items()}
        numbers |= {name: firsts[-1] + n for n, name in enumerate(self.choices)}
        parts = (np.broadcast_to(numbers[name], shape) for name, shape in self.shapes.items())
        return np.concatenate([part.ravel() for part in parts])
