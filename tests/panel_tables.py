"""Tables whose best panel is known."""

import numpy as np

from deap_depnet import Dataset


def planted(features=40, seed=0):
    """Each of the first four features carries part of the label."""
    rng = np.random.default_rng(seed)
    y, X = np.arange(300) % 3, rng.normal(size=(300, features))
    X[:, :4] += 1.2 * np.array([[1, 0, 0, 1], [0, 1, 0, 0], [0, 0, 1, 0]])[y]
    return Dataset(X, y, np.arange(300) // 15)


def xor(seed):
    """Only x7 and x31 matter, and only together."""
    X = np.random.default_rng(seed).normal(size=(200, 52))
    return Dataset(X, (X[:, 7] > 0) ^ (X[:, 31] > 0), np.arange(200) // 10)
