import numpy as np
import pytest

from deap_depnet.data.shuffling import shuffled_rows


def shuffle(y, groups, rng):
    return y[shuffled_rows(y, groups, rng)]


def test_participants_with_one_label_swap_it_whatever_their_rows(rng):
    groups = rng.permutation(np.arange(12).repeat(rng.integers(1, 9, 12)))
    shuffled = shuffle(groups, groups, rng)
    given = [set(shuffled[groups == k]) for k in range(12)]
    assert sorted(label for own in given for label in own) == list(range(12))
    assert given != [{k} for k in range(12)]


def test_labels_keep_their_shares_and_their_runs(rng):
    groups, y = np.array([0] * 8 + [1] * 12), np.array([0] * 6 + [1] * 2 + [2, 3] * 6)
    seen = set()
    for _ in range(40):
        shuffled = shuffle(y, groups, rng)
        if shuffled[0] > 1:
            assert sorted(shuffled) == [0] * 9 + [1] * 3 + [2] * 4 + [3] * 4
            assert (shuffled[8:] != np.roll(shuffled[8:], 1)).sum() == 2
        seen.add(tuple(shuffled))
    assert len(seen) > 20


def test_mixed_labels_stay_among_participants_of_a_similar_size(rng):
    groups, y = np.array([0] * 2 + [1] * 40), np.array([0, 1] + [2, 3] * 20)
    assert all(shuffle(y, groups, rng)[:2].max() == 1 for _ in range(20))


def labels(mixture, groups, rng):
    own, varied = rng.integers(2, size=groups.max() + 1)[groups], rng.random(len(groups))
    first_row = np.diff(groups, prepend=-1) > 0
    return {
        "one odd row": own ^ (np.arange(len(groups)) == 0),
        "an odd row each": own ^ first_row,
        "half and half": np.where(groups % 2, own, varied < 0.5),
        "several": (varied < 0.3).astype(int),
        "in runs": own ^ (np.arange(len(groups)) // 5 % 2),
    }[mixture]


@pytest.mark.parametrize(
    "mixture", ["one odd row", "an odd row each", "half and half", "several", "in runs"]
)
def test_the_permutation_test_is_valid_and_finds_a_signal(rng, mixture):
    """The noise has a level for each participant, and drifts from row to row."""

    def significant(signal):
        groups = np.arange(16).repeat(rng.choice([2, 3, 5, 7, 10, 14, 20, 30], 16))
        y = labels(mixture, groups, rng)
        drift = np.convolve(rng.normal(size=len(y)), np.ones(5) / 2, "same")
        x = signal * y + rng.normal(size=16)[groups] + drift
        real, *shuffled = np.corrcoef([x, y, *(shuffle(y, groups, rng) for _ in range(19))])[0, 1:]
        return real > max(shuffled)

    # A valid test passes noise one time in twenty; this bound is 2.6 standard errors more.
    assert np.mean([significant(0) for _ in range(200)]) <= 0.09
    assert np.mean([significant(4) for _ in range(20)]) >= 0.9
