"""A sequence's posteriors, from a Kalman filter for some nodes and a chain for the others.

The two share no unknown variable, so their answers stand side by side and their logarithms add.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from bnlab.data.dataset import Dataset
from bnlab.data.variables import DiscreteVariable
from bnlab.distributions.base import Distribution
from bnlab.dynamic.chain import Chain
from bnlab.dynamic.factors import StepFactor, tied_together
from bnlab.dynamic.kalman import Belief, Kalman, linear_state
from bnlab.dynamic.slices import Slice, ancestors, as_of, depths, split_lag
from bnlab.dynamic.steps import Steps
from bnlab.elimination.steps import MAX_STEP_CELLS
from bnlab.kernels.threads import blocks
from bnlab.network.fitting.expectation import expect
from bnlab.network.inference.rows import number_moments
from bnlab.statistics.families import Family, take_statistics
from bnlab.types import Array

_BLOCK_CELLS = 2**20


class SequenceInference:
    """For some steps, and a target or None. It leaves out the nodes that bear on neither.

    If the sequence ``goes_on``, it is ready for more steps, and ``tracked`` numbers stay in the
    Kalman filter.
    """

    def __init__(
        self,
        slices: Sequence[Slice],
        static: Collection[str],
        steps: Steps,
        target: str | None = None,
        *,
        prunes: bool = True,
        goes_on: bool = False,
        tracked: Collection[str] = (),
        most_cells: int = MAX_STEP_CELLS,
    ) -> None:
        if prunes:
            needed = ancestors(slices, [*steps.data.variables, *filter(None, [target])])
            slices = [
                {name: node for name, node in own.items() if name in needed} for own in slices
            ]
        self._steps, self._target, self._static = steps, target, static
        number = None if target is None or hasattr(steps.variables[target], "states") else target
        if number is not None and number in static and steps.lacks(number).any():
            tracked = [*tracked, number]
        self.state = linear_state(slices, static, steps, tracked, goes_on)
        self.kalman = Kalman(slices, static, self.state) if self.state else None
        members = self.kalman.members if self.kalman else ()
        self._slices = [{n: node for n, node in own.items() if n not in members} for own in slices]
        self._around: list[list[Distribution]] = []
        self._asked: tuple[str, ...] = () if target is None or number else (target,)
        if number and number not in self.state and (goes_on or steps.lacks(number).any()):
            self._find_surroundings(goes_on)
        self.chain = Chain(self._slices, static, self._asked, most_cells)

    def posteriors(self, *, smooths: bool) -> tuple[Array, Array]:
        """By step: the target's probabilities, or its mean and deviation; and the step's log."""
        answers, logs = (self.chain.smoothed if smooths else self.chain.filtered)(self._steps)
        return self._with_numbers(answers, logs, None, smooths)[:2]

    def resumed(
        self, steps: Steps, message: Array, last: Belief | None
    ) -> tuple[Array, Array, Array, Belief | None]:
        """As filtered `posteriors` of further steps, with the message and belief to go on from."""
        self._steps = steps
        answers, logs, message = self.chain.resumed(steps, message)
        answers, logs, last = self._with_numbers(answers, logs, last, False)
        return answers, logs, message, last

    def most_probable(self) -> tuple[dict[str, Array], Array]:
        """The states on the best path and the modes of the linear state; and the logs by step."""
        found, logs = self.chain.most_probable(self._steps)
        if self.kalman:
            (names, means, _), densities = self.kalman.smoothed(self._steps)
            found |= {name: means[:, names.index(name)] for name in self.state}
            logs += densities
        return found, logs

    def expected(self) -> tuple[dict[Family, Any], Array]:
        """EM's statistic of each family, and each step's log probability."""
        taken, logs = self.chain.expected(self._steps, _statistics)
        if self.kalman:
            moments, densities = self.kalman.expected(self._steps)
            taken, logs = [*taken, moments], logs + densities
        totals: dict[Family, Any] = {}
        for node, statistic in (pair for part in taken for pair in part):
            so_far = totals.get(node.family)
            totals[node.family] = statistic if so_far is None else so_far + statistic
        return totals, logs

    def _with_numbers(
        self, answers: Array, logs: Array, last: Belief | None, smooths: bool
    ) -> tuple[Array, Array, Belief | None]:
        steps, target = self._steps, self._target
        if target is not None and self._asked != (target,):
            answers = self._moments(target, answers)
        if self.kalman is None:
            return answers, logs, None
        smooths &= target in self.state
        parts = (
            [(slice(None), *self.kalman.smoothed(steps))]
            if smooths
            else self.kalman.filtered(steps, last)
        )
        for block, (names, means, roots), densities in parts:
            logs[block] += densities
            if target in self.state:
                place = names.index(target)
                answers[block, 0] = means[:, place]
                answers[block, 1] = np.linalg.norm(roots[:, place], axis=1)
            last = Belief(names, means[-1], roots[-1]) if len(means) else None
        return answers, logs, last

    def _find_surroundings(self, goes_on: bool) -> None:
        """A number's posterior is a mixture over the followed variables that it is tied to."""
        steps, slices = self._steps, self._slices
        unknown = {
            n for n in slices[0] if n not in steps.data.words and (goes_on or steps.lacks(n).any())
        }
        carried = {*depths(slices), *self._static}
        followed = {
            n for n in unknown & carried if isinstance(steps.variables[n], DiscreteVariable)
        }
        for own in slices:
            groups = tied_together(list(own.values()), unknown - followed)
            self._around.append(
                next((g for g in groups if any(n.name == self._target for n in g)), [])
            )
        names = (name for group in self._around for node in group for name in node.family.names)
        self._asked = tuple(dict.fromkeys(name for name in names if split_lag(name)[0] in followed))

    def _moments(self, target: str, shares: Array) -> Array:
        """``[step, 2]``: the mean and the deviation of a number that is not in the linear state."""
        steps = self._steps
        moments = np.zeros((len(steps), 2))
        moments[:, 0] = steps.data.numbers.get(target, np.nan)
        axes: Any = tuple(as_of(steps.variables, name) for name in self._asked)
        parts = [
            (g, own) for g, (_, own) in zip(self._around, steps.stages(self._slices), strict=False)
        ]
        if steps.ahead is not None:  # Only those steps are asked about.
            parts = [
                ([n for n in g if n.name in steps.matter], own[steps.ahead[own]])
                for g, own in parts
            ]
        for nodes, places in parts:
            read = {
                n
                for node in nodes
                for n in node.family.names
                if split_lag(n)[0] in steps.data.variables
            }
            factor, places = StepFactor(nodes, axes, (), read), places[steps.lacks(target)[places]]
            for own in (
                places[part] for part in blocks(len(places), max(1, _BLOCK_CELLS // factor.cells))
            ):
                weights = shares[own] if axes else np.ones((len(own), 1))
                rows = factor.entries(steps.window([v.name for v in factor.columns], own), weights)
                step, weights = np.nonzero(weights)[0], rows.row_weights
                means, variances = number_moments(factor.inference, rows, [target])[target]
                moments[own, 0] = mean = np.bincount(step, weights * means, len(own))
                spread = weights * (variances + (means - mean[step]) ** 2)
                moments[own, 1] = np.sqrt(np.bincount(step, spread, len(own)))
        return moments


def filtered(
    slices: Sequence[Slice], static: Sequence[str], steps: Steps, target: str | None
) -> tuple[Array, Array]:
    """Posteriors and logs given the past, in which a static value counts from its own row on."""
    inference = SequenceInference(slices, static, steps, target)
    answers, logs = inference.posteriors(smooths=False)
    if (is_early := steps.before_static_values()).any():
        early, own = filtered(slices, static, steps.prefixes(is_early), target)
        firsts = np.flatnonzero(steps.positions[is_early] == 0)
        # What the value says of the earlier steps is charged to the step that gives it.
        with np.errstate(invalid="ignore"):
            charges = np.add.reduceat(logs[is_early] - own, firsts)
        logs[1:][is_early[:-1] & ~is_early[1:]] += np.where(np.isnan(charges), 0, charges)
        logs[is_early] = own
        if target is not None:
            answers[is_early] = early
    return answers, logs


def _statistics(factor: StepFactor, rows: Dataset) -> list[tuple[Distribution, Any]]:
    """Of a factor's nodes, from weighted rows in which its axes are observed."""
    parents = {parent.name for node in factor.nodes for parent in node.family.parents}
    if any(rows.is_missing(name).any() for name in parents):
        rows = rows.take(rows.row_weights > 0)
        found = expect(factor.inference.nodes, rows).statistics
        return [(node, found[node.name]) for node in factor.nodes]
    return list(
        zip(factor.nodes, take_statistics(rows, [n.family for n in factor.nodes]), strict=True)
    )
