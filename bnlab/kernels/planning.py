"""Planning an elimination from shapes alone: prune, order, and lay out the tables."""

import math

from bnlab.kernels.compiler import inner_kernel, lean_kernel, unless_small
from bnlab.kernels.packed import (
    ARENA,
    KEPT,
    LARGEST,
    MAX_AXES,
    N_FACTORS,
    N_KEPT,
    N_STEPS,
    OBSERVED,
    SUMMED,
    TOO_WIDE,
    WORK,
    Factors,
    Plan,
)
from bnlab.types import Array

_SATURATED = 2**50  # Sizes stop growing here, far past any limit and far from overflow.
_FEW = 6  # With this few variables, dropping unconnected ones saves nothing.


@inner_kernel
def prune(factors: Factors, gathered: Array, kept: Array, plan: Plan) -> int:
    """List the factors that matter and their unobserved variables; return how many of those.

    An unobserved node with nothing observed or asked below it sums to one and is dropped. So is
    a factor that was ``gathered``, unless a missing value in this row kept it from being looked up.
    """
    for variable in range(len(plan.role)):
        plan.needed[variable] = plan.role[variable] != SUMMED
        plan.position[variable] = -1
    n_free = n_factors = 0
    for variable in kept:
        plan.order[n_free], plan.position[variable] = variable, n_free
        n_free += 1
    for factor in range(len(factors.child)):
        if factors.child[factor] >= 0 and not plan.needed[factors.child[factor]]:
            continue
        has_missing = False
        for axis in range(factors.scope_start[factor], factors.scope_start[factor + 1]):
            variable = factors.scope[axis]
            if OBSERVED < plan.role[variable] < KEPT:
                has_missing = plan.needed[variable] = True
                if plan.position[variable] < 0:
                    plan.order[n_free], plan.position[variable] = variable, n_free
                    n_free += 1
        if has_missing or not gathered[factor]:
            plan.source[n_factors] = factor
            n_factors += 1
    plan.sizes[N_FACTORS], plan.sizes[N_KEPT] = n_factors, len(kept)
    return n_free


@inner_kernel
def drop_unconnected(factors: Factors, n_free: int, plan: Plan) -> int:
    """Drop the parts that only scale the answer: cut off from it, and unable to rule it out."""
    n_kept, n_factors = plan.sizes[N_KEPT], plan.sizes[N_FACTORS]
    for place in range(n_free):
        plan.needed[plan.order[place]] = place < n_kept
    n_reached, before = 0, -1
    while n_reached > before:
        before = n_reached
        for table in range(n_reached, n_factors):
            factor = plan.source[table]
            first, last = factors.scope_start[factor], factors.scope_start[factor + 1]
            reached = factors.has_zeros[factor]
            for axis in range(first, last):
                variable = factors.scope[axis]
                reached |= plan.role[variable] != OBSERVED and plan.needed[variable]
            if reached:
                for axis in range(first, last):
                    plan.needed[factors.scope[axis]] = True
                plan.source[table], plan.source[n_reached] = plan.source[n_reached], factor
                n_reached += 1
    plan.sizes[N_FACTORS] = n_reached
    n_left = 0
    for place in range(n_free):
        variable = plan.order[place]
        if plan.needed[variable]:
            plan.order[n_left], plan.position[variable] = variable, n_left
            n_left += 1
    return n_left


@inner_kernel
def elimination_cost(place: int, n_free: int, n_states: Array, plan: Plan) -> float:
    """Weighted min-fill: the size of the links that eliminating would add; then the table's."""
    count = 0
    for other in range(n_free):
        if plan.linked[place * n_free + other]:
            plan.neighbours[1, count] = other
            count += 1
    if count >= MAX_AXES:
        return 1e300
    fill, cells = 0, 1.0
    for i in range(count):
        one = plan.neighbours[1, i]
        cells *= n_states[plan.order[one]]
        for j in range(i):
            other = plan.neighbours[1, j]
            if not plan.linked[one * n_free + other]:
                fill += n_states[plan.order[one]] * n_states[plan.order[other]]
    tie_break = 1.0 - 1.0 / (1.0 + cells)
    if len(plan.bias):
        return float((fill * cells**plan.size_power + tie_break) * plan.bias[plan.order[place]])
    return fill + tie_break


@inner_kernel
def update_costs(count: int, n_free: int, n_states: Array, plan: Plan) -> None:
    """Renew the costs of a step's ``count`` neighbours or, with a bias, all that it changed."""
    for i in range(n_free if len(plan.bias) else count):
        place, links = plan.neighbours[0, i], 2
        if len(plan.bias):
            place, links = i, 0
            for neighbour in plan.neighbours[0, :count]:
                links += 2 if neighbour == place else plan.linked[neighbour * n_free + place]
        if links >= 2 and place >= plan.sizes[N_KEPT] and plan.cost[place] < math.inf:
            plan.cost[place] = elimination_cost(place, n_free, n_states, plan)


