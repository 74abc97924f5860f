import numpy as np
import pytest
from scipy import stats

from deap_depnet.evaluation.intervals import participant_interval, share_interval
from deap_depnet.evaluation.metrics import ratio


def test_a_plain_mean_has_students_interval_however_many_rows(rng):
    values = rng.normal(size=12)
    expected = (values.mean(), *stats.ttest_1samp(values, 0).confidence_interval())
    found = participant_interval(values.repeat(50), np.arange(12).repeat(50))
    assert found == pytest.approx(expected)


def test_a_share_is_close_to_gaffkes_bound_by_simulation(rng):
    shares = rng.beta(3, 0.6, 60)
    weights = rng.dirichlet(np.ones(61), 20_000)
    low = np.quantile(weights @ np.append(shares, 0), 0.025)
    high = np.quantile(weights @ np.append(shares, 1), 0.975)
    found = share_interval(ratio(shares, np.ones(60)))
    assert found == pytest.approx((shares.mean(), low, high), abs=0.004)
