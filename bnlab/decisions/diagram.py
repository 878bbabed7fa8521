"""The model of a decision."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd

from bnlab.checks import as_mapping
from bnlab.data.variables import Variable
from bnlab.decisions.information import reached
from bnlab.decisions.problem import Problem, nodes_of
from bnlab.decisions.solution import Solution
from bnlab.decisions.stability import Stability
from bnlab.distributions.base import Distribution, context_index, context_states
from bnlab.distributions.decisions import DecisionNode, UtilityNode, childless
from bnlab.docstrings import documented
from bnlab.drawable import Drawable
from bnlab.errors import BnlabError, listing, unknown
from bnlab.graph.dag import DAG, graph_of
from bnlab.network.edits import typed_node, variable_of
from bnlab.network.evidence import Given, Targets, find_discrete, find_node, find_nodes, find_state
from bnlab.network.network import Network, by_node
from bnlab.output import check_no_rows
from bnlab.progress import reporter
from bnlab.types import FilePath, State


def _shown(member: Any) -> Any:
    """A property or a method of the network inside, which is as true of the diagram."""
    if isinstance(member, property):
        return property(lambda self: member.__get__(self._network), doc=member.__doc__)
    return wraps(member)(lambda self, *args, **options: member(self._network, *args, **options))


def _edit(method: Callable[..., Network]) -> Callable[..., InfluenceDiagram]:
    @wraps(method)
    def edit(self: InfluenceDiagram, *args: Any, **options: Any) -> InfluenceDiagram:
        return InfluenceDiagram(_network=method(self._network, *args, **options))

    edit.__doc__ = (method.__doc__ or "").replace("  Network\n", "  InfluenceDiagram\n")
    vars(edit)["__signature__"] = signature(method).replace(return_annotation="InfluenceDiagram")
    return edit


@documented
class InfluenceDiagram(Drawable):
    """A Bayesian network with decisions, and with utilities that add up.

    Write one with `from_tables`, or `load` one. It is immutable, so each edit gives a new one.
    A utility's table is its number for each configuration of its parents; a decision has none.

    Examples
    --------
    >>> import bnlab
    >>> outing = bnlab.InfluenceDiagram.from_tables(
    ...     {"comfort": ["rain", "umbrella"]},
    ...     {"rain": ["yes", "no"], "umbrella": ["take", "leave"]},
    ...     {"rain": [0.3, 0.7], "comfort": [[70, 0], [80, 100]]},
    ...     decisions=["umbrella"],
    ...     utilities=["comfort"],
    ... )
    >>> outing.solve()
    For umbrella, choose take. The expected utility is 77.
    >>> round(outing.value_of_information("rain", "umbrella"), 6)
    14.0
    """

    def __init__(self, *, _network: Network) -> None:
        self._network = _network

    @classmethod
    def from_tables(
        cls,
        dag: DAG | Mapping[str, Iterable[str]],
        states: Mapping[str, Sequence[State] | None],
        tables: Mapping[str, Any],
        *,
        decisions: str | Iterable[str] = (),
        utilities: str | Iterable[str] = (),
    ) -> InfluenceDiagram:
        """Write an influence diagram by hand.

        Parameters
        ----------
        dag : DAG or mapping
            Each node's parents. A decision's are what is known when it is made.
        states : mapping
            Each chance node's states, and each decision's options.
        tables : mapping
            Each chance node's table, as `Network.from_tables` takes it; and each utility's number
            for each configuration of its parents, nested by parent, flat, or by their states.
        decisions : list of str
            The decisions. Arcs settle their order.
        utilities : list of str
            The utilities.

        Returns
        -------
        InfluenceDiagram
            The diagram.
        """
        dag = graph_of(dag)
        chosen, valued = (
            {*map(str, [o] if isinstance(o, str) else o)} for o in (decisions, utilities)
        )
        for name in sorted((chosen | valued).difference(dag)):
            raise unknown("node", name, dag)
        if both := sorted(chosen & valued):
            raise BnlabError(f"{listing(both)} cannot be both a decision and a utility.")
        for name in (name for name in dag if name in valued and dag.children(name)):
            raise childless(name, dag.children(name)[0])
        states = by_node(dag, "states", dict.fromkeys(valued) | dict(as_mapping("states", states)))
        tables = by_node(dag, "tables", dict.fromkeys(chosen) | dict(as_mapping("tables", tables)))
        for name in dag:
            if (name in chosen and tables[name] is not None) or (name in valued and states[name]):
                fault = (
                    "a decision, so it has no table"
                    if name in chosen
                    else "a utility, so it has no states"
                )
                raise BnlabError(f"{name!r} is {fault}.")
        variables = {name: variable_of(name, states[name]) for name in dag}

        def written(name: str) -> Distribution:
            parents = [variables[parent] for parent in dag.parents(name)]
            if name in chosen:
                return DecisionNode.of(variables[name], parents)
            if name in valued:
                return UtilityNode.of(name, parents, tables[name])
            return typed_node(variables[name], parents, tables[name])

        return cls(_network=Network(map(written, dag)))

    @classmethod
    def from_network(cls, network: Network) -> InfluenceDiagram:
        """Start from a network, to which `with_decision` and `with_utility` can add.

        Parameters
        ----------
        network : Network
            The chance nodes.

        Returns
        -------
        InfluenceDiagram
            It has no decisions yet.
        """
        if not isinstance(network, Network):
            raise BnlabError(f"Give a Network, such as a classifier's network_, not {network!r}.")
        return cls(_network=network)

    @classmethod
    def load(cls, path: FilePath) -> InfluenceDiagram:
        """Read an influence diagram from bnlab's JSON, or from XDSL, NET or DNE.

        Parameters
        ----------
        path : str or path-like
            The file.

        Returns
        -------
        InfluenceDiagram
            The diagram.
        """
        from bnlab.formats.networks.files import load_as

        return load_as(cls, path)

    dag, nodes, arcs = _shown(Network.dag), _shown(Network.nodes), _shown(Network.arcs)
    variables, annotations = _shown(Network.variables), _shown(Network.annotations)
    title, comment = _shown(Network.title), _shown(Network.comment)
    states, table = _shown(Network.states), _shown(Network.table)
    holds_rows = _shown(Network.holds_rows)

    with_table, with_states = _edit(Network.with_table), _edit(Network.with_states)
    with_node, without_node = _edit(Network.with_node), _edit(Network.without_node)
    with_arc, without_arc = _edit(Network.with_arc), _edit(Network.without_arc)
    with_arc_reversed = _edit(Network.with_arc_reversed)
    renamed, annotated = _edit(Network.renamed), _edit(Network.annotated)

    @property
    def decisions(self) -> tuple[str, ...]:
        """The names of the decisions, each after any that leads to it."""
        own = nodes_of(self._network, DecisionNode)
        return tuple(name for name in self.dag.topological_order if name in own)

    @property
    def utilities(self) -> tuple[str, ...]:
        """The names of the utilities."""
        return nodes_of(self._network, UtilityNode)

    def with_decision(
        self, node: str, options: Sequence[State], *, parents: Iterable[str] = ()
    ) -> InfluenceDiagram:
        """Add a decision.

        Parameters
        ----------
        node : str
            Its name.
        options : list
            What can be chosen.
        parents : list of str
            What is known when it is made.

        Returns
        -------
        InfluenceDiagram
            The new diagram.
        """
        above = self._parents(node, parents)
        return self._with(DecisionNode.of(variable_of(str(node), options), above))

    def with_utility(
        self, node: str, table: Any, *, parents: Iterable[str] = ()
    ) -> InfluenceDiagram:
        """Add a utility.

        Parameters
        ----------
        node : str
            Its name.
        table : array-like or mapping
            A number for each configuration of the parents.
        parents : list of str
            What it depends on.

        Returns
        -------
        InfluenceDiagram
            The new diagram.
        """
        return self._with(UtilityNode.of(str(node), self._parents(node, parents), table))

    def solve(self, evidence: Given = None) -> Solution:
        """Find the policy of greatest expected utility, exactly.

        Parameters
        ----------
        evidence : mapping
            What is known before any open decision, as `Network.query` takes it. A decision that it
            names is taken that way, whatever else happens.

        Returns
        -------
        Solution
            The policy and its expected utility.
        """
        return Solution(Problem(self._network, evidence))

    def value_of_information(self, node: Targets, decision: str, evidence: Given = None) -> float:
        """Compute what it would be worth to know a node before a decision.

        Parameters
        ----------
        node : str or list of str
            A discrete chance node, or several together.
        decision : str
            The first decision that would know it.
        evidence : mapping
            As for `solve`.

        Returns
        -------
        float
            The gain in expected utility, in the utility's own units.
        """
        before, own = Problem(self._network, evidence), self._network._distribution(decision)
        before.open_decision(own.name)
        known = find_nodes(self.variables, node)
        later = reached({name: self.dag.children(name) for name in self.dag}, [own.name])
        for name in (variable.name for variable in known):
            if name in later:
                raise BnlabError(
                    f"{name!r} follows from {own.name!r}, so it cannot be known before it."
                )
            if name in self.utilities:
                raise BnlabError(f"{name!r} is a utility. Ask about the nodes that it depends on.")
            find_discrete(self.variables, name)
        informed = DecisionNode.of(own.family.node, [*dict.fromkeys((*own.family.parents, *known))])
        gain = self._with(informed).solve(evidence).expected_utility - before.solve()[0]
        return max(gain, 0.0)

    def sensitivity(
        self, node: str, evidence: Given = None, *, given: Given = None
    ) -> pd.DataFrame:
        """Find the range of each of a node's numbers over which the best policy stays the best.

        Parameters
        ----------
        node : str
            A utility, or a discrete chance node with discrete parents.
        evidence : mapping
            As for `solve`.
        given : mapping
            States of some of its parents, to keep to those rows of its table.

        Returns
        -------
        DataFrame
            A row for each number, with its ``value``, ``low`` and ``high``. Each moves alone, but
            that the other probabilities of its row keep their proportions.
        """
        own = self._network._distribution(node)
        if (
            isinstance(own, DecisionNode)
            or own.inputs
            or not (own.tables or own.name in self.utilities)
        ):
            raise BnlabError(f"{own.name!r} has no table of probabilities or of utilities to vary.")
        rows = np.arange(own.n_contexts)
        for name, state in as_mapping("given", given).items():
            axis = find_discrete({axis.name: axis for axis in own.axes}, name)
            rows = rows[context_states(own.axes, rows)[axis.name] == find_state(axis, state)]
        values = own.utilities[:, None] if isinstance(own, UtilityNode) else own.dense()
        width, stability, report, ranges = (
            values.shape[-1],
            Stability(self._network, evidence),
            reporter(),
            [],
        )
        cells = (rows[:, None] * width + np.arange(width)).ravel()
        for cell in cells.tolist():
            if isinstance(own, UtilityNode):
                ranges.append(stability.of_utility(own, cell))
            else:
                ranges.append(stability.of_probability(own.name, *divmod(cell, width)))
            report(f"Varied {len(ranges):,} of {len(cells):,} numbers.")
        index = context_index(own.family.discrete if own.tables else own.axes)[cells]
        return pd.DataFrame(
            np.column_stack([values.ravel()[cells], ranges]), index, ["value", "low", "high"]
        )

    def save(self, path: FilePath, *, include_rows: bool = False) -> None:
        """Write the diagram as .json, .xdsl, .net or .dne.

        Parameters
        ----------
        path : str or path-like
            The file.
        """
        from bnlab.formats.networks.files import save_network

        check_no_rows(self, include_rows)
        save_network(self, path)

    def _parents(self, node: str, parents: Iterable[str]) -> list[Variable]:
        if str(node) in self.variables:
            raise BnlabError(f"The diagram already has a node {str(node)!r}.")
        listed = [parents] if isinstance(parents, str) else [*parents]
        for name in (find_node(self.variables, parent).name for parent in listed):
            if name in self.utilities:
                raise childless(name, str(node))
        return find_nodes(self.variables, listed) if listed else []

    def _with(self, node: Distribution) -> InfluenceDiagram:
        return InfluenceDiagram(_network=self._network._replacing([node]))

    def __repr__(self) -> str:
        return (
            f"<InfluenceDiagram of {len(self.nodes)} nodes, with the decisions "
            f"{list(self.decisions)} and the utilities {list(self.utilities)}>"
        )


def is_diagram(network: Any) -> bool:
    """Whether it is a network with a decision or a utility, as files and the canvas make them."""
    nodes = network.distributions.values() if isinstance(network, Network) else ()
    return not all(node.is_chance for node in nodes)


def as_meant(model: Any) -> Any:
    return InfluenceDiagram(_network=model) if is_diagram(model) else model


def unwrapped(model: Any) -> Any:
    return model._network if isinstance(model, InfluenceDiagram) else model
