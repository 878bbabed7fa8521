"""What a table's columns hold. Surveys add, so parts of a table can agree on one schema."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import filterfalse

import numpy as np
import pandas as pd

from bnlab.data.columns import Column, category_states
from bnlab.data.variables import (
    MISSING_STATE,
    ContinuousVariable,
    DiscreteVariable,
    TextVariable,
    Variable,
    sorted_states,
)
from bnlab.data.words import Words
from bnlab.errors import BnlabError
from bnlab.text import counted
from bnlab.types import Array, State

_NO_STATES: tuple[State, ...] = (MISSING_STATE,)
_MOST_CODES, _SAMPLE_ROWS = 20, 256
_STATES_SHOWN = 6


@dataclass(frozen=True)
class Survey:
    variables: dict[str, Variable]
    with_missing: frozenset[str]  # Columns with a missing value.
    blank: frozenset[str]  # Columns with nothing else, whose kind is therefore a guess.
    n_rows: int = 0
    weight: float = 0.0  # Of all the rows, as it was given.
    classes_seen: frozenset[State] = frozenset()
    columns: tuple[str, ...] = ()  # Those that were not read, too.
    # The values of each numeric column of no declared kind that holds only a few whole numbers.
    codes: Mapping[str, frozenset[int]] = field(default_factory=dict)

    @classmethod
    def of(cls, columns: Mapping[str, Column], declared: Collection[str] = ()) -> Survey:
        variables: dict[str, Variable] = {}
        with_missing, blank, few = set(), set(), {}
        for name, values in columns.items():
            if isinstance(values, Words):
                variables[name] = TextVariable(name, values.vocabulary)
            elif isinstance(values, pd.Categorical):
                states = category_states(values)
                variables[name] = DiscreteVariable(name, states or _NO_STATES)
                if len(codes := values.codes) and codes[codes.argmin()] < 0:
                    with_missing.add(name)
                if not states:
                    blank.add(name)
            else:
                variables[name] = ContinuousVariable(name)
                if np.isnan(values.min(initial=0)):
                    with_missing.add(name)
                if name in with_missing and np.isnan(values).all():
                    blank.add(name)
                elif name not in declared and (numbers := _few_whole_numbers(values)):
                    few[name] = numbers
        return cls(variables, frozenset(with_missing), frozenset(blank), codes=few)

    @cached_property
    def binary(self) -> set[str]:
        """The numeric columns of no declared kind that hold nothing but 0 and 1."""
        return {name for name, numbers in self.codes.items() if numbers <= {0, 1}}

    def settled(self, name: str) -> Variable:
        """A column's variable if no option names it. One of 0 and 1 is then a category."""
        if name in self.binary:
            return DiscreteVariable(name, tuple(sorted(self.codes[name])))
        return self.variables[name]

    def with_settled_classes(self, target: str) -> Survey:
        """Only the classes that have rows, in the sorted order that scikit-learn relies on."""
        declared = self.variables[target]
        assert isinstance(declared, DiscreteVariable)
        seen = sorted_states(state for state in declared.states if state in self.classes_seen)
        return replace(self, variables=self.variables | {target: DiscreteVariable(target, seen)})

    def __add__(self, other: Survey) -> Survey:
        variables = dict(self.variables)
        for name, theirs in other.variables.items():
            if name in self.blank or name not in variables:
                variables[name] = theirs
            elif name not in other.blank:
                variables[name] = united(variables[name], theirs)
        return Survey(
            variables,
            self.with_missing | other.with_missing,
            frozenset(n for n in self.blank if n in other.blank or n not in other.variables),
            self.n_rows + other.n_rows,
            self.weight + other.weight,
            self.classes_seen | other.classes_seen,
            self.columns or other.columns,
            {name: both for name in variables if (both := self._codes_with(other, name))},
        )

    def _codes_with(self, other: Survey, name: str) -> frozenset[int] | None:
        filled = [
            part for part in (self, other) if name in part.variables and name not in part.blank
        ]
        if not all(name in part.codes for part in filled):
            return None
        numbers = frozenset[int]().union(*(part.codes[name] for part in filled))
        return numbers if len(numbers) <= _MOST_CODES else None


def binary_columns(frame: pd.DataFrame) -> set[str]:
    """The columns of a frame that are held as numbers, and that models take as categories."""
    numbers = {name: own.to_numpy(float) for name, own in frame.select_dtypes("number").items()}
    return Survey.of(numbers, frame.attrs.get("numeric", ())).binary


def _few_whole_numbers(values: Array) -> frozenset[int] | None:
    """Exact for 0 and 1, which decide a column's kind. Other codes only bring a notice."""
    numbers = _codes(values[:_SAMPLE_ROWS])
    if numbers is None or len(values) <= _SAMPLE_ROWS:
        return numbers
    if numbers <= {0, 1}:
        counts = {number: np.count_nonzero(values == number) for number in (0, 1)}
        others = len(values) - sum(counts.values())
        if not others or others == np.count_nonzero(np.isnan(values)):
            return frozenset(number for number, count in counts.items() if count)
    elif (values.min(), values.max()) == (min(numbers), max(numbers)):
        return numbers
    return _codes(values)


def _codes(values: Array) -> frozenset[int] | None:
    distinct = set(values.tolist()) if len(values) <= _SAMPLE_ROWS else pd.unique(values)
    numbers: set[int] = set()
    for number in filterfalse(math.isnan, distinct):
        if number % 1 or len(numbers) == _MOST_CODES:
            return None
        numbers.add(int(number))
    return frozenset(numbers)


def united(ours: Variable, theirs: Variable) -> Variable:
    """A variable with the states, or the words, of both."""
    if ours == theirs:
        return ours
    if isinstance(ours, TextVariable) and isinstance(theirs, TextVariable):
        return TextVariable(
            ours.name, tuple(sorted(map(str, {*ours.vocabulary, *theirs.vocabulary})))
        )
    if isinstance(ours, DiscreteVariable) and isinstance(theirs, DiscreteVariable):
        states = dict.fromkeys(ours.states + theirs.states)
        if len(states) == ours.n_states:
            return ours
        if len(states) == theirs.n_states:
            return theirs
        return DiscreteVariable(ours.name, sorted_states(states))
    raise BnlabError(
        f"Column {ours.name!r} holds numbers in one part of the table and words in another. "
        "Correct the stray values, or mark the column as categorical."
    )


def describe_columns(frame: pd.DataFrame) -> Iterator[tuple[str, str, int, str]]:
    """For each column: its name, its kind, its missing cells, and its values in a few words."""
    binary = binary_columns(frame)
    for name, column in frame.items():
        values = column.dropna()
        if name in frame.attrs.get("text", ()):
            kind = "text"
            words = f"{values.astype(str).str.len().mean():,.0f} characters on average"
        elif column.dtype.kind in "iuf" and name not in binary:
            kind = "numeric"
            words = f"{values.min():g} to {values.max():g}, mean {values.mean():.4g}"
        else:
            counts = values.value_counts(sort=False)
            shown = ", ".join(f"{state} ({n:,})" for state, n in counts.head(_STATES_SHOWN).items())
            more = ", ..." * (len(counts) > _STATES_SHOWN)
            kind, words = "categorical", f"{counted(len(counts), 'state')}: {shown}{more}"
        yield name, kind, len(column) - len(values), words if len(values) else "none"
