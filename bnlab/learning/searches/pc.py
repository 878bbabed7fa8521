"""PC (Spirtes and Glymour 1991), in the stable form of Colombo and Maathuis (2014)."""

import math
from itertools import combinations, count

from bnlab.errors import BnlabError
from bnlab.graph.partial import PartialGraph
from bnlab.learning.independence import Tester, Weakness
from bnlab.learning.problem import Problem
from bnlab.learning.scorer import Graph, Parents

MAX_TESTS_PER_LEVEL = 2_000_000

Pair = tuple[int, int]  # In rising order.


def check_pc_size(n_nodes: int) -> None:
    _check_tests(math.comb(n_nodes, 2), 0, "Leave some columns out, or use the default method.")


def pc(problem: Problem) -> Graph:
    """Drop each edge that some set of neighbours explains away, then orient the rest.

    The tests know nothing of the rules, so a rule for one pair hides no evidence about another.
    """
    rules = problem.rules
    strength, separators = _skeleton(problem)
    required = [(p, child) for child, parents in enumerate(rules.required) for p in parents]
    graph = PartialGraph(len(rules.required), [*strength, *required])
    for parent, child in required:
        graph.orient(parent, child)
    for pair in sorted(strength, key=strength.__getitem__):
        for arc in pair, pair[::-1]:
            if rules.allowed[arc] and not rules.allowed[arc[::-1]] and graph.can_orient(*arc):
                graph.orient(*arc)

    # Tests can contradict each other, so the colliders with the clearest evidence go first.
    colliders = [
        (separators[one, other][0], one, middle, other)
        for middle, around in enumerate(PartialGraph(len(rules.required), strength).adjacent)
        for one, other in combinations(sorted(around), 2)
        if (one, other) in separators and middle not in separators[one, other][1]
    ]
    for _, one, middle, other in sorted(colliders, reverse=True):
        ends = [n for n in (one, other) if rules.allowed[n, middle] >= rules.allowed[middle, n]]
        if all(graph.can_orient(end, middle) for end in ends):
            for end in ends:
                graph.orient(end, middle)
    graph.propagate()

    found = []
    for child, parents in enumerate(graph.extension()):
        needed = rules.required[child]
        optional = [p for p in parents if rules.allowed[p, child] and p not in needed]
        optional.sort(key=lambda parent: strength[min(parent, child), max(parent, child)])
        found.append(tuple(sorted([*needed, *optional][: rules.max_parents])))
    return found


def _skeleton(
    problem: Problem,
) -> tuple[dict[Pair, Weakness], dict[Pair, tuple[Weakness, Parents]]]:
    """The edges that stay, each with its weakest test; and the best separator of other pairs."""
    n_nodes, tests = len(problem.start), Tester(problem.data)
    strength = dict.fromkeys(combinations(range(n_nodes), 2), Weakness(0.0, -math.inf))
    separators = {}
    tests.prepare_pairs()
    for size in count():
        # Neighbours are fixed for a whole level, so the order of the columns does not matter.
        around = [sorted(others) for others in PartialGraph(n_nodes, strength).adjacent]
        n_tests = sum(len(near) * math.comb(len(near) - 1, size) for near in around if near)
        if not n_tests:
            break
        if size:
            _check_tests(n_tests, size, "Lower alpha, or use the default method.")
        for one, other in list(strength):
            sets = {
                given
                for end in (one, other)
                for given in combinations([n for n in around[end] if n not in (one, other)], size)
            }
            if sets:
                found = {given: tests.g_squared(one, other, given) for given in sorted(sets)}
                best = max((test.weakness, given) for given, test in found.items())
                nodes = (one, other, *best[1])
                is_settled = tests.is_beyond_doubt(found[best[1]], nodes, problem.alpha)
                # The full test can only raise the p-value.
                if best[0].p_value <= problem.alpha and not is_settled:
                    best = tests.run("g2", one, other, best[1]).weakness, best[1]
                strength[one, other] = max(strength[one, other], best[0])
                if best[0].p_value > problem.alpha:
                    separators[one, other] = best
                    del strength[one, other]
    return strength, separators


def _check_tests(n_tests: int, n_given: int, advice: str) -> None:
    if n_tests > MAX_TESTS_PER_LEVEL:
        raise BnlabError(
            f"PC would need {n_tests:,} tests given {n_given} column(s); the limit is "
            f"{MAX_TESTS_PER_LEVEL:,}. {advice}"
        )
