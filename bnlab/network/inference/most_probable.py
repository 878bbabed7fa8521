"""The jointly most probable states: by elimination, by branch and bound, or by a search."""

import math
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import numpy as np

from bnlab.approximation.search import annealed, proved_best
from bnlab.elimination.factor_graph import FactorGraph
from bnlab.elimination.factors import Scope
from bnlab.elimination.workspace import TooCostlyError
from bnlab.errors import BnlabError
from bnlab.network.answers import Assignment
from bnlab.network.evidence import Case
from bnlab.network.inference.approximate import ApproximateInference
from bnlab.network.inference.base import Inference
from bnlab.network.inference.exact import ExactInference
from bnlab.network.inference.monte_carlo import STEPS_A_SECOND, MonteCarlo, Sampler
from bnlab.network.inference.queries import advising, log_probability
from bnlab.network.inference.reduction import Findings
from bnlab.statistics.counts import Axes
from bnlab.types import Array

_PROOF_STEPS = 400_000_000
_CANDIDATES = 4


def most_probable(inference: Inference, axes: Axes, case: Case) -> Assignment:
    scope = inference.scope([axis.name for axis in axes])
    if isinstance(inference, ApproximateInference) and (exact := inference.exact()):
        with suppress(TooCostlyError):
            return most_probable(exact, axes, case)
    if isinstance(inference, ExactInference):
        with advising():
            codes, log_share = _exactly(inference, scope, case)
    elif isinstance(inference, MonteCarlo):
        codes, log_share = _searched(inference, scope, case)
    else:
        raise BnlabError('most_probable takes the method "exact" or "approximate".')
    states = {axis.name: axis.states[code] for axis, code in zip(axes, codes, strict=True)}
    return Assignment(states, min(0.0, log_share))


def _exactly(inference: ExactInference, scope: Scope, case: Case) -> tuple[Scope, float]:
    """The states, and the logarithm of their probability given the case."""
    if (log_evidence := log_probability(inference, case)) == -math.inf:
        raise case.impossible()
    names = [inference.tables[variable].name for variable in scope]

    def by_engine() -> tuple[Scope, float]:
        engine, evidence = inference.prepare(case.data, case.soft, wanted=names)
        codes, log_joint = engine.best_states(evidence, scope)
        return tuple(codes[0]), float(log_joint[0]) - log_evidence

    def by_proof() -> tuple[Scope, float]:
        (findings,) = Findings.of_rows(inference, case.data, case.soft, names)
        graph = inference.reducer.graph(findings, scope, "all")
        if not {*graph.variables} <= {*scope} or (best := proved_best(graph, _PROOF_STEPS)) is None:
            raise TooCostlyError("The most probable states are past the reach of an exact method.")
        chosen = _codes(graph, best, scope)
        given = findings.with_states(dict(zip(scope, chosen, strict=True)))
        return chosen, inference.reducer.graph(given).log_scale - log_evidence

    return inference.first_that_fits(by_engine, by_proof, inference.is_wide)


def _searched(inference: MonteCarlo, scope: Scope, case: Case) -> tuple[Scope, float]:
    """By simulated annealing from samples of the posterior.

    With nodes to be summed out, the commonest of those samples are candidates too.
    """
    names = inference._names([scope])
    (findings,) = Findings.of_rows(inference, case.data, case.soft, names)
    reducer, seconds = inference.reducer, inference.budget.seconds or 1
    budget = replace(inference.budget, seconds=seconds / 3, error=None)
    sampler = Sampler(reducer, findings, scope, budget, "observed")
    if not sampler.is_possible:
        raise case.impossible()
    graph, drawn = (
        reducer.graph(findings, scope, "all"),
        sampler.completed(starts := sampler.starts()),
    )
    starts = np.array([drawn[v] for v in graph.variables]).reshape(-1, len(starts)).T
    work, rng = seconds / 2 * STEPS_A_SECOND, np.random.default_rng(budget.random_state)
    candidates = [_codes(graph, annealed(graph, starts, work / len(starts), rng)[0], scope)]
    if not {*graph.variables} <= {*scope}:
        states, log_weights = sampler.pilot
        drawn, shares = sampler.completed(states.reshape(log_weights.size, -1)), Counter[Scope]()
        columns = (drawn[variable].tolist() for variable in scope)
        for weight, *codes in zip(
            np.exp(log_weights - log_weights.max()).flat, *columns, strict=True
        ):
            shares[tuple(codes)] += weight
        candidates += [codes for codes, _ in shares.most_common(_CANDIDATES)]

    def log_joint(codes: Scope) -> float:
        given = findings.with_states(dict(zip(scope, codes, strict=True)))
        return inference.estimate(
            given, [], replace(budget, seconds=seconds / 10), "observed"
        ).log_evidence

    logs = {codes: log_joint(codes) for codes in dict.fromkeys(candidates)}
    best = max(logs, key=logs.__getitem__)
    return best, logs[best] - sampler.log_evidence


def _codes(graph: FactorGraph, states: Array, scope: Scope) -> Scope:
    every = graph.known | dict(zip(graph.variables, states.tolist(), strict=True))
    return tuple(every[variable] for variable in scope)
