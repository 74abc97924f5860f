import math
import random

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from deap import algorithms, tools
from hypothesis import given
from hypothesis import strategies as st

from deap_depnet import Chromosome, Dataset, compact_toolbox, evolve, synthetic_study
from deap_depnet import operators as ops
from deap_depnet.genome.genes import read_gray, write_gray
from deap_depnet.genome.network import NetworkLayout
from deap_depnet.search import Space
from deap_depnet.search.picking import smallest_good, standard_errors
from deap_depnet.training import Trainer
from tests.training.test_conformance import assert_conforms

SMALL = Space(hidden=(8, 6), max_connections=40)


def test_gray_codes():
    assert [write_gray(k, 2).tolist() for k in range(4)] == [[0, 0], [0, 1], [1, 1], [1, 0]]
    assert [read_gray(write_gray(k, 4)) for k in range(16)] == list(range(16))


def test_a_chromosome_decodes_segment_by_segment(small):
    toolbox = compact_toolbox(small, SMALL)
    segments = toolbox.decode(toolbox.references()[0])
    segments["features"][2:] = False
    segments["units1"][:] = np.arange(8) > 5
    segments["units2"][:] = False
    segments["C1"][0, 7] = False
    segments["C1-3"][6, 1] = segments["C0-3"][1, 2] = segments["C0-3"][5, 0] = True
    segments["activation"], segments["dropout"] = write_gray(2, 2), write_gray(3, 2)
    job = toolbox.job(toolbox.layout.encode(segments))
    assert (job.architecture.hidden, job.architecture.activations) == ((2,), ("tanh",))
    assert (job.training.dropout, job.thin_to) == (0.25, 40)
    links = {k: np.argwhere(link).tolist() for k, link in job.architecture.links(job.mask).items()}
    assert links == {(0, 1): [[0, 0], [1, 0], [1, 1]], (0, 2): [[1, 2]], (1, 2): [[0, 1]]}


@pytest.mark.parametrize("engine", ["numba", "torch"])
@pytest.mark.parametrize("density", [0, 0.1, 0.3, 0.5, 0.7, 1])
def test_both_engines_train_any_chromosome(small, engine, density, rng):
    toolbox = compact_toolbox(small, Space(hidden=(8, 6), search="features"), epochs=5)
    job = toolbox.job(Chromosome.random(len(toolbox.layout), density, rng=rng))
    trainer = Trainer(small, engine=engine)
    assert_conforms(lambda _: trainer.across_folds, job, trainer.across_folds.splits)


def test_crossover_keeps_a_unit_with_its_incoming_connections(rng):
    layout = NetworkLayout([3, 20, 2], {"rate": range(8)})
    child, _ = ops.cross_blocks([0] * len(layout), [1] * len(layout), layout.blocks(), rng=rng)
    segments = layout.decode(child)
    assert 0 < segments["units1"].sum() < 20
    assert (segments["C1"] == segments["units1"]).all()
    assert len(set(segments["rate"])) == 1


@given(st.lists(st.booleans(), min_size=1, max_size=30))
def test_mutation_by_merit_only_drops_the_weak_or_only_adds_the_strong(bits):
    before, merit = np.array(bits), np.arange(len(bits))
    (after,) = ops.mutate_by_merit(before.copy(), merit, rng=np.random.default_rng(len(bits)))
    added, dropped = merit[after & ~before], merit[before & ~after]
    assert bool(len(added)) != bool(len(dropped))
    assert set(added) <= set(merit[~before][::-1][: 2 * len(added)])
    assert set(dropped) <= set(merit[before][: 2 * len(dropped)])


def test_a_step_moves_one_gene_to_a_neighbour(rng):
    def stepped():
        step = lambda gene: ops.mutate_step(gene, 5, rng=rng)  # noqa: E731
        return tuple(ops.mutate_segment([1, 0, 1, 1, 1], slice(1, 4), step)[0])

    assert {stepped() for _ in range(30)} == {(1, 0, 0, 1, 1), (1, 0, 1, 0, 1)}


def test_budgets_hold_in_a_stock_algorithm_and_in_the_model(small):
    random.seed(0)
    toolbox = compact_toolbox(
        small, Space(hidden=(8, 6), max_connections=30, max_features=4), epochs=30
    )
    toolbox.register("select", tools.selNSGA2)
    population, _ = algorithms.eaMuPlusLambda(
        toolbox.population(n=8), toolbox, 8, 8, 0.4, 0.6, 5, verbose=False
    )
    assert all(one.fitness.values[1] <= 30 and one.fitness.values[2] <= 4 for one in population)
    model = toolbox.model(toolbox.pick(population))
    assert model.connections <= 30
    assert model.architecture.inputs <= 4
    assert (
        np.mean(model.predict(pd.DataFrame(small.X, columns=small.feature_names)) == small.y) > 0.6
    )


def test_the_smallest_of_the_good_is_the_challenger():
    front = [Chromosome([1], (-1, -1, -1)) for _ in range(4)]
    for one, values in zip(
        front, [(1, 90, 9), (1.01, 80, 5), (1.015, 20, 6), (1.1, 5, 1)], strict=True
    ):
        one.fitness.values = values
    assert smallest_good(front, 0.02) is front[1]
    assert smallest_good(front, 0) is front[0]


@pytest.mark.parametrize("signal", [1, 2])
def test_the_planted_features_are_found(signal):
    data = synthetic_study(signal=signal)
    toolbox = compact_toolbox(data)
    chosen = set(toolbox.model(toolbox.pick(evolve(toolbox, 16, 2).population)).feature_names)
    assert all(chosen & {f"informative_{k}", f"redundant_{k}"} for k in range(8))
    assert len(chosen & set(data.feature_sets["noise"])) <= 6


def test_the_search_finds_a_signal_that_no_single_feature_shows(rng):
    X = rng.normal(size=(240, 12))
    data = Dataset(X, X[:, 3] * X[:, 7] > 0, np.arange(240) % 8)
    toolbox = compact_toolbox(data, Space(hidden=(20, 10), max_connections=100), epochs=150)
    population = evolve(toolbox, 16, 25).population
    picked = toolbox.pick(population)
    assert picked not in toolbox.references()
    assert {"x3", "x7"} <= set(toolbox.model(picked).feature_names)
    assert toolbox.pick(population, evidence=math.inf) in toolbox.references()


def test_standard_errors_count_participants(rng):
    gains = rng.normal(0.3, 1, 9)
    expected = scipy.stats.ttest_1samp(gains, 0).statistic
    assert standard_errors(gains.repeat(20), np.arange(9).repeat(20)) == pytest.approx(expected)
