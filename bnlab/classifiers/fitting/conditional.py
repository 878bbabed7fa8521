"""Parameters that make the class likely given the attributes: ELR (Greiner and Zhou 2002).

log P(class | row) is log P(class, row) − log P(row). Each term's gradient follows from the
statistics that EM would expect, so the graph may be any, and missing values and hidden nodes are
summed out.
"""

from collections.abc import Callable, Sequence

import numpy as np

from bnlab.classifiers.fitting.log_linear import minimise_with_ridge
from bnlab.classifiers.training import Training
from bnlab.data.dataset import Dataset, with_empty_columns
from bnlab.distributions.base import Distribution
from bnlab.distributions.tables import DenseTable
from bnlab.errors import listing, warn
from bnlab.graph.dag import DAG
from bnlab.graph.spanning import TIE_DECIMALS
from bnlab.kernels.threads import one_blas_thread
from bnlab.network.fitting.expectation import expect, lacks_a_parent
from bnlab.network.network import Network
from bnlab.statistics.held_out import held_out, merge_equal_rows
from bnlab.types import Array

# How far a coordinate may be expected to move from where counting put it.
SPREADS = 0.03, 0.1, 0.3, 1.0, 3.0

_MOST_STEPS, _SETTLED = 200, 1e-5
_FOLDS, _ENOUGH_HELD_ROWS, _STEPS_TO_JUDGE, _SETTLED_TO_JUDGE = 4, 1000, 25, 1e-3

Count = Callable[[Training, Sequence[DAG]], Sequence[Network]]


def fit_conditionally(
    training: Training, graphs: Sequence[DAG], networks: Sequence[Network], count: Count
) -> tuple[Network, ...]:
    """The networks that ``count`` gave for the graphs, moved to predict the class."""
    rows, _ = merge_equal_rows(training.encoded)
    nodes = (node for network in networks for node in network.distributions.values())
    if fixed := dict.fromkeys(node.name for node in nodes if not len(node.support)):
        warn(
            f"parameters='conditional' leaves {listing(fixed)} as counted, since that kind of "
            "node has no gradient. Gaussians, intervals and multinomial or Bernoulli text have."
        )
    with one_blas_thread():
        spread = best_spread(training, graphs[0], count)
        return tuple(_fit(training, network, rows, spread) for network in networks)


def best_spread(training: Training, graph: DAG, count: Count) -> float:
    """The one that best predicts held-out rows, when the others are counted and fitted."""
    rows, case_weights = merge_equal_rows(training.encoded)
    losses, target = np.zeros(len(SPREADS)), training.target
    for kept, held, weights in held_out(rows, case_weights, target, _FOLDS, _ENOUGH_HELD_ROWS):
        nodes = count(training._part(kept), [graph])[0].inference.nodes
        loss = ConditionalLoss(nodes, kept, target)
        held_loss = ConditionalLoss(nodes, held.weighted(weights[0]), target)
        step = np.zeros(len(loss.support))
        for place, spread in enumerate(SPREADS):
            step, _ = minimise_with_ridge(
                loss, step, np.array(spread), loss.support, _STEPS_TO_JUDGE, _SETTLED_TO_JUDGE
            )
            losses[place] += held_loss(step)[0]
    return SPREADS[int(losses.round(TIE_DECIMALS).argmin())]


def _fit(training: Training, network: Network, rows: Dataset, spread: float) -> Network:
    nodes = {node.name: node for node in network.inference.nodes}
    root, given = nodes[training.target], {}
    if training.class_prior is not None and not root.axes:
        # The other nodes would undo a given prior, so they are fitted beside the counted one.
        counted = root.estimate(root.family, root.statistic, training.smoothing)
        nodes[root.name], given = DenseTable(root.family, counted.dense()), {root.name: root}
    loss = ConditionalLoss(list(nodes.values()), rows, training.target)
    start = np.zeros(len(loss.support))
    step, settled = minimise_with_ridge(
        loss, start, np.array(spread), loss.support, _MOST_STEPS, _SETTLED
    )
    if not settled:
        warn(f"The conditional likelihood was still rising, slowly, after {_MOST_STEPS} steps.")
    fitted = {node.name: node for node, _ in loss.shifted(step)} | given
    return Network(fitted[name] for name in network.nodes)


class ConditionalLoss:
    """−Σ log P(class | row) and its gradient, as a function of a step away from some nodes."""

    def __init__(self, nodes: Sequence[Distribution], rows: Dataset, target: str) -> None:
        """``nodes`` come parents first."""
        supports = [node.support for node in nodes]
        self.support, self._ends = np.concatenate(supports), np.cumsum(list(map(len, supports)))
        self._nodes = nodes
        rows = rows.without(rows.variables.keys() - {node.name for node in nodes})
        hidden = [node.family.node for node in nodes if node.name not in rows.variables]
        classes = rows.variables[target]
        self._parts = [
            (sign, with_empty_columns(part.without([v.name for v in unseen]), unseen))
            for part in _by_missing_parents(rows, nodes)
            for sign, unseen in ((-1, hidden), (1, [*hidden, classes]))
        ]

    def shifted(self, step: Array) -> list[tuple[Distribution, Callable[..., Array] | None]]:
        """Each node after its part of the step, with its gradient if it has one."""
        parts = zip(self._nodes, np.split(step, self._ends[:-1]), strict=True)
        return [node.shifted(part) if len(part) else (node, None) for node, part in parts]

    def __call__(self, step: Array) -> tuple[float, Array]:
        shifted, value, gradient = self.shifted(step), 0.0, np.zeros(len(step))
        for sign, rows in self._parts:
            expected = expect([node for node, _ in shifted], rows)
            # A row that an unsmoothed zero rules out stays so, and has no gradient.
            log_evidence = np.where(expected.log_evidence > -np.inf, expected.log_evidence, 0)
            value += sign * float(
                np.sum(log_evidence * (1 if rows.weights is None else rows.weights))
            )
            parts = [of(expected.statistics[node.name]) for node, of in shifted if of]
            gradient += sign * np.concatenate([[], *parts])
        return value, gradient


def _by_missing_parents(rows: Dataset, nodes: Sequence[Distribution]) -> list[Dataset]:
    """The rows that need nothing but look-ups, apart from those that need elimination."""
    costly = lacks_a_parent(rows, nodes)
    return [rows.take(np.flatnonzero(part)) for part in (~costly, costly) if part.any()]
