"""Counts of states and of words. Each axis ends with a slot for "missing", for exact marginals."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bnlab.data.dataset import Dataset
from bnlab.data.variables import DiscreteVariable, TextVariable
from bnlab.kernels.codes import distinct_rows
from bnlab.kernels.words import count_words
from bnlab.statistics.tallies import count_flat, padded, table_starts
from bnlab.types import Array

Axes = tuple[DiscreteVariable, ...]


@dataclass(frozen=True, eq=False)
class Counts:
    """A full table of counts, an axis a variable."""

    axes: Axes
    values: Array

    @property
    def observed(self) -> Array:
        """The counts of rows with no missing value in the family."""
        return np.asarray(self.values[(slice(-1),) * len(self.axes)])

    def __add__(self, other: Counts) -> Counts:
        return Counts(self.axes, self.values + other.values)

    def __sub__(self, other: Counts) -> Counts:
        return Counts(self.axes, self.values - other.values)

    def marginal(self, names: Sequence[str]) -> Counts:
        """The counts over some of the variables, in the order given."""
        kept = list(map([axis.name for axis in self.axes].index, names))
        values = np.einsum(self.values, range(len(self.axes)), kept)
        return Counts(tuple(map(self.axes.__getitem__, kept)), values)

    def information(self) -> float:
        """The mutual information of a table's two variables, in nats."""
        joint = self.observed / (self.observed.sum() or 1)
        return max(float(information_terms(joint).sum()), 0)

    def sparse(self) -> SparseCounts:
        return SparseCounts(self.axes, np.argwhere(self.values).T, self.values[self.values != 0])


@dataclass(frozen=True, eq=False)
class SparseCounts:
    """Only the cells that occur: ``cells[axis, cell]`` in sorted order, and their counts."""

    axes: Axes
    cells: Array
    values: Array

    @classmethod
    def of(cls, axes: Axes, cells: Array, weights: Array | None) -> SparseCounts:
        positions, inverse = distinct_rows(cells, cells.shape[1])
        totals = np.bincount(inverse, weights, len(positions)).astype(np.float64)
        return cls(axes, cells[:, positions].astype(np.uint16), totals)

    def __add__(self, other: SparseCounts) -> SparseCounts:
        cells = np.concatenate([self.cells, other.cells], axis=1)
        return SparseCounts.of(self.axes, cells, np.concatenate([self.values, other.values]))

    def __sub__(self, other: SparseCounts) -> SparseCounts:
        return self + SparseCounts(other.axes, other.cells, -other.values)


def count_tables(data: Dataset, families: Sequence[Sequence[str]]) -> list[Counts]:
    """The full table of each family of discrete variables."""
    columns = padded([[data.column[name] for name in family] for family in families])
    counts, starts = count_flat(data, columns), table_starts(data.slots, columns).tolist()
    tables = []
    for place, family in enumerate(families):
        axes = tuple(data.discrete[data.column[name]] for name in family)
        values = counts[starts[place] : starts[place + 1]]
        tables.append(Counts(axes, values.reshape(slot_shape(axes))))
    return tables


def count_sparse(data: Dataset, family: Sequence[str]) -> SparseCounts:
    columns = [data.column[name] for name in family]
    axes = tuple(data.discrete[column] for column in columns)
    return SparseCounts.of(axes, data.codes[columns], data.weights)


def information_terms(joint: Array, first: Array | None = None) -> Array:
    """For each column of a joint distribution, its term of the mutual information, in nats.

    ``first`` is the marginal over the first axis, where the columns do not sum to it.
    """
    apart = np.outer(joint.sum(axis=1) if first is None else first, joint.sum(axis=0))
    ratios = np.divide(joint, apart, np.ones_like(joint), where=(joint > 0) & (apart > 0))
    return np.asarray((joint * np.log(ratios)).sum(axis=0))


def slot_shape(axes: Sequence[DiscreteVariable]) -> tuple[int, ...]:
    return tuple([len(axis.states) + 1 for axis in axes])


def configurations(data: Dataset, axes: Axes) -> Array:
    """Each row's cell in a flattened table over ``axes``, the slots for "missing" included."""
    if len(axes) == 1:
        return data.states(axes[0].name)
    cells = np.zeros(data.n_rows, np.int64)
    for axis in axes:
        cells = cells * (axis.n_states + 1) + data.states(axis.name)
    return cells


@dataclass(frozen=True, eq=False)
class WordCounts:
    """``counts[slot, word]`` and ``documents[slot]``, over the flattened slots of ``axes``."""

    axes: Axes
    variable: TextVariable
    counts: Array
    documents: Array

    def __add__(self, other: WordCounts) -> WordCounts:
        counts, documents = self.counts + other.counts, self.documents + other.documents
        return WordCounts(self.axes, self.variable, counts, documents)


def take_word_counts(data: Dataset, axes: Axes, variable: TextVariable, once: bool) -> WordCounts:
    """With ``once``, a word counts once a document however often it is repeated."""
    words, n_groups = data.words[variable.name], math.prod(slot_shape(axes))
    groups = configurations(data, axes).astype(np.int64)
    weights = words.present * (1.0 if data.weights is None else data.weights)
    matrix = words.occurrences() if once else words.counts
    counts = np.zeros((n_groups, len(variable.vocabulary)))
    count_words(matrix.indptr, matrix.indices, matrix.data, groups, weights, counts)
    return WordCounts(axes, variable, counts, np.bincount(groups, weights, n_groups))


def group_rows(codes: Array, n_states: Array, columns: Sequence[int]) -> tuple[Array, Array]:
    """An example row of each configuration that occurs, in order, and every row's place in it."""
    n_rows = codes.shape[1]
    if math.prod(n_states[list(columns)].tolist()) > 4 * n_rows:
        return distinct_rows((codes[column] for column in columns), n_rows)
    # Few enough configurations to tick off in a list, which saves sorting the rows.
    keys = np.zeros(n_rows, np.int64)
    for column in columns:
        keys *= n_states[column]
        keys += codes[column]
    example = np.full(keys.max() + 1, -1)
    example[keys] = np.arange(n_rows)
    return example[example >= 0], (np.cumsum(example >= 0) - 1)[keys]
