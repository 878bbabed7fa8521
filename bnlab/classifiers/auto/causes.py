"""The class as a child of all the attributes, with a teacher's posteriors for its table.

No mixture of a few products follows a rule such as "weight times distance". Where the attributes
have few configurations a table does, and the attributes can then have a network of their own.
"""

import math
from collections.abc import Mapping
from functools import reduce

import numpy as np
from scipy.special import softmax

from bnlab.classifiers.auto.cells import Cells
from bnlab.distributions.base import Distribution
from bnlab.distributions.tables import DenseTable
from bnlab.graph.dag import DAG
from bnlab.learning.structure import search_dataset
from bnlab.network.network import Network
from bnlab.statistics.families import Family
from bnlab.types import Array

_MOST_CELLS, _CELLS_A_ROW = 2**17, 10
_LARGEST_GAP = 0.03  # On average, between a state's probability in a class and its frequency.


def as_causes(cells: Cells, scores: Mapping[str, Array], intercepts: Array) -> list[Distribution]:
    """No nodes if the table would be too large, the network untrue, or a given prior lost."""
    fold, names = cells.fold, cells.names
    if names != fold.attributes("table") or cells.counted or fold.whole.class_prior is not None:
        return []
    axes = tuple(fold.rows.discrete[fold.rows.column[name]] for name in names)
    size = math.prod(axis.n_states for axis in axes) * cells.n_classes
    if size > min(_MOST_CELLS, _CELLS_A_ROW * cells.n_real):
        return []
    summed = reduce(lambda total, name: total[..., None, :] + scores[name], names, intercepts)
    table = softmax(summed, axis=-1).reshape(*summed.shape[:-1], cells.n_classes, -1).sum(axis=-1)
    found = search_dataset(
        fold.rows.without(fold.rows.variables.keys() - names).weighted(fold.weights),
        method="hc",
        score="bic",
    )
    graph = DAG({**{name: found.parents(name) for name in names}, fold.classes.name: []})
    (causes,) = fold.training.networks([graph])
    nodes = [causes.distributions[name] for name in names]
    nodes.append(DenseTable(Family(fold.classes, axes, "table"), table))
    network, gaps = Network(nodes), []
    for label, frequencies in zip(fold.classes.states, cells.frequencies.T, strict=True):
        marginals = network.marginals({fold.classes.name: label})
        gap = np.abs(np.concatenate([marginals[name] for name in names]) - frequencies)
        gaps.append(np.maximum.reduceat(gap, cells.parts[0].starts).mean())
    return nodes if np.dot(gaps, fold.class_shares) <= _LARGEST_GAP else []
