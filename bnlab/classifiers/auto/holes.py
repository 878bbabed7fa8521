"""Which columns tell of the class by being empty."""

from dataclasses import replace

import numpy as np

from bnlab.data.dataset import Dataset
from bnlab.data.variables import DiscreteVariable
from bnlab.kernels.compiler import Array

_SIGNIFICANCE, _PERMUTATIONS = 0.05, 1999
_MOST_CASES = 1e8  # That numpy can deal out.


def with_telling_holes_only(rows: Dataset, target: str, case_weights: Array) -> Dataset:
    """Where a state or a flag for "missing" tells nothing, plain holes take its place."""
    marked = [variable for variable in rows.discrete if variable.flags or variable.missing_is_state]
    idle = [variable for variable in marked if not _tells(rows, variable, target, case_weights)]
    rows = rows.without([variable.name for variable in idle if variable.flags])
    # The code of the last state is that of a hole, once the state is gone.
    plain = {
        variable.name: replace(variable, states=variable.states[:-1], missing_is_state=False)
        for variable in idle
        if variable.missing_is_state
    }
    variables = (rows.variables | plain).values()
    return Dataset(variables, rows.codes, rows.numbers, rows.words, rows.weights)


def _tells(rows: Dataset, variable: DiscreteVariable, target: str, case_weights: Array) -> bool:
    """Whether being in the last state depends on the class, by a permutation test of G².

    Holes are often few, and the χ² distribution then rejects too often.
    """
    from scipy.special import xlogy

    assert rows.weights is not None
    classes = np.unique(rows.states(target), return_inverse=True)[1]
    is_hole = rows.states(variable.name) == variable.n_states - 1
    total, holes, squares = (
        np.bincount(classes, rows.weights * by) for by in (1, is_hole, case_weights)
    )
    # Kish's effective size, since cases of uneven weight tell less than so many even ones.
    scale = total / squares * min(1, _MOST_CASES / (total**2 / squares).sum())
    counts = np.rint([total * scale, holes * scale]).astype(np.int64)
    sizes, seen = counts[:, np.lexsort(counts)]  # So that the classes' names do not matter.
    dealt = np.random.default_rng(0).multivariate_hypergeometric(sizes, seen.sum(), _PERMUTATIONS)
    tables = np.vstack([seen, dealt])
    fits = (xlogy(tables, tables) + xlogy(sizes - tables, sizes - tables)).sum(axis=1)
    return bool(np.mean(fits >= fits[0] * (1 - 1e-12)) <= _SIGNIFICANCE)
