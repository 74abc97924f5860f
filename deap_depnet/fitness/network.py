"""Score a chromosome by training the network that it describes on every fold."""

from collections.abc import Callable
from typing import Any

import numpy as np

from deap_depnet.errors import require_choice
from deap_depnet.fitness.base import FitnessFunction
from deap_depnet.training import Job, Trainer, Training, fold_accuracies, fold_losses

METRICS = ("accuracy", "inverse_loss")


def connection_job(architecture: Any, training: Training, bits: np.ndarray) -> Job:
    return Job(architecture, training, bits)


def feature_job(architecture: Any, training: Training, bits: np.ndarray) -> Job:
    return Job(architecture, training, features=bits)


class NetworkFitness(FitnessFunction):
    """The folds' mean held-out accuracy, or one over their mean loss (Guo's equations 5 and 6).

    `make_job` turns bits into a `Job`. A network that diverges scores zero.
    """

    def __init__(
        self, trainer: Trainer, make_job: Callable[[np.ndarray], Job], metric: str = "inverse_loss"
    ) -> None:
        require_choice("metric", metric, METRICS)
        self.trainer = trainer
        self.make_job = make_job
        self.metric = metric
        # A GPU takes the whole population in one batch.
        self.spreads = trainer.device == "cpu"

    @property
    def no_score(self) -> float:
        return 0.0

    def score(self, bits: np.ndarray) -> np.ndarray:
        engine = self.trainer.across_folds
        trained = engine.train([self.make_job(own) for own in bits])
        logits = np.stack([result.logits for result in trained])
        if self.metric == "accuracy":
            values = fold_accuracies(logits, engine.splits).mean(axis=1)
        else:
            values = 1 / np.maximum(fold_losses(logits, engine.splits).mean(axis=1), 1e-12)
        return np.where(np.isfinite(logits).all(axis=(1, 2)), values, 0)[:, None]
