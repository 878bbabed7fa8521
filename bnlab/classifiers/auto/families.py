"""The attributes of a mixture, as exponential families with a member for each group.

A row is a set of *cells* with values. Arrays are ``[cell, group]``. A group's *natural* parameters
need not sum to anything: their log normaliser goes into its prior (Roos and others 2005). So adding
the same to every group's changes the tables, and no posterior of a whole row.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from bnlab.classifiers.auto.fold import Fold
from bnlab.data.dataset import Dataset
from bnlab.distributions.base import Distribution
from bnlab.distributions.gaussian import Gaussian
from bnlab.distributions.tables import DenseTable
from bnlab.distributions.word_model import WordModel
from bnlab.statistics.counts import Axes
from bnlab.statistics.families import Family
from bnlab.types import Array

_LEAST_SHARE, _LEAST_VARIANCE = 1e-12, 1e-4
_ROWS_FOR_A_VARIANCE = 5
_FARTHEST = 40  # So that every probability is an ordinary float32.


class Members(NamedTuple):
    """``logs`` times a row's cells is its log likelihood, and ``means`` are the expected cells."""

    logs: Array
    means: Array
    log_normaliser: Array  # By group.


class Attributes(ABC):
    """All those of one form. ``owners`` has each cell's attribute."""

    strictness = 1.0  # The weight of `divergence` in a loss.
    pace = 1.0  # The length of a step of descent, beside a state's.

    def __init__(self, fold: Fold, names: Sequence[str], sizes: Sequence[int]) -> None:
        self.fold, self.names, self.sizes = fold, list(names), np.array(sizes)
        self.starts = np.cumsum(sizes) - self.sizes
        self.owners = np.repeat(np.arange(len(names)), sizes)

    @abstractmethod
    def cells(self, data: Dataset) -> Any:
        """A sparse matrix ``[row, cell]``, with nothing for a missing value."""

    def presence(self, totals: Array) -> Array:
        """From totals of cells, the weight of the rows that have each cell's attribute."""
        return np.asarray(totals[self.starts][self.owners])

    def frequencies(self, totals: Array, smoothed: Array) -> Array:
        """What each class's expected cells should be. ``smoothed`` lean towards all the rows'."""
        return smoothed

    @abstractmethod
    def natural(self, means: Array) -> Array:
        """The parameters that give these expected cells."""

    def padded(self, scores: Array) -> Array:
        """A linear model's scores, as a move of the parameters. A Gaussian has no such move."""
        return scores

    @abstractmethod
    def members(self, natural: Array) -> Members: ...

    @abstractmethod
    def gradient(self, at: Members, by: Members) -> Array:
        """The chain rule, from derivatives by the members' fields to one by their parameters."""

    @abstractmethod
    def divergence(self, true: Array, means: Array) -> tuple[Array, Array]:
        """Kullback and Leibler's, ``[attribute, column]``, and its derivative by ``means``."""

    @abstractmethod
    def node(self, family: Family, means: Array) -> Distribution:
        """From one attribute's expected cells, with a column for each configuration."""

    def smooth_moves(self) -> Any:
        """``[cell, move]``: ways in which cells should be able to move together."""
        return sparse.csr_array((len(self.owners), 0))

    def nodes(self, means: Array, parents: Sequence[Axes]) -> list[Distribution]:
        """``means[cell, class, subclass]``. One without the subclass has the same in each."""
        nodes = []
        for name, own, above in zip(
            self.names, np.split(means, self.starts[1:]), parents, strict=True
        ):
            form = self.fold.training.schema.forms[name]
            family = Family(self.fold.rows.variables[name], above, form)
            nodes.append(
                self.node(family, own[:, :, : None if len(above) > 1 else 1].reshape(len(own), -1))
            )
        return nodes

    def _summed(self, by_cell: Array) -> Array:
        return np.add.reduceat(by_cell, self.starts)


