"""The options and steps that every experiment script shares."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from deap_depnet import __version__
from deap_depnet.cli.console import (
    AlreadyFinished,
    progress,
    run_program,
    say,
    warn_of_idle_workers,
)
from deap_depnet.files import write_json

if TYPE_CHECKING:
    from deap_depnet.data import Dataset
    from deap_depnet.evaluation import Evaluation
    from deap_depnet.evaluation.method import Method
    from deap_depnet.report.tables import Table
    from deap_depnet.search.tasks import Runner

RESULT_VERSION = 1

Data = Annotated[
    Path | None, typer.Option(help="The study's folder. Without it, synthetic data is used.")
]
Out = Annotated[Path, typer.Option(help="A new folder for the results, or one to resume.")]
Seed = Annotated[int, typer.Option(min=0, help="Fixes every random choice.")]
Quick = Annotated[bool, typer.Option("--quick", help="A much smaller run, for a first look.")]
Threads = Annotated[
    int | None, typer.Option(min=1, help="Every core by default. Ignored under SCOOP.")
]


def run_script(main: Callable[..., None]) -> None:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(main)
    run_program(app)


def study_or_synthetic(folder: Path | None) -> "Dataset":
    from deap_depnet.data import load, synthetic_study
    from deap_depnet.errors import InputError

    if folder is not None and not folder.is_dir():
        raise InputError(f"there is no folder {folder}; --data takes the study's folder")
    data = synthetic_study() if folder is None else load(folder)
    say(f"Data: {data.summary()}.")
    return data


@contextmanager
def experiment_runner(
    out: Path, settings: dict[str, Any], threads: int | None
) -> Iterator["Runner"]:
    """Claim the folder, and give a runner that saves its tasks there."""
    from deap_depnet.search.checkpoints import open_run
    from deap_depnet.search.tasks import Runner

    with open_run(out, settings) as folder:
        if (out / "result.json").exists():
            raise AlreadyFinished(f"This run has already finished. Its results are in {out}")
        yield Runner(threads, folder)


def both_protocols(
    data: "Dataset", methods: Mapping[str, "Method"], seed: int, runner: "Runner"
) -> tuple[dict[str, "Evaluation"], dict[str, "Evaluation"], dict[str, float]]:
    """The published and the nested evaluations, and the seconds that each took in this run."""
    from deap_depnet.evaluation import evaluate

    found, seconds = {}, {}
    for protocol in ("published", "nested"):
        started = time.monotonic()
        with progress(f"{protocol.capitalize()} protocol") as update:
            found[protocol] = evaluate(
                data, methods, protocol, seed=seed, runner=replace(runner, progress=update)
            )
        seconds[protocol] = time.monotonic() - started
    return found["published"], found["nested"], seconds


def save_tables(out: Path, tables: Mapping[str, "Table"], synthetic: bool) -> None:
    for name, table in tables.items():
        table.save(out / name, synthetic)
    say(f"\n{(out / list(tables)[-1]).with_suffix('.md').read_text(encoding='utf-8')}")


def versions() -> dict[str, str]:
    libraries = ("deap", "numba", "numpy", "scikit-learn", "scoop", "torch")
    return {"deap_depnet": __version__} | {name: metadata.version(name) for name in libraries}


def finish(out: Path, result: dict[str, Any], synthetic: bool, workers: int = 0) -> None:
    """Write `result.json`. It comes last, so a folder that has one holds a finished run."""
    warn_of_idle_workers(workers)
    if workers:
        say(f"Workers that evaluated: {workers}.")
    content = result | {"synthetic": synthetic, "versions": versions()}
    write_json(out / "result.json", "result", RESULT_VERSION, content)
    say(f"Finished. The results{' on synthetic data' if synthetic else ''} are in {out}")