@inner_kernel
def choose_order(factors: Factors, n_free: int, plan: Plan) -> None:
    """Reorder ``plan.order`` greedily, cheapest first: sums, then maxima, then what is kept."""
    n_kept = plan.sizes[N_KEPT]
    for cell in range(n_free * n_free):
        plan.linked[cell] = False
    for table in range(plan.sizes[N_FACTORS]):
        factor = plan.source[table]
        for axis in range(factors.scope_start[factor], factors.scope_start[factor + 1]):
            one = plan.position[factors.scope[axis]]
            if one >= 0:
                for earlier in range(factors.scope_start[factor], axis):
                    other = plan.position[factors.scope[earlier]]
                    if other >= 0:
                        plan.linked[one * n_free + other] = True
                        plan.linked[other * n_free + one] = True
    for place in range(n_kept, n_free):
        plan.cost[place] = elimination_cost(place, n_free, factors.n_states, plan)

    for step in range(n_free - n_kept):
        best, best_role = -1, KEPT
        for place in range(n_kept, n_free):
            if plan.cost[place] < math.inf:
                role = plan.role[plan.order[place]]
                if role < best_role or (role == best_role and plan.cost[place] < plan.cost[best]):
                    best, best_role = place, role
        plan.cost[best] = math.inf
        plan.position[plan.order[best]] = step
        count = 0
        for other in range(n_free):
            if plan.linked[best * n_free + other]:
                plan.linked[other * n_free + best] = False
                plan.neighbours[0, count] = other
                count += 1
        if count >= MAX_AXES:
            plan.sizes[TOO_WIDE] = count + 1
            return
        for i in range(count):
            for j in range(count):
                plan.linked[plan.neighbours[0, i] * n_free + plan.neighbours[0, j]] = i != j
        update_costs(count, n_free, factors.n_states, plan)

    for place in range(n_free):
        variable = plan.neighbours[0, place] = plan.order[place]
        if place < n_kept:
            plan.position[variable] = n_free - n_kept + place
    for place in range(n_free):
        plan.order[plan.position[plan.neighbours[0, place]]] = plan.neighbours[0, place]


@inner_kernel
def file_table(table: int, end: int, n_states: Array, plan: Plan) -> int:
    """Give a table its cells, and put it in the bucket of its first variable to go."""
    step, cells = plan.sizes[N_STEPS], 1
    for axis in range(plan.axes_start[table], end):
        step = min(step, plan.position[plan.axes[axis]])
        cells = min(cells, _SATURATED // n_states[plan.axes[axis]]) * n_states[plan.axes[axis]]
    plan.axes_start[table + 1] = end
    plan.table_start[table + 1] = min(plan.table_start[table] + cells, _SATURATED)
    plan.next_in_bucket[table], plan.bucket[step] = plan.bucket[step], table
    return cells


@inner_kernel
def make_plan(
    factors: Factors, gathered: Array, kept: Array, proportional: bool, plan: Plan
) -> None:
    """Plan for the roles in ``plan.role``. A ``proportional`` answer may lack a constant."""
    plan.sizes[TOO_WIDE] = 0
    n_free = prune(factors, gathered, kept, plan)
    if proportional and n_free > _FEW:
        n_free = drop_unconnected(factors, n_free, plan)
    n_factors, n_steps = plan.sizes[N_FACTORS], n_free - len(kept)
    plan.sizes[N_STEPS] = n_steps
    choose_order(factors, n_free, plan)
    if plan.sizes[TOO_WIDE]:
        return

    for step in range(n_steps + 1):
        plan.bucket[step] = -1
    end, largest, work = 0, 1, 0
    for table in range(n_factors + n_steps):
        if table < n_factors:
            factor, eliminated_states = plan.source[table], 1
            for axis in range(factors.scope_start[factor], factors.scope_start[factor + 1]):
                if plan.role[factors.scope[axis]] != OBSERVED:
                    plan.axes[end] = factors.scope[axis]
                    end += 1
        else:
            eliminated = plan.order[table - n_factors]
            eliminated_states = factors.n_states[eliminated]
            member = plan.bucket[table - n_factors]
            while member >= 0:
                for axis in range(plan.axes_start[member], plan.axes_start[member + 1]):
                    variable = plan.axes[axis]
                    if variable != eliminated and not plan.stride[variable]:
                        plan.axes[end], plan.stride[variable] = variable, 1
                        end += 1
                member = plan.next_in_bucket[member]
            for axis in range(plan.axes_start[table], end):
                plan.stride[plan.axes[axis]] = 0
        cells = file_table(table, end, factors.n_states, plan)
        cells = min(cells, _SATURATED // eliminated_states) * eliminated_states
        largest, work = max(largest, cells), min(work + cells, _SATURATED)
    answer_cells = 1
    for variable in kept:
        answer_cells *= factors.n_states[variable]
    plan.sizes[LARGEST], plan.sizes[WORK] = max(largest, answer_cells), work
    plan.sizes[ARENA] = plan.table_start[n_factors + n_steps]


def planning_seconds(factors: Factors, *_: object) -> float:
    """About how long Python takes over a plan."""
    return 4e-5 * len(factors.scope) + 1e-6 * len(factors.n_states) ** 2


@unless_small(planning_seconds)
@lean_kernel
def plan_query(
    factors: Factors, gathered: Array, kept: Array, proportional: bool, plan: Plan
) -> None:
    """`make_plan` from Python."""
    make_plan(factors, gathered, kept, proportional, plan)
