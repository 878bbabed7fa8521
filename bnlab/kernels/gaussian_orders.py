"""Annealing an order of Gaussian nodes, each of which refits its parents as it passes another.

A refit starts from the parents that the node has, and adds or drops one at a time, as in FLOP
(Wienöbst, Henckel and Weichwald 2025). Here each regression is also remembered, together with what
any other parent would add to it, so most steps only look something up.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from bnlab.kernels.compiler import inner_kernel, lean_kernel
from bnlab.kernels.orders import draw_position, move
from bnlab.types import Array

PARENT = -1
_LEVELS = 32_000  # A gain is held as a squared partial correlation, in this many steps.


class Gaussians(NamedTuple):
    """The table and the rules. k parents score by_size[k] − rows · log(residual) / 2."""

    correlations: Array  # [sample, node, node]. A node that experiments set has its own sample.
    n_rows: Array  # [sample]
    by_size: Array  # [sample, k], up to two past the most parents.
    sample_of: Array  # [child]
    allowed: Array  # [child, parent]
    required: Array  # [child, parent]
    least_residual: float
    factor: Array  # Scratch: a row for each parent, and three more.
    members: Array  # Scratch: an entry for each parent.


class Families(NamedTuple):
    """The regressions so far, in a hash table."""

    marks: Array  # [family, node]: `PARENT`, or above zero the more the node would gain as one.
    scores: Array
    spare: Array  # The parent whose loss would gain most, or -1.
    keys: Array  # The exclusive or of the child's salt and the parents'.
    slots: Array  # A family, or -1. Their number is a power of two.
    salts: Array  # [as a child or as a parent, node]
    size: Array  # One entry. Past the room in ``marks``, a family has been turned away.


@inner_kernel
def _regress(child: int, family: int, table: Gaussians, known: Families) -> None:
    """Fill in a family whose parents are marked, by a Cholesky factor carried across all nodes."""
    marks, members, factor, floor = (
        known.marks[family],
        table.members,
        table.factor,
        table.least_residual,
    )
    sample, size, n_parents = table.sample_of[child], len(marks), 0
    correlations, by_size, half = (
        table.correlations[sample],
        table.by_size[sample],
        table.n_rows[sample] / 2,
    )
    for node in range(size):
        if marks[node] == PARENT:
            members[n_parents] = node
            n_parents += 1
    shared, left = factor[-1], factor[-2]  # What the parents leave of each covariance and variance.
    for node in range(size):
        shared[node], left[node] = correlations[child, node], correlations[node, node]
    for place in range(n_parents):
        parent, row = members[place], factor[place]
        scale = 1 / math.sqrt(left[parent]) if left[parent] > floor else 0.0
        for node in range(size):
            row[node] = correlations[parent, node]
        for earlier in range(place):
            above = factor[earlier]
            slope = above[parent]
            for node in range(size):
                row[node] -= slope * above[node]
        slope = row[child] * scale
        for node in range(size):
            row[node] *= scale
            left[node] -= row[node] * row[node]
            shared[node] -= slope * row[node]
    residual = max(left[child], floor)
    is_overfull = n_parents == len(by_size) - 2
    known.scores[family] = (
        -math.inf if is_overfull else by_size[n_parents] - half * math.log(residual)
    )

    needed, allowed = (
        1 - math.exp((by_size[n_parents + 1] - by_size[n_parents]) / half),
        table.allowed[child],
    )
    for node in range(size):
        share = min(shared[node] * shared[node] / (max(left[node], floor) * residual), 1.0)
        marks[node] = np.int16(share * _LEVELS + 1) if (share > needed) & allowed[node] else 0
    known.spare[family], column = -1, factor[-3]
    least = math.exp((by_size[n_parents - 1] - by_size[n_parents]) / half) - 1 if n_parents else 0.0
    for place in range(n_parents):
        parent, precision, slope = members[place], 0.0, 0.0
        marks[parent] = PARENT
        for later in range(place, n_parents):  # One column of the factor's inverse.
            value, pivot = 1.0 * (later == place), factor[later, members[later]]
            for between in range(place, later):
                value -= factor[between, members[later]] * column[between]
            column[later] = value / pivot if pivot else 0.0
            precision += column[later] ** 2
            slope += column[later] * factor[later, child]
        loss = slope * slope / (precision * residual) if precision else 0.0
        if (loss < least or (is_overfull and known.spare[family] < 0)) and not table.required[
            child, parent
        ]:
            least, known.spare[family] = loss, parent


@inner_kernel
def _toggled(child: int, family: int, node: int, table: Gaussians, known: Families) -> int:
    """The family with one parent added or dropped. If there is no room for it, the same family."""
    key, last = known.keys[family] ^ known.salts[1, node], len(known.slots) - 1
    slot = key & last
    while known.slots[slot] >= 0:
        if known.keys[known.slots[slot]] == key:
            return int(known.slots[slot])
        slot = (slot + 1) & last
    new = int(known.size[0])
    known.size[0] += 1
    if new >= len(known.marks):
        return family
    known.slots[slot], known.keys[new] = new, key
    marks, before = known.marks[new], known.marks[family]
    for other in range(len(marks)):
        marks[other] = before[other]
    marks[node] = 0 if before[node] == PARENT else PARENT
    _regress(child, new, table, known)
    return new


@inner_kernel
def _refit(
    child: int, family: int, place: Array, limit: int, table: Gaussians, known: Families
) -> int:
    """Drop or add the best parent, of those that stand before ``limit``, while that gains."""
    while True:
        node = known.spare[family]
        if node < 0:
            # With the gain in the high bits and the node in the low, one maximum finds both.
            marks, best, before = known.marks[family], np.int32(0), np.int32(limit)
            for other in range(len(marks)):
                packed = np.int32(np.int32(marks[other]) << 16 | np.int32(other))
                best = max(best, packed if place[other] < before else np.int32(0))
            if best >> 16 <= 0:
                return family
            node = best & 0xFFFF
        changed = _toggled(child, family, node, table, known)
        if known.scores[changed] == -math.inf:  # One too many, so the weakest makes way.
            changed = _toggled(child, changed, known.spare[changed], table, known)
        if known.scores[changed] <= known.scores[family]:
            return family
        family = changed


@lean_kernel
def anneal_gaussians(
    table: Gaussians,
    known: Families,
    nodes: Array,
    temperatures: Array,
    draws: Array,
    reach: float,
    order: Array,
    chosen: Array,
    scratch: Array,
    gains: Array,
) -> int:
    """As `anneal_order`, but a node goes no further once it has lost ``reach``.

    Each node's family is ``chosen``, and needs only its marked parents and its key. Returns how
    many steps were taken before ``known`` was full.
    """
    size, marks, scores = len(order), known.marks, known.scores
    place, own, other = scratch[0], scratch[1], scratch[2]
    for position in range(size):
        place[order[position]] = position
    for node in range(size):
        _regress(node, chosen[node], table, known)
        chosen[node] = _refit(node, chosen[node], place, place[node], table, known)

    for step in range(len(nodes)):
        node = nodes[step]
        here: Any = np.int64(place[node])
        lowest = highest = here
        own[here], gains[here] = chosen[node], 0.0
        for stride in (-1, 1):
            # Going earlier, the node may lose a parent and become one. Going later, the reverse.
            place[node], passed_gain = -1 if stride < 0 else size, 0.0
            for position in range(here + stride, -1 if stride < 0 else size, stride):
                passed = order[position]
                ours: Any = np.int64(own[position - stride])
                theirs = chosen[passed]
                if table.required[node, passed] or table.required[passed, node]:
                    break
                if marks[ours, passed] == PARENT:
                    ours = _toggled(node, ours, passed, table, known)
                    ours = _refit(node, ours, place, position, table, known)
                elif stride > 0 and marks[ours, passed]:
                    ours = _refit(node, ours, place, position + 1, table, known)
                if marks[theirs, node] == PARENT:
                    theirs = _toggled(passed, theirs, node, table, known)
                    theirs = _refit(passed, theirs, place, position, table, known)
                elif stride < 0 and marks[theirs, node]:
                    theirs = _refit(passed, theirs, place, position, table, known)
                own[position], other[position] = ours, theirs
                passed_gain += scores[theirs] - scores[chosen[passed]]
                gains[position] = passed_gain + scores[ours] - scores[chosen[node]]
                lowest, highest = min(lowest, position), max(highest, position)
                if gains[position] < -reach:
                    break
        if known.size[0] > len(marks):
            return step
        target = draw_position(gains, lowest, highest, temperatures[step], draws[step])
        move(here, target, order, chosen, scratch)
    return len(nodes)
