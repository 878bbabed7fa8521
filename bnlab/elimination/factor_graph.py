"""One case's factors, with the evidence taken out and with what it implies."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnlab.elimination.cliques import Potential, States
from bnlab.elimination.factors import Scope
from bnlab.types import Array


class Noisy(NamedTuple):
    """The chance that the greatest level which any cause reaches is the child's.

    Each cause has a link, ``[its state, the child's state, 3]``: the chances that it alone leaves
    the child below that state, at it, and at most at it. The leak lacks the first axis. If the
    child is observed it is not in the scope, and has one state; if not, it comes last.
    """

    scope: Scope
    links: Sequence[Array]
    leak: Array


def joined(first: Array, second: Array) -> Array:
    """Two links as one. Nothing is subtracted, so no digits are lost."""
    both = first * second
    both[..., 1] = first[..., 1] * second[..., 2] + first[..., 0] * second[..., 1]
    return np.asarray(both)


@dataclass(frozen=True, eq=False)
class FactorGraph:
    """Factors over a case's unknown variables, numbered from 0 and parents first.

    Their product, times ``exp(log_scale)``, is the joint probability with the evidence.
    """

    variables: list[int]  # by variable: its number in the network
    known: dict[int, int]  # by number in the network: the state that is observed or implied
    n_states: list[int]
    tables: list[Potential]  # in logarithms, of which the greatest is 0
    noisy: list[Noisy]
    log_scale: float

    @property
    def factors(self) -> list[Potential | Noisy]:
        return [*self.tables, *self.noisy]

    @cached_property
    def holders(self) -> list[list[int]]:
        """By variable: the places of its `factors`."""
        holders: list[list[int]] = [[] for _ in self.n_states]
        for place, factor in enumerate(self.factors):
            for variable in factor.scope:
                holders[variable].append(place)
        return holders

    @classmethod
    def of(
        cls,
        n_states: Mapping[int, int],
        states: States,
        tables: Sequence[Potential],
        noisy: Sequence[Noisy],
        *,
        merges: bool = True,
    ) -> "FactorGraph":
        """From log tables and noisy factors over the network's variables in ``n_states``.

        Tables over the same variables become one. Without ``merges`` only those of one variable
        do, which leaves the graph's loops as they are.
        """
        known = _with_implied({v: 0 for v, n in n_states.items() if n == 1} | {**states}, tables)
        variables = sorted(n_states.keys() - known.keys())
        place = {variable: own for own, variable in enumerate(variables)}
        factors = [_cut_noisy(factor, known) for factor in noisy]
        merged: dict[tuple[Scope, int], Array] = {}
        for own, table in enumerate([*tables, *(f for f in factors if isinstance(f, Potential))]):
            scope, logs = _simplified(table, known)
            key = tuple(place[v] for v in scope), 0 if merges or len(scope) < 2 else own
            merged[key] = merged[key] + logs if key in merged else logs
        peaks = [float(logs.max()) for logs in merged.values()]
        return cls(
            variables,
            known,
            [n_states[variable] for variable in variables],
            [
                Potential(scope, logs - peak)
                for ((scope, _), logs), peak in zip(merged.items(), peaks, strict=True)
                if scope and peak > -math.inf
            ],
            [
                factor._replace(scope=tuple(place[variable] for variable in factor.scope))
                for factor in factors
                if isinstance(factor, Noisy)
            ],
            math.fsum(peaks),
        )


def cut(table: Potential, states: States) -> Potential:
    """The part of a table that agrees with some states."""
    scope, values = table
    if states.keys().isdisjoint(scope):
        return table
    return Potential(unobserved(scope, states), np.asarray(values[agreeing(scope, states)]))


def unobserved(scope: Scope, states: States) -> Scope:
    return tuple(variable for variable in scope if variable not in states)


def agreeing(scope: Scope, states: States) -> tuple[int | slice, ...]:
    """The index of a table's cells that agree with some states."""
    return tuple(states.get(variable, slice(None)) for variable in scope)


def _with_implied(known: dict[int, int], tables: Sequence[Potential]) -> dict[int, int]:
    """Add each variable that a table's zeros leave one state, until there is none."""
    holders: dict[int, list[Potential]] = {}
    for table in tables:
        for variable in table.scope:
            holders.setdefault(variable, []).append(table)
    pending = [t for t in tables if len(t.scope) == 1 or not known.keys().isdisjoint(t.scope)]
    while pending:
        scope, logs = cut(pending.pop(), known)
        if logs.min() > -math.inf:
            continue
        for variable, codes in zip(
            scope, np.nonzero(np.atleast_1d(logs > -math.inf)), strict=False
        ):
            if len(codes) and codes.min() == codes.max():
                known[variable] = int(codes[0])
                pending += holders[variable]
    return known


def _simplified(table: Potential, known: States) -> Potential:
    """A table without the known variables, and without those that then make no difference."""
    scope, logs = cut(table, known)
    if 1 < len(scope) < len(table.scope):
        for axis in reversed(range(len(scope))):
            if (logs == logs.take([0], axis)).all():
                scope, logs = scope[:axis] + scope[axis + 1 :], logs.take(0, axis)
    return Potential(scope, logs)


def _cut_noisy(factor: Noisy, known: States) -> Noisy | Potential:
    """Known causes join the leak. What has one cause left, or none, is a small table."""
    (*causes, child), links, leak = factor
    free = {}
    for cause, link in zip(causes, links, strict=True):
        if cause in known:
            leak = joined(leak, link[known[cause]])
        else:
            free[cause] = link
    if len(free) < 2:
        chances = joined(leak, *free.values()) if free else leak
        with np.errstate(divide="ignore"):
            return Potential((*free, child), np.log(chances[..., 1]))
    if child not in known:
        return Noisy((*free, child), list(free.values()), leak)
    level = slice(known[child], known[child] + 1)
    return Noisy(tuple(free), [link[:, level] for link in free.values()], leak[level])
