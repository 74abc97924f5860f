"""Guo's adaptive crossover and mutation rates (equations 7 and 8).

The rates need the population's best and mean fitness, and the parent's own fitness, which DEAP
has deleted by the time it mutates. So selection stamps all three on each chosen individual.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from deap_depnet.operators.crossover import mate_at_rate
from deap_depnet.operators.selection import first_objective
from deap_depnet.runtime.states import stored


@stored("standing")
class Standing(NamedTuple):
    """An individual's weighted `fitness`, beside the `best` and the `mean` of its population."""

    fitness: float
    best: float
    mean: float


def adaptive_rate(standing: Standing | None, at_mean: float, below_mean: float) -> float:
    """Guo's rate for an individual: the fitter it is, the less it is changed.

    Args:
        standing: The individual's place in its population, if that is known.
        at_mean: The rate for an average individual. From there it falls to zero for the best.
        below_mean: The rate for the rest, in a population of equals, and with no standing at all.
    """
    if standing is None or not standing.mean <= standing.fitness or standing.best <= standing.mean:
        return below_mean
    return at_mean * (standing.best - standing.fitness) / (standing.best - standing.mean)


def with_standing(select: Callable[..., list[Any]]) -> Callable[..., list[Any]]:
    """Wrap any selection `select`, so that it sets `standing` on those whom it picks.

    The adaptive operators need that. It suits `toolbox.decorate`.
    """
    return partial(_select_and_stamp, select)


def _select_and_stamp(
    select: Callable[..., list[Any]], individuals: Sequence[Any], *args: Any, **options: Any
) -> list[Any]:
    values = first_objective(individuals)
    values = values[np.abs(values) < np.finfo(np.float32).max]
    best = float(values.max(initial=-np.inf))
    # Rounding can put the mean of equal values just below them.
    mean = float(values.mean()) if (values < best).any() else best
    chosen = select(individuals, *args, **options)
    for individual, fitness in zip(chosen, first_objective(chosen).tolist(), strict=True):
        individual.standing = Standing(fitness, best, mean)
    return chosen


def mate_adaptive(
    first: Any,
    second: Any,
    *,
    crossover: Callable[[Any, Any], tuple[Any, Any]],
    rng: np.random.Generator,
    k1: float = 0.6,
    k2: float = 0.9,
) -> tuple[Any, Any]:
    """Cross two individuals at the rate that the fitter earns (Guo's equation 7).

    Args:
        first: One parent, selected by `with_standing`.
        second: The other.
        crossover: A function of the two that returns both.
        rng: Decides whether they cross.
        k1: The rate for an average parent. It falls to zero for the best.
        k2: The rate below the average, or with no standing.
    """
    standings = filter(None, (getattr(parent, "standing", None) for parent in (first, second)))
    rate = adaptive_rate(max(standings, default=None), k1, k2)
    return mate_at_rate(first, second, crossover=crossover, rate=rate, rng=rng)


def mutate_adaptive(
    individual: Any,
    *,
    mutation: Callable[[Any, float], tuple[Any]],
    k3: float = 0.003,
    k4: float = 0.008,
) -> tuple[Any]:
    """Mutate an individual at the rate per bit that its parent earned (Guo's equation 8).

    Args:
        individual: A child of those selected by `with_standing`.
        mutation: A function `(individual, rate)`.
        k3: The rate for an average parent. It falls to zero for the best.
        k4: The rate below the average, or with no standing.
    """
    # The stamp is used up, so that a descendant never goes by an ancestor's fitness.
    standing = getattr(individual, "__dict__", {}).pop("standing", None)
    return mutation(individual, adaptive_rate(standing, k3, k4))
