"""Tests of conditional independence."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from bnlab import registry
from bnlab.checks import as_number
from bnlab.data.dataset import Dataset, not_set, with_interventions, with_values
from bnlab.docstrings import documented
from bnlab.errors import BnlabError, listing
from bnlab.kernels.codes import distinct_rows
from bnlab.kernels.independence import SPARSE_CELL
from bnlab.learning import null_distributions as null
from bnlab.learning.scorer import (
    Parents,
    Scorer,
    complete_rows,
    has_missing,
    node_names,
    with_parent,
)
from bnlab.learning.scores import LogLikelihood
from bnlab.statistics.counts import count_sparse
from bnlab.statistics.extensions import ExtensionCounter
from bnlab.statistics.moments import take_moments
from bnlab.statistics.regressions import NO_SPREAD
from bnlab.types import Array

_CACHED_CELLS = 2**25
_ROWS_PER_DEGREE = 5
_SMALL_GROUP = 20
CERTAIN = 1e-5
NEARLY_NONE = 0.002  # Of a variance: about what rounding to two digits leaves.


@documented
@dataclass(frozen=True)
class IndependenceTest:
    """The outcome of a test. A small p-value speaks against independence.

    Parameters
    ----------
    test : str
        The name of the test.
    statistic : float
        G², χ² or the partial correlation. It is NaN for a test that gave only a p-value.
    degrees_of_freedom : float
        They count only the states and groups that occur.
    p_value : float
        It allows for rare states, small groups and heavy tails, and is then above the χ²
        distribution's.
    n_rows : float
        The weight of the rows that it was counted on.
    is_rough : bool
        Whether those are under five for each degree of freedom, so that only a strong dependence
        would show.
    """

    test: str
    statistic: float
    degrees_of_freedom: float
    p_value: float
    n_rows: float
    is_rough: bool = True

    def __str__(self) -> str:
        label = getattr(registry.lookup("test", self.test), "label", self.test)
        if not math.isnan(self.statistic):
            label += (
                f" = {self.statistic:.4g} with {self.degrees_of_freedom:,.6g} degree(s) of freedom"
            )
        p_value = f"p = {self.p_value:.3g}" if self.p_value else "p < 1e-300"
        return f"{label}, on {self.n_rows:,.10g} rows: {p_value}"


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


@documented
@dataclass(frozen=True, eq=False)
class Hypothesis:
    """That two columns are independent given some others: what a test of your own is given.

    A test is a function from this to a p-value, or to an `IndependenceTest`. Pass it as ``test=``,
    or name it with ``register(name, "test")``. It may declare the traits ``label``, which is what
    its statistic is called, and ``takes``, which is "categories" or "numbers" if it needs them.

    Parameters
    ----------
    first : str
        One of the two columns.
    second : str
        The other.
    given : tuple of str
        The columns that are conditioned on.
    rows : Dataset
        Just these columns, in the rows that have them all. ``rows.to_frame()`` spells them out, and
        ``rows.row_weights`` has their weights.

    Examples
    --------
    >>> import bnlab
    >>> from scipy.stats import kendalltau
    >>> def kendall(hypothesis):
    ...     frame = hypothesis.rows.to_frame()
    ...     return kendalltau(frame[hypothesis.first], frame[hypothesis.second]).pvalue
    >>> iris = bnlab.load_dataset("iris")
    >>> bnlab.independence_test(iris, "petal_length", "petal_width", test=kendall).p_value < 0.01
    True
    """

    first: str
    second: str
    given: tuple[str, ...]
    rows: Dataset
    _claim: _Claim = field(repr=False)
    _g_squared: Callable[[], IndependenceTest] = field(repr=False)


Test = Callable[[Hypothesis], IndependenceTest | float]


@registry.register("g2", "test", label="G²")
def g_test(hypothesis: Hypothesis) -> IndependenceTest:
    """The likelihood-ratio test, for columns of any kind."""
    found, rows, claim = hypothesis._g_squared(), hypothesis.rows, hypothesis._claim
    if rows.numbers:
        return _with_numbers(found, rows, claim)
    mean = null.expected_g_squared(rows, *claim)
    return replace(found, p_value=null.p_value(found.statistic, found.degrees_of_freedom, mean))


@registry.register("mi", "test", label="G²")
def textbook_g_test(hypothesis: Hypothesis) -> IndependenceTest:
    """The same with no allowance for small counts, and the freedom of the full table."""
    found, rows, (one, other, given) = hypothesis._g_squared(), hypothesis.rows, hypothesis._claim
    freedom = found.degrees_of_freedom
    if not rows.numbers:
        freedom = float(full_freedom(rows, np.array([[one, other, *given]]))[0])
    return _outcome("mi", found.statistic, freedom, found.n_rows)


@registry.register("chi2", "test", label="χ²", takes="categories")
def pearson_test(hypothesis: Hypothesis) -> IndependenceTest:
    return _pearson(hypothesis.rows, hypothesis._claim, g_test(hypothesis).p_value)


@registry.register("correlation", "test", label="partial correlation", takes="numbers")
def correlation_test(hypothesis: Hypothesis) -> IndependenceTest:
    rows, claim = hypothesis.rows, hypothesis._claim
    return _checked_on_ranks(_partial_correlation(rows, claim), rows, claim)


def full_freedom(data: Dataset, claims: Array) -> Array:
    """Of tests between categories, if every state occurred in every context."""
    n_states = data.slots[claims] - 1.0
    return np.asarray((n_states[:, :2] - 1).prod(axis=1) * n_states[:, 2:].prod(axis=1))


def find_test(test: str | Test) -> Test:
    """The function that an option names, or the one that it is."""
    return test if callable(test) else registry.find("test", str(test))


class Tester:
    """Runs many tests on one table, whose nodes are numbered as in `node_names`.

    With missing values, each test uses the rows that observe all of its variables. It leaves out
    the rows in which an experiment set either of its pair.
    """

    def __init__(self, data: Dataset, counter: ExtensionCounter | None = None) -> None:
        if data.weights is not None and (data.weights % 1).any():
            # Such weights count no cases. Uneven ones tell less than their total (Kish 1965).
            data = data.weighted(data.weights * min(1, data.total_weight / (data.weights**2).sum()))
            counter = None
        self._was_set, data = data.interventions, with_interventions(data, {})
        self.data, self._names = data, node_names(data)
        self.is_set = np.array([name in self._was_set for name in self._names])
        self.whole = (
            None
            if has_missing(data) or not data.n_rows
            else Scorer(data, LogLikelihood(), counter=counter)
        )
        self._sees_every_state = self.whole is not None and all(
            np.bincount(data.states(variable.name), minlength=variable.n_states).all()
            for variable in data.discrete
        )
        kept = _CACHED_CELLS // (16 * data.n_rows + 1) + 1
        self._on_rows_with = lru_cache(kept)(self._scorer)
        self._not_set = lru_cache(kept // len(self._names) + 1)(self._tester)

    def not_set(self, *nodes: int) -> "Tester":
        """The tester of the rows in which none of these was set. It knows of no intervention."""
        if not self._was_set:
            return self
        return self._not_set(*(self._names[node] for node in sorted(nodes) if self.is_set[node]))

    def for_pair(self, one: int, other: int) -> "Tester":
        """Either could be the other's child, unless it was set in every row."""
        was_set = [node for node in (one, other) if self.is_set[node]]
        children = [node for node in was_set if not self._was_set[self._names[node]].all()]
        return self.not_set(*children) if was_set else self

    def run(
        self, test: str | Test | None, one: int, other: int, given: Parents
    ) -> IndependenceTest:
        """With no ``test`` named: partial correlation among numbers, and otherwise G²."""
        if (tester := self.for_pair(one, other)) is not self:
            return tester.run(test, one, other, given)
        nodes = sorted((one, other, *given))
        usual = correlation_test if nodes[0] >= len(self.data.discrete) else g_test
        function = usual if test is None else find_test(test)
        name, rows = registry.title_of(function), complete_rows(self.data, nodes)
        takes = getattr(function, "takes", "")
        if misfits := {"categories": list(rows.numbers), "numbers": list(rows.column)}.get(takes):
            raise BnlabError(
                f"The test {name!r} is for {takes}, unlike {listing(misfits)}. Use the test 'g2', "
                "which takes both."
            )
        if not rows.n_rows:
            return IndependenceTest(name, 0.0, 0.0, 1.0, 0.0)
        first, second, *others = (self._names[node] for node in (one, other, *given))
        claim = _Claim.among(nodes, one, other, given)
        shared = partial(self.g_squared, one, other, given)
        found = function(Hypothesis(first, second, tuple(others), rows, claim, shared))
        p_value = as_number(found.p_value if isinstance(found, IndependenceTest) else found)
        if p_value is None or not 0 <= p_value <= 1:
            raise BnlabError(
                f"The test {name!r} must give a p-value from 0 to 1, but gave {found!r:.80} for "
                f"{first!r} and {second!r}."
            )
        if isinstance(found, IndependenceTest):
            return found
        return IndependenceTest(name, math.nan, math.nan, p_value, rows.total_weight, False)

    def g_squared(self, one: int, other: int, given: Parents) -> IndependenceTest:
        """G² from counts that tests share. `run` gives the same, or a larger p-value."""
        scorer, claim = self.whole, _Claim(min(one, other), max(one, other), given)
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

    def is_determined(self, node: int, given: Parents) -> bool:
        """Whether the given nodes leave a category no doubt, or a number next to no variance."""
        scorer, nodes = self.whole, tuple(sorted((node, *given)))
        if scorer is None:
            scorer = self._on_rows_with(nodes)
            node, given = nodes.index(node), tuple(map(nodes.index, given))
        if scorer is None:
            return False
        if node < scorer.n_discrete:
            return scorer.family(node, tuple(n for n in given if n < scorer.n_discrete)) > -1e-6
        gain = scorer.family(node, given) - scorer.family(node, ())
        return gain > -math.log(NEARLY_NONE) * scorer.counter.total_weight / 2

    def _tester(self, *was_set: str) -> "Tester":
        rows = not_set(with_interventions(self.data, self._was_set), *was_set)
        return Tester(with_interventions(rows, {}))

    def _scorer(self, nodes: Parents) -> Scorer | None:
        rows = complete_rows(self.data, nodes)
        return Scorer(rows, LogLikelihood()) if rows.n_rows else None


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
    if other < first and (untied := _untied(data, given)):
        rows = complete_rows(with_values(data, data.codes, data.numbers | untied), nodes)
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


