import numpy as np
import pytest
from scipy import stats

from bnlab.experiments.significance.tests import (
    Noise,
    corrected_variance,
    jackknife_variance,
    mcnemar,
    score_interval,
    t_test,
)


@pytest.mark.parametrize(("folds", "repeats"), [(10, 1), (5, 4), (2, 5)])
def test_the_corrected_test_is_scipys_with_a_wider_variance(folds, repeats):
    values = np.random.default_rng(0).normal(0.02, 0.03, folds * repeats)
    count, mean = len(values), values.mean()
    widening = np.sqrt(1 + count / (folds - 1))
    plain = stats.ttest_1samp(values, 0)
    low, high = plain.confidence_interval()
    ours = t_test(mean, mean, [corrected_variance(values, 1 / (folds - 1))])
    assert ours.p_value == pytest.approx(2 * stats.t.sf(abs(plain.statistic) / widening, count - 1))
    assert ours.high - ours.low == pytest.approx(widening * (high - low))


def test_the_most_cautious_noise_and_the_least_difference_decide():
    noises = [Noise(1.0, 9), Noise(4.0, 49)]
    assert t_test(3, 5, noises).p_value == pytest.approx(2 * stats.t.sf(1.5, 49))
    assert t_test(-1, 5, noises).p_value == 1
    assert np.isnan(t_test(1, 1, []).p_value)
    assert corrected_variance(np.array([np.nan, 0.3]), 1) is None


@pytest.mark.parametrize(("wins", "losses"), [(0, 0), (3, 3), (9, 1), (0, 6), (59, 121)])
def test_mcnemar_is_the_binomial_test_of_the_rows_that_differ(wins, losses):
    first, second = np.repeat([[1, 0], [0, 1], [1, 1], [0, 0]], [wins, losses, 7, 4], axis=0).T > 0
    expected = stats.binomtest(wins, wins + losses).pvalue if wins + losses else 1
    assert mcnemar(first, second) == pytest.approx(expected)


def test_the_jackknife_of_a_mean_is_its_usual_variance():
    values = np.random.default_rng(1).normal(size=40)
    left_out = (values.sum() - values) / 39
    assert jackknife_variance(left_out) == pytest.approx((stats.sem(values) ** 2, 39))


@pytest.mark.parametrize("hits", [3, 40, 77])
def test_the_interval_of_a_share_is_wilsons(hits):
    share = hits / 80
    ours = score_interval(share, Noise(share * (1 - share) / 80, 10**9), 1e-12, (0, 1))
    assert ours == pytest.approx(stats.binomtest(hits, 80).proportion_ci(method="wilson"))
