"""What a protocol asks of a method, and what it hands it."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from deap import base

from deap_depnet.data import Dataset
from deap_depnet.search import Evolution, evolve
from deap_depnet.search.checkpoints import State
from deap_depnet.search.tasks import Journal


class NewRows(NamedTuple):
    """The rows to predict. Only the published protocol reveals their class `codes`."""

    X: np.ndarray
    groups: np.ndarray
    codes: np.ndarray | None = None


@dataclass
class Context:
    """One task's seed, hardware and journal. The present method fills `span` of its progress."""

    seed: int = 0
    engine: str = "auto"
    device: str = "cpu"
    threads: int | None = None
    journal: Journal = field(default_factory=Journal)
    span: tuple[float, float] = (0, 1)

    @property
    def training_options(self) -> dict[str, Any]:
        return {"seed": self.seed, "engine": self.engine, "device": self.device}

    def once(self, recipe: object, compute: Callable[[], State]) -> State:
        """Compute a step once a task: methods that share a search describe it by one `recipe`."""
        return self.journal.step(hashlib.sha256(repr(recipe).encode()).hexdigest()[:16], compute)

    def evolve(
        self, toolbox: base.Toolbox, population: int, generations: int, **options: Any
    ) -> Evolution:
        """`evolve` inside a step, so that it pauses, resumes and reports progress."""

        def report(run: Evolution) -> None:
            start, end = self.span
            self.journal.advance(start + (end - start) * (run.generation + 1) / (generations + 2))

        return evolve(
            toolbox, population, generations, callbacks=[report], checkpoint=self.journal, **options
        )


class Method(Protocol):
    """Anything that can be evaluated. Both results must fit in a checkpoint."""

    @property
    def effort(self) -> float:
        """Roughly how long it takes, where one training is 1. It only shapes the progress bar."""

    def design(self, data: Dataset, context: Context) -> State:
        """Make every choice that takes a search."""

    def predict(self, design: State, train: Dataset, new: NewRows, context: Context) -> State:
        """Train and predict. The result has "probabilities": repeats × rows × classes."""
