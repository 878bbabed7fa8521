"""The Kalman filter and its smoother, for Gaussian nodes that are met one at a time.

A step's variables are those carried from the step before, and then its own nodes, parents first.
"""

import math
from typing import NamedTuple

import numpy as np

from bnlab.kernels.compiler import kernel, lean_kernel, unless_small
from bnlab.types import Array

_NO_SPREAD = 1e-13  # What is left of a variance, below which it is rounding error.


class Lines(NamedTuple):
    """Each node of each step is intercept + slopes · variables + noise."""

    intercepts: Array  # [step, node]
    variances: Array  # [step, node]
    lines: Array  # [step, node]: the row of ``slopes``
    slopes: Array  # [line, variable]
    values: Array  # [step, node], with NaN where it is not observed
    is_first: Array  # by step: whether a sequence starts there
    carried: Array  # for each variable that the next step starts with, its place in this one


def _seconds(steps: Lines, means: Array, *_: Array) -> float:
    return float(1.5e-6 * len(means) * (means.shape[1] + 2) ** 3)


@unless_small(_seconds)
@lean_kernel
def filter_steps(steps: Lines, means: Array, covariances: Array, logs: Array) -> None:
    """Fill in each step's posterior given the past, and the log density of what it observes.

    Row 0 of ``means`` and ``covariances`` holds the step before the first.
    """
    n_carried = len(steps.carried)
    for step in range(len(logs)):
        mean, covariance = means[step + 1], covariances[step + 1]
        for one in range(0 if steps.is_first[step] else n_carried):
            mean[one] = means[step, steps.carried[one]]
            for other in range(n_carried):
                covariance[one, other] = covariances[step, steps.carried[one], steps.carried[other]]
        for node in range(steps.values.shape[1]):
            own, slopes = n_carried + node, steps.slopes[steps.lines[step, node]]
            mean[own], variance = steps.intercepts[step, node], steps.variances[step, node]
            for one in range(own):
                shared = 0.0
                for other in range(own):
                    shared += covariance[one, other] * slopes[other]
                covariance[own, one] = covariance[one, own] = shared
                mean[own] += slopes[one] * mean[one]
                variance += slopes[one] * shared
            covariance[own, own] = variance
            if math.isnan(steps.values[step, node]) or variance <= 0:
                continue
            surprise, mean[own] = steps.values[step, node] - mean[own], steps.values[step, node]
            logs[step] -= (math.log(2 * math.pi * variance) + surprise * surprise / variance) / 2
            for one in range(own):
                gain = covariance[own, one] / variance
                mean[one] += gain * surprise
                for other in range(one + 1):
                    covariance[one, other] -= gain * covariance[own, other]
                    covariance[other, one] = covariance[one, other]
            for one in range(own + 1):
                covariance[own, one] = covariance[one, own] = 0.0


@unless_small(_seconds)
@kernel
def smooth_steps(steps: Lines, means: Array, covariances: Array) -> None:
    """Turn filtered posteriors into smoothed ones, after Rauch, Tung and Striebel (1965).

    A step is regressed on what it carries on, one variable at a time, which needs no inverse.
    """
    size, n_carried = means.shape[1], len(steps.carried)
    slopes, gain, change = np.empty((size, n_carried)), np.empty(size), np.empty(n_carried)
    for step in range(len(steps.is_first) - 1, 0, -1):
        if steps.is_first[step]:
            continue
        mean, covariance = means[step], covariances[step]
        before, gaps = np.diag(covariance).copy(), means[step + 1, :n_carried] - mean[steps.carried]
        slopes[:] = 0
        for place in range(n_carried):
            known = steps.carried[place]
            variance = covariance[known, known]
            if variance > _NO_SPREAD * before[known]:
                gain[:], change[:] = covariance[known] / variance, -slopes[known]
                change[place] += 1
                for one in range(size):
                    for other in range(n_carried):
                        slopes[one, other] += gain[one] * change[other]
                    for other in range(size):
                        covariance[one, other] -= gain[one] * gain[other] * variance
        for one in range(size):
            for place in range(n_carried):
                mean[one] += slopes[one, place] * gaps[place]
                shared = 0.0
                for other in range(n_carried):
                    shared += slopes[one, other] * covariances[step + 1, other, place]
                for other in range(size):
                    covariance[one, other] += shared * slopes[other, place]
