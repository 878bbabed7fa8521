"""What a search is given: rows, a score, and the rules that its graph must keep."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bnlab.data.dataset import Dataset
from bnlab.data.interventions import set_apart
from bnlab.docstrings import documented
from bnlab.errors import BnlabError, unknown
from bnlab.graph.dag import DAG
from bnlab.learning.independence import Test, Tester, find_test
from bnlab.learning.scorer import (
    NO_FORMS,
    Forms,
    Graph,
    Scorer,
    has_missing,
    node_names,
    possible_arcs,
)
from bnlab.learning.scores import Score
from bnlab.learning.separations import Separation, Separator
from bnlab.types import Array, Progress

Arcs = Iterable[tuple[Hashable, Hashable]] | DAG | None


@documented
@dataclass(frozen=True)
class SearchProblem:
    """What a search is given: scores and tests on a table, and the rules that its graph must keep.

    A search is a function from this to a graph: a list with the tuple of each node's parents,
    where a node is its position in `names`. Pass it as ``method=``, or name it with
    ``register(name, "search")``. bnlab checks the graph against the rules, and runs the search
    inside structural EM if the table has missing values.

    Parameters
    ----------
    data : Dataset
        The rows.
    score : Score
        What is to be maximised. `family_score` applies it.
    required : list of tuple
        The parents that each node must have.
    allowed : ndarray of bool
        ``allowed[parent, child]`` says whether the graph may have that arc.
    max_parents : int
        The most parents of any node, the required ones included.
    start : list of tuple
        A graph to start from, which keeps the rules.
    rng : numpy.random.Generator
        The source of any random choices.
    test : str or callable
        The test of independence. `p_value` applies it.
    alpha : float
        The level of the tests.

    Notes
    -----
    A search may declare these traits to `register`, or as attributes of the function.

    - ``ignores``: which of "score", "test" and "start" it has no use for. The user is told.
    - ``takes_missing``: True if it deals with missing values itself.
    - ``max_nodes``: the most columns that it takes.
    - ``is_optimal``: True if it promises the best graph, so that the rules are never tightened.
    - ``default_score``: the score for it if the user names none, in place of "sparse-bic".
    - ``is_checked``: True if its arcs are then also put to a test, as `learn_structure` describes.

    Examples
    --------
    >>> import bnlab, graphlib
    >>> def best_earlier_parent(problem):
    ...     graph = list(problem.required)
    ...     order = list(graphlib.TopologicalSorter(dict(enumerate(graph))).static_order())
    ...     for place, child in enumerate(order):
    ...         if not graph[child] and problem.max_parents:
    ...             options = [(), *((p,) for p in order[:place] if problem.allowed[p, child])]
    ...             graph[child] = max(options, key=lambda each: problem.family_score(child, each))
    ...     return graph
    >>> iris = bnlab.load_dataset("iris")
    >>> bnlab.learn_structure(iris, method=best_earlier_parent).parents("petal_width")
    ('species',)
    """

    data: Dataset
    score: Score
    required: Graph
    allowed: Array
    max_parents: int
    start: Graph
    rng: np.random.Generator
    test: str | Test
    alpha: float
    _unbanned: Array  # What would be allowed if no arc were forbidden.
    _forms: Forms
    _progress: Progress

    @property
    def names(self) -> list[str]:
        """The nodes in the order of their numbers: the discrete columns, then the numeric ones."""
        return node_names(self.data)

    @property
    def tolerance(self) -> float:
        """Scores this close are equal but for rounding."""
        return 1e-11 * self.data.total_weight

    def family_score(self, child: int, parents: Iterable[int]) -> float:
        """Score one node given its parents. A graph's score is the sum over its nodes.

        Parameters
        ----------
        child : int
            The node.
        parents : iterable of int
            Its parents. A number cannot be the parent of a category.

        Returns
        -------
        float
            Higher is better. Each family is counted only once.
        """
        above = self._others(parents, child)
        if not self._scorer.possible[list(above), child].all():
            return -math.inf
        return self._scorer.family(int(child), above)

    def additions(self, child: int, parents: Iterable[int]) -> Array:
        """Score a family with each other node as one more parent, far faster than one by one.

        Parameters
        ----------
        child : int
            The node.
        parents : iterable of int
            Its parents so far.

        Returns
        -------
        ndarray
            By added node: the family's score, or minus infinity if that arc is not allowed.
        """
        above = self._others(parents, child)
        scores = self._scorer.additions(int(child), above).copy()
        if child < self._scorer.n_discrete and self.data.numbers:  # Some softmaxes were skipped.
            is_open = (self.allowed & self._scorer.possible)[:, child] & (scores == -math.inf)
            skipped = np.setdiff1d(np.flatnonzero(is_open), above)
            scores[skipped] = self._scorer.extended(int(child), above, skipped)[1]
        return scores

    def p_value(self, one: int, other: int, given: Iterable[int] = ()) -> float:
        """Test whether two nodes are independent given some others.

        Parameters
        ----------
        one : int
            A node.
        other : int
            Another.
        given : iterable of int
            The nodes that are conditioned on.

        Returns
        -------
        float
            Below ``alpha``, independence is rejected.
        """
        return self._tester.run(self.test, one, other, self._others(given, one, other)).p_value

    def separations(self, claims: Array) -> dict[tuple[int, int], Separation]:
        """Run many tests at once, far faster than one by one, and keep each pair's weakest.

        Parameters
        ----------
        claims : ndarray of int, of shape (tests, 2 + nodes given)
            Two nodes, and then those that are given. Claims that differ only in their second node
            are counted together if they stand together.

        Returns
        -------
        dict
            By pair, in rising order: a named tuple of the largest ``p_value``, a ``tie_break`` that
            orders those which underflow, and the nodes ``given`` in that test. Its ``is_void`` says
            that those determine one of the pair, so that the test shows nothing. Such a test is
            kept only where it is above ``alpha`` and no other is.
        """
        claims, known = np.asarray(claims, np.int64), range(len(self.start))
        if not claims.size:
            return {}
        ordered = np.sort(claims)
        if (
            claims.ndim != 2
            or claims.shape[1] < 2
            or not (ordered.min() in known and ordered.max() in known and np.diff(ordered).all())
        ):
            raise BnlabError("Each claim names two or more distinct nodes, by their positions.")
        return self._separator.separations(claims, self.report)

    def report(self, done: int, total: int) -> None:
        """Say how far the search has come, for whoever is waiting.

        Parameters
        ----------
        done : int
            The steps so far.
        total : int
            How many there will be, as far as can be told.
        """
        self._progress(done, total)

    def _known_arcs(self, graph: Graph, barred: Array) -> list[tuple[int, int]]:
        """Those whose direction an experiment shows, or whose reverse is ``barred``."""
        names, masks = self.names, self.data.interventions
        return [
            (parent, child)
            for child, parents in enumerate(graph)
            for parent in parents
            if barred[child, parent] or set_apart(masks, names[parent], names[child])
        ]

    def _others(self, nodes: Iterable[int], *beside: int) -> tuple[int, ...]:
        """The nodes in rising order, once they and those ``beside`` them are known to be valid."""
        every = (*beside, *nodes)
        known = range(len(self.start))
        if len(set(every)) < len(every) or not all(node in known for node in every):
            raise BnlabError(
                f"A search names distinct nodes by their positions in problem.names; got {every}."
            )
        return tuple(sorted(map(int, every[len(beside) :])))

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.data, self.score, self.allowed, self._forms)

    @cached_property
    def _tester(self) -> Tester:
        return Tester(self.data, None if has_missing(self.data) else self._scorer.counter)

    @cached_property
    def _separator(self) -> Separator:
        return Separator(self._tester, find_test(self.test), self.alpha)


SearchMethod = Callable[[SearchProblem], Graph]


def allowed_arcs(data: Dataset, required: Graph, forms: Forms, score: Score) -> Array:
    """``[parent, child]``: all that the columns' kinds and the required arcs leave open."""
    allowed, constant = possible_arcs(data, forms, score), _constant_columns(data)
    allowed[constant, :] = allowed[:, constant] = False
    for node, parents in enumerate(required):
        allowed[list(parents), node], allowed[node, list(parents)] = True, False
    return allowed


