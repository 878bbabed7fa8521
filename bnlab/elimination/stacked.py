"""One plan for a whole small batch, run in numpy with a last axis for the rows.

A variable with a missing value in any row is eliminated in all of them, against a factor that holds
each row to what it observed. That wastes cells, but it needs no compiler.
"""

import functools
import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from bnlab.elimination.factors import Evidence, Factor, Scope
from bnlab.elimination.normalising import log_sum
from bnlab.elimination.workspace import Step
from bnlab.types import Array


def eliminate_stacked(
    n_states: Sequence[int],
    factors: Sequence[Factor],
    steps: Sequence[Step],
    kept: Scope,
    codes: dict[int, Array],
) -> Array:
    """``[kept variable..., row]``: the log joint, with axes of length 1 where it does not vary.

    The factors have a last axis for the rows. ``codes`` are by variable, missing or not.
    """
    position = {v: place for place, v in enumerate([*(step.variable for step in steps), *kept])}
    buckets: list[list[Factor]] = [[] for _ in range(len(steps) + 1)]

    def file(scope: Scope, values: Array) -> None:
        first = min((position[variable] for variable in scope), default=len(steps))
        buckets[min(first, len(steps))].append(Factor(scope, values))

    for factor in factors:
        file(*_cut(factor, position, codes))
    for variable in position.keys() & codes.keys():
        seen, states = codes[variable], np.arange(n_states[variable])[:, None]
        file((variable,), np.where((seen == states) | (seen >= len(states)), 0.0, -np.inf))
    for step, bucket in zip(steps, buckets, strict=False):
        file(step.result, log_sum(_sum_of(bucket, (step.variable, *step.result)), axis=0))
    return _sum_of(buckets[-1], kept)


def stacked_factors(
    n_states: Sequence[int],
    row_scopes: Sequence[Scope],
    tables: Sequence[Factor],
    evidence: Evidence,
    incomplete_leaves: Collection[int],
) -> list[Factor]:
    """Row factors and then tables. In a leaf, "missing" is one more state, with likelihood 1."""
    factors, likelihoods = [], evidence.likelihoods_of(slice(0, evidence.n_rows)).T
    for scope in row_scopes:
        shape = [n_states[variable] for variable in scope]
        own, likelihoods = np.split(likelihoods, [math.prod(shape)])
        factors.append(Factor(scope, own.reshape(*shape, -1)))
    for table in tables:
        values = table.values
        if table.scope[-1] in incomplete_leaves:
            values = np.concatenate([values, np.zeros((*values.shape[:-1], 1))], axis=-1)
        factors.append(Factor(table.scope, values[..., None]))
    return factors


def _cut(factor: Factor, free: dict[int, int], codes: dict[int, Array]) -> tuple[Scope, Array]:
    """The factor at each row's states of the variables that every row observes."""
    scope, values = factor.scope, factor.values
    fixed = [axis for axis, variable in enumerate(scope) if variable not in free]
    left = [axis for axis, variable in enumerate(scope) if variable in free]
    states = (*(codes[scope[axis]] for axis in fixed), np.arange(values.shape[-1]))
    index: tuple[Any, ...] = (..., *states)
    cut = np.ascontiguousarray(values.transpose(*left, *fixed, -1)[index])
    return tuple(scope[axis] for axis in left), cut


def _sum_of(factors: Sequence[Factor], axes: Scope) -> Array:
    def aligned(factor: Factor) -> Array:
        order = [factor.scope.index(variable) for variable in axes if variable in factor.scope]
        widening = (slice(None) if variable in factor.scope else None for variable in axes)
        return factor.values.transpose(*order, -1)[tuple(widening)]

    return functools.reduce(np.add, map(aligned, factors), np.zeros((1,) * (len(axes) + 1)))
