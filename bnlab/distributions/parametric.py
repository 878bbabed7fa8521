"""The short way to a new kind of numeric node: five formulas."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.dataset import Dataset
from bnlab.distributions.base import Columns, context_index
from bnlab.distributions.density import Density
from bnlab.distributions.labelled import typed_parameters
from bnlab.distributions.numerical_cdf import numerical_cdf
from bnlab.distributions.smoothing import Smoothing
from bnlab.distributions.stored import Record, Stored, flat_list
from bnlab.errors import BnlabError
from bnlab.kernels.compiler import Array
from bnlab.statistics.counts import Axes, configurations, slot_shape
from bnlab.statistics.families import Family, spread_slots
from bnlab.statistics.moments import observed_slots

_DRAWS = 1024


@dataclass(frozen=True, eq=False)
class Sums:
    """``totals[slot]``: the weight of rows, and then the sum of each term over them."""

    axes: Axes
    totals: Array

    def __add__(self, other: Sums) -> Sums:
        return Sums(self.axes, self.totals + other.totals)


class NumericNode(Density):
    """A kind of node for numbers, with its own parameters for each configuration of its parents.

    Subclass it, write the five static methods below and `register` it. Its name is then a choice
    of ``numeric=``, and it fits, streams, runs in EM, predicts with holes, samples and saves.
    Parameters are passed by name, as arrays that broadcast. Its parents are discrete.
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
        """The sufficient statistics: arrays with a term for each value, which bnlab sums."""

    @staticmethod
    @abstractmethod
    def fit(rows: Array, *sums: Array) -> Mapping[str, Array]:
        """The parameters by name, from each configuration's weight of rows and sums of `terms`."""

    @staticmethod
    @abstractmethod
    def log_density(values: Array, **parameters: Array) -> Array:
        """The log density, or log probability, of each value."""

    @staticmethod
    @abstractmethod
    def random(rng: np.random.Generator, **parameters: Array) -> Array:
        """One random value for each entry of the parameters."""

    @staticmethod
    @abstractmethod
    def mean_and_variance(**parameters: Array) -> tuple[Array, Array]:
        """The mean and the variance for each entry of the parameters."""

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

    def log_density_at(self, numbers: Array, lines: Array | slice = np.s_[:]) -> Array:
        """``[configuration, number]``."""
        found = self.log_density(numbers, **self._parameters_at((lines, None)))
        if not (found < np.inf).all():
            raise BnlabError(
                f"The form {self.family.form!r} gives {self.name!r} no density at "
                f"{numbers[np.argmin((found < np.inf).all(axis=0))]:g}. Correct that value."
            )
        return found

    def cdf_at(self, numbers: Array, lines: Array) -> Array:
        """``[configuration, number]``, by summing or integrating the density."""
        return np.array([self._cdf(numbers, self._parameters_at(line)) for line in lines])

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
        return np.asarray(self.random(rng, **self._parameters_at(self.lines(columns, size))))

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
