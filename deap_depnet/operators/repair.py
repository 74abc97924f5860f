"""Keep the number of set bits within bounds."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from deap_depnet.errors import InputError
from deap_depnet.genome import bits_of, flip


def repair_size(
    individual: Any,
    minimum: int,
    maximum: int,
    *,
    rng: np.random.Generator,
    keep: np.ndarray | None = None,
) -> Any:
    """Flip as few bits as it takes to bring their number within bounds, and return the individual.

    Args:
        individual: It is changed in place.
        minimum: The fewest bits that may be set.
        maximum: The most.
        rng: Decides which bits flip.
        keep: A boolean array of bits that are set first, and stay set.
    """
    if keep is not None:
        flip(individual, keep & ~bits_of(individual))
    bits = bits_of(individual)
    size = int(np.count_nonzero(bits))
    if minimum <= size <= maximum:
        return individual
    if size < minimum:
        candidates, count = (~bits).nonzero()[0], minimum - size
    else:
        candidates, count = (bits if keep is None else bits & ~keep).nonzero()[0], size - maximum
    if minimum > maximum or count > len(candidates):
        raise InputError(f"no chromosome of {len(bits)} bits fits the bounds {minimum}, {maximum}")
    rng.shuffle(candidates)
    where = np.zeros(len(bits), dtype=bool)
    where[candidates[:count]] = True
    flip(individual, where)
    return individual


def with_repair(repair: Callable[[Any], Any]) -> Callable[[Any], Callable[..., tuple[Any, ...]]]:
    """A decorator for `toolbox.decorate("mate", ...)` or `toolbox.decorate("mutate", ...)`.

    It passes every child through `repair`, a function that takes and returns one individual.
    """
    return lambda operator: partial(_vary_and_repair, operator, repair)


def _vary_and_repair(
    operator: Callable[..., Any], repair: Callable[[Any], Any], *args: Any, **options: Any
) -> tuple[Any, ...]:
    return tuple(map(repair, operator(*args, **options)))
