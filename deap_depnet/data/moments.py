"""Means and spreads of columns that have gaps."""

import numpy as np


def moments(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean, and its standard deviation once gaps hold that mean."""
    known = ~np.isnan(X)
    mean = np.where(known, X, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    spread = np.sqrt(np.square(np.where(known, X - mean, 0)).mean(axis=0))
    # Rounding in the mean would otherwise give a constant column a tiny spread.
    return mean, np.where(np.fmax.reduce(X) > np.fmin.reduce(X), spread, 0)


def reciprocal(span: np.ndarray) -> np.ndarray:
    """Zero where there is no span, so that a constant column counts for nothing."""
    return np.divide(1, span, out=np.zeros_like(span), where=span > 1e-300)
