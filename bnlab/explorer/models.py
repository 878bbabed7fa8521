"""Models as the page runs them: a weighted mean of networks, each with its elimination order."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.variables import Variable
from bnlab.decisions.diagram import is_diagram, unwrapped
from bnlab.distributions.base import Distribution
from bnlab.distributions.density import connected
from bnlab.distributions.kernel_density import REACH
from bnlab.distributions.softmax import SoftmaxNode
from bnlab.drawing.classes import is_class
from bnlab.drawing.models import notes_of, sketch_model, unused_in
from bnlab.elimination.junction import JunctionTree, junction_tree
from bnlab.elimination.normalising import log_sum
from bnlab.errors import BnlabError
from bnlab.explorer.diagrams import PageDiagram
from bnlab.explorer.labels import histogram_edges, state_labels
from bnlab.graph.dag import DAG
from bnlab.graph.equivalence import as_class
from bnlab.network.evidence import encode_case
from bnlab.network.network import Network
from bnlab.types import Array, Record

MAX_NUMBERS = 3_000_000
MAX_OPERATIONS = 40_000_000

_POINT_OPERATIONS, _FEWEST_POINTS, _POINTS_AN_AXIS = 3_000_000, 256, 60  # of softmax integrals


class PageModel:
    """A model that the page can run exactly. Any other is refused, with the reason."""

    def __init__(self, model: Any, most_numbers: int = MAX_NUMBERS) -> None:
        model = unwrapped(model)
        self._diagram = PageDiagram(model) if is_diagram(model) else None
        self.is_graph = isinstance(model, DAG) or is_class(model)
        self.networks = (_with_no_doubt(model),) if self.is_graph else _networks_of(model)
        self.target: str | None = model.target_ if hasattr(model, "_has_own_rule") else None
        self.model: Any = self.networks[0] if self.target is None and not self.is_graph else model
        self.networks = (self._diagram.network,) if self._diagram else self.networks
        first = self.networks[0]
        self.variables = {name: first.variables[name] for name in first.dag.topological_order}
        self._weights = model._network_shares() if self.target is not None else np.ones(1)
        self._powers: Mapping[str, float] = (
            model.attribute_weights_ if getattr(model, "weighs_attributes", False) else {}
        )
        self._planned = list(map(PlannedNetwork, self.networks))
        self._check_cost(most_numbers)

    def record(self) -> Record:
        """A ``Model`` of web/types.d.ts, but for its name and arcs."""
        networks: list[Record] = [
            planned.record() | {"weight": weight}
            for planned, weight in zip(self._planned, self._weights.tolist(), strict=True)
        ]
        if (ratio := self._prior_ratio()) is not None:
            for network in networks:
                scope, values = [network["names"].index(self.target)], short(ratio)
                network["factors"].append({"node": self.target, "scope": scope, "values": values})
        unused, notes = unused_in(self.model), []
        if self._diagram:
            note, tables = self._diagram.described()
            networks[0] |= self._diagram.record() | {"advice": note}
            for node in (node for node in networks[0]["nodes"] if node["name"] in tables):
                node["table"] = _table(tables[node["name"]])
        if len(networks) > 1:
            notes.append(
                f"The bars are of all {len(networks)} networks, and the arcs of the first."
            )
        if any(planned.may_estimate for planned in self._planned):
            notes.append("While several numbers above a softmax are unknown, bars are estimates.")
        if getattr(self.model, "costs", None) is not None:
            notes.append("It decides by its costs, but the page marks the most probable class.")
        if any(name in unused for name in self.variables):
            notes.append("Grey nodes are unused.")
        variables = [self._variable(v) | {"unused": n in unused} for n, v in self.variables.items()]
        return {
            "target": self.target,
            "notes": notes
            + notes_of(self.model)
            + list(sketch_model(self.model).notes if self.is_graph else ()),
            "variables": variables,
            "networks": networks,
        }

    def _variable(self, variable: Variable) -> Record:
        states = getattr(variable, "states", None)
        node = self._diagram and self.model.distributions[variable.name]
        return {
            "name": variable.name,
            "states": states and list(map(str, states)),
            "labels": state_labels(variable),
            "edges": histogram_edges(variable),
            "cuts": getattr(variable, "cuts", None),
            "missingIsState": getattr(variable, "missing_is_state", False),
            "flags": getattr(variable, "flags", None),
            "power": self._powers.get(variable.name, 1),
            **({"role": node.family.form} if node and not node.is_chance else {}),
        }

    def _check_cost(self, most_numbers: int) -> None:
        if (numbers := sum(planned.n_numbers for planned in self._planned)) > most_numbers:
            raise BnlabError(
                f"Its tables have {numbers:,} cells, and the page's limit is {most_numbers:,}. "
                "Use a model with fewer parents, or draw it with evidence."
            )
        work = sum(planned.n_operations for planned in self._planned)
        if self._diagram and self._diagram.order:  # It is solved again for each option.
            options = (
                n.node.n_states
                for n in self.model.distributions.values()
                if n.tables and not n.is_chance
            )
            work = self._diagram.order.cells * (2 + sum(options))
        if work > MAX_OPERATIONS:
            raise BnlabError(
                f"Exact inference in it passes over {work:,} cells, and the page's limit is "
                f"{MAX_OPERATIONS:,}. Use a model with fewer arcs, or query it."
            )

    def _prior_ratio(self) -> Array | None:
        """A class with parents has no table to hold ``class_prior``, so that is one more factor."""
        if self.target is None or not self.networks[0].dag.parents(self.target):
            return None
        log_joint = self.model.log_joint(encode_case({}, {}))
        wanted = np.exp(log_joint - log_sum(log_joint))[0]
        learned = self._weights @ [network.query(self.target) for network in self.networks]
        return np.asarray(np.divide(wanted, learned, np.ones_like(wanted), where=learned > 0))


def _with_no_doubt(graph: Any) -> Network:
    """A graph has no probabilities, so each node is given one state."""
    dag = graph if isinstance(graph, DAG) else as_class(graph).to_dag()
    return Network.from_tables(dag, dict.fromkeys(dag, ("any",)), dict.fromkeys(dag, ((1.0,),)))


def _networks_of(model: Any) -> tuple[Network, ...]:
    if not hasattr(model, "_has_own_rule"):
        if isinstance(network := getattr(model, "network_", model), Network):
            return (network,)
        raise BnlabError(
            f"It is a {type(model).__name__}. Pass a graph, a Network or a fitted bnlab classifier."
        )
    if model._fitted()._has_own_rule() and not getattr(model, "weighs_attributes", False):
        raise BnlabError(
            "It answers by a rule of its own, and the page can compute only a network or a mean "
            "of networks. Explore one of its networks_, or use explain."
        )
    networks: tuple[Network, ...] = model.networks_
    if any(network.variables != networks[0].variables for network in networks):
        raise BnlabError("Its networks differ in their nodes or states. Explore one of networks_.")
    return networks


class PlannedNetwork:
    """Its costs come from shapes, so they are known before any table is written out."""

    def __init__(self, network: Network) -> None:
        self._network, self._inference = network, network.inference
        for node in self._inference.densities:
            if node.family.form not in _DENSITIES:
                raise BnlabError(
                    f"Its node {node.name!r} has the form {node.family.form!r}, and the page can "
                    "compute only with discrete, Gaussian and kernel nodes."
                )
        self._sizes = [table.node.n_states for table in self._inference.tables]
        self._blocks = _blocks(self._inference.nodes)
        self._tables = [(node, table) for node in self._inference.nodes for table in _tables(node)]
        self._scopes = [self._inference.scope(table.family.names) for _, table in self._tables]

    @property
    def n_numbers(self) -> int:
        """How many the page must hold."""
        in_blocks = sum(node.n_parameters for block in self._blocks for node in block)
        return sum(map(self._cells, self._scopes)) + in_blocks

    @property
    def n_operations(self) -> int:
        """About how many cells the page passes over when the evidence changes."""
        return self._tree.cells + sum(
            self._cells(self._discrete_in(block))
            * (len(block) + len(block) ** 3 // 100 + _FEWEST_POINTS * _cost_of_a_point(block))
            for block in self._blocks
        )

    @property
    def may_estimate(self) -> bool:
        """Whether some softmax nodes can have more unknown numbers than a grid reaches."""
        for block in self._blocks:
            children = [node for node in block if node.tables]
            inputs = {name for node in children for name in node.inputs}
            size = min(len(inputs), sum(node.node.n_states - 1 for node in children))
            if size and self._points(block) < _POINTS_AN_AXIS**size:
                return True
        return False

    @cached_property
    def _tree(self) -> JunctionTree:
        of_blocks = filter(None, map(self._discrete_in, self._blocks))
        return junction_tree(self._sizes, [*self._scopes, *of_blocks])

    def record(self) -> Record:
        """A ``Network`` of web/types.d.ts, but for its weight."""
        nodes, scope = self._inference.nodes, self._inference.scope
        return {
            "nodes": [
                {
                    "name": node.name,
                    "parents": self._network.dag.parents(node.name),
                    "table": None
                    if len(node.tables) == 1 and not node.takes_numeric_parents
                    else _table(node.to_frame()),
                }
                for node in nodes
            ],
            "names": [table.name for table in self._inference.tables],
            "sizes": self._sizes,
            "factors": [
                {"node": node.name, "scope": scope(t.family.names), "values": short(t.dense())}
                for node, t in self._tables
            ],
            "blocks": list(map(self._block, self._blocks)),
            "order": list(map(int, self._tree.order)),
        }

    def _block(self, block: Sequence[Any]) -> Record:
        names = [node.name for node in block if not node.tables]
        records = [
            {
                "name": node.name,
                "scope": self._inference.scope([axis.name for axis in node.axes]),
                "inputs": [names.index(parent) for parent in node.inputs],
            }
            for node in block
        ]
        for node, record in zip(block, records, strict=True):
            if node.tables:
                record |= _coefficients(node) | {"variable": self._inference.number[node.name]}
            else:
                record |= _DENSITIES[node.family.form](node) | {"form": node.family.form}
        return {
            "scope": self._discrete_in(block),
            "nodes": records[: len(names)],
            "softmaxes": records[len(names) :],
            "points": self._points(block),
        }

    def _points(self, block: Sequence[Distribution]) -> int:
        cost = self._cells(self._discrete_in(block)) * _cost_of_a_point(block)
        return max(_POINT_OPERATIONS // max(cost, 1), _FEWEST_POINTS)

    def _discrete_in(self, block: Sequence[Distribution]) -> tuple[int, ...]:
        names = dict.fromkeys(axis.name for node in block for axis in node.family.discrete)
        return self._inference.scope(list(names))

    def _cells(self, scope: Sequence[int]) -> int:
        return math.prod(self._sizes[variable] for variable in scope)


def _tables(node: Distribution) -> Sequence[Any]:
    """A softmax node is one table if its parents are all discrete, or else part of a block."""
    if not isinstance(node, SoftmaxNode):
        return node.tables
    return () if node.inputs else (node,)


def _blocks(nodes: Sequence[Distribution]) -> list[list[Any]]:
    """Numbers that arcs join, parents first, and then their softmax children."""
    return connected(
        [*(n for n in nodes if n.densities), *(n for n in nodes if n.tables and n.inputs)]
    )


def _cost_of_a_point(block: Sequence[Any]) -> int:
    n_scores = sum(node.node.n_states for node in block if node.tables)
    return n_scores and n_scores + len(block)


def _coefficients(node: SoftmaxNode) -> Record:
    effects = [own.T.tolist() for own in node.effects]
    return {
        "intercept": node.intercept[:, 0].tolist(),
        "slopes": node.slopes.T.tolist(),
        "effects": effects,
    }


def short(probabilities: Array) -> list[float]:
    """Flat, and to 15 digits, so that 0.3 is not written as 0.30000000000000004."""
    return [float(f"{value:.15g}") for value in np.ravel(probabilities).tolist()]


def _table(frame: pd.DataFrame) -> Record:
    given = [str(name) for name in frame.index.names if name is not None]
    labels = frame.index.to_frame().astype(str).to_numpy()[:, : len(given)].tolist()
    values = frame.astype(object).where(frame.notna(), "").to_numpy().tolist()
    rows = [{"states": states, "values": row} for states, row in zip(labels, values, strict=True)]
    return {"given": given, "columns": list(map(str, frame.columns)), "rows": rows}


def _parameters(node: Any) -> Record:
    return {name: getattr(node, name).tolist() for name in node.saved_arrays}


def _curves(node: Any) -> Record:
    knots, heights = ([part.tolist() for part in parts] for parts in zip(*node.curves, strict=True))
    return _parameters(node) | {"knots": knots, "heights": heights, "reach": REACH}


# The forms that web/engine/numbers.js knows.
_DENSITIES: dict[str, Callable[[Any], Record]] = {
    "gaussian": _parameters,
    "shared-variance": _parameters,
    "kernel": _curves,
}
