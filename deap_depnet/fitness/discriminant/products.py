"""Products of two features, through which a linear model sees interactions and curves."""

import numpy as np

MOST_PRODUCTS = 16
# Time and memory grow with the square of the features that are screened.
MOST_SCREENED = 1_000
# The chance that any product passes the screen, if rows are independent and none matters.
FALSE_ALARM = 0.05
# Factors are clipped at so many standard deviations, lest a product be all outliers.
_CLIP = 2
# The screen rounds to thirds. Its sums are then whole numbers that float32 holds exactly (up to
# 12,000 rows), so no number of BLAS threads can change them.
_STEPS = 3


def strongest_products(X: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """The pairs of columns whose covariance differs most between the strata, strongest first.

    A column may be paired with itself. Pairs that could well be chance are left out.
    """
    from scipy import special

    members = [strata == stratum for stratum in np.unique(strata)]
    residuals = X.copy()
    for rows in members:
        residuals[rows] -= X[rows].mean(axis=0)
    spread = np.maximum(residuals.std(axis=0), 1e-9)
    # Those of which the strata explain the most.
    screened = np.sort(np.argsort(-X.std(axis=0) / spread, kind="stable")[:MOST_SCREENED])
    steps = np.rint((residuals / spread)[:, screened].clip(-_CLIP, _CLIP) * _STEPS)

    # An analysis of variance of every product at once.
    total, between = np.zeros((2, len(screened), len(screened)), np.float32)
    for own in (steps[rows] for rows in members):
        sums = own.T @ own
        total += sums
        between += sums**2 / len(own)
    squares, common = steps**2, total**2 / len(X)
    chi_squared = len(X) * (between - common) / np.maximum(squares.T @ squares - common, len(X))

    tests = len(screened) * (len(screened) + 1) / 2
    least = special.chdtri(max(len(members) - 1, 1), FALSE_ALARM / tests)
    pairs = np.argwhere(np.triu(chi_squared > least))
    strongest = np.argsort(-chi_squared[tuple(pairs.T)], kind="stable")[:MOST_PRODUCTS]
    return screened[pairs[strongest]]


def with_products(
    train: np.ndarray, held: np.ndarray, shares: np.ndarray, pairs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Both sets of rows with a column for each pair, all as z-scores of the weighted `train`."""
    features = _z_scores(train, held, shares)
    first, second = (X[:, pairs].clip(-_CLIP, _CLIP).prod(axis=2) for X in features)
    products = _z_scores(first, second, shares)
    return np.hstack([features[0], products[0]]), np.hstack([features[1], products[1]])


def _z_scores(
    train: np.ndarray, held: np.ndarray, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    # Measured from one row, a constant column is exactly zero.
    train, held = train - train[0], held - train[0]
    mean = np.einsum("r,rc->c", shares, train)
    train, held = train - mean, held - mean
    spread = np.sqrt(np.einsum("r,rc->c", shares, train**2))
    gain = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-15)
    return train * gain, held * gain
