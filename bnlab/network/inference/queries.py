"""Answers about one case, and about the network before any evidence."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from bnlab.data.variables import DiscreteVariable, Variable
from bnlab.distributions.base import Distribution
from bnlab.elimination.workspace import TooCostlyError
from bnlab.errors import ESTIMATE_IT, BnlabError
from bnlab.network.answers import (
    EliminationPlan,
    GaussianMixture,
    JointMixture,
    Mixture,
    estimated,
    estimated_mixture,
    labelled,
    series_maker,
)
from bnlab.network.evidence import Case, encode_case, only_discrete
from bnlab.network.inference.base import (
    Inference,
    Posteriors,
    with_observed,
)
from bnlab.network.inference.estimating import MAX_ANSWER_CELLS
from bnlab.network.inference.exact import ExactInference
from bnlab.network.inference.joint import joint_axes, joint_mixture
from bnlab.network.inference.numeric import mixture, mixture_axes
from bnlab.statistics.counts import Axes
from bnlab.types import Array

Posterior: TypeAlias = pd.Series | Mixture | JointMixture
Nodes = Mapping[str, Distribution]

_ALONE = "Ask about states and about numbers apart."


@contextmanager
def advising() -> Iterator[None]:
    """Let a refusal name the way on."""
    try:
        yield
    except TooCostlyError as error:
        raise TooCostlyError(f"{error} {ESTIMATE_IT}") from None


def posterior(
    inference: Inference, nodes: Nodes, targets: Sequence[Variable], case: Case
) -> Posterior:
    if len(targets) == 1 and not isinstance(targets[0], DiscreteVariable):
        node = nodes[targets[0].name]
        free = mixture_axes(inference, node, case)
        (weights,), errors, method = posteriors(inference, [free], case)
        with advising():
            found = mixture(inference, node, case, free, weights)
        if errors is None or not (total := float(errors[0].sum())):
            return found
        # A configuration that was never drawn has an error too, and its mean may lie far out.
        by_error = mixture(inference, node, case, free, weights if math.isnan(total) else errors[0])
        return estimated_mixture(found, by_error, is_known=not math.isnan(total))
    if not any(isinstance(target, DiscreteVariable) for target in targets):
        return _joint_posterior(inference, [nodes[target.name] for target in targets], case)
    axes = only_discrete(targets, _ALONE)
    (values,), errors, method = posteriors(inference, [axes], case)
    return (
        labelled(axes, values)
        if errors is None
        else estimated(labelled(axes, values), errors[0], method)
    )


def _joint_posterior(inference: Inference, nodes: list[Distribution], case: Case) -> JointMixture:
    free = joint_axes(inference, nodes, case)
    (weights,), errors, _ = posteriors(inference, [free], case)
    with advising():
        found = joint_mixture(inference, nodes, case, free, weights)
    if errors is None or not errors[0].any():
        return found
    by_error = joint_mixture(inference, nodes, case, free, np.nan_to_num(errors[0], nan=1))
    shifts = by_error.weights.to_numpy() @ (by_error.means - found.mean).abs()
    return replace(found, standard_error=shifts + 0 * errors[0].sum())


def marginals(
    inference: Inference, nodes: Nodes, targets: Sequence[Variable], case: Case
) -> dict[str, Posterior]:
    discrete = [target for target in targets if isinstance(target, DiscreteVariable)]
    values, errors, method = posteriors(inference, [(target,) for target in discrete], case)
    series = series_maker()
    found = {v.name: series(own, v.labels, v.name) for v, own in zip(discrete, values, strict=True)}
    for answer, error in zip(found.values(), errors or (), strict=False):
        estimated(answer, error, method)
    return {
        v.name: found[v.name] if v.name in found else posterior(inference, nodes, [v], case)
        for v in targets
    }


def posteriors(inference: Inference, groups: Sequence[Axes], case: Case) -> Posteriors:
    try:
        found = inference.posteriors(case.data, groups, case.soft)
    except TooCostlyError as error:
        if any(math.prod(axis.n_states for axis in axes) > MAX_ANSWER_CELLS for axes in groups):
            raise
        raise TooCostlyError(f"{error} {ESTIMATE_IT}") from None
    if found is None:
        raise case.impossible()
    return Posteriors(*found)


def log_probability(inference: Inference, case: Case) -> float:
    return float(inference.log_joint(case.data, (), case.soft, once=True)[0, 0])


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
    elif not any(isinstance(target, DiscreteVariable) for target in targets):
        axes = joint_axes(inference, [nodes[target.name] for target in targets], case)
    else:
        axes = only_discrete(targets, _ALONE)
    kept = [axis.name for axis in axes]
    engine, evidence = inference.prepare(
        case.data, with_observed(axes, case.data, case.soft), kept, wanted=kept
    )
    observed = tuple(np.flatnonzero(evidence.column >= 0).tolist())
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


def prior_joint(inference: Inference, axes: Axes) -> Array:
    """The joint distribution of some discrete nodes, with an axis for each."""
    names = [axis.name for axis in axes]
    log_joint = inference.log_joint(encode_case({}, {}), names, once=True)
    return np.asarray(np.exp(log_joint).reshape([axis.n_states for axis in axes]))
