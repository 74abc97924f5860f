"""The verdict, the cautions and the methods paragraph of an analysis, in plain sentences."""

import numpy as np

from deap_depnet import __version__
from deap_depnet.errors import listing
from deap_depnet.evaluation import Estimate
from deap_depnet.study.analysis import Analysis
from deap_depnet.study.settings import DENSE

_SCALINGS = {
    "robust": "z-scored, with values beyond fences fitted on the training rows counted as missing",
    "zscore": "z-scored",
    "participant": "z-scored within each participant",
    "minmax": "taken as absolute values and scaled to at most 1",
    "none": "left unscaled",
}


def points(gain: Estimate) -> str:
    value, low, high = (100 * share for share in gain)
    return f"{value:+.1f} points (95% interval {low:+.1f} to {high:+.1f})"


def headline(analysis: Analysis) -> str:
    """Bad news comes first."""
    gain = analysis.gains[DENSE]
    if not analysis.verdict.above_chance:
        return analysis.verdict.headline
    if gain.high < 0:
        return "The model beats chance, but the dense network is more accurate."
    if gain.low <= 0:
        return "The model beats chance, and is about as accurate as the dense network."
    return "The model beats chance, and the search helped."


def verdict(analysis: Analysis) -> list[str]:
    value, low, high = analysis.evolved.estimate
    model, gain = analysis.model, analysis.gains[DENSE]
    sentences = [
        *analysis.verdict.sentences(),
        f"Accuracy is {value:.1%} (95% interval {low:.1%} to {high:.1%}); always naming the "
        f"largest class gives {analysis.evolved.chance:.1%}.",
        f"Against the dense network the difference is {points(gain)}"
        + (": no measurable gain from the search." if gain.low <= 0 else "."),
        f"The final model keeps {len(model.feature_names):,} of {analysis.data.X.shape[1]:,} "
        f"features and {model.connections:,} of {analysis.dense_connections:,} connections.",
    ]
    for name, gain in analysis.gains.items():
        if name != DENSE and gain.high < 0:
            sentences.append(f"{name.capitalize()} did better: the difference is {points(gain)}.")
    if analysis.carriers:
        sentences.append(analysis.carriers.sentence())
    return sentences


def cautions(analysis: Analysis) -> list[str]:
    data = analysis.data
    found = [analysis.wild_cells.sentence()] if analysis.wild_cells else []
    if len(data.participants) == len(data):
        found.append(
            "Every row was treated as a different participant. If one person gave several rows, "
            "the accuracy is too high."
        )
    lonely = [name for name in data.classes if len(set(data.groups[data.y == name])) == 1]
    if lonely:
        found.append(
            f"Only one participant has the class {listing(lonely)}, so it cannot be learned "
            "while that participant is held out."
        )
    if 0 < len(analysis.shuffled) < 19:
        found.append("With fewer than 19 shuffles, the p-value cannot fall to 0.05.")
    return found


def methods(analysis: Analysis) -> str:
    data, settings = analysis.data, analysis.settings
    folds, participants = len(analysis.evolved.folds), len(data.participants)
    scheme = (
        "leave-one-participant-out" if folds == participants else f"{folds}-fold stratified group"
    )
    missing = int(np.isnan(data.X).sum())
    widths = "-".join(map(str, settings.compact.space.hidden)) or "linear"
    sentences = [
        f"We classified {len(data):,} {'synthetic ' * data.synthetic}observations from "
        f"{participants:,} participants into {len(data.classes)} classes, from "
        f"{data.X.shape[1]:,} features, with deap_depnet {__version__} (seed {settings.seed}).",
        f"Performance was estimated by nested {scheme} cross-validation: every fitted quantity and "
        "every choice came from the training participants of each outer fold, among whom "
        f"{min(settings.inner_folds, participants - 1)} inner folds kept participants whole.",
        f"Features were {_SCALINGS[settings.scaling]}"
        + (f", and {missing:,} empty cells were imputed by training means." if missing else "."),
        _compact(analysis) if settings.preset == "compact" else _papers(analysis),
        f"On the same folds we compared a dense {widths} network ({settings.dense.epochs} epochs "
        f"of Adam at a learning rate of {settings.dense.learning_rate:g}), logistic regression "
        "and 100 extra trees.",
        analysis.verdict.methods(),
    ]
    if settings.compact.balance_classes:
        sentences.append("Every method gave each class the same total weight in training.")
    if (most := settings.compact.space.max_features) is not None:
        sentences.append(f"The model was limited to {most:,} features.")
    if (most := settings.compact.space.max_connections) is not None:
        sentences.append(f"The model was limited to {most:,} connections.")
    if analysis.shuffled:
        sentences.append(
            f"The p-value comes from repeating the procedure on {len(analysis.shuffled)} label "
            "permutations that respect participants."
        )
    return " ".join([*sentences, "The final model came from the same procedure on all rows."])


def _size(population: int, generations: int) -> str:
    return f"{population} individuals, {generations} generation{'s' * (generations != 1)}"


def _compact(analysis: Analysis) -> str:
    search = analysis.settings.compact
    varied = {
        "both": "features, hidden units, connections",
        "features": "features",
        "structure": "hidden units, connections",
    }[search.space.search]
    thinned = search.space.search != "features" or search.space.max_connections
    return (
        f"A genetic algorithm ({_size(search.population, search.generations)}) evolved a network's "
        f"{varied} and hyperparameters. Parents were chosen by their inner Brier loss, and "
        "survivors by NSGA-II on that loss and the numbers of connections and features. Each "
        f"network trained for {search.epochs} full-batch epochs of Adam"
        f"{', during which its weakest connections were cut' if thinned else ''}."
    )


def _papers(analysis: Analysis) -> str:
    pipeline, papers = analysis.settings.pipeline(analysis.data), analysis.settings.papers
    stages = [
        f"selected {search.max_features} features by {search.fitness} fitness "
        f"({_size(search.population, search.generations)})"
        for search in pipeline.selection
    ]
    if pipeline.structure:
        search = papers.structure
        stages.append(
            f"evolved the connections by inner {search.fitness.replace('_', ' ')} after "
            f"{search.training.epochs} epochs ({_size(search.population, search.generations)})"
        )
    return (
        f"Following Guo, a genetic algorithm {' and then '.join(stages)}. The network trained "
        f"with Adam for at most {papers.training.epochs} full-batch epochs."
    )
