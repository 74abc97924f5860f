import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from deap_depnet import Dataset, structure_toolbox
from deap_depnet.data import SCALINGS, Scaler


def scaled(X, groups=None, method="robust"):
    return Scaler.fit(X, groups, method).transform(X, groups)


@pytest.mark.parametrize("rows", [60, 2000])
def test_clean_columns_get_plain_z_scores(rng, rows):
    columns = [
        rng.normal(1e6, 3, rows),
        rng.random(rows),
        rng.integers(1, 6, rows),
        np.arange(rows) < 2,
        np.where(rng.random(rows) < 0.12, rng.uniform(1, 9, rows), 0),
        rng.choice([1, 99, 999], rows),
    ]
    X = np.column_stack(columns)
    np.testing.assert_allclose(scaled(X), StandardScaler().fit_transform(X), atol=1e-5)


@pytest.mark.parametrize(
    ("value", "cells"), [(12345, 1), (-1e150, 3), (-999, 6), (-999, 130), (9999, 50)]
)
def test_wild_cells_and_codes_count_as_missing(rng, value, cells):
    X = rng.normal(size=(200, 1))
    damaged, gaps = X.copy(), X.copy()
    damaged[:cells], gaps[:cells] = value, np.nan
    np.testing.assert_array_equal(scaled(damaged), scaled(gaps, method="zscore"))
    for method in ("robust", "zscore"):
        assert np.array_equal(Scaler.fit(damaged, None, method).wild(damaged), np.isnan(gaps))


def test_a_wild_cell_among_mostly_zeros_counts_as_missing(rng):
    X = np.where(rng.random((300, 1)) < 0.1, rng.uniform(1, 9, (300, 1)), 0)
    X[0] = 5000
    assert np.flatnonzero(Scaler.fit(X, None).wild(X)).tolist() == [0]


def test_a_heavy_tail_keeps_its_order(rng):
    X = np.sort(rng.lognormal(0, 1.5, (300, 1)), axis=0)
    assert (np.diff(scaled(X)[:, 0]) >= 0).all()


def test_a_rare_class_far_out_stays_apart(rng):
    rare = np.arange(400) < 16
    X = rng.normal(5, 1, (400, 1)) * np.where(rare, 1000, 1)[:, None]
    assert (LogisticRegression().fit(scaled(X), rare).predict(scaled(X)) == rare).all()


def test_new_rows_move_no_fence(rng):
    scaler, new = Scaler.fit(rng.normal(size=(500, 1)), None), np.array([[1.0], [12], [20], [1e4]])
    together = scaler.transform(new)
    assert together[:, 0] == pytest.approx([1, 5, 5, 0], abs=0.5)
    assert np.array_equal(together, np.vstack([scaler.transform(row[None]) for row in new]))


@pytest.mark.parametrize("rows", [4, 30])
def test_a_wild_cell_does_not_flatten_its_participant(rng, rows):
    groups = np.repeat(np.arange(20), rows)
    X = rng.normal(size=(len(groups), 1)) + 1000 * groups[:, None]
    damaged, gaps = X.copy(), X.copy()
    damaged[1], gaps[1] = 500, np.nan
    ours, expected = (scaled(table, groups, "participant")[:rows] for table in (damaged, gaps))
    np.testing.assert_allclose(ours, expected, atol=1e-6)
    wild = Scaler.fit(damaged, groups, "participant").wild(damaged, groups)
    assert np.flatnonzero(wild).tolist() == [1]


def test_a_new_participant_may_have_any_level_and_range(rng):
    scaler = Scaler.fit(rng.normal(size=(200, 2)), np.arange(200) // 20, "participant")
    new = rng.uniform(1e4, 2e4, (20, 2))
    expected = StandardScaler().fit_transform(new)
    np.testing.assert_allclose(scaler.transform(new, np.zeros(20)), expected, atol=1e-6)


@pytest.mark.parametrize("method", SCALINGS)
def test_no_rows_scale_to_no_rows(small, method):
    scaler = Scaler.fit(small.X, small.groups, method)
    assert scaler.transform(small.X[:0], small.groups[:0]).shape == (0, 10)


def test_scaling_by_participant_gives_a_model_that_ignores_their_levels(rng):
    groups, y = np.arange(120) // 10, np.arange(120) % 2
    X = rng.normal(size=(120, 4)) + 3 * y[:, None] + rng.normal(0, 100, (12, 4))[groups]
    toolbox = structure_toolbox(Dataset(X, y, groups), (8,), scaling="participant")
    model = toolbox.model(toolbox.individual(), epochs=400)
    assert (model.predict(X + 1000, groups) == y).mean() > 0.9
