"""Graphs that no data can tell apart, and how far apart others are."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

from bnlab.docstrings import documented
from bnlab.errors import BnlabError, listing
from bnlab.graph.dag import DAG, graph_of


@documented
@dataclass(frozen=True, eq=False)
class CPDAG:
    """A class of Markov equivalent graphs, which no data can tell apart.

    Parameters
    ----------
    nodes : tuple of str
        The nodes.
    arcs : tuple of (parent, child)
        The arcs that all of the graphs share.
    edges : tuple of pairs
        The edges that can go either way.
    """

    nodes: tuple[str, ...]
    arcs: tuple[tuple[str, str], ...]
    edges: tuple[tuple[str, str], ...]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, CPDAG):
            return NotImplemented
        return set(self.nodes) == set(other.nodes) and _marks(self) == _marks(other)

    def __hash__(self) -> int:
        return hash((frozenset(self.nodes), frozenset(self.arcs)))


@documented
def cpdag(dag: DAG) -> CPDAG:
    """Find the completed partially directed graph of a DAG.

    Two DAGs state the same independences if they have the same edges and the same colliders a -> c
    <- b with a and b not joined (Verma and Pearl 1990). Only the arcs of those colliders, and the
    arcs that they force, have a direction that data can show.

    Returns
    -------
    CPDAG
        Its equivalence class.

    Examples
    --------
    >>> cpdag(DAG({"a": [], "b": ["a"]})).edges
    (('a', 'b'),)
    """
    dag = graph_of(dag)
    place = {name: node for node, name in enumerate(dag)}
    graph = PartialGraph(len(dag), ((place[parent], place[child]) for parent, child in dag.arcs))
    for child in dag:
        for one, other in combinations((place[parent] for parent in dag.parents(child)), 2):
            if one not in graph.adjacent[other]:
                graph.orient(one, place[child])
                graph.orient(other, place[child])
    graph.propagate()
    arcs, edges = [], []
    for parent, child in dag.arcs:
        if place[parent] in graph.parents[place[child]]:
            arcs.append((parent, child))
        else:
            edges.append((parent, child) if place[parent] < place[child] else (child, parent))
    return CPDAG(dag.nodes, tuple(arcs), tuple(edges))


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
    one, other = (graph if isinstance(graph, CPDAG) else cpdag(graph) for graph in (first, second))
    if odd := sorted(set(one.nodes) ^ set(other.nodes)):
        raise BnlabError(f"The graphs must have the same nodes, but only one has {listing(odd)}.")
    ours, theirs = _marks(one), _marks(other)
    return sum(ours.get(pair) != theirs.get(pair) for pair in ours.keys() | theirs.keys())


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

    def propagate(self) -> None:
        """Orient each edge whose other direction would force a cycle or a new collider."""
        changed = True
        while changed:
            changed = False
            for node, others in enumerate(self.undirected):
                for other in sorted(others):
                    if self._is_compelled(node, other) and self.can_orient(node, other):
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

        while left:
            childless = left.difference(*(self.parents[node] for node in left))
            last = min(childless, key=lambda node: (new_colliders(node), -node))
            left.remove(last)
            graph[last] = tuple(sorted(self.adjacent[last] & left))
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
