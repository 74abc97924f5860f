"""Checkpoints that `evolve` wrote in version 1 of the format."""

from typing import Any

import numpy as np

from deap_depnet.data import Dataset, Scaler, Scaling
from deap_depnet.runtime.store import Identity, Store
from deap_depnet.search.evaluator import Cache
from deap_depnet.search.loop import Loop
from deap_depnet.search.snapshots import COUNTERS, Individuals, Log, Snapshot, unpack


def restate(earlier: Identity) -> Identity:
    """What both versions record alike. `snapshot` finds out whether the fitness is the same."""
    names: tuple[str, ...] = (
        "data",
        "engine",
        "device",
        "seed",
        "population",
        "start",
        "variation",
    )
    if "space" not in earlier:
        names += ("elite",)
    return {name: earlier[name] for name in names if name in earlier}


def snapshot(loop: Loop, store: Store) -> Snapshot | None:
    """The saved search, if there is one and today's toolbox would have come to the same."""
    state = store.version_1("evolution")
    if state is None or not _same_problem(loop.toolbox, store.version_1_identity()):
        return None
    population = _individuals(state["population"])
    if not _scores_alike(loop, population):
        return None
    cache, drawn = state["evaluator"], state["global_random"]
    return Snapshot(
        {name: state[name] for name in COUNTERS},
        population,
        _individuals(state["best"]),
        state["halloffame"] and _individuals(state["halloffame"]),
        _log(state["logbook"]),
        state["rng"],
        cache and Cache(cache["evaluations"], cache["keys"], cache["values"]),
        drawn and (drawn[0], tuple(drawn[1]), drawn[2]),
    )


def _scores_alike(loop: Loop, population: Individuals) -> bool:
    """Whether the stored individuals score what they did. The toolbox is left as it was."""
    toolbox = loop.toolbox
    ours = hasattr(toolbox, "evaluator")
    before = (toolbox.rng.bit_generator.state, toolbox.evaluator.state()) if ours else None
    individuals = unpack(loop, population)
    scores = list(toolbox.map(toolbox.evaluate, individuals))
    if before:
        toolbox.rng.bit_generator.state = before[0]
        toolbox.evaluator.restore(before[1])
    return np.allclose(scores, [one.fitness.values for one in individuals], rtol=1e-6, atol=0)


def scale_alike(train: Dataset, rows: Dataset, first: Scaling, second: Scaling) -> bool:
    """Whether two scalings, fitted on `train`, give the same for `rows`, as on clean data."""
    scalers = (Scaler.of(train, scaling) for scaling in (first, second))
    one, other = (scaler.transform(rows.X, rows.groups) for scaler in scalers)
    return np.array_equal(one, other)


def _same_problem(toolbox: Any, earlier: Identity) -> bool:
    if "data" not in earlier:
        return True  # the user's own toolbox
    if "space" in earlier:
        return False  # the default search of that version
    bounds, trainer = toolbox.evaluator.bounds, toolbox.trainer
    return (
        scale_alike(trainer.data, trainer.data, earlier["scaling"], trainer.scaling)
        and earlier.get("features", earlier.get("connections")) == [bounds.minimum, bounds.maximum]
        and np.array_equal(earlier["keep"], bounds.keep)
    )


def _individuals(packed: dict[str, np.ndarray]) -> Individuals:
    fitnesses = [
        {"wvalues": tuple(values)} | ({} if np.isnan(crowding) else {"crowding_dist": crowding})
        for values, crowding in zip(packed["wvalues"].tolist(), packed["crowding"], strict=True)
    ]
    return Individuals(packed["bits"], [{}] * len(fitnesses), fitnesses)


def _log(packed: dict[str, Any]) -> Log:
    chapters = {name: _log(chapter) for name, chapter in packed["chapters"].items()}
    return Log(packed["header"], packed["entries"], chapters)
