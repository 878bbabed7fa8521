"""Statistics across tables, after Demšar (2006) and Benavoli and others (2017)."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from bnlab.data.columns import as_table
from bnlab.docstrings import documented
from bnlab.errors import BnlabError, listing, unknown, warn
from bnlab.experiments.significance.tests import ALPHA, quote_p
from bnlab.learning.null_distributions import holm
from bnlab.types import Floats

# Scores are compared to this many decimals, so that rounding does not break a tie.
_DECIMALS = 10
_MOST_ENUMERATED = 13  # tables. Past this, SciPy approximates the p-value if there are ties.
_POSTERIOR_DRAWS = 20_000
_PRIOR_STRENGTH = 0.5


@documented
@dataclass(frozen=True, eq=False, repr=False)
class Ranking:
    """How models rank over several tables.

    Parameters
    ----------
    n_tables : int
        How many tables had every score.
    mean_ranks : Series
        By model, with the best (1) first.
    friedman_statistic : float
        Friedman's test that all models rank alike. It is NaN for fewer than three.
    friedman_p_value : float
        Its p-value.
    critical_difference : float
        Nemenyi's: mean ranks that are further apart differ at the level ``alpha``.
    groups : tuple of tuple
        The longest runs of models that do not differ, which are the bars of the diagram.
    pairs : DataFrame
        A row for each ordered pair, indexed by (``model``, ``against``): ``wins``, ``ties``,
        ``losses``, the mean ``difference``, Wilcoxon's ``unadjusted_p_value`` and its ``p_value``
        after Holm's adjustment over all pairs, and the Bayesian signed-rank test's ``p_better``,
        ``p_equivalent`` and ``p_worse``.
    scores : DataFrame
        The scores that were ranked.
    higher_is_better : bool
        As it was given to `rank_models`.
    rope : float
        Likewise.
    alpha : float
        Likewise.
    """

    n_tables: int
    mean_ranks: pd.Series
    friedman_statistic: float
    friedman_p_value: float
    critical_difference: float
    groups: tuple[tuple[str, ...], ...]
    pairs: pd.DataFrame
    scores: pd.DataFrame
    higher_is_better: bool
    rope: float
    alpha: float

    def against(self, baseline: str) -> pd.DataFrame:
        """Test each other model against a baseline that was chosen before the scores were seen.

        Parameters
        ----------
        baseline : str
            One of the models.

        Returns
        -------
        DataFrame
            The rows of ``pairs`` against it, with Holm's adjustment over these tests alone.
        """
        if baseline not in self.mean_ranks:
            raise unknown("baseline", baseline, self.mean_ranks.index)
        tests = self.pairs.xs(baseline, level="against")
        return tests.assign(p_value=holm(tests["unadjusted_p_value"].tolist()))

    def __repr__(self) -> str:
        ranks = self.mean_ranks.to_string(float_format="{:.3f}".format)
        return (
            f"Mean ranks over {self.n_tables} tables:\n{ranks}\nCritical difference "
            f"{self.critical_difference:.2f}; Friedman's test: {quote_p(self.friedman_p_value)}."
        )


@documented
def rank_models(
    scores: Any,
    *,
    higher_is_better: bool = True,
    rope: float = 0.01,
    alpha: float = ALPHA,
    random_state: int = 0,
) -> Ranking:
    """Rank models over many tables, with the tests of Demšar (2006).

    Parameters
    ----------
    scores : DataFrame or mapping
        A row for each table and a column for each model. A column of words may name the tables. A
        table that lacks a score is left out, with a warning.
    higher_is_better : bool
        False for an error rate, a loss or a cost.
    rope : float
        The region of practical equivalence: the largest difference that does not matter, in the
        scores' own unit.
    alpha : float
        The level of the critical difference.
    random_state : int
        The seed of the Bayesian test.

    Returns
    -------
    Ranking
        The mean ranks, and the test of each pair.

    Notes
    -----
    Friedman's statistic has SciPy's correction for ties, which Demšar's formula lacks. The ranks
    and critical differences of his worked example (Table 6) are reproduced.

    Examples
    --------
    >>> rank_models({"a": [0.7, 0.8, 0.9], "b": [0.6, 0.8, 0.8]}).mean_ranks.round(2).to_dict()
    {'a': 1.17, 'b': 1.83}
    """
    if not 0 < alpha < 1 or not rope >= 0:
        raise BnlabError(f"alpha lies between 0 and 1, and rope from 0 up; got {alpha} and {rope}.")
    scores = _complete_scores(scores)
    sign = 1 if higher_is_better else -1
    merits = (sign * scores).round(_DECIMALS)
    n_tables, n_models = merits.shape
    mean_ranks = merits.rank(axis=1, ascending=False).mean().sort_values(kind="stable")
    statistic, p_value = _friedman(merits.to_numpy())
    critical = _critical_difference(n_tables, n_models, alpha)
    pairs = _compare_pairs(sign * scores, rope, random_state)
    pairs["difference"] *= sign
    groups = _groups(mean_ranks, critical)
    given = (scores, higher_is_better, rope, alpha)
    return Ranking(n_tables, mean_ranks, statistic, p_value, critical, groups, pairs, *given)


def wins_ties_losses(gains: Floats) -> tuple[int, int, int]:
    gains = gains.round(_DECIMALS)
    return int((gains > 0).sum()), int((gains == 0).sum()), int((gains < 0).sum())


def tables_needed(n_tests: int, alpha: float) -> int:
    """The fewest tables on which winning them all is more than noise, among so many tests."""
    return int(np.log2(2 * n_tests / alpha)) + 1


def wilcoxon(gains: Floats) -> float:
    """The two-sided p-value of Wilcoxon's signed-rank test, with SciPy's defaults."""
    gains = gains.round(_DECIMALS)
    if len(gains) > _MOST_ENUMERATED:
        return float(stats.wilcoxon(gains).pvalue) if gains.any() else 1.0
    # SciPy too tries every choice of signs, but takes seconds over it if there are ties.
    gains, sums = gains[gains != 0], np.zeros(1)
    for rank in (ranks := stats.rankdata(abs(gains))):
        sums = np.append(sums - rank, sums + rank)
    return float(np.mean(abs(sums) >= abs(ranks @ np.sign(gains))))


def bayesian_signed_rank(
    gains: Floats, rope: float, random_state: int
) -> tuple[float, float, float]:
    """The probabilities that a model is better, practically equivalent, and worse.

    The gains, with one pseudo-observation of no difference, are weighted by draws from a
    Dirichlet process. Each draw votes for the region that holds most of the pairwise averages.
    """
    gains = np.append(0.0, gains)
    concentration = np.append(_PRIOR_STRENGTH, np.ones(len(gains) - 1))
    weights = np.random.default_rng(random_state).dirichlet(concentration, _POSTERIOR_DRAWS)
    averages = (gains[:, None] + gains) / 2
    above, below = (
        ((weights @ np.heaviside((side * averages - rope).round(_DECIMALS), 0.5)) * weights).sum(1)
        for side in (1, -1)
    )
    masses = np.stack([above, 1 - above - below, below])
    votes = masses == masses.max(axis=0)
    better, equivalent, worse = (votes / votes.sum(axis=0)).mean(axis=1)
    return float(better), float(equivalent), float(worse)


def _complete_scores(given: Any) -> pd.DataFrame:
    scores = pd.DataFrame(as_table(given)).infer_objects()
    if scores.columns.has_duplicates:
        raise BnlabError(
            f"Two models are called {scores.columns[scores.columns.duplicated()][0]!r}."
        )
    # Names start with a letter, or most do; scores such as "0.8 ± 0.1" are refused below.
    texts = scores.select_dtypes(exclude="number").astype(str)
    if worded := [name for name in texts if texts[name].str.match(r"[^\W\d]").mean() > 0.5]:
        scores = scores.set_index(worded[0])
    if others := [name for name, dtype in scores.dtypes.items() if dtype.kind not in "iuf"]:
        raise BnlabError(
            f"A column holds one model's scores, but {listing(others)} is not numeric."
        )
    scores = scores.astype(float)
    is_complete = np.isfinite(scores).all(axis=1)
    if not is_complete.all():
        warn(f"Left out the table(s) {listing(scores.index[~is_complete])}, which lack a score.")
    if min(scores[is_complete].shape) < 2:
        raise BnlabError("Ranking takes two or more tables as rows, and models as columns.")
    return scores[is_complete]


def _friedman(merits: Floats) -> tuple[float, float]:
    if merits.shape[1] < 3:
        return np.nan, np.nan
    if not np.ptp(merits, axis=1).any():
        return 0.0, 1.0
    test = stats.friedmanchisquare(*merits.T)
    return float(test.statistic), float(test.pvalue)


def _critical_difference(n_tables: int, n_models: int, alpha: float) -> float:
    """Nemenyi's. For two models it is the sign test, whose normal form errs on few tables."""
    if n_models == 2:
        most_wins_by_chance = stats.binom.isf(alpha / 2, n_tables, 0.5)
        return float(2 * most_wins_by_chance + 1 - n_tables) / n_tables
    spread = stats.studentized_range.ppf(1 - alpha, n_models, np.inf) / np.sqrt(2)
    return float(spread * np.sqrt(n_models * (n_models + 1) / (6 * n_tables)))


