"""Is a new DEAP algorithm any good? Copy this file, and add yours to ALGORITHMS.

Each algorithm selects features from the same number of scored individuals. It is run anew in
every fold, and its winner's network is tested on the participants that it never saw.

    depnet launch -n 2 experiments/compare_algorithms.py --out runs/algorithms

It also runs under plain `python -m scoop`, or on threads with no launcher.
"""

from functools import partial
from pathlib import Path
from typing import Any, Final

import numpy as np
from deap import base, tools

from deap_depnet import Chromosome, evolve, feature_toolbox
from deap_depnet.cli import experiment
from deap_depnet.estimators import ToolboxClassifier
from deap_depnet.evaluation import compare
from deap_depnet.report.tables import Table, percent_interval
from deap_depnet.search import GUO_FEATURES, ZHANG_FEATURES, Variation

POPULATION, GENERATIONS = 30, 40
MAX_FEATURES = 8
FITNESS: Final = "multivariate_lda"


def genetic(toolbox: base.Toolbox, generations: int) -> Any:
    """The toolbox's own operators. The first population is one of the generations."""
    return evolve(toolbox, POPULATION, generations - 1, elite=0).best


def pbil(toolbox: base.Toolbox, generations: int, learning_rate: float = 0.1) -> Any:
    """Population-based incremental learning: move each bit's chance toward the best draws."""
    length, best = len(toolbox.layout), tools.HallOfFame(1)
    chances = np.full(length, MAX_FEATURES / length)
    for _ in range(generations):
        drawn = [Chromosome(toolbox.rng.random(length) < chances) for _ in range(POPULATION)]
        for individual, values in zip(drawn, toolbox.map(toolbox.evaluate, drawn), strict=True):
            individual.fitness.values = values
        best.update(drawn)
        chances += learning_rate * (np.mean(tools.selBest(drawn, 3), axis=0) - chances)
    return best[0]


def random_search(toolbox: base.Toolbox, generations: int) -> Any:
    return evolve(toolbox, POPULATION * generations, generations=0).best


ALGORITHMS = {
    "Guo's GA": (genetic, GUO_FEATURES),
    "Zhang's GA": (genetic, ZHANG_FEATURES),
    "PBIL": (pbil, Variation()),
    "random search": (random_search, Variation()),
}


def main(
    data: experiment.Data = None,
    out: experiment.Out = Path("runs/algorithms"),
    seed: experiment.Seed = 0,
    threads: experiment.Threads = None,
    quick: experiment.Quick = False,
) -> None:
    """Compare feature searches with random search, on held-out participants."""
    study, generations = experiment.study_or_synthetic(data), 5 if quick else GENERATIONS
    toolbox = partial(feature_toolbox, fitness=FITNESS, max_features=MAX_FEATURES, folds=3)
    methods = {
        name: ToolboxClassifier(
            partial(toolbox, variation=variation), partial(algorithm, generations=generations)
        )
        for name, (algorithm, variation) in ALGORITHMS.items()
    }
    identity = {"data": study, "methods": methods, "seed": seed}
    with experiment.begin(out, identity, threads, synthetic=study.synthetic, quick=quick) as run:
        found = run.evaluate(study, methods, seed=seed)
        accuracies = {name: own.metric("accuracy") for name, own in found.items()}
        control = found["random search"]
        gains = {name: compare(own, control) for name, own in found.items() if own is not control}
        rows = [
            [name, percent_interval(own), percent_interval(gains[name]) if name in gains else ""]
            for name, own in accuracies.items()
        ]
        title = f"Held-out accuracy (%) after {POPULATION * generations:,} individuals each"
        header = ["algorithm", "accuracy [95%]", "lead over random search [95%, paired]"]
        run.save_tables({"algorithms": Table(title, header, rows)})
        run.finish({"accuracy": accuracies, "lead": gains})


if __name__ == "__main__":
    experiment.run_script(main)
