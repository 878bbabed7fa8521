"""The parts of a sum of scores.

Each *cell* of a row (a state, a number, a word) adds a score to each *group*, which is a class or
a class and a subclass.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from bnlab.classifiers.auto.fold import Fold
from bnlab.data.dataset import Dataset
from bnlab.data.variables import DiscreteVariable
from bnlab.distributions.smoothing import proportions
from bnlab.statistics.counts import count_tables
from bnlab.types import Array

_STEPS_AT_FULL_SIZE = 4  # With more cuts than this, each step from bin to bin is expected smaller.
_STEP_SIZE, _SLOPE_SIZE = 1.2, 0.6  # Beside a state's score.


class Terms(ABC):
    """All the attributes of one form. ``basis[cell, weight]`` turns fitted weights into scores."""

    basis: Any
    owners: Array  # By weight: the attribute or word whose relevance it shares.
    sizes: Array  # By attribute: how many cells it has.

    def __init__(self, fold: Fold, names: Sequence[str]) -> None:
        self.fold, self.names = fold, names

    @abstractmethod
    def cells(self, data: Dataset) -> Any:
        """A sparse matrix ``[row, cell]``."""


class StateTerms(Terms):
    """Discrete attributes. A bin scores as the one below plus a step, so neighbours stay close."""

    def __init__(self, fold: Fold, names: Sequence[str]) -> None:
        super().__init__(fold, names)
        variables = [fold.rows.discrete[fold.rows.column[name]] for name in names]
        counts = [table.observed for table in count_tables(fold.rows, [[name] for name in names])]
        shares = [proportions(own + 0.5) for own in counts]
        self.sizes = np.array([variable.n_states for variable in variables])
        self._starts = np.cumsum(self.sizes) - self.sizes
        self.seen = np.concatenate(shares)
        self.owners = np.repeat(np.arange(len(names)), self.sizes)
        entries = [_steps(*pair) for pair in zip(variables, shares, strict=True)]
        cells, weights, values = map(np.concatenate, zip(*entries, strict=True))
        shift = np.repeat(self._starts, [len(own) for own, _, _ in entries])
        self.basis = sparse.csr_array(
            (values, (cells + shift, weights + shift)), (len(self.seen),) * 2
        )

    def cells(self, data: Dataset) -> Any:
        """A missing value is spread over the states, each by its share."""
        codes = data.codes[[data.column[name] for name in self.names]].T
        present, shape = codes < self.sizes, (data.n_rows, len(self.seen))
        columns, ends = (codes + self._starts)[present], np.append(0, present.sum(axis=1).cumsum())
        cells = sparse.csr_array((np.ones(len(columns), np.float32), columns, ends), shape)
        if present.all():
            return cells
        spread = sparse.csr_array((self.seen, (self.owners, np.arange(shape[1]))))
        return cells + sparse.csr_array(~present) @ spread


class SlopeTerms(Terms):
    """Numbers, each with a score that is linear in it."""

    def __init__(self, fold: Fold, names: Sequence[str]) -> None:
        super().__init__(fold, names)
        self.basis = _SLOPE_SIZE * sparse.eye_array(len(names), format="csr")
        self.owners = np.arange(len(names))
        self.sizes = np.ones(len(names), int)

    def cells(self, data: Dataset) -> Any:
        return sparse.csr_array(np.nan_to_num(self.fold.standardised(data, self.names)))


class WordTerms(Terms):
    """Texts in which each word is there or not. A word of just one text scores nothing."""

    def __init__(self, fold: Fold, names: Sequence[str]) -> None:
        super().__init__(fold, names)
        texts = fold.weights @ self.cells(fold.rows)
        self.basis = sparse.eye_array(len(texts), format="csr")[:, texts > 1.5]
        self.owners = np.arange(self.basis.shape[1])
        self.sizes = np.array([len(fold.rows.words[name].vocabulary) for name in names])

    def cells(self, data: Dataset) -> Any:
        return sparse.hstack([data.words[name].occurrences() for name in self.names], "csr")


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
