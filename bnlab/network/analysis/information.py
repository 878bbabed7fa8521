"""The value of information: which node is worth observing next."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bnlab.data.variables import ContinuousVariable, DiscreteVariable, TextVariable
from bnlab.distributions.base import context_states
from bnlab.distributions.density import Density
from bnlab.errors import listing, warn
from bnlab.network.answers import GaussianMixture
from bnlab.network.evidence import (
    Case,
    Given,
    SoftEvidence,
    Targets,
    find_node,
    find_nodes,
    only_discrete,
)
from bnlab.network.inference import queries
from bnlab.progress import reporter
from bnlab.statistics.counts import information_terms
from bnlab.types import Array

if TYPE_CHECKING:
    from bnlab.network.network import Network

_STEPS = np.linspace(-8, 8, 33)  # In deviations: where each component breaks up the integral.
_MOST_BREAKS, _MOST_TARGET_BREAKS = 2000, 100
_NO_SHARE, _TINY = 1e-11, 1e-300
_DRAWS = 500_000
_POINTS, _WEIGHTS = np.polynomial.legendre.leggauss(5)


def information_values(
    network: Network, target: str, evidence: Given, candidates: Targets | None
) -> pd.Series:
    variable, case = find_node(network.variables, target), network._case(evidence)
    asked = find_nodes(network.variables, network.nodes if candidates is None else candidates)
    names = [v.name for v in asked if v.name != variable.name and v.name not in case.data.variables]
    if isinstance(variable, ContinuousVariable):
        nats = _about_a_number(network, variable.name, case, names)
    else:
        nats = _about_states(network, only_discrete([variable])[0], case, names)
    if left := [name for name in names if name not in nats]:
        warn(f"{listing(left)} is left out: a text has too many values to sum over.")
    values = np.array(list(nats.values()), float).clip(min=0)
    order = np.argsort(-values.round(13), kind="stable")
    return pd.Series(values[order], pd.Index([*nats], name="node")[order], name="nats")


def _about_states(
    network: Network, variable: DiscreteVariable, case: Case, names: Sequence[str]
) -> dict[str, float]:
    """One pass through the network for each state, and quadrature for each number."""
    inference = network.inference
    prior = np.asarray(queries.posterior(inference, network.distributions, [variable], case))
    states = np.flatnonzero(prior)
    cases = [
        replace(case, soft=[*case.soft, SoftEvidence.among(variable, [int(code)])])
        for code in states
    ]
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
        points, widths = _points_for(node, mixtures, case)
        masses = np.array([mixture.pdf(points) * widths for mixture in mixtures])
        nats[node.name] = _information(prior[states], masses).sum()
    return nats


def _about_a_number(
    network: Network, target: str, case: Case, names: Sequence[str]
) -> dict[str, float]:
    """The mean, over the target's values, of how far each value moves a node's posterior."""
    nodes = network.distributions
    names = [name for name in names if not isinstance(network.variables[name], TextVariable)]
    before, nats = (
        network.marginals(case.findings, nodes=[target, *names]),
        dict.fromkeys(names, 0.0),
    )
    if not (own := before[target]).deviation:
        return nats

    def given(value: float, asked: list[str]) -> dict[str, Any]:
        return network.marginals(case.findings | {target: value}, nodes=asked)

    left = [name for name in names if not nodes[name].is_constant]
    if _is_one_gaussian(own):
        # Between two such nodes the answer has a closed form, as the spread is the same anywhere.
        plain = [name for name in left if _is_one_gaussian(before[name])]
        for name, after in given(own.mean, plain).items():
            nats[name] = math.log(before[name].deviation / after.deviation)
        left = [name for name in left if name not in plain]
    points, widths = _points_for(nodes[target].densities[0], [own], case, _MOST_TARGET_BREAKS)
    shares, report = own.pdf(points) * widths, reporter()
    places = np.flatnonzero((shares > _NO_SHARE) & bool(left))
    for done, place in enumerate(places):
        for name, after in given(points[place], left).items():
            if isinstance(after, pd.Series):
                heights, old, steps = after.to_numpy(), before[name].to_numpy(), np.ones(1)
            else:
                at, steps = _points_for(
                    nodes[name].densities[0], [after], case, _MOST_TARGET_BREAKS
                )
                heights, old = after.pdf(at), before[name].pdf(at)
            logs = np.log(np.maximum(heights, _TINY) / np.maximum(old, _TINY))
            nats[name] += shares[place] * float((heights * steps) @ logs)
        report(f"Tried {done + 1:,} of {len(places):,} values of {target}.")
    return nats


def _is_one_gaussian(posterior: object) -> bool:
    return isinstance(posterior, GaussianMixture) and len(posterior.components) == 1


def _points_for(
    node: Density, mixtures: Sequence[Any], case: Case, most: int = _MOST_BREAKS
) -> tuple[Array, Array]:
    """Points and widths that integrate over some posteriors of a number."""
    if not node.is_gaussian_mixture:
        return _among_draws(node, most)
    parts = pd.concat([mixture.components for mixture in mixtures])
    breaks = np.unique(parts["mean"].to_numpy()[:, None] + np.outer(parts["deviation"], _STEPS))
    edges = [bound for bound in case.ranges.get(node.name, ()) if np.isfinite(bound)]
    return _quadrature(breaks, edges, most)


def _information(prior: Array, given: Array) -> Array:
    """Each outcome's term of the mutual information, from ``given[state, outcome]``."""
    return information_terms(prior[:, None] * given, prior)


@lru_cache(8)
def _among_draws(node: Density, most: int) -> tuple[Array, Array]:
    """Random values show where a density of unknown shape lies, and whether it is of counts."""
    size = max(_DRAWS, 100 * node.n_contexts)
    states = context_states(node.axes, np.arange(size) % node.n_contexts)
    draws = np.unique(node.sample(states, size, np.random.default_rng(0)))
    is_count = (draws == np.round(draws)).all() and np.ptp(draws) < size
    if not is_count:
        return _quadrature(draws, [], most)
    counts = np.arange(draws[0], draws[-1] + 1)
    return counts, np.ones(len(counts))


def _quadrature(breaks: Array, edges: Sequence[float], most: int) -> tuple[Array, Array]:
    """Gauss-Legendre points and widths, between some of the ``breaks`` and all of the ``edges``."""
    breaks = breaks[np.linspace(0, len(breaks) - 1, min(len(breaks), most)).astype(int)]
    breaks = np.union1d(breaks, edges)
    half = np.diff(breaks)[:, None] / 2
    return (breaks[:-1, None] + half * (1 + _POINTS)).ravel(), (half * _WEIGHTS).ravel()
