"""Sum-product messages on a factor graph, passed until they settle."""

from typing import NamedTuple

from bnlab.kernels.compiler import inlined_kernel, lean_kernel
from bnlab.kernels.factor_graphs import SMALL, Buckets, Graph, advance, noisy_value, rewind
from bnlab.types import Array


class Messages(NamedTuple):
    """Each edge has a place in three arrays, with a cell for each state of its variable."""

    start: Array  # by edge
    to_variable: Array
    to_factor: Array
    fresh: Array  # to the variable, before it is scaled and damped
    totals: Array  # by factor: its sum, weighted by what it has been told


@inlined_kernel
def _tell_factor(graph: Graph, around: Buckets, edge: int, messages: Messages) -> None:
    """A variable passes on the product of what all its other factors say."""
    variable, own, told = graph.variable[edge], messages.start[edge], messages.to_factor
    n_states = graph.n_states[variable]
    total = float(n_states)
    for code in range(n_states):
        told[own + code], messages.fresh[own + code] = 1.0, 0.0
    for place in range(around.start[variable], around.start[variable + 1]):
        if around.edges[place] != edge:
            other, scale = (
                messages.start[around.edges[place]],
                1 / total if 0 < total < SMALL else 1.0,
            )
            total = 0.0
            for code in range(n_states):
                told[own + code] *= scale * messages.to_variable[other + code]
                total += told[own + code]
    for code in range(n_states if total else 0):
        told[own + code] /= total


@inlined_kernel
def _sum_table(graph: Graph, factor: int, messages: Messages, state: Array, before: Array) -> None:
    first, end = graph.first_edge[factor], graph.first_edge[factor + 1]
    for cell in range(graph.offset[factor], graph.offset[factor] + rewind(graph, factor, state)):
        product = graph.values[cell]
        if product > 0:
            for edge in range(first, end):
                before[edge - first] = product
                product *= messages.to_factor[messages.start[edge] + state[graph.variable[edge]]]
            after = 1.0
            for edge in range(end - 1, first - 1, -1):
                place = messages.start[edge] + state[graph.variable[edge]]
                messages.fresh[place] += before[edge - first] * after
                after *= messages.to_factor[place]
        advance(graph, factor, state)


@inlined_kernel
def _sum_noisy(graph: Graph, factor: int, messages: Messages, state: Array) -> None:
    """An observed noisy factor. Each link's last row becomes its mean, by what it was told."""
    edges = range(graph.first_edge[factor], graph.first_edge[factor + 1])
    for edge in edges:
        link, n_states = graph.stride[edge], graph.n_states[graph.variable[edge]]
        state[graph.variable[edge]] = n_states
        for part in range(3):
            mean = 0.0
            for code in range(n_states):
                mean += (
                    messages.to_factor[messages.start[edge] + code]
                    * graph.values[link + 3 * code + part]
                )
            graph.values[link + 3 * n_states + part] = mean
    for edge in edges:
        variable = graph.variable[edge]
        for code in range(graph.n_states[variable]):
            state[variable] = code
            messages.fresh[messages.start[edge] + code] = noisy_value(graph, factor, state)
        state[variable] = graph.n_states[variable]


@lean_kernel
def pass_messages(
    graph: Graph,
    around: Buckets,
    order: Array,
    damping: float,
    messages: Messages,
    state: Array,
    before: Array,
) -> float:
    """Update the factors in this order. Gives the most that a message moved, before damping."""
    moved = 0.0
    for factor in order:
        edges = range(graph.first_edge[factor], graph.first_edge[factor + 1])
        for edge in edges:
            _tell_factor(graph, around, edge, messages)
        if graph.n_levels[factor]:
            _sum_noisy(graph, factor, messages, state)
        else:
            _sum_table(graph, factor, messages, state, before)
        for edge in edges:
            places = range(messages.start[edge], messages.start[edge + 1])
            total, messages.totals[factor] = 0.0, 0.0
            for place in places:
                total += messages.fresh[place]
                messages.totals[factor] += messages.fresh[place] * messages.to_factor[place]
            for place in places:
                new, old = (
                    messages.fresh[place] / total if total else 0.0,
                    messages.to_variable[place],
                )
                moved = max(moved, abs(new - old))
                messages.to_variable[place] = (1 - damping) * new + damping * old if new else 0.0
    return moved
