"""One prediction as a sum of weights of evidence."""

import math
from itertools import product

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bnlab.classifiers.explaining.explanation import Explanation
from bnlab.docstrings import documented
from bnlab.drawing.charts import axes_for, chart_svg, name_rows, set_title, tidy
from bnlab.drawing.style import BLUE, GREY, INK, NAVY, ORANGE, SLATE
from bnlab.errors import BnlabError
from bnlab.text import shortened

Step = tuple[str, float]

_USUAL_BARS = 12


@documented
def weight_of_evidence(
    explanation: Explanation,
    *,
    label: object = None,
    against: object = None,
    most: int = _USUAL_BARS,
    ax: Axes | None = None,
) -> Axes:
    """How the prior and each attribute add up to the log-odds of one class against another.

    A text is split into its words. A bar that runs off the chart is a zero that rules a class out.

    Parameters
    ----------
    explanation : Explanation
        What ``model.explain(row)`` gave.
    label : class
        By default it is the prediction.
    against : class
        By default it is the runner-up.
    most : int
        How many attributes get a bar of their own. The others share one.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    if not isinstance(explanation, Explanation):
        raise BnlabError("This chart takes what model.explain(row) returns.")
    if not isinstance(most, int) or most < 1:
        raise BnlabError(f"most is a number of bars, 1 or more, not {most!r}.")
    weights = explanation.weights_of_evidence(label, against)
    steps = _steps(explanation, weights, most)
    names, sizes = [name for name, _ in steps], np.array([size for _, size in steps])
    if math.inf in sizes and -math.inf in sizes:
        raise BnlabError(f"Both classes of {weights.name} are ruled out, so they have no odds.")
    total = sizes.sum()
    far = 1.3 * max(np.abs(sizes[np.isfinite(sizes)]).sum(), 1)
    ends = np.cumsum(np.nan_to_num(sizes, posinf=far, neginf=-far))
    starts = np.append(0.0, ends[:-1])
    ax = axes_for(ax, _inches(steps))
    tidy(ax, "log-odds (nats)", grid="x")
    colours = [GREY, *(BLUE if size > 0 else ORANGE for size in sizes[1:]), NAVY]
    bars = zip([*starts, 0], [*ends, ends[-1]], [*sizes, total], colours, strict=True)
    for row, (start, end, size, colour) in enumerate(bars):
        endless = math.isinf(size)
        ax.barh(row, end - start, 0.62, start, color=colour, hatch="//" * endless, ec="white", lw=0)
        if endless:
            ax.plot(end, row, ">" if size > 0 else "<", color=colour, markersize=13)
        words = f"{size:+z.2f}".replace("inf", "∞").replace("-", "−")
        offset = (4 + 8 * endless, 0)
        ax.annotate(
            words, (max(start, end), row), offset, "data", "offset points", size=9, va="center"
        )
    rows = np.arange(len(steps))
    ax.vlines(ends, rows + 0.31, rows + 0.69, color=SLATE, linewidth=0.7)
    ax.axvline(0, color=SLATE, linewidth=0.8)
    low, high = min(ends.min(), 0), max(ends.max(), 0)
    span = max(high - low, 0.1)
    ax.set_xlim(low - 0.04 * span, high + 0.16 * span)
    name_rows(ax, [*names, "total"], 48, color=INK)
    ax.get_yticklabels()[-1].set_fontweight("bold")
    ax.spines["left"].set_visible(False)
    set_title(ax, f"{shortened(weights.name, 44)}: {_odds(total)}")
    return ax


def waterfall_svg(explanation: Explanation) -> str | None:
    """For a notebook. There is none if the two likeliest classes have no odds."""
    steps = _steps(explanation, explanation.weights_of_evidence(), _USUAL_BARS)
    try:
        return chart_svg(lambda ax: weight_of_evidence(explanation, ax=ax), _inches(steps))
    except BnlabError:
        return None


def _inches(steps: list[Step]) -> tuple[float, float]:
    return 7, 1.2 + 0.3 * (len(steps) + 1)


def _steps(explanation: Explanation, weights: pd.Series, most: int) -> list[Step]:
    prior, *sizes = weights.tolist()
    words, steps, in_texts = _word_weights(explanation, str(weights.name)), [], []
    for (name, value), size in zip(explanation.values.items(), sizes, strict=True):
        if len(words) and str(value).endswith(" known words") and math.isfinite(size):
            in_texts.append(size)
        else:
            value = f"{value:.6g}" if isinstance(value, float) else value
            steps.append((f"{name} is missing" if value is None else f"{name} = {value}", size))
    if in_texts:
        steps += [(f"“{word}”", size) for word, size in words.items()]
        if abs(rest := sum(in_texts) - words.sum()) > 1e-9:
            steps.append(("the words that are absent", rest))
    steps.sort(key=lambda step: -abs(step[1]))
    if len(steps) > most + 1:
        others = steps[most:]
        steps[most:] = [(f"{len(others):,} others", sum(size for _, size in others))]
    return [("prior", prior), *steps]


def _word_weights(explanation: Explanation, contest: str) -> pd.Series:
    words = explanation.words
    for ours, theirs in product(() if words is None else words.columns, repeat=2):
        if words is not None and contest == f"{ours} against {theirs}":
            return (words[ours] - words[theirs]).loc[np.isfinite]
    return pd.Series([], dtype=float)


def _odds(log_odds: float) -> str:
    if math.isinf(log_odds):
        return "certain" if log_odds > 0 else "ruled out"
    size = abs(log_odds)
    if size > math.log(1e6):
        power, fraction = divmod(size / math.log(10), 1)
        ratio = f"{10**fraction:.1f}e{power:.0f}"
    else:
        ratio = f"{math.exp(size):,.{0 if size > math.log(100) else 1}f}"
    return f"odds of {ratio} to 1" if log_odds >= 0 else f"odds of 1 to {ratio}"
