"""Counting one family together with each of many candidate parents, and every subset of columns.

Only the cells that occur are kept, so the size of a family's full table never matters.
"""

import math

import numpy as np

from bnlab.kernels.compiler import lean_kernel, popcount, unless_small
from bnlab.types import Array

CELLS_AT_ONCE = 4  # Each word of a candidate is then fetched once for all of them.
WORDS_IN_CACHE = 512


@lean_kernel
def _split_cells(
    bitsets: Array,
    first_set: Array,
    n_states: Array,
    candidates: Array,
    words: slice,
    held: Array,
    places: Array,
    n_held: int,
    cells: Array,
) -> None:
    """Add each ``held`` cell's counts to ``cells``, by each candidate's states but the last."""
    a, b, c, d = held[0], held[1], held[2], held[3]
    slot = 1
    for candidate in candidates:
        for code in range(n_states[candidate] - 1):
            other = bitsets[first_set[candidate] + code][words]
            in_a = in_b = in_c = in_d = 0
            if n_held <= 2:
                for word in range(len(other)):
                    in_a += popcount(a[word] & other[word])
                    in_b += popcount(b[word] & other[word])
            else:
                for word in range(len(other)):
                    in_a += popcount(a[word] & other[word])
                    in_b += popcount(b[word] & other[word])
                    in_c += popcount(c[word] & other[word])
                    in_d += popcount(d[word] & other[word])
            counts = (in_a, in_b, in_c, in_d)
            for cell in range(n_held):
                cells[places[cell], slot + code] += counts[cell]
        slot += n_states[candidate]


@lean_kernel
def extend_by_bitsets(
    bitsets: Array,
    first_set: Array,
    n_states: Array,
    family: Array,
    candidates: Array,
    matching: Array,
    scratch: Array,
    cells: Array,
) -> None:
    """Count each cell of the family, the child being last, into a row of ``cells``, all zeros.

    Such a row holds the cell's count, then its split by the states of each candidate. ``matching``
    has a row of words for each column of the family and `CELLS_AT_ONCE` more, and ``scratch``
    three rows of as many entries.
    """
    last, held = len(family) - 1, matching[len(family) :]
    state, above, places = scratch[0], scratch[1], scratch[2]
    for word in range(matching.shape[1]):
        matching[0, word] = np.uint64(0xFFFFFFFFFFFFFFFF)
    for start in range(0, bitsets.shape[1], matching.shape[1]):
        words = slice(start, start + matching.shape[1])
        n_held = depth = state[0] = above[0] = 0
        while depth >= 0:
            column = family[depth]
            if state[depth] == n_states[column]:
                depth -= 1
                continue
            own, before = bitsets[first_set[column] + state[depth]][words], matching[depth]
            rows, total = matching[depth + 1 if depth < last else last + 1 + n_held], 0
            cell = above[depth] * n_states[column] + state[depth]
            state[depth] += 1
            for word in range(len(own)):
                both = before[word] & own[word]
                rows[word] = both
                total += popcount(both)
            if total and depth < last:
                depth += 1
                state[depth], above[depth] = 0, cell
            elif total:
                cells[cell, 0] += total
                places[n_held] = cell
                n_held = (n_held + 1) % CELLS_AT_ONCE
                if not n_held:
                    _split_cells(
                        bitsets,
                        first_set,
                        n_states,
                        candidates,
                        words,
                        held,
                        places,
                        len(held),
                        cells,
                    )
        if n_held:
            _split_cells(
                bitsets, first_set, n_states, candidates, words, held, places, n_held, cells
            )


@lean_kernel
def finish_cells(
    n_states: Array, candidates: Array, cells: Array, contexts: Array
) -> tuple[int, int]:
    """Complete what `extend_by_bitsets` counted, and move the rows that occur to the top.

    A candidate's last state is what its others leave over. ``contexts`` starts as zeros and sums
    those rows over the child. Returns how many rows each array has left.
    """
    width = len(cells) // len(contexts)
    n_cells = n_contexts = 0
    for first in range(0, len(cells), width):
        before = n_cells
        for cell in range(first, first + width):
            line, slot = cells[cell], 1
            if not line[0]:
                continue
            for candidate in candidates:
                rest = line[0]
                for code in range(n_states[candidate] - 1):
                    rest -= line[slot + code]
                slot += n_states[candidate]
                line[slot - 1] = rest
            for slot in range(len(line)):
                cells[n_cells, slot] = line[slot]
                contexts[n_contexts, slot] += line[slot]
            n_cells += 1
        n_contexts += n_cells > before
    return n_cells, n_contexts


@lean_kernel
def extend_by_scatter(
    codes: Array, weights: Array, cell_of_row: Array, candidates: Array, slots: Array, cells: Array
) -> None:
    """Add each row's weight to ``cells[its cell, slots[candidate] + its state]``."""
    for place in range(len(candidates)):
        states, slot = codes[candidates[place]], np.uint64(slots[place])
        for row in range(len(weights)):
            cells[cell_of_row[row], slot + states[row]] += weights[row]


@lean_kernel
def sum_over_subsets(
    rows_by_state: Array,
    sorted_codes: Array,
    weights: Array,
    subsets: Array,
    pseudo_counts: Array,
    groups: Array,
    scratch: Array,
    counts: Array,
    sums: Array,
) -> None:
    """For each subset of columns, a bit mask, sum a function of the counts in its table.

    With a pseudo-count a that is log Γ(n + a) − log Γ(a), and with none it is n log n. A subset
    splits the groups of rows of the one without its lowest column, so rising masks share work.
    ``groups[depth, row]`` starts as zeros; ``scratch`` has two such rows, ``counts`` one.
    """
    n_columns, n_rows = rows_by_state.shape
    newest, stamps, held = scratch[0], scratch[1], 0
    for place in range(len(subsets)):
        subset, depth, n_groups = subsets[place], 0, 1
        for column in range(n_columns - 1, -1, -1):
            if not subset >> column & 1:
                continue
            depth += 1
            if subset >> column == held >> column and subset & ((1 << column) - 1):
                continue
            before, after, n_groups = groups[depth - 1], groups[depth], 0
            rows, codes = rows_by_state[column], sorted_codes[column]
            for row in range(n_rows):
                stamps[row] = 0
                counts[row] = 0.0
            for position in range(n_rows):
                row, stamp = rows[position], codes[position] + 1
                old = before[row]
                is_new = stamps[old] != stamp
                group = np.uint32(n_groups) if is_new else newest[old]
                stamps[old], newest[old], after[row] = stamp, group, group
                counts[group] += weights[row]
                n_groups += is_new
        held, prior, total = subset, pseudo_counts[place], 0.0
        of_none, of_one = (math.lgamma(prior), math.log(prior)) if prior else (0.0, 0.0)
        for group in range(n_groups):
            count = counts[group]
            if count == 1:
                total += of_one
            else:
                total += math.lgamma(count + prior) - of_none if prior else count * math.log(count)
        sums[place] = total


def _sum_by_group_in_numpy(terms: Array, groups: Array, sums: Array) -> None:
    np.add.at(sums, groups, terms)


@unless_small(lambda terms, *_: 2e-8 * terms.size, _sum_by_group_in_numpy)
@lean_kernel
def sum_by_group(terms: Array, groups: Array, sums: Array) -> None:
    """Add each row of ``terms`` to the row of ``sums`` for its group."""
    for row in range(len(groups)):
        own, total = terms[row], sums[groups[row]]
        for place in range(len(own)):
            total[place] += own[place]
