import array
from collections import Counter
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deap_depnet import Chromosome
from deap_depnet import operators as ops
from tests.support import scored

SELECTIONS = [ops.select_tournament, ops.select_roulette, ops.select_sus]
KINDS = [Chromosome, list, np.array, partial(array.array, "b")]
bit_lists = st.lists(st.integers(0, 1), min_size=2, max_size=40)


def shares(select, individuals, rng, draws=20_000):
    counts = Counter(map(id, select(individuals, draws, rng=rng)))
    return [counts[id(individual)] / draws for individual in individuals]


def test_binary_tournament_picks_by_rank(rng):
    # Rank r of n wins with probability (2r - 1) / n².
    expected = pytest.approx([1 / 16, 7 / 16, 3 / 16, 5 / 16], abs=0.01)
    assert shares(ops.select_tournament, scored([1, 90, 2, 3]), rng) == expected
    assert shares(ops.select_tournament, scored([9, 0, 8, 7], (-1.0,)), rng) == expected


@pytest.mark.parametrize("select", SELECTIONS[1:])
@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, 3, 0, 4], [1 / 8, 3 / 8, 0, 1 / 2]),
        ([-3, -2, 0], [0, 1 / 4, 3 / 4]),
        ([0, 0], [1 / 2, 1 / 2]),
        ([np.nan, 1, 1], [0, 1 / 2, 1 / 2]),
    ],
)
def test_proportional_selection(select, values, expected, rng):
    assert shares(select, scored(values), rng) == pytest.approx(expected, abs=0.01)


def test_sus_gives_exact_counts_in_shuffled_order(rng):
    picked = [one.fitness.values[0] for one in ops.select_sus(scored([1, 3, 4]), 32, rng=rng)]
    assert Counter(picked) == {1: 4, 3: 12, 4: 16}
    assert picked not in (sorted(picked), sorted(picked, reverse=True))


@given(
    st.lists(st.floats(), min_size=1, max_size=9), st.integers(0, 9), st.sampled_from(SELECTIONS)
)
def test_selection_returns_k_whatever_the_fitness(values, k, select):
    assert len(select(scored(values), k, rng=np.random.default_rng(0))) == k


@given(bit_lists, st.sampled_from(KINDS), st.sampled_from([ops.cross_one_point, ops.cross_uniform]))
def test_crossover_conserves_the_bits_at_each_position(bits, kind, cross):
    first, second = cross(kind(bits), kind(bits[::-1]), rng=np.random.default_rng(len(bits)))
    assert np.add(list(first), list(second)).tolist() == np.add(bits, bits[::-1]).tolist()


def test_one_point_uses_every_inner_cut_and_no_other(rng):
    children = {tuple(ops.cross_one_point([0] * 4, [1] * 4, rng=rng)[0]) for _ in range(99)}
    assert children == {(0, 1, 1, 1), (0, 0, 1, 1), (0, 0, 0, 1)}


@pytest.mark.parametrize("length", [100, 10_000])
@pytest.mark.parametrize(
    ("mutate", "flips"), [(ops.mutate_bit_flip, 0.2), (ops.mutate_uniform, 0.1)]
)
def test_mutation_rates(mutate, flips, length, rng):
    mutants = [mutate(Chromosome.ones(length), 0.2, rng=rng)[0] for _ in range(200)]
    assert 1 - np.mean(mutants) == pytest.approx(flips, abs=0.01)


@given(bit_lists, st.sampled_from(KINDS), st.data())
def test_repair_flips_as_few_bits_as_the_bounds_need(bits, kind, data):
    low = data.draw(st.integers(1, len(bits)))
    high = data.draw(st.integers(low, len(bits)))
    keep = np.arange(len(bits)) == 0
    repaired = list(ops.repair_size(kind(bits), low, high, keep=keep, rng=np.random.default_rng(0)))
    size = 1 + sum(bits[1:])
    assert repaired[0] == 1
    assert sum(repaired) == min(max(size, low), high)
    assert np.not_equal(repaired[1:], bits[1:]).sum() == abs(sum(repaired) - size)


@pytest.fixture
def stamped():
    """Fitness 1, 2, 4, 5, 8: the mean is 4 and the best is 8."""
    return ops.with_standing(lambda individuals, k: individuals)(scored([1, 2, 4, 5, 8]), 5)


@pytest.mark.parametrize(
    ("pair", "rate"), [((0, 1), 0.9), ((0, 2), 0.6), ((3, 1), 0.6 * 3 / 4), ((2, 4), 0)]
)
def test_equation_7(stamped, pair, rate, rng):
    parents = [stamped[k] for k in pair]
    crossed = [
        ops.mate_adaptive(*parents, crossover=lambda a, b: "crossed", rng=rng) == "crossed"
        for _ in range(8000)
    ]
    assert np.mean(crossed) == pytest.approx(rate, abs=0.015)


def mutation_rate(individual):
    return ops.mutate_adaptive(individual, mutation=lambda _, rate: rate)


def test_equation_8_uses_the_fitness_from_before_crossover(stamped):
    children = [parent.copy() for parent in stamped]
    for child in children:
        del child.fitness.values
    assert list(map(mutation_rate, children)) == pytest.approx([0.008, 0.008, 0.003, 0.00225, 0])


def test_equal_or_unknown_fitness_gets_the_higher_rate():
    equals = ops.with_standing(lambda individuals, k: individuals)(scored([0.7] * 3), 3)
    assert [mutation_rate(one) for one in (equals[0], Chromosome.ones(2), [0, 1])] == [0.008] * 3
