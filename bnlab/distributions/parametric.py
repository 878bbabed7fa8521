"""The short way to a new kind of node: five formulas for a number, or two for states."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.dataset import Dataset
from bnlab.distributions.base import Columns, Distribution, context_index, places_in
from bnlab.distributions.categorical import Categorical, checked_cpt
from bnlab.distributions.density import Density
from bnlab.distributions.labelled import typed_parameters
from bnlab.distributions.smoothing import Smoothing
from bnlab.distributions.stored import Stored, flat_list
from bnlab.distributions.tables import DenseTable
from bnlab.errors import BnlabError
from bnlab.statistics.counts import Axes, Counts, configurations, slot_shape
from bnlab.statistics.families import DENSE_SLOTS, Family, spread_slots
from bnlab.statistics.moments import observed_slots
from bnlab.types import Array, Record

_DRAWS = 1024

_QUANTILES = np.linspace(0, 1, 17)
_OUTWARDS = 4.0 ** np.arange(-10, 16)  # In spans of the draws: the breaks beyond them.
_COUNT_SPANS = 8  # How far beyond the draws counts are summed.


@dataclass(frozen=True, eq=False)
class Sums:
    """``totals[slot]``: the weight of rows, and then the sum of each term over them."""

    axes: Axes
    totals: Array

    def __add__(self, other: Sums) -> Sums:
        return Sums(self.axes, self.totals + other.totals)


class NumericNode(Density):
    """A kind of node for numbers, written as five formulas.

    Subclass it, write the five static methods and `register` it. Its name is then a choice of
    ``numeric=``, and it fits, streams, runs in EM, predicts with missing values, samples and saves.
    It has its own parameters for each configuration of its parents, which are discrete.
    """

    is_gaussian_mixture = False

    def __init__(
        self, family: Family, parameters: Mapping[str, Any], sums: Sums | None = None
    ) -> None:
        super().__init__(family, sums)
        self.parameters = {
            name: np.broadcast_to(np.asarray(value, float), self.n_contexts)
            for name, value in parameters.items()
        }
        if not np.isfinite(list(self.parameters.values())).all():
            raise BnlabError(
                f"The form {family.form!r} gives {self.name!r} a parameter that is not finite. "
                "Check that the column's values suit it."
            )

    @staticmethod
    @abstractmethod
    def terms(values: Array) -> Sequence[Array]:
        """Give the sufficient statistics, which bnlab sums over the rows.

        Parameters
        ----------
        values : ndarray
            The column's known values.

        Returns
        -------
        list of ndarray
            Each has a term for each value.
        """

    @staticmethod
    @abstractmethod
    def fit(rows: Array, *sums: Array) -> Mapping[str, Array]:
        """Estimate the parameters.

        Parameters
        ----------
        rows : ndarray
            The weight of the rows in each configuration of the parents.
        *sums : ndarray
            The sum of each of the `terms`, likewise.

        Returns
        -------
        dict of ndarray
            The parameters, by name.
        """

    @staticmethod
    @abstractmethod
    def log_density(values: Array, **parameters: Array) -> Array:
        """Compute the log density, or the log probability of a count.

        Parameters
        ----------
        values : ndarray
            Where to compute it.
        **parameters : ndarray
            By name, as arrays that broadcast.

        Returns
        -------
        ndarray
            In the shape to which they all broadcast.
        """

    @staticmethod
    @abstractmethod
    def random(rng: np.random.Generator, **parameters: Array) -> Array:
        """Draw random values.

        Parameters
        ----------
        rng : numpy.random.Generator
            The source of randomness.
        **parameters : ndarray
            By name, as arrays that broadcast.

        Returns
        -------
        ndarray
            One value for each entry of the parameters.
        """

    @staticmethod
    @abstractmethod
    def mean_and_variance(**parameters: Array) -> tuple[Array, Array]:
        """Compute the mean and the variance.

        Parameters
        ----------
        **parameters : ndarray
            By name, as arrays that broadcast.

        Returns
        -------
        tuple of ndarray
            Both, for each entry of the parameters.
        """

    @classmethod
    def take_statistic(cls, data: Dataset, family: Family) -> Sums:
        axes, values = family.discrete_parents, data.numbers[family.node.name]
        present = ~np.isnan(values)
        slots, n_slots = configurations(data, axes)[present], math.prod(slot_shape(axes))
        weights = np.ones(len(slots)) if data.weights is None else data.weights[present]
        try:
            terms = (np.ones(len(slots)), *cls.terms(values[present]))
        except ValueError as error:
            raise BnlabError(
                f"Column {family.node.name!r} is not {family.form}: {error}"
            ) from error
        return Sums(
            axes, np.column_stack([np.bincount(slots, t * weights, n_slots) for t in terms])
        )

    @classmethod
    def widened(cls, statistic: Sums, family: Family) -> Sums:
        axes = family.discrete_parents
        return Sums(axes, spread_slots(statistic.axes, axes, statistic.totals))

    @classmethod
    def estimate(cls, family: Family, statistic: Sums, smoothing: Smoothing) -> NumericNode:
        """A configuration with no rows takes the whole column's, or else one row of the value 1."""
        whole = statistic.totals.sum(axis=0)
        if not whole[0]:
            whole = np.concatenate([[1], *cls.terms(np.ones(1))])
        totals = statistic.totals[observed_slots(statistic.axes)]
        return cls(family, cls.fit(*np.where(totals[:, :1] > 0, totals, whole).T), statistic)

    def add_log_likelihood(self, data: Dataset, rows: slice, total: Array) -> None:
        values = data.numbers[self.name][rows]
        present = ~np.isnan(values)
        total[:, present] += self.log_density_at(values[present])

    def _log_densities(self, data: Dataset) -> Array:
        """Of each row, given its own parents. No value is missing."""
        states = {axis.name: data.states(axis.name) for axis in self.axes}
        own = self._parameters_at(self.configurations(states, data.n_rows))
        return self.log_density(data.numbers[self.name], **own)

    def log_density_at(self, numbers: Array, configurations: Array | slice = np.s_[:]) -> Array:
        """``[configuration, number]``."""
        found = self.log_density(numbers, **self._parameters_at((configurations, None)))
        if not (found < np.inf).all():
            raise BnlabError(
                f"The form {self.family.form!r} gives {self.name!r} no density at "
                f"{numbers[np.argmin((found < np.inf).all(axis=0))]:g}. Correct that value."
            )
        return found

    def cdf_at(self, numbers: Array, configurations: Array) -> Array:
        """``[configuration, number]``, by summing or integrating the density."""
        return np.array(
            [
                self._cdf(numbers, self._parameters_at(configuration))
                for configuration in configurations
            ]
        )

    def _cdf(self, numbers: Array, parameters: Mapping[str, Array]) -> Array:
        def density(values: Any) -> Array:
            with np.errstate(all="ignore"):  # A formula may fail outside its support.
                found = np.exp(self.log_density(np.atleast_1d(values), **parameters))
            return np.nan_to_num(found, posinf=0)

        each = {name: np.full(_DRAWS, value) for name, value in parameters.items()}
        return numerical_cdf(density, self.random(np.random.default_rng(0), **each), numbers)

    def moments(self) -> tuple[Array, Array]:
        return self.mean_and_variance(**self.parameters)

    def sample(self, columns: Columns, size: int, rng: np.random.Generator) -> Array:
        return np.asarray(
            self.random(rng, **self._parameters_at(self.configurations(columns, size)))
        )

    def mapped(self, family: Family, move: Callable[[Array], Array]) -> NumericNode:
        return type(self)(family, {name: move(values) for name, values in self.parameters.items()})

    def with_parameters(self, values: Any) -> NumericNode:
        array = typed_parameters(values, self.axes, self.parameters, self.name)
        return type(self)(self.family, dict(zip(self.parameters, array.T, strict=True)))

    @property
    def n_parameters(self) -> int:
        return self.n_contexts * len(self.parameters)

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.parameters, context_index(self.axes))

    def record(self) -> Record:
        parameters = {name: flat_list(values) for name, values in self.parameters.items()}
        return {"parameters": parameters, **super().record()}

    @classmethod
    def read(cls, family: Family, stored: Stored) -> NumericNode:
        own, counted = Stored(stored.record["parameters"], stored.node), stored.part("statistic")
        axes = family.discrete_parents
        sums = counted and Sums(axes, counted.array("totals", math.prod(slot_shape(axes)), -1))
        return cls(family, {name: own.array(name, -1) for name in own.record}, sums)

    def _parameters_at(self, index: Any) -> dict[str, Array]:
        return {name: values[index] for name, values in self.parameters.items()}


