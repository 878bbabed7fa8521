"""Gibbs sampling in blocks (Jensen, Kjærulff and Kong 1995), which deterministic nodes cannot trap.

Variables that a zero or a near zero ties together cannot move one at a time, so they are drawn
together. Now and then a chain is also offered a fresh importance sample.
"""

import math
from collections.abc import Sequence

import numpy as np

from bnlab.approximation import packing
from bnlab.approximation.importance import Importance
from bnlab.elimination.cliques import Potential
from bnlab.elimination.factor_graph import FactorGraph
from bnlab.elimination.factors import Scope, starts
from bnlab.kernels.sampling import Blocks, leap, sweep
from bnlab.types import Array

_TIGHT = math.log(0.01)  # A table with a cell this far below its greatest ties its variables.
_BLOCK_CELLS = 64
_LEAST_BLOCKS, _MOST_BLOCKS = 2, 12
_SWEEPS_A_LEAP = 16


class Sweeps:
    """A sweep draws each block of tied variables, and each other variable alone."""

    def __init__(self, graph: FactorGraph) -> None:
        self._n_states, self._scopes = (
            graph.n_states,
            [f.scope for f in graph.factors],
        )
        self.n_factors, self._n_tables = len(self._scopes), len(graph.tables)
        self._holders = graph.holders
        tied = {v for s, logs in graph.tables if len(s) > 1 and logs.min() < _TIGHT for v in s}
        blocks = [self._elimination(order) for order in self._blocks(tied)]
        in_blocks = {variable for block in blocks for variable, _, _ in block}
        blocks += [[(v, own, -1)] for v, own in enumerate(self._holders) if v not in in_blocks]

        room = [Potential(s, np.zeros(self._shape(s))) for s in self._scopes[self.n_factors :]]
        self.packed, steps = (
            packing.packed(graph, room),
            [step for block in blocks for step in block],
        )
        buckets = packing.buckets(self.packed, [step[:2] for step in steps])
        message = np.array([step[2] for step in steps], np.int64)
        self._steps = Blocks(starts(np.array([*map(len, blocks)])), buckets, message)
        times = [
            1 + (table >= 0) * math.prod(self._shape(self._scopes[table])) for table in message
        ]
        self.work = int(packing.work_of(self.packed, buckets) @ times) + 20

    def run(self, state: Array, n: int, rng: np.random.Generator, power: float = 1.0) -> Array:
        """``[sweep, variable]``, going on from a state, with the factors raised to a ``power``."""
        values = self.packed.values.copy()  # Its messages are this chain's own.
        if power != 1:
            values[: np.append(self.packed.offset, len(values))[self._n_tables]] **= power
        states = np.tile(state, (n + 1, 1))
        chances, weights = rng.random((n, len(self._steps.message))), packing.scratch(self.packed)
        sweep(self.packed._replace(values=values), self._steps, power, chances, weights, states)
        return states[1:]

    def _blocks(self, tied: set[int]) -> list[list[int]]:
        """Orders of elimination over as many of the tied variables as keep the tables small.

        Each later one begins with the variables that have been left out the most.
        """
        rng, taken, blocks = (
            np.random.default_rng(0),
            dict.fromkeys(sorted(tied), 0),
            list[list[int]](),
        )
        while tied and len(blocks) < _MOST_BLOCKS:
            links = {
                v: tied.intersection(u for f in self._holders[v] for u in self._scopes[f])
                for v in taken
            }
            noise = dict(zip(taken, rng.random(len(taken)), strict=True))
            order, left = [], sorted(taken, key=lambda v: (taken[v], len(links[v]) + 3 * noise[v]))
            for variable in left:
                if variable not in links:
                    continue
                # Neighbours are held, from the best connected, until this one's table is small.
                while (
                    math.prod(self._shape(links[variable])) > _BLOCK_CELLS
                    and len(links[variable]) > 1
                ):
                    held = max(
                        links[variable] - {variable},
                        key=lambda v: (taken[v], len(links[v]), noise[v]),
                    )
                    for other in links.pop(held) - {held}:
                        links[other].remove(held)
                joined = links.pop(variable) - {variable}
                for other in joined:
                    links[other] = (links[other] | joined) - {variable}
                order.append(variable)
                taken[variable] += 1
            blocks.append(order)
            if len(order) == len(tied) or (len(blocks) >= _LEAST_BLOCKS and all(taken.values())):
                break
        return blocks

    def _elimination(self, order: Sequence[int]) -> list[tuple[int, list[int], int]]:
        """Each variable, its factors, and the new table that it leaves, or -1."""
        position = {variable: place for place, variable in enumerate(order)}
        waiting: list[list[int]] = [[] for _ in order]
        for factor in sorted({factor for variable in order for factor in self._holders[variable]}):
            waiting[min(position[v] for v in self._scopes[factor] if v in position)].append(factor)
        steps = []
        for variable, factors in zip(order, waiting, strict=True):
            scope = sorted(
                position.keys() & {v for f in factors for v in self._scopes[f]} - {variable}
            )
            steps.append((variable, factors, len(self._scopes) if scope else -1))
            if scope:
                waiting[min(map(position.__getitem__, scope))].append(len(self._scopes))
                self._scopes.append(tuple(scope))
        return steps

    def _shape(self, scope: Scope | set[int]) -> list[int]:
        return [self._n_states[variable] for variable in scope]


class Gibbs:
    """Chains that start from importance samples, and so already near the posterior."""

    def __init__(self, importance: Importance) -> None:
        self._importance, self._sweeps = importance, Sweeps(importance.graph)
        self.work = self._sweeps.work + (2 * importance.work + 20_000) // _SWEEPS_A_LEAP

    def run(self, state: Array, n: int, rng: np.random.Generator, power: float = 1.0) -> Array:
        """``[sweep, variable]``, going on from a state, with the factors raised to a ``power``."""
        if power != 1:
            return self._sweeps.run(state, n, rng, power)
        parts, proposal = [], self._importance.proposal
        length = max(_SWEEPS_A_LEAP, 200_000 // self._sweeps.work)  # So that calls cost little.
        for start in range(0, n, length):
            state, chances = state.copy(), rng.random(len(state) + 1)
            leap(proposal, chances, packing.scratch(proposal.graph), state, state.copy())
            parts.append(self._sweeps.run(state, min(length, n - start), rng))
            state = parts[-1][-1]
        return np.concatenate(parts)
