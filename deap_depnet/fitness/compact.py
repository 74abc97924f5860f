"""Score the recipe of a network on three objectives: loss, connections and features."""

from collections.abc import Callable
from typing import Any

import numpy as np

from deap_depnet.fitness.base import WORST, FitnessFunction
from deap_depnet.fusion import Assessed, Member, MemberTrainer, Recipe


class CompactFitness(FitnessFunction):
    """The calibrated held-out loss, and the numbers of connections and features. All minimised.

    `recipe` reads a chromosome. The details hold what fusing needs, so that no network is trained
    twice across the folds; `assessed` reads them.
    """

    weights = (-1.0, -1.0, -1.0)

    def __init__(self, members: MemberTrainer, recipe: Callable[[Any], Recipe]) -> None:
        self.members = members
        self.recipe = recipe
        self.spreads = members.trainer.device == "cpu"

    def score(self, bits: np.ndarray) -> np.ndarray:
        return np.array([self._score(self.recipe(own)) for own in bits])

    def assessed(self, individual: Any, details: np.ndarray) -> Assessed:
        loss, temperature = details[:2].tolist()
        outputs = details[2:].reshape(-1, self.members.trainer.data.label.outputs)
        return Assessed(Member(self.recipe(individual), loss, temperature), outputs)

    def _score(self, recipe: Recipe) -> np.ndarray:
        member, outputs = self.members.assess(recipe)
        connections = self.members.architecture(recipe).connections
        objectives = [min(member.loss, WORST), connections, recipe.features]
        details = [member.loss, member.temperature]
        return np.concatenate([objectives, details, outputs.ravel()], dtype=np.float32)