def without_softmaxes(problem: SearchProblem) -> SearchProblem:
    """With no arc from a number to a category allowed, but for those of the starting graph."""
    first, is_left_out = len(problem.data.discrete), problem.allowed & ~adjacency(problem.start)
    is_left_out[:first], is_left_out[:, first:] = False, False
    return (
        replace(problem, allowed=problem.allowed & ~is_left_out) if is_left_out.any() else problem
    )


def arcs_by_chance(problem: SearchProblem) -> float:
    """How many pairs of independent numeric or two-state columns the score would join."""
    data = problem.data
    if not (penalty := problem.score.price(data.total_weight)) > 0:
        return 0.0
    # An arc between two of these has one parameter, so twice its gain is χ² with one degree.
    simple = np.append(data.slots == 3, np.ones(len(data.numbers), bool))
    allowed = problem.allowed[np.ix_(simple, simple)]
    return (
        np.count_nonzero(allowed | allowed.T)
        / 2
        * math.erfc(math.sqrt(penalty + problem.score.arc_penalty(len(problem.start))))
    )


def checked_graph(found: Any, problem: SearchProblem, search: str) -> Graph:
    """What a search gave, once it is known to be a DAG that keeps the rules."""
    names = problem.names
    try:
        graph = [tuple(sorted({operator.index(p) for p in parents})) for parents in found]
    except TypeError:
        graph = []
    if len(graph) != len(names) or not {p for parents in graph for p in parents} <= {
        *range(len(names))
    }:
        raise BnlabError(
            f"The search {search!r} must give a list with a tuple of parents for each of the "
            f"{len(names)} nodes, by their positions in problem.names; got {found!r:.80}."
        )
    arcs = adjacency(graph)
    faults = {
        "has an arc that is not allowed": arcs & ~problem.allowed,
        "lacks a required arc": adjacency(problem.required) & ~arcs,
        "gives a node too many parents": arcs & (arcs.sum(axis=0) > problem.max_parents),
    }
    for fault, wrong in faults.items():
        for parent, child in np.argwhere(wrong):
            raise BnlabError(
                f"The graph of the search {search!r} {fault}: "
                f"{names[parent]!r} -> {names[child]!r}."
            )
    if len(parents_first(graph)) < len(graph):
        raise BnlabError(f"The graph of the search {search!r} has a cycle.")
    return graph


