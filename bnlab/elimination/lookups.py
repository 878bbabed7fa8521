"""The fast path: factors over observed and asked variables alone are looked up, not eliminated."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bnlab.elimination.factors import Factor, Scope
from bnlab.kernels.gather import gather_rows
from bnlab.types import Array

_MERGED_CELLS = 4096  # Neighbouring tables are added together while they stay in the first cache.
_LARGEST_CELLS = 2**20


@dataclass(frozen=True, eq=False)
class Lookups:
    """Tables of log factors by combination of codes. A missing value's entries are zeros."""

    covered: Array  # by factor
    covers_all: bool
    parent_columns: (
        Array  # Those in which a missing value calls for elimination. A leaf just drops out.
    )
    parent_states: Array
    columns: Array
    strides: Array
    offsets: Array
    values: Array

    def add_to(self, answers: Array, codes: Array, start: int) -> None:
        gather_rows(codes, start, self.columns, self.strides, self.offsets, self.values, answers)

    def meets_missing(self, codes: Array) -> bool:
        return bool((codes.max(axis=1)[self.parent_columns] >= self.parent_states).any())


def make_lookups(
    n_states: Sequence[int],
    factors: Sequence[Factor],
    kept: Scope,
    column: Sequence[int],
    is_leaf: Array,
) -> Lookups:
    answer_shape = [n_states[variable] for variable in kept]
    n_cells = math.prod(answer_shape)

    def size(observed: set[int]) -> int:
        return n_cells * math.prod(n_states[variable] + 1 for variable in observed)

    covered = np.zeros(len(factors), bool)
    groups: list[tuple[set[int], list[Factor]]] = []
    for place, factor in enumerate(factors):
        observed = set(factor.scope).difference(kept)
        if factor.trie or any(column[v] < 0 for v in observed) or size(observed) > _LARGEST_CELLS:
            continue
        covered[place] = True
        if not groups or size(groups[-1][0] | observed) > _MERGED_CELLS:
            groups.append((set(), []))
        groups[-1][0].update(observed)
        groups[-1][1].append(factor)
    groups += [(set(), [])] * (-len(groups) % 4)

    width = max((len(observed) for observed, _ in groups), default=0)
    columns, strides = np.full((2, len(groups), width), -1)
    offsets = np.cumsum([0, *(size(observed) for observed, _ in groups)])
    values = np.zeros(offsets[-1])
    for place, (observed, members) in enumerate(groups):
        axes = sorted(observed)
        table = values[offsets[place] : offsets[place + 1]].reshape(
            [n_states[variable] + 1 for variable in axes] + answer_shape
        )
        columns[place, : len(axes)] = [column[variable] for variable in axes]
        strides[place, : len(axes)] = [
            step // table.itemsize for step in table.strides[: len(axes)]
        ]
        for factor in members:
            _add_factor(table, [*axes, *kept], factor, n_states)
    parents = np.flatnonzero((np.array(column) >= 0) & ~is_leaf)
    watched = np.array(column, int)[parents], np.array(n_states, int)[parents]
    return Lookups(covered, bool(covered.all()), *watched, columns, strides, offsets, values)


def _add_factor(table: Array, axes: list[int], factor: Factor, n_states: Sequence[int]) -> None:
    scope = factor.scope
    aligned = factor.values.transpose([scope.index(v) for v in axes if v in scope])
    where = tuple(slice(n_states[v] if v in scope else None) for v in axes)
    table[where] += aligned[tuple(slice(None) if v in scope else None for v in axes)]
