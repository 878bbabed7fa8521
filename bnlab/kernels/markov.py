"""The passes of `bnlab.kernels.recursion` over a stretch of plain hidden Markov steps.

Such a step is a square matrix and then a vector. With no index to look up, and sums that stay in
registers, it takes a fraction of the time. Only its message goes on the tape, and its vector's
counts are not divided by the values. Each function gives where on the tape it has got to.
"""

import math
from typing import Any, cast

import numpy as np

from bnlab.kernels.compiler import inlined_kernel, inner_kernel
from bnlab.types import Array

Index = Any  # Unsigned, so that it is not tested for wrapping round.

_U0, _U1, _U2, _U4 = (cast(Index, np.uint64(n)) for n in (0, 1, 2, 4))
_WIDE = 8  # From so many states on, vector instructions pay.


@inlined_kernel
def _with(maximises: bool, total: float, x: float, value: float) -> float:
    if maximises:
        new = x + value
        return new if new > total else total
    return total + x * value


@inlined_kernel
def _times(
    maximises: bool, matrix: Array, work: Array, source: Index, target: Index, size: Index
) -> None:
    """``work[target + j]`` from each ``work[source + i]`` and ``matrix[i size + j]``."""
    zero, last = -math.inf if maximises else 0.0, size - _U1
    if size < _WIDE:  # Two sums at a time. An odd last one is done twice.
        for half in range((size + _U1) // _U2):
            a, b, one, other = zero, zero, _U2 * half, min(_U2 * half + _U1, last)
            for i in range(size):
                x = work[source + i]
                a = _with(maximises, a, x, matrix[i * size + one])
                b = _with(maximises, b, x, matrix[i * size + other])
            work[target + one], work[target + other] = a, b
        return
    for j in range(size):
        work[target + j] = zero
    for quarter in range(size // _U4):  # Four rows at a time, for a quarter of the stores.
        i, one = source + _U4 * quarter, _U4 * quarter * size
        w, x, y, z = work[i], work[i + _U1], work[i + _U2], work[i + _U2 + _U1]
        two, three, four = one + size, one + _U2 * size, one + _U2 * size + size
        for j in range(size):
            total = _with(maximises, work[target + j], w, matrix[one + j])
            total = _with(maximises, total, x, matrix[two + j])
            total = _with(maximises, total, y, matrix[three + j])
            work[target + j] = _with(maximises, total, z, matrix[four + j])
    for i in range(size - size % _U4, size):
        x = work[source + i]
        for j in range(size):
            work[target + j] = _with(maximises, work[target + j], x, matrix[i * size + j])


@inlined_kernel
def _forward(
    maximises: bool,
    size: Index,
    steps: range,
    factors: Array,
    values: Array,
    tape: Array,
    end: Index,
    scales: Array,
    answers: Array,
) -> Index:
    for step in steps:
        _times(maximises, values[factors[step, 0] :], tape, end - size, end, size)
        vector, out, total = factors[step, 1], end, -math.inf if maximises else 0.0
        for j in range(size):
            x, value = tape[end + j], values[vector + j]
            tape[out + j] = x + value if maximises else x * value
            total = _with(maximises, total, x, value)
        scales[step], end = total, out + size
        if maximises and total > -math.inf:
            for j in range(size):
                tape[out + j] -= total
        elif not maximises and total > 0:
            inverse = 1 / total
            for j in range(size):
                tape[out + j] *= inverse
            for j in range(size if len(answers) else _U0):
                answers[step, j] = tape[out + j]
    return end


@inner_kernel
def markov_forward(
    maximises: bool,
    size: Index,
    start: int,
    stop: int,
    factors: Array,
    values: Array,
    tape: Array,
    end: Index,
    scales: Array,
    answers: Array,
) -> Index:
    # Each call has constants that let the compiler drop branches and unroll loops.
    steps = range(start, stop)
    if size == _U2 and maximises:
        return _forward(True, _U2, steps, factors, values, tape, end, scales, answers)
    if size == _U2:
        return _forward(False, _U2, steps, factors, values, tape, end, scales, answers)
    if maximises:
        return _forward(True, size, steps, factors, values, tape, end, scales, answers)
    return _forward(False, size, steps, factors, values, tape, end, scales, answers)


@inlined_kernel
def _backward(
    size: Index,
    steps: range,
    factors: Array,
    values: Array,
    tape: Array,
    end: Index,
    scales: Array,
    answers: Array,
    later: Array,
    now: Index,
    other: Index,
    counts: Array,
) -> Index:
    turned, held = later[_U2 * max(now, other) :], _U0  # A transpose, and of what.
    for step in steps:
        matrix, vector, inverse = factors[step, 0], factors[step, 1], 1 / scales[step]
        for i in range(size if matrix != held else _U0):
            for j in range(size):
                turned[j * size + i] = values[matrix + i * size + j]
        end, held = end - size, matrix
        for j in range(size):
            x, slope, value = tape[end + j], later[now + j], values[vector + j]
            if len(answers):
                answers[step, j] = x * slope
            later[other + j] = slope * inverse * value if x > 0 else 0.0
            if len(counts) and x > 0:
                counts[vector + j] += x * slope
        for i in range(size if len(counts) else _U0):
            x, row = tape[end - size + i], matrix + i * size
            for j in range(size):
                counts[row + j] += x * later[other + j]
        _times(False, turned, later, other, now, size)
    return end


@inner_kernel
def markov_backward(
    size: Index,
    start: int,
    stop: int,
    factors: Array,
    values: Array,
    tape: Array,
    end: Index,
    scales: Array,
    answers: Array,
    later: Array,
    now: Index,
    other: Index,
    counts: Array,
) -> Index:
    steps = range(stop - 1, start - 1, -1)
    if size == _U2:
        return _backward(
            _U2, steps, factors, values, tape, end, scales, answers, later, now, other, counts
        )
    return _backward(
        size, steps, factors, values, tape, end, scales, answers, later, now, other, counts
    )


@inner_kernel
def markov_trace(
    size: Index,
    start: int,
    stop: int,
    factors: Array,
    values: Array,
    tape: Array,
    end: Index,
    state: Index,
    chosen: Array,
) -> Index:
    """Unlike the others, this gives the state before the stretch."""
    for step in range(stop - 1, start - 1, -1):
        end -= size
        column, best, most = factors[step, 0] + state, _U0, -math.inf
        for i in range(size):
            value = values[column + i * size] + tape[end - size + i]
            best, most = (i if value > most else best), max(value, most)
        chosen[step, 0], chosen[step, 1], state = best * size + state, state, best
    return state
