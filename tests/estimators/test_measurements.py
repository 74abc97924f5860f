"""A measured label, through the estimators and `evaluate`."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from sklearn.ensemble import AdaBoostRegressor
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.metrics import mean_absolute_error, r2_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.svm import SVC
from torch import nn

from deap_depnet import Dataset, InputError, evolve, feature_toolbox, structure_toolbox
from deap_depnet.data import LeakWarning
from deap_depnet.estimators import EvolvedMLPRegressor, GeneticFeatureSelector, ToolboxRegressor
from deap_depnet.evaluation import evaluate
from deap_depnet.training import Training

GROUPS = np.arange(12).repeat(10)
X = np.random.default_rng(0).normal(size=(120, 6))
Y = 1000 + 30 * X[:, 1] - 20 * X[:, 4] + 5 * np.random.default_rng(1).normal(size=120)
DATA = Dataset(X, Y, GROUPS, task="regression")
BRIEF = {"training": Training(epochs=15, learning_rate=0.1), "folds": 2}


def briefly(toolbox):
    return evolve(toolbox, 4, 1).best


METHODS = {
    "evolved": EvolvedMLPRegressor((20, 10), population=4, generations=1, epochs=100),
    "features": ToolboxRegressor(partial(feature_toolbox, hidden=(8,), folds=2), briefly),
    "module": ToolboxRegressor(
        partial(structure_toolbox, module=nn.Linear, min_connections=6, **BRIEF), briefly
    ),
}


@pytest.mark.parametrize("name", METHODS)
def test_it_is_learned_and_held_out_labels_reach_nothing(name):
    held = GROUPS >= 9
    method, fold = {name: METHODS[name]}, [(~held, held)]
    wrong = Dataset(X, np.where(held, -Y, Y), GROUPS, task="regression")
    found, blind = (evaluate(data, method, folds=fold)[name] for data in (DATA, wrong))
    assert found.value("r2") > 0.4
    np.testing.assert_array_equal(found.probabilities, blind.probabilities)


@pytest.mark.parametrize("weights", [None, np.linspace(0.1, 2, 120)])
@pytest.mark.parametrize("model", [RidgeCV(), AdaBoostRegressor(n_estimators=3, random_state=0)])
def test_any_regressor_matches_scikit_learns_own_cross_validation(model, weights):
    data = Dataset(X, Y, GROUPS, task="regression", weights=weights)
    found = evaluate(data, {"it": model}, folds=GroupKFold(3))["it"]
    params = {"sample_weight": weights}
    expected = cross_val_predict(model, X, Y, groups=GROUPS, cv=GroupKFold(3), params=params)
    np.testing.assert_allclose(found.predictions()["prediction"], expected)
    assert found.value("r2") == pytest.approx(r2_score(Y, expected))
    assert found.by_participant()[0] == pytest.approx(mean_absolute_error(Y[:10], expected[:10]))


def test_the_regressor_follows_the_labels_units():
    model = METHODS["evolved"]
    plain, small = (model.fit(X, y, GROUPS).predict(X) for y in (Y, Y / 2**20))
    np.testing.assert_allclose(small * 2**20, plain)
    assert r2_score(Y, plain) > 0.9
    assert not hasattr(model, "predict_proba")


def test_relative_inputs_undo_each_participants_own_level():
    shifted = X + np.random.default_rng(2).normal(0, 5, (12, 6))[GROUPS]
    data = Dataset(shifted, Y, GROUPS, task="regression")
    methods = {"plain": METHODS["evolved"], "relative": replace(METHODS["evolved"], relative=True)}
    found = evaluate(data, methods, folds=2)
    assert found["plain"].value("r2") < 0.3 < 0.5 < found["relative"].value("r2")
    shares = found["relative"].feature_importance()
    assert sum(shares.values()) == pytest.approx(1)
    assert max(shares, key=shares.get) in ("x1", "x4")


@pytest.mark.parametrize(
    ("options", "y"),
    [
        ({}, Y),
        ({"task": "regression"}, Y.astype(int)),
        ({"fitness": "multivariate_lda"}, Y),
        ({"fitness": "inverse_loss", "hidden": ()}, Y),
        ({"fitness": Ridge()}, Y.astype(int)),
    ],
)
def test_the_selector_finds_the_planted_features(options, y):
    selector = GeneticFeatureSelector(n_features=2, population=12, generations=4, cv=3, **options)
    assert selector.fit(X, y, GROUPS).get_support(indices=True).tolist() == [1, 4]


def test_a_method_for_the_other_kind_of_label_is_refused(small):
    with pytest.raises(InputError, match="SVC needs a label of classes"):
        evaluate(DATA, {"svm": SVC()})
    with pytest.raises(InputError, match="Ridge predicts a measurement"):
        evaluate(small, {"ridge": Ridge()})
    with pytest.raises(InputError, match="accuracy needs a label of classes"):
        briefly(structure_toolbox(DATA, (2,), "accuracy"))
    with pytest.raises(InputError, match="looks like a measurement"):
        GeneticFeatureSelector().fit(X, Y.astype(int), GROUPS)


@pytest.mark.filterwarnings("error")
def test_a_copy_of_the_label_is_named_unless_it_is_trusted():
    leaky, selector = np.column_stack([X, Y / 2]), GeneticFeatureSelector("lda", generations=0)
    with pytest.warns(LeakWarning, match="'x6' copies the label"):
        selector.fit(leaky, Y, GROUPS)
    selector.fit(leaky, Y, GROUPS, trust=["x6"])
