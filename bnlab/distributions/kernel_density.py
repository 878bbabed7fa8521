"""A numeric node of any shape: a sum of small Gaussians (John and Langley 1995)."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from bnlab.data.dataset import Dataset
from bnlab.distributions.base import Columns, CumulativeRows, check_table_size, context_index
from bnlab.distributions.categorical import checked_cpt
from bnlab.distributions.density import Components, Density
from bnlab.distributions.smoothing import Smoothing
from bnlab.distributions.stored import Stored
from bnlab.elimination.normalising import log_sum
from bnlab.errors import BnlabError
from bnlab.kernels.compiler import read_only
from bnlab.registry import register
from bnlab.statistics.counts import slot_shape
from bnlab.statistics.families import Family, spread_slots
from bnlab.statistics.histogram import Histogram, take_histogram
from bnlab.statistics.moments import observed_slots
from bnlab.types import Array

_CENTRES = 512
_KNOTS_PER_BANDWIDTH = 6
REACH = 4  # In bandwidths: how far from a centre the density is tabulated.


@register("kernel")
class KernelDensity(Density):
    """Shared ``centres``, and for each configuration their ``weights`` and one bandwidth.

    The log density is tabulated near the centres and interpolated, so the cost of a prediction
    does not depend on the number of training rows.
    """

    holds_rows = True
    saved_arrays = ("centres", "weights", "bandwidth")

    def __init__(
        self,
        family: Family,
        centres: Array,
        weights: Array,
        bandwidth: Array,
        histogram: Histogram | None = None,
    ) -> None:
        super().__init__(family, histogram)
        self.centres, self.weights, self.bandwidth = map(read_only, (centres, weights, bandwidth))

    @classmethod
    def check(cls, family: Family, smoothing: Smoothing) -> None:
        check_table_size(family, 4 * _CENTRES)  # The weights, the histogram and their copies.

    @classmethod
    def check_em(cls, family: Family) -> None:
        raise BnlabError(
            f"EM cannot fit {family.node.name!r}: the form 'kernel' maximises no likelihood. "
            "Use Gaussians or bins."
        )

    @classmethod
    def take_statistic(cls, data: Dataset, family: Family) -> Histogram:
        return take_histogram(data, family.discrete_parents, family.node.name, _CENTRES)

    @classmethod
    def widened(cls, statistic: Histogram, family: Family) -> Histogram:
        axes = family.discrete_parents
        counts = spread_slots(statistic.axes, axes, statistic.counts.T).T
        return replace(statistic, axes=axes, counts=counts)

    @classmethod
    def estimate(
        cls, family: Family, histogram: Histogram, smoothing: Smoothing = 0
    ) -> KernelDensity:
        """Silverman's (1986) bandwidth, but no finer than the column is recorded."""
        centres, overall = histogram.centres, histogram.counts.sum(axis=1)
        counts = histogram.counts.T[observed_slots(histogram.axes)]
        if len(centres) < 2:  # Nothing varies, so no configuration is favoured.
            centres = centres if len(centres) else np.zeros(1)
            width = np.full(len(counts), max(1.0, abs(centres[0])))
            return cls(family, centres, np.ones((len(counts), 1)), width, histogram)
        counts = np.where(counts.any(axis=1, keepdims=True), counts, overall)
        resolution, spread = np.median(np.diff(centres)), _spread(centres, overall)
        bandwidth = np.empty(len(counts))
        for context, own_counts in enumerate(counts):
            n_rows = max(own_counts.sum(), 1.0)
            # One pseudo-count with the column's spread keeps a small class from a sharp spike.
            own = math.hypot(_spread(centres, own_counts), spread / n_rows)
            bandwidth[context] = max(0.9 * own * n_rows**-0.2, resolution / 3)
        return cls(
            family, centres, counts / counts.sum(axis=1, keepdims=True), bandwidth, histogram
        )

    @property
    def n_parameters(self) -> int:
        return int(np.count_nonzero(self.weights))

    def add_log_likelihood(self, data: Dataset, rows: slice, total: Array) -> None:
        values = data.numbers[self.name][rows]
        for by_row, bandwidth, (knots, heights) in zip(
            total, self.bandwidth, self.curves, strict=True
        ):
            # Past the outer knots, the outermost Gaussian falls on from where they left it.
            beyond = np.abs(values - np.clip(values, knots[0], knots[-1])) / bandwidth
            log_density = np.interp(values, knots, heights) - beyond * (REACH + beyond / 2)
            by_row += np.where(np.isnan(values), 0, log_density)

    def moments(self) -> tuple[Array, Array]:
        mean = self.weights @ self.centres
        variance = (self.weights * (self.centres - mean[:, None]) ** 2).sum(axis=1)
        return mean, variance + self.bandwidth**2

    def components(self, name: str, data: Dataset, states: Columns) -> Components:
        configurations = self.configurations(states, data.n_rows)
        rows, centres = np.nonzero(self.weights[configurations])
        shares = self.weights[configurations[rows], centres]
        return Components(rows, shares, self.centres[centres], self.bandwidth[configurations[rows]])

    def sample(self, columns: Columns, size: int, rng: np.random.Generator) -> Array:
        configurations = self.configurations(columns, size)
        centres = self.centres[CumulativeRows(self.weights).sample(configurations, rng)]
        return np.asarray(rng.normal(centres, self.bandwidth[configurations]))

    def mapped(self, family: Family, move: Callable[[Array], Array]) -> KernelDensity:
        return KernelDensity(family, self.centres, move(self.weights), move(self.bandwidth))

    @classmethod
    def read(cls, family: Family, stored: Stored) -> KernelDensity:
        axes, centres, histogram = family.discrete_parents, stored.array("centres", -1), None
        n_contexts = math.prod(axis.n_states for axis in axes)
        weights = checked_cpt(stored.node, stored.array("weights", n_contexts, len(centres)))
        if counted := stored.part("statistic"):
            values = counted.array("values", -1)
            counts = counted.array("counts", len(values), math.prod(slot_shape(axes)), least=0)
            width, capacity = counted.array("width", least=0), counted.array("capacity", least=2)
            histogram = Histogram(axes, stored.node, values, counts, float(width), int(capacity))
        bandwidth = stored.array("bandwidth", n_contexts, least=math.ulp(0))
        return cls(family, centres, weights, bandwidth, histogram)

    def to_frame(self) -> pd.DataFrame:
        mean, variance = self.moments()
        columns = {
            "mean": mean,
            "deviation": np.sqrt(variance),
            "bandwidth": self.bandwidth,
            "kernels": np.count_nonzero(self.weights, axis=1),
        }
        return pd.DataFrame(columns, context_index(self.axes))

    @cached_property
    def curves(self) -> list[tuple[Array, Array]]:
        """For each configuration: its knots, and the log density at each."""
        near = np.arange(-REACH * _KNOTS_PER_BANDWIDTH, REACH * _KNOTS_PER_BANDWIDTH + 1)
        curves = []
        for weights, bandwidth in zip(self.weights, self.bandwidth, strict=True):
            centres, step = self.centres[weights > 0], bandwidth / _KNOTS_PER_BANDWIDTH
            steps = np.unique(np.round((centres - centres[0]) / step))
            knots = centres[0] + step * np.unique(steps[:, None] + near)
            exponents = (
                np.log(weights[weights > 0]) - ((knots[:, None] - centres) / bandwidth) ** 2 / 2
            )
            curves.append((knots, log_sum(exponents) - math.log(bandwidth * math.sqrt(math.tau))))
        return curves


def _spread(values: Array, counts: Array) -> float:
    """The smaller of the deviation and the interquartile range's equivalent, unless that is nil."""
    mean = np.average(values, weights=counts)
    deviation = math.sqrt(np.average((values - mean) ** 2, weights=counts))
    running = np.cumsum(counts)
    low, high = values[np.searchsorted(running, running[-1] * np.array([0.25, 0.75]))]
    return min(deviation, float(high - low) / 1.34) or deviation