def _untied(data: Dataset, given: Parents) -> dict[str, Array]:
    """Normal scores of the given numbers that are mostly one value, such as zero.

    The variances of such a number's groups would swamp whatever two categories share.
    """
    names, together = node_names(data), np.zeros(data.n_rows, np.intp)
    numbers = {
        names[node]: data.numbers[names[node]] for node in given if names[node] in data.numbers
    }
    return {
        name: null.normal_scores(data, values, together, 0.0, 0)
        for name, values in numbers.items()
        if 2 * np.count_nonzero(values == np.median(values)) > data.n_rows > 1
    }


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
    """The p-value of a second test stands in for the first's, unless it too rejects by far."""
    return replace(found, p_value=p_value) if p_value > max(found.p_value, CERTAIN) else found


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
        examples, groups_of = groups(axis)
        margins.append(np.bincount(groups_of, counts.values)[groups_of])
        seen.append(np.bincount(contexts[examples]))
    expected = margins[0] * (margins[1] / np.bincount(contexts, counts.values)[contexts])
    statistic = counts.values @ (counts.values / expected - 1)
    freedom = float((seen[0] - 1) @ (seen[1] - 1))
    found = _outcome("chi2", float(statistic), freedom, rows.total_weight)
    is_sparse = expected.min() < SPARSE_CELL or len(one) < seen[0] @ seen[1]
    return _at_least(found, p_value_of_g) if is_sparse else found


