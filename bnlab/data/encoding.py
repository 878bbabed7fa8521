"""Labels become small integers here, once."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.columns import (
    as_categories,
    as_numbers,
    as_words,
    category_states,
    named_columns,
    row_count,
)
from bnlab.data.dataset import Dataset, code_type
from bnlab.data.spelling import match_columns, refuse_near_misses
from bnlab.data.variables import ContinuousVariable, DiscreteVariable, TextVariable, Variable
from bnlab.errors import BnlabError, listing, warn
from bnlab.kernels.codes import copy_codes
from bnlab.kernels.compiler import read_only
from bnlab.kernels.threads import Item, Result, blocks, in_threads
from bnlab.types import Array

CELLS_AT_ONCE = 40_000_000

_ROWS_WORTH_THREADS = 200_000
_SHORT = 4096  # Up to this many rows, the time goes on each column and not on each cell.
_FEW = 8  # Up to this many, cells are looked up one by one.


def by_column(work: Callable[[Item], Result], columns: Iterable[Item], n_rows: int) -> list[Result]:
    return in_threads(work, columns) if n_rows >= _ROWS_WORTH_THREADS else list(map(work, columns))


def by_chunk(answer: Callable[[Any], Array], table: Any) -> Array:
    """An answer for each row. A long table goes in slices, so that it is never encoded whole."""
    is_dense = isinstance(table, pd.DataFrame | np.ndarray) and table.ndim == 2
    if not is_dense or math.prod(table.shape) <= CELLS_AT_ONCE:
        return answer(table)
    rows, answers = getattr(table, "iloc", table), None
    for chunk in blocks(len(table), max(CELLS_AT_ONCE // table.shape[1], 1)):
        part = answer(rows[chunk])
        if answers is None:
            answers = np.empty((len(table), *part.shape[1:]), part.dtype)
        answers[chunk] = part
    return np.asarray(answers)


def column_name(variable: Variable) -> str:
    """The column that a variable reads."""
    return (isinstance(variable, DiscreteVariable) and variable.flags) or variable.name


class Encoder:
    """Encodes columns as some variables. It is made once, for rows that come a few at a time."""

    def __init__(self, variables: Iterable[Variable]) -> None:
        self.variables = list(variables)
        self._wanted = dict.fromkeys(map(column_name, self.variables))
        self._discrete = [v for v in self.variables if isinstance(v, DiscreteVariable)]
        self._continuous = [v.name for v in self.variables if isinstance(v, ContinuousVariable)]
        self._texts = [v for v in self.variables if isinstance(v, TextVariable)]
        self._code_type = code_type(self._discrete)

    def encode(
        self, columns: Mapping[str, Any], n_rows: int, weights: Array | None = None
    ) -> Dataset:
        """Encode the variables that have a column. An unseen value is missing, with a warning."""
        if not self._wanted.keys() <= columns.keys():
            present = (v for v in self.variables if column_name(v) in columns)
            return Encoder(present).encode(columns, n_rows, weights)
        names = self._continuous
        numbers = by_column(lambda name: as_numbers(name, columns[name]), names, n_rows)
        words = {text.name: as_words(columns[text.name]).spelled_as(text) for text in self._texts}
        codes = self._codes(columns, n_rows)
        return Dataset(
            self.variables, codes, dict(zip(names, numbers, strict=True)), words, weights
        )

    def evidence(
        self,
        columns: Mapping[str, Any],
        n_rows: int,
        *,
        expect_all: bool,
        unread: Iterable[str] = (),
    ) -> Dataset:
        """Rows to ask a model about. Other columns are ignored, and absent ones are missing.

        One that looks like a slip for an absent one is refused, unless it is among ``unread``, the
        model's own other columns.
        """
        if self._wanted.keys() <= columns.keys():
            return self.encode(columns, n_rows)
        matched = match_columns(columns, self._wanted)
        refuse_near_misses(columns, self._wanted, unread)
        if columns and not matched:
            raise BnlabError(
                f"None of the columns {listing(columns)} is one of the model's: "
                f"{listing(self._wanted)}. Check the table's header."
            )
        if expect_all and (absent := [name for name in self._wanted if name not in matched]):
            warn(f"No column for {listing(absent)}: taken as missing in every row.")
        return self.encode(matched, n_rows)

    def _codes(self, columns: Mapping[str, Any], n_rows: int) -> Array:
        discrete = self._discrete
        codes = np.empty((len(discrete), n_rows), self._code_type)
        given = [columns[variable.flags or variable.name] for variable in discrete]
        left = _fill_short(codes, discrete, given) if n_rows <= _SHORT else range(len(discrete))
        unseen = by_column(lambda at: _fill(codes[at], discrete[at], given[at]), left, n_rows)
        for place, values in zip(left, unseen, strict=True):
            if values:
                name, states = discrete[place].name, discrete[place].states
                warn(
                    f"Column {name!r} holds {listing(values)}, which the model has not seen. "
                    f"It is taken as missing. The states are {listing(states)}."
                )
        return codes


def encode_evidence(
    table: Any,
    variables: Iterable[Variable],
    *,
    expect_all: bool = False,
    unread: Iterable[str] = (),
) -> Dataset:
    """`Encoder.evidence`, for a table in any form."""
    columns = named_columns(table)
    n_rows = row_count(columns, table)
    return Encoder(variables).evidence(columns, n_rows, expect_all=expect_all, unread=unread)


def _fill_short(codes: Array, variables: list[DiscreteVariable], given: list[Any]) -> list[int]:
    """Write the codes that need no work column by column, and return the other columns' places."""
    coded, left = [], []
    for place, (variable, values) in enumerate(zip(variables, given, strict=True)):
        if variable.flags:
            left.append(place)
        elif type(values) is pd.Categorical and category_states(values) == variable.states:
            coded.append(place)
        elif len(values) <= _FEW and None not in (found := _find_each(variable, values)):
            codes[place] = found
        else:
            left.append(place)
    if coded:
        own = np.concatenate([given[place].codes for place in coded]).reshape(len(coded), -1)
        if own.min(initial=0) < 0:
            own = np.where(own < 0, [[variables[place].missing_code] for place in coded], own)
        codes[coded if len(coded) < len(codes) else slice(None)] = own
    return left


