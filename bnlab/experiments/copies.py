"""Tested rows that have a copy among the training rows, which a model can score on by memory."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnlab.experiments.predictions import Integers
from bnlab.experiments.resampling import Resampling
from bnlab.kernels.rows import distinct_rows

# A row that chance is expected to give this often in a table of this size is just a common case.
_COMMON = 0.1
# So many distinct rows do not all come a multiple of 2, or of 3, times by chance.
_ENOUGH_DISTINCT = 20


def copies_in_training(
    X: pd.DataFrame, y: pd.Series, tested: pd.DataFrame, resampling: Resampling
) -> NDArray[np.bool_]:
    """By repeat and tested row: whether a training row has all the same attributes.

    With a few categorical columns equal rows are bound to occur, and learning them is the job. So
    a row counts only if it is rare under naive Bayes, or if the whole table was replicated.
    """
    columns = [_codes(X.iloc[:, at], tested.iloc[:, at], tested is X) for at in range(X.shape[1])]
    start = 0 if tested is X else len(X)
    patterns = distinct_rows(columns, start + len(tested))[1]
    counts = np.bincount(patterns[: len(X)], minlength=patterns.max() + 1)
    is_suspect = counts > (tested is X)
    copied = np.zeros((resampling.repeats, len(tested)), bool)
    if not is_suspect.any():
        return copied
    if np.gcd.reduce(counts) == 1 or np.count_nonzero(counts) < _ENOUGH_DISTINCT:
        rows = np.flatnonzero(is_suspect[patterns[: len(X)]])
        expected = _expected_copies([column[: len(X)] for column in columns], y, rows)
        is_suspect[patterns[rows[expected >= _COMMON]]] = False
    for split in resampling.splits if is_suspect.any() else ():
        own = patterns[start + split.test]
        if is_suspect[own].any():
            trained_on = np.bincount(patterns[split.training_rows(len(X))], minlength=len(counts))
            copied[split.repeat, split.test] = is_suspect[own] & (trained_on[own] > 0)
    return copied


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
