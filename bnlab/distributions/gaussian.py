"""Gaussian nodes whose mean is linear in their numeric parents (Lauritzen 1992)."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnlab.data.dataset import Dataset, with_numbers
from bnlab.data.variables import Variable
from bnlab.distributions.base import Columns, Distribution, averaging, context_index, context_states
from bnlab.distributions.density import Components, Density
from bnlab.distributions.labelled import typed_parameters
from bnlab.distributions.smoothing import Smoothing
from bnlab.distributions.stored import Stored
from bnlab.errors import BnlabError, listing
from bnlab.kernels.codes import distinct_rows
from bnlab.kernels.compiler import read_only
from bnlab.kernels.gaussian import add_log_density
from bnlab.kernels.threads import blocks
from bnlab.registry import register
from bnlab.statistics.counts import Axes, configurations, slot_shape
from bnlab.statistics.families import Family, spread_slots
from bnlab.statistics.moments import Moments, column_moments, observed_slots, regress, take_moments
from bnlab.types import Array

_NO_SPREAD = 1e-14  # A variance this small beside the column's own is rounding error.
_EXACT = 1e-12  # The variance, beside the column's own, of a relation that holds exactly.
_NARROWEST = 10  # Under a hidden parent, a variance is at least the column's over this many × n.
_NO_WEIGHT = 1e-100
_ROUNDING = 1e-14  # A deviation this small beside the mean is rounding error.

SHARED_VARIANCE = "shared-variance"
MAX_BLOCK_CONTEXTS = 1_000_000
_BATCH_CELLS = 2**21


@register(SHARED_VARIANCE)
@register("gaussian")
class Gaussian(Density):
    """An intercept, slopes and a variance for each configuration of the discrete parents.

    In the form "shared-variance", all configurations have one variance.
    """

    takes_numeric_parents = can_be_parent = True
    saved_arrays = ("intercept", "slopes", "variance")

    def __init__(
        self,
        family: Family,
        intercept: Array,
        slopes: Array,
        variance: Array,
        moments: Moments | None = None,
    ) -> None:
        super().__init__(family, moments)
        self.intercept, self.slopes, self.variance = (
            read_only(np.ascontiguousarray(array)) for array in (intercept, slopes, variance)
        )
        self.is_constant = bool(variance[0] == 0) and not (variance.any() or slopes.any())

    @classmethod
    def constant(cls, node: Variable, value: float) -> Gaussian:
        """With a variance of zero: the value has probability one, as a state would."""
        return cls(Family(node, (), "gaussian"), np.array([value]), np.zeros((1, 0)), np.zeros(1))

    @classmethod
    def standard(cls, family: Family) -> Gaussian:
        """Of mean 0 and variance 1, whatever its parents."""
        n = math.prod(axis.n_states for axis in family.discrete_parents)
        return cls(family, np.zeros(n), np.zeros((n, len(family.continuous_parents))), np.ones(n))

    @classmethod
    def take_statistic(cls, data: Dataset, family: Family) -> Moments:
        names = (*family.continuous_parents, family.node.name)
        return take_moments(data, family.discrete_parents, names)

    @classmethod
    def widened(cls, statistic: Moments, family: Family) -> Moments:
        old, axes = statistic, family.discrete_parents
        arrays = (spread_slots(old.axes, axes, a) for a in (old.weight, old.mean, old.scatter))
        return Moments(axes, old.names, *arrays)

    @classmethod
    def estimate(cls, family: Family, moments: Moments, smoothing: Smoothing = 0) -> Gaussian:
        """Least squares, with the sample variance (n − 1 where there are no numeric parents).

        A configuration with no rows takes the whole column's mean and variance. One with no
        spread takes the others' pooled variance over n, as if one of its rows were typical. A line
        that fits exactly is the limit of one that nearly does.
        """
        total, column_mean, column_scatter = moments.pooled()
        overall = column_scatter[-1, -1] / total if total > 0 else 0.0
        overall = overall or max(1.0, column_mean[-1] ** 2)
        seen = observed_slots(moments.axes)
        weight, scatter = moments.weight[seen], moments.scatter[seen]
        mean = np.where(weight[:, None] > 0, moments.mean[seen], column_mean)

        slopes, residual = regress(scatter)
        # With no more rows than coefficients a line fits exactly, and means nothing.
        too_few = (weight <= len(moments.names)) & (residual <= 1e-9 * scatter[:, -1, -1])
        slopes = np.where(too_few[:, None], 0, slopes)
        residual = np.where(too_few, scatter[:, -1, -1], residual)
        spent = np.where(too_few, 1, len(moments.names))
        freedom = np.maximum(weight - spent, weight / 2)
        variance = residual / np.where(weight > 0, freedom, 1)
        if family.form == SHARED_VARIANCE and column_scatter[-1, -1] > 0:
            freedom = np.maximum(weight - spent, 0).sum() or total
            has_spread = scatter[:, -1, -1].sum() > _NO_SPREAD * overall * total
            pooled = residual.sum() / freedom if has_spread else overall / max(total, 1)
            variance = np.full(len(seen), max(pooled, _EXACT * overall))
        elif column_scatter[-1, -1] > 0:
            spread = scatter[:, -1, -1] > _NO_SPREAD * overall * weight
            typical = overall if (weight <= len(moments.names)).all() else 0
            if spread.any():
                typical = np.average(variance, weights=weight * spread)
            floor = np.where(weight > 0, typical / np.maximum(weight, 1), overall)
            variance = np.maximum(np.where(spread, variance, floor), _EXACT * overall)
        else:
            variance = np.full(len(seen), overall)  # A constant column favours no configuration.
        intercept = mean[:, -1] - (slopes * mean[:, :-1]).sum(axis=1)
        return cls(family, intercept, slopes, variance, moments)

    @classmethod
    def variance_floor(cls, data: Dataset, family: Family, hidden: Collection[str]) -> float:
        """A hidden state could shrink round one row, or one value, and gain without bound.

        So its density times the column's resolution, which is a probability, may not pass 1.
        """
        weight, mean, variance = column_moments(data, family.node.name)
        if not variance:
            return max(1.0, mean**2)
        if not any(parent.name in hidden for parent in family.discrete_parents):
            return _EXACT * variance
        resolution = float(np.nanmedian(np.diff(np.unique(data.numbers[family.node.name]))))
        return max(resolution**2 / math.tau, variance / (_NARROWEST * max(weight, 1)))

    @property
    def floor(self) -> float:
        return _EXACT * float(self.variance.min())

    def floored(self, floor: float) -> Gaussian:
        variance = np.maximum(self.variance, floor)
        return Gaussian(self.family, self.intercept, self.slopes, variance, self.statistic)

    def maximised(self, expected: Moments, smoothing: Smoothing) -> Gaussian:
        if self.is_constant:
            return self
        # Unlike an ordinary fit this divides by n, not n − 1: only that maximises the likelihood.
        seen = observed_slots(expected.axes)
        weight, mean = expected.weight[seen], expected.mean[seen]
        reached = weight > _NO_WEIGHT
        # Rows in which a parent never varies, as when it is set, say nothing of its slope.
        spread = np.einsum("gii->gi", expected.scatter[seen])
        is_flat = spread <= _ROUNDING**2 * weight[:, None] * mean**2
        is_flat[:, -1] = False
        varying = ~(is_flat[:, :, None] | is_flat[:, None, :])
        slopes, residual = regress(expected.scatter[seen] * varying)
        slopes = np.where(is_flat[:, :-1], self.slopes, slopes)
        variance = np.where(reached, residual / np.where(reached, weight, 1), self.variance)
        if self.family.form == SHARED_VARIANCE and reached.any():
            variance[:] = np.average(variance, weights=weight)
        return Gaussian(
            self.family,
            np.where(reached, mean[:, -1] - (slopes * mean[:, :-1]).sum(axis=1), self.intercept),
            np.where(reached[:, None], slopes, self.slopes),
            variance,
        )

    def refitted(self, statistic: Moments, smoothing: Smoothing) -> Gaussian:
        return self.estimate(self.family, statistic, smoothing)

    @property
    def support(self) -> Array:
        weight = self.statistic.weight[observed_slots(self.axes)] if self.statistic else np.zeros(0)
        return np.repeat(weight, len(self.inputs) + 2)

    def shifted(self, step: Array) -> tuple[Gaussian, Callable[[Moments], Array]]:
        """For each configuration: the slopes and the mean in standard units, and log variance."""
        total, middle, scatter = self.statistic.pooled()
        centre, unit = middle[:-1], np.sqrt(np.diag(scatter)[:-1] / (total or 1))
        deviation, step = np.sqrt(self.variance), step.reshape(self.n_contexts, -1)
        per_slope = deviation[:, None] / np.where(unit > 0, unit, np.inf)
        tilt = step[:, :-2] * per_slope
        slopes, variance = self.slopes + tilt, self.variance * np.exp(self._tied(step[:, -1]))
        intercept = self.intercept + step[:, -2] * deviation - tilt @ centre

        def gradient(moments: Moments) -> Array:
            seen = observed_slots(moments.axes)
            weight, mean = moments.weight[seen], moments.mean[seen]
            # Times a row, its residual.
            configuration = np.column_stack([-slopes, np.ones(len(seen))])
            bias = (configuration * mean).sum(axis=1) - intercept
            products = np.einsum("cij,cj->ci", moments.scatter[seen], configuration)
            by_slope = products[:, :-1] + (weight * bias)[:, None] * (mean[:, :-1] - centre)
            squares = (configuration * products).sum(axis=1) + weight * bias**2
            parts = (
                by_slope * per_slope,
                weight * bias * deviation,
                self._tied((squares - weight * variance) / 2),
            )
            return np.ravel(np.column_stack(parts) / variance[:, None])

        return Gaussian(self.family, intercept, slopes, variance), gradient

    @classmethod
    def group(cls, members: Sequence[Gaussian]) -> GaussianGroup:
        return GaussianGroup(members)

    def moments(self) -> tuple[Array, Array]:
        return self.intercept, self.variance

    def sample(self, columns: Columns, size: int, rng: np.random.Generator) -> Array:
        mean, variance = self._given_parents(columns, size)
        return np.asarray(rng.normal(mean, np.sqrt(variance)))

    def log_likelihood(self, case: Dataset, columns: Columns, size: int) -> Array:
        if self.is_constant:
            return super().log_likelihood(case, columns, size)
        return _log_density(case.numbers[self.name], *self._given_parents(columns, size))

    def workings(self, columns: Columns, size: int) -> list[tuple[str, float]]:
        if self.is_constant:
            return []
        worked, given = [], self._given_parents(columns, size)
        for value, mean, variance in zip(columns[self.name], *given, strict=True):
            deviation = math.sqrt(variance)
            # A mean far from zero needs more digits to show how far the value is from it.
            digits = min(4 + int(math.log10(max(abs(mean) / deviation / 3, 1))), 15)
            working = f"N({value:.15g}; {mean:.{digits}g}, {deviation:.4g})"
            worked.append((working, float(_log_density(value, mean, variance))))
        return worked

    def with_parents(self, parents: Sequence[Variable], joint: Callable[[Axes], Array]) -> Gaussian:
        """A new numeric parent has the slope zero."""
        family = replace(self.family, parents=tuple(parents))
        move = averaging(self.axes, family.discrete_parents, joint)
        by_input = dict(zip(self.inputs, move(self.slopes).T, strict=True))
        intercept = move(self.intercept)
        slopes = np.zeros((len(intercept), len(family.continuous_parents)))
        for place, name in enumerate(family.continuous_parents):
            slopes[:, place] = by_input.get(name, 0)
        return Gaussian(family, intercept, slopes, move(self.variance))

    def reversed_with(self, child: Gaussian, family: Family) -> list[Distribution]:
        slope = child.slopes[:, -1]
        intercept = child.intercept + slope * self.intercept
        slopes = child.slopes[:, :-1] + slope[:, None] * self.slopes
        variance = child.variance + slope**2 * self.variance
        gain = slope * self.variance / variance
        return [
            Gaussian(
                replace(child.family, parents=self.family.parents), intercept, slopes, variance
            ),
            Gaussian(
                family,
                self.intercept - gain * intercept,
                np.column_stack([self.slopes - gain[:, None] * slopes, gain]),
                self.variance * child.variance / variance,
            ),
        ]

    def with_parameters(self, values: Any) -> Gaussian:
        array = typed_parameters(values, self.axes, self.to_frame().columns, self.name)
        if not (array[:, -1] > 0).all():
            raise BnlabError(f"Each deviation of {self.name!r} must be above zero.")
        return Gaussian(self.family, array[:, 0], array[:, 1:-1], array[:, -1] ** 2)

    @property
    def n_parameters(self) -> int:
        variances = 1 if self.family.form == SHARED_VARIANCE else self.n_contexts
        return 0 if self.is_constant else self.n_contexts * (1 + len(self.inputs)) + variances

    def add_log_likelihood(self, data: Dataset, rows: slice, total: Array) -> None:
        """Rows that lack a numeric parent add nothing here; `GaussianGroup` integrates it out."""
        values = data.numbers[self.name][rows]
        if self.is_constant:
            total[np.abs(values - self.intercept[:, None]) > 0] = -math.inf
            return
        if not self.inputs:
            add_log_density(values, self.intercept, self.variance, total)
            return
        inputs = np.array([data.numbers[name][rows] for name in self.inputs])
        for context, slopes in enumerate(self.slopes):
            one = slice(context, context + 1)
            residuals = read_only(values - (slopes[:, None] * inputs).sum(axis=0))
            add_log_density(residuals, self.intercept[one], self.variance[one], total[one])

    def to_frame(self) -> pd.DataFrame:
        names = ["intercept", *(f"× {name}" for name in self.inputs)] if self.inputs else ["mean"]
        values = np.column_stack([self.intercept, self.slopes, np.sqrt(self.variance)])
        return pd.DataFrame(values, context_index(self.axes), [*names, "deviation"])

    @classmethod
    def read(cls, family: Family, stored: Stored) -> Gaussian:
        axes, names = family.discrete_parents, (*family.continuous_parents, family.node.name)
        n_contexts, n_slots = math.prod(a.n_states for a in axes), math.prod(slot_shape(axes))
        counted = stored.part("statistic")
        node = cls(
            family,
            stored.array("intercept", n_contexts),
            stored.array("slopes", n_contexts, len(names) - 1),
            stored.array("variance", n_contexts, least=0),
            counted
            and Moments(
                axes,
                names,
                counted.array("weight", n_slots),
                counted.array("mean", n_slots, len(names)),
                counted.array("scatter", n_slots, len(names), len(names)),
            ),
        )
        stored.require(node.is_constant or node.variance.all(), "variance")
        return node

    def _tied(self, by_configuration: Array) -> Array:
        """A shared variance moves by the mean of the configurations' steps."""
        if self.family.form != SHARED_VARIANCE:
            return by_configuration
        return np.full(self.n_contexts, by_configuration.mean())

    def _given_parents(self, columns: Columns, size: int) -> tuple[Array, Array]:
        configurations = self.configurations(columns, size)
        mean = self.intercept[configurations]
        for slopes, name in zip(self.slopes.T, self.inputs, strict=True):
            mean += slopes[configurations] * columns[name]
        return mean, self.variance[configurations]


