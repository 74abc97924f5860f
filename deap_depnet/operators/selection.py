"""Selection. Unlike DEAP's, it returns k individuals whatever the fitness values are."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from deap_depnet.errors import InputError


def first_objective(individuals: Sequence[Any]) -> np.ndarray:
    """Weighted, so that more is better. NaN counts as the worst."""
    try:
        values = np.array([individual.fitness.wvalues[0] for individual in individuals], float)
    except IndexError:
        raise InputError("evaluate every individual before selecting") from None
    return np.where(np.isnan(values), -np.inf, values)


def select_tournament(
    individuals: Sequence[Any], k: int, *, rng: np.random.Generator, size: int = 2
) -> list[Any]:
    """Pick `k` `individuals`, each the fittest of `size` that `rng` draws with replacement."""
    entrants = rng.integers(len(individuals), size=(k, size))
    winners = entrants[np.arange(k), first_objective(individuals)[entrants].argmax(axis=1)]
    return [individuals[winner] for winner in winners.tolist()]


def select_roulette(individuals: Sequence[Any], k: int, *, rng: np.random.Generator) -> list[Any]:
    """Pick `k` of the `individuals` in proportion to fitness, by independent draws from `rng`.

    Negative fitness is shifted so that the worst is zero. If all are zero, all are equally likely.
    """
    return _spin(individuals, rng.random(k))


def select_sus(individuals: Sequence[Any], k: int, *, rng: np.random.Generator) -> list[Any]:
    """Stochastic universal sampling: `select_roulette` with evenly spaced pointers.

    Each of the `individuals` gets its expected share of the `k` places, give or take one. `rng`
    places the pointers, and shuffles the result so that copies seldom mate.
    """
    return _spin(individuals, (rng.permutation(k) + rng.random()) / max(k, 1))


def _spin(individuals: Sequence[Any], pointers: np.ndarray) -> list[Any]:
    """Negative fitness is shifted so that the worst is zero. If all are zero, all are equal."""
    values = np.minimum(first_objective(individuals), 1e300)
    usable = values > -np.finfo(np.float32).max
    shares = np.where(usable, values - values[usable].min(initial=0), 0)
    if not shares.any():
        shares = usable if usable.any() else ~usable
    edges = np.cumsum(shares)
    picks = np.searchsorted(edges[:-1], pointers * edges[-1], side="right")
    return [individuals[pick] for pick in picks.tolist()]
