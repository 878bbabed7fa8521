"""Scores of families, counted once and remembered."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from bnlab.data.dataset import Dataset, not_set
from bnlab.errors import BnlabError, listing
from bnlab.kernels.threads import in_threads
from bnlab.learning.scores import FunctionScore, Score, one_by_one
from bnlab.learning.softmax_families import SoftmaxFamilies
from bnlab.network.fitting.counting import fit_families
from bnlab.statistics.counts import group_rows
from bnlab.statistics.extensions import NO_CANDIDATES, ExtensionCounter
from bnlab.statistics.families import DENSE_SLOTS, Family
from bnlab.types import Array

Parents = tuple[int, ...]  # In rising order.
Graph = list[Parents]
Forms = Mapping[str, str]  # The kind of each numeric node that is not Gaussian.

NO_FORMS: Forms = {}

_CELLS_WORTH_THREADS = 2_000_000
_FEW_ROWS = 50


def node_names(data: Dataset) -> list[str]:
    """The variables as searches number them: the discrete ones, then the numeric ones."""
    return [*data.column, *data.numbers]


def with_parent(parents: Parents, parent: int) -> Parents:
    return tuple(sorted((*parents, parent)))


def without_parent(parents: Parents, parent: int) -> Parents:
    return tuple([other for other in parents if other != parent])


def check_scorable(data: Dataset, score: Score, forms: Forms = NO_FORMS) -> None:
    if data.discrete and score._takes_only_numbers:
        raise BnlabError(
            f"The score {score._name!r} is for numeric columns, and these are categorical: "
            f"{listing(data.column)}. Leave them out, or use the score 'sparse-bd'."
        )
    if data.numbers and not (score._penalises_gaussians or score._has_own_numeric_family):
        raise BnlabError(
            f"The score {score._name!r} is for categorical columns, and these are numeric: "
            f"{listing(data.numbers)}. Use the score 'bic', mark the columns as categorical, "
            "or discretise them (numeric='quantile')."
        )
    if forms and not score._penalises_gaussians:
        name, form = next(iter(forms.items()))
        raise BnlabError(
            f"The score {score._name!r} cannot score the {form} node {name!r}. Use the score "
            "'sparse-bd' or 'bic'."
        )


class Scorer:
    """Scores the families of a table with no missing value.

    ``allowed[parent, child]`` says which arcs are worth scoring; by default, all that can be.
    """

    def __init__(
        self,
        data: Dataset,
        score: Score,
        allowed: Array | None = None,
        forms: Forms = NO_FORMS,
        counter: ExtensionCounter | None = None,
    ) -> None:
        check_scorable(data, score, forms)
        self.data, self.score, self.forms = data, score, forms
        self.n_discrete, self._names = len(data.discrete), node_names(data)
        self.n_nodes = len(self._names)
        self.arc_penalty = score.arc_penalty(self.n_nodes)
        self.counter = counter or ExtensionCounter(data)
        # By node: the counter of the rows in which it was not set, or None if there are none.
        self.counters: list[ExtensionCounter | None] = [self.counter] * self.n_nodes
        for name in data.interventions:
            rows = not_set(data, name)
            self.counters[self._names.index(name)] = ExtensionCounter(rows) if rows.n_rows else None
        possible = self.possible = possible_arcs(data, forms, score)
        self._allowed_into = np.array((possible if allowed is None else allowed & possible).T)
        self._additions: dict[tuple[int, Parents], Array] = {}
        self._families: dict[tuple[int, Parents], float] = {}
        self._sizes: dict[Parents, Array] = {}
        self._softmaxes: dict[ExtensionCounter, SoftmaxFamilies] = {}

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
        """By node: the family's score with it as one more parent, or -inf if it cannot be.

        A softmax family takes long to fit, so it gets -inf too if it would clearly lose.
        """
        key = (child, parents)
        if key not in self._additions:
            self._remember(key, self._all_additions(key))
        return self._additions[key]

    def prepare(self, families: Iterable[tuple[int, Parents]]) -> None:
        """Work out `additions` for many families at once, on several threads."""
        new = [key for key in dict.fromkeys(families) if key not in self._additions]
        n_pairs = self.n_discrete * len(self.data.numbers)  # Each costs a pass over the rows.
        large = self.data.n_rows * (self.n_nodes + n_pairs) >= _CELLS_WORTH_THREADS
        # A user's function may not be safe in threads.
        large &= not (isinstance(self.score, FunctionScore) or self.score._has_own_numeric_family)
        large &= not self.forms
        for key, scores in zip(
            new, in_threads(self._all_additions, new, worthwhile=large), strict=True
        ):
            self._remember(key, scores)

    def extended(
        self, child: int, parents: Parents, candidates: Array, *, gains_only: bool = False
    ) -> tuple[float, Array]:
        """The family's score, and its score with each of the rising ``candidates`` added."""
        if (counter := self.counters[child]) is None:
            own, scores = 0.0, np.zeros(len(candidates))
        elif self._names[child] in self.forms:
            own, scores = one_by_one(partial(self._own_kind, counter, child), parents, candidates)
        elif child >= self.n_discrete:
            own, scores = self.score._numeric_families(counter, child, parents, candidates)
        else:
            own, scores = self._discrete(counter, child, parents, candidates, gains_only)
        prior = self.arc_penalty * len(parents)
        return own - prior, scores - (prior + self.arc_penalty)

    def _discrete(
        self,
        counter: ExtensionCounter,
        child: int,
        parents: Parents,
        candidates: Array,
        gains_only: bool,
    ) -> tuple[float, Array]:
        """A table, or with a numeric parent a softmax."""
        is_table = not parents or parents[-1] < self.n_discrete
        n_tables = int(candidates.searchsorted(self.n_discrete)) * is_table
        if is_table:
            own, scores = self.score._discrete_families(
                counter, child, parents, candidates[:n_tables]
            )
            if n_tables == len(candidates):
                return own, scores
        if not self.score._penalises_gaussians:
            raise BnlabError(
                f"The score {self.score._name!r} has no price for a parameter, so it cannot score "
                f"{self._names[child]!r} with a numeric parent. Use the score 'bic'."
            )
        softmaxes = self._softmaxes.setdefault(counter, SoftmaxFamilies(counter.data, self.score))
        if not is_table:
            own, scores = softmaxes.family(child, parents), np.zeros(0)
        to_beat = own + self.arc_penalty if gains_only else -math.inf
        return own, np.append(
            scores, softmaxes.extended(child, parents, candidates[n_tables:], to_beat)
        )

    def _own_kind(self, counter: ExtensionCounter, child: int, parents: Sequence[int]) -> float:
        """The penalised log-likelihood of a `NumericNode`."""
        data, name = counter.data, self._names[child]
        if counter.n_contexts(parents) > DENSE_SLOTS:
            return -math.inf
        above = tuple(data.discrete[parent] for parent in parents)
        family = Family(data.variables[name], above, self.forms[name])
        node: Any = fit_families(data, [family], 0.0)[0]
        value = node._log_densities(data) @ data.row_weights
        value -= self.score.price(counter.total_weight) * node.n_parameters
        return self.score._checked(value, f"the {family.form} node {name!r}")

    def _all_additions(self, key: tuple[int, Parents]) -> tuple[float, Array]:
        child, parents = key
        is_candidate = self._allowed_into[child].copy()
        for parent in parents:
            is_candidate[parent] = False
        own, scores = self.extended(child, parents, is_candidate.nonzero()[0], gains_only=True)
        additions = np.full(self.n_nodes, -math.inf)
        additions[is_candidate] = scores
        return own, additions

    def _remember(self, key: tuple[int, Parents], scores: tuple[float, Array]) -> None:
        self._families.setdefault(key, scores[0])
        self._additions[key] = scores[1]


def possible_arcs(data: Dataset, forms: Forms, score: Score) -> Array:
    """``[parent, child]``: all but loops. Numbers other than Gaussians are joined to no number.

    A category under a number is a softmax node, which needs a score that has a price.
    """
    is_gaussian = np.array([n in data.numbers and n not in forms for n in node_names(data)], bool)
    possible = np.outer(is_gaussian, is_gaussian)
    possible[is_gaussian, : len(data.discrete)] = score._penalises_gaussians
    possible[: len(data.discrete)] = True
    np.fill_diagonal(possible, False)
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
        interventions={name: is_set[rows] for name, is_set in data.interventions.items()},
    )


def are_seldom_together(data: Dataset, pair: Sequence[int], others: Sequence[int]) -> bool:
    """Whether the rows that have two nodes have some others too seldom to show anything."""
    names = node_names(data)
    has_pair = ~np.any([data.is_missing(names[node]) for node in pair], axis=0)
    has_all = ~np.any([data.is_missing(names[node]) for node in (*pair, *others)], axis=0)
    return bool(has_all.sum() < min(_FEW_ROWS, has_pair.sum() / 2))
