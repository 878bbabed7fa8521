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
    for name, (means, _) in number_moments(inference, data, lacking).items():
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


def number_moments(inference: Inference, data: Dataset, names: Sequence[str]) -> dict[str, Array]:
    """By number: each row's posterior mean, and its variance. An impossible row's mean is NaN."""
    moments = {name: np.zeros((2, data.n_rows)) for name in names}
    for name, (mean, _) in moments.items():
        mean[:] = data.numbers.get(name, np.nan)
    rows = np.flatnonzero(np.any([np.isnan(mean) for mean, _ in moments.values()], axis=0))
    for places in inference._alike(data.take(rows)) if len(rows) else ():
        part = data.take(own := rows[places])
        lacking = [name for name in names if np.isnan(moments[name][0, own]).any()]
        groups: list[Any] = inference._groups_of(lacking, part)
        grouped = {name for group in groups for name in group.unknown}
        groups += [n for n in inference.densities if n.name in lacking and n.name not in grouped]
        for name, found in (pair for g in groups for pair in _moments(inference, part, g).items()):
            if name in moments:
                old = moments[name][:, own]
                moments[name][:, own] = np.where(np.isnan(old[0]), found, old)
    return moments


def _moments(inference: Inference, data: Dataset, group: TiltedGroup | Density) -> Columns:
    names = group.unknown if isinstance(group, TiltedGroup) else [group.name]
    totals = np.zeros((len(names), 2, data.n_rows))
    for entries in completions(inference, data, group.axes, len(group.members)):
        rows, size = data.take(entries.block.start + entries.rows), len(entries.log_evidence)
        states = context_states(group.axes, entries.contexts)
        if isinstance(group, TiltedGroup):
            means, variances = group.moments(rows, states)
        else:
            contexts = group.configurations(states, rows.n_rows)
            means, variances = (own[None, contexts] for own in group.moments())
        for (mean, variance), own, within in zip(
            totals[..., entries.block], means, variances, strict=True
        ):
            mean[:] = np.bincount(entries.rows, entries.shares * own, size)
            spread = within + (own - mean[entries.rows]) ** 2
            variance[:] = np.bincount(entries.rows, entries.shares * spread, size)
            mean[entries.log_evidence == -math.inf] = np.nan
    return dict(zip(names, totals, strict=True))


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
