"""The most likely links of a noisy-MAX node, order of its levels, and inactive states."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import permutations

import numpy as np

from bnlab.data.variables import DiscreteVariable
from bnlab.distributions.smoothing import proportions
from bnlab.elimination.normalising import log_sum
from bnlab.kernels.threads import one_blas_thread
from bnlab.statistics.counts import SparseCounts
from bnlab.types import Array

_ABSENT = {"no", "n", "false", "f", "0", "0.0", "off", "absent", "none", "negative", "normal"}
_LARGEST_LOGIT = 15  # So that a link that is learned never rounds to an inactive one.
_MARGIN = 2.0  # The nats by which rows overrule a name: about a likelihood-ratio test at 5%.
_ROUGHLY = 1e-8  # The tolerance of fits that are only compared.

Order = tuple[int, ...]  # The codes of a node's states, from the lowest level up.


@dataclass(frozen=True, eq=False)
class LinkCounts:
    """Rows of the family as they are, and counts of ``links[cpt_row, level]`` that no row shows.

    The second part holds a prior's pseudo-counts, and what EM expects of rows with missing values.
    """

    rows: SparseCounts
    links: Array

    def __add__(self, other: LinkCounts) -> LinkCounts:
        return LinkCounts(self.rows + other.rows, self.links + other.links)


def link_likelihood(
    links: Array, cpt_rows: Sequence[Array], levels: Array, weights: Array
) -> tuple[float, Array]:
    """The rows' log likelihood, and its derivative by each cell of ``links[cpt_row, level]``.

    ``cpt_rows[cause][row]`` is the CPT row that a cause's state chooses. A row's level is at most y
    if every cause's is, so its probability is the difference of two products of running sums.
    """
    at_most = np.column_stack([np.zeros(len(links)), links.cumsum(axis=1)])
    cells = [cpt_row * at_most.shape[1] + levels for cpt_row in cpt_rows]
    flat, upper, lower = at_most.ravel(), np.ones(len(levels)), np.ones(len(levels))
    for cell in cells:
        upper *= flat[cell + 1]
        lower *= flat[cell]
    probability = np.maximum(upper - lower, 1e-300)
    by_sum = np.zeros(flat.size)
    for cell in cells:
        by_sum += np.bincount(cell + 1, weights * upper / probability, flat.size)
        by_sum -= np.bincount(cell, weights * lower / probability, flat.size)
    by_sum = np.divide(by_sum, flat, out=by_sum, where=flat > 0).reshape(at_most.shape)
    by_cell = by_sum[:, :0:-1].cumsum(axis=1)[:, ::-1]
    return float(np.einsum("r,r", weights, np.log(probability))), by_cell


def absent_state(variable: DiscreteVariable) -> int | None:
    """The one state, if there is just one, with a name such as "no", "false" or "absent"."""
    codes = [code for code, state in enumerate(variable.states) if str(state).casefold() in _ABSENT]
    return codes[0] if len(codes) == 1 else None


class LinkSearch:
    """Finds the order of the levels, and each cause's inactive state, by their likelihood.

    Names such as "no" are a guess, which stands until the rows speak clearly against it. A missing
    value in a cause counts here as one more state, so that many causes need no whole row.
    """

    def __init__(self, rows: SparseCounts) -> None:
        *self._causes, self._node = rows.axes
        seen = rows.cells[-1] < self._node.n_states
        *self._states, self._codes = rows.cells[:, seen].astype(np.int64)
        self._weights = rows.values[seen]
        self._starts = np.cumsum([0, *(cause.n_states + 1 for cause in self._causes)])
        self._cpt_rows = [
            start + own for start, own in zip(self._starts, self._states, strict=False)
        ]
        self._cpt_rows.append(np.full(len(self._codes), self._starts[-1]))
        self._with_all_active = cache(lambda order: self._fit(order, {}))

    def best(self) -> tuple[Order, dict[int, int]]:
        """The order, and the `inactive` states under it."""
        found: tuple[Order, dict[int, int]] = (), {}
        best = -np.inf
        for rank, order in enumerate(self._orders()):
            penalty = _MARGIN * bool(rank)
            if self._score(order) - penalty > best:  # No choice of inactive states scores more.
                inactive, score = self.inactive(order)
                if score - penalty > best:
                    found, best = (order, inactive), score - penalty
        return found

    def inactive(self, order: Order) -> tuple[dict[int, int], float]:
        """By each cause's place, its inactive state; and their score."""
        # With every state active, a link shows the cause's own effect, whatever goes with it.
        effects = self._with_all_active(order)[0] @ np.arange(len(order))
        least, named = {}, {}
        for place, cause in enumerate(self._causes):
            is_seen = np.isin(range(cause.n_states), self._states[place])
            own = effects[self._starts[place] :][: cause.n_states]
            least[place] = int(np.where(is_seen, own, np.inf).argmin())
            if (absent := absent_state(cause)) is not None:
                named[place] = absent
        chosen, score, penalty = least, self._fit(order, least)[1], 0.0
        for place in (place for place in named if named[place] != least[place]):
            as_named = chosen | {place: named[place]}
            if (other := self._fit(order, as_named)[1]) > score - _MARGIN:
                chosen, score = as_named, other
            else:
                penalty += _MARGIN
        return chosen, score - penalty

    def _orders(self) -> list[Order]:
        """The orders worth trying, with the one that the states' names suggest first."""
        node, absent = self._node, absent_state(self._node)
        own = tuple(range(node.n_states))
        usual = own[::-1] if absent == own[-1] else own
        if node.cuts is not None:
            return [usual, usual[::-1]]
        usual = tuple(sorted(usual, key=lambda code: code != absent))
        climbed = self._climbed(max(usual, usual[::-1], key=self._score))
        return list(dict.fromkeys([usual, climbed, usual[::-1]]))

    def _climbed(self, order: Order) -> Order:
        """Move one level at a time to another place, while that gains."""
        while True:
            moves = (_moved(order, *places) for places in permutations(range(len(order)), 2))
            if (best := max([order, *moves], key=self._score)) == order:
                return order
            order = best

    def _score(self, order: Order) -> float:
        return round(self._with_all_active(order)[1], 2)

    def _fit(self, order: Order, inactive: Mapping[int, int]) -> tuple[Array, float]:
        start = np.tile(np.eye(1, len(order)), (self._starts[-1] + 1, 1))
        free = np.ones(len(start), bool)
        free[[self._starts[place] + state for place, state in inactive.items()]] = False
        levels = np.argsort(order)[self._codes]
        return best_links(start, free, 0 * start, self._cpt_rows, levels, self._weights, _ROUGHLY)


