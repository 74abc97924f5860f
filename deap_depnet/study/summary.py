"""An analysis as the content of `result.json`. Accuracies are fractions."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from deap_depnet.evaluation import Estimate
from deap_depnet.study.analysis import Analysis
from deap_depnet.study.panels import PanelScores
from deap_depnet.study.settings import DENSE, EVOLVED


def summary(analysis: Analysis) -> dict[str, Any]:
    data, evolved, verdict = analysis.data, analysis.evolved, analysis.verdict
    baselines, first_metric = analysis.baselines, next(iter(evolved.scoring.metrics))
    decisions = analysis.participant_metrics.get(EVOLVED)
    return {
        "task": data.label.task,
        "metric": verdict.metric,
        "above_chance": verdict.above_chance,
        "search_helped": analysis.gains[DENSE].low > 0,
        "metrics": _plain(evolved.metrics()),
        "participant_metrics": decisions and _plain(decisions),
        **(_of_classes(analysis) if verdict.accuracy else {}),
        "p_value": verdict.p_value,
        "permutation_test": analysis.test and vars(analysis.test),
        "baselines": {name: found.value(first_metric) for name, found in baselines.items()},
        "baseline_metrics": {name: _plain(found.metrics()) for name, found in baselines.items()},
        "gains": _plain(analysis.gains),
        "sets": _of_sets(analysis),
        "panels": list(map(_of_panel, analysis.panels)),
        "features": analysis.model.feature_names,
        "connections": analysis.model.connections,
        "dense_connections": analysis.dense_connections,
        "feature_frequency": evolved.feature_frequency(),
        "feature_importance": evolved.feature_importance(),
        "carried_by": analysis.carriers.columns if analysis.carriers else [],
        "outer_folds": len(evolved.folds),
        "rows": len(data),
        "missing": int(np.isnan(data.X).sum()),
        "wild_cells": len(analysis.wild_cells),
        "seed": analysis.settings.seed,
    }


def _of_classes(analysis: Analysis) -> dict[str, Any]:
    evolved = analysis.evolved
    return {
        "accuracy": evolved.accuracy,
        "interval": evolved.estimate[1:],
        "chance": evolved.chance,
        "balanced_accuracy": evolved.balanced_accuracy,
        "shuffled_accuracies": analysis.test.accuracies if analysis.test else [],
        "classes": analysis.data.classes,
        "class_metrics": evolved.class_metrics(),
        "confusion": evolved.confusion(),
        "participants": evolved.by_participant(),
    }


def _of_sets(analysis: Analysis) -> dict[str, Any]:
    sets = analysis.sets
    if sets is None:
        return {}
    return {
        name: {
            "alone": _plain(sets.alone[name].metrics()),
            "without": _plain(sets.without[name].metrics()),
        }
        for name in sets.alone
    }


def _of_panel(panel: PanelScores) -> dict[str, Any]:
    return {
        "size": panel.size,
        "metrics": _plain(panel.scores.metrics()),
        "features": panel.features,
        "feature_frequency": panel.frequency,
        "stand_ins": panel.stand_ins,
        "stability": panel.stability,
    }


def _plain(estimates: Mapping[str, Estimate]) -> dict[str, dict[str, float]]:
    return {name: estimate._asdict() for name, estimate in estimates.items()}
