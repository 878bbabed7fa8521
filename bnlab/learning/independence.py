"""Tests of conditional independence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bnlab.data.dataset import Dataset
from bnlab.data.variables import as_number
from bnlab.errors import BnlabError, listing, unknown
from bnlab.kernels.compiler import Array
from bnlab.kernels.rows import distinct_rows
from bnlab.learning import null_distributions as null
from bnlab.learning.observed import complete_rows, has_holes
from bnlab.learning.scorer import Parents, Scorer, node_names, with_parent
from bnlab.learning.scores.catalogue import LogLikelihood
from bnlab.statistics.counts import count_sparse
from bnlab.statistics.moments import take_moments
from bnlab.statistics.regressions import NO_SPREAD

TESTS = {"g2": "G²", "chi2": "χ²", "correlation": "partial correlation"}

_CACHED_CELLS = 2**25
_ROWS_PER_DEGREE = 5
_SMALL_GROUP = 20
_NO_DOUBT = 1e-5


@dataclass(frozen=True)
class IndependenceTest:
    """The outcome of a test. A small ``p_value`` speaks against independence.

    ``test`` is "g2", "chi2" or "correlation", whose ``statistic`` is the partial correlation.
    ``n_rows`` is the weight of the rows that it was counted on. ``is_rough`` says that they are
    under five for each degree of freedom, so that only a strong dependence would show. The p-value
    allows for rare states, small groups and heavy tails, and is then above the χ² distribution's.
    """

    test: str
    statistic: float
    degrees_of_freedom: float
    p_value: float
    n_rows: float
    is_rough: bool = True

    @property
    def weakness(self) -> "Weakness":
        """Internal: for ranking tests whose p-values may have underflowed to zero."""
        return Weakness(self.p_value, -self.statistic / (self.degrees_of_freedom or math.inf))

    def __str__(self) -> str:
        return (
            f"{TESTS[self.test]} = {self.statistic:.4g} with {self.degrees_of_freedom:,.6g} "
            f"degree(s) of freedom, on {self.n_rows:,.10g} rows: "
            + (f"p = {self.p_value:.3g}" if self.p_value else "p < 1e-300")
        )


class Weakness(NamedTuple):
    """Compares as greater the more independent a pair looks."""

    p_value: float
    tie_break: float


class _Claim(NamedTuple):
    """That two nodes, in rising order, are independent given some others."""

    one: int
    other: int
    given: Parents

    @classmethod
    def among(cls, nodes: Sequence[int], one: int, other: int, given: Parents) -> "_Claim":
        """With each node numbered by its place in ``nodes``."""
        one, other = sorted(map(nodes.index, (one, other)))
        return cls(one, other, tuple(map(nodes.index, given)))


class Tester:
    """Runs many tests on one table, whose nodes are numbered as in `node_names`.

    With holes, each test uses the rows that observe all of its variables.
    """

    def __init__(self, data: Dataset) -> None:
        if data.weights is not None and (data.weights % 1).any():
            # Such weights count no cases. Uneven ones tell less than their total (Kish 1965).
            data = data.weighted(data.weights * min(1, data.total_weight / (data.weights**2).sum()))
        self._data = data
        self._whole = None if has_holes(data) else Scorer(data, LogLikelihood())
        self._sees_every_state = self._whole is not None and all(
            np.bincount(data.states(variable.name), minlength=variable.n_states).all()
            for variable in data.discrete
        )
        self._on_rows_with = lru_cache(_CACHED_CELLS // (16 * data.n_rows) + 1)(self._scorer)

    def run(self, test: str | None, one: int, other: int, given: Parents) -> IndependenceTest:
        """With no ``test`` named: partial correlation among numbers, and otherwise G²."""
        nodes = sorted((one, other, *given))
        if test is None:
            test = "correlation" if nodes[0] >= len(self._data.discrete) else "g2"
        if test not in TESTS:
            raise unknown("test", test, TESTS)
        rows = complete_rows(self._data, nodes)
        if misfits := {"chi2": list(rows.numbers), "correlation": list(rows.column)}.get(test):
            raise BnlabError(
                f"The test {test!r} is for {'categories' if test == 'chi2' else 'numbers'}, unlike "
                f"{listing(misfits)}. Use the test 'g2', which takes both."
            )
        if not rows.n_rows:
            return IndependenceTest(test, 0.0, 0.0, 1.0, 0.0)
        claim = _Claim.among(nodes, one, other, given)
        if test == "correlation":
            return _checked_on_ranks(_partial_correlation(rows, claim), rows, claim)
        found = self.g_squared(one, other, given)
        if rows.numbers:
            return _with_numbers(found, rows, claim)
        mean = null.expected_g_squared(rows, *claim)
        found = replace(
            found, p_value=null.p_value(found.statistic, found.degrees_of_freedom, mean)
        )
        return found if test == "g2" else _pearson(rows, claim, found.p_value)

    def g_squared(self, one: int, other: int, given: Parents) -> IndependenceTest:
        """G² from counts that tests share. `run` gives the same, or a larger p-value."""
        scorer, claim = self._whole, _Claim(min(one, other), max(one, other), given)
        if scorer is None:
            nodes = tuple(sorted((one, other, *given)))
            scorer, claim = self._on_rows_with(nodes), _Claim.among(nodes, *claim)
        if scorer is None:
            return IndependenceTest("g2", 0.0, 0.0, 1.0, 0.0)
        if max((claim.other, *claim.given)) >= scorer.n_discrete:
            return _gaussian_g_squared(scorer, claim)
        one, other, given = claim
        gain = scorer.family(other, with_parent(given, one)) - scorer.family(other, given)
        if given or not self._sees_every_state:
            freedom = scorer.counter.freedom(one, other, given)
        else:
            freedom = math.prod(scorer.counter.n_states[[one, other]] - 1.0)
        return likelihood_ratio_test(gain, freedom, scorer.counter.total_weight)

    def is_beyond_doubt(self, found: IndependenceTest, nodes: Parents, alpha: float) -> bool:
        """Whether a `g_squared` of categories is so large that `run` would reject too.

        No margins bring the mean of G² to twice its degrees of freedom.
        """
        freedom = found.degrees_of_freedom
        are_categories = max(nodes) < len(self._data.discrete)
        return are_categories and null.p_value(found.statistic, freedom, 2 * freedom) < alpha

    def prepare_pairs(self) -> None:
        """Count all pairs at once, which is far quicker than one test at a time."""
        if self._whole:
            self._whole.prepare((node, ()) for node in range(self._whole.n_nodes))

    def _scorer(self, nodes: Parents) -> Scorer | None:
        rows = complete_rows(self._data, nodes)
        return Scorer(rows, LogLikelihood()) if rows.n_rows else None


def checked_alpha(alpha: object) -> float:
    if not 0 < (level := as_number(alpha) or 0) < 1:
        raise BnlabError(f"alpha must be between 0 and 1, such as 0.01; got {alpha!r}.")
    return level


def likelihood_ratio_test(gain: float, freedom: float, n_rows: float) -> IndependenceTest:
    """Wilks' test of the gain in log-likelihood that so many more parameters bring."""
    return _outcome("g2", 2 * gain, freedom, n_rows)


