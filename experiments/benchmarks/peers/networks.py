"""The dense network that ours is measured against, whole and pruned by magnitude."""

from dataclasses import replace
from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin

from deap_depnet.data import Dataset, Fold
from deap_depnet.networks import Architecture
from deap_depnet.training import Job, Trainer, Training

from peers.base import brier_losses, inner_folds

WEIGHT_DECAYS = (3e-4, 3e-3, 2e-2)
PRUNING_STEPS = 5
EPOCHS_AFTER_A_CUT = 50


def dense_architecture(features: int, classes: int) -> Architecture:
    return Architecture(features, (100, 50), classes, "relu")


class DenseNetwork(ClassifierMixin, BaseEstimator):
    """100 and 50 units with dropout. Inner folds choose the weight decay.

    With `share` below 1, the smallest weights are cut in steps, with training after each, until
    that share of the connections is left.
    """

    def __init__(self, share: float = 1.0, random_state: int = 0) -> None:
        self.share = share
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> Self:
        data = Dataset(X, y, groups)
        folds = inner_folds(y, groups, self.random_state, count=3)
        trainer = Trainer(data, [Fold(*fold) for fold in folds], scaling="zscore")
        architecture = dense_architecture(X.shape[1], len(data.classes))
        training = Training(epochs=150, learning_rate=0.01, dropout=0.2, seed=self.random_state)
        jobs = [Job(architecture, replace(training, weight_decay=d)) for d in WEIGHT_DECAYS]
        held_out = data.codes[np.concatenate([test for _, test in folds])]
        losses = [
            brier_losses(softmax(trained.logits, axis=1), held_out).mean()
            for trained in trainer.across_folds.train(jobs)
        ]
        job = jobs[np.argmin(losses)]
        self.model_, _ = trainer.fit(job)
        if self.share < 1:
            self._prune(trainer, job)
        self.classes_ = data.classes
        return self

    def _prune(self, trainer: Trainer, dense: Job) -> None:
        training = replace(dense.training, epochs=EPOCHS_AFTER_A_CUT)
        for step in range(1, PRUNING_STEPS + 1):
            parameters = self.model_.flat_parameters()
            sizes = np.abs(parameters[: dense.connections]) * self.model_.flat_mask()
            kept = int(dense.connections * self.share ** (step / PRUNING_STEPS))
            mask = np.zeros(dense.connections, dtype=bool)
            mask[np.argsort(-sizes, kind="stable")[:kept]] = True
            job = replace(dense, training=training, mask=mask, start=parameters)
            self.model_, _ = trainer.fit(job)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict_proba(X)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
