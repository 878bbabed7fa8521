"""The most probable states of a factor graph: a local maximum, and the proof of a global one.

``around`` has a bucket for each variable, in their order, with all of its edges.
"""

import math

import numpy as np

from bnlab.kernels.compiler import inlined_kernel, kernel
from bnlab.kernels.factor_graphs import (
    Buckets,
    Graph,
    cell_of,
    log_value,
    noisy_value,
    weigh_states,
)
from bnlab.types import Array

_TIE = 1e-12


@kernel
def climb(graph: Graph, n_factors: int, around: Buckets, weights: Array, state: Array) -> float:
    """Change one variable at a time, while that gains. Gives the log value that it reaches."""
    has_gained = True
    while has_gained:
        has_gained = False
        for variable in range(len(state)):
            weigh_states(graph, around, variable, 1.0, state, weights)
            for code in range(graph.n_states[variable]):
                if weights[code] > weights[state[variable]] * (1 + _TIE):
                    state[variable], has_gained = code, True
    return log_value(graph, n_factors, state)


@inlined_kernel
def _log_bound(graph: Graph, around: Buckets, variable: int, state: Array) -> float:
    """The most that a variable's factors can come to, however the unset variables turn out."""
    logs = 0.0
    for place in range(around.start[variable], around.start[variable + 1]):
        factor = graph.factor[around.edges[place]]
        first, end = graph.first_edge[factor], graph.first_edge[factor + 1]
        is_whole, is_set = True, True
        for edge in range(first, end):
            is_set = state[graph.variable[edge]] < graph.n_states[graph.variable[edge]]
            is_whole &= is_set
        if graph.n_levels[factor] == 1 or (graph.n_levels[factor] and is_set):
            logs += math.log(min(noisy_value(graph, factor, state), 1.0))
        elif is_whole:
            logs += math.log(graph.values[cell_of(graph, factor, state)])
    return logs


@kernel
def branch_and_bound(
    graph: Graph, around: Buckets, best: Array, reached: float, effort: int
) -> bool:
    """Better the ``best`` states, whose log value is ``reached``, until none can be better.

    An unset cause's link must hold the greatest chances of its states. It gives up, and says
    False, after ``effort`` edges.
    """
    state, last = graph.n_states.astype(best.dtype), len(best) - 1
    bounds, tried = np.zeros(len(best) + 1), np.zeros(len(best), np.int64)
    for factor in range(len(graph.offset)):
        if graph.n_levels[factor] == 1:
            bounds[0] += math.log(min(noisy_value(graph, factor, state), 1.0))
    depth = 0
    while depth >= 0 and effort > 0:
        state[depth] = graph.n_states[depth]
        if tried[depth] == graph.n_states[depth]:
            tried[depth] = 0
            depth -= 1
            continue
        without = bounds[depth] - _log_bound(graph, around, depth, state)
        state[depth] = tried[depth]
        tried[depth] += 1
        bounds[depth + 1] = without + _log_bound(graph, around, depth, state)
        for place in range(around.start[depth], around.start[depth + 1]):
            factor = graph.factor[around.edges[place]]
            effort -= 4 + graph.first_edge[factor + 1] - graph.first_edge[factor]
        effort -= 1
        if bounds[depth + 1] > reached + _TIE:
            if depth < last:
                depth += 1
            else:
                reached = bounds[depth + 1]
                for variable in range(len(best)):
                    best[variable] = state[variable]
    return depth < 0
