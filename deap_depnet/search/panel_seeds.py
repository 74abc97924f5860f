"""The panels of cheap selectors, from which a search starts."""

from collections.abc import Sequence

import numpy as np

from deap_depnet.fitness.discriminant import DiscriminantFitness
from deap_depnet.fitness.discriminant.models import RIDGE

# So many of the strongest products each start a panel.
_PRODUCTS = 4


def seed_panels(fitness: DiscriminantFitness, size: int, keep: np.ndarray) -> list[np.ndarray]:
    """The distinct panels of stepwise selection, mRMR, ANOVA and the strongest products."""
    selectors, kept = _Selectors(fitness, size), np.flatnonzero(keep).tolist()
    panels = [selectors.stepwise(kept), selectors.mrmr(kept), selectors.anova(kept)]
    for pair in fitness.pairs[:_PRODUCTS].tolist():
        start = list(dict.fromkeys(kept + pair))
        if len(start) <= size:
            panels.append(selectors.stepwise(start))
    distinct = dict.fromkeys(tuple(sorted(panel)) for panel in panels)
    return [np.isin(np.arange(len(keep)), panel) for panel in distinct]


class _Selectors:
    """Each adds features to a `start` until there are `size`."""

    def __init__(self, fitness: DiscriminantFitness, size: int) -> None:
        features = len(fitness.constant)
        self.size, self.constant = size, fitness.constant
        self.columns = fitness.overall.train[:features]
        self.between = fitness.overall.between[:features]
        self.explained = np.square(self.between).sum(axis=1)
        self.f_ratio = self.explained / np.maximum(1 - self.explained, 1e-6)
        self._correlations: dict[int, np.ndarray] = {}

    def anova(self, start: Sequence[int]) -> list[int]:
        """Those that say the most alone."""
        panel = list(start)
        while len(panel) < self.size:
            panel.append(self._best(self.f_ratio, panel))
        return panel

    def mrmr(self, start: Sequence[int]) -> list[int]:
        """Those that say the most alone, divided by how much they repeat the others."""
        panel, redundancy = list(start), np.full(len(self.f_ratio), 1e-3)
        for step in range(self.size):
            if step == len(panel):
                panel.append(self._best(self.f_ratio / redundancy, panel))
            redundancy += np.abs(self._correlation(panel[step]))
        return panel

    def stepwise(self, start: Sequence[int]) -> list[int]:
        """Those that lower Wilks's lambda the most, given the others."""
        panel = list(start)
        # The total covariance and the unexplained one, side by side: each feature's variance
        # given the panel, and the rows of Cholesky's factor that the panel has so far.
        variances = np.stack([np.ones_like(self.explained), 1 - self.explained]) + RIDGE
        factors = np.zeros((2, self.size, len(self.explained)))
        for step in range(self.size):
            if step == len(panel):
                panel.append(self._best(variances[0] / np.maximum(variances[1], 1e-9), panel))
            new, earlier = panel[step], factors[:, :step]
            total = self._correlation(new)
            covariances = np.stack([total, total - (self.between * self.between[new]).sum(axis=1)])
            covariances -= np.einsum("ms,msf->mf", earlier[:, :, new], earlier)
            factors[:, step] = covariances / np.sqrt(variances[:, [new]])
            variances -= factors[:, step] ** 2
        return panel

    def _correlation(self, feature: int) -> np.ndarray:
        if feature not in self._correlations:
            # Not a BLAS product, whose rounding changes with the number of threads.
            self._correlations[feature] = np.einsum("fr,r->f", self.columns, self.columns[feature])
        return self._correlations[feature]

    def _best(self, merit: np.ndarray, panel: list[int]) -> int:
        merit = np.where(self.constant, -1.0, merit)
        merit[panel] = -np.inf
        return int(merit.argmax())
