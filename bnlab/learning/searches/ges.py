"""Greedy equivalence search (Chickering 2002), with the turning of Hauser and Bühlmann (2012).

A step from one class to another adds, removes or reverses an arc into some node, in a graph of the
class. In those graphs the node's parents are its compelled ones, and any clique of the nodes that
an undirected edge joins to it. So each such clique is tried.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from bnlab import registry
from bnlab.graph.equivalence import PartialGraph
from bnlab.learning.problem import SearchProblem, parents_first
from bnlab.learning.scorer import Graph, Parents, with_parent, without_parent


class Step(NamedTuple):
    gain: float
    child: int
    parents: Parents  # The child's, before the step.
    other: int


Steps = Callable[[SearchProblem, PartialGraph, int, Parents], Iterator[Step]]


@registry.register("ges", "search", ignores=("test",), is_checked=True)
def ges(problem: SearchProblem) -> Graph:
    graph, before, n_steps = problem.start, None, 0
    while graph != before:
        before = graph
        for phase in _insertions, _deletions, _turns:
            while better := _best_step(problem, graph, phase):
                graph, n_steps = better, n_steps + 1
                problem.report(n_steps, n_steps + len(graph))  # The end is not known.
    return graph


def _best_step(problem: SearchProblem, graph: Graph, phase: Steps) -> Graph | None:
    members = PartialGraph.of_class(graph, problem._known_arcs(graph, ~problem.allowed))
    steps = [
        step
        for child, compelled in enumerate(members.parents)
        for clique in _cliques(members, sorted(members.undirected[child]))
        for step in phase(problem, members, child, tuple(sorted((*compelled, *clique))))
        if step.gain > problem.tolerance
    ]
    for step in sorted(steps, key=lambda step: -round(step.gain / problem.tolerance)):
        changed = _taken(problem, members, step)
        # Not every score is the same for all graphs of a class, so the true gain is checked.
        if (
            changed
            and problem._scorer.total(changed) > problem._scorer.total(graph) + problem.tolerance
        ):
            return changed
    return None


def _cliques(members: PartialGraph, nodes: list[int]) -> Iterator[Parents]:
    yield ()
    for place, node in enumerate(nodes):
        later = [other for other in nodes[place + 1 :] if other in members.adjacent[node]]
        yield from ((node, *clique) for clique in _cliques(members, later))


def _additions(problem: SearchProblem, child: int, parents: Parents) -> Iterator[tuple[int, float]]:
    if len(parents) < problem.max_parents:
        gains = problem._scorer.additions(child, parents) - problem._scorer.family(child, parents)
        gaining = np.flatnonzero(gains > 0)
        yield from zip(gaining.tolist(), gains[gaining].tolist(), strict=True)


def _loss(problem: SearchProblem, child: int, parents: Parents, parent: int) -> float:
    family = problem._scorer.family
    return family(child, parents) - family(child, without_parent(parents, parent))


def _insertions(
    problem: SearchProblem, members: PartialGraph, child: int, parents: Parents
) -> Iterator[Step]:
    for other, gain in _additions(problem, child, parents):
        if other not in members.adjacent[child]:
            yield Step(gain, child, parents, other)


def _deletions(
    problem: SearchProblem, members: PartialGraph, child: int, parents: Parents
) -> Iterator[Step]:
    for other in parents:
        if other not in problem.required[child]:
            yield Step(-_loss(problem, child, parents, other), child, parents, other)


def _turns(
    problem: SearchProblem, members: PartialGraph, child: int, parents: Parents
) -> Iterator[Step]:
    for other, gain in _additions(problem, child, parents):
        if other in members.adjacent[child]:
            theirs = {child, *members.parents[other], *(members.undirected[other] & {*parents})}
            loss = _loss(problem, other, tuple(sorted(theirs)), child)
            yield Step(gain - loss, child, parents, other)


def _taken(problem: SearchProblem, members: PartialGraph, step: Step) -> Graph | None:
    """The graph after a step, if the class has one to take it in, and no rule is broken."""
    _, child, parents, other = step
    if other not in members.adjacent[child] and _leads_to(members, child, other, parents):
        return None
    chosen = members.copy()
    for near in members.undirected[child]:
        chosen.orient(*((near, child) if near in parents else (child, near)))
    chosen.propagate()
    if other in members.adjacent[child] and other not in parents:
        for near in sorted(chosen.undirected[other]):
            if chosen.can_orient(other, near):
                chosen.orient(other, near)
    if len(parents_first([tuple(own) for own in chosen.parents])) < len(chosen.parents):
        return None  # With the directions that rules force, the clique closes a cycle.
    graph = chosen.extension()
    if other in parents:
        graph[child] = without_parent(parents, other)
    else:
        graph[child], graph[other] = (
            with_parent(parents, other),
            without_parent(graph[other], child),
        )
    is_legal = max(map(len, graph)) <= problem.max_parents and len(parents_first(graph)) == len(
        graph
    )
    return graph if is_legal else None


def _leads_to(members: PartialGraph, start: int, end: int, avoided: Parents) -> bool:
    """Whether a path leads there that goes against no arc, and through none of some nodes."""
    reached, frontier = {end, *avoided}, [end]
    while frontier and start not in reached:
        node = frontier.pop()
        new = (members.parents[node] | members.undirected[node]) - reached
        reached |= new
        frontier += new
    return start in reached
