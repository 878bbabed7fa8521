"""The nodes of a changed network: written by hand, edited, or set by an intervention."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bnlab.data.variables import ContinuousVariable, DiscreteVariable, TextVariable, Variable
from bnlab.distributions.base import Distribution, check_parents, check_table_size
from bnlab.distributions.gaussian import Gaussian
from bnlab.distributions.labelled import typed_array, typed_variable
from bnlab.distributions.smoothing import proportions
from bnlab.distributions.softmax import Softmax, SoftmaxNode
from bnlab.distributions.stored import Stored
from bnlab.distributions.tables import DenseTable
from bnlab.elimination.workspace import TooCostlyError
from bnlab.errors import BnlabError, warn
from bnlab.graph.separation import d_separated
from bnlab.network.evidence import find_nodes, find_number, find_state
from bnlab.network.inference.priors import prior_rows, prior_statistic
from bnlab.network.inference.queries import prior_joint
from bnlab.statistics.counts import Axes
from bnlab.statistics.families import Family, default_family
from bnlab.types import Array

if TYPE_CHECKING:
    from bnlab.network.network import Network


_ROUNDING = 1e-6


def variable_of(name: str, states: Any) -> Variable:
    """A node with no states is a number."""
    return ContinuousVariable(name) if states is None else typed_variable(name, states)


def typed_node(variable: Variable, parents: Sequence[Variable], table: Any) -> Distribution:
    """From a table, or from what stands in for one, such as a `NoisyOr`. None is uniform."""
    if isinstance(variable, ContinuousVariable):
        family = Family(variable, tuple(parents), "gaussian")
        check_parents(family)
        standard = Gaussian.standard(family)
        return standard if table is None else standard.with_parameters(table)
    if not isinstance(variable, DiscreteVariable):
        raise BnlabError(f"{variable.name!r} is text, whose words can only be fitted.")
    family = default_family(variable, parents, "table")
    check_parents(family)
    if family.form == "softmax" and not isinstance(table, Softmax):
        flat = SoftmaxNode.flat(family)
        if (node := flat if table is None else flat.with_parameters(table)) is None:
            number = family.continuous_parents[0]
            example = {variable.states[-1]: {}, variable.states[0]: {"intercept": 6, number: -1}}
            raise BnlabError(
                f"{variable.name!r} has the numeric parent {number!r}, so in place of a table it "
                f"takes a softmax, such as Softmax({example})."
            )
        return node
    if hasattr(table, "_build"):
        return table._build(variable, parents)  # type: ignore[no-any-return]
    if table is None:
        check_table_size(family, variable.n_states)
        table = np.full([axis.n_states for axis in family.discrete], 1 / variable.n_states)
    return DenseTable.typed(variable, family.discrete_parents, table)


def as_softmax(node: Distribution, joint: Callable[[Axes], Array]) -> Distribution:
    """The nearest softmax to a discrete node, which is to have a numeric parent."""
    if isinstance(node, SoftmaxNode):
        return node
    check_table_size(node.family, node.family.discrete[-1].n_states)
    nearest = SoftmaxNode.nearest(node, joint(node.axes))
    if (change := np.abs(nearest.dense() - node.dense()).max()) > _ROUNDING:
        warn(
            f"{node.name!r} is now a softmax node, in which the effects of its parents add up. "
            f"That moved its probabilities by up to {change:.2g}."
        )
    return nearest


def with_parent(node: Distribution, new: Variable, joint: Callable[[Axes], Array]) -> Distribution:
    if isinstance(new, ContinuousVariable) and node.tables and node.is_chance:
        node = as_softmax(node, joint)
    parents = (*node.family.parents, new)
    check_parents(replace(node.family, parents=parents))
    return node.with_parents(parents, joint)


def with_variable(
    network: Network, new: DiscreteVariable, joint: Callable[[Axes], Array]
) -> Network:
    """A copy in which a discrete node has other states. A change of order alone loses nothing."""
    is_reordered = {*new.states} == {*network.states(new.name)}
    nodes = []
    for name in (new.name, *network.dag.children(new.name)):
        node = network.distributions[name]
        members = (*node.family.parents, node.family.node)
        *parents, own = (new if member.name == new.name else member for member in members)
        if is_reordered:
            nodes.append(node.reordered(Family(own, tuple(parents), node.family.form)))
        elif own is new:
            nodes.append(node.with_states(new))
        else:
            nodes.append(node.with_parents(parents, joint))
    return network._replacing(nodes)


def as_typed(variable: DiscreteVariable) -> DiscreteVariable:
    return typed_variable(variable.name, variable.states)


def table_with_row(node: Distribution, row: Any, given: Mapping[str, Any]) -> Any:
    if isinstance(node, SoftmaxNode):
        raise BnlabError(f"The softmax node {node.name!r} has no rows. Give it a whole Softmax.")
    check_table_size(node.family, 1, "Give its whole table, as a NoisyOr or a NoisyMax.")
    axes = {axis.name: axis for axis in node.axes}
    if node.tables:
        table, columns = node.dense().copy(), node.family.discrete[-1]
    else:
        frame = node.to_frame()
        table = frame.to_numpy().reshape(*(a.n_states for a in node.axes), -1).copy()
        columns = DiscreteVariable("parameter", tuple(frame.columns))
    chosen = {}
    for name, state in given.items():
        if str(name) not in axes:
            raise BnlabError(f"{name!r} is not a discrete parent of {node.name!r}.")
        chosen[str(name)] = find_state(axes[str(name)], state)
    cells = tuple(chosen.get(name, slice(None)) for name in axes)
    row = [row] if np.isscalar(row) and columns.n_states == 1 else row
    table[cells] = typed_array(row, [columns], f"The row of {node.name!r}")
    return table


def averaged_over_parent(network: Network, child: str, parent: str) -> Distribution:
    node = network.distributions[child]
    others = tuple(variable for variable in node.family.parents if variable.name != parent)
    if isinstance(node, SoftmaxNode):
        return _softmax_without(network, node, others)
    if node.takes_numeric_parents:
        family = replace(node.family, parents=others)
        moments = prior_statistic(network.inference, node).over(
            family.discrete_parents, (*family.continuous_parents, child)
        )
        start = node.with_parents(others, partial(prior_joint, network.inference))
        return start.maximised(moments, 0).floored(node.floor)
    names = [variable.name for variable in others]
    if len(node.tables) > 1 and names and not d_separated(network.dag, parent, names):
        # The leak can take in only a cause that is independent of the others.
        advice = (
            f"It needs one, as {parent!r} depends on its other causes. To drop the link instead, "
            f"remove {child!r} and add it again."
        )
        check_table_size(node.family, node.family.discrete[-1].n_states, advice)
        node = DenseTable(replace(node.family, form="table"), node.dense())
    return node.with_parents(others, partial(prior_joint, network.inference))


def _softmax_without(
    network: Network, node: SoftmaxNode, others: Sequence[Variable]
) -> Distribution:
    """A table again if it has lost its last number, and otherwise the nearest softmax."""
    family, joint = (
        default_family(node.node, others, "table"),
        partial(prior_joint, network.inference),
    )
    kept = node.with_parents(others, joint)
    has_no_effect = np.count_nonzero(kept.coefficients) == np.count_nonzero(node.coefficients)
    if family.form == "table" and family.is_dense_table and (node.inputs or not has_no_effect):
        with suppress(TooCostlyError):
            cells = kept.dense() if has_no_effect else joint(family.discrete)
            table = DenseTable(family, proportions(cells, kept.dense()))
            return table if node.inputs else SoftmaxNode.nearest(table, cells.sum(axis=-1))
    if has_no_effect:
        return kept
    (rows,) = kept.take_statistics(prior_rows(network.inference, node), [kept.family])
    return SoftmaxNode(kept.family, kept.maximised(rows, 0).coefficients)


def check_no_cycle(arcs: Iterable[tuple[str, str]], parent: str, child: str) -> None:
    """Refuse a new arc whose child already leads to its parent."""
    import networkx

    graph = networkx.DiGraph([*arcs, (parent, child)])
    if networkx.has_path(graph, child, parent):
        path = " -> ".join(map(repr, [parent, *networkx.shortest_path(graph, child, parent)]))
        raise BnlabError(f"The arc {parent!r} -> {child!r} would make a cycle: {path}.")


def reversed_pair(
    parent: Distribution, child: Distribution, joint: Callable[[Axes], Array]
) -> list[Distribution]:
    """The two nodes with their arc turned round, and each other's parents."""
    above, below = parent.family.node, child.family.node
    others = [
        v for v in dict.fromkeys((*child.family.parents, *parent.family.parents)) if v != above
    ]
    are_tables = parent.tables and child.tables and not (parent.inputs or child.inputs)
    if not (are_tables or (type(parent) is type(child) and not parent.tables)):
        raise BnlabError(
            f"The arc {parent.name!r} -> {child.name!r} cannot be reversed: with a "
            f"{parent.family.form} node and a {child.family.form} node, Bayes' rule has no closed "
            "form. Remove the arc, add the other, and fit again."
        )
    if parent.tables:
        for node in parent, child:
            check_table_size(node.family, node.family.discrete[-1].n_states)
        parent, child = (
            DenseTable(replace(node.family, form="table"), node.dense()) for node in (parent, child)
        )
    return parent.with_parents(others, joint).reversed_with(
        child.with_parents([*others, above], joint),
        Family(above, (*others, below), parent.family.form),
    )


