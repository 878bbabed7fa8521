"""All that one case implies, from one pass up a junction tree and back.

The passes run in plain probabilities with no rescaling. No factor exceeds one, so underflow loses
less than 1e-308 a cell, which is nothing beside evidence that is likelier than `_LEAST_PLAIN`.
For less likely evidence the same passes run in logarithms.
"""

import functools
import math
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bnlab.elimination.cliques import CliqueTree, Collected, Potential, States
from bnlab.elimination.contraction import LOGS, PLAIN, Arithmetic, Shape
from bnlab.elimination.factors import Scope
from bnlab.elimination.junction import JunctionTree
from bnlab.kernels.codes import distinct_rows
from bnlab.kernels.threads import blocks
from bnlab.types import Array

_LEAST_PLAIN = 1e-200
_LEAST_DIVISOR = 1e-50
_BLOCK_CELLS = 2**22


class _Outputs(NamedTuple):
    """What a clique yields on the way down: a posterior for each child, and perhaps one more."""

    summed: list[Shape]  # by posterior: the clique's axes that it lacks
    marginals: list[tuple[int, int, Shape]]  # a variable, a posterior with it, its other axes


class Propagator:
    """Tables of probabilities, with a plan for their scopes and then for ``likelihood_scopes``."""

    def __init__(
        self,
        plan: JunctionTree,
        n_states: Sequence[int],
        tables: Sequence[Potential],
        likelihood_scopes: Sequence[Scope] = (),
    ) -> None:
        self.plan, self.n_states, self.tables = plan, n_states, tables
        scopes = [*(table.scope for table in tables), *likelihood_scopes]
        self._homes = dict(zip(scopes, self.plan.homes, strict=True))
        self._roots = [number for number, parent in enumerate(plan.parents) if parent < 0]
        self._plain = CliqueTree(self.plan, n_states, tables, PLAIN)
        self.outputs = [self._outputs_of(number) for number in range(len(self.plan.cliques))]
        bounds = np.cumsum([0, *n_states])
        self.spans = [slice(start, stop) for start, stop in pairwise(bounds.tolist())]
        self.variable_of_cell = np.repeat(np.arange(len(n_states)), n_states)

    def propagate(self, states: States, log_likelihoods: Sequence[Potential] = ()) -> "Calibrated":
        """Take in one case. A likelihood is over one variable, or over a scope that was planned."""
        by_clique: dict[int, list[Potential]] = {}
        log_scale = 0.0
        for scope, values in log_likelihoods:
            log_scale += (peak := float(values.max()))
            if scope and peak > -math.inf:
                home = self._homes[scope] if len(scope) > 1 else self.plan.owners[scope[0]]
                by_clique.setdefault(home, []).append(Potential(scope, values - peak))
        tree = self._plain
        collected = tree.collect(states, by_clique)
        if any(collected[root].message < _LEAST_PLAIN for root in self._roots):
            tree = self._in_logs
            collected = tree.collect(states, by_clique)
        log_total = sum(tree.arithmetic.log(collected[root].message) for root in self._roots)
        return Calibrated(self, tree, states, collected, log_scale + log_total)

    @cached_property
    def can_divide_by(self) -> list[bool]:
        """By table: whether its cells are all far from zero."""
        return [table.values.min() > _LEAST_DIVISOR for table in self.tables]

    @cached_property
    def _in_logs(self) -> CliqueTree:
        return CliqueTree(self.plan, self.n_states, self.tables, LOGS)

    def _outputs_of(self, number: int) -> _Outputs:
        clique = self._plain.cliques[number]
        own = clique.variables[clique.n_shared :]
        scopes = [self.plan.separators[child] for child in clique.children]
        if left_over := tuple(v for v in own if not any(v in scope for scope in scopes)):
            scopes.append(left_over)
        marginals = []
        for variable in own:
            scope = min((scope for scope in scopes if variable in scope), key=len)
            others = tuple(axis for axis, other in enumerate(scope) if other != variable)
            marginals.append((variable, scopes.index(scope), others))
        return _Outputs([clique.axes_outside(scope) for scope in scopes], marginals)


