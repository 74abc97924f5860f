"""The models that the simulated studies cross-validate.

Each takes a table, a boolean mask of training rows for each fit, and some fresh rows. It gives
every fit's estimates for the table, and the last fit's for the fresh rows.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import softmax

from deap_depnet import Dataset

Model = Callable[[Dataset, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]

_PENALTY_A_ROW = 0.2


def ridge(data: Dataset, training: np.ndarray, fresh: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A shrunken linear discriminant: ridge regression on the label, for all folds at once."""
    truth, shares = data.label.truth(data.y), training / training.sum(axis=1, keepdims=True)
    centres, means = (shares @ data.X)[:, None], (shares @ truth)[:, None]
    centred = data.X - centres
    weighted = (centred * shares[..., None]).swapaxes(1, 2)
    penalty = _PENALTY_A_ROW * np.eye(data.X.shape[1])
    slopes = np.linalg.solve(weighted @ centred + penalty, weighted @ truth)
    outputs = centred @ slopes + means, (fresh - centres[-1]) @ slopes[-1] + means[-1]
    if data.label.task == "regression":
        return outputs
    on_table, on_fresh = (softmax(one * data.label.outputs, axis=-1) for one in outputs)
    return on_table, on_fresh


def rival(data: Dataset, training: np.ndarray, fresh: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`ridge` on every other feature, to have a difference to estimate."""
    kept = np.arange(data.X.shape[1]) % 2 == 0
    return ridge(data.select(kept), training, fresh[:, kept])


def evolved(
    data: Dataset, training: np.ndarray, fresh: np.ndarray, /, **settings: int
) -> tuple[np.ndarray, np.ndarray]:
    """The default search, with any other `settings`. Every fold must train on every class."""
    from deap_depnet.estimators import EvolvedMLPClassifier

    on_table = []
    for rows in training:
        model = EvolvedMLPClassifier().set_params(**settings)
        model.fit(data.X[rows], data.y[rows], groups=data.groups[rows])
        on_table.append(model.predict_proba(data.X))
    return np.stack(on_table), model.predict_proba(fresh)
