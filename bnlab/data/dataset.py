"""A table after encoding."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Protocol, TypeVar

import numpy as np
import pandas as pd

from bnlab.data.variables import ContinuousVariable, DiscreteVariable, Variable
from bnlab.data.words import Words
from bnlab.docstrings import documented
from bnlab.errors import BnlabError
from bnlab.kernels.codes import distinct_rows
from bnlab.kernels.compiler import read_only
from bnlab.types import Array

Total = TypeVar("Total")


class NeedsRowsError(BnlabError):
    """A method that looks at single rows was given a table in parts."""


class Source(Protocol):
    """Encoded rows, in memory or in parts. All that can be asked of it is something that adds."""

    @property
    def variables(self) -> Mapping[str, Variable]: ...

    def total(self, statistic: Callable[[Dataset], Total]) -> Total: ...


@documented
class Dataset:
    """Rows as a model reads them: states as small integers, with numbers already cut.

    It is what the ``log_joint`` of a classifier, or of a method of `Inference`, is given.

    Parameters
    ----------
    variables : iterable
        The variable of each column.
    codes : ndarray of shape (discrete variables, rows)
        Each state's position among its variable's states. A variable's number of states is its code
        for a missing value.
    numbers : mapping
        The floats of each numeric variable, with NaN for a missing value.
    words : mapping
        The word counts of each text variable.
    weights : ndarray
        Each row's weight, or None for ones.
    interventions : mapping
        For each variable that an experiment set, the mask of the rows in which it did.
    """

    def __init__(
        self,
        variables: Iterable[Variable],
        codes: Array,
        numbers: Mapping[str, Array] | None = None,
        words: Mapping[str, Words] | None = None,
        weights: Array | None = None,
        interventions: Mapping[str, Array] | None = None,
    ) -> None:
        self.variables = {variable.name: variable for variable in variables}
        self.discrete = [v for v in self.variables.values() if isinstance(v, DiscreteVariable)]
        self.column = {variable.name: place for place, variable in enumerate(self.discrete)}
        self.codes = read_only(np.ascontiguousarray(codes))
        self.numbers = {
            name: read_only(np.ascontiguousarray(values))
            for name, values in (numbers or {}).items()
        }
        self.words = dict(words or {})
        self.weights = None if weights is None else read_only(np.ascontiguousarray(weights))
        self.interventions = {
            name: rows for name, rows in (interventions or {}).items() if name in self.variables
        }

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return int(self.codes.shape[1])

    @property
    def total_weight(self) -> float:
        """The sum of the rows' weights."""
        return float(self.n_rows if self.weights is None else self.weights.sum())

    @property
    def row_weights(self) -> Array:
        """Each row's weight, which is 1 where none was given."""
        return np.ones(self.n_rows) if self.weights is None else self.weights

    @cached_property
    def slots(self) -> Array:
        """For each discrete variable: its number of states, and one more for a missing value."""
        return np.array([variable.n_states + 1 for variable in self.discrete], np.int64)

    @cached_property
    def has_missing(self) -> Array:
        """For each discrete variable: whether any value is missing."""
        return np.asarray(self.codes.max(axis=1, initial=0) == self.slots - 1)

    def states(self, name: str) -> Array:
        """Give one discrete variable's codes.

        Parameters
        ----------
        name : str
            The variable.

        Returns
        -------
        ndarray of int
            Each row's position among the states, or the number of states where it is missing.
        """
        return np.asarray(self.codes[self.column[name]])

    def categories(self, name: str) -> pd.Categorical:
        """Give one discrete variable's states.

        Parameters
        ----------
        name : str
            The variable.

        Returns
        -------
        pandas.Categorical
            With NaN for a missing value.
        """
        variable, codes = self.discrete[self.column[name]], self.states(name).astype(np.int32)
        codes[codes == variable.n_states] = -1
        return pd.Categorical.from_codes(codes, variable.labels.rename(None), validate=False)

    def is_missing(self, name: str) -> Array:
        """Find the rows that lack a discrete or numeric variable.

        Parameters
        ----------
        name : str
            The variable.

        Returns
        -------
        ndarray of bool
            An entry for each row.
        """
        if name in self.numbers:
            return np.asarray(np.isnan(self.numbers[name]))
        return np.asarray(self.states(name) == self.discrete[self.column[name]].n_states)

    def to_frame(self) -> pd.DataFrame:
        """Spell the rows out, without their text columns.

        Returns
        -------
        DataFrame
            Categories and floats, with NaN for a missing value.
        """
        columns = self.numbers | {name: self.categories(name) for name in self.column}
        named = {name: columns[name] for name in self.variables if name in columns}
        return pd.DataFrame(named, range(self.n_rows))

    def take(self, rows: Array | slice) -> Dataset:
        """Select some rows.

        Parameters
        ----------
        rows : ndarray or slice
            Their positions, or a mask.

        Returns
        -------
        Dataset
            Those rows.
        """
        return Dataset(
            self.variables.values(),
            self.codes[:, rows],
            {name: values[rows] for name, values in self.numbers.items()},
            {name: words[rows] for name, words in self.words.items()},
            None if self.weights is None else self.weights[rows],
            {name: is_set[rows] for name, is_set in self.interventions.items()},
        )

    def without(self, names: Collection[str]) -> Dataset:
        """Make some variables unobserved.

        Parameters
        ----------
        names : collection of str
            The variables.

        Returns
        -------
        Dataset
            The same rows without those columns.
        """
        if not any(name in self.variables for name in names):
            return self
        return Dataset(
            (variable for variable in self.variables.values() if variable.name not in names),
            self.codes[[place for name, place in self.column.items() if name not in names]],
            {name: values for name, values in self.numbers.items() if name not in names},
            {name: words for name, words in self.words.items() if name not in names},
            self.weights,
            self.interventions,
        )

    def weighted(self, weights: Array | None) -> Dataset:
        """Give the rows other weights.

        Parameters
        ----------
        weights : ndarray or None
            A weight for each row.

        Returns
        -------
        Dataset
            The same rows.
        """
        variables = self.variables.values()
        return Dataset(variables, self.codes, self.numbers, self.words, weights, self.interventions)

    def total(self, statistic: Callable[[Dataset], Total]) -> Total:
        """Take a statistic of the rows, as a table in parts does by adding up the parts'.

        Parameters
        ----------
        statistic : callable
            A function of a `Dataset`.

        Returns
        -------
        object
            What the function gives.
        """
        return statistic(self)


