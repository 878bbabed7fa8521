"""The Kalman filter and its smoother, for Gaussian nodes that are met one at a time.

A step's variables are those carried from the step before, and then its own nodes, parents first.
A covariance is held as a root, R Rᵀ, and changed by rotations. Nothing is subtracted from a
variance, so a vague start loses no digits.
"""

import math
from typing import NamedTuple

import numpy as np

from bnlab.kernels.compiler import inner_kernel, kernel, lean_kernel, unless_small
from bnlab.types import Array

_NO_SPREAD = 1e-13  # What is left of a deviation, below which it is rounding error.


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
    return float(3e-6 * len(means) * (means.shape[1] + 2) ** 3)


@inner_kernel
def _gather(root: Array, row: int, column: int, first: int) -> None:
    """Rotate all that a row has, from the column ``first`` on, into one column."""
    for other in range(first, root.shape[1]):
        if other != column and root[row, other] != 0:
            length = math.hypot(root[row, column], root[row, other])
            cosine, sine = root[row, column] / length, root[row, other] / length
            for one in range(len(root)):
                kept, lost = root[one, column], root[one, other]
                root[one, column] = cosine * kept + sine * lost
                root[one, other] = cosine * lost - sine * kept
            root[row, other] = 0.0


@unless_small(_seconds)
@lean_kernel
def filter_steps(steps: Lines, means: Array, roots: Array, logs: Array) -> None:
    """Fill in each step's posterior given the past, and the log density of what it observes.

    Row 0 of ``means`` and ``roots`` holds the step before the first.
    """
    size, n_carried = means.shape[1], len(steps.carried)
    for step in range(len(logs)):
        mean, root = means[step + 1], roots[step + 1]
        for one in range(0 if steps.is_first[step] else n_carried):
            mean[one] = means[step, steps.carried[one]]
            for column in range(size):
                root[one, column] = roots[step, steps.carried[one], column]
        for one in range(n_carried):
            _gather(root, one, one, one)
        for node in range(steps.values.shape[1]):
            own, slopes = n_carried + node, steps.slopes[steps.lines[step, node]]
            mean[own] = steps.intercepts[step, node]
            root[own, own] = math.sqrt(steps.variances[step, node])
            for one in range(own):
                mean[own] += slopes[one] * mean[one]
                for column in range(own):
                    root[own, column] += slopes[one] * root[one, column]
            if math.isnan(steps.values[step, node]):
                continue
            _gather(root, own, own, 0)
            deviation = root[own, own]
            if deviation == 0:
                continue
            surprise = (steps.values[step, node] - mean[own]) / deviation
            logs[step] -= math.log(deviation) + (math.log(2 * math.pi) + surprise * surprise) / 2
            for one in range(own + 1):
                mean[one] += root[one, own] * surprise
                root[one, own] = 0.0
            mean[own] = steps.values[step, node]


@unless_small(_seconds)
@kernel
def smooth_steps(steps: Lines, means: Array, roots: Array) -> None:
    """Turn filtered posteriors into smoothed ones, after Rauch, Tung and Striebel (1965).

    A step is regressed on what it carries on, one variable at a time, which needs no inverse.
    """
    size, n_carried = means.shape[1], len(steps.carried)
    slopes, change = np.empty((size, n_carried)), np.empty(n_carried)
    root = np.empty((size, 2 * size))
    for step in range(len(steps.is_first) - 1, 0, -1):
        if steps.is_first[step]:
            continue
        mean, gaps = means[step], means[step + 1, :n_carried] - means[step][steps.carried]
        slopes[:], root[:, :size], root[:, size:] = 0, roots[step], 0
        for place in range(n_carried):
            known = steps.carried[place]
            _gather(root, known, place, 0)
            deviation = root[known, place]
            if abs(deviation) > _NO_SPREAD * np.abs(roots[step, known]).max():
                change[:] = -slopes[known]
                change[place] += 1
                for one in range(size):
                    for other in range(n_carried):
                        slopes[one, other] += root[one, place] / deviation * change[other]
                    root[one, place] = 0.0
        for one in range(size):
            for place in range(n_carried):
                mean[one] += slopes[one, place] * gaps[place]
                for column in range(size):
                    root[one, size + column] += slopes[one, place] * roots[step + 1, place, column]
        for one in range(size):
            _gather(root, one, one, one)
        roots[step] = root[:, :size]
