"""Adding a batch of rows to a model that holds only counts."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bnlab.classifiers.options import Options
from bnlab.classifiers.predictor import Predictor
from bnlab.classifiers.training import Training
from bnlab.data.columns import chosen_columns
from bnlab.data.encoding import column_name
from bnlab.data.labelled import Labelled
from bnlab.data.spelling import match_columns
from bnlab.data.survey import Survey, united
from bnlab.data.table import Table
from bnlab.data.variables import (
    MISSING_STATE,
    ContinuousVariable,
    DiscreteVariable,
    TextVariable,
    Variable,
)
from bnlab.errors import BnlabError, listing
from bnlab.network.schema import Schema, settle_schema, with_missing_states
from bnlab.statistics.families import Statistic, take_statistics


def read_batch(
    model: Predictor, labelled: Labelled, known: Mapping[str, Variable], options: Options
) -> Table:
    """A later batch's rows, with each column of the kind that it has had so far.

    Where the graph follows from the rows, the columns that it left out are read too.
    """
    wanted = [n for n in dict.fromkeys(map(column_name, known.values())) if n != model.target_]
    X, read = labelled.X, wanted
    if names := model.header_.names:
        matched = match_columns({str(label): label for label in X.columns}, names)
        read = list(matched) if getattr(model, "depends_on", None) == "rows" else wanted
        if lacking := [name for name in wanted if name not in matched]:
            raise BnlabError(f"The new rows lack the column(s) {listing(lacking)}.")
        X = X.rename(columns={label: name for name, label in matched.items()})
    marked = chosen_columns(options.categorical, model.header_.names)
    blank = model.header_.blank
    labels = [n for n in wanted if _has_labels(known[n]) and not _is_binary(known[n])]
    labels = [n for n in read if n in marked or (n in labels and n not in blank)]
    texts = [name for name in wanted if isinstance(known[name], TextVariable)]
    texts += [name for name in chosen_columns(options.text, names) if name in read] if names else []
    table = labelled._replace(X=X, target=model.target_).table(labels, texts, read)
    if not isinstance(table, Table):
        raise BnlabError("partial_fit takes rows in memory. Pass a table in parts to fit.")
    return table


def further_training(model: Predictor, table: Table, survey: Survey, options: Options) -> Training:
    """The batch under the model's variables, grown to hold it, and the statistics so far."""
    nodes = [node for network in model.networks_ for node in network.distributions.values()]
    earlier = {node.family.names: node.statistic for node in nodes if node.statistic is not None}
    by_state = options.columns.missing == "category"
    variables = {name: _grown(v, survey) for name, v in model.variables_.items()}
    forms = {node.name: node.family.form for node in nodes}

    # A column that was empty so far gets its kind now, and a number's first hole its companion.
    filled = [name for name in model.header_.blank if name in variables.keys() - survey.blank]
    if filled:
        first = settle_schema(table, survey, options.columns, model.target_)
        variables |= {name: first.variables[name] for name in filled}
        forms |= {name: first.forms[name] for name in filled}
    if by_state:
        variables = with_missing_states(variables, survey.with_holes | {*filled})
    new = [name for name in variables if name in filled or name not in model.variables_]
    # The class goes last, as in the first batch, so that pairs are counted in one order.
    variables[model.target_] = _grown(model.class_variable_, survey)
    schema = Schema(variables, dict.fromkeys(variables, "table") | forms)
    if new:
        earlier |= _before_they_came(model, schema, new, filled, earlier)
    return Training(
        table, survey, schema, model.target_, options.smoothing, options.class_prior, None, earlier
    )


def _before_they_came(
    model: Predictor, schema: Schema, new: list[str], filled: list[str], earlier: Mapping[Any, Any]
) -> dict[tuple[str, ...], Statistic]:
    """The earlier rows' statistics for new nodes. Those rows differed only in their class."""
    target, classes = model.target_, model.class_variable_
    linked = {names for names in earlier if set(filled) & set(names) and names[:-1] != (target,)}
    if linked or (target,) not in earlier:
        raise BnlabError(
            f"The node(s) {listing(new)} cannot join this graph once the earlier rows are gone. "
            "Fit on all the rows at once."
        )
    columns: dict[str, Any] = {target: pd.Categorical(classes.labels, classes.labels)}
    for column in {column_name(schema.variables[name]) for name in new}:
        was_empty = column in filled or column in model.header_.blank
        columns[column] = np.full(classes.n_states, np.nan if was_empty else 0.0)
    rows = Table(columns, classes.n_states, earlier[target,].observed, is_part=True)
    families = [schema.family(name, [target]) for name in new]
    statistics = take_statistics(rows.encoded(schema.variables.values()), families)
    return {family.names: each for family, each in zip(families, statistics, strict=True)}


def _has_labels(variable: Variable) -> bool:
    return isinstance(variable, DiscreteVariable) and variable.cuts is None


def _is_binary(variable: Variable) -> bool:
    return {*getattr(variable, "states", [None])} <= {0, 1, MISSING_STATE}


def _grown(old: Variable, survey: Survey) -> Variable:
    """A variable with the states or words that a new batch brings."""
    name = old.name
    if name not in survey.variables.keys() - survey.blank:
        return old
    if isinstance(old, TextVariable):
        return united(old, survey.variables[name])
    if not isinstance(old, DiscreteVariable) or not _has_labels(old):
        return old
    if old.states == (MISSING_STATE,):
        return old
    labels = DiscreteVariable(name, old.states[: old.n_states - old.missing_is_state])
    new = survey.settled(name)
    if isinstance(new, ContinuousVariable):
        raise BnlabError(
            f"Column {name!r} held only 0 and 1, and so is a category, but the new rows hold other "
            f"numbers. Start again with its kind: numeric={{{name!r}: 'gaussian'}}, or "
            f"categorical={name!r}."
        )
    grown = united(labels, new)
    assert isinstance(grown, DiscreteVariable)
    return grown.with_missing_state() if old.missing_is_state else grown