class States(Attributes):
    """A cell for each state."""

    def __init__(self, fold: Fold, names: Sequence[str]) -> None:
        self._variables = [fold.rows.discrete[fold.rows.column[name]] for name in names]
        super().__init__(fold, names, [variable.n_states for variable in self._variables])
        self._together = sparse.csr_array(
            (np.ones(len(self.owners), np.float32), (self.owners, np.arange(len(self.owners))))
        )

    def cells(self, data: Dataset) -> Any:
        codes = data.codes[[data.column[name] for name in self.names]].T
        present, shape = codes < self.sizes, (data.n_rows, len(self.owners))
        columns, ends = (codes + self.starts)[present], np.append(0, present.sum(axis=1).cumsum())
        return sparse.csr_array((np.ones(len(columns), np.float32), columns, ends), shape)

    def presence(self, totals: Array) -> Array:
        return self._summed(totals)[self.owners]

    def natural(self, means: Array) -> Array:
        return np.asarray(np.log(np.maximum(means, _LEAST_SHARE)))

    def members(self, natural: Array) -> Members:
        natural = natural.clip(-_FARTHEST, _FARTHEST)
        log_totals = np.log(self._summed(np.exp(natural)))
        logs = natural - log_totals[self.owners]
        return Members(logs, np.exp(logs), log_totals.sum(axis=0))

    def gradient(self, at: Members, by: Members) -> Array:
        by_log = by.logs + by.means * at.means
        return np.asarray(
            by_log + at.means * (by.log_normaliser - self._summed(by_log)[self.owners])
        )

    def divergence(self, true: Array, means: Array) -> tuple[Array, Array]:
        ratio = true / np.maximum(means, _LEAST_SHARE)
        return self._summed(true * self.natural(ratio)), -ratio

    def node(self, family: Family, means: Array) -> Distribution:
        table = (means / means.sum(axis=0)).T
        return DenseTable(family, table.reshape([axis.n_states for axis in family.discrete]))

    def smooth_moves(self) -> Any:
        """A slope and a bend over each number's intervals."""
        blocks = []
        for variable in self._variables:
            along = np.linspace(-1, 1, len(variable.cuts or ()) + 1)
            moves = np.column_stack([along, 2 * along**2 - 1])[:, : 2 * (len(along) > 2)]
            blocks.append(np.pad(moves, [(0, variable.n_states - len(along)), (0, 0)]))
        return sparse.block_diag(list(map(sparse.csr_array, blocks)))

    def _summed(self, by_cell: Array) -> Array:
        return np.asarray(self._together @ by_cell)


class Gaussians(Attributes):
    """The cells are 1, the value in standard units and its square.

    Its parameters are 0, the mean and the log variance, which are steadier than the natural ones.
    """

    strictness = 25.0  # A deviation that is a tenth too wide costs only 0.01 nats.

    def __init__(self, fold: Fold, names: Sequence[str]) -> None:
        super().__init__(fold, names, [3] * len(names))

    def cells(self, data: Dataset) -> Any:
        values = self.fold.standardised(data, self.names)
        powers = np.nan_to_num(np.dstack([~np.isnan(values), values, values**2]))
        return sparse.csr_array(powers.reshape(data.n_rows, -1))

    def frequencies(self, totals: Array, smoothed: Array) -> Array:
        """Leaning that way would widen a class that lies far out, so it has its own moments."""
        weight = totals[::3]
        mean, variance = _moments(totals / np.maximum(self.presence(totals), _LEAST_SHARE))
        within = (weight * variance).sum(axis=1, keepdims=True) / weight.sum(axis=1, keepdims=True)
        is_known = (weight >= _ROWS_FOR_A_VARIANCE) & (variance > _LEAST_VARIANCE)
        variance = np.where(is_known, variance, (weight * variance + within / 2) / (weight + 0.5))
        own = _interleaved(np.ones_like(mean), mean, mean**2 + variance)
        return np.where(self.presence(totals) > 0, own, smoothed).astype(smoothed.dtype)

    def natural(self, means: Array) -> Array:
        mean, variance = _moments(means)
        return _interleaved(0 * mean, mean, np.log(variance))

    def members(self, natural: Array) -> Members:
        mean, log_variance = natural[1::3], natural[2::3].clip(-9, 9)
        precision = np.exp(-log_variance)
        logs = _interleaved(
            -(mean**2 * precision + log_variance) / 2, mean * precision, -precision / 2
        )
        means = _interleaved(np.ones_like(mean), mean, mean**2 + 1 / precision)
        return Members(logs, means, np.zeros(mean.shape[1], mean.dtype))

    def gradient(self, at: Members, by: Members) -> Array:
        mean, precision = at.means[1::3], -2 * at.logs[2::3]
        one, value, square = (by.logs[power::3] for power in range(3))
        by_mean = (value - one * mean) * precision + by.means[1::3] + 2 * mean * by.means[2::3]
        by_log_variance = ((square - 2 * mean * value + one * mean**2) * precision - one) / 2
        return _interleaved(0 * mean, by_mean, by_log_variance + by.means[2::3] / precision)

    def divergence(self, true: Array, means: Array) -> tuple[Array, Array]:
        (true_mean, true_variance), (mean, variance) = _moments(true), _moments(means)
        misfit = (true_variance + (mean - true_mean) ** 2) / variance
        by_variance = (1 - misfit) / variance / 2
        by_mean = (mean - true_mean) / variance - 2 * mean * by_variance
        nats = (misfit - 1 + np.log(variance / true_variance)) / 2
        return nats, _interleaved(0 * mean, by_mean, by_variance)

    def node(self, family: Family, means: Array) -> Distribution:
        ((mean,), (variance,)), (centre, unit) = _moments(means), self.fold.units[family.node.name]
        return Gaussian(family, centre + unit * mean, np.empty((len(mean), 0)), variance * unit**2)