class DiscreteNode(DenseTable):
    """A kind of node with states, whose table follows from a few parameters.

    Subclass it, write the two static methods and `register` it. Its name is then a choice in
    ``kinds=``, and it fits, streams, runs in EM and saves. ``smoothing`` does not touch it.
    """

    _n_parameters = 0
    _cells: Array | None = None  # Once states are reordered: where the formulas have each cell.

    @staticmethod
    @abstractmethod
    def fit(counts: Array) -> Mapping[str, Any]:
        """Estimate the parameters.

        Parameters
        ----------
        counts : ndarray
            With an axis for each parent, and then one for the node.

        Returns
        -------
        dict
            The parameters, by name.
        """

    @staticmethod
    @abstractmethod
    def table(shape: tuple[int, ...], **parameters: Any) -> Array:
        """Compute the table from the parameters.

        Parameters
        ----------
        shape : tuple of int
            That of the counts.
        **parameters : ndarray
            What `fit` gave.

        Returns
        -------
        ndarray
            The probabilities, in that shape or one that broadcasts to it.
        """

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
        configurations = np.broadcast_to(cls.table(shape, **parameters), shape).reshape(
            -1, shape[-1]
        )
        table = checked_cpt(family.node.name, configurations, family.discrete_parents)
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


def numerical_cdf(density: Callable[[Any], Array], draws: Array, numbers: Array) -> Array:
    """The ``draws`` show where the mass lies, and whether it is on the whole numbers alone."""
    from scipy.integrate import quad

    least, most = float(draws.min()), float(draws.max())
    span = (most - least) or 1.0
    if (draws == np.round(draws)).all():
        first, last = least - _COUNT_SPANS * span, most + _COUNT_SPANS * span
        ends = np.arange(first if least < 0 else max(first, 0), last + 1)
        masses = density(ends)
    else:
        # Zero is a break because many densities begin there, some with a pole.
        outer = [least - span * _OUTWARDS, most + span * _OUTWARDS, [0]]
        breaks = np.concatenate([np.quantile(draws, _QUANTILES), *outer])
        breaks = np.union1d(breaks, numbers[(breaks.min() < numbers) & (numbers < breaks.max())])
        parts = (
            quad(lambda x: density(x)[0], *part, full_output=True) for part in pairwise(breaks)
        )
        ends, masses = breaks[1:], np.array([part[0] for part in parts])
    found = np.append(0, masses.cumsum())[ends.searchsorted(numbers, "right")]
    return np.where(np.isnan(numbers), np.nan, found)
