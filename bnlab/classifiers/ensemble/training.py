"""Fitting the pool: draw the members, score rows that each has not seen, and weigh the terms."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bnlab.classifiers.ensemble.discrete import Draw, draw_members
from bnlab.classifiers.ensemble.fixed import FixedFitter
from bnlab.classifiers.ensemble.grid import Grid, fine_variable
from bnlab.classifiers.ensemble.pool import ROWS_PER_MEMBER, WORK_WORTH_THREADS, Pool, RandomMembers
from bnlab.data.dataset import Dataset
from bnlab.distributions.smoothing import Smoothing, proportions
from bnlab.elimination.normalising import log_sum
from bnlab.kernels.threads import in_threads
from bnlab.statistics.held_out import Instances, merge_equal_rows, sample_size
from bnlab.types import Array

# Members of a small table differ most and cost least, so it gets more of them.
_FEWEST_DRAWS, _MOST_DRAWS, _CELLS_TO_SPEND = 20, 60, 2**21

_RIDGE = 3.0
# The prior and plain naive Bayes are inside every deeper network, so their weights may be negative:
# that takes back what was counted too often. They are the first two terms.
_N_SIGNED, _LOWEST = 2, -5.0
_MOST_STEPS, _MOST_HALVINGS = 50, 20
_SETTLED = 1e-3  # Nats, over all the rows.


def fit_pool(
    data: Dataset,
    target: str,
    densities: Mapping[str, str],
    *,
    n_members: int | None,
    smoothing: Smoothing,
    random: np.random.Generator,
) -> Pool:
    """``densities`` gives the form of each text column, and of each numeric one not to be cut."""
    data, own = merge_equal_rows(data, int(random.integers(2**62)))
    node = data.discrete[data.column[target]]
    grid = _grid(data, target, densities)
    rows = replace(Instances.of(data, target), codes=grid.codes(data), slots=grid.slots)
    prior = proportions(rows.class_totals() + 1.0)
    affordable = _CELLS_TO_SPEND // max(rows.codes.size * node.n_states, 1) // 2 * 2
    n_members = n_members or int(np.clip(affordable, _FEWEST_DRAWS, _MOST_DRAWS))
    n_shares = min(-(-len(rows) // ROWS_PER_MEMBER), -(-n_members // 2))
    size = sample_size(node.n_states)
    sample, own = rows[:size], own[:size]

    def draw(job: tuple[Array, np.random.Generator]) -> Draw:
        shares, generator = job
        half = replace(sample, weights=sample.weights * shares)[np.flatnonzero(shares)]
        left_out = np.minimum(own[shares > 0], half.weights)
        return draw_members(grid, half, left_out, generator)

    halves = _halves(sample.weights, own, n_members, random)
    jobs = zip(halves, random.spawn(n_members), strict=True)
    threads = sample.codes.size > WORK_WORTH_THREADS
    draws = tuple(in_threads(draw, jobs, worthwhile=threads))
    counted = rows[: n_shares * ROWS_PER_MEMBER]
    discrete = RandomMembers(grid, counted, draws, smoothing, n_shares)
    pooled = discrete.terms(replace(sample, weights=own), prior, votes=1 - halves)

    fitter = FixedFitter(data, node, grid, sample, densities, smoothing)
    fixed = fitter.out_of_fold(data.take(slice(size)), sample, prior, threads=threads)
    terms = np.concatenate([discrete.prior_term(sample.codes, prior), pooled, fixed])
    weights = learn_weights(terms, np.log(prior), sample.classes, sample.weights)
    return Pool(node, discrete, fitter.fit(data, rows), prior, weights)


def _grid(data: Dataset, target: str, densities: Mapping[str, str]) -> Grid:
    """The columns that vary. Leaving out the others keeps them from disturbing the draws."""
    cut = [name for name in data.numbers if name not in densities]
    flagged = {v.flags for v in data.discrete if v.flags and np.ptp(data.states(v.name))}
    fine = in_threads(
        lambda name: fine_variable(name, data.numbers[name], name in flagged),
        cut,
        worthwhile=data.n_rows > WORK_WORTH_THREADS,
    )
    as_they_are = [v for v in data.discrete if v.name != target and v.flags not in cut]
    varied = [v for v in as_they_are if np.ptp(data.states(v.name))]
    fine = [v for v in fine if v.cuts or v.name in flagged]
    return Grid([*varied, *fine], [False] * len(varied) + [True] * len(fine))


def _halves(weights: Array, own: Array, count: int, random: np.random.Generator) -> Array:
    """``[draw, row]``: the share of a row's weight that chooses a draw. Pairs are complements."""
    cases = np.ceil(np.minimum(weights / own, 2**40)).astype(np.int64)
    shares = random.binomial(cases, 0.5, (-(-count // 2), len(cases))) / cases
    return np.stack([shares, 1 - shares], axis=1).reshape(-1, len(cases))[:count]


def learn_weights(terms: Array, log_prior: Array, classes: Array, row_weights: Array) -> Array:
    """Weights for ``terms[term, row, class]``, by penalised log loss.

    The loss is convex. Each Newton step solves its quadratic model under the bounds exactly.
    """
    from scipy.optimize import nnls

    n_terms, rows = len(terms), np.arange(len(classes))
    # Measured from the true class, whose own score is then zero.
    terms = (terms - terms[:, rows, classes][:, :, None]).transpose(0, 2, 1).copy()
    flat, start = terms.reshape(n_terms, -1), log_prior[:, None] - log_prior[classes]
    # Few rows cannot tell the terms apart, so the penalty pulls towards their plain mean.
    centre, lowest = np.full(n_terms, 1 / n_terms), np.zeros(n_terms)
    centre[:_N_SIGNED], lowest[:_N_SIGNED] = 0, _LOWEST

    def loss(weights: Array) -> tuple[float, Array]:
        scores = start + (weights @ flat).reshape(start.shape)
        totals = log_sum(scores, axis=0)
        penalty = _RIDGE / 2 * ((weights - centre) ** 2).sum()
        return float(row_weights @ totals + penalty), np.exp(scores - totals)

    weights = centre / 4
    reached, posterior = loss(weights)
    for _ in range(_MOST_STEPS):
        expected = np.einsum("tcr,cr->tr", terms, posterior)
        gradient = expected @ row_weights + _RIDGE * (weights - centre)
        spread = ((terms - expected[:, None]) * np.sqrt(posterior * row_weights)).reshape(
            flat.shape
        )
        sizes, axes = np.linalg.eigh(spread @ spread.T)
        sizes = np.sqrt(np.maximum(sizes, 0) + _RIDGE)
        root = sizes[:, None] * axes.T
        goal = root @ (weights - lowest) - axes.T @ gradient / sizes
        aim = lowest + nnls(root, goal, maxiter=100 * n_terms)[0]
        for _ in range(_MOST_HALVINGS):
            lower, posterior = loss(aim)
            if lower <= reached:
                break
            aim = (aim + weights) / 2
        weights, gain, reached = aim, reached - lower, lower
        if gain < _SETTLED:
            break
    return np.asarray(weights)