def _groups(mean_ranks: pd.Series, critical: float) -> tuple[tuple[str, ...], ...]:
    ranks = mean_ranks.to_numpy()
    groups, reached = [], 0
    for start, stop in enumerate(np.searchsorted(ranks, ranks + critical)):
        if stop > max(reached, start + 1):
            groups.append(tuple(mean_ranks.index[start:stop]))
            reached = stop
    return tuple(groups)


def _compare_pairs(merits: pd.DataFrame, rope: float, random_state: int) -> pd.DataFrame:
    gains = {
        (first, second): (merits[first] - merits[second]).to_numpy()
        for first, second in combinations(merits.columns, 2)
    }
    p_values = [wilcoxon(gain) for gain in gains.values()]
    rows = []
    for (pair, gain), raw, adjusted in zip(gains.items(), p_values, holm(p_values), strict=True):
        record, chances = wins_ties_losses(gain), bayesian_signed_rank(gain, rope, random_state)
        for way in (1, -1):
            tests = (way * gain.mean(), raw, adjusted)
            rows.append((*pair[::way], *record[::way], *tests, *chances[::way]))
    columns = ["model", "against", "wins", "ties", "losses", "difference", "unadjusted_p_value"]
    columns += ["p_value", "p_better", "p_equivalent", "p_worse"]
    return pd.DataFrame(rows, columns=columns).set_index(["model", "against"])
