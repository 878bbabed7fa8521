"""Conditional probability tables: held in full, or as a trie of the configurations seen."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.variables import DiscreteVariable
from bnlab.distributions.base import Columns, Distribution, check_table_size
from bnlab.distributions.categorical import Categorical, checked_cpt, full_counts, observed_cells
from bnlab.distributions.fractions import equations, fractions, m_prior
from bnlab.distributions.labelled import typed_array
from bnlab.distributions.smoothing import (
    Backoff,
    ContextTree,
    Smoothing,
    back_off,
    backed_off_table,
    proportions,
    pseudo_counts_of,
    smoothed,
)
from bnlab.distributions.stored import Stored, statistic_record
from bnlab.elimination.factors import Trie
from bnlab.elimination.normalising import safe_log
from bnlab.registry import register
from bnlab.statistics.counts import Axes, Counts, SparseCounts, slot_shape
from bnlab.statistics.families import Family
from bnlab.types import Array, Record

_MOST_WORKED_CELLS = 2_000  # Far more than is printed.


@register("table")
class DenseTable(Categorical):
    """A full table. Where that would be too large, `estimate` and `read` give a `SparseTable`."""

    @classmethod
    def typed(
        cls, node: DiscreteVariable, parents: Sequence[DiscreteVariable], values: Any
    ) -> DenseTable:
        """A table given by hand or by a file: nested by parent, or a row for each configuration."""
        family = Family(node, tuple(parents), "table")
        check_table_size(family, node.n_states)
        table = typed_array(values, family.discrete, f"The table of {node.name!r}")
        cpt_rows = checked_cpt(node.name, table.reshape(-1, node.n_states), parents)
        return cls(family, cpt_rows.reshape(table.shape))

    @classmethod
    def estimate(cls, family: Family, counts: Any, smoothing: Smoothing) -> Categorical:
        if not family.is_dense_table and callable(smoothing):
            # A function may have its own CPT row for every context, seen or not.
            return cls(family, smoothed(full_counts(counts), smoothing, family.node))
        if not family.is_dense_table:
            return SparseTable.estimate(family, counts, smoothing)
        if isinstance(smoothing, Backoff):
            cpt_rows = backed_off_table(counts, smoothing)
        else:
            cpt_rows = smoothed(counts.observed, smoothing, family.node)
        return cls(family, cpt_rows, counts).smoothed_by(smoothing, cpt_rows.shape[-1])

    def dense(self) -> Array:
        return self.probabilities

    def reversed_with(self, child: DenseTable, family: Family) -> list[Distribution]:
        prior = self.probabilities[..., None, :]
        joint = prior * child.probabilities.swapaxes(-1, -2)
        marginal = joint.sum(axis=-1, keepdims=True)
        # Given a state that cannot occur, any row would do.
        posterior = np.divide(joint, marginal, prior + 0 * joint, where=marginal > 0)
        return [
            DenseTable(replace(child.family, parents=self.family.parents), marginal[..., 0]),
            DenseTable(family, posterior),
        ]

    def maximised(self, expected: Any, smoothing: Smoothing) -> Categorical:
        """A configuration that no row reaches keeps its last CPT row."""
        if callable(smoothing) or isinstance(smoothing, Backoff) or not self.family.is_dense_table:
            return self.estimate(self.family, expected, smoothing)
        pseudo_counts = pseudo_counts_of(smoothing, self.node.n_states, self.n_contexts, self.node)
        table = DenseTable(
            self.family, proportions(expected.observed + pseudo_counts, self.probabilities)
        )
        table.pseudo_total = float(pseudo_counts.sum())
        return table

    def summary(self) -> pd.DataFrame:
        """The counts beside the probabilities."""
        frame = self.to_frame()
        if self.statistic is None:
            return frame
        counts = pd.DataFrame(
            self.statistic.observed.reshape(frame.shape), frame.index, frame.columns
        )
        if not self.axes:
            return pd.DataFrame({"count": counts.iloc[0], "probability": frame.iloc[0]})
        if len(self.axes) == 1:
            return pd.concat([counts.T.add_prefix("count | "), frame.T.add_prefix("P | ")], axis=1)
        return pd.concat(
            [counts.add_prefix("count "), frame.rename(columns="P({})".format)], axis=1
        )

    def worked_summary(self) -> pd.DataFrame | None:
        """With several parents, the fractions take the place of the counts."""
        if self.statistic is None or self.probabilities.size > _MOST_WORKED_CELLS:
            return None
        states = range(self.node.n_states)
        worked = np.array([self._fractions(row, states) for row in range(self.n_contexts)], object)
        if not worked.any():
            return None
        by_column = worked.T if len(self.axes) > 1 else worked
        frame = self.summary()
        numbers = frame.iloc[:, -len(by_column) :].map("{:.4g}".format)
        for place, own in enumerate(by_column):
            numbers.isetitem(place, equations(own, numbers.iloc[:, place]))
        if len(self.axes) > 1:
            return numbers
        return pd.concat([frame.iloc[:, : -len(by_column)], numbers], axis=1)

    def workings(self, columns: Columns, size: int) -> list[tuple[str, float]]:
        if self.statistic is None:
            return []
        cells = zip(self.configurations(columns, size), columns[self.name], strict=True)
        cpt_rows = self.probabilities.reshape(-1, self.node.n_states)
        return [
            (self._fractions(row, [state])[0], float(safe_log(cpt_rows[row, state])))
            for row, state in cells
        ]

    @classmethod
    def read(cls, family: Family, stored: Stored) -> Categorical:
        if stored.part("contexts"):
            return SparseTable.read(family, stored)
        axes, counted = family.discrete, stored.part("statistic")
        shape = [axis.n_states for axis in axes]
        cpt_rows = stored.array("probabilities", math.prod(shape[:-1]), shape[-1])
        counts = counted and Counts(axes, counted.array("values", *slot_shape(axes)))
        return cls(family, checked_cpt(stored.node, cpt_rows, axes[:-1]).reshape(shape), counts)

    def _fractions(self, cpt_row: int, states: Iterable[int]) -> list[str]:
        place = np.unravel_index(cpt_row, self.probabilities.shape[:-1])
        counts, own = self.statistic.observed[place], self.probabilities[place]
        return fractions(counts, own, self.pseudo_total, states, is_m_estimate=self._is_m_estimate)

    @cached_property
    def _is_m_estimate(self) -> bool:
        """Whether all CPT rows lean on one prior, or back off by a fixed m."""
        if not (m := self.pseudo_total):
            return False
        priors = m_prior(self.statistic.observed, self.probabilities, m)
        priors = priors.reshape(-1, self.node.n_states)
        if priors.min() >= 0 and np.allclose(priors, priors[0], 0, 1e-7):
            return True
        return np.allclose(
            backed_off_table(self.statistic, Backoff(m)), self.probabilities, 1e-9, 0
        )


class SparseTable(Categorical):
    """A CPT row for each context seen. Any other takes that of its longest prefix that was."""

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
        cpt_rows = np.concatenate(by_length)
        if isinstance(smoothing, Backoff):
            cpt_rows = back_off(cpt_rows, tree, smoothing, node)
        else:
            n_contexts = int(np.prod([float(parent.n_states) for parent in parents]))
            cpt_rows[: tree.starts[-2]] = 0  # Only whole contexts have counts of their own.
            cpt_rows = proportions(
                cpt_rows + pseudo_counts_of(smoothing, node.n_states, n_contexts, node)
            )
        children = np.cumsum(np.append(1, np.bincount(tree.shorter[1:], minlength=len(cpt_rows))))
        table = cls(family, cpt_rows, Trie(children, tree.states), counts)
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
        (*parents, states), values = observed_cells(counts)
        cells = self._contexts(parents) * self.node.n_states + states
        return np.bincount(cells, values, self.probabilities.size).reshape(self.probabilities.shape)

    def with_probabilities(self, probabilities: Array) -> SparseTable:
        return SparseTable(self.family, probabilities, self.trie)

    def configurations(self, columns: Columns, size: int | tuple[int, ...]) -> Array:
        return np.broadcast_to(self._contexts([columns[axis.name] for axis in self.axes]), size)

    def summary(self) -> pd.DataFrame:
        """The cells that were seen."""
        if self.statistic is None:
            return self.to_frame()
        cells, counts = observed_cells(self.statistic)
        labels = [axis.labels for axis in self.family.discrete]
        probability = self.probabilities[self._contexts(list(cells[:-1])), cells[-1]]
        index = pd.MultiIndex(labels, cells, names=self.family.names)
        return pd.DataFrame({"count": counts, "probability": probability}, index)

    def workings(self, columns: Columns, size: int) -> list[tuple[str, float]]:
        if self.statistic is None:
            return []
        (cells, values), worked = observed_cells(self.statistic), []
        for row, context in enumerate(self.configurations(columns, size)):
            *given, state = (columns[name][row] for name in self.family.names)
            own, cpt_row = np.equal(cells[:-1].T, given).all(axis=1), self.probabilities[context]
            counts = np.bincount(cells[-1, own], values[own], self.node.n_states)
            (working,) = fractions(counts, cpt_row, self.pseudo_total, [state])
            worked.append((working, float(safe_log(cpt_row[state]))))
        return worked

    def record(self) -> Record:
        return {**super().record(), "contexts": statistic_record(self.trie)}

    @classmethod
    def read(cls, family: Family, stored: Stored) -> SparseTable:
        contexts, axes = Stored(stored.record["contexts"], stored.node), family.discrete
        states = contexts.array("states", -1, least=0).astype(np.int64)
        children = contexts.array("children", len(states) + 1, least=1, most=len(states))
        ends = children[0] == 1 and children[-1] == len(states)
        stored.require(ends and (np.diff(children) >= 0).all(), "contexts")
        cpt_rows = stored.array("probabilities", len(states), axes[-1].n_states)
        counted = stored.part("statistic")
        counts = counted and read_sparse_counts(counted, axes)
        trie = Trie(children.astype(np.int64), states)
        return cls(family, checked_cpt(stored.node, cpt_rows), trie, counts)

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
