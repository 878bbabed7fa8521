"""Least-squares fits for structure search: a numeric child, with each candidate parent added."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from bnlab.data.dataset import Dataset
from bnlab.kernels.extensions import sum_by_group
from bnlab.kernels.threads import one_blas_thread
from bnlab.statistics.counts import group_rows
from bnlab.types import Array

NO_SPREAD = 1e-11  # Of a standardised column's variance: any less is rounding error.

_CACHED_BYTES = 2**27


class Fits(NamedTuple):
    """Each group's weight of rows and residual sum of squares. The first axis is the group.

    ``starts`` says where the groups of each family begin on that axis.
    """

    weight: Array
    residual: Array
    starts: Array


class RegressionCounter:
    """Sums of products of the standardised numeric columns of a table with no missing value.

    A group is a configuration of discrete parents that occurs. Numeric columns are numbered in
    the order of ``data.numbers``, and discrete ones as in ``data.codes``.
    """

    def __init__(self, data: Dataset) -> None:
        self._codes, self._n_states = data.codes, data.slots - 1
        self._weights = data.row_weights
        values = np.array([column - column[0] for column in data.numbers.values()])
        values -= np.average(values, axis=1, weights=data.weights)[:, None]
        self.deviations = np.sqrt(np.average(values**2, axis=1, weights=data.weights))
        values /= np.where(self.deviations > 0, self.deviations, 1)[:, None]
        self._values = np.vstack([values, np.ones(data.n_rows)])  # Column -1 is the intercept's.
        kept = max(_CACHED_BYTES // (16 * data.n_rows), 1)
        self._groups = lru_cache(kept)(self._find_groups)
        self._products = lru_cache(max(_CACHED_BYTES // (512 * len(self._values)), 1))(self._sum)

    @cached_property
    def correlations(self) -> Array:
        """Of each pair of columns. A constant column has zeros."""
        return np.asarray(self._gram[:-1, :-1] / self._weights.sum())

    @cached_property
    def scatter(self) -> Array:
        """The sums of products about the means, in the columns' own units."""
        return np.asarray(self._gram[:-1, :-1] * np.outer(self.deviations, self.deviations))

    @cached_property
    def _gram(self) -> Array:
        rooted = self._values * np.sqrt(self._weights)
        with one_blas_thread():
            return np.asarray(rooted @ rooted.T)

    def with_numeric(
        self, child: int, given: tuple[int, ...], inputs: Sequence[int], candidates: Array
    ) -> Fits:
        """The family as it stands, and then with each numeric candidate as one more input."""
        columns = [-1, *inputs, child]
        products = np.stack([self._products(given, column) for column in columns], axis=1)
        weight = products[:, 0, -1:].copy()
        squares = self._products(given, None).copy()
        for place, column in enumerate(columns[:-1]):
            row = products[:, place].copy()
            slopes = _ratio(row, row[:, [column]], weight)
            squares -= row * slopes
            products -= row[:, columns, None] * slopes[:, None, :]
        alone, shared = squares[:, [child]], products[:, -1, candidates]
        explained = shared * _ratio(shared, squares[:, candidates], weight)
        residual = np.hstack([alone, alone - explained])
        return Fits(np.broadcast_to(weight, residual.shape), residual, np.zeros(1, np.int64))

    def with_discrete(
        self, child: int, given: tuple[int, ...], inputs: Sequence[int], candidates: Array
    ) -> Fits:
        """The groups that each discrete candidate makes, in turn."""
        values = self._values[[-1, *inputs, child]]
        first, second = np.triu_indices(len(values))
        terms = np.ascontiguousarray((values[first] * values[second] * self._weights).T)
        sums = []
        for candidate in candidates.tolist():
            groups = self._groups(tuple(sorted((*given, candidate))))
            sums.append(np.zeros((groups.max() + 1, len(first))))
            sum_by_group(terms, groups, sums[-1])
        lengths = np.array(list(map(len, sums)))
        products = np.empty((len(values), len(values), lengths.sum()))
        products[first, second] = products[second, first] = np.vstack(sums).T
        weight = products[0, 0].copy()
        while len(products) > 1:
            slopes = _ratio(products[0, 1:], products[0, 0], weight)
            products = products[1:, 1:] - products[1:, :1] * slopes
        return Fits(weight, products[0, 0], lengths.cumsum() - lengths)

    def _find_groups(self, given: tuple[int, ...]) -> Array:
        return group_rows(self._codes, self._n_states, given)[1]

    def _sum(self, given: tuple[int, ...], column: int | None) -> Array:
        """By group, each column's products with one column, or with itself."""
        if not given:
            return np.asarray(
                (self._gram.diagonal() if column is None else self._gram[column])[None]
            )
        groups, rows = self._groups(given), self._rows
        terms = rows * (rows if column is None else rows[:, [column]])
        sums = np.zeros((groups.max() + 1, rows.shape[1]))
        sum_by_group(terms, groups, sums)
        return sums

    @cached_property
    def _rows(self) -> Array:
        """``[row, column]``, each times the root of its weight."""
        return np.ascontiguousarray((self._values * np.sqrt(self._weights)).T)


def _ratio(products: Array, squares: Array, weight: Array) -> Array:
    """Slopes on an input, or zero where the earlier inputs leave it no spread."""
    return np.asarray(products / np.where(squares > NO_SPREAD * weight, squares, np.inf))
