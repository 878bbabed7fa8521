"""Variable elimination for expected utility, after Jensen, Jensen and Dittmer (1994).

A chance variable is averaged out, and a decision is maximised once all that it cannot see is gone.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from bnlab.elimination.factors import Scope
from bnlab.elimination.junction import first_plan
from bnlab.elimination.workspace import check_cost
from bnlab.types import Array

_BYTES_A_CELL = 48
_ANY_ORDER = 2048  # Up to so many cells, planning takes longer than the worst order.
_TIE = 1e-14  # Of the best option in the same situation: a vast penalty elsewhere blurs nothing.


class Valuation(NamedTuple):
    """Log probabilities and utilities over a rising scope. None stands for zeros."""

    scope: Scope
    logs: Any = None
    utilities: Any = None


class Rule(NamedTuple):
    """The option that a decision takes in each configuration of a rising scope."""

    scope: Scope
    choices: Array


class Stage(NamedTuple):
    """A decision, and the variables that it or an earlier one may go by."""

    decision: int
    known: Collection[int]


def rising(scope: Scope, values: Array) -> tuple[Scope, Array]:
    """The same table, with its variables in rising order."""
    order = sorted(range(len(scope)), key=scope.__getitem__)
    return tuple(sorted(scope)), values.transpose(order)


class Order:
    """An order of elimination, from shapes alone. One past the limit is refused.

    The ``stages`` are in the order of time. What a decision does not need is left for later.
    """

    def __init__(
        self,
        n_states: Sequence[int],
        scopes: Iterable[Scope],
        names: Sequence[str],
        stages: Sequence[Stage] = (),
        kept: Scope = (),
    ) -> None:
        self._n_states, self._names = n_states, names
        self._holders: dict[int, set[frozenset[int]]] = defaultdict(set)
        self.variables: list[int] = []
        self.cells = 0
        for scope in scopes:
            self._add(frozenset(scope))
        for decision, known in reversed(stages):
            self._eliminate_all(self._reached(decision, known))
            self._eliminate(decision)
        self._check(kept)
        self._eliminate_all(self._holders.keys() - kept)

    def _reached(self, decision: int, known: Collection[int]) -> set[int]:
        """The unknown variables that tables tie to a decision."""
        found, waiting = {decision}, [decision]
        while waiting:
            near = set[int]().union(*self._holders[waiting.pop()]).difference(found)
            waiting += (new := [variable for variable in near if variable not in known])
            found.update(new)
        return found - {decision}

    def _eliminate_all(self, variables: set[int]) -> None:
        order = sorted(variables, reverse=True)
        scopes = sorted({tuple(sorted(s)) for variable in order for s in self._holders[variable]})
        every = sorted(set[int]().union(*scopes))
        if len(order) > 1 and self._cells(every) > _ANY_ORDER:
            place = {variable: at for at, variable in enumerate(every)}
            plan = first_plan(
                [self._n_states[variable] for variable in every],
                [tuple(map(place.__getitem__, scope)) for scope in scopes],
                [self._names[variable] for variable in every],
                tuple(place[variable] for variable in every if variable not in variables),
            )
            plan.settle_order()
            order = [every[step.variable] for step in plan.steps()]
        for variable in order:
            self._eliminate(variable)

    def _eliminate(self, variable: int) -> None:
        scopes = self._holders.pop(variable, set())
        left = frozenset[int]().union(*scopes) - {variable}
        self._check((*left, variable))
        for other in left:
            self._holders[other] -= scopes
        self._add(left)
        self.variables.append(variable)

    def _add(self, scope: frozenset[int]) -> None:
        for variable in scope:
            self._holders[variable].add(scope)

    def _check(self, scope: Scope) -> None:
        self.cells += (cells := max(self._cells(scope), 2 ** (len(scope) - 20)))
        advice = "let the decisions observe less, or split a utility into several"
        check_cost(_BYTES_A_CELL * int(cells), int(cells), sorted(scope), self._names, advice)

    def _cells(self, scope: Iterable[int]) -> int:
        return math.prod(map(self._n_states.__getitem__, scope))


def eliminate(
    n_states: Sequence[int],
    valuations: Iterable[Valuation],
    order: Sequence[int],
    contexts: Mapping[int, Collection[int]],
) -> tuple[Valuation, dict[int, Rule]]:
    """What is left, and the rules. ``contexts`` has, by decision, the variables that it goes by."""
    turn = {variable: place for place, variable in enumerate(order)}
    buckets: list[list[Valuation]] = [[] for _ in range(len(order) + 1)]
    rules = {decision: Rule((), np.zeros((), int)) for decision in contexts}

    def put(own: Valuation) -> None:
        buckets[min([turn.get(v, len(order)) for v in own.scope], default=len(order))].append(own)

    for valuation in valuations:
        put(valuation)
    with np.errstate(divide="ignore"):
        for place, variable in enumerate(order):
            if buckets[place]:
                joint, buckets[place] = _joined(n_states, buckets[place]), []
                if variable in contexts:
                    rules[variable], left = _decided(joint, variable, contexts[variable])
                else:
                    left = _averaged(joint, [variable])
                put(left)
    left = _joined(n_states, buckets[-1])
    return left._replace(utilities=_utilities(left)), rules


def _joined(n_states: Sequence[int], parts: Sequence[Valuation]) -> Valuation:
    """Probabilities multiply and utilities add. The logs have a cell for every configuration."""
    scope = tuple(sorted({variable for part in parts for variable in part.scope}))
    logs, utilities = np.zeros([n_states[variable] for variable in scope]), []
    for part in parts:
        shape = [n_states[variable] if variable in part.scope else 1 for variable in scope]
        if part.logs is not None:
            logs += part.logs.reshape(shape)
        if part.utilities is not None:
            utilities.append(part.utilities.reshape(shape))
    return Valuation(scope, logs, reduce(np.add, utilities) if utilities else None)


def _utilities(joint: Valuation) -> Array:
    return np.broadcast_to(0.0 if joint.utilities is None else joint.utilities, joint.logs.shape)


def _averaged(joint: Valuation, variables: Collection[int]) -> Valuation:
    axes = tuple(axis for axis, variable in enumerate(joint.scope) if variable in variables)
    scope = tuple(variable for variable in joint.scope if variable not in variables)
    largest = np.maximum.reduce(joint.logs, axes, keepdims=True, initial=-1e300)
    weights = np.exp(joint.logs - largest)
    totals = np.add.reduce(weights, axes)
    logs = np.log(totals) + largest.reshape(totals.shape)
    if joint.utilities is None:
        return Valuation(scope, logs)
    # A total is 1 or more, unless the configuration is impossible.
    return Valuation(
        scope, logs, np.add.reduce(weights * joint.utilities, axes) / np.maximum(totals, 1)
    )


def _decided(joint: Valuation, decision: int, context: Collection[int]) -> tuple[Rule, Valuation]:
    """The first of the best options. What is outside the context adds the same to each."""
    utilities = _utilities(joint)
    others = [v for v in joint.scope if v != decision and v not in context]
    own = _averaged(joint._replace(utilities=utilities), others) if others else joint
    options, axis = own.utilities if others else utilities, own.scope.index(decision)
    best = options.max(axis, keepdims=True)
    least = best - _TIE * np.abs(best)
    choices, axis = (options >= least).argmax(axis), joint.scope.index(decision)
    shape = [
        1 if v == decision or v in others else n
        for v, n in zip(joint.scope, utilities.shape, strict=True)
    ]
    taken = np.take_along_axis(utilities, choices.reshape(shape), axis).squeeze(axis)
    left = Valuation(joint.scope[:axis] + joint.scope[axis + 1 :], joint.logs.take(0, axis), taken)
    return Rule(tuple(v for v in own.scope if v != decision), choices), left
