import numpy as np
import pytest
from sklearn import metrics

from deap_depnet import Dataset
from deap_depnet.evaluation.scores import Scores


def table(y, groups):
    return Dataset(np.ones((len(y), 1)), y, groups)


@pytest.mark.parametrize("classes", [2, 4])
def test_metrics_can_be_recomputed_from_the_predictions(rng, classes):
    y = rng.integers(classes, size=90)
    weights = rng.integers(1, 4, (90, classes)) + np.eye(classes)[y]
    groups = np.arange(90) % 7
    found = Scores(table(y, groups), (weights / weights.sum(axis=1, keepdims=True))[None], groups)
    frame = found.predictions()
    columns = frame.filter(like="probability_")
    expected = {
        "accuracy": metrics.accuracy_score(frame.label, frame.prediction),
        "balanced_accuracy": metrics.balanced_accuracy_score(frame.label, frame.prediction),
        "auc": metrics.roc_auc_score(np.eye(classes)[frame.label], columns),
    }
    assert {name: one.value for name, one in found.metrics().items()} == pytest.approx(expected)
