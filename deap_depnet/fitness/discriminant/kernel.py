"""Fit one fold's linear model for many panels.

Panels are taken one at a time and no BLAS is called, so a result depends neither on the rest of
its batch nor on threads.
"""

import numba
import numpy as np

from deap_depnet.runtime.jit import cached_kernel


# Sums may be regrouped so that they fill the vector registers.
@numba.njit(fastmath={"reassoc", "contract"}, inline="never", _nrt=False)
def _dot(first: np.ndarray, second: np.ndarray, length: int) -> float:
    total = first.dtype.type(0)
    for k in range(length):
        total += first[k] * second[k]
    return total


@cached_kernel
def fit_and_apply(
    train: np.ndarray,
    held: np.ndarray,
    effects: np.ndarray,
    priors: np.ndarray,
    ridge: float,
    panels: np.ndarray,
    outputs: np.ndarray,
    distances: np.ndarray,
) -> None:
    """For each panel and output, solve `(covariance + ridge) @ slopes = effects`.

    Args:
        train: Columns × rows, such that the dot product of two columns is their covariance.
        held: Columns × held-out rows.
        effects: Columns × outputs.
        priors: Of each output's `effects`, so much is taken out of the covariance.
        ridge: Added to the covariance's diagonal.
        panels: Panels × columns, true for those in use.
        outputs: Zeros in panels × outputs × held-out rows, which get `slopes @ held`.
        distances: Zeros in panels × outputs, which get `slopes @ effects`.
    """
    for panel in range(len(panels)):
        columns = np.flatnonzero(panels[panel])
        size = len(columns)

        lower = np.empty((size, size))  # Cholesky's factor
        for i in range(size):
            for j in range(i + 1):
                a, b = columns[i], columns[j]
                rest = _dot(train[a], train[b], train.shape[1]) - _dot(lower[i], lower[j], j)
                for output in range(len(priors)):
                    rest -= priors[output] * effects[a, output] * effects[b, output]
                lower[i, j] = np.sqrt(rest + ridge) if i == j else rest / lower[j, j]

        slopes = np.empty(size)
        for output in range(len(priors)):
            for i in range(size):
                slopes[i] = (effects[columns[i], output] - _dot(lower[i], slopes, i)) / lower[i, i]
            distances[panel, output] = _dot(slopes, slopes, size)
            own = outputs[panel, output]
            for i in range(size - 1, -1, -1):
                slope, values = slopes[i] / lower[i, i], held[columns[i]]
                for j in range(i):
                    slopes[j] -= lower[i, j] * slope
                for row in range(len(own)):
                    own[row] += np.float32(slope) * values[row]
