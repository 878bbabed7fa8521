"""The default search: anneal an order of the nodes, and count more parent sets where it leads.

Given an order, each node can take its best parents from those before it, so one move can turn
many arcs round (Teyssier and Koller 2005). Counting is what costs, so annealing runs on the parent
sets scored so far. After each round, the sets that it used most are extended and shortened by one
parent, which gives the next round more to choose from. Regressions cost far less than counts, so
a table of Gaussian nodes is refitted at every step instead.
"""

import math
from dataclasses import replace

import numpy as np

from bnlab import registry
from bnlab.kernels.orders import anneal_order
from bnlab.learning.bayesian_scores import SparseBIC, SparseDirichlet
from bnlab.learning.problem import SearchProblem, adjacency, parents_first, without_softmaxes
from bnlab.learning.scorer import Graph, Parents, with_parent, without_parent
from bnlab.learning.searches.gaussian_orders import GaussianAnnealer, is_gaussian
from bnlab.learning.searches.greedy import hill_climb, tabu
from bnlab.types import Array

_SWEEPS = 60  # Moves of each node in a round.
_START_TEMPERATURES = (100.0, 10.0, 1000.0, 30.0)  # In BIC's penalty for one parameter.
_END_TEMPERATURE = 0.2
_EXPLORED_PER_NODE = 1.5  # In a round.
_KEPT_EXTENSIONS = 12


@registry.register(
    "order-search", "search", ignores=("test",), is_checked=True, default_score="sparse-bd"
)
def order_search(problem: SearchProblem) -> Graph:
    """A softmax family costs a hundred tables, so those are tried last, from the best without."""
    if (plain := without_softmaxes(problem)) is problem:
        return _annealed(problem)
    best = _annealed(plain)
    # A number that acts on a category is mostly joined to it already, the other way round.
    joined = adjacency(best) | adjacency(best).T
    turned = tabu(replace(problem, allowed=plain.allowed | (problem.allowed & joined), start=best))
    return hill_climb(problem, turned)


def _annealed(problem: SearchProblem) -> Graph:
    annealer = GaussianAnnealer(problem) if is_gaussian(problem) else _KnownSets(problem)
    best, idle = annealer.first(), 0
    for turn in range(annealer.most_rounds):
        found = annealer.anneal(best, turn)
        gains = [
            annealer.family(n, found[n]) - annealer.family(n, old) for n, old in enumerate(best)
        ]
        best, gain = _best_of_both(best, found, gains, problem.tolerance)
        idle = 0 if gain > problem.tolerance else idle + 1
        problem.report(turn + 1, min(turn + 1 + annealer.patience - idle, annealer.most_rounds))
        if idle == annealer.patience:
            break
    return annealer.last(best)


class _KnownSets:
    """The parent sets scored so far that might be a node's best under some order."""

    most_rounds, patience = 60, 12  # The second counts rounds with no better graph.

    def __init__(self, problem: SearchProblem) -> None:
        self._problem, size = problem, len(problem.start)
        self._families: list[tuple[int, Parents]] = []
        self._listed: set[tuple[int, Parents]] = set()
        self._explored: set[tuple[int, Parents]] = set()
        self._new_scores: list[float] = []
        self._scores, self._children = np.empty(0), np.empty(0, np.int64)
        self._members = np.empty((0, 1), np.int32)
        self._mentions = np.zeros((size + 1, size), bool)  # The last row takes the padding.

    def first(self) -> Graph:
        """Tabu search's graph. That is misled by a score which tells equivalent graphs apart."""
        problem = self._problem
        is_uneven = isinstance(problem.score, SparseDirichlet)
        graph = tabu(replace(problem, score=SparseBIC()) if is_uneven else problem)
        self._explore([*enumerate(self._problem.required), *enumerate(graph)])
        return graph

    def family(self, child: int, parents: Parents) -> float:
        return self._problem._scorer.family(child, parents)

    def last(self, best: Graph) -> Graph:
        return hill_climb(self._problem, best)

    def _explore(self, families: list[tuple[int, Parents]]) -> None:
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

    def anneal(self, start: Graph, turn: int) -> Graph:
        """Cool once. Then explore the graph that it ends in, and the families most used."""
        penalty = math.log(self._problem.data.total_weight + 2) / 2
        hot = penalty * _START_TEMPERATURES[turn % len(_START_TEMPERATURES)]
        cold = penalty * _END_TEMPERATURE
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
        self._explore([*enumerate(found), *promising[: int(_EXPLORED_PER_NODE * size)]])
        return found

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


def _best_of_both(
    old: Graph, new: Graph, gains: list[float], tolerance: float
) -> tuple[Graph, float]:
    """Take each region from the graph that scores better there, and say what that gains.

    The regions are the strongly connected parts of the two graphs laid over each other. A cycle
    could only lie within one, so choosing for each on its own keeps the graph acyclic.
    """
    if abs(math.fsum(gains)) <= tolerance:
        return new, 0.0  # Most likely an equivalent graph.
    from scipy.sparse import csgraph, csr_array

    overlaid = csr_array(adjacency(old) | adjacency(new))
    regions = csgraph.connected_components(overlaid, connection="strong")[1]
    by_region = np.bincount(regions, gains)
    is_better = by_region > -tolerance / len(old)
    merged = [(new if is_better[region] else old)[node] for node, region in enumerate(regions)]
    return merged, float(by_region @ is_better)
