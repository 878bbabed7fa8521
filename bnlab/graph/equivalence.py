"""Graphs that no data can tell apart, and how far apart others are."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

from bnlab.data.interventions import rows_set, set_apart
from bnlab.docstrings import documented
from bnlab.drawable import Drawable
from bnlab.errors import BnlabError, listing
from bnlab.graph.dag import DAG, graph_of


@documented
@dataclass(frozen=True, eq=False)
class CPDAG(Drawable):
    """A class of Markov equivalent graphs, which no data can tell apart.

    Parameters
    ----------
    nodes : tuple of str
        The nodes.
    arcs : tuple of (parent, child)
        The arcs that all of the graphs share.
    edges : tuple of pairs
        The edges that can go either way.
    strengths : mapping
        For each of those pairs, how well the rows support it, if that is known. Pictures show it.
    unit : {"nats", "share"}
        Whether a strength is a gain in the score, or a share of resamples.
    """

    nodes: tuple[str, ...]
    arcs: tuple[tuple[str, str], ...]
    edges: tuple[tuple[str, str], ...]
    strengths: Mapping[tuple[str, str], float] = field(default_factory=dict, repr=False)
    unit: str = field(default="nats", repr=False)
    _member: DAG | None = field(default=None, repr=False)

    def to_dag(self) -> DAG:
        """Give the edges directions, to have a graph whose tables can be fitted.

        Returns
        -------
        DAG
            The graph that it was made from, or else one that adds no collider if that can be.
        """
        if self._member is not None:
            return self._member
        place = {name: node for node, name in enumerate(self.nodes)}
        pairs = [(place[one], place[other]) for one, other in (*self.arcs, *self.edges)]
        graph = PartialGraph(len(place), pairs)
        for arc in pairs[: len(self.arcs)]:
            if graph.can_orient(*arc):
                graph.orient(*arc)
        parents = ([self.nodes[parent] for parent in each] for each in graph.extension())
        return DAG(dict(zip(self.nodes, parents, strict=True)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, CPDAG):
            return NotImplemented
        return set(self.nodes) == set(other.nodes) and _marks(self) == _marks(other)

    def __hash__(self) -> int:
        return hash((frozenset(self.nodes), frozenset(self.arcs)))


@documented
def cpdag(
    dag: DAG,
    *,
    interventions: Iterable[Any] | None = None,
    known: Iterable[tuple[Hashable, Hashable]] = (),
) -> CPDAG:
    """Find the completed partially directed graph of a DAG.

    Two DAGs state the same independences if they have the same edges and the same colliders a -> c
    <- b with a and b not joined (Verma and Pearl 1990). Only the arcs of those colliders, and the
    arcs that they force, have a direction that data can show. An experiment also shows the
    direction of each arc that has just one end set (Hauser and Bühlmann 2012).

    Parameters
    ----------
    interventions : array-like
        For each row or each experiment, the nodes that were set: none, a name, or several in a
        list or with commas between them.
    known : list of (parent, child)
        Directions that are known beforehand, for those of these arcs that the graph has.

    Returns
    -------
    CPDAG
        Its equivalence class.

    Examples
    --------
    >>> cpdag(DAG({"a": [], "b": ["a"]})).edges
    (('a', 'b'),)
    >>> cpdag(DAG({"a": [], "b": ["a"]}), interventions=["a"]).arcs
    (('a', 'b'),)
    """
    dag = graph_of(dag)
    place = {name: node for node, name in enumerate(dag)}
    masks = {} if interventions is None else rows_set(interventions, place)
    fixed = {(str(parent), str(child)) for parent, child in known}
    graph = PartialGraph.of_class(
        [[place[parent] for parent in dag.parents(child)] for child in dag],
        [(place[p], place[c]) for p, c in dag.arcs if (p, c) in fixed or set_apart(masks, p, c)],
    )
    return named_class(dag, graph)


def named_class(dag: DAG, graph: "PartialGraph") -> CPDAG:
    """A DAG's arcs, with the directions that a graph over their places keeps."""
    place, arcs, edges = {name: node for node, name in enumerate(dag)}, [], []
    for parent, child in dag.arcs:
        if place[parent] in graph.parents[place[child]]:
            arcs.append((parent, child))
        else:
            edges.append((parent, child) if place[parent] < place[child] else (child, parent))
    return CPDAG(dag.nodes, tuple(arcs), tuple(edges), _member=dag)


