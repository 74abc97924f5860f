"""What every fitness function offers, and the adapter for a user's own."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from deap_depnet.errors import InputError
from deap_depnet.genome import Chromosome, bits_of

# Stands in for NaN, which compares as greater both ways and would win tournaments.
WORST = float(np.finfo(np.float32).max)


class FitnessFunction(ABC):
    """Call it on one individual, or `score` many at once.

    Subclass it for a fitness that is quicker in batches, and pass that as a toolbox's `fitness`.

    Attributes:
        weights: DEAP's weights, one for each objective.
        spreads: False where handing work to threads or workers would only slow it.
    """

    weights: tuple[float, ...] = (1.0,)
    spreads = True

    @property
    def no_score(self) -> float:
        """The first objective of a candidate that could not be scored."""
        return -WORST * float(np.sign(self.weights[0]))

    @abstractmethod
    def score(self, bits: np.ndarray) -> np.ndarray:
        """From the boolean `bits` (individuals × bits) to individuals × objectives.

        No row depends on the others. Any further columns are details, which
        `toolbox.evaluator.details` gives back.
        """

    def __call__(self, individual: Any) -> tuple[float, ...]:
        return tuple(self.score(bits_of(individual)[None])[0, : len(self.weights)].tolist())


class CallableFitness(FitnessFunction):
    """`function` takes a `Chromosome`, and returns a number or one for each weight."""

    def __init__(
        self, function: Callable[[Chromosome], Any], weights: Sequence[float] = (1.0,)
    ) -> None:
        self.function = function
        self.weights = tuple(weights)

    def score(self, bits: np.ndarray) -> np.ndarray:
        values = np.empty((len(bits), len(self.weights)))
        for row, own in zip(values, bits, strict=True):
            returned = self.function(Chromosome(own, self.weights))
            if returned is None or np.size(returned) != len(row):
                raise InputError(
                    f"the fitness function returned {returned!r}, but weights={self.weights} "
                    f"asks for {len(row)} number(s)"
                )
            row[:] = returned
        worst = -np.sign(self.weights) * WORST
        return np.where(np.isnan(values), worst, values.clip(-WORST, WORST))
