"""Annealing an order of the nodes, in which each takes its best known parents from those before.

The known parent sets of node v are ``first[v]`` to ``first[v + 1]``, best first. Set s has the
score ``scores[s]`` and the nodes ``members[s]``, padded with -1.
"""

import math

from bnlab.kernels.compiler import inner_kernel, lean_kernel
from bnlab.types import Array


@lean_kernel
def _first_fitting(members: Array, start: int, stop: int, place: Array, limit: int) -> int:
    """The first of these sets whose members all stand before ``limit``, or ``stop``."""
    for candidate in range(start, stop):
        fits = True
        for slot in range(members.shape[1]):
            member = members[candidate, slot]
            if member < 0:
                break
            if place[member] >= limit:
                fits = False
                break
        if fits:
            return candidate
    return stop


@inner_kernel
def draw_position(gains: Array, lowest: int, highest: int, temperature: float, draw: float) -> int:
    """A position drawn by exp(gain / temperature). ``gains`` is overwritten."""
    best = total = 0.0
    for position in range(lowest, highest + 1):
        best = max(best, gains[position])
    last_gain, odds = math.inf, 0.0
    for position in range(lowest, highest + 1):
        if gains[position] != last_gain:
            last_gain = gains[position]
            odds = math.exp((last_gain - best) / temperature)
        total += odds
        gains[position] = total
    target = lowest
    while target < highest and gains[target] <= draw * total:
        target += 1
    return target


@inner_kernel
def move(here: int, target: int, order: Array, chosen: Array, scratch: Array) -> None:
    """Move a node in the order. It, and each node that it passes, takes the set that was tried."""
    place, own, other, node = scratch[0], scratch[1], scratch[2], order[here]
    stride = 1 if target > here else -1
    for position in range(here + stride, target + stride, stride):
        passed = order[position]
        order[position - stride], place[passed] = passed, position - stride
        chosen[passed] = other[position]
    order[target], place[node], chosen[node] = node, target, own[target]


@lean_kernel
def anneal_order(
    members: Array,
    scores: Array,
    first: Array,
    mentions: Array,
    nodes: Array,
    temperatures: Array,
    draws: Array,
    order: Array,
    chosen: Array,
    uses: Array,
    scratch: Array,
    gains: Array,
) -> None:
    """Take out each of ``nodes`` in turn and put it back at a place drawn by exp(score / T).

    ``mentions[u, v]`` says whether u is in any set of v. ``order`` is updated, ``chosen`` gets
    each node's set, and ``uses[s]`` counts the moves in which the moved node took s.
    ``scratch`` has three rows, and like ``gains`` an entry a node.
    """
    size = len(order)
    place, own, other = scratch[0], scratch[1], scratch[2]
    for position in range(size):
        place[order[position]] = position
    for node in range(size):
        chosen[node] = _first_fitting(members, first[node], first[node + 1], place, place[node])

    for step in range(len(nodes)):
        node = nodes[step]
        here, stop = place[node], first[node + 1]
        own[here], gains[here] = chosen[node], 0.0
        lowest = highest = here

        # Moving earlier, the node loses possible parents, and those it passes gain one.
        place[node], passed_gain = -1, 0.0
        for position in range(here - 1, -1, -1):
            passed = order[position]
            own[position], other[position] = own[position + 1], chosen[passed]
            if mentions[passed, node]:
                own[position] = _first_fitting(members, own[position], stop, place, position)
                if own[position] == stop:
                    break
            if mentions[node, passed]:
                other[position] = _first_fitting(
                    members, first[passed], chosen[passed], place, position
                )
                passed_gain += scores[other[position]] - scores[chosen[passed]]
            gains[position] = passed_gain + scores[own[position]] - scores[own[here]]
            lowest = position

        place[node], passed_gain = size, 0.0
        for position in range(here + 1, size):
            passed = order[position]
            own[position], other[position] = own[position - 1], chosen[passed]
            if mentions[node, passed]:
                other[position] = _first_fitting(
                    members, chosen[passed], first[passed + 1], place, position
                )
                if other[position] == first[passed + 1]:
                    break  # The node is a required parent of this one.
                passed_gain += scores[other[position]] - scores[chosen[passed]]
            if mentions[passed, node]:
                own[position] = _first_fitting(
                    members, first[node], own[position], place, position + 1
                )
            gains[position] = passed_gain + scores[own[position]] - scores[own[here]]
            highest = position

        target = draw_position(gains, lowest, highest, temperatures[step], draws[step])
        move(here, target, order, chosen, scratch)
        uses[own[target]] += 1
