import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.metrics import brier_score_loss, log_loss, mean_squared_error

from deap_depnet import Dataset, InputError
from deap_depnet.data import group_folds
from deap_depnet.data.labels import Measurement, described_label

LEVELS = ["none", "mild", "moderate", "severe"]


def dataset(y, **options):
    return Dataset(np.zeros((len(y), 1)), y, np.arange(len(y)) // 2, **options)


@pytest.mark.parametrize("y", [np.linspace(36, 38, 12).repeat(50), np.arange(20, 60).repeat(3)])
def test_a_measurement_is_never_classes_unasked(y):
    with pytest.raises(InputError, match="--task regression"):
        dataset(y)
    assert dataset(y, task="classes").label.outputs == len(set(y))
    assert dataset(y, task="regression").label.outputs == 1


@pytest.mark.parametrize("y", [np.tile([0, 0.5, 1], 4), np.arange(26).repeat(10)])
def test_numbers_that_name_classes_need_no_task(y):
    assert dataset(y).label.task == "classes"


@pytest.mark.parametrize(
    ("y", "order", "classes"),
    [
        (LEVELS * 2, LEVELS, LEVELS),
        (LEVELS[1:] * 2, LEVELS, LEVELS[1:]),
        (pd.Categorical(LEVELS * 2, LEVELS, ordered=True), None, LEVELS),
        (["10", "02", "9"] * 2, None, ["02", "9", "10"]),
        ([1.0, 2.0, 3.0] * 2, ["3", "1", "2"], [3, 1, 2]),
    ],
)
def test_ordered_classes_keep_their_order(y, order, classes):
    data = dataset(y, task="ordinal", order=order)
    assert data.classes.tolist() == classes
    assert data.classes[data.codes].tolist() == list(y)
    assert data.label.decide(data.label.truth(data.y)).tolist() == list(y)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (LEVELS, {"task": "ordinal"}, "--order"),
        (LEVELS, {"task": "ordinal", "order": LEVELS[1:]}, "leaves out 'none'"),
        (LEVELS, {"task": "ordinal", "order": [*LEVELS, "mild"]}, "twice"),
        (LEVELS, {"task": "ordinal", "order": "none"}, "must list"),
        (LEVELS, {"order": LEVELS}, "--task ordinal"),
        (LEVELS, {"task": "numbers"}, "task must be one of"),
        (["1", "2", "high", "4"], {"task": "regression"}, "has 'high'$"),
        ([1, 2, np.inf, 4], {"task": "regression"}, "to inf"),
        ([*range(11), -999], {"task": "regression"}, "has -999, far from"),
        ([5, 5, 5, 5], {"task": "regression"}, "nothing to predict"),
        (LEVELS, {"task": dataset(LEVELS[1:]).label}, "has 'none', but the classes"),
        (LEVELS, {"weights": [1, 2]}, "one number for each"),
        (LEVELS, {"weights": [1, -1, 1, 1]}, "not negative"),
    ],
)
def test_bad_labels(y, options, message):
    with pytest.raises(InputError, match=message):
        dataset(y, **options)


def test_nines_among_a_measurements_values_are_no_code():
    assert dataset([*range(0, 500, 50), 99, 999], task="regression").targets.max() == 999


def test_a_measurement_has_no_classes():
    data = dataset([1.5, 2, 3, 4], task="regression")
    for name in ("classes", "codes"):
        with pytest.raises(InputError, match="is a measurement"):
            getattr(data, name)


def test_losses_agree_with_scikit_learn(rng):
    data, outputs = dataset(rng.integers(3, size=40)), rng.normal(size=(40, 3))
    label, chances = data.label, softmax(outputs, axis=1)
    np.testing.assert_allclose(label.estimates(outputs), chances)
    assert label.losses(outputs, data.targets).mean() == pytest.approx(log_loss(data.y, chances))
    outputs, y = outputs[:, :2], data.y % 2
    brier = brier_score_loss(y, softmax(outputs, axis=1)[:, 1])
    assert dataset(y).label.squared_errors(outputs, y).mean() == pytest.approx(2 * brier)

    y, outputs = rng.normal(1000, 30, 40), outputs[:, :1]
    label = Measurement().fitted(y)
    error = mean_squared_error(y, label.decide(label.estimates(outputs)))
    assert label.losses(outputs, label.encode(y)).mean() == pytest.approx(error / y.var())


def test_folds_spread_a_measurement_evenly():
    y = np.arange(200.0) ** 3
    for fold in group_folds(dataset(y, task="regression"), 5):
        assert np.histogram(fold.test, bins=4, range=(0, 200))[0].min() >= 8


def test_the_task_order_and_weights_are_part_of_the_data():
    y = [1, 2, 3, 1]
    tables = [
        dataset(y),
        dataset(y, weights=[1, 2, 3, 4]),
        dataset(y, task="regression"),
        dataset(y, task="ordinal"),
        dataset(y, task="ordinal", order=[3, 2, 1]),
    ]
    assert len({data.digest() for data in tables}) == len(tables)
    assert tables[1].take(np.array([3, 0])).weights.tolist() == [4, 1]
    for data in tables:
        again = described_label(json.loads(json.dumps(data.label.description())))
        assert again.task == data.label.task
        np.testing.assert_array_equal(again.encode(data.y), data.targets)
