"""The scores of discrete nodes that have numeric parents: penalised logistic regressions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from bnlab.data.dataset import Dataset
from bnlab.kernels.threads import one_blas_thread
from bnlab.learning.scores import Score
from bnlab.statistics.logistic import LEAST_PENALTY, Fit, Logistic, Quadratic, ridge
from bnlab.types import Array

MOST_COEFFICIENTS = 400  # A search takes no larger family, since each costs the square of this.

_NATS = 1e-4
_TRUST, _SLACK = 1.5, 2.0  # A fit seldom gains more than the score test's gain × this + this.


class SoftmaxFamilies:
    """Nodes are numbered as in a search, with the discrete ones first."""

    def __init__(self, data: Dataset, score: Score) -> None:
        self._data, self._score, self._first = data, score, len(data.discrete)
        self._widths = [*(data.slots - 2).tolist(), *[1] * len(data.numbers)]

    def family(self, child: int, parents: Sequence[int]) -> float:
        with one_blas_thread():
            return self._fit(child, parents)[1].log_likelihood - self._cost(child, parents)

    def extended(
        self, child: int, parents: Sequence[int], candidates: Array, to_beat: float = -math.inf
    ) -> Array:
        """With each candidate as one more parent: -inf where it surely scores below ``to_beat``."""
        scores = np.full(len(candidates), -math.inf)
        room = MOST_COEFFICIENTS // max(self._widths[child], 1) - self._n_terms(parents)
        if not (places := [k for k, node in enumerate(candidates) if self._widths[node] <= room]):
            return scores
        with one_blas_thread():
            regression, fit = self._fit(child, parents)
            added = [self._terms(candidates[place]) for place in places]
            gains = regression.gains(fit, self._penalty(regression), added)
            for place, terms, gain in zip(places, added, gains, strict=True):
                cost = self._cost(child, [*parents, candidates[place]])
                if fit.log_likelihood + _TRUST * gain + _SLACK - cost > to_beat:
                    wider = self._regression(child, [regression.design, terms])
                    start = np.pad(fit.coefficients, ((0, 0), (0, len(terms))))
                    scores[place] = (
                        wider.fit(self._penalty(wider), start, _NATS).log_likelihood - cost
                    )
        return scores

    def _fit(self, child: int, parents: Sequence[int]) -> tuple[Logistic, Fit]:
        terms = [np.ones((1, self._data.n_rows)), *map(self._terms, parents)]
        regression = self._regression(child, terms)
        return regression, regression.fit(self._penalty(regression), nats=_NATS)

    def _regression(self, child: int, terms: list[Array]) -> Logistic:
        data = self._data
        return Logistic(np.vstack(terms), data.codes[child], self._widths[child] + 1, data.weights)

    def _penalty(self, regression: Logistic) -> Quadratic:
        least = LEAST_PENALTY * self._data.total_weight
        return ridge(np.full(len(regression.design), least), regression.n_states)

    def _cost(self, child: int, parents: Sequence[int]) -> float:
        n_terms = self._n_terms(parents)
        if self._score._doubts_softmaxes:
            n_terms += sum(parent >= self._first for parent in parents)
        return self._score.price(self._data.total_weight) * self._widths[child] * n_terms

    def _n_terms(self, parents: Sequence[int]) -> int:
        return 1 + sum(self._widths[parent] for parent in parents)

    def _terms(self, node: int) -> Array:
        if node >= self._first:
            return self._numbers[node - self._first][None]
        return np.asarray(
            1.0 * (self._data.codes[node] == np.arange(self._widths[node])[:, None] + 1)
        )

    @cached_property
    def _numbers(self) -> list[Array]:
        return [(x - x.mean()) / (x.std() or 1) for x in self._data.numbers.values()]
