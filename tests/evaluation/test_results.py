import numpy as np
import pytest
from sklearn import metrics

from deap_depnet import Dataset
from deap_depnet.evaluation import Evaluation, compare, participant_interval
from deap_depnet.evaluation.intervals import accuracy_interval


def evaluation(data, predicted):
    halves = np.array_split(np.arange(len(data))[::-1], 2)
    one_hot = np.eye(len(data.classes))[np.atleast_2d(predicted)]
    return Evaluation(data, halves, [{"probabilities": one_hot[:, rows]} for rows in halves])


def test_metrics_match_scikit_learn(rng):
    y, predicted = rng.choice(4, 90, p=[0.5, 0.2, 0.2, 0.1]), rng.integers(3, size=90)
    found = evaluation(Dataset(np.ones((90, 1)), y, np.arange(90) % 7), predicted)
    expected = metrics.precision_recall_fscore_support(y, predicted, zero_division=0)
    for name, values in zip(("precision", "recall", "f1"), expected, strict=False):
        np.testing.assert_allclose(found.class_metrics()[name], values)
        np.testing.assert_allclose([one.value for one in found.class_estimates()[name]], values)
    assert found.class_metrics()["one_vs_rest"][1] == np.mean((y == 1) == (predicted == 1))
    np.testing.assert_array_equal(found.confusion(), metrics.confusion_matrix(y, predicted))
    assert found.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(y, predicted))
    assert found.by_participant()[3] == metrics.accuracy_score(y[3::7], predicted[3::7])
    assert found.chance == np.mean(y == 0)


def test_repeats_are_averaged_and_comparisons_are_paired(small):
    wrong = (small.codes + 1) % 3
    half, never = evaluation(small, [small.codes, wrong]), evaluation(small, wrong)
    assert half.accuracy == 0.5
    assert compare(half, never) == (0.5, 0.5, 0.5)


def test_intervals_cover_the_truth_when_participants_differ(rng):
    groups, covered = np.repeat(np.arange(12), 16), []
    for _ in range(200):
        correct = rng.random(192) < rng.beta(2, 3, 12)[groups]
        _, low, high = accuracy_interval(correct, groups)
        covered.append(low <= 0.4 <= high)
    # Resampling rows would cover about 70% here.
    assert 0.91 <= np.mean(covered) <= 0.99


def test_copying_rows_does_not_narrow_the_interval(rng):
    values, groups = rng.random(12), np.arange(12)
    copied = participant_interval(values.repeat(50), groups.repeat(50))
    assert copied == pytest.approx(participant_interval(values, groups))


def test_a_perfect_score_on_few_rows_is_not_certain():
    assert accuracy_interval(np.ones(10), np.arange(10) % 3).low == pytest.approx(0.7225, abs=1e-3)
