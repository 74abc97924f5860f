"""The default search against its peers, nested, on the same folds."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from deap_depnet import Dataset, synthetic_study
from deap_depnet.cli import experiment
from deap_depnet.cli.console import progress
from deap_depnet.evaluation import (
    CompactSearch,
    Evaluation,
    RandomMask,
    compare,
    evaluate,
    evaluate_shuffled,
)
from deap_depnet.evaluation.method import Method
from deap_depnet.evaluation.settings import EVOLVED, Settings
from deap_depnet.networks import Architecture
from deap_depnet.report.tables import Table
from deap_depnet.search.tasks import Runner

from peers.models import MagnitudePruning, TimedSelection, forward_selection, genetic_opt
from public_tables import TABLES, load_table

Runs = list[dict[str, Evaluation]]
# The depression data is at chance for every method, so it is shown but not averaged.
NOT_AVERAGED = "depression"


def methods(data: Dataset, settings: Settings, selectors: bool) -> dict[str, Method]:
    ours, search = settings.pipeline(data), settings.compact
    dense = replace(ours, structure=None)
    found: dict[str, Method] = {
        EVOLVED: ours,
        "ours, never leaving the reference": replace(
            ours, structure=replace(search, evidence=math.inf)
        ),
        "ours, always following the search": replace(
            ours, structure=replace(search, evidence=-math.inf)
        ),
        **settings.baselines(),
        "magnitude pruning": replace(dense, structure=MagnitudePruning(search)),
        "random mask": replace(dense, structure=RandomMask(search)),
    }
    if selectors:
        found["sklearn-genetic-opt"] = TimedSelection(genetic_opt, ours, dense)
        found["forward selection"] = TimedSelection(forward_selection, ours, dense)
    return found


def summarise(runs: Runs) -> dict[str, Any]:
    ours, data = [run[EVOLVED] for run in runs], runs[0][EVOLVED].data
    dense = Architecture(data.X.shape[1], (100, 50), len(data.classes)).connections
    folds = [fold for one in ours for fold in one.folds]
    return {
        "accuracy": {name: np.mean([run[name].accuracy for run in runs]) for name in runs[0]},
        "gain": {name: compare(ours, [run[name] for run in runs]) for name in runs[0]},
        "connections": np.mean([fold["connections"] for fold in folds]) / dense,
        "features": np.mean([fold["used"] for fold in folds]),
        "left the reference": np.mean(
            [not f["design"]["structure"]["is_reference"] for f in folds]
        ),
    }


def accuracy_table(found: dict[str, Any], seeds: int) -> Table:
    averaged = [table for name, table in found.items() if name != NOT_AVERAGED]
    rows = []
    for method in averaged[0]["accuracy"]:
        accuracies = [table["accuracy"][method] for table in found.values()]
        mean = np.mean([table["accuracy"][method] for table in averaged])
        gains = np.array([table["gain"][method] for table in averaged])
        # The tables are independent, so the half-widths of their intervals add in squares.
        margin = np.linalg.norm(gains[:, 2] - gains[:, 1]) / 2 / len(gains)
        lead = f"{100 * gains[:, 0].mean():+.1f} ± {100 * margin:.1f}" if method != EVOLVED else ""
        rows.append([method, *(f"{100 * share:.1f}" for share in [*accuracies, mean]), lead])
    for fact in ("connections", "features", "left the reference"):
        shares = [table[fact] for table in found.values()] + [np.mean([t[fact] for t in averaged])]
        rows.append([f"ours: {fact} (%)", *(f"{100 * share:.1f}" for share in shares), ""])
    return Table(
        f"Nested accuracy (%) over {seeds} seed(s). The mean leaves out {NOT_AVERAGED}",
        ["method", *found, "mean", "our lead, 95% interval"],
        rows,
    )


def sanity_checks(
    settings: Settings, seeds: range, shuffles: int, runner: Runner
) -> dict[str, Any]:
    """Are the planted features found, and do shuffled labels give chance?"""
    planted, noise = [], []
    for seed in seeds:
        data = synthetic_study(seed=seed)
        ours = {EVOLVED: settings.pipeline(data)}
        with progress(f"Planted features, seed {seed}") as update:
            found = evaluate(data, ours, seed=seed, runner=runner.part(f"planted{seed}", update))
        for fold in found[EVOLVED].folds:
            chosen = set(np.array(data.feature_names)[fold["used"]])
            twins = zip(
                data.feature_sets["informative"], data.feature_sets["redundant"], strict=True
            )
            planted.append(np.mean([bool(chosen & set(pair)) for pair in twins]))
            noise.append(np.mean([name in chosen for name in data.feature_sets["noise"]]))
    with progress("Shuffled labels") as update:
        part = runner.part("shuffled", update)
        runs = evaluate_shuffled(data, ours, shuffles, folds=3, seed=seeds[0], runner=part)
    return {
        "planted features or their twins chosen": np.mean(planted),
        "noise features chosen": np.mean(noise),
        f"accuracy over {shuffles} label shuffles": np.mean([r[EVOLVED].accuracy for r in runs]),
    }


def main(
    data: Annotated[
        Path | None, typer.Option(help="The folder of public tables. Else synthetic data is used.")
    ] = None,
    out: experiment.Out = Path("runs/quality"),
    selectors: Annotated[bool, typer.Option(help="Include the feature-selection peers.")] = True,
    seed: experiment.Seed = 0,
    threads: experiment.Threads = None,
    quick: experiment.Quick = False,
) -> None:
    """Score the default search and every peer on the same outer folds, over three seeds."""
    settings = (
        Settings(compact=CompactSearch(population=4, generations=1, epochs=30))
        if quick
        else Settings()
    )
    seeds = range(seed, seed + (1 if quick else 3))
    tables = {"synthetic": synthetic_study(participants=4 if quick else 12)}
    if data is not None:
        tables = {name: load_table(data, name) for name in TABLES}
    identity = {name: table.digest() for name, table in tables.items()}
    identity_of_run = {"data": identity, "seed": seed, "quick": quick, "selectors": selectors}
    with experiment.experiment_runner(out, identity_of_run, threads) as runner:
        checks = sanity_checks(settings, seeds, 2 if quick else 20, runner)
        found = {}
        for name, table in tables.items():
            runs = []
            for own in seeds:
                with progress(f"{name}, seed {own}") as update:
                    part = runner.part(f"{name}{own}", update)
                    runs.append(
                        evaluate(table, methods(table, settings, selectors), seed=own, runner=part)
                    )
            found[name] = summarise(runs)
        rows = [[check, f"{100 * share:.1f}"] for check, share in checks.items()]
        written = {
            "checks": Table("On the synthetic study", ["check", "%"], rows),
            "accuracy": accuracy_table(found, len(seeds)),
        }
        experiment.save_tables(out, written, data is None)
        experiment.finish(
            out, {"tables": found, "checks": checks}, data is None, len(runner.workers)
        )


if __name__ == "__main__":
    experiment.run_script(main)
