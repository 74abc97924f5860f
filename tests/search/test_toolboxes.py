"""The toolboxes in DEAP's own algorithms."""

import multiprocessing
import random
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
import torch
from deap import algorithms, base, creator, tools
from sklearn.feature_selection import f_classif

from deap_depnet import InputError, evolve, feature_toolbox, structure_toolbox, synthetic_study
from deap_depnet.search import GUO_FEATURES, ZHANG_FEATURES, Variation

ALGORITHMS = {
    "simple": lambda p, t, **more: algorithms.eaSimple(p, t, 1, 1, 15, **more),
    "plus": lambda p, t, **more: algorithms.eaMuPlusLambda(p, t, 30, 30, 0.6, 0.4, 15, **more),
    "comma": lambda p, t, **more: algorithms.eaMuCommaLambda(p, t, 30, 60, 0.6, 0.4, 15, **more),
}


@pytest.fixture(autouse=True)
def seeded():
    random.seed(0)


@pytest.mark.parametrize("name", ALGORITHMS)
def test_stock_algorithms_improve_the_population(small, name):
    toolbox = structure_toolbox(small, (5,), epochs=20)
    stats, fame = tools.Statistics(lambda one: one.fitness.values), tools.HallOfFame(2)
    stats.register("avg", np.mean)
    population, logbook = ALGORITHMS[name](
        toolbox.population(n=30), toolbox, stats=stats, halloffame=fame, verbose=False
    )
    assert logbook[-1]["avg"] > logbook[0]["avg"]
    fresh = structure_toolbox(small, (5,), epochs=20)
    assert all(one.fitness.values == fresh.evaluate(one) for one in [*population, *fame])


def test_adaptive_rates_reach_the_operators_in_stock_ea_simple(small):
    toolbox, rates = structure_toolbox(small, (5,)), []
    toolbox.mutate.keywords["mutation"] = lambda one, rate: rates.append(rate) or (one,)
    algorithms.eaSimple(toolbox.population(n=60), toolbox, 1, 1, 1, verbose=False)
    assert {0, 0.008} <= set(rates)
    assert any(0 < rate < 0.003 for rate in rates)


def test_nsga2_finds_the_known_front(small):
    toolbox = feature_toolbox(small, lambda one: (sum(one[:3]), sum(one)), weights=(1, -1))
    toolbox.register("select", tools.selNSGA2)
    front = tools.ParetoFront()
    ALGORITHMS["plus"](toolbox.population(n=30), toolbox, halloffame=front, verbose=False)
    assert {one.fitness.values for one in front} == {(1, 1), (2, 2), (3, 3)}


def test_migration_moves_the_best_round_the_ring(small):
    toolbox = structure_toolbox(small, (5,))
    islands = [evolve(toolbox, 6, 0).population for _ in range(3)]
    champions = [tools.selBest(island, 1)[0] for island in islands]
    tools.migRing(islands, 1, tools.selBest, tools.selWorst)
    assert all(champions[k - 1] in islands[k] for k in range(3))


def test_a_decorated_evaluate_is_honoured_by_map_and_evolve(small):
    toolbox = structure_toolbox(small, (5,), threads=2)
    toolbox.decorate("evaluate", tools.DeltaPenalty(lambda one: sum(one) <= 32, -1))
    population = toolbox.population(n=20)
    penalised = [values == (-1,) for values in toolbox.map(toolbox.evaluate, population)]
    assert penalised == [sum(one) > 32 for one in population]
    assert 0 < sum(penalised) < 20
    assert sum(evolve(toolbox, population, 2).best) <= 32


@pytest.mark.parametrize("container", [list, np.ndarray])
@pytest.mark.filterwarnings("ignore:A class named")
def test_a_users_creator_individuals_work(small, container):
    creator.create("Maximised", base.Fitness, weights=(1.0,))
    creator.create("Bits", container, fitness=creator.Maximised)
    toolbox = feature_toolbox(small, min_features=4, max_features=4)
    toolbox.register("individual", lambda: toolbox.repair(creator.Bits([1] * 10)))
    best = evolve(toolbox, 20, 20).best
    assert type(best) is creator.Bits
    assert not set(toolbox.decode(best)) & set(small.feature_sets["noise"])


def test_a_process_pools_map_gives_the_same_search(small):
    expected = evolve(structure_toolbox(small, (5,), threads=1), 12, 3)
    toolbox = structure_toolbox(small, (5,))
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        toolbox.register("map", pool.map)
        run = evolve(toolbox, 12, 3)
        one_by_one = list(toolbox.map(toolbox.evaluate, run.population))
    assert run.logbook == expected.logbook
    assert one_by_one == [one.fitness.values for one in expected.population]


def test_no_chromosome_is_evaluated_twice(small):
    seen = []
    toolbox = feature_toolbox(small, lambda one: seen.append(tuple(one)) or sum(one))
    ALGORITHMS["simple"](toolbox.population(n=30), toolbox, verbose=False)
    assert len(seen) == len(set(seen)) == toolbox.evaluator.evaluations < 16 * 30


def test_the_cache_forgets_the_least_recently_used(small):
    toolbox = feature_toolbox(small, cache_size=2)
    a, b, c = np.eye(10, dtype=bool)[:3]
    counts = [toolbox.evaluate(one) and toolbox.evaluator.evaluations for one in (a, b, a, c, a, b)]
    assert counts == [1, 2, 2, 3, 3, 4]


def test_feature_search_finds_the_optimum_which_is_the_planted_features():
    data = synthetic_study()
    toolbox = feature_toolbox(data, min_features=16, max_features=16)
    best = evolve(toolbox, 100, 1000, patience=300).best
    assert set(np.flatnonzero(best)) == set(np.argsort(f_classif(data.X, data.y)[0])[-16:])
    planted = data.feature_sets["informative"] + data.feature_sets["redundant"]
    assert set(toolbox.decode(best)) == set(planted)


@pytest.mark.parametrize("variation", [Variation(), GUO_FEATURES, ZHANG_FEATURES])
@pytest.mark.parametrize("fitness", ["lda", "multivariate_lda", "accuracy"])
def test_bounds_and_kept_features_hold_for_every_individual(small, variation, fitness):
    bounds = {"min_features": 3, "max_features": 5, "keep": ["noise_0"]}
    toolbox = feature_toolbox(small, fitness, variation=variation, epochs=3, **bounds)
    population, _ = ALGORITHMS["simple"](toolbox.population(n=10), toolbox, verbose=False)
    assert all(3 <= sum(one) <= 5 and "noise_0" in toolbox.decode(one) for one in population)


def test_the_model_carries_the_masks_and_has_learned(small):
    toolbox = structure_toolbox(small, (16, 8))
    individual = toolbox.individual()
    model = toolbox.model(individual)
    assert isinstance(model, torch.nn.Module)
    for layer, matrix in zip(model.layers, toolbox.decode(individual).values(), strict=True):
        np.testing.assert_array_equal(layer.weight.T != 0, matrix)
    assert np.mean(model.predict(small.X) == small.y) > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fitness": "f1"}, "fitness cannot be 'f1'"),
        ({"min_features": 11, "max_features": 12}, "only 10 features"),
        ({"min_features": 4, "max_features": 3}, "max_features"),
        ({"keep": ["pulse"]}, "no feature 'pulse'"),
        ({"hidden": (0,)}, "hidden"),
        ({"hiden": (3,)}, "did you mean hidden"),
        ({"threads": 0}, "threads"),
    ],
)
def test_bad_settings_are_named(small, options, message):
    with pytest.raises(InputError, match=message):
        feature_toolbox(small, **options)
