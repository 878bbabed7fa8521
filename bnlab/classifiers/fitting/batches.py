"""Adding a batch of rows to a model that holds only counts, and checking that it still suits."""

from __future__ import annotations

import copy
import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bnlab.classifiers.base import BayesClassifier
from bnlab.classifiers.options import Options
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
from bnlab.errors import BnlabError, BnlabWarning, listing
from bnlab.network.fitting.schema import Schema, settle_schema, with_missing_states
from bnlab.statistics.counts import Counts
from bnlab.statistics.families import Statistic, take_statistics
from bnlab.types import Array, State

if TYPE_CHECKING:
    from bnlab.classifiers.base import BayesClassifier


_FEW_ROWS, _USUAL_ROWS, _MOST_ROWS = 100, 2000, 20_000
_GROWTH = 4  # Of a class's share of the rows.
_NEGLIGIBLE = 0.02  # Of the rows.
_STANDARD_ERRORS = 4  # A long stream is tested many times.


def read_batch(
    model: BayesClassifier, labelled: Labelled, known: Mapping[str, Variable], options: Options
) -> Table:
    """A later batch's rows, with each column of the kind that it has had so far.

    Where the graph follows from the rows, the columns that it left out are read too.
    """
    wanted = [n for n in dict.fromkeys(map(column_name, known.values())) if n != model.target_]
    X, read = labelled.X, wanted
    if names := model.header_.names:
        matched = match_columns({str(label): label for label in X.columns}, names)
        read = list(matched) if getattr(model, "depends_on", None) in ("counts", "rows") else wanted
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


def further_training(
    model: BayesClassifier, table: Table, survey: Survey, options: Options
) -> Training:
    """The batch under the model's variables, grown to hold it, and the statistics so far."""
    nodes = [node for network in model.networks_ for node in network.distributions.values()]
    earlier = {node.family.names: node.statistic for node in nodes if node.statistic is not None}
    by_state = options.columns.missing == "category"
    variables = {name: _grown(v, survey) for name, v in model.variables_.items()}
    forms = {node.name: node.family.form for node in nodes}

    # A column that was empty so far gets its kind now, and a number's first missing value its
    # companion.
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
        had_missing = [
            n for n in outgrown if getattr(model.variables_[n], "missing_is_state", False)
        ]
        variables = with_missing_states(variables, survey.with_missing | {*filled, *had_missing})
    # The counts of 0 and 1 go into intervals as they are, but a density is fitted afresh.
    renewed = filled + [name for name in outgrown if forms[name] != "table"]
    new = [name for name in variables if name in renewed or name not in model.variables_]
    # The class goes last, as in the first batch, so that pairs are counted in one order.
    variables[model.target_] = _grown(model.class_variable_, survey)
    schema = Schema(variables, dict.fromkeys(variables, "table") | forms)
    if new:
        earlier |= _before_they_came(model, schema, new, renewed, earlier)
    name, prior = type(model).__name__, options.class_prior
    return Training(
        schema, model.target_, options.smoothing, prior, table, survey, name, None, earlier
    )


def _before_they_came(
    model: BayesClassifier,
    schema: Schema,
    new: list[str],
    renewed: list[str],
    earlier: Mapping[Any, Any],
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


@dataclass(frozen=True)
class Watch:
    """The weight of each class when those parts were learned, and the rows since the last trial."""

    learned_from: dict[State, float]
    untried: Table | None = None

    @classmethod
    def over(cls, model: BayesClassifier) -> Watch:
        return cls(_class_weights(model))

    def check_classes(self, model: BayesClassifier, parts: str) -> None:
        """Refuse classes that had no say. Rows sorted by class give a trial nothing to go on."""
        now, total = _class_weights(model), sum(self.learned_from.values())
        shares = {label: weight / sum(now.values()) for label, weight in now.items()}
        late = [
            label
            for label, share in shares.items()
            if self.learned_from.get(label, 0) < min(share * total / _GROWTH, _FEW_ROWS)
        ]
        if sum(shares[label] for label in late) > _NEGLIGIBLE:
            raise _refusal(parts, f"the class(es) {listing(late)} had few rows or none at the time")

    def with_batch(self, model: BayesClassifier, batch: Training, parts: str) -> Watch:
        """Once there are rows enough, refuse if learning afresh from half does clearly better."""
        rows = batch._table
        assert isinstance(rows, Table)
        if self.untried and self.untried.columns.keys() == rows.columns.keys():
            rows = self.untried + rows
        if rows.n_rows < np.clip(sum(self.learned_from.values()), _FEW_ROWS, _USUAL_ROWS):
            return replace(self, untried=copy.deepcopy(rows))
        order = np.random.default_rng(0).permutation(rows.n_rows)[:_MOST_ROWS]
        train, test = rows.take(order[::2]), rows.take(order[1::2])
        afresh, recounted = copy.copy(model), copy.copy(model)
        with warnings.catch_warnings(action="ignore", category=BnlabWarning):
            options = model._checked_options()
            afresh._fit_table(train, train.survey(), model.header_, model.target_, options)
            # Those rows may have drifted, which one fit of all would not follow either. So the
            # kept parts are also tried with the counts of those rows alone.
            alone = replace(batch, _table=train, _pairs=None, _earlier={})
            recounted.networks_ = alone.networks([network.dag for network in model.networks_])
            best, *kept = (_hits(each, test) for each in (afresh, model, recounted))
        shares = np.ones(test.n_rows) if test.weights is None else test.weights
        shares = shares / shares.sum()
        gains = best - max(kept, key=shares.dot)
        gain = shares @ gains
        error = math.sqrt(shares**2 @ (gains - gain) ** 2)
        if gain > max(_NEGLIGIBLE, _STANDARD_ERRORS * error):
            raise _refusal(parts, f"learning afresh gets {gain:.0%} more of the latest rows right")
        return replace(self, untried=None)


def _class_weights(model: BayesClassifier) -> dict[State, float]:
    counts = model.networks_[0].distributions[model.target_].statistic
    if not isinstance(counts, Counts):
        return {}
    weights = counts.marginal([model.target_]).observed.tolist()
    return dict(zip(model.class_variable_.states, weights, strict=True))


def _hits(model: BayesClassifier, rows: Table) -> Array:
    data = rows.encoded([*model.variables_.values(), model.class_variable_])
    best = model._log_scores(data.without([model.target_])).argmax(axis=1)
    return np.asarray(best == data.states(model.target_), float)


def _refusal(parts: str, cause: str) -> BnlabError:
    return BnlabError(
        f"The earlier rows are gone, so {parts} cannot be renewed, and would not suit the new "
        f"ones: {cause}. Give all the rows to fit, as Chunks if they are many, or fix those parts "
        "yourself, with numeric={column: cut points} and NetworkClassifier(graph)."
    )
