"""The best of all graphs, by dynamic programming over subsets (Silander and Myllymäki 2006).

A set of nodes is a bit mask, and an array over all sets has the mask as its index.
"""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from bnlab import registry
from bnlab.errors import BnlabError
from bnlab.learning.problem import SearchProblem
from bnlab.learning.scorer import Graph
from bnlab.statistics.extensions import SubsetCounter
from bnlab.types import Array

MAX_EXACT_NODES = 20  # The work doubles with each one.
MAX_EXACT_ROW_VISITS = 10**11  # Subsets times distinct rows: a few minutes.
MAX_EXACT_FAMILIES = 300_000

_ADVICE = "Set max_parents lower, leave out some columns, or use the default method."


@registry.register(
    "exact",
    "search",
    ignores=("test", "start"),
    max_nodes=MAX_EXACT_NODES,
    is_optimal=True,
    is_checked=True,
)
def exact(problem: SearchProblem) -> Graph:
    size = len(problem.start)
    data = problem.data
    names = data.column.keys() - data.interventions if problem.score._is_sum_over_cells else ()
    columns = sorted(data.column[name] for name in names)
    summed = [child for child in columns if not problem.allowed[len(data.discrete) :, child].any()]
    others = [child for child in range(size) if child not in summed]
    _check_families(problem, others)
    n_members = _over_subsets(np.ones(size, np.int8), np.add)
    # best[child][nodes]: the child's best score with parents from among those nodes.
    best = dict(zip(summed, _summed_scores(problem, summed, n_members), strict=False))
    for child in others:
        problem.report(len(best), size + 1)
        best[child] = _scores_one_by_one(problem, child)
    for scores in best.values():
        for node in range(size):
            halves = scores.reshape(-1, 2, 1 << node)
            np.maximum(halves[:, 1], halves[:, 0], out=halves[:, 1])

    # Every graph has a last node, which may take its parents from all the others.
    totals, last = np.full(1 << size, -math.inf), np.zeros(1 << size, np.int8)
    totals[0] = 0.0
    for count in range(size):
        layer = np.flatnonzero(n_members == count)
        for child in reversed(range(size)):
            before = layer[layer >> child & 1 == 0]
            total, after = totals[before] + best[child][before], before | 1 << child
            better = total > totals[after] + problem.tolerance
            totals[after[better]], last[after[better]] = total[better], child

    graph: Graph = [()] * size
    remaining = (1 << size) - 1
    while remaining:
        child = int(last[remaining])
        parents = remaining = remaining ^ 1 << child
        for node in range(size):
            if best[child][parents & ~(1 << node)] >= best[child][remaining] - problem.tolerance:
                parents &= ~(1 << node)
        graph[child] = tuple(node for node in range(size) if parents >> node & 1)
    return graph


def _over_subsets(values: Array, combine: np.ufunc) -> Array:
    """The sum or the product of the values of each subset's members."""
    result = np.full(1, combine.identity, values.dtype)
    for value in values:
        result = np.concatenate([result, combine(result, value)])
    return result


def _summed_scores(
    problem: SearchProblem, children: list[int], n_members: Array
) -> Iterator[Array]:
    """For each of these children, the score of every set of parents that could be its best."""
    data, scorer, score = problem.data, problem._scorer, problem.score
    n_states, price = data.slots - 1.0, score.price(data.total_weight)
    n_cells = _over_subsets(n_states, np.multiply)
    subsets = np.arange(len(n_cells))
    options, needed = [], np.zeros(len(subsets), bool)
    for child in children:
        required = sum(1 << parent for parent in problem.required[child])
        allowed = sum(1 << parent for parent in np.flatnonzero(problem.allowed[:, child]).tolist())
        legal = (subsets & ~allowed == 0) & (subsets & required == required)
        legal &= n_members[subsets] <= problem.max_parents
        # A log-likelihood is at most 0, so prune a set whose penalty exceeds a subset's cost.
        cost = -scorer.family(child, problem.required[child])
        legal &= n_cells * (price * (n_states[child] - 1)) <= cost + problem.tolerance
        options.append(legal)
        needed |= legal
        needed[subsets[legal] | 1 << child] = True

    counter, counted = SubsetCounter(data), np.flatnonzero(needed[1:]) + 1
    if len(counted) * counter.n_distinct > MAX_EXACT_ROW_VISITS:
        raise BnlabError(
            f"Exact search would count {len(counted):,} tables over {counter.n_distinct:,} "
            f"distinct rows; the limit on their product is {MAX_EXACT_ROW_VISITS:,}. {_ADVICE}"
        )
    passes: list[tuple[Array, Array]] = []

    def sums(pseudo_counts: Array) -> Array:
        # Under most scores, a table has the same sum as a family's cells and as its contexts.
        for earlier, result in passes:
            if np.allclose(earlier, pseudo_counts, rtol=1e-12, atol=0):
                return result
        passes.append((pseudo_counts, np.zeros(len(subsets))))
        passes[-1][1][counted] = counter.sums(counted, pseudo_counts)
        return passes[-1][1]

    cells = sums(score._pseudo_counts(n_cells[counted]))
    for child, legal in zip(children, options, strict=True):
        problem.report(child, len(problem.start) + 1)
        width, parents = n_states[child], subsets[legal]
        contexts = sums(width * score._pseudo_counts(n_cells[counted] * width))
        scores = np.full(len(n_members), -math.inf)
        scores[parents] = cells[parents | 1 << child] - contexts[parents]
        scores[parents] -= n_cells[parents] * (price * (width - 1))
        scores[parents] -= n_members[parents] * scorer.arc_penalty
        if legal[0]:
            scores[0] = scorer.family(child, ())
        yield scores


def _optional_parents(problem: SearchProblem, child: int) -> tuple[list[int], int]:
    """The parents that a child is free to take, and how many of them."""
    required = problem.required[child]
    allowed = np.flatnonzero(problem.allowed[:, child]).tolist()
    optional = [node for node in allowed if node not in required]
    return optional, min(problem.max_parents - len(required), len(optional))


def _check_families(problem: SearchProblem, children: list[int]) -> None:
    count = 0
    for child in children:
        optional, room = _optional_parents(problem, child)
        count += sum(math.comb(len(optional), taken) for taken in range(room + 1))
    if count > MAX_EXACT_FAMILIES:
        raise BnlabError(
            f"Exact search would need {count:,} regressions for numeric columns, or calls of a "
            f"score function; the limit is {MAX_EXACT_FAMILIES:,}. {_ADVICE}"
        )


def _scores_one_by_one(problem: SearchProblem, child: int) -> Array:
    """The score of every legal set of parents. The largest come first, as they may be refused."""
    required = problem.required[child]
    optional, room = _optional_parents(problem, child)
    scores = np.full(1 << len(problem.start), -math.inf)
    scores[sum(1 << parent for parent in required)] = problem._scorer.family(child, required)
    for count in reversed(range(room)):
        for taken in combinations(optional[:-1], count):
            parents = tuple(sorted(required + taken))
            later = np.array([node for node in optional if not taken or node > taken[-1]])
            masks = sum(1 << parent for parent in parents) | 1 << later
            scores[masks] = problem._scorer.extended(child, parents, later)[1]
    return scores
