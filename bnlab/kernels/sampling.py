"""Drawing the states of a factor graph: from a proposal, and by Gibbs sampling.

``chances`` are uniform numbers, a row for each draw.
"""

import math
from typing import NamedTuple

from bnlab.kernels.compiler import inlined_kernel, inner_kernel, lean_kernel
from bnlab.kernels.factor_graphs import (
    SMALL,
    Buckets,
    Graph,
    advance,
    log_value,
    pick,
    rewind,
    weigh_states,
)
from bnlab.types import Array


class Proposal(NamedTuple):
    """Each variable is drawn in turn, by the factors in its bucket."""

    graph: Graph  # the true factors, and then those that look ahead
    n_factors: int  # the true ones
    buckets: Buckets
    share: float  # of each draw, that is spread evenly over the states that are possible


class Blocks(NamedTuple):
    """Sets of variables that are drawn together, by elimination, with all others held."""

    start: Array  # by block, and one more: its first bucket
    buckets: Buckets  # in order of elimination
    message: Array  # by bucket: the table that it fills, or -1


@inner_kernel
def _propose(
    proposal: Proposal, chances: Array, given: Array, state: Array, weights: Array
) -> float:
    """Draw a state, or take the ``given`` one if that is not empty. Gives its log weight."""
    graph, buckets, logs, product = proposal.graph, proposal.buckets, 0.0, 1.0
    for variable in range(len(state)):
        state[variable] = graph.n_states[variable]
    for bucket in range(len(state)):
        variable = buckets.variable[bucket]
        n_states = graph.n_states[variable]
        total, _ = weigh_states(graph, buckets, bucket, 1.0, state, weights)
        if total == 0:
            for other in range(len(state)):
                state[other] = 0
            return -math.inf
        extra = total * proposal.share / n_states
        for code in range(n_states):
            if weights[code] > 0:
                weights[code] += extra
                total += extra
        code = given[variable] if len(given) else pick(weights, n_states, chances[bucket] * total)
        state[variable] = code
        product *= weights[code] / total
        if product < SMALL:
            logs, product = logs + math.log(product), 1.0
    return log_value(graph, proposal.n_factors, state) - logs - math.log(product)


@lean_kernel
def draw_weighted(
    proposal: Proposal, chances: Array, weights: Array, states: Array, log_weights: Array
) -> None:
    for draw in range(len(states)):
        state = states[draw]
        log_weights[draw] = _propose(proposal, chances[draw], state[:0], state, weights)


@lean_kernel
def leap(proposal: Proposal, chances: Array, weights: Array, state: Array, other: Array) -> None:
    """A Metropolis-Hastings step to a fresh draw, by which any state can reach any other."""
    old = _propose(proposal, chances, state, other, weights)
    new = _propose(proposal, chances, state[:0], other, weights)
    if new > -math.inf and (old == -math.inf or chances[-1] < math.exp(new - old)):
        for variable in range(len(state)):
            state[variable] = other[variable]


@inlined_kernel
def _fill_message(
    graph: Graph, blocks: Blocks, bucket: int, power: float, state: Array, weights: Array
) -> bool:
    """Sum a bucket's variable out, into its table. It fails if all of that underflows."""
    table, peak = blocks.message[bucket], 0.0
    cells = range(graph.offset[table], graph.offset[table] + rewind(graph, table, state))
    for cell in cells:
        total, scale = weigh_states(graph, blocks.buckets, bucket, power, state, weights)
        graph.values[cell] = total * scale
        peak = max(peak, total * scale)
        advance(graph, table, state)
    for cell in cells:
        graph.values[cell] /= peak
    return peak > 0


@lean_kernel
def sweep(
    graph: Graph, blocks: Blocks, power: float, chances: Array, weights: Array, states: Array
) -> None:
    """Make each row of ``states`` but the first from the one before, by drawing every block."""
    buckets = blocks.buckets
    for draw in range(1, len(states)):
        state, before = states[draw], states[draw - 1]
        for variable in range(len(state)):
            state[variable] = before[variable]
        is_sound = True
        for block in range(len(blocks.start) - 1):
            first, end = blocks.start[block], blocks.start[block + 1]
            for bucket in range(first, end):
                if blocks.message[bucket] >= 0:
                    is_sound &= _fill_message(graph, blocks, bucket, power, state, weights)
            for bucket in range(end - 1, first - 1, -1):
                total, _ = weigh_states(graph, buckets, bucket, power, state, weights)
                variable, point = buckets.variable[bucket], chances[draw - 1, bucket] * total
                state[variable] = pick(weights, graph.n_states[variable], point)
                is_sound &= total > 0
        if not is_sound:
            for variable in range(len(state)):
                state[variable] = before[variable]
