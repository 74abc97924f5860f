"""From held-out probabilities to the benchmark's tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from deap_depnet.evaluation.intervals import participant_interval
from deap_depnet.report.tables import Table

from peers.base import brier_losses
from peers.networks import dense_architecture
from public_tables import TUNING_TABLES, Problem
from quality.methods import Job
from quality.running import Result


@dataclass(frozen=True)
class Score:
    """One method on one table. `correct` and `groups` join the rows of all seeds."""

    correct: np.ndarray
    groups: np.ndarray
    accuracy: float
    brier: float
    features: float
    connections: float


# By method, then by table. A table is there only if the method has a result at every seed.
Scores = Mapping[str, Mapping[str, Score]]
# The heading of each figure's table, and how to write one.
FIGURES = {
    "accuracy": ("Accuracy on held-out participants", "{:.1%}"),
    "brier": ("Brier score", "{:.3f}"),
    "features": ("Features used", "{:.1f}"),
    "connections": ("Connections, as a share of the dense 100-50 network's", "{:.1%}"),
}


def score(problems: Sequence[Problem], results: Sequence[Result]) -> Score:
    y = np.concatenate([problem.y for problem in problems])
    probabilities = np.concatenate([result.probabilities for result in results])
    correct = (probabilities.argmax(axis=1) == y).astype(float)
    dense = dense_architecture(problems[0].X.shape[1], problems[0].classes).connections
    return Score(
        correct,
        np.concatenate([problem.groups for problem in problems]),
        accuracy=float(correct.mean()),
        brier=float(brier_losses(probabilities, y).mean()),
        features=float(np.mean([result.features.sum(axis=1) for result in results])),
        connections=float(np.mean([result.connections for result in results]) / dense),
    )


def figures(scores: Scores) -> dict[str, dict[str, dict[str, float]]]:
    """The unrounded figures, by method and table."""

    def known(one: Score) -> dict[str, float]:
        values = {figure: getattr(one, figure) for figure in FIGURES}
        return {figure: value for figure, value in values.items() if not np.isnan(value)}

    return {
        method: {table: known(one) for table, one in own.items()}
        for method, own in scores.items()
        if own
    }


def table_sets(tables: Sequence[str]) -> dict[str, Sequence[str]]:
    """The sets of tables that means are taken over."""
    tuning = [table for table in tables if table in TUNING_TABLES]
    others = [table for table in tables if table not in TUNING_TABLES]
    if tuning and others:
        return {"tuning tables": tuning, "other tables": others, "all tables": tables}
    return {"tuning tables" if tuning else "other tables": tables}


def mean(scores: Mapping[str, Score], tables: Sequence[str], figure: str) -> float:
    """NaN if a table is missing, since a mean over fewer could not be compared."""
    if any(table not in scores for table in tables):
        return np.nan
    return float(np.mean([getattr(scores[table], figure) for table in tables]))


def cell(value: float, figure: str) -> str:
    return "" if np.isnan(value) else FIGURES[figure][1].format(value)


def figure_table(scores: Scores, tables: Sequence[str], figure: str) -> Table:
    columns = {table: [table] for table in tables} | table_sets(tables)
    rows = [
        [method, *(cell(mean(own, members, figure), figure) for members in columns.values())]
        for method, own in scores.items()
    ]
    return Table(FIGURES[figure][0], ["method", *columns], [row for row in rows if any(row[1:])])


def lead(ours: Sequence[Score], theirs: Sequence[Score]) -> tuple[float, float]:
    """Our mean lead in accuracy over some tables, and the half-width of its 95% interval.

    The rows are paired, and participants are resampled with their rows of all seeds. The tables
    are independent, so their half-widths add in squares. It speaks of these tables only.
    """
    leads = [
        participant_interval(our.correct - their.correct, our.groups)
        for our, their in zip(ours, theirs, strict=True)
    ]
    margin = np.linalg.norm([(one.high - one.low) / 2 for one in leads]) / len(leads)
    return float(np.mean([one.value for one in leads])), float(margin)


def standing(job: Job, scores: Scores, tables: Sequence[str]) -> list[str]:
    """The best rival is the one with the best mean over `tables`, of those that ran on them all."""
    ours = scores[job.ours.name]
    rivals = [rival.name for rival in job.rivals if set(tables) <= set(scores[rival.name])]
    best = max(rivals, key=lambda name: mean(scores[name], tables, "accuracy"), default="")
    lowest_brier = min((mean(scores[name], tables, "brier") for name in rivals), default=np.nan)
    interval = ""
    if best and set(tables) <= set(ours):
        gain, margin = lead([ours[t] for t in tables], [scores[best][t] for t in tables])
        interval = f"{100 * gain:+.1f} ± {100 * margin:.1f}"
    return [
        cell(mean(ours, tables, "accuracy"), "accuracy"),
        best,
        cell(mean(scores.get(best, {}), tables, "accuracy"), "accuracy"),
        interval,
        cell(mean(ours, tables, "brier"), "brier"),
        cell(lowest_brier, "brier"),
        cell(mean(ours, tables, "connections"), "connections"),
        f"{len(rivals)} of {len(job.rivals)}",
    ]


def jobs_table(jobs: Sequence[Job], scores: Scores, tables: Sequence[str]) -> Table:
    header = ["job", "tables", "our accuracy", "best rival", "its accuracy", "our lead, points"]
    header += ["our Brier", "rivals' lowest", "our connections", "rivals run"]
    rows = [
        [job.title, name, *standing(job, scores, members)]
        for job in jobs
        for name, members in table_sets(tables).items()
    ]
    return Table("Ours against the best rival, with 95% intervals", header, rows)
