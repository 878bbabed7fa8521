"""The statistics of many tests of conditional independence between categories."""

import math

import numpy as np

from bnlab.kernels.compiler import inner_kernel, kernel, lean_kernel, unless_small
from bnlab.kernels.extensions import (
    CELLS_AT_ONCE,
    WORDS_IN_CACHE,
    extend_by_bitsets,
    extend_by_scatter,
)
from bnlab.types import Array

# The columns of the results. The last two count contexts in which the one or the other node varies.
N_STATISTICS = 7
G_SQUARED, CHI_SQUARED, FREEDOM, MEAN, IS_SPARSE, ONE_VARIES, OTHER_VARIES = range(N_STATISTICS)
SPARSE_CELL = 5

# Above the first expected count a cell is nearly normal; below it, counts stay under the second.
_LARGE_CELL, _MOST_IN_A_SMALL_CELL = 20, 60
_N_LOG_N = np.array([n * math.log(n or 1) for n in range(_MOST_IN_A_SMALL_CELL + 1)])
_MOST_CELLS = 2**22
_BITSET_CELLS = 1024  # Of the first column and those given. Beyond it a pass over the rows wins.


@inner_kernel
def _expected_term(row: float, column: float, size: float) -> float:
    """The mean of 2 n ln(n / e) for a hypergeometric cell n with these totals, and the mean e."""
    mean, rest = row * column / size, size - row - column
    if mean >= _LARGE_CELL:
        variance = mean * (size - row) * (size - column) / (size * max(size - 1, 1))
        skew = variance * (size - 2 * row) * (size - 2 * column) / (size * max(size - 2, 1))
        return (variance - skew / (3 * mean) + variance * variance / (2 * mean * mean)) / mean
    odds, total, weighted = 1.0, 0.0, 0.0
    for count in range(int(max(-rest, 0)), int(min(row, column, _MOST_IN_A_SMALL_CELL)) + 1):
        total += odds
        weighted += odds * _N_LOG_N[count]
        odds *= (row - count) * (column - count) / ((count + 1) * (rest + count + 1))
        if odds < 1e-12 * total:
            break
    return 2 * (float(weighted) / total - mean * math.log(mean))


@unless_small(lambda rows, *_: 3e-5 * len(rows))
@lean_kernel
def expected_terms(rows: Array, columns: Array, sizes: Array, terms: Array) -> None:
    """Each cell's part of the mean of G², over the tables that have its totals."""
    for cell in range(len(terms)):
        terms[cell] = _expected_term(rows[cell], columns[cell], sizes[cell])


@inner_kernel
def _add_context(table: Array, with_mean: bool, rows: Array, columns: Array, sums: Array) -> None:
    """``rows`` and ``columns`` are scratch for the table's margins."""
    height, width = table.shape
    size, n_rows, n_columns = 0.0, 0, 0
    for column in range(width):
        columns[column] = 0.0
    for row in range(height):
        rows[row] = 0.0
        for column in range(width):
            rows[row] += table[row, column]
            columns[column] += table[row, column]
        size, n_rows = size + rows[row], n_rows + (rows[row] > 0)
    for column in range(width):
        n_columns += columns[column] > 0
    sums[ONE_VARIES] += n_rows > 1
    sums[OTHER_VARIES] += n_columns > 1
    for row in range(height):
        for column in range(width if rows[row] else 0):
            count, expected = table[row, column], rows[row] * columns[column] / size
            if not expected:
                continue
            if expected < SPARSE_CELL or not count:
                sums[IS_SPARSE] = 1
            if n_rows > 1 and n_columns > 1:
                sums[G_SQUARED] += 2 * count * math.log(count / expected) if count else 0.0
                sums[CHI_SQUARED] += (count - expected) ** 2 / expected
                if with_mean:
                    ours, theirs = max(np.rint(rows[row]), 1.0), max(np.rint(columns[column]), 1.0)
                    sums[MEAN] += _expected_term(ours, theirs, max(np.rint(size), ours, theirs))
    sums[FREEDOM] += (n_rows - 1) * (n_columns - 1) if size else 0


