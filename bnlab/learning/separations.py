"""Many tests of independence at once, for searches that look for what separates a pair.

bnlab's own tests are worked out in bulk where the nodes are all categories or all numbers, and
give what `Tester.run` gives. The others are run one by one.
"""

from functools import cache, cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np

from bnlab.kernels import independence as bulk
from bnlab.kernels.threads import blocks, in_threads, thread_count
from bnlab.learning import null_distributions as null
from bnlab.learning.independence import (
    CERTAIN,
    NEARLY_NONE,
    IndependenceTest,
    Test,
    Tester,
    correlation_p_values,
    correlation_test,
    full_freedom,
    g_test,
    partial_correlations,
    pearson_test,
    textbook_g_test,
)
from bnlab.learning.odd_columns import is_function, numbers_in_step
from bnlab.learning.scorer import Parents
from bnlab.statistics.extensions import ClaimCounter
from bnlab.statistics.regressions import RegressionCounter
from bnlab.types import Array, Progress

_CLAIMS_AT_ONCE, _CLAIMS_A_THREAD = 20_000, 500


class Separation(NamedTuple):
    """Compares as greater the more independent a pair looks, even where p-values underflow."""

    p_value: float
    tie_break: float
    given: Parents
    is_void: bool


# The rows of an array of outcomes. A p-value that is not final may yet be raised by the full test.
_P_VALUE, _TIE_BREAK, _IS_VOID, _IS_FINAL = range(4)


