"""What a fit chose, as values that can be saved and compared among folds."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from deap_depnet.genome import bits_of
from deap_depnet.networks import Architecture
from deap_depnet.runtime.states import stored
from deap_depnet.search import Evolution
from deap_depnet.training.thinning import path_strengths


@stored("outcome")
@dataclass(frozen=True, kw_only=True)
class Outcome:
    """The end of one search.

    Attributes:
        features: Those that it chose, or else those that it was given.
        bits: The best chromosome.
        score: Its search score, which is no accuracy to expect.
        evaluations: How many chromosomes were scored.
        logbook: For each statistic of `Evolution.logbook`, its value in every generation.
    """

    features: list[str]
    bits: np.ndarray
    score: float | None = None
    evaluations: int = 0
    logbook: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, run: Evolution, features: list[str], **more: Any) -> Self:
        return cls(
            features=features,
            bits=bits_of(run.best),
            score=run.best.fitness.values[0],
            evaluations=run.evaluations,
            logbook={name: np.array(run.logbook.select(name)) for name in run.logbook.header},
            **more,
        )


@stored("choices")
@dataclass(frozen=True, kw_only=True)
class Choices:
    """What one fit chose. What does not apply to a method is empty.

    Attributes:
        features: Those that the model uses.
        importance: Each one's share of the strength of all paths through the network.
        connections: The size of the network, for each repeat.
        units: Its hidden units, for each repeat.
        epochs: How long it trained, for each repeat.
        seconds: How long that took, for each repeat.
        selections: The searches for features.
        structure: The search for the network, or the user's own algorithm.
        curves: Epochs × `training.jobs.CURVES`, if the published protocol watched them.
        parameters: The `best_params_` of a scikit-learn search.
    """

    features: list[str]
    importance: list[float] = field(default_factory=list)
    connections: list[int] = field(default_factory=list)
    units: list[int] = field(default_factory=list)
    epochs: list[int] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    selections: list[Outcome] = field(default_factory=list)
    structure: Outcome | None = None
    curves: np.ndarray | None = None
    parameters: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, models: list[Any], **more: Any) -> Self:
        """The features and sizes of our own networks. The first stands for its repeats."""
        first = models[0]
        return cls(
            features=first.feature_names,
            importance=_importance(first.architecture, first.flat_parameters()).tolist(),
            connections=[model.connections for model in models],
            units=[sum(model.architecture.hidden) for model in models],
            **more,
        )

    def by_source(self, sources: Mapping[str, str]) -> Self:
        """With each feature that was made from another counted as its source."""
        shares: dict[str, float] = defaultdict(float)
        for name, share in zip(self.features, self.importance, strict=True):
            shares[sources.get(name, name)] += share
        return replace(self, features=list(shares), importance=list(shares.values()))


def _importance(architecture: Architecture, parameters: np.ndarray) -> np.ndarray:
    links = architecture.links(path_strengths(architecture, parameters)).items()
    strengths = np.hstack([link for (source, _), link in links if source == 0]).sum(axis=1)
    return strengths / (strengths.sum() or 1)
