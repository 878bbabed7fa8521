"""The rows that searches, scores and tests work on."""

from typing import Any, NamedTuple

import pandas as pd

from bnlab import registry
from bnlab.data.columns import ColumnChoice, as_table
from bnlab.data.dataset import Dataset
from bnlab.data.partitions import is_partitioned
from bnlab.data.spelling import match_columns
from bnlab.data.table import Table
from bnlab.data.variables import ContinuousVariable, TextVariable
from bnlab.distributions.parametric import NumericNode
from bnlab.errors import BnlabError, listing, warn
from bnlab.graph.dag import graph_of
from bnlab.learning.scorer import NO_FORMS, Forms
from bnlab.network.fitting.schema import ColumnOptions, Schema, settle_schema, warn_of_codes


class Encoded(NamedTuple):
    rows: Dataset
    forms: Forms


def encode_table(
    data: Any,
    options: ColumnOptions,
    categorical: ColumnChoice,
    weights: Any,
    only: tuple[str, ...] | None = None,
    interventions: Any = None,
) -> Encoded:
    """The categorical and numeric columns of a table."""
    table = _in_memory(data, categorical, weights, only, interventions)
    schema = settle_schema(table, table.survey(), options)
    warn_of_codes(table, schema, options.numeric)
    forms = scored_forms(schema)
    variables = [v for name, v in schema.variables.items() if name in table.columns]
    if text := [variable.name for variable in variables if isinstance(variable, TextVariable)]:
        if only is not None:
            raise BnlabError(f"Scores and tests cannot take text, such as {listing(text)}.")
        warn(f"Text has no place in a learned graph, so {listing(text)} is left out.")
    if len(text) == len(variables):
        raise BnlabError("The table has no categorical or numeric column to make a node of.")
    return Encoded(table.encoded(v for v in variables if v.name not in text), forms)


def scored_forms(schema: Schema) -> Forms:
    """The kind of each numeric node that is not Gaussian, if a search can score them all."""
    forms = {
        name: form
        for name, form in schema.forms.items()
        if isinstance(schema.variables[name], ContinuousVariable) and form != "gaussian"
    }
    for form in forms.values():
        if not issubclass(registry.find("node", form), NumericNode):
            raise BnlabError(
                f"A {form} node has no score. Use numeric='gaussian', 'quantile', 'uniform' or "
                "the name of a NumericNode."
            )
    return forms


def encode_for(
    model: object,
    data: Any,
    options: ColumnOptions,
    categorical: ColumnChoice,
    weights: Any,
    interventions: Any = None,
) -> Encoded:
    """The columns of a graph's nodes. A network reads them with its own states and cut points."""
    nodes, variables = graph_of(model).nodes, getattr(model, "variables", {}).values()
    are_own = variables and not any(isinstance(variable, TextVariable) for variable in variables)
    if not are_own or options != ColumnOptions() or categorical is not None:
        return encode_table(data, options, categorical, weights, nodes, interventions)
    table = _in_memory(data, None, weights, nodes, interventions)
    table.survey()  # Refuses a table with no rows.
    return Encoded(table.encoded(variables), NO_FORMS)


def _in_memory(
    data: Any,
    categorical: ColumnChoice,
    weights: Any,
    only: tuple[str, ...] | None,
    interventions: Any,
) -> Table:
    if is_partitioned(data):
        raise BnlabError(
            "Searches, scores and tests read their rows many times, so they need the table in "
            "memory. Pass frame.compute(), or a sample of it."
        )
    if only is not None and isinstance(data := as_table(data), pd.DataFrame):
        found = match_columns({str(label): label for label in data.columns}, only)
        data = data.rename(columns={label: name for name, label in found.items()})
    return Table.of(
        data, categorical=categorical, weights=weights, only=only, interventions=interventions
    )
