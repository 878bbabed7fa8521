"""Scores of families, counted once and remembered."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np

from bnlab.data.dataset import Dataset
from bnlab.errors import BnlabError, listing
from bnlab.kernels.threads import in_threads
from bnlab.learning.scores import Score
from bnlab.statistics.counts import group_rows
from bnlab.statistics.extensions import NO_CANDIDATES, ExtensionCounter
from bnlab.types import Array

Parents = tuple[int, ...]  # In rising order.
Graph = list[Parents]

_CELLS_WORTH_THREADS = 2_000_000


def node_names(data: Dataset) -> list[str]:
    """The variables as searches number them: the discrete ones, then the numeric ones."""
    return [*data.column, *data.numbers]


def with_parent(parents: Parents, parent: int) -> Parents:
    return tuple(sorted((*parents, parent)))


def without_parent(parents: Parents, parent: int) -> Parents:
    return tuple([other for other in parents if other != parent])


def check_scorable(data: Dataset, score: Score) -> None:
    if data.numbers and not (score._is_likelihood or score._has_own_numeric_family):
        raise BnlabError(
            f"The score {score._name!r} is for categorical columns, and these are numeric: "
            f"{listing(data.numbers)}. Use the score 'bic', mark the columns as categorical, "
            "or discretise them (numeric='quantile')."
        )


class Scorer:
    """Scores the families of a table with no missing value.

    ``allowed[parent, child]`` says which arcs are worth scoring; by default, all that can be.
    """

    def __init__(self, data: Dataset, score: Score, allowed: Array | None = None) -> None:
        check_scorable(data, score)
        self.data, self.score = data, score
        self.n_discrete = len(data.discrete)
        self.n_nodes = self.n_discrete + len(data.numbers)
        self.penalty = score.price(data.total_weight)
        self.counter = ExtensionCounter(data)
        possible = possible_arcs(data)
        self._allowed_into = np.array((possible if allowed is None else allowed & possible).T)
        self._additions: dict[tuple[int, Parents], Array] = {}
        self._families: dict[tuple[int, Parents], float] = {}
        self._sizes: dict[Parents, Array] = {}

    def total(self, graph: Sequence[Parents]) -> float:
        return math.fsum(self.family(child, parents) for child, parents in enumerate(graph))

    def family(self, child: int, parents: Parents) -> float:
        key = (child, parents)
        if key not in self._families:
            for parent in parents:
                known = self._additions.get((child, without_parent(parents, parent)))
                if known is not None and known[parent] > -math.inf:
                    return self._families.setdefault(key, float(known[parent]))
            self._families[key] = self.extended(child, parents, NO_CANDIDATES)[0]
        return self._families[key]

    def group_sizes(self, columns: Parents) -> Array:
        """The weight of rows in each configuration of some discrete columns that occurs."""
        if columns not in self._sizes:
            groups = group_rows(self.data.codes, self.data.slots, columns)[1]
            self._sizes[columns] = np.bincount(groups, self.data.weights).astype(float)
        return self._sizes[columns]

    def additions(self, child: int, parents: Parents) -> Array:
        """By node: the family's score with it as one more parent, or -inf if it cannot be."""
        key = (child, parents)
        if key not in self._additions:
            self._remember(key, self._all_additions(key))
        return self._additions[key]

    def prepare(self, families: Iterable[tuple[int, Parents]]) -> None:
        """Work out `additions` for many families at once, on several threads."""
        new = [key for key in dict.fromkeys(families) if key not in self._additions]
        large = self.data.n_rows * self.n_nodes >= _CELLS_WORTH_THREADS
        # A user's function may not be safe in threads.
        large &= self.score._is_sum_over_cells and not self.score._has_own_numeric_family
        for key, scores in zip(
            new, in_threads(self._all_additions, new, worthwhile=large), strict=True
        ):
            self._remember(key, scores)

    def extended(self, child: int, parents: Parents, candidates: Array) -> tuple[float, Array]:
        """The family's score, and its score with each of the rising ``candidates`` added."""
        if child >= self.n_discrete:
            return self.score._numeric_families(self.counter, child, parents, candidates)
        return self.score._discrete_families(self.counter, child, parents, candidates)

    def _all_additions(self, key: tuple[int, Parents]) -> tuple[float, Array]:
        child, parents = key
        is_candidate = self._allowed_into[child].copy()
        for parent in parents:
            is_candidate[parent] = False
        own, scores = self.extended(child, parents, is_candidate.nonzero()[0])
        additions = np.full(self.n_nodes, -math.inf)
        additions[is_candidate] = scores
        return own, additions

    def _remember(self, key: tuple[int, Parents], scores: tuple[float, Array]) -> None:
        self._families.setdefault(key, scores[0])
        self._additions[key] = scores[1]


def possible_arcs(data: Dataset) -> Array:
    """``[parent, child]``: every arc but loops, and those from a number to a category."""
    n_discrete = len(data.discrete)
    possible = ~np.eye(n_discrete + len(data.numbers), dtype=bool)
    possible[n_discrete:, :n_discrete] = False
    return possible


def has_missing(data: Dataset) -> bool:
    return bool(data.has_missing.any()) or any(np.isnan(x).any() for x in data.numbers.values())


def complete_rows(data: Dataset, nodes: Sequence[int]) -> Dataset:
    """Some nodes, in rising order, and the rows in which all of them are observed."""
    every_name = node_names(data)
    names = [every_name[node] for node in nodes]
    rows = np.flatnonzero(~np.any([data.is_missing(name) for name in names], axis=0))
    return Dataset(
        [data.variables[name] for name in names],
        data.codes[[data.column[name] for name in names if name in data.column]].take(rows, axis=1),
        {name: data.numbers[name][rows] for name in names if name in data.numbers},
        weights=None if data.weights is None else data.weights[rows],
    )
