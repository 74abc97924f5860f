"""Score a set of features by how far apart it puts the classes, with no training."""

import numpy as np

from deap_depnet.data import Dataset, Scaler
from deap_depnet.errors import require_between
from deap_depnet.fitness.base import FitnessFunction


def _deviations(X: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row from its class's mean, and that mean from the overall mean."""
    X = X.astype(np.float64)
    present, index = np.unique(codes, return_inverse=True)
    class_means = np.stack([X[codes == code].mean(axis=0) for code in present])[index]
    return X - class_means, class_means - X.mean(axis=0)


def scatter_matrices(X: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The within-class and between-class scatter, S_W and S_B (Guo's equations 2 and 3)."""
    within, between = _deviations(X, codes)
    # Not a BLAS product, whose rounding changes with the number of threads.
    return np.einsum("ri,rj->ij", within, within), np.einsum("ri,rj->ij", between, between)


def _scaled(data: Dataset, scaling: str) -> np.ndarray:
    return Scaler.fit(data.X, data.groups, scaling).transform(data.X, data.groups)


class LdaFitness(FitnessFunction):
    """tr(S_B) / tr(S_W) (Guo's equation 4). No features score zero.

    A ratio of sums cannot beat its best term, so the optimum is always a single feature. Bound the
    size of the search.
    """

    spreads = False

    def __init__(self, data: Dataset, scaling: str = "zscore") -> None:
        # Both traces are sums over features.
        self.within, self.between = (
            np.square(part).sum(axis=0) for part in _deviations(_scaled(data, scaling), data.codes)
        )

    def of_each_feature(self) -> np.ndarray:
        return self.between / np.maximum(self.within, 1e-12)

    def score(self, bits: np.ndarray) -> np.ndarray:
        between, within = ((bits * part).sum(axis=1) for part in (self.between, self.within))
        return (between / np.maximum(within, 1e-12))[:, None]


class MultivariateLdaFitness(FitnessFunction):
    """tr(S_W⁻¹ S_B), in which a second copy of a feature adds almost nothing.

    `shrinkage` pulls S_W toward its diagonal, so that it can always be inverted. The score tends
    to grow with every added feature, so bound the size of the search.
    """

    spreads = False

    def __init__(self, data: Dataset, scaling: str = "zscore", shrinkage: float = 0.1) -> None:
        require_between("shrinkage", shrinkage, 0, 1)
        within, self.between = scatter_matrices(_scaled(data, scaling), data.codes)
        self.within = (1 - shrinkage) * within + np.diag(shrinkage * within.diagonal() + 1e-9)

    def score(self, bits: np.ndarray) -> np.ndarray:
        cells = (np.ix_(own, own) for own in bits)
        return np.array([[np.linalg.solve(self.within[c], self.between[c]).trace()] for c in cells])