class Calibrated:
    """One case in a junction tree. Unless ``log_evidence`` is finite, nothing else is defined."""

    def __init__(
        self,
        propagator: Propagator,
        tree: CliqueTree,
        states: States,
        collected: list[Collected],
        log_evidence: float,
    ) -> None:
        self._propagator, self._tree, self._states = propagator, tree, states
        self._collected, self.log_evidence = collected, log_evidence
        self._outside: dict[int, Array] = {}
        self._beliefs: dict[int, list[Array]] = {}

    def marginals(self) -> list[Array]:
        """Each variable's posterior."""
        tree, propagator, states = self._tree, self._propagator, self._states
        arithmetic, flat = tree.arithmetic, np.zeros(len(propagator.variable_of_cell))
        marginals = [flat[span] for span in propagator.spans]
        from_above: dict[int, Array] = {}
        for number in reversed(range(len(tree.cliques))):
            clique, up = tree.cliques[number], self._collected[number]
            outputs = propagator.outputs[number]
            # What the rest of the tree knows is the separator's posterior less what it was told.
            told = np.maximum(up.message, arithmetic.least)
            down = self._widened(number, arithmetic.divide(from_above.pop(number, tree.one), told))
            posteriors = tree.contract(clique, up.shape, [*up.product, down], outputs.summed)
            from_above.update(zip(clique.children, posteriors, strict=False))
            for variable, place, others in outputs.marginals:
                if variable in states:
                    marginals[variable][states[variable]] = 1
                else:
                    posterior = arithmetic.to_plain(posteriors[place])
                    np.add.reduce(posterior, others, out=marginals[variable])
        flat /= np.bincount(propagator.variable_of_cell, flat)[propagator.variable_of_cell]
        return marginals

    def family(self, table: int) -> Array:
        """The posterior of a table's variables."""
        return self._onto_table(table, self._belief(self._tree.plan.homes[table]))

    def derivative(self, table: int) -> Array:
        """The derivative of the log evidence by each cell of a table, the others held still."""
        if self._propagator.can_divide_by[table]:
            return np.asarray(self.family(table) / self._propagator.tables[table].values)
        number = self._tree.plan.homes[table]
        clique, up = self._tree.cliques[number], self._collected[number]
        others = (clique.cut(t, self._states) for k, t in clique.tables.items() if k != table)
        return self._onto_table(
            table, [*others, *up.likelihoods, *up.received, self._from_outside(number)]
        )

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        """``[variable, draw]``: independent draws from the joint posterior."""
        tree = self._tree
        codes = np.zeros((len(tree.n_states), n), np.min_scalar_type(max(tree.n_states, default=0)))
        for clique, up in zip(reversed(tree.cliques), reversed(self._collected), strict=True):
            shared, own = np.split(clique.variables, [clique.n_shared])
            codes[own] = draw_states(tree.arithmetic, up.shape, up.product, codes[shared], rng)
        for variable, state in self._states.items():
            codes[variable] = state
        return codes

    def _onto_table(self, table: int, factors: list[Array]) -> Array:
        """The product of some factors in a table's clique, summed to the shape of that table."""
        tree, number = self._tree, self._tree.plan.homes[table]
        clique, (scope, values) = tree.cliques[number], self._propagator.tables[table]
        summed, order = clique.placings[table]
        (found,) = tree.contract(clique, self._collected[number].shape, factors, [summed])
        found = tree.arithmetic.to_plain(found).transpose(order)
        if found.shape == values.shape:
            return found.copy()
        answer, states = np.zeros(values.shape), self._states
        answer[
            tuple(slice(states[v], states[v] + 1) if v in states else slice(None) for v in scope)
        ] = found
        return answer

    def _belief(self, number: int) -> list[Array]:
        """Factors whose product is a clique's posterior."""
        if number not in self._beliefs:
            factors = [*self._collected[number].product, self._from_outside(number)]
            self._beliefs[number] = self._tree.multiplied(number, factors)
        return self._beliefs[number]

    def _from_outside(self, number: int) -> Array:
        """The message down to a clique. Found with no division, it is right at zeros too."""
        tree, path = self._tree, [number]
        while path[-1] not in self._outside and tree.plan.parents[path[-1]] >= 0:
            path.append(tree.plan.parents[path[-1]])
        if (top := path.pop()) not in self._outside:
            scale = tree.arithmetic.divide(tree.one, self._collected[top].message)
            self._outside[top] = self._widened(top, scale)
        for child in reversed(path):
            parent = tree.plan.parents[child]
            clique, up = tree.cliques[parent], self._collected[parent]
            others = (m for k, m in zip(clique.children, up.received, strict=True) if k != child)
            tables = [*up.tables, *up.likelihoods, *others, self._outside[parent]]
            summed = self._propagator.outputs[parent].summed[clique.children.index(child)]
            (message,) = tree.contract(clique, up.shape, tables, [summed])
            self._outside[child] = self._widened(child, message)
        return self._outside[number]

    def _widened(self, number: int, message: Array) -> Array:
        """A message over a clique's separator, with an axis for each of the clique's variables."""
        return message.reshape(
            message.shape + (1,) * (len(self._collected[number].shape) - message.ndim)
        )


def draw_states(
    arithmetic: Arithmetic,
    shape: Shape,
    tables: Sequence[Array],
    given: Array,
    rng: np.random.Generator,
) -> Array:
    """``[axis, draw]``: states of the last axes, by the tables' product, ``given`` the first."""
    n_given, n_draws = given.shape
    own_shape = shape[n_given:]
    positions, context = distinct_rows(given, n_draws)
    chances, cells = np.subtract(1, rng.random(n_draws)), np.empty(n_draws, np.intp)
    for block in blocks(len(positions), max(1, _BLOCK_CELLS // math.prod(own_shape))):
        states = given[:, positions[block]]
        weights = np.empty((states.shape[1], *own_shape))
        weights[...] = functools.reduce(arithmetic.times, (_given(t, states) for t in tables))
        weights = weights.reshape(len(weights), -1)
        arithmetic.divide(weights, weights.max(axis=1, keepdims=True), out=weights)
        running = arithmetic.to_plain(weights).cumsum(axis=1)
        draws = np.flatnonzero((block.start <= context) & (context < block.stop))
        contexts = context[draws] - block.start
        cells[draws] = _first_reaching(running, contexts, chances[draws] * running[contexts, -1])
    return np.array(np.unravel_index(cells, own_shape))


def _given(table: Array, states: Array) -> Array:
    index = (codes if length > 1 else 0 for codes, length in zip(states, table.shape, strict=False))
    return np.asarray(table[tuple(index)])


def _first_reaching(running: Array, contexts: Array, targets: Array) -> Array:
    """`numpy.searchsorted`, for each target in its own row of ``running``."""
    low, high = np.zeros(len(contexts), np.intp), np.full(len(contexts), running.shape[1] - 1)
    for _ in range((running.shape[1] - 1).bit_length()):
        middle = (low + high) >> 1
        is_short = running[contexts, middle] < targets
        low, high = np.where(is_short, middle + 1, low), np.where(is_short, high, middle)
    return low
