"""Back-off that learns its m, over a tree of contexts.

The CPT rows of ``counts[cpt_row, state]`` are contexts in order of length, and those of one length
begin at ``starts[length]``. A cpt_row extends the cpt_row ``shorter[cpt_row]`` by a parent in
``states[cpt_row]``. Each estimate is kept twice: as it is, and with one row of that very cell left
out.

1. A step is (count + m × base) / (total + m). Its m is the geometric mean of the candidates,
   weighed by how well each predicts left-out rows. The best alone would swing between extremes.
2. The base is the shorter cpt_row. Backing off to the class alone, though, gives naive Bayes,
   which counts twice what two attributes share. So with two parents, part of the base is the
   estimate given the second alone.
3. A learned cut point lies just past the last row of some class. That class's zero beyond the cut
   was made, not found, and leaving rows out cannot tell. So at the end, each of a number's
   ``n_cuts + 1`` intervals lends its share of one row to each neighbour.
"""

import math

import numpy as np

from bnlab.kernels.compiler import inner_kernel, kernel, unless_small
from bnlab.types import Array

USUAL_M = 3.0

# What m may be, and the log belief before any row is seen: log-normal around the usual value.
_CANDIDATES = tuple(2.0**power for power in range(-2, 10))
_BELIEF = tuple(-(math.log(m / USUAL_M) ** 2) / (2 * 2.0**2) for m in _CANDIDATES)
_SHARE_OF_SECOND_PARENT = 1 / 3


def _in_numpy(counts: Array, starts: Array, shorter: Array, states: Array, n_cuts: int) -> Array:
    # numpy's own sum and logarithm may differ from the compiled ones in the last bit.
    def both_ways(counts: Array) -> tuple[Array, Array]:
        own = np.minimum(counts, 1) * np.arange(2.0)[:, None, None]
        return counts - own, counts.cumsum(axis=1)[:, -1:] - own

    (same, totals), width, tried = both_ways(counts), counts.shape[1], np.array(_CANDIDATES)
    estimates, rows = (same + 1) / (totals + width), totals[0].copy()
    for length in range(1, len(starts) - 1):
        cpt_rows = slice(starts[length], starts[length + 1])
        base = estimates[:, shorter[cpt_rows]]
        if length == 2:
            alone = np.zeros((states[cpt_rows].max() + 1, width))
            np.add.at(alone, states[cpt_rows], counts[cpt_rows])
            with_it, of = both_ways(alone[states[cpt_rows]])
            second = (with_it + USUAL_M * estimates[:, :1]) / (of + USUAL_M)
            base += _SHARE_OF_SECOND_PARENT * (second - base)
        seen = counts[cpt_rows] > 0
        count, total, prior = (
            a[seen, None] for a in (same[1, cpt_rows], totals[1, cpt_rows], base[1])
        )
        chances = (count + tried * prior) / (total + tried)
        logs = np.fromiter(map(math.log, chances.ravel().tolist()), float).reshape(chances.shape)
        merit = np.vstack([_BELIEF, counts[cpt_rows][seen, None] * logs]).cumsum(axis=0)[-1]
        m = _mean_candidate(merit.tolist())
        estimates[:, cpt_rows] = (same[:, cpt_rows] + m * base) / (totals[:, cpt_rows] + m)
        rows[cpt_rows] += m
    if n_cuts:
        lent = estimates[0, 1:] * rows[1:]
        lent[:, :n_cuts] += estimates[0, 1:, 1 : n_cuts + 1]
        lent[:, 1 : n_cuts + 1] += estimates[0, 1:, :n_cuts]
        estimates[0, 1:] = lent / lent.cumsum(axis=1)[:, -1:]
    return np.asarray(estimates[0])


