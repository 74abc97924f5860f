"""Layouts name the segments of a chromosome and give each a shape."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from deap_depnet.errors import InputError
from deap_depnet.genome.chromosome import bits_of


class Layout:
    """What a chromosome's bits stand for. A toolbox has one as `layout`; `len` counts its bits.

    Args:
        shapes: Each segment's name and shape. They lie end to end, each flattened by row.

    Attributes:
        slices: Where each segment lies in the chromosome.
    """

    def __init__(self, shapes: Mapping[str, Sequence[int]]) -> None:
        self.shapes = {name: tuple(shape) for name, shape in shapes.items()}
        self.slices: dict[str, slice] = {}
        self.length = 0
        for name, shape in self.shapes.items():
            self.slices[name] = slice(self.length, self.length + math.prod(shape))
            self.length += math.prod(shape)

    def __len__(self) -> int:
        return self.length

    def __repr__(self) -> str:
        return f"Layout({self.shapes})"

    def decode(self, individual: Any) -> dict[str, np.ndarray]:
        """A copy of each segment of the `individual`, as a boolean array of its shape."""
        bits = bits_of(individual).copy()
        if bits.shape != (self.length,):
            raise InputError(f"the layout has {self.length} bits, but the chromosome {len(bits)}")
        return {name: bits[self.slices[name]].reshape(self.shapes[name]) for name in self.shapes}

    def encode(self, segments: Mapping[str, Any]) -> np.ndarray:
        """The bits that decode to `segments`."""
        for name, shape in self.shapes.items():
            if np.shape(segments[name]) != shape:
                raise InputError(f"{name} must have shape {shape}, not {np.shape(segments[name])}")
        return np.concatenate([bits_of(segments[name]).ravel() for name in self.shapes])


def feature_layout(features: int) -> Layout:
    """One bit for each feature, in a segment named "features"."""
    return Layout({"features": (features,)})


def connection_layout(widths: Sequence[int]) -> Layout:
    """Guo's matrices "C1", "C2", ..., each inputs × outputs, for layers of these widths."""
    return Layout({f"C{k}": shape for k, shape in enumerate(pairwise(widths), start=1)})
