"""Importance sampling from a proposal that is adapted to the evidence.

The proposal is variable elimination with a cap on its tables (mini-buckets; Dechter and Rish
2003). A bucket past the cap is split, and each part takes loopy propagation's word for the others.
With no split and no noisy factor, the draws are exact and their weights are equal.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bnlab.approximation import packing
from bnlab.approximation.loopy import Loopy
from bnlab.elimination.cliques import Potential, aligned
from bnlab.elimination.factor_graph import FactorGraph
from bnlab.elimination.junction import first_plan
from bnlab.elimination.normalising import log_sum, safe_log
from bnlab.kernels.sampling import Proposal, draw_weighted
from bnlab.types import Array

_LEAST_CAP, _MOST_CAP = 64, 2**22
_MOST_PLANNED = 3000  # variables
_DOUBT = 1e-3  # Loopy propagation is often too sure, so no state that it allows has less.
_DEFENDED = 0.2  # About this share of the draws has a variable that ignores the proposal.


class _Table(NamedTuple):
    factor: int
    logs: Potential
    says: dict[int, Array]  # by variable: the log messages of the true factors that it came from


class Importance:
    """A proposal whose tables have about ``cells`` in all."""

    def __init__(self, graph: FactorGraph, cells: float) -> None:
        passes = cells / (1 + sum(table.values.size for table in graph.tables)) / 4
        self.graph, self._loopy = graph, Loopy(graph, int(np.clip(passes, 3, 40)), 1e-3)
        self.is_possible = self._loopy.is_possible
        if not self.is_possible:
            return
        self._made: list[Potential] = []
        self.is_exact, self._n_factors = not graph.noisy, len(graph.factors)
        visits = self._eliminate(*self._plan(cells))
        packed = packing.packed(graph, self._made)
        means = self._loopy.packed.values  # Their unset causes stand as the messages have them.
        packed.values[: len(means)] = means
        share = 0.0 if self.is_exact else _DEFENDED / max(len(visits), 10)
        self.proposal = Proposal(packed, self._n_factors, packing.buckets(packed, visits), share)
        weighing = packing.work_of(packed, self.proposal.buckets).sum()
        self.work = int(weighing + 2 * packed.first_edge[self._n_factors] + 20)

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """``[draw, variable]``, and log weights whose exponentials' mean is the graph's sum."""
        states, log_weights = np.empty((n, len(self.graph.n_states)), packing.STATE), np.empty(n)
        weights = packing.scratch(self.proposal.graph)
        draw_weighted(self.proposal, rng.random(states.shape), weights, states, log_weights)
        return states, log_weights + self.graph.log_scale

    def _plan(self, cells: float) -> tuple[list[int], float]:
        """An order of elimination, and the cap that keeps its tables within ``cells``."""
        n_states, scopes = self.graph.n_states, [table.scope for table in self.graph.tables]
        order, sizes = list(reversed(range(len(n_states)))), np.full(len(n_states), np.inf)
        linked = {variable for scope in scopes if len(scope) > 1 for variable in scope}
        if linked and len(order) <= _MOST_PLANNED:
            workspace = first_plan(n_states, scopes)
            if not workspace.too_wide:
                if workspace.work > cells:
                    workspace.try_other_orders()
                steps = workspace.steps()
                order = [step.variable for step in steps]
                sizes[:] = [math.prod(n_states[v] for v in (s.variable, *s.result)) for s in steps]
        # A split costs more than it saves if all would fit. If not, small tables are quick to read.
        cap, cells = _MOST_CAP, cells if sizes.sum() <= cells else cells / 6
        while cap > _LEAST_CAP and np.minimum(sizes, cap).sum() > cells:
            cap //= 2
        # The causes that the findings most call for are drawn first. The others make up for them.
        usual = {own[0]: logs.argmax() for own, logs in self.graph.tables if len(own) == 1}
        alone = sorted(
            {*order} - linked, key=lambda v: (-self._loopy.belief((v,))[usual.get(v, 0)], v)
        )
        return [*alone, *(variable for variable in order if variable in linked)], cap

    def _eliminate(self, order: list[int], cap: float) -> list[tuple[int, list[int]]]:
        """Each variable with its factors, in the order of drawing."""
        graph, position = self.graph, {variable: place for place, variable in enumerate(order)}
        waiting: list[list[_Table]] = [[] for _ in order]
        noisy: list[dict[int, Array]] = [{} for _ in order]
        for factor, own in enumerate(graph.factors):
            edges = enumerate(own.scope, self._loopy.packed.first_edge[factor])
            says = {variable: _doubted(self._loopy.message(edge)) for edge, variable in edges}
            if isinstance(own, Potential):
                waiting[min(map(position.__getitem__, own.scope))].append(_Table(factor, own, says))
            else:
                for variable, logs in says.items():
                    noisy[position[variable]][factor] = logs
        visits = []
        for variable, tables, findings in zip(order, waiting, noisy, strict=True):
            visits.append((variable, [*(table.factor for table in tables), *findings]))
            parts = self._split(tables, cap)
            self.is_exact &= len(parts) < 2
            for part in parts:
                others = (t.says[variable] for other in parts if other is not part for t in other)
                rest = sum((*others, *findings.values()), np.zeros(graph.n_states[variable]))
                if made := self._summed(variable, part, rest):
                    waiting[min(map(position.__getitem__, made.logs.scope))].append(made)
        return visits[::-1]

    def _split(self, tables: Sequence[_Table], cap: float) -> list[list[_Table]]:
        """Each table, from the largest, joins the first part that has room for it."""
        parts: list[tuple[set[int], list[_Table]]] = []
        for table in sorted(tables, key=lambda table: -table.logs.values.size):
            for scope, members in parts:
                both = scope.union(table.logs.scope)
                if both == scope or math.prod(self.graph.n_states[v] for v in both) <= cap:
                    scope |= both
                    members.append(table)
                    break
            else:
                parts.append(({*table.logs.scope}, [table]))
        return [members for _, members in parts]

    def _summed(self, variable: int, part: Sequence[_Table], rest: Array) -> _Table | None:
        says: dict[int, Array] = {}
        for table in part:
            says |= {v: says.get(v, 0) + logs for v, logs in table.says.items() if v != variable}
        if not says:
            return None
        scope = (variable, *sorted(says))
        logs = aligned(Potential((variable,), rest), scope)
        for table in reversed(part):
            logs = logs + aligned(table.logs, scope)
        logs = log_sum(logs, 0)
        self._made.append(Potential(scope[1:], logs - max(logs.max(), -1e300)))
        return _Table(self._n_factors + len(self._made) - 1, self._made[-1], says)


def _doubted(message: Array) -> Array:
    return safe_log(message + _DOUBT * message.max())
