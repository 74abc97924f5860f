"""Panels of several sizes, and the choice among them."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from deap_depnet.errors import InputError
from deap_depnet.fitness import DiscriminantFitness
from deap_depnet.search.evolution import evolve
from deap_depnet.search.loop import Evolution
from deap_depnet.search.panels import GENERATIONS, POPULATION, toolbox_of_size
from deap_depnet.training import Trainer
from deap_depnet.validation import Several, Whole, checked

SIZES = (1, 2, 4, 8, 16, 32)


class Panel(NamedTuple):
    """The chosen `bits`, their search `score`, and the `run` that led to them."""

    bits: np.ndarray
    score: float
    run: Evolution


class PanelFinder:
    """Whole searches on one table. They share its fitness, yet none depends on another.

    The `trainer` gives the data, folds, scaling and seed. The rest is as for `panel_toolbox` and
    `evolve`.
    """

    @checked
    def __init__(
        self,
        trainer: Trainer,
        keep: Sequence[Any] = (),
        balance_classes: bool = False,
        population: Several = POPULATION,
        generations: Whole = GENERATIONS,
    ) -> None:
        self.trainer, self.keep = trainer, keep
        self.population, self.generations = population, generations
        self.fitness = DiscriminantFitness(
            trainer.data, trainer.folds, trainer.scaling, balance_classes, trainer.seed
        )

    def of_size(self, size: int) -> Panel:
        """What `toolbox.pick` gives at the end of a search."""
        toolbox = toolbox_of_size(self.trainer, self.fitness, size, self.keep)
        # Where panels are few, a search need not last longer than it takes to meet them all.
        enough = -(-4 * math.comb(len(toolbox.layout), size) // self.population)
        run = evolve(toolbox, self.population, min(self.generations, enough))
        picked = toolbox.pick(run.population)
        return Panel(picked.bits, picked.fitness.values[0], run)

    def of_best_size(self, least: int = 1, most: int | None = None) -> Panel:
        """The panel whose score is highest once each feature has paid for its place.

        The price is about what the luckiest useless feature would add (Foster and George's bar).
        It has from `least` to `most` features, by default at most 32.
        """
        data = self.trainer.data
        kept, features = data.feature_mask(self.keep), data.X.shape[1]
        least = max(least, int(kept.sum()))
        most = min(most or max(SIZES[-1], least), features)
        if least > most:
            raise InputError(f"no panel can have at least {least} features and at most {most}")
        price = 2 * np.log(features + 1) / self.fitness.overall.train.shape[1]
        sizes = sorted({least, most, *(size for size in SIZES if least < size < most)})
        panels = [self._trimmed(self.of_size(size), least, kept, price) for size in sizes]
        return max(panels, key=lambda panel: panel.score - price * panel.bits.sum())

    def _trimmed(self, panel: Panel, least: int, kept: np.ndarray, price: float) -> Panel:
        """Drop the least useful feature, for as long as it adds less than the `price`."""
        while panel.bits.sum() > least:
            free = np.flatnonzero(panel.bits & ~kept)
            smaller = panel.bits & (np.arange(len(kept)) != free[:, None])
            scores = self.fitness.score(smaller)[:, 0]
            if scores.max() <= panel.score - price:
                break
            panel = Panel(smaller[scores.argmax()], float(scores.max()), panel.run)
        return panel
