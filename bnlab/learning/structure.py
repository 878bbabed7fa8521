"""Learning a graph from a table, and scoring one."""

from __future__ import annotations

import inspect
import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bnlab import registry
from bnlab.checks import check_whole, checked_alpha
from bnlab.data.columns import ColumnChoice
from bnlab.data.dataset import Dataset
from bnlab.docstrings import documented
from bnlab.errors import BnlabError, unknown, warn
from bnlab.graph.dag import DAG, GraphLike, graph_of
from bnlab.learning.encoding import encode_table
from bnlab.learning.independence import Test, find_test
from bnlab.learning.odd_columns import copies, warn_of_columns
from bnlab.learning.problem import (
    Arcs,
    SearchMethod,
    SearchProblem,
    adjacency,
    allowed_arcs,
    arcs_by_chance,
    check_keeps,
    checked_arcs,
    checked_graph,
    numbered,
)
from bnlab.learning.scorer import NO_FORMS, Forms, Graph, check_scorable, has_missing, node_names
from bnlab.learning.scores import ScoreLike, make_score
from bnlab.learning.searches.greedy import hill_climb
from bnlab.learning.structural_em import structural_em, without_unsupported_arcs
from bnlab.learning.support import with_supported_arcs
from bnlab.network.fitting.schema import ColumnOptions, Numeric
from bnlab.progress import reporter
from bnlab.types import Arc, Progress

DEFAULT_METHOD, DEFAULT_SCORE = "order-search", "sparse-bic"
DEFAULT_TEST, DEFAULT_ALPHA = "g2", 0.01
MAX_NODES = 5_000  # Searches hold several numbers for each pair of nodes.

_OTHER_NAMES = {"default": DEFAULT_METHOD, "hc": "hill-climb", "pc-stable": "pc"}
_WIDE_PARENTS = 2


@documented
def learn_structure(
    data: Any,
    *,
    method: str | SearchMethod = DEFAULT_METHOD,
    score: ScoreLike | None = None,
    required: Arcs = None,
    forbidden: Arcs = None,
    max_parents: int | None = None,
    start: GraphLike | None = None,
    equivalent_sample_size: float | None = None,
    test: str | Test = DEFAULT_TEST,
    alpha: float = DEFAULT_ALPHA,
    numeric: Numeric = "gaussian",
    bins: int = 10,
    missing: str = "skip",
    categorical: ColumnChoice = None,
    sample_weight: Any = None,
    interventions: Any = None,
    random_state: int | None = 0,
    progress: Progress | None = None,
) -> DAG:
    """Learn a graph over the columns of a table.

    Parameters
    ----------
    data : DataFrame
        The table. Text columns are left out. Missing values are handled by structural EM.
    method : str or callable
        The search: "order-search", "hill-climb", "tabu", "ges", "mmhc", "exact", "chow-liu", "pc",
        a registered name, or a function of a `SearchProblem`. "chow-liu" maximises the likelihood
        and "pc" tests independence, so neither uses ``score``.
    score : str, callable or Score
        What to maximise, as for `score_structure`. By default it is "sparse-bd" for "order-search"
        and "sparse-bic" for the others, and each arc that is found must then also pass a test.
    required : list of (parent, child)
        Arcs that the graph must have.
    forbidden : list of (parent, child)
        Arcs that it must not have.
    max_parents : int
        The most parents of any node, the required ones included.
    start : DAG or mapping
        A graph to start from, for "order-search", "hill-climb", "tabu", "ges" and "mmhc".
    test : str or callable
        The test of "pc" and "mmhc", as for `independence_test`.
    alpha : float
        The level of those tests.
    random_state : int or None
        The seed. The same seed gives the same graph.

    Returns
    -------
    DAG
        The graph. `learn_cpdag` also tells which of its directions the rows show.

    Notes
    -----
    With no ``score`` named, each arc is tested given its child's other parents, at a false
    discovery rate of 10% over all pairs. A column that only relabels or rescales an earlier one is
    then made that one's child, with no other arc, unless a rule or ``start`` names it. A warning
    names such copies, and other exact functions.

    A rule changes only what it names. "pc" runs its tests with no regard to the rules, so a
    forbidden pair still shows its colliders. "hill-climb" keeps its free result if that has no
    forbidden arc.

    A warning says when a named score would give more arcs by chance than there are columns. With
    more than half as many numeric columns as rows, a few of them can fit any other closely, so
    ``max_parents`` is rows / (4 ln columns), and at least 2, unless it is set. An exact linear
    relation scores as one whose residual is 10⁻¹¹ of the column's variance.

    Examples
    --------
    >>> from bnlab import load_dataset
    >>> len(learn_structure(load_dataset("weather"), method="chow-liu").arcs)
    4
    """
    search = search_table(
        data,
        method=method,
        score=score,
        required=required,
        forbidden=forbidden,
        max_parents=max_parents,
        start=start,
        equivalent_sample_size=equivalent_sample_size,
        test=test,
        alpha=alpha,
        numeric=numeric,
        bins=bins,
        missing=missing,
        categorical=categorical,
        sample_weight=sample_weight,
        interventions=interventions,
        random_state=random_state,
        progress=progress,
    )
    return search.named(search.run_and_warn())


