"""Cells, verdicts and figures that set a paper's results beside ours."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from deap_depnet.evaluation import Estimate, Evaluation
from deap_depnet.report.figures import BLUE, GREY, ORANGE, new_figure
from deap_depnet.report.tables import Table, percent_interval

KEY = "paper / published protocol / nested [95% interval]"


def cell(paper: float | None, published: float, nested: Estimate | float) -> str:
    """Three shares as percentages. A dash stands where the paper has no figure."""
    ours = percent_interval(nested) if isinstance(nested, Estimate) else f"{100 * nested:.1f}"
    return f"{'–' if paper is None else f'{100 * paper:.1f}'} / {100 * published:.1f} / {ours}"


def verdict(gain: Estimate, needed: float = 0) -> str:
    if gain.low > needed:
        return "held"
    return "not held" if gain.high < needed else "cannot be told"


def claim(gains: Iterable[Estimate], needed: float = 0, unit: str = "points") -> Any:
    """The published and the nested gain. The verdict goes by the nested one alone."""
    published, nested = gains
    return {
        "published": published._asdict(),
        "nested": nested._asdict(),
        "unit": unit,
        "verdict": verdict(nested, needed),
    }


def claims_table(claims: Mapping[str, Any]) -> Table:
    def shown(found: Any, protocol: str) -> str:
        scale = 100 if found["unit"] == "points" else 1
        value, low, high = (scale * number for number in found[protocol].values())
        return f"{value:.1f} [{low:.1f}, {high:.1f}] {found['unit']}"

    return Table(
        "Claims: the gain, with its 95% interval over participants",
        ["claim", "published protocol", "nested", "verdict"],
        [[k, shown(v, "published"), shown(v, "nested"), v["verdict"]] for k, v in claims.items()],
    )


def accuracies(
    paper: Mapping[str, float],
    published: Mapping[str, Evaluation],
    nested: Mapping[str, Evaluation],
) -> dict[str, Any]:
    return {
        name: {
            "paper": paper.get(name),
            "published": published[name].accuracy,
            "nested": nested[name].accuracy,
            "interval": nested[name].estimate[1:],
        }
        for name in nested
    }


def accuracy_figure(
    found: Mapping[str, Any], models: Sequence[str], signals: Sequence[str], chance: float
) -> Figure:
    """One panel a signal, from `accuracies` whose names are "model signal"."""
    figure, panels = new_figure(4 + 2 * len(signals), 4.4, 1, len(signals), sharey=True)
    panels = np.ravel(panels)
    places = np.arange(len(models))
    for panel, signal in zip(panels, signals, strict=True):
        rows = [found[f"{model} {signal}"] for model in models]
        paper, published, nested = (
            100 * np.array([row[key] for row in rows], float)
            for key in ("paper", "published", "nested")
        )
        margins = abs(100 * np.array([row["interval"] for row in rows]).T - nested)
        panel.bar(places - 0.27, paper, 0.27, color=GREY, label="paper")
        panel.bar(places, published, 0.27, color=ORANGE, label="ours, published protocol")
        panel.bar(places + 0.27, nested, 0.27, yerr=margins, color=BLUE, label="ours, nested")
        panel.axhline(100 * chance, color="black", ls=":", lw=1, label="chance")
        panel.set_xticks(places, models, rotation=35, ha="right")
        panel.set_title(signal)
    panels[0].set_ylabel("accuracy (%)")
    entries = panels[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower center", ncols=4, frameon=False)
    return figure


def loss_figure(evaluations: Mapping[str, Evaluation]) -> Figure:
    """One panel a model, one line a fold. A dot marks the epoch whose weights were kept."""
    figure, panels = new_figure(4.2 * len(evaluations), 4, 1, len(evaluations))
    for panel, (name, evaluation) in zip(panels, evaluations.items(), strict=True):
        for choices in evaluation.choices:
            training, _, held_out, _ = np.asarray(choices.curves).T
            epochs, kept = np.arange(len(training)) + 1, choices.epochs[0]
            (first,) = panel.plot(epochs, training, color=BLUE, lw=0.9, alpha=0.7)
            (second,) = panel.plot(epochs, held_out, color=ORANGE, lw=0.9, alpha=0.8)
            panel.plot(kept, held_out[kept - 1], ".", color="black", ms=4)
        panel.set(title=name, xlabel="epoch")
    panels[0].set_ylabel("cross-entropy")
    labels = ["training", "held-out participant (dot: weights kept)"]
    figure.legend([first, second], labels, loc="outside lower center", ncols=2, frameon=False)
    figure.suptitle("Loss in each fold, published protocol")
    return figure
