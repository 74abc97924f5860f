"""The verdict, the cautions and the methods paragraph of an analysis, in plain sentences."""

import numpy as np

from deap_depnet import __version__
from deap_depnet.errors import listing
from deap_depnet.evaluation import Estimate
from deap_depnet.evaluation.metrics import METRICS
from deap_depnet.evaluation.permutation import FEWEST_SHUFFLES
from deap_depnet.report.panels import panel_methods
from deap_depnet.report.search import search_methods
from deap_depnet.study.analysis import Analysis
from deap_depnet.study.settings import DENSE

_SCALINGS = {
    "robust": "z-scored, with values beyond fences fitted on the training rows counted as missing",
    "zscore": "z-scored",
    "participant": "z-scored within each participant",
    "minmax": "taken as absolute values and scaled to at most 1",
    "none": "left unscaled",
}
_OWN_ROWS = (
    "needs several unlabelled rows of each new participant, covering the labels much as a "
    "training participant's do"
)


def headline(analysis: Analysis) -> str:
    """Bad news comes first."""
    verdict, gain = analysis.verdict, analysis.gains[DENSE]
    if not verdict.above_chance or verdict.beats_largest_class is False:
        return verdict.headline
    if gain.high < 0:
        return "The model beats chance, but the dense network is more accurate."
    if gain.low <= 0:
        return "The model beats chance. It is not measurably more accurate than the dense network."
    return "The model beats chance, and the search helped."


def verdict(analysis: Analysis) -> list[str]:
    model, data = analysis.model, analysis.data
    sentences = [
        *analysis.verdict.sentences(),
        f"The final model keeps {len(model.feature_names):,} of {data.X.shape[1]:,} features and "
        f"{model.connections:,} of the dense network's {analysis.dense_connections:,} connections. "
        f"Against that network, {_difference(analysis, analysis.gains[DENSE])}.",
    ]
    for name, gain in analysis.gains.items():
        if name != DENSE and gain.high < 0:
            sentences.append(f"{name.capitalize()} did better: {_difference(analysis, gain)}.")
    if analysis.carriers:
        sentences.append(analysis.carriers.sentence())
    if model.needs_groups:
        sentences.append(f"The model, like every score here, {_OWN_ROWS}.")
    return sentences


def cautions(analysis: Analysis) -> list[str]:
    data = analysis.data
    found = [analysis.wild_cells.sentence()] if analysis.wild_cells else []
    if len(data.participants) == len(data):
        found.append(
            "Every row was treated as a different participant. If one person gave several rows, "
            "the scores are too high."
        )
    classes = data.classes.tolist() if analysis.verdict.accuracy else []
    if lonely := [name for name in classes if len(set(data.groups[data.y == name])) == 1]:
        found.append(
            f"Only one participant has the class {listing(lonely)}, so it cannot be learned "
            "while that participant is held out."
        )
    if analysis.test and len(analysis.test.shuffled) < FEWEST_SHUFFLES:
        found.append(
            f"With fewer than {FEWEST_SHUFFLES} shuffles, the p-value cannot fall to 0.05."
        )
    return found


def hints(analysis: Analysis) -> list[str]:
    if analysis.model.needs_groups or not analysis.labels_vary_within_participants:
        return []
    return [
        "Labels vary within participants. If you will have several rows of each new participant, "
        "--relative may do better."
    ]


def methods(analysis: Analysis) -> str:
    """Everything that shaped the result."""
    data, settings = analysis.data, analysis.settings
    folds, participants = len(analysis.evolved.folds), len(data.participants)
    scheme = (
        "leave-one-participant-out" if folds == participants else f"{folds}-fold stratified group"
    )
    widths = "-".join(map(str, settings.compact.space.hidden)) or "linear"
    others = [name for name in analysis.baselines if name != DENSE]
    sentences = [
        f"We predicted {data.label.summary()} for {len(data):,} {'synthetic ' * data.synthetic}"
        f"observations of {participants:,} participants from {data.X.shape[1]:,} features, with "
        f"deap_depnet {__version__} (seed {settings.seed}).",
        f"Performance was estimated by nested {scheme} cross-validation: every fitted quantity and "
        "every choice came from the training participants of each outer fold, among whom "
        f"{min(settings.inner_folds, participants - 1)} inner folds kept participants whole.",
        *_inputs(analysis),
        *([] if analysis.panel_stage else [search_methods(analysis)]),
        *_limits(analysis),
        *panel_methods(analysis),
        f"On the same folds and inputs we compared a dense {widths} network "
        f"({settings.dense.epochs} epochs of Adam at a learning rate of "
        f"{settings.dense.learning_rate:g}), {', '.join(others[:-1])} and {others[-1]}.",
        analysis.verdict.methods(),
    ]
    if analysis.participant_metrics:
        sentences.append("A participant's decision averages the predictions for their rows.")
    if analysis.sets:
        sentences.append(
            f"The feature sets {listing(analysis.sets.alone, 99)} were each tried alone and left "
            "out, with a fixed portfolio of networks in place of the search."
        )
    return " ".join([*sentences, "The final model came from the same procedure on all rows."])


def _difference(analysis: Analysis, gain: Estimate) -> str:
    metric = METRICS[next(iter(analysis.evolved.scoring.metrics))]
    scale, unit, digits = (100, " points", 1) if "%" in metric.pattern else (1, "", 2)
    value, low, high = (f"{scale * end:+z.{digits}f}" for end in gain)
    return f"the difference in {metric.title} is {value}{unit} (95% interval {low} to {high})"


def _inputs(analysis: Analysis) -> list[str]:
    data, sentences = analysis.data, []
    if data.categories:
        sentences.append(
            f"Each category ({listing(data.categories, 99)}) was encoded as one number, from the "
            "labels of the training rows."
        )
    if data.relative:
        sentences.append(
            f"{len(data.relative):,} of the features are the others' z-scores within each "
            f"participant, which {_OWN_ROWS}."
        )
    gaps = int(np.isnan(data.X).sum())
    imputed = f", and {gaps:,} empty cells were imputed by training means" if gaps else ""
    return [*sentences, f"Features were {_SCALINGS[analysis.settings.scaling]}{imputed}."]


def _limits(analysis: Analysis) -> list[str]:
    compact, sentences = analysis.settings.compact, []
    if analysis.settings.choose_sets:
        sentences.append(
            "Before that, a genetic algorithm chose among whole feature sets, by a linear "
            "discriminant on the inner folds."
        )
    if compact.balance_classes:
        sentences.append("Every method gave each class the same total weight in training.")
    for what in ("features", "connections"):
        if (most := getattr(compact.space, f"max_{what}")) is not None:
            sentences.append(f"The model was limited to {most:,} {what}.")
    return sentences
