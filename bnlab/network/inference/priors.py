"""What a network expects of rows, for a node whose slopes mean little without them."""

from typing import Any

import numpy as np

from bnlab.data.dataset import Dataset, code_type
from bnlab.distributions.base import Distribution
from bnlab.distributions.density import group_of
from bnlab.network.evidence import Case, encode_case
from bnlab.network.inference.base import Completions, Inference, completed
from bnlab.network.inference.queries import prior_joint
from bnlab.network.inference.sampling import forward_samples

_UNREACHED = 1e-50  # A configuration of probability zero still needs its parameters.
_SAMPLED_ROWS = 32_768


def prior_statistic(inference: Inference, node: Distribution) -> Any:
    """The statistic that one row is expected to give a Gaussian or softmax node."""
    if node.tables or _has_softmax_above(inference, node):
        return node.take_statistics(prior_rows(inference, node), [node.family])[0]
    block = group_of(inference.densities, [node.name])
    shares = prior_joint(inference, block.axes).ravel() + _UNREACHED
    contexts = np.arange(block.n_contexts)
    entries = Completions(slice(0, 1), np.zeros(1), np.zeros_like(contexts), contexts, shares)
    return block.expected_statistics(completed(encode_case({}, {}), block.axes, entries))[-1]


def prior_rows(inference: Inference, node: Any) -> Dataset:
    """A seeded sample of a family, of total weight one. A softmax node takes each state in turn."""
    above = Case.of({}, {}).bearing_on(inference.nodes, [node.name])
    (drawn,) = forward_samples(above, _SAMPLED_ROWS, np.random.default_rng(0))
    family, shares = node.family, np.ones((1, _SAMPLED_ROWS))
    if node.tables:
        shares = np.exp(node.log_probabilities(drawn, _SAMPLED_ROWS))
    columns = {name: np.tile(drawn[name], len(shares)) for name in family.names}
    if node.tables:
        columns[node.name] = np.arange(len(shares)).repeat(_SAMPLED_ROWS)
    codes = np.array(
        [columns.pop(axis.name) for axis in family.discrete], code_type(family.discrete)
    )
    variables, weights = (*family.parents, family.node), shares.ravel() / _SAMPLED_ROWS
    return Dataset(variables, codes.reshape(-1, len(weights)), columns, weights=weights)


def _has_softmax_above(inference: Inference, node: Distribution) -> bool:
    """Then the numbers above it need not be Gaussian, given their discrete parents."""
    above = Case.of({}, {}).bearing_on(inference.nodes, [node.name])
    return any(other.tables and other.inputs for other in above) and bool(node.inputs)
