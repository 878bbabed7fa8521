"""A comparison as tables of text, for the terminal and the report."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnlab.experiments.comparison import PER_CLASS_METRICS, Comparison
from bnlab.experiments.metrics.standard import Metric
from bnlab.experiments.significance.paired import Contrast
from bnlab.experiments.significance.tests import format_p
from bnlab.text import counted


class TextTable(NamedTuple):
    """Formatted cells under a caption. ``best`` holds the (row, column) labels to set in bold."""

    caption: str
    cells: pd.DataFrame
    best: frozenset[tuple[str, str]] = frozenset()

    def rows(self, escape: Callable[[str], str], bold: Callable[[str], str]) -> list[list[str]]:
        """The header and then each row, in some markup."""
        rows = [[escape(heading) for heading in (self.cells.index.name, *self.cells.columns)]]
        for label, row in self.cells.iterrows():
            cells = (
                bold(escape(cell)) if (label, column) in self.best else escape(cell)
                for column, cell in row.items()
            )
            rows.append([escape(label), *cells])
        return rows


def formatted(scores: pd.DataFrame, metrics: Iterable[Metric]) -> pd.DataFrame:
    """These metrics' columns as text, under their labels."""
    return pd.DataFrame({each.label: scores[each.name].map(each.format) for each in metrics})


def describe_task(result: Comparison) -> str:
    task = result.task
    rows = f"{len(task.X):,} {'rows' if task.weights is None else 'weighted rows'}"
    attributes = counted(task.X.shape[1], "attribute")
    return (
        f"{task.name}: {rows}, {attributes}, {len(task.class_sizes):,} classes; "
        f"{task.resampling.description}."
    )


def scores_table(result: Comparison, metrics: Iterable[Metric]) -> pd.DataFrame:
    summary = result.summary
    table = formatted(summary, metrics)
    table["parameters"] = summary["parameters"].map(format_size)
    table["seconds"] = summary["seconds"].map("{:.2f}".format)
    return table


def tests_table(tests: Mapping[str, Contrast], metric: Metric, caption: str) -> TextTable:
    """Each model against another, which the caption names if it is always the same."""
    show = metric.format_difference
    cells = pd.DataFrame(
        {
            "against": test.against,
            "difference": show(test.difference),
            "95% interval": f"{show(test.low)} to {show(test.high)}",
            "p": format_p(test.p_value),
            "outcome": test.outcome,
        }
        for test in tests.values()
    ).set_axis(pd.Index(list(tests), name="model"))
    clear = {(name, "outcome") for name, test in tests.items() if test.outcome != "unclear"}
    if cells["against"].nunique() == 1:
        caption += f" against {cells.pop('against').iloc[0]}"
    return TextTable(f"{caption}, in {metric.unit}", cells, frozenset(clear))


def confusion_table(result: Comparison, model: str) -> pd.DataFrame:
    counts = result.confusion(model)
    whole = not (counts.to_numpy() % 1).any()
    return counts.map(("{:,.0f}" if whole else "{:,.1f}").format)


def per_class_table(result: Comparison, model: str) -> pd.DataFrame:
    scores = result.per_class(model)
    table = formatted(scores, map(result.task.metric, PER_CLASS_METRICS))
    table.insert(0, "rows", scores["rows"].map("{:,.0f}".format))
    return table


def costs_table(result: Comparison) -> pd.DataFrame:
    labels = pd.Index(result.task.classes, name="true")
    return pd.DataFrame(result.task.costs, labels, labels).map("{:g}".format)


def parts_of_error(parts: pd.DataFrame) -> pd.DataFrame:
    """Error rate, bias and variance, with a row per model or per model and size."""
    names = [f"{at[0]}, {at[1]:,} rows" if isinstance(at, tuple) else at for at in parts.index]
    return parts.map("{:z.3f}".format).set_axis(pd.Index(names, name="model"))


def curves_table(curves: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    """A row per model and a column per training size."""
    wide = curves.pivot(index="model", columns="rows", values=metric.name)
    return wide.loc[curves["model"].unique()].map(metric.format)


def format_size(parameters: float) -> str:
    if np.isnan(parameters):
        return "-"
    return f"{parameters:,.0f}" if parameters < 1e12 else f"{parameters:.1e}"
