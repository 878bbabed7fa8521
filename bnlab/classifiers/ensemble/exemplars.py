"""A kernel density over all numeric columns at once, which follows classes made of many clumps.

As a network, the class picks a training row, a hidden node, and every column is near that row.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bnlab.classifiers.ensemble import entries
from bnlab.classifiers.ensemble.gaussian import GaussianMember, standardised
from bnlab.classifiers.ensemble.grid import Grid
from bnlab.data.dataset import Dataset
from bnlab.data.labelled import free_name
from bnlab.data.variables import ContinuousVariable, DiscreteVariable
from bnlab.distributions.base import Distribution
from bnlab.distributions.gaussian import Gaussian
from bnlab.distributions.smoothing import proportions
from bnlab.distributions.tables import DenseTable
from bnlab.kernels.threads import blocks
from bnlab.statistics.families import Family
from bnlab.statistics.held_out import Instances
from bnlab.types import Array, Record

MOST_EXEMPLARS = 2**13  # The cost is quadratic.

_STEPS_TO_NEAREST = 8.0  # The squared distance, in bandwidths, from a typical row to its nearest.
_LEAST_DISTANCE = 0.01
_ROWS_FOR_BANDWIDTH = 128
_BATCH_CELLS = 2**16
_FAINTEST = -200.0  # Exponentials that underflow are slow.


@dataclass(frozen=True, eq=False)
class ExemplarMember:
    """``places[exemplar, column]``, measured from ``centre`` in bandwidths of ``unit``."""

    names: tuple[str, ...]
    centre: Array
    unit: Array
    places: Array
    classes: Array
    weights: Array
    n_classes: int

    def log_likelihood(self, data: Dataset, fine: Array) -> Array:
        """``[row, class]``, up to a constant a row. Missing values are integrated out."""
        values = standardised(data, self.names, self.centre, self.unit)
        queries = np.hstack([np.nan_to_num(values), ~np.isnan(values)])
        answering = np.vstack([self.places.T, -(self.places.T**2) / 2])
        shares = self._shares_of_class()
        answer = np.empty((len(values), self.n_classes))
        for rows in blocks(len(values), _BATCH_CELLS // len(self.places) + 16):
            nearness = queries[rows] @ answering
            nearness -= nearness.max(axis=1, keepdims=True)
            np.maximum(nearness, _FAINTEST, out=nearness)
            answer[rows] = np.exp(nearness, out=nearness) @ shares
        return np.log(answer)

    def _shares_of_class(self) -> Array:
        """``[exemplar, class]``: P(exemplar | class). A class with no rows borrows them all."""
        own = (self.classes == np.arange(self.n_classes)[:, None]) * self.weights
        return proportions(own, proportions(self.weights)).T

    def distributions(self, target: DiscreteVariable, prior: Array) -> list[Distribution]:
        count = len(self.places)
        name = free_name("exemplar", (*self.names, target.name))
        hidden = DiscreteVariable(name, tuple(range(count)))
        nodes: list[Distribution] = [
            DenseTable(Family(target, (), "table"), prior),
            DenseTable(Family(hidden, (target,), "table"), self._shares_of_class().T.copy()),
        ]
        means = self.centre + self.unit * self.places
        for name, mean, unit in zip(self.names, means.T, self.unit, strict=True):
            family = Family(ContinuousVariable(name), (hidden,), "gaussian")
            nodes.append(Gaussian(family, mean, np.zeros((count, 0)), np.full(count, unit**2)))
        return nodes

    @property
    def n_parameters(self) -> int:
        return self.places.size + len(self.places) + len(self.names)

    def record(self) -> Record:
        axes = entries.axes_record(self.names, self.centre, self.unit)
        labels = entries.labels_record(self.classes, self.weights)
        return {
            "kind": "exemplars",
            **axes,
            **labels,
            "places": entries.packed(self.places, "float32"),
        }

    @classmethod
    def read(cls, record: Record, grid: Grid, n_classes: int) -> ExemplarMember:
        classes, weights = entries.read_labels(record, n_classes)
        places = entries.unpacked(record, "places", len(classes), len(record["names"])).astype(
            np.float64
        )
        return cls(*entries.read_axes(record), places, classes, weights, n_classes)


def fit_exemplars(
    data: Dataset, rows: Instances, gaussian: GaussianMember, information: Array
) -> ExemplarMember:
    """A column counts in the distance by its ``information`` about the class.

    The Gaussian member lends its columns and their scales, and its class means for the missing
    values.
    """
    values = standardised(data, gaussian.names, gaussian.centre, gaussian.unit)
    stretch = np.sqrt(proportions(information))
    places = np.where(np.isnan(values), gaussian.means[rows.classes], values) * stretch
    some, lengths = places[:_ROWS_FOR_BANDWIDTH], (places**2).sum(axis=1)
    distances = lengths[: len(some), None] + lengths - 2 * some @ places.T
    np.fill_diagonal(distances, np.inf)
    typical = np.median(distances.min(axis=1)) if len(places) > 1 else 1.0
    bandwidth = np.sqrt((typical + _LEAST_DISTANCE) / _STEPS_TO_NEAREST)
    # Single precision is ample beside the bandwidth, and halves the saved file.
    places = (places / bandwidth).astype(np.float32).astype(np.float64)
    unit, n_classes = gaussian.unit * bandwidth / stretch, len(gaussian.means)
    return ExemplarMember(
        gaussian.names, gaussian.centre, unit, places, rows.classes, rows.weights, n_classes
    )
