"""ROC, precision-recall, calibration, gain and lift curves of a comparison."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes

from bnlab.classifiers.costs import least_cost
from bnlab.docstrings import documented, documented_like
from bnlab.drawing.charts import add_legend, axes_for, set_title, tidy
from bnlab.drawing.style import GREY, SLATE
from bnlab.errors import BnlabError
from bnlab.experiments.comparison import Comparison
from bnlab.experiments.metrics.predictions import Predictions
from bnlab.experiments.metrics.standard import CALIBRATION_BINS
from bnlab.experiments.report.lines import ModelNames, choose_models, model_styles
from bnlab.experiments.task import find_class
from bnlab.text import shortened
from bnlab.types import Floats

Curve = tuple[Floats, Floats]

_SQUARE = (4.6, 4.6)
_GRID = np.linspace(0, 1, 501)
_FEWEST_IN_A_BIN = 10


@documented
def roc(
    result: Comparison, *, models: ModelNames = None, label: object = None, ax: Axes | None = None
) -> Axes:
    """ROC curves of the out-of-fold predictions, averaged over the repeats.

    Parameters
    ----------
    result : Comparison
        What `compare` gave.
    label : class
        The class to set against the rest. By default it is the comparison's positive class or, with
        none, the mean over the classes.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import bnlab
    >>> result = bnlab.compare("iris", models=["nb", "tan"], folds=3)
    >>> bnlab.plots.roc(result, label="virginica").get_xlabel()
    'false positive rate'
    """
    chosen = _predictions(result, models, label)
    ax = _unit_square(ax, "false positive rate", "true positive rate")
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle=":")
    curves = {name: _mean_curve(each, _roc, _roc_on_grid) for name, each in chosen.items()}
    _draw_scored(ax, result, chosen, curves, "auc", "default")
    set_title(ax, f"ROC: {_subject(result, label, 'mean over the classes')}")
    return ax


@documented_like(roc)
def precision_recall(
    result: Comparison, *, models: ModelNames = None, label: object = None, ax: Axes | None = None
) -> Axes:
    """Precision against recall, of the out-of-fold predictions."""
    chosen = _predictions(result, models, label)
    ax = _unit_square(ax, "recall", "precision")
    curves = {name: _mean_curve(each, _precisions, _steps_on_grid) for name, each in chosen.items()}
    chance = np.mean(
        [_precisions(*counts)[1][-1] for counts in _counts(next(iter(chosen.values())))]
    )
    ax.axhline(float(chance), color=GREY, linewidth=0.8, linestyle=":")
    _draw_scored(ax, result, chosen, curves, "average_precision", "steps-pre")
    set_title(ax, f"Precision and recall: {_subject(result, label, 'mean')}")
    return ax


@documented_like(roc)
def calibration(
    result: Comparison, *, models: ModelNames = None, label: object = None, ax: Axes | None = None
) -> Axes:
    """How often a class turns out right, against the probability that it was given.

    Probabilities fall into ten equal bins, which are merged until each holds ten rows, or a fifth
    of a small table. A point's area follows its rows.

    Parameters
    ----------
    label : class
        By default it is the comparison's positive class or, with none, each row's predicted class.
    """
    chosen, styles = _predictions(result, models, label), model_styles(result)
    ax = _unit_square(ax, "predicted probability", "observed frequency")
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle=":")
    entries = []
    for name, repeats in chosen.items():
        said, observed, shares = _reliability(repeats)
        (line,) = ax.plot(said, observed, **styles[name])
        area = 8 + 130 * shares
        ax.scatter(said, observed, area, line.get_color(), edgecolors="white", lw=0.5, zorder=3)
        entries.append((line, shortened(name)))
    add_legend(ax, entries, "upper left")
    set_title(ax, f"Calibration: {_subject(result, label, 'the predicted class')}")
    return ax


@documented_like(roc)
def cumulative_gain(
    result: Comparison, *, models: ModelNames = None, label: object = None, ax: Axes | None = None
) -> Axes:
    """The share of a class that is found among the rows most likely to be of it."""
    ax = _unit_square(ax, "share of the rows, likeliest first", "share of the class found")
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle=":")
    _draw_plain(ax, result, _gain_curves(result, models, label), "lower right")
    set_title(ax, f"Cumulative gain: {_subject(result, label, 'mean')}")
    return ax


@documented_like(roc)
def lift(
    result: Comparison, *, models: ModelNames = None, label: object = None, ax: Axes | None = None
) -> Axes:
    """How many times commoner a class is among the rows most likely to be of it."""
    ax, taken = axes_for(ax, _SQUARE), np.linspace(0.02, 1, 99)
    tidy(ax, "share of the rows, likeliest first", "lift")
    ax.axhline(1, color=GREY, linewidth=0.8, linestyle=":")
    found = _gain_curves(result, models, label)
    curves = {name: (taken, np.interp(taken, *curve) / taken) for name, curve in found.items()}
    _draw_plain(ax, result, curves, "upper right")
    set_title(ax, f"Lift: {_subject(result, label, 'mean over the classes')}")
    return ax


@documented_like(roc)
def cost_by_threshold(
    result: Comparison, *, models: ModelNames = None, label: object = None, ax: Axes | None = None
) -> Axes:
    """The cost of a row, if a class is predicted wherever its probability reaches a threshold.

    Other rows get the cheapest of the other classes. With two classes, the dotted line is the
    threshold of least expected cost, at which a well calibrated model's curve is lowest. Without
    costs, an error costs 1.

    Parameters
    ----------
    label : class
        By default it is the positive class, or else the costliest to miss.
    """
    names, task = _with_probabilities(result, models), result.task
    costs = 1 - np.eye(len(task.classes)) if task.costs is None else task.costs
    position = _position(result, label)
    position = int(costs.max(axis=1).argmax()) if position is None else position
    ax, name = axes_for(ax, _SQUARE), shortened(task.classes[position], 20)
    tidy(ax, f"predict {name} where its probability is at least", "cost of a row")
    present = np.unique(task.truth).tolist()
    if len(present) == 2 and position in present:
        other = sum(present) - position
        false_alarm = costs[other, position] - costs[other, other]
        miss = costs[position, other] - costs[position, position]
        if min(false_alarm, miss) >= 0 and false_alarm + miss > 0:
            ax.axvline(false_alarm / (false_alarm + miss), color=SLATE, lw=0.8, ls=":")
    curves = {}
    for model in names:
        repeats = result.evaluations[model].predictions
        curves[model] = _GRID, np.mean([_costs(said, costs, position) for said in repeats], axis=0)
    _draw_plain(ax, result, curves, "best")
    set_title(ax, "Cost against the threshold")
    return ax


def _with_probabilities(result: Comparison, models: ModelNames) -> list[str]:
    names = [n for n in choose_models(result, models) if result.evaluations[n].has_probabilities]
    if not names:
        raise BnlabError("This chart needs a model that gives probabilities.")
    return names


def _position(result: Comparison, label: object) -> int | None:
    if label is None:
        return result.task.positive
    task = result.task
    return find_class(
        "class", label, task.classes, np.bincount(task.truth, minlength=len(task.classes))
    )


def _subject(result: Comparison, label: object, otherwise: str) -> str:
    position = _position(result, label)
    return otherwise if position is None else shortened(result.task.classes[position], 20)


def _predictions(
    result: Comparison, models: ModelNames, label: object
) -> dict[str, list[Predictions]]:
    names, positive = _with_probabilities(result, models), _position(result, label)
    if not replace(result.evaluations[names[0]].predictions[0], positive=positive).ranked_classes:
        raise BnlabError("This chart needs tested rows both in the class and outside it.")
    return {
        name: [replace(each, positive=positive) for each in result.evaluations[name].predictions]
        for name in names
    }


def _unit_square(ax: Axes | None, x: str, y: str) -> Axes:
    ax = axes_for(ax, _SQUARE)
    tidy(ax, x, y)
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), aspect="equal")
    return ax


def _draw_scored(
    ax: Axes,
    result: Comparison,
    chosen: dict[str, list[Predictions]],
    curves: dict[str, Curve],
    metric: str,
    drawstyle: str,
) -> None:
    styles, entries = model_styles(result), []
    for name, curve in curves.items():
        (line,) = ax.plot(*curve, drawstyle=drawstyle, **styles[name])
        score = result.evaluations[name].about(chosen[name][0].positive).score(metric)
        entries.append((line, f"{shortened(name)} ({score:.3f})"))
    add_legend(ax, entries, "lower right" if metric == "auc" else "lower left")


def _draw_plain(ax: Axes, result: Comparison, curves: dict[str, Curve], place: str) -> None:
    styles = model_styles(result)
    lines = {name: ax.plot(*curve, **styles[name])[0] for name, curve in curves.items()}
    add_legend(ax, [(line, shortened(name)) for name, line in lines.items()], place)


def _gain_curves(result: Comparison, models: ModelNames, label: object) -> dict[str, Curve]:
    def gain(hits: Floats, false_alarms: Floats) -> Curve:
        return (hits + false_alarms) / (hits + false_alarms)[-1], hits / hits[-1]

    chosen = _predictions(result, models, label)
    return {name: _mean_curve(each, gain, _roc_on_grid) for name, each in chosen.items()}


def _costs(said: Predictions, costs: Floats, position: int) -> Floats:
    """The mean cost at each threshold of the grid."""
    others = np.delete(costs, position, axis=1)
    otherwise = others[said.truth, least_cost(said.probabilities, others)]
    extra = said.weights * (costs[said.truth, position] - otherwise)
    passed = _GRID.searchsorted(said.probabilities[:, position], side="right") - 1
    from_each = np.bincount(passed, extra, len(_GRID))[::-1].cumsum()[::-1]
    return np.asarray(said.mean(otherwise) + from_each / said.weights.sum())


def _counts(repeats: Sequence[Predictions]) -> Iterable[Curve]:
    for each in repeats:
        for label in each.ranked_classes:
            yield each.hits_and_false_alarms(label)


def _mean_curve(
    repeats: Sequence[Predictions],
    trace: Callable[[Floats, Floats], Curve],
    on_grid: Callable[[Floats, Floats], Floats],
) -> Curve:
    """The curve itself if there is just one, and otherwise the mean height at each point."""
    curves = (trace(*counts) for counts in _counts(repeats))
    if len(repeats) == 1 and repeats[0].positive is not None:
        return next(curves)
    heights = np.mean([on_grid(*curve) for curve in curves], axis=0)
    return np.append(0.0, _GRID), np.append(heights[0] if trace is _precisions else 0.0, heights)


def _roc(hits: Floats, false_alarms: Floats) -> Curve:
    return false_alarms / false_alarms[-1], hits / hits[-1]


def _roc_on_grid(x: Floats, y: Floats) -> Floats:
    return np.interp(_GRID, x, y)


def _precisions(hits: Floats, false_alarms: Floats) -> Curve:
    passed = hits + false_alarms > 0
    precision = hits[passed] / (hits + false_alarms)[passed]
    return np.append(0.0, hits[passed] / hits[-1]), np.append(precision[0], precision)


def _steps_on_grid(x: Floats, y: Floats) -> Floats:
    return y[np.searchsorted(x, _GRID)]


def _reliability(repeats: Sequence[Predictions]) -> tuple[Floats, Floats, Floats]:
    """For each bin: the mean probability, how often it came true, and its share of the rows."""
    sums = np.sum([each.reliability(CALIBRATION_BINS)[:4] for each in repeats], axis=0)
    enough = len(repeats) * min(_FEWEST_IN_A_BIN, len(repeats[0].truth) / 5)
    merged = [np.zeros(4)]
    for place, column in enumerate(sums.T):
        if merged[-1][0] >= enough and sums[0, place:].sum() >= enough:
            merged.append(np.zeros(4))
        merged[-1] += column
    _, weights, said, came_true = np.transpose(merged)
    return said / weights, came_true / weights, weights / weights.sum()
