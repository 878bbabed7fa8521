"""Exact sums over the causes of positive noisy findings, at the cost of Quickscore's.

Heckerman's Quickscore (1989) adds and subtracts a term for each subset of the findings, and the
terms cancel. Here one table has an axis for each finding, which says whether a cause has yet
brought it about. The causes are summed out one at a time, and nothing is subtracted.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bnlab.elimination.cliques import Potential, aligned
from bnlab.elimination.factor_graph import FactorGraph
from bnlab.elimination.factors import Scope
from bnlab.kernels.pairs import mix_pairs
from bnlab.types import Array


class Stage(NamedTuple):
    """The summing out of one variable. Findings are numbered after the variables."""

    scope: Scope  # the variable, the axes that are new, and then the old ones
    new: Scope  # the axes that the table lacked
    tables: list[int]  # those that are multiplied in
    closed: Scope  # the findings whose last cause it is


class Quickscore:
    """A plan for a factor graph whose noisy factors are all observed."""

    def __init__(self, graph: FactorGraph) -> None:
        self._graph, self._n_variables = graph, len(graph.n_states)
        self._sizes = [*graph.n_states, *[2] * len(graph.noisy)]
        self._links: list[dict[int, Array]] = [{} for _ in graph.n_states]
        for finding, factor in enumerate(graph.noisy, self._n_variables):
            for cause, link in zip(factor.scope, factor.links, strict=True):
                self._links[cause][finding] = link[:, 0]
        self._stages = self._plan()
        cells = [math.prod(self._shape(stage.scope)) for stage in self._stages]
        # Each stage's table is kept for the way back, at half its size or less.
        self.n_bytes = 8 * (sum(cells) // 2 + 3 * max(cells, default=1))

    def log_total(self, kept: list[Potential] | None = None) -> float:
        """The logarithm of the factors' sum. The table before each stage goes into ``kept``."""
        table, log_total = Potential((), np.ones(())), self._graph.log_scale
        for stage in self._stages:
            if kept is not None:
                kept.append(table)
            product = np.empty(self._shape(stage.scope))
            np.multiply(aligned(table, stage.scope), self._opening(stage), out=product)
            self._apply_links(stage, product)
            values = np.asarray(product[self._closing(stage)].sum(axis=0))
            if not (peak := values.max()):
                return -math.inf
            values /= peak
            log_total += math.log(peak)
            table = Potential(tuple(v for v in stage.scope[1:] if v not in stage.closed), values)
        return log_total

    def marginals(self) -> tuple[float, list[Array]]:
        """`log_total`, and unless that is minus infinity each variable's posterior."""
        kept: list[Potential] = []
        if (log_total := self.log_total(kept)) == -math.inf:
            return log_total, []
        marginals, to_come = {}, np.ones(())
        for stage in reversed(self._stages):
            before, product = kept.pop(), np.zeros(self._shape(stage.scope))
            product[self._closing(stage)] = to_come
            self._apply_links(stage, product, backwards=True)
            product *= self._opening(stage)
            joint = (product * aligned(before, stage.scope)).reshape(len(product), -1).sum(axis=1)
            marginals[stage.scope[0]] = joint / joint.sum()
            summed = product.sum(axis=tuple(map(stage.scope.index, stage.new)))
            left = tuple(v for v in stage.scope if v not in stage.new)
            to_come = aligned(Potential(left, np.asarray(summed / summed.max())), before.scope)
        return log_total, [marginals[variable] for variable in range(self._n_variables)]

    def _plan(self) -> list[Stage]:
        """Finish one finding after another, since each halves the table."""
        graph, stages, axes = self._graph, list[Stage](), Scope()
        causes = {f: set(own.scope) for f, own in enumerate(graph.noisy, self._n_variables)}
        holders = {variable: dict[int, Scope]() for variable in range(self._n_variables)}
        for place, table in enumerate(graph.tables):
            for variable in table.scope:
                holders[variable][place] = table.scope

        def brought_in(variable: int) -> set[int]:
            return {variable, *self._links[variable]}.union(*holders[variable].values())

        def sum_out(variable: int) -> None:
            nonlocal axes
            new, tables = sorted(brought_in(variable).difference(axes)), holders.pop(variable)
            for place, own in tables.items():
                for other in holders.keys() & own:
                    del holders[other][place]
            for finding in self._links[variable]:
                causes[finding].remove(variable)
            closed = tuple(finding for finding in self._links[variable] if not causes[finding])
            scope = (variable, *(v for v in (*new, *axes) if v != variable))
            stages.append(Stage(scope, tuple(new), list(tables), closed))
            axes = tuple(v for v in scope[1:] if v not in closed)

        def cost(finding: int) -> tuple[int, int]:
            reached = set(axes).union(*(self._links[cause] for cause in causes[finding]))
            return len(reached), len(causes[finding])

        while holders:
            unfinished = [finding for finding, left in causes.items() if left]
            turn = causes[min(unfinished, key=cost)] if unfinished else {*axes} or {max(holders)}
            for variable in sorted(turn, key=lambda v: (len(brought_in(v).difference(axes)), -v)):
                if variable in holders:
                    sum_out(variable)
                for other in axes:
                    if other in holders and brought_in(other).issubset(axes):
                        sum_out(other)
        return stages

    def _opening(self, stage: Stage) -> Array:
        """The product of a stage's tables and of its new findings' leaks."""
        product = np.ones([1] * len(stage.scope))
        for scope, logs in (self._graph.tables[place] for place in stage.tables):
            product = product * aligned(Potential(scope, np.exp(logs)), stage.scope)
        for finding in (axis for axis in stage.new if axis >= self._n_variables):
            leak = self._graph.noisy[finding - self._n_variables].leak[0, :2]
            product = product * aligned(Potential((finding,), leak), stage.scope)
        return product

    def _apply_links(self, stage: Stage, product: Array, *, backwards: bool = False) -> None:
        for finding, link in self._links[stage.scope[0]].items():
            inner = math.prod(product.shape[stage.scope.index(finding) + 1 :])
            for part, (below, at, at_most) in zip(product, link.tolist(), strict=True):
                if below != 1 or at:
                    up, down = (at, 0.0) if backwards else (0.0, at)
                    mix_pairs(part.reshape(-1), inner, below, up, down, at_most)

    def _closing(self, stage: Stage) -> tuple[int | slice, ...]:
        return tuple(1 if axis in stage.closed else slice(None) for axis in stage.scope)

    def _shape(self, scope: Sequence[int]) -> list[int]:
        return [self._sizes[axis] for axis in scope]
