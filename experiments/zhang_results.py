"""The figures that Zhang's paper reports, under the names of our pipelines."""

PARTICIPANTS = [f"p{number:02}" for number in range(2, 15) if number != 5]


def _column(*values: float) -> dict[str, float]:
    return dict(zip([*PARTICIPANTS, "average"], values, strict=True))


# Tables 1 and 3, in thousandths.
_ACCURACIES = {
    "baseline GSR": _column(218, 281, 239, 448, 261, 273, 145, 385, 335, 198, 393, 361, 295),
    "dropout 0.5 GSR": _column(206, 302, 243, 475, 265, 270, 145, 385, 363, 188, 400, 361, 300),
    "early stopping GSR": _column(269, 342, 303, 499, 303, 249, 169, 437, 342, 187, 442, 395, 327),
    "pruned GSR": _column(228, 335, 249, 520, 303, 249, 166, 458, 292, 145, 442, 395, 319),
    "early stopping ALL": _column(198, 289, 198, 358, 241, 273, 145, 336, 464, 242, 366, 334, 287),
    "GA ALL": _column(215, 302, 245, 442, 335, 366, 275, 366, 425, 266, 446, 392, 340),
}
AVERAGES = {name: column["average"] / 1000 for name, column in _ACCURACIES.items()}
AVERAGES |= {"early stopping ST": 0.277, "early stopping PD": 0.263}

UNITS = _column(47.0, 44.3, 45.3, 47.6, 40.5, 46.0, 47.2, 47.3, 42.7, 47.7, 47.3, 46.2, 45.8)

# Table 2.
SECONDS = {
    "early stopping ALL": _column(63, 53, 67, 64, 54, 60, 63, 61, 63, 54, 63, 60, 60.41),
    "pruned ALL": _column(56, 60, 57, 60, 59, 51, 56, 57, 58, 49, 56, 48, 55.58),
}

# Table 4: precision, recall and F1 of levels 0 to 3, in hundredths.
_LEVELS = {
    "early stopping GSR": [(23, 35, 28), (19, 26, 22), (32, 35, 33), (40, 31, 35)],
    "early stopping ST": [(23, 31, 26), (19, 25, 22), (22, 33, 26), (35, 35, 35)],
    "early stopping PD": [(23, 31, 26), (26, 26, 26), (33, 31, 32), (19, 21, 20)],
    "early stopping ALL": [(26, 28, 27), (21, 26, 23), (28, 36, 32), (33, 31, 32)],
    "GA ALL": [(25, 34, 29), (25, 29, 27), (39, 41, 39), (43, 33, 38)],
}


def accuracy(name: str, participant: str) -> float | None:
    column = _ACCURACIES.get(name, {})
    return column[participant] / 1000 if participant in column else None


def level(name: str, number: int, metric: str) -> float | None:
    stated = _LEVELS[name][number] if name in _LEVELS else ()
    figures = dict(zip(("precision", "recall", "f1"), stated, strict=False))
    return figures[metric] / 100 if metric in figures else None
