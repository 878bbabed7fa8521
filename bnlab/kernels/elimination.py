"""Running plans in log space, row by row, and backwards for the best states or every posterior.

A plan is reused until the pattern of missing values changes.
"""

import math
from typing import Any, NamedTuple

from bnlab.kernels.compiler import inner_kernel, lean_kernel, unless_small
from bnlab.kernels.packed import (
    ARENA,
    DENSE,
    LARGEST,
    MAXIMISED,
    N_FACTORS,
    N_KEPT,
    N_STEPS,
    OBSERVED,
    SPARSE,
    TOO_WIDE,
    Factors,
    Plan,
)
from bnlab.kernels.planning import make_plan, planning_seconds
from bnlab.types import Array

CELL_SECONDS = 5e-6  # About what Python takes for each cell of the arena.


class Question(NamedTuple):
    """The evidence, and what is asked of it."""

    codes: Array  # [column, row]; a code past the last state is a missing value
    column: Array  # by variable, or -1 if no row observes it
    likelihoods: Array  # [row, cell]: the values of the PER_ROW factors
    role: Array  # by variable: its role where it is not observed
    kept: Array  # the axes of the answer
    gathered: Array  # by factor: whether its lookups are in the answer already


class Space(NamedTuple):
    arena: Array  # the cells of every table
    joint: Array  # the sum of one bucket
    lookup: Array  # for each cell of `joint`, a cell of the arena


@inner_kernel
def spread(index: Array, size: int, n_states: int, stride: int) -> int:
    """Give ``index[:size]`` a new slowest axis, and return the new size."""
    for state in range(1, n_states):
        copy = index[state * size :]
        for cell in range(size):
            copy[cell] = index[cell] + state * stride
    return size * n_states


@inner_kernel
def index_factor(factors: Factors, factor: int, plan: Plan, index: Array) -> int:
    """List the cells of a factor that agree with the observed states."""
    first, last = factors.scope_start[factor], factors.scope_start[factor + 1]
    index[0] = factors.offset[factor]
    for axis in range(first, last):
        if plan.role[factors.scope[axis]] == OBSERVED:
            index[0] += plan.state[factors.scope[axis]] * factors.stride[axis]
    size = 1
    for axis in range(last - 1, first - 1, -1):
        if plan.role[factors.scope[axis]] != OBSERVED:
            size = spread(index, size, factors.n_states[factors.scope[axis]], factors.stride[axis])
    return size


@inner_kernel
def find_context(children: Array, states: Array, context: int, state: int) -> int:
    """The child of a trie context that a state leads to, or -1 if no row went that way."""
    low, high = children[context], children[context + 1]
    while low < high:
        middle = (low + high) >> 1
        if states[middle] < state:
            low = middle + 1
        else:
            high = middle
    return low if low < children[context + 1] and states[low] == state else -1


@inner_kernel
def load_sparse(factors: Factors, table: int, plan: Plan, arena: Array) -> None:
    """Fill a table from a trie: each cell takes the longest context that was ever seen."""
    factor = plan.source[table]
    first, last = factors.scope_start[factor], factors.scope_start[factor + 1] - 1
    child, root = factors.scope[last], factors.trie_root[factor]
    for cell in range(plan.table_start[table + 1] - plan.table_start[table]):
        rest = cell
        for axis in range(plan.axes_start[table + 1] - 1, plan.axes_start[table], -1):
            variable = plan.axes[axis]
            plan.state[variable] = rest % factors.n_states[variable]
            rest //= factors.n_states[variable]
        if plan.axes_start[table + 1] > plan.axes_start[table]:
            plan.state[plan.axes[plan.axes_start[table]]] = rest
        context = root
        for axis in range(first, last):
            state = plan.state[factors.scope[axis]]
            longer = find_context(factors.trie_children, factors.trie_state, context, state)
            if longer < 0:
                break
            context = longer
        line = factors.offset[factor] + (context - root) * factors.n_states[child]
        arena[plan.table_start[table] + cell] = factors.values[line + plan.state[child]]


