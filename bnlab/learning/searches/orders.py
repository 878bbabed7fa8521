"""The default search: anneal an order of the nodes, and count more parent sets where it leads.

Given an order, each node can take its best parents from those before it, so one move can turn
many arcs round (Teyssier and Koller 2005). Counting is what costs, so annealing runs on the parent
sets scored so far. After each round, the sets that it used most are extended and shortened by one
parent, which gives the next round more to choose from.
"""

import math

import numpy as np

from bnlab import registry
from bnlab.kernels.orders import anneal_order
from bnlab.learning.problem import SearchProblem, adjacency, parents_first
from bnlab.learning.scorer import Graph, Parents, with_parent, without_parent
from bnlab.learning.searches.greedy import hill_climb, tabu
from bnlab.types import Array

_MOST_ROUNDS = 60
_PATIENCE = 12  # Rounds with no better graph.
_SWEEPS = 60  # Moves of each node in a round.
_START_TEMPERATURES = (100.0, 10.0, 1000.0, 30.0)  # In BIC's penalty for one parameter.
_END_TEMPERATURE = 0.2
_EXPLORED_PER_NODE = 1.5  # In a round.
_KEPT_EXTENSIONS = 12


@registry.register("order-search", "search", ignores=("test",))
def order_search(problem: SearchProblem) -> Graph:
    """Never worse than tabu search, from whose graph it starts."""
    best = tabu(problem)
    known = _KnownSets(problem)
    known.explore([*enumerate(problem.required), *enumerate(best)])
    penalty = math.log(problem.data.total_weight + 2) / 2
    idle = 0
    for turn in range(_MOST_ROUNDS):
        heat = penalty * _START_TEMPERATURES[turn % len(_START_TEMPERATURES)]
        found, promising = known.anneal(best, heat, penalty * _END_TEMPERATURE)
        known.explore([*enumerate(found), *promising])
        merged = _best_of_both(problem, best, found)
        gain = problem._scorer.total(merged) - problem._scorer.total(best)
        best, idle = merged, 0 if gain > problem.tolerance else idle + 1
        if idle == _PATIENCE:
            break
    return hill_climb(problem, best)


class _KnownSets:
    """The parent sets scored so far that might be a node's best under some order."""

    def __init__(self, problem: SearchProblem) -> None:
        self._problem, size = problem, len(problem.start)
        self._families: list[tuple[int, Parents]] = []
        self._listed: set[tuple[int, Parents]] = set()
        self._explored: set[tuple[int, Parents]] = set()
        self._new_scores: list[float] = []
        self._scores, self._children = np.empty(0), np.empty(0, np.int64)
        self._members = np.empty((0, 1), np.int32)
        self._mentions = np.zeros((size + 1, size), bool)  # The last row takes the padding.

    def explore(self, families: list[tuple[int, Parents]]) -> None:
        problem, scorer = self._problem, self._problem._scorer
        families = [family for family in dict.fromkeys(families) if family not in self._explored]
        self._explored.update(families)
        scorer.prepare(family for family in families if len(family[1]) < problem.max_parents)
        for child, parents in families:
            own = scorer.family(child, parents)
            self._add(child, parents, own)
            for parent in parents:
                if parent not in problem.required[child]:
                    fewer = without_parent(parents, parent)
                    self._add(child, fewer, scorer.family(child, fewer))
            if len(parents) < problem.max_parents:
                scores = scorer.additions(child, parents)
                for parent in (-scores).argsort(kind="stable")[:_KEPT_EXTENSIONS].tolist():
                    if scores[parent] <= own + self._problem.tolerance:
                        break
                    self._add(child, with_parent(parents, parent), scores[parent])

    def anneal(
        self, start: Graph, hot: float, cold: float
    ) -> tuple[Graph, list[tuple[int, Parents]]]:
        """The graph that one cooling ends in, and the unexplored families most used on the way."""
        self._store_new()
        size, rng = len(start), self._problem.rng
        ranked = np.lexsort((-self._scores, self._children))
        temperatures = np.append(np.geomspace(hot, cold, _SWEEPS), [self._problem.tolerance] * 3)
        nodes = rng.permuted(np.tile(np.arange(size), (len(temperatures), 1)), axis=1).ravel()
        chosen, uses = np.empty(size, np.int64), np.zeros(len(ranked))
        anneal_order(
            self._members[ranked],
            self._scores[ranked],
            np.searchsorted(self._children[ranked], np.arange(size + 1)),
            self._mentions,
            nodes,
            np.repeat(temperatures, size),
            rng.random(len(nodes)),
            np.array(parents_first(start)),
            chosen,
            uses,
            np.empty((3, size), np.int64),
            np.empty(size),
        )
        used = ranked[np.argsort(-uses, kind="stable")[: np.count_nonzero(uses)]]
        families = [self._families[place] for place in used.tolist()]
        promising = [family for family in families if family not in self._explored]
        found = [self._families[place][1] for place in ranked[chosen].tolist()]
        return found, promising[: int(_EXPLORED_PER_NODE * size)]

    def _add(self, child: int, parents: Parents, score: float) -> None:
        if (family := (child, parents)) not in self._listed:
            self._listed.add(family)
            self._families.append(family)
            self._new_scores.append(score)

    def _store_new(self) -> None:
        old, new = self._members, self._families[len(self._members) :]
        if not new:
            return
        width = max(old.shape[1], *(len(parents) for _, parents in new))
        members = np.full((len(self._families), width), -1, np.int32)
        members[: len(old), : old.shape[1]] = old
        members[len(old) :] = [parents + (-1,) * (width - len(parents)) for _, parents in new]
        children: Array = np.array([child for child, _ in new])
        self._mentions[members[len(old) :], children[:, None]] = True
        self._members, self._children = members, np.append(self._children, children)
        self._scores, self._new_scores = np.append(self._scores, self._new_scores), []


def _best_of_both(problem: SearchProblem, old: Graph, new: Graph) -> Graph:
    """Take each region from the graph that scores better there.

    The regions are the strongly connected parts of the two graphs laid over each other. A cycle
    could only lie within one, so choosing for each on its own keeps the graph acyclic.
    """
    from scipy.sparse import csgraph, csr_array

    overlaid = csr_array(adjacency(old) | adjacency(new))
    regions = csgraph.connected_components(overlaid, connection="strong")[1]
    score = problem._scorer.family
    gains = [score(node, new[node]) - score(node, old[node]) for node in range(len(old))]
    is_better = np.bincount(regions, gains) > -problem.tolerance / len(old)
    return [(new if is_better[region] else old)[node] for node, region in enumerate(regions)]
