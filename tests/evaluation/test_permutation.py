import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

from deap_depnet import synthetic_study
from deap_depnet.evaluation.permutation import PermutationTest, permutation_test, shuffles_needed
from deap_depnet.runtime.cores import using_threads


def test_stopping_early_keeps_the_p_value_valid_and_the_outcome_the_same(rng):
    early, used = [], []
    for real, *shuffled in rng.random((4000, 100)):
        whole = PermutationTest("auc", 4, real, tuple(shuffled))
        used.append(shuffles_needed(whole.as_good, 99))
        early.append(PermutationTest("auc", 4, real, tuple(shuffled[: used[-1]])).p_value)
        assert (early[-1] <= 0.05) == (whole.p_value <= 0.05)
    for level in (0.01, 0.05, 0.1, 0.3, 0.6):
        assert np.mean(np.array(early) <= level) <= level + 2 * (level / 4000) ** 0.5
    assert np.median(used) == 19


@pytest.mark.parametrize(("signal", "shuffles"), [(2, 25), (0, 19)])
def test_a_signal_takes_every_shuffle_and_noise_ends_early_on_any_threads(signal, shuffles):
    data, tests = synthetic_study(participants=4, signal=signal, noise=0), []
    for threads in (1, 2):
        with using_threads(threads):
            tests.append(permutation_test(data, GaussianNB(), "accuracy", 25, folds=2))
    assert tests[0] == tests[1]
    assert len(tests[0].shuffled) == shuffles
    assert tests[0].refutes == (signal == 0)


def test_a_smaller_error_is_the_better_one():
    assert PermutationTest("mae", 4, 1.0, (0.5, 1.0, 2.0, 3.0)).p_value == 3 / 5