@inner_kernel
def index_table(n_states: Array, table: int, step: int, plan: Plan, index: Array) -> int:
    """For each cell of a step's joint table, the cell of one of its tables that belongs there.

    The joint table has the eliminated variable as its slowest axis, then the result's axes.
    """
    stride = 1
    for axis in range(plan.axes_start[table + 1] - 1, plan.axes_start[table] - 1, -1):
        plan.stride[plan.axes[axis]] = stride
        stride *= n_states[plan.axes[axis]]
    index[0], size, n_leading = plan.table_start[table], 1, plan.sizes[N_KEPT]
    if step < plan.sizes[N_STEPS]:
        result, n_leading = plan.sizes[N_FACTORS] + step, 1
        for axis in range(plan.axes_start[result + 1] - 1, plan.axes_start[result] - 1, -1):
            size = spread(index, size, n_states[plan.axes[axis]], plan.stride[plan.axes[axis]])
    for place in range(step + n_leading - 1, step - 1, -1):
        size = spread(index, size, n_states[plan.order[place]], plan.stride[plan.order[place]])
    for axis in range(plan.axes_start[table], plan.axes_start[table + 1]):
        plan.stride[plan.axes[axis]] = 0
    return size


@inner_kernel
def add_bucket(n_states: Array, step: int, size: int, plan: Plan, space: Space) -> None:
    for cell in range(size):
        space.joint[cell] = 0.0
    table = plan.bucket[step]
    while table >= 0:
        index_table(n_states, table, step, plan, space.lookup)
        for cell in range(size):
            space.joint[cell] += space.arena[space.lookup[cell]]
        table = plan.next_in_bucket[table]


@inner_kernel
def run_steps(factors: Factors, likelihoods: Array, plan: Plan, space: Space) -> None:
    """Cut the factors down to one row's evidence, and eliminate all but the kept variables."""
    n_factors = plan.sizes[N_FACTORS]
    for table in range(n_factors):
        factor, start = plan.source[table], plan.table_start[table]
        if factors.storage[factor] == SPARSE:
            load_sparse(factors, table, plan, space.arena)
        elif factors.storage[factor] == DENSE:
            for cell in range(index_factor(factors, factor, plan, space.lookup)):
                space.arena[start + cell] = factors.values[space.lookup[cell]]
        else:
            for cell in range(index_factor(factors, factor, plan, space.lookup)):
                space.arena[start + cell] = likelihoods[space.lookup[cell]]
    for step in range(plan.sizes[N_STEPS]):
        start = plan.table_start[n_factors + step]
        size = plan.table_start[n_factors + step + 1] - start
        n_states = factors.n_states[plan.order[step]]
        add_bucket(factors.n_states, step, size * n_states, plan, space)
        for cell in range(size):
            best = -math.inf
            for state in range(n_states):
                best = max(best, space.joint[state * size + cell])
            if best > -math.inf and plan.role[plan.order[step]] != MAXIMISED:
                total = 0.0
                for state in range(n_states):
                    gap = space.joint[state * size + cell] - best
                    total += 1.0 if gap == 0.0 else math.exp(gap)
                best += math.log(total)
            space.arena[start + cell] = best


def _python_seconds(factors: Factors, *arguments: Any) -> float:
    *_, space, answers = arguments
    return len(answers) * (planning_seconds(factors) + CELL_SECONDS * len(space.arena))


