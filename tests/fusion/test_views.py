from dataclasses import replace

import numpy as np
import pytest
import scipy.linalg
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_selection import f_classif
from sklearn.metrics.pairwise import rbf_kernel

from deap_depnet import synthetic_study
from deap_depnet.data import Fold
from deap_depnet.fusion.recipes import View
from deap_depnet.fusion.views import Viewer
from deap_depnet.training import make_splits

DATA = synthetic_study(participants=8, classes=3, informative=3, redundant=0, noise=5, offset=1)
TRAIN = np.arange(72)
(SPLIT,) = make_splits(DATA, [Fold(TRAIN, np.arange(72, 96))], "zscore")
VIEWER = Viewer(SPLIT, DATA.groups[TRAIN])

views = st.builds(
    View,
    features=st.integers(1, 8),
    ranks=st.booleans(),
    emphasis=st.sampled_from([0, 1]),
    damping=st.sampled_from([0, 3]),
    bumps=st.sampled_from([0, 1]),
)


def shown(**options):
    return VIEWER.show(View(**{"features": 8} | options), seed=0).train_x


def test_features_are_ranked_and_counted_by_analysis_of_variance():
    f, p = f_classif(SPLIT.train_x, SPLIT.train_y)
    assert VIEWER.best_features(3).tolist() == sorted(np.argsort(-f)[:3])
    assert VIEWER.related_features() == (p < 0.01).sum()
    spreads = shown(emphasis=0.5).std(axis=0)
    assert spreads / spreads.max() == pytest.approx(np.sqrt(f / f.max()), abs=0.01)


def test_ranks_become_normal_quantiles_and_ties_share_one():
    tied = replace(SPLIT, train_x=SPLIT.train_x.round())
    found = Viewer(tied, DATA.groups[TRAIN]).show(View(features=8, ranks=True), 0).train_x
    quantiles = scipy.stats.norm.ppf(scipy.stats.rankdata(tied.train_x, axis=0) / 73)
    assert found == pytest.approx(scipy.stats.zscore(quantiles), abs=1e-4)


def test_damping_whitens_by_the_covariance_of_participants_within_classes():
    x, y, groups = SPLIT.train_x, SPLIT.train_y, DATA.groups[TRAIN]
    shifts = np.array(
        [
            x[(y == c) & (groups == g)].mean(0) - x[y == c].mean(0)
            for c, g in zip(y, groups, strict=True)
        ]
    )
    covariance = shifts.T @ shifts * 8 / np.square(shifts).sum()
    expected = x @ np.linalg.inv(scipy.linalg.sqrtm(np.eye(8) + 3 * covariance))
    assert shown(damping=3) == pytest.approx(expected / expected.std(), abs=1e-3)


def test_the_products_of_bumps_are_the_gaussian_kernel():
    bumps = shown(bumps=2)
    centring = np.eye(72) - 1 / 72
    kernel = centring @ rbf_kernel(SPLIT.train_x, gamma=2 / 8) @ centring
    products = bumps @ bumps.T
    assert products / np.trace(products) == pytest.approx(kernel / np.trace(kernel), abs=3e-4)


@given(views)
def test_a_view_learns_nothing_from_held_out_rows(view):
    held_x = SPLIT.held_x.copy()
    held_x[1:] = held_x[1:] * 50 + 7
    other = Viewer(replace(SPLIT, held_x=held_x, held_y=SPLIT.held_y[::-1]), DATA.groups[TRAIN])
    before, after = VIEWER.show(view, 0), other.show(view, 0)
    assert np.array_equal(before.train_x, after.train_x)
    assert np.array_equal(before.held_x[0], after.held_x[0])


@given(views, st.sampled_from([0, 1]), st.sampled_from([1, 2, 72]))
def test_constant_features_and_single_rows_give_finite_inputs(view, gain, rows):
    split = replace(SPLIT, train_x=SPLIT.train_x[:rows] * gain, train_y=SPLIT.train_y[:rows])
    seen = Viewer(split, DATA.groups[:rows]).show(view, 0)
    assert np.isfinite(np.vstack([seen.train_x, seen.held_x])).all()
