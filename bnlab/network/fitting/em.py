"""Expectation maximisation (Dempster, Laird and Rubin 1977; Lauritzen 1995), with restarts."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real
from operator import attrgetter
from typing import Any

import numpy as np

from bnlab.checks import check_whole
from bnlab.data.columns import as_table, by_row_labels, chosen_columns, named_columns
from bnlab.data.dataset import Dataset, Source, merged_rows, with_empty_columns, with_interventions
from bnlab.data.encoding import encode_evidence
from bnlab.data.table import as_weights
from bnlab.data.variables import TextVariable, Variable
from bnlab.distributions.base import Distribution, check_parents
from bnlab.distributions.smoothing import Backoff, Smoothing
from bnlab.distributions.softmax import SoftmaxNode
from bnlab.elimination.workspace import TooCostlyError
from bnlab.errors import BnlabError, listing, warn
from bnlab.network.fitting.counting import by_experiment, fit_families
from bnlab.network.fitting.expectation import expect, lacks_a_parent
from bnlab.network.inference.base import InferenceMethod
from bnlab.network.inference.exact import ExactInference
from bnlab.statistics.counts import configurations
from bnlab.statistics.families import Family, Statistic, take_statistics
from bnlab.statistics.moments import column_moments
from bnlab.types import Array

MAX_RESTARTS = 10_000

TRIAL_STEPS = 15
TRIAL_ROWS = 5000

_MOST_STEPS = 500


@dataclass(frozen=True)
class EMSettings:
    smoothing: Smoothing
    restarts: int
    max_iter: int
    tol: float
    method: InferenceMethod = ExactInference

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


class EMRun:
    """One run of EM: the distributions so far, parents first, and the scores on the way.

    ``e_step`` gives the log-likelihood under some distributions, and the expected statistics. Only
    the nodes named in ``smoothings`` learn. If the run ``is_monotone``, its objective includes the
    pseudo-counts' log prior and never falls. Any other goes on until its steps are small.
    """

    def __init__(
        self,
        nodes: Sequence[Distribution],
        e_step: Callable[[Sequence[Distribution]], tuple[float, dict[str, Statistic]]],
        smoothings: Mapping[str, Smoothing],
        floors: Mapping[str, float],
        tolerance: float,
        *,
        is_monotone: bool,
        key: Callable[[Distribution], Any] = attrgetter("name"),
    ) -> None:
        self._key = key  # What a node's statistic goes by.
        self._e_step, self._smoothings, self._floors = e_step, smoothings, floors
        self._tolerance, self._is_monotone = tolerance, is_monotone
        self.log_likelihoods: list[float] = []
        self.objectives: list[float] = []
        self.converged = False
        self._move_to(nodes)

    @classmethod
    def on_rows(
        cls,
        nodes: Sequence[Distribution],
        data: Dataset,
        settings: EMSettings,
        floors: Mapping[str, float],
    ) -> EMRun:
        """A run in which every node learns from rows in memory."""

        def e_step(nodes: Sequence[Distribution]) -> tuple[float, dict[str, Statistic]]:
            expected = expect(nodes, data, settings.method)
            return float((expected.log_evidence * data.row_weights).sum()), expected.statistics

        smoothings = dict.fromkeys(floors, settings.smoothing)
        # A smoothing function need not maximise anything, and nor need an E-step that draws.
        is_monotone = not callable(settings.smoothing) and settings.method is ExactInference
        is_monotone &= not any(isinstance(node, SoftmaxNode) for node in nodes)
        tolerance = settings.tol * data.total_weight
        return cls(nodes, e_step, smoothings, floors, tolerance, is_monotone=is_monotone)

    def until(self, n_steps: int) -> EMRun:
        """Go on until converged, or until this many steps have been taken in all."""
        while not self.converged and len(self.objectives) <= n_steps:
            self._move_to(self.m_step(self._smoothings))
        return self

    def m_step(self, smoothings: Mapping[str, Smoothing]) -> list[Distribution]:
        return [
            n.maximised(self.statistics[self._key(n)], smoothings[n.name]).floored(
                self._floors[n.name]
            )
            if n.name in smoothings
            else n
            for n in self.nodes
        ]

    def remembering(self) -> list[Distribution]:
        """The distributions, each with its expected statistic for an update to go on from."""
        return [node.remembering(self.statistics[self._key(node)]) for node in self.nodes]

    def _move_to(self, nodes: Sequence[Distribution]) -> None:
        log_likelihood, statistics = self._e_step(nodes)
        objective = log_likelihood
        if self._is_monotone:
            objective += sum(node.log_prior(self._smoothings[node.name]) for node in nodes)
        if self.objectives:
            gain = objective - self.objectives[-1]
            self.converged = (gain if self._is_monotone else abs(gain)) <= self._tolerance
            if gain < 0 and self._is_monotone:  # At the maximum, only rounding error is left.
                return
        self.nodes, self.statistics = nodes, statistics
        self.log_likelihoods.append(log_likelihood)
        self.objectives.append(objective)


def best_run(
    data: Dataset, families: Sequence[Family], settings: EMSettings, rng: np.random.Generator
) -> EMRun:
    """Try each start for a few steps, and finish the best (Biernacki, Celeux and Govaert 2003)."""
    check_families(families, settings.smoothing)
    unseen = [family.node for family in families if family.node.name not in data.variables]
    data, hidden = with_empty_columns(data, unseen), [variable.name for variable in unseen]
    floors, trial_rows = variance_floors(data, families, hidden), data
    if hidden and data.n_rows > TRIAL_ROWS:
        trial_rows = data.take(np.sort(rng.choice(data.n_rows, TRIAL_ROWS, replace=False)))
    n_starts, n_steps = settings.restarts if hidden else 1, min(TRIAL_STEPS, settings.max_iter)
    starts = (first_guess(trial_rows, families, hidden, floors, rng) for _ in range(n_starts))
    trials = (EMRun.on_rows(start, trial_rows, settings, floors) for start in starts)
    best = max(trials, key=lambda trial: trial.until(n_steps).objectives[-1])
    if trial_rows is not data:
        # The M-step is smoothed, or a state that the trial never met would make rows impossible.
        best = EMRun.on_rows(best.m_step(dict.fromkeys(floors, 1.0)), data, settings, floors)
    return best.until(settings.max_iter)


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
    """The distinct rows that count, with a column for every node, even a hidden one."""
    unseen = [variable for name, variable in variables.items() if name not in data.variables]
    if texts := [variable.name for variable in unseen if isinstance(variable, TextVariable)]:
        raise BnlabError(f"The table has no column for the text {listing(texts)}.")
    counted = data if data.weights is None else data.take(data.weights > 0)
    return with_empty_columns(merged_rows(counted), unseen)


def variance_floors(
    data: Dataset, families: Sequence[Family], hidden: Collection[str]
) -> dict[str, float]:
    return {f.node.name: f.kind.variance_floor(data, f, hidden) for f in families}


def first_guess(
    data: Dataset,
    families: Sequence[Family],
    hidden: Sequence[str],
    floors: Mapping[str, float],
    rng: np.random.Generator,
) -> list[Distribution]:
    guessed = guessed_rows(data, families, hidden, rng)
    return [node.floored(floors[node.name]) for node in fit_families(guessed, families, 1.0)]


def guessed_rows(
    data: Dataset, families: Sequence[Family], hidden: Sequence[str], rng: np.random.Generator
) -> Dataset:
    """The rows, with the empty columns of some hidden discrete nodes filled in by clustering."""
    codes, guessed = data.codes.copy(), data
    for name in reversed(hidden):  # Children first, so a parent can follow its hidden children.
        near = {other: 0 for family in families if name in family.names for other in family.names}
        n_states = data.discrete[data.column[name]].n_states
        # Each configuration of its observed parents has states of its own to fill.
        (own,) = (family for family in families if family.node.name == name)
        observed = tuple(axis for axis in own.discrete_parents if axis.name not in hidden)
        groups = configurations(data, observed)
        for rows in (np.flatnonzero(groups == group) for group in np.unique(groups)):
            codes[data.column[name], rows] = _partition(
                guessed.take(rows), list(near), n_states, rng
            )
        guessed = Dataset(data.variables.values(), codes, data.numbers, data.words, data.weights)
    return guessed


def _partition(
    data: Dataset, columns: Sequence[str], n_parts: int, rng: np.random.Generator
) -> Array:
    """Each row joins the nearest of some rows drawn far apart, as in k-means++; ties go by lot."""
    weights = data.row_weights
    scales = {
        name: column_moments(data, name)[2] or 1.0 for name in columns if name in data.numbers
    }
    parts, nearest = np.zeros(data.n_rows, np.int64), np.full(data.n_rows, np.inf)
    for part in range(n_parts):
        chances = weights * nearest if part else weights
        centre = rng.choice(data.n_rows, p=chances / chances.sum())
        distance = 1e-6 * (1 + rng.random(data.n_rows))
        for name in columns:
            if name in scales:
                squares = (data.numbers[name] - data.numbers[name][centre]) ** 2 / scales[name]
                distance += np.where(np.isnan(squares), 1, squares / 2)
            elif name in data.column:
                distance += data.states(name) != data.states(name)[centre]
        parts[distance < nearest] = part
        nearest = np.minimum(nearest, distance)
    return parts


def expected_statistics(
    source: Source,
    start: Sequence[Distribution],
    priors: Mapping[str, Statistic | None],
    smoothings: Mapping[str, Smoothing],
    tolerance: float,
) -> tuple[dict[str, Statistic], Sequence[Distribution]]:
    """Each learning node's statistic, with its prior if it has one; and EM's last distributions.

    Complete rows are counted once, and only the others go through EM.
    ``start`` comes parents first, and the nodes named in ``smoothings`` learn. EM stops when a
    step changes the mean log likelihood of the rows with missing by less than ``tolerance``.
    """
    n_incomplete, *counted = source.total(partial(_count_whole_rows, nodes=start))
    known = {
        node.name: own if priors.get(node.name) is None else priors[node.name] + own
        for node, own in zip(start, counted, strict=True)
        if node.name in smoothings
    }
    if not n_incomplete:
        return known, start
    if isinstance(source, Dataset):
        source = merged_rows(source.take(lacks_a_parent(source, start)))
    impossible = []

    def e_step(nodes: Sequence[Distribution]) -> tuple[float, dict[str, Statistic]]:
        score, n_impossible, *parts = source.total(partial(_expect_other_rows, nodes=nodes))
        impossible.append(n_impossible)
        expected = {node.name: part for node, part in zip(nodes, parts, strict=True)}
        return score, {name: whole + expected[name] for name, whole in known.items()}

    floors = {node.name: node.floor for node in start}
    run = EMRun(start, e_step, smoothings, floors, tolerance * n_incomplete, is_monotone=False)
    if not run.until(_MOST_STEPS).converged:
        warn(f"EM had not converged after {_MOST_STEPS} iterations: the rows say little of a node.")
    if impossible[-1]:
        warn("Some rows with missing values contradict a deterministic node, and were left out.")
    return run.statistics, run.nodes


def _count_whole_rows(data: Dataset, nodes: Sequence[Distribution]) -> list[Any]:
    incomplete = lacks_a_parent(data, nodes)
    counted = take_statistics(data.take(~incomplete), [node.family for node in nodes])
    return [data.take(incomplete).total_weight, *counted]


def _expect_other_rows(data: Dataset, nodes: Sequence[Distribution]) -> list[Any]:
    """Their log likelihood, how many are impossible, and each node's statistic."""
    rows = merged_rows(data.take(lacks_a_parent(data, nodes)))
    families = [node.family for node in nodes]
    totals = [0.0, 0, *take_statistics(rows.take(slice(0)), families)]
    for places, acting in by_experiment(rows, nodes) if rows.n_rows else ():
        *counts, expected = _expect_rows(with_interventions(rows, {}).take(places), acting)
        parts = [expected[n.name] if n is a else None for n, a in zip(nodes, acting, strict=True)]
        totals = [
            total if part is None else total + part
            for total, part in zip(totals, [*counts, *parts], strict=True)
        ]
    return totals


def _expect_rows(rows: Dataset, nodes: Sequence[Distribution]) -> tuple[Any, Any, Any]:
    try:
        expected = expect(nodes, rows)
    except TooCostlyError as error:
        raise TooCostlyError(
            f"Some row lacks too many values for EM to fill in. {error} Or leave such rows out."
        ) from None
    possible = expected.log_evidence > -math.inf
    score = np.average(np.where(possible, expected.log_evidence, 0), weights=rows.weights)
    return float(score) * rows.total_weight, np.count_nonzero(~possible), expected.statistics
