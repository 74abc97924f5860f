"""One fold's linear model, ready to be fitted on any of its columns."""

from abc import ABC, abstractmethod

import numpy as np

from deap_depnet.fitness.discriminant.products import with_products
from deap_depnet.training.splits import Split

# Added to the diagonal of the covariance, whose columns have a variance of one.
RIDGE = 0.05
# A discriminant is surer of new participants than it should be, so its logits are scaled by this.
CONFIDENCE = 0.7
# Added to the probability of the true class, so that a few hopeless rows cannot decide a score.
DOUBT = 0.01


class FoldModel(ABC):
    """The columns are the split's features, then the product of each of the `pairs`.

    `train` holds them so that the dot product of two is their correlation. `between` is columns ×
    outputs, and `between @ between.T` is the part of that correlation which the label explains.
    """

    effects: np.ndarray
    priors: np.ndarray
    between: np.ndarray

    def __init__(self, split: Split, pairs: np.ndarray) -> None:
        shares = split.row_weights(balance_classes=False)
        train, held = with_products(split.train_x, split.held_x, shares, pairs)
        self.train = np.ascontiguousarray(train.T) * np.sqrt(shares)
        self.held = np.ascontiguousarray(held.T)
        self.held_y = split.held_y
        self._learn(split, train, shares)

    def losses(self, panels: np.ndarray) -> np.ndarray:
        """Panels × columns of bits to panels × held-out rows."""
        from deap_depnet.fitness.discriminant.kernel import fit_and_apply

        outputs = np.zeros((len(panels), len(self.priors), len(self.held_y)), np.float32)
        distances = np.zeros(outputs.shape[:2], np.float32)
        fit_and_apply(
            self.train, self.held, self.effects, self.priors, RIDGE, panels, outputs, distances
        )
        return self._losses(outputs, distances)

    @abstractmethod
    def _learn(self, split: Split, train: np.ndarray, shares: np.ndarray) -> None:
        """Set `effects` and `priors`, which the kernel takes, and `between`."""

    @abstractmethod
    def _losses(self, outputs: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """What the kernel gave, as a loss for each panel and held-out row."""


class Discriminant(FoldModel):
    """Fisher's: normal classes that share one covariance. Its loss is the cross-entropy."""

    def _learn(self, split: Split, train: np.ndarray, shares: np.ndarray) -> None:
        classes = split.label.outputs
        # A class that this fold lacks becomes very unlikely, whatever the panel.
        self.priors = np.maximum(np.bincount(split.train_y, shares, classes), 1e-9)
        members = (split.train_y == code for code in range(classes))
        sums = [np.einsum("r,rc->c", shares[rows], train[rows]) for rows in members]
        self.effects = np.stack(sums, axis=1) / self.priors
        self.between = self.effects * np.sqrt(self.priors)

    def _losses(self, outputs: np.ndarray, distances: np.ndarray) -> np.ndarray:
        biases = np.log(self.priors).astype(np.float32) - CONFIDENCE * distances / 2
        logits = CONFIDENCE * outputs + biases[..., None]
        # Beyond this bound a class counts for nothing, and its power would be slow to compute.
        powers = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -30))
        right = powers[:, self.held_y, np.arange(len(self.held_y))] / powers.sum(axis=1)
        return np.log((1 + DOUBT) / (right + DOUBT))


class Ridge(FoldModel):
    """Ridge regression, for a measurement. Its loss is the squared error."""

    def _learn(self, split: Split, train: np.ndarray, shares: np.ndarray) -> None:
        self.mean = float((shares * split.train_y).sum())
        centred = split.train_y - self.mean
        self.priors = np.zeros(1)
        self.effects = np.einsum("r,rc->c", shares * centred, train).reshape(-1, 1)
        self.between = self.effects / max(np.sqrt((shares * centred**2).sum()), 1e-9)

    def _losses(self, outputs: np.ndarray, distances: np.ndarray) -> np.ndarray:
        return np.square(outputs[:, 0] + (self.mean - self.held_y))


MODELS: dict[str, type[FoldModel]] = {"cross_entropy": Discriminant, "squared_error": Ridge}
