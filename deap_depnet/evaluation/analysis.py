"""The whole study of one table: nested accuracy, baselines, a permutation test, a final model."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from deap_depnet.data import Dataset
from deap_depnet.errors import InputError
from deap_depnet.evaluation.intervals import Estimate
from deap_depnet.evaluation.method import Context
from deap_depnet.evaluation.protocols import design_on_all_rows, evaluate, evaluate_shuffled
from deap_depnet.evaluation.results import Evaluation, compare
from deap_depnet.evaluation.settings import DENSE, EVOLVED, Settings
from deap_depnet.networks import Architecture
from deap_depnet.search.checkpoints import State
from deap_depnet.search.tasks import Runner

if TYPE_CHECKING:
    from deap_depnet.networks.mlp import MaskedMLP

Progress = Callable[[str], AbstractContextManager[Callable[[float, int], object]]]


@dataclass(frozen=True)
class Analysis:
    """`model` is trained on all rows from `design`. The accuracy is that of the procedure."""

    data: Dataset
    settings: Settings
    evolved: Evaluation
    baselines: dict[str, Evaluation]
    shuffled: list[float]
    design: State
    model: "MaskedMLP"

    @property
    def p_value(self) -> float | None:
        if not self.shuffled:
            return None
        as_good = sum(accuracy >= self.evolved.accuracy for accuracy in self.shuffled)
        return (1 + as_good) / (1 + len(self.shuffled))

    @property
    def above_chance(self) -> bool:
        """The interval must clear chance, and a permutation test able to reach 0.05 must do so."""
        refuted = len(self.shuffled) >= 19 and (self.p_value or 0) > 0.05
        return self.evolved.estimate.low > self.evolved.chance and not refuted

    @property
    def dense_connections(self) -> int:
        hidden = self.settings.compact.space.hidden
        return Architecture(self.data.X.shape[1], hidden, len(self.data.classes)).connections

    @cached_property
    def gains(self) -> dict[str, Estimate]:
        """Over each baseline."""
        return {name: compare(self.evolved, other) for name, other in self.baselines.items()}

    def fold_means(self, name: str) -> dict[str, float]:
        """Each feature's mean over the outer folds of "used" or "importance"."""
        means = np.mean([fold[name] for fold in self.evolved.folds], axis=0)
        return dict(zip(self.data.feature_names, means.tolist(), strict=True))

    def summary(self) -> dict[str, Any]:
        """The content of `result.json`. Accuracies are fractions."""
        evolved, gains = self.evolved, self.gains
        return {
            "accuracy": evolved.accuracy,
            "interval": evolved.estimate[1:],
            "chance": evolved.chance,
            "above_chance": self.above_chance,
            "search_helped": gains[DENSE].low > 0,
            "balanced_accuracy": evolved.balanced_accuracy,
            "p_value": self.p_value,
            "shuffled_accuracies": self.shuffled,
            "baselines": {name: found.accuracy for name, found in self.baselines.items()},
            "gains": {name: gain._asdict() for name, gain in gains.items()},
            "features": self.model.feature_names,
            "connections": self.model.connections,
            "dense_connections": self.dense_connections,
            "feature_frequency": self.fold_means("used"),
            "feature_importance": self.fold_means("importance"),
            "classes": self.data.classes,
            "class_metrics": evolved.class_metrics(),
            "confusion": evolved.confusion(),
            "participants": evolved.by_participant(),
            "outer_folds": len(evolved.folds),
            "rows": len(self.data),
            "missing": int(np.isnan(self.data.X).sum()),
            "seed": self.settings.seed,
            "data_sha256": self.data.digest(),
        }


def check_analysable(data: Dataset) -> None:
    if len(data.participants) < 3:
        raise InputError(
            "there are only 2 participants; at least 3 are needed: to train on, to guide the "
            "search, and to test"
        )


def analyse(
    data: Dataset,
    settings: Settings = Settings(),
    runner: Runner | None = None,
    progress: Progress = lambda title: nullcontext(lambda done, total: None),
) -> Analysis:
    check_analysable(data)
    runner, pipeline = runner or Runner(), settings.pipeline(data)
    context = Context(settings.seed, settings.engine, settings.device, runner.threads)
    options = {"folds": settings.outer_folds, **context.training_options}
    with progress("Searching in each held-out fold") as update:
        methods = {EVOLVED: pipeline, **settings.baselines()}
        found = evaluate(data, methods, runner=replace(runner, progress=update), **options)
    with progress("Searching for the final model") as update:
        design = design_on_all_rows(data, pipeline, context, replace(runner, progress=update))
    shuffled = []
    if settings.permutations:
        with progress("Repeating on shuffled labels") as update:
            runs = evaluate_shuffled(
                data,
                {EVOLVED: pipeline},
                settings.permutations,
                runner=replace(runner, progress=update),
                **options,
            )
        shuffled = [run[EVOLVED].accuracy for run in runs]
    model = pipeline.fit(design, data, context)
    return Analysis(data, settings, found.pop(EVOLVED), found, shuffled, design, model)
