"""Counts for structure search: of a family with each candidate parent added, or of all subsets."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from bnlab.data.dataset import Dataset
from bnlab.kernels.codes import distinct_rows
from bnlab.kernels.extensions import (
    CELLS_AT_ONCE,
    WORDS_IN_CACHE,
    extend_by_bitsets,
    extend_by_scatter,
    finish_cells,
    sum_over_subsets,
)
from bnlab.kernels.independence import N_STATISTICS, count_claims
from bnlab.kernels.threads import blocks, in_threads
from bnlab.statistics.counts import group_rows
from bnlab.statistics.regressions import RegressionCounter
from bnlab.statistics.tallies import pack_bitsets
from bnlab.types import Array

NO_CANDIDATES = np.empty(0, np.int64)
MOST_CONTEXTS = 1e150  # Keeps penalties finite and pseudo-counts above zero.

_BATCH_CELLS = 2**21
_CACHED_CELLS = 2**24
_BITSET_CELLS = 768  # Of a family with a typical candidate. Beyond it a pass over the rows wins.
_BITSET_STATES = 64  # Bitsets of a column with more states would dwarf the column.

_SUBSETS_PER_BLOCK = 4096


class Extensions(NamedTuple):
    """The counts of several families of one child, side by side. Empty rows are left out.

    Column 0 counts the family as it stands. Family i + 1 has one more parent and a column for
    each of its states, from ``starts[i + 1]``. ``contexts`` is ``cells`` summed over the child.
    """

    cells: Array
    contexts: Array
    starts: Array
    widths: Array


class ExtensionCounter:
    """Counts families of the discrete columns of a table with no missing value."""

    def __init__(self, data: Dataset) -> None:
        self.data, self.total_weight = data, data.total_weight
        self.codes, self.n_states = data.codes, data.slots - 1
        self.weights = np.ones(data.n_rows) if data.weights is None else data.weights.copy()
        self._sizes: list[int] = self.n_states.tolist()
        # Bitsets cannot weigh rows, but a weight that all rows share is a mere factor.
        self._packed = (self.n_states <= _BITSET_STATES) & (np.ptp(self.weights) == 0)
        self._all_packed = bool(self._packed.all())
        self._bitset_cells = 0.0
        self._spare_states = lru_cache(_CACHED_CELLS // data.n_rows + 2)(self._count_spare_states)
        if self._packed.any():
            n_sets = self.n_states * self._packed
            self._bitsets, self._first_set = pack_bitsets(data, n_sets, slice(0, data.n_rows))
            self._bitset_cells = _BITSET_CELLS / max(self.n_states[self._packed].mean() - 1, 1)

    def n_contexts(self, parents: Sequence[int]) -> float:
        return min(math.prod([self._sizes[parent] for parent in parents], start=1.0), MOST_CONTEXTS)

    @cached_property
    def regressions(self) -> RegressionCounter:
        """The same service for the table's numeric columns."""
        return RegressionCounter(self.data)

    def count(
        self, child: int, parents: Sequence[int], candidates: Array
    ) -> Iterator[tuple[Array | slice, Extensions]]:
        """Yield batches of bounded size, each with the places in ``candidates`` that it covers."""
        family = [*parents, child]
        n_cells = math.prod([self._sizes[column] for column in family])
        left = None
        if n_cells <= self._bitset_cells and (self._all_packed or self._packed[family].all()):
            if self._all_packed:
                yield slice(None), self._by_bitsets(family, n_cells, candidates)
                return
            packed = self._packed[candidates]
            yield np.flatnonzero(packed), self._by_bitsets(family, n_cells, candidates[packed])
            left = np.flatnonzero(~packed)
            if not len(left):
                return
        left = np.arange(len(candidates)) if left is None else left
        yield from self._by_scatter(family, candidates, left)

    def freedom(self, one: int, other: int, given: tuple[int, ...]) -> float:
        """Degrees of freedom of a test of independence, over the states seen in each context."""
        return float(self._spare_states(one, given) @ self._spare_states(other, given))

    def _count_spare_states(self, column: int, given: tuple[int, ...]) -> Array:
        """By context that occurs: how many of the column's states do so too, less one."""
        _, counts = next(self.count(column, given, NO_CANDIDATES))
        # Contexts and cells are in one order, so running totals show where each context ends.
        cells, ends = counts.cells[:, 0], counts.contexts[:-1, 0].cumsum()
        return np.bincount(ends.searchsorted(cells.cumsum() - cells / 2), None, len(ends) + 1) - 1

    def _layout(self, candidates: Array) -> tuple[Array, Array, int]:
        widths = np.ones(len(candidates) + 1, np.int64)
        widths[1:] = self.n_states[candidates]
        ends = widths.cumsum()
        return ends - widths, widths, int(ends[-1])

    def _by_bitsets(self, family: list[int], n_cells: int, candidates: Array) -> Extensions:
        starts, widths, n_slots = self._layout(candidates)
        cells = np.zeros((n_cells, n_slots))
        contexts = np.zeros((n_cells // self._sizes[family[-1]], n_slots))
        depth = len(family) + CELLS_AT_ONCE
        extend_by_bitsets(
            self._bitsets,
            self._first_set,
            self.n_states,
            np.array(family),
            candidates,
            np.zeros((depth, WORDS_IN_CACHE), np.uint64),
            np.empty((3, depth), np.int64),
            cells,
        )
        n_cells, n_contexts = finish_cells(self.n_states, candidates, cells, contexts)
        cells, contexts = cells[:n_cells], contexts[:n_contexts]
        if self.weights[0] != 1:
            cells *= self.weights[0]
            contexts *= self.weights[0]
        return Extensions(cells, contexts, starts, widths)

    def _by_scatter(
        self, family: list[int], candidates: Array, left: Array
    ) -> Iterator[tuple[Array, Extensions]]:
        examples, cell_of_row = group_rows(self.codes, self.n_states, family)
        totals = np.bincount(cell_of_row, self.weights)
        above = self.codes[family[:-1]].take(examples, axis=1)
        first_cells = np.flatnonzero(np.append(True, (above[:, 1:] != above[:, :-1]).any(axis=0)))
        room = max(_BATCH_CELLS // len(totals), 2)
        is_wide = self.n_states[candidates[left]] > room
        narrow = left[~is_wide]
        batch_of = self.n_states[candidates[narrow]].cumsum() // room
        for places in np.split(narrow, np.flatnonzero(np.diff(batch_of)) + 1):
            starts, widths, n_slots = self._layout(candidates[places])
            cells = np.zeros((len(totals), n_slots))
            cells[:, 0] = totals
            if len(places):
                extend_by_scatter(
                    self.codes,
                    self.weights,
                    cell_of_row.view(np.uint64),
                    candidates[places],
                    starts[1:],
                    cells,
                )
            yield places, Extensions(cells, np.add.reduceat(cells, first_cells), starts, widths)
        for place in left[is_wide]:
            # Too many states for a column each: count that family on its own, in one column.
            candidate = int(candidates[place])
            _, alone = next(self._by_scatter([candidate, *family], NO_CANDIDATES, NO_CANDIDATES))
            cells, contexts = np.zeros((len(alone.cells), 2)), np.zeros((len(alone.contexts), 2))
            cells[: len(totals), 0] = totals
            contexts[: len(first_cells), 0] = np.add.reduceat(totals, first_cells)
            cells[:, 1:], contexts[:, 1:] = alone.cells, alone.contexts
            widths = np.array([1, self._sizes[candidate]])
            yield np.array([place]), Extensions(cells, contexts, np.arange(2), widths)


class ClaimCounter:
    """Counts for tests of independence between discrete columns, which may have missing values."""

    def __init__(self, data: Dataset) -> None:
        n_states, weights = data.slots - 1, data.row_weights.copy()
        n_codes = n_states + data.has_missing
        is_packed = data.weights is None and n_codes.max() <= _BITSET_STATES
        bitsets, first_set = pack_bitsets(data, n_codes * is_packed, slice(0, data.n_rows))
        self._table = data.codes, weights, bitsets, first_set, n_codes, n_states

    def statistics(self, claims: Array, *, with_means: bool) -> Array:
        """`count_claims`, with a row for each claim."""
        results = np.zeros((len(claims), N_STATISTICS))
        count_claims(*self._table, np.ascontiguousarray(claims), with_means, results)
        return results


class SubsetCounter:
    """Holds the distinct rows of a table with no missing value, sorted by each column in turn."""

    def __init__(self, data: Dataset) -> None:
        examples, place_of_row = distinct_rows(data.codes, data.n_rows)
        codes = data.codes[:, examples]
        self.n_distinct = len(examples)
        self._weights = np.bincount(place_of_row, data.weights).astype(np.float64)
        self._rows = np.argsort(codes, axis=1, kind="stable").astype(np.uint32, order="C")
        self._codes = np.sort(codes, axis=1).astype(np.uint32, order="C")

    def sums(self, subsets: Array, pseudo_counts: Array) -> Array:
        """`sum_over_subsets` for rising bit masks of columns, none of them empty."""
        sums, n_rows = np.empty(len(subsets)), self.n_distinct
        in_threads(
            lambda block: sum_over_subsets(
                self._rows,
                self._codes,
                self._weights,
                subsets[block],
                pseudo_counts[block],
                np.zeros((len(self._rows) + 1, n_rows), np.uint32),
                np.empty((2, n_rows), np.uint32),
                np.empty(n_rows),
                sums[block],
            ),
            blocks(len(subsets), _SUBSETS_PER_BLOCK),
        )
        return sums
