"""Cross-validation as a race: candidates that fall clearly behind skip the folds that are left."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnlab.classifiers.auto.candidates import Candidate
from bnlab.classifiers.auto.fold import TEMPERATURES, Fold
from bnlab.graph.spanning import TIE_DECIMALS
from bnlab.statistics.held_out import held_out
from bnlab.types import Array

_FOLDS = 5
_ENOUGH_ROWS = 1500  # Once so many have been judged, the folds end.
_FEWEST_ROWS, _MOST_ROWS, _ROWS_TIMES_CLASSES = 4000, 20_000, 2**17
_PLACES = 8, 4, 3, 2, 2  # How many may go on after each fold, besides the winner so far.
_FAR_BEHIND, _BEATEN, _LEVEL = 1.5, 0.75, 0.375  # In standard errors.
# Held rows do not show how fits vary with their training rows, and a winner is partly lucky. In
# simulation, the error of the rows must be doubled for two errors to cover the gap on fresh rows.
_WIDENING = 2

COLUMNS = ["lost by", "standard error", "rows judged", "outcome"]


class Gap(NamedTuple):
    """How much higher one candidate's Brier score is than another's, on rows that both met."""

    size: float
    standard_error: float


class _Result(NamedTuple):
    """A candidate at the temperature that suits it best."""

    score: float
    temperature: float
    errors: Array  # By held row.


class Race:
    """Brier scores on held rows. ``case_weights`` is what one case of each merged row weighs."""

    def __init__(self, whole: Fold, case_weights: Array) -> None:
        self._folds = list(_split(whole, case_weights))
        self._results: dict[Candidate, list[_Result]] = {}  # After one fold, after two, and so on.

    def run(self, entrants: Iterable[Candidate]) -> None:
        """Enter some candidates, against each other and any that ran before."""
        running = [c for c in dict.fromkeys(entrants) if c not in self._results]
        by_fold: dict[Candidate, list[Array]] = {candidate: [] for candidate in running}
        for done, (fold, _) in enumerate(self._folds, start=1):
            truth = np.eye(fold.classes.n_states)[fold.held.states(fold.classes.name)]
            for candidate in running:
                posteriors = candidate.fit(fold).held_posteriors()
                by_fold[candidate].append(((posteriors - truth) ** 2).sum(axis=2))
                tried = min(map(len, by_fold[candidate]))  # A fit may have tried few temperatures.
                errors = np.hstack([own[:tried] for own in by_fold[candidate]])
                scores = (errors @ self._held(done)[0]).round(TIE_DECIMALS)
                best = scores.argmin()
                result = _Result(float(scores[best]), float(TEMPERATURES[best]), errors[best])
                self._results.setdefault(candidate, []).append(result)
            ahead = self._ranked(done)[: _PLACES[done - 1]]
            staying = {self.winner(done), *(c for c in ahead if self._is_within(_BEATEN, c, done))}
            running = [candidate for candidate in running if candidate in staying]

    @property
    def n_folds(self) -> int:
        return len(self._folds)

    @property
    def entrants(self) -> list[Candidate]:
        return list(self._results)

    def winner(self, n_folds: int) -> Candidate:
        """The simplest family that is level with the leader, at its best setting."""
        level = (c for c in self._ranked(n_folds) if self.is_level(c, n_folds))
        return min(level, key=lambda candidate: candidate.complexity)

    def finalists(self) -> list[Candidate]:
        """The winner, and then by their scores those that ran every fold and are not far behind."""
        done = self.n_folds
        near = (c for c in self._ranked(done) if self._is_within(_FAR_BEHIND, c, done))
        return list(dict.fromkeys([self.winner(done), *near]))

    def is_level(self, candidate: Candidate, n_folds: int) -> bool:
        return self._is_within(_LEVEL, candidate, n_folds)

    def folds_run(self, candidate: Candidate) -> int:
        return len(self._results[candidate])

    def n_cases(self, n_folds: int) -> int:
        return int(self._held(n_folds)[1].sum())

    def score(self, candidate: Candidate, n_folds: int) -> float:
        return self._at_best(candidate, n_folds).score

    def temperature(self, candidate: Candidate) -> float:
        return self._at_best(candidate, self.n_folds).temperature

    def gap(self, candidate: Candidate, rival: Candidate, n_folds: int) -> Gap:
        """Paired row by row, over the first folds."""
        differences = (
            self._at_best(candidate, n_folds).errors - self._at_best(rival, n_folds).errors
        )
        shares, cases = self._held(n_folds)
        mean = float(shares @ differences)
        return Gap(mean, _WIDENING * math.sqrt((shares * (differences - mean)) ** 2 @ (1 / cases)))

    def _ranked(self, n_folds: int) -> list[Candidate]:
        through = (c for c in self._results if self.folds_run(c) >= n_folds)
        return sorted(through, key=lambda candidate: self.score(candidate, n_folds))

    def _is_within(self, standard_errors: float, candidate: Candidate, n_folds: int) -> bool:
        leader = self._ranked(n_folds)[0]
        gap = self.gap(candidate, leader, n_folds)
        # One wrong row adds up to 2 to the summed Brier score, so half of that is a tie.
        negligible = max(self.score(leader, n_folds) / 100, 1 / self.n_cases(n_folds))
        return gap.size <= max(standard_errors * gap.standard_error, negligible)

    def _at_best(self, candidate: Candidate, n_folds: int) -> _Result:
        return self._results[candidate][n_folds - 1]

    def _held(self, n_folds: int) -> Sequence[Array]:
        """Each held row's share of the weight, and its number of cases."""
        weights, cases = np.hstack([held for _, held in self._folds[:n_folds]])
        return weights / weights.sum(), cases


def _split(whole: Fold, case_weights: Array) -> Iterator[tuple[Fold, Array]]:
    """A long table is judged on a sample, and on fewer folds."""
    most = int(np.clip(_ROWS_TIMES_CLASSES // whole.classes.n_states, _FEWEST_ROWS, _MOST_ROWS))
    sample, target = whole.rows.take(slice(most)), whole.classes.name
    for rows, held, sizes in held_out(sample, case_weights[:most], target, _FOLDS, _ENOUGH_ROWS):
        yield replace(whole, rows=rows, held=held).screened(), sizes


def standings(race: Race, winner: Candidate) -> pd.DataFrame:
    """Each family at the setting that went furthest and did best."""

    def rank(candidate: Candidate) -> tuple[bool, int, float]:
        n_folds = race.folds_run(candidate)
        return candidate != winner, -n_folds, race.score(candidate, n_folds)

    rows: dict[str, list[object]] = {}
    for candidate in sorted(race.entrants, key=rank):
        n_folds = race.folds_run(candidate)
        gap = race.gap(candidate, winner, n_folds)
        if n_folds < race.n_folds:
            outcome = "dropped early"
        else:
            outcome = "level, but less simple" if race.is_level(candidate, n_folds) else "lost"
        outcome = "chosen" if candidate == winner else outcome
        rows.setdefault(candidate.family, [*gap, race.n_cases(n_folds), outcome])
    table = pd.DataFrame(list(rows.values()), list(rows), COLUMNS)
    return pd.concat([table[:1], table[1:].sort_values("lost by", kind="stable")])
