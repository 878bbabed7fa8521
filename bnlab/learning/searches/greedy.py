"""Searches that change one arc at a time."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnlab import registry
from bnlab.learning.problem import SearchProblem, adjacency, parents_first
from bnlab.learning.scorer import Graph, Parents, with_parent, without_parent
from bnlab.types import Array

TABU_PATIENCE = 100


def hill_climb(problem: SearchProblem, start: Graph | None = None) -> Graph:
    """Add, remove or reverse the arc that gains most, until none gains."""
    around, n_moves = Neighbourhood(problem, start or problem.start), 0
    while (move := next(around.moves(), None)) and move.gain > problem.tolerance:
        around.make(move)
        n_moves += 1
        problem.report(n_moves, n_moves + len(around.graph))  # The end is not known.
    return around.graph


@registry.register("hill-climb", "search", ignores=("test",), is_checked=True)
def hill_climb_search(problem: SearchProblem) -> Graph:
    """Climb freely first, and keep that graph if it has no forbidden arc.

    Hill climbing often passes through an arc that it later drops, so a ban could stop it early.
    """
    if (problem.allowed != problem._unbanned).any():
        free = hill_climb(replace(problem, allowed=problem._unbanned))
        if problem.allowed[adjacency(free)].all():
            return free
    return hill_climb(problem)


@registry.register("tabu", "search", ignores=("test",), is_checked=True)
def tabu(problem: SearchProblem) -> Graph:
    """Climb, then go on by the best move to a graph not yet visited, even if it loses.

    Stops after `TABU_PATIENCE` moves with no new best (Glover 1989; Bouckaert 1995).
    """
    best = hill_climb(problem)
    around, visited = Neighbourhood(problem, best), {tuple(best)}
    above_best, idle = 0.0, 0
    while idle < TABU_PATIENCE:
        for move in around.moves():
            reached = tuple(move.families.get(*family) for family in enumerate(around.graph))
            if reached not in visited:
                break
        else:
            break
        visited.add(reached)
        problem.report(idle, TABU_PATIENCE)
        around.make(move)
        above_best, idle = above_best + move.gain, idle + 1
        if above_best > problem.tolerance:
            best, above_best, idle = list(reached), 0.0, 0
    return best


class Move(NamedTuple):
    gain: float
    families: dict[int, Parents]  # The new parents of the one or two nodes that change.


class Neighbourhood:
    """Scores decompose, so a move leaves the gains of all other families as they were."""

    def __init__(self, problem: SearchProblem, graph: Graph) -> None:
        self.graph = list(graph)
        self._problem, self._scorer = problem, problem._scorer
        self._tolerance = problem.tolerance
        self._arcs = adjacency(graph)
        self._adding, self._removing = np.empty((2, len(graph), len(graph)))
        self._scorer.prepare(enumerate(graph))
        for child in range(len(graph)):
            self._rescore(child)
        self._trace_paths()

    def moves(self) -> Iterator[Move]:
        """Legal moves, the best first. Ties go to additions, then to the earlier parent."""
        size = len(self.graph)
        parents, children = np.divmod(np.flatnonzero(self._arcs), size)
        removing = self._removing[parents, children]
        reversing = removing + self._adding[children, parents]
        has_detour = (self._arcs[parents] & self._ancestors[children]).any(axis=1)
        reversing[has_detour] = -math.inf
        gains = np.concatenate([self._adding.ravel(), removing, reversing])
        gains[np.flatnonzero(self._ancestors)] = -math.inf
        while (best := gains.max()) > -math.inf:
            place = int((gains >= best - self._tolerance).argmax())
            if place < size * size:
                parent, child = divmod(place, size)
                families = {child: with_parent(self.graph[child], parent)}
            else:
                is_reversal, arc = divmod(place - size * size, len(parents))
                parent, child = int(parents[arc]), int(children[arc])
                families = {child: without_parent(self.graph[child], parent)}
                if is_reversal:
                    families[parent] = with_parent(self.graph[parent], child)
            yield Move(float(gains[place]), families)
            gains[place] = -math.inf

    def make(self, move: Move) -> None:
        only_adds = all(len(new) > len(self.graph[node]) for node, new in move.families.items())
        for child, parents in move.families.items():
            self.graph[child] = parents
            self._arcs[:, child] = False
            self._arcs[list(parents), child] = True
            self._rescore(child)
        if only_adds:
            above = self._ancestors[list(parents)].any(axis=0) | self._arcs[:, child]
            self._ancestors[self._ancestors[:, child]] |= above
            self._ancestors[child] |= above
        else:
            self._trace_paths()

    def _rescore(self, child: int) -> None:
        parents = self.graph[child]
        has_room = len(parents) < self._problem.max_parents
        additions = self._scorer.additions(child, parents) if has_room else -math.inf
        own = self._scorer.family(child, parents)
        self._adding[:, child] = additions - own
        for parent in parents:
            self._removing[parent, child] = (
                -math.inf
                if parent in self._problem.required[child]
                else self._scorer.family(child, without_parent(parents, parent)) - own
            )

    def _trace_paths(self) -> None:
        self._ancestors: Array = self._arcs.T.copy()  # [node, other]: other is above node.
        for node in parents_first(self.graph):
            for parent in self.graph[node]:
                self._ancestors[node] |= self._ancestors[parent]
