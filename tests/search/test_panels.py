from itertools import combinations

import numpy as np
import pytest
from sklearn.feature_selection import f_classif

from deap_depnet import Chromosome, Dataset, evolve, feature_toolbox, panel_toolbox
from deap_depnet.errors import InputError
from deap_depnet.fitness.discriminant.models import RIDGE
from deap_depnet.search import random_search
from deap_depnet.search.panels import GENERATIONS, POPULATION
from deap_depnet.training import Training
from tests.panel_tables import planted, xor


def search(data, size, **options):
    toolbox = panel_toolbox(data, size, **options)
    return toolbox.decode(toolbox.pick(evolve(toolbox, POPULATION, GENERATIONS).population))


@pytest.mark.parametrize("seed", range(3))
def test_planted_features_are_found(seed):
    assert search(planted(200, seed), 4, seed=seed) == ["x0", "x1", "x2", "x3"]


@pytest.mark.parametrize("size", [2, 4, 16])
@pytest.mark.parametrize("seed", range(3))
def test_an_xor_pair_is_found_among_noise(size, seed):
    assert {"x7", "x31"} <= set(search(xor(seed), size, seed=seed))


def test_a_measurement_gets_its_linear_and_its_interacting_features():
    X = np.random.default_rng(0).normal(size=(300, 41))
    y = X[:, 3] + X[:, 10] * X[:, 20] + 0.5 * X[:, 40]
    data = Dataset(X[:, :40], y, np.arange(300) // 10, task="regression")
    assert search(data, 3) == ["x3", "x10", "x20"]


def test_evolution_finds_the_best_panel_where_its_seeds_do_not():
    rng = np.random.default_rng(0)
    y, X = np.arange(400) % 2, rng.normal(size=(400, 12))
    X[:, :4] += 0.5 * y[:, None]
    X[:, 10] *= 8
    X[:, 11] = X[:, 10] + X[:, 11] + 2.5 * y  # alone, these two say next to nothing
    toolbox = panel_toolbox(Dataset(X, y, np.arange(400) // 20), 3)
    run = evolve(toolbox, POPULATION, GENERATIONS)
    every = [np.isin(range(12), panel) for panel in combinations(range(12), 3)]
    assert run.best.fitness.values == max(toolbox.map(toolbox.evaluate, every))
    assert run.best.fitness.values > max(map(toolbox.evaluate, toolbox.seeds()))


def test_the_seeds_are_those_of_the_cheap_selectors():
    data = planted(20)
    data.X[:, 4:10] += 2 * data.X[:, :1] + data.X[:, 1:2]
    X = (data.X - data.X.mean(axis=0)) / data.X.std(axis=0)
    within = X - np.array([X[data.y == k].mean(axis=0) for k in range(3)])[data.y]
    ratios, overlap = f_classif(X, data.y)[0], np.abs(np.corrcoef(X.T))

    def wilks(panel):
        parts = (np.cov(own[:, panel].T, bias=True) for own in (within, X))
        rest, total = (np.linalg.det(part + RIDGE * np.eye(len(panel))) for part in parts)
        return total / rest

    def mrmr(panel):
        return ratios[panel[-1]] / (1e-3 + overlap[panel[-1], panel[:-1]].sum())

    def greedy(merit):
        panel = []
        for _ in range(5):
            panel = max(([*panel, k] for k in range(20) if k not in panel), key=merit)
        return tuple(sorted(panel))

    expected = {greedy(wilks), greedy(mrmr), tuple(sorted(np.argsort(-ratios)[:5]))}
    first = panel_toolbox(data, 5).population(n=len(expected))
    assert {tuple(np.flatnonzero(seed.bits)) for seed in first} == expected
    assert len(expected) > 1


def test_every_individual_has_the_size_and_the_kept_features():
    toolbox, seen = panel_toolbox(planted(), 5, keep=["x20", 30]), []
    run = evolve(toolbox, 12, 8, callbacks=[lambda run: seen.extend(run.population)])
    bits = np.array([*seen, toolbox.pick(run.population)])
    assert (bits.sum(axis=1) == 5).all()
    assert bits[:, [20, 30]].all()


def test_constant_columns_come_last():
    data = planted(30)
    data.X[:, 6:] = 3.0
    assert search(data, 6) == data.feature_names[:6]
    assert search(data, 8)[:6] == data.feature_names[:6]


def test_the_best_is_picked_over_a_more_typical_panel_only_if_clearly_better():
    def panel(*features):
        return Chromosome(np.isin(range(8), features))

    data, outcomes = planted(8), set()
    data.X[:, 4:] = data.X[:, [3]]
    for seed in range(8):
        data.X[:, 7] = data.X[:, 0] + 0.2 * np.random.default_rng(seed).normal(size=300)
        toolbox = panel_toolbox(data, 2)
        usual, lucky = sorted((0, 7), key=lambda twin: toolbox.evaluate(panel(twin, 4)))
        population = [panel(lucky, 4), panel(usual, 4), panel(usual, 5), panel(usual, 6)]
        fitness, rivals = toolbox.evaluator.fitness, np.array(population[:2])
        clear = np.ptp(fitness.score(rivals)) > fitness.standard_errors(rivals)[1]
        assert toolbox.pick(population) == panel(lucky if clear else usual, 4)
        outcomes.add(clear)
    assert outcomes == {False, True}


def test_a_resumed_search_ends_as_a_whole_one_does(tmp_path):
    def run(generations, **options):
        return evolve(panel_toolbox(planted(), 6), 10, generations, **options).population

    run(3, checkpoint=tmp_path)
    assert run(8, checkpoint=tmp_path) == run(8)


@pytest.mark.parametrize(
    "option", [{"balance_classes": True}, {"folds": 3}, {"scaling": "participant"}, {"seed": 1}]
)
def test_each_option_reaches_the_score(option):
    data, panel = planted().take(np.flatnonzero(np.arange(300) % 6)), np.arange(40) < 4
    plain = panel_toolbox(data, 4).evaluate(panel)
    assert panel_toolbox(data, 4, **option).evaluate(panel) != plain


def test_feature_toolbox_has_the_same_fitness():
    data, panel = planted().take(np.flatnonzero(np.arange(300) % 6)), np.arange(40) < 4
    free = feature_toolbox(data, "discriminant", training=Training(balance_classes=True), seed=3)
    assert free.evaluate(panel) == panel_toolbox(data, 4, balance_classes=True, seed=3).evaluate(
        panel
    )


def test_the_model_of_an_xor_panel_predicts_new_rows():
    toolbox, new = panel_toolbox(xor(0), 2), xor(1)
    model = toolbox.model(toolbox.pick(evolve(toolbox, 8, 1).population))
    assert (model.predict(new.select(model.feature_names).X) == new.y).mean() > 0.85


def test_random_search_gives_the_best_of_its_draws_and_loses_to_evolution():
    control, twin, ours = (panel_toolbox(planted(100), 4) for _ in range(3))
    run = evolve(ours, POPULATION, GENERATIONS)
    best = random_search(control, run.evaluations)
    draws = [twin.individual() for _ in range(run.evaluations)]
    assert best.fitness.values == max(twin.map(twin.evaluate, draws)) < run.best.fitness.values


@pytest.mark.parametrize(
    ("size", "keep", "message"),
    [(41, (), "only 40"), (1, (0, 1), "cannot keep 2"), (0, (), "size"), (2, ("z",), "no feature")],
)
def test_impossible_panels_are_refused(size, keep, message):
    with pytest.raises(InputError, match=message):
        panel_toolbox(planted(), size, keep=keep)
