"""The `depnet` command's options. The work loads only once they are parsed, so help is instant."""

from pathlib import Path
from typing import Annotated, Any

import typer

from deap_depnet.cli.console import run_program
from deap_depnet.cli.experiment import Out, Quick, Threads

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
Label = Annotated[str | None, _text("The column to predict.", "COL")]
Group = Annotated[str | None, _text("The column that names each row's participant.", "COL")]
Pattern = Annotated[str | None, _text("Picks the participant out of that column.", "REGEX")]
Independent = Annotated[
    bool, typer.Option("--independent-rows", help="No two rows share a participant.")
]
Drop = Annotated[list[str] | None, _text("A column to leave out. Repeatable.", "COL")]
NoHeader = Annotated[bool, typer.Option("--no-header", help="Columns are then named 0, 1, ...")]
Sheet = Annotated[str | None, _text("The workbook's sheet, if it has several.", "NAME")]
Encoding = Annotated[str | None, _text("Of a text file, if it is not UTF-8.", "NAME")]
Decimal = Annotated[str | None, _text("The decimal mark, where the file leaves doubt.", ".|,")]
KeepCase = Annotated[
    bool, typer.Option("--keep-case", help="Letter case tells labels and participants apart.")
]
Seed = Annotated[int | None, _count("Fixes every random choice. 0 by default.", 0)]

_TABLE_OPTIONS = [
    "label",
    "group",
    "group_pattern",
    "independent_rows",
    "drop",
    "sheet",
    "encoding",
    "decimal",
    "keep_case",
]


def _table_options(context: typer.Context) -> dict[str, Any]:
    """Those that were given, so that the rest can come from a settings file."""
    given = {name: value for name in _TABLE_OPTIONS if (value := context.params.get(name))}
    return given | ({"header": False} if context.params["no_header"] else {})


@app.command()
def demo(
    out: Out = Path("runs/demo"), seed: Seed = None, threads: Threads = None, quick: Quick = False
) -> None:
    """Do a whole run on synthetic data."""
    from deap_depnet.cli.run import run_demo

    run_demo(out, seed, threads, quick)


@app.command()
def inspect(
    context: typer.Context,
    files: Files,
    label: Label = None,
    group: Group = None,
    group_pattern: Pattern = None,
    independent_rows: Independent = False,
    drop: Drop = None,
    no_header: NoHeader = False,
    sheet: Sheet = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    keep_case: KeepCase = False,
    json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show how a table is understood."""
    from deap_depnet.cli.inspect import inspect_table

    inspect_table(files, _table_options(context), json)


@app.command()
def run(
    context: typer.Context,
    files: Files,
    out: Out,
    label: Label = None,
    group: Group = None,
    group_pattern: Pattern = None,
    independent_rows: Independent = False,
    drop: Drop = None,
    no_header: NoHeader = False,
    sheet: Sheet = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    keep_case: KeepCase = False,
    trust: Annotated[
        list[str] | None, _text("A real feature that looks like the label.", "COL")
    ] = None,
    settings: Annotated[Path | None, _text("A TOML file. Options override it.", "FILE")] = None,
    preset: Annotated[str | None, _text("compact (the default) or papers.", "NAME")] = None,
    search: Annotated[
        str | None, _text("features, structure or both (the default).", "WHAT")
    ] = None,
    max_connections: Annotated[int | None, _count("A tenth of the dense by default.", 1)] = None,
    max_features: Annotated[int | None, _count("No limit by default.", 1)] = None,
    population: Annotated[int | None, _count("Individuals in each search.", 2)] = None,
    generations: Annotated[int | None, _count("Generations in each search.", 0)] = None,
    permutations: Annotated[int | None, _count("Label shuffles, for a p-value.", 0)] = None,
    device: Annotated[str | None, _text("cpu, or a PyTorch device such as cuda.", "NAME")] = None,
    seed: Seed = None,
    threads: Threads = None,
    quick: Quick = False,
) -> None:
    """Search, measure the accuracy on held-out participants, and save a report and a model."""
    from deap_depnet.cli.run import run_table

    size = {"population": population, "generations": generations}
    space = {"search": search, "max_connections": max_connections, "max_features": max_features}
    changes = {
        "preset": preset,
        "seed": seed,
        "permutations": permutations,
        "device": device,
        "compact": size | {"space": space},
        "papers": {"selection": size, "structure": size},
    }
    table = _table_options(context) | ({"trust": trust} if trust else {})
    run_table(files, table, settings, changes, out, threads, quick)


@app.command()
def predict(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(help="The results of a run.", metavar="DIR")],
    files: Files,
    out: Annotated[
        Path | None, _text("A new CSV file. Standard output by default.", "FILE")
    ] = None,
    group: Group = None,
    group_pattern: Pattern = None,
    no_header: NoHeader = False,
    sheet: Sheet = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
) -> None:
    """Predict each row's label, with probabilities. Columns are matched by name."""
    from deap_depnet.cli.predict import predict_table

    predict_table(folder, files, _table_options(context), out)


def main() -> None:
    run_program(app)