def _outcome(
    test: str, statistic: float, freedom: float, n_rows: float, *moments: float
) -> IndependenceTest:
    is_rough = not 0 < _ROWS_PER_DEGREE * freedom <= n_rows
    statistic = max(statistic, 0.0) if freedom > 0 else 0.0
    p_value = null.p_value(statistic, freedom, *(moments or [freedom]))
    return IndependenceTest(test, statistic, float(freedom), p_value, n_rows, is_rough)


def _gaussian_g_squared(scorer: Scorer, claim: _Claim) -> IndependenceTest:
    """Twice the gain in log-likelihood of a conditional Gaussian model, over the groups seen."""
    (one, other, given), data, first = claim, scorer.data, scorer.n_discrete
    nodes = sorted((one, other, *given))

    def sizes(parents: Sequence[int]) -> Array:
        return scorer.group_sizes(tuple(sorted(node for node in parents if node < first)))

    # A variance takes two more rows than there are coefficients, so smaller groups are left out.
    is_enough = sizes(nodes) >= sum(node >= first for node in nodes) + 2
    if not is_enough.all():
        kept = is_enough[null.contexts_of(data, [node for node in nodes if node < first])]
        if not kept.any():
            return IndependenceTest("g2", 0.0, 0.0, 1.0, 0.0)
        rows = complete_rows(data, nodes).take(np.flatnonzero(kept))
        return _gaussian_g_squared(Scorer(rows, LogLikelihood()), _Claim.among(nodes, *claim))
    # The models with and without the dependence, each written by the chain rule. A number
    # cannot be a parent of a category, so given numbers come after a categorical pair.
    before = tuple(node for node in given if node < first or other >= first)
    terms = [(1, other, (*before, one)), (-1, other, before)]
    for place in range(len(before), len(given)):
        for sign, added in (1, (one, other)), (1, ()), (-1, (one,)), (-1, (other,)):
            terms.append((sign, given[place], (*given[:place], *added)))
    statistic, moments = 0.0, np.zeros(3)
    if other < first:
        moments += scorer.counter.freedom(one, other, before) * np.array([1, 1, 2])
    for sign, child, parents in terms:
        statistic += 2 * sign * scorer.family(child, tuple(sorted(parents)))
        if child >= first:
            n_coefficients = 1 + sum(parent >= first for parent in parents)
            moments += sign * null.regression_moments(sizes(parents), n_coefficients)
    return _outcome("g2", statistic, moments[0], scorer.counter.total_weight, *moments[1:])