@unless_small(_python_seconds)
@lean_kernel
def eliminate_rows(
    factors: Factors,
    rows: Question,
    start: int,
    first: int,
    proportional: bool,
    plan: Plan,
    space: Space,
    answers: Array,
) -> int:
    """Add to ``answers[row]`` the log joint of the kept variables and row ``start + row``.

    Begins at row ``first``. Returns the first row whose plan does not fit the space, leaving
    that plan to be inspected, or else the number of rows.
    """
    for row in range(first, len(answers)):
        changed = row == first
        for variable in range(len(rows.role)):
            role = rows.role[variable]
            if rows.column[variable] >= 0:
                plan.state[variable] = rows.codes[rows.column[variable], start + row]
                if plan.state[variable] < factors.n_states[variable]:
                    role = OBSERVED
            changed |= role != plan.role[variable]
            plan.role[variable] = role
        if changed:
            make_plan(factors, rows.gathered, rows.kept, proportional, plan)
            if (
                plan.sizes[TOO_WIDE]
                or plan.sizes[LARGEST] > len(space.joint)
                or plan.sizes[ARENA] > len(space.arena)
            ):
                return row
        if plan.sizes[N_FACTORS]:
            run_steps(factors, rows.likelihoods[row], plan, space)
            add_bucket(factors.n_states, plan.sizes[N_STEPS], answers.shape[1], plan, space)
            for cell in range(answers.shape[1]):
                answers[row, cell] += space.joint[cell]
    return len(answers)


@unless_small(lambda n_states, *_: 3e-5 * len(n_states))
@lean_kernel
def trace_best_states(n_states: Array, plan: Plan, space: Space) -> None:
    """Put in ``plan.state`` the states at which the maximum was reached; ties go to the first."""
    for step in range(plan.sizes[N_STEPS] - 1, -1, -1):
        variable = plan.order[step]
        if plan.role[variable] != MAXIMISED:
            return
        best, best_state = -math.inf, 0
        for state in range(n_states[variable]):
            plan.state[variable] = state
            total, table = 0.0, plan.bucket[step]
            while table >= 0:
                cell = 0
                for axis in range(plan.axes_start[table], plan.axes_start[table + 1]):
                    cell = cell * n_states[plan.axes[axis]] + plan.state[plan.axes[axis]]
                total += space.arena[plan.table_start[table] + cell]
                table = plan.next_in_bucket[table]
            if total > best:
                best, best_state = total, state
        plan.state[variable] = best_state


@unless_small(lambda _, __, ___, space, *rest: 2 * CELL_SECONDS * len(space.arena))
@lean_kernel
def spread_beliefs(
    factors: Factors, weight: float, plan: Plan, space: Space, beliefs: Array, expected: Array
) -> None:
    """Add one row's posteriors of the dense factors, times its weight, to ``expected``.

    ``beliefs`` is scratch shaped like the arena. A step's result hands its posterior down to the
    tables that made it, so one pass serves every factor.
    """
    n_factors, n_steps = plan.sizes[N_FACTORS], plan.sizes[N_STEPS]
    for cell in range(plan.table_start[n_factors + n_steps]):
        beliefs[cell] = 0.0
    table = plan.bucket[n_steps]
    while table >= 0:
        beliefs[plan.table_start[table]] = weight
        table = plan.next_in_bucket[table]
    for step in range(n_steps - 1, -1, -1):
        variable, start = plan.order[step], plan.table_start[n_factors + step]
        size, n_states = plan.table_start[n_factors + step + 1] - start, factors.n_states[variable]
        add_bucket(factors.n_states, step, size * n_states, plan, space)
        for state in range(n_states):
            for cell in range(size):
                belief = beliefs[start + cell]
                if belief > 0:
                    belief *= math.exp(space.joint[state * size + cell] - space.arena[start + cell])
                space.joint[state * size + cell] = belief
        table = plan.bucket[step]
        while table >= 0:
            for cell in range(index_table(factors.n_states, table, step, plan, space.lookup)):
                beliefs[space.lookup[cell]] += space.joint[cell]
            table = plan.next_in_bucket[table]
    for table in range(n_factors):
        if factors.storage[plan.source[table]] == DENSE:
            for cell in range(index_factor(factors, plan.source[table], plan, space.lookup)):
                expected[space.lookup[cell]] += beliefs[plan.table_start[table] + cell]