def search_table(
    data: Any,
    numeric: Numeric = "gaussian",
    bins: int = 10,
    missing: str = "skip",
    categorical: ColumnChoice = None,
    sample_weight: Any = None,
    interventions: Any = None,
    **options: Any,
) -> Search:
    """The search that the options of `learn_structure` ask for."""
    known = list(inspect.signature(learn_structure).parameters)[1:]
    for option in options:
        if option not in known:
            raise unknown("option", option, known)
    columns = ColumnOptions(numeric, bins, missing)
    encoded = encode_table(data, columns, categorical, sample_weight, None, interventions)
    return Search.of(*encoded, **options)


def search_dataset(data: Dataset, **options: Any) -> DAG:
    """`learn_structure` on rows that are already encoded; the options are those of `Search.of`.

    A node's required parents come first. A text variable gets those and no other arcs.
    """
    search = Search.of(data, **options)
    return search.named(search.run(search.problem))


@dataclass(frozen=True)
class Search:
    """A method and its problem, with every option checked."""

    method: SearchMethod
    problem: SearchProblem
    required: DAG  # Over all the variables, in the table's order.
    is_checked: bool

    @classmethod
    def of(
        cls,
        data: Dataset,
        forms: Forms = NO_FORMS,
        *,
        method: str | SearchMethod = DEFAULT_METHOD,
        score: ScoreLike | None = None,
        required: Arcs = None,
        forbidden: Arcs = None,
        max_parents: int | None = None,
        start: GraphLike | None = None,
        equivalent_sample_size: float | None = None,
        test: str | Test = DEFAULT_TEST,
        alpha: float = DEFAULT_ALPHA,
        random_state: int | None = 0,
        progress: Progress | None = None,
        softmaxes: bool = True,
        roots: Collection[str] = (),
    ) -> Search:
        function = find_search(method)
        measure = make_score(
            default_score(function) if score is None else score, equivalent_sample_size
        )
        is_checked = score is None and getattr(function, "is_checked", False)
        name, ignores = registry.title_of(function), getattr(function, "ignores", ())
        test, alpha = find_test(test), checked_alpha(alpha)
        for option, value in ("random_state", random_state), ("max_parents", max_parents):
            if value is not None:
                check_whole(option, value, 0)
        if start is not None and "start" in ignores:
            raise BnlabError(
                f"The method {name!r} has no use for a starting graph. Leave it out, or use "
                f"{DEFAULT_METHOD!r}, 'hill-climb', 'tabu', 'ges' or 'mmhc'."
            )
        needed = checked_arcs(required, "required", data.variables)
        banned = checked_arcs(forbidden, "forbidden", data.variables)
        skeleton = DAG.from_arcs(needed, data.variables)
        needed, banned = (
            [a for a in arcs if not data.words.keys() & a] for arcs in (needed, banned)
        )
        data = data.without(data.words)
        _check_size(len(data.variables), function)
        check_scorable(data, measure, forms)
        limit = (
            len(data.variables)
            if max_parents is None
            else min(int(max_parents), len(data.variables))
        )
        parents = numbered(DAG.from_arcs(needed), data, forms)
        check_keeps(DAG.from_arcs(needed), banned, limit, "The required arcs")
        unbanned = allowed_arcs(data, parents, forms, measure)
        unbanned[len(data.discrete) :, : len(data.discrete)] &= softmaxes
        unbanned[:, [name in roots for name in node_names(data)]] = False
        allowed, place = unbanned.copy(), {n: node for node, n in enumerate(node_names(data))}
        for parent, child in banned:
            allowed[place[parent], place[child]] = False
        rng = np.random.default_rng(random_state)
        problem = SearchProblem(
            data,
            measure,
            parents,
            allowed,
            limit,
            list(parents),
            rng,
            test,
            alpha,
            unbanned,
            forms,
            _reporting(progress),
        )
        if start is not None:
            problem = replace(problem, start=_first_graph(start, problem, needed, banned))
        search = cls(
            function, _with_copies_aside(problem) if is_checked else problem, skeleton, is_checked
        )
        if "test" in ignores and (test, alpha) != (find_test(DEFAULT_TEST), DEFAULT_ALPHA):
            warn(
                f"The method {name!r} does not test independence, so test and alpha change nothing."
            )
        if "score" not in ignores:
            return search._limited(has_limit=max_parents is not None)
        if score is not None and measure._name != "bic":
            warn(f"The method {name!r} uses no score, so {measure._name!r} changes nothing.")
        return search

    def _limited(self, *, has_limit: bool) -> Search:
        """Warn where the score would overfit, and spend no time on fitting noise well."""
        problem, method, data = self.problem, self.method, self.problem.data
        quick = find_search("hill-climb") if method is find_search(DEFAULT_METHOD) else method
        if problem.score._name == "loglik" and not has_limit:
            warn(
                "No arc lowers the log-likelihood, so the graph will be as good as complete. "
                "Set max_parents, or use the score 'bic'."
            )
            return replace(self, method=quick)  # Every order is as good.
        notices = []
        if not self.is_checked and (by_chance := arcs_by_chance(problem)) >= len(problem.start):
            notices.append(
                f"{data.total_weight:,.6g} rows are too few for the score {problem.score._name!r} "
                f"on {len(problem.start):,} columns: about {by_chance:,.0f} pairs would gain from "
                "an arc by chance alone. Use the default score, or leave columns out."
            )
        is_free = not has_limit and not getattr(method, "is_optimal", False)
        # Picking k parents from p columns takes several times k log p rows.
        affordable = int(data.total_weight / (4 * math.log(len(problem.start) + 1)))
        most = max(map(len, problem.start)) + max(affordable, _WIDE_PARENTS)
        if 2 * len(data.numbers) > data.total_weight and is_free and most < len(problem.start) - 1:
            problem = replace(problem, max_parents=most)
            notices.append(
                f"With {len(data.numbers):,} numeric columns and so few rows, max_parents is "
                f"taken to be {most}."
            )
        if notices:
            warn(" ".join(notices))
        return replace(self, problem=problem)

    def run_and_warn(self) -> Graph:
        graph, rows = self.run(self.problem), self.problem.data
        warn_of_columns(rows, graph)
        if not any(graph) and rows.total_weight < rows.n_rows:
            warn(
                f"No arc was found, and the weights count as only {rows.total_weight:.3g} rows. "
                "Scale them to add up to the number of rows, or to 1."
            )
        return graph

    def run(self, problem: SearchProblem) -> Graph:
        def search(problem: SearchProblem) -> Graph:
            # The rules are copied first, since it may well change their lists in place.
            rules = replace(problem, required=list(problem.required), start=list(problem.start))
            graph = checked_graph(self.method(problem), rules, registry.title_of(self.method))
            problem.required[:], problem.start[:] = rules.required, rules.start
            return graph

        if len(problem.start) < 2:
            return problem.start
        if getattr(self.method, "takes_missing", False) or not has_missing(problem.data):
            graph = search(problem)
        elif "score" in getattr(self.method, "ignores", ()):
            graph = structural_em(problem, search, search)
        else:
            graph = without_unsupported_arcs(problem, structural_em(problem, search, hill_climb))
        return with_supported_arcs(problem, graph) if self.is_checked else graph

    def known_arcs(self, graph: Graph) -> list[tuple[int, int]]:
        """Those whose direction an experiment or a rule of the user's settles."""
        problem = self.problem
        banned = problem._unbanned & ~problem.allowed
        return problem._known_arcs(graph, banned | adjacency(problem.required).T)

    def named(self, graph: Graph) -> DAG:
        names = self.problem.names
        found = [(names[p], names[child]) for child, parents in enumerate(graph) for p in parents]
        return DAG.from_arcs([*self.required.arcs, *found], self.required.nodes)


