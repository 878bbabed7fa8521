"""Naive Bayes members whose tables are fitted together, so that twin attributes count once.

Linear discriminant analysis of the states gives each state a score for each class, and so does
maximising the conditional likelihood. Any such sum of scores is the posterior of some naive Bayes
network (Roos and others 2005). With a hidden node under the class, each class has several sums.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bnlab.classifiers.ensemble import entries
from bnlab.classifiers.ensemble.counting import class_counts
from bnlab.classifiers.ensemble.grid import Grid, View
from bnlab.classifiers.fitting.gaussian import class_scatter, pooled_covariance
from bnlab.classifiers.fitting.log_linear import SoftmaxLoss, first_weights, minimise_with_ridge
from bnlab.data.dataset import Dataset
from bnlab.data.labelled import free_name
from bnlab.data.variables import DiscreteVariable
from bnlab.distributions.base import Distribution
from bnlab.distributions.smoothing import proportions
from bnlab.distributions.tables import DenseTable
from bnlab.elimination.normalising import log_sum, softmax
from bnlab.statistics.families import Family
from bnlab.statistics.held_out import Instances
from bnlab.types import Array, Record

_MOST_STATES = 320
_BINS = 8
_RIDGE_PER_ROW, _RIDGE_PER_STATE = 0.005, 0.5
# Light penalties: discriminant analysis already supplies a low-variance member.
_LIGHT_RIDGE, _RIDGE_WITH_SUBCLASSES = 0.1, 0.3
_SUBCLASSES = 4
_MOST_STEPS, _SETTLED = 30, 1e-9
_MOST_WORK_A_STEP = 2**21


@dataclass(frozen=True, eq=False)
class AdditiveMember:
    """``scores[start of a column + code, group]``, which is zero for a missing_code, and an offset.

    A group is a class and one of its ``n_subclasses``, which varies fastest.
    """

    view: View
    scores: Array
    offset: Array
    n_subclasses: int = 1

    @property
    def names(self) -> list[str]:
        return self.view.names

    def log_likelihood(self, data: Dataset, fine: Array) -> Array:
        """``[row, class]``, up to a constant a row. The offset goes with the share observed."""
        codes, slots = self.view.codes(fine), self.view.slots
        total = np.outer((codes < slots[:, None] - 1).mean(axis=0), self.offset)
        for start, column in zip(np.cumsum(slots) - slots, codes, strict=True):
            total += self.scores[start:].take(column, axis=0)
        firsts = np.arange(0, len(self.offset), self.n_subclasses)
        return np.asarray(np.logaddexp.reduceat(total, firsts, axis=1))

    def distributions(self, target: DiscreteVariable, prior: Array) -> list[Distribution]:
        above, nodes = [target], list[Distribution]()
        if self.n_subclasses > 1:
            name = free_name("subclass", (*self.names, target.name))
            above.append(DiscreteVariable(name, tuple(range(self.n_subclasses))))
        shape = [axis.n_states for axis in above]
        log_prior = np.log(prior).repeat(self.n_subclasses) + self.offset
        tables = np.split(self.scores, np.cumsum(self.view.slots)[:-1])
        for variable, table in zip(self.view.variables, tables, strict=True):
            totals = log_sum(table[:-1], axis=0)
            cpt_rows = np.exp(table[:-1] - totals).T.reshape(*shape, -1).copy()
            nodes.append(DenseTable(Family(variable, tuple(above), "table"), cpt_rows))
            log_prior = log_prior + totals
        by_group = softmax(log_prior).reshape(len(prior), -1)
        if self.n_subclasses > 1:
            nodes.insert(0, DenseTable(Family(above[1], (target,), "table"), proportions(by_group)))
        return [DenseTable(Family(target, (), "table"), by_group.sum(axis=1)), *nodes]

    @property
    def n_parameters(self) -> int:
        return int((self.view.slots - 2).sum() + 1) * len(self.offset)

    def record(self) -> Record:
        scores = {"scores": entries.packed(self.scores, "float64"), "offset": self.offset.tolist()}
        return {"kind": "additive", "subclasses": self.n_subclasses} | self.view.record() | scores

    @classmethod
    def read(cls, record: Record, grid: Grid, n_classes: int) -> AdditiveMember:
        view = View.read(record, grid)
        (count,) = entries.places([record.get("subclasses", 1)], "subclasses", 1, 2**8).tolist()
        scores = entries.unpacked(record, "scores", view.slots.sum(), n_classes * count)
        offset = entries.numbers(record, "offset", n_classes * count)
        return cls(view, scores.astype(np.float64), offset, count)


def equal_bins(grid: Grid, rows: Instances) -> View:
    """Every column, the numeric ones in a few bins of equal weight."""
    counts, starts = class_counts(rows)
    is_cut = np.zeros((len(grid.slots), grid.n_bins.max(initial=0) + 1), bool)
    for column in np.flatnonzero(grid.fine):
        weights = counts[starts[column] :][: grid.n_bins[column]].sum(axis=1)
        middles = (np.cumsum(weights) - weights / 2) / (weights.sum() or 1)
        is_cut[column, 1 : len(weights)] = np.diff((middles * _BINS).astype(int)) > 0
    return View(grid, np.arange(len(grid.slots)), is_cut)


def additive_view(ranked: View) -> View:
    """As many of the columns, best first, as there is room for."""
    narrow = np.flatnonzero(ranked.slots <= _MOST_STATES // 2)
    return ranked.only(narrow[np.cumsum(ranked.slots[narrow] - 1) <= _MOST_STATES])


def is_cheap_to_optimise(view: View, n_rows: int, n_classes: int) -> bool:
    return int(view.slots.sum()) * n_rows * n_classes <= _MOST_WORK_A_STEP


def fit_additive(view: View, rows: Instances, optimise: bool) -> dict[str, AdditiveMember]:
    # A bin also switches on the bins below it, so the ridge keeps neighbours' scores close.
    starts = np.cumsum(view.slots) - view.slots
    switches = np.eye(view.slots.sum())
    for start, column, is_cut in zip(starts, view.columns, view.is_cut, strict=True):
        if view.grid.fine[column]:
            bins = slice(start, start + is_cut.sum() + 1)
            switches[bins, bins] = np.tri(bins.stop - start)
    missing = starts + view.slots - 1
    switches[missing] = np.nan
    features = np.hstack(
        [
            switches[start : missing_code + 1, start:missing_code].take(column, axis=0)
            for start, missing_code, column in zip(
                starts, missing, view.codes(rows.codes), strict=True
            )
        ]
    )
    seen = rows.weights @ ~np.isnan(features)
    centre = rows.weights @ np.nan_to_num(features) / np.where(seen > 0, seen, 1)
    features -= centre

    def member(slopes: Array, offset: Array) -> AdditiveMember:
        scores = np.zeros((len(switches), len(offset)))
        for place, (start, missing_code) in enumerate(zip(starts, missing, strict=True)):
            own = slice(start - place, missing_code - place)
            scores[start:missing_code] = (
                switches[start:missing_code, start:missing_code] - centre[own]
            ) @ slopes[own]
        return AdditiveMember(view, scores, offset, len(offset) // rows.n_classes)

    members = {"by discriminant analysis": member(*_discriminant(features, rows))}
    if optimise:
        members["by conditional likelihood"] = member(*_most_likely(features, rows, 1))
        members["with hidden subclasses"] = member(*_most_likely(features, rows, _SUBCLASSES))
    return members


def _discriminant(features: Array, rows: Instances) -> tuple[Array, Array]:
    """``slopes[feature, class]`` and ``offset[class]``, from centred features."""
    weight, means, scatter = class_scatter(features, rows, pooled=True)
    covariance = pooled_covariance(scatter[0], weight.sum(), _RIDGE_PER_ROW, _RIDGE_PER_STATE)
    slopes = np.linalg.solve(covariance, means.T)
    return slopes, -(means.T * slopes).sum(axis=0) / 2


def _most_likely(features: Array, rows: Instances, n_subclasses: int) -> tuple[Array, Array]:
    """``slopes[feature, group]`` and ``offset[group]`` of the greatest conditional likelihood."""
    features = np.nan_to_num(features).astype(np.float32)
    log_prior = np.log(rows.class_totals() + 1, dtype=np.float32)
    of_scores = SoftmaxLoss(features, rows, n_subclasses, np.tile(log_prior, (len(rows), 1)))

    def loss(weights: Array) -> tuple[float, Array]:
        value, *gradients = of_scores(weights[:-1], weights[-1])
        return value, np.vstack(gradients)

    start = first_weights((rows.n_classes * n_subclasses, features.shape[1] + 1), n_subclasses).T
    spread = np.array((_RIDGE_WITH_SUBCLASSES if n_subclasses > 1 else _LIGHT_RIDGE) ** -0.5)
    support = np.append(rows.weights @ features**2, rows.weights.sum())[:, None]
    best, _ = minimise_with_ridge(loss, start, spread, support, _MOST_STEPS, _SETTLED)
    return best[:-1], best[-1].copy()
