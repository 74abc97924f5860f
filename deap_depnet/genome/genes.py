"""A chromosome of named genes, each of which picks one value from a list."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from deap_depnet.genome.layouts import Layout


def read_gray(bits: np.ndarray) -> int:
    """In a Gray code neighbouring numbers differ by one bit, so a flip is often a small step."""
    return int("".join(map(str, np.cumsum(bits) % 2)) or "0", 2)


def write_gray(number: int, length: int) -> np.ndarray:
    return np.array([(number ^ number >> 1) >> k & 1 for k in reversed(range(length))], dtype=bool)


class GeneLayout(Layout):
    """A segment for each gene in `choices`, which holds a Gray-coded place in its list.

    Any bits are valid: a place past the end of a list wraps round.
    """

    def __init__(self, choices: Mapping[str, Sequence[Any]]) -> None:
        self.choices = {name: tuple(values) for name, values in choices.items()}
        super().__init__({k: ((len(v) - 1).bit_length(),) for k, v in self.choices.items()})

    def values(self, individual: Any) -> dict[str, Any]:
        """The value that each gene picks."""
        segments = self.decode(individual)
        return {
            name: values[read_gray(segments[name]) % len(values)]
            for name, values in self.choices.items()
        }

    def bits(self, places: Mapping[str, int]) -> np.ndarray:
        """The chromosome whose genes pick these places in their lists."""
        return self.encode({k: write_gray(places[k], *shape) for k, shape in self.shapes.items()})

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """A chromosome in which every place in a list is equally likely."""
        return self.bits({k: int(rng.integers(len(v))) for k, v in self.choices.items()})

    def blocks(self) -> np.ndarray:
        """For each bit, the number of its gene."""
        return np.repeat(np.arange(len(self.shapes)), [size for (size,) in self.shapes.values()])
