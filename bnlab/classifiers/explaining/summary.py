"""A fitted model in words and tables, laid out as a textbook does."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from bnlab.data.encoding import column_name
from bnlab.docstrings import documented
from bnlab.errors import listing
from bnlab.graph.separation import markov_blanket
from bnlab.network.network import Network
from bnlab.text import aligned_table, one_line

if TYPE_CHECKING:
    from bnlab.classifiers.base import BayesClassifier


_PRINTED_ROWS = 60


@documented
@dataclass(frozen=True, eq=False)
class Summary:
    """A model in words and tables. Print it to read both.

    Parameters
    ----------
    lines : list of str
        The sentences.
    tables : dict of DataFrame
        The tables, by title.
    """

    lines: list[str]
    tables: dict[str, pd.DataFrame]

    def __str__(self) -> str:
        parts = ["\n".join(map(one_line, self.lines))]
        parts += [f"{one_line(title)}\n{_as_text(table)}" for title, table in self.tables.items()]
        return "\n\n".join(parts)

    __repr__ = __str__


def summarise(model: BayesClassifier) -> Summary:
    networks, n_columns = model.networks_, model.n_features_in_
    used = set(map(column_name, model.variables_.values()))
    lines = [
        f"{type(model).__name__} for {model.target_}: {len(model.classes_)} classes, "
        f"{len(used)} attribute(s), {model.n_parameters_:,} parameters."
    ]
    if len(networks) > 1:
        mean = "the weighted mean" if hasattr(model, "network_weights_") else "the mean"
        verb = "draws on" if model._has_own_rule() else f"is {mean} of"
        lines.append(f"It {verb} {len(networks)} networks. These are the first one's tables.")
    else:
        blanket = model.variables_.keys() & markov_blanket(networks[0].dag, model.target_)
        if len(blanket) < n_columns and model.header_.names:
            lines.append(f"The class's Markov blanket holds {len(blanket)} of {n_columns} columns.")
    return Summary(lines + model.notes(), network_tables(networks[0]))


def completed_summary(model: BayesClassifier, summary: Summary) -> Summary:
    """With what any classifier may have to add: its unused attributes and its costs."""
    lines, tables = list(summary.lines), summary.tables
    if unused := model.unused_attributes_:
        lines.append(f"Unused, since they cannot change an answer: {listing(unused, 20)}.")
    if (costs := model._cost_matrix()) is not None:
        lines.append("It predicts the class of least expected cost.")
        labels = pd.Index(model.classes_, name="true class", tupleize_cols=False)
        tables = {"Costs": pd.DataFrame(costs, labels, [f"predict {c}" for c in labels])} | tables
    return Summary(lines, tables)


def network_tables(network: Network) -> dict[str, pd.DataFrame]:
    """Each node's table under a title such as ``P(wet | rain)``."""
    tables = {}
    for name, node in network.distributions.items():
        parents = ", ".join(network.dag.parents(name))
        title = f"P({name} | {parents})" if parents else f"P({name})"
        form = node.family.form
        tables[title if form == "table" else f"{title}, {form}"] = node.summary()
    return tables


def _as_text(table: pd.DataFrame) -> str:
    def cell(value: object, column: object) -> str:
        if not isinstance(value, float):
            return str(value)
        in_full = str(column).startswith("count") or abs(value) >= 1e4
        return f"{value:.10g}" if in_full else f"{value:.4g}"

    shown = table.head(_PRINTED_ROWS)
    labels = [label if shown.index.nlevels > 1 else (label,) for label in shown.index]
    rows = [
        [*map(str, label), *map(cell, values, table.columns)]
        for label, values in zip(labels, shown.itertuples(index=False), strict=True)
    ]
    header = [*(str(name or "") for name in table.index.names), *map(str, table.columns)]
    in_words = len(table) > 0 and isinstance(table.iloc[0, -1], str)
    text = aligned_table(header, rows, None if in_words else table.index.nlevels)
    hidden = len(table) - len(shown)
    return f"{text}\n... and {hidden:,} more rows" if hidden else text
