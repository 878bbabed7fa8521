"""Charts of when a model wins: by rows, missing values and noise, and by bias and variance."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from bnlab.docstrings import documented
from bnlab.drawing.charts import add_legend, as_percentages, axes_for, name_rows, tidy
from bnlab.drawing.style import BLUE, INK, ORANGE, SERIES
from bnlab.errors import BnlabError, unknown
from bnlab.experiments.comparison import Comparison
from bnlab.experiments.metrics.standard import Metric, find_metric
from bnlab.experiments.recovery import MEASURES
from bnlab.experiments.report.lines import ModelNames, choose_models, line_style, model_styles
from bnlab.experiments.report.ranks import MARKERS
from bnlab.experiments.study.paper_tables import bias_variance_means, sweep_bands, sweep_means
from bnlab.experiments.study.result import StudyResult
from bnlab.experiments.sweeps import SWEEPS
from bnlab.experiments.text_tables import parts_of_error
from bnlab.text import counted, shortened


@documented
def learning_curves(
    result: Comparison | StudyResult,
    *,
    table: str | None = None,
    models: ModelNames = None,
    metric: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each model's score against its training rows, with a band for its 95% interval.

    Every fold of every repeat draws its own training rows, so ``repeats`` sets how many draws a
    point is the mean of.

    Parameters
    ----------
    result : Comparison or StudyResult
        From ``compare(..., learning_curves=True)``, or a study that sweeps the training size.
    table : str
        Of a study, the table to show. By default the chart is the mean over all.
    metric : str
        The metric to show. By default it is that of the verdict.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    if isinstance(result, StudyResult):
        name = "training_share" if (result.sweeps["sweep"] == "training_share").any() else "rows"
        return sweep(result, name, table=table, models=models, metric=metric, ax=ax)
    names, curves = choose_models(result, models), result.learning_curves
    if curves is None:
        raise BnlabError("This comparison has no learning curves. Pass learning_curves=True.")
    shown = result.task.metric(metric or result.metric)
    scores = curves.pivot(index="model", columns="rows", values=shown.name).loc[names]
    ends = (f"{shown.name}_{end}" for end in ("low", "high"))
    band = [curves.pivot(index="model", columns="rows", values=e) for e in ends if e in curves]
    return _lines(ax, scores, band, model_styles(result), "rows", shown, shown.label)


@documented
def sweep(
    result: StudyResult,
    name: str,
    *,
    table: str | None = None,
    models: ModelNames = None,
    metric: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each model's score along one of a study's sweeps, with a band for its 95% interval.

    Parameters
    ----------
    result : StudyResult
        A study with that sweep.
    name : {"rows", "training_share", "holes", "noise"}
        The sweep. "holes" is the share of missing values.
    table : str
        The table to show. By default the chart is the mean over all.
    metric : str
        The metric to show. By default it is that of the verdict.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    if not isinstance(result, StudyResult) or not (result.sweeps["sweep"] == name).any():
        raise BnlabError(f"This chart takes a study with a sweep of {name!r}.")
    if table is not None and table not in result.tables.index:
        raise unknown("table in this study", table, result.tables.index)
    shown = result.metrics.get(metric or result.metric) or find_metric(metric or result.metric)
    scores, count = sweep_means(result, name, shown.name, table)
    names = [models] if isinstance(models, str) else list(models or scores.index)
    for model in set(names) - set(scores.index):
        raise unknown("model in this sweep", model, scores.index)
    if scores.empty:
        raise BnlabError(f"No table has every point of the sweep of {name!r}.")
    styles = {model: line_style(place) for place, model in enumerate(result.models)}
    where = f"on {shortened(table)}" if table else f"mean over {counted(count, 'table')}"
    band = sweep_bands(result, name, shown.name, table) or ()
    return _lines(ax, scores.loc[names], band, styles, name, shown, f"{shown.label}, {where}")


@documented
def bias_variance(
    result: pd.DataFrame | Comparison | StudyResult, *, ax: Axes | None = None
) -> Axes:
    """Each model's error rate as a bar of bias and variance.

    Parameters
    ----------
    result : DataFrame, Comparison or StudyResult
        What `bnlab.bias_variance` gave, or a comparison or a study that was asked for it.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    parts = getattr(result, "bias_variance", result)
    if not isinstance(parts, pd.DataFrame) or not {"bias", "variance"} <= set(parts) or parts.empty:
        raise BnlabError("This chart takes what bias_variance gives, or a result that has it.")
    where = ""
    if isinstance(result, StudyResult):
        parts, count = bias_variance_means(result)
        where = f", mean over {counted(count, 'table')}"
    ax, rows = axes_for(ax, bars_inches(parts)), np.arange(len(parts))
    tidy(ax, f"error rate{where}", grid="x")
    bias = ax.barh(rows, parts["bias"], 0.62, color=BLUE)
    hatched: Any = {"color": ORANGE, "hatch": "////", "edgecolor": "white", "linewidth": 0}
    variance = ax.barh(rows, parts["variance"], 0.62, parts["bias"], **hatched)
    totals = (parts["bias"] + parts["variance"]).map("{:.1%}".format)
    ax.bar_label(variance, totals, padding=4, size=9, color=INK)
    ax.margins(x=0.14)
    name_rows(ax, parts_of_error(parts[["bias"]]).index, color=INK)
    as_percentages(ax.xaxis)
    entries = [(bias[0], "bias"), (variance[0], "variance")]
    add_legend(ax, entries, "lower left", ncols=2, bbox_to_anchor=(0, 1), borderaxespad=0)
    return ax


