"""A factor graph as flat arrays, and the steps that every walk over it is made of."""

import math
from typing import NamedTuple

from bnlab.kernels.compiler import inlined_kernel
from bnlab.types import Array

SMALL = 1e-20  # A running product is rescaled when it falls below this.


class Graph(NamedTuple):
    """Factors of plain probabilities. An edge joins a factor to one of its variables.

    A table has ``n_levels`` 0. A noisy factor has 1 if its child is observed, and otherwise the
    number of states of the child, which is its last edge. Its leak is at ``offset``, and each
    cause's link at the edge's ``stride``. A link has one more row than its cause has states, which
    stands for the cause while that is *unset*: while its state is its number of states.
    """

    n_states: Array  # by variable
    first_edge: Array  # by factor, and one more
    offset: Array  # by factor: where its values start
    n_levels: Array  # by factor
    factor: Array  # by edge
    variable: Array  # by edge
    stride: Array  # by edge
    values: Array


class Buckets(NamedTuple):
    """Variables in some order, each with some of its edges."""

    variable: Array
    start: Array  # by bucket, and one more
    edges: Array


@inlined_kernel
def cell_of(graph: Graph, factor: int, state: Array) -> int:
    cell: int = graph.offset[factor]
    for edge in range(graph.first_edge[factor], graph.first_edge[factor + 1]):
        cell += state[graph.variable[edge]] * graph.stride[edge]
    return cell


@inlined_kernel
def _other_causes(graph: Graph, factor: int, left_out: int, state: Array) -> tuple[float, float]:
    """The chances that all the causes but one edge's leave the child below its state, and at it."""
    end, n_levels, level = graph.first_edge[factor + 1], graph.n_levels[factor], 0
    if n_levels > 1:
        end -= 1
        level = state[graph.variable[end]]
    cell = graph.offset[factor] + 3 * level
    below, at = graph.values[cell], graph.values[cell + 1]
    for edge in range(graph.first_edge[factor], end):
        if edge != left_out:
            cell = graph.stride[edge] + 3 * (state[graph.variable[edge]] * n_levels + level)
            at = at * graph.values[cell + 2] + below * graph.values[cell + 1]
            below *= graph.values[cell]
    return below, at


@inlined_kernel
def noisy_value(graph: Graph, factor: int, state: Array) -> float:
    return _other_causes(graph, factor, -1, state)[1]


@inlined_kernel
def log_value(graph: Graph, n_factors: int, state: Array) -> float:
    """The logarithm of the product of the first factors."""
    logs, product = 0.0, 1.0
    for factor in range(n_factors):
        if graph.n_levels[factor]:
            product *= noisy_value(graph, factor, state)
        else:
            product *= graph.values[cell_of(graph, factor, state)]
        if product < SMALL:
            if product == 0:
                return -math.inf
            logs, product = logs + math.log(product), 1.0
    return logs + math.log(product)


@inlined_kernel
def weigh_states(
    graph: Graph, buckets: Buckets, bucket: int, power: float, state: Array, weights: Array
) -> tuple[float, float]:
    """Multiply a bucket's factors for each state of its variable, the noisy ones to a ``power``.

    Gives the sum of the weights, and a scale that they are all to be multiplied by.
    """
    variable = buckets.variable[bucket]
    n_states, own = graph.n_states[variable], state[variable]
    total, scale = float(n_states), 1.0
    for code in range(n_states):
        weights[code] = 1.0
    for place in range(buckets.start[bucket], buckets.start[bucket + 1]):
        edge = buckets.edges[place]
        factor, total = graph.factor[edge], 0.0
        if graph.n_levels[factor]:
            is_observed = graph.n_levels[factor] == 1
            below, at = _other_causes(graph, factor, edge, state) if is_observed else (0.0, 0.0)
            for code in range(n_states):
                state[variable], cell = code, graph.stride[edge] + 3 * code
                if is_observed:
                    value = at * graph.values[cell + 2] + below * graph.values[cell + 1]
                else:
                    value = noisy_value(graph, factor, state)
                weights[code] *= value if power == 1 else value**power
                total += weights[code]
            state[variable] = own
        else:
            stride = graph.stride[edge]
            cell = cell_of(graph, factor, state) - own * stride
            for code in range(n_states):
                weights[code] *= graph.values[cell + code * stride]
                total += weights[code]
        if 0 < total < SMALL:
            for code in range(n_states):
                weights[code] /= total
            total, scale = 1.0, scale * total
    return total, scale


@inlined_kernel
def pick(weights: Array, n_states: int, point: float) -> int:
    """The state at which the running total passes ``point``. It never has a weight of zero."""
    chosen, running = 0, 0.0
    for code in range(n_states):
        if weights[code] > 0 and running <= point:
            chosen = code
        running += weights[code]
    return chosen


@inlined_kernel
def advance(graph: Graph, factor: int, state: Array) -> None:
    """Step a table's variables to its next cell, the last one fastest."""
    for edge in range(graph.first_edge[factor + 1] - 1, graph.first_edge[factor] - 1, -1):
        variable = graph.variable[edge]
        state[variable] += 1
        if state[variable] < graph.n_states[variable]:
            return
        state[variable] = 0


@inlined_kernel
def rewind(graph: Graph, factor: int, state: Array) -> int:
    """Set a table's variables to its first cell. Gives its number of cells."""
    cells = 1
    for edge in range(graph.first_edge[factor], graph.first_edge[factor + 1]):
        state[graph.variable[edge]] = 0
        cells *= graph.n_states[graph.variable[edge]]
    return cells