def relabelled_node(node: Distribution, variables: Mapping[str, Variable]) -> Distribution:
    *parents, own = (variables[name] for name in node.family.names)
    family = Family(own, tuple(parents), node.family.form)
    if family == node.family:
        return node
    copy = node.family.kind.read(family, Stored(node.record(), own.name))
    return copy.with_history_of(node, copy.statistic)


def intervene(nodes: Mapping[str, Distribution], settings: Mapping[str, Any]) -> list[Distribution]:
    variables = {name: node.family.node for name, node in nodes.items()}
    changed = dict(nodes)
    targets = find_nodes(variables, list(settings)) if settings else []
    for variable, value in zip(targets, settings.values(), strict=True):
        if isinstance(variable, TextVariable):
            raise BnlabError(f"{variable.name!r} is text, which can be evidence but cannot be set.")
        if isinstance(value, Mapping | pd.Series):
            node = typed_node(variable, (), value)
        elif isinstance(variable, DiscreteVariable):
            certain = np.arange(variable.n_states) == find_state(variable, value)
            node = DenseTable.typed(variable, (), certain)
        else:
            node = Gaussian.constant(variable, find_number(variable, value))
        node.is_intervention, changed[variable.name] = True, node
    # A number that is set is never missing.
    numbers = {variable.name for variable in targets}
    return [n for n in changed.values() if getattr(n.family.node, "flags", None) not in numbers]