def _moved(order: Order, source: int, target: int) -> Order:
    rest = order[:source] + order[source + 1 :]
    return (*rest[:target], order[source], *rest[target:])


def best_links(
    start: Array,
    free: Array,
    pseudo_counts: Array,
    cpt_rows: Sequence[Array],
    levels: Array,
    weights: Array,
    tolerance: float = 1e-15,
) -> tuple[Array, float]:
    """The links that make the rows and the ``pseudo_counts`` counts most likely, and that score.

    Only the ``free`` CPT rows move, and only those that a row or a count bears on.
    """
    from scipy.optimize import minimize

    links = start.copy()
    links[free] = proportions(pseudo_counts, start)[free]
    free = free & (np.bincount(np.concatenate(cpt_rows), minlength=len(free)) > 0)
    if not free.any():
        return links, 0.0
    counts, total = pseudo_counts[free], weights.sum() + pseudo_counts[free].sum()

    def loss_and_gradient(flat: Array) -> tuple[float, Array]:
        logits = flat.reshape(counts.shape)
        logs = logits - log_sum(logits)[:, None]
        links[free] = np.exp(logs)
        log_likelihood, by_cell = link_likelihood(links, cpt_rows, levels, weights)
        expected = links[free] * by_cell[free] + counts
        gradient = expected - links[free] * expected.sum(axis=1, keepdims=True)
        return -(log_likelihood + (counts * logs).sum()) / total, -gradient.ravel() / total

    # A start at the edge would have no slope to leave it by.
    guess = np.log(0.9 * links[free] + 0.1 / links.shape[1])
    with one_blas_thread():
        found = minimize(
            loss_and_gradient,
            guess.ravel(),
            jac=True,
            method="L-BFGS-B",
            bounds=[(-_LARGEST_LOGIT, _LARGEST_LOGIT)] * guess.size,
            options={"maxiter": 1000, "ftol": tolerance, "gtol": 1e-11},
        )
    return links, -loss_and_gradient(found.x)[0] * total
