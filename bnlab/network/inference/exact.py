"""Exact inference: a network handed to the engine, and its junction tree kept between cases."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from bnlab import registry
from bnlab.data.dataset import Dataset
from bnlab.distributions.base import Distribution, check_table_size, context_states
from bnlab.distributions.categorical import Categorical
from bnlab.elimination.cliques import Potential, States
from bnlab.elimination.engine import Beliefs, Engine
from bnlab.elimination.factors import Evidence, Factor, Scope
from bnlab.elimination.junction import junction_tree
from bnlab.elimination.normalising import safe_log
from bnlab.elimination.propagation import Calibrated, Propagator
from bnlab.elimination.workspace import TooCostlyError
from bnlab.network.inference.base import Inference, Likelihood
from bnlab.types import Array

_CACHED_ENGINES = 16

_KEPT_TREES = 4


def temper(log_values: Array, exponent: float) -> Array:
    """Log values of a factor raised to a power. Even zero to the power zero is one."""
    if exponent == 1:
        return log_values
    return log_values * exponent if exponent else np.zeros_like(log_values)


@registry.register("exact")
class ExactInference(Inference):
    """Variable elimination for rows and single queries, and a junction tree for all marginals.

    ``exponents`` raise some leaves' factors to a power, as weighted naive Bayes does.
    """

    def __init__(
        self, nodes: Sequence[Distribution], exponents: Mapping[str, float] | None = None
    ) -> None:
        super().__init__(nodes)
        # By table: the node that it is, or is a part of. Messages name this.
        self.owners = [node.name for node in nodes for _ in node.tables]
        self._exponents = dict(exponents or {})
        self._last_tempered: ExactInference | None = None
        self._engines: dict[tuple[Scope, ...], Engine] = {}

    def log_joint(
        self,
        rows: Dataset,
        targets: Sequence[str] = (),
        likelihoods: Sequence[Likelihood] = (),
        *,
        proportional: bool = False,
        once: bool = False,
    ) -> Array:
        engine, evidence = self.prepare(rows, likelihoods, hiding=targets)
        return engine.log_joint(evidence, self.scope(targets), proportional=proportional, once=once)

    def marginals(
        self, case: Dataset, likelihoods: Sequence[Likelihood] = ()
    ) -> dict[str, Array] | None:
        try:
            propagation = self.propagate(case, likelihoods)
        except TooCostlyError:  # One node at a time, each query prunes what it can, and may fit.
            return super().marginals(case, likelihoods)
        if propagation.log_evidence == -math.inf:
            return None
        return dict(zip(self.number, propagation.marginals(), strict=True))

    def family_beliefs(self, rows: Dataset) -> Beliefs:
        engine, evidence = self.prepare(rows)
        log_evidence, children_first = engine.beliefs(evidence, rows.weights)
        return Beliefs(log_evidence, children_first[::-1])

    def tempered(self, exponents: Mapping[str, float]) -> ExactInference:
        if self._last_tempered is None or self._last_tempered._exponents != exponents:
            self._last_tempered = ExactInference(self.nodes, exponents)
        return self._last_tempered

    def propagate(self, case: Dataset, likelihoods: Sequence[Likelihood] = ()) -> Propagation:
        """One case in the junction tree, whose messages are kept for the next."""
        potentials = self._potentials(self._terms_by_scope(case, likelihoods), case, 0)
        return self._junctions.propagate(self._observed(case, 0), potentials)

    def prepare(
        self, data: Dataset, likelihoods: Sequence[Likelihood] = (), hiding: Sequence[str] = ()
    ) -> tuple[Engine, Evidence]:
        """The engine for these rows, and the rows as it takes them."""
        codes, column = data.codes, np.full(len(self.tables), -1)
        for name, place in data.column.items():
            if name in self.number and name not in hiding:
                column[self.number[name]] = place
        by_scope = self._terms_by_scope(data, likelihoods)
        if any(node.inputs for node in self.densities):
            data = data.without(hiding)  # A group skips the configurations that a row rules out.

        def log_likelihoods(rows: slice) -> Array:
            sizes = [terms[0].n_contexts for terms in by_scope.values()]
            total = np.zeros((sum(sizes), rows.stop - rows.start))
            parts = np.split(total, np.cumsum(sizes))
            for terms, part in zip(by_scope.values(), parts, strict=False):
                for term in terms:
                    term.add_log_likelihood(data, rows, part)
            return np.ascontiguousarray(total.T)

        evidence = Evidence(codes, column, log_likelihoods if by_scope else None)
        return self._engine(tuple(by_scope)), evidence

    @cached_property
    def _factors(self) -> list[Factor]:
        return [
            Factor(
                self.scope(table.family.names),
                temper(safe_log(table.probabilities), self._exponents.get(table.name, 1)),
                table.trie,
            )
            for table in reversed(self.tables)
        ]

    @cached_property
    def _junctions(self) -> Junctions:
        assert not self._exponents, "A junction tree takes true probabilities."
        return Junctions(self.tables, self.number, self.owners)

    def _density_terms(self, rows: Dataset) -> Iterator[Likelihood]:
        for term in super()._density_terms(rows):
            exponent = self._exponents.get(getattr(term, "name", ""))
            yield term if exponent is None else _Tempered(term, exponent)

    def _engine(self, row_scopes: tuple[Scope, ...]) -> Engine:
        engine = self._engines.get(row_scopes)
        if engine is None:
            if len(self._engines) >= _CACHED_ENGINES:
                self._engines.clear()
            engine = Engine(self.n_states, self._factors, row_scopes, self.owners)
            self._engines[row_scopes] = engine
        return engine


class _Tempered:
    """A likelihood raised to a power."""

    def __init__(self, term: Likelihood, exponent: float) -> None:
        self.axes, self.n_contexts = term.axes, term.n_contexts
        self._term, self._exponent = term, exponent

    def add_log_likelihood(self, data: Dataset, rows: slice, total: Array) -> None:
        own = np.zeros_like(total)
        self._term.add_log_likelihood(data, rows, own)
        total += temper(own, self._exponent)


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

    def propagate(self, states: States, log_likelihoods: Sequence[Potential]) -> Propagation:
        """By the tree of the whole network or, if that is too wide, by one without the evidence."""
        whole = self._whole_tree(tuple(own.scope for own in log_likelihoods if len(own.scope) > 1))
        if whole:
            return Propagation(self, whole.propagate(states, log_likelihoods), {})
        likelihoods = [
            Potential(_unobserved(scope, states), values[_agreeing(scope, states)])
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
        tables = [Potential(scope, self._cut(place, states)) for place, scope in enumerate(scopes)]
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
        configurations = table.configurations(
            columns | context_states(free, contexts), len(contexts)
        )
        cells = table.probabilities[configurations].reshape(*shape, -1)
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
