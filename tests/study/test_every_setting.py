"""Every key of a settings file is run, and must change what a fit gives."""

import numpy as np
import pytest

from deap_depnet import InputError, synthetic_study
from deap_depnet.evaluation import evaluate
from deap_depnet.study.settings import DENSE, Settings
from deap_depnet.validation import Checked, updated

BY_LOSS, BY_ACCURACY = {"stopping": "validation_loss"}, {"stopping": "training_accuracy"}
# For each key: another value, and the keys beside it that it needs in order to matter.
TRAINING = {
    "epochs": (9, {}),
    "learning_rate": (0.003, {}),
    "weight_decay": (0.3, {}),
    "dropout": (0.3, {}),
    "balance_classes": (True, {}),
    "stopping": ("training_accuracy", {"check_every": 1, "stopping": "never"}),
    "patience": (1, BY_LOSS | {"learning_rate": 1.0}),
    "check_every": (1, BY_ACCURACY),
    "min_gain": (1.0, BY_ACCURACY | {"check_every": 2}),
}
ADAPTIVE = {"crossover_rate": "adaptive", "mutation_rate": "adaptive"}
VARIATION = {
    "density": (0.2, {}),
    "selection": ("sus", {}),
    "crossover": ("one_point", {"crossover": "uniform", "density": 0.5}),
    "mutation": ("bit_flip", {"mutation": "uniform", "mutation_rate": 0.3}),
    "crossover_rate": (0.0, {}),
    "mutation_rate": (0.4, {}),
    "k1": (0.0, ADAPTIVE | {"k1": 1.0}),
    "k2": (0.0, ADAPTIVE | {"selection": "sus"}),
    "k3": (1.0, ADAPTIVE),
    "k4": (1.0, ADAPTIVE),
}
SIZES = {"population": (7, {}), "generations": (1, {}), "elite": (2, {})}
BY_NETWORK = {"fitness": "inverse_loss"}
PAPERS = {"preset": "papers"}


def within(table, keys, beside=None):
    """The `keys` of a table, with what they need `beside` it, by their full names."""
    return {
        f"{table}.{key}": (value, (beside or {}) | {f"{table}.{k}": v for k, v in needs.items()})
        for key, (value, needs) in keys.items()
    }


CHANGES = {
    "preset": ("papers", {}),
    "inner_folds": (2, {}),
    "scaling": ("participant", {}),
    "engine": ("torch", {}),
    **within(
        "compact",
        {
            "population": (9, {}),
            "generations": (0, {}),
            "epochs": (30, {}),
            "balance_classes": (True, {}),
            "crossover_rate": (0.0, {}),
            "mutation_scale": (0.0, {}),
        },
    ),
    **within(
        "compact.space",
        {
            "search": ("structure", {}),
            "hidden": ([5], {}),
            "max_connections": (30, {}),
            "max_features": (3, {}),
            "cross_layer": (False, {}),
            "learning_rates": ([0.1], {}),
            "weight_decays": ([0.5], {}),
            "dropouts": ([0.6], {}),
            "activations": (["sigmoid"], {}),
        },
    ),
    **within("dense", TRAINING),
    **within("papers.training", TRAINING, PAPERS | {"papers.training.stopping": "never"}),
    **within("papers.selection.variation", VARIATION, PAPERS),
    **within(
        "papers.selection.training", TRAINING, PAPERS | {"papers.selection.fitness": "inverse_loss"}
    ),
    **within(
        "papers.selection",
        SIZES
        | {
            "among": ("PD", {}),
            "fitness": ("multivariate_lda", {}),
            "min_features": (2, {}),
            "max_features": (2, {}),
            "keep": (["noise_0"], {}),
            "hidden": ([3], BY_NETWORK),
            "activations": ("tanh", BY_NETWORK),
            "epochs": (2, BY_NETWORK),
        },
        PAPERS,
    ),
    **within("papers.structure.variation", VARIATION, PAPERS),
    **within(
        "papers.structure.training", TRAINING, PAPERS | {"papers.structure.training.epochs": 30}
    ),
    **within(
        "papers.structure",
        SIZES
        | {
            "fitness": ("accuracy", {}),
            "epochs": (2, {}),
            "min_connections": (60, {}),
            "max_connections": (9, {}),
        },
        PAPERS,
    ),
}
# These shape a whole run, and the command's tests run them.
OF_THE_RUN = {"metric", "seed", "permutations", "outer_folds", "relative", "choose_sets", "device"}
OF_THE_RUN |= {"panel_sizes"}
# A file cannot give a function, and weights are only for one.
FOR_FUNCTIONS = {"papers.selection.module", "papers.selection.weights", "papers.structure.weights"}

SMALL = {
    "compact.population": 6,
    "compact.generations": 2,
    "compact.epochs": 20,
    "compact.space.hidden": [8, 4],
    "compact.space.search": "both",
    "dense.epochs": 30,
    "papers.training.epochs": 30,
    "papers.selection.population": 12,
    "papers.selection.generations": 3,
    "papers.selection.training.epochs": 30,
    "papers.selection.hidden": [4],
    "papers.structure.population": 12,
    "papers.structure.generations": 3,
}


@pytest.fixture(scope="module")
def uneven():
    data = synthetic_study(participants=5, classes=3, informative=3, redundant=1, noise=6)
    return data.take(np.flatnonzero((data.codes > 0) | (np.arange(len(data)) % 2 == 0)))


def settings_with(changes):
    tables = {}
    for name, value in (SMALL | changes).items():
        *path, key = name.split(".")
        table = tables
        for part in path:
            table = table.setdefault(part, {})
        table[key] = value
    return updated(Settings(), tables)


def fitted(data, changes, dense):
    """The predictions for one participant, and the course of each search."""
    settings = settings_with(changes)
    method = settings.baselines(data)[DENSE] if dense else settings.pipeline(data)
    held_out = data.groups == data.groups[0]
    fold = np.flatnonzero(~held_out), np.flatnonzero(held_out)
    (result,) = evaluate(data, {"it": method}, folds=[fold], threads=1)["it"].folds
    searches = filter(None, [*result.choices.selections, result.choices.structure])
    logbooks = [column.tolist() for search in searches for column in search.logbook.values()]
    return result.estimates.tolist(), logbooks


@pytest.mark.parametrize("name", CHANGES)
def test_it_changes_the_fit(uneven, name):
    (value, needs), dense = CHANGES[name], name.startswith("dense.")
    assert fitted(uneven, needs | {name: value}, dense) != fitted(uneven, needs, dense)


def keys(settings, prefix=""):
    for key, value in vars(settings).items():
        if isinstance(value, Checked):
            yield from keys(value, f"{prefix}{key}.")
        elif key != "seed" or not prefix:
            yield prefix + key


def test_no_key_is_left_out():
    assert set(keys(Settings())) == set(CHANGES) | OF_THE_RUN | FOR_FUNCTIONS


@pytest.mark.parametrize("name", sorted(keys(Settings())))
def test_a_wrong_type_is_a_one_line_error(uneven, name):
    for wrong in ([[1], [1, 2]], {"a": 1}, float("nan")):
        with pytest.raises(InputError) as caught:
            settings_with({name: wrong}).require_fit_for(uneven)
        assert "\n" not in str(caught.value)
