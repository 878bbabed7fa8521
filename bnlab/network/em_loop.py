"""Expectation maximisation (Dempster, Laird and Rubin 1977; Lauritzen 1995), with restarts."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from bnlab.data.columns import as_table, by_row_labels, chosen_columns, named_columns
from bnlab.data.dataset import Dataset, code_type
from bnlab.data.encoding import encode_evidence
from bnlab.data.variables import ContinuousVariable, DiscreteVariable, TextVariable, Variable
from bnlab.data.weights import as_weights
from bnlab.distributions.base import Distribution, check_parents
from bnlab.distributions.smoothing import Backoff, Smoothing
from bnlab.errors import BnlabError, listing
from bnlab.network.em_starts import first_guess, variance_floors
from bnlab.network.expectation import expect
from bnlab.network.holes import merged_rows
from bnlab.network.schema import check_whole
from bnlab.statistics.families import Family

MAX_RESTARTS = 10_000

_TRIAL_STEPS = 15
_TRIAL_ROWS = 5000


@dataclass(frozen=True)
class Settings:
    smoothing: Smoothing
    restarts: int
    max_iter: int
    tol: float

    def __post_init__(self) -> None:
        check_whole("restarts", self.restarts, 1, MAX_RESTARTS)
        check_whole("max_iter", self.max_iter, 1)
        if not isinstance(self.tol, Real) or not 0 <= self.tol < math.inf:
            raise BnlabError(f"tol must be a number, zero or more; got {self.tol!r}.")
        if isinstance(self.smoothing, Backoff):
            raise BnlabError(
                "Back-off smoothing maximises nothing, so EM could not be sure to improve. "
                "Use a number, MEstimate or BDeu."
            )


class Climb:
    """One run of EM: the distributions so far, parents first, and the scores on the way."""

    def __init__(
        self,
        nodes: Sequence[Distribution],
        data: Dataset,
        settings: Settings,
        floors: Mapping[str, float],
    ) -> None:
        self._data, self._settings, self._floors = data, settings, floors
        self.log_likelihoods: list[float] = []
        self.objectives: list[float] = []
        self.converged = False
        self._move_to(nodes)

    def run(self, n_steps: int) -> Climb:
        """Go on until converged, or until this many steps have been taken in all."""
        while not self.converged and len(self.objectives) <= n_steps:
            self._move_to(self.maximised(self._settings.smoothing))
        return self

    def maximised(self, smoothing: Smoothing) -> list[Distribution]:
        """The M-step."""
        return [
            node.maximised(self._statistics[node.name], smoothing).floored(self._floors[node.name])
            for node in self.nodes
        ]

    def remembering(self) -> list[Distribution]:
        """The distributions, each with its expected statistic for an update to go on from."""
        return [node.remembering(self._statistics[node.name]) for node in self.nodes]

    def _move_to(self, nodes: Sequence[Distribution]) -> None:
        expected, weights = expect(nodes, self._data), self._data.weights
        log_likelihood = float((expected.log_evidence * (1 if weights is None else weights)).sum())
        smoothing = self._settings.smoothing
        objective = log_likelihood + sum(node.log_prior(smoothing) for node in nodes)
        if self.objectives:
            gain = objective - self.objectives[-1]
            if callable(smoothing):  # It need maximise nothing: go on until the steps settle.
                gain = abs(gain)
            self.converged = gain <= self._settings.tol * self._data.total_weight
            if gain < 0:  # At the summit, where only rounding error is left.
                return
        self.nodes, self._statistics = nodes, expected.statistics
        self.log_likelihoods.append(log_likelihood)
        self.objectives.append(objective)


def best_climb(
    data: Dataset, families: Sequence[Family], settings: Settings, rng: np.random.Generator
) -> Climb:
    """Try each start for a few steps, and finish the best (Biernacki, Celeux and Govaert 2003)."""
    check_families(families, settings.smoothing)
    unseen = [family.node for family in families if family.node.name not in data.variables]
    data, hidden = with_empty_columns(data, unseen), [variable.name for variable in unseen]
    floors, trial_rows = variance_floors(data, families, hidden), data
    if hidden and data.n_rows > _TRIAL_ROWS:
        trial_rows = data.take(np.sort(rng.choice(data.n_rows, _TRIAL_ROWS, replace=False)))
    trials = (
        Climb(first_guess(trial_rows, families, hidden, floors, rng), trial_rows, settings, floors)
        for _ in range(settings.restarts if hidden else 1)
    )
    n_steps = min(_TRIAL_STEPS, settings.max_iter)
    best = max(trials, key=lambda trial: trial.run(n_steps).objectives[-1])
    if trial_rows is not data:
        # One M-step with smoothing, or a state that the trial never met would veto its rows.
        best = Climb(best.maximised(1.0), data, settings, floors)
    return best.run(settings.max_iter)


def check_families(families: Iterable[Family], smoothing: Smoothing) -> None:
    for family in families:
        check_parents(family)
        family.kind.check(family, smoothing)
        family.kind.check_em(family)


def weighted_rows(
    variables: Mapping[str, Variable], table: Any, weights: Any, *, expect_all: bool = False
) -> Dataset:
    """A table encoded for a network that stands. ``weights`` may name a column."""
    table = as_table(table)
    noted = getattr(table, "attrs", {}).get("weights") if weights is None else weights
    unread = [noted] if isinstance(noted, str) else []
    data = encode_evidence(table, variables.values(), expect_all=expect_all, unread=unread)
    if isinstance(noted, str):
        columns = named_columns(table)
        noted = columns[chosen_columns(noted, columns)[0]]
    return data.weighted(as_weights(by_row_labels(noted, table, "weights"), data.n_rows))


def em_rows(variables: Mapping[str, Variable], data: Dataset) -> Dataset:
    """The distinct rows that count, with a column for every node, be it all holes."""
    unseen = [variable for name, variable in variables.items() if name not in data.variables]
    if texts := [variable.name for variable in unseen if isinstance(variable, TextVariable)]:
        raise BnlabError(f"The table has no column for the text {listing(texts)}.")
    counted = data if data.weights is None else data.take(data.weights > 0)
    return with_empty_columns(merged_rows(counted), unseen)


def with_empty_columns(data: Dataset, variables: Sequence[Variable]) -> Dataset:
    every = [*data.variables.values(), *variables]
    holes = [np.full(data.n_rows, v.n_states) for v in variables if isinstance(v, DiscreteVariable)]
    codes = np.vstack([data.codes, *holes], dtype=code_type(every), casting="unsafe")
    numeric = [v.name for v in variables if isinstance(v, ContinuousVariable)]
    numbers = data.numbers | dict.fromkeys(numeric, np.full(data.n_rows, np.nan))
    return Dataset(every, codes, numbers, data.words, data.weights)
