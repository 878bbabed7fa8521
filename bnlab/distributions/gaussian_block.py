"""Connected Gaussian nodes as one factor, with their missing values integrated out exactly."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bnlab.data.dataset import Dataset
from bnlab.distributions.base import Columns, context_states
from bnlab.distributions.density import Components
from bnlab.errors import BnlabError, listing
from bnlab.kernels.compiler import Array
from bnlab.kernels.threads import blocks
from bnlab.statistics.counts import configurations
from bnlab.statistics.moments import Moments

if TYPE_CHECKING:
    from bnlab.distributions.gaussian import Gaussian

MAX_BLOCK_CONTEXTS = 1_000_000
_BATCH_CELLS = 2**21


class GaussianBlock:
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
        allowed = np.ones((1, total.shape[1]), bool)
        for axis in self.axes:
            fits = np.ones((axis.n_states, total.shape[1]), bool)
            if axis.name in data.column:
                states = data.states(axis.name)[rows]
                fits = (states == np.arange(axis.n_states)[:, None]) | (states == axis.n_states)
            allowed = (allowed[:, None] & fits).reshape(-1, total.shape[1])
        contexts, places = np.nonzero(allowed)
        values = self._values(data, rows)
        for batch in self._batches(len(places)):
            known = context_states(self.axes, contexts[batch])
            total[contexts[batch], places[batch]] += self._condition(values[places[batch]], known)[
                0
            ]

    def components(self, name: str, data: Dataset, states: Columns) -> Components:
        _, mean, variance = self._condition(self._values(data), states)
        place, rows = self._names.index(name), np.arange(data.n_rows)
        return Components(rows, np.ones(len(rows)), mean[:, place], np.sqrt(variance[:, place]))

    def filled(
        self, data: Dataset, states: Columns, rng: np.random.Generator | None = None
    ) -> Columns:
        """Holes that bring the residuals closest to fresh standard noise are an exact draw."""
        values = self._values(data)
        lacking = np.flatnonzero(np.isnan(values).any(axis=1))
        for rows in (lacking[batch] for batch in self._batches(len(lacking))):
            noise = rng.normal(size=(len(rows), len(self.members))) if rng else 0.0
            own = {axis.name: states[axis.name][rows] for axis in self.axes}
            values[rows] = self._condition(values[rows], own, noise)[1]
        return dict(zip(self._names, values.T, strict=True))

    def expected_statistics(self, data: Dataset) -> list[Moments]:
        """Holes count as their posterior means, and their covariance joins the scatter."""
        covariance = np.zeros((data.n_rows, len(self.members), len(self.members)))
        states = {axis.name: data.states(axis.name) for axis in self.axes}
        means = self._condition(self._values(data), states, covariance=covariance)[1]
        if data.weights is not None:
            covariance *= data.weights[:, None, None]
        numbers = dict(zip(self._names, means.T, strict=True))
        rows = Dataset(data.variables.values(), data.codes, numbers, weights=data.weights)
        statistics = [node.take_statistic(rows, node.family) for node in self.members]
        for moments in statistics:
            own = [self._names.index(name) for name in moments.names]
            np.add.at(
                moments.scatter, configurations(rows, moments.axes), covariance[:, own][:, :, own]
            )
        return statistics

    def _batches(self, n_rows: int) -> Sequence[slice]:
        return blocks(n_rows, max(1, _BATCH_CELLS // len(self.members) ** 2))

    def _values(self, data: Dataset, rows: slice = slice(None)) -> Array:
        """``[row, node]``, with NaN for a hole or an absent column."""
        absent = np.broadcast_to(np.nan, data.n_rows)
        return np.column_stack([data.numbers.get(name, absent)[rows] for name in self._names])

    def _condition(
        self,
        values: Array,
        states: Columns,
        noise: Array | float = 0.0,
        covariance: Array | None = None,
    ) -> tuple[Array, Array, Array]:
        """For rows of values and their discrete parents: the log density of what is observed,
        and ``[row, node]`` the posterior mean and variance (zero where observed).

        ``covariance``, if given as zeros ``[row, node, node]``, is filled in too.
        """
        n_rows, n_nodes = values.shape
        missing, mean = np.isnan(values), values.copy()
        residual, log_density = np.empty((n_rows, n_nodes)), np.zeros(n_rows)
        gradient = np.zeros((n_rows, n_nodes, n_nodes))  # Of each residual, by each value.
        for place, node in enumerate(self.members):
            line = node.lines(states, n_rows)
            inputs = [self._names.index(name) for name in node.inputs]
            deviation, slopes = np.sqrt(node.variance[line]), node.slopes[line]
            predicted = node.intercept[line] + (slopes * mean[:, inputs]).sum(axis=1)
            mean[:, place] = np.where(missing[:, place], predicted, mean[:, place])
            if node.is_constant:  # It is as good as observed, with probability one or zero.
                missing[:, place], residual[:, place] = False, 0
                log_density += np.where(
                    mean[:, place] == predicted, math.log(math.tau) / 2, -np.inf
                )
                continue
            residual[:, place] = (mean[:, place] - predicted) / deviation
            gradient[:, place, place] = 1 / deviation
            gradient[:, place, inputs] = -slopes / deviation[:, None]
            log_density -= np.log(deviation)

        residual -= noise
        variance, n_missing = np.zeros_like(mean), missing.sum(axis=1)
        for count in np.unique(n_missing[n_missing > 0]):
            rows = np.flatnonzero(n_missing == count)
            holes = np.nonzero(missing[rows])[1].reshape(-1, count)
            basis, triangle = np.linalg.qr(np.take_along_axis(gradient[rows], holes[:, None], 2))
            explained = np.einsum("rnh,rn->rh", basis, residual[rows])
            inverse = np.linalg.inv(triangle)
            residual[rows] -= np.einsum("rnh,rh->rn", basis, explained)
            mean[rows[:, None], holes] -= np.einsum("rgh,rh->rg", inverse, explained)
            variance[rows[:, None], holes] = (inverse**2).sum(axis=2)
            if covariance is not None:
                cells = rows[:, None, None], holes[:, :, None], holes[:, None]
                covariance[cells] = inverse @ inverse.mT
            log_density[rows] -= np.log(np.abs(np.einsum("rhh->rh", triangle))).sum(axis=1)
        log_density -= ((residual**2).sum(axis=1) + (n_nodes - n_missing) * math.log(math.tau)) / 2
        return log_density, mean, variance
