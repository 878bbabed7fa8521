"""Multivariate Gaussians by class, with shrunk covariances, and their linear Gaussian nodes."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from bnlab.data.variables import ContinuousVariable
from bnlab.distributions.gaussian import Gaussian
from bnlab.statistics.counts import Axes
from bnlab.statistics.families import Family
from bnlab.statistics.held_out import Instances
from bnlab.types import Array


def class_scatter(
    values: Array, rows: Instances, *, pooled: bool = False
) -> tuple[Array, Array, Array]:
    """Each class's weight, mean and scatter matrix of ``values[row, column]``, which are centred.

    With ``pooled`` there is one scatter matrix, the sum of the classes'. A missing value adds the
    column's variance within classes and no covariance, as a step of EM from independent columns
    would, so the matrices stay positive semi-definite. A class with no value of a column gets the
    mean 0.
    """
    classes, n_classes = rows.classes, rows.n_classes
    order = np.argsort(classes, kind="stable")
    values, weights = values[order], rows.weights[order]
    ends = np.searchsorted(classes[order], np.arange(n_classes + 1))
    missing = np.isnan(values)
    values[missing] = 0
    width = values.shape[1]
    weight, means = np.bincount(classes[order], weights, n_classes), np.zeros((n_classes, width))
    lacking, scatter = np.zeros_like(means), np.zeros((1 if pooled else n_classes, width, width))
    for label in np.flatnonzero(weight):
        own = slice(ends[label], ends[label + 1])
        lacking[label] = weights[own] @ missing[own]
        seen = weight[label] - lacking[label]
        means[label] = weights[own] @ values[own] / np.where(seen > 0, seen, 1)
        values[own] -= means[label]
        values[own] *= np.sqrt(weights[own])[:, None] * ~missing[own]
        if not pooled:
            scatter[label] = values[own].T @ values[own]
    if pooled:
        scatter[0], lacking = values.T @ values, lacking.sum(axis=0, keepdims=True)
    seen = weight.sum() - lacking.sum(axis=0)
    diagonal = np.einsum("cjj->cj", scatter)
    diagonal += lacking * diagonal.sum(axis=0) / np.where(seen > 0, seen, 1)
    return weight, means, scatter


def pooled_covariance(
    scatter: Array, weight: float, ridge_per_row: float = 0.001, ridge_per_column: float = 0.1
) -> Array:
    """The covariance within groups of standardised columns, shrunk slightly to the identity."""
    ridge = ridge_per_row * weight + ridge_per_column * len(scatter)
    return np.asarray((scatter + ridge * np.eye(len(scatter))) / (weight + ridge))


def shrunk_covariances(weights: Array, scatter: Array, shrinkage: float | None) -> Array:
    """Each group's covariance, shrunk towards the pooled one (Friedman 1989).

    ``shrinkage`` is the pooled one's weight, in rows for each column. With None, it alone is given.
    """
    pooled = pooled_covariance(scatter.sum(axis=0), weights.sum())
    if shrinkage is None:
        return pooled[None]
    prior_rows = shrinkage * len(pooled)
    return np.asarray((scatter + prior_rows * pooled) / (weights + prior_rows)[:, None, None])


def linear_gaussian_nodes(
    names: Sequence[str],
    above: Axes,
    means: Array,
    whitening: Array,
    parents: Mapping[int, Sequence[int]],
    scales: Array,
) -> Iterator[Gaussian]:
    """Multivariate Gaussians as a regression of each column on its ``parents``.

    Row j of ``whitening[group]`` gives the standardised residual of column j. The configurations
    of ``above`` are the groups, each with its variances multiplied by each of the ``scales``.
    """
    for child, inputs in parents.items():
        deviation = 1 / whitening[:, child, child]
        slopes = -whitening[:, child, inputs] * deviation[:, None]
        intercept = means[:, child] - (slopes * means[:, inputs]).sum(axis=1)
        node, *others = (ContinuousVariable(names[place]) for place in (child, *inputs))
        yield Gaussian(
            Family(node, (*above, *others), "gaussian"),
            intercept.repeat(len(scales)),
            slopes.repeat(len(scales), axis=0),
            np.outer(deviation**2, scales).ravel(),
        )
