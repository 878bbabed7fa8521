"""The one operation of a junction tree: multiply some tables, and sum axes out of the product."""

import functools
import math
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from bnlab.elimination.normalising import log_sum, safe_log
from bnlab.kernels.cliques import sum_products
from bnlab.types import Array

Shape = tuple[int, ...]

_LEAST_BLOCK, _MOST_BLOCK = 8, 512  # The cells of the kernel's inner loops.
_SPARSE_SHARE = 0.7


class Arithmetic(NamedTuple):
    """Probabilities, which are quick, or their logarithms, which never underflow."""

    times: np.ufunc
    divide: np.ufunc
    total: Callable[[Array, Shape], Array]
    zero: float
    least: float  # Stands in for a divisor of zero, whose dividend is zero too.
    from_plain: Callable[[Array], Array]
    to_plain: Callable[[Array], Array]
    from_logs: Callable[[Array], Array]
    log: Callable[[Array], float]  # of one number


PLAIN = Arithmetic(
    np.multiply, np.divide, np.add.reduce, 0.0, 5e-324, np.asarray, np.asarray, np.exp, math.log
)
LOGS = Arithmetic(
    np.add, np.subtract, log_sum, -math.inf, -1e308, safe_log, np.exp, np.asarray, float
)


def contract_in_numpy(
    arithmetic: Arithmetic, shape: Shape, tables: Sequence[Array], summed: Sequence[Shape]
) -> list[Array]:
    """The product of tables that broadcast to ``shape``, summed over each of some sets of axes."""
    product = functools.reduce(arithmetic.times, tables)
    if product.shape != shape:
        product = np.broadcast_to(product, shape)
    return [arithmetic.total(product, axes) if axes else product for axes in summed]


def contract_compiled(
    arithmetic: Arithmetic, shape: Shape, tables: Sequence[Array], summed: Sequence[Shape]
) -> list[Array]:
    """`contract_in_numpy` for large cliques. It skips zeros, and never holds the product."""
    values = np.concatenate(tables, axis=None)
    is_filled, bounds = values > arithmetic.zero, accumulate([t.size for t in tables], initial=0)
    filled = [np.count_nonzero(is_filled[a:b]) / (b - a) for a, b in pairwise(bounds)]
    loops = _loops(shape, tuple(t.shape for t in tables), tuple(summed), _sparsest_first(filled))
    sums = np.full(loops.ends[-1], arithmetic.zero)
    sum_products(*loops[:4], len(tables), arithmetic is LOGS, values, sums)
    spans = pairwise([0, *loops.ends])
    return [sums[a:b].reshape(own) for (a, b), own in zip(spans, loops.shapes, strict=True)]


class _Loops(NamedTuple):
    """The first arguments of `sum_products`, and where its outputs end, and their shapes."""

    sizes: Array
    strides: Array
    starts: Array
    ready: Array
    ends: list[int]
    shapes: list[Shape]


def _sparsest_first(filled: Sequence[float]) -> tuple[int, ...]:
    sparse = (table for table, share in enumerate(filled) if share < _SPARSE_SHARE)
    return tuple(sorted(sparse, key=filled.__getitem__))


@functools.lru_cache(4096)
def _loops(
    shape: Shape, inputs: tuple[Shape, ...], summed: tuple[Shape, ...], sparse: tuple[int, ...]
) -> _Loops:
    """Put the sparse tables' axes outermost, so that their zeros skip the most."""
    axes = range(len(shape))
    outputs = [[1 if axis in own else shape[axis] for axis in axes] for own in summed]
    shapes = np.array([*inputs, *outputs])
    varies, cells = shapes > 1, shapes.prod(axis=1)
    strides = cells[:, None] // shapes.cumprod(axis=1) * varies

    outer: list[int] = []
    for table in sparse:
        wider = [*outer, *(axis for axis in axes if varies[table, axis] and axis not in outer)]
        if math.prod(shape[axis] for axis in axes if axis not in wider) >= _LEAST_BLOCK:
            outer = wider
    inner = [axis for axis in axes if axis not in outer]
    while len(inner) > 1 and math.prod(shape[axis] for axis in inner) > _MOST_BLOCK:
        outer.append(inner.pop(0))

    order = outer + inner
    last_axis = (varies[: len(inputs), order] * np.arange(len(order))).max(axis=1)
    by_depth = np.argsort(last_axis, kind="stable")
    tables = [*by_depth, *range(len(inputs), len(shapes))]
    starts = [np.cumsum(part) - part for part in np.split(cells, [len(inputs)])]
    return _Loops(
        np.array(shape)[order],
        np.ascontiguousarray(strides[np.ix_(tables, order)].T),
        np.concatenate(starts)[tables],
        np.searchsorted(last_axis[by_depth], np.arange(len(outer) + 1)),
        np.cumsum(cells[len(inputs) :]).tolist(),
        [tuple(shape[axis] for axis in axes if axis not in own) for own in summed],
    )
