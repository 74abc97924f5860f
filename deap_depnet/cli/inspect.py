"""`depnet inspect`."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from deap_depnet.cli.console import say
from deap_depnet.data import Dataset
from deap_depnet.data.leaks import Leak
from deap_depnet.data.loading import read_sheets, read_table, resolve_sources, table_options
from deap_depnet.data.sheets import Sheet
from deap_depnet.data.wild import wild_cells
from deap_depnet.errors import listing


def inspect_table(files: list[Path], given: dict[str, Any], as_json: bool) -> None:
    sources, options = resolve_sources(files, table_options(given))
    if options.label is None and not as_json:
        _list_columns(read_sheets(sources, options))
        return
    table = read_table(sources, options)
    if as_json:
        say(json.dumps(_facts(table.data, table.leaks()), indent=2))
    else:
        _describe(table.data, table.leaks())


def _facts(data: Dataset, leaks: list[Leak]) -> dict[str, Any]:
    wild = wild_cells(data)
    return {
        "rows": len(data),
        "features": data.feature_names,
        "groups": len(data.participants),
        "task": data.label.task,
        "classes": _class_sizes(data),
        "missing": int(np.isnan(data.X).sum()),
        "categories": data.categories,
        "feature_sets": data.feature_sets,
        "label_copies": [name for leak in leaks if leak.kind == "copy" for name in leak.columns],
        "leaks": [leak.message for leak in leaks],
        "wild_cells": [
            {"row": row, "column": column, "value": value}
            for row, column, value in zip(wild.rows, wild.columns, wild.values, strict=True)
        ],
    }


def _class_sizes(data: Dataset) -> dict[str, int]:
    if data.label.task == "regression":
        return {}
    return dict(zip(map(str, data.classes), np.bincount(data.codes).tolist(), strict=True))


def _describe(data: Dataset, leaks: list[Leak]) -> None:
    gaps, sizes = np.isnan(data.X), Counter(data.groups.tolist()).values()
    say(f"{data.summary()}, {gaps.sum():,} empty cells")
    say(f"Participants: {listing(data.participants)}; {min(sizes)} to {max(sizes)} rows each")
    if classes := [f"{name} ({count})" for name, count in _class_sizes(data).items()]:
        say(f"Classes: {(' < ' if data.label.task == 'ordinal' else ', ').join(classes)}")
    else:
        say(f"Label: from {data.y.min():g} to {data.y.max():g}")
    if sets := [f"{name} ({len(members)})" for name, members in data.feature_sets.items()]:
        say(f"Feature sets: {', '.join(sets)}")

    say(f"\n{'lowest':>12} {'highest':>12} {'empty':>6}  feature")
    columns = np.fmin.reduce(data.X), np.fmax.reduce(data.X), gaps.sum(axis=0), data.feature_names
    for low, high, empty, name in zip(*columns, strict=True):
        if name in data.categories:
            say(f"{'category':>25} {empty:6}  {name}: {listing(data.categories[name])}")
        else:
            say(f"{low:12.6g} {high:12.6g} {empty:6}  {name}")
    if wild := wild_cells(data):
        say(f"\n{wild.sentence()}")
    for leak in leaks:
        say(f"\nA run would stop: {leak.message}.")


def _list_columns(sheets: list[Sheet]) -> None:
    """Enough to tell which column is the label, and which the participant."""
    for sheet in sheets:
        say(f"{sheet.source}: {len(sheet):,} rows\n{'distinct':>8}  column")
        for name, column in zip(sheet.names, sheet.columns, strict=True):
            values = list(dict.fromkeys(column.texts()))
            say(f"{len(values):8}  {name}, such as {', '.join(map(repr, values[:3]))}")
    say("\nPass --label and --group to see the classes, participants and features.")