def as_class(model: Any) -> CPDAG:
    """Of a CPDAG, a graph, a network, or the result of a bootstrap."""
    if hasattr(model, "to_cpdag"):
        model = model.to_cpdag()
    return model if isinstance(model, CPDAG) else cpdag(model)


@documented
def structural_hamming_distance(first: DAG | CPDAG, second: DAG | CPDAG) -> int:
    """Count the pairs of nodes that are joined differently in two graphs' CPDAGs.

    A missing edge, an extra one, and a direction that is wrong, absent or unwarranted each count
    one (Tsamardinos, Brown and Aliferis 2006).

    Parameters
    ----------
    first : DAG or CPDAG
        One graph.
    second : DAG or CPDAG
        Another over the same nodes.

    Returns
    -------
    int
        Zero for equivalent graphs.
    """
    one, other = as_class(first), as_class(second)
    _check_same_nodes(one, other)
    ours, theirs = _marks(one), _marks(other)
    return sum(ours.get(pair) != theirs.get(pair) for pair in ours.keys() | theirs.keys())


@documented
def compare_arcs(learned: Any, truth: Any) -> dict[str, list[tuple[str, str]]]:
    """Sort the arcs of a learned graph and a true one by what became of them.

    Parameters
    ----------
    learned : DAG, CPDAG, Network or ArcConfidence
        Only the directions of its CPDAG count.
    truth : DAG, CPDAG or Network
        The true graph, over the same nodes.

    Returns
    -------
    dict of list of (parent, child)
        The true arcs that were "found", that were found but left "open" in direction, that were
        "reversed", and that are "missing"; and the learned ones that are "extra".

    Examples
    --------
    >>> compare_arcs(DAG({"a": [], "b": ["a"], "c": []}), DAG({"b": ["a"], "c": ["b"]}))
    {'found': [], 'open': [('a', 'b')], 'reversed': [], 'missing': [('b', 'c')], 'extra': []}
    """
    found = as_class(learned)
    if not isinstance(truth, CPDAG):
        truth = CPDAG(graph_of(truth).nodes, graph_of(truth).arcs, ())
    _check_same_nodes(found, truth)
    marks, true_marks = _marks(found), _marks(truth)
    outcomes: dict[str, list[tuple[str, str]]] = {
        outcome: [] for outcome in ("found", "open", "reversed", "missing")
    }
    for arc in (*truth.arcs, *truth.edges):
        mark = marks.get(frozenset(arc))
        is_reversed = mark == arc[::-1] and true_marks[frozenset(arc)]
        joined = "reversed" if is_reversed else "found" if mark else "open"
        outcomes["missing" if mark is None else joined].append(arc)
    extra = [arc for arc in (*found.arcs, *found.edges) if frozenset(arc) not in true_marks]
    return outcomes | {"extra": extra}


def _check_same_nodes(one: CPDAG, other: CPDAG) -> None:
    if odd := sorted(set(one.nodes) ^ set(other.nodes)):
        raise BnlabError(f"The graphs must have the same nodes, but only one has {listing(odd)}.")


def _marks(graph: CPDAG) -> dict[frozenset[str], tuple[str, ...]]:
    """By joined pair: its arc, or nothing for an undirected edge."""
    return {frozenset(arc): arc for arc in graph.arcs} | {frozenset(e): () for e in graph.edges}


