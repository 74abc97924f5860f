"""Figures of held-out predictions."""

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve
from sklearn.metrics import auc, roc_curve

from deap_depnet.report.figures import BLUE, GREY, new_figure, short_label

_MOST_NAMED = 12
_MOST_POINTS = 3000
_ROWS_A_BIN = 30


def roc_figure(codes: np.ndarray, probabilities: np.ndarray, classes: np.ndarray) -> Figure:
    """Each class against the rest. Of two classes, the second alone."""
    figure, axes = new_figure(7, 4)
    shown = [1] if len(classes) == 2 else np.unique(codes).tolist()
    named, lines, labels = len(shown) <= _MOST_NAMED, [], []
    colours = colormaps["tab10" if len(shown) <= 10 else "tab20"]
    for k, code in enumerate(shown):
        false, true, _ = roc_curve(codes == code, probabilities[:, code])
        lines += axes.plot(false, true, color=colours(k) if named else GREY, lw=1.6)
        labels.append(f"{short_label(classes[code], 24)} (AUC {auc(false, true):.2f})")
    axes.plot([0, 1], [0, 1], color="black", ls=":", lw=1)
    axes.set(xlabel="1 − specificity", ylabel="sensitivity", aspect="equal")
    if named:
        legend = axes.legend(
            lines, labels, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
    return figure


def calibration_figure(codes: np.ndarray, probabilities: np.ndarray) -> Figure:
    """The probability of the class that was named, against how often that class was right."""
    figure, axes = new_figure(4.6, 4)
    bins = int(np.clip(len(codes) // _ROWS_A_BIN, 2, 10))
    right, confidence = probabilities.argmax(axis=1) == codes, probabilities.max(axis=1)
    observed, predicted = calibration_curve(
        right, confidence.clip(0, 1), pos_label=True, n_bins=bins, strategy="quantile"
    )
    axes.plot([0, 1], [0, 1], color="black", ls=":", lw=1)
    axes.plot(predicted, observed, "o-", color=BLUE)
    axes.set(xlabel="probability of the predicted class", ylabel="share right", aspect="equal")
    return figure


def scatter_figure(true: np.ndarray, predicted: np.ndarray) -> Figure:
    figure, axes = new_figure(4.8, 4.4)
    # Many points are kept as an image, so that the page stays small.
    axes.scatter(
        true, predicted, s=9, color=BLUE, alpha=0.35, lw=0, rasterized=len(true) > _MOST_POINTS
    )
    axes.axline((true.mean(),) * 2, slope=1, color="black", ls=":", lw=1)
    axes.set(xlabel="true", ylabel="predicted, held out")
    axes.set_aspect("equal", adjustable="datalim")
    return figure
