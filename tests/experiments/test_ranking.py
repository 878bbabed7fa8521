import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bnlab import BnlabError, BnlabWarning
from bnlab.experiments.significance.ranking import (
    bayesian_signed_rank,
    rank_models,
    wilcoxon,
    wins_ties_losses,
)


@pytest.fixture(scope="module")
def scores():
    noise = np.random.default_rng(1).normal(0, 0.01, (14, 4))
    return pd.DataFrame(0.8 + noise + [0, 0.012, 0.02, 0.04], columns=list("abcd"))


@pytest.mark.parametrize("n_tables", [2, 3, 5, 7, 14])
def test_wilcoxon_matches_scipy_with_ties_and_zeros(n_tables):
    rng = np.random.default_rng(n_tables)
    for gains in *rng.integers(-2, 4, (4, n_tables)) / 4, rng.normal(size=n_tables):
        assert wilcoxon(gains) == pytest.approx(stats.wilcoxon(gains).pvalue)
    assert wilcoxon(np.zeros(n_tables)) == 1


def test_the_tests_match_scipy(scores):
    ranking = rank_models(scores)
    assert ranking.friedman_p_value == pytest.approx(
        stats.friedmanchisquare(*scores.T.values).pvalue
    )
    ranks = stats.rankdata(-scores, axis=1).mean(axis=0)
    assert ranking.mean_ranks.sort_index().tolist() == pytest.approx(ranks)
    for (model, against), pair in ranking.pairs.iterrows():
        expected = stats.wilcoxon(scores[model], scores[against]).pvalue
        assert pair.unadjusted_p_value == pytest.approx(expected)
        assert pair.wins == (scores[model] > scores[against]).sum()
    assert ranking.pairs.p_value.min() == pytest.approx(6 * ranking.pairs.unadjusted_p_value.min())


def test_the_critical_difference_of_four_models_on_fourteen_tables(scores):
    ranking = rank_models(scores)
    assert ranking.critical_difference == pytest.approx(1.25, abs=0.005)  # Demšar (2006).
    for first in scores:
        for second in scores.columns.drop(first):
            gap = abs(ranking.mean_ranks[first] - ranking.mean_ranks[second])
            joined = any(first in group and second in group for group in ranking.groups)
            assert joined == (gap < ranking.critical_difference)


def test_demsars_worked_example():
    """Table 6 of Demšar (2006), AUC in thousandths. Its ranks part the two 975s of "voting"."""
    rows = """763 768 771 798, 599 591 590 569, 954 971 968 967, 628 661 654 657, 882 888 886 898,
        936 931 916 931, 661 668 609 685, 583 583 563 625, 775 838 866 875, 1000 1000 1000 1000,
        940 962 965 962, 619 666 614 669, 972 981 975.1 975, 957 978 946 970"""
    table = pd.DataFrame(
        [row.split() for row in rows.split(",")], columns=["C4.5", "m", "cf", "both"]
    )
    ranking = rank_models(table.astype(float) / 1000, alpha=0.1)
    assert ranking.mean_ranks.round(3).to_dict() == {
        "both": 1.964,
        "m": 2,
        "cf": 2.893,
        "C4.5": 3.143,
    }
    assert ranking.critical_difference == pytest.approx(1.12, abs=0.005)
    assert ranking.groups == (("both", "m", "cf"), ("cf", "C4.5"))
    assert ranking.friedman_p_value < 0.05
    assert ranking.pairs.loc["m", "C4.5"][["wins", "ties", "losses"]].tolist() == [10, 2, 2]


def test_a_frame_may_name_its_tables_and_lack_a_score(scores):
    given = scores.rename("table {}".format).reset_index()
    given.loc[0, "b"] = np.nan
    with pytest.warns(BnlabWarning, match="'table 0'"):
        assert rank_models(given).mean_ranks.equals(rank_models(scores[1:]).mean_ranks)
    with pytest.raises(BnlabError, match="'c' is not numeric"):
        rank_models(scores.assign(c="0.8 ± 0.1"))
    with pytest.raises(BnlabError, match="two or more"):
        rank_models(scores[["a"]])


def test_a_loss_ranks_the_other_way(scores):
    gains, losses = rank_models(scores), rank_models(1 - scores, higher_is_better=False)
    pd.testing.assert_series_equal(gains.mean_ranks, losses.mean_ranks)
    pd.testing.assert_frame_equal(
        gains.pairs, losses.pairs.assign(difference=lambda p: -p.difference)
    )


def test_equal_models_tie_throughout(scores):
    ranking = rank_models(scores.assign(b=scores.a, c=scores.a, d=scores.a + 1e-15))
    assert (ranking.mean_ranks == 2.5).all()
    assert ranking.friedman_p_value == 1
    assert (ranking.pairs[["ties", "p_value", "p_equivalent"]] == [14, 1, 1]).all(axis=None)
    assert wins_ties_losses(np.array([0.1 + 0.2 - 0.3, 0.1, -0.1, 0.2])) == (2, 1, 1)


def test_the_bayesian_test_has_a_closed_form_for_equal_gains():
    # With w ~ Beta(1/2, 3) on the pseudo-observation, (1 - w)^2 of the averages lie past the rope.
    better, equivalent, worse = bayesian_signed_rank(np.full(3, 0.015), rope=0.01, random_state=0)
    assert better == pytest.approx(stats.beta.cdf(1 - np.sqrt(0.5), 0.5, 3), abs=0.01)
    assert (better + equivalent, worse) == pytest.approx((1, 0))
