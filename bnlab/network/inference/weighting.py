"""Likelihood weighting (Fung and Chang 1989): for queries too wide to answer exactly."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from bnlab.checks import check_whole, generator
from bnlab.data.dataset import Dataset, code_type
from bnlab.data.variables import ContinuousVariable, Variable
from bnlab.distributions.base import Distribution
from bnlab.elimination.normalising import normalise
from bnlab.errors import BnlabError
from bnlab.kernels.threads import blocks
from bnlab.network.answers import Estimate, labelled
from bnlab.network.evidence import Case, only_discrete
from bnlab.network.inference.sampling import Drawn
from bnlab.types import Array, RandomState

MAX_SAMPLES = 50_000_000
MAX_ANSWER_CELLS = 10_000_000

_FEWEST_EFFECTIVE = 20
_BLOCK_ROWS = 32_768


def likelihood_weighting(
    nodes: Sequence[Distribution],
    targets: Sequence[Variable],
    case: Case,
    n_samples: int,
    random_state: RandomState,
) -> Estimate:
    """Hold the evidence, draw the rest, and weigh each sample by how well it explains that."""
    check_whole("The number of samples", n_samples, 1, MAX_SAMPLES)
    is_numeric = len(targets) == 1 and isinstance(targets[0], ContinuousVariable)
    axes = () if is_numeric else only_discrete(targets)
    shape = [axis.n_states for axis in axes]
    if math.prod(shape) > MAX_ANSWER_CELLS:
        raise BnlabError(
            f"The answer would have {math.prod(shape):,} cells; the limit is "
            f"{MAX_ANSWER_CELLS:,}. Ask about fewer nodes at once."
        )
    outcomes, log_weights = [], []
    needed = case.bearing_on(nodes, [target.name for target in targets])
    for drawn, log_weight in _weighted_samples(needed, case, n_samples, generator(random_state)):
        columns = [drawn[target.name] for target in targets]
        outcomes.append(columns[0] if is_numeric else np.ravel_multi_index(columns, shape))
        log_weights.append(log_weight)

    outcome, weights = np.concatenate(outcomes), np.concatenate(log_weights)
    if len(normalise(weights[None])):
        raise BnlabError(
            f"None of the {n_samples:,} samples fits the evidence. It is impossible, or so rare "
            "that it needs more samples."
        )
    effective = 1 / float((weights**2).sum())
    if effective < min(_FEWEST_EFFECTIVE, n_samples / 10):
        raise BnlabError(
            f"The evidence is so unlikely that the {n_samples:,} samples count as only "
            f"{effective:.1f}, which is too few for an estimate or its error. Take more samples."
        )
    if is_numeric:
        return Estimate(*_moments(targets[0].name, outcome, weights), effective, n_samples)
    shares = np.bincount(outcome, weights, math.prod(shape))
    squares = np.bincount(outcome, weights**2, len(shares))
    # The delta method: the sum of (weight × (indicator − share))². A state may have been missed
    # by chance, so it allows for one more sample, as heavy as any, that goes against the estimate.
    variance = squares * (1 - shares) ** 2 + (squares.sum() - squares) * shares**2
    variance += (weights.max() * np.maximum(shares, 1 - shares)) ** 2
    is_observed = all(target.name in case.data.variables for target in targets)
    errors = np.sqrt(variance) * (not is_observed)
    return Estimate(labelled(axes, shares), labelled(axes, errors), effective, n_samples)


def _weighted_samples(
    nodes: Sequence[Distribution], case: Case, n_samples: int, rng: np.random.Generator
) -> Iterator[tuple[Drawn, Array]]:
    """Blocks of samples, with their log weights.

    A rare cause may explain the evidence far better than all that is usually drawn. So each
    discrete ancestor of the evidence is now and then drawn uniformly, and weighted down for that
    (Hesterberg's defensive mixture, 1995). About every other sample has such a node.
    """
    observed = case.data
    held = {name: observed.states(name)[0] for name in observed.column}
    held |= {name: values[0] for name, values in observed.numbers.items()}
    causes = {n.name for n in case.bearing_on(nodes) if n.tables and n.name not in held}
    for block in blocks(n_samples, _BLOCK_ROWS):
        size, drawn = block.stop - block.start, Drawn()
        log_weight = np.zeros(size)
        for node in nodes:
            if node.name in observed.variables:
                drawn[node.name] = np.full(size, held.get(node.name))
                log_weight += node.log_likelihood(observed, drawn, size)
                continue
            drawn[node.name] = node.sample(drawn, size, rng)
            if node.name in causes:
                log_weight += _explore(node, drawn, 1 / (2 * len(causes)), rng)
        for soft in case.soft:
            log_weight += soft.log_values[drawn[soft.axes[0].name]]
        for name, (low, high) in case.ranges.items():
            log_weight[(drawn[name] < low) | (drawn[name] > high)] = -math.inf
        yield drawn, log_weight


def _explore(node: Distribution, drawn: Drawn, share: float, rng: np.random.Generator) -> Array:
    """Draw a share of a node's states again, uniformly. Gives the log weights that undo this."""
    variable, states = node.family.discrete[-1], drawn[node.name]
    redrawn = np.flatnonzero(rng.random(len(states)) < share)
    states[redrawn] = rng.integers(variable.n_states, size=len(redrawn))
    logs, counts = np.empty(len(states)), np.bincount(states)
    order = states.astype(code_type([variable])).argsort(kind="stable")  # By radix.
    for state, rows in enumerate(np.split(order, counts.cumsum()[:-1])):
        if len(rows):
            parents = {axis.name: drawn[axis.name][rows] for axis in node.axes}
            own = Dataset([variable], np.array([[state]], code_type([variable])))
            logs[rows] = node.log_likelihood(own, parents, len(rows))
    return np.asarray(logs - np.log((1 - share) * np.exp(logs) + share / variable.n_states))


def _moments(name: str, values: Array, weights: Array) -> tuple[pd.Series, pd.Series]:
    mean = values[0] + (weights * (values - values[0])).sum()
    squares = (values - mean) ** 2
    variance = (weights * squares).sum()
    # As for a state, each error allows for one more heavy sample, here two deviations out.
    unseen = 4 * variance * weights.max() ** 2
    of_mean = math.sqrt((weights**2 * squares).sum() + unseen)
    of_variance = math.sqrt(((weights * (squares - variance)) ** 2).sum() + 4 * variance * unseen)
    errors = [of_mean, of_variance / (2 * math.sqrt(variance) or 1)]
    labels = pd.Index(["mean", "deviation"], name=name)
    return pd.Series([mean, math.sqrt(variance)], labels, name=name), pd.Series(errors, labels)
