"""Gaussian networks over the numeric columns: for each class one Gaussian, or a mixture of them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bnlab.classifiers.auto.fold import TEMPERATURES, Fold, class_posteriors, group_priors
from bnlab.classifiers.fitting.gaussian import (
    class_scatter,
    linear_gaussian_nodes,
    pooled_covariance,
    shrunk_covariances,
)
from bnlab.distributions.base import Distribution
from bnlab.distributions.smoothing import proportions
from bnlab.elimination.normalising import safe_log
from bnlab.kernels.threads import blocks
from bnlab.statistics.held_out import Instances
from bnlab.types import Arc, Array

MOST_COLUMNS = 100
ROWS_A_SUBCLASS = 6

_CENTRE_STEPS = 8
_LEEWAY = 1.08**2  # Shrinking may move a class's variance by this factor, and no further.
_ROWS_FOR_A_VARIANCE, _NO_VARIANCE = 10, 1e-9
_BLOCK_CELLS = 2**20


class Numbers:
    """A fold's Gaussian columns, standardised and imputed, shared by all the fits on it.

    A missing value takes the value that the row's other numbers suggest. That is only to fit and to
    judge quickly: the network integrates it out.
    """

    def __init__(self, fold: Fold) -> None:
        self.fold, self.names = fold, fold.most_informative(list(fold.units), MOST_COLUMNS)
        values = fold.standardised(fold.rows, self.names)
        _, _, scatter = self._scatter(values, np.zeros_like(fold.truth), 1)
        precision = np.linalg.inv(pooled_covariance(scatter[0], fold.weights.sum()))
        self.values = _filled(values, precision)
        self.held_values = _filled(fold.standardised(fold.held, self.names), precision)
        # The variance that imputing the conditional mean removes from each column.
        self.unfilled = fold.weights @ np.isnan(values) / fold.weights.sum() / np.diag(precision)
        others = [name for name in fold.training.attributes if name not in fold.units]
        self.counted, _, self.held_offsets = fold.counted(others)
        self._raw = values
        self._groups: dict[int, tuple[Array, Array, Array]] = {}

    def groups(self, n_subclasses: int) -> tuple[Array, Array, Array]:
        """The weight, mean and scatter of each group, when k-means splits each class."""
        if n_subclasses not in self._groups:
            fold, rng = self.fold, np.random.default_rng(0)
            groups = fold.truth * n_subclasses
            for label in np.flatnonzero(fold.class_weights) if n_subclasses > 1 else ():
                rows = np.flatnonzero(fold.truth == label)
                count = int(np.clip(len(rows) // ROWS_A_SUBCLASS, 1, n_subclasses))
                groups[rows] += _k_means(self.values[rows], fold.weights[rows], count, rng)
            n_groups = fold.classes.n_states * n_subclasses
            self._groups[n_subclasses] = self._scatter(self.values, groups, n_groups)
        return self._groups[n_subclasses]

    @cached_property
    def class_moments(self) -> tuple[Array, Array, Array]:
        """``[class, column]``: the weight, mean and variance of the values that are there."""
        by_class = np.eye(self.fold.classes.n_states)[self.fold.truth].T * self.fold.weights
        weight, total, squares = (
            by_class @ np.where(np.isnan(self._raw), 0, self._raw**power) for power in range(3)
        )
        mean = total / np.maximum(weight, 1e-9)
        return weight, mean, np.maximum(squares / np.maximum(weight, 1e-9) - mean**2, 0)

    def _scatter(self, values: Array, groups: Array, n_groups: int) -> tuple[Array, Array, Array]:
        rows = Instances.of(self.fold.rows, self.fold.classes.name)
        return class_scatter(values, replace(rows, classes=groups, n_classes=n_groups))


@dataclass(frozen=True, eq=False)
class Mixture:
    """Each group's weight, means and deviations, and its correlations as regressions.

    Row j of ``whitening[group]`` gives the standardised residual of column j, from columns that
    each have the variance 1.
    """

    numbers: Numbers
    weights: Array
    means: Array
    deviations: Array
    whitening: Array
    parents: dict[int, list[int]]

    @classmethod
    def fit(
        cls, numbers: Numbers, n_subclasses: int, shrinkage: float | None, most_parents: int
    ) -> Mixture:
        """``shrinkage`` is as `shrunk_covariances` takes it."""
        weights, means, scatter = numbers.groups(n_subclasses)
        scatter = scatter + weights[:, None, None] * np.diag(numbers.unfilled)
        shared = pooled_covariance(scatter.sum(axis=0), weights.sum())
        covariances = shrunk_covariances(weights, scatter, shrinkage)
        if most_parents >= len(shared) - 1:
            parents = {child: list(range(child)) for child in range(len(shared))}
            whitening = np.linalg.inv(np.linalg.cholesky(_correlation(covariances)))
        else:
            parents = _strongest_parents(shared, most_parents)
            whitening = _whitening(_correlation(covariances), parents)
        variances = np.broadcast_to(np.einsum("gjj->gj", covariances), means.shape)
        means, variances = _true_to_the_classes(numbers, weights, means, variances)
        return cls(numbers, weights, means, np.sqrt(variances), whitening, parents)

    def held_posteriors(self, temperatures: Sequence[float] = TEMPERATURES[:3]) -> Array:
        values, posteriors = self.numbers.held_values.astype(np.float32), []
        for whitening in map(self._tempered, temperatures if any(self.parents.values()) else [1]):
            distances = np.zeros((len(values), len(self.weights)))
            means, narrow = self.means.astype(np.float32), whitening.astype(np.float32)
            for group in np.flatnonzero(self._log_prior > -np.inf):
                residuals = (values - means[group]) @ narrow[group].T
                distances[:, group] = np.einsum("rj,rj->r", residuals, residuals)
            peaks = self._log_prior + np.log(np.einsum("gjj->gj", whitening)).sum(axis=1)
            posteriors.append(class_posteriors(peaks - distances / 2, self.numbers.held_offsets))
        return np.array(posteriors)

    def nodes(self, temperature: float) -> list[Distribution]:
        fold, names = self.numbers.fold, self.numbers.names
        centre, unit = np.transpose([fold.units[name] for name in names])
        whitening, means = self._tempered(temperature) / unit, centre + unit * self.means
        above, nodes = group_priors(fold, self._log_prior)
        nodes += linear_gaussian_nodes(names, above, means, whitening, self.parents, np.ones(1))
        return nodes + self.numbers.counted

    def _tempered(self, temperature: float) -> Array:
        """The whitening with weaker arcs, and with every column's own variance as it was.

        The odds of the variance that a column's parents leave unexplained grow by the temperature.
        """
        whitening, loadings = np.zeros((2, *self.whitening.shape))
        for child, above in self.parents.items():
            own = self.whitening[:, child]
            left = temperature / (own[:, child] ** 2 + temperature - 1)
            predicted = np.einsum("gp,gpn->gn", -own[:, above], loadings[:, above])
            scale = np.sqrt(np.maximum(1 - left, 0) / np.maximum((predicted**2).sum(axis=1), 1e-30))
            loadings[:, child], loadings[:, child, child] = (
                scale[:, None] * predicted,
                np.sqrt(left),
            )
            whitening[:, child, above] = own[:, above] * (scale / np.sqrt(left))[:, None]
            whitening[:, child, child] = left**-0.5
        return np.asarray(whitening / self.deviations[:, None, :])

    def arc_strengths(self) -> dict[Arc, float]:
        weights, _, scatter = self.numbers.groups(1)
        squares = _correlation(pooled_covariance(scatter.sum(axis=0), weights.sum())) ** 2
        names = self.numbers.names
        return {
            (names[parent], names[child]): -math.log1p(-squares[parent, child]) / 2
            for child, parents in self.parents.items()
            for parent in parents
        }

    @cached_property
    def _log_prior(self) -> Array:
        weights = self.weights.reshape(self.numbers.fold.classes.n_states, -1).copy()
        weights[:, 0] += 0.5
        return safe_log(weights.ravel())


def _true_to_the_classes(
    numbers: Numbers, weights: Array, means: Array, variances: Array
) -> tuple[Array, Array]:
    """The groups' means and shrunk variances, moved until each class's are nearly its rows'."""
    seen, mean, variance = numbers.class_moments
    shape = len(seen), -1, seen.shape[1]
    shares = proportions(weights.reshape(len(seen), -1) + 1e-9)[:, :, None]
    means, variances = means.reshape(shape), variances.reshape(shape)
    centre, within = (shares * means).sum(axis=1), (shares * variances).sum(axis=1)
    between = (shares * (means - centre[:, None]) ** 2).sum(axis=1)
    total = np.clip(between + within, variance / _LEEWAY, variance * _LEEWAY)
    is_known = (seen >= _ROWS_FOR_A_VARIANCE) & (variance > _NO_VARIANCE)
    scale = np.where(is_known, np.maximum(total - between, total / 20) / within, 1)
    means = means + np.where(is_known, mean - centre, 0)[:, None]
    return means.reshape(len(weights), -1), (variances * scale[:, None]).reshape(len(weights), -1)


