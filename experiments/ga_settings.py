"""How the GA's own settings change the search score, at an equal number of individuals scored."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from deap_depnet import Dataset, evolve, feature_toolbox, structure_toolbox
from deap_depnet.cli import experiment
from deap_depnet.cli.console import progress
from deap_depnet.report.figures import BLUE, GREY, new_figure
from deap_depnet.report.tables import Table
from deap_depnet.runtime.tasks import Step, run_tasks
from deap_depnet.search import GUO_STRUCTURE, Variation

PROBLEMS = {"connections": "inverse loss", "16 features": "LDA ratio"}


def variants(budget: int) -> dict[str, tuple[int, Variation]]:
    """Each differs from the first in one way. A larger population gets fewer generations."""
    size = budget // 20
    fixed = replace(GUO_STRUCTURE, crossover_rate=GUO_STRUCTURE.k2, mutation_rate=GUO_STRUCTURE.k4)
    return {
        f"Guo's operators, {size} × 20 generations": (size, GUO_STRUCTURE),
        f"{budget // 50} × 50 generations": (budget // 50, GUO_STRUCTURE),
        f"{budget // 5} × 5 generations": (budget // 5, GUO_STRUCTURE),
        "roulette": (size, replace(GUO_STRUCTURE, selection="roulette")),
        "stochastic universal sampling": (size, replace(GUO_STRUCTURE, selection="sus")),
        "uniform crossover": (size, replace(GUO_STRUCTURE, crossover="uniform")),
        "no crossover": (size, replace(GUO_STRUCTURE, crossover_rate=0)),
        "fixed rates (k2, k4)": (size, fixed),
        "random search": (budget, GUO_STRUCTURE),
    }


def search(
    problem: str,
    size: int,
    variation: Variation,
    budget: int,
    seed: int,
    data: Dataset,
    saved: None,
) -> Iterator[Step]:
    if problem == "connections":
        toolbox = structure_toolbox(data, variation=variation, scaling="zscore", seed=seed)
    else:
        toolbox = feature_toolbox(
            data, min_features=16, max_features=16, variation=variation, scaling="zscore", seed=seed
        )
    run = evolve(toolbox, size, budget // size - 1, elite=0)
    yield Step(1, lambda: {"score": run.best.fitness.values[0], "distinct": run.evaluations})


def main(
    data: experiment.Data = None,
    out: experiment.Out = Path("runs/ga_settings"),
    seed: experiment.Seed = 0,
    threads: experiment.Threads = None,
    quick: experiment.Quick = False,
) -> None:
    """Compare population, generations, selection, crossover and rates with random search."""
    study, budget = experiment.study_or_synthetic(data), 100 if quick else 1000
    seeds, compared = range(seed, seed + (2 if quick else 5)), variants(budget)
    settings = {"experiment": "ga_settings", "data": study.digest(), "seed": seed, "quick": quick}
    identity = settings | {"variants": compared}
    with experiment.begin(out, identity, threads, synthetic=study.synthetic, quick=quick) as run:
        tasks = {
            f"{problem[0]}{k}-{own}": partial(search, problem, *variant, budget, own)
            for problem in PROBLEMS
            for k, variant in enumerate(compared.values())
            for own in seeds
        }
        with progress("Searching") as update:
            done = run_tasks(tasks, study, run.store, update).values()
        shape = len(PROBLEMS), len(compared), len(seeds)
        scores, distinct = (np.reshape([r[k] for r in done], shape) for k in ("score", "distinct"))
        # Seeds also draw the initial weights, so each is compared with its own random search.
        gains = 100 * (scores / scores[:, -1:] - 1)

        figure, panels = new_figure(10, 4, 1, 2, sharey=True)
        for panel, (problem, score), own in zip(panels, PROBLEMS.items(), gains, strict=True):
            panel.plot(own, np.arange(len(own)), ".", color=GREY)
            panel.plot(own.mean(axis=1), np.arange(len(own)), "o", color=BLUE)
            panel.set(title=problem, xlabel=f"{score} over random search (%)")
        panels[0].set_yticks(range(len(compared)), list(compared))
        panels[0].invert_yaxis()
        figure.suptitle("Search score, not accuracy: each seed and the mean")
        run.save_figures({"settings": figure})

        def cell(p: int, k: int) -> str:
            error = gains[p, k].std(ddof=1) / len(seeds) ** 0.5
            return f"{gains[p, k].mean():.2f} ± {error:.2f} ({distinct[p, k].mean():.0f})"

        table = Table(
            f"Best search score over random search (%) after {budget:,} individuals: mean ± "
            f"standard error of {len(seeds)} seeds (distinct chromosomes)",
            ["settings", *PROBLEMS],
            [[name, cell(0, k), cell(1, k)] for k, name in enumerate(compared)],
        )
        run.save_tables({"settings": table})
        found: dict[str, Any] = {
            problem: dict(zip(compared, own, strict=True))
            for problem, own in zip(PROBLEMS, scores, strict=True)
        }
        run.finish(settings | {"scores": found})


if __name__ == "__main__":
    experiment.run_script(main)
