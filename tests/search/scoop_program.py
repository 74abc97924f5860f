"""A user's program, which the tests start under `python -m scoop`."""

import json
import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import scoop
from deap import algorithms, tools
from scoop import futures
from sklearn.dummy import DummyClassifier

from deap_depnet import evolve, feature_toolbox, structure_toolbox, synthetic_study
from deap_depnet.estimators import Pipeline, StructureSearch, ToolboxClassifier
from deap_depnet.evaluation import evaluate
from deap_depnet.runtime import store

if scoop.IS_RUNNING:
    store.SAVE_EVERY_SECONDS = 0


def broken_fitness(individual):
    return 1 / 0


def process_id(_):
    time.sleep(0.1)
    return os.getpid()


def slow_away_from_the_origin(individual):
    time.sleep(0.1 if scoop.IS_ORIGIN else 1.8)
    return sum(individual)


def own_module(inputs, outputs):
    from torch import nn

    return nn.Sequential(nn.Linear(inputs, 4), nn.Dropout(0.3), nn.Linear(4, outputs))


def module_scores():
    toolbox = structure_toolbox(synthetic_study(), module=own_module, folds=2)
    return [value for (value,) in toolbox.map(toolbox.evaluate, toolbox.population(n=12))]


def searches(map_function=None):
    """The large table is shared once, and the small one travels with each task."""
    logbooks = []
    for rows_per_class in (4, 40):
        toolbox = structure_toolbox(synthetic_study(rows_per_class=rows_per_class), (4,))
        if map_function:
            toolbox.register("map", map_function)
        run = evolve(toolbox, 10, 2)
        population, _ = algorithms.eaSimple(run.population, toolbox, 1, 1, 2, verbose=False)
        logbooks.append([list(run.logbook), [one.fitness.values for one in population]])
    toolbox.decorate("evaluate", tools.DeltaPenalty(lambda one: sum(one) < 178, 0))
    penalised = [one.fitness.values for one in evolve(toolbox, population, 1).population]
    return json.loads(json.dumps([logbooks, penalised]))


class Slow(DummyClassifier):
    """Long enough away from the origin for SCOOP to think the task lost. Each fit leaves a file."""

    def fit(self, X, y):
        tempfile.mkstemp(dir=os.environ["FITS"])
        time.sleep(0.5 if scoop.IS_ORIGIN else 4)
        return super().fit(X, y)


def evaluations():
    """A stock algorithm that draws from `random`, and our own search, which pauses all the time."""
    methods = {
        "stock": ToolboxClassifier(partial(structure_toolbox, hidden=(4,), folds=2), stock),
        "ours": Pipeline(hidden=(4,), structure=StructureSearch(population=6, generations=3)),
    }
    found = evaluate(synthetic_study(participants=4, noise=4), methods, threads=1)
    return {name: own.probabilities.tolist() for name, own in found.items()}


def stock(toolbox):
    toolbox.register("mutate", tools.mutFlipBit, indpb=0.1)
    population, _ = algorithms.eaSimple(
        toolbox.population(n=6), toolbox, 0.5, 0.5, 3, verbose=False
    )
    return tools.selBest(population, 1)[0]


if __name__ == "__main__":
    while len(set(futures.map(process_id, range(8)))) < 2:
        pass
    found = {"ours": searches(), "scoops": searches(futures.map)}
    try:
        evolve(feature_toolbox(synthetic_study(), broken_fitness), 8, 1)
    except ZeroDivisionError as error:
        found["traceback"] = error.__notes__[0]
    slow = feature_toolbox(synthetic_study(), slow_away_from_the_origin)
    found["slow tasks finished"] = len(slow.map(slow.evaluate, slow.population(n=8)))
    found["evaluations"], found["own module"] = evaluations(), module_scores()
    evaluate(synthetic_study(participants=3), {"slow": Slow()})
    Path(sys.argv[1]).write_text(json.dumps(found))
