"""Score a set of features by how far apart it puts the classes, with no training."""

import numpy as np

from deap_depnet.data import DEFAULT_SCALING, Dataset, Scaler, Scaling
from deap_depnet.fitness.base import FitnessFunction
from deap_depnet.validation import Share, checked


def _deviations(
    X: np.ndarray, codes: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each row from its class's mean, and that mean from the overall mean."""
    X, class_means = X.astype(np.float64), np.zeros(X.shape)
    for code in np.unique(codes if weights is None else codes[weights > 0]):
        rows = codes == code
        class_means[rows] = np.average(X[rows], 0, None if weights is None else weights[rows])
    roots = 1 if weights is None else np.sqrt(weights)[:, None]
    return roots * (X - class_means), roots * (class_means - np.average(X, 0, weights))


def scatter_matrices(
    X: np.ndarray, codes: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The within-class and between-class scatter, S_W and S_B (Guo's equations 2 and 3)."""
    within, between = _deviations(X, codes, weights)
    # Not a BLAS product, whose rounding changes with the number of threads.
    return np.einsum("ri,rj->ij", within, within), np.einsum("ri,rj->ij", between, between)


def _scaled(data: Dataset, scaling: Scaling) -> np.ndarray:
    return Scaler.of(data, scaling).transform(data.X, data.groups)


class LdaFitness(FitnessFunction):
    """How far apart the chosen features put the classes, against their spread within classes.

    It is tr(S_B) / tr(S_W), Guo's equation 4, and no features score zero. A ratio of sums cannot
    beat its best term, so the optimum is always a single feature. Bound the size of the search.

    Args:
        data: The rows to score on. None is held out.
        scaling: How the features are filled in and scaled first.
    """

    spreads = False

    def __init__(self, data: Dataset, scaling: Scaling = DEFAULT_SCALING) -> None:
        # Both traces are sums over features.
        parts = _deviations(_scaled(data, scaling), data.strata, data.weights)
        self.within, self.between = (np.square(part).sum(axis=0) for part in parts)
        # A constant would add nothing to either sum, and so fill a place for free. It counts as
        # pure noise instead.
        total = self.within + self.between
        self.within[total == 0] = total.max()

    def of_each_feature(self) -> np.ndarray:
        """The score of each feature alone."""
        return self.between / np.maximum(self.within, 1e-12)

    def score(self, bits: np.ndarray) -> np.ndarray:
        between, within = ((bits * part).sum(axis=1) for part in (self.between, self.within))
        return (between / np.maximum(within, 1e-12))[:, None]


class MultivariateLdaFitness(FitnessFunction):
    """`LdaFitness` with covariances, so that a second copy of a feature adds almost nothing.

    It is tr(S_W⁻¹ S_B), which tends to grow with every added feature. Bound the size of the search.

    Args:
        data: The rows to score on. None is held out.
        scaling: How the features are filled in and scaled first.
        shrinkage: Pulls S_W toward its diagonal, so that it can always be inverted. From 0 to 1.
    """

    spreads = False

    @checked
    def __init__(
        self, data: Dataset, scaling: Scaling = DEFAULT_SCALING, shrinkage: Share = 0.1
    ) -> None:
        within, self.between = scatter_matrices(_scaled(data, scaling), data.strata, data.weights)
        self.within = (1 - shrinkage) * within + np.diag(shrinkage * within.diagonal() + 1e-9)

    def score(self, bits: np.ndarray) -> np.ndarray:
        cells = (np.ix_(own, own) for own in bits)
        return np.array([[np.linalg.solve(self.within[c], self.between[c]).trace()] for c in cells])
