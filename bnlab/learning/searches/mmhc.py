"""Max-min hill climbing (Tsamardinos, Brown and Aliferis 2006): tests choose the pairs."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from bnlab import registry
from bnlab.learning.problem import SearchProblem, adjacency
from bnlab.learning.scorer import Graph
from bnlab.learning.searches.greedy import tabu
from bnlab.learning.separations import Separation
from bnlab.types import Array

_MOST_GIVEN = 3  # Larger sets cost much and show little, and the score can still drop the arc.


@registry.register("mmhc", "search", is_checked=True)
def mmhc(problem: SearchProblem) -> Graph:
    allowed = problem.allowed & (possible_neighbours(problem) | adjacency(problem.start))
    return tabu(replace(problem, allowed=allowed))


def possible_neighbours(problem: SearchProblem) -> Array:
    """``[node, node]``: the pairs that no set of either's chosen neighbours separates.

    In each round, each node chooses the one whose weakest dependence on it is strongest. All nodes
    go together, so that the tests are run in bulk and a pair that one separates is gone for both.
    """
    size = len(problem.start)
    weakest: list[dict[int, Separation]] = [{} for _ in range(size)]
    chosen: list[list[int]] = [[] for _ in range(size)]
    _test(problem, list(combinations(range(size), 2)), weakest)
    while waiting := [node for node in range(size) if weakest[node].keys() - chosen[node]]:
        claims: list[list[tuple[int, ...]]] = [[] for _ in range(_MOST_GIVEN)]
        for node in waiting:
            near = weakest[node]
            newest = min((near[other][:2], other) for other in near.keys() - chosen[node])[1]
            earlier = [other for other in chosen[node] if other in near]
            for n_earlier, alike in enumerate(claims):
                for given in ((*each, newest) for each in combinations(earlier, n_earlier)):
                    alike += [(node, other, *given) for other in near if other not in given]
            chosen[node].append(newest)
        for alike in claims:
            _test(problem, [claim for claim in alike if claim[1] in weakest[claim[0]]], weakest)
    return adjacency([tuple(near) for near in weakest])


def _test(
    problem: SearchProblem, claims: list[tuple[int, ...]], weakest: list[dict[int, Separation]]
) -> None:
    for pair, found in problem.separations(np.array(claims)).items():
        for node, other in pair, pair[::-1]:
            if found.p_value <= problem.alpha:
                weakest[node][other] = max(found, weakest[node].get(other, found))
            elif not found.is_void:
                weakest[node].pop(other, None)
