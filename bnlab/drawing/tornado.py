"""The parameters on which an answer hangs."""

import pandas as pd
from matplotlib.axes import Axes

from bnlab.docstrings import documented
from bnlab.drawing.charts import add_legend, axes_for, name_rows, set_title, tidy
from bnlab.drawing.style import BLUE, INK, ORANGE, SLATE
from bnlab.errors import BnlabError

_COLUMNS = {"node", "parents", "parameter", "low", "high"}


@documented
def tornado(sensitivity: pd.DataFrame, *, most: int = 12, ax: Axes | None = None) -> Axes:
    """How far a posterior swings as each parameter is lowered and raised.

    Parameters
    ----------
    sensitivity : DataFrame
        What `Network.sensitivity` gave.
    most : int
        How many parameters to show, the weightiest first.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    if not (isinstance(sensitivity, pd.DataFrame) and _COLUMNS.issubset(sensitivity.columns)):
        raise BnlabError("This chart takes what network.sensitivity(node, state) returns.")
    if not isinstance(most, int) or most < 1:
        raise BnlabError(f"most is a number of bars, 1 or more, not {most!r}.")
    swings = sensitivity.assign(swing=(sensitivity["high"] - sensitivity["low"]).abs())
    # The two states of a row give mirror images, so the first stands for both.
    by_row = swings.groupby([swings["node"], swings["parents"].map(str)], sort=False)["swing"]
    swings = swings[(by_row.transform("size") != 2) | (by_row.cumcount() == 0)]
    shown = swings[swings["swing"] > 1e-12].nlargest(most, "swing")
    if shown.empty:
        raise BnlabError("No parameter moves this posterior, so there is nothing to plot.")
    about, rows = sensitivity.attrs, range(len(shown))
    now = about["posterior"]
    ax = axes_for(ax, (7.5, 1.6 + 0.3 * len(shown)))
    tidy(ax, f"P({about['target']}={about['state']}) given the evidence", grid="x")
    ax.use_sticky_edges = False
    lowered = ax.barh(rows, shown["low"] - now, 0.62, now, color=ORANGE, hatch="////", ec="w", lw=0)
    raised = ax.barh(rows, shown["high"] - now, 0.62, now, color=BLUE)
    ax.axvline(now, color=SLATE, linewidth=0.8)
    name_rows(ax, shown["parameter"], 64, color=INK)
    ax.spines["left"].set_visible(False)
    key = [(lowered[0], "lowered"), (raised[0], "raised")]
    add_legend(ax, key, "lower right", ncols=2, bbox_to_anchor=(1, 1), borderaxespad=0)
    set_title(ax, f"Each parameter moved by {about['spread']:g}")
    return ax
