"""Multiplying a clique's tables and summing the product several ways, without storing it."""

import math

import numpy as np

from bnlab.kernels.compiler import inner_kernel, kernel
from bnlab.types import Array


@kernel
def sum_products(
    sizes: Array,
    strides: Array,
    starts: Array,
    ready: Array,
    n_inputs: int,
    in_logs: bool,
    values: Array,
    sums: Array,
) -> None:
    """Add the product of the inputs, which lie in ``values``, to each output in ``sums``.

    Table t begins at ``starts[t]`` and moves by ``strides[axis, t]``; outputs follow inputs. The
    outer axes are walked depth first. Inputs ``ready[axis]`` to ``ready[axis + 1]`` vary along no
    later axis, so a zero in one of them skips all below. The other axes form one inner block.
    """
    n_outer, n_tables = len(ready) - 1, len(starts)
    inner = _inner_cells(sizes[n_outer:], strides[n_outer:])
    product, weights = np.empty(inner.shape[1]), np.empty(n_outer + 1)
    state, cell = np.empty(n_outer + 1, np.int64), np.empty((n_outer + 1, n_tables), np.int64)
    for table in range(n_tables):
        cell[0, table] = starts[table]
    zero, weights[0] = (-math.inf, 0.0) if in_logs else (0.0, 1.0)
    depth = state[0] = 0
    while depth >= 0:
        if depth == n_outer:
            for place in range(len(product)):
                product[place] = weights[depth]
            for table in range(ready[depth], n_inputs):
                _multiply(product, values[cell[depth, table] :], inner[table], in_logs)
            for table in range(n_inputs, n_tables):
                _add(product, sums[cell[depth, table] :], inner[table], in_logs)
            depth -= 1
        elif state[depth] == sizes[depth]:
            depth -= 1
        else:
            weight = weights[depth]
            for table in range(ready[depth], ready[depth + 1]):
                value = values[cell[depth, table] + state[depth] * strides[depth, table]]
                weight = weight + value if in_logs else weight * value
            state[depth] += 1
            if weight > zero:
                for table in range(ready[depth + 1], n_tables):
                    step = (state[depth] - 1) * strides[depth, table]
                    cell[depth + 1, table] = cell[depth, table] + step
                depth += 1
                state[depth], weights[depth] = 0, weight


@kernel
def _inner_cells(sizes: Array, strides: Array) -> Array:
    """``[table, cell of the block]``: how far the table's cell is from the block's first."""
    n_cells = 1
    for size in sizes:
        n_cells *= size
    cells = np.empty((strides.shape[1], n_cells), np.uint32)
    for table in range(len(cells)):
        cells[table, 0], filled = 0, 1
        for axis in range(len(sizes) - 1, -1, -1):
            for place in range(filled, filled * sizes[axis]):
                cells[table, place] = cells[table, place - filled] + strides[axis, table]
            filled *= sizes[axis]
    return cells


@inner_kernel
def _multiply(product: Array, values: Array, cells: Array, in_logs: bool) -> None:
    for place in range(len(product)):
        if in_logs:
            product[place] += values[cells[place]]
        else:
            product[place] *= values[cells[place]]


@inner_kernel
def _add(product: Array, sums: Array, cells: Array, in_logs: bool) -> None:
    for place in range(len(product)):
        if in_logs:
            sums[cells[place]] = np.logaddexp(sums[cells[place]], product[place])
        else:
            sums[cells[place]] += product[place]
