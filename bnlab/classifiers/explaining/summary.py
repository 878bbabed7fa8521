"""A fitted model in words and tables, laid out as a textbook does."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import pandas as pd

from bnlab import notebook
from bnlab.data.encoding import column_name
from bnlab.distributions.base import Distribution
from bnlab.docstrings import documented
from bnlab.drawable import Drawable
from bnlab.errors import listing
from bnlab.graph.separation import markov_blanket
from bnlab.text import Cells, aligned_table, one_line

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
    worked : dict of DataFrame
        What is shown in place of the tables that were counted: each number with its fraction.
    """

    lines: list[str]
    tables: dict[str, pd.DataFrame]
    worked: dict[str, pd.DataFrame] = field(default_factory=dict)
    _model: Drawable | None = None  # For a notebook to draw.

    def __str__(self) -> str:
        parts = ["\n".join(map(one_line, self.lines))]
        for title, table, rest in self._shown():
            parts.append(f"{one_line(title)}\n{aligned_table(*table)}\n{rest}".rstrip())
        return "\n\n".join(parts)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        picture = self._model._repr_svg_() if self._model else None
        parts = [*map(notebook.paragraph, self.lines), notebook.picture(picture, "The graph")]
        for title, table, rest in self._shown():
            parts += [notebook.table(*table, title=title), notebook.paragraph(rest)]
        return notebook.together(parts)

    def _shown(self) -> Iterator[tuple[str, Cells, str]]:
        """Each table's title, its first rows as text, and a word on the others."""
        for title, table in (self.tables | self.worked).items():
            hidden = len(table) - _PRINTED_ROWS
            rest = f"... and {hidden:,} more rows" if hidden > 0 else ""
            yield title, _cells(table.head(_PRINTED_ROWS), title in self.worked), rest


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
    return summarise_nodes(lines + model.notes(), networks[0].distributions.values())


def completed_summary(model: BayesClassifier, summary: Summary) -> Summary:
    """With what any classifier may have to add: its unused attributes and its costs."""
    lines, tables = list(summary.lines), summary.tables
    if unused := model.unused_attributes_:
        lines.append(f"Unused, since they cannot change an answer: {listing(unused, 20)}.")
    if (costs := model._cost_matrix()) is not None:
        lines.append("It predicts the class of least expected cost.")
        labels = pd.Index(model.classes_, name="true class", tupleize_cols=False)
        tables = {"Costs": pd.DataFrame(costs, labels, [f"predict {c}" for c in labels])} | tables
    return replace(summary, lines=lines, tables=tables, _model=model)


def summarise_nodes(lines: list[str], nodes: Iterable[Distribution]) -> Summary:
    """Each node's table under a title such as ``P(wet | rain)``."""
    tables, worked = {}, {}
    for node in nodes:
        parents, form = ", ".join(node.family.names[:-1]), node.family.form
        title = f"P({node.name} | {parents})" if parents else f"P({node.name})"
        title = title if form == "table" else f"{title}, {form}"
        tables[title] = node.summary()
        if (with_fractions := node.worked_summary()) is not None:
            worked[title] = with_fractions
    return Summary(lines, tables, worked)


def _cells(table: pd.DataFrame, is_worked: bool) -> Cells:
    def cell(value: object, column: object) -> str:
        if not isinstance(value, float):
            return str(value)
        in_full = str(column).startswith("count") or abs(value) >= 1e4
        return f"{value:.10g}" if in_full else f"{value:.4g}"

    labels = [label if table.index.nlevels > 1 else (label,) for label in table.index]
    rows = [
        [*map(str, label), *map(cell, values, table.columns)]
        for label, values in zip(labels, table.itertuples(index=False), strict=True)
    ]
    header = [*(str(name or "") for name in table.index.names), *map(str, table.columns)]
    in_words = len(table) > 0 and isinstance(table.iloc[0, -1], str) and not is_worked
    return Cells(header, rows, None if in_words else table.index.nlevels)
