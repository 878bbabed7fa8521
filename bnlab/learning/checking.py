"""Does this graph fit my data? Its missing arcs claim independences, and its arcs dependences."""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any

import pandas as pd

from bnlab.checks import checked_alpha
from bnlab.data.columns import ColumnChoice
from bnlab.data.dataset import Dataset
from bnlab.data.spelling import find_name
from bnlab.docstrings import documented, documented_like
from bnlab.errors import BnlabError, warn
from bnlab.graph.dag import GraphLike, graph_of, node_names_in
from bnlab.graph.separation import Nodes, implied_independences
from bnlab.learning.encoding import encode_for, encode_table
from bnlab.learning.independence import IndependenceTest, Test, Tester
from bnlab.learning.null_distributions import holm
from bnlab.learning.problem import numbered
from bnlab.learning.scorer import node_names
from bnlab.learning.scores import ScoreLike, make_score
from bnlab.learning.scoring import arc_gains, arcs_into, own_kinds
from bnlab.network.fitting.schema import ColumnOptions, Numeric
from bnlab.statistics.families import Family

MAX_IMPLIED_TESTS = 600_000

Claim = tuple[str, str, tuple[str, ...]]  # Two nodes, and those given.


@documented
def independence_test(
    data: Any,
    first: Hashable,
    second: Hashable,
    given: Nodes = (),
    *,
    test: str | Test | None = None,
    numeric: Numeric = "gaussian",
    bins: int = 10,
    missing: str = "skip",
    categorical: ColumnChoice = None,
    sample_weight: Any = None,
    interventions: Any = None,
) -> IndependenceTest:
    """Test whether two columns of a table are independent, given some others.

    Parameters
    ----------
    data : DataFrame
        The table. Rows with a missing value in these columns are left out.
    first : str
        One column.
    second : str
        The other.
    given : str or list of str
        The columns to condition on.
    test : str or callable
        "g2" is the likelihood ratio, for any columns, and "mi" is that with no allowance for small
        counts. "chi2" is Pearson's, for categories. "correlation" is the partial correlation, for
        numbers. It may also be a registered name, or a function of a `Hypothesis`. The default is
        "correlation" where every column is numeric, and otherwise "g2".

    Returns
    -------
    IndependenceTest
        The statistic and its p-value.

    Examples
    --------
    >>> from bnlab import load_dataset
    >>> print(independence_test(load_dataset("weather"), "outlook", "play"))
    G² = 4.789 with 2 degree(s) of freedom, on 14 rows: p = 0.15
    """
    columns = [str(name) for name in getattr(data, "columns", ())]
    typed = (str(first), str(second), *node_names_in(given, columns))
    names = tuple(find_name(name, columns) or name for name in typed)
    if len(set(names)) < len(names):
        raise BnlabError(f"The two columns and the given ones must all differ; got {list(names)}.")
    options = ColumnOptions(numeric, bins, missing)
    rows = encode_table(data, options, categorical, sample_weight, names, interventions).rows
    return _tested(rows, [(names[0], names[1], names[2:])], test)[0]


@documented
@dataclass(frozen=True, repr=False)
class StructureCheck:
    """The independences that a graph implies, each tested on a table.

    Parameters
    ----------
    independences : DataFrame
        A row for each pair with no arc, the smallest p-value first: ``first``, ``second``,
        ``given``, the fields of an `IndependenceTest`, ``adjusted_p_value`` (by Holm's method) and
        ``rejected``, which is whether that is below ``alpha``.
    alpha : float
        The level over all the tests.
    """

    independences: pd.DataFrame
    alpha: float

    @property
    def fits(self) -> bool:
        """Whether no independence is rejected. That is no proof of the graph."""
        return not self.independences["rejected"].any()

    @property
    def verdict(self) -> str:
        """The outcome in plain words."""
        n_tests, level = len(self.independences), f"at the level {self.alpha:g} over all the tests"
        if not n_tests:
            return "The graph joins every pair, so it implies nothing that data could contradict."
        if self.fits:
            return f"The data contradict none of the graph's {n_tests:,} independence(s), {level}."
        first, second, given = self.independences.iloc[0][["first", "second", "given"]]
        return (
            f"The graph does not fit: the data contradict {self.independences['rejected'].sum():,} "
            f"of its {n_tests:,} independence(s), {level}. Most clearly, {first} and {second} are "
            f"dependent{' given ' * bool(given)}{', '.join(given)}."
        )

    def __repr__(self) -> str:
        return self.verdict


