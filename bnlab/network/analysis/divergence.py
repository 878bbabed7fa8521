"""How far one network's distribution is from another's."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from bnlab.distributions.base import Distribution
from bnlab.docstrings import documented
from bnlab.elimination.normalising import safe_log
from bnlab.errors import BnlabError, listing
from bnlab.network.evidence import only_discrete
from bnlab.network.inference.queries import prior_joint

if TYPE_CHECKING:
    from bnlab.network.network import Network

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
    table = np.pad(node.dense(), (0, 1))  # A state that the node lacks takes the last place.
    for place, (axis, own) in enumerate(zip(axes, node.family.discrete, strict=True)):
        codes = (own.find(state) for state in axis.states)
        table = table.take([-1 if code is None else code for code in codes], axis=place)
    joint = prior_joint(truth.inference, axes)
    return float((joint[joint > 0] * safe_log(table[joint > 0])).sum())
