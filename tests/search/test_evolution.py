import random

import numpy as np
import pytest
from deap import tools

from deap_depnet import evolve, feature_toolbox, structure_toolbox
from deap_depnet.search import Variation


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
