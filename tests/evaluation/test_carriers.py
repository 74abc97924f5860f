import numpy as np
import pytest

from deap_depnet import Dataset
from deap_depnet.data import group_folds
from deap_depnet.evaluation.carriers import carriers
from deap_depnet.evaluation.scores import Scores

GROUPS = np.arange(300) // 10


def named(X, y, accuracy):
    data = Dataset(X, y, GROUPS, check=False)
    right = np.random.default_rng(0).permutation(300) < 300 * accuracy
    scores = Scores(data, np.eye(2)[np.where(right, data.codes, 1 - data.codes)][None])
    return carriers(scores, group_folds(data, 5))


def test_a_finer_coding_of_the_label_is_named(rng):
    X = rng.normal(size=(300, 60))
    X[:, 7] = rng.integers(0, 8, 300)
    y = np.isin(X[:, 7], [1, 4, 5]) ^ (np.arange(300) % 20 == 0)
    found = named(X, y, 0.95)
    assert (found.columns, found.value) == (("x7",), pytest.approx(0.95, abs=0.02))
    assert found.sentence().startswith("'x7' alone gives accuracy 9")


def test_columns_that_define_the_label_together_are_named(rng):
    X = rng.normal(size=(300, 10))
    assert named(X, (X[:, 2] > -0.5) & (X[:, 5] > -0.5), 0.98).columns == ("x2", "x5")


def test_a_signal_spread_over_many_columns_names_none(rng):
    y = np.arange(300) % 2
    assert named(rng.normal(size=(300, 20)) + 0.6 * y[:, None], y, 0.88) is None


def test_columns_are_picked_without_the_held_out_rows(rng):
    assert named(rng.normal(size=(300, 400)), np.arange(300) % 2, 0.65) is None
