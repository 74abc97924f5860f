"""The range of a metric, and how it maps onto shares from 0 (worst) to 1 (best).

Intervals are worked out on shares, so one method serves every metric.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class Scale(ABC):
    """`chance` is the best score to be had without looking at the features.

    `guess` is what a blind guess scores. It is worse than `chance` where always naming the largest
    class would pay. `unseen_tail` allows for large errors that a small study seldom meets: with so
    many participants, they double the variance on the worse side.
    """

    unseen_tail: ClassVar[float]

    chance: float
    guess: float
    best: float = 1.0

    @property
    @abstractmethod
    def span(self) -> float:
        """How far apart two values can be."""

    @abstractmethod
    def share(self, value: float) -> float:
        """Where `value` lies, from 0 to 1."""

    @abstractmethod
    def value(self, share: float) -> float:
        """The inverse of `share`."""

    @abstractmethod
    def slope(self, value: float) -> float:
        """How fast the share changes near `value`, whatever the direction."""


@dataclass(frozen=True)
class Bounded(Scale):
    """A metric with a `worst` value, such as accuracy."""

    unseen_tail: ClassVar[float] = 0

    worst: float = 0.0

    @property
    def span(self) -> float:
        return abs(self.best - self.worst)

    def share(self, value: float) -> float:
        return (value - self.worst) / (self.best - self.worst)

    def value(self, share: float) -> float:
        return self.worst + share * (self.best - self.worst)

    def slope(self, value: float) -> float:
        return 1 / self.span


@dataclass(frozen=True)
class Unbounded(Scale):
    """A metric of errors that can be of any size. Chance is a half, and endless error is 0."""

    unseen_tail: ClassVar[float] = 16

    @property
    def span(self) -> float:
        return math.inf

    def share(self, value: float) -> float:
        return self._chance_error / (self._chance_error + value - self.best)

    def value(self, share: float) -> float:
        # An endless bound could not be stored or drawn, so it stops at 99 times chance's error.
        return self.best + self._chance_error * (1 / max(share, 0.01) - 1)

    def slope(self, value: float) -> float:
        return self.share(value) ** 2 / abs(self._chance_error)

    @property
    def _chance_error(self) -> float:
        # Chance makes no error on a label that never varies, and then any unit will do.
        return (self.chance - self.best) or 1.0
