"""Loopy belief propagation (Pearl 1988; Murphy, Weiss and Jordan 1999)."""

import math
from dataclasses import replace
from functools import reduce

import numpy as np

from bnlab.approximation import packing
from bnlab.elimination.cliques import Potential, aligned
from bnlab.elimination.factor_graph import FactorGraph
from bnlab.elimination.factors import Scope, starts
from bnlab.elimination.normalising import safe_log
from bnlab.kernels.loopy import Messages, pass_messages
from bnlab.types import Array

_UNDAMPED, _DAMPING = 20, 0.5  # Messages that have not settled by then are slowed down.


class Loopy:
    """A fixed point of the messages, or where they stood after ``most`` passes up and down."""

    def __init__(self, graph: FactorGraph, most: int = 200, tolerance: float = 1e-8) -> None:
        self.graph, self.packed = graph, packing.packed(graph)
        packed, around = self.packed, packing.around(self.packed)
        sizes, factors = packed.n_states[packed.variable], np.arange(len(packed.offset))
        even = np.repeat(1 / sizes, sizes)
        self.messages = Messages(starts(sizes), even, even.copy(), even.copy(), factors * 0.0)
        order, self.has_settled = np.concatenate([factors, factors[::-1]]), False
        space = np.zeros(len(graph.n_states), packing.STATE), np.empty(len(graph.n_states))
        for turn in range(most):
            damping = _DAMPING * (turn >= _UNDAMPED)
            if pass_messages(packed, around, order, damping, self.messages, *space) < tolerance:
                self.has_settled = True
                break

        # By message's cell: its place among the states of all the variables.
        self._starts = starts(packed.n_states)
        cells = np.repeat(self._starts[packed.variable] - self.messages.start[:-1], sizes)
        logs = np.bincount(
            cells + np.arange(len(cells)), safe_log(self.messages.to_variable), self._starts[-1]
        )
        self._log_totals = np.logaddexp.reduceat(logs, self._starts[:-1])
        self.is_possible = bool(np.isfinite(self._log_totals).all() and self.messages.totals.all())
        if self.is_possible:
            self._marginals = np.exp(logs - np.repeat(self._log_totals, packed.n_states))

    @property
    def log_total(self) -> float:
        """Bethe's estimate of the logarithm of the factors' sum."""
        if not self.is_possible:
            return -math.inf
        start, to_variable, to_factor, _, totals = self.messages
        by_edge = np.add.reduceat(to_variable * to_factor, start[:-1])
        logs = np.log(totals).sum() + self._log_totals.sum() - safe_log(by_edge).sum()
        return self.graph.log_scale + float(logs)

    def message(self, edge: int) -> Array:
        """What a factor says of one of its variables."""
        return self.messages.to_variable[slice(*self.messages.start[edge : edge + 2])]

    def belief(self, scope: Scope) -> Array:
        """The joint posterior of some variables, with an axis for each."""
        if len(scope) < 2:
            return (
                self._marginals[self._starts[scope[0]] : self._starts[scope[0] + 1]]
                if scope
                else np.ones(())
            )
        tables = self.graph.tables
        for factor in self.graph.holders[scope[0]]:
            if factor < len(tables) and {*scope} <= {*tables[factor].scope}:
                return self._within(factor, scope)
        # No message joins them, so the first is fixed at each of its states in turn.
        joint = np.zeros([self.graph.n_states[variable] for variable in scope])
        for code, share in enumerate(self.belief(scope[:1])):
            fixed = Potential(scope[:1], safe_log(np.eye(1, len(joint), code)[0]))
            if share and (given := Loopy(replace(self.graph, tables=[*tables, fixed]))).is_possible:
                joint[code] = share * given.belief(scope[1:])
        return np.asarray(joint / joint.sum())

    def _within(self, factor: int, scope: Scope) -> Array:
        own, logs = self.graph.tables[factor]
        start = self.messages.start[self.packed.first_edge[factor] :]
        told = [self.messages.to_factor[start[k] : start[k + 1]] for k in range(len(own))]
        joint = np.exp(logs) * reduce(np.multiply.outer, told)
        others = [variable for variable in own if variable not in scope]
        joint = aligned(Potential(own, joint), (*others, *scope)).sum(tuple(range(len(others))))
        return np.asarray(joint / joint.sum())
