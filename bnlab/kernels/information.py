"""Mutual information from tables of counts."""

import math

import numpy as np

from bnlab.kernels.compiler import kernel, unless_small
from bnlab.types import Array


def _in_numpy(counts: Array, starts: Array, shapes: Array, nats: Array, rows: Array) -> None:
    cells = np.flatnonzero(counts > 0)
    pair = np.searchsorted(starts[: len(shapes)], cells, "right") - 1
    n_given, n_first, n_second = shapes[pair].T
    given, within = np.divmod(cells - starts[pair], n_first * n_second)
    first, second = np.divmod(within, n_second)
    seen = (given < n_given - 1) & (first < n_first - 1) & (second < n_second - 1)
    cells, pair, within, second = cells[seen], pair[seen], within[seen], second[seen]
    count, table = counts[cells], cells - within
    total, by_first, by_second = (
        np.bincount(key, count)[key] for key in (table, cells - second, table + second)
    )
    # numpy's own logarithm may differ from the compiled one in the last bit.
    logs = np.fromiter(map(math.log, (count / (by_first * by_second / total)).tolist()), float)
    rows[:] = np.bincount(pair, np.where(np.diff(table, prepend=-1), total, 0), len(rows))
    nats[:] = np.fmax(np.bincount(pair, count * logs, len(nats)) / rows, 0.0)


@unless_small(lambda counts, *_: 3e-8 * len(counts), _in_numpy)
@kernel
def pair_information(counts: Array, starts: Array, shapes: Array, nats: Array, rows: Array) -> None:
    """I(A; B | C) and the rows it rests on, for flat tables with the axes (C, A, B).

    Each axis ends with a slot for "missing", which is left out.
    """
    for pair in range(len(shapes)):
        n_given, n_first, n_second = shapes[pair, 0], shapes[pair, 1], shapes[pair, 2]
        first_total, second_total = np.empty(n_first), np.empty(n_second)
        weighted_sum = seen = 0.0
        for given in range(n_given - 1):
            table = counts[starts[pair] + given * n_first * n_second :]
            total = 0.0
            for second in range(n_second):
                second_total[second] = 0.0
            for first in range(n_first - 1):
                first_total[first] = 0.0
                for second in range(n_second - 1):
                    count = table[first * n_second + second]
                    first_total[first] += count
                    second_total[second] += count
                    total += count
            for first in range(n_first - 1):
                for second in range(n_second - 1):
                    count = table[first * n_second + second]
                    if count > 0:
                        expected = first_total[first] * second_total[second] / total
                        weighted_sum += count * math.log(count / expected)
            seen += total
        nats[pair] = max(weighted_sum / seen, 0.0) if seen > 0 else 0.0
        rows[pair] = seen
