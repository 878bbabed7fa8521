"""Adding rows to what a network already believes."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

from bnlab.data.columns import named_columns
from bnlab.data.dataset import Dataset, Source, Total
from bnlab.data.partitions import PartitionedTable, column_of_weights, is_partitioned
from bnlab.data.table import Table, require_rows
from bnlab.data.variables import Variable
from bnlab.distributions.base import Distribution
from bnlab.distributions.smoothing import MEstimate
from bnlab.errors import BnlabError, listing, warn
from bnlab.network.evidence import find_node
from bnlab.network.fitting.em import em_rows, expected_statistics, weighted_rows
from bnlab.network.inference.priors import prior_statistic
from bnlab.statistics.families import Statistic

if TYPE_CHECKING:
    from bnlab.network.network import Network

_TOLERANCE = 1e-10
_SOFTENING = 1e-6  # So that a row with missing values can contradict a zero, as a complete row can.


def updated_nodes(
    network: Network, data: Any, prior_rows: float | Mapping[str, float] | None, sample_weight: Any
) -> list[Distribution]:
    """The nodes that can learn, once they have learned from these rows too."""
    nodes, strengths = network.inference.nodes, _strengths(network, prior_rows)
    priors = {n.name: _prior(network, n, strengths.get(n.name)) for n in nodes if n.n_parameters}
    if kept := [name for name, prior in priors.items() if prior is None]:
        warn(f"{listing(kept)} cannot stand as a prior of so many rows, and is left as it is.")
    learning = [node for node in nodes if priors.get(node.name) is not None]
    # A prior holds its own pseudo-counts, unless it is the bare statistic of a fit.
    smoothings = {
        n.name: MEstimate(n.pseudo_total if priors[n.name] is n.statistic else 0) for n in learning
    }
    start = [
        n.maximised(priors[n.name], _SOFTENING)
        if n.name in smoothings and not (n.densities or n.takes_numeric_parents)
        else n
        for n in nodes
    ]
    source = _source(network.variables, data, sample_weight)
    totals, _ = expected_statistics(source, start, priors, smoothings, _TOLERANCE)
    result = []
    for node in learning:
        total, smoothing = totals[node.name], smoothings[node.name]
        rows = strengths.get(node.name, node.prior_rows)
        if rows is None:
            new = node.refitted(total, smoothing)
        else:
            new = node.maximised(total, smoothing).floored(node.floor).remembering(total)
        new.prior_rows = rows
        result.append(new)
    return result


def _source(variables: Mapping[str, Variable], data: Any, weights: Any) -> Source:
    if is_partitioned(data):
        return _Parts(variables, data, column_of_weights(weights))
    rows = _encoded(variables, data, weights)
    require_rows(rows.n_rows)
    return rows


def _encoded(variables: Mapping[str, Variable], table: Any, weights: Any) -> Dataset:
    return em_rows(variables, weighted_rows(variables, table, weights, expect_all=True))


@dataclass(frozen=True)
class _Parts:
    """A table in parts, each encoded for a network that stands."""

    variables: Mapping[str, Variable]
    parts: Any
    weights: str | None

    def total(network, statistic: Callable[[Dataset], Total]) -> Total:
        variables, weights = dict(network.variables), network.weights
        table = PartitionedTable(network.parts, lambda part: Table(named_columns(part), len(part)))
        return table.total(lambda part: statistic(_encoded(variables, part, weights)))


def _strengths(network: Network, prior_rows: Any) -> dict[str, float]:
    if not hasattr(prior_rows, "items"):
        prior_rows = {} if prior_rows is None else dict.fromkeys(network.nodes, prior_rows)
    for rows in dict(prior_rows).values():
        if not isinstance(rows, Real) or not 0 <= float(rows) < math.inf:
            raise BnlabError(f"prior_rows must be a number, zero or more; got {rows!r}.")
    strengths = {
        find_node(network.variables, n).name: float(rows) for n, rows in prior_rows.items()
    }
    nodes = network.distributions.values()
    if lacking := [
        n.name for n in nodes if n.n_parameters and n.statistic is None and n.name not in strengths
    ]:
        raise BnlabError(
            f"There are no counts behind {listing(lacking)}. Say how many rows of data each row "
            "of a table is worth, as in prior_rows=10 (--prior-rows 10)."
        )
    return strengths


def _prior(network: Network, node: Distribution, rows: float | None) -> Statistic | None:
    if rows is None or (rows == node.prior_rows and node.statistic is not None):
        return node.remembered_statistic()
    if node.takes_numeric_parents:  # Its slopes mean something only beside its parents' spread.
        return prior_statistic(network.inference, node).with_weight(rows)
    pseudo_counts = node.prior_statistic(rows)
    return node.statistic if pseudo_counts is None else pseudo_counts
