"""The value of information: which node is worth observing next."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from bnlab.data.variables import ContinuousVariable, DiscreteVariable, TextVariable
from bnlab.distributions.base import Distribution, context_states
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


class _Effort(NamedTuple):
    steps: int  # Where each component breaks up the integral, over sixteen deviations.
    most_breaks: int
    nats: float  # The change in one panel that is small enough.


_FINE, _COARSE = _Effort(33, 2000, 1e-9), _Effort(9, 24, 2e-5)
_MOST_HALVINGS = 24
_NO_SHARE, _TINY = 1e-9, 1e-300
_DRAWS = 500_000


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
        terms_at = partial(_information_at, prior[states], mixtures)
        nats[node.name] = float(_integral(terms_at, node, mixtures, case, _FINE)[0])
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
    report, tried = reporter(), count(1)

    def terms_at(values: Array) -> Array:
        terms = np.tile(own.pdf(values), (len(left), 1))
        for place in np.flatnonzero(terms[0] * own.deviation > _NO_SHARE):
            for row, (name, after) in zip(terms, given(values[place], left).items(), strict=True):
                row[place] *= _divergence(nodes[name], after, before[name], case)
            report(f"Tried {next(tried):,} values of {target}.")
        return np.asarray(terms)

    if left:
        found = _integral(terms_at, nodes[target].densities[0], [own], case, _COARSE)
        nats |= zip(left, found.tolist(), strict=True)
    return nats


def _divergence(node: Distribution, after: Any, before: Any, case: Case) -> float:
    def terms(new: Array, old: Array) -> Array:
        return np.asarray(new * np.log(np.maximum(new, _TINY) / np.maximum(old, _TINY)))

    if isinstance(after, pd.Series):
        return float(terms(after.to_numpy(), before.to_numpy()).sum())
    (density,) = node.densities
    found = _integral(
        lambda x: terms(after.pdf(x), before.pdf(x))[None], density, [after], case, _COARSE
    )
    return float(found[0])


def _is_one_gaussian(posterior: object) -> bool:
    return isinstance(posterior, GaussianMixture) and len(posterior.components) == 1


def _information_at(prior: Array, mixtures: Sequence[Any], values: Array) -> Array:
    return _information(prior, np.array([mixture.pdf(values) for mixture in mixtures]))[None]


def _integral(
    terms_at: Callable[[Array], Array],
    node: Density,
    mixtures: Sequence[Any],
    case: Case,
    effort: _Effort,
) -> Array:
    """Of each row of ``terms_at(values)``, over where some posteriors of a number lie."""
    if node.is_gaussian_mixture:
        parts, steps = (
            pd.concat([own.components for own in mixtures]),
            np.linspace(-8, 8, effort.steps),
        )
        breaks = np.unique(parts["mean"].to_numpy()[:, None] + np.outer(parts["deviation"], steps))
    else:
        breaks, is_count = _draws_of(node)
        if is_count:
            return np.asarray(terms_at(np.arange(breaks[0], breaks[-1] + 1)).sum(axis=1))
    chosen = np.linspace(0, len(breaks) - 1, min(len(breaks), effort.most_breaks)).astype(int)
    breaks = breaks[chosen].clip(*case.ranges.get(node.name, (-np.inf, np.inf)))
    return _by_simpson(terms_at, np.unique(breaks), effort.nats)


def _by_simpson(terms_at: Callable[[Array], Array], breaks: Array, nats: float) -> Array:
    """Halve each panel until that changes little. Its ends count, so no step can hide."""
    low, width, at_breaks = breaks[:-1], np.diff(breaks), terms_at(breaks)
    first, middle, last = at_breaks[:, :-1], terms_at(low + width / 2), at_breaks[:, 1:]
    total = np.zeros(len(first))
    for depth in range(_MOST_HALVINGS):
        early, late = np.hsplit(terms_at(np.r_[low + width / 4, low + 3 * width / 4]), 2)
        fine = (first + 4 * (early + late) + 2 * middle + last) * width / 12
        change = fine - (first + 4 * middle + last) * width / 6
        is_open = (np.abs(change).max(axis=0) > nats) & (depth < _MOST_HALVINGS - 1)
        total += (fine + change / 15)[:, ~is_open].sum(axis=1)
        if not is_open.any():
            break
        both = np.tile(is_open, 2)
        low, width = np.r_[low, low + width / 2][both], np.tile(width / 2, 2)[both]
        first, middle, last = (
            np.hstack(pair)[:, both] for pair in ((first, middle), (early, late), (middle, last))
        )
    return total


def _information(prior: Array, given: Array) -> Array:
    """Each outcome's term of the mutual information, from ``given[state, outcome]``."""
    return information_terms(prior[:, None] * given, prior)


@lru_cache(8)
def _draws_of(node: Density) -> tuple[Array, bool]:
    """Random values show where a density of unknown shape lies, and whether it is of counts."""
    size = max(_DRAWS, 100 * node.n_contexts)
    states = context_states(node.axes, np.arange(size) % node.n_contexts)
    draws = np.unique(node.sample(states, size, np.random.default_rng(0)))
    return draws, bool((draws == np.round(draws)).all() and np.ptp(draws) < size)
