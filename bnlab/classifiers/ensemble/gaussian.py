"""Fully connected Gaussian members, which see the straight boundaries that bins only approach."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bnlab.classifiers.ensemble import entries
from bnlab.classifiers.ensemble.grid import Grid
from bnlab.classifiers.fitting.gaussian import (
    class_scatter,
    linear_gaussian_nodes,
    shrunk_covariances,
)
from bnlab.data.dataset import Dataset
from bnlab.data.labelled import free_name
from bnlab.data.variables import DiscreteVariable
from bnlab.distributions.base import Distribution
from bnlab.distributions.tables import DenseTable
from bnlab.elimination.normalising import log_sum
from bnlab.kernels.threads import blocks
from bnlab.statistics.families import Family
from bnlab.statistics.held_out import Instances
from bnlab.types import Array, Record

MOST_COLUMNS = 64
_SHRINKAGES = {"shared covariance": None, "similar covariances": 2.0, "own covariances": 0.2}

# A hidden node scales the covariance. With these chances the tails are near Student's, 5 degrees.
_SCALES: Array = 2.0 ** np.arange(-3, 7)
_CHANCES = _SCALES**-2.5 * np.exp(-2.5 / _SCALES)
_CHANCES /= _CHANCES.sum()
_FARTHEST = 1e6  # Standard deviations. Squares of anything beyond could overflow.
_BATCH_CELLS = 2**20


@dataclass(frozen=True, eq=False)
class GaussianMember:
    """``means[class]`` and ``covariances[class]``, or one for all, of standardised columns."""

    names: tuple[str, ...]
    centre: Array
    unit: Array
    means: Array
    covariances: Array
    scales: Array  # The values of the hidden node. With just one there is no such node.
    chances: Array

    def log_likelihood(self, data: Dataset, fine: Array) -> Array:
        """``[row, class]``, up to a constant a row. Missing values are integrated out."""
        values = standardised(data, self.names, self.centre, self.unit)
        precisions = np.linalg.inv(self.covariances)
        log_volumes = np.linalg.slogdet(self.covariances)[1][:, None]
        n_missing, answer = np.isnan(values).sum(axis=1), np.empty((len(values), len(self.means)))
        for count in np.unique(n_missing):
            alike = np.flatnonzero(n_missing == count)
            cells = len(self.means) * (len(self.names) + count**2 + len(self.scales))
            size = _BATCH_CELLS // cells
            for batch in blocks(len(alike), max(size, 1)):
                distances, shrink = self._distances(values[alike[batch]], count, precisions)
                density = self._log_density(distances, len(self.names) - count)
                answer[alike[batch]] = (density - (log_volumes + shrink) / 2).T
        return answer

    def _distances(self, values: Array, n_missing: int, precisions: Array) -> tuple[Array, Array]:
        """``[class, row]``: squared distance over the observed columns, and the log determinant
        that turns the full covariance's into theirs."""
        gaps = values - self.means[:, None]
        if n_missing:
            gaps[:, np.isnan(values)] = 0
        gradients = gaps @ precisions
        distances = np.einsum("crj,crj->cr", gaps, gradients)
        if not n_missing:
            return distances, np.zeros(1)
        missing = np.nonzero(np.isnan(values))[1].reshape(-1, n_missing)
        among_missing = precisions[:, missing[:, :, None], missing[:, None, :]]
        gradients = np.take_along_axis(gradients, missing[None], axis=2)
        moves = np.linalg.solve(among_missing, gradients[..., None])[..., 0]
        return distances - (gradients * moves).sum(axis=2), np.linalg.slogdet(among_missing)[1]

    def _log_density(self, distances: Array, n_observed: int) -> Array:
        scales = self.scales[:, None, None]
        peaks = np.log(self.chances)[:, None, None] - n_observed / 2 * np.log(scales)
        return log_sum(peaks - distances / (2 * scales), axis=0)

    def distributions(self, target: DiscreteVariable, prior: Array) -> list[Distribution]:
        """Each column regressed on those before it, in its own units."""
        nodes: list[Distribution] = [DenseTable(Family(target, (), "table"), prior)]
        above, scales = [target], self.scales
        if len(scales) > 1:
            name = free_name("spread", (*self.names, target.name))
            above.append(DiscreteVariable(name, tuple(scales.tolist())))
            nodes.append(DenseTable(Family(above[1], (), "table"), self.chances))
        shape = (len(self.means), len(self.names), len(self.names))
        whitening = np.broadcast_to(np.linalg.inv(np.linalg.cholesky(self.covariances)), shape)
        whitening, means = whitening / self.unit, self.centre + self.unit * self.means
        earlier = {place: list(range(place)) for place in range(len(self.names))}
        return [
            *nodes,
            *linear_gaussian_nodes(self.names, tuple(above), means, whitening, earlier, scales),
        ]

    @property
    def n_parameters(self) -> int:
        width = len(self.names)
        return self.means.size + len(self.covariances) * width * (width + 1) // 2

    def record(self) -> Record:
        rows, columns = np.tril_indices(len(self.names))
        return {
            "kind": "gaussian",
            **entries.axes_record(self.names, self.centre, self.unit),
            "scales": self.scales.tolist(),
            "chances": self.chances.tolist(),
            "means": entries.packed(self.means, "float64"),
            "shared": len(self.covariances) == 1,
            "covariances": entries.packed(self.covariances[:, rows, columns], "float64"),
        }

    @classmethod
    def read(cls, record: Record, grid: Grid, n_classes: int) -> GaussianMember:
        width, n_scales = len(record["names"]), len(record["scales"])
        count = 1 if record["shared"] else n_classes
        triangles = entries.unpacked(record, "covariances", count, width * (width + 1) // 2)
        covariances, (rows, columns) = np.empty((count, width, width)), np.tril_indices(width)
        covariances[:, rows, columns] = covariances[:, columns, rows] = triangles
        entries.require((np.linalg.eigvalsh(covariances) > 0).all(), "covariances")
        entries.require(n_scales, "scales")
        means = entries.unpacked(record, "means", n_classes, width).astype(np.float64)
        tails = (
            entries.positive(record, "scales", n_scales),
            entries.positive(record, "chances", n_scales),
        )
        return cls(*entries.read_axes(record), means, covariances, *tails)


def fit_gaussians(data: Dataset, target: str, names: tuple[str, ...]) -> dict[str, GaussianMember]:
    """One member for each of the degrees of shrinkage."""
    rows = Instances.of(data, target)
    values = np.column_stack([data.numbers[name] for name in names])
    # Brought to the range 0 to 1 first, so that neither an offset nor a tiny unit loses digits.
    low = np.nan_to_num(np.fmin.reduce(values, axis=0))
    reach = np.nan_to_num(np.fmax.reduce(values, axis=0)) - low
    reach[reach == 0] = 1
    values = (values - low) / reach
    present = rows.weights[:, None] * ~np.isnan(values)
    present /= np.maximum(present.sum(axis=0), 1e-300)
    middle = np.nansum(present * values, axis=0)
    spread = np.sqrt(np.nansum(present * (values - middle) ** 2, axis=0))
    spread[spread == 0] = 1
    centre, unit = low + middle * reach, spread * reach

    weight, means, scatter = class_scatter((values - middle) / spread, rows)
    members = {}
    for kind, shrinkage in _SHRINKAGES.items():
        covariances = shrunk_covariances(weight, scatter, shrinkage)
        tails = (_SCALES, _CHANCES) if shrinkage else (np.ones(1), np.ones(1))
        covariances = (covariances + covariances.transpose(0, 2, 1)) / 2
        members[kind] = GaussianMember(names, centre, unit, means, covariances, *tails)
    return members


def standardised(data: Dataset, names: tuple[str, ...], centre: Array, unit: Array) -> Array:
    absent = np.broadcast_to(np.nan, data.n_rows)
    values = np.column_stack([data.numbers.get(name, absent) for name in names])
    with np.errstate(over="ignore"):
        return np.asarray(np.clip((values - centre) / unit, -_FARTHEST, _FARTHEST))
