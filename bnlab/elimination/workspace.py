"""The memory that plans are made and run in. A plan's cost is checked before it gets any."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bnlab.elimination.factors import Scope
from bnlab.errors import BnlabError, listing
from bnlab.kernels.elimination import Space
from bnlab.kernels.packed import (
    ARENA,
    LARGEST,
    MAX_AXES,
    N_FACTORS,
    N_STEPS,
    TOO_WIDE,
    WORK,
    Factors,
    Plan,
)
from bnlab.kernels.planning import plan_query
from bnlab.types import Array

MAX_PLAN_BYTES = 2 * 2**30
MAX_NODES = 20_000  # The planner keeps a byte for each pair of unobserved nodes.

_FIRST_CELLS = 256
_KEPT_CELLS = 2**20  # More than this is given back after a query.
_COSTLY_WORK, _HOPELESS_WORK = 2**15, 2**40
_MOST_ORDERS = 60
_SIZE_POWERS = (0.25, 1.0, 0.0)


class TooCostlyError(BnlabError):
    """An exact answer would need more memory than the limit."""


@dataclass(frozen=True)
class Step:
    """One step of a plan: the variable it removes, and the variables of the table it leaves."""

    variable: int
    result: Scope


def check_cost(
    n_bytes: int,
    cells: int,
    scope: Sequence[int],
    names: Sequence[str],
    advice: str = "observe some of those nodes",
) -> None:
    """Refuse work past the limit, whose largest table has these ``cells`` and this ``scope``."""
    if n_bytes > MAX_PLAN_BYTES:
        nodes = listing(dict.fromkeys(names[variable] if names else variable for variable in scope))
        raise TooCostlyError(
            f"An exact answer needs a table of at least {cells:,} cells and "
            f"{n_bytes / 2**30:,.1f} GiB of memory; the limit is {MAX_PLAN_BYTES / 2**30:g} GiB. "
            f"That table is over {nodes}: {advice}."
        )


class Workspace:
    """One thread's plan and cells. ``names`` are the variables', for a refusal."""

    _question: tuple[Array, Array, bool]  # What was last planned for, as `plan_query` takes it.

    def __init__(self, factors: Factors, names: Sequence[str] = ()) -> None:
        self._factors, self._names = factors, names
        n_variables = len(factors.n_states)
        if n_variables > MAX_NODES:
            raise BnlabError(f"The network has {n_variables:,} nodes; the limit is {MAX_NODES:,}.")
        n_tables = len(factors.child) + n_variables + 1

        def integers(*shape: int) -> Array:
            return np.zeros(shape, np.int64)

        self.plan = Plan(
            sizes=integers(TOO_WIDE + 1),
            role=integers(n_variables),
            state=integers(n_variables),
            needed=np.zeros(n_variables, bool),
            position=integers(n_variables),
            order=integers(n_variables),
            bucket=integers(n_variables + 1),
            source=integers(n_tables),
            next_in_bucket=integers(n_tables),
            table_start=integers(n_tables),
            axes_start=integers(n_tables),
            axes=integers(len(factors.scope) + n_variables * MAX_AXES),
            stride=integers(n_variables),
            neighbours=integers(2, n_variables),
            cost=np.zeros(n_variables),
            linked=np.empty(n_variables**2, bool),
            bias=np.empty(0),
            size_power=0.0,
        )
        self.space = _space(_FIRST_CELLS, _FIRST_CELLS)

    @property
    def largest(self) -> int:
        return int(self.plan.sizes[LARGEST])

    @property
    def work(self) -> float:
        """The cells of all the steps."""
        return math.inf if self.plan.sizes[TOO_WIDE] else int(self.plan.sizes[WORK])

    @property
    def n_bytes(self) -> int:
        """A step's joint table and its index, and the tables between steps, at 8 bytes a cell."""
        return 8 * (2 * self.largest + int(self.plan.sizes[ARENA]))

    def make_plan(self, kept: Scope, *, proportional: bool = False) -> None:
        """Plan for the roles that ``plan`` holds, by the first and quickest way."""
        self._question = (
            np.zeros(len(self._factors.child), bool),
            np.array(kept, np.int64),
            proportional,
        )
        plan_query(self._factors, *self._question, self.plan)

    def settle_order(self) -> None:
        """Look for a cheaper order, if the plan is a large one."""
        self._check_width()
        # No such plan fits the space that is kept, so earlier queries never sway the order.
        if self.largest > _KEPT_CELLS:
            self.try_other_orders()

    def grow(self, gathered: Array, kept: Array, proportional: bool) -> None:
        """Make room for the plan that a kernel made for this question, or refuse it."""
        self._question = gathered, kept, proportional
        self.settle_order()
        if self.n_bytes > MAX_PLAN_BYTES:
            scopes = [(step.variable, *step.result) for step in self.steps()]
            n_states = self._factors.n_states.tolist()
            widest = max(scopes, key=lambda scope: math.prod(n_states[v] for v in scope))
            check_cost(self.n_bytes, self.largest, widest, self._names)
        arena = max(int(self.plan.sizes[ARENA]), len(self.space.arena))
        self.space = _space(max(self.largest, len(self.space.joint)), arena)

    def reset(self) -> None:
        """Make ready for another query."""
        if len(self.plan.bias):
            self.plan = self.plan._replace(bias=np.empty(0))
        if len(self.space.arena) + len(self.space.joint) > _KEPT_CELLS:
            self.space = _space(_FIRST_CELLS, _FIRST_CELLS)

    def try_other_orders(self) -> None:
        """Try randomised elimination orders, for about as long as the best would take to run."""
        self._check_width()
        best, least = self.plan, self.work
        if not _COSTLY_WORK < least < _HOPELESS_WORK:
            return
        rng, effort = np.random.default_rng(0), 2 * int(best.sizes[N_STEPS]) ** 2 + 2**13
        for attempt in range(_MOST_ORDERS):
            if attempt * effort > min(least, 2**28):
                break
            bias = np.exp(rng.random(len(best.role)) * (attempt // len(_SIZE_POWERS) % 4) / 3)
            tried = best._replace(bias=bias, size_power=_SIZE_POWERS[attempt % len(_SIZE_POWERS)])
            plan_query(self._factors, *self._question, tried)
            if self.work < least:  # The plans share their arrays.
                best, least = tried, self.work
        self.plan = best
        plan_query(self._factors, *self._question, best)

    def steps(self) -> list[Step]:
        """The plan as plain data."""
        plan = self.plan
        bounds = plan.axes_start[plan.sizes[N_FACTORS] :]
        return [
            Step(int(plan.order[step]), tuple(plan.axes[bounds[step] : bounds[step + 1]].tolist()))
            for step in range(plan.sizes[N_STEPS])
        ]

    def needed_factors(self) -> list[int]:
        """The factors that the plan has not pruned."""
        return list(self.plan.source[: self.plan.sizes[N_FACTORS]])

    @property
    def too_wide(self) -> Scope:
        """The variables of the table at which planning gave up, if it did."""
        width = max(int(self.plan.sizes[TOO_WIDE]) - 1, 0)
        return tuple(self.plan.order[self.plan.neighbours[0, :width]].tolist())

    def _check_width(self) -> None:
        if scope := self.too_wide:
            cells = 2 ** min(len(scope) + 1, 62)
            check_cost(16 * cells, cells, scope, self._names)


def _space(largest: int, arena: int) -> Space:
    return Space(np.empty(arena), np.empty(largest), np.empty(largest, np.int64))
