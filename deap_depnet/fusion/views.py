"""What a network sees of a split's features. Everything here is fitted to its training rows."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from deap_depnet.fusion.recipes import View
from deap_depnet.training.splits import Split

CENTRES = 128
# More shifts than this would take longer to decompose than the network takes to train.
_MOST_SHIFTS = 128
_FARTHEST = 8
# Keeps the merit of a feature that is constant within each class finite.
_LEAST_VARIANCE = 1e-3
_KERNEL_RIDGE = 0.01
# Bumps are scaled to the variance of so many features, for which the weight decays are meant.
_BUMP_VARIANCE = 30


class Viewer:
    """Shows one `split` through any `View`. `groups` has each training row's participant."""

    def __init__(self, split: Split, groups: np.ndarray) -> None:
        self.split = split
        self.rows = len(split.train_y)
        self.strata = np.unique(split.label.strata(split.train_y), return_inverse=True)[1]
        participants = np.unique(groups, return_inverse=True)[1]
        cells = participants * (self.strata.max() + 1) + self.strata
        self.cells = np.unique(cells, return_inverse=True)[1]

    @cached_property
    def merit(self) -> np.ndarray:
        """Each feature's variance between the classes, over that within them."""
        train = self._z_scores[: self.rows]
        class_means = _means(train, self.strata)[self.strata]
        return class_means.var(axis=0) / ((train - class_means).var(axis=0) + _LEAST_VARIANCE)

    def best_features(self, count: int) -> np.ndarray:
        """The positions of the `count` features of most merit."""
        return np.sort(np.argsort(-self.merit, kind="stable")[:count])

    def related_features(self) -> int:
        """How many features differ between the classes at p < 0.01, by analysis of variance."""
        from scipy import special

        classes = self.strata.max() + 1
        between, within = max(classes - 1, 1), max(self.rows - classes, 1)
        return int((special.fdtrc(between, within, self.merit * within / between) < 0.01).sum())

    def show(self, view: View, seed: int) -> Split:
        """The split with the inputs that `view` describes. `seed` picks the bumps' centres."""
        chosen = self.best_features(view.features)
        x = (self._normal_scores if view.ranks else self._z_scores)[:, chosen]
        if view.emphasis:
            x = self._with_variance(x * (self.merit[chosen] + 1e-4) ** view.emphasis, len(chosen))
        if view.damping:
            x = self._with_variance(self._damped(x, view.damping), len(chosen))
        if view.bumps:
            x = self._with_variance(self._bumps(x, view.bumps, seed), _BUMP_VARIANCE)
        return replace(self.split, train_x=x[: self.rows], held_x=x[self.rows :])

    @cached_property
    def _z_scores(self) -> np.ndarray:
        """The training rows and then the held-out ones, as in every array here."""
        return self._standardised(np.vstack([self.split.train_x, self.split.held_x]))

    @cached_property
    def _normal_scores(self) -> np.ndarray:
        """Each value's rank among the training rows, as a quantile of the normal distribution."""
        from scipy import special

        columns = np.vstack([self.split.train_x, self.split.held_x]).T
        known = np.sort(self.split.train_x.T)
        # Tied values share the middle of their ranks.
        doubled_ranks = [
            own.searchsorted(column, "left") + own.searchsorted(column, "right")
            for own, column in zip(known, columns, strict=True)
        ]
        quantiles = special.ndtri(np.arange(1, 2 * self.rows + 2) / (2 * self.rows + 2))
        return self._standardised(quantiles.astype(np.float32)[np.transpose(doubled_ranks)])

    def _standardised(self, x: np.ndarray) -> np.ndarray:
        train = x[: self.rows].astype(np.float64)
        spread = np.where(np.ptp(train, axis=0) > 0, train.std(axis=0), np.inf)
        return ((x - train.mean(axis=0)) / spread).clip(-_FARTHEST, _FARTHEST).astype(np.float32)

    def _with_variance(self, x: np.ndarray, total: float) -> np.ndarray:
        """Centred, and scaled by one factor so that the columns' variances add up to `total`."""
        x = x - x[: self.rows].mean(axis=0)
        variance = float(np.square(x[: self.rows]).sum()) / self.rows
        return x * np.float32(np.sqrt(total / variance) if variance > 1e-12 else 0)

    def _damped(self, x: np.ndarray, damping: float) -> np.ndarray:
        """Shrink the directions in which participants of one class differ from each other."""
        train = x[: self.rows]
        residuals = train - _means(train, self.strata)[self.strata]
        shifts = _means(residuals, self.cells) * np.sqrt(np.bincount(self.cells))[:, None]
        shifts = shifts[:: -(-len(shifts) // _MOST_SHIFTS)].astype(np.float32)
        _, lengths, directions = np.linalg.svd(shifts, full_matrices=False)
        variances = np.square(lengths) * x.shape[1] / (np.square(lengths).sum() + 1e-9)
        removed = 1 - 1 / np.sqrt(1 + damping * variances)
        return x - (x @ directions.T * removed) @ directions

    def _bumps(self, x: np.ndarray, sharpness: float, seed: int) -> np.ndarray:
        """Gaussian bumps around some training rows, decorrelated: Nyström's kernel features."""
        centres = np.resize(np.random.default_rng(seed).permutation(self.rows), CENTRES)
        x = self._with_variance(x, sharpness)
        squares = np.square(x).sum(axis=1)
        distances = squares[:, None] + squares[centres] - 2 * x @ x[centres].T
        bumps = np.exp(-distances.clip(0, 50))
        variances, directions = np.linalg.eigh(bumps[centres])
        return bumps @ (directions / np.sqrt(variances.clip(0) + _KERNEL_RIDGE))


def _means(x: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """The mean row of each owner. The owners are numbered from 0 with no gaps."""
    sizes = np.bincount(owners)
    sums = np.add.reduceat(x[np.argsort(owners, kind="stable")], sizes.cumsum() - sizes)
    return sums / sizes[:, None].astype(np.float32)