def bars_inches(parts: pd.DataFrame) -> tuple[float, float]:
    return 5.6, 1.0 + 0.32 * len(parts)


@documented
def recovery(result: StudyResult, *, measure: str = "shd", ax: Axes | None = None) -> Axes:
    """How well each structure learner recovers each network of a study.

    Parameters
    ----------
    result : StudyResult
        A study with learners.
    measure : str
        A column of its ``structures``, such as "shd" or "kl".

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    if not isinstance(result, StudyResult) or result.structures.empty:
        raise BnlabError("This chart takes a study with learners.")
    if measure not in MEASURES:
        raise unknown("measure", measure, MEASURES)
    found = result.structures
    scores = found.pivot(index="table", columns="learner", values=measure)
    scores = scores.loc[found["table"].unique(), found["learner"].unique()]
    ax = axes_for(ax, (7.2, 1.3 + 0.3 * len(scores)))
    tidy(ax, MEASURES[measure])
    entries, offsets = [], np.linspace(-0.3, 0.3, scores.shape[1] + 2)[1:-1]
    for place, (name, values) in enumerate(scores.items()):
        marker, colour = MARKERS[place % len(MARKERS)], SERIES[place % len(SERIES)]
        rows = np.arange(len(scores)) + offsets[place]
        (points,) = ax.plot(values, rows, marker, color=colour, clip_on=False)
        entries.append((points, shortened(name)))
    ax.set_xlim(left=0)
    name_rows(ax, scores.index, color=INK)
    add_legend(ax, entries, "upper left", bbox_to_anchor=(1.01, 1))
    return ax


def _lines(
    ax: Axes | None,
    scores: pd.DataFrame,
    band: Sequence[pd.DataFrame],
    styles: Mapping[str, dict[str, Any]],
    varied: str,
    metric: Metric,
    label: str,
) -> Axes:
    """A line for each row of scores, whose columns are a sweep's values, and any band."""
    ax, entries = axes_for(ax, (6.4, 4.2)), []
    for place, (name, curve) in enumerate(scores.iterrows()):
        marker = MARKERS[place % len(MARKERS)]  # So that the lines differ in black and white.
        (line,) = ax.plot(curve.index, curve, marker=marker, markersize=4.5, **styles[name])
        entries.append((line, shortened(name)))
        if band:
            low, high = (end.loc[name, curve.index].astype(float) for end in band)
            ax.fill_between(curve.index, low, high, color=line.get_color(), alpha=0.14, lw=0)
    ticks = list(scores.columns)[:: -(-scores.shape[1] // 9)]
    if varied in ("rows", "training_share") and ticks[0] > 0:
        ax.set_xscale("log")
    ax.set_xticks(ticks, map(SWEEPS[varied].format, ticks))
    ax.xaxis.set_minor_locator(NullLocator())
    if metric.percentage:
        as_percentages(ax.yaxis)
    tidy(ax, SWEEPS[varied].label, label)
    add_legend(ax, entries)
    return ax