@kernel
def _number_contexts(
    codes: Array, n_codes: Array, n_states: Array, given: Array, contexts: Array
) -> int:
    """Number each row's configuration among those that occur. Rows with a missing value get 0."""
    count = 2
    for row in range(len(contexts)):
        contexts[row] = 1
    for column in given:
        numbers, width, states = (
            np.zeros((count, n_codes[column]), np.uint32),
            n_states[column],
            codes[column],
        )
        count = 1
        for row in range(len(contexts)):
            before, state = contexts[row], states[row]
            if not numbers[before, state] and before and state < width:
                numbers[before, state] = count
                count += 1
            contexts[row] = numbers[before, state]
    return count


@kernel
def count_claims(
    codes: Array,
    weights: Array,
    bitsets: Array,
    first_set: Array,
    n_codes: Array,
    n_states: Array,
    claims: Array,
    with_means: bool,
    results: Array,
) -> None:
    """Add up each claim's row of ``results``, which starts as zeros. Too large a table gets NaN.

    A claim is two columns and then those given. A column with missing values has one code more than
    states, and such rows are left out. With no ``bitsets``, the rows are read one by one.
    """
    depth, stop = claims.shape[1] - 1, 0
    matching = np.zeros((depth + CELLS_AT_ONCE, WORDS_IN_CACHE), np.uint64)
    scratch, margins = np.empty((3, len(matching)), np.int64), np.empty((2, n_codes.max()))
    family, cell_of_row = np.empty(depth, np.int64), np.empty(len(weights), np.uint64)
    while stop < len(claims):
        start, one, given = stop, claims[stop, 0], claims[stop, 2:]
        height, size, by_bitsets = n_codes[one], 1.0, len(bitsets) > 0
        for place in range(depth):
            family[place] = given[place] if place < len(given) else one
            size *= n_codes[family[place]]
            by_bitsets &= place == len(given) or n_codes[given[place]] == n_states[given[place]]
        by_bitsets &= size <= _BITSET_CELLS
        if not by_bitsets:
            size = _number_contexts(codes, n_codes, n_states, given, cell_of_row) * height
            for row in range(len(weights)):
                cell_of_row[row] = cell_of_row[row] * np.uint64(height) + codes[one, row]

        # The claims that differ only in their second column are counted together.
        others, slots = np.empty(len(n_codes), np.int64), np.ones(len(n_codes) + 1, np.int64)
        while stop < min(len(claims), start + len(others)):
            place, is_alike = stop - start, claims[stop, 0] == one
            for each in range(len(given)):
                is_alike &= claims[stop, each + 2] == given[each]
            others[place] = claims[stop, 1]
            slots[place + 1] = slots[place] + n_codes[others[place]]
            if not is_alike or size * slots[place + 1] > _MOST_CELLS:
                break
            stop += 1
        if stop == start:
            results[start, G_SQUARED], stop = np.nan, stop + 1
            continue

        others, cells = others[: stop - start], np.zeros((int(size), slots[stop - start]))
        if by_bitsets:
            extend_by_bitsets(bitsets, first_set, n_codes, family, others, matching, scratch, cells)
            for line in cells:  # A column's last code is what its others leave over.
                for place in range(len(others) if line[0] else 0):
                    last = slots[place + 1] - 1
                    line[last] = line[0]
                    for slot in range(slots[place], last):
                        line[last] -= line[slot]
        else:
            extend_by_scatter(codes, weights, cell_of_row, others, slots, cells)
        for top in range(0 if by_bitsets else height, len(cells), height):
            for place in range(len(others)):
                left, width = slots[place], n_states[others[place]]
                table = cells[top : top + n_states[one], left : left + width]
                _add_context(table, with_means, margins[0], margins[1], results[start + place])
