import random
from dataclasses import replace

import numpy as np
import pytest
import torch
from deap import algorithms, tools
from scipy.special import expit
from sklearn.metrics import balanced_accuracy_score, r2_score

from deap_depnet import (
    Chromosome,
    Dataset,
    InputError,
    compact_toolbox,
    evolve,
    load_model,
    save_model,
    synthetic_study,
)
from deap_depnet.evaluation import CompactSearch, Pipeline, evaluate
from deap_depnet.fusion import members
from deap_depnet.search import Space
from deap_depnet.search.fusion import portfolio_model


def fit(data, space=Space(), population=6, generations=0, **options):
    toolbox = compact_toolbox(data, space, **{"epochs": 100, "threads": 1} | options)
    return toolbox.model(toolbox.pick(evolve(toolbox, population, generations).population))


def estimates(model, data):
    return model.estimate(data.select(model.feature_names).X)


def accuracy(model, data):
    return np.mean(estimates(model, data).argmax(axis=1) == data.codes)


def halves(X, y, **options):
    data = Dataset(X, y, np.arange(len(y)) % 20, **options)
    return data.take(data.groups < 10), data.take(data.groups >= 10)


def recipes(toolbox, count=40):
    return [toolbox.decode(one) for one in toolbox.population(n=count)]


def test_any_bits_are_a_recipe_that_both_engines_score_alike(small, rng):
    ours, theirs = (compact_toolbox(small, epochs=20, engine=name) for name in ("numba", "torch"))
    for density in (0, 0.3, 0.5, 0.7, 1):
        individual = Chromosome.random(len(ours.layout), density, rng=rng)
        recipe = ours.decode(individual)
        assert f"on {recipe.features} feature" in recipe.summary()
        assert ours.evaluate(individual) == pytest.approx(theirs.evaluate(individual), abs=0.01)


@pytest.mark.parametrize(
    ("setting", "values", "field", "expected"),
    [
        ("learning_rates", [0.1, 0.3], "learning_rate", {0.1, 0.3}),
        ("weight_decays", [0.5], "weight_decay", {0.5}),
        ("dropouts", [0.7], "dropout", {0, 0.7}),
        ("activations", ["sigmoid"], "activations", {(), ("sigmoid",), ("sigmoid", "sigmoid")}),
        ("hidden", [5, 3], "hidden", {(), (5,), (5, 3)}),
        ("search", "structure", "features", {10}),
        ("max_features", 3, "features", {1, 3}),
    ],
)
def test_recipes_keep_to_the_space(small, setting, values, field, expected):
    toolbox = compact_toolbox(small, Space(**{setting: values}))
    assert {getattr(recipe, field) for recipe in recipes(toolbox)} == expected


def test_the_model_keeps_to_the_space(small):
    usual = fit(small, Space(search="structure"))
    assert 500 < usual.connections <= 615  # a tenth of 10 × 100 + 100 × 50 + 50 × 3
    assert usual.architecture.cross_layer
    options = {"hidden": (7,), "activations": ["tanh"], "cross_layer": False, "max_features": 3}
    network = fit(small, Space(max_connections=100, **options)).architecture
    assert (network.hidden, network.activations, network.cross_layer) == ((7,), ("tanh",), False)
    assert network.inputs <= 3
    dense = fit(small, Space(hidden=(9, 5), search="features"))
    assert dense.connections == dense.architecture.inputs * 9 + 9 * 5 + 5 * 3


@pytest.mark.parametrize(("budget", "attainable"), [(1, 0.75), (4, 1), (30, 1)])
def test_a_tiny_budget_goes_to_the_connections_that_matter(rng, budget, attainable):
    X = rng.normal(size=(800, 10))
    train, test = halves(X, X[:, 2] + X[:, 5] > 0)
    model = fit(train, Space(max_connections=budget), epochs=300)
    assert model.connections <= budget
    assert accuracy(model, test) > attainable - 0.06


def test_a_stock_algorithm_and_a_single_individual_give_models(small):
    random.seed(0)
    toolbox = compact_toolbox(small, epochs=50)
    toolbox.register("select", tools.selNSGA2)
    population, _ = algorithms.eaMuPlusLambda(
        toolbox.population(n=6), toolbox, 6, 6, 0.4, 0.6, 2, verbose=False
    )
    for chosen in (toolbox.pick(population), tools.selBest(population, 1)[0]):
        assert accuracy(toolbox.model(chosen), small) > 0.7


def test_the_rates_of_variation_and_the_epochs_take_effect(small):
    def children(**options):
        return evolve(compact_toolbox(small, epochs=5, **options), 8, 1).logbook[1]["nevals"]

    assert children(crossover_rate=0, mutation_scale=0) == 0
    assert children(crossover_rate=1, mutation_scale=0) > 0
    assert children(crossover_rate=0) > 0
    assert {own.epochs for own in recipes(compact_toolbox(small, epochs=50))} == {5, 10, 20}


