"""Rows to learn from, with their weights, before their variables are chosen.

A weight of 2 is the row written twice. Weights that total one row are shares.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sized
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, Protocol

import numpy as np
import pandas as pd

from bnlab.data.columns import (
    MAX_MAGNITUDE,
    Column,
    ColumnChoice,
    as_categories,
    as_numbers,
    as_words,
    by_row_labels,
    category_states,
    chosen_columns,
    named_columns,
    row_count,
    understand,
)
from bnlab.data.dataset import Dataset, Source, with_interventions
from bnlab.data.encoding import Encoder, by_column
from bnlab.data.interventions import rows_set
from bnlab.data.survey import Survey
from bnlab.data.variables import DiscreteVariable, TextVariable, Variable
from bnlab.data.words import Words
from bnlab.errors import BnlabError, warn
from bnlab.kernels.threads import blocks
from bnlab.types import Array

_ROWS_AT_ONCE = 65_536

ROUNDING = 0.01  # Typed shares such as .34, .33, .34 are meant to total one.

_FEW_ROWS = 50


class TableLike(Protocol):
    """A table in memory, or one in parts."""

    def survey(self) -> Survey: ...

    def encoded(self, variables: Iterable[Variable]) -> Source: ...


@dataclass(frozen=True)
class Table:
    """Columns in memory, each understood as categories, numbers or words."""

    columns: Mapping[str, Column]
    n_rows: int
    weights: Array | None = None  # As given: shares become counts when the rows are encoded.
    target: str | None = None
    declared: frozenset[str] = frozenset()  # The columns that came with states, or as numeric.
    is_part: bool = False  # Of a larger table, so that its weights' total says nothing.
    names: tuple[str, ...] = ()  # Of all the columns that came, whether or not they were read.
    interventions: Mapping[str, Array] = field(default_factory=dict)  # As in a Dataset.

    @classmethod
    def of(
        cls,
        table: Any,
        *,
        categorical: ColumnChoice = None,
        text: ColumnChoice = None,
        weights: Any = None,
        only: Iterable[str] | None = None,
        classes: tuple[str, Any] | None = None,
        keep: Array | None = None,
        interventions: Any = None,
    ) -> Table:
        """Understand a frame, an array or a sparse matrix.

        A frame's ``attrs`` may name its text and numeric columns and its column of weights, as may
        ``weights`` and ``interventions``. ``only`` picks columns, and ``classes`` adds one, as a
        name and its values.
        Rows of weight zero, and rows outside the mask ``keep``, are dropped first, so their values
        are no states.
        """
        given, notes = named_columns(table), getattr(table, "attrs", {})
        n_rows = row_count(given, table)
        target = classes[0] if classes else None
        as_states = {*chosen_columns(categorical, given), target}
        as_text = {*chosen_columns(text, given), *notes.get("text", ())} - as_states
        noted_weights = given.pop(notes["weights"], None) if "weights" in notes else None
        if isinstance(weights, str):
            weights = given.pop(*chosen_columns(weights, given))
        weights = noted_weights if weights is None else by_row_labels(weights, table, "weights")
        weights = as_weights(weights, n_rows)
        was_set = _interventions(interventions, given, table, n_rows)
        names = (*given, target) if target else tuple(given)
        if only is not None:
            given = {name: given[name] for name in chosen_columns(only, given)}
        given.update([classes] if classes else [])
        declared = {name for name, values in given.items() if isinstance(values, pd.Categorical)}
        declared |= {*notes.get("numeric", ())}
        if isinstance(table, Table):
            declared = declared - table.columns.keys() | table.declared

        if weights is not None:
            keep = weights > 0 if keep is None else keep & (weights > 0)
        if keep is not None and not keep.all():
            given = {name: _taken(values, keep, name in declared) for name, values in given.items()}
            n_rows, weights = int(keep.sum()), None if weights is None else weights[keep]
            was_set = {name: rows[keep] for name, rows in was_set.items()}

        def read(name: str) -> Column:
            if name in as_text:
                return as_words(given[name])
            return (as_categories if name in as_states else understand)(name, given[name])

        columns = dict(zip(given, by_column(read, given, n_rows), strict=True))
        weights = None if weights is None or np.all(weights == 1) else weights
        return cls(columns, n_rows, weights, target, frozenset(declared), False, names, was_set)

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, len(self.columns)

    @property
    def total_weight(self) -> float:
        return float(self.n_rows if self.weights is None else self.weights.sum())

    def take(self, rows: Array) -> Table:
        """Some rows, as if only they had been read: with their own states and words alone."""
        columns = {
            n: _taken(values, rows, n in self.declared) for n, values in self.columns.items()
        }
        weights = None if self.weights is None else self.weights[rows]
        n_rows = len(np.arange(self.n_rows)[rows])
        return replace(self, columns=columns, n_rows=n_rows, weights=weights)

    def __add__(self, other: Table) -> Table:
        """The rows of both. A column with no value in one takes its kind from the other."""
        survey = Survey.of(self.columns) + Survey.of(other.columns)
        columns = {
            name: _joined(variable, [self.columns[name], other.columns[name]], name in survey.blank)
            for name, variable in survey.variables.items()
        }
        weights = None
        if self.weights is not None or other.weights is not None:
            each = [np.ones(t.n_rows) if t.weights is None else t.weights for t in (self, other)]
            weights = np.concatenate(each)
        return replace(self, columns=columns, n_rows=self.n_rows + other.n_rows, weights=weights)

    def survey(self) -> Survey:
        return self._survey

    @cached_property
    def _survey(self) -> Survey:
        require_rows(self.n_rows)
        if not self.is_part:
            warn_of_small_weights(self.total_weight, self.n_rows)
        survey = replace(
            Survey.of(self.columns, self.declared),
            n_rows=self.n_rows,
            weight=self.total_weight,
            columns=self.names,
        )
        if self.target is None:
            return survey
        classes = self.columns[self.target]
        states = category_states(classes)
        seen = np.zeros(len(states), bool)
        for rows in blocks(self.n_rows, _ROWS_AT_ONCE):  # The first block usually has them all.
            seen[classes.codes[rows]] = True
            if seen.all():
                break
        return replace(survey, classes_seen=frozenset(compress(states, seen)))

    def encoded(self, variables: Iterable[Variable]) -> Dataset:
        weights = self.weights
        if weights is not None and not self.is_part:
            weights = weights * share_factor(self.total_weight, self.n_rows)
        data = Encoder(variables).encode(self.columns, self.n_rows, weights)
        return with_interventions(data, self.interventions) if self.interventions else data


def _interventions(
    cells: Any, columns: dict[str, Any], table: Any, n_rows: int
) -> dict[str, Array]:
    """A column that ``cells`` names is taken out of the ``columns``."""
    if cells is None:
        return {}
    if isinstance(cells, str):
        cells = columns.pop(*chosen_columns(cells, columns))
    elif isinstance(cells, pd.Series) and str(cells.name) in columns:
        del columns[str(cells.name)]  # The table's own column, which is no node.
    masks = rows_set(by_row_labels(cells, table, "interventions"), columns)
    if isinstance(cells, Sized) and len(cells) != n_rows:
        raise BnlabError(f"There are {n_rows:,} rows, but interventions for {len(cells):,}.")
    return masks


def _taken(values: Any, rows: Array, is_declared: bool) -> Any:
    if isinstance(values, Words):
        return values[rows].without_unused_words()
    is_inferred = isinstance(values, pd.Categorical) and not is_declared
    return values[rows].remove_unused_categories() if is_inferred else values[rows]


def _joined(variable: Variable, parts: list[Column], is_blank: bool) -> Column:
    if isinstance(variable, TextVariable):
        return Words.joined([as_words(part).spelled_as(variable) for part in parts])
    if not isinstance(variable, DiscreteVariable):
        return np.concatenate([as_numbers(variable.name, part) for part in parts])
    states = pd.Index(() if is_blank else variable.states, dtype=object, tupleize_cols=False)
    each = [as_categories(variable.name, part).set_categories(states).codes for part in parts]
    return pd.Categorical.from_codes(np.concatenate(each), states, validate=False)


def require_rows(n_rows: int) -> None:
    if not n_rows:
        raise BnlabError(
            "There is nothing to learn from: the table has 0 sample(s), or every weight is zero."
        )


def as_weights(weights: Any, n_rows: int) -> Array | None:
    """Row weights, checked."""
    if weights is None:
        return None
    try:
        checked = np.asarray(weights, np.float64)
    except (TypeError, ValueError) as error:
        raise BnlabError(f"Row weights must be numbers: {error}.") from error
    if checked.ndim == 0:
        checked = np.full(n_rows, checked)
    if checked.shape != (n_rows,):
        raise BnlabError(f"There are {n_rows:,} rows, but weights of shape {checked.shape}.")
    valid = (checked >= 0) & (checked <= MAX_MAGNITUDE)
    if not valid.all():
        row = int(np.argmin(valid))
        raise BnlabError(
            f"The weight at position {row} is {checked[row]}. Weights must be zero or more, and "
            f"at most {MAX_MAGNITUDE:g}."
        )
    return checked


def share_factor(total: float, n_rows: int) -> float:
    """What turns weights into counts: shares are scaled to the number of rows."""
    if 0 < total < 1 / MAX_MAGNITUDE**3:
        raise BnlabError(f"The weights total {total:g}, too little to scale. Multiply them.")
    return n_rows / total if 0 < total <= 1 + ROUNDING else 1.0


def warn_of_small_weights(total: float, n_rows: int) -> None:
    if total < 1 - ROUNDING:
        warn(
            f"The weights total {total:.3g}, less than one row, so they are taken as shares of "
            f"the {n_rows:,} row(s)."
        )
    elif 1 + ROUNDING < total < min(n_rows / 2, _FEW_ROWS):
        warn(
            f"A weight is a number of rows, so these {n_rows:,} rows count as {total:.3g}, which "
            "leaves little to learn from. If the weights are shares, divide them by their sum."
        )
