"""Searching a table with missing values, by structural EM (Friedman 1998) with drawn completions.

Each search sees a complete table, so all its scores are counted on the same rows. The missing
values are then drawn again from the graph that it found.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bnlab.data.dataset import Dataset, with_values
from bnlab.distributions.base import Distribution
from bnlab.distributions.density import connected, group_of
from bnlab.distributions.smoothing import Backoff
from bnlab.distributions.tilted import GOOD_ENOUGH_TO_LEARN
from bnlab.elimination.normalising import safe_log
from bnlab.errors import BnlabError
from bnlab.graph.spanning import maximum_spanning_forest
from bnlab.kernels.threads import blocks
from bnlab.learning.independence import textbook_g_test
from bnlab.learning.problem import SearchMethod, SearchProblem, without_softmaxes
from bnlab.learning.scorer import Graph, Parents, are_seldom_together, complete_rows, without_parent
from bnlab.learning.scoring import arc_gains, families
from bnlab.learning.separations import Separator
from bnlab.network.fitting.counting import by_experiment, fit_families
from bnlab.network.inference.exact import ExactInference

_ROUNDS = 6
_DRAWS_PER_ROUND = 2
_ROWS_AIMED_AT = 5_000  # Smaller tables are completed several times over, which steadies them.
_MOST_COPIES = 10
_DRAWS, _BLOCK_ROWS = 32, 4096
_MANY_MISSING, _MOST_NODES_FOR_PAIRS = 0.15, 200
_MOST_ROWS_FOR_WEIGHTS = 200_000


def structural_em(
    problem: SearchProblem, search: SearchMethod, quick_search: SearchMethod
) -> Graph:
    """Alternate searching and filling. Most rounds only refine, and use ``quick_search``.

    Softmax nodes are dear to score and to draw from, so only the last search adds any.
    """
    data, turn = _copies(problem.data), 0
    inner = replace(problem, _progress=lambda done, total: problem.report(turn, _ROUNDS))
    filled, graph = fill_at_random(data, problem.rng), problem.start
    if forest := _first_forest(problem):
        nodes = fit_families(data, families(forest, data, problem._forms), Backoff(1))
        filled = _refilled(data, nodes, filled, problem.rng)
    for turn in range(_ROUNDS):
        method = search if turn % 3 == 2 else quick_search
        graph = method(replace(without_softmaxes(inner), data=filled, start=graph))
        for _ in range(_DRAWS_PER_ROUND):
            nodes = fit_families(filled, families(graph, data, problem._forms), Backoff(1))
            filled = _refilled(data, nodes, filled, problem.rng)
    return search(replace(inner, data=filled, start=graph))


def _first_forest(problem: SearchProblem) -> Graph | None:
    """The clearest pairs, for the first draws. Many random values would hide every arc."""
    data, size = problem.data, len(problem.start)
    if (
        size > _MOST_NODES_FOR_PAIRS
        or np.mean(list(map(data.is_missing, problem.names))) < _MANY_MISSING
    ):
        return None
    pairs, clarity = np.transpose(np.triu_indices(size, 1)), np.full((size, size), -np.inf)
    separator = Separator(problem._tester, textbook_g_test, 1 / len(pairs))
    for (one, other), found in separator.separations(pairs, problem.report).items():
        if found.p_value * len(pairs) < 0.1:
            clarity[one, other] = clarity[other, one] = -found.tie_break
    is_open = without_softmaxes(replace(problem, allowed=problem._unbanned)).allowed
    tree = enumerate(maximum_spanning_forest(clarity).tolist())
    return [(p,) if p >= 0 and is_open[p, child] else () for child, p in tree]


def without_unsupported_arcs(problem: SearchProblem, graph: Graph) -> Graph:
    """Drop the arcs that the observed cells speak against.

    An arc shapes the draws that then seem to support it, so one that came in by chance can stay.
    """
    return [_supported(problem, child, parents) for child, parents in enumerate(graph)]


def _supported(problem: SearchProblem, child: int, parents: Parents) -> Parents:
    data = problem.data
    for parent in parents:
        is_unseen = not complete_rows(data, sorted((parent, child))).n_rows
        if is_unseen and parent not in problem.required[child]:
            parents = without_parent(parents, parent)
    while optional := [
        parent
        for parent in parents
        if parent not in problem.required[child]
        and not are_seldom_together(data, (parent, child), parents)
    ]:
        gains = arc_gains(problem.data, problem.score, child, parents, problem._forms)
        gain, weakest = min((gains[parent], parent) for parent in optional)
        if gain >= 0:
            break
        parents = without_parent(parents, weakest)
    return parents


def _copies(data: Dataset) -> Dataset:
    """Rows repeated with their weight shared out, so that no single draw weighs much."""
    per_weight = min(math.ceil(_ROWS_AIMED_AT / data.total_weight), _MOST_COPIES)
    weights = data.row_weights
    room = max(_MOST_ROWS_FOR_WEIGHTS, data.n_rows) / data.total_weight
    copies = np.ceil(weights * min(per_weight, room)).astype(np.int64)
    if copies.max() == 1:
        return data
    rows = np.repeat(np.arange(data.n_rows), copies)
    return data.take(rows).weighted((weights / copies)[rows])


def fill_at_random(data: Dataset, rng: np.random.Generator) -> Dataset:
    """Fill each missing value from its own column, which adds no dependence between columns."""
    codes, numbers = data.codes.copy(), {name: x.copy() for name, x in data.numbers.items()}
    for name, values in (dict(zip(data.column, codes, strict=True)) | numbers).items():
        empty = data.is_missing(name)
        values[empty] = 0 if empty.all() else rng.choice(values[~empty], empty.sum())
    return with_values(data, codes, numbers)


def _refilled(
    data: Dataset, nodes: Sequence[Distribution], last: Dataset, rng: np.random.Generator
) -> Dataset:
    """A node that was set says nothing of its parents, so each experiment has its own network."""
    codes, numbers = data.codes.copy(), {name: x.copy() for name, x in data.numbers.items()}
    for rows, acting in by_experiment(data, nodes):
        filled = fill_from_posterior(data.take(rows), acting, last.take(rows), rng)
        codes[:, rows] = filled.codes
        for name, values in filled.numbers.items():
            numbers[name][rows] = values
    return with_values(data, codes, numbers)


def fill_from_posterior(
    data: Dataset, nodes: Sequence[Distribution], last: Dataset, rng: np.random.Generator
) -> Dataset:
    """Draw each row's missing values jointly, given what it observes and the nodes, parents first.

    A discrete missing value is drawn given those drawn before it, with the others summed out. Where
    that is beyond exact inference, the others keep their ``last`` values, which is a Gibbs step.
    """
    inference, codes = ExactInference(nodes)._integrating(GOOD_ENOUGH_TO_LEARN), data.codes.copy()
    for column in np.flatnonzero(data.has_missing):
        name = data.discrete[column].name
        rows = np.flatnonzero(data.is_missing(name))
        known = Dataset(data.variables.values(), codes, data.numbers).take(rows)
        try:
            log_odds = inference.log_joint(known, [name], proportional=True, once=True)
        except BnlabError:
            drawn = np.where(
                known.codes == data.slots[:, None] - 1, last.codes[:, rows], known.codes
            )
            known = Dataset(data.variables.values(), drawn, last.take(rows).numbers)
            log_odds = inference.log_joint(known, [name], proportional=True, once=True)
        codes[column, rows] = (log_odds + rng.gumbel(size=log_odds.shape)).argmax(axis=1)
    states, numbers = dict(zip(data.column, codes, strict=True)), dict(data.numbers)
    if inference._softmaxes:
        data = _with_tilted_numbers(inference, with_values(data, codes, numbers), rng)
    for group in connected(inference.densities):
        numbers |= group_of(inference.densities, [node.name for node in group]).filled(
            data, states, rng
        )
    return with_values(data, codes, numbers)


def _with_tilted_numbers(
    inference: ExactInference, data: Dataset, rng: np.random.Generator
) -> Dataset:
    """The numbers that softmax nodes bear on, each row's chosen by weight among some draws."""
    numbers = {name: x.copy() for name, x in data.numbers.items()}
    for group in inference._tilted(data, (), None):
        if group.children and group.unknown:
            rows = np.flatnonzero(np.any([data.is_missing(name) for name in group.unknown], axis=0))
            for own in (rows[block] for block in blocks(len(rows), _BLOCK_ROWS)):
                drawn, shares = group.draws(data.take(own), {}, _DRAWS, rng)
                chosen = (safe_log(shares) + rng.gumbel(size=shares.shape)).argmax(axis=1)
                for name, values in drawn.items():
                    numbers[name][own] = values[np.arange(len(own)), chosen]
    return with_values(data, data.codes, numbers)
