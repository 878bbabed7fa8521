"""The value of information: which node is worth observing next."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bnlab.data.variables import ContinuousVariable, DiscreteVariable
from bnlab.distributions.base import context_states
from bnlab.distributions.density import Density
from bnlab.errors import listing, warn
from bnlab.network.answers import Mixture
from bnlab.network.evidence import Given, SoftEvidence, Targets, find_discrete, find_nodes
from bnlab.network.inference import queries
from bnlab.statistics.counts import information_terms
from bnlab.types import Array

if TYPE_CHECKING:
    from bnlab.network.network import Network

_STEPS = np.linspace(-8, 8, 33)  # In deviations: where each component breaks up the integral.
_MOST_BREAKS = 2000
_DRAWS = 500_000
_POINTS, _WEIGHTS = np.polynomial.legendre.leggauss(5)


def information_values(
    network: Network, target: str, evidence: Given, candidates: Targets | None
) -> pd.Series:
    """One pass through the network for each state of the target, and quadrature for each number."""
    variable = find_discrete(network.variables, target)
    case = network._case(evidence)
    inference = network.inference
    prior = np.asarray(queries.posterior(inference, network.distributions, [variable], case))
    states = np.flatnonzero(prior)
    cases = [
        replace(case, soft=[*case.soft, SoftEvidence.among(variable, [int(code)])])
        for code in states
    ]
    asked = find_nodes(network.variables, network.nodes if candidates is None else candidates)
    names = [v.name for v in asked if v.name != variable.name and v.name not in case.data.variables]

    nats = {}
    if axes := [v for name in names if isinstance(v := network.variables[name], DiscreteVariable)]:
        groups = [(axis,) for axis in axes]
        given = [np.concatenate(queries.posteriors(inference, groups, c).values) for c in cases]
        starts = np.cumsum([0, *(axis.n_states for axis in axes[:-1])])
        terms = np.add.reduceat(_information(prior[states], np.array(given)), starts)
        nats = {axis.name: term for axis, term in zip(axes, terms, strict=True)}

    numeric = [node for node in inference.densities if node.name in names]
    nats |= {node.name: 0.0 for node in numeric if node.is_constant}
    for node in (n for n in numeric if n.variable_type is ContinuousVariable and not n.is_constant):
        own = [node.family.node]
        mixtures = [queries.posterior(inference, network.distributions, own, c) for c in cases]
        if node.is_gaussian_mixture:
            points, widths = _around_components(mixtures, case.ranges.get(node.name, ()))
        else:
            points, widths = _among_draws(node)
        masses = np.array([mixture.pdf(points) * widths for mixture in mixtures])
        nats[node.name] = _information(prior[states], masses).sum()
    if left := [name for name in names if name not in nats]:
        warn(f"{listing(left)} is left out: a text has too many values to sum over.")
    values = np.array(list(nats.values()), float).clip(min=0)
    order = np.argsort(-values.round(13), kind="stable")
    return pd.Series(values[order], pd.Index([*nats], name="node")[order], name="nats")


def _information(prior: Array, given: Array) -> Array:
    """Each outcome's term of the mutual information, from ``given[state, outcome]``."""
    return information_terms(prior[:, None] * given, prior)


def _around_components(mixtures: Sequence[Mixture], bounds: Sequence[float]) -> tuple[Array, Array]:
    parts = pd.concat([mixture.components for mixture in mixtures])
    breaks = np.unique(parts["mean"].to_numpy()[:, None] + np.outer(parts["deviation"], _STEPS))
    return _quadrature(breaks, [bound for bound in bounds if np.isfinite(bound)])


def _among_draws(node: Density) -> tuple[Array, Array]:
    """Random values show where a density of unknown shape lies, and whether it is of counts."""
    size = max(_DRAWS, 100 * node.n_contexts)
    states = context_states(node.axes, np.arange(size) % node.n_contexts)
    draws = np.unique(node.sample(states, size, np.random.default_rng(0)))
    is_count = (draws == np.round(draws)).all() and np.ptp(draws) < size
    if not is_count:
        return _quadrature(draws, [])
    counts = np.arange(draws[0], draws[-1] + 1)
    return counts, np.ones(len(counts))


def _quadrature(breaks: Array, edges: Sequence[float]) -> tuple[Array, Array]:
    """Gauss-Legendre points and widths, between some of the ``breaks`` and all of the ``edges``."""
    breaks = breaks[np.linspace(0, len(breaks) - 1, min(len(breaks), _MOST_BREAKS)).astype(int)]
    breaks = np.union1d(breaks, edges)
    half = np.diff(breaks)[:, None] / 2
    return (breaks[:-1, None] + half * (1 + _POINTS)).ravel(), (half * _WEIGHTS).ravel()
