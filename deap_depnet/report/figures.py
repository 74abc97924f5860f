"""What all figures share. They never touch pyplot's global state."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from deap_depnet.files import write_atomically

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, GREY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#8A8A8A"


def new_figure(
    width: float = 7, height: float = 4, rows: int = 1, columns: int = 1, **options: Any
) -> tuple[Figure, Any]:
    figure = Figure(figsize=(width, height), layout="constrained")
    axes = figure.subplots(rows, columns, **options)
    for panel in np.ravel(axes):
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def png_bytes(figure: Figure) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=130)
    return image.getvalue()


def save_figure(figure: Figure, path: Path, synthetic: bool = False) -> None:
    if synthetic:
        figure.suptitle(f"{figure.get_suptitle()} (synthetic data)".strip())
    write_atomically(path, png_bytes(figure))


def fitness_figure(logbook: dict[str, np.ndarray], score: str) -> Figure:
    figure, axes = new_figure()
    generation, best, mean, worst = (logbook[name] for name in ("gen", "max", "avg", "min"))
    axes.fill_between(generation, worst, best, color=BLUE, alpha=0.12, lw=0, label="range")
    axes.plot(generation, best, color=BLUE, marker=".", label="best")
    axes.plot(generation, mean, color=ORANGE, marker=".", label="mean")
    axes.set(xlabel="generation", ylabel=f"search score ({score})")
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.legend(frameon=False)
    figure.suptitle("Search score by generation: not an accuracy to expect")
    return figure


def short_label(name: object, most: int = 42) -> str:
    """Long names often differ only at the end, so the middle goes."""
    text = str(name)
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-most // 2 :]}"
