"""From log joints to posteriors, without underflow."""

from __future__ import annotations

import numpy as np

from bnlab.kernels.gather import divide_by_row_sum, subtract_row_maximum
from bnlab.kernels.threads import blocks, in_threads
from bnlab.types import Array

_BLOCK_ROWS = 32_768
_FEW_CELLS = 64


def normalise(log_joint: Array) -> Array:
    """Turn each row into probabilities, in place. Returns the rows that are impossible, now NaN."""
    if log_joint.size <= _FEW_CELLS and np.isfinite(peaks := log_joint.max(axis=1)).all():
        np.exp(log_joint - peaks[:, None], out=log_joint)
        log_joint /= log_joint.cumsum(axis=1)[:, -1:]  # In the kernel's order, for the same bits.
        return np.empty(0, np.intp)
    largest = np.empty(len(log_joint))

    def normalise_block(rows: slice) -> None:
        block = log_joint[rows]
        subtract_row_maximum(block, largest[rows])
        np.exp(block, out=block)
        divide_by_row_sum(block)

    in_threads(normalise_block, blocks(len(log_joint), _BLOCK_ROWS))
    return np.flatnonzero(largest == -np.inf)


def log_sum(log_values: Array, axis: int | tuple[int, ...] = -1) -> Array:
    """The logarithm of the sum of the exponentials along an axis."""
    largest = log_values.max(axis=axis, keepdims=True, initial=-np.inf)
    shift = np.where(largest > -np.inf, largest, 0)
    return np.asarray(safe_log(np.exp(log_values - shift).sum(axis=axis)) + shift.squeeze(axis))


def safe_log(probabilities: Array) -> Array:
    """The logarithm, with -inf for zero and no warning."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(probabilities))


def log_ratio(above: Array, below: Array) -> Array:
    """The difference of logarithms, which is 0 where both are of zero."""
    return np.asarray(np.subtract(above, below, np.zeros(np.shape(above)), where=above != below))


def softmax(scores: Array) -> Array:
    """Probabilities from logs, along the last axis."""
    posterior = np.array(scores, order="C")
    normalise(posterior.reshape(-1, scores.shape[-1]))
    return posterior
