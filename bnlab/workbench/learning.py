"""Learning the tables of a drawn network from rows, around those that were typed."""

import warnings
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

import networkx as nx
from sklearn.base import clone

from bnlab.classifiers.models.given_graph import NetworkClassifier
from bnlab.data.variables import ContinuousVariable, DiscreteVariable, Variable
from bnlab.distributions.base import Distribution
from bnlab.graph.dag import DAG
from bnlab.learning.structure import learn_structure
from bnlab.network.edits import as_softmax, typed_node
from bnlab.network.inference.queries import prior_joint
from bnlab.network.network import Network
from bnlab.workbench.store import Store
from bnlab.workbench.tables import Rows
from bnlab.workbench.work import Drawn

Graph = Mapping[str, Collection[str]]


def parents_in(dag: DAG) -> dict[str, list[str]]:
    return {node: list(dag.parents(node)) for node in dag}


def learnable(graph: Graph, rows: Rows) -> list[str]:
    """The nodes that are columns, and whose parents are."""
    columns = set(rows.columns)
    return [node for node, parents in graph.items() if columns.issuperset([node, *parents])]


def recipe(
    network: Network, graph: Graph, rows: Rows, typed: Collection[str]
) -> tuple[dict[str, list[str]], dict[str, Any]]:
    """The graph to fit to the rows, and the option ``numeric`` for it.

    A Gaussian stays one. A table that was typed is about the intervals that its author saw.
    """
    learned = set(learnable(graph, rows)) - set(typed)
    columns = [name for name in rows.columns if name in graph or name == rows.target]
    seen = {name for node in graph.keys() - learned for name in (node, *graph[node])}
    numeric: dict[str, Any] = {}
    for name in filter(rows.holds_numbers, columns):
        variable = network.variables.get(name)
        cuts = getattr(variable, "cuts", None)
        if isinstance(variable, ContinuousVariable):
            numeric[name] = "gaussian"
        elif cuts is not None and (name in seen or rows.target is None):
            numeric[name] = list(cuts)
        elif rows.frame[name].nunique() > 2 or cuts is not None:
            numeric[name] = "quantile" if rows.target is None else "mdl"
    return {name: list(graph[name]) if name in learned else [] for name in columns}, numeric


def fitted(graph: Graph, numeric: Mapping[str, Any], rows: Rows) -> Network:
    """With a class, numbers are binned to predict it. With none, they are Gaussian."""
    if rows.target is None or len(graph) == 1:
        frame = (
            rows.frame.astype({rows.target: rows.labelled.y.dtype}) if rows.target else rows.frame
        )
        return Network.fit(graph, frame, numeric=numeric, sample_weight=rows.weights)
    with warnings.catch_warnings():  # A graph that is still being drawn may well tell nothing.
        warnings.filterwarnings("ignore", "This NetworkClassifier has learned nothing")
        network: Network = rows.fit(NetworkClassifier(graph, numeric=numeric)).network_
    return network


def relearned(
    network: Network, graph: Graph, rows: Rows, typed: Collection[str], kept: Collection[str] = ()
) -> Network:
    """The network on this graph, with each node learned that can be and is not ``typed``.

    A column's node takes the column's states. Those ``kept`` stay, unless their states change.
    """
    part, numeric = recipe(network, graph, rows, typed)
    learned = set(learnable(graph, rows)) - set(typed)
    found = fitted(part, numeric, rows) if part.keys() & graph.keys() else Network([])
    variables = {**network.variables, **found.variables}
    joint = partial(prior_joint, network.inference)
    nodes = []
    for name, parents in graph.items():
        old = network.distributions.get(name)
        family = [variables[member] for member in (*parents, name)]
        is_kept = (
            old is not None and name in kept and family == [*old.family.parents, old.family.node]
        )
        if old is None or (name in learned and not is_kept):
            nodes.append(found.distributions[name])
        else:
            nodes.append(adapted(old, family[-1], family[:-1], joint))
    notes = {name: note for name, note in network.annotations.items() if name in graph}
    result = network._edited(nodes, notes, network._annotation)
    result._reading = found._reading
    return result


def adapted(
    node: Distribution, own: Variable, parents: list[Variable], joint: Callable[..., Any]
) -> Distribution:
    """The nearest node for other variables. If none of its own states is left, it is uniform."""
    if own != node.family.node:
        shared = set(getattr(own, "states", ())) & set(getattr(node.family.node, "states", ()))
        if not shared or not isinstance(own, DiscreteVariable):
            return typed_node(own, parents, None)
        node = node.with_states(own)
    if tuple(parents) == node.family.parents:
        return node
    if node.tables and any(isinstance(parent, ContinuousVariable) for parent in parents):
        node = as_softmax(node, joint)
    return node.with_parents(parents, joint)


def chosen_graph(learner: str, rows: Rows, store: Store) -> DAG:
    if learner == "search":
        return learn_structure(rows.frame[rows.columns], sample_weight=rows.weights)
    rows = Rows(rows.frame.drop(columns=rows.frame.attrs.get("text", [])), rows.target)
    dag: DAG = rows.fit(clone(store.load_model(learner))).network_.dag
    return dag


def edited_alike(item: Drawn, dag: DAG, chosen: DAG) -> dict[str, list[str]]:
    """A graph that the learner has chosen from other rows, with the user's edits made again.

    A node whose table was typed keeps its parents, and a learned arc gives way to a drawn one.
    """
    first = {(parent, child) for parent, child in item.learned_arcs}
    graph, removed = nx.DiGraph(), first - set(dag.arcs)
    graph.add_nodes_from(dag.nodes)
    graph.add_edges_from(arc for arc in dag.arcs if arc not in first or arc[1] not in item.learned)
    for parent, child in chosen.arcs:
        is_open = parent in dag and child in item.learned and (parent, child) not in removed
        if is_open and not nx.has_path(graph, child, parent):
            graph.add_edge(parent, child)
    return {node: list(graph.predecessors(node)) for node in dag}