def _log_density(values: Array, mean: Array, variance: Array) -> Array:
    return np.asarray(-((values - mean) ** 2 / variance + np.log(math.tau * variance)) / 2)


def expected_moments(
    nodes: Sequence[Gaussian], rows: Dataset, names: Sequence[str], covariance: Array
) -> list[Moments]:
    """From rows of some numbers' posterior means, whose ``covariance[row]`` joins the scatter."""
    weighted = covariance if rows.weights is None else covariance * rows.weights[:, None, None]
    statistics = [node.take_statistic(rows, node.family) for node in nodes]
    for moments in statistics:
        places = [place for place, name in enumerate(moments.names) if name in names]
        own = [names.index(moments.names[place]) for place in places]
        slots = configurations(rows, moments.axes)
        for (row, one), (column, other) in product(zip(places, own, strict=True), repeat=2):
            moments.scatter[:, row, column] += np.bincount(
                slots, weighted[:, one, other], len(moments.scatter)
            )
    return statistics


def allowed_in(axes: Axes, data: Dataset, rows: slice = slice(None)) -> Array:
    """``[configuration, row]``: whether the row's states leave it possible."""
    size = len(range(data.n_rows)[rows])
    allowed = np.ones((1, size), bool)
    for axis in axes:
        fits = np.ones((axis.n_states, size), bool)
        if axis.name in data.column:
            states = data.states(axis.name)[rows]
            fits = (states == np.arange(axis.n_states)[:, None]) | (states == axis.n_states)
        allowed = (allowed[:, None] & fits).reshape(len(allowed) * axis.n_states, size)
    return allowed


