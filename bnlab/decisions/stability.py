"""How far one number can move before another policy is better.

A policy's expected utility, times the probability of the evidence, is a straight line in any one
number. So a rival that is better far away is followed back to where the two lines cross, until no
rival is left (Dinkelbach 1967).
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from bnlab.decisions.problem import Policy, Problem
from bnlab.distributions.decisions import UtilityNode
from bnlab.distributions.tables import DenseTable
from bnlab.network.evidence import Given, ImpossibleEvidenceError
from bnlab.network.network import Network

_ROUNDING = 1e-11


class Stability:
    def __init__(self, network: Network, evidence: Given) -> None:
        self._network, self._evidence = network, evidence
        self._policy = Problem(network, evidence).solve()[1]
        self._utilities = [n for n in network.distributions.values() if isinstance(n, UtilityNode)]
        # Rounding goes by the size of the utilities that the policy meets.
        sizes = [UtilityNode(node.family, np.abs(node.utilities)) for node in self._utilities]
        self._scale = self._with(sizes).worth(self._policy)[1]

    def of_probability(self, name: str, row: int, state: int) -> list[float]:
        """The rest of its row keeps its proportions or, if it is all zero, is shared equally."""
        node = self._network.distributions[name]
        table = node.dense().reshape(node.n_contexts, -1).copy()
        value, is_other = table[row, state], np.arange(table.shape[1]) != state
        rest = table[row] * is_other if table[row, is_other].any() else is_other

        def at(probability: float) -> Problem:
            table[row] = np.where(is_other, (1 - probability) * rest / rest.sum(), probability)
            return self._with([DenseTable.typed(node.family.discrete[-1], node.axes, table)])

        return [self._edge(at, value, end) for end in (0, 1)] if is_other.any() else [1, 1]

    def of_utility(self, node: UtilityNode, row: int) -> list[float]:
        value, is_own = node.utilities[row], np.arange(node.n_contexts) == row
        zeros = [own.with_parameters(None) for own in self._utilities]

        def at(utility: float) -> Problem:
            return self._with([UtilityNode(node.family, np.where(is_own, utility, node.utilities))])

        def edge(sign: int) -> float:
            # Far away, the best policy is one that makes this outcome likeliest, or least likely.
            alone = self._with([*zeros, UtilityNode(node.family, sign * 1.0 * is_own)])
            steepest, rival = alone.solve()
            if (gain := steepest - (own := alone.worth(self._policy)[1])) <= _ROUNDING * abs(own):
                return sign * math.inf
            lead = -self._gain(at(value), rival)[1]
            return self._edge(at, value, value + sign * max(lead, 0) / gain)

        return [edge(-1), edge(1)]

    def _edge(self, at: Callable[[float], Problem], value: float, far: float) -> float:
        here = at(value)
        while True:
            try:
                rival = (there := at(far)).solve()[1]
            except ImpossibleEvidenceError:
                return far  # All the lines meet there, so they cross nowhere else.
            (log_there, gain), (log_here, loss) = self._gain(there, rival), self._gain(here, rival)
            if gain <= _ROUNDING * self._scale or far == value:
                return far
            loss = max(-loss, 0) * math.exp(min(log_here - log_there, 600))
            if gain <= _ROUNDING * loss:
                return far
            far = value + (far - value) * loss / (loss + gain)

    def _gain(self, problem: Problem, rival: Policy) -> tuple[float, float]:
        """The log probability of the evidence, and what a rival gains on the policy."""
        log, own = problem.worth(self._policy)
        return log, problem.worth(rival)[1] - own

    def _with(self, nodes: list[UtilityNode] | list[DenseTable]) -> Problem:
        return Problem(self._network._replacing(nodes), self._evidence)