class PartialGraph:
    """Numbered nodes, whose edges start undirected and never gain a directed cycle."""

    def __init__(self, n_nodes: int, edges: Iterable[tuple[int, int]]) -> None:
        self.parents: list[set[int]] = [set() for _ in range(n_nodes)]
        self.undirected: list[set[int]] = [set() for _ in range(n_nodes)]
        for one, other in edges:
            self.undirected[one].add(other)
            self.undirected[other].add(one)
        self.adjacent = [set(others) for others in self.undirected]

    @classmethod
    def of_class(
        cls,
        parents_of: Sequence[Sequence[int]],
        known: Iterable[tuple[int, int]] = (),
        is_firm: Callable[[int, int], bool] = lambda parent, child: True,
    ) -> "PartialGraph":
        """What the DAGs share that are equivalent to this one, and have its ``known`` arcs.

        A collider counts only if both of its arcs are firm.
        """
        graph = cls(len(parents_of), ((p, c) for c, above in enumerate(parents_of) for p in above))
        for parent, child in known:
            graph.orient(parent, child)
        for child, parents in enumerate(parents_of):
            for one, other in combinations(parents, 2):
                if (
                    one not in graph.adjacent[other]
                    and is_firm(one, child)
                    and is_firm(other, child)
                ):
                    graph.orient(one, child)
                    graph.orient(other, child)
        graph.propagate(lambda parent, child: parent in parents_of[child])
        return graph

    def copy(self) -> "PartialGraph":
        other = PartialGraph(0, ())
        other.parents, other.undirected = [*map(set, self.parents)], [*map(set, self.undirected)]
        other.adjacent = self.adjacent  # Orienting leaves these as they are.
        return other

    def can_orient(self, parent: int, child: int) -> bool:
        """Whether the arc is there already, or its edge is undirected and it closes no cycle."""
        if parent not in self.undirected[child]:
            return parent in self.parents[child]
        above, frontier = {parent}, [parent]
        while frontier:
            new = self.parents[frontier.pop()] - above
            above |= new
            frontier += new
        return child not in above

    def orient(self, parent: int, child: int) -> None:
        self.undirected[parent].discard(child)
        self.undirected[child].discard(parent)
        self.parents[child].add(parent)

    def propagate(self, may_orient: Callable[[int, int], bool] | None = None) -> None:
        """Orient each edge whose other direction would force a cycle or a new collider."""
        changed, may_orient = True, may_orient or self.can_orient
        while changed:
            changed = False
            for node, others in enumerate(self.undirected):
                for other in sorted(others):
                    if self._is_compelled(node, other) and may_orient(node, other):
                        self.orient(node, other)
                        changed = True

    def extension(self) -> list[tuple[int, ...]]:
        """Each node's parents in a DAG with these arcs, and no new collider if that is possible.

        Takes away one node with no children at a time (Dor and Tarsi 1992).
        """
        left, graph = set(range(len(self.parents))), [tuple[int, ...]()] * len(self.parents)

        def new_colliders(node: int) -> int:
            around = self.adjacent[node] & left
            return sum(len(around - self.adjacent[o]) - 1 for o in self.undirected[node] & left)

        n_children = Counter(parent for parents in self.parents for parent in parents)
        childless = left - n_children.keys()
        while left:
            candidates = sorted(childless, reverse=True)
            last = next((node for node in candidates if not new_colliders(node)), None)
            last = min(candidates, key=new_colliders) if last is None else last
            left.remove(last)
            childless.remove(last)
            graph[last] = tuple(sorted(self.adjacent[last] & left))
            for parent in self.parents[last]:
                n_children[parent] -= 1
                if not n_children[parent]:
                    childless.add(parent)
        return graph

    def _is_compelled(self, tail: int, head: int) -> bool:
        # The four rules of Meek (1995). The last matters only where arcs are known beforehand.
        into_head = self.parents[head]
        if self.parents[tail] - self.adjacent[head]:
            return True
        if any(tail in self.parents[middle] for middle in into_head):
            return True
        pairs = combinations(into_head & self.undirected[tail], 2)
        if any(one not in self.adjacent[other] for one, other in pairs):
            return True
        return any(
            (self.parents[middle] & self.undirected[tail]) - self.adjacent[head]
            for middle in into_head & self.adjacent[tail]
        )
