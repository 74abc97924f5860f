"""What the peers of the quality benchmark share.

Each is a scikit-learn estimator that expects z-scores without gaps. Those that validate take
`groups` in `fit`. A library of the `bench` extra is imported only when its peer is fitted.
"""

import threading

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

INNER_FOLDS = 4
Folds = list[tuple[np.ndarray, np.ndarray]]

# Some libraries seed and draw from global generators, so only one of them may run at a time.
global_generators = threading.Lock()


def inner_folds(y: np.ndarray, groups: np.ndarray, seed: int, count: int = INNER_FOLDS) -> Folds:
    splitter = StratifiedGroupKFold(min(count, len(set(groups))), shuffle=True, random_state=seed)
    return [(train, test) for train, test in splitter.split(y, y, groups) if len(test)]


def brier_losses(probabilities: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each row's squared error, summed over the classes on the last axis."""
    return np.square(probabilities - np.eye(probabilities.shape[-1])[y]).sum(axis=-1)
