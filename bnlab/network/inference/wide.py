"""Exact answers for one case, by the structure of its noisy and deterministic nodes."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from bnlab.elimination.factor_graph import FactorGraph
from bnlab.elimination.factors import Scope
from bnlab.elimination.junction import junction_tree
from bnlab.elimination.normalising import log_sum, safe_log
from bnlab.elimination.propagation import Propagator
from bnlab.elimination.quickscore import Quickscore
from bnlab.elimination.workspace import MAX_NODES, MAX_PLAN_BYTES, TooCostlyError
from bnlab.network.inference.reduction import Findings, Reducer
from bnlab.types import Array

MOST_CONFIGURATIONS = 1024  # Of several targets, since each takes a pass of its own.

_CHEAP_BYTES = 2**23
_LEAST_LOG = -500  # Quickscore works in plain probabilities, which end not far below this.
_LEAST_REST = 1e-4  # A share that is found by subtraction keeps twelve digits down to here.


class Solution(NamedTuple):
    log_evidence: float
    marginals: dict[int, Array]  # by variable, if they were asked for


class WideInference:
    """Keeps the last case's solution, so that a query of each node in turn takes one pass."""

    def __init__(self, reducer: Reducer) -> None:
        self._reducer = reducer
        self._roots = [node for node, parents in reducer.parents.items() if not parents]
        self._last: tuple[object, Solution] | None = None

    def log_joint(self, findings: Findings, targets: Scope) -> Array:
        """log P(targets, findings), with the last target varying fastest."""
        if not targets:
            return np.array([self._log_evidence(findings)])
        if len(targets) > 1 or self._reducer.is_large(targets[0]):
            return self._one_by_one(findings, targets)
        (target,) = targets
        if (found := self._kept(findings)) is None or not found.marginals:
            found = self._solve(findings, self._roots)
            self._last = findings.key, found
        if target not in found.marginals and found.log_evidence > -math.inf:
            found = self._solve(findings, [target])
        never = np.zeros(self._reducer.n_states[target])
        return found.log_evidence + safe_log(found.marginals.get(target, never))

    def _kept(self, findings: Findings) -> Solution | None:
        last = self._last
        return last[1] if last and last[0] == findings.key else None

    def _log_evidence(self, findings: Findings) -> float:
        if (found := self._kept(findings)) is None:
            found = self._solve(findings)
            self._last = findings.key, found
        return found.log_evidence

    def _one_by_one(self, findings: Findings, targets: Scope) -> Array:
        """Each configuration of the targets as further evidence."""
        shape = [self._reducer.n_states[target] for target in targets]
        if math.prod(shape) > MOST_CONFIGURATIONS:
            raise TooCostlyError(
                f"In a network this wide, a joint posterior can have {MOST_CONFIGURATIONS:,} "
                f"cells, and this one has {math.prod(shape):,}. Ask about fewer nodes at once."
            )
        # A noisy node's highest level is the dearest to compute, so it takes what is left over.
        noisy = self._reducer.noisy
        orders = [
            noisy[v].order if v in noisy else range(n) for v, n in zip(targets, shape, strict=True)
        ]
        *others, last = product(*orders)
        logs, log_total = np.full(shape, -math.inf), self._log_evidence(findings)

        def log_joint(codes: Scope) -> float:
            states = dict(zip(targets, map(int, codes), strict=True))
            return self._solve(findings.with_states(states)).log_evidence

        if log_total > -math.inf:
            for codes in others:
                logs[codes] = log_joint(codes)
            rest = -math.expm1(log_sum(logs.ravel()) - log_total)
            logs[last] = log_total + math.log(rest) if rest > _LEAST_REST else log_joint(last)
        return logs.ravel()

    def _solve(self, findings: Findings, wanted: list[int] | None = None) -> Solution:
        """With ``wanted``, it has their marginals and those of the findings' ancestors."""
        graph = self._reducer.graph(findings, wanted or ())
        if graph.log_scale == -math.inf:
            return Solution(-math.inf, {})
        marginals: list[Array] = []
        graph, plan = self._plan(graph, findings, wanted or [])
        if isinstance(plan, Quickscore):
            log_evidence, marginals = plan.marginals() if wanted else (plan.log_total(), [])
        else:
            found = plan.propagate({}, graph.tables)
            log_evidence = graph.log_scale + found.log_evidence
            if wanted and log_evidence > -math.inf:
                marginals = found.marginals()
        if not wanted or log_evidence == -math.inf:
            return Solution(log_evidence, {})
        known = {v: np.eye(1, self._reducer.n_states[v], k)[0] for v, k in graph.known.items()}
        return Solution(log_evidence, known | dict(zip(graph.variables, marginals, strict=True)))

    def _plan(
        self, graph: FactorGraph, findings: Findings, wanted: list[int]
    ) -> tuple[FactorGraph, Quickscore | Propagator]:
        """Quickscore's sweep or a junction tree over the noisy nodes' chains: the smaller."""
        sweep = None
        if not graph.variables or (graph.noisy and _suits_plain_probabilities(graph)):
            sweep = Quickscore(graph)
            has_two_layers = all(len(table.scope) == 1 for table in graph.tables)
            if sweep.n_bytes <= (MAX_PLAN_BYTES if has_two_layers else _CHEAP_BYTES):
                return graph, sweep
        fits = sweep is not None and sweep.n_bytes <= MAX_PLAN_BYTES
        chained = self._reducer.graph(findings, wanted, "none") if graph.noisy else graph
        scopes = [table.scope for table in chained.tables]
        try:
            if len(chained.variables) > MAX_NODES:
                raise TooCostlyError(f"The query involves more than {MAX_NODES:,} variables.")
            tree = junction_tree(chained.n_states, scopes, self._reducer.names(chained))
        except TooCostlyError:
            if sweep is None:
                raise
            if not fits:
                raise TooCostlyError(
                    f"An exact answer with {len(graph.noisy):,} positive noisy findings needs "
                    f"more than the limit of {MAX_PLAN_BYTES / 2**30:g} GiB of memory. Each such "
                    "finding can double the need."
                ) from None
            return graph, sweep
        if sweep and fits and sweep.n_bytes < 8 * tree.cells:
            return graph, sweep
        return chained, Propagator(tree, chained.n_states, [], scopes)


def _suits_plain_probabilities(graph: FactorGraph) -> bool:
    least = (logs.min(initial=0, where=logs > -math.inf) for _, logs in graph.tables)
    return bool(min(least, default=0) > _LEAST_LOG)