class Conditioned(NamedTuple):
    """Rows of a group given what they observe: each is mean + ``loadings[its kind]`` · noise."""

    log_density: Array  # of what is observed
    mean: Array  # [row, node]
    kinds: Array
    loadings: Array  # [kind, node, noise]


class GaussianGroup:
    """Gaussian nodes, parents first, with all their numeric parents among them.

    Given the discrete parents, each node's standardised residual is linear in the missing values.
    So the integral over them is a least-squares problem: the density at the best values, times
    the volume that the curvature there leaves.
    """

    def __init__(self, members: Sequence[Gaussian]) -> None:
        self.members, self._names = members, [node.name for node in members]
        self.axes = tuple({axis.name: axis for node in members for axis in node.axes}.values())

    @cached_property
    def n_contexts(self) -> int:
        count = math.prod(axis.n_states for axis in self.axes)
        if count > MAX_BLOCK_CONTEXTS:
            raise BnlabError(
                f"Integrating out missing values of {listing(self._names)} takes "
                f"{count:,} configurations of their discrete parents; the limit is "
                f"{MAX_BLOCK_CONTEXTS:,}. Discretise these columns, or allow fewer parents."
            )
        return count

    def add_log_likelihood(self, data: Dataset, rows: slice, total: Array) -> None:
        """Add to ``total[configuration, row]``, for the configurations that each row allows."""
        contexts, places = np.nonzero(allowed_in(self.axes, data, rows))
        values = self._values(data, rows)
        for batch in self._batches(len(places)):
            known = context_states(self.axes, contexts[batch])
            found = self._condition(values[places[batch]], known)
            total[contexts[batch], places[batch]] += found.log_density

    def components(self, name: str, data: Dataset, states: Columns) -> Components:
        (mean, loadings), rows = self.given(data, states, [name]), np.arange(data.n_rows)
        return Components(
            rows, np.ones(len(rows)), mean[:, 0], np.linalg.norm(loadings[:, 0], axis=1)
        )

    def given(self, data: Dataset, states: Columns, names: Sequence[str]) -> tuple[Array, Array]:
        """Some members' posterior, as ``mean[row, name]`` + ``loadings[row, name]`` · noise."""
        places = [self._names.index(name) for name in names]
        found = self._condition(self._values(data), states)
        return found.mean[:, places], found.loadings[:, places][found.kinds]

    def filled(
        self, data: Dataset, states: Columns, rng: np.random.Generator | None = None
    ) -> Columns:
        """The values that bring the residuals closest to fresh noise are an exact draw."""
        values = self._values(data)
        lacking = np.flatnonzero(np.isnan(values).any(axis=1))
        for rows in (lacking[batch] for batch in self._batches(len(lacking))):
            noise = rng.normal(size=(len(rows), len(self.members))) if rng else 0.0
            own = {axis.name: states[axis.name][rows] for axis in self.axes}
            values[rows] = self._condition(values[rows], own, noise).mean
        return dict(zip(self._names, values.T, strict=True))

    def expected_statistics(self, data: Dataset) -> list[Moments]:
        states = {axis.name: data.states(axis.name) for axis in self.axes}
        means, loadings = self.given(data, states, self._names)
        rows = with_numbers(data, dict(zip(self._names, means.T, strict=True)))
        return expected_moments(self.members, rows, self._names, loadings @ loadings.mT)

    def _batches(self, n_rows: int) -> Sequence[slice]:
        return blocks(n_rows, max(1, _BATCH_CELLS // len(self.members) ** 2))

    def _values(self, data: Dataset, rows: slice = slice(None)) -> Array:
        """``[row, node]``, with NaN for a missing value or an absent column."""
        absent = np.broadcast_to(np.nan, data.n_rows)
        return np.column_stack([data.numbers.get(name, absent)[rows] for name in self._names])

    def _condition(self, values: Array, states: Columns, noise: Array | float = 0.0) -> Conditioned:
        """For ``values[row, node]``, and each row's discrete parents."""
        n_rows, n_nodes = values.shape
        missing, mean = np.isnan(values), values.copy()
        missing[:, [node.is_constant for node in self.members]] = False  # As good as observed.
        # Rows that lack the same values, under the same parents, share their linear algebra.
        keys = [*np.packbits(missing, axis=1).T, *(states[axis.name] for axis in self.axes)]
        examples, kinds = distinct_rows(keys, n_rows)
        residual, log_density = np.zeros((n_rows, n_nodes)), np.zeros(n_rows)
        gradient = np.zeros((len(examples), n_nodes, n_nodes))  # Of each residual, by each value.
        for place, node in enumerate(self.members):
            configuration = node.configurations(states, n_rows)
            inputs = [self._names.index(name) for name in node.inputs]
            deviation, slopes = np.sqrt(node.variance[configuration]), node.slopes[configuration]
            predicted = node.intercept[configuration] + (slopes * mean[:, inputs]).sum(axis=1)
            mean[:, place] = np.where(np.isnan(mean[:, place]), predicted, mean[:, place])
            if node.is_constant:  # Its value has probability one, and any other zero.
                log_density += np.where(
                    mean[:, place] == predicted, math.log(math.tau) / 2, -np.inf
                )
                continue
            residual[:, place] = (mean[:, place] - predicted) / deviation
            gradient[:, place, place] = 1 / deviation[examples]
            gradient[:, place, inputs] = -slopes[examples] / deviation[examples, None]
            log_density -= np.log(deviation)

        residual -= noise
        n_missing = missing[examples].sum(axis=1)
        loadings = np.zeros((len(examples), n_nodes, n_missing.max(initial=0)))
        for count in np.unique(n_missing[n_missing > 0]):
            own, rows = (
                np.flatnonzero(n_missing == count),
                np.flatnonzero(n_missing[kinds] == count),
            )
            absent, kind = (
                np.nonzero(missing[examples[own]])[1].reshape(-1, count),
                own.searchsorted(kinds[rows]),
            )
            basis, triangle = np.linalg.qr(np.take_along_axis(gradient[own], absent[:, None], 2))
            loadings[own[:, None], absent, :count] = inverse = np.linalg.inv(triangle)
            explained = np.einsum("rnh,rn->rh", basis := basis[kind], residual[rows])
            residual[rows] -= np.einsum("rnh,rh->rn", basis, explained)
            mean[rows[:, None], absent[kind]] -= np.einsum("rgh,rh->rg", inverse[kind], explained)
            log_density[rows] -= np.log(np.abs(np.einsum("rhh->rh", triangle))).sum(axis=1)[kind]
        n_observed = n_nodes - n_missing[kinds]
        log_density -= ((residual**2).sum(axis=1) + n_observed * math.log(math.tau)) / 2
        return Conditioned(log_density, mean, kinds, loadings)