def _find_each(variable: DiscreteVariable, values: Any) -> list[int | None]:
    cells = (values[row] for row in range(len(values)))
    return [variable.missing_code if pd.isna(v) is True else variable.find(v) for v in cells]


def _fill(codes: Array, variable: DiscreteVariable, values: Any) -> list[Any]:
    """Write one column's codes, and return the values that name no state."""
    if variable.flags:
        codes[:] = pd.isna(values)
        return []
    empty = variable.missing_code
    if variable.cuts is not None and not _names_intervals(variable, values):
        numbers = as_numbers(variable.name, values)
        codes[:] = np.where(np.isnan(numbers), empty, np.searchsorted(variable.cuts, numbers))
        if variable.bounds == (-np.inf, np.inf):
            return []
        outside = (numbers < variable.bounds[0]) | (numbers > variable.bounds[1])
        codes[outside] = variable.n_states
        return list(np.unique(numbers[outside]).tolist())
    if (
        variable.states[:2] == (0, 1)
        and isinstance(values, np.ndarray)
        and values.dtype.kind in "if"
    ):
        is_one = values == 1
        if (is_one | (values == 0)).all():
            codes[:] = is_one
            return []
    values = as_categories(variable.name, values)
    labels, given = category_states(values), values.codes
    if labels == variable.states[: len(labels)] and given.itemsize == codes.itemsize:
        copy_codes(read_only(np.ascontiguousarray(given).view(codes.dtype)), empty, codes)
        return []
    found = [variable.find(label) for label in labels]
    renumber = [variable.n_states if code is None else code for code in found]
    np.take(np.array([*renumber, empty], codes.dtype), given, out=codes, mode="wrap")
    if None not in found:
        return []
    return [labels[code] for code in np.unique(given) if code >= 0 and found[code] is None]


def _names_intervals(variable: DiscreteVariable, values: Any) -> bool:
    # Rows sampled from a network hold the intervals' names in place of numbers.
    return values.dtype.kind == "O" and bool(pd.Series(values).isin(variable.states).any())
