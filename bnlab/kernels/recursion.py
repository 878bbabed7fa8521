"""The forward and backward passes over the steps of a sequence. They see only arrays.

A step is a few *operations*. Each multiplies the table so far by one factor and sums some variables
out: cell i of its input adds ``input[i] × factor[reads[i] + j]`` to ``output[writes[i] + j]``, for
each j below its width. The outputs of all operations lie end to end on a *tape*.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from bnlab.kernels.compiler import inlined_kernel, lean_kernel, unless_small
from bnlab.kernels.markov import markov_backward, markov_forward, markov_trace
from bnlab.types import Array

PLAIN, LOGS, BEST = range(3)  # Sums of products; the same in logarithms; maxima of sums.
N_INPUTS, WIDTH, N_OUTPUTS, FIRST_CELL = range(4)  # The columns of ``operations``.

_index: Any = np.uint64
_ONE = _index(1)  # Unsigned indices need no test for wrapping round.


class Recursion(NamedTuple):
    """Some steps. Those of one kind have the same operations, on factors that may differ."""

    kinds: Array  # by step
    first: Array  # by kind: its first operation. The next kind's is one past its last.
    operations: Array
    reads: Array  # by input cell of each operation
    writes: Array
    labels: Array  # by output cell of each kind: the column of the answer that it adds to
    first_label: Array  # by kind
    markov: Array  # by kind: its number of states if it is a plain hidden Markov step, or else 0
    factors: Array  # [step, operation of its kind]: where the factor starts in ``values``
    values: Array
    n_terms: int  # of all the steps together


def _seconds(mode: int, steps: Recursion, *_: Array) -> float:
    return 2e-5 * len(steps.kinds) + 1.5e-6 * steps.n_terms


@inlined_kernel
def _log_add(one: float, other: float) -> float:
    high, low = max(one, other), min(one, other)
    return high if low == -math.inf else high + math.log1p(math.exp(low - high))


@inlined_kernel
def _last_alike(kinds: Array, step: int, way: int) -> int:
    """The last step of the same kind, going one way."""
    while 0 <= step + way < len(kinds) and kinds[step + way] == kinds[step]:
        step += way
    return step


@unless_small(_seconds)
@lean_kernel
def forward(mode: int, steps: Recursion, tape: Array, scales: Array, answers: Array) -> None:
    """Fill the tape after the message that it starts with, and each step's normalising constant.

    ``tape[0]`` holds the length of that message. Any ``answers`` get the filtered posteriors.
    """
    kinds, first, operations, reads, writes, labels, first_label, markov, factors, values, _ = steps
    zero, unit = (0.0, 1.0) if mode == PLAIN else (-math.inf, 0.0)
    end, n_outputs, step = _ONE + _index(tape[0]), _ONE, -1
    while step + 1 < len(kinds):
        step += 1
        kind = kinds[step]
        if markov[kind]:
            last = _last_alike(kinds, step, 1)
            end = markov_forward(
                mode == BEST,
                markov[kind],
                step,
                last + 1,
                factors,
                values,
                tape,
                end,
                scales,
                answers,
            )
            step = last
            continue
        for place in range(first[kind + _ONE] - first[kind]):
            own = first[kind] + _index(place)
            n_inputs, width = operations[own, N_INPUTS], operations[own, WIDTH]
            n_outputs, cells = operations[own, N_OUTPUTS], operations[own, FIRST_CELL]
            source, factor = end - n_inputs, factors[step, place]
            for out in range(end, end + n_outputs):
                tape[out] = zero
            for cell in range(n_inputs):
                # A message of one cell says nothing, and that is how each sequence starts.
                x = unit if n_inputs == 1 and place == 0 else tape[source + cell]
                read, write = factor + reads[cells + cell], end + writes[cells + cell]
                if mode == PLAIN and width == 1:
                    tape[write] += x * values[read]
                elif mode == PLAIN:
                    for j in range(width):
                        tape[write + j] += x * values[read + j]
                elif mode == BEST:
                    for j in range(width):
                        new, old = x + values[read + j], tape[write + j]
                        tape[write + j] = new if new > old else old
                elif x > zero:
                    for j in range(width):
                        tape[write + j] = _log_add(tape[write + j], x + values[read + j])
            end += n_outputs
        total = zero
        for out in range(end - n_outputs, end):
            if mode == PLAIN:
                total += tape[out]
            else:
                total = max(total, tape[out]) if mode == BEST else _log_add(total, tape[out])
        scales[step] = total
        if total > zero:
            inverse = 1 / total if mode == PLAIN else -total
            for out in range(end - n_outputs, end):
                tape[out] = tape[out] * inverse if mode == PLAIN else tape[out] + inverse
        if len(answers):
            for cell in range(n_outputs):
                share = tape[end - n_outputs + cell]
                label = labels[first_label[kind] + cell]
                answers[step, label] += share if mode == PLAIN else math.exp(share)


@unless_small(_seconds)
@lean_kernel
def backward(
    mode: int,
    steps: Recursion,
    tape: Array,
    scales: Array,
    answers: Array,
    later: Array,
    counts: Array,
) -> None:
    """Go back over a filled tape with the derivative of the log likelihood by each output.

    ``later`` starts with that of the last message, and is left with that of the first. The rest is
    scratch, but for its last cell, which has the length of the longest output. Any ``answers`` get
    the smoothed posteriors. Any ``counts``, shaped like the values, get the expected counts: in
    logarithms themselves, and otherwise divided by the values.
    """
    kinds, first, operations, reads, writes, labels, first_label, markov, factors, values, _ = steps
    zero, unit = (0.0, 1.0) if mode == PLAIN else (-math.inf, 0.0)
    end, step, is_last = _index(len(tape)), len(kinds), False
    now, other = _index(0), _index(later[-1])
    while step:
        step -= 1
        kind = kinds[step]
        if is_last:
            later[now : now + operations[first[kind + _ONE] - _ONE, N_OUTPUTS]] = unit
        if markov[kind]:
            start, is_last = _last_alike(kinds, step, -1), False
            end = markov_backward(
                markov[kind],
                start,
                step + 1,
                factors,
                values,
                tape,
                end,
                scales,
                answers,
                later,
                now,
                other,
                counts,
            )
            step = start
            continue
        n_outputs = operations[first[kind + _ONE] - _ONE, N_OUTPUTS]
        inverse = 1 / scales[step] if mode == PLAIN else -scales[step]
        for cell in range(n_outputs):
            x, slope = tape[end - n_outputs + cell], later[now + cell]
            if len(answers):
                share = x * slope if mode == PLAIN else math.exp(x + slope)
                answers[step, labels[first_label[kind] + cell]] += share
            # An impossible state's derivative could grow without bound.
            later[now + cell] = (
                zero if x == zero else slope * inverse if mode == PLAIN else slope + inverse
            )
        for place in range(int(first[kind + _ONE] - first[kind]) - 1, -1, -1):
            own = first[kind] + _index(place)
            n_inputs, width = operations[own, N_INPUTS], operations[own, WIDTH]
            end -= operations[own, N_OUTPUTS]
            cells, factor = operations[own, FIRST_CELL], factors[step, place]
            is_last = n_inputs == 1 and place == 0
            for cell in range(n_inputs):
                x = unit if is_last else tape[end - n_inputs + cell]
                read, write, total = factor + reads[cells + cell], writes[cells + cell], zero
                if mode == PLAIN:
                    for j in range(width):
                        total += values[read + j] * later[now + write + j]
                    if len(counts):
                        for j in range(width):
                            counts[read + j] += x * later[now + write + j]
                else:
                    for j in range(width):
                        term = values[read + j] + later[now + write + j]
                        total = _log_add(total, term)
                        if len(counts):
                            counts[read + j] += math.exp(x + term)
                later[other + cell] = total
            now, other = other, now
    for cell in range(max(now, other)):
        later[cell] = unit if is_last else later[now + cell]


@unless_small(_seconds)
@lean_kernel
def trace_back(mode: int, steps: Recursion, tape: Array, best: Array, chosen: Array) -> None:
    """From a tape of maxima, the cell of each factor on the best path: ``chosen[step, operation]``.

    ``best[0]`` is the path's cell in the last message, or -1 if the sequence ends there. It is left
    with that in the first message. Of equal paths, the one with the earlier cells is taken.
    """
    kinds, first, operations, reads, writes, _, _, markov, factors, values, _ = steps
    end, wanted, step = _index(len(tape)), best[0], len(kinds)
    while step:
        step -= 1
        kind = kinds[step]
        if wanted < 0:
            n_outputs, most = operations[first[kind + _ONE] - _ONE, N_OUTPUTS], -math.inf
            for cell in range(n_outputs):
                if wanted < 0 or tape[end - n_outputs + cell] > most:
                    wanted, most = np.int64(cell), tape[end - n_outputs + cell]
        if markov[kind]:
            start, size = _last_alike(kinds, step, -1), markov[kind]
            wanted = np.int64(
                markov_trace(
                    size, start, step + 1, factors, values, tape, end, _index(wanted), chosen
                )
            )
            end, step = end - _index(step + 1 - start) * size, start
            continue
        for place in range(int(first[kind + _ONE] - first[kind]) - 1, -1, -1):
            own = first[kind] + _index(place)
            n_inputs, width = operations[own, N_INPUTS], operations[own, WIDTH]
            end -= operations[own, N_OUTPUTS]
            cells, factor = operations[own, FIRST_CELL], factors[step, place]
            found, most, is_first = np.int64(-1), -math.inf, n_inputs == 1 and place == 0
            for cell in range(n_inputs):
                j = wanted - np.int64(writes[cells + cell])
                if 0 <= j < np.int64(width):
                    read = reads[cells + cell] + _index(j)
                    value = values[factor + read] + (
                        0.0 if is_first else tape[end - n_inputs + cell]
                    )
                    if found < 0 or value > most:
                        found, most, chosen[step, place] = np.int64(cell), value, read
            wanted = -1 if is_first else found
    best[0] = wanted
