from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from deap_depnet import Dataset
from deap_depnet.estimators import CompactSearch, EvolvedMLPClassifier
from deap_depnet.evaluation import evaluate
from deap_depnet.report.page import report_files
from deap_depnet.search import Space
from deap_depnet.study.analysis import analyse
from deap_depnet.study.panels import panel_methods
from deap_depnet.study.settings import Settings
from deap_depnet.study.summary import summary
from deap_depnet.training import Training
from tests.panel_tables import xor

QUICK = {"population": 3, "generations": 0, "epochs": 60}


def settings(space=None, **options):
    compact = CompactSearch(space=Space(**space or {}), **QUICK)
    return Settings(compact=compact, outer_folds=3, seed=5, dense=Training(epochs=5), **options)


@pytest.fixture(scope="module")
def data():
    """Only a and b matter, and `twin` is a noisy a."""
    rng, y = np.random.default_rng(0), np.arange(180) % 2
    X = rng.normal(size=(180, 12))
    X[:, :2] += np.outer(y, [2.0, 1.5])
    X[:, 2] = X[:, 0] + 0.7 * X[:, 2]
    return Dataset(X, y, np.arange(180) // 10, ["a", "b", "twin", *"defghijkl"])


@pytest.fixture(scope="module")
def whole(data):
    return analyse(data, settings())


def test_the_result_has_each_size_with_its_panel(data, whole):
    panels = summary(whole)["panels"]
    assert [own["size"] for own in panels] == [1, 2, 4, 8, 12]
    one, two, *_, eight, everything = panels
    assert (one["features"], two["features"]) == (["a"], ["a", "b"])
    assert two["feature_frequency"] == {"a": 1, "b": 1}
    assert two["stability"] == 1 > eight["stability"]
    assert sum(eight["feature_frequency"].values()) == pytest.approx(8)
    assert {name: list(own) for name, own in two["stand_ins"].items()} == {"a": ["twin"], "b": []}
    auc = two["metrics"]["auc"]
    assert auc["low"] < auc["value"] < auc["high"]
    assert auc["value"] > one["metrics"]["auc"]["value"]
    held_out = whole.panels[1].scores.predictions()["probability_1"]
    assert auc["value"] == pytest.approx(roc_auc_score(data.y, held_out), abs=0.01)
    assert everything["metrics"] == summary(whole)["metrics"]


def test_the_report_shows_them(whole):
    files = report_files(whole)
    assert "figures/panels.svg" in files
    assert [line.split(",")[0] for line in files["tables/panels.csv"].splitlines()[1:]] == [
        *"1248",
        "all 12",
    ]
    share = np.mean([own.features == ["a"] for own in whole.panels[0].scores.choices])
    assert files["tables/panel_features.csv"].splitlines()[1].startswith(f"1,a,{share},twin (0.")
    assert "Panels of size 1, 2, 4, 8 were searched" in files["report.html"]


@pytest.mark.parametrize(("size", "sizes"), [(4, [1, 3, 4, 12]), (12, [1, 3, 12])])
def test_max_features_gives_exactly_that_rows_model(data, whole, size, sizes):
    limited = analyse(data, settings({"max_features": size}, panel_sizes=[3, 1]))
    rows = {own.size: own for own in whole.panels}
    assert [own.size for own in limited.panels] == sizes
    assert limited.choices.structure.features == rows[size].features
    assert set(limited.model.feature_names) <= set(rows[size].features)
    np.testing.assert_array_equal(limited.evolved.probabilities, rows[size].scores.probabilities)
    np.testing.assert_array_equal(
        limited.panels[-1].scores.probabilities, whole.evolved.probabilities
    )
    assert ("uses a panel of 4" in report_files(limited)["report.html"]) == (size == 4)


def test_no_sizes_mean_no_curve(data):
    found = analyse(data, settings({"max_features": 2}, panel_sizes=[]))
    assert summary(found)["panels"] == []
    page = report_files(found)["report.html"]
    assert "How few" not in page
    assert "uses a panel of 2" in page
    assert page.count("(3 individuals") == 1


def test_held_out_rows_reach_no_panel_and_no_model(data):
    train, test = np.arange(120), np.arange(120, 180)
    X, y = data.X.copy(), data.y.copy()
    y[test] = 1 - y[test]
    X[test[1:], 5:] = 9 * y[test[1:], None]  # a signal that only the held-out rows have
    methods = panel_methods(data, replace(settings(), panel_sizes=[1, 4]))
    plain, poisoned = (
        evaluate(table, methods, folds=[(train, test)])
        for table in (data, Dataset(X, y, data.groups, data.feature_names, check=False))
    )
    assert len(methods) == 2
    for name in methods:
        first, second = plain[name].folds[0], poisoned[name].folds[0]
        assert first.choices.structure.score == second.choices.structure.score
        assert first.choices.features == second.choices.features
        np.testing.assert_array_equal(first.estimates[:, 0], second.estimates[:, 0])


def test_panels_of_noise_stay_at_chance():
    rng = np.random.default_rng(0)
    noise = Dataset(rng.normal(size=(120, 300)), np.arange(120) % 2, np.arange(120) // 6)
    methods = panel_methods(noise, replace(settings(), panel_sizes=[8]))
    (found,) = evaluate(noise, methods, folds=4).values()
    assert min(own.structure.score for own in found.choices) > 0.15
    assert found.value("auc") < 0.62


@pytest.mark.parametrize("options", [{"max_features": 2}, {"search": "features"}])
def test_the_classifier_finds_an_xor_pair(options):
    data, new = xor(0), xor(1)
    model = EvolvedMLPClassifier(**options).fit(data.X, data.y, data.groups)
    assert np.flatnonzero(model.support_).tolist() == [7, 31]
    assert model.score(new.X, new.y) > 0.85


def test_a_changed_population_or_length_holds_for_the_panel(data):
    def logbook(**effort):
        model = EvolvedMLPClassifier(max_features=5, epochs=5, **effort)
        return model.fit(data.X, data.y, data.groups).choices_.structure.logbook["nevals"]

    assert [len(logbook()), len(logbook(generations=7))] == [16, 8]
    assert logbook(population=5).max() <= 5 < logbook().max()


def test_balanced_classes_reach_the_panel():
    rng = np.random.default_rng(0)
    y = rng.choice(3, 600, p=[0.47, 0.47, 0.06])
    X = rng.normal(size=(600, 2)) + np.column_stack([2.0 * (y == 0), 3.5 * (y == 2)])
    for balance in (False, True):
        model = EvolvedMLPClassifier(max_features=1, epochs=10, balance_classes=balance)
        assert model.fit(X, y, np.arange(600) % 20).support_.tolist() == [not balance, balance]
