"""What all figures share. They never touch pyplot's global state."""

import io
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from deap_depnet.files import write_atomically

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, RED, GREY = "#0072B2", "#E69F00", "#D55E00", "#8A8A8A"


def new_figure(
    width: float = 7, height: float = 4, rows: int = 1, columns: int = 1, **options: Any
) -> tuple[Figure, Any]:
    figure = Figure(figsize=(width, height), layout="constrained")
    axes = figure.subplots(rows, columns, **options)
    for panel in np.ravel(axes):
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def save_figure(figure: Figure, path: Path, mark: str = "") -> None:
    if mark:
        figure.suptitle(f"{figure.get_suptitle()} ({mark})".strip())
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=130)
    write_atomically(path, image.getvalue())


def svg_bytes(figure: Figure) -> bytes:
    """An SVG image. Its text stays text, in the browser's fonts."""
    image = io.BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(image, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    return image.getvalue()


def fitness_figure(logbook: Any, score: str) -> Figure:
    figure, axes = new_figure()
    generation, best, mean, worst = logbook.select("gen", "max", "avg", "min")
    axes.fill_between(generation, worst, best, color=BLUE, alpha=0.12, lw=0, label="range")
    axes.plot(generation, best, color=BLUE, marker=".", label="best")
    axes.plot(generation, mean, color=ORANGE, marker=".", label="mean")
    axes.set(xlabel="generation", ylabel=f"search score ({score})")
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.legend(frameon=False)
    figure.suptitle("Search score by generation: not an accuracy to expect")
    return figure


def folds_figure(logbooks: list[dict[str, np.ndarray]], column: str, score: str) -> Figure:
    """The best score by generation. The last logbook is the final model's."""
    figure, axes = new_figure(7, 3.4)
    for logbook in logbooks[:-1]:
        (fold,) = axes.plot(logbook["gen"], logbook[column], color=GREY, lw=0.8, marker=".", ms=3)
    (final,) = axes.plot(logbooks[-1]["gen"], logbooks[-1][column], color=BLUE, lw=2, marker="o")
    axes.set(xlabel="generation", ylabel=score)
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.ticklabel_format(axis="y", useOffset=False)
    labels = ["each outer fold", "final search, all rows"]
    figure.legend([fold, final], labels, loc="outside upper center", ncols=2, frameon=False)
    return figure


def estimates_figure(
    estimates: Mapping[str, tuple[float, float, float]], chance: float, metric: str
) -> Figure:
    """Each method's value and interval. The first is ours."""
    figure, axes = new_figure(7, 0.9 + 0.42 * len(estimates))
    for place, (value, low, high) in enumerate(estimates.values()):
        colour = GREY if place else BLUE
        axes.plot([low, high], [place, place], color=colour, lw=2.5)
        axes.plot(value, place, "o", color=colour, ms=8)
    axes.axvline(chance, color="black", ls=":", lw=1.2)
    axes.text(chance, -0.75, "chance", ha="center", va="bottom")
    axes.set_yticks(range(len(estimates)), list(map(short_label, estimates)), parse_math=False)
    axes.set(xlabel=f"held-out {metric}, with 95% interval", ylim=(len(estimates) - 0.5, -0.7))
    return figure


def short_label(name: object, most: int = 42) -> str:
    """Long names often differ only at the end, so the middle goes."""
    text = str(name)
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-most // 2 :]}"
