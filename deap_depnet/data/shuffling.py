"""Label shuffles for permutation tests, which keep each participant's labels together."""

import numpy as np


def shuffled_rows(labels: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each row, the row whose label it takes in one shuffle.

    Each participant takes the labels of another, the donor, which breaks any link between people
    and their labels. The labels then turn by a random number of rows, which breaks any link within
    a person. Turning, unlike mixing, keeps runs of one label whole: neighbouring rows are often
    alike, and mixed labels would make chance look steadier than it is.

    A donor with more or fewer rows gives its labels in the same proportions and order.
    """
    _, owner, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    starts = np.cumsum(sizes) - sizes
    # From here on, the rows are lined up participant by participant.
    taker = np.repeat(np.arange(len(sizes)), sizes)
    place = np.arange(len(owner)) - starts[taker]
    by_label = np.lexsort((labels, owner))
    has_several = labels[by_label[starts]] != labels[by_label[starts + sizes - 1]]
    donor = _donors(has_several, sizes, rng)[taker]

    # Even steps through the donor's sorted labels keep their proportions.
    steps = place * sizes[donor] + rng.integers(sizes[donor[starts]])[taker]
    picked = by_label[starts[donor] + steps // sizes[taker]]
    in_order = picked[np.lexsort((picked, taker))]
    turned = in_order[starts[taker] + (place + rng.integers(sizes)[taker]) % sizes[taker]]

    rows = np.empty_like(turned)
    rows[np.argsort(owner, kind="stable")] = turned
    return rows


def _donors(has_several: np.ndarray, sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Participants with one label swap freely; the others swap within a factor of two in rows.

    One odd row is half of two rows but little of forty. Swapping such labels would change how much
    the label clusters by participant, and with it how far chance can stray.
    """
    pool = np.where(has_several, np.log2(sizes).astype(int), 0)
    donors = np.empty_like(sizes)
    donors[np.argsort(pool, kind="stable")] = np.lexsort((rng.random(len(pool)), pool))
    return donors
