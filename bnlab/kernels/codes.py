"""Category codes: copying them, translating them, and finding equal rows."""

from collections.abc import Iterable

import numpy as np

from bnlab.kernels.compiler import lean_kernel, unless_small
from bnlab.types import Array


def _in_numpy(given: Array, missing: int, codes: Array) -> None:
    np.clip(given, codes.dtype.type(0), codes.dtype.type(missing), out=codes)


@unless_small(lambda given, *_: 2e-10 * len(given), _in_numpy)
@lean_kernel
def copy_codes(given: Array, missing: int, codes: Array) -> None:
    """Read as unsigned, pandas' code of -1 is the largest there is, and becomes ``missing``."""
    largest = codes.dtype.type(missing)
    for row in range(len(given)):
        codes[row] = min(given[row], largest)


def distinct_rows(columns: Iterable[Array], n_rows: int) -> tuple[Array, Array]:
    """One row's position for each distinct row, in sorted order, and every row's place in it."""
    key, bound = np.zeros(n_rows, np.int64), 1
    for column in columns:
        width = int(column.max(initial=0)) + 1
        if bound * width >= 2**62:
            key, bound = np.unique(key, return_inverse=True)[1], n_rows
        key *= width
        key += column
        bound *= width
    distinct, inverse = np.unique(key, return_inverse=True)
    positions = np.empty(len(distinct), np.intp)
    positions[inverse] = np.arange(n_rows)
    return positions, inverse


@lean_kernel
def recode(codes: Array, columns: Array, starts: Array, new_codes: Array, recoded: Array) -> None:
    """``recoded[place] = new_codes[starts[place] + codes[columns[place]]]``."""
    for place in range(len(columns)):
        old, new, lookup = codes[columns[place]], recoded[place], new_codes[starts[place] :]
        for row in range(len(old)):
            new[row] = lookup[old[row]]
