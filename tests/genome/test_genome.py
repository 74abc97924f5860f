import copy
import pickle
import random

import numpy as np
import pytest
from deap import tools
from hypothesis import given
from hypothesis import strategies as st

from deap_depnet import Chromosome, InputError
from deap_depnet.genome import connection_layout
from deap_depnet.networks import Architecture
from tests.support import scored

STOCK = [
    lambda a, b: tools.cxOnePoint(a, b),
    lambda a, b: tools.cxTwoPoint(a, b),
    lambda a, b: tools.cxUniform(a, b, 0.5),
    lambda a, b: tools.mutFlipBit(a, 0.3),
    lambda a, b: tools.mutShuffleIndexes(a, 0.3),
    lambda a, b: tools.mutUniformInt(a, 0, 1, 0.3),
    lambda a, b: tools.mutInversion(a),
]


@given(
    st.lists(st.tuples(st.integers(0, 1), st.integers(0, 1)), min_size=3), st.sampled_from(STOCK)
)
def test_stock_operators_treat_it_exactly_like_a_list(pairs, operator):
    lists = [list(bits) for bits in zip(*pairs, strict=True)]
    ours = [Chromosome(bits) for bits in lists]
    for individuals in (lists, ours):
        random.seed(1)
        operator(*individuals)
    assert [list(individual) for individual in ours] == lists


def test_unsuitable_operators_fail_loudly():
    with pytest.raises(InputError, match="only 0 and 1"):
        tools.mutGaussian(Chromosome.ones(9), 0, 1, 1)
    with pytest.raises(InputError, match="length"):
        Chromosome.ones(9)[2:] = [0]


@pytest.mark.parametrize(
    "duplicate",
    [copy.copy, copy.deepcopy, Chromosome.copy, lambda c: pickle.loads(pickle.dumps(c))],
)
def test_copies_are_whole_and_independent(duplicate):
    original = Chromosome([1, 0, 1], weights=(1, -2))
    original.fitness.values, original.history = (3, 4), ["born"]
    clone = duplicate(original)
    assert (clone == original, clone.fitness.values, clone.history) == (True, (3, 4), ["born"])
    clone[0] = 0
    clone.history.clear()
    del clone.fitness.values
    assert (list(original), original.fitness.valid, original.history) == ([1, 0, 1], True, ["born"])


def test_bits_are_packed_on_the_wire(rng):
    chromosome = Chromosome.random(13_700, 0.2, rng=rng)
    assert len(pickle.dumps(chromosome)) < 2100
    assert sum(chromosome) == np.sum(chromosome) == pytest.approx(2740, abs=150)


def test_hall_of_fame_drops_duplicates():
    fame = tools.HallOfFame(3)
    fame.update(scored([1, 5, 3]) + scored([1, 5, 3]))
    assert [member.fitness.values[0] for member in fame] == [5, 3, 1]


def test_connection_matrices_are_flattened_by_row_in_order():
    bits = [1, 0, 0, 0, 1, 1, 0, 1, 0]
    layout = connection_layout([2, 3, 1])
    decoded = layout.decode(bits)
    assert decoded["C1"].tolist() == [[1, 0, 0], [0, 1, 1]]
    assert decoded["C2"].tolist() == [[0], [1], [0]]
    assert layout.encode(decoded).tolist() == bits
    assert Architecture(2, [3], 1).matrices(np.array(bits))[0].tolist() == decoded["C1"].tolist()
    assert len(connection_layout([85, 100, 50, 4])) == 13_700
    with pytest.raises(InputError, match="9 bits"):
        layout.decode(bits[1:])
