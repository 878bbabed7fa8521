"""Moments and densities of one numeric column, by configuration of its discrete parents."""

import math

import numpy as np

from bnlab.kernels.compiler import lean_kernel, unless_small
from bnlab.types import Array


def _moments_in_numpy(values: Array, groups: Array, weights: Array, moments: Array) -> None:
    weights = weights if len(weights) else np.ones(len(values))
    counted = ~np.isnan(values) & (weights > 0)
    values, groups, weights = values[counted], groups[counted], weights[counted]
    total, mean, squares, origin = moments.T
    seen, first = np.unique(groups, return_index=True)
    origin[seen] = values[first]
    np.add.at(total, groups, weights)
    np.add.at(mean, groups, weights * (values - origin[groups]))
    mean[seen] = origin[seen] + mean[seen] / total[seen]
    np.add.at(squares, groups, weights * (values - mean[groups]) * (values - mean[groups]))


@unless_small(lambda values, *_: 5e-5 + 1e-7 * len(values), _moments_in_numpy)
@lean_kernel
def centred_moments(values: Array, groups: Array, weights: Array, moments: Array) -> None:
    """Fill ``moments[group]`` with weight, mean, sum of squared deviations, and a scratch cell.

    Sums are taken from the group's first value, so a large offset costs no precision and a
    constant has exactly no spread. Empty ``weights`` stand for ones.
    """
    for row in range(len(values)):
        if not math.isnan(values[row]):
            group, weight = groups[row], weights[row] if len(weights) else 1.0
            if moments[group, 0] == 0:
                moments[group, 3] = values[row]
            moments[group, 0] += weight
            moments[group, 1] += weight * (values[row] - moments[group, 3])
    for group in range(len(moments)):
        if moments[group, 0] > 0:
            moments[group, 1] = moments[group, 3] + moments[group, 1] / moments[group, 0]
    for row in range(len(values)):
        if not math.isnan(values[row]):
            group, weight = groups[row], weights[row] if len(weights) else 1.0
            deviation = values[row] - moments[group, 1]
            moments[group, 2] += weight * deviation * deviation


def _add_density_in_numpy(values: Array, mean: Array, variance: Array, total: Array) -> None:
    peaks = np.array([[-0.5 * math.log(2 * math.pi * own)] for own in variance])
    deviations = values - mean[:, None]
    densities = peaks + -0.5 / variance[:, None] * deviations * deviations
    total += np.where(np.isnan(deviations), 0.0, densities)


@unless_small(
    lambda _, mean, __, total: 1e-6 * len(mean) + 2e-8 * total.size, _add_density_in_numpy
)
@lean_kernel
def add_log_density(values: Array, mean: Array, variance: Array, total: Array) -> None:
    """Add the Gaussian log density to ``total[group, row]``; a missing value adds nothing."""
    for group in range(len(mean)):
        centre, curvature = mean[group], -0.5 / variance[group]
        peak = -0.5 * math.log(2 * math.pi * variance[group])
        line = total[group]
        for row in range(len(values)):
            deviation = values[row] - centre
            line[row] += 0.0 if math.isnan(deviation) else peak + curvature * deviation * deviation
