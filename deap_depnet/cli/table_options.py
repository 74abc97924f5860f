"""The options that say how to read a table, declared once for every command that reads one."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from deap_depnet.errors import InputError

Command = Callable[..., None]


def _text(help_text: str, metavar: str) -> Any:
    return Annotated[str | None, typer.Option(help=help_text, metavar=metavar)]


def _texts(flag: str, help_text: str, metavar: str) -> Any:
    option = typer.Option(flag, help=f"{help_text} Repeatable.", metavar=metavar)
    return Annotated[list[str] | None, option]


def _switch(flag: str, help_text: str) -> Any:
    return Annotated[bool | None, typer.Option(flag, help=help_text, show_default=False)]


# By their names in `TableOptions`, which loads too slowly for --help.
_OPTIONS = {
    "label": _text("The column to predict.", "COL"),
    "task": _text("The kind of label: classes, ordinal or regression.", "KIND"),
    "order": _texts("--order", "Ordered classes, lowest first: none,mild,severe.", "LABELS"),
    "group": _text("The column that names each row's participant.", "COL"),
    "group_pattern": _text("Picks the participant out of that column.", "REGEX"),
    "independent_rows": _switch("--independent-rows", "No two rows share a participant."),
    "drop": _texts("--drop", "Columns to leave out: a name, gsr_* or first:last.", "COLS"),
    "categorical": _texts("--categorical", "Features that are categories.", "COLS"),
    "sets": _texts("--set", "Names a group of features, such as one sensor's.", "NAME=COLS"),
    "trust": _texts("--trust", "Real features that look like a leak.", "COLS"),
    "missing": _texts("--missing", "Marks a missing value: -999, or COLS=0.", "VALUE"),
    "rows": _text("The rows to read, as a spreadsheet numbers them.", "FIRST:LAST"),
    "header": _switch("--header/--no-header", "With none, columns are named 0, 1, ..."),
    "transpose": _switch("--transpose/--no-transpose", "Each observation is a column."),
    "sheet": _text("The workbook's sheet, if it has several.", "NAME"),
    "encoding": _text("Of a text file, if it is not UTF-8.", "NAME"),
    "decimal": _text("The decimal mark, where the file leaves doubt.", ".|,"),
    "keep_case": _switch("--keep-case", "Letter case tells labels and participants apart."),
}
# A trained model has settled these.
TRAINING_ONLY = ("task", "order", "drop", "categorical", "sets", "trust")


def with_table_options(*left_out: str) -> Callable[[Command], Command]:
    """Put the options, less those `left_out`, in the place of a command's parameter `table`.

    The command gets a dict of those that were given, so that the rest can come from elsewhere.
    """
    names = [name for name in _OPTIONS if name not in left_out]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gather(**arguments: Any) -> None:
            values = {name: arguments.pop(name) for name in names}
            table = {name: value for name, value in values.items() if value not in (None, [], ())}
            if "sets" in table:
                table["sets"] = _named_sets(table["sets"])
            command(table=table, **arguments)

        keyword = inspect.Parameter.KEYWORD_ONLY
        parameters = []
        for own in inspect.signature(command).parameters.values():
            if own.name == "table":
                parameters += [
                    inspect.Parameter(name, keyword, default=None, annotation=_OPTIONS[name])
                    for name in names
                ]
            else:
                parameters.append(own.replace(kind=keyword))
        # Typer reads both of these.
        gather.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        gather.__annotations__ = {own.name: own.annotation for own in parameters}
        return gather

    return decorate


def _named_sets(entries: list[str]) -> dict[str, list[str]]:
    sets: dict[str, list[str]] = {}
    for entry in entries:
        name, _, columns = map(str.strip, entry.partition("="))
        if not name or not columns:
            raise InputError(f"--set takes NAME=COLS, such as GSR=gsr_*, not {entry!r}")
        sets.setdefault(name, []).append(columns)
    return sets
