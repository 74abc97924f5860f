"""Our methods against their peers, on the same held-out participants. See docs/quality.md."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from threadpoolctl import threadpool_limits

from deap_depnet import Dataset, synthetic_study
from deap_depnet.cli import experiment
from deap_depnet.cli.console import progress
from deap_depnet.errors import InputError
from deap_depnet.runtime.spreading import spread
from deap_depnet.runtime.store import Store

from public_tables import (
    OTHER_TABLES,
    OUTER_FOLDS,
    TUNING_TABLES,
    Problem,
    make_problem,
    read_table,
)
from quality import summary
from quality.checks import CHECKED_METHODS, checks_table, make_checks
from quality.methods import Method, jobs, methods_of
from quality.running import compute_missing, kept_results

SEEDS = (0, 1, 2)
# These need nothing from the `bench` extra.
QUICK_METHODS = (*CHECKED_METHODS, "SVM", "magnitude pruning", "mRMR * + SVM")


def load_tables(folder: Path | None, names: Sequence[str]) -> dict[str, Dataset]:
    if folder is None:
        if names:
            raise InputError("--table needs --data, the folder that holds the tables")
        return {"synthetic": synthetic_study(participants=8, informative=4, redundant=2, noise=10)}
    return {name: read_table(folder, name) for name in names or TUNING_TABLES + OTHER_TABLES}


def matching(methods: Mapping[str, Method], patterns: Sequence[str]) -> set[str]:
    found: set[str] = set()
    for pattern in patterns:
        names = {name for name in methods if fnmatchcase(name, pattern)}
        if not names:
            raise InputError(f"no method matches {pattern!r}; they are {'; '.join(methods)}")
        found |= names
    return found


def compute(
    tasks: Sequence[tuple[Problem, list[Method]]], folder: Path, threads: int | None
) -> None:
    """One task has a problem to itself, so no two write the same file."""
    with progress("Tables and seeds") as update, threadpool_limits(1):
        update(0, len(tasks))
        for done, _ in enumerate(spread(partial(compute_missing, folder), tasks, threads), start=1):
            update(done, len(tasks))


def main(
    data: Annotated[
        Path | None, typer.Option(help="The folder of tables. Without it, synthetic data is used.")
    ] = None,
    out: Annotated[
        Path, typer.Option(help="The folder for the results. Those already in it are reused.")
    ] = Path("runs/quality"),
    table: Annotated[
        list[str] | None, typer.Option(help="A table's name. Repeatable; by default all 13.")
    ] = None,
    seed: Annotated[
        list[int] | None, typer.Option(min=0, help="Repeatable; by default 0, 1 and 2.")
    ] = None,
    method: Annotated[
        list[str] | None, typer.Option(help="Compute only these, such as 'our*'. Repeatable.")
    ] = None,
    skip: Annotated[
        list[str] | None, typer.Option(help="Do not compute these; '*' only reports. Repeatable.")
    ] = None,
    checks: Annotated[bool, typer.Option(help="Also run the checks on generated tables.")] = True,
    threads: experiment.Threads = None,
    quick: experiment.Quick = False,
) -> None:
    """Compute the results that are missing, then write tables of all those that are kept."""
    all_jobs, folder = jobs(quick), out / "kept"
    methods = methods_of(all_jobs)
    wanted = matching(methods, method or (QUICK_METHODS if quick else ["*"]))
    wanted -= matching(methods, skip or [])
    seeds = sorted(set(seed or (SEEDS[:1] if quick else SEEDS)))
    problems = {
        name: [make_problem(name, dataset, own, 2 if quick else OUTER_FOLDS) for own in seeds]
        for name, dataset in load_tables(data, table or []).items()
    }
    folds, shuffles = (2, 1) if quick else (3, 4)
    trials = [check for own in seeds for check in make_checks(own, folds, shuffles) if checks]

    chosen = [methods[name] for name in methods if name in wanted]
    checked = [methods[name] for name in CHECKED_METHODS if name in wanted]
    tasks = [(problem, chosen) for own in problems.values() for problem in own]
    compute(tasks + [(check.problem, checked) for check in trials], folder, threads)

    scores = {
        name: {
            table_name: summary.score(own, results)
            for table_name, own in problems.items()
            if (results := kept_results(folder, own, one))
        }
        for name, one in methods.items()
    }
    names = list(problems)
    tables = {figure: summary.figure_table(scores, names, figure) for figure in summary.FIGURES}
    if trials:
        generated = [check.problem for check in trials]
        kept = {name: kept_results(folder, generated, methods[name]) for name in CHECKED_METHODS}
        tables["checks"] = checks_table(trials, {name: own for name, own in kept.items() if own})
    tables["jobs"] = summary.jobs_table(all_jobs, scores, names)
    run = experiment.Run(out, Store(out), synthetic=data is None, quick=quick)
    run.save_tables(tables)
    run.finish({"seeds": seeds, "scores": summary.figures(scores)})


if __name__ == "__main__":
    experiment.run_script(main)
