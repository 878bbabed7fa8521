"""A table too large to hold in full, as a trie of the contexts that were seen."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bnlab.distributions.backing_off import ContextTree, back_off
from bnlab.distributions.base import (
    Columns,
    Distribution,
    check_table_size,
)
from bnlab.distributions.categorical import Categorical, cells_without_holes, checked_lines
from bnlab.distributions.smoothing import (
    Backoff,
    Smoothing,
    imaginary_counts,
    proportions,
)
from bnlab.distributions.stored import Record, Stored, statistic_record
from bnlab.elimination.factors import Trie
from bnlab.kernels.compiler import Array
from bnlab.statistics.counts import (
    Axes,
    SparseCounts,
    slot_shape,
)
from bnlab.statistics.families import Family


class SparseTable(Categorical):
    """A line for each context seen. Any other takes the line of its longest beginning that was."""

    trie: Trie

    def __init__(
        self, family: Family, probabilities: Array, trie: Trie, counts: SparseCounts | None = None
    ) -> None:
        super().__init__(family, probabilities, counts)
        self.trie = trie

    @classmethod
    def estimate(cls, family: Family, counts: SparseCounts, smoothing: Smoothing) -> Categorical:
        *parents, node = counts.axes
        live = np.flatnonzero((counts.cells[-1] < node.n_states) & (counts.values > 0))
        context = np.zeros(len(live), np.int64)

        def count_by_context(size: int) -> Array:
            check_table_size(Family(node, (), "table"), size * node.n_states)
            cells = context * node.n_states + counts.cells[-1, live]
            totals = np.bincount(cells, counts.values[live], size * node.n_states)
            return totals.reshape(size, node.n_states)

        by_length, all_keys = [count_by_context(1)], []
        for depth, parent in enumerate(parents):
            observed = counts.cells[depth, live] < parent.n_states
            live = live[observed]
            keys = context[observed] * parent.n_states + counts.cells[depth, live]
            keys, context = np.unique(keys, return_inverse=True)
            all_keys.append(keys)
            by_length.append(count_by_context(len(keys)))
        tree = ContextTree.of(all_keys, [parent.n_states for parent in parents])
        lines = np.concatenate(by_length)
        if isinstance(smoothing, Backoff):
            lines = back_off(lines, tree, smoothing, node)
        else:
            n_contexts = int(np.prod([float(parent.n_states) for parent in parents]))
            lines[: tree.starts[-2]] = 0  # Only whole contexts have counts of their own.
            lines = proportions(
                lines + imaginary_counts(smoothing, node.n_states, n_contexts, node)
            )
        children = np.cumsum(np.append(1, np.bincount(tree.shorter[1:], minlength=len(lines))))
        table = cls(family, lines, Trie(children, tree.states), counts)
        return table.smoothed_by(smoothing, node.n_states)

    def maximised(self, expected: SparseCounts, smoothing: Smoothing) -> Distribution:
        return self.family.kind.estimate(self.family, expected, smoothing)

    def dense(self) -> Array:
        check_table_size(
            self.family, self.node.n_states, "It is stored sparsely; query it instead."
        )
        shape = [axis.n_states for axis in self.axes]
        return np.asarray(self.probabilities[self._contexts(np.indices(shape, sparse=True))])

    def by_cell(self, counts: SparseCounts) -> Array:
        (*parents, states), values = cells_without_holes(counts)
        cells = self._contexts(parents) * self.node.n_states + states
        return np.bincount(cells, values, self.probabilities.size).reshape(self.probabilities.shape)

    def with_probabilities(self, probabilities: Array) -> SparseTable:
        return SparseTable(self.family, probabilities, self.trie)

    def lines(self, columns: Columns, size: int) -> Array:
        return np.broadcast_to(self._contexts([columns[axis.name] for axis in self.axes]), size)

    def summary(self) -> pd.DataFrame:
        """The cells that were seen."""
        if self.statistic is None:
            return self.to_frame()
        cells, counts = cells_without_holes(self.statistic)
        labels = [axis.labels for axis in self.family.discrete]
        probability = self.probabilities[self._contexts(list(cells[:-1])), cells[-1]]
        index = pd.MultiIndex(labels, cells, names=self.family.names)
        return pd.DataFrame({"count": counts, "probability": probability}, index)

    def record(self) -> Record:
        return {**super().record(), "contexts": statistic_record(self.trie)}

    @classmethod
    def read(cls, family: Family, stored: Stored) -> SparseTable:
        contexts, axes = Stored(stored.record["contexts"], stored.node), family.discrete
        states = contexts.array("states", -1, least=0).astype(np.int64)
        children = contexts.array("children", len(states) + 1, least=1, most=len(states))
        ends = children[0] == 1 and children[-1] == len(states)
        stored.require(ends and (np.diff(children) >= 0).all(), "contexts")
        lines = stored.array("probabilities", len(states), axes[-1].n_states)
        counted = stored.part("statistic")
        counts = counted and read_sparse_counts(counted, axes)
        trie = Trie(children.astype(np.int64), states)
        return cls(family, checked_lines(stored.node, lines), trie, counts)

    def _contexts(self, parent_states: Sequence[Array]) -> Array:
        width = max((axis.n_states for axis in self.axes), default=1)
        shorter = np.repeat(np.arange(len(self.trie.states)), np.diff(self.trie.children))
        # Numbered breadth first, the contexts are sorted by (shorter context, state).
        keys = np.append(shorter * width + self.trie.states[1:], -1)
        context, matched = np.zeros((), np.int64), np.ones((), bool)
        for states in parent_states:
            wanted = context * width + states
            place = np.searchsorted(keys[:-1], wanted)
            matched = matched & (keys[place] == wanted)
            context = np.where(matched, place + 1, context)
        return context


def read_sparse_counts(stored: Stored, axes: Axes) -> SparseCounts:
    values = stored.array("values", -1)
    cells = stored.array("cells", len(axes), len(values), least=0)
    stored.require((slot_shape(axes) > cells.T).all(), "cells")
    return SparseCounts(axes, cells.astype(np.uint16), values)