@documented_like(independence_test)
def check_structure(
    dag: GraphLike,
    data: Any,
    *,
    alpha: float = 0.05,
    test: str | Test | None = None,
    numeric: Numeric = "gaussian",
    bins: int = 10,
    missing: str = "skip",
    categorical: ColumnChoice = None,
    sample_weight: Any = None,
    interventions: Any = None,
) -> StructureCheck:
    """Test on a table the independences that a graph implies.

    Each node is tested against each earlier one that is not its parent, given its parents.

    Parameters
    ----------
    dag : DAG, mapping or Network
        The graph. A network reads the table with its own states and cut points.
    alpha : float
        If the graph is right, the chance that any test is rejected is about this or less.

    Returns
    -------
    StructureCheck
        The verdict, and every test.

    Examples
    --------
    >>> from bnlab import load_dataset
    >>> naive = {"petal_length": ["species"], "petal_width": ["species"]}
    >>> check_structure(naive, load_dataset("iris")).fits
    False
    """
    graph, alpha = graph_of(dag), checked_alpha(alpha)
    if (n_tests := math.comb(len(graph), 2) - len(graph.arcs)) > MAX_IMPLIED_TESTS:
        raise BnlabError(
            f"The graph implies {n_tests:,} independences; the limit is {MAX_IMPLIED_TESTS:,}. "
            "Check a part of it."
        )
    options = ColumnOptions(numeric, bins, missing)
    rows = encode_for(dag, data, options, categorical, sample_weight, interventions).rows
    claims = list(implied_independences(graph))
    outcomes = _tested(rows, claims, test)
    if test is None:
        outcomes = [_as_softmax(found, rows, *c) for found, c in zip(outcomes, claims, strict=True)]
    table = _table(claims, ["first", "second", "given"], outcomes)
    table["adjusted_p_value"] = holm(table["p_value"].tolist())
    table["rejected"] = table["adjusted_p_value"] < alpha
    table = table.sort_values(["p_value", "statistic"], ascending=[True, False], ignore_index=True)
    return StructureCheck(table, alpha)


@documented_like(independence_test)
def arc_strengths(
    dag: GraphLike,
    data: Any,
    *,
    score: ScoreLike = "bic",
    test: str | Test | None = None,
    numeric: Numeric = "gaussian",
    bins: int = 10,
    missing: str = "skip",
    categorical: ColumnChoice = None,
    sample_weight: Any = None,
    interventions: Any = None,
) -> pd.DataFrame:
    """Measure how much a table supports each arc of a graph.

    Parameters
    ----------
    dag : DAG, mapping or Network
        The graph. A network's noisy nodes, and its other kinds, are scored and tested as what they
        are.

    Returns
    -------
    DataFrame
        A row for each arc, the strongest first: ``parent``, ``child``, the ``gain`` in the score
        that the arc brings, and the fields of an `IndependenceTest` of the two, given the child's
        other parents. Below a gain of zero, the graph is better without the arc. The p-values are
        not adjusted, and flatter a graph that was learned on these rows.
    """
    graph, measure = graph_of(dag), make_score(score)
    options = ColumnOptions(numeric, bins, missing)
    rows, forms = encode_for(dag, data, options, categorical, sample_weight, interventions)
    names = node_names(rows)
    kinds = own_kinds(dag, rows, forms)
    arcs = [
        (names[parent], names[child], gain)
        for child, parents in enumerate(numbered(graph, rows, forms))
        if parents and names[child] not in kinds
        for parent, gain in arc_gains(rows, measure, child, parents).items()
    ]
    claims = [(p, c, tuple(n for n in graph.parents(c) if n != p)) for p, c, _ in arcs]
    outcomes = _tested(rows, claims, test)
    for child, family in kinds.items():
        for parent, gain, outcome in arcs_into(family, rows, measure):
            arcs.append((parent, child, gain))
            outcomes.append(outcome)
    table = _table(arcs, ["parent", "child", "gain"], outcomes)
    return table.sort_values("gain", ascending=False, kind="stable", ignore_index=True)


def _tested(
    rows: Dataset, claims: Sequence[Claim], test: str | Test | None
) -> list[IndependenceTest]:
    tester, number = Tester(rows), {name: node for node, name in enumerate(node_names(rows))}
    outcomes = [
        tester.run(
            test, number[first], number[second], tuple(sorted(map(number.__getitem__, given)))
        )
        for first, second, given in claims
    ]
    if n_rough := sum(outcome.is_rough for outcome in outcomes):
        which = "this test" if len(claims) == 1 else f"{n_rough:,} of the {len(claims):,} tests"
        warn(f"The rows are too few for {which} to show any but a strong dependence.")
    return outcomes


def _as_softmax(
    found: IndependenceTest, rows: Dataset, other: str, child: str, parents: tuple[str, ...]
) -> IndependenceTest:
    """The usual test takes numbers to be Gaussian given categories. Above a softmax they are not.

    So for such a child, a dependence must show in its logistic regression too.
    """
    if child not in rows.column or rows.numbers.keys().isdisjoint(parents) or found.p_value > 0.5:
        return found
    family = Family(
        rows.variables[child], tuple(map(rows.variables.__getitem__, (other, *parents))), "softmax"
    )
    _, _, outcome = next(arcs_into(family, rows, make_score("loglik")))
    return max(found, outcome, key=lambda test: test.p_value)


def _table(
    labels: Iterable[tuple[Any, ...]], headings: list[str], outcomes: Iterable[IndependenceTest]
) -> pd.DataFrame:
    lines = [
        (*label, *vars(outcome).values()) for label, outcome in zip(labels, outcomes, strict=True)
    ]
    return pd.DataFrame(
        lines, columns=[*headings, *(field.name for field in fields(IndependenceTest))]
    )
