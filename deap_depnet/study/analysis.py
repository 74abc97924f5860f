"""The whole study of one table: held-out scores, baselines, a permutation test, a final model."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from deap_depnet.data import Dataset, group_folds
from deap_depnet.data.wild import WildCells, wild_cells
from deap_depnet.errors import InputError
from deap_depnet.estimators import Choices
from deap_depnet.estimators.base import Predictor
from deap_depnet.estimators.searches import Searches
from deap_depnet.evaluation import Estimate, Evaluation, compare, evaluate, evaluate_shuffled, judge
from deap_depnet.evaluation.carriers import Carriers, carriers
from deap_depnet.evaluation.protocols import seeded
from deap_depnet.evaluation.verdict import Verdict
from deap_depnet.networks import Architecture
from deap_depnet.runtime.store import Store
from deap_depnet.runtime.tasks import Progress, Step, run_tasks
from deap_depnet.study.settings import DENSE, EVOLVED, Settings

if TYPE_CHECKING:
    from deap_depnet.networks.mlp import MaskedMLP

# Given a phase's title, opens something that can be told of its progress.
Phases = Callable[[str], AbstractContextManager[Progress | None]]


@dataclass(frozen=True)
class Analysis:
    """`model` is trained on all rows, with those `choices`. The scores are the procedure's."""

    data: Dataset
    settings: Settings
    evolved: Evaluation
    baselines: dict[str, Evaluation]
    shuffled: list[Evaluation]
    choices: Choices
    model: "MaskedMLP"

    @cached_property
    def verdict(self) -> Verdict:
        metric = self.settings.metric or judge(self.evolved).metric
        return judge(self.evolved, metric, [run.value(metric) for run in self.shuffled])

    @cached_property
    def carriers(self) -> Carriers | None:
        """Up to three columns that give most of the result alone, and may be a leak."""
        if not self.verdict.above_chance:
            return None
        folds = group_folds(self.data, self.settings.outer_folds, self.settings.seed)
        return carriers(self.evolved, folds)

    @cached_property
    def wild_cells(self) -> WildCells:
        return wild_cells(self.data, self.settings.scaling)

    @property
    def dense_connections(self) -> int:
        hidden = self.settings.compact.space.hidden
        return Architecture(self.data.X.shape[1], hidden, self.data.label.outputs).connections

    @cached_property
    def gains(self) -> dict[str, Estimate]:
        """In accuracy, over each baseline."""
        return {name: compare(self.evolved, other) for name, other in self.baselines.items()}

    def summary(self) -> dict[str, Any]:
        """The content of `result.json`. Accuracies are fractions."""
        evolved, gains, verdict = self.evolved, self.gains, self.verdict
        return {
            "accuracy": evolved.accuracy,
            "interval": evolved.estimate[1:],
            "chance": evolved.chance,
            "metric": verdict.metric,
            "above_chance": verdict.above_chance,
            "search_helped": gains[DENSE].low > 0,
            "balanced_accuracy": evolved.balanced_accuracy,
            "metrics": _metrics(evolved),
            "p_value": verdict.p_value,
            "shuffled_accuracies": [run.accuracy for run in self.shuffled],
            "shuffled_values": verdict.shuffled,
            "baselines": {name: found.accuracy for name, found in self.baselines.items()},
            "baseline_metrics": {name: _metrics(found) for name, found in self.baselines.items()},
            "gains": {name: gain._asdict() for name, gain in gains.items()},
            "features": self.model.feature_names,
            "connections": self.model.connections,
            "dense_connections": self.dense_connections,
            "feature_frequency": evolved.feature_frequency(),
            "feature_importance": evolved.feature_importance(),
            "classes": self.data.classes,
            "class_metrics": evolved.class_metrics(),
            "confusion": evolved.confusion(),
            "participants": evolved.by_participant(),
            "outer_folds": len(evolved.folds),
            "rows": len(self.data),
            "missing": int(np.isnan(self.data.X).sum()),
            "wild_cells": len(self.wild_cells),
            "carried_by": self.carriers.columns if self.carriers else [],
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
    settings: Settings,
    store: Store | None = None,
    phases: Phases = lambda title: nullcontext(),
) -> Analysis:
    check_analysable(data)
    ours, shuffled = {EVOLVED: settings.pipeline(data)}, []

    def options(part: str) -> dict[str, Any]:
        checkpoint = store and store.part(part)
        return {"folds": settings.outer_folds, "seed": settings.seed, "checkpoint": checkpoint}

    with phases("Searching in each held-out fold") as progress:
        methods = ours | settings.baselines(data)
        found = evaluate(data, methods, progress=progress, **options("nested"))
    with phases("Searching for the final model") as progress:
        final = _fitted(seeded(ours[EVOLVED], settings.seed), data, store, progress)
    if settings.permutations:
        with phases("Repeating on shuffled labels") as progress:
            count = settings.permutations
            runs = evaluate_shuffled(data, ours, count, progress=progress, **options("permuted"))
        shuffled = [run[EVOLVED] for run in runs]
    evolved = found.pop(EVOLVED)
    return Analysis(data, settings, evolved, found, shuffled, final.choices_, final.model_)


def _fitted(
    method: Predictor, data: Dataset, store: Store | None, progress: Progress | None
) -> Predictor:
    """The method fitted to all rows, in this process. Only its searches are saved."""

    def task(data: Dataset, saved: Searches | None) -> Iterator[Step]:
        searches = saved or Searches()
        yield from (Step(share, searches.saved) for share in method.fit_steps(data, searches))
        yield Step(1, searches.saved)

    searches = run_tasks({"final": task}, data, store, progress)["final"]
    if not hasattr(method, "models_"):  # an earlier run finished the task
        list(task(data, searches))
    return method


def _metrics(found: Evaluation) -> dict[str, dict[str, float]]:
    return {name: estimate._asdict() for name, estimate in found.metrics().items()}
