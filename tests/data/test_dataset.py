import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import f_classif
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from deap_depnet import Dataset, InputError, synthetic_study
from deap_depnet.data import Scaler, group_folds

X, Y, GROUPS = np.arange(8.0).reshape(4, 2), [0, 1, 0, 1], list("aabb")


def test_pandas_keeps_names_and_labels():
    frame = pd.DataFrame({"p": pd.array([1, None, 3, 4]), "q": [True, False, True, True]})
    data = Dataset(frame, pd.Series(list("yxyx"), dtype="category"), pd.Series(GROUPS))
    assert data.feature_names == ["p", "q"]
    assert data.classes.tolist() == ["x", "y"]
    assert data.codes.tolist() == [1, 0, 1, 0]
    np.testing.assert_array_equal(data.X[1], [np.nan, 0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X, [1] * 4, GROUPS), "only one class"),
        ((X, Y, ["a"] * 4), "only one participant"),
        ((X, Y[:3], GROUPS), "each of the 4 rows"),
        ((X, [0, 1, None, 1], GROUPS), "no value in row 2"),
        ((X[0], Y, GROUPS), "rows × features"),
        ((np.where(X == 3, np.inf, X), Y, GROUPS), "'x1' is inf in row 1"),
        ((pd.DataFrame({"t": list("abcd")}), Y, GROUPS), "'t' are not"),
        ((X, Y, GROUPS, ["a", "a"]), "more than one feature"),
        ((np.zeros((4, 5001)), Y, GROUPS), "limit of 5,000 features"),
        ((np.zeros((101, 1)), range(101), range(101)), "limit is 100 classes"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        Dataset(*arguments)


@pytest.mark.parametrize(("participants", "count"), [(2, 2), (20, 20), (21, 10), (57, 10)])
def test_folds_hold_out_every_row_once_and_split_no_participant(participants, count):
    data = synthetic_study(participants=participants, noise=0)
    folds = group_folds(data)
    assert len(folds) == count
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(data)))
    for train, test in folds:
        assert len(train) + len(test) == len(data)
        assert not set(data.groups[train]) & set(data.groups[test])


def test_zscore_and_imputation_match_scikit_learn(rng):
    table = rng.normal(1e6, 3, (60, 5))
    table[rng.random(table.shape) < 0.2] = np.nan
    expected = (
        make_pipeline(SimpleImputer(), StandardScaler()).fit(table[:40]).transform(table[40:])
    )
    np.testing.assert_allclose(
        Scaler.fit(table[:40], None).transform(table[40:]), expected, atol=1e-6
    )


def test_zhang_scaling_by_hand():
    table = np.array([[0.2, -0.5, -10], [0.4, 0.25, 2], [0.6, 1, 6]])
    expected = [[0.2, 0.5, 1], [0.4, 0.25, 0], [0.6, 1, 0.5]]
    np.testing.assert_allclose(Scaler.fit(table, None, "minmax").transform(table), expected)


def test_participant_scaling_uses_each_participants_own_rows(small):
    scaled = Scaler.fit(small.X[:9], small.groups[:9], "participant").transform(
        small.X, small.groups
    )
    np.testing.assert_allclose(scaled[-9:], StandardScaler().fit_transform(small.X[-9:]), atol=1e-6)


@pytest.mark.parametrize("method", ["zscore", "minmax", "none"])
def test_constant_and_empty_features_stay_silent(method):
    scaler = Scaler.fit(np.tile([0.1, np.nan, 1e12], (7, 1)), None, method)
    assert not scaler.transform(np.array([[5.0, 5, 5]])).any()


def test_synthetic_study_has_the_studys_shape_and_a_known_truth():
    data = synthetic_study()
    assert data.X.shape == (192, 85)
    assert [data.select(name).X.shape[1] for name in ("GSR", "ST", "PD")] == [23, 23, 39]
    assert "synthetic" in data.select("GSR").summary()
    strongest = np.argsort(f_classif(data.X, data.y)[0])[-16:]
    assert not data.feature_mask(data.feature_sets["noise"])[strongest].any()


def test_labels_shuffle_within_participants_or_else_among_them(small):
    shuffled = small.shuffle_labels(1)
    assert (shuffled.y != small.y).any()
    for participant in small.participants:
        rows = small.groups == participant
        assert sorted(shuffled.y[rows]) == sorted(small.y[rows])

    groups = np.repeat(np.arange(12), 3)
    labels = Dataset(np.ones((36, 1)), groups % 3, groups).shuffle_labels(1).y.reshape(12, 3)
    assert (labels == labels[:, :1]).all()
    assert np.bincount(labels[:, 0]).tolist() == [4, 4, 4]
    assert (labels[:, 0] != np.arange(12) % 3).any()
