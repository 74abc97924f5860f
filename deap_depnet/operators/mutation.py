"""Mutation of a binary individual. `rate` is per bit."""

from typing import Any

import numpy as np

from deap_depnet.genome import flip

# Above this length, drawing how many bits flip and then which is faster than a draw for each.
_LONG = 2000


def mutate_bit_flip(individual: Any, rate: float, *, rng: np.random.Generator) -> tuple[Any]:
    """Invert each bit of the `individual` with probability `rate`, drawing from `rng`."""
    length = len(individual)
    if length < _LONG:
        where = rng.random(length) < rate
    else:
        where = np.zeros(length, dtype=bool)
        where[rng.choice(length, rng.binomial(length, rate), replace=False, shuffle=False)] = True
    flip(individual, where)
    return (individual,)


def mutate_uniform(individual: Any, rate: float, *, rng: np.random.Generator) -> tuple[Any]:
    """Redraw each bit of the `individual` from `rng` with probability `rate`.

    Half of the redrawn bits come out unchanged.
    """
    return mutate_bit_flip(individual, rate / 2, rng=rng)
