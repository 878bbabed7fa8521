"""Handing a network to the engine: tables become factors, and densities become row likelihoods."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from bnlab.data.dataset import Dataset
from bnlab.distributions.base import Distribution
from bnlab.distributions.density import Block, Density
from bnlab.elimination.cliques import Table
from bnlab.elimination.engine import Engine
from bnlab.elimination.factors import Evidence, Factor, Scope
from bnlab.elimination.normalising import safe_log
from bnlab.kernels.compiler import Array
from bnlab.network.propagation import Junctions, Propagation
from bnlab.statistics.counts import Axes

_CACHED_ENGINES = 16


class Likelihood(Protocol):
    """Evidence about some discrete variables that differs from row to row."""

    @property
    def axes(self) -> Axes: ...

    @property
    def n_contexts(self) -> int: ...

    def add_log_likelihood(self, data: Dataset, rows: slice, total: Array) -> None: ...


@dataclass(frozen=True)
class _Tempered:
    density: Density
    exponent: float

    @property
    def axes(self) -> Axes:
        return self.density.axes

    @property
    def n_contexts(self) -> int:
        return self.density.n_contexts

    def add_log_likelihood(self, data: Dataset, rows: slice, total: Array) -> None:
        own = np.zeros_like(total)
        self.density.add_log_likelihood(data, rows, own)
        total += temper(own, self.exponent)


class Inference:
    """Exact inference over distributions given parents first.

    ``exponents`` raise some leaves' factors to a power, as weighted naive Bayes does.
    """

    def __init__(
        self, distributions: Sequence[Distribution], exponents: Mapping[str, float] | None = None
    ) -> None:
        self.nodes, self._exponents = distributions, dict(exponents or {})
        self._last_tempered: Inference | None = None
        self.tables = [table for node in distributions for table in node.tables]
        self.densities: list[Density] = [part for node in distributions for part in node.densities]
        self.number = {table.name: place for place, table in enumerate(self.tables)}
        # By table: the node that it is, or is a part of. Messages name this.
        self.owners = [node.name for node in distributions for _ in node.tables]
        self._n_states = [table.node.n_states for table in self.tables]
        self._engines: dict[tuple[Scope, ...], Engine] = {}

    def tempered(self, exponents: Mapping[str, float]) -> Inference:
        if self._last_tempered is None or self._last_tempered._exponents != exponents:
            self._last_tempered = Inference(self.nodes, exponents)
        return self._last_tempered

    def scope(self, names: Sequence[str]) -> Scope:
        return tuple(self.number[name] for name in names)

    def log_joint(
        self,
        data: Dataset,
        targets: Sequence[str] = (),
        extra: Sequence[Likelihood] = (),
        *,
        proportional: bool = False,
        once: bool = False,
    ) -> Array:
        """``[row, cell]``: log P(the targets' states, the row). Their own columns are ignored."""
        engine, evidence = self.prepare(data, extra, hiding=targets)
        return engine.log_joint(evidence, self.scope(targets), proportional=proportional, once=once)

    def propagate(self, data: Dataset, extra: Sequence[Likelihood] = ()) -> Propagation:
        """One case in the junction tree, whose messages are kept for the next."""
        states = {
            self.number[variable.name]: code
            for variable, code in zip(data.discrete, data.codes[:, 0].tolist(), strict=True)
            if variable.name in self.number and code < variable.n_states
        }
        likelihoods = []
        for scope, terms in self._terms_by_scope(data, extra).items():
            total = np.zeros((terms[0].n_contexts, 1))
            for term in terms:
                term.add_log_likelihood(data, slice(0, 1), total)
            likelihoods.append(Table(scope, total.reshape([self._n_states[v] for v in scope])))
        return self._junctions.propagate(states, likelihoods)

    def prepare(
        self, data: Dataset, extra: Sequence[Likelihood] = (), hiding: Sequence[str] = ()
    ) -> tuple[Engine, Evidence]:
        """The engine for these rows, and the rows as it takes them."""
        codes, column = data.codes, np.full(len(self.tables), -1)
        for name, place in data.column.items():
            if name in self.number and name not in hiding:
                column[self.number[name]] = place
        by_scope = self._terms_by_scope(data, extra)
        if any(node.inputs for node in self.densities):
            data = data.without(hiding)  # A block skips the configurations that a row rules out.

        def likelihoods(rows: slice) -> Array:
            sizes = [terms[0].n_contexts for terms in by_scope.values()]
            total = np.zeros((sum(sizes), rows.stop - rows.start))
            for terms, part in zip(
                by_scope.values(), np.split(total, np.cumsum(sizes)), strict=False
            ):
                for term in terms:
                    term.add_log_likelihood(data, rows, part)
            return np.ascontiguousarray(total.T)

        return self._engine(tuple(by_scope)), Evidence(
            codes, column, likelihoods if by_scope else None
        )

    def block(self, names: Sequence[str]) -> Block:
        """The block of these densities, which arcs join, and their numeric ancestors."""
        needed = set(names)
        for node in reversed(self.densities):
            if node.name in needed:
                needed.update(node.family.continuous_parents)
        members = [node for node in self.densities if node.name in needed]
        return members[0].block(members)

    def connected_densities(self) -> list[list[Density]]:
        """The densities, grouped where arcs between numeric nodes join them."""
        group_of: dict[str, int] = {}
        for place, node in enumerate(self.densities):
            joined = {group_of[parent] for parent in node.family.continuous_parents}
            if joined:
                group_of = {name: place if old in joined else old for name, old in group_of.items()}
            group_of[node.name] = place
        groups: dict[int, list[Density]] = {}
        for node in self.densities:
            groups.setdefault(group_of[node.name], []).append(node)
        return list(groups.values())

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

    def _terms_by_scope(
        self, data: Dataset, extra: Sequence[Likelihood]
    ) -> dict[Scope, list[Likelihood]]:
        by_scope: dict[Scope, list[Likelihood]] = {}
        for term in (*self._likelihoods(data), *extra):
            by_scope.setdefault(self.scope([axis.name for axis in term.axes]), []).append(term)
        return by_scope

    def _likelihoods(self, data: Dataset) -> list[Likelihood]:
        terms: list[Likelihood] = []
        for group in self.connected_densities():
            present = [node for node in group if node.name in data.variables]
            inputs = {name for node in present for name in node.family.continuous_parents}
            if any(
                name not in data.numbers or np.isnan(data.numbers[name]).any() for name in inputs
            ):
                terms.append(self.block([node.name for node in present]))
            else:
                terms += [
                    _Tempered(node, self._exponents[node.name])
                    if node.name in self._exponents
                    else node
                    for node in present
                ]
        return terms

    def _engine(self, row_scopes: tuple[Scope, ...]) -> Engine:
        engine = self._engines.get(row_scopes)
        if engine is None:
            if len(self._engines) >= _CACHED_ENGINES:
                self._engines.clear()
            engine = self._engines[row_scopes] = Engine(
                self._n_states, self._factors, row_scopes, self.owners
            )
        return engine


def temper(log_values: Array, exponent: float) -> Array:
    """Log values of a factor raised to a power. The power zero silences even a veto."""
    if exponent == 1:
        return log_values
    return log_values * exponent if exponent else np.zeros_like(log_values)
