"""Train the network of a `Recipe`: across the folds to judge it, or on all rows to teach."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from deap_depnet.data import Fold
from deap_depnet.fusion.calibration import Judge
from deap_depnet.fusion.recipes import Member, Recipe
from deap_depnet.fusion.views import CENTRES, Viewer
from deap_depnet.networks import Architecture
from deap_depnet.training.engines import make_engine
from deap_depnet.training.jobs import Job
from deap_depnet.training.settings import Training
from deap_depnet.training.splits import Split, make_splits
from deap_depnet.training.trainer import Trainer

# On a larger table, the folds are judged on a sample of so many rows.
MOST_SEARCH_ROWS = 3000
_DIVERGED = 1e6
_CAUTION = 2.0


class Assessed(NamedTuple):
    """A network, and its tempered `outputs` for the held-out rows of the inner folds."""

    member: Member
    outputs: np.ndarray


@dataclass(frozen=True)
class MemberTrainer:
    """Trains recipes on the data, folds and engine of `trainer`."""

    trainer: Trainer
    balance_classes: bool = False

    def __post_init__(self) -> None:
        if self.balance_classes:
            self.trainer.data.label.require_classes("balance_classes")

    def __getstate__(self) -> dict[str, Any]:
        # The scaled folds are many times the size of the data, and quick to make again.
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @property
    def searched_share(self) -> float:
        """The share of the rows that the folds use."""
        return min(MOST_SEARCH_ROWS / len(self.trainer.data), 1)

    @cached_property
    def folds(self) -> list[Viewer]:
        rng = np.random.default_rng(self.trainer.seed)

        def sample(rows: np.ndarray) -> np.ndarray:
            count = int(np.ceil(self.searched_share * len(rows)))
            return np.sort(rng.permutation(rows)[:count])

        return [self._viewer(Fold(*map(sample, fold))) for fold in self.trainer.fold_rows]

    @cached_property
    def all_rows(self) -> Viewer:
        return self._viewer(Fold(np.arange(len(self.trainer.data)), np.arange(0)))

    @cached_property
    def judge(self) -> Judge:
        splits = [fold.split for fold in self.folds]
        # A temperature fitted freely to a few participants mostly follows their luck. One
        # participant's rows of one class count as one piece of evidence.
        caution = _CAUTION / len(np.unique(self.all_rows.cells))
        return Judge.of_held_rows(self.trainer.data.label, splits, self.balance_classes, caution)

    def architecture(self, recipe: Recipe) -> Architecture:
        inputs = CENTRES if recipe.bumps else recipe.features
        outputs = self.trainer.data.label.outputs
        return Architecture(inputs, recipe.hidden, outputs, recipe.activations)

    def assess(self, recipe: Recipe) -> Assessed:
        """Train across the folds. A network that diverges has an infinite loss."""
        outputs = self.outputs(recipe, self.folds)
        if not np.abs(outputs).max() < _DIVERGED:
            return Assessed(Member(recipe, np.inf, 1.0), np.zeros_like(outputs))
        temperature, outputs = self.judge.calibrate(outputs)
        return Assessed(Member(recipe, self.judge.loss(outputs), temperature), outputs)

    def outputs(self, recipe: Recipe, viewers: Sequence[Viewer]) -> np.ndarray:
        """Train on each viewer's training rows, and give the outputs for its held-out rows."""
        trainer = self.trainer
        # Networks that start from different weights make different mistakes, and fuse better.
        seed = zlib.crc32(repr((int(trainer.seed), recipe)).encode())
        splits = [self._smoothed(viewer.show(recipe, seed), recipe.smoothing) for viewer in viewers]
        training = Training(
            epochs=recipe.epochs,
            learning_rate=recipe.learning_rate,
            weight_decay=recipe.weight_decay,
            dropout=recipe.dropout,
            balance_classes=self.balance_classes,
            seed=seed,
        )
        engine = make_engine(splits, trainer.engine, trainer.device)
        return engine.train([Job(self.architecture(recipe), training)])[0].logits

    def _smoothed(self, split: Split, smoothing: float) -> Split:
        if not smoothing:
            return split
        aims = split.label.aims(split.train_y)
        usual = split.row_weights(self.balance_classes) @ aims
        return replace(split, train_targets=(aims + smoothing * (usual - aims)).astype(np.float32))

    def _viewer(self, fold: Fold) -> Viewer:
        data = self.trainer.data
        (split,) = make_splits(data, [fold], self.trainer.scaling)
        return Viewer(split, data.groups[fold.train])
