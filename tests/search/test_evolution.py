import random

import numpy as np
import pytest
from deap import algorithms, base, creator, tools

from deap_depnet import Chromosome, InputError, evolve, feature_toolbox, structure_toolbox
from deap_depnet.search import Variation
from deap_depnet.training import Training


@pytest.mark.parametrize("engine", ["numba", "torch"])
def test_one_seed_gives_one_result_on_any_number_of_threads(small, engine):
    one, two, other = (
        evolve(structure_toolbox(small, (6, 4), engine=engine, seed=seed, threads=threads), 12, 3)
        for seed, threads in ((1, 1), (1, 2), (2, 2))
    )
    assert (one.logbook, one.population) == (two.logbook, two.population)
    assert one.logbook != other.logbook


def test_a_search_leaves_the_global_generators_alone(small):
    before = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    evolve(structure_toolbox(small, (5,)), 6, 2)
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before  # noqa: NPY002


@pytest.mark.parametrize(("elite", "never_falls"), [(1, True), (0, False)])
def test_elitism_keeps_the_best(small, elite, never_falls):
    run = evolve(feature_toolbox(small, variation=Variation(mutation_rate=0.5)), 6, 30, elite=elite)
    best = run.logbook.select("max")
    assert (best == sorted(best)) == never_falls
    assert run.best.fitness.values == (max(best),)
    assert len(run.population) == 6


@pytest.mark.parametrize(
    ("rule", "holds"),
    [
        ({"patience": 3}, lambda run: run.generation - run.improved_at == 3),
        ({"target": 1}, lambda run: run.logbook[-1]["min"] <= 1 < run.logbook[-2]["min"]),
        ({"max_evaluations": 15}, lambda run: 15 <= run.evaluations < 21),
        ({"max_seconds": 0}, lambda run: run.generation == 0),
    ],
)
def test_stopping_rules(small, rule, holds):
    run = evolve(feature_toolbox(small, sum, weights=(-1,)), 6, 500, **rule)
    assert [run.stopped_by] == list(rule)
    assert holds(run)


def test_callbacks_statistics_and_hall_of_fame(small):
    seen, stats, fame = [], tools.Statistics(sum), tools.HallOfFame(1)
    stats.register("largest", max)
    callbacks = [lambda run: run.generation == 2, lambda run: seen.append(run.generation)]
    run = evolve(feature_toolbox(small), 6, 9, callbacks=callbacks, stats=stats, halloffame=fame)
    assert (seen, run.stopped_by, fame[0]) == ([0, 1, 2], "callback", run.best)
    assert run.logbook[-1]["largest"] == max(map(sum, run.population))


def test_the_users_chapters_keep_their_own_figures(small):
    stats = tools.MultiStatistics(bits=tools.Statistics(sum), size=tools.Statistics(len))
    stats.register("avg", np.mean)
    logbook = evolve(
        feature_toolbox(small, min_features=3, max_features=3), 6, 1, stats=stats
    ).logbook
    assert [logbook.chapters[name].select("avg") for name in ("bits", "size")] == [[3, 3], [10, 10]]
    assert "bits" in str(logbook)


def test_elite_outlive_a_survive_entry(small):
    toolbox = feature_toolbox(small)
    toolbox.register("survive", tools.selWorst)
    kept, lost = (evolve(toolbox, 6, 5, elite=elite).logbook.select("max") for elite in (1, None))
    assert kept == sorted(kept)
    assert lost[-1] < lost[0]


@pytest.mark.parametrize("replaced", ["mutate", "mate", "individual", "evaluate"])
@pytest.mark.parametrize("stock", [False, True])
def test_bounds_hold_whatever_the_user_registers(small, replaced, stock):
    toolbox = feature_toolbox(small, sum, min_features=2, max_features=4, keep=["noise_1"])
    toolbox.register("mutate", tools.mutFlipBit, indpb=0.4)
    if replaced == "mate":
        toolbox.register("mate", tools.cxTwoPoint)
    elif replaced == "individual":
        toolbox.register("individual", Chromosome.ones, 10)
    elif replaced == "evaluate":
        toolbox.decorate("evaluate", tools.DeltaPenalty(lambda one: True, 0))
    if stock:
        last = algorithms.eaSimple(toolbox.population(n=8), toolbox, 1, 1, 3, verbose=False)[0]
    else:
        last = evolve(toolbox, 8, 3).population
    assert all(2 <= sum(one) == one.fitness.values[0] <= 4 for one in last)
    assert all("noise_1" in toolbox.decode(one) for one in last)


def test_plain_bits_are_scored_decoded_and_trained_as_one_repaired_individual(small):
    toolbox, bits = feature_toolbox(small, max_features=3), np.ones(10, dtype=bool)
    names = toolbox.decode(bits)
    assert len(names) == 3
    assert bits.all()
    assert toolbox.evaluate(bits) == toolbox.evaluate(small.feature_mask(names))
    used = toolbox.model(bits, epochs=1).masks[0].any(dim=1).numpy()
    assert np.array_equal(used, small.feature_mask(names))


def test_a_starting_population_takes_the_toolboxs_direction_and_scores(small, rng):
    start = [Chromosome.random(10, 0.7, rng=rng) for _ in range(8)]
    for individual in start:
        individual.fitness.values = (-5,)
    best = evolve(feature_toolbox(small, sum, weights=(-1,)), start, 30).best
    assert best.fitness.values == (sum(best),) == (1,)


@pytest.mark.filterwarnings("ignore:A class named")
def test_a_creator_class_keeps_its_direction_and_must_agree_with_the_toolbox(small):
    creator.create("Least", base.Fitness, weights=(-1.0,))
    creator.create("Frugal", Chromosome, fitness=creator.Least)
    start = [creator.Frugal([1] * 10) for _ in range(6)]
    assert sum(evolve(feature_toolbox(small, sum, weights=(-1,)), start, 9).best) < 10
    with pytest.raises(InputError, match="give both the same"):
        evolve(feature_toolbox(small, sum), start, 1)


def test_a_search_with_no_score_at_all_is_an_error(small):
    diverging = structure_toolbox(
        small, (30,), activations="relu", training=Training(learning_rate=1e30)
    )
    for toolbox in (feature_toolbox(small, lambda one: np.nan, weights=(-1,)), diverging):
        with pytest.raises(InputError, match="no candidate"):
            evolve(toolbox, 4, 1)