def _with_numbers(found: IndependenceTest, rows: Dataset, claim: _Claim) -> IndependenceTest:
    first = len(rows.discrete)
    if claim.other >= first:
        return _checked_on_ranks(found, rows, claim)
    # The given numbers are seldom Gaussian both within the pair's states and over them.
    contexts = null.contexts_of(rows, [node for node in claim.given if node < first])
    return _at_least(found, null.p_value_of_residuals(rows, claim[:2], contexts))


def _checked_on_ranks(found: IndependenceTest, rows: Dataset, claim: _Claim) -> IndependenceTest:
    """Heavy tails, curves and skew pass for dependence. So it must show in residual ranks too."""
    first, names = len(rows.discrete), node_names(rows)
    contexts = null.contexts_of(rows, [node for node in claim.given if node < first])
    inputs = [names[node] for node in claim.given if node >= first]
    tested = [names[node] for node in claim[:2] if node >= first]
    groups = null.contexts_of(rows, range(first))
    curved = {name for name in tested if null.is_curved(rows, name, groups, inputs)}
    left = {n: null.residuals(rows, n, contexts, inputs, curves=n in curved) for n in tested}
    has_small_group = np.bincount(groups).min() < _SMALL_GROUP
    # The test of two numbers is exact if either is Gaussian.
    is_heavy = all(null.has_heavy_tails(rows, values) for values in left.values())
    if not is_heavy and len(curved) < len(tested) and not (first and has_small_group):
        return found
    # A fitted line is a little off, and that alone would order rows that truly tie.
    blur = 1.5 * rows.total_weight**-0.25 if inputs else 0.0
    scores = {
        name: null.normal_scores(rows, left[name], contexts, blur, seed)
        for seed, name in enumerate(left)
    }
    ranks = Dataset(rows.variables.values(), rows.codes, rows.numbers | scores, None, rows.weights)
    if found.test == "correlation":
        return _at_least(found, _partial_correlation(ranks, claim).p_value)
    return _at_least(found, _gaussian_g_squared(Scorer(ranks, LogLikelihood()), claim).p_value)


def _at_least(found: IndependenceTest, p_value: float) -> IndependenceTest:
    """The p-value of a second test stands in for the first's, unless it too leaves no doubt."""
    return replace(found, p_value=p_value) if p_value > max(found.p_value, _NO_DOUBT) else found


def _names(rows: Dataset, claim: _Claim) -> list[str]:
    return [node_names(rows)[node] for node in (*claim.given, claim.one, claim.other)]


def _pearson(rows: Dataset, claim: _Claim, p_value_of_g: float) -> IndependenceTest:
    """χ², summed over the contexts. One row in a rare cell can make it huge, so G² must agree."""
    counts = count_sparse(rows, _names(rows, claim))
    *given, one, other = counts.cells

    def groups(*axes: Array) -> tuple[Array, Array]:
        return distinct_rows([np.zeros_like(one), *given, *axes], len(one))

    contexts, margins, seen = groups()[1], [], []
    for axis in one, other:
        examples, lines = groups(axis)
        margins.append(np.bincount(lines, counts.values)[lines])
        seen.append(np.bincount(contexts[examples]))
    expected = margins[0] * (margins[1] / np.bincount(contexts, counts.values)[contexts])
    statistic = counts.values @ (counts.values / expected - 1)
    freedom = float((seen[0] - 1) @ (seen[1] - 1))
    found = _outcome("chi2", float(statistic), freedom, rows.total_weight)
    is_sparse = expected.min() < _ROWS_PER_DEGREE or len(one) < seen[0] @ seen[1]
    return _at_least(found, p_value_of_g) if is_sparse else found


def _partial_correlation(rows: Dataset, claim: _Claim) -> IndependenceTest:
    """With Student's t."""
    from scipy.special import betainc

    scatter = take_moments(rows, (), _names(rows, claim)).scatter[0]
    scale = np.sqrt(np.where(np.diag(scatter) > 0, np.diag(scatter), np.inf))
    left, freedom = scatter / np.outer(scale, scale), rows.total_weight - 2
    while len(left) > 2:
        if left[0, 0] > NO_SPREAD:
            left, freedom = left - np.outer(left[0], left[0]) / left[0, 0], freedom - 1
        left = left[1:, 1:]
    if freedom <= 0 or np.diag(left).min() <= NO_SPREAD:
        return IndependenceTest("correlation", 0.0, max(freedom, 0.0), 1.0, rows.total_weight)
    correlation = float(np.clip(left[0, 1] / math.sqrt(left[0, 0] * left[1, 1]), -1, 1))
    p_value = float(betainc(freedom / 2, 0.5, 1 - correlation**2))
    return IndependenceTest("correlation", correlation, freedom, p_value, rows.total_weight, False)
