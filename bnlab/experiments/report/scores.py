"""Charts of scores on one table: with their intervals, and by class."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bnlab.docstrings import documented
from bnlab.drawing.charts import as_percentages, axes_for, name_rows, set_title, tidy
from bnlab.drawing.heat_maps import BLUES, heat_map, heat_map_inches, write_cells
from bnlab.drawing.style import INK, SLATE
from bnlab.experiments.comparison import Comparison
from bnlab.experiments.report.lines import ModelNames, choose_models, model_styles
from bnlab.text import shortened

MAX_NUMBERED_CLASSES = 30


@documented
def intervals(
    result: Comparison,
    *,
    models: ModelNames = None,
    metric: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each model's score with its 95% interval. The dotted line is the baseline's score.

    Parameters
    ----------
    result : Comparison
        What `compare` gave.
    metric : str
        The metric to show. By default it is that of the verdict.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    names, styles = choose_models(result, models), model_styles(result)
    key = metric or result.metric
    shown = result.task.metric(key)
    ax = axes_for(ax, (6.4, 0.8 + 0.32 * len(names)))
    tidy(ax, f"{shown.label}, with its 95% interval", grid="x")
    ax.axvline(result.evaluations[result.baseline].score(key), color=SLATE, lw=0.8, ls=":")
    for row, name in enumerate(names):
        evaluation, colour = result.evaluations[name], styles[name]["color"]
        score = evaluation.score(key)
        ax.plot(evaluation.interval(key), [row, row], color=colour, lw=2, solid_capstyle="round")
        ax.plot(score, row, "o", color=colour, markersize=7, markeredgecolor="white")
        beside = ax.get_yaxis_transform()
        ax.text(1.02, row, shown.format(score), transform=beside, va="center", size=9)
    name_rows(ax, names, color=INK)
    ax.spines["left"].set_visible(False)
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    if shown.percentage:
        as_percentages(ax.xaxis)
    return ax


@documented
def confusion(result: Comparison, model: str | None = None, *, ax: Axes | None = None) -> Axes:
    """The confusion matrix of a model, shaded by share of the true class.

    Parameters
    ----------
    result : Comparison
        What `compare` gave.
    model : str
        By default it is the best.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    choose_models(result, model)
    name = result.best if model is None else model
    table = result.confusion(name)
    counts = table.to_numpy()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    side = heat_map_inches(table.index)
    ax = axes_for(ax, (side, side))
    heat_map(ax, shares, table.index, BLUES, 1)

    def count(row: int, column: int) -> str:
        value = counts[row, column]
        if value == 0 and len(counts) > 4:
            return ""
        return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"

    if len(counts) <= MAX_NUMBERED_CLASSES:
        write_cells(ax, shares, count)
    ax.set_xlabel("predicted", color=SLATE, size=9)
    ax.set_ylabel("true", color=SLATE, size=9)
    set_title(ax, shortened(name))
    return ax
