"""Weighted counts of draws, kept apart by run, so that the runs' spread gives the errors."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from bnlab.elimination.cliques import States
from bnlab.elimination.factors import Scope
from bnlab.types import Array

N_RUNS = 16

# So few runs leave the spread itself uncertain. This is Student's t over the Gaussian's 2.
_WIDENING = 1.09


def effective_size(log_weights: Array) -> float:
    """How many equal draws these are worth (Kish 1965)."""
    weights = np.exp(log_weights - log_weights.max())
    return float(weights.sum() ** 2 / (weights**2).sum())


class Tallies:
    """The joint counts of each scope. Variables that are ``known`` have no error."""

    def __init__(
        self, n_states: Sequence[int], scopes: Sequence[Scope], known: States, *, are_chains: bool
    ) -> None:
        self._n_states, self._scopes, self._are_chains = n_states, scopes, are_chains
        sizes = [math.prod(n_states[variable] for variable in scope) for scope in scopes]
        self._starts = np.cumsum([0, *sizes]).tolist()
        self._is_known = [known.keys() >= set(scope) for scope in scopes]
        self._is_free = np.repeat(np.logical_not(self._is_known), sizes)
        self._counts, self._totals = np.zeros((N_RUNS, self._starts[-1])), np.zeros(N_RUNS)
        self._squares, self._peak, self.n_draws = 0.0, -math.inf, 0

    def add(self, drawn: Mapping[int, Array], log_weights: Array) -> None:
        """Count each variable's draws, which come run by run, as ``log_weights[run, draw]`` do."""
        # The heaviest draw so far has the weight 1.
        peak = max(self._peak, float(log_weights.max()))
        shrink, weights = math.exp(self._peak - peak), np.exp(log_weights - peak)
        self._counts *= shrink
        self._totals = shrink * self._totals + weights.sum(axis=1)
        self._squares = shrink**2 * self._squares + float((weights**2).sum())
        self._peak, self.n_draws = peak, self.n_draws + weights.size
        runs = np.repeat(np.arange(N_RUNS), weights.shape[1])
        for place, scope in enumerate(self._scopes):
            counts = self._counts[:, self._starts[place] : self._starts[place + 1]]
            if self._is_known[place]:
                codes = [drawn[variable][0] for variable in scope]
                cell = (
                    np.ravel_multi_index(codes, [self._n_states[v] for v in scope]) if scope else 0
                )
                counts[:, cell] = self._totals
                continue
            cells = runs
            for variable in scope:
                cells = cells * self._n_states[variable] + drawn[variable]
            counts += np.bincount(cells, weights.ravel(), counts.size).reshape(counts.shape)

    @property
    def effective_size(self) -> float:
        return float(self._totals.sum() ** 2 / self._squares)

    @property
    def log_mean_weight(self) -> float:
        return self._peak + math.log(self._totals.sum() / self.n_draws)

    def largest_error(self) -> float:
        return float(self._estimates()[1].max(initial=0))

    def estimates(self) -> tuple[list[Array], list[Array]]:
        """By scope: the flat joint posterior, and its standard errors."""
        values, errors = (np.split(each, self._starts[1:])[:-1] for each in self._estimates())
        return [own / own.sum() for own in values], errors

    def _estimates(self) -> tuple[Array, Array]:
        total = self._totals.sum()
        shares = self._counts.sum(axis=0) / total
        gaps = (self._counts - self._totals[:, None] * shares) / total
        variance = _WIDENING**2 * N_RUNS / (N_RUNS - 1) * (gaps**2).sum(axis=0)
        heaviest = 1 / total  # The share of all the weight that one draw can have.
        if self._are_chains:
            # The part of the variance that lies between the chains is about how much each still
            # owes to its start. All the starts may be off one way, by up to a deviation.
            between, whole = N_RUNS * variance, np.abs(shares * (1 - shares)) + heaviest
            variance += between**2 / whole
            heaviest = max(heaviest, between.sum() / (whole.sum() or 1) / N_RUNS)
        # A rare state may have been missed, so allow for one more draw, as heavy as any.
        variance += (heaviest * np.maximum(shares, 1 - shares)) ** 2
        return shares, np.sqrt(variance).clip(max=0.5) * self._is_free
