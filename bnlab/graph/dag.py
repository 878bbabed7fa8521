"""The graph of a Bayesian network."""

from __future__ import annotations

import heapq
from collections.abc import Container, Hashable, Iterable, Iterator, Mapping
from typing import Any

from bnlab.docstrings import documented
from bnlab.drawable import Drawable
from bnlab.errors import BnlabError, listing, unknown
from bnlab.types import FilePath


@documented
class DAG(Drawable):
    """An immutable directed acyclic graph. Two are equal if they have the same nodes and arcs.

    Parameters
    ----------
    parents : mapping
        Each node's parents, whose order is that of the axes of its table. A node that appears only
        as a parent has none of its own. A name of any type stands for its text, so ``0`` is the
        node "0".

    Examples
    --------
    >>> dag = DAG({"rain": [], "wet": ["rain"]})
    >>> dag.arcs
    (('rain', 'wet'),)
    """

    def __init__(self, parents: Mapping[Any, Any]) -> None:
        if not isinstance(parents, Mapping):
            raise BnlabError("A DAG is given as each node's parents: DAG({'wet': ['rain']}).")
        known = {str(node) for node in parents}
        if len(known) < len(parents):
            raise BnlabError(f"Two of the nodes {listing(parents)} are the same as text.")
        self._parents = {str(node): node_names_in(above, known) for node, above in parents.items()}
        for node, above in list(self._parents.items()):
            if len(set(above)) < len(above):
                raise BnlabError(f"Node {node!r} lists a parent twice: {list(above)}.")
            for parent in above:
                self._parents.setdefault(parent, ())
        self._children: dict[str, list[str]] = {node: [] for node in self._parents}
        for parent, child in self.arcs:
            self._children[parent].append(child)
        self._order = self._parents_first()

    @classmethod
    def from_arcs(
        cls, arcs: Iterable[tuple[Hashable, Hashable]], nodes: Iterable[Hashable] = ()
    ) -> DAG:
        """Build a graph from its arcs.

        Parameters
        ----------
        arcs : iterable of (parent, child)
            The arcs.
        nodes : iterable
            Nodes to come first, in this order. They need have no arcs.

        Returns
        -------
        DAG
            The graph.
        """
        parents: dict[str, list[str]] = {str(node): [] for node in nodes}
        listed = sorted(arcs, key=str) if isinstance(arcs, set | frozenset) else arcs
        for parent, child in (map(str, arc) for arc in listed):
            parents.setdefault(parent, [])
            if parent not in parents.setdefault(child, []):
                parents[child].append(parent)
        return cls(parents)

    @classmethod
    def from_networkx(cls, graph: Any) -> DAG:
        """Convert a networkx graph.

        Parameters
        ----------
        graph : networkx.DiGraph
            Parents are put in the order of its nodes, whatever the order of its edges.

        Returns
        -------
        DAG
            The graph.
        """
        if not graph.is_directed():
            raise BnlabError("The networkx graph is undirected. Pass a DiGraph.")
        place = {node: position for position, node in enumerate(graph)}
        return cls({node: sorted(graph.pred[node], key=place.__getitem__) for node in graph})

    @classmethod
    def from_model_string(cls, text: str) -> DAG:
        """Read bnlearn's notation.

        Parameters
        ----------
        text : str
            Such as ``[a][b|a][c|a:b]``.

        Returns
        -------
        DAG
            The graph.
        """
        from bnlab.formats.networks import model_string

        return model_string.parse(text)

    @classmethod
    def load(cls, path: FilePath) -> DAG:
        """Read the graph in a DOT file, a file with a model string, or any network file.

        Returns
        -------
        DAG
            The graph.
        """
        from bnlab.formats.networks import files

        return files.load_dag(path)

    @property
    def nodes(self) -> tuple[str, ...]:
        """The names, in the order given."""
        return tuple(self._parents)

    @property
    def arcs(self) -> tuple[tuple[str, str], ...]:
        """Every (parent, child) pair."""
        return tuple((parent, node) for node, above in self._parents.items() for parent in above)

    @property
    def topological_order(self) -> tuple[str, ...]:
        """The nodes with parents before children, and otherwise in their own order."""
        return self._order

    def parents(self, node: Hashable) -> tuple[str, ...]:
        """List a node's parents.

        Returns
        -------
        tuple of str
            In the order of its table's axes.
        """
        return self._parents[self._known(node)]

    def children(self, node: Hashable) -> tuple[str, ...]:
        """List a node's children.

        Returns
        -------
        tuple of str
            In the graph's order.
        """
        return tuple(self._children[self._known(node)])

    def to_networkx(self) -> Any:
        """Convert to networkx.

        Returns
        -------
        networkx.DiGraph
            The same nodes and arcs.
        """
        import networkx

        graph = networkx.DiGraph()
        graph.add_nodes_from(self._parents)
        graph.add_edges_from(self.arcs)
        return graph

    def to_model_string(self) -> str:
        """Write the graph in bnlearn's notation.

        Returns
        -------
        str
            Such as ``[a][b|a][c|a:b]``.
        """
        from bnlab.formats.networks import model_string

        return model_string.write(self)

    def save(self, path: FilePath) -> None:
        """Write the graph as DOT or as a model string."""
        from bnlab.formats.networks import files

        files.save_dag(self, path)

    def _known(self, node: Hashable) -> str:
        if node not in self:
            raise unknown("node", node, self._parents)
        return str(node)

    def _parents_first(self) -> tuple[str, ...]:
        nodes = self.nodes
        place = {node: position for position, node in enumerate(nodes)}
        waiting = {node: len(above) for node, above in self._parents.items()}
        ready = [place[node] for node in nodes if not waiting[node]]
        order = []
        while ready:
            order.append(nodes[heapq.heappop(ready)])
            for child in self._children[order[-1]]:
                waiting[child] -= 1
                if not waiting[child]:
                    heapq.heappush(ready, place[child])
        if len(order) < len(nodes):
            import networkx

            cycle = [repr(parent) for parent, _ in networkx.find_cycle(self.to_networkx())]
            path = " -> ".join([*cycle, cycle[0]])
            raise BnlabError(f"The graph has a cycle: {path}. Remove one of these arcs.")
        return tuple(order)

    def __contains__(self, node: object) -> bool:
        return str(node) in self._parents

    def __iter__(self) -> Iterator[str]:
        return iter(self._parents)

    def __len__(self) -> int:
        return len(self._parents)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, DAG):
            return NotImplemented
        return set(self) == set(other) and set(self.arcs) == set(other.arcs)

    def __hash__(self) -> int:
        return hash((frozenset(self), frozenset(self.arcs)))

    def __repr__(self) -> str:
        return f"DAG({ {node: list(above) for node, above in self._parents.items()} })"


GraphLike = DAG | Mapping[Any, Any]


def graph_of(model: object) -> DAG:
    """The graph itself, a network's graph, or one given as each node's parents."""
    graph = getattr(model, "dag", model)
    return graph if isinstance(graph, DAG) else DAG(graph)  # type: ignore[arg-type]


def node_set(dag: DAG, nodes: object) -> set[str]:
    """The names of one node or of several, all of which must be in the graph."""
    names = node_names_in(nodes, dag)
    for name in names:
        dag.parents(name)  # Refuses an unknown node.
    return set(names)


def node_names_in(nodes: object, known: Container[str]) -> tuple[str, ...]:
    """One name or several, as text. A tuple is one name if it is among the ``known``."""
    if nodes is None:
        return ()
    if isinstance(nodes, set | frozenset):
        return tuple(sorted(map(str, nodes)))
    is_one = isinstance(nodes, str) or (isinstance(nodes, tuple) and str(nodes) in known)
    return tuple(map(str, nodes)) if isinstance(nodes, Iterable) and not is_one else (str(nodes),)
