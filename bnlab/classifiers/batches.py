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
from bnlab.statistics.counts import Counts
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
    # One that held only 0 and 1 may turn out to be a number.
    outgrown = [n for n, v in variables.items() if n not in filled and _is_outgrown(v, survey)]
    if filled or outgrown:
        first = settle_schema(table, survey, options.columns, model.target_)
        variables |= {name: first.variables[name] for name in filled + outgrown}
        forms |= {name: first.forms[name] for name in filled + outgrown}
    for name in outgrown:
        if (cuts := getattr(variables[name], "cuts", None)) is None:
            continue
        learns = options.columns.learns_cuts(name, model.header_.names)
        variables[name] = DiscreteVariable.binned(name, sorted({*cuts, 0.5}) if learns else cuts)
    if by_state:
        had_holes = [n for n in outgrown if getattr(model.variables_[n], "missing_is_state", False)]
        variables = with_missing_states(variables, survey.with_holes | {*filled, *had_holes})
    # The counts of 0 and 1 go into intervals as they are, but a density is fitted afresh.
    renewed = filled + [name for name in outgrown if forms[name] != "table"]
    new = [name for name in variables if name in renewed or name not in model.variables_]
    # The class goes last, as in the first batch, so that pairs are counted in one order.
    variables[model.target_] = _grown(model.class_variable_, survey)
    schema = Schema(variables, dict.fromkeys(variables, "table") | forms)
    if new:
        earlier |= _before_they_came(model, schema, new, renewed, earlier)
    return Training(
        table, survey, schema, model.target_, options.smoothing, options.class_prior, None, earlier
    )


def _before_they_came(
    model: Predictor, schema: Schema, new: list[str], renewed: list[str], earlier: Mapping[Any, Any]
) -> dict[tuple[str, ...], Statistic]:
    """The earlier rows' statistics for new nodes, from their counts by class and by 0 or 1."""
    target, classes = model.target_, model.class_variable_
    linked = {names for names in earlier if set(renewed) & set(names) and names[:-1] != (target,)}
    if linked or (target,) not in earlier:
        raise BnlabError(
            f"The node(s) {listing(new)} are new or have turned out to be numbers, and cannot join "
            "this graph once the earlier rows are gone. Fit on all the rows at once, or name "
            "their kinds from the start, in numeric= or categorical=."
        )
    statistics = {}
    for name in new:
        column = column_name(schema.variables[name])
        was_empty, counts = column in model.header_.blank, earlier.get((target, column))
        values, weights = [np.nan if was_empty else 0.0], earlier[target,].observed
        if column in renewed and not was_empty and isinstance(counts, Counts):
            states = (*counts.axes[1].states, MISSING_STATE)
            values = [np.nan if state == MISSING_STATE else float(state == 1) for state in states]
            weights = counts.values[:-1].ravel()
        columns: dict[str, Any] = {
            target: pd.Categorical(classes.labels.repeat(len(values)), classes.labels),
            column: np.tile(values, classes.n_states),
        }
        rows = Table(columns, len(weights), weights, is_part=True).take(np.flatnonzero(weights))
        family = schema.family(name, [target])
        data = rows.encoded([schema.variables[target], family.node])
        statistics[family.names] = take_statistics(data, [family])[0]
    return statistics


def _has_labels(variable: Variable) -> bool:
    return isinstance(variable, DiscreteVariable) and variable.cuts is None


def _is_binary(variable: Variable) -> bool:
    return {*getattr(variable, "states", [None])} <= {0, 1, MISSING_STATE}


def _is_outgrown(old: Variable, survey: Survey) -> bool:
    has_values = old.name in survey.variables and old.name not in survey.blank
    return (
        has_values and _has_labels(old) and isinstance(survey.settled(old.name), ContinuousVariable)
    )


def _grown(old: Variable, survey: Survey) -> Variable:
    """A variable with the states or words that a new batch brings."""
    name = old.name
    if name not in survey.variables.keys() - survey.blank:
        return old
    if isinstance(old, TextVariable):
        return united(old, survey.variables[name])
    if not isinstance(old, DiscreteVariable) or not _has_labels(old):
        return old
    if old.states == (MISSING_STATE,) or _is_outgrown(old, survey):
        return old
    labels = DiscreteVariable(name, old.states[: old.n_states - old.missing_is_state])
    grown = united(labels, survey.settled(name))
    assert isinstance(grown, DiscreteVariable)
    return grown.with_missing_state() if old.missing_is_state else grown
