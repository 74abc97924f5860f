from collections import Counter

import numpy as np
import pytest

from deap_depnet import Chromosome
from deap_depnet.operators import cross_panels, mutate_swap, select_best_distinct
from tests.support import scored


@pytest.mark.parametrize("kind", [Chromosome, np.array, np.ndarray.tolist])
def test_crossover_keeps_sizes_and_what_is_shared(kind):
    rng = np.random.default_rng(0)
    for _ in range(100):
        parents = rng.random((2, 20)) < rng.random((2, 1))
        children = np.array(cross_panels(*map(kind, parents), rng=rng), dtype=bool)
        assert (children.sum(axis=1) == parents.sum(axis=1)).all()
        assert (children.sum(axis=0) == parents.sum(axis=0)).all()


def test_crossover_deals_every_hand_equally_often():
    rng = np.random.default_rng(0)
    hands = Counter(
        tuple(cross_panels([1, 1, 0, 0], [0, 0, 1, 1], rng=rng)[0]) for _ in range(1200)
    )
    assert len(hands) == 6
    assert min(hands.values()) > 160


def test_mutation_swaps_one_feature_and_spares_those_kept():
    rng, keep = np.random.default_rng(0), np.arange(8) == 0
    before = np.arange(8) < 3
    after = np.array([mutate_swap(Chromosome(before), rng=rng, keep=keep)[0] for _ in range(200)])
    assert (after.sum(axis=1) == 3).all()
    assert ((after != before).sum(axis=1) == 2).all()
    assert ((after != before).any(axis=0) == ~keep).all()


def test_mutation_has_a_rate_and_leaves_what_it_cannot_swap():
    rng = np.random.default_rng(0)
    swapped = [mutate_swap([1, 0], rng=rng, rate=0.25)[0] == [0, 1] for _ in range(1000)]
    assert np.mean(swapped) == pytest.approx(0.25, abs=0.05)
    assert mutate_swap([1, 1], rng=rng) == ([1, 1],)
    assert mutate_swap([0, 0], rng=rng) == ([0, 0],)


def test_copies_survive_only_when_too_few_differ():
    low, high, middle = scored([1, 3, 2])
    candidates = [low, high, high.copy(), middle]
    assert select_best_distinct(candidates, 3) == [high, middle, low]
    assert select_best_distinct(candidates, 4) == [high, middle, low, high]
