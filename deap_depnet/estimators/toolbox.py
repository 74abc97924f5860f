"""Any DEAP algorithm on any toolbox, as an estimator."""

import inspect
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

from deap_depnet.data import Dataset
from deap_depnet.errors import InputError
from deap_depnet.estimators.base import Classifier, Predictor, Regressor
from deap_depnet.estimators.choices import Choices, Outcome
from deap_depnet.estimators.searches import Searches, Steps
from deap_depnet.genome import bits_of
from deap_depnet.runtime.global_random import private_random
from deap_depnet.search import Evolution


@dataclass(eq=False, repr=False)
class _ToolboxEstimator(Predictor):
    """The parameters are those of `ToolboxClassifier`."""

    factory: Callable[..., Any]
    algorithm: Callable[[Any], Any]
    _: KW_ONLY
    random_state: Any = 0
    n_jobs: int | None = None

    effort = 100.0

    def fit_steps(self, data: Dataset, searches: Searches) -> Steps[None]:
        seed = self._seed()
        takes_seed = "seed" in inspect.signature(self.factory).parameters
        unset = takes_seed and "seed" not in getattr(self.factory, "keywords", {})
        with private_random([seed]):
            toolbox = self.factory(data, **({"seed": seed} if unset else {}))
            winner = self.algorithm(toolbox)
            if isinstance(winner, Evolution):
                winner = winner.best
            if winner is None or (isinstance(winner, tuple) and len(winner) == 2):
                raise InputError(
                    "the algorithm must return its winner, such as tools.selBest(population, 1)[0]"
                )
            if not hasattr(toolbox, "model"):
                raise InputError("the toolbox needs a `model` entry that trains an individual")
        outcome = _outcome(toolbox, winner, data)
        self.winner_, model = winner, toolbox.model(winner)
        self._keep(data, [model], _choices(model, outcome))
        yield from ()


class ToolboxClassifier(Classifier, _ToolboxEstimator):
    """Search with your own algorithm, and train the winner's model.

    After `fit`, `winner_` is what the algorithm returned, `model_` is `toolbox.model(winner_)`,
    and `choices_` has its features, size and search score.

    Attributes:
        factory: Makes a toolbox from the training rows, a `Dataset`. If it has a parameter `seed`
            that you have not set, that gets `random_state`.
        algorithm: A function of the toolbox that returns the winning individual.
        random_state: Also seeds `random` and `numpy.random` while the algorithm runs, so that
            DEAP's own operators give one result. Afterwards they are as they were.
        n_jobs: The number of threads.
    """


class ToolboxRegressor(Regressor, _ToolboxEstimator):
    """`ToolboxClassifier` for a measurement, with the same parameters."""


def _outcome(toolbox: Any, winner: Any, data: Dataset) -> Outcome:
    evaluator, scored = getattr(toolbox, "evaluator", None), hasattr(winner, "fitness")
    if evaluator and scored:
        evaluator.require_score(winner)
    decoded = toolbox.decode(winner) if hasattr(toolbox, "decode") else None
    return Outcome(
        features=decoded if isinstance(decoded, list) else data.feature_names,
        bits=bits_of(winner),
        score=winner.fitness.values[0] if scored and winner.fitness.valid else None,
        evaluations=evaluator.evaluations if evaluator else 0,
    )


def _choices(model: Any, outcome: Outcome) -> Choices:
    from deap_depnet.networks.editing import shrink
    from deap_depnet.networks.mlp import MaskedMLP

    if isinstance(model, MaskedMLP):
        return Choices.of([shrink(model)], structure=outcome)
    return Choices(features=outcome.features, connections=[model.connections], structure=outcome)
