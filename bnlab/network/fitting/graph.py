"""Fitting a graph to a table: by counting or, where a parent has missing values, by EM."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from bnlab.data.columns import ColumnChoice
from bnlab.data.dataset import Dataset, Source, with_interventions
from bnlab.data.partitions import PartitionedTable, column_of_weights, is_partitioned
from bnlab.data.survey import Survey
from bnlab.data.table import Table, TableLike
from bnlab.data.variables import DiscreteVariable, Variable
from bnlab.distributions.base import Distribution
from bnlab.distributions.smoothing import Backoff, Smoothing, proportions
from bnlab.distributions.tables import DenseTable
from bnlab.errors import BnlabError
from bnlab.graph.dag import DAG
from bnlab.network.fitting.counting import check_estimable, fit_families
from bnlab.network.fitting.em import expected_statistics
from bnlab.network.fitting.schema import ColumnOptions, Schema, settle_schema, warn_of_codes
from bnlab.statistics.families import Family, Statistic, take_statistics

_TOLERANCE = 1e-5  # Far below the sampling error, and reached in tens of steps, not hundreds.


def fit_graph(
    dag: DAG,
    data: Any,
    smoothing: Smoothing,
    options: ColumnOptions,
    categorical: ColumnChoice,
    text: ColumnChoice,
    weights: Any,
    interventions: Any = None,
) -> list[Distribution]:
    understand = partial(
        Table.of, categorical=categorical, text=text, only=dag.nodes, interventions=interventions
    )
    table: TableLike
    if is_partitioned(data):
        if not isinstance(interventions, str | None):
            raise BnlabError("With a table in parts, interventions must name one of its columns.")
        table = PartitionedTable(data, partial(understand, weights=column_of_weights(weights)))
    else:
        table = understand(data, weights=weights)
    survey = table.survey()
    schema = settle_schema(table, survey, options)
    warn_of_codes(table, schema, options.numeric)
    dag = with_companions(dag, schema)
    families = schema.families(dag)
    source = table.encoded(schema.variables.values())
    if any(has_incomplete_parent(family, survey) for family in families):
        nodes = fit_incomplete(source, dag, families, smoothing)
    else:
        nodes = fit_families(source, families, smoothing)
    if interventions is not None:
        nodes = _with_nodes_always_set(source, nodes, smoothing)
    return _without_unseen_states(source, nodes)


def _with_nodes_always_set(
    source: Source, nodes: list[Distribution], smoothing: Smoothing
) -> list[Distribution]:
    """No row shows what such a node would do by itself, so it is described as it was set."""
    n_free = source.total(partial(_rows_not_set, names=[node.name for node in nodes]))
    for place, node in enumerate(nodes):
        if n_free[place]:
            continue
        if node.family.parents:
            raise BnlabError(
                f"{node.name!r} was set in every row, so none shows how it follows its parents. "
                "Give it none, or add rows in which it was only observed."
            )
        (statistic,) = source.total(partial(_counts_in_all_rows, roots=[node.family]))
        nodes[place] = node.family.kind.estimate(node.family, statistic, smoothing)
    return nodes


def _rows_not_set(data: Dataset, names: Sequence[str]) -> list[int]:
    return [data.n_rows - int(np.sum(data.interventions.get(name, 0))) for name in names]


def has_incomplete_parent(family: Family, survey: Survey) -> bool:
    """Counting only its whole rows is then biased, where what is seen decides what is missing."""
    return any(p.name in survey.with_missing and not _is_a_state(p) for p in family.parents)


def _without_unseen_states(source: Source, nodes: list[Distribution]) -> list[Distribution]:
    """A state that no row has gets no probability, if its node has a density for a child.

    That density could only be a guess, and would win wherever the true ones are low.
    """
    parents = {axis.name: axis for node in nodes if node.densities for axis in node.axes}
    roots = [Family(axis, (), "table") for axis in parents.values()]
    counted = source.total(partial(_counts_in_all_rows, roots=roots)) if roots else ()
    counts = dict(zip(parents, counted, strict=True))
    for place, node in enumerate(nodes):
        if node.name in counts and node.family.is_dense_table and not node.takes_numeric_parents:
            is_seen = counts[node.name].observed > 0
            if is_seen.any() and not is_seen.all():
                table = DenseTable(node.family, proportions(node.dense() * is_seen))
                nodes[place] = table.with_history_of(node, node.statistic)
    return nodes


def _counts_in_all_rows(data: Dataset, roots: Sequence[Family]) -> list[Statistic]:
    return take_statistics(with_interventions(data, {}), roots)


def _is_a_state(variable: Variable) -> bool:
    return isinstance(variable, DiscreteVariable) and variable.missing_is_state


def fit_incomplete(
    source: Source, dag: DAG, families: Sequence[Family], smoothing: Smoothing
) -> list[Distribution]:
    """By EM, in the order of the graph's nodes."""
    order = {name: place for place, name in enumerate(dag.topological_order)}
    families = sorted(families, key=lambda family: order[family.node.name])
    check_estimable(source, families, smoothing)
    # The start is always smoothed, since a zero would rule rows out for good.
    start = fit_families(source, families, Backoff(1) if isinstance(smoothing, Backoff) else 1.0)
    smoothings = {node.name: smoothing for node in start}
    totals, nodes = expected_statistics(source, start, {}, smoothings, _TOLERANCE)
    fitted = {node.name: node.refitted(totals[node.name], smoothing) for node in nodes}
    return [fitted[name] for name in dag]


def with_companions(dag: DAG, schema: Schema) -> DAG:
    """Add the nodes that flag a missing number, under the discrete parents of that number."""
    parents = {node: dag.parents(node) for node in dag}
    for name, variable in schema.variables.items():
        flagged = getattr(variable, "flags", None)
        if flagged is not None and flagged in dag and name not in dag:
            parents[name] = tuple(p for p in parents[flagged] if schema.is_discrete(p))
    return DAG(parents)
