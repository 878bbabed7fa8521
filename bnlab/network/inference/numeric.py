"""Numeric nodes in a query: a number's posterior, and evidence that one lies in a range."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from bnlab.data.dataset import Dataset, with_numbers
from bnlab.data.variables import TextVariable
from bnlab.distributions.base import Columns, Distribution, context_index, context_states
from bnlab.distributions.density import Components, DensityGroup, connected, group_of
from bnlab.distributions.tilted import TiltedGroup
from bnlab.elimination.normalising import safe_log
from bnlab.errors import BnlabError, listing
from bnlab.network.answers import Functions, GaussianMixture, Mixture
from bnlab.network.evidence import Case, SoftEvidence
from bnlab.network.inference.base import Inference
from bnlab.statistics.counts import Axes
from bnlab.types import Array

_SURE = 9  # In deviations: beyond this a Gaussian's cdf is 0 or 1 to rounding error.

_POINTS, _WEIGHTS = np.polynomial.legendre.leggauss(64)
_NARROW = 1e-5
_NEGLIGIBLE = 40  # In nats: a density this far below its peak adds nothing to an integral.


def mixture_axes(inference: Inference, node: Distribution, case: Case) -> Axes:
    """The unobserved discrete nodes whose joint posterior weighs the components."""
    if isinstance(node.family.node, TextVariable):
        raise BnlabError(f"{node.name!r} is text, which can be evidence but not a target.")
    if node.name in case.data.numbers:
        return ()
    axes = (_tilted(inference, node, case) or group_around(inference, node.name, case)).axes
    return tuple(axis for axis in axes if axis.name not in case.data.column)


def mixture(
    inference: Inference, node: Distribution, case: Case, free: Axes, weights: Array
) -> Mixture:
    """The node's posterior, from the posterior ``weights`` of its `mixture_axes`, ``free``."""
    contexts = np.flatnonzero(weights)
    parts, functions = _components(inference, node, case, *configured(case, free, contexts))
    contexts = contexts[parts.rows]
    columns = {"weight": weights[contexts] * parts.shares, "mean": parts.means}
    table = pd.DataFrame(columns | {"deviation": parts.deviations}, context_index(free)[contexts])
    return Mixture(node.name, table, functions) if functions else GaussianMixture(node.name, table)


def configured(case: Case, free: Axes, contexts: Array) -> tuple[Dataset, Columns]:
    """The case once for each of these configurations, and the states of its discrete nodes."""
    rows = case.data.take(np.zeros(len(contexts), int))
    return rows, {name: rows.states(name) for name in rows.column} | context_states(free, contexts)


def _components(
    inference: Inference, node: Distribution, case: Case, rows: Dataset, states: Columns
) -> tuple[Components, Functions | None]:
    """With their functions, unless they are Gaussians."""
    name, (density,) = node.name, node.densities
    each, whole = np.arange(rows.n_rows), np.ones(rows.n_rows)
    if name in rows.numbers:
        return Components(each, whole, rows.numbers[name], 0 * whole), None
    if group := _tilted(inference, node, case):
        found, place = group.posterior(rows, states, rows.n_rows), group.unknown.index(name)
        deviations = np.sqrt(found.covariance[:, place, place])
        return Components(each, whole, found.mean[:, place], deviations), (
            lambda at: safe_log(group.densities([name], rows, states, found.log_mass, at[:, None])),
            partial(group.cdf, name, rows, states, found),
        )
    block = group_around(inference, name, case)
    if (ranged := range_in(block, case)) and not node.is_constant:
        return _truncated(block, name, ranged, case.ranges[ranged], rows, states)
    if density.is_gaussian_mixture:
        return block.components(name, rows, states), None
    configurations = density.configurations(states, rows.n_rows)
    return block.components(name, rows, states), (
        partial(density.log_density_at, configurations=configurations),
        partial(density.cdf_at, configurations=configurations),
    )


def _tilted(inference: Inference, node: Distribution, case: Case) -> TiltedGroup | None:
    """The number's group, if softmax nodes bear on it."""
    groups = inference._groups_of([node.name], case.data, case.soft) if inference._softmaxes else ()
    return next((group for group in groups if group.children), None)


def _truncated(
    block: DensityGroup,
    name: str,
    ranged: str,
    bounds: tuple[float, float],
    rows: Dataset,
    states: Columns,
) -> tuple[Components, Functions]:
    """Each component, and their functions, once a Gaussian joined to it is known to be in a range.

    With z that other number in standard units, the node is mean + slope × z + noise.
    """
    from scipy.special import ndtr
    from scipy.stats import norm

    own, other = (block.components(each, rows, states) for each in (name, ranged))
    slope, noise = other.deviations, np.zeros(len(own.rows))
    if name != ranged:
        moved = block.components(name, with_numbers(rows, {ranged: other.means + slope}), states)
        slope, noise = moved.means - own.means, moved.deviations
    low, high = standardised(other, bounds)
    points, weights = quadrature(low, high)
    mean = np.average(points, -1, weights)
    variance = np.average((points - mean[:, None]) ** 2, -1, weights)

    def log_density(numbers: Array) -> Array:
        x = (numbers[:, None] - own.means) / own.deviations
        centre, spread = x * slope / own.deviations, np.maximum(noise / own.deviations, 1e-100)
        inside = log_mass((low - centre) / spread, (high - centre) / spread)
        return np.asarray(
            (norm.logpdf(x) - np.log(own.deviations) + inside - log_mass(low, high)).T
        )

    def cdf(numbers: Array) -> Array:
        """With z turned so that the slope is positive: the node is surely below the number up to
        one value of z, and surely above it from another. Quadrature covers what lies between.
        """
        least, most = within_reach(np.where(slope < 0, -high, low), np.where(slope < 0, -low, high))
        rate, spread = np.maximum(np.abs([slope, noise]), 1e-100 * own.deviations)
        gap = np.clip(numbers[:, None] - own.means, -1e100, 1e100)
        start, end = (np.clip((gap + way * _SURE * noise) / rate, least, most) for way in (-1, 1))
        z, weights = quadrature(start, end)
        chance = np.average(
            ndtr((gap[..., None] - rate[:, None] * z) / spread[:, None]), -1, weights
        )
        below, between = np.exp(
            [log_mass(least, start), log_mass(start, end)] - log_mass(least, most)
        )
        return np.asarray(below + between * chance).T

    deviations = np.sqrt(slope**2 * variance + noise**2)
    shares = truncated_shares(other, bounds)
    return Components(own.rows, shares, own.means + slope * mean, deviations), (log_density, cdf)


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
        block = group_around(inference, name, case)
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
        likelihoods.append(SoftEvidence(block.axes, log_values, {name: bounds}))
    return replace(case, soft=[*case.soft, *likelihoods])


def group_around(inference: Inference, name: str, case: Case) -> DensityGroup:
    """A numeric node with those that arcs join it to, and that the case says something of."""
    groups = ([node.name for node in group] for group in connected(inference.densities))
    group = next(group for group in groups if name in group)
    return group_of(
        inference.densities,
        [n for n in group if n == name or n in case.data.numbers or n in case.ranges],
    )


def range_in(block: DensityGroup, case: Case) -> str | None:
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
