"""A dynamic network's parts: lagged parents, and the slices that hold its nodes' distributions."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bnlab.checks import check_whole
from bnlab.data.variables import DiscreteVariable, TextVariable, Variable
from bnlab.distributions.base import Distribution
from bnlab.distributions.gaussian import Gaussian
from bnlab.distributions.tables import DenseTable
from bnlab.docstrings import documented
from bnlab.errors import BnlabError, listing, unknown
from bnlab.graph.dag import DAG, graph_of
from bnlab.statistics.families import Family

MAX_LAG = 1000

_LAGGED = re.compile(r"(.*)\[t-([1-9][0-9]{0,8})\]", re.DOTALL)
_WIDE = 1e200  # A variance that makes a density flat, whatever the value.

LOG_FLAT = -math.log(math.tau * _WIDE) / 2  # That density's logarithm.

Slice = Mapping[str, Distribution]  # Parents first. A parent may be lagged, or a static node.


@documented
class Lag(str):
    """A node as it was some steps earlier, to be named as a parent. It is the text "rain[t-1]".

    Parameters
    ----------
    node : str
        The node.
    steps : int
        How many steps earlier.

    Examples
    --------
    >>> str(Lag("rain", 2))
    'rain[t-2]'
    """

    __slots__ = ()

    def __new__(cls, node: Any, steps: int = 1) -> Lag:
        check_whole("A lag", steps, 1, MAX_LAG)
        return super().__new__(cls, lagged(str(node), int(steps)))

    def __getnewargs__(self) -> tuple[str, int]:  # type: ignore[override]
        return split_lag(self)


def lagged(node: str, steps: int) -> str:
    return f"{node}[t-{steps}]" if steps else node


def split_lag(name: str) -> tuple[str, int]:
    """The node and the lag, which is 0 for a node's own name."""
    found = _LAGGED.fullmatch(name)
    return (found[1], int(found[2])) if found else (name, 0)


def checked_graph(graph: Any, static: Any) -> tuple[DAG, tuple[str, ...], tuple[str, ...]]:
    """The graph with its lagged parents as roots; its own nodes, parents first; and the static."""
    dag = graph_of(graph)
    unlisted = {node: () for node, _ in map(split_lag, dag) if node not in dag}
    dag = DAG({**{name: dag.parents(name) for name in dag}, **unlisted})
    nodes = tuple(name for name in dag.topological_order if not split_lag(name)[1])
    fixed = [static] if isinstance(static, str) else list(map(str, static or ()))
    for name in fixed:
        if name not in nodes:
            raise unknown("static node", name, nodes)
        if changing := [parent for parent in dag.parents(name) if parent not in fixed]:
            raise BnlabError(f"{name!r} is static, so {listing(changing)} cannot be its parent.")
    for name in dag:
        node, lag = split_lag(name)
        check_whole("A lag", lag, 0, MAX_LAG)
        if lag and (dag.parents(name) or split_lag(node)[1]):
            raise BnlabError(f"{name!r} is of an earlier step, so it can only be a parent.")
        if lag and node in fixed:
            raise BnlabError(f"{node!r} is static, so it has no lag. Name it as a plain parent.")
    return dag, nodes, tuple(name for name in nodes if name in fixed)


def longest_lag(names: Iterable[str]) -> int:
    return max((split_lag(name)[1] for name in names), default=0)


def parents_at(dag: DAG, node: str, position: int) -> list[str]:
    """Those that exist so early in a sequence."""
    return [parent for parent in dag.parents(node) if split_lag(parent)[1] <= position]


def as_of(variables: Mapping[str, Variable], name: str) -> Variable:
    """The variable of a node, or of a lag of it."""
    node, lag = split_lag(name)
    if lag and isinstance(variables[node], TextVariable):
        raise BnlabError(f"The text column {node!r} cannot be a parent.")
    return replace(variables[node], name=name) if lag else variables[node]


def with_stand_ins(nodes: Sequence[Distribution], *, as_factors: bool) -> list[Distribution]:
    """The nodes, after a root for each parent that is not among them.

    ``as_factors``, a discrete root's table is all ones, and a numeric root's density `LOG_FLAT`.
    """
    own, roots = {node.name for node in nodes}, list[Distribution]()
    for parent in dict.fromkeys(
        p for node in nodes for p in node.family.parents if p.name not in own
    ):
        if isinstance(parent, DiscreteVariable):
            cells = np.full(parent.n_states, 1 if as_factors else 1 / parent.n_states, float)
            roots.append(DenseTable(Family(parent, (), "table"), cells))
        else:
            roots.append(
                Gaussian.standard(Family(parent, (), "gaussian")).floored(_WIDE * as_factors)
            )
    return [*roots, *nodes]


def ancestors(slices: Sequence[Slice], names: Collection[str]) -> set[str]:
    """These nodes, and all that act on them at any lag."""
    found, frontier = set[str](), set(names)
    while frontier:
        found |= frontier
        families = (own[name].family for own in slices for name in frontier if name in own)
        frontier = {split_lag(parent)[0] for family in families for parent in family.names} - found
    return found


def depths(slices: Sequence[Slice]) -> dict[str, int]:
    """By node that is a lagged parent: its longest lag."""
    names = (name for own in slices for node in own.values() for name in node.family.names)
    return dict(sorted(pair for pair in map(split_lag, names) if pair[1]))
