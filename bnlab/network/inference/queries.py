"""Answers about one case, and about the network before any evidence."""

import math
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from bnlab.data.variables import DiscreteVariable, TextVariable, Variable
from bnlab.distributions.base import Distribution
from bnlab.distributions.density import group_of
from bnlab.elimination.workspace import TooCostlyError
from bnlab.errors import BnlabError
from bnlab.network.answers import (
    Assignment,
    EliminationPlan,
    GaussianMixture,
    Mixture,
    labelled,
    series_maker,
)
from bnlab.network.evidence import Case, encode_case, only_discrete
from bnlab.network.inference.base import (
    Completions,
    Inference,
    completed,
    joint_posterior,
    with_observed,
)
from bnlab.network.inference.exact import ExactInference
from bnlab.network.inference.numeric import mixture, mixture_axes
from bnlab.statistics.counts import Axes
from bnlab.statistics.moments import Moments
from bnlab.types import Array

Posterior: TypeAlias = pd.Series | Mixture
Nodes = Mapping[str, Distribution]

_ESTIMATE_IT = "Or estimate it by likelihood weighting."
_ALONE = "A numeric node can be the one target of a query."

_UNREACHED = 1e-50  # A configuration of probability zero still needs its parameters.


def posterior(
    inference: Inference, nodes: Nodes, targets: Sequence[Variable], case: Case
) -> Posterior:
    try:
        if len(targets) == 1 and not isinstance(targets[0], DiscreteVariable):
            node = nodes[targets[0].name]
            free = mixture_axes(inference, node, case)
            return mixture(inference, node, case, free, _joint_posterior(inference, free, case))
        axes = only_discrete(targets, _ALONE)
        return labelled(axes, _joint_posterior(inference, axes, case))
    except TooCostlyError as error:
        if len(targets) > 1:
            raise
        raise TooCostlyError(f"{error} {_ESTIMATE_IT}") from None


def marginals(inference: Inference, nodes: Nodes, case: Case) -> dict[str, Posterior]:
    try:
        beliefs = inference.marginals(case.data, case.soft)
    except TooCostlyError as error:
        raise TooCostlyError(f"{error} {_ESTIMATE_IT}") from None
    if beliefs is None:
        raise case.impossible()
    answers: dict[str, Posterior] = {}
    series = series_maker()
    for name, node in nodes.items():
        variable = node.family.node
        if isinstance(variable, DiscreteVariable):
            answers[name] = series(beliefs[name], variable.labels, name)
        elif not isinstance(variable, TextVariable):
            answers[name] = posterior(inference, nodes, [variable], case)
    return answers


def log_probability(inference: Inference, case: Case) -> float:
    return float(inference.log_joint(case.data, (), case.soft, once=True)[0, 0])


def most_probable(inference: ExactInference, axes: Axes, case: Case) -> Assignment:
    engine, evidence = inference.prepare(case.data, case.soft)
    codes, log_joint = engine.best_states(evidence, inference.scope([axis.name for axis in axes]))
    if log_joint[0] == -math.inf:
        raise case.impossible()
    states = {axis.name: axis.states[code] for axis, code in zip(axes, codes[0], strict=True)}
    return Assignment(states, min(0.0, float(log_joint[0]) - log_probability(inference, case)))


def mode(
    inference: Inference, nodes: Nodes, targets: Sequence[Variable], case: Case
) -> dict[str, float]:
    """Of numeric nodes whose joint posterior is one Gaussian, whose mode is its mean."""
    values = {}
    for target in targets:
        found = posterior(inference, nodes, [target], case)
        if not isinstance(found, GaussianMixture) or len(found.components) > 1:
            raise BnlabError(
                f"The posterior of {target.name!r} is not one Gaussian, so its mode has no closed "
                "form. Query it for its mean and density, or ask about discrete nodes alone."
            )
        values[target.name] = found.mean
    return values


def plan(
    inference: ExactInference, nodes: Nodes, targets: Sequence[Variable], case: Case
) -> EliminationPlan:
    if len(targets) == 1 and not isinstance(targets[0], DiscreteVariable):
        axes = mixture_axes(inference, nodes[targets[0].name], case)
    else:
        axes = only_discrete(targets, _ALONE)
    kept = [axis.name for axis in axes]
    engine, _ = inference.prepare(case.data, with_observed(axes, case.data, case.soft), hiding=kept)
    observed = inference.scope([name for name in case.data.column if name not in kept])
    steps, largest, n_bytes = engine.plan(observed, inference.scope(kept))
    variables = [table.node for table in inference.tables]
    rows = [
        (
            inference.owners[step.variable],
            tuple(dict.fromkeys(inference.owners[v] for v in step.result)),
            math.prod(variables[v].n_states for v in (step.variable, *step.result)),
        )
        for step in steps
    ]
    numbers = pd.RangeIndex(1, len(rows) + 1, name="step")
    table = pd.DataFrame(rows, numbers, ["node", "leaves", "cells"])
    return EliminationPlan(table, largest, n_bytes)


def _joint_posterior(inference: Inference, axes: Axes, case: Case) -> Array:
    if (found := joint_posterior(inference, axes, case.data, case.soft)) is None:
        raise case.impossible()
    return found


def prior_joint(inference: Inference, axes: Axes) -> Array:
    """The joint distribution of some discrete nodes, with an axis for each."""
    names = [axis.name for axis in axes]
    log_joint = inference.log_joint(encode_case({}, {}), names, once=True)
    return np.asarray(np.exp(log_joint).reshape([axis.n_states for axis in axes]))


def prior_moments(inference: Inference, node: Distribution) -> Moments:
    """The statistic that one row is expected to give a Gaussian node."""
    block = group_of(inference.densities, [node.name])
    shares = prior_joint(inference, block.axes).ravel() + _UNREACHED
    contexts = np.arange(block.n_contexts)
    entries = Completions(slice(0, 1), np.zeros(1), np.zeros_like(contexts), contexts, shares)
    moments: Moments = block.expected_statistics(
        completed(encode_case({}, {}), block.axes, entries)
    )[-1]
    return moments
