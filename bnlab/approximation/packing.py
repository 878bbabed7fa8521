"""A factor graph laid out for the kernels."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from bnlab.elimination.cliques import Potential
from bnlab.elimination.factor_graph import FactorGraph
from bnlab.elimination.factors import starts
from bnlab.kernels.factor_graphs import Buckets, Graph
from bnlab.types import Array

STATE = np.int32


def packed(graph: FactorGraph, more: Sequence[Potential] = ()) -> Graph:
    """The tables, the noisy factors, and then ``more`` tables, all given in logarithms.

    An unset cause has the greatest chances of any of its states.
    """
    factors = [*graph.factors, *more]
    parts, offsets, n_levels, strides, size = [np.empty(0)], [], [], list[int](), 0
    for factor in factors:
        offsets.append(size)
        if isinstance(factor, Potential):
            parts.append(np.exp(factor.values, order="C").ravel())
            n_levels.append(0)
            cells = factor.values.size
            size += cells
            strides += [cells := cells // length for length in factor.values.shape]
            continue
        parts.append(factor.leak.ravel())
        n_levels.append(len(factor.leak))
        size += factor.leak.size
        for link in factor.links:
            strides.append(size)
            parts += [link.ravel(), link.max(axis=0).ravel()]
            size += link.size + factor.leak.size
        strides += [0] * (len(factor.scope) - len(factor.links))
    widths = _integers(len(factor.scope) for factor in factors)
    return Graph(
        n_states=_integers(graph.n_states),
        first_edge=starts(widths),
        offset=_integers(offsets),
        n_levels=_integers(n_levels),
        factor=np.repeat(np.arange(len(factors)), widths),
        variable=_integers(variable for factor in factors for variable in factor.scope),
        stride=_integers(strides),
        values=np.concatenate(parts),
    )


def around(graph: Graph) -> Buckets:
    """Each variable, with all of its edges."""
    counts = np.bincount(graph.variable, minlength=len(graph.n_states))
    return Buckets(
        np.arange(len(counts)), starts(counts), np.argsort(graph.variable, kind="stable")
    )


def buckets(graph: Graph, factors: Sequence[tuple[int, Sequence[int]]]) -> Buckets:
    """From pairs of a variable and some of its factors."""
    edge = edges(graph)
    return Buckets(
        _integers(variable for variable, _ in factors),
        starts(_integers(len(own) for _, own in factors)),
        _integers(edge[factor, variable] for variable, own in factors for factor in own),
    )


def edges(graph: Graph) -> Mapping[tuple[int, int], int]:
    """The edges by factor and variable."""
    ends = zip(graph.factor.tolist(), graph.variable.tolist(), strict=True)
    return {pair: edge for edge, pair in enumerate(ends)}


def work_of(graph: Graph, visited: Buckets) -> Array:
    """By bucket: the steps of weighing its states once. A step takes about two nanoseconds."""
    factors = graph.factor[visited.edges]
    widths, n_states = (
        np.diff(graph.first_edge)[factors],
        graph.n_states[graph.variable[visited.edges]],
    )
    steps = 4 + n_states + widths * np.where(graph.n_levels[factors] > 1, n_states, 1)
    return np.asarray(8 + np.diff(starts(steps)[visited.start]))


def scratch(graph: Graph) -> Array:
    """Room for the weights of any one variable's states."""
    return np.empty(graph.n_states.max(initial=0))


def _integers(values: Iterable[int]) -> Array:
    return np.fromiter(values, np.int64)