@unless_small(lambda counts, *_: 1e-4 + 5e-7 * counts.size, _in_numpy)
@kernel
def learn_back_off(
    counts: Array, starts: Array, shorter: Array, states: Array, n_cuts: int
) -> Array:
    """``probabilities[cpt_row, state]``."""
    n_cpt_rows, width = counts.shape
    estimates, left_out = np.zeros(counts.shape), np.zeros(counts.shape)
    rows, merit = np.zeros(n_cpt_rows), np.zeros(len(_CANDIDATES))
    for cpt_row in range(n_cpt_rows):
        rows[cpt_row] = _sum(counts[cpt_row])
    for state in range(width):
        own = min(counts[0, state], 1.0)
        estimates[0, state] = (counts[0, state] + 1) / (rows[0] + width)
        left_out[0, state] = (counts[0, state] - own + 1) / (rows[0] - own + width)
    for length in range(1, len(starts) - 1):
        first, end, n_states = starts[length], starts[length + 1], 0
        for cpt_row in range(first, end):
            n_states = max(n_states, states[cpt_row] + 1)
            for state in range(width):
                estimates[cpt_row, state] = estimates[shorter[cpt_row], state]
                left_out[cpt_row, state] = left_out[shorter[cpt_row], state]
        if length == 2:
            alone = np.zeros((n_states, width))
            _blend_in_second_parent(counts, states, first, end, alone, estimates, left_out)
        m = _learn_m(counts, rows, first, end, left_out, merit)
        for cpt_row in range(first, end):
            for state in range(width):
                count, own = counts[cpt_row, state], min(counts[cpt_row, state], 1.0)
                estimates[cpt_row, state] = (count + m * estimates[cpt_row, state]) / (
                    rows[cpt_row] + m
                )
                left_out[cpt_row, state] = (count - own + m * left_out[cpt_row, state]) / (
                    rows[cpt_row] - own + m
                )
            rows[cpt_row] += m
    for cpt_row in range(1, n_cpt_rows if n_cuts else 0):
        _lend_to_neighbours(estimates[cpt_row], rows[cpt_row], n_cuts, left_out[cpt_row])
    return estimates


@inner_kernel
def _blend_in_second_parent(
    counts: Array, states: Array, first: int, end: int, alone: Array, base: Array, left_out: Array
) -> None:
    for cpt_row in range(first, end):
        for state in range(counts.shape[1]):
            alone[states[cpt_row], state] += counts[cpt_row, state]
    for cpt_row in range(first, end):
        total = _sum(alone[states[cpt_row]])
        for state in range(counts.shape[1]):
            count = alone[states[cpt_row], state]
            for estimates, own in (base, 0.0), (left_out, min(count, 1.0)):
                second = (count - own + USUAL_M * estimates[0, state]) / (total - own + USUAL_M)
                estimates[cpt_row, state] += _SHARE_OF_SECOND_PARENT * (
                    second - estimates[cpt_row, state]
                )


@inner_kernel
def _learn_m(counts: Array, rows: Array, first: int, end: int, base: Array, merit: Array) -> float:
    for place in range(len(merit)):
        merit[place] = _BELIEF[place]
    for cpt_row in range(first, end):
        for state in range(counts.shape[1]):
            count, own = counts[cpt_row, state], min(counts[cpt_row, state], 1.0)
            for place in range(len(merit) if count > 0 else 0):
                m = _CANDIDATES[place]
                chance = (count - own + m * base[cpt_row, state]) / (rows[cpt_row] - own + m)
                merit[place] += count * math.log(chance)
    return _mean_candidate(merit)


@inner_kernel
def _mean_candidate(merit: Array) -> float:
    highest, total, logs = -math.inf, 0.0, 0.0
    for log_weight in merit:
        highest = log_weight if log_weight > highest else highest
    for place in range(len(merit)):
        weight = math.exp(merit[place] - highest)
        total, logs = total + weight, logs + weight * math.log(_CANDIDATES[place])
    return math.exp(logs / total)


@inner_kernel
def _lend_to_neighbours(cpt_row: Array, rows: float, n_cuts: int, lent: Array) -> None:
    for state in range(len(cpt_row)):
        lent[state] = cpt_row[state] * rows
        if state < n_cuts:
            lent[state] += cpt_row[state + 1]
        if 0 < state <= n_cuts:
            lent[state] += cpt_row[state - 1]
    total = _sum(lent)
    for state in range(len(cpt_row)):
        cpt_row[state] = lent[state] / total


@inner_kernel
def _sum(cpt_row: Array) -> float:
    total = 0.0
    for count in cpt_row:
        total += count
    return total
