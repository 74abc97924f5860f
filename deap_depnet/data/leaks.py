"""Find features that give the label away."""

import numpy as np

from deap_depnet.data.dataset import Dataset

# A copy survives rescaling and rounding, and a few cells that were mistyped.
_UNEXPLAINED = 1e-3
_AGREEMENT = 0.95


def label_copies(data: Dataset) -> list[str]:
    """The features that are all but constant within each class, and differ between classes.

    That covers a copy of the label under any coding, and a column that spells out part of it.
    """
    copies = []
    for name, column in zip(data.feature_names, data.X.T, strict=True):
        known = ~np.isnan(column)
        classes = [column[known & (data.codes == code)] for code in range(len(data.classes))]
        # A class of one or two rows is constant by accident.
        classes = [own for own in classes if len(own) >= 3]
        if len(classes) < 2:
            continue
        values = np.concatenate(classes)
        within = sum(own.var() * len(own) for own in classes)
        medians = [np.median(own) for own in classes]
        agreeing = [np.mean(own == median) for own, median in zip(classes, medians, strict=True)]
        if np.ptp(medians) > 0 and (
            within < _UNEXPLAINED * values.var() * len(values) or min(agreeing) >= _AGREEMENT
        ):
            copies.append(name)
    return copies
