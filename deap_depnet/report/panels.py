"""The report's sections and sentences on panels of features."""

from matplotlib.figure import Figure

from deap_depnet.estimators.panels import panel_effort
from deap_depnet.evaluation import compare
from deap_depnet.evaluation.metrics import METRICS
from deap_depnet.evaluation.stability import LEAST_CORRELATION
from deap_depnet.fitness.discriminant.products import MOST_PRODUCTS
from deap_depnet.fitness.discriminant.rows import DEFAULT_FOLDS, MOST_ROWS
from deap_depnet.report.features import NO_FINDING
from deap_depnet.report.figures import BLUE, folds_figure, new_figure
from deap_depnet.report.performance import heading, intervals, signed
from deap_depnet.report.sections import (
    Bar,
    Interval,
    Listing,
    Note,
    Picture,
    Section,
    Written,
)
from deap_depnet.study.analysis import Analysis

# The features of larger panels are folded away.
_LARGEST_SHOWN = 8


def panels_section(analysis: Analysis) -> Section | None:
    if len(analysis.panels) < 2:
        return None
    how = (
        "Each fold searched for its own panel of each size, so these scores are for new "
        "participants. Stability is 1 if all folds chose the same features, and near 0 if they "
        "chose at random. Folds share most of their rows, so another study would agree less. "
        "The best line owes part of its lead to luck."
    )
    if analysis.settings.preset == "compact":
        how += " --max-features gives the model of any line."
    what = (
        "These are the panels found on all rows. A stand-in is a feature outside the panel whose "
        f"correlation with the chosen one, in brackets, is beyond ±{LEAST_CORRELATION}."
    )
    if not analysis.verdict.above_chance:
        what += f" {NO_FINDING}"
    picture = Picture("panels", _curve(analysis), "The held-out score by the number of features")
    parts = picture, _sizes(analysis), Note(how), _members(analysis), Note(what)
    return Section("How few features are enough", parts)


def search_section(analysis: Analysis) -> Section:
    """For a run whose own model is a panel's."""
    fits = [*analysis.evolved.choices, analysis.choices]
    logbooks = [own.structure.logbook for own in fits if own.structure]
    figure = folds_figure(logbooks, "max", "share of the inner loss removed")
    note = "The best panel's score among the participants that guided the search. It is too high."
    return Section(
        "The search", [Note(note), Picture("generations", figure, "Score by generation")]
    )


def panel_methods(analysis: Analysis) -> list[str]:
    """Sentences for the methods paragraph, wherever a panel was searched."""
    own, sizes = analysis.panel_stage, [panel.size for panel in analysis.panels[:-1]]
    if not (own or sizes):
        return []
    sentences = []
    if own:
        size = own.size or "as many as paid for their place, up to 32,"
        sentences.append(f"The model uses a panel of {size} of the features.")
    if sizes:
        sentences.append(
            f"Panels of size {', '.join(map(str, sizes))} were searched anew in each outer fold, "
            "and their stability measured by Nogueira's index."
        )
    population, generations = panel_effort(analysis.settings.compact)
    length = f"up to {generations} generation{'s' * (generations != 1)}"
    folds = max(analysis.settings.inner_folds, DEFAULT_FOLDS)
    model = "a linear discriminant" if analysis.verdict.accuracy else "ridge regression"
    sample = f" of at most {MOST_ROWS:,} rows" if len(analysis.data) > MOST_ROWS else ""
    return [
        *sentences,
        f"A genetic algorithm ({population} individuals, {length}, seeded "
        f"by ANOVA, mRMR and stepwise selection) scored panels by {model} with up to "
        f"{MOST_PRODUCTS} screened products, on up to {folds} inner group folds{sample}. The most "
        "typical panel within a standard error of the best was kept, and a fixed portfolio of "
        "networks was fused into one for it.",
    ]


def _label(analysis: Analysis, size: int) -> str:
    return f"all {size:,}" if size == analysis.data.X.shape[1] else str(size)


def _curve(analysis: Analysis) -> Figure:
    metric, places = analysis.verdict.metric, range(len(analysis.panels))
    values, lows, highs = zip(*(own.scores.metric(metric) for own in analysis.panels), strict=True)
    figure, axes = new_figure(7, 3.2)
    axes.vlines(places, lows, highs, color=BLUE, alpha=0.4, lw=2.5)
    axes.plot(places, values, color=BLUE, marker="o")
    axes.axhline(analysis.verdict.chance, color="black", ls=":", lw=1.2, label="chance")
    axes.set_xticks(places, [_label(analysis, own.size) for own in analysis.panels])
    axes.set(xlabel="features", ylabel=f"held-out {METRICS[metric].title}, with 95% interval")
    figure.legend(loc="outside upper right", frameon=False)
    return figure


def _sizes(analysis: Analysis) -> Listing:
    metric, everything = analysis.verdict.metric, analysis.panels[-1]
    rows = []
    for own in analysis.panels[:-1]:
        gap = Interval(compare(own.scores, everything.scores, metric), signed(metric))
        stability = "" if own.stability is None else Written(own.stability, "{:.2f}")
        rows.append([own.size, *intervals(own.scores), gap, stability])
    rows.append([_label(analysis, everything.size), *intervals(everything.scores), "", ""])
    metrics = map(heading, everything.scores.scoring.metrics)
    header = ["Features", *metrics, f"{heading(metric)} less that of all", "Stability"]
    return Listing("panels", header, rows)


def _members(analysis: Analysis) -> Listing:
    rows, folds = [], len(analysis.evolved.folds)
    for own in analysis.panels[:-1]:
        shares = own.frequency
        for name in sorted(own.features, key=lambda name: -shares[name]):
            chosen = Bar(shares[name], f"{round(shares[name] * folds)} of {folds}")
            others = ", ".join(f"{other} ({r:.2f})" for other, r in own.stand_ins[name].items())
            rows.append([own.size, name, chosen, others])
    shown = sum(own.size for own in analysis.panels[:-1] if own.size <= _LARGEST_SHOWN)
    header = ["Panel", "Feature", "Folds that chose it", "Stand-ins"]
    return Listing("panel_features", header, rows, shown or None)