def test_generations_lower_the_fusions_loss(rng):
    X = rng.normal(size=(200, 4))
    data = Dataset(X, X[:, 0] * X[:, 1] * X[:, 2] > 0, np.arange(200) % 8)
    toolbox, losses = compact_toolbox(data, threads=1), []
    evolve(toolbox, 8, 4, callbacks=[lambda run: losses.append(toolbox.pick(run.population).loss)])
    assert losses[-1] < losses[0] - 0.01


@pytest.mark.parametrize(("signal", "seed"), [(1, 0), (1, 1), (1, 2), (2, 3)])
def test_the_planted_features_are_found(signal, seed):
    data = synthetic_study(signal=signal, seed=seed)
    chosen = set(fit(data, population=14, generations=2, epochs=300, seed=seed).feature_names)
    assert all(chosen & {f"informative_{k}", f"redundant_{k}"} for k in range(8))
    assert len(chosen & set(data.feature_sets["noise"])) <= 6


def test_a_signal_that_no_single_feature_shows_is_learned(rng):
    X = rng.normal(size=(800, 12))
    train, test = halves(X, X[:, 3] * X[:, 7] > 0)
    assert accuracy(fit(train, population=14, generations=2, epochs=300), test) > 0.85


@pytest.mark.parametrize("make", [fit, portfolio_model])
@pytest.mark.parametrize("signal", [0, 1.5])
def test_probabilities_are_near_the_true_ones(rng, make, signal):
    X = rng.normal(size=(1200, 12))
    train, test = halves(X, rng.random(1200) < expit(signal * X[:, 0] - 1))
    found = estimates(make(train, epochs=300), test)[:, 1]
    assert np.abs(found - expit(signal * test.X[:, 0] - 1)).mean() < 0.06


def test_balanced_classes_and_row_weights_move_the_decisions(rng):
    X = rng.normal(size=(1200, 3))
    y = rng.random(1200) < expit(X[:, 0] - 2.5)
    train, test = halves(X, y)
    weighted, _ = halves(X, y, weights=np.where(y, 9.0, 1.0))
    plain, *others = (
        balanced_accuracy_score(test.y, estimates(model, test)[:, 1] > 0.5)
        for model in (fit(train), fit(train, balance_classes=True), fit(weighted))
    )
    assert min(others) > plain + 0.08


@pytest.mark.parametrize("make", [fit, portfolio_model])
def test_a_measurement_is_learned_in_its_own_units(rng, make):
    X = rng.normal(size=(600, 4))
    y = 1000 + 50 * (X[:, 0] + np.abs(X[:, 1]) + 0.2 * rng.normal(size=600))
    train, test = halves(X, y, task="regression")
    assert r2_score(test.y, estimates(make(train, epochs=300), test)[:, 0]) > 0.9


def test_a_large_table_is_searched_on_a_sample_and_learned_whole(rng, monkeypatch):
    X = rng.normal(size=(4000, 4))
    train, test = halves(X, X[:, 0] * X[:, 1] * X[:, 2] > 0)
    monkeypatch.setattr(members, "MOST_SEARCH_ROWS", 300)
    toolbox = compact_toolbox(train, Space(search="structure"), threads=1)
    assert toolbox.evaluator.details(toolbox.population(n=2)).shape[1] < 2 * 310
    assert accuracy(toolbox.model(toolbox.pick(toolbox.population(n=6))), test) > 0.9


def test_the_model_saves_and_exports(small, tmp_path):
    model = fit(small)
    save_model(model, tmp_path)
    assert np.array_equal(estimates(load_model(tmp_path), small), estimates(model, small))
    rows = torch.from_numpy(small.select(model.feature_names).X)
    assert torch.equal(torch.export.export(model, (rows,)).module()(rows), model(rows))


def test_threads_do_not_change_the_model(small):
    one, two = (fit(small, generations=1, threads=threads) for threads in (1, 2))
    assert np.array_equal(one.flat_parameters(), two.flat_parameters())


def test_a_learning_rate_that_diverges_is_passed_over_unless_it_is_the_only_one(small):
    assert accuracy(fit(small, Space(learning_rates=[0.02, 1e20]), population=10), small) > 0.8
    with pytest.raises(InputError, match="diverged"):
        fit(small, Space(learning_rates=[1e20]))


def test_members_and_temperatures_never_see_the_held_out_participant(small, rng):
    first = small.groups == small.groups[0]
    X = np.where(first[:, None], rng.normal(size=small.X.shape), small.X)
    y = np.where(first, np.roll(small.y, 1), small.y)
    changed = Dataset(X, y, small.groups, small.feature_names)
    method = Pipeline(structure=CompactSearch(population=4, generations=1, epochs=20))

    def chosen(data):
        choices = evaluate(data, {"it": replace(method, inner_folds=2)})["it"].choices
        return [(own.structure.fusion, own.importance) for own in choices]

    before, after = chosen(small), chosen(changed)
    assert before[0] == after[0]
    assert before[1][0] != after[1][0]
