"""How far one network's distribution is from another's."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from bnlab.data.dataset import Dataset
from bnlab.distributions.base import Distribution
from bnlab.distributions.noisy import NoisyMaxNode
from bnlab.docstrings import documented
from bnlab.elimination.normalising import safe_log
from bnlab.errors import BnlabError, listing
from bnlab.network.evidence import only_discrete
from bnlab.network.inference.exact import ExactInference
from bnlab.network.inference.queries import prior_joint
from bnlab.statistics.counts import Axes
from bnlab.types import Array

if TYPE_CHECKING:
    from bnlab.network.network import Network

_SMALL_FAMILY = 2**12  # cells
_ADVICE = (
    "kl_divergence is exact for discrete networks. To estimate it, sample rows from the truth and "
    "average the difference of the two networks' log_likelihood."
)


@documented
def kl_divergence(truth: Network, model: Network) -> float:
    """Compute the exact Kullback-Leibler divergence of one discrete network from another.

    Parameters
    ----------
    truth : Network
        The distribution that the expectation is over.
    model : Network
        The approximation. Nodes and states are matched by name.

    Returns
    -------
    float
        In nats. It is infinite if the model rules out what can happen.
    """
    if odd := sorted(set(truth.nodes).symmetric_difference(model.nodes)):
        raise BnlabError(f"Only one of the two networks has the node(s) {listing(odd)}.")
    only_discrete([*truth.variables.values(), *model.variables.values()], _ADVICE)
    ours, theirs = (
        math.fsum(_expected_log(truth, node) for node in network.distributions.values())
        for network in (truth, model)
    )
    return max(ours - theirs, 0.0)


def _expected_log(truth: Network, node: Distribution) -> float:
    axes = only_discrete(truth.variables[name] for name in node.family.names)
    if isinstance(node, NoisyMaxNode) and math.prod(a.n_states for a in axes) > _SMALL_FAMILY:
        return _expected_log_of_noisy(truth, node, axes)
    table = _in_states_of(axes, node.family.discrete, node.dense())
    return _weighted_log(prior_joint(truth.inference, axes), table)


def _in_states_of(axes: Axes, own_axes: Axes, table: Array) -> Array:
    """A table whose first axes have the truth's states. One that the model lacks gets zeros."""
    table = np.pad(table, (0, 1))[
        (*[slice(None)] * len(axes), *[slice(-1)] * (table.ndim - len(axes)))
    ]
    for place, (axis, own) in enumerate(zip(axes, own_axes, strict=True)):
        codes = (own.find(state) for state in axis.states)
        table = table.take([-1 if code is None else code for code in codes], axis=place)
    return table


def _weighted_log(joint: Array, table: Array) -> float:
    return float((joint[joint > 0] * safe_log(table[joint > 0])).sum())


def _expected_log_of_noisy(truth: Network, node: NoisyMaxNode, axes: Axes) -> float:
    """With no full table. A level's chance is A(1 - z), where A and z are products over the causes.

    A is the chance of that level at most. log(1 - z) is minus the sum of z^k / k, and the
    expectation of each power is a query with a likelihood for each cause.
    """
    (*causes, child), (links, leak) = axes, node.chances
    reducer = truth.inference.reducer
    ancestors = reducer.ancestors(truth.inference.scope(node.family.names))
    inference = ExactInference([reducer.nodes[variable] for variable in ancestors])
    parts: list[tuple[Axes, Array]] = [((child,), _in_states_of((child,), (node.node,), leak))]
    for cause, own, link in zip(causes, node.axes, links, strict=True):
        parts.append(((cause, child), _in_states_of((cause, child), (own, node.node), link)))
    total = math.fsum(_weighted_log(prior_joint(inference, on), part[..., 2]) for on, part in parts)

    powers, weights = _series()
    likelihoods = []
    for on, part in parts:
        ratios = np.divide(
            part[..., 0], part[..., 2], np.zeros(part.shape[:-1]), where=part[..., 2] > 0
        )
        likelihoods.append(_Powers(on, safe_log(ratios.reshape(-1, 1) ** powers)))
    rows = Dataset([], np.empty((0, len(powers)), np.uint8))
    *moments, never = np.exp(inference.log_joint(rows, (), likelihoods)[:, 0])
    return -math.inf if never else total - float(weights @ moments)


@cache
def _series() -> tuple[Array, Array]:
    """Powers k and weights w for which the sum of w z^k is -log(1 - z), and last the power ∞.

    The first terms are the series' own. They fade into an integral over k, which stands for the
    rest to eleven digits and needs few points.
    """
    from scipy.special import ndtr

    step = 0.08
    whole, spread = np.arange(1.0, 29), np.exp(np.arange(0, 41, step))
    weights = np.concatenate([ndtr((14 - whole) / 1.8) / whole, ndtr((spread - 14) / 1.8) * step])
    return np.concatenate([whole, spread, [np.inf]]), weights


@dataclass(frozen=True, eq=False)
class _Powers:
    """A likelihood with a row for each power."""

    axes: Axes
    logs: Array  # [configuration, power]

    @property
    def n_contexts(self) -> int:
        return len(self.logs)

    def add_log_likelihood(self, data: Dataset, rows: slice, total: Array) -> None:
        total += self.logs[:, rows]
