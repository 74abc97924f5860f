"""Which operators a toolbox gets, and the papers' choices."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from deap import base

from deap_depnet import operators
from deap_depnet.validation import Checked, Share

SELECTIONS: dict[str, Callable[..., Any]] = {
    "tournament": operators.select_tournament,
    "roulette": operators.select_roulette,
    "sus": operators.select_sus,
}
CROSSOVERS: dict[str, Callable[..., Any]] = {
    "one_point": operators.cross_one_point,
    "uniform": operators.cross_uniform,
}
MUTATIONS: dict[str, Callable[..., Any]] = {
    "bit_flip": operators.mutate_bit_flip,
    "uniform": operators.mutate_uniform,
}


@dataclass(frozen=True, kw_only=True)
class Variation(Checked):
    """How a toolbox makes new individuals.

    Attributes:
        density: The share of ones in a new chromosome.
        selection: "tournament", "roulette", "sus", or any function `(individuals, k)`.
        crossover: "one_point" or "uniform".
        mutation: "bit_flip", or "uniform", which redraws bits and so flips half as many.
        crossover_rate: The probability for each pair, or "adaptive" for Guo's equation 7.
        mutation_rate: The probability for each bit, or "adaptive" for Guo's equation 8. By default
            it is one over the chromosome's length.
        k1: The adaptive crossover rate for an average parent. It falls to zero for the best.
        k2: The adaptive crossover rate below the average.
        k3: The adaptive mutation rate for an average parent. It falls to zero for the best.
        k4: The adaptive mutation rate below the average.
    """

    density: Share = 0.5
    selection: Literal["tournament", "roulette", "sus"] | Callable[..., Any] = "tournament"
    crossover: Literal["one_point", "uniform"] = "uniform"
    mutation: Literal["bit_flip", "uniform"] = "bit_flip"
    crossover_rate: Share | Literal["adaptive"] = 0.8
    mutation_rate: Share | Literal["adaptive"] | None = None
    k1: Share = 0.6
    k2: Share = 0.9
    k3: Share = 0.003
    k4: Share = 0.008

    def register(self, toolbox: base.Toolbox, length: int, rng: np.random.Generator) -> None:
        """Give the `toolbox` a `select`, `mate` and `mutate` for `length` bits that use `rng`."""
        if callable(self.selection):
            toolbox.register("select", self.selection)
        else:
            toolbox.register("select", SELECTIONS[self.selection], rng=rng)
        if "adaptive" in (self.crossover_rate, self.mutation_rate):
            toolbox.decorate("select", operators.with_standing)

        crossing = {"crossover": partial(CROSSOVERS[self.crossover], rng=rng), "rng": rng}
        if self.crossover_rate == "adaptive":
            toolbox.register("mate", operators.mate_adaptive, k1=self.k1, k2=self.k2, **crossing)
        else:
            toolbox.register("mate", operators.mate_at_rate, rate=self.crossover_rate, **crossing)

        mutation = partial(MUTATIONS[self.mutation], rng=rng)
        if self.mutation_rate == "adaptive":
            toolbox.register(
                "mutate", operators.mutate_adaptive, mutation=mutation, k3=self.k3, k4=self.k4
            )
        else:
            rate = 1 / length if self.mutation_rate is None else self.mutation_rate
            toolbox.register("mutate", mutation, rate=rate)


GUO_STRUCTURE = Variation(
    crossover="one_point", crossover_rate="adaptive", mutation_rate="adaptive"
)
GUO_FEATURES = Variation(density=1.0, selection="roulette", mutation="uniform")
ZHANG_FEATURES = Variation(selection="sus", mutation="uniform")
