from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from deap_depnet import operators as ops
from deap_depnet.genome.genes import GeneLayout, read_gray, write_gray

LAYOUT = GeneLayout({"one": ["only"], "three": "abc", "eight": range(8)})


def test_gray_codes():
    assert [write_gray(k, 2).tolist() for k in range(4)] == [[0, 0], [0, 1], [1, 1], [1, 0]]
    assert [read_gray(write_gray(k, 4)) for k in range(16)] == list(range(16))


def test_genes_pick_their_places_and_wrap_round():
    bits = LAYOUT.bits({"one": 0, "three": 2, "eight": 5})
    assert LAYOUT.values(bits) == {"one": "only", "three": "c", "eight": 5}
    assert LAYOUT.values([1, 0, 0, 0, 0])["three"] == "a"


def test_every_place_is_drawn_equally_often(rng):
    drawn = Counter(LAYOUT.values(LAYOUT.draw(rng))["three"] for _ in range(600))
    assert all(170 < drawn[value] < 230 for value in "abc")


def test_crossover_keeps_genes_whole(rng):
    children = {
        tuple(ops.cross_blocks([0] * 5, [1] * 5, LAYOUT.blocks(), rng=rng)[0]) for _ in range(30)
    }
    assert children == {(a, a, b, b, b) for a in (0, 1) for b in (0, 1)}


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