class Separator:
    """With no test named, it uses the usual one for each claim, as `Tester.run` does."""

    def __init__(self, tester: Tester, test: Test | None, alpha: float) -> None:
        self._tester, self._named, self._alpha = tester, test, alpha
        self._test, self._numeric_test = test or g_test, test or correlation_test
        self._data, self._first = tester.data, len(tester.data.discrete)
        self._is_function = cache(partial(is_function, self._data))

    def separations(self, claims: Array, report: Progress) -> dict[tuple[int, int], Separation]:
        """As `SearchProblem.separations`."""
        parts = []
        for block in blocks(len(claims), _CLAIMS_AT_ONCE):
            parts.append(self._outcomes(claims[block], report))
            report(block.stop, len(claims))
        p_values, tie_breaks, is_void, is_final = np.hstack(parts)
        pairs = np.sort(claims[:, :2])
        keys = pairs[:, 0] * len(self._data.variables) + pairs[:, 1]
        # What separates comes last, and before it what only seems to.
        standing = (p_values > self._alpha) * (2 - is_void)
        order = np.lexsort((tie_breaks, p_values, standing, keys))
        best = order[np.append(np.diff(keys[order]) > 0, True)]
        found = {}
        listed = (
            each[best].tolist()
            for each in (pairs, claims[:, 2:], p_values, tie_breaks, is_void, is_final)
        )
        for (one, other), given, p_value, tie_break, void, final in zip(*listed, strict=True):
            given = tuple(sorted(given))
            if p_value <= self._alpha and not final:
                p_value = self._tester.run(self._named, one, other, given).p_value
                void = p_value > self._alpha and self._is_void(one, other, given)
            found[one, other] = Separation(p_value, tie_break, given, bool(void))
        return found

    def p_values(self, claims: Array, report: Progress, *, roughly: bool) -> Array:
        """Of each claim. ``roughly`` takes numbers to be Gaussian."""
        p_values, _, _, is_final = self._outcomes(claims, report)
        for place in np.flatnonzero(is_final == 0).tolist() * (not roughly):
            report(place, len(claims))
            one, other, *given = claims[place].tolist()
            p_values[place] = self._tester.run(self._named, one, other, tuple(given)).p_value
        return np.asarray(p_values)

    def _outcomes(self, claims: Array, report: Progress) -> Array:
        outcomes = np.full((4, len(claims)), np.nan)
        was_set = self._tester.is_set[claims[:, :2]]
        if was_set.any():
            kinds, places = np.unique(
                np.sort(np.where(was_set, claims[:, :2], -1)), axis=0, return_inverse=True
            )
            for place in np.flatnonzero(kinds.max(axis=1) >= 0).tolist():
                own = claims[places == place]
                separator = Separator(self._tester.for_pair(*own[0, :2]), self._named, self._alpha)
                outcomes[:, places == place] = separator._outcomes(own, report)
        is_left = ~was_set.any(axis=1)
        categories, numbers = claims.max(axis=1) < self._first, claims.min(axis=1) >= self._first
        if self._test in (g_test, pearson_test, textbook_g_test) and (is_left & categories).any():
            outcomes[:, is_left & categories] = self._of_categories(claims[is_left & categories])
        if (
            self._numeric_test in (g_test, correlation_test, textbook_g_test)
            and (is_left & numbers).any()
        ):
            outcomes[:, is_left & numbers] = self._of_numbers(claims[is_left & numbers])
        for place in np.flatnonzero(np.isnan(outcomes[_P_VALUE])).tolist():
            one, other, *given = claims[place].tolist()
            outcomes[:, place] = self._of_one(one, other, tuple(sorted(given)))
            report(place, len(claims))
        return outcomes

    def _of_one(self, one: int, other: int, given: Parents) -> tuple[float, float, bool, bool]:
        # Plain G² comes from shared counts, and the full test can only raise its p-value.
        is_final = self._test is not g_test
        run = partial(self._tester.run, self._named) if is_final else self._tester.g_squared
        found: IndependenceTest = run(one, other, given)
        freedom = found.degrees_of_freedom
        tie_break = -abs(found.statistic) / freedom if freedom > 0 else 0.0
        is_unseen = bool(given) and not found.n_rows
        is_void = found.p_value > self._alpha and (is_unseen or self._is_void(one, other, given))
        return found.p_value, tie_break, is_void, is_final

    def _is_void(self, one: int, other: int, given: Parents) -> bool:
        return self.determines(given, one) or self.determines(given, other)

    def determines(self, given: Parents, node: int) -> bool:
        return bool(given) and (
            self._tester.is_determined(node, given)
            or bool(self._in_step[node, list(given)].any())
            or any(self._is_function(each, node) for each in given if each >= self._first > node)
        )

    def _of_categories(self, claims: Array) -> Array:
        found = self._counted(claims, with_means=False)
        statistic, freedom = found[bulk.G_SQUARED], found[bulk.FREEDOM]
        if self._test is textbook_g_test:
            freedom = full_freedom(self._data, claims)
        p_values = null.p_values(statistic, freedom, freedom)
        if self._test is not textbook_g_test:
            # No margins bring the mean of G² to twice its degrees of freedom.
            doubtful = np.flatnonzero(p_values <= self._alpha)
            bound = null.p_values(statistic[doubtful], freedom[doubtful], 2 * freedom[doubtful])
            doubtful = doubtful[bound > self._alpha]
            means = self._counted(claims[doubtful], with_means=True)[bulk.MEAN]
            p_values[doubtful] = null.p_values(statistic[doubtful], freedom[doubtful], means)
        if self._test is pearson_test:
            statistic = found[bulk.CHI_SQUARED] + 0 * statistic  # NaN stays.
            own = null.p_values(statistic, freedom, freedom)
            stands_in = (found[bulk.IS_SPARSE] > 0) & (p_values > np.maximum(own, CERTAIN))
            p_values = np.where(stands_in, p_values, own)
        p_values[np.isnan(statistic)] = np.nan
        is_void = (found[[bulk.ONE_VARIES, bulk.OTHER_VARIES]] == 0).any(axis=0) & (
            claims.shape[1] > 2
        )
        return np.array(
            [p_values, -statistic / np.maximum(freedom, 1), is_void, np.ones(len(claims))]
        )

    def _counted(self, claims: Array, *, with_means: bool) -> Array:
        size = max(-(-len(claims) // (4 * thread_count())), _CLAIMS_A_THREAD)
        count = partial(self._counter.statistics, with_means=with_means)
        parts = in_threads(
            count, [claims[block] for block in blocks(len(claims), size)] or [claims]
        )
        return np.vstack(parts).T

    def _of_numbers(self, claims: Array) -> Array | float:
        n_rows, n_given = self._data.total_weight, claims.shape[1] - 2
        if self._correlations is None or n_rows < n_given + 4:
            return np.nan
        nodes = claims.T[::-1] - self._first  # The pair comes last.
        correlations, least, counted = partial_correlations(
            self._correlations[nodes[:, None], nodes]
        )
        if self._numeric_test is correlation_test:
            p_values = correlation_p_values(correlations, n_rows - 2 - counted)
        else:
            # Twice the gain of `gaussian_log_likelihood`, whose variances are unbiased.
            left = (
                np.maximum(1 - correlations**2, 1e-300)
                * (n_rows - n_given - 1)
                / (n_rows - n_given - 2)
            )
            moments = _moments(n_rows, n_given) if self._test is g_test else (1, 1)
            p_values = null.p_values(1 - n_rows * np.log(left), *moments)
        is_void = (least < NEARLY_NONE) & (n_given > 0)
        if n_given and (p_values > self._alpha).any():
            is_void |= self._in_step[claims.T[2:, None], claims.T[:2]].any(axis=(0, 1))
        is_final = self.is_plain[nodes[-2:]].any(axis=0) | (self._test is textbook_g_test)
        return np.array([p_values, -abs(correlations), is_void, is_final])

    @cached_property
    def _counter(self) -> ClaimCounter:
        return ClaimCounter(self._data)

    @cached_property
    def _correlations(self) -> Array | None:
        if not self._data.n_rows or any(np.isnan(x).any() for x in self._data.numbers.values()):
            return None
        whole = self._tester.whole
        return (whole.counter.regressions if whole else RegressionCounter(self._data)).correlations

    @cached_property
    def is_plain(self) -> Array:
        return null.plain_columns(self._data)

    @cached_property
    def _in_step(self) -> Array:
        """``[node, node]``: whether the one number is a monotone function of the other."""
        in_step = np.zeros((len(self._data.variables),) * 2, bool)
        for one, other in numbers_in_step(self._data):
            in_step[one, other] = in_step[other, one] = True
        return in_step


@lru_cache(256)
def _moments(n_rows: float, n_given: int) -> tuple[float, ...]:
    """The freedom, mean and variance of G² between two numbers."""
    after, before = (null.regression_moments(np.array([n_rows]), n_given + k) for k in (2, 1))
    return tuple(after - before)
