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
    """Uniform crossover of whole blocks. Bits with one number in `blocks` stay together."""
    return exchange(first, second, (rng.random(blocks.max() + 1) < 0.5)[blocks])


def mutate_segment(
    individual: Any, segment: slice, mutation: Callable[[np.ndarray], Any]
) -> tuple[Any]:
    """Apply any mutation, or a repair, to one segment alone."""
    before = bits_of(individual)
    after = before.copy()
    mutation(after[segment])
    flip(individual, before ^ after)
    return (individual,)


def mutate_step(gene: np.ndarray, count: int, *, rng: np.random.Generator) -> tuple[np.ndarray]:
    """Move a Gray-coded index below `count` to a neighbour."""
    index = min(read_gray(gene), count - 1)
    neighbours = [k for k in (index - 1, index + 1) if 0 <= k < count] or [index]
    gene[:] = write_gray(neighbours[rng.integers(len(neighbours))], len(gene))
    return (gene,)


def mutate_toggle(bits: np.ndarray) -> tuple[np.ndarray]:
    """Clear all bits if any is set, and else set them all."""
    bits[:] = not bits.any()
    return (bits,)


def mutate_by_merit(
    bits: np.ndarray, merit: np.ndarray, *, rng: np.random.Generator, share: float = 0.3
) -> tuple[np.ndarray]:
    """Either drop bits of low merit or add bits of high merit: up to `share` of those now set."""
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
    """Apply each of the (probability, mutation) pairs with its probability."""
    for probability, mutation in mutations:
        if rng.random() < probability:
            (individual,) = mutation(individual)
    return (individual,)
