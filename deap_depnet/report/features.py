"""The report's sections on which features matter, and on the final network."""

import numpy as np

from deap_depnet.evaluation import compare
from deap_depnet.evaluation.metrics import METRICS
from deap_depnet.report.drawing import MOST_LINES, MOST_NAMES, network_figure
from deap_depnet.report.performance import heading, scores_picture, signed
from deap_depnet.report.sections import Bar, Interval, Listing, Note, Picture, Section
from deap_depnet.study.analysis import Analysis

NO_FINDING = "As the result is not above chance, do not read this as a finding."


def feature_sets(analysis: Analysis) -> Section | None:
    if analysis.sets is None:
        return None
    sets, metric = analysis.sets, analysis.verdict.metric
    pattern, title = METRICS[metric].pattern, heading(metric)
    rows = [
        [
            name,
            len(analysis.data.feature_sets[name]),
            Interval(sets.alone[name].metric(metric), pattern),
            Interval(sets.without[name].metric(metric), pattern),
            Interval(compare(sets.together, sets.without[name], metric), signed(metric)),
        ]
        for name in sets.alone
    ]
    drawn = {"all features": sets.together}
    drawn |= {f"{name} alone": own for name, own in sets.alone.items()}
    drawn |= {f"without {name}": own for name, own in sets.without.items()}
    header = ["Set", "Features", f"{title}, alone", f"{title}, without it", "What it adds"]
    note = (
        "Every line is the same quick model, with no search, on the same folds. What a set adds "
        "is the score with all features less the score without it."
    )
    if not analysis.verdict.above_chance:
        note += f" {NO_FINDING}"
    parts = Note(note), scores_picture("sets", drawn, analysis), Listing("sets", header, rows)
    return Section("Each set of features", parts)


def chosen_features(analysis: Analysis) -> Section:
    data, evolved = analysis.data, analysis.evolved
    used, importance = evolved.feature_frequency(), evolved.feature_importance()
    gaps = dict(zip(data.feature_names, np.isnan(data.X).sum(axis=0).tolist(), strict=True))
    folds, top, final = len(evolved.folds), max(importance.values()), analysis.model.feature_names
    rows = [
        [
            name,
            Bar(used[name], f"{round(used[name] * folds)} of {folds}"),
            Bar(importance[name], f"{importance[name]:.1%}", top),
            "yes" if name in final else "",
            gaps[name] or "",
        ]
        for name in sorted(data.feature_names, key=lambda name: (-used[name], -importance[name]))
    ]
    note = (
        "Each fold made its own choice. Importance is a feature's share of the weight on all paths "
        "through the network. Features that carry the same information stand in for each other."
    )
    if not analysis.verdict.above_chance:
        note += f" {NO_FINDING}"
    header = ["Feature", "Folds that chose it", "Importance", "In final model", "Empty cells"]
    listing = Listing("features", header, rows, shown=25)
    return Section("Which features were chosen", [Note(note), listing])


def final_network(analysis: Analysis) -> Section:
    model = analysis.model
    note = "Blue weights are positive and orange ones negative; thicker is stronger."
    if model.connections > MOST_LINES:
        note += f" The {MOST_LINES:,} strongest are drawn."
    if len(model.feature_names) > MOST_NAMES:
        note += " The features are too many to name here; the table of features marks them."
    picture = Picture("network", network_figure(model), "The final network")
    return Section("The final network", [picture, Note(note)])
