"""A linear discriminant's held-out loss, for the peers that search panels of features.

It gives what scikit-learn's discriminant would, about a hundred times as fast. It is kept apart
from the package's own fitness, so that work on that cannot change what the peers score.
"""

import numpy as np
from scipy.special import softmax

from peers.base import Folds, brier_losses

RIDGE = 0.05


class HeldOutDiscriminant:
    """Keeps each fold's class means and covariance, so that a panel costs one small solve."""

    def __init__(self, X: np.ndarray, y: np.ndarray, folds: Folds) -> None:
        classes, codes = np.unique(y, return_inverse=True)
        self.folds = []
        for train, test in folds:
            members = np.eye(len(classes))[codes[train]]
            counts = members.sum(axis=0)
            means = X[train].T @ members / np.maximum(counts, 1)
            residuals = X[train] - means.T[codes[train]]
            covariance = residuals.T @ residuals / len(train) + RIDGE * np.eye(X.shape[1])
            with np.errstate(divide="ignore"):
                log_priors = np.log(counts / len(train))
            self.folds.append((means, covariance, log_priors, X[test].T.copy(), codes[test]))

    def losses(self, panels: np.ndarray) -> np.ndarray:
        """The mean Brier loss over the folds, for each row of feature numbers."""
        total = np.zeros(len(panels))
        for means, covariance, log_priors, columns, codes in self.folds:
            blocks = covariance[panels[:, :, None], panels[:, None, :]]
            weights = np.linalg.solve(blocks, means[panels])
            intercepts = log_priors - (weights * means[panels]).sum(axis=1) / 2
            # Classes by rows is the quicker layout, since there are far more rows than classes.
            logits = weights.mT @ columns[panels] + intercepts[:, :, None]
            total += brier_losses(softmax(logits, axis=1).mT, codes).mean(axis=1)
        return total / len(self.folds)
