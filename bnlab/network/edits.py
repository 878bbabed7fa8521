"""Methods of `Network` that give a changed copy."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from bnlab.data.labels import State, as_state
from bnlab.data.variables import DiscreteVariable, Variable
from bnlab.distributions.base import Distribution, check_parents, check_table_size
from bnlab.distributions.labelled import typed_array, typed_variable
from bnlab.distributions.stored import Stored
from bnlab.distributions.tables import DenseTable
from bnlab.errors import BnlabError, listing
from bnlab.graph.dag import DAG
from bnlab.graph.separation import d_separated
from bnlab.kernels.compiler import Array
from bnlab.network.by_hand import typed_node, variable_of
from bnlab.network.evidence import (
    Given,
    as_mapping,
    find_discrete,
    find_node,
    find_nodes,
    find_state,
)
from bnlab.network.priors import prior_joint, prior_moments
from bnlab.statistics.counts import Axes
from bnlab.statistics.families import Family

if TYPE_CHECKING:
    from bnlab.network.network import Network


def with_table(self: Network, node: str, table: Any, *, given: Given = None) -> Network:
    """A copy in which a node has another table, written as for `from_tables`.

    With ``given``, {parent: state}, ``table`` is one row, for the configurations that match. A
    numeric node takes the rows and columns that `table` shows.
    """
    old = _node(self, node)
    if given is not None:
        table = _with_row(old, table, as_mapping("given", given))
    new = old.with_parameters(table) or typed_node(old.family.node, old.family.parents, table)
    return self.replacing([new])


def with_node(
    self: Network,
    node: str,
    states: Sequence[State] | None,
    table: Any = None,
    *,
    parents: Iterable[str] = (),
) -> Network:
    """A copy with one more node. Its ``states`` and ``table`` are written as for `from_tables`.

    With no table, every state is equally likely.
    """
    if str(node) in self.variables:
        raise BnlabError(f"The network already has a node {str(node)!r}.")
    variable, listed = (
        variable_of(str(node), states),
        [parents] if isinstance(parents, str) else [*parents],
    )
    above = find_nodes(self.variables, listed) if listed else []
    return self.replacing([typed_node(variable, above, table)])


def without_node(self: Network, node: str) -> Network:
    """A copy that lacks a node. Each of its children averages it out, as for `without_arc`."""
    name = _node(self, node).name
    flags = [n for n, v in self.variables.items() if getattr(v, "flags", None) == name]
    children = [_without_parent(self, child, name) for child in self.dag.children(name)]
    return self.replacing(children, without=[name, *flags])


def with_arc(self: Network, parent: str, child: str) -> Network:
    """A copy with one more arc, which changes no answer until the child's table is changed.

    The new parent comes last among the child's. A cycle is refused.
    """
    above, node = find_node(self.variables, parent), _node(self, child)
    if above in node.family.parents:
        raise BnlabError(f"The network already has the arc {above.name!r} -> {node.name!r}.")
    DAG.from_arcs([*self.arcs, (above.name, node.name)])  # A cycle is the first thing to say.
    parents = (*node.family.parents, above)
    check_parents(replace(node.family, parents=parents))
    return self.replacing([node.with_parents(parents, partial(prior_joint, self.inference))])


def without_arc(self: Network, parent: str, child: str) -> Network:
    """A copy that lacks an arc. The child's table becomes its distribution given its other parents.

    That is the average of its rows, each weighed by the probability of the parent's state given
    the others. A Gaussian keeps the mean and variance that this gives. A noisy node's leak takes
    the cause in or, if that depends on the other causes, the node becomes a table.
    """
    above, name = _node(self, parent).name, _node(self, child).name
    if above not in self.dag.parents(name):
        raise BnlabError(
            f"There is no arc {above!r} -> {name!r}. "
            f"The parents of {name!r} are {listing(self.dag.parents(name)) or 'none'}."
        )
    return self.replacing([_without_parent(self, name, above)])


def with_states(self: Network, node: str, states: Sequence[State]) -> Network:
    """A copy in which a node has these states, in this order. To rename one, use `renamed`.

    A new state has probability zero until the table is changed, and children give it the average
    of their rows. The probability of a state that goes is shared out in proportion. Another
    order alone keeps every node's kind, parameters and counts.
    """
    old = find_discrete(self.variables, node)
    new = typed_variable(old.name, states)
    if old.missing_is_state or old.flags or old.cuts not in (None, _as_typed(old).cuts):
        raise BnlabError(f"The states of {old.name!r} come from its column, so fit it again.")
    if old.cuts is not None and new.cuts is None and {*new.states} == {*old.states}:
        raise BnlabError(f"The states of {old.name!r} are intervals, so they stay in rising order.")
    return with_variable(self, new, partial(prior_joint, self.inference))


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
    return network.replacing(nodes)


def _as_typed(variable: DiscreteVariable) -> DiscreteVariable:
    return typed_variable(variable.name, variable.states)


def renamed(
    self: Network,
    nodes: Mapping[str, str] | None = None,
    *,
    states: Mapping[str, Mapping[State, State]] | None = None,
) -> Network:
    """A copy with other names. ``nodes`` is {old: new}; ``states`` is {node: {old: new}}."""
    names = {name: name for name in self.nodes}
    names |= {_node(self, old).name: str(new) for old, new in as_mapping("nodes", nodes).items()}
    if taken := [new for new in dict.fromkeys(names.values()) if [*names.values()].count(new) > 1]:
        raise BnlabError(f"More than one node would be named {listing(taken)}.")
    variables: dict[str, Variable] = dict(self.variables)
    for name, changes in as_mapping("states", states).items():
        variable = find_discrete(self.variables, name)
        labels = list(variable.states)
        for old, new in as_mapping(f"The new states of {name!r}", changes).items():
            labels[find_state(variable, old)] = as_state(new)
        relabelled = replace(variable, states=tuple(labels))
        # New names that are intervals say where the cut points are.
        is_cut = relabelled != variable and _as_typed(relabelled).cuts is not None
        variables[variable.name] = _as_typed(relabelled) if is_cut else relabelled
    for name, kept in variables.items():
        if isinstance(kept, DiscreteVariable) and kept.flags:
            kept = replace(kept, flags=names[kept.flags])
        variables[name] = replace(kept, name=names[name])
    notes = {names[name]: note for name, note in self.annotations.items()}
    changed = (_relabelled(node, variables) for node in self.distributions.values())
    return self.of(changed, notes, self.own_annotation)


def annotated(
    self: Network,
    node: str | None = None,
    *,
    title: str | None = None,
    comment: str | None = None,
    position: tuple[float, float] | None = None,
) -> Network:
    """A copy in which a node, or with no node the network, has this title, comment or position.

    What is not given stays. They are saved and drawn. In a position (x, y), y grows downwards.
    """
    given: dict[str, Any] = {"title": title, "comment": comment, "position": position}
    changes = {key: value for key, value in given.items() if value is not None}
    notes, own = dict(self.annotations), self.own_annotation
    if node is not None:
        name = _node(self, node).name
        notes[name] = replace(notes[name], **changes)
    elif position is None:
        own = replace(own, **changes)
    else:
        raise BnlabError("Name the node that has this position.")
    return self.of(self.distributions.values(), notes, own)


def _node(network: Network, name: Any) -> Distribution:
    return network.distributions[find_node(network.variables, name).name]


def _with_row(node: Distribution, row: Any, given: Mapping[str, Any]) -> Any:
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
    table[cells] = typed_array(row, [columns], f"The row of {node.name!r}")
    return table


def _without_parent(network: Network, child: str, parent: str) -> Distribution:
    node = network.distributions[child]
    others = tuple(variable for variable in node.family.parents if variable.name != parent)
    if node.has_numeric_arcs:
        family = replace(node.family, parents=others)
        moments = prior_moments(network.inference, node).over(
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


def _relabelled(node: Distribution, variables: Mapping[str, Variable]) -> Distribution:
    *parents, own = (variables[name] for name in node.family.names)
    family = Family(own, tuple(parents), node.family.form)
    if family == node.family:
        return node
    copy = node.family.kind.read(family, Stored(node.record(), own.name))
    return copy.with_history_of(node, copy.statistic)
