"""The short way to a new kind of discrete node: two formulas."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from bnlab.distributions.base import Distribution
from bnlab.distributions.categorical import Categorical, checked_lines
from bnlab.distributions.smoothing import Smoothing
from bnlab.distributions.stored import Record, Stored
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
        return self.estimate(self.family, expected, smoothing)

    @property
    def support(self) -> Array:
        return np.zeros(0)

    def log_prior(self, smoothing: Smoothing) -> float:
        return 0.0

    def remembered_statistic(self) -> Any:
        return self.statistic

    def reordered(self, family: Family) -> Distribution:
        node: Any = super().reordered(family)
        node._n_parameters = self._n_parameters
        return node  # type: ignore[no-any-return]

    @property
    def n_parameters(self) -> int:
        return self._n_parameters

    def record(self) -> Record:
        return {**super().record(), "n_parameters": [self._n_parameters]}

    @classmethod
    def read(cls, family: Family, stored: Stored) -> Categorical:
        table = DenseTable.read(family, stored)
        node = cls(family, table.probabilities, table.statistic)
        node._n_parameters = int(stored.array("n_parameters", least=0))
        return node
