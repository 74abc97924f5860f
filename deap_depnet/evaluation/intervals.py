"""95% intervals that resample participants, since one participant's rows are not independent."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

RESAMPLES = 10_000
_AT_ONCE = 100
_TAIL = 0.025


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def bootstrap(
    statistic: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The value, low and high of a `statistic` of the column sums of `rows`.

    The statistic gets many resamples' sums at once, along the first axis. Plain percentiles are
    too narrow for a dozen participants, so they are widened as far as Student's t is wider than
    the normal. The resamples are fixed, so the result is too.
    """
    from scipy import special

    participants, owner = np.unique(groups, return_inverse=True)
    count, rng = len(participants), np.random.default_rng(0)
    totals = np.zeros((count, *rows.shape[1:]))
    np.add.at(totals, owner, rows)
    resampled = []
    for _ in range(RESAMPLES // _AT_ONCE):
        times_drawn = rng.multinomial(count, np.full(count, 1 / count), size=_AT_ONCE)
        resampled.append(statistic(np.einsum("rp,p...->r...", times_drawn, totals)))
    tail = special.ndtr(special.stdtrit(count - 1, _TAIL) * np.sqrt(count / (count - 1)))
    low, high = np.quantile(np.concatenate(resampled), [tail, 1 - tail], axis=0)
    return statistic(totals.sum(axis=0)[None])[0], low, high


def participant_interval(values: np.ndarray, groups: np.ndarray) -> Estimate:
    """The mean of one value for each row."""
    rows = np.column_stack([values, np.ones(len(values))])
    return Estimate(*map(float, bootstrap(lambda sums: sums[:, 0] / sums[:, 1], rows, groups)))


def accuracy_interval(correct: np.ndarray, groups: np.ndarray) -> Estimate:
    """`participant_interval`, but never narrower than Wilson's interval for independent rows.

    Participants who happen to score alike would otherwise claim a certainty that the rows lack.
    """
    share, low, high = participant_interval(correct, groups)
    pull = 1.96**2 / len(correct)
    centre = (share + pull / 2) / (1 + pull)
    margin = (pull * share * (1 - share) + pull**2 / 4) ** 0.5 / (1 + pull)
    return Estimate(share, max(min(low, centre - margin), 0), min(max(high, centre + margin), 1))
