"""A network's junction tree, which it keeps between cases, and its answers by name."""

from collections.abc import Mapping, Sequence

import numpy as np

from bnlab.distributions.base import check_table_size, context_states
from bnlab.distributions.categorical import Categorical
from bnlab.elimination.cliques import States, Table
from bnlab.elimination.factors import Scope
from bnlab.elimination.junction import junction_tree
from bnlab.elimination.propagation import Calibrated, Propagator
from bnlab.elimination.workspace import TooCostlyError
from bnlab.kernels.compiler import Array

_KEPT_TREES = 4


class Junctions:
    """Junction trees over some tables. Variable ``number[name]`` is that table's node."""

    def __init__(
        self, tables: Sequence[Categorical], number: Mapping[str, int], owners: Sequence[str]
    ) -> None:
        self.tables, self.number, self._owners = tables, number, owners
        self.scopes = [tuple(number[name] for name in table.family.names) for table in tables]
        self._n_states = [table.node.n_states for table in tables]
        self._has_sparse_tables = any(table.trie for table in tables)
        self._whole: dict[tuple[Scope, ...], Propagator | None] = {}

    def propagate(self, states: States, log_likelihoods: Sequence[Table]) -> "Propagation":
        """By the tree of the whole network or, if that is too wide, by one without the evidence."""
        whole = self._whole_tree(tuple(own.scope for own in log_likelihoods if len(own.scope) > 1))
        if whole:
            return Propagation(self, whole.propagate(states, log_likelihoods), {})
        likelihoods = [
            Table(_unobserved(scope, states), values[_agreeing(scope, states)])
            for scope, values in log_likelihoods
        ]
        propagator = self._tree([own.scope for own in likelihoods], states)
        return Propagation(self, propagator.propagate(states, likelihoods), states)

    def _whole_tree(self, likelihood_scopes: tuple[Scope, ...]) -> Propagator | None:
        trees = self._whole
        if likelihood_scopes not in trees:
            try:
                tree = None if self._has_sparse_tables else self._tree(likelihood_scopes, {})
            except TooCostlyError:
                tree = None
            trees = self._whole = (trees if len(trees) < _KEPT_TREES else {}) | {
                likelihood_scopes: tree
            }
        return trees[likelihood_scopes]

    def _tree(self, likelihood_scopes: Sequence[Scope], states: States) -> Propagator:
        scopes = [_unobserved(scope, states) for scope in self.scopes]
        plan = junction_tree(self._n_states, [*scopes, *likelihood_scopes], self._owners)
        tables = [Table(scope, self._cut(place, states)) for place, scope in enumerate(scopes)]
        return Propagator(plan, self._n_states, tables, likelihood_scopes)

    def _cut(self, place: int, states: States) -> Array:
        """The cells of a table that agree with the evidence, with no need of all its others."""
        table, scope = self.tables[place], self.scopes[place]
        if not table.trie:
            return np.asarray(table.probabilities[_agreeing(scope, states)])
        free = [self.tables[variable].node for variable in _unobserved(scope[:-1], states)]
        shape = [axis.n_states for axis in free]
        contexts = np.arange(np.prod(shape, dtype=int))
        columns = {self.tables[v].name: np.array([states[v]]) for v in scope if v in states}
        lines = table.lines(columns | context_states(free, contexts), len(contexts))
        cells = table.probabilities[lines].reshape(*shape, -1)
        return np.asarray(cells[..., states.get(place, slice(None))])


class Propagation:
    """All that one case implies about a network's tables.

    If the case is impossible, ``log_evidence`` is minus infinity and nothing else is defined.
    """

    def __init__(self, junctions: Junctions, calibrated: Calibrated, cut_out: States) -> None:
        self._junctions, self._calibrated, self._cut_out = junctions, calibrated, cut_out
        self.log_evidence = calibrated.log_evidence

    def marginals(self) -> list[Array]:
        """The posterior of each table's node, in the tables' order."""
        return self._calibrated.marginals()

    def family(self, name: str) -> Array:
        """P(parents, node | evidence), shaped like the node's full table."""
        place = self._junctions.number[name]
        return self._in_full(place, self._calibrated.family(place))

    def derivative(self, name: str) -> Array:
        """The derivative of log P(evidence) by each cell of a table, the other cells held still."""
        place = self._junctions.number[name]
        return self._in_full(place, self._calibrated.derivative(place))

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        """``[table, draw]``: codes of states, drawn independently from the joint posterior."""
        return self._calibrated.sample(n, rng)

    def _in_full(self, place: int, cells: Array) -> Array:
        if not self._cut_out:
            return cells
        table = self._junctions.tables[place]
        check_table_size(table.family, table.node.n_states)
        full = np.zeros([axis.n_states for axis in table.family.discrete])
        full[_agreeing(self._junctions.scopes[place], self._cut_out)] = cells
        return full


def _unobserved(scope: Scope, states: States) -> Scope:
    return tuple(variable for variable in scope if variable not in states)


def _agreeing(scope: Scope, states: States) -> tuple[int | slice, ...]:
    return tuple(states.get(variable, slice(None)) for variable in scope)
