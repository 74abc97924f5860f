"""`depnet score`."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from deap_depnet.cli.console import say
from deap_depnet.cli.trained import Trained, note
from deap_depnet.data import Label
from deap_depnet.data.columns import respelled, value_key
from deap_depnet.data.new_rows import NewRows
from deap_depnet.data.provenance import Provenance
from deap_depnet.errors import InputError, listing
from deap_depnet.evaluation.intervals import Estimate
from deap_depnet.evaluation.metrics import METRICS
from deap_depnet.evaluation.scores import Outcomes, Scores
from deap_depnet.evaluation.verdict import judge


def score_table(folder: Path, files: list[Path], options: dict[str, Any], as_json: bool) -> None:
    trained = Trained.open(folder)
    model, rows = trained.model, trained.read(files, options)
    y = _labels(rows, model.label)
    _refuse_training_rows(rows, trained)
    independent = rows.options.independent_rows
    participants = None if independent else rows.participants(required=True)
    shared = _shared_participants(participants or [], trained.table, rows.options.keep_case)

    X = trained.inputs(rows, participants)
    groups = np.arange(len(y)) if participants is None else np.array(participants)
    scores = Scores(Outcomes(y, groups, model.label), model.estimate(X, participants)[None])
    people = len(np.unique(groups))
    decided = scores.participant_metrics() if people < len(y) else None
    verdict = judge(scores)
    flagged = sum(map(bool, trained.flags(X, participants)))

    if shared:
        note(
            f"Participants whose IDs are also in the training table: {len(shared):,} of {people:,} "
            f"({listing(shared)}). If they are the same people, these figures are too good."
        )
    if flagged:
        note(
            f"Rows that the model cannot fully judge: {flagged:,} of {len(y):,}. They are scored "
            "all the same; depnet predict names them."
        )
    if as_json:
        facts = {
            "rows": len(y),
            "groups": people,
            "verdict": verdict.headline,
            "above_chance": verdict.above_chance,
            "metrics": _plain(scores.metrics()),
            "participant_metrics": decided and _plain(decided),
            "flagged_rows": flagged,
            "shared_participants": shared,
            "checked_against_training": bool(trained.table.fingerprints),
        }
        say(json.dumps(facts, indent=2))
        return
    say(f"{len(y):,} rows of {people:,} participants. {verdict.headline}")
    _show("Each row", scores.metrics())
    if decided:
        _show("One decision a participant", decided)
        if model.label.outputs == 2:
            say(f"The positive class is {listing(model.classes[1:])}.")


def _labels(rows: NewRows, label: Label) -> np.ndarray:
    """As the model spells them."""
    if label.task == "regression":
        return np.array(rows.labels())
    classes = {str(name): name for name in label.classes.tolist()}
    cells = respelled(list(map(str, rows.labels())), list(classes), rows.options.keep_case)
    for position, cell in enumerate(cells):
        if cell not in classes:
            raise InputError(
                f"{rows.place(position)} has the label {cell!r}, but the model knows only "
                f"{listing(classes)}; correct it, or delete the row"
            )
    return np.array([classes[cell] for cell in cells])


def _refuse_training_rows(rows: NewRows, trained: Trained) -> None:
    if not trained.table.fingerprints:
        note(
            "This model has no record of its training rows, so check yourself that none of these "
            "rows or participants was among them."
        )
    for fingerprints in trained.table.fingerprints:
        try:
            X = rows.features(fingerprints.features, trained.table.categories)
        except InputError:
            # Columns that the model does not use may be absent or unreadable. Its own are checked.
            continue
        if seen := fingerprints.seen_rows(X):
            raise InputError(
                f"the model was trained on at least {len(seen):,} of these {len(rows):,} rows, "
                f"such as {rows.place(seen[0])}; score only new rows, since the run's own report "
                "gives the held-out figures for its table"
            )


def _shared_participants(participants: list[str], table: Provenance, keep_case: bool) -> list[str]:
    known = {value_key(name, keep_case) for name in table.participants}
    return [name for name in dict.fromkeys(participants) if value_key(name, keep_case) in known]


def _plain(metrics: Mapping[str, Estimate]) -> dict[str, dict[str, float]]:
    return {name: estimate._asdict() for name, estimate in metrics.items()}


def _show(title: str, metrics: Mapping[str, Estimate]) -> None:
    say(f"\n{title}, with 95% intervals:")
    for name, estimate in metrics.items():
        # Sensitivity and specificity are shares, as accuracy is.
        metric = METRICS.get(name, METRICS["accuracy"])
        value, low, high = map(metric.pattern.format, estimate)
        say(f"  {metric.title if name in METRICS else name:22}{value:>8}  ({low} to {high})")
