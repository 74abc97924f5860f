import numba
import numpy as np
import pytest

from deap_depnet.training.cpu.bundling import order_units
from deap_depnet.training.cpu.tiles import BUNDLE


@numba.njit
def order_of(heard):
    order = np.empty(len(heard), np.int32)
    order_units(heard.copy(), heard.shape[1], order, len(heard))
    return order


@pytest.mark.parametrize("bundles", [1, 7, 300])
def test_every_unit_is_placed_once(rng, bundles):
    heard = rng.integers(2**63, size=(bundles * BUNDLE, 3), dtype=np.uint64)
    assert sorted(order_of(heard)) == list(range(len(heard)))


def test_units_with_the_same_sources_share_a_bundle(rng):
    kinds = rng.permutation(np.arange(20).repeat(BUNDLE))
    heard = rng.integers(2**63, size=(20, 2), dtype=np.uint64)[kinds]
    assert not np.ptp(kinds[order_of(heard)].reshape(-1, BUNDLE), axis=1).any()
