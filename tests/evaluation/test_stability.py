from itertools import combinations

import numpy as np
import pytest

from deap_depnet import Dataset
from deap_depnet.evaluation.stability import frequencies, stability, stand_ins


def named(masks):
    return [[f"x{k}" for k in np.flatnonzero(mask)] for mask in masks]


def test_frequencies_are_shares_of_the_panels():
    found = frequencies([["a", "b"], ["b", "c"], ["b", "c"], ["b", "d"]])
    assert list(found.items()) == [("b", 1), ("c", 0.5), ("a", 0.25), ("d", 0.25)]


@pytest.mark.parametrize("seed", range(5))
def test_stability_follows_its_definition(seed):
    rng = np.random.default_rng(seed)
    masks = rng.random((7, 30)) < rng.random(30) ** 3
    share = masks.mean()
    expected = 1 - masks.var(axis=0, ddof=1).mean() / (share * (1 - share))
    assert stability(named(masks), 30) == pytest.approx(expected)


def test_at_one_size_stability_is_the_mean_overlap_beyond_chance():
    rng = np.random.default_rng(0)
    panels = named([rng.permutation(12) < 4 for _ in range(6)])
    overlap = np.mean([len(set(a) & set(b)) for a, b in combinations(panels, 2)])
    chance = 4 * 4 / 30
    assert stability(panels, 30) == pytest.approx((overlap - chance) / (4 - chance))


def test_stability_at_its_ends():
    rng = np.random.default_rng(0)
    assert stability([["a", "b"]] * 3, 10) == 1
    assert abs(stability(named([rng.permutation(20) < 5 for _ in range(300)]), 20)) < 0.01
    assert stability([["a", "b"]] * 3, 2) is None
    assert stability([["a"]], 10) is None


def test_stand_ins_are_the_close_features_outside_the_panel():
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 200))
    X = np.column_stack([a, b, 5 - 3 * a + noise, a + 0.1 * noise, a + 2 * noise, np.ones(200)])
    names = ["a", "b", "mirror", "twin", "cousin", "flat"]
    data = Dataset(X, np.arange(200) % 2, np.arange(200) // 10, names)
    found = stand_ins(data, ["a", "b", "flat"])
    assert list(found["a"]) == ["twin", "mirror"]
    assert found["a"]["mirror"] == pytest.approx(np.corrcoef(a, X[:, 2])[0, 1], abs=1e-4)
    assert found["b"] == found["flat"] == {}
    assert list(stand_ins(data, ["a", "twin"])["a"]) == ["mirror"]
