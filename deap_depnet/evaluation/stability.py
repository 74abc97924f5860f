"""How often a panel's features are chosen, and what could replace them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from deap_depnet.data import DEFAULT_SCALING, Dataset, Scaler, Scaling

LEAST_CORRELATION = 0.8
MOST_STAND_INS = 3


def frequencies(panels: Sequence[Sequence[str]]) -> dict[str, float]:
    """For each feature in any of the `panels`, the share that have it. The commonest is first."""
    counts = Counter(name for panel in panels for name in panel)
    return {name: count / len(panels) for name, count in counts.most_common()}


def stability(panels: Sequence[Sequence[str]], features: int) -> float | None:
    """Nogueira's index: 1 if the `panels` are all the same, and about 0 if drawn at random.

    `features` is how many there were to choose from. With one panel, or no choice, it is None.
    """
    shares, count = np.array(list(frequencies(panels).values())), len(panels)
    mean_share = sum(map(len, panels)) / max(count, 1) / features
    if count < 2 or mean_share in (0, 1):
        return None
    mean_variance = count / (count - 1) * (shares * (1 - shares)).sum() / features
    return float(1 - mean_variance / (mean_share * (1 - mean_share)))


def stand_ins(
    data: Dataset, panel: Sequence[str], scaling: Scaling = DEFAULT_SCALING
) -> dict[str, dict[str, float]]:
    """For each feature of the `panel`, those outside it that say much the same.

    They are the three at most whose correlation with it, in `data` after `scaling`, is beyond
    ±0.8. Each comes with that correlation, the strongest first.
    """
    X = Scaler.of(data, scaling).transform(data.X, data.groups).astype(np.float64)
    X -= X.mean(axis=0)
    X /= np.maximum(np.linalg.norm(X, axis=0), 1e-300)
    outside, names, found = ~data.feature_mask(panel), data.feature_names, {}
    for name in panel:
        # Not a BLAS product, whose rounding changes with the number of threads.
        correlations = np.einsum("r,rf->f", X[:, names.index(name)], X).clip(-1, 1) * outside
        closest = np.argsort(-np.abs(correlations), kind="stable")[:MOST_STAND_INS]
        found[name] = {
            names[k]: float(correlations[k])
            for k in closest
            if abs(correlations[k]) >= LEAST_CORRELATION
        }
    return found