def _correlation(covariance: Array) -> Array:
    deviation = np.sqrt(np.einsum("...jj->...j", covariance))
    return np.asarray(covariance / deviation[..., None] / deviation[..., None, :])


def _filled(values: Array, precision: Array) -> Array:
    """Each missing value at its mean given the rest of its row."""
    filled, missing = np.nan_to_num(values), np.isnan(values)
    incomplete = np.flatnonzero(missing.any(axis=1))
    for block in blocks(len(incomplete), max(_BLOCK_CELLS // precision.size, 1)):
        rows = incomplete[block]
        among = missing[rows, :, None] & missing[rows, None, :]
        gradients = (filled[rows] @ precision * missing[rows])[..., None]
        among_missing = np.where(among, precision, np.eye(len(precision)))
        filled[rows] -= np.linalg.solve(among_missing, gradients)[..., 0]
    return np.asarray(filled)


def _k_means(values: Array, weights: Array, count: int, rng: np.random.Generator) -> Array:
    """Each row's cluster, from centres drawn far apart (Arthur and Vassilvitskii 2007)."""
    centres, nearest = np.empty((count, values.shape[1])), np.full(len(values), np.inf)
    for place in range(count):
        chances = np.cumsum(weights * nearest if place else weights)
        centres[place] = values[np.searchsorted(chances, rng.random() * chances[-1])]
        nearest = np.minimum(nearest, ((values - centres[place]) ** 2).sum(axis=1))
    for _ in range(_CENTRE_STEPS):
        clusters = ((centres**2).sum(axis=1) - 2 * values @ centres.T).argmin(axis=1)
        members = (clusters == np.arange(count)[:, None]) * weights
        totals = members.sum(axis=1, keepdims=True)
        np.divide(members @ values, totals, out=centres, where=totals > 0)
    return np.asarray(clusters)


def _strongest_parents(covariance: Array, most: int) -> dict[int, list[int]]:
    """Columns in the order of a maximum spanning tree, each with its best earlier predictors."""
    correlation = _correlation(covariance)
    parents: dict[int, list[int]] = {}
    closeness = np.zeros(len(covariance))
    while len(parents) < len(covariance):
        closeness[list(parents)] = -1
        child, chosen, partial = int(closeness.argmax()), [], correlation
        for _ in range(min(most, len(parents))):
            free = [column for column in parents if column not in chosen]
            best = free[int(np.argmax(partial[child, free] ** 2 / partial[free, free]))]
            partial = partial - np.outer(partial[best], partial[best]) / partial[best, best]
            chosen.append(best)
        parents[child], closeness = chosen, np.maximum(closeness, np.abs(correlation[child]))
    return parents


def _whitening(covariances: Array, parents: dict[int, list[int]]) -> Array:
    whitening = np.zeros_like(covariances)
    for child, above in parents.items():
        family = [*above, child]
        last_row = np.linalg.inv(covariances[:, family][:, :, family])[:, -1]
        whitening[:, child, family] = last_row / np.sqrt(last_row[:, -1:])
    return whitening
