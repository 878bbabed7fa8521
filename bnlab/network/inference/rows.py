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
from bnlab.distributions.base import Columns, context_states
from bnlab.distributions.density import Density
from bnlab.distributions.tilted import TiltedGroup
from bnlab.errors import BnlabError, listing, warn
from bnlab.network.inference.base import Inference, completions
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
    lacking = [name for name, values in data.numbers.items() if np.isnan(values).any()]
    for name, means in expected_numbers(inference, data, lacking).items():
        guesses[name] = np.arange(data.n_rows), means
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
    names, best = [axis.name for axis in axes], np.zeros((len(rows), len(axes)), int)
    for part in inference._alike(data.take(rows)):
        engine, evidence = inference.prepare(data.take(rows[part]), wanted=names)
        best[part] = engine.best_states(evidence, inference.scope(names))[0]
    guesses = {}
    for axis, codes in zip(axes, best.T, strict=True):
        lacking = missing[data.column[axis.name], rows]
        guesses[axis.name] = rows[lacking], _states(axis)[codes[lacking]]
    return guesses


def _states(variable: DiscreteVariable) -> Array:
    return np.fromiter(variable.states, object, variable.n_states)


def expected_numbers(inference: Inference, data: Dataset, names: Sequence[str]) -> Columns:
    """Each row's own value of these numbers, or else the posterior mean. NaN is impossible."""
    means = {name: data.numbers.get(name, np.full(data.n_rows, np.nan)).copy() for name in names}
    rows = np.flatnonzero(np.isnan([*means.values()]).any(axis=0)) if names else np.zeros(0, int)
    for places in inference._alike(data.take(rows)) if len(rows) else ():
        part = data.take(own := rows[places])
        lacking = [name for name in names if np.isnan(means[name][own]).any()]
        groups: list[Any] = inference._groups_of(lacking, part)
        grouped = {name for group in groups for name in group.unknown}
        groups += [n for n in inference.densities if n.name in lacking and n.name not in grouped]
        for group in groups:
            for name, values in _means(inference, part, group).items():
                if name in means:
                    means[name][own] = np.where(
                        np.isnan(means[name][own]), values, means[name][own]
                    )
    return means


def _means(inference: Inference, data: Dataset, group: TiltedGroup | Density) -> Columns:
    names = group.unknown if isinstance(group, TiltedGroup) else [group.name]
    totals, is_possible = np.zeros((len(names), data.n_rows)), np.zeros(data.n_rows, bool)
    for entries in completions(inference, data, group.axes, len(group.members)):
        rows = data.take(entries.block.start + entries.rows)
        filled = group.filled(rows, context_states(group.axes, entries.contexts))
        is_possible[entries.block] = entries.log_evidence > -math.inf
        for total, name in zip(totals[:, entries.block], names, strict=True):
            total += np.bincount(entries.rows, entries.shares * filled[name], len(total))
    return dict(zip(names, np.where(is_possible, totals, np.nan), strict=True))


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
