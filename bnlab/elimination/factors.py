"""Log factors over numbered variables, evidence about those, and their packing for the kernels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bnlab.kernels.packed import DENSE, PER_ROW, SPARSE, Factors
from bnlab.types import Array

Scope = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Trie:
    """The parent configurations that were seen, numbered breadth first from the empty one."""

    children: Array  # Context c has the children children[c] to children[c + 1].
    states: Array  # The parent's state that leads to each context; siblings are sorted.


@dataclass(frozen=True, eq=False)
class Factor:
    """A node's log table, over its parents and then itself.

    With a ``trie``, the values have a CPT row for each context in place of an axis for each parent.
    """

    scope: Scope
    values: Array
    trie: Trie | None = None


@dataclass(frozen=True, eq=False)
class Evidence:
    """What each row observes.

    ``codes[column[variable], row]`` is a state, or a larger number for a missing_code; ``column``
    is -1 for a variable that no row observes. ``likelihoods(rows)`` gives ``[row, cell]``: the
    flattened log values of the engine's row factors, side by side.
    """

    codes: Array
    column: Array
    likelihoods: Callable[[slice], Array] | None = None

    @property
    def n_rows(self) -> int:
        return int(self.codes.shape[1])

    def likelihoods_of(self, rows: slice) -> Array:
        return self.likelihoods(rows) if self.likelihoods else np.empty((rows.stop - rows.start, 0))


def pack(
    n_states: Sequence[int], factors: Sequence[Factor], row_scopes: Sequence[Scope]
) -> Factors:
    """Flatten factors given children first. Factors that differ by row come before them all."""
    scopes = [*row_scopes, *(factor.scope for factor in factors)]
    strides: list[int] = []
    sizes = []
    for place, scope in enumerate(scopes):
        is_sparse = place >= len(row_scopes) and factors[place - len(row_scopes)].trie is not None
        backwards = [1]
        for variable in reversed(scope):
            backwards.append(0 if is_sparse else backwards[-1] * n_states[variable])
        sizes.append(backwards.pop())
        strides += reversed(backwards)

    tries = [factor.trie for factor in factors if factor.trie]
    roots = starts([len(factor.trie.children) if factor.trie else 0 for factor in factors])[:-1]
    trie_roots = [root for root, factor in zip(roots, factors, strict=True) if factor.trie]
    values = _joined([factor.values.ravel() for factor in factors], np.float64)
    offsets = starts([factor.values.size for factor in factors])[:-1]
    has_zeros = np.minimum.reduceat(values, offsets) == -np.inf if factors else np.empty(0, bool)

    def by_factor(for_rows: Array | list[int], for_tables: Array | list[int]) -> Array:
        return _joined([np.array(for_rows), np.array(for_tables)], np.int64)

    n_by_row = len(row_scopes)
    return Factors(
        n_states=np.array(n_states, np.int64),
        scope_start=starts([len(scope) for scope in scopes]),
        scope=np.array([variable for scope in scopes for variable in scope], np.int64),
        stride=np.array(strides, np.int64),
        storage=by_factor([PER_ROW] * n_by_row, [SPARSE if f.trie else DENSE for f in factors]),
        offset=by_factor(starts(sizes[:n_by_row])[:-1], offsets),
        child=by_factor([-1] * n_by_row, [factor.scope[-1] for factor in factors]),
        has_zeros=by_factor([1] * n_by_row, has_zeros).astype(bool),
        trie_root=by_factor([0] * n_by_row, roots),
        trie_children=_joined(
            [trie.children + root for trie, root in zip(tries, trie_roots, strict=True)], np.int64
        ),
        trie_state=_joined([np.append(trie.states, 0) for trie in tries], np.int64),
        values=values,
    )


def starts(sizes: Sequence[int] | Array) -> Array:
    """Where each part begins if they are laid end to end, and where the last one ends."""
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(sizes, dtype=np.int64)])


def _joined(arrays: list[Array], dtype: type) -> Array:
    return np.concatenate([np.empty(0, dtype), *arrays], dtype=dtype, casting="unsafe")
