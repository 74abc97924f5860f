"""The `depnet` command's options. The work loads only once they are parsed, so help is instant."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from deap_depnet.cli.console import run_program
from deap_depnet.cli.experiment import Out, Quick, Threads
from deap_depnet.cli.table_options import TRAINING_ONLY, with_table_options

app = typer.Typer(
    help="Evolve a small network for a table with several rows per participant, and measure how "
    "accurate it is on a new participant.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _text(help_text: str, metavar: str) -> Any:
    return typer.Option(help=help_text, metavar=metavar)


def _count(help_text: str, minimum: int) -> Any:
    return typer.Option(help=help_text, min=minimum, metavar="N")


Files = Annotated[
    list[Path],
    typer.Argument(help="CSV, TSV or Excel files, joined row by row.", metavar="FILE..."),
]
Seed = Annotated[int | None, _count("Fixes every random choice. 0 by default.", 0)]
Run = Annotated[Path, typer.Argument(help="The results of a run.", metavar="DIR")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@app.command()
def demo(
    out: Out = Path("runs/demo"), seed: Seed = None, threads: Threads = None, quick: Quick = False
) -> None:
    """Do a whole run on synthetic data."""
    from deap_depnet.cli.run import run_demo

    run_demo(out, seed, threads, quick)


@app.command()
@with_table_options()
def inspect(files: Files, table: dict[str, Any], json: Json = False) -> None:
    """Show how a table is understood."""
    from deap_depnet.cli.inspect import inspect_table

    inspect_table(files, table, json)


@app.command()
@with_table_options()
def run(
    files: Files,
    out: Out,
    table: dict[str, Any],
    settings: Annotated[Path | None, _text("A TOML file. Options override it.", "FILE")] = None,
    preset: Annotated[str | None, _text("compact (the default) or papers.", "NAME")] = None,
    metric: Annotated[
        str | None, _text("What the verdict tests: auc (the default), accuracy, ...", "NAME")
    ] = None,
    search: Annotated[
        str | None, _text("features, structure, both (the default) or sets.", "WHAT")
    ] = None,
    max_connections: Annotated[int | None, _count("A tenth of the dense by default.", 1)] = None,
    max_features: Annotated[int | None, _count("No limit by default.", 1)] = None,
    population: Annotated[int | None, _count("Individuals in each search.", 2)] = None,
    generations: Annotated[int | None, _count("Generations in each search.", 0)] = None,
    permutations: Annotated[int | None, _count("Label shuffles, for a p-value.", 0)] = None,
    relative: Annotated[
        bool, typer.Option("--relative", help="Add each feature's z-score within its participant.")
    ] = False,
    device: Annotated[str | None, _text("cpu, or a PyTorch device such as cuda.", "NAME")] = None,
    seed: Seed = None,
    threads: Threads = None,
    quick: Quick = False,
) -> None:
    """Search, measure the accuracy on held-out participants, and save a report and a model."""
    from deap_depnet.cli.run import run_table

    size = {"population": population, "generations": generations}
    # Whole sets are chosen first, and then the usual search runs on their features.
    choose_sets, search = (True, None) if search == "sets" else (None, search)
    space = {"search": search, "max_connections": max_connections, "max_features": max_features}
    changes = {
        "preset": preset,
        "metric": metric,
        "relative": relative or None,
        "choose_sets": choose_sets,
        "seed": seed,
        "permutations": permutations,
        "device": device,
        "compact": size | {"space": space},
        "papers": {"selection": size, "structure": size},
    }
    run_table(files, table, settings, changes, out, threads, quick)


@app.command()
@with_table_options("label", *TRAINING_ONLY)
def predict(
    folder: Run,
    files: Files,
    table: dict[str, Any],
    out: Annotated[
        Path | None, _text("A new CSV file. Standard output by default.", "FILE")
    ] = None,
) -> None:
    """Predict each row's label, with probabilities. Columns are matched by name."""
    from deap_depnet.cli.predict import predict_table

    predict_table(folder, files, table, out)


@app.command()
def export(folder: Run, out: Annotated[Path, _text("A new ONNX file.", "FILE")]) -> None:
    """Write the model as ONNX, with its imputation and scaling inside."""
    from deap_depnet.cli.export import export_model

    export_model(folder, out)


@app.command()
@with_table_options(*TRAINING_ONLY)
def score(folder: Run, files: Files, table: dict[str, Any], json: Json = False) -> None:
    """Measure a run's model on an outside cohort whose labels are known."""
    from deap_depnet.cli.score import score_table

    score_table(folder, files, table, json)


@app.command(
    options_metavar="[SCOOP's options] SCRIPT|COMMAND [arguments]",
    context_settings={
        "allow_extra_args": True,
        "allow_interspersed_args": False,
        "ignore_unknown_options": True,
    },
)
def launch(context: typer.Context) -> None:
    """Run a script or a command on SCOOP's workers, privately.

    On one machine nothing listens beyond loopback, and anywhere only the run's own processes are
    heard. The exit status is the program's. For example:

    \b
      depnet launch -n 2 run trial.csv --label status --group subject --out runs/trial
      depnet launch --hostfile hosts my_search.py

    The options are those of `python -m scoop`, but for --rsh, --backend and -b. The usual ones:

    \b
      -n N             So many workers. By default one a core, or a SLURM task.
      --hostfile FILE  A line "NAME WORKERS" for each host, which ssh must know.
      --tunnel         Reach the other hosts through ssh alone.
    """
    from deap_depnet.cli.launch import launch_program

    commands = {own.callback.__name__ for own in app.registered_commands if own.callback}
    launch_program(context.args, commands - {"launch"})


def main() -> None:
    run_program(partial(app, prog_name="depnet"))
