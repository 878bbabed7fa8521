"""Penalised softmax regression, in which a class may have several hidden subclasses."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bnlab.kernels.threads import blocks
from bnlab.statistics.held_out import Instances
from bnlab.types import Array

Loss = Callable[[Array], tuple[float, Array]]  # The value and the gradient.
_BLOCK_CELLS = 2**17
_FIRST_SPREAD = 0.03
_LEAST_LOG_ODDS = -60.0  # Its exponential is still an ordinary float32.
_TYPICAL_CURVATURE = 0.05  # Of one row's log loss, in a logit.


def minimise_with_ridge(
    loss: Loss,
    start: Array,
    spread: Array,
    support: Array,
    most_steps: int,
    tolerance: float,
    memory: int = 10,
) -> tuple[Array, bool]:
    """The weights that minimise ``loss + Σ (weight / spread)² / 2``, and whether they settled.

    ``support`` is about how many rows bear on each weight. L-BFGS works in units that even that
    out, which saves it most of its steps. It remembers the last ``memory`` of them.
    """
    from scipy.optimize import minimize

    curvature_share = 1 / (1 + _TYPICAL_CURVATURE * support * spread**2)
    unit = spread * np.sqrt(curvature_share)

    def penalised(flat: Array) -> tuple[float, Array]:
        point = flat.reshape(start.shape)
        (value, gradient), penalty_gradient = loss(point * unit), curvature_share * point
        return value + penalty_gradient.ravel() @ flat / 2, (
            gradient * unit + penalty_gradient
        ).ravel()

    first = np.divide(start, unit, out=np.zeros_like(start), where=unit > 0).ravel()
    options = {
        "maxiter": most_steps,
        "maxfun": 2 * most_steps,
        "ftol": tolerance,
        "maxcor": memory,
    }
    found = minimize(penalised, first, jac=True, method="L-BFGS-B", options=options)
    return found.x.reshape(start.shape) * unit, found.status != 1


class SoftmaxLoss:
    """The weighted log loss of linear scores, in single precision, and its gradient.

    ``features[row, feature]`` may be sparse. A *group* is a class and one of its subclasses, which
    varies fastest, and a class is as likely as its groups together. ``offsets[row, class]`` are
    added to the scores.
    """

    def __init__(
        self, features: Any, rows: Instances, n_subclasses: int, offsets: Array | None
    ) -> None:
        self._blocks = []
        n_groups = rows.n_classes * n_subclasses
        for block in blocks(len(rows), max(_BLOCK_CELLS // n_groups, 1024)):
            own, truth = features[block], rows.classes[block].astype(np.intp)
            right = (truth * n_subclasses + np.arange(n_subclasses)[:, None]) * len(truth)
            added = 0 if offsets is None else offsets[block].T.repeat(n_subclasses, axis=0)
            weights = rows.weights[block].astype(np.float32)
            self._blocks.append((own, own.T, right + np.arange(len(truth)), added, weights))

    def __call__(self, slopes: Array, intercepts: Array) -> tuple[float, Array, Array]:
        """The loss, and its gradient by ``slopes[feature, group]`` and by ``intercepts[group]``."""
        slopes, intercepts = slopes.astype(np.float32, copy=False), intercepts.astype(np.float32)
        value, by_slope, by_intercept = 0.0, np.zeros_like(slopes), np.zeros_like(intercepts)
        for features, transposed, own, offsets, weights in self._blocks:
            odds = np.add((features @ slopes).T, intercepts[:, None], order="C")  # [group, row]
            odds += offsets
            odds -= odds.max(axis=0)
            np.exp(np.maximum(odds, _LEAST_LOG_ODDS, out=odds), out=odds)
            totals, right = odds.sum(axis=0), odds.ravel()[own]
            right_totals = right.sum(axis=0)
            value += float(weights @ np.log(totals / right_totals, dtype=float))
            odds *= weights / totals
            odds.ravel()[own] -= right * (weights / right_totals)
            by_slope += transposed @ odds.T
            by_intercept += odds.sum(axis=1)
        return value, by_slope, by_intercept


def first_weights(shape: tuple[int, int], n_subclasses: int) -> Array:
    """Zeros or, since subclasses that start equal stay equal, a little noise."""
    return np.random.default_rng(0).normal(0, _FIRST_SPREAD * (n_subclasses > 1), shape)
