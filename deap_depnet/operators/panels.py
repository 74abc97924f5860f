"""Operators for panels: sets of features of a fixed size."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from deap_depnet.genome import bits_of, flip
from deap_depnet.operators.selection import first_objective


def cross_panels(first: Any, second: Any, *, rng: np.random.Generator) -> tuple[Any, Any]:
    """Cross `first` and `second` so that each keeps its number of set bits.

    Both keep the bits that they share, and `rng` deals out the rest.
    """
    ours, theirs = bits_of(first), bits_of(second)
    (unshared,) = (ours ^ theirs).nonzero()
    dealt = ours[unshared]
    rng.shuffle(dealt)
    changed = np.zeros(len(ours), dtype=bool)
    changed[unshared] = dealt ^ ours[unshared]
    flip(first, changed)
    flip(second, changed)
    return first, second


def mutate_swap(
    individual: Any, *, rng: np.random.Generator, rate: float = 1.0, keep: np.ndarray | None = None
) -> tuple[Any]:
    """Clear one set bit and set another, so that their number stays the same.

    Args:
        individual: The one to change.
        rng: Decides whether it changes, and which bits.
        rate: The probability that it changes.
        keep: A boolean array of the bits that are never cleared.
    """
    if rng.random() < rate:
        bits = bits_of(individual)
        (inside,) = (bits if keep is None else bits & ~keep).nonzero()
        (outside,) = (~bits).nonzero()
        if len(inside) and len(outside):
            changed = np.zeros(len(bits), dtype=bool)
            changed[inside[rng.integers(len(inside))]] = True
            changed[outside[rng.integers(len(outside))]] = True
            flip(individual, changed)
    return (individual,)


def select_best_distinct(individuals: Sequence[Any], k: int) -> list[Any]:
    """The `k` fittest `individuals`, best first. Copies are taken only if too few differ."""
    firsts: dict[bytes, Any] = {}
    copies = []
    for place in np.argsort(-first_objective(individuals), kind="stable").tolist():
        individual = individuals[place]
        bits = bits_of(individual).tobytes()
        if bits in firsts:
            copies.append(individual)
        else:
            firsts[bits] = individual
    return [*firsts.values(), *copies][:k]
