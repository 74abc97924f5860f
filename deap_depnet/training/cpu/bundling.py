"""Put units that listen to the same sources in one bundle, so that it can skip more of them.

The order of the units changes only the speed: each unit's sums are made in the same order.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from deap_depnet.training.cpu.simd import compiled
from deap_depnet.training.cpu.tiles import BUNDLE

WORD = 64
# Looking no further for a partner keeps the cost linear in the size of a layer.
_CANDIDATES = 128


@intrinsic
def _count_ones(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, _, args: builder.ctpop(args[0])


@compiled
def order_units(heard: np.ndarray, words: int, order: np.ndarray, units: int) -> None:
    """Fill `order` by pairing the most alike units greedily, and then the pairs.

    `heard` has `words` of bits for each unit, one for each source. It is overwritten.
    """
    for unit in range(units):
        order[unit] = unit
    size = 1
    while size < BUNDLE:
        for first in range(0, units, 2 * size):
            own, second = order[first], first + size
            partner, least = second, WORD * words + 1
            for other in range(second, min(units, second + _CANDIDATES * size), size):
                theirs, differences = np.uint64(order[other]), 0
                for word in range(np.uint64(words)):
                    differences += _count_ones(heard[np.uint64(own), word] ^ heard[theirs, word])
                if differences < least:
                    partner, least = other, differences
            for k in range(size):
                order[second + k], order[partner + k] = order[partner + k], order[second + k]
            for word in range(words):
                heard[own, word] |= heard[order[second], word]
        size *= 2
