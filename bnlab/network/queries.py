"""Exact answers about one case."""

import math
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from bnlab.data.variables import DiscreteVariable, TextVariable, Variable
from bnlab.distributions.base import Distribution
from bnlab.elimination.normalising import normalise
from bnlab.elimination.workspace import TooCostlyError
from bnlab.errors import BnlabError
from bnlab.kernels.compiler import Array
from bnlab.network.answers import Assignment, EliminationPlan, GaussianMixture, Mixture
from bnlab.network.evidence import Case, SoftEvidence, only_discrete
from bnlab.network.inference import Inference, Likelihood
from bnlab.network.labelling import labelled, series_maker
from bnlab.network.mixtures import mixture, mixture_axes
from bnlab.statistics.counts import Axes

Posterior: TypeAlias = pd.Series | Mixture
Nodes = Mapping[str, Distribution]

_ALONE = "A numeric node can be the one target of a query."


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
        raise TooCostlyError(f"{error} Or estimate it by likelihood weighting.") from None


def marginals(inference: Inference, nodes: Nodes, case: Case) -> dict[str, Posterior]:
    try:
        propagation = inference.propagate(case.data, case.soft)
    except TooCostlyError:
        beliefs = {}  # One node at a time, each query prunes what it can, and may still fit.
    else:
        if propagation.log_evidence == -math.inf:
            raise case.impossible()
        beliefs = dict(zip(inference.number, propagation.marginals(), strict=True))
    answers: dict[str, Posterior] = {}
    series = series_maker()
    for name, node in nodes.items():
        variable = node.family.node
        if isinstance(variable, DiscreteVariable) and beliefs:
            answers[name] = series(beliefs[name], variable.labels, name)
        elif not isinstance(variable, TextVariable):
            answers[name] = posterior(inference, nodes, [variable], case)
    return answers


def log_probability(inference: Inference, case: Case) -> float:
    return float(inference.log_joint(case.data, (), case.soft, once=True)[0, 0])


def most_probable(inference: Inference, axes: Axes, case: Case) -> Assignment:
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
    inference: Inference, nodes: Nodes, targets: Sequence[Variable], case: Case
) -> EliminationPlan:
    if len(targets) == 1 and not isinstance(targets[0], DiscreteVariable):
        axes = mixture_axes(inference, nodes[targets[0].name], case)
    else:
        axes = only_discrete(targets, _ALONE)
    kept = [axis.name for axis in axes]
    engine, _ = inference.prepare(case.data, _likelihoods(axes, case), hiding=kept)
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
    names, extra = [axis.name for axis in axes], _likelihoods(axes, case)
    joint = inference.log_joint(case.data, names, extra, proportional=True, once=True)
    if len(normalise(joint)):
        raise case.impossible()
    return np.asarray(joint[0])


def _likelihoods(targets: Axes, case: Case) -> list[Likelihood]:
    """The engine ignores what a target observes, so that goes in as a likelihood of 1 or 0."""
    observed = (axis for axis in targets if axis.name in case.data.column)
    states = (SoftEvidence.among(axis, case.data.states(axis.name).tolist()) for axis in observed)
    return [*case.soft, *states]
