"""The short way to a new kind of discrete node: two formulas."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from bnlab.distributions.base import Distribution
from bnlab.distributions.categorical import Categorical, checked_lines
from bnlab.distributions.reparenting import places_in
from bnlab.distributions.smoothing import Smoothing
from bnlab.distributions.stored import Record, Stored, flat_list
from bnlab.distributions.tables import DenseTable
from bnlab.errors import BnlabError
from bnlab.kernels.compiler import Array
from bnlab.statistics.counts import Counts
from bnlab.statistics.families import DENSE_SLOTS, Family


class DiscreteNode(DenseTable):
    """A kind of node with states, whose table follows from a few parameters.

    Subclass it, write the two static methods below and `register` it. Its name is then a choice
    in ``kinds=``, and it fits, streams, runs in EM and saves. ``smoothing`` does not touch it.
    """

    _n_parameters = 0
    _cells: Array | None = None  # Once states are reordered: where the formulas have each cell.

    @staticmethod
    @abstractmethod
    def fit(counts: Array) -> Mapping[str, Any]:
        """The parameters by name, from counts with an axis for each parent and then the node."""

    @staticmethod
    @abstractmethod
    def table(shape: tuple[int, ...], **parameters: Any) -> Array:
        """The probabilities, in the counts' ``shape`` or one that broadcasts to it."""

    @classmethod
    def check(cls, family: Family, smoothing: Smoothing) -> None:
        if not family.is_dense_table:
            raise BnlabError(
                f"The form {family.form!r} is fitted from a full table, and that of "
                f"{family.node.name!r} passes the limit of {DENSE_SLOTS:,} cells."
            )

    @classmethod
    def estimate(cls, family: Family, counts: Counts, smoothing: Smoothing) -> DiscreteNode:
        shape, parameters = counts.observed.shape, cls.fit(counts.observed.copy())
        lines = np.broadcast_to(cls.table(shape, **parameters), shape).reshape(-1, shape[-1])
        table = checked_lines(family.node.name, lines, family.discrete_parents)
        node = cls(family, table.reshape(shape), counts)
        node._n_parameters = sum(map(np.size, parameters.values()))
        return node

    def maximised(self, expected: Counts, smoothing: Smoothing) -> DiscreteNode:
        if self._cells is None:
            return self.estimate(self.family, expected, smoothing)
        observed = expected.observed
        as_fitted = observed.ravel()[self._cells.argsort(axis=None)].reshape(observed.shape)
        counts: Any = self.expected([as_fitted])
        fitted = self.estimate(self.family, counts, smoothing)
        node = type(self)(self.family, fitted.probabilities.take(self._cells), expected)
        node._n_parameters, node._cells = fitted._n_parameters, self._cells
        return node

    @property
    def support(self) -> Array:
        return np.zeros(0)

    def log_prior(self, smoothing: Smoothing) -> float:
        return 0.0

    def remembered_statistic(self) -> Any:
        return self.statistic

    def reordered(self, family: Family) -> Distribution:
        node: Any = super().reordered(family)
        shape = self.probabilities.shape
        cells = np.arange(math.prod(shape)).reshape(shape) if self._cells is None else self._cells
        node._n_parameters = self._n_parameters
        node._cells = cells[np.ix_(*map(places_in, self.family.discrete, family.discrete))]
        return node  # type: ignore[no-any-return]

    @property
    def n_parameters(self) -> int:
        return self._n_parameters

    def record(self) -> Record:
        record = {**super().record(), "n_parameters": [self._n_parameters]}
        return record if self._cells is None else record | {"cells": flat_list(self._cells)}

    @classmethod
    def read(cls, family: Family, stored: Stored) -> Categorical:
        table = DenseTable.read(family, stored)
        node = cls(family, table.probabilities, table.statistic)
        node._n_parameters = int(stored.array("n_parameters", least=0))
        if stored.part("cells"):
            cells = stored.array("cells", *table.probabilities.shape)
            stored.require((np.sort(cells, axis=None) == np.arange(cells.size)).all(), "cells")
            node._cells = cells.astype(np.int64)
        return node
