"""Learning a graph from a table, and scoring one."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bnlab.data.columns import ColumnChoice
from bnlab.data.dataset import Dataset
from bnlab.errors import BnlabError, listing, unknown, warn
from bnlab.graph.dag import DAG, GraphLike, graph_of
from bnlab.learning.encoding import encode_for, encode_table
from bnlab.learning.independence import checked_alpha
from bnlab.learning.kinds import family_score, own_kinds
from bnlab.learning.observed import has_holes, score_with_holes
from bnlab.learning.problem import Arcs, Problem, Rules, check_keeps, checked_arcs, numbered
from bnlab.learning.scorer import Graph, Scorer, check_scorable, node_names
from bnlab.learning.scores.catalogue import ScoreLike, make_score
from bnlab.learning.searches.chow_liu import chow_liu
from bnlab.learning.searches.exact import check_exact_size, exact
from bnlab.learning.searches.greedy import climb_past_bans, hill_climb, tabu
from bnlab.learning.searches.orders import order_search
from bnlab.learning.searches.pc import check_pc_size, pc
from bnlab.learning.structural_em import structural_em, without_unsupported_arcs
from bnlab.network.schema import ColumnOptions, Numeric, check_whole

DEFAULT_METHOD = "order-search"
DEFAULT_ALPHA = 0.01
METHODS: dict[str, Callable[[Problem], Graph]] = {
    DEFAULT_METHOD: order_search,
    "hill-climb": climb_past_bans,
    "tabu": tabu,
    "exact": exact,
    "chow-liu": chow_liu,
    "pc": pc,
}
MAX_NODES = 5_000  # Searches hold several numbers for each pair of nodes.

_OTHER_NAMES = {"default": DEFAULT_METHOD, "hc": "hill-climb", "pc-stable": "pc"}
_METHODS_WITH_A_START = (DEFAULT_METHOD, "hill-climb", "tabu")
_METHODS_WITH_NO_SCORE = ("chow-liu", "pc")
_WIDE_PARENTS = 2


def learn_structure(
    data: Any,
    *,
    method: str = DEFAULT_METHOD,
    score: ScoreLike = "bic",
    required: Arcs = None,
    forbidden: Arcs = None,
    max_parents: int | None = None,
    start: GraphLike | None = None,
    equivalent_sample_size: float | None = None,
    alpha: float = DEFAULT_ALPHA,
    numeric: Numeric = "gaussian",
    bins: int = 10,
    missing: str = "skip",
    categorical: ColumnChoice = None,
    sample_weight: Any = None,
    random_state: int | None = 0,
) -> DAG:
    """Learn a graph over the columns of a DataFrame.

    Parameters
    ----------
    method : "order-search", "hill-climb", "tabu", "exact", "chow-liu" or "pc"
        The last two use no score: one maximises the likelihood, the other tests independence.
    score : "bic", "aic", "loglik", "k2" or "bdeu"
        The first three also take numeric columns, as conditional linear Gaussian nodes. Your own
        is a function from ``counts[parent configuration, state]`` to a number, higher being
        better; a `Score`; or a name that you have registered for either.
    required, forbidden : lists of (parent, child)
    max_parents : the most parents of any node, required ones included
    start : a graph to start from, for the first three methods
    equivalent_sample_size : of "bdeu", 1 by default; ``score="bdeu(10)"`` also sets it
    alpha : the level of the tests of "pc"
    numeric, bins, missing, categorical, sample_weight : as in `Network.fit`

    >>> from bnlab import load_dataset
    >>> len(learn_structure(load_dataset("weather"), method="chow-liu").arcs)
    4
    """
    rows = encode_table(data, ColumnOptions(numeric, bins, missing), categorical, sample_weight)
    dag = search_dataset(
        rows,
        method=method,
        score=score,
        required=required,
        forbidden=forbidden,
        max_parents=max_parents,
        start=start,
        equivalent_sample_size=equivalent_sample_size,
        alpha=alpha,
        random_state=random_state,
    )
    if not dag.arcs and rows.total_weight < rows.n_rows:
        warn(
            f"No arc was found, and the weights count as only {rows.total_weight:.3g} rows. "
            "Scale them to add up to the number of rows, or to 1."
        )
    return dag


def score_structure(
    dag: GraphLike,
    data: Any,
    *,
    score: ScoreLike = "bic",
    equivalent_sample_size: float | None = None,
    numeric: Numeric = "gaussian",
    bins: int = 10,
    missing: str = "skip",
    categorical: ColumnChoice = None,
    sample_weight: Any = None,
) -> float:
    """A graph's score on a DataFrame, in natural logarithms. Higher is better.

    The options are those of `learn_structure`. Columns that are not in the graph are ignored.
    With missing values, the likelihood is that of the observed cells, maximised by EM; "k2" and
    "bdeu" are counted on the complete rows. A network reads the table with its own states and cut
    points, and each of its nodes is scored as the kind that it is.
    """
    measure = make_score(score, equivalent_sample_size)
    rows = encode_for(dag, data, ColumnOptions(numeric, bins, missing), categorical, sample_weight)
    graph, kinds, names = numbered(graph_of(dag), rows), own_kinds(dag, rows), node_names(rows)
    if has_holes(rows):
        return score_with_holes(graph, rows, measure, kinds)
    scorer = Scorer(rows, measure)
    return math.fsum(
        family_score(kinds[name], rows, measure) if name in kinds else scorer.family(node, parents)
        for node, (name, parents) in enumerate(zip(names, graph, strict=True))
    )


def search_dataset(data: Dataset, **options: Any) -> DAG:
    """`learn_structure` on rows that are already encoded; the options are those of `Search.of`.

    A node's required parents come first. A text variable gets those and no other arcs.
    """
    search = Search.of(data, **options)
    return search.named(search.run(search.problem))


@dataclass(frozen=True)
class Search:
    """A method and its problem, with every option checked."""

    method: str
    problem: Problem
    required: DAG  # Over all the variables, in the table's order.

    @classmethod
    def of(
        cls,
        data: Dataset,
        *,
        method: str = DEFAULT_METHOD,
        score: ScoreLike = "bic",
        required: Arcs = None,
        forbidden: Arcs = None,
        max_parents: int | None = None,
        start: GraphLike | None = None,
        equivalent_sample_size: float | None = None,
        alpha: float = DEFAULT_ALPHA,
        random_state: int | None = 0,
    ) -> Search:
        method = method_name(method)
        measure = make_score(score, equivalent_sample_size)
        level = checked_alpha(alpha)
        if random_state is not None:
            check_whole("random_state", random_state, 0)
        if start is not None and method not in _METHODS_WITH_A_START:
            raise BnlabError(
                f"The method {method!r} has no use for a starting graph. Leave it out, or use "
                f"one of {listing(_METHODS_WITH_A_START)}."
            )
        needed = checked_arcs(required, "required", data.variables)
        banned = checked_arcs(forbidden, "forbidden", data.variables)
        skeleton = DAG.from_arcs(needed, data.variables)
        needed, banned = (
            [a for a in arcs if not data.words.keys() & a] for arcs in (needed, banned)
        )
        data = data.without(data.words)
        _check_size(len(data.variables), method)
        check_scorable(data, measure)
        rules = Rules.of(data, needed, banned, max_parents)
        first = (
            rules.required if start is None else _first_graph(start, data, rules, needed, banned)
        )
        rng = np.random.default_rng(random_state)
        search = cls(method, Problem(data, measure, rules, first, rng, level), skeleton)
        if method != "pc" and level != DEFAULT_ALPHA:
            warn(f"Only 'pc' tests independence, so alpha changes nothing for {method!r}.")
        if method in _METHODS_WITH_NO_SCORE:
            if measure.name != "bic":
                warn(f"The method {method!r} uses no score, so {measure.name!r} changes nothing.")
            return search
        return search._reined_in(has_limit=max_parents is not None)

    def _reined_in(self, *, has_limit: bool) -> Search:
        """Say where the score cannot stop at the real arcs, and spend no time perfecting noise."""
        problem, method = self.problem, self.method
        data, rules, quick = (
            problem.data,
            problem.rules,
            method.replace(DEFAULT_METHOD, "hill-climb"),
        )
        if problem.score.name == "loglik" and not has_limit:
            warn(
                "No arc lowers the log-likelihood, so the graph will be as good as complete. "
                "Set max_parents, or use the score 'bic'."
            )
            return replace(self, method=quick)  # Every order is as good.
        if (by_chance := problem.arcs_by_chance) < len(problem.start):
            return self
        notice = (
            f"{data.total_weight:,.6g} rows are too few for the score {problem.score.name!r} on "
            f"{len(problem.start):,} columns: about {by_chance:,.0f} pairs would gain from an arc "
            "by chance alone. Leave columns out, or see which arcs hold in a bootstrap."
        )
        if 2 * len(data.numbers) > data.total_weight and method != quick:
            method, notice = quick, f"{notice} The search is cut to hill climbing."
        if len(data.numbers) > data.total_weight and method != "exact" and not has_limit:
            # With enough numeric parents any column is fitted exactly, so nothing else stops it.
            rules = replace(rules, max_parents=max(map(len, problem.start)) + _WIDE_PARENTS)
            notice += f" max_parents is taken to be {rules.max_parents}."
        warn(notice)
        return replace(self, method=method, problem=replace(problem, rules=rules))

    def run(self, problem: Problem) -> Graph:
        if len(problem.start) < 2:
            return problem.start
        search = METHODS[self.method]
        if search is pc or not has_holes(problem.data):
            return search(problem)
        if search is chow_liu:
            return structural_em(problem, search, search)
        return without_unsupported_arcs(problem, structural_em(problem, search, hill_climb))

    def named(self, graph: Graph) -> DAG:
        names = node_names(self.problem.data)
        found = [(names[p], names[child]) for child, parents in enumerate(graph) for p in parents]
        return DAG.from_arcs([*self.required.arcs, *found], self.required.nodes)


def method_name(method: str) -> str:
    name = str(method).strip().lower().replace("_", "-")
    name = _OTHER_NAMES.get(name, name)
    if name not in METHODS:
        raise unknown("method", method, METHODS)
    return name


def _check_size(n_nodes: int, method: str) -> None:
    if method == "exact":
        check_exact_size(n_nodes)
    if method == "pc":
        check_pc_size(n_nodes)
    if n_nodes > MAX_NODES:
        raise BnlabError(
            f"Structure learning takes at most {MAX_NODES:,} columns; the table has {n_nodes:,}. "
            "Leave some out."
        )


def _first_graph(
    start: GraphLike,
    data: Dataset,
    rules: Rules,
    required: list[tuple[str, str]],
    forbidden: list[tuple[str, str]],
) -> Graph:
    """The starting graph with the required arcs added."""
    start = graph_of(start)
    try:
        joined = DAG.from_arcs([*start.arcs, *required], start.nodes)
    except BnlabError as error:
        raise BnlabError(f"The starting graph goes against the required arcs. {error}") from error
    graph = numbered(joined, data)
    # A constant column is not forbidden by the user, so its arcs are dropped without complaint.
    check_keeps(joined, forbidden, rules.max_parents, "The starting graph's arcs")
    return [
        tuple(parent for parent in parents if rules.allowed[parent, child])
        for child, parents in enumerate(graph)
    ]
