"""Centred moments of numeric columns, for each configuration of some discrete ones."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from bnlab.data.dataset import Dataset
from bnlab.kernels.compiler import read_only
from bnlab.kernels.gaussian import centred_moments
from bnlab.statistics.counts import Axes, configurations, slot_shape
from bnlab.statistics.tallies import NO_WEIGHTS
from bnlab.types import Array


@dataclass(frozen=True, eq=False)
class Moments:
    """Weight, mean and scatter matrix of the rows in which all of ``names`` are present.

    Each array starts with one flattened axis over the slots of ``axes``.
    """

    axes: Axes
    names: tuple[str, ...]
    weight: Array
    mean: Array
    scatter: Array

    def __add__(self, other: Moments) -> Moments:
        # The pairwise update of Chan, Golub and LeVeque (1979), which stays centred.
        weight = self.weight + other.weight
        share = np.divide(other.weight, weight, out=np.zeros_like(weight), where=weight > 0)
        gap = other.mean - self.mean
        between = (self.weight * share)[:, None, None] * gap[:, :, None] * gap[:, None, :]
        mean, scatter = self.mean + share[:, None] * gap, self.scatter + other.scatter + between
        return Moments(self.axes, self.names, weight, mean, scatter)

    def __sub__(self, other: Moments) -> Moments:
        return self + Moments(other.axes, other.names, -other.weight, other.mean, -other.scatter)

    def over(self, axes: Axes, names: tuple[str, ...]) -> Moments:
        """The moments of some of the columns, by some of the axes, each in its own order."""
        kept = [self.names.index(name) for name in names]
        slots = np.indices(slot_shape(self.axes)).reshape(len(self.axes), len(self.weight))
        groups, n_groups = np.zeros(len(self.weight), np.int64), math.prod(slot_shape(axes))
        for axis in axes:
            groups = groups * (axis.n_states + 1) + slots[self.axes.index(axis)]
        weight = np.bincount(groups, self.weight, n_groups)
        mean, scatter = np.zeros((n_groups, len(kept))), np.zeros((n_groups, len(kept), len(kept)))
        shares = self.weight / np.where(weight > 0, weight, 1)[groups]
        np.add.at(mean, groups, shares[:, None] * self.mean[:, kept])
        gap = self.mean[:, kept] - mean[groups]
        between = self.weight[:, None, None] * gap[:, :, None] * gap[:, None, :]
        np.add.at(scatter, groups, self.scatter[:, kept][:, :, kept] + between)
        return Moments(axes, names, weight, mean, scatter)

    def with_weight(self, rows: float) -> Moments:
        """The same means and covariances, as if so many rows stood behind each that has any."""
        scale = np.divide(rows, self.weight, out=np.zeros_like(self.weight), where=self.weight > 0)
        scatter = self.scatter * scale[:, None, None]
        return Moments(self.axes, self.names, self.weight * scale, self.mean, scatter)

    def pooled(self) -> tuple[float, Array, Array]:
        """Weight, mean and scatter of all the rows together."""
        total = float(self.weight.sum())
        origin = self.mean[np.argmax(self.weight)]
        mean = origin + self.weight @ (self.mean - origin) / (total or 1.0)
        gap = self.mean - mean
        return total, mean, self.scatter.sum(axis=0) + (gap.T * self.weight) @ gap


def observed_slots(axes: Axes) -> Array:
    """The places of the fully observed cells, in a flattened table with slots for "missing"."""
    return reduce(
        lambda cells, axis: (cells[:, None] * (axis.n_states + 1) + range(axis.n_states)).ravel(),
        axes,
        np.zeros(1, np.int64),
    )


def take_moments(data: Dataset, axes: Axes, names: Sequence[str]) -> Moments:
    groups, n_groups = configurations(data, axes), math.prod(slot_shape(axes))
    columns = [data.numbers[name] for name in names]
    if len(columns) > 1:
        complete = ~np.isnan(np.sum(columns, axis=0))
        columns = [np.where(complete, column, np.nan) for column in columns]
    weights = NO_WEIGHTS if data.weights is None else data.weights
    single = np.zeros((len(columns), n_groups, 4))
    for column, moments in zip(columns, single, strict=True):
        centred_moments(read_only(column), read_only(groups), weights, moments)
    mean, scatter = single[:, :, 1].T.copy(), np.zeros((n_groups, len(columns), len(columns)))
    for i in range(len(columns)):
        scatter[:, i, i] = single[i, :, 2]
        for j in range(i):
            products = (columns[i] - mean[groups, i]) * (columns[j] - mean[groups, j])
            products = np.where(complete, products * weights if len(weights) else products, 0)
            scatter[:, i, j] = scatter[:, j, i] = np.bincount(groups, products, n_groups)
    return Moments(axes, tuple(names), single[0, :, 0].copy(), mean, scatter)


def column_moments(data: Dataset, name: str) -> tuple[float, float, float]:
    """A numeric column's weight, mean and variance."""
    weight, mean, scatter = take_moments(data, (), [name]).pooled()
    return weight, float(mean[0]), float(scatter[0, 0]) / (weight or 1)


def mean_log_deviation(moments: Moments) -> tuple[float, float]:
    """The mean over rows of the log residual deviation of the last numeric column, and the weight.

    That is its Gaussian conditional entropy, up to a constant. Each configuration is given one
    pseudo-count of the column's overall variance, or a group of one row would look certain.
    """
    total, _, scatter = moments.pooled()
    if total <= 0 or scatter[-1, -1] <= 0:
        return 0.0, total
    residual = regress(moments.scatter)[1]
    freedom = np.maximum(moments.weight - len(moments.names), 0)
    variance = (residual + scatter[-1, -1] / total) / (freedom + 1)
    return float(moments.weight @ np.log(variance) / (2 * total)), total


def regress(scatter: Array) -> tuple[Array, Array]:
    """Least-squares slopes of the last column on the others, and the residual sum of squares."""
    inputs, cross = scatter[:, :-1, :-1], scatter[:, :-1, -1]
    if not inputs.shape[1]:
        return cross, scatter[:, -1, -1]
    # Standardised, so that the columns' units do not decide what counts as collinear.
    scale = np.sqrt(np.maximum(np.einsum("gii->gi", inputs), 0))
    scale[scale == 0] = math.inf
    inverse = np.linalg.pinv(inputs / scale[:, :, None] / scale[:, None, :], 1e-10, hermitian=True)
    slopes = np.einsum("gij,gj->gi", inverse, cross / scale) / scale
    return slopes, np.maximum(scatter[:, -1, -1] - (slopes * cross).sum(axis=1), 0)
