"""From a network and one case to the smallest factor graph that has the same answers."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from bnlab.data.dataset import Dataset
from bnlab.distributions.base import context_states
from bnlab.distributions.categorical import Categorical
from bnlab.distributions.noisy import NoisyMaxNode
from bnlab.distributions.softmax import SoftmaxNode
from bnlab.elimination.cliques import Potential, States
from bnlab.elimination.factor_graph import FactorGraph, Noisy, cut
from bnlab.elimination.factors import Scope
from bnlab.elimination.normalising import safe_log
from bnlab.elimination.workspace import check_cost
from bnlab.network.inference.base import Inference, Likelihood
from bnlab.types import Array

# Which noisy nodes stay one factor. The others are tables: one if it is small, or else a chain.
Whole = Literal["none", "observed", "all"]

_SMALL_TABLE = 1024


class Findings(NamedTuple):
    """One case, by the numbers of the network's variables."""

    states: States
    log_likelihoods: Sequence[Potential] = ()

    @classmethod
    def of_rows(
        cls,
        inference: Inference,
        rows: Dataset,
        likelihoods: Sequence[Likelihood] = (),
        wanted: Sequence[str] | None = None,
    ) -> Iterator["Findings"]:
        """Each row's, as far as they bear on the nodes ``wanted``, or else on all."""
        if inference._softmaxes and rows.n_rows > 1:  # Its factor is over what each row lacks.
            for row in range(rows.n_rows):
                yield from cls.of_rows(
                    inference, rows.take(slice(row, row + 1)), likelihoods, wanted
                )
            return
        terms = inference._terms_by_scope(rows, likelihoods, wanted)
        for row in range(rows.n_rows):
            states, soft = inference._observed(rows, row), []
            for scope, logs in inference._potentials(terms, rows, row):
                soft.append(Potential(scope, logs))
                if len(scope) == 1 and np.isfinite(logs).sum() == 1:
                    states.setdefault(scope[0], int(logs.argmax()))
            yield cls(states, soft)

    def with_states(self, states: States) -> "Findings":
        """States that contradict the findings make them impossible."""
        clash = any(self.states.get(v, code) != code for v, code in states.items())
        never = [Potential((), np.array(-math.inf))] * clash
        return Findings({**self.states, **states}, [*self.log_likelihoods, *never])

    @property
    def variables(self) -> set[int]:
        return set(self.states).union(*(own.scope for own in self.log_likelihoods))

    @property
    def key(self) -> object:
        return dict(self.states), [(scope, logs.tobytes()) for scope, logs in self.log_likelihoods]


class Reducer:
    """Makes a network's factor graphs. A node is known by the number of its last table."""

    def __init__(self, inference: Inference) -> None:
        self.tables, self.number = inference.tables, inference.number
        self.n_states = inference.n_states
        self.nodes = {self.number[node.name]: node for node in inference.nodes if node.tables}
        self.parents = {
            v: () if isinstance(n, SoftmaxNode) else inference.scope(n.family.names[:-1])
            for v, n in self.nodes.items()
        }
        self.noisy = {v: n for v, n in self.nodes.items() if isinstance(n, NoisyMaxNode)}
        self._starts = np.cumsum([0, *self.n_states]).tolist()
        self._logs: dict[int, Potential] = {}
        self._negatives: dict[int, tuple[Array, Array]] = {}

    @cached_property
    def owners(self) -> list[int]:
        """By variable: the node that it is, or is a part of."""
        return [variable for variable, node in self.nodes.items() for _ in node.tables]

    def chain(self, node: int) -> range:
        """The variables of a node's tables."""
        return range(node + 1 - len(self.nodes[node].tables), node + 1)

    def is_large(self, node: int) -> bool:
        """Whether it is a noisy node whose full table would be large."""
        family = (*self.parents[node], node)
        return node in self.noisy and math.prod(self.n_states[v] for v in family) > _SMALL_TABLE

    def ancestors(self, variables: Iterable[int]) -> list[int]:
        """These variables' nodes and all that they depend on, parents first."""
        found = {self.owners[variable] for variable in variables}
        for node in reversed(self.nodes):
            if node in found:
                found.update(self.parents[node])
        return sorted(found)

    def graph(
        self,
        findings: Findings,
        wanted: Iterable[int] = (),
        whole: Whole = "observed",
        *,
        merges: bool = True,
    ) -> FactorGraph:
        """Over the ancestors of the findings and of ``wanted``, which alone can matter."""
        states, tables, noisy = dict(findings.states), list(findings.log_likelihoods), []
        variables = self.ancestors(findings.variables.union(wanted))
        absorbed, causes = np.zeros(self._starts[-1]), set[int]()
        for node in variables.copy():
            own = self.noisy.get(node)
            if own and states.get(node) == own.lowest:
                # No cause has acted, so each has a factor to itself.
                cells, logs = self._negative(node)
                absorbed[cells] += logs
                causes.update((*self.parents[node], node))
                if whole == "none":
                    states |= dict.fromkeys(self.chain(node)[:-1], 0)
            elif own and (whole == "all" or (whole == "observed" and node in states)):
                noisy.append(Noisy((*self.parents[node], node), *own.chances))
            elif own and whole != "none" and not self.is_large(node):
                tables.append(Potential((*self.parents[node], node), safe_log(own.dense())))
            else:
                variables += self.chain(node)[:-1]
                tables += [self._log_table(variable, states) for variable in self.chain(node)]
        tables += [Potential((v,), absorbed[self._cells(v)]) for v in sorted(causes)]
        return FactorGraph.of(
            {v: self.n_states[v] for v in variables}, states, tables, noisy, merges=merges
        )

    def names(self, graph: FactorGraph) -> list[str]:
        """By variable of a graph: the node that messages name."""
        return [self.nodes[self.owners[variable]].name for variable in graph.variables]

    def _cells(self, variable: int) -> slice:
        return slice(self._starts[variable], self._starts[variable + 1])

    def _negative(self, node: int) -> tuple[Array, Array]:
        """Where each link and the leak go among all variables' states, and their logarithms."""
        if node not in self._negatives:
            own = self.noisy[node]
            cells = np.r_[(*map(self._cells, self.parents[node]), self._starts[node] + own.lowest)]
            self._negatives[node] = cells, safe_log(np.vstack([*own.links, own.leak])[:, 0])
        return self._negatives[node]

    def _log_table(self, variable: int, states: States) -> Potential:
        if variable in self._logs:
            return self._logs[variable]
        table = self.tables[variable]
        scope = tuple(self.number[name] for name in table.family.names)
        if table.trie:
            scope, values = agreeing_cells(table, scope, states)
            return Potential(scope, safe_log(values))
        return self._logs.setdefault(variable, Potential(scope, safe_log(table.probabilities)))


def agreeing_cells(table: Categorical, scope: Scope, states: States) -> Potential:
    """The cells of a table that agree with the evidence, with no need of all its others."""
    if not table.trie:
        return cut(Potential(scope, table.probabilities), states)
    parents = dict(zip(scope, table.axes, strict=False))
    free = {variable: axis for variable, axis in parents.items() if variable not in states}
    shape = [axis.n_states for axis in free.values()]
    cells = math.prod(shape) * table.node.n_states
    check_cost(16 * cells, cells, range(len(free)), [axis.name for axis in free.values()])
    contexts = np.arange(math.prod(shape))
    columns = {axis.name: np.array([states[v]]) for v, axis in parents.items() if v in states}
    columns |= context_states(list(free.values()), contexts)
    values = table.probabilities[table.configurations(columns, len(contexts))].reshape(*shape, -1)
    return cut(Potential((*free, scope[-1]), values), states)
