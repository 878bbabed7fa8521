"""A slice as factors over the few discrete variables that tie one step to the next.

All else in a step is summed or integrated out by the ordinary engine, so any kind of node will do.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from bnlab.data.dataset import Dataset, code_type, with_empty_columns
from bnlab.data.variables import DiscreteVariable, Variable
from bnlab.distributions.base import Distribution
from bnlab.distributions.gaussian import allowed_in
from bnlab.dynamic.slices import LOG_FLAT, with_stand_ins
from bnlab.elimination.normalising import safe_log
from bnlab.elimination.steps import Names
from bnlab.kernels.threads import blocks
from bnlab.network.inference.exact import ExactInference
from bnlab.statistics.counts import Axes
from bnlab.types import Array

_LISTED_CELLS = 2**16  # Up to here, a factor is worked out once for all that a step could observe.
_MANY_ROWS = 50  # for each configuration
_CACHED_CELLS, _FEWEST_ROWS = 2**16, 2**10  # of the densities that are worked out together


class StepFactor:
    """P(what some nodes observe, and their variables among ``axes`` | the rest of ``axes``).

    The variables that it ``checks`` must also agree with any value that the step gives them.
    """

    def __init__(
        self, nodes: Sequence[Distribution], axes: Axes, checks: Names, read: Collection[str]
    ) -> None:
        """``read`` has the variables that the steps have columns for."""
        self.nodes, self.axes, self._checks = nodes, axes, checks
        self.names = tuple(axis.name for axis in axes)
        self.cells = math.prod(axis.n_states for axis in axes)
        members = {v.name: v for node in nodes for v in (*node.family.parents, node.family.node)}
        self._members = {name: v for name, v in members.items() if name not in self.names}
        self.columns = [v for name, v in self._members.items() if name in read]
        self.columns += [axis for axis in axes if axis.name in checks]
        slots: list[Any] = [
            getattr(variable, "n_states", math.inf) + 1 for variable in self.columns
        ]
        self._slots = slots if not slots or math.prod(slots) * self.cells <= _LISTED_CELLS else None

    @property
    def is_listed(self) -> bool:
        return self._slots is not None

    def rows_for(self, window: Dataset) -> tuple[Dataset, Array | None]:
        """The rows to work it out for, and each step's among them, unless they are the steps."""
        if self._slots is None:
            return window, None
        places: Array = np.zeros(1, np.intp)
        for variable, size in zip(self.columns, self._slots, strict=True):
            places = places * size + window.states(variable.name)
        return self._every_row, places

    def logs(self, rows: Dataset) -> Array:
        """``[row, configuration of the axes]``."""
        return self._listed_logs.copy() if self.is_listed else self._logs(rows)

    def completed(self, rows: Dataset, counts: Array) -> Iterator[Dataset]:
        """The rows with each configuration of the axes, weighted by ``counts[row, cell]``."""
        if rows.n_rows < _MANY_ROWS * self.cells:
            yield self.entries(rows, counts)
            return
        for cell, weights in enumerate(np.ascontiguousarray(counts.T)):  # No row is copied.
            yield self._with_states(
                rows, self._states[:, cell, None].repeat(rows.n_rows, axis=1), weights
            )

    def entries(self, rows: Dataset, counts: Array) -> Dataset:
        """As `completed`, with a row for each count that is not zero, in their order."""
        places, cells = np.nonzero(counts)
        return self._with_states(rows.take(places), self._states[:, cells], counts[places, cells])

    def _with_states(self, rows: Dataset, codes: Array, weights: Array) -> Dataset:
        rows = rows.without(self.names)
        if absent := [v for name, v in self._members.items() if name not in rows.variables]:
            rows = with_empty_columns(rows, absent)
        variables = [*rows.variables.values(), *self.axes]
        every = np.vstack([rows.codes, codes], dtype=code_type(variables), casting="unsafe")
        return Dataset(variables, every, rows.numbers, rows.words, weights)

    @cached_property
    def _states(self) -> Array:
        shape = [axis.n_states for axis in self.axes]
        return np.indices(shape, code_type(self.axes)).reshape(len(shape), self.cells)

    @cached_property
    def inference(self) -> ExactInference:
        return ExactInference(with_stand_ins(self.nodes, as_factors=True))

    @cached_property
    def _every_row(self) -> Dataset:
        assert self._slots is not None
        codes = np.indices(self._slots).reshape(len(self._slots), math.prod(self._slots))
        return Dataset(self.columns, codes.astype(code_type(self.columns)))

    @cached_property
    def _listed_logs(self) -> Array:
        return self._logs(self._every_row)

    def _logs(self, rows: Dataset) -> Array:
        logs = np.zeros((rows.n_rows, *(axis.n_states for axis in self.axes)))
        present = [n for n in self.nodes if n.name in self.names or n.name in rows.variables]
        # With nothing to sum out, making an engine and its copies would be most of the work.
        if all(map(self._is_look_up, self.nodes)):
            for node in present:
                logs += self._looked_up(node, rows)
        elif all(n.densities and n.family.parents == self.axes for n in self.nodes):
            for block in blocks(rows.n_rows, max(_CACHED_CELLS // self.cells, _FEWEST_ROWS)):
                total = np.zeros((self.cells, block.stop - block.start))
                for node in present:
                    node.densities[0].add_log_likelihood(rows, block, total)
                logs.reshape(-1, self.cells)[block] = total.T
        else:
            found = self.inference.log_joint(rows.without(self.names), self.names)
            n_flat = len(self.inference.densities) - sum(len(node.densities) for node in self.nodes)
            logs = (found - n_flat * LOG_FLAT if n_flat else found).reshape(logs.shape)
        for place, axis in enumerate(self.axes):
            if axis.name in self._checks:
                np.moveaxis(logs, place + 1, 0)[~allowed_in((axis,), rows)] = -math.inf
        return logs.reshape(rows.n_rows, self.cells)

    def _is_look_up(self, node: Distribution) -> bool:
        is_table = len(node.tables) == 1 and not node.densities
        return self.is_listed and is_table and set(node.family.names[:-1]) <= set(self.names)

    def _looked_up(self, node: Distribution, rows: Dataset) -> Array:
        """A table's logarithms, to be broadcast over the rows and the axes."""
        by_row, *by_axis = np.indices((rows.n_rows, *(a.n_states for a in self.axes)), sparse=True)
        states, logs = dict(zip(self.names, by_axis, strict=True)), safe_log(node.dense())
        if node.name not in states:
            states[node.name] = rows.states(node.name)[by_row]
            logs = np.append(logs, np.zeros((*logs.shape[:-1], 1)), axis=-1)  # For "missing".
        return np.asarray(logs[tuple(states[name] for name in node.family.names)])


def tied_together(
    nodes: Sequence[Distribution], unknown: Collection[str]
) -> list[list[Distribution]]:
    """Nodes given parents first, in groups that share none of the ``unknown`` variables."""
    groups: dict[str, list[Distribution]] = {}
    leader: dict[str, str] = {}
    for node in nodes:
        joined = dict.fromkeys(
            leader[n] for n in node.family.names[:-1] if n in unknown and n in leader
        )
        groups[node.name] = [*(other for old in joined for other in groups.pop(old)), node]
        leader |= {other.name: node.name for other in groups[node.name]}
    return list(groups.values())


def step_factors(
    nodes: Sequence[Distribution],
    followed: Mapping[str, Variable],
    unknown: Collection[str],
    read: Collection[str],
) -> list[StepFactor]:
    """One for each set of the ``followed`` variables that some nodes depend on.

    The other ``unknown`` variables are summed out within a factor.
    """
    by_scope: dict[Names, list[Distribution]] = {}
    for group in tied_together(nodes, set(unknown).difference(followed)):
        names = {name for node in group for name in node.family.names}
        by_scope.setdefault(tuple(name for name in followed if name in names), []).extend(group)
    checked = [node.name for node in nodes if node.name in followed and node.name in read]
    for name in checked:
        by_scope.setdefault((name,), [])
    factors = []
    for scope, group in by_scope.items():
        axes = tuple(v for name in scope if isinstance(v := followed[name], DiscreteVariable))
        checks = scope if len(scope) == 1 and scope[0] in checked else ()
        factors.append(StepFactor(sorted(group, key=nodes.index), axes, checks, read))
    return factors
