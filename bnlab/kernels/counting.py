"""Counting rows into tables.

``codes[column, row]`` holds states, and ``slots[column]`` is the number of states plus one for
"missing". Each row of ``families`` lists the columns of one table, padded with -1. The table is
flattened, last column fastest, and starts at ``counts[starts[family]]``.
"""

import numpy as np

from bnlab.kernels.compiler import inner_kernel, kernel, lean_kernel, popcount, unless_small
from bnlab.types import Array

_ROWS_IN_CACHE = 2048


def _count_in_numpy(
    codes: Array, weights: Array, slots: Array, families: Array, starts: Array, counts: Array
) -> None:
    cells = np.zeros((len(families), codes.shape[1]), np.uint32)
    for columns in families.T:
        cells *= np.where(columns >= 0, slots[columns], 1).astype(np.uint32)[:, None]
        cells += codes[columns] * (columns >= 0)[:, None]
    places = (cells + starts[: len(families), None]).ravel()
    np.add.at(counts, places, np.tile(weights, len(families)) if len(weights) else 1.0)


@unless_small(
    lambda codes, _, __, families, *rest: 2e-9 * families.size * codes.shape[1], _count_in_numpy
)
@kernel
def count_by_scatter(
    codes: Array, weights: Array, slots: Array, families: Array, starts: Array, counts: Array
) -> None:
    """Add each row to its cell of each table. Empty ``weights`` stand for ones."""
    n_rows = codes.shape[1]
    cells = np.empty(_ROWS_IN_CACHE, np.uint32)
    for family in range(len(families)):
        table = counts[starts[family] :]
        for first in range(0, n_rows, _ROWS_IN_CACHE):
            size = min(_ROWS_IN_CACHE, n_rows - first)
            for row in range(size):
                cells[row] = 0
            for column in families[family]:
                if column >= 0:
                    states, width = codes[column, first:], np.uint32(slots[column])
                    for row in range(size):
                        cells[row] = cells[row] * width + states[row]
            if len(weights):
                block_weights = weights[first:]
                for row in range(size):
                    table[cells[row]] += block_weights[row]
            else:
                for row in range(size):
                    table[cells[row]] += 1.0


@lean_kernel
def pack_states(
    codes: Array, start: int, stop: int, first_set: Array, n_sets: Array, packed: Array
) -> None:
    """Set one bit a row in ``packed[first_set[column] + state]``, an array of zeroed bytes.

    Row r goes to byte ``r % width``, not ``r // 8``: counts do not depend on the order of the
    bits, and this one vectorises.
    """
    width = packed.shape[1]
    for column in range(len(n_sets)):
        for state in range(n_sets[column]):
            bits, wanted = packed[first_set[column] + state], codes.dtype.type(state)
            for plane in range(8):
                first = min(start + plane * width, stop)
                states, bit = codes[column, first : min(first + width, stop)], np.uint8(1 << plane)
                for row in range(len(states)):
                    bits[row] |= bit if states[row] == wanted else np.uint8(0)


@kernel
def count_by_bitsets(
    bitsets: Array,
    n_rows: int,
    first_set: Array,
    n_sets: Array,
    slots: Array,
    families: Array,
    starts: Array,
    counts: Array,
) -> None:
    """Count each cell as the population of an AND of bitsets, 64 rows at a time.

    Neighbouring families that differ only in their last column form a run, which shares the ANDs
    of the columns before. A last column's last state is what its other states leave over.
    """
    n_words, widest = bitsets.shape[1], families.shape[1]
    # matching[depth] holds the rows that agree with the states chosen for the columns before.
    matching = np.empty((widest, n_words), np.uint64)
    for word in range(n_words):
        matching[0, word] = np.uint64(0xFFFFFFFFFFFFFFFF)
    state, cell = np.empty(widest, np.int64), np.empty(widest, np.int64)
    first = 0
    while first < len(families):
        last, end = _last_axis(families[first]), first + 1
        while end < len(families) and _same_beginning(families[first], families[end], last):
            end += 1
        depth, state[0], cell[0], n_matching = 0, 0, 0, n_rows
        while depth >= 0:
            before, column = matching[depth], families[first, depth]
            if depth == last:
                for family in range(first, end):
                    column, left = families[family, last], n_matching
                    line = counts[starts[family] + cell[depth] * slots[column] :]
                    for own_state in range(n_sets[column] - 1):
                        own, total = bitsets[first_set[column] + own_state], 0
                        for word in range(n_words):
                            total += popcount(before[word] & own[word])
                        line[own_state] += total
                        left -= total
                    line[n_sets[column] - 1] += left
                depth -= 1
            elif state[depth] == n_sets[column]:
                depth -= 1
            else:
                own, after = bitsets[first_set[column] + state[depth]], matching[depth + 1]
                n_matching = 0
                for word in range(n_words):
                    after[word] = before[word] & own[word]
                    n_matching += popcount(after[word])
                state[depth + 1], cell[depth + 1] = 0, cell[depth] * slots[column] + state[depth]
                state[depth] += 1
                depth += n_matching > 0
        first = end


@inner_kernel
def _last_axis(family: Array) -> int:
    last = len(family) - 1
    while family[last] < 0:
        last -= 1
    return last


@inner_kernel
def _same_beginning(family: Array, other: Array, last: int) -> bool:
    same = _last_axis(other) == last
    for axis in range(last):
        same &= family[axis] == other[axis]
    return same
