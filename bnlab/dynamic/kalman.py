"""Numbers that carry a sequence's past and are not observed: a Kalman filter over their nodes."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from bnlab.data.dataset import Dataset, with_numbers
from bnlab.distributions.gaussian import Gaussian, expected_moments
from bnlab.dynamic.slices import Slice, depths, lagged, split_lag
from bnlab.dynamic.steps import Steps
from bnlab.elimination.workspace import TooCostlyError, check_cost
from bnlab.errors import listing
from bnlab.kernels.kalman import Lines, filter_steps, smooth_steps
from bnlab.kernels.threads import blocks
from bnlab.progress import reporter
from bnlab.types import Array

_BLOCK_CELLS = 2**20


class Belief(NamedTuple):
    """The posterior of some numbers at one step, or with a first axis at several."""

    names: Sequence[str]
    mean: Array
    root: Array  # The covariance is this times its transpose.


def linear_state(
    slices: Sequence[Slice],
    static: Collection[str],
    steps: Steps,
    also: Collection[str],
    goes_on: bool,
) -> set[str]:
    """The missing numbers that a later step needs, with those that arcs tie to them."""
    numbers = {n for n, node in slices[0].items() if node.densities and n not in steps.data.words}
    unknown = {name for name in numbers if steps.lacks(name).any()}.union(also)
    read = {name for node in slices[-1].values() for name in node.inputs if name in static}
    state = set(also)
    for name in unknown & {*depths(slices), *read}:
        has_next = steps.where_it_matters(name, steps.positions > 0)[1:]
        state.update([name] * bool(goes_on or (steps.lacks(name)[:-1] & has_next).any()))
    families = [
        {split_lag(n)[0] for n in node.family.names} & unknown
        for own in slices
        for node in own.values()
    ]
    while more := set[str]().union(*(names for names in families if names & state)) - state:
        state |= more
    return state


class Kalman:
    """For the nodes whose families have a number of the ``state``."""

    def __init__(
        self, slices: Sequence[Slice], static: Collection[str], state: Collection[str]
    ) -> None:
        self._slices, self._static, self._state = slices, static, state
        acting = (node for own in slices for node in own.values())
        members = {n.name for n in acting if any(split_lag(m)[0] in state for m in n.family.names)}
        self.members = [name for name in slices[0] if name in members]
        for node in (own[name] for own in slices for name in self.members if name in own):
            if not isinstance(node, Gaussian):
                raise self._refusal(f"{node.name!r} is a {node.family.form} node")
        lags = depths(slices) | dict.fromkeys(static, 1)
        earlier = [(n, lag) for n in self.members if n in state for lag in range(lags.get(n, 0))]
        self.names = [*(lagged(name, lag + 1) for name, lag in earlier), *self.members]
        self._carried = np.array([self.names.index(lagged(*each)) for each in earlier], np.int64)

    def filtered(
        self, steps: Steps, last: Belief | None = None
    ) -> Iterator[tuple[slice, Belief, Array]]:
        """Blocks of steps, with their posteriors given the past and their log densities."""
        size, report = len(self.names), reporter()
        mean, root = self._before(steps, last)
        for part in blocks(len(steps) - steps.n_past, max(1, _BLOCK_CELLS // size**2)):
            block = slice(steps.n_past + part.start, steps.n_past + part.stop)
            _, means, roots, logs = self._forwards(steps, block, mean, root)
            mean, root = means[-1], roots[-1]
            yield block, Belief(self.names, means[1:], roots[1:]), logs
            report(f"Went through {block.stop:,} of {len(steps):,} steps.")

    def smoothed(self, steps: Steps) -> tuple[Belief, Array]:
        """Each step's posterior given its whole sequence, and its log density given the past."""
        cells = len(steps) * len(self.names) ** 2
        check_cost(
            8 * cells, cells, range(len(self.names)), self.names, "smooth fewer steps at once"
        )
        lines, means, roots, logs = self._forwards(steps, slice(0, len(steps)), 0, 0)
        smooth_steps(lines, means, roots)
        return Belief(self.names, means[1:], roots[1:]), logs

    def expected(self, steps: Steps) -> tuple[list[tuple[Any, Any]], Array]:
        """Each node with its expected moments, and each step's log density."""
        (names, means, roots), logs = self.smoothed(steps)
        found: list[tuple[Any, Any]] = []
        for own, places in steps.stages(self._slices):
            nodes: list[Any] = [own[name] for name in self.members if name in own]
            rows = steps.window({name: 0 for node in nodes for name in node.family.names}, places)
            rows = with_numbers(rows, dict(zip(names, means[places].T, strict=True)))
            covariances = np.einsum("sik,sjk->sij", roots[places], roots[places])
            found += zip(nodes, expected_moments(nodes, rows, names, covariances), strict=True)
        return found, logs

    def _before(self, steps: Steps, last: Belief | None) -> tuple[Array, Array]:
        """The step before the first. What an earlier filter did not follow was observed."""
        mean, root = np.zeros(len(self.names)), np.zeros((len(self.names),) * 2)
        if steps.n_past:
            seen = steps.window(self.names, slice(steps.n_past - 1, steps.n_past)).numbers
            mean[:] = np.nan_to_num([seen.get(name, [0])[0] for name in self.names])
        if last is not None:
            places = list(map(self.names.index, last.names))
            mean[places], root[np.ix_(places, places)] = last.mean, last.root
        return mean, root

    def _forwards(
        self, steps: Steps, block: slice, mean: Any, root: Any
    ) -> tuple[Lines, Array, Array, Array]:
        size, lines = len(self.names), self._lines(steps, block)
        logs = np.zeros(block.stop - block.start)
        means, roots = np.zeros((len(logs) + 1, size)), np.zeros((len(logs) + 1, size, size))
        means[0], roots[0] = mean, root
        filter_steps(lines, means, roots, logs)
        return lines, means, roots, logs

    def _lines(self, steps: Steps, block: slice) -> Lines:
        shape, seen = (
            (block.stop - block.start, len(self.members)),
            steps.window(self.members, block).numbers,
        )
        intercepts, variances, values = np.zeros(shape), np.zeros(shape), np.full(shape, np.nan)
        lines, slopes = np.zeros(shape, np.int64), list[Array]()
        stages = np.minimum(steps.positions[block], len(self._slices) - 1)
        for stage in np.unique(stages).tolist():
            own = np.flatnonzero(stages == stage)
            for place, name in enumerate(self.members):
                node: Any = self._slices[stage].get(name)
                lines[own, place] = sum(map(len, slopes))
                slopes.append(np.zeros((node.n_contexts if node else 1, len(self.names))))
                if node is None:  # It is static, and so a copy of itself.
                    if name in self._state:
                        slopes[-1][0, self.names.index(lagged(name, 1))] = 1
                    else:
                        intercepts[own, place] = seen[name][own]
                    continue
                rows = steps.window(node.family.names[:-1], block.start + own)
                states = {
                    axis.name: self._known(steps, rows, axis, name, block.start + own)
                    for axis in node.axes
                }
                contexts = node.configurations(states, len(own))
                lines[own, place] += contexts
                intercepts[own, place], variances[own, place] = (
                    node.intercept[contexts],
                    node.variance[contexts],
                )
                values[own, place] = seen[name][own] if name in seen else np.nan
                for parent, by_context in zip(node.inputs, node.slopes.T, strict=True):
                    if parent in self.names:
                        slopes[-1][:, self.names.index(parent)] = by_context
                    else:
                        intercepts[own, place] += by_context[contexts] * np.nan_to_num(
                            rows.numbers[parent]
                        )
        return Lines(
            intercepts,
            variances,
            lines,
            np.vstack(slopes),
            values,
            steps.positions[block] == 0,
            self._carried,
        )

    def _known(self, steps: Steps, rows: Dataset, axis: Any, child: str, places: Array) -> Array:
        is_read = axis.name in rows.column
        lacking = rows.is_missing(axis.name) if is_read else np.ones(len(places), bool)
        if steps.ahead is not None and child not in steps.matter:
            lacking &= ~steps.ahead[places]
        if lacking.any():
            raise self._refusal(
                f"the state of {axis.name!r}, a parent of {child!r}, is unknown too"
            )
        return rows.states(axis.name) % axis.n_states if is_read else np.zeros(len(places), int)

    def _refusal(self, reason: str) -> TooCostlyError:
        return TooCostlyError(
            f"There is no exact answer: later steps depend on unknown values of "
            f"{listing(sorted(self._state))}, and {reason}, so the posterior is no Gaussian. "
            "Cut the numbers into bins, or query a few steps with unroll."
        )
