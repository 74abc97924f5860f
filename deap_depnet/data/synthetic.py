"""A generated table shaped like the depression study, whose truth is known."""

import numpy as np

from deap_depnet.data.dataset import Dataset
from deap_depnet.errors import require_between, require_count

_SIGNAL_ENDS = {"GSR": 23, "ST": 46, "PD": 85}


def synthetic_study(
    *,
    participants: int = 12,
    rows_per_class: int = 4,
    classes: int = 4,
    informative: int = 8,
    redundant: int = 8,
    noise: int = 69,
    signal: float = 1.0,
    offset: float = 0.5,
    seed: int = 0,
) -> Dataset:
    """A generated table in which the truth is known, for trying things out.

    By default it has 12 participants × 16 rows, 85 features and 4 classes, as the papers' study
    does. Its feature sets "informative", "redundant" and "noise" hold the truth. "GSR", "ST" and
    "PD" divide the shuffled columns in the study's proportions.

    Args:
        participants: How many people there are.
        rows_per_class: Each participant has so many rows of every class.
        classes: How many classes there are.
        informative: How many features have a mean that depends on the class.
        redundant: How many are noisy copies: `redundant_k` of `informative_k`, wrapping round.
        noise: How many have nothing to do with the class.
        signal: The standard deviation of an informative feature's class means. The noise's is 1.
        offset: The standard deviation of the shift that each participant has in each feature.
        seed: Fixes every random number.
    """
    for name, count, minimum in (
        ("participants", participants, 2),
        ("rows_per_class", rows_per_class, 1),
        ("classes", classes, 2),
        ("informative", informative, 1),
        ("redundant", redundant, 0),
        ("noise", noise, 0),
        ("seed", seed, 0),
    ):
        require_count(name, count, minimum)
    require_between("signal", signal, 0, 1e6)
    require_between("offset", offset, 0, 1e6)

    rng = np.random.default_rng(seed)
    owner = np.repeat(np.arange(participants), classes * rows_per_class)
    one_participant = np.repeat(np.arange(classes), rows_per_class)
    y = np.concatenate([rng.permutation(one_participant) for _ in range(participants)])

    means = rng.normal(size=(classes, informative))
    means = signal * (means - means.mean(axis=0)) / means.std(axis=0)
    independent = rng.normal(size=(len(y), informative + noise))
    independent += offset * rng.normal(size=(participants, informative + noise))[owner]
    independent[:, :informative] += means[y]
    twins = independent[:, np.arange(redundant) % informative]
    X = np.hstack([independent, twins + 0.3 * rng.normal(size=twins.shape)])

    counts = {"informative": informative, "noise": noise, "redundant": redundant}
    sets = {kind: [f"{kind}_{k}" for k in range(count)] for kind, count in counts.items()}
    in_order = [name for names in sets.values() for name in names]
    order = rng.permutation(len(in_order))
    names = [in_order[k] for k in order]
    start = 0
    for signal_name, share in _SIGNAL_ENDS.items():
        end = share * len(names) // _SIGNAL_ENDS["PD"]
        sets[signal_name], start = names[start:end], end
    groups = [f"s{k + 1:02}" for k in owner]
    return Dataset(X[:, order], y, groups, names, feature_sets=sets, synthetic=True, check=False)
