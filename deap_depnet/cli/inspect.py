"""`depnet inspect`."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from deap_depnet.cli.console import say
from deap_depnet.data import load
from deap_depnet.data.leaks import label_copies
from deap_depnet.data.loading import unlabelled_sheets
from deap_depnet.data.sheets import Sheet, tidy
from deap_depnet.errors import listing


def inspect_table(files: list[Path], options: dict[str, Any], as_json: bool) -> None:
    if not as_json and (sheets := unlabelled_sheets(files, **options)):
        _list_columns(sheets)
        return

    data = load(files, **options)
    classes = dict(zip(map(str, data.classes), np.bincount(data.codes).tolist(), strict=True))
    gaps = np.isnan(data.X)
    copies = label_copies(data)
    if as_json:
        facts = {
            "rows": len(data),
            "features": data.feature_names,
            "groups": len(data.participants),
            "classes": classes,
            "missing": int(gaps.sum()),
            "label_copies": copies,
        }
        say(json.dumps(facts, indent=2))
        return

    sizes = Counter(data.groups.tolist()).values()
    say(f"{data.summary()}, {gaps.sum():,} empty cells")
    say(f"Participants: {listing(data.participants)}; {min(sizes)} to {max(sizes)} rows each")
    say(f"Classes: {', '.join(f'{name} ({count})' for name, count in classes.items())}")
    say(f"\n{'lowest':>12} {'highest':>12} {'empty':>6}  feature")
    columns = np.fmin.reduce(data.X), np.fmax.reduce(data.X), gaps.sum(axis=0), data.feature_names
    for low, high, empty, name in zip(*columns, strict=True):
        say(f"{low:12.6g} {high:12.6g} {empty:6}  {name}")
    if copies:
        say(f"\nThese features copy the label, so a run would stop: {listing(copies)}")


def _list_columns(sheets: list[Sheet]) -> None:
    """Enough to tell which column is the label, and which the participant."""
    for sheet in sheets:
        say(f"{sheet.source}: {len(sheet.row_numbers):,} rows\n{'distinct':>8}  column")
        for name, cells in zip(sheet.names, sheet.columns, strict=True):
            values = list(dict.fromkeys(map(tidy, cells)))
            say(f"{len(values):8}  {name}, such as {', '.join(map(repr, values[:3]))}")
    say("\nPass --label and --group to see the classes, participants and features.")
