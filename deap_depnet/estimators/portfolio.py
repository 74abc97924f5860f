"""The stage of a `Pipeline` that fuses a fixed handful of networks, with no search."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from deap_depnet.estimators.choices import Outcome
from deap_depnet.estimators.searches import Searches, Steps
from deap_depnet.estimators.stages import CompactSearch
from deap_depnet.fitness.discriminant.rows import quick_folds
from deap_depnet.search.fusion import portfolio_model
from deap_depnet.training import EngineName, Job, Trainer


@dataclass(frozen=True)
class Portfolio:
    """A quick stand-in for the search `like`, with its space, epochs and class weights."""

    like: CompactSearch

    def design(self, trainer: Trainer, dense: Job, searches: Searches) -> Steps[Outcome]:
        yield from ()
        features = trainer.data.feature_names
        return Outcome(features=features, bits=np.ones(len(features), dtype=bool))

    def train(self, trainer: Trainer, dense: Job, outcome: Outcome) -> tuple[Any, int]:
        model = portfolio_model(
            trainer.data.select(outcome.features),
            self.like.space_for(dense),
            epochs=self.like.epochs,
            balance_classes=self.like.balance_classes,
            folds=quick_folds(trainer.data, trainer.folds, trainer.seed),
            scaling=trainer.scaling,
            engine=cast(EngineName, trainer.engine),
            device=trainer.device,
            seed=dense.training.seed,
        )
        return model, self.like.epochs
