"""The parts of a sum of scores, and the nodes that each part stands for.

Each *cell* of a row (a state, a number, a word) adds a score to each *group*, which is a class or
a class and a subclass. exp(score), times any *base* that is the same for every group, is a node's
distribution once divided by its total; the totals go into the groups' prior (Roos and others
2005). So the posterior is the scores' whatever the bases are.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit

from bnlab.classifiers.auto.fold import Fold
from bnlab.data.dataset import Dataset
from bnlab.data.variables import DiscreteVariable
from bnlab.distributions.base import Distribution
from bnlab.distributions.gaussian import Gaussian
from bnlab.distributions.smoothing import proportions
from bnlab.distributions.tables import DenseTable
from bnlab.distributions.word_model import WordModel
from bnlab.statistics.counts import Axes, count_tables
from bnlab.statistics.families import Family
from bnlab.types import Array

_STEPS_AT_FULL_SIZE = 4  # With more cuts than this, each step from bin to bin is expected smaller.
_STEP_SIZE, _SLOPE_SIZE = 1.2, 0.6  # Beside a state's score.


class Terms(ABC):
    """All the attributes of one form. ``basis[cell, weight]`` turns fitted weights into scores."""

    basis: Any
    owners: Array  # By weight: the attribute or word whose relevance it shares.
    first_bases: Array
    seen: Array  # By base: the mean over the rows of what it multiplies.

    def __init__(self, fold: Fold, names: Sequence[str]) -> None:
        self.fold, self.names = fold, names

    @abstractmethod
    def cells(self, data: Dataset) -> Any:
        """A sparse matrix ``[row, cell]``."""

    @abstractmethod
    def log_totals(self, scores: Array, bases: Array) -> tuple[Array, Array]:
        """``[attribute, group]``, and ``[base, group]`` the derivative of their sum."""

    @abstractmethod
    def nodes(self, scores: Array, bases: Array, above: Axes) -> list[Distribution]:
        """The node of each attribute under the parents whose configurations are the groups."""

    def _family(self, name: str, above: Axes) -> Family:
        return Family(self.fold.rows.variables[name], above, self.fold.training.schema.forms[name])


class StateTerms(Terms):
    """Discrete attributes. A bin scores as the one below plus a step, so neighbours stay close."""

    def __init__(self, fold: Fold, names: Sequence[str]) -> None:
        super().__init__(fold, names)
        variables = [fold.rows.discrete[fold.rows.column[name]] for name in names]
        counts = [table.observed for table in count_tables(fold.rows, [[name] for name in names])]
        shares = [proportions(own + 0.5) for own in counts]
        self._sizes = np.array([variable.n_states for variable in variables])
        self._starts = np.cumsum(self._sizes) - self._sizes
        self.seen = np.concatenate(shares)
        self.first_bases = np.log(self.seen)
        self.owners = np.repeat(np.arange(len(names)), self._sizes)
        entries = [_steps(*pair) for pair in zip(variables, shares, strict=True)]
        cells, weights, values = map(np.concatenate, zip(*entries, strict=True))
        shift = np.repeat(self._starts, [len(own) for own, _, _ in entries])
        self.basis = sparse.csr_array(
            (values, (cells + shift, weights + shift)), (len(self.seen),) * 2
        )

    def cells(self, data: Dataset) -> Any:
        """A missing value is spread over the states, each by its share."""
        codes = data.codes[[data.column[name] for name in self.names]].T
        present, shape = codes < self._sizes, (data.n_rows, len(self.seen))
        columns, ends = (codes + self._starts)[present], np.append(0, present.sum(axis=1).cumsum())
        cells = sparse.csr_array((np.ones(len(columns), np.float32), columns, ends), shape)
        if present.all():
            return cells
        spread = sparse.csr_array((self.seen, (self.owners, np.arange(shape[1]))))
        return cells + sparse.csr_array(~present) @ spread

    def log_totals(self, scores: Array, bases: Array) -> tuple[Array, Array]:
        scores = scores + bases[:, None]
        highest = np.maximum.reduceat(scores, self._starts)
        odds = np.exp(scores - highest[self.owners])
        totals = np.add.reduceat(odds, self._starts)
        return highest + np.log(totals), odds / totals[self.owners]

    def nodes(self, scores: Array, bases: Array, above: Axes) -> list[Distribution]:
        shape = [axis.n_states for axis in above]
        tables = np.split(self.log_totals(scores, bases)[1], self._starts[1:])
        return [
            DenseTable(self._family(name, above), table.T.reshape(*shape, -1).copy())
            for name, table in zip(self.names, tables, strict=True)
        ]


class SlopeTerms(Terms):
    """Numbers. A score linear in one is a Gaussian with the same variance in every group.

    The bases are a further slope for each, then the logarithm of each one's precision.
    """

    def __init__(self, fold: Fold, names: Sequence[str]) -> None:
        super().__init__(fold, names)
        self.basis = _SLOPE_SIZE * sparse.eye_array(len(names), format="csr")
        self.owners = np.arange(len(names))
        self.first_bases = self.seen = np.zeros(2 * len(names))

    def cells(self, data: Dataset) -> Any:
        return sparse.csr_array(np.nan_to_num(self.fold.standardised(data, self.names)))

    def log_totals(self, scores: Array, bases: Array) -> tuple[Array, Array]:
        # The rows' own mean square, which is 1, goes in here: `seen` is for linear parts only.
        slopes, log_precision = np.split(bases[:, None], 2)
        precision = np.exp(log_precision)
        means = (scores + slopes) / precision
        squares = precision * means**2
        totals = (squares - log_precision + precision) / 2
        return totals, np.vstack([means, (precision - squares - 1) / 2])

    def nodes(self, scores: Array, bases: Array, above: Axes) -> list[Distribution]:
        slopes, log_precision = np.split(bases, 2)
        nodes: list[Distribution] = []
        for name, own, variance in zip(
            self.names, scores + slopes[:, None], np.exp(-log_precision), strict=True
        ):
            mean, deviation = self.fold.units[name]
            means, variances = own * variance, np.full(len(own), variance * deviation**2)
            family, no_slopes = self._family(name, above), np.empty((len(own), 0))
            nodes.append(Gaussian(family, mean + deviation * means, no_slopes, variances))
        return nodes


class WordTerms(Terms):
    """Texts in which each word is there or not. A word of just one text scores nothing."""

    def __init__(self, fold: Fold, names: Sequence[str]) -> None:
        super().__init__(fold, names)
        texts = fold.weights @ self.cells(fold.rows)
        self.seen = (texts + 0.5) / (fold.weights.sum() + 1)
        self.first_bases = np.log(self.seen / (1 - self.seen))
        self.basis = sparse.eye_array(len(texts), format="csr")[:, texts > 1.5]
        self.owners = np.arange(self.basis.shape[1])
        self._ends = np.cumsum([len(fold.rows.words[name].vocabulary) for name in names])[:-1]

    def cells(self, data: Dataset) -> Any:
        return sparse.hstack([data.words[name].occurrences() for name in self.names], "csr")

    def log_totals(self, scores: Array, bases: Array) -> tuple[Array, Array]:
        scores = scores + bases[:, None]
        by_text = np.split(np.logaddexp(0, scores), self._ends)
        return np.array([words.sum(axis=0) for words in by_text]), expit(scores)

    def nodes(self, scores: Array, bases: Array, above: Axes) -> list[Distribution]:
        tables = np.split(expit(scores + bases[:, None]), self._ends)
        return [
            WordModel(self._family(name, above), table.T.copy())
            for name, table in zip(self.names, tables, strict=True)
        ]


TERMS_BY_FORM: dict[str, type[Terms]] = {
    "table": StateTerms,
    "gaussian": SlopeTerms,
    "bernoulli": WordTerms,
}


def _steps(variable: DiscreteVariable, shares: Array) -> tuple[Array, Array, Array]:
    """One attribute's entries of the basis: their states, their weights and their values."""
    states = np.arange(variable.n_states)
    if not variable.cuts:
        return states, states, np.ones(len(states))
    n_bins = len(variable.cuts) + 1
    block = (states[:, None] >= states) * (states > 0) * _STEP_SIZE
    block *= math.sqrt(min(1, _STEPS_AT_FULL_SIZE / len(variable.cuts)))
    if variable.missing_is_state:  # It starts from the mean of the bins.
        block[n_bins] = np.append(proportions(shares[:n_bins]) @ block[:n_bins, :n_bins], 1)
    cells, weights = np.nonzero(block)
    return cells, weights, block[cells, weights]
