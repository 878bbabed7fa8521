"""Putting a learned graph's arcs to a test, since a score trusts its model of the rows.

A few extreme or tied values can give a Gaussian arc any gain, and with few rows even a prior
against arcs lets some through. The test of independence allows for both.
"""

import math
from collections import defaultdict
from functools import cache, cached_property

import numpy as np

from bnlab.data.dataset import Dataset, with_values
from bnlab.learning.independence import Tester
from bnlab.learning.null_distributions import normal_scores
from bnlab.learning.problem import SearchProblem
from bnlab.learning.scorer import Graph, Parents, are_seldom_together, has_missing, without_parent
from bnlab.learning.separations import Separator

FALSE_DISCOVERY_RATE = 0.1

Claim = tuple[int, ...]  # A child, a parent, and the nodes given.


def with_supported_arcs(problem: SearchProblem, graph: Graph) -> Graph:
    """Drop the arcs that fail, each node's weakest first.

    The level is Benjamini and Hochberg's (1995) over all pairs of nodes. It falls with the number
    of arcs that stay, so among independent columns hardly any does.
    """
    strictest, graph = FALSE_DISCOVERY_RATE / math.comb(len(graph), 2), list(graph)
    tests = _ArcTests(problem, strictest / len(graph))
    weakest = tests.weakest(dict(enumerate(graph)))
    while True:
        level = strictest * sum(map(len, graph))
        failed = [child for child, (p_value, _) in weakest.items() if p_value > level]
        if not failed:
            return graph
        for child in failed:
            graph[child] = without_parent(graph[child], weakest.pop(child)[1])
        weakest |= tests.weakest({child: graph[child] for child in failed})


class _ArcTests:
    """A p-value that is below ``enough`` need not be exact."""

    def __init__(self, problem: SearchProblem, enough: float) -> None:
        self._problem, data, self._first = problem, problem.data, len(problem.data.discrete)
        self._is_complete = not has_missing(data)
        # Fractional weights count no cases, and only the test allows for that.
        self._has_scores = self._is_complete and not (data.row_weights % 1).any()
        # The level at which the score admits an arc among Gaussians, with some slack.
        penalty = problem.score.price(data.total_weight) + problem._scorer.arc_penalty
        self._numeric_level = 2 * math.erfc(math.sqrt(penalty))
        self._enough = min(enough, self._numeric_level)
        self._separator = cache(lambda tester: Separator(tester, None, self._enough))

    def weakest(self, families: dict[int, Parents]) -> dict[int, tuple[float, int]]:
        """By child with a doubtful arc: its largest p-value given the others, and that parent."""
        claims = [
            self._claim(child, parents, parent)
            for child, parents in families.items()
            for parent in parents
            if parent not in self._problem.required[child]
            and not self._is_clear(child, parents, parent)
        ]
        weakest: dict[int, tuple[float, int]] = {}
        for (child, parent, *_), p_value in self._doubtful(claims).items():
            is_too_weak = child >= self._first and p_value > self._numeric_level
            weakest[child] = max(weakest.get(child, (0.0, 0)), (p_value + is_too_weak, parent))
        # Parents that show only together were picked from far more sets than there are pairs.
        several = [child for child in weakest if len(families[child]) > 1]
        alone = self._doubtful([(child, parent) for child in several for parent in families[child]])
        for child in several:
            p_value, parent = weakest[child]
            best_alone = min(alone.get((child, each), 0.0) for each in families[child])
            weakest[child] = (
                max(p_value, min(best_alone, p_value * len(self._problem.start))),
                parent,
            )
        return weakest

    def _claim(self, child: int, parents: Parents, parent: int) -> Claim:
        others = without_parent(parents, parent)
        if not self._is_complete and are_seldom_together(
            self._problem.data, (child, parent), others
        ):
            return child, parent
        return child, parent, *others

    def _doubtful(self, claims: list[Claim]) -> dict[Claim, float]:
        """The claims of independence that are not rejected by far, and their p-values."""
        # The full test of numbers that are not Gaussian is slow. It is spared where ranks, which
        # no extreme or tied values can sway, leave no doubt.
        is_plain, first = self._separator(self._problem._tester).is_plain, self._first
        slow = {
            c
            for c in claims
            if c[0] >= first
            and (min(c) < first or not is_plain[[c[0] - first, c[1] - first]].any())
        }
        if slow:
            on_ranks = self._p_values(self._ranks, sorted(slow), roughly=True)
            claims = [c for c in claims if on_ranks.get(c, 1.0) > self._enough / 100]
        found = self._p_values(self._problem._tester, claims, roughly=False)
        return {claim: p_value for claim, p_value in found.items() if p_value > self._enough}

    def _p_values(
        self, tester: Tester, claims: list[Claim], *, roughly: bool
    ) -> dict[Claim, float]:
        """Each on the rows in which its child was not set."""
        groups, found = defaultdict(list), dict[Claim, float]()
        for claim in claims:
            groups[len(claim), claim[0] if tester.is_set[claim[0]] else -1].append(claim)
        for alike in groups.values():
            separator = self._separator(tester.not_set(alike[0][0]))
            p_values = separator.p_values(np.array(alike), self._problem.report, roughly=roughly)
            found.update(zip(alike, p_values.tolist(), strict=True))
        return found

    @cached_property
    def _ranks(self) -> Tester:
        data, together = self._problem.data, np.zeros(self._problem.data.n_rows, np.intp)
        numbers = {name: x.copy() for name, x in data.numbers.items()}
        for seed, x in enumerate(numbers.values()):
            seen = np.flatnonzero(~np.isnan(x))
            rows = Dataset((), data.codes[:0, seen], weights=data.row_weights[seen])
            x[seen] = normal_scores(rows, x[seen], together[seen], 0.0, seed) if len(seen) else 0
        return Tester(with_values(data, data.codes, numbers))

    def _is_clear(self, child: int, parents: Parents, parent: int) -> bool:
        """Between categories, chance brings a Bayes factor of b at most once in b times."""
        if not self._has_scores or child >= self._first:
            return False
        scorer, others = self._problem._scorer, without_parent(parents, parent)
        gain = scorer.family(child, parents) - scorer.family(child, others) + scorer.arc_penalty
        return -gain < math.log(self._enough)
