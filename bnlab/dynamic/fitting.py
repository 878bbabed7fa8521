"""Learning a dynamic network: its tables by counting or EM, and its graph by the usual searches."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bnlab.data.dataset import Dataset, with_empty_columns, with_numbers
from bnlab.data.variables import DiscreteVariable
from bnlab.distributions.base import Distribution
from bnlab.distributions.smoothing import Smoothing
from bnlab.dynamic.inference import SequenceInference
from bnlab.dynamic.slices import Slice, as_of, lagged, longest_lag, parents_at, split_lag
from bnlab.dynamic.steps import Steps
from bnlab.elimination.steps import MAX_STEP_CELLS
from bnlab.elimination.workspace import TooCostlyError
from bnlab.errors import BnlabError, listing, warn
from bnlab.graph.dag import DAG
from bnlab.learning.scorer import Forms
from bnlab.learning.structure import Search
from bnlab.network.fitting.counting import check_estimable
from bnlab.network.fitting.em import (
    TRIAL_ROWS,
    TRIAL_STEPS,
    EMRun,
    EMSettings,
    check_families,
    guessed_rows,
    variance_floors,
)
from bnlab.network.fitting.schema import Schema
from bnlab.statistics.families import Family, take_statistics

_FEWEST_FIRST_STEPS = 10  # With fewer sequences, a density of the first steps is fitted to all.
_STEPS_FOR_FLOORS = 100_000
_AFFORDABLE_CELLS = 2**14  # of one step, where EM only serves to use incomplete rows

Plan = list[dict[str, Family]]  # The slices' families.


def planned(dag: DAG, nodes: Sequence[str], static: Sequence[str], schema: Schema) -> Plan:
    """At each early step a node has the parents that exist by then."""
    lags = {name: as_of(schema.variables, name) for name in dag}
    wider = Schema(lags, {name: schema.forms[split_lag(name)[0]] for name in dag})
    return [
        {
            n: wider.family(n, parents_at(dag, n, position))
            for n in nodes
            if not position or n not in static
        }
        for position in range(max(longest_lag(dag), 1) + 1)
    ]


@dataclass(frozen=True, eq=False)
class Fitting:
    """Fitting the families of a plan to some steps."""

    plan: Plan
    static: Sequence[str]
    steps: Steps

    def fit(
        self, smoothing: Smoothing, settings: Any, rng: np.random.Generator
    ) -> tuple[list[Slice], list[float]]:
        """The slices, and EM's log likelihoods if it was needed. ``settings`` makes EM's."""
        if self.steps.positions.max(initial=0) < len(self.plan) - 1:
            warn(f"No sequence has {len(self.plan)} steps, so some arcs are learned from no rows.")
        check_estimable(self.steps.data, self._families, smoothing)
        parents = {split_lag(name)[0] for family in self._families for name in family.names[:-1]}
        if not any(self.steps.lacks(name).any() for name in parents):
            return self._slices(self._counted(self.steps, smoothing)), []
        if self._hidden:
            return self._finished(self._best_start(settings(), rng), settings())
        try:
            return self._finished(self._counted(self.steps, 1.0), settings(), _AFFORDABLE_CELLS)
        except TooCostlyError as error:
            warn(
                "Each table is counted on the steps that have all of its values, as EM cannot "
                f"fill in the others. {error}"
            )
            return self._slices(self._counted(self.steps, smoothing)), []

    def continued(
        self, slices: Sequence[Slice], settings: EMSettings
    ) -> tuple[list[Slice], list[float]]:
        return self._finished(
            list(dict.fromkeys(n for own in slices for n in own.values())), settings
        )

    @property
    def _families(self) -> list[Family]:
        return list(dict.fromkeys(family for own in self.plan for family in own.values()))

    @property
    def _hidden(self) -> list[str]:
        return [name for name in self.plan[0] if name not in self.steps.data.variables]

    def _slices(self, nodes: Sequence[Distribution]) -> list[Slice]:
        by_family = {node.family: node for node in nodes}
        return [{name: by_family[family] for name, family in own.items()} for own in self.plan]

    def _is_pooled(self, family: Family) -> bool:
        """One or two first steps would give a density a spread of nothing."""
        is_early = family != self.plan[-1].get(family.node.name, family)
        is_few = np.count_nonzero(self.steps.positions == 0) < _FEWEST_FIRST_STEPS
        return bool(is_early and is_few and not isinstance(family.node, DiscreteVariable))

    def _statistic(self, steps: Steps, family: Family) -> Any:
        """Of the steps that it describes and that have all of its values."""
        stages = [
            place for place, own in enumerate(self.plan) if own.get(family.node.name) == family
        ]
        last = len(self.plan) - 1 if self._is_pooled(family) else stages[-1]
        is_own = (steps.positions >= stages[0]) & (
            np.minimum(steps.positions, len(self.plan) - 1) <= last
        )
        return take_statistics(steps.window(family.names, np.flatnonzero(is_own)), [family])[0]

    def _counted(self, steps: Steps, smoothing: Smoothing) -> list[Distribution]:
        return [f.kind.estimate(f, self._statistic(steps, f), smoothing) for f in self._families]

    def _best_start(self, settings: EMSettings, rng: np.random.Generator) -> list[Distribution]:
        """Each guess at the hidden nodes is tried for a few iterations, on the first steps."""
        trial = replace(self, steps=self.steps.first(TRIAL_ROWS))
        n_steps = min(TRIAL_STEPS, settings.max_iter) * (settings.restarts > 1)
        runs = (trial._run(trial._guess(rng), settings) for _ in range(settings.restarts))
        best = max(runs, key=lambda run: run.until(n_steps).objectives[-1])
        # Smoothed, or a state that the trial never met would make later steps impossible.
        return (
            best.m_step(dict.fromkeys(self.plan[0], 1.0))
            if len(self.steps) > TRIAL_ROWS
            else list(best.nodes)
        )

    def _guess(self, rng: np.random.Generator) -> list[Distribution]:
        variables, families = self.steps.variables, list(self.plan[0].values())
        data = with_empty_columns(self.steps.data, [variables[name] for name in self._hidden])
        for name in (name for name in reversed(self._hidden) if name in data.numbers):
            # A hidden number starts as a noisy copy of one of its children.
            below = [
                f.node.name for f in self._families if name in f.names[:-1] and f.node.name != name
            ]
            seen = [
                data.numbers[n]
                for n in below
                if n in data.numbers and np.nanstd(np.r_[0, data.numbers[n]])
            ]
            guess = seen[rng.integers(len(seen))] if seen else np.arange(data.n_rows) % 2.0
            guess = np.nan_to_num(guess, nan=float(np.nanmean(guess)))
            noise = np.diff(guess).std() / 2 if len(guess) > 2 else 0
            data = with_numbers(data, {name: guess + rng.normal(0, noise or 1, len(guess))})
        data = guessed_rows(
            data, families, [name for name in self._hidden if name in data.column], rng
        )
        return self._counted(replace(self.steps, data=data), 1.0)

    def _run(
        self, start: Sequence[Distribution], settings: EMSettings, most_cells: int = MAX_STEP_CELLS
    ) -> EMRun:
        check_families(self._families, settings.smoothing)
        pooled = {family for family in self._families if self._is_pooled(family)}

        def e_step(nodes: Sequence[Distribution]) -> tuple[float, dict[Any, Any]]:
            inference = SequenceInference(
                self._slices(nodes), self.static, self.steps, prunes=False, most_cells=most_cells
            )
            found, logs = inference.expected()
            if logs.min() == -math.inf:
                raise BnlabError(
                    "The network gives some step probability zero, so EM cannot start from it. "
                    "Pass its graph instead."
                )
            for family in self._families:
                if family not in found:
                    none = self.steps.window(family.names, slice(0, 0))
                    absent = [
                        v for v in (*family.parents, family.node) if v.name not in none.variables
                    ]
                    (found[family],) = take_statistics(with_empty_columns(none, absent), [family])
            for family in pooled & {f for f in pooled if f.kind.takes_numeric_parents}:
                whole = found[self.plan[-1][family.node.name]]
                found[family] += whole.over(
                    family.discrete_parents, (*family.continuous_parents, family.node.name)
                )
            return float(logs.sum()), found

        seen = [
            family for name, family in self.plan[-1].items() if name in self.steps.data.variables
        ]
        hidden = [lagged(name, lag) for name in self._hidden for lag in range(len(self.plan))]
        floors = dict.fromkeys(self.plan[0], 0.0) | {n.name: n.floor for n in start}
        floors |= variance_floors(self.steps.first(_STEPS_FOR_FLOORS).data, seen, hidden)
        smoothings = dict.fromkeys(self.plan[0], settings.smoothing)
        tolerance = settings.tol * len(self.steps)
        return EMRun(
            start,
            e_step,
            smoothings,
            floors,
            tolerance,
            is_monotone=False,
            key=lambda node: node.family,
        )

    def _finished(
        self, start: Sequence[Distribution], settings: EMSettings, most_cells: int = MAX_STEP_CELLS
    ) -> tuple[list[Slice], list[float]]:
        run = self._run(start, settings, most_cells).until(settings.max_iter - 1)
        if not run.converged and settings.max_iter > 1:
            warn(f"EM was still improving after {settings.max_iter} iterations. Raise max_iter.")
        return self._slices(
            run.m_step(dict.fromkeys(self.plan[0], settings.smoothing))
        ), run.log_likelihoods


def unchanging(steps: Steps) -> list[str]:
    """The columns that differ between sequences, and never within one."""
    found, is_later = [], steps.positions[1:] > 0
    for name in (*steps.data.column, *steps.data.numbers):
        given = np.flatnonzero(~steps.lacks(name))
        values = (
            steps.data.numbers[name] if name in steps.data.numbers else steps.data.states(name)
        )[given]
        is_later, changes = np.diff(given - steps.positions[given]) == 0, values[1:] != values[:-1]
        found += [name] * bool(is_later.any() and changes.any() and not (is_later & changes).any())
    return found


def learned_graph(
    steps: Steps,
    static: Sequence[str],
    max_lag: int,
    forms: Forms,
    is_row: Any,
    options: Mapping[str, Any],
) -> DAG:
    """The arcs into each step, from the windows that have no gap; and those among static nodes."""
    names = [name for name in steps.data.variables if name not in steps.data.words]
    changing = [name for name in names if name not in static]
    lags = [
        lagged(name, lag) for lag in range(1, max_lag + 1) for name in changing if name not in forms
    ]
    is_whole = steps.positions >= max_lag
    for lag in range(max_lag + 1):
        is_whole &= np.roll(is_row, lag)
    if not is_whole.any():
        raise BnlabError(f"No sequence has {max_lag + 1} steps in a row. Lower max_lag.")

    def search(rows: Dataset, roots: Sequence[str]) -> list[tuple[str, str]]:
        own = dict(options)
        for rule in {"required", "forbidden"} & {name for name in own if own[name] is not None}:
            arcs = getattr(own[rule], "arcs", own[rule])
            if rule == "required" and (back := [a[-1] for a in arcs if split_lag(str(a[-1]))[1]]):
                raise BnlabError(f"A required arc points back in time, to {listing(back)}.")
            own[rule] = [arc for arc in arcs if (arc[-1] in static) == (not roots)]
        found = Search.of(
            rows, {n: f for n, f in forms.items() if n in rows.variables}, roots=roots, **own
        )
        return list(found.named(found.run(found.problem)).arcs)

    # The nearest step comes first among copies of a column, and so takes the arcs.
    arcs = search(
        steps.window([*static, *lags, *changing], np.flatnonzero(is_whole)), [*static, *lags]
    )
    if len(static) > 1:
        arcs += search(steps.window(static, np.flatnonzero(steps.positions == 0)), ())
    return DAG.from_arcs(arcs, names)
