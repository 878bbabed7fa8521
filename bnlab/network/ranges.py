"""Evidence that a number lies in a range. Given the discrete nodes, that truncates a Gaussian."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from bnlab.data.dataset import Dataset
from bnlab.data.variables import ContinuousVariable
from bnlab.distributions.base import context_states
from bnlab.distributions.density import Block, Components
from bnlab.elimination.normalising import safe_log
from bnlab.errors import BnlabError, listing
from bnlab.kernels.compiler import Array
from bnlab.network.evidence import Case, SoftEvidence
from bnlab.network.inference import Inference

_POINTS, _WEIGHTS = np.polynomial.legendre.leggauss(64)
_NARROW = 1e-5
_NEGLIGIBLE = 40  # In nats: a density this far below its peak adds nothing to an integral.


def with_range_likelihoods(inference: Inference, case: Case) -> Case:
    """The case, with each range as a likelihood over discrete nodes."""
    if not case.ranges:
        return case
    likelihoods, ranges = [], dict(case.ranges)
    for node in (node for node in inference.densities if node.is_constant and node.name in ranges):
        (low, high), value = ranges.pop(node.name), node.moments()[0][:1]
        likelihoods.append(SoftEvidence((), safe_log(1.0 * ((low <= value) & (value <= high)))))
    case = replace(case, ranges=ranges)
    for name, bounds in ranges.items():
        block = block_around(inference, name, case)
        ranged = [node.name for node in block.members if node.name in case.ranges]
        if len(ranged) > 1 or not block.members[0].is_gaussian_mixture:
            raise BnlabError(
                f"There is no exact answer with a range for {listing(ranged)}: that needs a "
                "Gaussian or kernel node, and one range among the numbers that arcs join. "
                "Use likelihood_weighting (--samples)."
            )
        contexts = np.arange(block.n_contexts)
        rows = case.data.take(np.zeros_like(contexts))
        parts = block.components(name, rows, context_states(block.axes, contexts))
        log_values = np.full(len(contexts), -math.inf)
        np.logaddexp.at(
            log_values, parts.rows, np.log(parts.shares) + log_mass(*standardised(parts, bounds))
        )
        likelihoods.append(SoftEvidence(block.axes, log_values))
    return replace(case, soft=[*case.soft, *likelihoods])


def block_around(inference: Inference, name: str, case: Case) -> Block:
    """A numeric node with those that arcs join it to, and that the case says something of."""
    groups = ([node.name for node in group] for group in inference.connected_densities())
    group = next(group for group in groups if name in group)
    return inference.block(
        [n for n in group if n == name or n in case.data.numbers or n in case.ranges]
    )


def range_in(block: Block, case: Case) -> str | None:
    """The member that has a range, if one has."""
    return next((node.name for node in block.members if node.name in case.ranges), None)


def standardised(parts: Components, bounds: tuple[float, float]) -> tuple[Array, Array]:
    low, high = ((bound - parts.means) / parts.deviations for bound in bounds)
    return low, high


def log_mass(low: Array, high: Array) -> Array:
    """log P(low < z < high) of a standard Gaussian, precise far out in either tail."""
    from scipy.special import log_ndtr

    low, high = np.where(low > 0, -high, low), np.where(low > 0, -low, high)
    upper = log_ndtr(high)
    wide = upper + safe_log(-np.expm1(log_ndtr(low) - np.maximum(upper, -1e300)))
    # The two tails cancel in a narrow range, where the density is as good as flat.
    least, most = np.clip([low, high], -1e100, 1e100)
    width, middle = np.maximum(most - least, 0), (least + most) / 2
    flat = safe_log(width) - (middle**2 + math.log(math.tau)) / 2
    return np.asarray(np.where(width * (1 + np.abs(middle)) < _NARROW, flat, wide))


def within_reach(low: Array, high: Array) -> tuple[Array, Array]:
    """The finite part of a range that holds a truncated standard Gaussian's mass."""
    peak = np.clip(0, low, high)
    reach = 2 * _NEGLIGIBLE / (np.hypot(peak, math.sqrt(2 * _NEGLIGIBLE)) + np.abs(peak))
    return np.maximum(low, peak - reach), np.minimum(high, peak + reach)


def quadrature(low: Array, high: Array) -> tuple[Array, Array]:
    """Points and weights, on a last axis, that average over a truncated standard Gaussian.

    The closed forms of its moments cancel to nothing in a narrow range, or far out in a tail.
    """
    low, high = (end[..., None] for end in within_reach(low, high))
    points, peak = low + (high - low) * (1 + _POINTS) / 2, np.clip(0, low, high)
    weights = _WEIGHTS * np.exp((peak - points) * (peak + points) / 2)
    return points, weights / weights.sum(axis=-1, keepdims=True)


def truncated_shares(parts: Components, bounds: tuple[float, float]) -> Array:
    """Each component's share of its row, given the range."""
    log_shares = np.log(parts.shares) + log_mass(*standardised(parts, bounds))
    totals = np.full(parts.rows.max(initial=0) + 1, -math.inf)
    np.logaddexp.at(totals, parts.rows, log_shares)
    return np.asarray(np.exp(log_shares - totals[parts.rows]))


def with_numbers(rows: Dataset, name: str, values: Array) -> Dataset:
    variables = [*rows.variables.values(), ContinuousVariable(name)]
    return Dataset(variables, rows.codes, rows.numbers | {name: values}, rows.words)