def check_keeps(dag: DAG, forbidden: list[tuple[str, str]], max_parents: int, what: str) -> None:
    """Refuse a graph that breaks the rules. ``what`` names its arcs for the message."""
    for node in dag:
        if len(dag.parents(node)) > max_parents:
            raise BnlabError(
                f"{what} give {node!r} {len(dag.parents(node))} parent(s), but max_parents is "
                f"{max_parents}. Raise the limit, or drop an arc."
            )
    for parent, child in sorted({*dag.arcs}.intersection(forbidden)):
        raise BnlabError(
            f"{what} include {parent!r} -> {child!r}, which is forbidden. Drop it from one or the "
            "other."
        )


def checked_arcs(arcs: Arcs, option: str, names: Iterable[str]) -> list[tuple[str, str]]:
    """(parent, child) pairs of known names."""
    known = dict.fromkeys(names)
    listed = [] if arcs is None else arcs.arcs if isinstance(arcs, DAG) else arcs
    listed = sorted(listed, key=str) if isinstance(listed, set | frozenset) else listed
    pairs = []
    for arc in listed if isinstance(listed, Iterable) else [listed]:
        pair = tuple(map(str, arc)) if isinstance(arc, tuple | list | np.ndarray) else ()
        if len(pair) != 2:
            raise BnlabError(
                f"{option} takes a list of (parent, child) pairs, such as [('rain', 'wet')]; "
                f"got {arcs!r}."
            )
        for name in pair:
            if name not in known:
                raise unknown(f"column in the {option} arcs", name, known)
        pairs.append((pair[0], pair[1]))
    return pairs


def numbered(dag: DAG, data: Dataset, forms: Forms = NO_FORMS) -> Graph:
    """A graph over some of a table's columns, as searches hold it."""
    place = {name: node for node, name in enumerate(node_names(data))}
    for name in dag:
        if name not in place:
            raise unknown("categorical or numeric column", name, place)
    for parent, child in dag.arcs:
        if parent in data.numbers and (odd := [name for name in (parent, child) if name in forms]):
            raise BnlabError(
                f"The {forms[odd[0]]} node {odd[0]!r} can have only categorical parents and no "
                f"children, so {parent!r} -> {child!r} cannot be. Make it Gaussian."
            )
    return [
        tuple(sorted(place[parent] for parent in dag.parents(name))) if name in dag else ()
        for name in place
    ]


def adjacency(graph: Graph) -> Array:
    """``[parent, child]``: whether the graph has that arc."""
    arcs = np.zeros((len(graph), len(graph)), bool)
    parents = [parent for above in graph for parent in above]
    arcs[parents, [child for child, above in enumerate(graph) for _ in above]] = True
    return arcs


def parents_first(graph: Graph) -> list[int]:
    """A topological order."""
    children: list[list[int]] = [[] for _ in graph]
    for child, parents in enumerate(graph):
        for parent in parents:
            children[parent].append(child)
    waiting = [len(parents) for parents in graph]
    order = [node for node, count in enumerate(waiting) if not count]
    for node in order:
        for child in children[node]:
            waiting[child] -= 1
            if not waiting[child]:
                order.append(child)
    return order


def _constant_columns(data: Dataset) -> Array:
    constant = data.codes.min(axis=1) == data.codes.max(axis=1)
    for column in np.flatnonzero(data.has_missing):
        constant[column] = len(np.unique(data.codes[column])) <= 2
    numbers = [not np.fmin.reduce(x) < np.fmax.reduce(x) for x in data.numbers.values()]
    return np.concatenate([constant, np.array(numbers, bool)])
