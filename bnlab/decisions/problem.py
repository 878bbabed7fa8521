"""A diagram and its evidence as arrays: finding the best policy, and what any policy is worth."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from itertools import accumulate
from operator import or_
from typing import NamedTuple

import numpy as np

from bnlab.decisions.information import check_evidence, reached, remembered, requisites
from bnlab.distributions.decisions import DecisionNode, UtilityNode
from bnlab.elimination.expectation import Order, Rule, Stage, Valuation, eliminate, rising
from bnlab.elimination.factors import Scope
from bnlab.elimination.normalising import safe_log
from bnlab.errors import BnlabError
from bnlab.network.evidence import Given, find_node
from bnlab.network.network import Network
from bnlab.types import Array

# The log chance of a slip from the policy. It rounds to zero, yet gives every situation a value.
_SLIP = -1000.0


class Choices(NamedTuple):
    """A decision's option for each configuration of some nodes."""

    context: tuple[str, ...]
    codes: Array


Policy = Mapping[str, Choices]


def nodes_of(network: Network, kind: type) -> tuple[str, ...]:
    return tuple(name for name, node in network.distributions.items() if isinstance(node, kind))


class Problem:
    """``order`` has the open decisions. Those that the evidence gives are ``taken``."""

    def __init__(self, network: Network, evidence: Given) -> None:
        self.network, self._inference = network, network.inference
        decisions, utilities = nodes_of(network, DecisionNode), nodes_of(network, UtilityNode)
        self._case = case = network._case(evidence)
        said, seen, dag = [*case.findings], set(case.data.variables), network.dag
        for name in said:
            if name in utilities or (name in decisions and name not in seen):
                wanted = (
                    "a utility, so it is no evidence"
                    if name in utilities
                    else "a decision, so give it one option"
                )
                raise BnlabError(f"{name!r} is {wanted}.")
        self.taken = {name: int(case.data.states(name)[0]) for name in decisions if name in seen}
        known = remembered(dag, {*decisions}, self.taken)
        self.order = [*known]
        parents: dict[str, Collection[str]] = {name: dag.parents(name) for name in dag}
        parents |= dict.fromkeys(decisions, ())
        check_evidence(parents, self.order, said)
        self._needs = requisites(parents, known, utilities, seen, {*said} - seen)
        self._valuations = self._of(
            reached(parents, [*utilities, *said, *self.order]) - {*decisions}
        )

    def open_decision(self, decision: str) -> str:
        if (name := find_node(self.network.variables, decision).name) in self.taken:
            raise BnlabError(f"The evidence has already taken the decision {name!r}.")
        if name not in self.order:
            raise BnlabError(f"{name!r} is no decision.")
        return name

    def solve(self) -> tuple[float, dict[str, Choices]]:
        """The greatest expected utility, and a policy that has it."""
        number, names = self._inference.number, self._inference.owners
        contexts = {
            number[name]: {*map(number.__getitem__, self._needs[name])} for name in self.order
        }
        known = accumulate(({decision, *own} for decision, own in contexts.items()), or_)
        left, rules = self._left(self._valuations, [*map(Stage, contexts, known)], contexts)
        if left.logs == -math.inf:
            raise self._case.impossible()
        named = {names[decision]: rule for decision, rule in rules.items()}
        policy = {n: Choices(tuple(names[v] for v in r.scope), r.choices) for n, r in named.items()}
        return float(left.utilities), policy

    def worth(self, policy: Policy) -> tuple[float, float]:
        """The log probability of the evidence, and the expected utility."""
        left, _ = self._left([*self._valuations, *self._following(policy)])
        return float(left.logs), float(left.utilities)

    def options(self, policy: Policy, decision: str) -> tuple[Array, Array]:
        """By situation of a decision: its log probability, and each option's worth."""
        others = {name: own for name, own in policy.items() if name != decision}
        asked = self._inference.scope([*policy[decision].context, decision])
        valuations = [*self._valuations, *self._following(others), Valuation(tuple(sorted(asked)))]
        left, _ = self._left(valuations, kept=asked)
        turn, width = [*map(left.scope.index, asked)], self._inference.n_states[asked[-1]]
        logs, utilities = (own.transpose(turn).reshape(-1, width) for own in left[1:])
        return logs[:, 0] - np.logaddexp.reduce(logs[:, 0]), utilities

    def _left(
        self,
        valuations: list[Valuation],
        stages: list[Stage] | None = None,
        contexts: Mapping[int, Collection[int]] | None = None,
        kept: Scope = (),
    ) -> tuple[Valuation, dict[int, Rule]]:
        n_states, scopes = self._inference.n_states, (own.scope for own in valuations)
        order = Order(n_states, scopes, self._inference.owners, stages or (), kept)
        return eliminate(n_states, valuations, order.variables, contexts or {})

    def _following(self, policy: Policy) -> list[Valuation]:
        found = []
        for name, (context, codes) in policy.items():
            scope = self._inference.scope([*context, name])
            is_taken = codes[..., None] == np.arange(self._inference.n_states[scope[-1]])
            found.append(Valuation(*rising(scope, np.where(is_taken, 0, _SLIP))))
        return found

    def _of(self, needed: set[str]) -> list[Valuation]:
        """Of the chance and utility nodes that matter, with the evidence put in."""
        inference, rows = self._inference, self._case.data
        states = inference._observed(rows, 0)

        def cut(scope: Scope, values: Array) -> tuple[Scope, Array]:
            if states.keys() & scope:
                values = np.asarray(values[tuple(states.get(v, slice(None)) for v in scope)])
                scope = tuple(variable for variable in scope if variable not in states)
            return rising(scope, values)

        terms = inference._terms_by_scope(rows, self._case.soft, [*needed])
        found = [Valuation(*cut(*own)) for own in inference._potentials(terms, rows, 0)]
        for node in (node for node in inference.nodes if node.name in needed):
            for table in node.tables:
                scope, values = cut(inference.scope(table.family.names), table.dense())
                found.append(Valuation(scope, safe_log(values)))
            if isinstance(node, UtilityNode):
                values = node.utilities.reshape([axis.n_states for axis in node.axes])
                scope, values = cut(inference.scope(node.family.names[:-1]), values)
                found.append(Valuation(scope, utilities=values))
        return found
