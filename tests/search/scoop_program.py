"""A user's program, which the tests start under `python -m scoop`."""

import json
import os
import sys
import time
from pathlib import Path

import scoop
from deap import algorithms, tools
from scoop import futures

from deap_depnet import evolve, feature_toolbox, structure_toolbox, synthetic_study


def broken_fitness(individual):
    return 1 / 0


def process_id(_):
    time.sleep(0.1)
    return os.getpid()


def slow_away_from_the_origin(individual):
    time.sleep(0.1 if scoop.IS_ORIGIN else 1.8)
    return sum(individual)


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
    toolbox.register("map", toolbox.evaluator.map)
    return json.loads(json.dumps([logbooks, toolbox.map(toolbox.evaluate, population)]))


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
    Path(sys.argv[1]).write_text(json.dumps(found))
