"""PC (Spirtes and Glymour 1991), in the stable form of Colombo and Maathuis (2014)."""

import math
from itertools import combinations, count

from bnlab import registry
from bnlab.errors import BnlabError
from bnlab.graph.equivalence import PartialGraph
from bnlab.learning.independence import Weakness
from bnlab.learning.problem import SearchProblem
from bnlab.learning.scorer import Graph, Parents

MAX_TESTS_PER_LEVEL = 2_000_000
MAX_PC_NODES = 2_000  # The first level tests every pair.

Pair = tuple[int, int]  # In rising order.


@registry.register(
    "pc", "search", ignores=("score", "start"), takes_missing=True, max_nodes=MAX_PC_NODES
)
def pc(problem: SearchProblem) -> Graph:
    """Drop each edge that some set of neighbours explains away, then orient the rest.

    The tests know nothing of the rules, so a rule for one pair hides no evidence about another.
    """
    strength, separators = _skeleton(problem)
    required = [(p, child) for child, parents in enumerate(problem.required) for p in parents]
    graph = PartialGraph(len(problem.required), [*strength, *required])
    for parent, child in required:
        graph.orient(parent, child)
    for pair in sorted(strength, key=strength.__getitem__):
        for arc in pair, pair[::-1]:
            if problem.allowed[arc] and not problem.allowed[arc[::-1]] and graph.can_orient(*arc):
                graph.orient(*arc)

    # Tests can contradict each other, so the colliders with the clearest evidence go first.
    colliders = [
        (separators[one, other][0], one, middle, other)
        for middle, around in enumerate(PartialGraph(len(problem.required), strength).adjacent)
        for one, other in combinations(sorted(around), 2)
        if (one, other) in separators and middle not in separators[one, other][1]
    ]
    for _, one, middle, other in sorted(colliders, reverse=True):
        ends = [n for n in (one, other) if problem.allowed[n, middle] >= problem.allowed[middle, n]]
        if all(graph.can_orient(end, middle) for end in ends):
            for end in ends:
                graph.orient(end, middle)
    graph.propagate()

    found = []
    for child, parents in enumerate(graph.extension()):
        needed = problem.required[child]
        optional = [p for p in parents if problem.allowed[p, child] and p not in needed]
        optional.sort(key=lambda parent: strength[min(parent, child), max(parent, child)])
        found.append(tuple(sorted([*needed, *optional][: problem.max_parents])))
    return found


def _skeleton(
    problem: SearchProblem,
) -> tuple[dict[Pair, Weakness], dict[Pair, tuple[Weakness, Parents]]]:
    """The edges that stay, each with its weakest test; and the best separator of other pairs."""
    n_nodes, tests = len(problem.start), problem._tester
    strength = dict.fromkeys(combinations(range(n_nodes), 2), Weakness(0.0, -math.inf))
    separators = {}
    tests.prepare_pairs()
    for size in count():
        # Neighbours are fixed for a whole level, so the order of the columns does not matter.
        around = [sorted(others) for others in PartialGraph(n_nodes, strength).adjacent]
        n_tests = sum(len(near) * math.comb(len(near) - 1, size) for near in around if near)
        if not n_tests:
            break
        if n_tests > MAX_TESTS_PER_LEVEL and size:
            raise BnlabError(
                f"PC would need {n_tests:,} tests given {size} column(s); the limit is "
                f"{MAX_TESTS_PER_LEVEL:,}. Lower alpha, or use the default method."
            )
        for one, other in list(strength):
            sets = {
                given
                for end in (one, other)
                for given in combinations([n for n in around[end] if n not in (one, other)], size)
            }
            if sets:
                best = tests.best_separator(problem.test, one, other, sorted(sets), problem.alpha)
                strength[one, other] = max(strength[one, other], best[0])
                if best[0].p_value > problem.alpha:
                    separators[one, other] = best
                    del strength[one, other]
    return strength, separators
