"""How many bits of a chromosome may be set."""

import zlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from deap_depnet.genome import bits_of
from deap_depnet.operators import mutate_segment, repair_size


@dataclass(frozen=True)
class Bounds:
    """From `minimum` to `maximum` of the bits in `segment`, with those in the boolean `keep`."""

    minimum: int
    maximum: int
    keep: np.ndarray | None = None
    segment: slice = field(default_factory=lambda: slice(None))

    def broken_by(self, rows: np.ndarray) -> np.ndarray:
        """For each row of bits, whether it needs repair."""
        bits = rows[:, self.segment]
        sizes = np.count_nonzero(bits, axis=1)
        broken = (sizes < self.minimum) | (sizes > self.maximum)
        return broken if self.keep is None else broken | ~bits[:, self.keep].all(axis=1)

    def repair(self, individual: Any, *, rng: np.random.Generator | None = None) -> Any:
        """Flip as few bits as it takes, in place. With no `rng`, the bits alone decide which."""
        rng = rng or np.random.default_rng(zlib.crc32(np.packbits(bits_of(individual)).tobytes()))

        def resize(bits: Any) -> Any:
            return repair_size(bits, self.minimum, self.maximum, rng=rng, keep=self.keep)

        if self.segment == slice(None):
            return resize(individual)
        return mutate_segment(individual, self.segment, resize)[0]
