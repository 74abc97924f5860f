"""Operators for chromosomes whose bits come in segments and blocks. `segment` is a slice."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from deap_depnet.genome import bits_of, flip
from deap_depnet.genome.genes import read_gray, write_gray
from deap_depnet.operators.crossover import exchange


def cross_blocks(
    first: Any, second: Any, blocks: np.ndarray, *, rng: np.random.Generator
) -> tuple[Any, Any]:
    """Swap whole blocks of `first` and `second`, each if a coin from `rng` says so.

    `blocks` has a number from 0 for each bit, and bits with the same number stay together.
    """
    return exchange(first, second, (rng.random(blocks.max() + 1) < 0.5)[blocks])


def mutate_segment(
    individual: Any, segment: slice, mutation: Callable[[np.ndarray], Any]
) -> tuple[Any]:
    """Change only the slice `segment` of the `individual`.

    `mutation` is any mutation or repair. It gets that slice as a boolean array, to change in place.
    """
    before = bits_of(individual)
    after = before.copy()
    mutation(after[segment])
    flip(individual, before ^ after)
    return (individual,)


def mutate_step(gene: np.ndarray, count: int, *, rng: np.random.Generator) -> tuple[np.ndarray]:
    """Move a gene to one of the two neighbouring values.

    Args:
        gene: A boolean array that holds an index in Gray code.
        count: How many values the index can take.
        rng: Decides which neighbour.
    """
    index = min(read_gray(gene), count - 1)
    neighbours = [k for k in (index - 1, index + 1) if 0 <= k < count] or [index]
    gene[:] = write_gray(neighbours[rng.integers(len(neighbours))], len(gene))
    return (gene,)


def mutate_toggle(bits: np.ndarray) -> tuple[np.ndarray]:
    """Clear all of the boolean array `bits` if any is set, and else set them all."""
    bits[:] = not bits.any()
    return (bits,)


def mutate_by_merit(
    bits: np.ndarray, merit: np.ndarray, *, rng: np.random.Generator, share: float = 0.3
) -> tuple[np.ndarray]:
    """Either clear some bits of low merit, or set some of high merit.

    Args:
        bits: A boolean array.
        merit: A number for each bit, such as a feature's score alone.
        rng: Decides which of the two happens, and to which bits.
        share: At most one bit changes, plus this share of those now set.
    """
    adding = not bits.all() and (not bits.any() or rng.random() < 0.5)
    candidates = np.flatnonzero(bits != adding)
    ranked = candidates[np.argsort(merit[candidates] * (-1 if adding else 1), kind="stable")]
    count = min(int(rng.integers(1, 2 + int(share * bits.sum()))), len(ranked))
    # Drawing from the nearest twice as many lets the search overrule the merit.
    bits[rng.choice(ranked[: 2 * count], count, replace=False)] = adding
    return (bits,)


def mutate_some(
    individual: Any,
    mutations: Sequence[tuple[float, Callable[[Any], Any]]],
    *,
    rng: np.random.Generator,
) -> tuple[Any]:
    """Apply some of several mutations to the `individual`.

    `mutations` lists pairs of (probability, mutation), and `rng` decides for each by itself.
    """
    for probability, mutation in mutations:
        if rng.random() < probability:
            (individual,) = mutation(individual)
    return (individual,)
