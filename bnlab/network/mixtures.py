"""The posterior of a numeric node: a component for each configuration that bears on it."""

from functools import partial

import numpy as np
import pandas as pd

from bnlab.data.dataset import Dataset
from bnlab.data.variables import TextVariable
from bnlab.distributions.base import Columns, Distribution, context_index, context_states
from bnlab.distributions.density import Block, Components
from bnlab.errors import BnlabError
from bnlab.kernels.compiler import Array
from bnlab.network.answers import Functions, GaussianMixture, Mixture
from bnlab.network.evidence import Case
from bnlab.network.inference import Inference
from bnlab.network.ranges import (
    block_around,
    log_mass,
    quadrature,
    range_in,
    standardised,
    truncated_shares,
    with_numbers,
    within_reach,
)
from bnlab.statistics.counts import Axes

_SURE = 9  # In deviations: beyond this a Gaussian's cdf is 0 or 1 to rounding error.


def mixture_axes(inference: Inference, node: Distribution, case: Case) -> Axes:
    """The unobserved discrete nodes whose joint posterior weighs the components."""
    if isinstance(node.family.node, TextVariable):
        raise BnlabError(f"{node.name!r} is text, which can be evidence but not a target.")
    if node.name in case.data.numbers:
        return ()
    axes = block_around(inference, node.name, case).axes
    return tuple(axis for axis in axes if axis.name not in case.data.column)


def mixture(
    inference: Inference, node: Distribution, case: Case, free: Axes, weights: Array
) -> Mixture:
    """The node's posterior, from the posterior ``weights`` of its `mixture_axes`, ``free``."""
    if node.name in case.data.numbers:
        columns = {"weight": weights, "mean": case.data.numbers[node.name], "deviation": 0.0}
        return GaussianMixture(node.name, pd.DataFrame(columns, context_index(free)))
    contexts = np.flatnonzero(weights)
    rows = case.data.take(np.zeros(len(contexts), int))
    states = {name: rows.states(name) for name in rows.column} | context_states(free, contexts)
    block = block_around(inference, node.name, case)
    parts, functions = block.components(node.name, rows, states), None
    (density,) = node.densities
    if (ranged := range_in(block, case)) and not node.is_constant:
        parts, functions = _truncated(block, node.name, ranged, case.ranges[ranged], rows, states)
    elif not density.is_gaussian_mixture:
        lines = density.lines(states, rows.n_rows)
        functions = (
            partial(density.log_density_at, lines=lines),
            partial(density.cdf_at, lines=lines),
        )
    contexts = contexts[parts.rows]
    columns = {"weight": weights[contexts] * parts.shares, "mean": parts.means}
    table = pd.DataFrame(columns | {"deviation": parts.deviations}, context_index(free)[contexts])
    return Mixture(node.name, table, functions) if functions else GaussianMixture(node.name, table)


def _truncated(
    block: Block,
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
        moved = block.components(name, with_numbers(rows, ranged, other.means + slope), states)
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
