"""Equal rows: copies, which a model can score on by memory, and cases that a row counts."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnlab.data.labelled import Labelled
from bnlab.experiments.splits.resampling import (
    DEFAULT_FOLDS,
    Resampling,
    cross_validation,
    grouped_folds,
    rebalanced,
)
from bnlab.kernels.codes import distinct_rows
from bnlab.types import Integers

# A row that chance is expected to give this often in a table of this size is just a common case.
_COMMON = 0.1
_ENOUGH_DISTINCT = 20
_COUNTS = re.compile(r"(?i)n|counts?|freq(uency)?|(num|n)?_?cases")


class Copies(NamedTuple):
    """For each training row and each tested row, a number that its copies share, or else -1."""

    training: Integers
    tested: Integers

    @classmethod
    def among(cls, X: pd.DataFrame, y: pd.Series, tested: pd.DataFrame) -> "Copies":
        """Rows that have all the same attributes.

        With a few categorical columns equal rows are bound to occur, and learning them is the job.
        So a row counts only if it is rare under naive Bayes, or if rows were repeated wholesale.
        """
        is_same = tested is X
        columns = [_codes(X.iloc[:, at], tested.iloc[:, at], is_same) for at in range(X.shape[1])]
        start = 0 if is_same else len(X)
        patterns = distinct_rows(columns, start + len(tested))[1]
        counts = np.bincount(patterns[: len(X)], minlength=patterns.max() + 1)
        is_suspect = counts > is_same
        if is_suspect.any() and not _were_repeated(counts):
            rows = np.flatnonzero(is_suspect[patterns[: len(X)]])
            expected = _expected_copies([column[: len(X)] for column in columns], y, rows)
            is_suspect[patterns[rows[expected >= _COMMON]]] = False
        marked = np.where(is_suspect[patterns], patterns, -1)
        return cls(marked[: len(X)], marked[start:])

    def in_training(self, resampling: Resampling) -> NDArray[np.bool_]:
        """By repeat and tested row: whether it has a copy among its training rows."""
        copied = np.zeros((resampling.repeats, len(self.tested)), bool)
        for split in resampling.splits if self.tested.max() >= 0 else ():
            if (own := self.tested[split.test]).max() >= 0:
                trained_on = self.training[split.training_rows(len(self.training))]
                copied[split.repeat, split.test] = (own >= 0) & np.isin(own, trained_on)
        return copied

    def kept_apart(self, found: Resampling, truth: Integers, seed: int) -> Resampling | None:
        """Splits that test no row after training on a copy of it, if there are any."""
        if found.design in ("one split", "time order"):
            splits = []
            for split in found.splits:
                train = split.training_rows(len(self.training))
                own = self.training[train]
                train = train[(own < 0) | ~np.isin(own, self.tested[split.test])]
                splits.append(split._replace(train=train))
            has_rows = all(split.n_training_rows(0) for split in splits)
            return replace(found, splits=splits) if has_rows else None
        groups = self._groups(found.units)
        if not groups.any():
            return None
        folds = grouped_folds(truth, groups, min(DEFAULT_FOLDS, groups.max() + 1), 1, seed)
        return rebalanced(replace(cross_validation(folds, "copies"), units=groups), truth, seed)

    def _groups(self, units: Integers | None) -> Integers:
        """Rows are together if they are copies, or of one unit."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        n_rows, copied = len(self.training), np.flatnonzero(self.training >= 0)
        units = np.arange(n_rows) if units is None else units
        links = np.ones(len(copied)), (units[copied], n_rows + self.training[copied])
        linked = connected_components(coo_array(links, (2 * n_rows, 2 * n_rows)), directed=False)
        return np.asarray(pd.factorize(linked[1][units])[0])


def are_counts(rows: Labelled, name: str) -> bool:
    """Whether the weights, in the column ``name``, say how many cases each distinct row has.

    A survey's weights are whole numbers too. But its rows would not all differ, where chance
    should have given equal ones.
    """
    weights = rows.weights
    if weights is None or (weights % 1).any() or weights.max() == 1:
        return False
    if _COUNTS.fullmatch(name):
        return True
    columns = [pd.factorize(own)[0] + 1 for own in (*(c for _, c in rows.X.items()), rows.y)]
    n_rows, by_class = len(weights), pd.Series(weights).groupby(columns[-1])
    if len(distinct_rows(columns, n_rows)[0]) < n_rows or by_class.nunique().max() == 1:
        return False
    chances = [((np.bincount(own, weights) / weights.sum()) ** 2).sum() for own in columns]
    return bool(np.prod(chances) * n_rows * (n_rows - 1) / 2 > 5)


def _were_repeated(counts: Integers) -> bool:
    """Whether many rows come just k times, and few k − 1 or k + 1 times.

    In a sample of any population, those numbers of rows lie on a smooth curve (Good 1953).
    """
    n_rows = np.append(np.bincount(counts), 0).astype(float)
    fewer, own, more = n_rows[1:-2], n_rows[2:-1], n_rows[3:]
    return bool(((own >= _ENOUGH_DISTINCT) & (own**2 > 10 * (fewer + 2) * (more + 2))).any())


def _codes(training: pd.Series, tested: pd.Series, is_same: bool) -> Integers:
    """Equal values get equal codes, from 0, in the training rows and then in a test table's."""
    if is_same and isinstance(training.dtype, pd.CategoricalDtype):
        return np.asarray(training.cat.codes.to_numpy() + 1)
    values = training if is_same else pd.concat([training.astype(object), tested.astype(object)])
    return np.asarray(pd.factorize(values)[0] + 1)


def _expected_copies(columns: list[Integers], y: pd.Series, rows: Integers) -> NDArray[np.float64]:
    """How many other rows would equal each of these, if columns were independent in a class."""
    labels = y.cat.codes.to_numpy().astype(np.intp)
    others = np.bincount(labels)[labels[rows]] - 1.0
    expected: NDArray[np.float64] = others.copy()
    for column in columns:
        cells = distinct_rows([labels, column], len(labels))[1]
        expected *= (np.bincount(cells)[cells[rows]] - 1) / np.maximum(others, 1)
    return expected
