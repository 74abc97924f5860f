import gc
import random
import tracemalloc

import pytest
from deap import base, creator, tools

from deap_depnet import (
    Chromosome,
    InputError,
    compact_toolbox,
    evolve,
    feature_toolbox,
    structure_toolbox,
    synthetic_study,
)
from deap_depnet.operators import mutate_bit_flip
from deap_depnet.runtime import store
from deap_depnet.search import Space


class Crash(Exception):
    pass


def with_stock_operators(data, threads):
    toolbox = feature_toolbox(data, threads=threads)
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("select", tools.selTournament, tournsize=3)
    return toolbox


TOOLBOXES = [
    lambda data, threads: structure_toolbox(data, (5,), threads=threads),
    lambda data, threads: compact_toolbox(data, Space(hidden=(6,)), epochs=10, threads=threads),
    with_stock_operators,
]


def crash_at(generation):
    def callback(run):
        if run.generation == generation:
            raise Crash

    return callback


@pytest.fixture(autouse=True)
def save_every_generation(monkeypatch):
    monkeypatch.setattr(store, "SAVE_EVERY_SECONDS", 0)


@pytest.mark.parametrize("make", TOOLBOXES)
def test_a_resumed_search_equals_one_that_never_stopped(small, tmp_path, make):
    def search(threads, seed, **options):
        random.seed(seed)
        fame, stats = tools.HallOfFame(3), tools.MultiStatistics(bits=tools.Statistics(sum))
        stats.register("most", max)
        run = evolve(make(small, threads), 8, 9, halloffame=fame, stats=stats, **options)
        return run.population, run.best, run.logbook, run.logbook.chapters, run.evaluations, [*fame]

    expected, seen = search(1, seed=0), []
    for seed, generation in enumerate((3, 6)):
        with pytest.raises(Crash):
            search(2, seed, checkpoint=tmp_path, callbacks=[crash_at(generation)])
    assert (
        search(1, 7, checkpoint=tmp_path, callbacks=[lambda r: seen.append(r.generation)])
        == expected
    )
    assert seen == [6, 7, 8, 9]
    assert search(2, 8, checkpoint=tmp_path) == expected


def test_other_data_or_settings_are_refused_by_name(small, tmp_path):
    evolve(structure_toolbox(small, (5,)), 4, 1, checkpoint=tmp_path)
    with pytest.raises(InputError, match=r"'epochs: None, now 6', 'population: 4, now 5'"):
        evolve(structure_toolbox(small, (5,), epochs=6), 5, 1, checkpoint=tmp_path)
    with pytest.raises(InputError, match="another 'data'"):
        evolve(structure_toolbox(small.shuffle_labels(0), (5,)), 4, 1, checkpoint=tmp_path)


def test_a_folder_in_use_or_unwritable_is_refused_before_any_work(small, tmp_path):
    toolbox = feature_toolbox(small)
    with store.open_store(tmp_path, {}), pytest.raises(InputError, match="another process"):
        evolve(toolbox, 4, 1, checkpoint=tmp_path)
    with pytest.raises(InputError, match="cannot write"):
        evolve(toolbox, 4, 1, checkpoint=tmp_path / "run.json" / "inside")
    assert toolbox.evaluator.evaluations == 0


def test_an_edited_fitness_or_operator_is_refused(small, tmp_path):
    def toolbox(factor=1, rate=0.1):
        made = feature_toolbox(small, lambda one: factor * one.sum())
        made.register("mutate", tools.mutFlipBit, indpb=rate)
        return made

    first = evolve(toolbox(), 4, 1, checkpoint=tmp_path)
    assert evolve(toolbox(), 4, 1, checkpoint=tmp_path).population == first.population
    with pytest.raises(InputError, match=r"fitness\.factor: 1, now 2"):
        evolve(toolbox(factor=2), 4, 1, checkpoint=tmp_path)
    with pytest.raises(InputError, match=r"mutate\.indpb: 0\.1, now 0\.2"):
        evolve(toolbox(rate=0.2), 4, 1, checkpoint=tmp_path)
    with pytest.raises(InputError, match=r"fitness\.code"):
        evolve(feature_toolbox(small, lambda one: -one.sum()), 4, 1, checkpoint=tmp_path)


@pytest.mark.parametrize(
    ("low", "high"),
    [
        ({"generations": 2}, {"generations": 7}),
        ({"generations": 40, "patience": 1}, {"generations": 40, "patience": 9}),
        ({"max_evaluations": 8}, {"max_evaluations": 25}),
        ({"target": 0.1}, {"target": 99}),
    ],
)
def test_a_raised_limit_continues_a_search_and_a_lowered_one_is_refused(small, tmp_path, low, high):
    def search(**options):
        return evolve(feature_toolbox(small, "multivariate_lda", max_features=3), 6, **options)

    short, seen = search(**low, checkpoint=tmp_path), []
    longer = search(**high, checkpoint=tmp_path, callbacks=[lambda r: seen.append(r.generation)])
    whole = search(**high)
    assert (longer.population, longer.logbook) == (whole.population, whole.logbook)
    assert seen[0] == short.generation + 1
    with pytest.raises(InputError, match="raised but not lowered"):
        search(**low, checkpoint=tmp_path)


def test_each_call_gets_its_own_seconds_and_asks_its_own_callbacks(small, tmp_path):
    def reached(**options):
        return evolve(feature_toolbox(small), 6, 9, checkpoint=tmp_path, **options).generation

    assert [reached(max_seconds=0) for _ in range(3)] == [0, 1, 2]
    assert [reached(callbacks=[lambda r, k=k: r.generation >= k]) for k in (4, 4, 6)] == [4, 4, 6]


@pytest.mark.filterwarnings("ignore:A class named")
@pytest.mark.parametrize("container", [list, Chromosome])
def test_individuals_come_back_with_their_class_and_attributes(small, tmp_path, container):
    creator.create("Highest", base.Fitness, weights=(1.0,))
    creator.create("Tracked", container, fitness=creator.Highest, history=tuple)

    def search(generations, folder):
        toolbox = feature_toolbox(small)

        def mutate(one):
            one.history += ({int(sum(one)): 0.5},)
            return mutate_bit_flip(one, 0.2, rng=toolbox.rng)

        toolbox.register("mutate", mutate)
        start = [creator.Tracked([1] * 10) for _ in range(5)]
        run = evolve(toolbox, start, generations, checkpoint=tmp_path / folder)
        return [(type(one), list(one), one.history) for one in run.population]

    search(2, "parts")
    assert search(4, "parts") == search(4, "whole")
    assert {kind for kind, _, _ in search(4, "parts")} == {creator.Tracked}


def test_memory_stays_flat_over_a_thousand_generations():
    used = {}

    def measure(run):
        run.logbook.clear()  # its line for each generation is all that may grow
        if run.generation in (200, 1000):
            gc.collect()
            used[run.generation] = tracemalloc.get_traced_memory()[0]

    toolbox = structure_toolbox(synthetic_study(participants=2), (4,), cache_size=200, threads=2)
    toolbox.evaluate(toolbox.individual())
    tracemalloc.start()
    try:
        evolve(toolbox, 6, 1000, callbacks=[measure])
    finally:
        tracemalloc.stop()
    assert used[1000] - used[200] < 100_000
