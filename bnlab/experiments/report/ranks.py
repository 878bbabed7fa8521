"""Charts of scores over many tables, from a study or from any frame."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bnlab.docstrings import documented
from bnlab.drawing.charts import add_legend, as_percentages, axes_for, literal, name_rows, tidy
from bnlab.drawing.style import BLUE, GREY, INK, ORANGE, SERIES, SLATE
from bnlab.errors import BnlabError, unknown
from bnlab.experiments.metrics.standard import find_metric
from bnlab.experiments.significance.ranking import Ranking, rank_models
from bnlab.experiments.study.result import TRUE_NETWORK, StudyResult
from bnlab.text import shortened

MARKERS = "osD^vPX"
SCATTER_INCHES = (4.8, 4.8)

Ranked: TypeAlias = StudyResult | Ranking | pd.DataFrame


@documented
def critical_difference(
    result: Ranked, *, higher_is_better: bool = True, ax: Axes | None = None
) -> Axes:
    """Demšar's diagram: mean ranks, with a bar joining models that do not differ significantly.

    Parameters
    ----------
    result : StudyResult, Ranking or DataFrame
        A study, what `rank_models` gave, or scores with a row for each table and a column for each
        model.
    higher_is_better : bool
        How a DataFrame is ranked.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    ranking = _ranking(result, higher_is_better)
    ranks, critical = ranking.mean_ranks, ranking.critical_difference
    count, on_left = len(ranks), (len(ranks) + 1) // 2
    first_row = 0.9 + 0.36 * len(ranking.groups)
    ax = axes_for(ax, (7.2, ranking_inches(ranking)))
    last = max(count, 1 + critical)
    reach = 0.04 * (last - 1)
    ax.set(xlim=(1 - reach, last + reach), ylim=(first_row + on_left - 0.5, -2.3))
    ax.set_axis_off()
    ax.plot([1, count], [0, 0], color=INK, lw=1)
    for rank in range(1, count + 1, -(-count // 12)):
        ax.plot([rank, rank], [0, -0.22], color=INK, lw=1)
        ax.text(rank, -0.35, str(rank), ha="center", va="bottom", size=9, color=INK)
    ax.plot([1, 1 + critical], [-1.45, -1.45], color=SLATE, lw=1, marker="|")
    ax.text(1, -1.65, f"critical difference {critical:.2f}", va="bottom", size=9, color=SLATE)
    for place, (name, rank) in enumerate(ranks.items()):
        left = place < on_left
        row, edge = (place, 1 - reach) if left else (count - 1 - place, count + reach)
        best, depth = rank == ranks.iloc[0], first_row + row
        ax.plot([rank, rank, edge], [0, depth, depth], color=BLUE if best else GREY, lw=1.1)
        ax.plot(rank, 0, "o", color=BLUE if best else SLATE, markersize=4.5)
        label = shortened(name, 36)
        ax.annotate(
            f"{label} ({rank:.2f})",
            (edge, depth),
            (-4 if left else 4, 0),
            textcoords="offset points",
            annotation_clip=False,
            ha="right" if left else "left",
            va="center",
            size=9.5,
            color=BLUE if best else INK,
            **literal(),
        )
    for level, group in enumerate(ranking.groups):
        span = ranks[list(group)].to_numpy()[[0, -1]] + np.array([-0.3, 0.3]) * reach
        ax.plot(span, [0.5 + 0.36 * level] * 2, color=ORANGE, lw=3.2, solid_capstyle="round")
    return ax


def ranking_inches(ranking: Ranking) -> float:
    return 0.9 + 0.1 * len(ranking.groups) + 0.27 * ((len(ranking.mean_ranks) + 1) // 2)


@documented
def gains(
    result: Ranked,
    *,
    baseline: str | None = None,
    higher_is_better: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Each model's difference from the baseline on each table.

    The band is the region of practical equivalence. Tables are sorted by their best gain.

    Parameters
    ----------
    result : StudyResult, Ranking or DataFrame
        A study, what `rank_models` gave, or scores with a row for each table and a column for each
        model.
    higher_is_better : bool
        How a DataFrame is ranked.
    baseline : str
        By default it is the study's, or else the first model.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    if isinstance(result, StudyResult):
        scores, metric, rope = result.scores(), result.metrics[result.metric], result.rope
        sign, scale, unit = metric.sign, 100 if metric.percentage else 1, f", in {metric.unit}"
        baseline = baseline or result.baseline
    else:
        ranking = _ranking(result, higher_is_better)
        scores, rope, baseline = ranking.scores, ranking.rope, baseline or ranking.scores.columns[0]
        sign, scale, unit = 1 if ranking.higher_is_better else -1, 1, ""
    if baseline not in scores:
        raise unknown("baseline", baseline, scores)
    if (table := differences(scores, baseline)).empty:
        raise BnlabError("This chart takes a study in which the baseline and another model ran.")
    table = table.loc[(table * sign).max(axis=1).sort_values(ascending=False).index]
    ax = axes_for(ax, (7.5, gains_inches(scores)))
    tidy(ax, f"difference from {shortened(baseline)}{unit}")
    ax.axvspan(-scale * rope, scale * rope, color=GREY, alpha=0.18, linewidth=0)
    ax.axvline(0, color=SLATE, linewidth=0.8)
    entries, offsets = [], np.linspace(-0.25, 0.25, table.shape[1] + 2)[1:-1]
    for place, name in enumerate(table):
        own = scores.columns.get_loc(name)  # So that a model looks the same in every chart.
        style: dict[str, Any] = {"color": SERIES[own % len(SERIES)], "markersize": 6.5}
        style |= {"marker": MARKERS[own % len(MARKERS)], "mec": "white", "mew": 0.5}
        if name == TRUE_NETWORK:
            style = {"color": INK, "marker": "|", "markersize": 13, "mew": 1.8}
        rows = np.arange(len(table)) + offsets[place] * (name != TRUE_NETWORK)
        (points,) = ax.plot(scale * table[name], rows, linestyle="none", **style)
        entries.append((points, shortened(name)))
    name_rows(ax, table.index, color=INK)
    ax.spines["left"].set_visible(False)
    add_legend(ax, entries, "upper left", bbox_to_anchor=(1.01, 1))
    return ax


@documented
def scatter(
    result: StudyResult | pd.DataFrame,
    x: str,
    y: str,
    *,
    metric: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """One model's error against another's, with a point for each table.

    For a study, a bar is one standard error to each side, and a point is filled and named if the
    difference on that table is more than noise.

    Parameters
    ----------
    result : StudyResult or DataFrame
        A study, or scores with a row for each table and a column for each model.
    x : str
        The model along the bottom.
    y : str
        The model up the side.
    metric : str
        By default it is that of the study, with the error rate in place of accuracy.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    shown = None
    if isinstance(result, StudyResult):
        name = metric or ("error_rate" if result.metric == "accuracy" else result.metric)
        shown = result.metrics.get(name) or find_metric(name)
        scores, errors = result.scores(name), result.standard_errors(name)
    elif isinstance(result, pd.DataFrame):
        scores, errors = result, result * np.nan
    else:
        raise BnlabError("This chart takes a study, or a DataFrame of scores.")
    for model in (model for model in (x, y) if model not in scores):
        raise unknown("model", model, scores)
    if x == y or (scores := scores[[x, y]].dropna()).empty:
        raise BnlabError("This chart takes two models that have scores on the same tables.")
    errors, is_clear = errors.loc[scores.index].fillna(0), np.ones(len(scores), bool)
    if isinstance(result, StudyResult) and errors[x].any() and {x, y} <= result.models.keys():
        base, other = (y, x) if y == result.baseline else (x, y)
        outcomes = result.tests(name, against=base)["outcome"].xs(other, level="model")
        is_clear = outcomes.reindex(scores.index).isin(["better", "worse"]).to_numpy()
    ax = axes_for(ax, SCATTER_INCHES)
    tidy(ax, *(f"{shortened(model)}{f', {shown.label}' if shown else ''}" for model in (x, y)))
    ax.errorbar(scores[x], scores[y], errors[y], errors[x], "none", ecolor=GREY, elinewidth=0.8)
    faces = [BLUE if clear else "white" for clear in is_clear]
    ax.scatter(scores[x], scores[y], 30, faces, edgecolors=BLUE, zorder=3)
    ends = (min(ax.get_xlim() + ax.get_ylim()), max(ax.get_xlim() + ax.get_ylim()))
    ax.axline((ends[0], ends[0]), slope=1, color=SLATE, linewidth=0.8)
    ax.set(xlim=ends, ylim=ends, aspect="equal")
    _name_points(ax, scores[is_clear], ends[1] - ends[0])
    if shown:
        above, below = (y, x) if shown.higher_is_better else (x, y)
        for model, (across, up), ha, va in (
            (above, (0.03, 0.97), "left", "top"),
            (below, (0.97, 0.03), "right", "bottom"),
        ):
            words = f"{shortened(model, 24)} is better"
            ax.text(
                across,
                up,
                words,
                transform=ax.transAxes,
                ha=ha,
                va=va,
                size=9,
                color=SLATE,
                **literal(),
            )
    for axis in (ax.xaxis, ax.yaxis) if shown and shown.percentage else ():
        as_percentages(axis)
    return ax


def _name_points(ax: Axes, points: pd.DataFrame, span: float) -> None:
    """Those farthest from the diagonal come first, and a name that would touch one is left out."""
    named, (x, y) = np.empty((0, 2)), points.to_numpy(float).T
    for place in np.argsort(-np.abs(x - y), kind="stable"):
        # A name goes away from the diagonal, unless it would run into the axis there.
        has_room = x[place] - ax.get_xlim()[0] > span / 4
        at, side = np.array([x[place], y[place]]), -1 if x[place] < y[place] and has_room else 1
        if (np.abs(named - at) < [span / 4, span / 20]).all(axis=1).any():
            continue
        named = np.vstack([named, at])
        style: Any = {"ha": "left" if side > 0 else "right", "va": "top" if side > 0 else "bottom"}
        label, offset = shortened(points.index[place], 20), (3 * side, -3 * side)
        ax.annotate(label, tuple(at), offset, "data", "offset points", size=8, **style, **literal())


def gains_inches(scores: pd.DataFrame) -> float:
    return 0.9 + max(0.27 * len(scores), 0.22 * scores.shape[1])


def differences(scores: pd.DataFrame, baseline: str) -> pd.DataFrame:
    table = scores.drop(columns=baseline).sub(scores[baseline], axis=0)
    return table.dropna(how="all").dropna(how="all", axis=1)


def _ranking(result: Ranked, higher_is_better: bool) -> Ranking:
    if isinstance(result, Mapping) or hasattr(result, "columns"):
        return rank_models(result, higher_is_better=higher_is_better)
    ranking = result.ranking if isinstance(result, StudyResult) else result
    if not isinstance(ranking, Ranking):
        raise BnlabError("This chart takes a study, or scores, of two or more tables and models.")
    return ranking
