"""Crossover of two binary individuals of equal length."""

from collections.abc import Callable
from typing import Any

import numpy as np

from deap_depnet.genome import bits_of, flip


def exchange(first: Any, second: Any, where: np.ndarray) -> tuple[Any, Any]:
    """Swap the two individuals' bits where the boolean array `where` is set."""
    differing = (bits_of(first) ^ bits_of(second)) & where
    flip(first, differing)
    flip(second, differing)
    return first, second


def cross_one_point(first: Any, second: Any, *, rng: np.random.Generator) -> tuple[Any, Any]:
    """Swap the tails of `first` and `second`, after a cut between two bits that `rng` draws."""
    tail = np.zeros(len(first), dtype=bool)
    tail[rng.integers(1, max(len(first), 2)) :] = True
    return exchange(first, second, tail)


def cross_uniform(
    first: Any, second: Any, *, rng: np.random.Generator, swap: float = 0.5
) -> tuple[Any, Any]:
    """Swap each bit of `first` and `second` with probability `swap`, drawing from `rng`."""
    return exchange(first, second, rng.random(len(first)) < swap)


def mate_at_rate(
    first: Any,
    second: Any,
    *,
    crossover: Callable[[Any, Any], tuple[Any, Any]],
    rate: float,
    rng: np.random.Generator,
) -> tuple[Any, Any]:
    """Call `crossover` on `first` and `second` with probability `rate`, drawing from `rng`."""
    return crossover(first, second) if rng.random() < rate else (first, second)
