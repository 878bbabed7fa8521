"""Imputation: the most probable states and the mean numbers for what each row lacks."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.columns import as_table
from bnlab.data.dataset import Dataset
from bnlab.data.encoding import encode_evidence
from bnlab.data.spelling import match_columns
from bnlab.data.variables import DiscreteVariable, Variable
from bnlab.distributions.base import context_states
from bnlab.distributions.density import Density, connected, group_of
from bnlab.errors import BnlabError, listing, warn
from bnlab.network.inference.base import completions
from bnlab.network.inference.exact import ExactInference
from bnlab.types import Array


def warn_of_impossible_rows(positions: Sequence[int], outcome: str = "get the prior") -> None:
    warn(
        f"The model gives probability zero to the row(s) at position {listing(positions)}, so "
        f"they {outcome}. Smoothing would avoid this."
    )


def impute(
    inference: ExactInference, variables: Mapping[str, Variable], frame: Any
) -> pd.DataFrame:
    if not isinstance(frame := as_table(frame), pd.DataFrame):
        raise BnlabError(f"impute takes a DataFrame, not a {type(frame).__name__}.")
    data = encode_evidence(frame, variables.values())
    places = match_columns({str(name): k for k, name in enumerate(frame.columns)}, variables)
    impossible = inference.log_joint(data)[:, 0] == -math.inf
    if impossible.any():
        warn_of_impossible_rows(np.flatnonzero(impossible).tolist(), "are left as they are")
    guesses = _best_states(inference, data)
    for group in connected(inference.densities):
        guesses |= _expected_numbers(inference, data, group)
    filled = frame.copy()
    for name, (rows, values) in guesses.items():
        column = frame.iloc[:, places[name]]
        # An unseen value is no evidence, but it is not missing either, so it stays.
        chosen = column.isna().to_numpy()[rows] & ~impossible[rows]
        if chosen.any():
            filled.isetitem(places[name], _with_values(column, rows[chosen], values[chosen]))
    return filled


def _best_states(inference: ExactInference, data: Dataset) -> dict[str, tuple[Array, Array]]:
    missing = data.codes == (data.slots - 1)[:, None]
    axes = [
        axis
        for axis, any_missing in zip(data.discrete, data.has_missing, strict=True)
        if any_missing
    ]
    rows = np.flatnonzero(missing.any(axis=0))
    if not axes:
        return {}
    engine, evidence = inference.prepare(data.take(rows))
    best, _ = engine.best_states(evidence, inference.scope([axis.name for axis in axes]))
    guesses = {}
    for axis, codes in zip(axes, best.T, strict=True):
        lacking = missing[data.column[axis.name], rows]
        guesses[axis.name] = rows[lacking], _states(axis)[codes[lacking]]
    return guesses


def _states(variable: DiscreteVariable) -> Array:
    return np.fromiter(variable.states, object, variable.n_states)


def _expected_numbers(
    inference: ExactInference, data: Dataset, group: Sequence[Density]
) -> dict[str, tuple[Array, Array]]:
    names = [node.name for node in group if node.name in data.numbers]
    rows = np.flatnonzero(np.any([np.isnan(data.numbers[name]) for name in names], axis=0))
    if not len(rows):
        return {}
    part, block = data.take(rows), group_of(inference.densities, names)
    means = {name: np.zeros(len(rows)) for name in names}
    for entries in completions(inference, part, block.axes, len(block.members) ** 2):
        states = context_states(block.axes, entries.contexts)
        filled = block.filled(part.take(entries.block.start + entries.rows), states)
        for name in names:
            np.add.at(means[name][entries.block], entries.rows, entries.shares * filled[name])
    return {name: (rows, means[name]) for name in names}


def _with_values(column: pd.Series, rows: Array, values: Array) -> pd.Series:
    """The column with some cells set, in its own type if that can hold them."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        new = [value for value in dict.fromkeys(values) if value not in column.cat.categories]
        column = column.cat.add_categories(new) if new else column
    cells = column.to_numpy(object, copy=True)
    cells[rows] = values
    filled = pd.Series(cells, column.index, object)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return filled.astype(column.dtype)
    return filled.infer_objects()
