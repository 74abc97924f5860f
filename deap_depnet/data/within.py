"""Z-scores within each participant, from that participant's own rows and none of their labels."""

from typing import Any

import numpy as np

from deap_depnet.data.fences import HIGH, fence, fit_fences, is_wild, middle_values, no_fences
from deap_depnet.data.moments import moments, reciprocal
from deap_depnet.errors import InputError, listing

# Z-scores from fewer rows say little more than which row is higher.
FEWEST_ROWS = 4
# With fewer rows, a wild cell would set the fences that are meant to hold it.
_ROWS_FOR_OWN_FENCES = 6


def within_participants(X: np.ndarray, groups: Any, shared: np.ndarray | None) -> np.ndarray:
    """Fenced z-scores. `shared` are the `shared_fences`; with None, nothing fitted is used."""
    scaled = np.empty_like(X, dtype=np.float64)
    for rows in _rows_of_each(groups, len(X)):
        own = fence(np, X[rows], _own_fences(X[rows], shared))
        mean, spread = moments(own)
        scaled[rows] = (own - mean) * reciprocal(spread)
    return scaled


def shared_fences(X: np.ndarray, groups: Any) -> np.ndarray:
    """Fences for the distance of a value from its participant's median."""
    distances = np.empty_like(X, dtype=np.float64)
    for rows in _rows_of_each(groups, len(X)):
        distances[rows] = X[rows] - middle_values(X[rows])
    return fit_fences(distances)


def wild_within(X: np.ndarray, groups: Any, shared: np.ndarray) -> np.ndarray:
    """The cells that `within_participants` treats as missing."""
    wild = np.zeros(X.shape, dtype=bool)
    for rows in _rows_of_each(groups, len(X)):
        wild[rows] = is_wild(X[rows], _own_fences(X[rows], shared))
    return wild


def relative_values(X: np.ndarray, groups: Any, spared: float = 0) -> np.ndarray:
    """The relative inputs of the columns `X`.

    Participants with too few rows are refused, unless they have at most the share `spared` of the
    rows. Then their values are missing.
    """
    few = np.zeros(len(X), dtype=bool)
    for rows in _rows_of_each(groups, len(X)):
        few[rows] = len(rows) < FEWEST_ROWS
    if few.sum() > spared * len(X):
        raise InputError(
            f"relative inputs need at least {FEWEST_ROWS} rows of each participant, and "
            f"{listing(np.unique(np.asarray(groups)[few]), most=3)} have fewer; "
            "add more of their rows, or train without --relative"
        )
    return np.where(few[:, None], np.nan, within_participants(X, groups, None))


def _rows_of_each(groups: Any, rows: int) -> list[np.ndarray]:
    if np.shape(groups) != (rows,):
        raise InputError("z-scores within participants need each row's participant: pass groups")
    groups = np.asarray(groups)
    sizes = np.unique(groups, return_counts=True)[1]
    return np.split(np.argsort(groups, kind="stable"), sizes.cumsum())[:-1]


def _own_fences(own: np.ndarray, shared: np.ndarray | None) -> np.ndarray:
    """The shared fences around one participant's median, wider if that participant varies more."""
    enough = len(own) >= _ROWS_FOR_OWN_FENCES
    if shared is None:
        return fit_fences(own) if enough else no_fences(own.shape[1])
    around = middle_values(own) + shared
    wider = fit_fences(own) if enough else around
    return np.vstack([np.fmin(around, wider)[:HIGH], np.fmax(around, wider)[HIGH:]])