class Words(Attributes):
    """Texts in which each word is there or not. The first cell says that there is a text."""

    pace = 0.1  # Thousands of words move a row's score at once.

    def __init__(self, fold: Fold, names: Sequence[str]) -> None:
        super().__init__(fold, names, [1 + len(fold.rows.words[n].vocabulary) for n in names])

    def cells(self, data: Dataset) -> Any:
        texts = (data.words[name] for name in self.names)
        parts = [(sparse.csr_array(text.present[:, None]), text.occurrences()) for text in texts]
        return sparse.hstack([part for pair in parts for part in pair], "csr", np.float32)

    def natural(self, means: Array) -> Array:
        return np.asarray(logit(means.clip(_LEAST_SHARE, 1 - 1e-6)))

    def padded(self, scores: Array) -> Array:
        return np.insert(scores, self.starts - np.arange(len(self.starts)), 0, axis=0)

    def members(self, natural: Array) -> Members:
        logs = natural.clip(-_FARTHEST, 15)
        logs[self.starts] = -_FARTHEST
        means = expit(logs)
        totals = self._summed(np.log1p(np.exp(logs)))
        logs[self.starts], means[self.starts] = -totals, 1
        return Members(logs, means, totals.sum(axis=0))

    def gradient(self, at: Members, by: Members) -> Array:
        by_total = by.log_normaliser - by.logs[self.starts][self.owners]
        gradient = by.logs + at.means * (by_total + by.means * (1 - at.means))
        gradient[self.starts] = 0
        return np.asarray(gradient)

    def divergence(self, true: Array, means: Array) -> tuple[Array, Array]:
        true, means = (shares.clip(_LEAST_SHARE, 1 - 1e-6) for shares in (true, means))
        there, absent = true / means, (1 - true) / (1 - means)
        return self._summed(true * np.log(there) + (1 - true) * np.log(absent)), absent - there

    def node(self, family: Family, means: Array) -> Distribution:
        return WordModel(family, means[1:].T.copy())


ATTRIBUTES_BY_FORM: dict[str, Any] = {"table": States, "gaussian": Gaussians, "bernoulli": Words}


def _moments(means: Array) -> tuple[Array, Array]:
    return means[1::3], np.maximum(means[2::3] - means[1::3] ** 2, _LEAST_VARIANCE)


def _interleaved(*parts: Array) -> Array:
    return np.stack(parts, axis=1).reshape(-1, parts[0].shape[1])
