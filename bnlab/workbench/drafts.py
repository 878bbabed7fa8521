"""A network being built. Each edit gives a new draft, so undoing is going back to an old one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import networkx as nx
from sklearn.base import clone

from bnlab.classifiers.specs import make_network_classifier
from bnlab.errors import BnlabError, unknown, warn
from bnlab.graph.dag import DAG
from bnlab.learning.structure import learn_structure
from bnlab.network.network import Network
from bnlab.workbench.tables import OpenTable

CLASSIFIERS = ("nb", "tan", "kdb", "ban", "bn")


@dataclass(frozen=True, eq=False)
class Draft:
    """While it has a ``table``, its tables are learned from that, but for those set ``by_hand``.

    ``words`` say what made it, and ``code`` makes it again, after that of the table ``origin``.
    If a ``learner`` chose the first arcs, those are ``learned_arcs``.
    """

    network: Network
    words: str
    code: tuple[str, ...]
    table: OpenTable | None = None
    by_hand: tuple[str, ...] = ()
    origin: OpenTable | None = None
    learner: Callable[[OpenTable], DAG] | None = None
    learned_arcs: tuple[tuple[str, str], ...] = ()

    @classmethod
    def blank(cls) -> Draft:
        parts: tuple[Any, ...] = {"cause": []}, {"cause": ["yes", "no"]}, {"cause": [0.5, 0.5]}
        code = f"network = bnlab.Network.from_tables{parts!r}"
        return cls(Network.from_tables(*parts), "A new network", (code,))

    @classmethod
    def learned(cls, table: OpenTable, learner: str | None) -> Draft:
        """With the arcs that a classifier or a search chooses, or with none."""
        if texts := table.frame.attrs.get("text"):
            raise BnlabError(
                f"The text column {texts[0]!r} cannot be a node here. Under Table, leave it out."
            )
        if learner is None:
            graph = dict.fromkeys(table.columns, ())
            return cls.on_graph(table, DAG(graph), repr(graph), f"The columns of {table.name}")
        if learner == "search":
            learn: Callable[[OpenTable], DAG] = _searched
            weights = "" if table.weights is None else ", sample_weight=weights"
            code = f"bnlab.learn_structure(table[{table.columns!r}]{weights})"
        elif learner in CLASSIFIERS:
            learn = partial(graph_chosen_by, make_network_classifier(learner))
            code = f"bnlab.make_classifier({learner!r}).{table.fit_code}.network_.dag"
        else:
            raise unknown("way to start", learner, (*CLASSIFIERS, "search"))
        return cls.on_graph(table, learn(table), code, f"{learner} on {table.name}", learn)

    @classmethod
    def on_graph(
        cls,
        table: OpenTable,
        graph: DAG,
        code: str,
        words: str,
        learner: Callable[[OpenTable], DAG] | None = None,
    ) -> Draft:
        lines = (
            "def fitted(graph):",
            f"    return {table.network_code}",
            "",
            f"network = fitted({code})",
        )
        return cls(table.network_on(graph), words, lines, table, (), table, learner, graph.arcs)

    def with_arc(self, parent: str, child: str) -> Draft:
        return self._edited(f"Added {parent} → {child}", "with_arc", parent, child)._refitted()

    def without_arc(self, parent: str, child: str) -> Draft:
        return self._edited(f"Removed {parent} → {child}", "without_arc", parent, child)._refitted()

    def with_arc_reversed(self, parent: str, child: str) -> Draft:
        words = f"Reversed {parent} → {child}"
        cut = self._edited(words, "without_arc", parent, child)
        return cut._edited(words, "with_arc", child, parent)._refitted()

    def with_table(self, node: str, rows: list[list[float]]) -> Draft:
        edited = self._edited(f"Set the table of {node}", "with_table", node, rows)
        return replace(edited, by_hand=tuple(dict.fromkeys((*self.by_hand, node))))

    def with_node(self, node: str, states: list[str]) -> Draft:
        """A column of the table comes back with its own states."""
        if self.table is not None and node in self.table.columns:
            return self._edited(f"Added {node}", "with_node", node, ["?"])._refitted()
        return self._edited(f"Added {node}", "with_node", node, states)._detached()

    def without_node(self, node: str) -> Draft:
        if len(self.network.nodes) == 1:
            raise BnlabError("A network needs a node. Add another before you remove this one.")
        edited = self._edited(f"Removed {node}", "without_node", node)
        is_class = self.table is not None and node == self.table.class_name
        return edited._detached() if is_class else edited._refitted()

    def with_states(self, node: str, states: list[str]) -> Draft:
        """Where as many states come as go, they are new names for the old."""
        words, old = f"Set the states of {node}", list(map(str, self.network.states(node)))
        gone, new = [s for s in old if s not in states], [s for s in states if s not in old]
        draft = self
        if gone and len(gone) == len(new):
            draft = self._edited(
                words, "renamed", {}, states={node: dict(zip(gone, new, strict=True))}
            )
        return draft._edited(words, "with_states", node, states)._detached()

    def renamed(self, node: str, name: str) -> Draft:
        return self._edited(f"Renamed {node} to {name}", "renamed", {node: name})._detached()

    def with_hand_tables(self, network: Network) -> Network:
        """Another network on this graph, given the tables that were set by hand."""
        for node in self.by_hand:
            network = network.with_table(node, self.network.table(node))
        return network

    def graph_from(self, rows: OpenTable) -> DAG:
        """The graph that the learner and the same edits give on other rows.

        A node whose table was typed keeps its parents, and a learned arc gives way to a drawn one.
        """
        dag = self.network.dag
        if self.learner is None:
            return dag
        graph, removed = nx.DiGraph(), set(self.learned_arcs) - set(dag.arcs)
        graph.add_nodes_from(dag.nodes)
        graph.add_edges_from(
            arc for arc in dag.arcs if arc not in self.learned_arcs or arc[1] in self.by_hand
        )
        for parent, child in self.learner(rows).arcs:
            is_open = parent in dag and child in dag and child not in self.by_hand
            if is_open and (parent, child) not in removed and not nx.has_path(graph, child, parent):
                graph.add_edge(parent, child)
        return DAG.from_networkx(graph)

    def _edited(self, words: str, method: str, *arguments: Any, **options: Any) -> Draft:
        network = getattr(self.network, method)(*arguments, **options)
        written = [*map(repr, arguments), *(f"{key}={value!r}" for key, value in options.items())]
        line = f"network = network.{method}({', '.join(written)})"
        by_hand = tuple(node for node in self.by_hand if node in network.dag)
        return replace(self, network=network, words=words, code=(*self.code, line), by_hand=by_hand)

    def _refitted(self) -> Draft:
        if self.table is None:
            return self
        network = self.table.network_on(self.network.dag)
        kept = "".join(f".with_table({node!r}, network.table({node!r}))" for node in self.by_hand)
        code = (*self.code, f"network = fitted(network.dag){kept}")
        return replace(self, network=self.with_hand_tables(network), code=code)

    def _detached(self) -> Draft:
        if self.table is not None:
            warn(
                f"The nodes no longer match {self.table.name}, so tables now stay as they are "
                "when arcs change. Undo goes back to learning them."
            )
        return replace(self, table=None)


def graph_chosen_by(classifier: Any, table: OpenTable) -> DAG:
    dag: DAG = table.fit(clone(classifier)).network_.dag
    return dag


def _searched(table: OpenTable) -> DAG:
    return learn_structure(table.frame[table.columns], sample_weight=table.weights)
