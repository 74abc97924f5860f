"""Settings and interrupted runs that were stored in version 1 of their formats."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from deap_depnet.data import Dataset, Fold, group_folds
from deap_depnet.estimators import Choices, Outcome
from deap_depnet.estimators.searches import Searches
from deap_depnet.evaluation.protocols import FoldState, fold_name
from deap_depnet.evaluation.results import FoldResult
from deap_depnet.runtime.store import Store
from deap_depnet.runtime.tasks import Saved
from deap_depnet.search.migration import scale_alike
from deap_depnet.study.settings import DENSE, EVOLVED, Settings

Tables = dict[str, Any]

# Two keys that tuned a rule which the default search no longer has, and that search's defaults,
# which suited networks that trained for far longer.
_REMOVED: Tables = {
    "compact": {
        "tolerance": None,
        "evidence": None,
        "population": 16,
        "generations": 6,
        "crossover_rate": 0.5,
        "space": {
            "learning_rates": [0.005, 0.01, 0.02],
            "dropouts": [0.0, 0.1, 0.25],
            "activations": ["sigmoid", "relu", "tanh"],
        },
    }
}
# Version 1 recorded defaults as if they had been asked for. These have changed since.
_OLD_DEFAULTS: Tables = {"scaling": "zscore"}


def migrate_settings(tables: Tables) -> Tables:
    return _without(tables, _REMOVED)


def restate_run(earlier: Tables) -> Tables:
    """What the command that began the run must have asked for."""
    tables: Any = {"outer_folds": None, "relative": False, "choose_sets": False} | _without(
        migrate_settings(earlier), _OLD_DEFAULTS
    )
    space = {"max_connections": None, "max_features": None} | tables["compact"]["space"]
    return tables | {"compact": tables["compact"] | {"space": space}}


def reuse_folds(data: Dataset, settings: Settings, store: Store) -> None:
    """Begin each fold with those of its version-1 results that today's methods would repeat."""
    nested = store.part("nested")
    if not store.has_version_1:
        return
    for number, fold in enumerate(group_folds(data, settings.outer_folds, settings.seed)):
        state = store.version_1(f"nested-fold{number}")
        if state is None or nested.load(fold_name(0, number)) is not None:
            continue
        if "result" in state:
            rows, facts = state["result"]["test"], state["result"]["methods"]
        else:
            rows = state["journal"]["rows"][1]
            facts = {key.removeprefix("predict "): own for key, own in state["journal"].items()}
        unchanged = _unchanged(data, fold, settings, store.version_1_identity()["scaling"])
        results = {name: _result(data, rows, facts[name]) for name in unchanged if name in facts}
        if np.array_equal(rows, fold.test):
            nested.save(fold_name(0, number), Saved(0, FoldState(results, Searches())))


def _unchanged(data: Dataset, fold: Fold, settings: Settings, scaling: Any) -> Iterator[str]:
    """The methods whose procedure is, for this fold, what it was."""
    if settings.compact.balance_classes:
        return
    train = data.take(fold.train)
    if scale_alike(train, data, "zscore", settings.scaling):
        yield from ("logistic regression", "extra trees")
    inner = [
        train.take(own.train) for own in group_folds(train, settings.inner_folds, settings.seed)
    ]
    if all(scale_alike(rows, data, scaling, settings.scaling) for rows in [train, *inner]):
        yield DENSE
        # The LDA fitness now counts a constant feature as noise.
        constant = not (np.fmax.reduce(train.X) > np.fmin.reduce(train.X)).all()
        if settings.preset == "papers" and not constant:
            yield EVOLVED


def _result(data: Dataset, rows: np.ndarray, facts: Tables) -> FoldResult:
    if "design" not in facts:
        return FoldResult(rows, facts["probabilities"], Choices(features=data.feature_names))
    design = facts["design"]

    def outcome(record: Tables) -> Outcome:
        kept = {name: record[name] for name in ("bits", "score", "evaluations", "logbook")}
        return Outcome(features=record.get("features", design["features"]), **kept)

    choices = Choices(
        features=data.select(facts["used"]).feature_names,
        importance=facts["importance"][facts["used"]].tolist(),
        selections=list(map(outcome, design["selections"])),
        structure=design["structure"] and outcome(design["structure"]),
        **{name: facts[name].tolist() for name in ("connections", "units", "epochs", "seconds")},
    )
    return FoldResult(rows, facts["probabilities"], choices)


def _without(tables: Tables, unwanted: Tables) -> Tables:
    """Leave out each key of `unwanted` if it has the value given there, or any value for None."""
    kept = {}
    for key, value in tables.items():
        if isinstance(value, dict):
            kept[key] = _without(value, unwanted.get(key) or {})
        elif key not in unwanted or unwanted[key] not in (None, value):
            kept[key] = value
    return kept