def code_type(variables: Iterable[Variable]) -> type[np.uint8 | np.uint16]:
    counts = [len(v.states) for v in variables if isinstance(v, DiscreteVariable)]
    return np.uint16 if max(counts, default=0) > 254 else np.uint8


def with_empty_columns(data: Dataset, variables: Sequence[Variable]) -> Dataset:
    every = [*data.variables.values(), *variables]
    missing = [
        np.full(data.n_rows, v.n_states) for v in variables if isinstance(v, DiscreteVariable)
    ]
    codes = np.vstack([data.codes, *missing], dtype=code_type(every), casting="unsafe")
    numeric = [v.name for v in variables if isinstance(v, ContinuousVariable)]
    numbers = data.numbers | dict.fromkeys(numeric, np.full(data.n_rows, np.nan))
    return Dataset(every, codes, numbers, data.words, data.weights, data.interventions)


def merged_rows(data: Dataset) -> Dataset:
    """Each distinct row once, weighted and sorted: less work, and the rows' order cannot matter."""
    ranks = [np.unique(values, return_inverse=True)[1] for values in data.numbers.values()]
    keys = [*data.codes, *ranks, *(rows.view(np.uint8) for rows in data.interventions.values())]
    if data.words or not keys or not data.n_rows:
        return data
    examples, places = distinct_rows(keys[::-1], data.n_rows)
    return data.take(examples).weighted(np.bincount(places, data.row_weights))


def with_values(data: Dataset, codes: Array, numbers: Mapping[str, Array]) -> Dataset:
    """The same rows, with other values in their cells."""
    variables = data.variables.values()
    return Dataset(variables, codes, numbers, data.words, data.weights, data.interventions)


def with_numbers(data: Dataset, numbers: Mapping[str, Array]) -> Dataset:
    """The same rows, with these numeric columns added or replaced."""
    variables = data.variables | {name: ContinuousVariable(name) for name in numbers}
    every = data.numbers | dict(numbers)
    return Dataset(variables.values(), data.codes, every, data.words, data.weights)


def with_interventions(data: Dataset, interventions: Mapping[str, Array]) -> Dataset:
    variables = data.variables.values()
    return Dataset(variables, data.codes, data.numbers, data.words, data.weights, interventions)


def not_set(data: Dataset, *names: str) -> Dataset:
    """The rows in which none of these was set. Only they show how a node follows its parents."""
    masks = [data.interventions[name] for name in names if name in data.interventions]
    return with_interventions(data, {}).take(~np.any(masks, axis=0)) if masks else data


def by_pattern(data: Dataset, names: Sequence[str]) -> list[Array]:
    """The positions of the rows that lack the same ones of these variables."""
    examples, kinds = distinct_rows((data.is_missing(n).view(np.uint8) for n in names), data.n_rows)
    ends = np.bincount(kinds, minlength=len(examples)).cumsum()
    return np.split(np.argsort(kinds, kind="stable"), ends[:-1])


def joined_rows(variables: Collection[Variable], parts: Sequence[Dataset]) -> Dataset:
    """The rows of some parts, with every variable. What a part has no column for is missing."""
    whole = [
        with_empty_columns(p, [v for v in variables if v.name not in p.variables]) for p in parts
    ]
    codes, numbers, words = [], {}, {}
    for variable in variables:
        name = variable.name
        if isinstance(variable, DiscreteVariable):
            codes.append(np.concatenate([part.states(name) for part in whole]))
        elif isinstance(variable, ContinuousVariable):
            numbers[name] = np.concatenate([part.numbers[name] for part in whole])
        else:
            own = (
                p.words.get(name) or Words.from_texts([None] * p.n_rows).spelled_as(variable)
                for p in whole
            )
            words[name] = Words.joined(list(own))
    shape = len(codes), sum(part.n_rows for part in parts)
    return Dataset(variables, np.array(codes, code_type(variables)).reshape(shape), numbers, words)
