"""`depnet predict`."""

import sys
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from deap_depnet.cli.trained import Trained, note
from deap_depnet.data import Label
from deap_depnet.data.new_rows import Line
from deap_depnet.data.wild import EMPTY_ROW
from deap_depnet.errors import InputError, listing, printable
from deap_depnet.evaluation.scores import pool_by_participant
from deap_depnet.files import write_atomically
from deap_depnet.report.tables import csv_text

Columns = dict[str, list[Any]]


def predict_table(
    folder: Path, files: list[Path], options: dict[str, Any], out: Path | None
) -> None:
    if out is not None and out.exists():
        raise InputError(f"{out} already exists; choose another name")
    trained = Trained.open(folder)
    model, rows = trained.model, trained.read(files, options)
    participants = rows.participants(required=model.needs_groups)
    X = trained.inputs(rows, participants)
    estimates = model.estimate(X, participants)
    flags = trained.flags(X, participants)
    judged = ~np.isnan(X).all(axis=1)

    columns: Columns = {} if participants is None else {"participant": participants}
    columns |= _where(judged, _predictions(model.label, estimates))
    if participants is not None and trained.table.one_label_each:
        columns |= _decisions(model.label, estimates, np.array(participants), judged)
    columns["flag"] = flags

    lines = list(rows.lines())
    text = _csv(lines, columns, rows.stacked)
    if out is None:
        sys.stdout.write(printable(text))
    else:
        write_atomically(out, text)
    _count_flags([EMPTY_ROW if line.position is None else flags[line.position] for line in lines])
    if participants is not None and rows.stacked:
        _note_shared(lines, participants)
    if participants is not None and "" in participants:
        note(f"Rows that name no participant: {participants.count(''):,}.")


def _predictions(label: Label, estimates: np.ndarray) -> Columns:
    columns = {"prediction": label.decide(estimates).tolist()}
    if label.task != "regression":
        for name, own in zip(label.classes, estimates.T, strict=True):
            columns[f"probability_{name}"] = own.round(7).tolist()
    return columns


def _decisions(
    label: Label, estimates: np.ndarray, participants: np.ndarray, judged: np.ndarray
) -> Columns:
    """Each participant's one decision, repeated in each of their rows."""
    counted = judged & (participants != "")
    names, pooled = pool_by_participant(estimates[counted], participants[counted])
    decisions = {"participant_prediction": label.decide(pooled).tolist()}
    if label.task != "regression":
        decisions["participant_confidence"] = pooled.max(axis=1).round(7).tolist()
    columns = {}
    for title, values in decisions.items():
        decided = dict(zip(names.tolist(), values, strict=True))
        columns[title] = [decided.get(name, "") for name in participants.tolist()]
    return columns


def _where(shown: np.ndarray, columns: Columns) -> Columns:
    return {
        name: [value if keep else "" for value, keep in zip(own, shown, strict=True)]
        for name, own in columns.items()
    }


def _csv(lines: list[Line], columns: Columns, with_files: bool) -> str:
    cells = list(zip(*columns.values(), strict=True))
    blank = [EMPTY_ROW if name == "flag" else "" for name in columns]
    table: list[list[Any]] = [["row", *columns, "file"]]
    for file, row, position in lines:
        table.append([row, *(blank if position is None else cells[position]), file])
    return csv_text(table if with_files else (row[:-1] for row in table))


def _count_flags(flags: list[str]) -> None:
    counts = Counter(flags)
    if flagged := len(flags) - counts[""]:
        empty = f" Empty rows, which get no prediction: {counts[EMPTY_ROW]:,}."
        note(
            f"Rows that the model cannot fully judge: {flagged:,} of {len(flags):,}; the column "
            f"'flag' says why.{empty if counts[EMPTY_ROW] else ''}"
        )


def _note_shared(lines: list[Line], participants: list[str]) -> None:
    """Two sites may each have a p01."""
    pairs = {(participants[own.position], own.file) for own in lines if own.position is not None}
    files = Counter(name for name, _ in pairs if name)
    if shared := sorted(name for name, count in files.items() if count > 1):
        note(f"These IDs are in several files, and each counts as one person: {listing(shared)}.")
