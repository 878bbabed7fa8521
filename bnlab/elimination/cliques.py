"""A junction tree with its tables in place, and the pass up it, which is kept for next time."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bnlab.elimination.contraction import Arithmetic, Shape, contract_compiled, contract_in_numpy
from bnlab.elimination.factors import Scope
from bnlab.elimination.junction import JunctionTree
from bnlab.types import Array

COMPILED_TREE_CELLS = 150_000  # A smaller tree never waits for the compiler.
SMALL_CLIQUE_CELLS = 2048

_WHOLE = slice(None)

States = Mapping[int, int]  # By observed variable.


class Potential(NamedTuple):
    scope: Scope
    values: Array


def aligned(table: Potential, variables: Sequence[int]) -> Array:
    """A table's values with an axis for each variable, of length 1 where it lacks one."""
    scope, values = table
    order = [scope.index(variable) for variable in variables if variable in scope]
    return np.asarray(values.transpose(order)[_widening(scope, variables)])


def _widening(scope: Scope, variables: Sequence[int]) -> tuple[slice | None, ...]:
    """The index that gives a table over some of the variables an axis for each."""
    return tuple(_WHOLE if variable in scope else None for variable in variables)


@dataclass
class Clique:
    """Tables here have an axis for each of the clique's variables, of length 1 if they lack it."""

    variables: Scope
    shape: Shape
    n_shared: int  # The first variables are shared with the parent.
    is_small: bool
    children: list[int] = field(default_factory=list)
    tables: dict[int, Array] = field(default_factory=dict)  # by their number
    # By table: the axes that it lacks, and the transposition from the rest to its own order.
    placings: dict[int, tuple[Shape, Shape]] = field(default_factory=dict)
    product: list[Array] = field(default_factory=list)  # The tables; just one, if that is small.

    def add(self, number: int, table: Potential) -> None:
        self.tables[number] = self.aligned(table)
        own = [variable for variable in self.variables if variable in table.scope]
        self.placings[number] = self.axes_outside(table.scope), tuple(map(own.index, table.scope))

    def aligned(self, table: Potential) -> Array:
        return aligned(table, self.variables)

    def widening(self, scope: Scope) -> tuple[slice | None, ...]:
        return _widening(scope, self.variables)

    def axes_outside(self, scope: Scope) -> Shape:
        return tuple(axis for axis, variable in enumerate(self.variables) if variable not in scope)

    def cut(self, table: Array, states: States) -> Array:
        """The part of a table that agrees with the evidence."""
        index = [_WHOLE] * table.ndim
        for variable in states.keys() & self.variables:
            if table.shape[axis := self.variables.index(variable)] > 1:
                index[axis] = slice(states[variable], states[variable] + 1)
        return table[tuple(index)]


class Collected(NamedTuple):
    """A clique after the pass up. An observed variable's axis has length 1."""

    shape: Shape
    tables: list[Array]  # its own, cut to the evidence
    likelihoods: list[Array]
    received: list[Array]  # by child
    product: list[Array]  # all of those; multiplied out, if the clique is small
    message: Array  # over the separator; at a root, the probability of its evidence


class CliqueTree:
    """Passes messages towards the roots, in one arithmetic. It can be shared between threads."""

    def __init__(
        self,
        plan: JunctionTree,
        n_states: Sequence[int],
        tables: Sequence[Potential],
        arithmetic: Arithmetic,
    ) -> None:
        self.plan, self.n_states, self.arithmetic = plan, n_states, arithmetic
        self.one = arithmetic.from_plain(np.ones(()))
        self.cliques: list[Clique] = []
        self._holders: list[list[int]] = [[] for _ in n_states]
        for number, variables in enumerate(plan.cliques):
            shape = tuple(n_states[variable] for variable in variables)
            is_small = math.prod(shape) <= SMALL_CLIQUE_CELLS
            self.cliques.append(Clique(variables, shape, len(plan.separators[number]), is_small))
            for variable in variables:
                self._holders[variable].append(number)
        for number, parent in enumerate(plan.parents):
            if parent >= 0:
                self.cliques[parent].children.append(number)
        for number, (scope, values) in enumerate(tables):
            self.cliques[plan.homes[number]].add(
                number, Potential(scope, arithmetic.from_plain(values))
            )
        for clique in self.cliques:
            own = list(clique.tables.values()) or [clique.aligned(Potential((), self.one))]
            if clique.is_small:
                own = [functools.reduce(arithmetic.times, own, np.full(clique.shape, self.one))]
            clique.product = [np.ascontiguousarray(table) for table in own]
        self._to_parent = [
            self.cliques[parent].widening(separator)
            for parent, separator in zip(plan.parents, plan.separators, strict=True)
        ]
        self._last: tuple[States, set[int], list[Collected]] = (
            {},
            set(range(len(plan.cliques))),
            [],
        )

    def collect(
        self, states: States, likelihoods: Mapping[int, list[Potential]]
    ) -> list[Collected]:
        """The pass up, given log likelihoods by clique. Only what has changed is computed again."""
        states_before, stale, before = self._last
        stale = stale | likelihoods.keys()
        for variable, _ in states.items() ^ states_before.items():
            stale.update(self._holders[variable])
        collected: list[Collected] = []
        for number, parent in enumerate(self.plan.parents):
            if number in stale:
                stale.add(parent)
                collected.append(self._step(number, states, likelihoods.get(number, []), collected))
            else:
                collected.append(before[number])
        self._last = dict(states), set(likelihoods), collected
        return collected

    def multiplied(self, number: int, tables: list[Array]) -> list[Array]:
        """The same product: as one table, if the clique is small."""
        is_small = self.cliques[number].is_small
        return [functools.reduce(self.arithmetic.times, tables)] if is_small else tables

    def contract(
        self, clique: Clique, shape: Shape, tables: Sequence[Array], summed: Sequence[Shape]
    ) -> list[Array]:
        in_numpy = clique.is_small or self.plan.cells <= COMPILED_TREE_CELLS
        run = contract_in_numpy if in_numpy else contract_compiled
        return run(self.arithmetic, shape, tables, summed)

    def _step(
        self, number: int, states: States, log_likelihoods: list[Potential], done: list[Collected]
    ) -> Collected:
        clique = self.cliques[number]
        shape, tables = clique.shape, clique.product
        likelihoods = [self.arithmetic.from_logs(clique.aligned(own)) for own in log_likelihoods]
        if not states.keys().isdisjoint(clique.variables):
            shape = tuple([1 if v in states else self.n_states[v] for v in clique.variables])
            tables = [clique.cut(table, states) for table in tables]
            likelihoods = [clique.cut(table, states) for table in likelihoods]
        received = [done[child].message[self._to_parent[child]] for child in clique.children]
        product = self.multiplied(number, tables + likelihoods + received)
        own_axes = tuple(range(clique.n_shared, len(shape)))
        (message,) = self.contract(clique, shape, product, [own_axes])
        return Collected(shape, tables, likelihoods, received, product, message)
