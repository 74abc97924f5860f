import tracemalloc

import numpy as np
import pytest
from scipy import special, stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from deap_depnet import Dataset
from deap_depnet.fitness import DiscriminantFitness
from deap_depnet.fitness.discriminant import rows
from deap_depnet.fitness.discriminant.models import CONFIDENCE, DOUBT, RIDGE
from deap_depnet.fitness.discriminant.products import strongest_products


def table(count=240, features=10, seed=0):
    """Correlated features, and unequal classes that the first three tell apart."""
    rng = np.random.default_rng(seed)
    y = rng.choice(3, count, p=[0.6, 0.3, 0.1])
    X = rng.normal(size=(count, features)) + rng.normal(size=(count, 1))
    X[:, :3] += 1.5 * np.eye(3)[y]
    return X, y, np.arange(count) % 12


class WithRidge:
    """A covariance estimator for scikit-learn's discriminant."""

    def fit(self, X):
        self.covariance_ = np.cov(X.T, bias=True) + RIDGE * np.eye(X.shape[1])


def reference_losses(X, y, folds):
    """Each row's held-out loss with the features and without, by scikit-learn."""
    losses = np.empty((2, len(y)))
    for train, test in folds:
        scaled = StandardScaler().fit(X[train]).transform(X)
        model = LinearDiscriminantAnalysis("lsqr", covariance_estimator=WithRidge())
        priors = np.log(model.fit(scaled[train], y[train]).priors_)
        for own, confidence in zip(losses, (CONFIDENCE, 0), strict=True):
            logits = confidence * (model.decision_function(scaled[test]) - priors) + priors
            right = special.softmax(logits, axis=1)[np.arange(len(test)), y[test]]
            own[test] = -np.log((right + DOUBT) / (1 + DOUBT))
    return losses


def test_scores_and_their_errors_match_scikit_learn():
    X, y, groups = table()
    folds = list(GroupKFold(4).split(X, y, groups))
    fitness = DiscriminantFitness(Dataset(X, y, groups), folds, "zscore")
    panels = np.random.default_rng(0).random((5, 10)) < 0.6
    losses = np.array([reference_losses(X[:, panel], y, folds) for panel in panels])
    shares = losses[:, 0] / losses[0, 1].sum()
    assert fitness.score(panels)[:, 0] == pytest.approx(1 - shares.sum(axis=1), abs=1e-5)
    gaps = np.array([np.bincount(groups, own - shares[0]) for own in shares])
    assert fitness.standard_errors(panels) == pytest.approx(gaps.std(axis=1) * 12**0.5, abs=1e-5)
    assert fitness(np.zeros(10, dtype=bool)) == (0,)


def test_a_measurement_is_scored_by_ridge_regression():
    X, _, groups = table()
    y = 100 + X[:, 3] - X[:, 4] + np.random.default_rng(1).normal(size=240)
    train, test = np.flatnonzero(groups < 8), np.flatnonzero(groups >= 8)
    fitness = DiscriminantFitness(Dataset(X, y, groups, task="regression"), [(train, test)])
    scaled = StandardScaler().fit(X[train]).transform(X)[:, :5]
    errors = Ridge(RIDGE * 160).fit(scaled[train], y[train]).predict(scaled[test]) - y[test]
    expected = 1 - (errors**2).sum() / ((y[test] - y[train].mean()) ** 2).sum()
    assert fitness(np.arange(10) < 5)[0] == pytest.approx(expected, abs=1e-4)


def test_a_weight_is_as_good_as_repeating_the_row():
    X, y, groups = table()
    weights = np.random.default_rng(0).integers(3, size=240)
    again = np.repeat(np.arange(240), weights)
    weighted = Dataset(X, y, groups, weights=weights)
    repeated = Dataset(X[again], y[again], groups[again], check=False)
    first, second = (DiscriminantFitness(data, 12, "zscore") for data in (weighted, repeated))
    assert first(np.arange(10) < 4) == pytest.approx(second(np.arange(10) < 4), abs=1e-5)


