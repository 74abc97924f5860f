import numpy as np
import pytest

from deap_depnet import InputError
from deap_depnet.estimators import GeneticFeatureSelector
from deap_depnet.search import Variation
from tests.panel_tables import planted, xor


def fitted(data, **options):
    return GeneticFeatureSelector(**options).fit(data.X, data.y, data.groups)


def chosen(data, **options):
    return fitted(data, **options).get_support(indices=True).tolist()


@pytest.mark.parametrize("seed", range(2))
def test_the_default_finds_what_matters_and_how_many(seed):
    assert chosen(xor(seed)) == [7, 31]
    assert chosen(planted(seed=seed)) in ([0, 1, 2], [0, 1, 2, 3])


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({"n_features": 5}, 5),
        ({"max_features": 5}, 5),
        ({"max_features": 99}, 52),
        ({"min_features": 5}, 5),
        ({"min_features": 40}, 40),
        ({"min_features": 1, "max_features": 5}, 2),
        ({"keep": [0]}, 3),
    ],
)
def test_sizes(options, size):
    found = chosen(xor(0), generations=2, **options)
    assert len(found) == size
    assert {7, 31, *options.get("keep", ())} <= set(found)


@pytest.mark.parametrize(
    "options",
    [
        {"n_features": 41},
        {"n_features": 2.5},
        {"min_features": 41},
        {"min_features": 4, "max_features": 3},
        {"max_features": 1, "keep": [0, 1]},
        {"population": 0},
        {"generations": "many"},
    ],
)
def test_impossible_settings_are_refused(options):
    with pytest.raises(InputError):
        chosen(planted(), **options)


def test_effort_folds_seed_and_variation_reach_the_search():
    data, quick = planted(), {"n_features": 4, "population": 6, "generations": 3}
    plain = fitted(data, **quick)
    assert len(plain.logbook_) == 4
    assert max(plain.logbook_.select("nevals")) <= 6
    for option in ({"cv": 3}, {"random_state": 1}):
        assert fitted(data, **quick | option).search_score_ != plain.search_score_
    frozen = fitted(data, variation=Variation(crossover_rate=0, mutation_rate=0), **quick)
    assert np.sum(frozen.logbook_.select("nevals")[1:]) == 0
