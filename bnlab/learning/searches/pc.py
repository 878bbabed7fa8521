"""PC (Spirtes and Glymour 1991), in the stable form of Colombo and Maathuis (2014)."""

import math
from itertools import combinations, count

import numpy as np

from bnlab import registry
from bnlab.data.interventions import set_apart
from bnlab.errors import BnlabError
from bnlab.graph.equivalence import PartialGraph
from bnlab.learning.problem import SearchProblem
from bnlab.learning.scorer import Graph
from bnlab.learning.scores import BIC
from bnlab.learning.scoring import arc_gains
from bnlab.learning.separations import Separation
from bnlab.types import Array

MAX_TESTS_PER_LEVEL = 2_000_000
MAX_PC_NODES = 2_000  # The first level tests every pair.

Separations = dict[tuple[int, int], Separation]  # By pair, in rising order.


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
            if _is_known(problem, *arc) and graph.can_orient(*arc):
                graph.orient(*arc)

    # Tests can contradict each other, so the colliders with the clearest evidence go first.
    colliders = [
        (separators[one, other][:2], one, middle, other)
        for middle, around in enumerate(PartialGraph(len(problem.required), strength).adjacent)
        for one, other in combinations(sorted(around), 2)
        if (one, other) in separators
        and middle not in separators[one, other].given
        and not problem._separator.determines(separators[one, other].given, middle)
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


def _is_known(problem: SearchProblem, parent: int, child: int) -> bool:
    """Whether the rules leave an edge only this direction, or experiments show it.

    Setting a cause leaves it related to its effect, and setting an effect does not.
    """
    if not (problem.allowed[parent, child] and problem.allowed[child, parent]):
        return bool(problem.allowed[parent, child])
    names, masks = problem.names, problem.data.interventions
    if not set_apart(masks, names[parent], names[child]):
        return False
    forth, back = (
        arc_gains(problem.data, BIC(), end, (start,), problem._forms)[start]
        for start, end in ((parent, child), (child, parent))
    )
    return forth > back


def _skeleton(problem: SearchProblem) -> tuple[Separations, Separations]:
    """The edges that stay, each with its weakest test; and the best separator of other pairs."""
    n_nodes = len(problem.start)
    joined = ~np.eye(n_nodes, dtype=bool)
    strength: Separations = {}
    separators: Separations = {}
    doubts: Separations = {}

    def remove(one: int, other: int, found: Separation) -> None:
        separators[one, other] = found
        strength.pop((one, other), None)
        joined[one, other] = joined[other, one] = False

    for size in count():
        n_tests = sum(n * math.comb(n - 1, size) for n in joined.sum(axis=0).tolist() if n)
        if not n_tests:
            break
        if n_tests > MAX_TESTS_PER_LEVEL and size:
            raise BnlabError(
                f"PC would need {n_tests:,} tests given {size} column(s); the limit is "
                f"{MAX_TESTS_PER_LEVEL:,}. Lower alpha, or use the default method."
            )
        # Neighbours are fixed for a whole level, so the order of the columns does not matter.
        claims = np.vstack([_claims(end, joined, size) for end in range(n_nodes)])
        for pair, found in problem.separations(claims).items():
            if found.p_value <= problem.alpha:
                strength[pair] = max(strength.get(pair, found), found)
            elif found.is_void:
                doubts.setdefault(pair, found)
            else:
                remove(*pair, found)

    # Two copies of a column each explain the other's edges away. One of them keeps each edge.
    for one, other in sorted(doubts, key=lambda pair: (doubts[pair].p_value, pair), reverse=True):
        found = doubts[one, other]
        if joined[one, other] and (joined[one] & joined[other])[list(found.given)].any():
            remove(one, other, found)
    return strength, separators


def _claims(end: int, joined: Array, size: int) -> Array:
    """That a node is independent of each neighbour, given each set of so many others."""
    near = np.flatnonzero(joined[end])
    sets = np.array(list(combinations(range(len(near)), size)), np.int64).reshape(
        math.comb(len(near), size), size
    )
    is_new = np.ones((len(sets), len(near)), bool)
    is_new[np.arange(len(sets))[:, None], sets] = False
    # An earlier neighbour has made the claim already, if it is next to the whole set too.
    is_new &= (near > end) | ~joined[near[sets][:, :, None], near].all(axis=1)
    given, other = is_new.nonzero()
    return np.column_stack([np.full(len(given), end), near[other], near[sets[given]]])