def test_balancing_favours_the_feature_that_finds_a_rare_class():
    rng = np.random.default_rng(0)
    y = rng.choice(3, 2000, p=[0.48, 0.48, 0.04])
    X = rng.normal(size=(2000, 2)) + np.column_stack([2.0 * (y == 0), 3.5 * (y == 2)])
    data = Dataset(X, y, np.arange(2000) % 20, check=False)
    for balance, winner in ((False, 0), (True, 1)):
        fitness = DiscriminantFitness(data, balance_classes=balance)
        assert fitness.score(np.eye(2, dtype=bool)).argmax() == winner


def test_a_score_depends_neither_on_its_batch_nor_on_threads():
    X, y, groups = table(700, 120)
    X[:, 5] *= 1 + y
    data = Dataset(X, y, groups)
    panels = np.random.default_rng(0).random((30, 120)) < np.linspace(0, 0.5, 30)[:, None]
    with threadpool_limits(1):
        fitness = DiscriminantFitness(data)
        alone = [fitness(panel)[0] for panel in panels]
    with threadpool_limits(2):
        together = DiscriminantFitness(data).score(np.asfortranarray(panels[::-1]))
    assert len(fitness.pairs)
    assert together[::-1, 0].tolist() == alone


def test_a_constant_column_is_worse_than_noise():
    X, y, groups = table()
    X[:, 8], X[:, 9] = 0.1, np.nan
    panels = np.eye(10, dtype=bool) | (np.arange(10) == 0)
    scores = DiscriminantFitness(Dataset(X, y, groups)).score(panels)[:, 0]
    assert scores[8:].max() < scores[:8].min()


def test_a_participants_fingerprint_scores_nothing():
    rng, groups = np.random.default_rng(0), np.arange(200) // 10
    X = rng.normal(size=(20, 30))[groups] + 0.1 * rng.normal(size=(200, 30))
    data, everything = Dataset(X, groups % 2, groups, check=False), np.ones(30, dtype=bool)
    by_row = [(np.arange(0, 200, 2), np.arange(1, 200, 2))]
    assert DiscriminantFitness(data, by_row)(everything)[0] > 0.9
    assert DiscriminantFitness(data)(everything)[0] < 0.1


def test_products_are_ranked_as_an_analysis_of_variance_ranks_them():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(900, 12)).astype(np.float32), np.arange(900) % 3
    for first, strength in ((0, 0.4), (2, 2.0), (4, 0.7)):
        X[:, first + 1] = (X[:, first + 1] + strength * (y - 1) * X[:, first]) / np.hypot(
            1, strength * (y - 1)
        )
    pairs = [[i, j] for i in range(12) for j in range(i, 12)]
    ratios = [stats.f_oneway(*(X[y == k][:, p].prod(axis=1) for k in range(3)))[0] for p in pairs]
    assert strongest_products(X, y).tolist() == [pairs[k] for k in np.argsort(ratios)[:-4:-1]]


def test_noise_seldom_has_a_product():
    tables = np.random.default_rng(0).normal(size=(100, 120, 20)).astype(np.float32)
    assert sum(len(strongest_products(X, np.arange(120) % 2)) > 0 for X in tables) <= 8


def test_a_sample_of_many_rows_scores_much_as_all_of_them_do(monkeypatch):
    data, panel = Dataset(*table(12_000)), np.arange(10) < 4
    sampled = DiscriminantFitness(data)
    monkeypatch.setattr(rows, "MOST_ROWS", 12_000)
    assert sampled.overall.train.shape[1] < 5_200
    assert sampled(panel) == pytest.approx(DiscriminantFitness(data)(panel), abs=0.02)


def test_memory_does_not_grow_with_the_square_of_the_features():
    data = Dataset(*table(60, 5000), check=False)
    DiscriminantFitness(Dataset(*table()))
    tracemalloc.start()
    DiscriminantFitness(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000 * 5000 * 4 / 2
