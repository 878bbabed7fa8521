"""Encoded steps in order, and the window of lagged columns that each one's slice reads."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from bnlab.data.dataset import Dataset, code_type, with_values
from bnlab.data.times import Timeline
from bnlab.data.variables import DiscreteVariable, Variable
from bnlab.data.words import Words
from bnlab.dynamic.slices import Slice, as_of, split_lag
from bnlab.errors import BnlabError
from bnlab.types import Array


@dataclass(frozen=True, eq=False)
class Steps:
    """Sequences end to end, with each step's position in its own.

    The first ``n_past`` were answered earlier, and are here only to be read as lags. In the steps
    that are ``ahead``, only the nodes that ``matter`` are followed. A static value is in all the
    steps of its sequence, and ``is_late`` marks, by node, those that come before a row gives it.
    """

    variables: Mapping[str, Variable]
    data: Dataset
    positions: Array
    n_past: int = 0
    ahead: Array | None = None
    matter: Collection[str] = ()
    is_late: Mapping[str, Array] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        variables: Mapping[str, Variable],
        rows: Dataset,
        timeline: Timeline,
        static: Sequence[str],
    ) -> Steps:
        """The rows in the order of time, with a blank step for each gap."""
        if timeline.steps is not None:
            sources = np.full(len(timeline.positions), -1)
            sources[timeline.steps] = np.arange(rows.n_rows)
            if rows.n_rows:
                rows = _blanked(rows.take(sources), sources < 0)
            else:
                rows = Dataset([], np.zeros((0, len(sources)), np.uint8))
        is_late = {}
        for name in (name for name in static if name in rows.variables and name not in rows.words):
            rows, is_late[name] = _with_one_value(rows, name, timeline)
        return cls(variables, rows, timeline.positions, is_late=is_late)

    def before_static_values(self) -> Array:
        """By step: whether a later row of its sequence is the first to give some static node."""
        return np.asarray(np.any([np.zeros(len(self), bool), *self.is_late.values()], axis=0))

    def prefixes(self, is_kept: Array) -> Steps:
        """The first steps of some sequences, with only the static values that those give."""
        rows, positions, is_late = self.data.take(is_kept), self.positions[is_kept], {}
        firsts = np.flatnonzero(positions == 0)
        for name, own in self.is_late.items():
            is_unknown = np.logical_and.reduceat(own[is_kept], firsts)[
                (positions == 0).cumsum() - 1
            ]
            rows, is_late[name] = _without(rows, name, is_unknown), own[is_kept] & ~is_unknown
        return Steps(self.variables, rows, positions, is_late=is_late)

    def __len__(self) -> int:
        return len(self.positions)

    def lacks(self, name: str) -> Array:
        """By step: whether a discrete or numeric node's value is missing, where that matters."""
        if name not in self._lacking:
            is_read = name in self.data.variables
            missing = self.data.is_missing(name) if is_read else np.ones(len(self), bool)
            self._lacking[name] = self.where_it_matters(name, missing)
        return self._lacking[name]

    def where_it_matters(self, name: str, marks: Array) -> Array:
        return marks if self.ahead is None or name in self.matter else marks & ~self.ahead

    def window(self, names: Collection[str], steps: slice | Array) -> Dataset:
        """Some steps' values of nodes and lags. A lag from before the start means nothing."""
        size = steps.stop - steps.start if isinstance(steps, slice) else len(steps)
        variables, codes, numbers, words = [], [], {}, {}
        for name in names:
            node, lag = split_lag(name)
            rows = _earlier(steps, lag)
            if node in self.data.variables:
                variables.append(variable := as_of(self.variables, name))
                if isinstance(variable, DiscreteVariable):
                    codes.append(self.data.states(node)[rows])
                elif node in self.data.numbers:
                    numbers[name] = self.data.numbers[node][rows]
                else:
                    words[name] = self.data.words[node][rows]
        return Dataset(
            variables,
            np.array(codes, code_type(variables)).reshape(len(codes), size),
            numbers,
            words,
        )

    def stages(self, slices: Sequence[Slice]) -> list[tuple[Slice, Array]]:
        """Each slice, with the steps that it describes."""
        stage = np.minimum(self.positions, len(slices) - 1)
        found = ((own, np.flatnonzero(stage == place)) for place, own in enumerate(slices))
        return [(own, steps[steps >= self.n_past]) for own, steps in found]

    def first(self, n_steps: int) -> Steps:
        return replace(
            self, data=self.data.take(slice(0, n_steps)), positions=self.positions[:n_steps]
        )

    @cached_property
    def _lacking(self) -> dict[str, Array]:
        return {}


def _earlier(steps: slice | Array, lag: int) -> slice | Array:
    if not lag:
        return steps
    if not isinstance(steps, slice):
        return np.asarray(np.maximum(steps - lag, 0))
    start, stop = steps.start - lag, steps.stop - lag
    return slice(start, stop) if start >= 0 else np.arange(start, stop).clip(0)


def _blanked(rows: Dataset, is_blank: Array) -> Dataset:
    if not is_blank.any():
        return rows
    codes = np.where(is_blank, (rows.slots - 1).astype(rows.codes.dtype)[:, None], rows.codes)
    numbers = {name: np.where(is_blank, np.nan, values) for name, values in rows.numbers.items()}
    words = {
        name: Words(
            own.counts.multiply(~is_blank[:, None]).tocsr(), own.vocabulary, own.present & ~is_blank
        )
        for name, own in rows.words.items()
    }
    return Dataset(rows.variables.values(), codes, numbers, words)


def _with_one_value(rows: Dataset, name: str, timeline: Timeline) -> tuple[Dataset, Array]:
    """A static node's value holds for a whole sequence. The steps before it is given are marked."""
    values = rows.numbers[name] if name in rows.numbers else rows.states(name)
    given, lengths = np.flatnonzero(~rows.is_missing(name)), timeline.ends - timeline.starts
    sources, sequences = timeline.starts.copy(), timeline.starts.searchsorted(given, "right") - 1
    is_first = np.diff(sequences, prepend=-1) > 0
    sources[sequences[is_first]] = given[is_first]
    filled = values[sources].repeat(lengths)
    if len(changing := np.flatnonzero(filled[given] != values[given])):
        names, step = timeline.names, timeline.positions[given[changing[0]]]
        where = (
            ". If the table has several sequences, name their column in sequence="
            if names is None
            else f" of the sequence {names[sequences[changing[0]]]}"
        )
        raise BnlabError(f"{name!r} is static, but its value changes at step {step:,}{where}.")
    return _with_column(rows, name, filled), np.arange(len(filled)) < sources.repeat(lengths)


def _without(rows: Dataset, name: str, is_blank: Array) -> Dataset:
    if name in rows.numbers:
        return _with_column(rows, name, np.where(is_blank, np.nan, rows.numbers[name]))
    missing = rows.slots[rows.column[name]] - 1
    return _with_column(rows, name, np.where(is_blank, missing, rows.states(name)))


def _with_column(rows: Dataset, name: str, values: Array) -> Dataset:
    codes = rows.codes.copy()
    if name in rows.column:
        codes[rows.column[name]] = values
    return with_values(rows, codes, rows.numbers | ({name: values} if name in rows.numbers else {}))