def _partial_correlation(rows: Dataset, claim: _Claim) -> IndependenceTest:
    """With Student's t."""
    scatter = take_moments(rows, (), _names(rows, claim)).scatter[0]
    scale = np.sqrt(np.where(np.diag(scatter) > 0, np.diag(scatter), np.inf))
    matrix = (scatter / np.outer(scale, scale))[:, :, None]
    correlation, _, n_given = partial_correlations(matrix)
    freedom = np.maximum(rows.total_weight - 2 - n_given, 0)
    p_value = float(correlation_p_values(correlation, freedom)[0])
    is_rough = not (freedom[0] and correlation[0])
    return IndependenceTest(
        "correlation",
        float(correlation[0] * (freedom[0] > 0)),
        float(freedom[0]),
        p_value,
        rows.total_weight,
        is_rough,
    )


def partial_correlations(matrices: Array) -> tuple[Array, Array, Array]:
    """Of the last two nodes of each ``matrices[node, node, test]``, given the others.

    Also the lesser share of the two variances that is left, and how many given nodes counted.
    """
    n_given = np.zeros(matrices.shape[2])
    while len(matrices) > 2:
        has_spread = matrices[0, 0] > NO_SPREAD
        slopes = matrices[0, 1:] / np.where(has_spread, matrices[0, 0], np.inf)
        matrices, n_given = matrices[1:, 1:] - matrices[1:, :1] * slopes, n_given + has_spread
    least = np.minimum(matrices[0, 0], matrices[1, 1])
    product = np.where(least > NO_SPREAD, matrices[0, 0] * matrices[1, 1], np.inf)
    return np.clip(matrices[0, 1] / np.sqrt(product), -1, 1), least, n_given


def correlation_p_values(correlations: Array, freedom: Array) -> Array:
    from scipy.special import betainc

    return np.where(freedom > 0, betainc(freedom / 2, 0.5, 1 - correlations**2), 1.0)
