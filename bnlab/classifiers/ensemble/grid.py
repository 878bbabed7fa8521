"""The fine bins that every member's cut points are chosen among."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from bnlab.classifiers.ensemble.entries import places, require
from bnlab.data.dataset import Dataset, code_type
from bnlab.data.variables import DiscreteVariable
from bnlab.kernels.codes import recode
from bnlab.kernels.compiler import read_only
from bnlab.statistics.held_out import Instances
from bnlab.types import Array, Record

FINE_BINS = 253  # With a state for "missing" and a code for a missing value, they fit in a byte.


class Grid:
    """The attributes as discrete columns. Those that are ``fine`` are for members to coarsen."""

    def __init__(self, variables: Sequence[DiscreteVariable], fine: Sequence[bool]) -> None:
        self.variables, self.fine = tuple(variables), np.array(fine, bool)
        self.slots = np.array([variable.n_states + 1 for variable in variables], np.int64)
        self.n_bins = self.fine * np.array([len(v.cuts or ()) + 1 for v in variables], np.int64)

    def codes(self, data: Dataset) -> Array:
        """An empty number takes the state "missing" if its flag says so, or else is unknown."""
        codes = np.empty((len(self.variables), data.n_rows), code_type(self.variables))
        flags = {variable.flags: variable.name for variable in data.discrete}
        for column, variable in zip(codes, self.variables, strict=True):
            name = variable.name
            column[:] = data.states(name) if name in data.column else variable.n_states
            if name in data.numbers:
                known = ~np.isnan(data.numbers[name])
                column[known] = np.searchsorted(variable.cuts or (), data.numbers[name][known])
            if variable.missing_is_state and name in flags:
                column[data.states(flags[name]) == 1] = variable.n_states - 1
        return codes


class View:
    """Some columns of a grid, the fine ones cut only where ``is_cut[place, bin]``."""

    def __init__(self, grid: Grid, columns: Array, is_cut: Array) -> None:
        self.grid, self.columns, self.is_cut = grid, np.array(columns, np.int64), is_cut
        old_slots = grid.slots[self.columns]
        self._starts = np.cumsum(old_slots) - old_slots
        place = np.repeat(np.arange(len(old_slots)), old_slots)
        old = np.arange(len(place)) - self._starts[place]
        # The code goes up at each cut, and at every state that is not a bin.
        is_bin = old < grid.n_bins[self.columns][place]
        steps = np.cumsum(np.where(is_bin, is_cut[place, old * is_bin], True))
        self._new_codes = steps - steps[self._starts][place]
        self.slots = np.asarray(self._new_codes[self._starts + old_slots - 1] + 1)

    def record(self) -> Record:
        cuts = [np.flatnonzero(is_cut).tolist() for is_cut in self.is_cut]
        return {"columns": self.columns.tolist(), "cuts": cuts}

    @classmethod
    def read(cls, record: Record, grid: Grid) -> View:
        columns = places(record["columns"], "columns", 0, len(grid.slots))
        require(len(set(columns)) == len(columns), "columns")
        is_cut = np.zeros((len(columns), grid.n_bins.max(initial=0) + 1), bool)
        for line, column, cuts in zip(is_cut, columns, record["cuts"], strict=True):
            line[places(cuts, "cuts", 1, grid.n_bins[column])] = True
        return cls(grid, columns, is_cut)

    def only(self, chosen: Array) -> View:
        return View(self.grid, self.columns[chosen], self.is_cut[chosen])

    def codes(self, fine: Array) -> Array:
        """The view's codes, from the grid's."""
        codes = np.empty((len(self.columns), fine.shape[1]), fine.dtype)
        fine = read_only(np.ascontiguousarray(fine))
        recode(fine, self.columns, self._starts, self._new_codes, codes)
        return codes

    def recoded(self, rows: Instances) -> Instances:
        return replace(rows, codes=self.codes(rows.codes), slots=self.slots)

    @cached_property
    def names(self) -> list[str]:
        return [self.grid.variables[column].name for column in self.columns]

    @property
    def unchanged(self) -> list[DiscreteVariable | None]:
        """The variables that the view takes as they are, and None for those that it cuts."""
        return [None if self.grid.fine[c] else self.grid.variables[c] for c in self.columns]

    @cached_property
    def variables(self) -> list[DiscreteVariable]:
        variables = []
        for column, is_cut in zip(self.columns, self.is_cut, strict=True):
            variable = fine = self.grid.variables[column]
            if self.grid.fine[column]:
                cuts = np.array(fine.cuts)[np.flatnonzero(is_cut) - 1]
                variable = DiscreteVariable.binned(fine.name, cuts)
                variable = variable.with_missing_state() if fine.missing_is_state else variable
            variables.append(variable)
        return variables


def fine_variable(name: str, values: Array, missing_is_state: bool) -> DiscreteVariable:
    """Cuts between all neighbouring values or, if there are too many, at equal steps of rank."""
    values = np.sort(values[~np.isnan(values)])
    rises = np.flatnonzero(values[1:] > values[:-1])
    if len(rises) >= FINE_BINS:
        wanted = np.linspace(0, len(values), FINE_BINS + 1)[1:-1]
        rises = np.unique(rises[np.minimum(np.searchsorted(rises, wanted), len(rises) - 1)])
    middles = values[rises] / 2 + values[rises + 1] / 2
    cuts = np.where(middles < values[rises + 1], middles, values[rises])
    return numbered_bins(name, cuts.tolist(), missing_is_state)


def numbered_bins(name: str, cuts: Sequence[float], missing_is_state: bool) -> DiscreteVariable:
    states = tuple(range(len(cuts) + 1 + missing_is_state))
    return DiscreteVariable(name, states, tuple(cuts), missing_is_state)
