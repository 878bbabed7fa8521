"""Exact inference: a network handed to the engine, and its junction tree kept between cases."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import repeat
from typing import TypeVar

import numpy as np

from bnlab import registry
from bnlab.data.dataset import Dataset
from bnlab.distributions.base import Distribution, check_table_size
from bnlab.distributions.categorical import Categorical
from bnlab.distributions.gaussian import Gaussian
from bnlab.distributions.noisy import NoisyMaxNode
from bnlab.distributions.tilted import PRECISE, Integration
from bnlab.elimination.cliques import Potential, States
from bnlab.elimination.engine import Beliefs, Engine
from bnlab.elimination.factor_graph import agreeing, cut, unobserved
from bnlab.elimination.factors import Evidence, Factor, Scope
from bnlab.elimination.junction import junction_tree
from bnlab.elimination.normalising import safe_log
from bnlab.elimination.propagation import Calibrated, Propagator
from bnlab.elimination.workspace import MAX_NODES, TooCostlyError
from bnlab.kernels.compiler import read_only
from bnlab.network.inference.base import Inference, Likelihood, Posteriors, one_at_a_time
from bnlab.network.inference.reduction import Findings, Reducer, agreeing_cells
from bnlab.network.inference.wide import WideInference
from bnlab.progress import reporter
from bnlab.statistics.counts import Axes
from bnlab.types import Array

_CACHED_ENGINES = 16

_KEPT_TREES = 4

# With more links than this in its noisy nodes, a case is reduced before it is planned. With very
# many in long chains, the whole network would take longer to plan than a case takes to answer.
_FEW_LINKS, _MOST_LINKS, _FEW_CAUSES = 64, 1500, 10

_AT_ONCE = Integration(work=2e6)

Answer = TypeVar("Answer")


def temper(log_values: Array, exponent: float) -> Array:
    """Log values of a factor raised to a power. Even zero to the power zero is one."""
    if exponent == 1:
        return log_values
    return log_values * exponent if exponent else np.zeros_like(log_values)


@registry.register("exact")
class ExactInference(Inference):
    """Variable elimination for rows and single queries, and a junction tree for all marginals.

    A case that is too wide for those goes to `WideInference`.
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
        def of_part(part: Dataset) -> Array:
            engine, evidence = self.prepare(part, likelihoods, targets, targets, proportional)
            return engine.log_joint(evidence, kept, proportional=proportional, once=once)

        def by_engine() -> Array:
            if not self._softmaxes or len(parts := self._alike(rows.without(targets))) < 2:
                return of_part(rows)
            logs = np.concatenate([of_part(rows.take(part)) for part in parts])
            return np.asarray(logs[np.concatenate(parts).argsort()])

        def by_case() -> Array:
            report, logs = reporter(), []
            for findings in Findings.of_rows(self, rows.without(targets), likelihoods, targets):
                logs.append(self._wide.log_joint(findings, kept))
                report(f"Answered {len(logs):,} of {rows.n_rows:,} rows.")
            return np.reshape(logs, (rows.n_rows, math.prod(self.n_states[v] for v in kept)))

        kept = self.scope(targets)
        if self._exponents:
            return by_engine()
        is_one_case = rows.n_rows == 1 and len(kept) < 2
        is_reduced = self.is_wide or (is_one_case and self._has_many_links)
        return self.first_that_fits(by_engine, by_case, is_reduced)

    def first_that_fits(
        self, by_engine: Callable[[], Answer], by_case: Callable[[], Answer], is_reduced: bool
    ) -> Answer:
        """Try ``by_case`` first or else second. If neither way fits, the first one says why."""
        if len(self.tables) > MAX_NODES and self._chains:
            return by_case()
        first, second = (by_case, by_engine) if is_reduced else (by_engine, by_case)
        try:
            return first()
        except TooCostlyError as refusal:
            with suppress(TooCostlyError):
                return second()
            raise refusal from None

    def marginals(
        self, case: Dataset, likelihoods: Sequence[Likelihood] = ()
    ) -> dict[str, Array] | None:
        if not self.is_wide:
            with suppress(TooCostlyError):
                return self._by_junction_tree(case, likelihoods)
        return super().marginals(case, likelihoods)

    def posteriors(
        self, case: Dataset, groups: Sequence[Axes], likelihoods: Sequence[Likelihood] = ()
    ) -> Posteriors | None:
        if len(groups) > 1 and not self.is_wide:
            with suppress(TooCostlyError):
                found = self._by_junction_tree(case, likelihoods)
                return None if found is None else Posteriors([found[n.name] for (n,) in groups])
        # One node at a time, each query prunes what it can, and may fit.
        return one_at_a_time(self, case, groups, likelihoods)

    def family_beliefs(self, rows: Dataset) -> Beliefs:
        log_evidence, totals = np.empty(rows.n_rows), list[Array]()
        for places in (parts := self._alike(rows)):
            part = rows if len(parts) == 1 else rows.take(places)
            engine, evidence = self.prepare(part)
            log_evidence[places], counts = engine.beliefs(evidence, part.weights)
            totals = list(map(np.add, totals, counts) if totals else counts)
        return Beliefs(log_evidence, totals[::-1])

    def tempered(self, exponents: Mapping[str, float]) -> ExactInference:
        if self._last_tempered is None or self._last_tempered._exponents != exponents:
            self._last_tempered = ExactInference(self.nodes, exponents)
            self._last_tempered._integration = self._integration
        return self._last_tempered

    def propagate(
        self,
        case: Dataset,
        likelihoods: Sequence[Likelihood] = (),
        integration: Integration = PRECISE,
    ) -> Propagation:
        """One case in the junction tree, whose messages are kept for the next."""
        own = self._integrating(integration) if self._softmaxes else self
        potentials = self._potentials(own._terms_by_scope(case, likelihoods), case, 0)
        states = self._observed(case, 0)
        for node, (lowest, chain) in self._chains.items():
            if states.get(node) == lowest:
                states |= dict.fromkeys(chain, 0)
        return self._junctions.propagate(states, potentials)

    def prepare(
        self,
        data: Dataset,
        likelihoods: Sequence[Likelihood] = (),
        hiding: Sequence[str] = (),
        wanted: Sequence[str] | None = None,
        proportional: bool = False,
    ) -> tuple[Engine, Evidence]:
        """The engine for these rows and the nodes ``wanted``, and the rows as it takes them."""
        codes, column, implied = data.codes, np.full(len(self.tables), -1), list[Array]()
        for name, place in data.column.items():
            if name in self.number and name not in hiding:
                column[self.number[name]] = place
        for node, (lowest, chain) in self._chains.items():
            if column[node] >= 0 and (is_negative := codes[column[node]] == lowest).any():
                column[chain] = len(codes) + len(implied)
                implied.append(np.where(is_negative, 0, self.n_states[node]).astype(codes.dtype))
        codes = read_only(np.vstack([codes, *implied])) if implied else codes
        if self._softmaxes or any(node.inputs for node in self.densities):
            data = data.without(hiding)  # A group skips the configurations that a row rules out.
        by_scope = self._terms_by_scope(data, likelihoods, wanted)
        if proportional and self._softmaxes and () in by_scope:
            # A Gaussian with no discrete parent scales the whole row, and rules nothing out.
            by_scope[()] = [t for t in by_scope[()] if type(t) is not Gaussian or t.is_constant]
            by_scope = {scope: terms for scope, terms in by_scope.items() if terms}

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

    def _by_junction_tree(
        self, case: Dataset, likelihoods: Sequence[Likelihood]
    ) -> dict[str, Array] | None:
        # All softmax nodes at once can cost far more than each in a query of its own.
        propagation = self.propagate(case, likelihoods, _AT_ONCE)
        if propagation.log_evidence == -math.inf:
            return None
        return dict(zip(self.number, propagation.marginals(), strict=True))

    @cached_property
    def is_wide(self) -> bool:
        """Whether its noisy nodes make it too large to plan for as a whole."""
        lengths = (len(chain) for _, chain in self._chains.values())
        return sum(length for length in lengths if length > _FEW_CAUSES) > _MOST_LINKS

    @cached_property
    def reducer(self) -> Reducer:
        return Reducer(self)

    @cached_property
    def _wide(self) -> WideInference:
        return WideInference(self.reducer)

    @cached_property
    def _chains(self) -> dict[int, tuple[int, list[int]]]:
        """By noisy node: its lowest state, at which all of the rest of its chain is at 0 too."""
        return {
            self.number[node.name]: (node.lowest, [self.number[t.name] for t in node.tables[:-1]])
            for node in self.nodes
            if isinstance(node, NoisyMaxNode) and node.name not in self._exponents
        }

    @cached_property
    def _has_many_links(self) -> bool:
        return sum(len(chain) for _, chain in self._chains.values()) > _FEW_LINKS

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
        likelihoods = [cut(likelihood, states) for likelihood in log_likelihoods]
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
        scopes = [unobserved(scope, states) for scope in self.scopes]
        plan = junction_tree(self._n_states, [*scopes, *likelihood_scopes], self._owners)
        tables = list(map(agreeing_cells, self.tables, self.scopes, repeat(states)))
        return Propagator(plan, self._n_states, tables, likelihood_scopes)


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
        full[agreeing(self._junctions.scopes[place], self._cut_out)] = cells
        return full
