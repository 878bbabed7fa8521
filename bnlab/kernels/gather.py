"""Elimination with nothing to sum out: look up each row's cells and add them."""

import math

import numpy as np

from bnlab.kernels.compiler import kernel, lean_kernel, unless_small
from bnlab.types import Array

TIE = 1e-12  # Log joints, or expected costs in proportion, this close differ only by rounding.

_ROWS_IN_CACHE = 512


def _gather_in_numpy(
    codes: Array,
    start: int,
    columns: Array,
    strides: Array,
    offsets: Array,
    values: Array,
    joint: Array,
) -> None:
    states = codes[columns, start : start + len(joint)]
    lines = offsets[:-1, None] + (states * np.maximum(strides, 0)[..., None]).sum(axis=1)
    found = values[lines[..., None] + np.arange(joint.shape[1])]
    for four in (found[0::4] + found[1::4]) + (found[2::4] + found[3::4]):
        joint += four


@unless_small(lambda _, __, columns, *rest: 2e-8 * len(columns) * rest[-1].size, _gather_in_numpy)
@kernel
def gather_rows(
    codes: Array,
    start: int,
    columns: Array,
    strides: Array,
    offsets: Array,
    values: Array,
    joint: Array,
) -> None:
    """Add to ``joint[row]`` one row of each table, for the rows of ``codes`` from ``start``.

    A table begins at ``values[offsets[table]]`` and is indexed by ``columns[table]`` (padded
    with -1). Tables come in fours, so that ``joint`` is read and written less often.
    """
    n_rows, n_cells = joint.shape
    lines = np.empty((4, _ROWS_IN_CACHE), np.uint32)
    for first in range(0, n_rows, _ROWS_IN_CACHE):
        size = min(_ROWS_IN_CACHE, n_rows - first)
        block = joint[first:]
        for table in range(len(columns)):
            line = lines[table % 4]
            for row in range(size):
                line[row] = 0
            for axis in range(columns.shape[1]):
                if columns[table, axis] >= 0:
                    states = codes[columns[table, axis], start + first :]
                    stride = np.uint32(strides[table, axis])
                    for row in range(size):
                        line[row] += states[row] * stride
            if table % 4 == 3:
                a, b = values[offsets[table - 3] :], values[offsets[table - 2] :]
                c, d = values[offsets[table - 1] :], values[offsets[table] :]
                for row in range(size):
                    i, j, k, m = lines[0, row], lines[1, row], lines[2, row], lines[3, row]
                    for cell in range(np.uint64(n_cells)):
                        block[row, cell] += (a[i + cell] + b[j + cell]) + (
                            c[k + cell] + d[m + cell]
                        )


def _subtract_in_numpy(joint: Array, largest: Array) -> None:
    joint.max(axis=1, out=largest)
    joint -= np.where(largest > -math.inf, largest, 0)[:, None]


def _divide_in_numpy(joint: Array) -> None:
    joint /= joint.cumsum(axis=1)[:, -1:]  # Unlike sum, this adds from left to right.


@unless_small(lambda joint, _: 3e-8 * joint.size, _subtract_in_numpy)
@lean_kernel
def subtract_row_maximum(joint: Array, largest: Array) -> None:
    """Shift each row so that its largest entry is zero. A row of -inf stays as it is."""
    for row in range(joint.shape[0]):
        best = -math.inf
        for cell in range(joint.shape[1]):
            best = max(best, joint[row, cell])
        largest[row] = best
        if best > -math.inf:
            for cell in range(joint.shape[1]):
                joint[row, cell] -= best


@unless_small(lambda joint: 3e-8 * joint.size, _divide_in_numpy)
@lean_kernel
def divide_by_row_sum(joint: Array) -> None:
    for row in range(joint.shape[0]):
        total = 0.0
        for cell in range(joint.shape[1]):
            total += joint[row, cell]
        for cell in range(joint.shape[1]):
            joint[row, cell] /= total


def _level_in_numpy(joint: Array) -> None:
    best = joint.max(axis=1, keepdims=True)
    np.copyto(joint, best, where=joint > best - TIE)


@unless_small(lambda joint: 3e-8 * joint.size, _level_in_numpy)
@lean_kernel
def level_ties(joint: Array) -> None:
    """Make equal to each row's largest entry those that are so but for rounding."""
    for row in range(joint.shape[0]):
        best = -math.inf
        for cell in range(joint.shape[1]):
            best = max(best, joint[row, cell])
        for cell in range(joint.shape[1]):
            joint[row, cell] = best if joint[row, cell] > best - TIE else joint[row, cell]


def _pick_in_numpy(
    codes: Array, columns: Array, strides: Array, values: Array, classes: Array, picked: Array
) -> None:
    lines = (codes[columns] * strides[:, None]).sum(axis=0) + classes * picked.shape[1]
    picked[:] = values[lines[:, None] + np.arange(picked.shape[1])[:, None]]


@unless_small(lambda *arguments: 2e-8 * arguments[-1].size, _pick_in_numpy)
@kernel
def pick_cells(
    codes: Array, columns: Array, strides: Array, values: Array, classes: Array, picked: Array
) -> None:
    """Fill ``picked[k, cell, row]`` from one table, for the class ``classes[k, row]``.

    The table is indexed by the ``columns`` of ``codes``, then by class, then by cell.
    """
    n_picks, n_cells, n_rows = picked.shape
    line = np.zeros(n_rows, np.uint32)
    for axis in range(len(columns)):
        states, stride = codes[columns[axis]], np.uint32(strides[axis])
        for row in range(n_rows):
            line[row] += states[row] * stride
    for pick in range(n_picks):
        for cell in range(n_cells):
            out, own = picked[pick, cell], classes[pick]
            for row in range(n_rows):
                out[row] = values[np.uint64(line[row] + own[row] * n_cells + cell)]


def _pick_by_row_in_numpy(values: Array, lines: Array, picked: Array) -> None:
    picked[:] = np.take_along_axis(values, lines, axis=0)


@unless_small(lambda *arguments: 2e-8 * arguments[-1].size, _pick_by_row_in_numpy)
@lean_kernel
def pick_by_row(values: Array, lines: Array, picked: Array) -> None:
    """``picked[k, row] = values[lines[k, row], row]``."""
    for pick in range(len(lines)):
        for row in range(lines.shape[1]):
            picked[pick, row] = values[np.uint64(lines[pick, row]), row]


def _best_other_in_numpy(joint: Array, other_than: Array, best: Array) -> None:
    others = np.nan_to_num(joint)
    others[np.arange(joint.shape[1]) == other_than[:, None]] = -np.inf
    _level_in_numpy(others)
    best[:] = others.argmax(axis=1)


@unless_small(lambda joint, *_: 5e-8 * joint.size, _best_other_in_numpy)
@lean_kernel
def best_other(joint: Array, other_than: Array, best: Array) -> None:
    """Each row's first largest cell but one. Of a single cell, it is that one."""
    for row in range(joint.shape[0]):
        found = 1 if other_than[row] == 0 and joint.shape[1] > 1 else 0
        for cell in range(found + 1, joint.shape[1]):
            is_better = (cell != other_than[row]) & (joint[row, cell] > joint[row, found] + TIE)
            found = cell if is_better else found
        best[row] = found
