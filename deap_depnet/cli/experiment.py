"""The options and steps that every experiment script shares."""

from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from deap_depnet import __version__
from deap_depnet.cli.console import run_program, say
from deap_depnet.files import write_json

if TYPE_CHECKING:
    from deap_depnet.data import Dataset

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


def versions() -> dict[str, str]:
    libraries = ("deap", "numba", "numpy", "scikit-learn", "scoop", "torch")
    return {"deap_depnet": __version__} | {name: metadata.version(name) for name in libraries}


def finish(out: Path, result: dict[str, Any], synthetic: bool) -> None:
    """Write `result.json`. It comes last, so a folder that has one holds a finished run."""
    content = result | {"synthetic": synthetic, "versions": versions()}
    write_json(out / "result.json", "result", RESULT_VERSION, content)
    say(f"Finished. The results{' on synthetic data' if synthetic else ''} are in {out}")