def find_search(method: str | SearchMethod) -> SearchMethod:
    """The function that an option names, or the one that it is."""
    if callable(method):
        return method
    name = str(method).strip().lower()
    dashed = name.replace("_", "-")
    found = registry.lookup("search", _OTHER_NAMES.get(dashed, dashed)) or registry.lookup(
        "search", name
    )
    if found is None:
        raise registry.missing("search", method, "method")
    return found  # type: ignore[no-any-return]


def default_score(method: SearchMethod) -> str:
    return getattr(method, "default_score", DEFAULT_SCORE)


def _reporting(progress: Progress | None) -> Progress:
    tell = reporter()

    def report(done: int, total: int) -> None:
        tell(f"Searching for a graph: step {done:,} of about {total:,}.")
        if progress:
            progress(done, total)

    return report


def _with_copies_aside(problem: SearchProblem) -> SearchProblem:
    """A copy would take some of its original's arcs by lot, so it gets only the arc from that."""
    allowed, unbanned = problem.allowed.copy(), problem._unbanned.copy()
    named = adjacency(problem.start) | (allowed != unbanned)
    for copy, original in copies(problem.data).items():
        pair = [copy, original]
        if allowed[original, copy] and not (named[pair].any() or named[:, pair].any()):
            for arcs in allowed, unbanned:
                arcs[copy], arcs[:, copy], arcs[original, copy] = False, False, True
    return replace(problem, allowed=allowed, _unbanned=unbanned)


def _check_size(n_nodes: int, method: SearchMethod) -> None:
    if n_nodes > (most := min(getattr(method, "max_nodes", MAX_NODES), MAX_NODES)):
        raise BnlabError(
            f"The method {registry.title_of(method)!r} takes at most {most:,} columns; the table "
            f"has {n_nodes:,}. Leave some out"
            f"{', or use the default method' * (n_nodes <= MAX_NODES)}."
        )


def _first_graph(
    start: GraphLike, problem: SearchProblem, required: list[Arc], forbidden: list[Arc]
) -> Graph:
    """The starting graph with the required arcs added."""
    start = graph_of(start)
    try:
        joined = DAG.from_arcs([*start.arcs, *required], start.nodes)
    except BnlabError as error:
        raise BnlabError(f"The starting graph goes against the required arcs. {error}") from error
    graph = numbered(joined, problem.data, problem._forms)
    # A constant column is not forbidden by the user, so its arcs are dropped without complaint.
    check_keeps(joined, forbidden, problem.max_parents, "The starting graph's arcs")
    return [
        tuple(parent for parent in parents if problem.allowed[parent, child])
        for child, parents in enumerate(graph)
    ]
