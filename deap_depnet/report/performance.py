"""The report's sections on how good the held-out predictions are."""

from collections.abc import Mapping

import numpy as np

from deap_depnet.evaluation import Scores, compare
from deap_depnet.evaluation.metrics import METRICS
from deap_depnet.report import curves
from deap_depnet.report.figures import estimates_figure
from deap_depnet.report.sections import (
    Bar,
    Interval,
    Listing,
    Note,
    Picture,
    Section,
    Shaded,
    Written,
)
from deap_depnet.study.analysis import Analysis


def heading(metric: str) -> str:
    title = METRICS[metric].title if metric in METRICS else metric
    return title[0].upper() + title[1:]


def intervals(scores: Scores) -> list[Interval]:
    """A cell for each metric."""
    return [Interval(own, METRICS[name].pattern) for name, own in scores.metrics().items()]


def scores_picture(name: str, methods: Mapping[str, Scores], analysis: Analysis) -> Picture:
    """Each method by the verdict's metric. The first stands out."""
    metric = analysis.verdict.metric
    estimates = {title: scores.metric(metric) for title, scores in methods.items()}
    figure = estimates_figure(estimates, analysis.verdict.chance, METRICS[metric].title)
    return Picture(name, figure, "Held-out scores with their intervals")


def overview(analysis: Analysis) -> Section:
    evolved, metrics = analysis.evolved, list(analysis.evolved.scoring.metrics)
    header = [f"Same {len(evolved.folds)} folds", *map(heading, metrics)]
    rows: list[list[object]] = [[name, *intervals(own)] for name, own in analysis.methods.items()]
    rows.append(["chance", *(Written(evolved.chance_of(m), METRICS[m].pattern) for m in metrics)])
    differences = [
        [name, *(Interval(compare(evolved, other, m), signed(m)) for m in metrics)]
        for name, other in analysis.baselines.items()
    ]
    return Section(
        "On new participants",
        [
            scores_picture("methods", analysis.methods, analysis),
            Listing("methods", header, rows),
            Listing("differences", ["Evolved network minus", *header[1:]], differences),
            Note("The small figures are 95% intervals. Differences are paired by participant."),
        ],
    )


def signed(metric: str) -> str:
    return METRICS[metric].pattern.replace("{:", "{:+")


def decisions(analysis: Analysis) -> Section | None:
    found = analysis.participant_metrics
    if not found:
        return None
    metrics = list(next(iter(found.values())))
    rows = [
        [name, *(Interval(own[m], METRICS.get(m, METRICS["accuracy"]).pattern) for m in metrics)]
        for name, own in found.items()
    ]
    note = "Each participant has one label, so the predictions for their rows are averaged."
    if "sensitivity" in metrics and len(classes := analysis.data.classes) == 2:
        note += f" The positive class is {str(classes[1])!r}."
    elif "sensitivity" in metrics:
        note += " Sensitivity and specificity are means over the classes."
    listing = Listing("participant_decisions", ["Method", *map(heading, metrics)], rows)
    return Section("One decision a participant", [Note(note), listing])


def each_class(analysis: Analysis) -> Section:
    evolved, names = analysis.evolved, [str(name) for name in analysis.data.classes]
    counts, estimates = evolved.confusion().astype(int).tolist(), evolved.class_estimates()
    rows = [
        [name, sum(counts[k]), *(Interval(estimates[m][k]) for m in ("precision", "recall", "f1"))]
        for k, name in enumerate(names)
    ]
    confusion = [
        [name, *(Shaded(count, sum(row)) for count in row)]
        for name, row in zip(names, counts, strict=True)
    ]
    return Section(
        "Each class",
        [
            Listing("classes", ["Class", "Rows", "Precision", "Recall", "F1"], rows),
            Listing("confusion", ["True ↓, predicted →", *names], confusion),
        ],
    )


def probabilities(analysis: Analysis) -> Section:
    data, (predicted,) = analysis.data, analysis.evolved.probabilities
    roc = curves.roc_figure(data.codes, predicted, data.classes)
    calibration = curves.calibration_figure(data.codes, predicted)
    return Section(
        "The probabilities",
        [
            Note("A ROC curve shows what each threshold on a class's probability would catch."),
            Picture("roc", roc, "ROC curves of the held-out probabilities"),
            Note("Points on the diagonal mean that the probabilities can be taken at face value."),
            Picture("calibration", calibration, "Observed against predicted probability"),
        ],
    )


def predicted_against_true(analysis: Analysis) -> Section:
    figure = curves.scatter_figure(analysis.data.y, analysis.evolved.probabilities[0, :, 0])
    picture = Picture("predicted", figure, "Each row's held-out prediction against its label")
    return Section("Predicted against true", [picture])


def participants_accuracy(analysis: Analysis) -> Section | None:
    scores = analysis.evolved.by_participant()
    return _each_participant(analysis, "Accuracy", [Bar(s, f"{s:.1%}") for s in scores.values()])


def participants_error(analysis: Analysis) -> Section | None:
    data = analysis.data
    owner = np.unique(data.groups, return_inverse=True)[1]
    errors = np.abs(analysis.evolved.probabilities[0, :, 0] - data.y)
    means = (np.bincount(owner, errors) / np.bincount(owner)).tolist()
    bars = [Bar(mean, f"{mean:.3g}", max(means)) for mean in means]
    return _each_participant(analysis, heading("mae"), bars)


def _each_participant(analysis: Analysis, title: str, bars: list[Bar]) -> Section | None:
    names, sizes = np.unique(analysis.data.groups, return_counts=True)
    if sizes.max() == 1:
        return None
    rows = list(zip(names.tolist(), sizes.tolist(), bars, strict=True))
    listing = Listing("participants", ["Participant", "Rows", title], rows, shown=20)
    return Section("Each participant", [listing])
