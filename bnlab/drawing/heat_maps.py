"""Square tables as heat maps."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.image import AxesImage

from bnlab.docstrings import documented
from bnlab.drawing.charts import axes_for, literal, name_rows
from bnlab.drawing.style import BLUE, GREY, INK, NAVY, ORANGE, SLATE, tint
from bnlab.errors import BnlabError
from bnlab.text import shortened

MAX_ATTRIBUTES = 40
_LONGEST_NAME = 34

BLUES = LinearSegmentedColormap.from_list("blues", ["#f7fafc", tint(BLUE, 0.45), BLUE, NAVY])
_ORANGES = LinearSegmentedColormap.from_list(
    "oranges", ["#fffcf7", "#fbd9a5", "#f09a4a", ORANGE, "#6e2600"]
).with_extremes(bad=tint(GREY, 0.3))


@documented
def dependence(matrix: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """A heat map of the dependence between attributes given the class.

    Attributes that depend on each other are put together. Of a wide table, the 40 with the
    strongest dependence are shown.

    Parameters
    ----------
    matrix : DataFrame
        What `conditional_dependence` gave.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    if not isinstance(matrix, pd.DataFrame) or list(matrix.index) != list(matrix.columns):
        raise BnlabError("Pass the square table that conditional_dependence(X, y) returns.")
    if len(matrix) < 2:
        raise BnlabError("Dependence is between attributes, so it takes at least two.")
    values = np.nan_to_num(matrix.to_numpy(float)).clip(0)
    np.fill_diagonal(values, 0)
    kept = np.sort(np.argsort(-values.max(axis=1), kind="stable")[:MAX_ATTRIBUTES])
    kept = kept[_clustered(values[np.ix_(kept, kept)])]
    values = values[np.ix_(kept, kept)]
    strongest = max(values.max(), 0.01)
    np.fill_diagonal(values, np.nan)
    side = heat_map_inches(matrix.index[kept])
    ax = axes_for(ax, (side + 0.8, side))
    image = heat_map(ax, values, matrix.index[kept], _ORANGES, strongest)
    if len(kept) <= 10:
        write_cells(ax, values / strongest, lambda row, column: f"{values[row, column]:.2f}")
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0.2, 0.03, 0.6)))
    bar.set_label("dependence given the class (nats)", fontsize=9)
    bar.ax.tick_params(color=GREY, labelcolor=SLATE, labelsize=8, length=2)
    bar.ax.set_frame_on(False)
    return ax


def heat_map_inches(names: pd.Index) -> float:
    longest = max(len(shortened(name, _LONGEST_NAME)) for name in names)
    return min(1.9 + 0.2 * len(names), 3.4 + 0.085 * len(names), 9) + 0.06 * longest


def heat_map(ax: Axes, values: Any, names: pd.Index, colours: Any, most: float) -> AxesImage:
    image = ax.imshow(values, cmap=colours, vmin=0, vmax=most, interpolation="none")
    size = 9 if len(names) <= 12 else 8 if len(names) <= 25 else max(3, min(7, 300 / len(names)))
    labels = [shortened(name, _LONGEST_NAME) for name in names]
    upright = len(labels) * max(map(len, labels)) > 26
    slant: dict[str, Any] = {"rotation": 90 if len(names) > 25 else 50, "rotation_mode": "anchor"}
    slant |= {"ha": "right", "va": "center"}
    ax.set_xticks(range(len(names)), labels, **literal(), **(slant if upright else {}))
    name_rows(ax, names, _LONGEST_NAME)
    ax.tick_params(length=0, labelsize=size, labelcolor=INK, pad=5)
    ax.spines[:].set_visible(False)
    ax.grid(False)
    edges, ends = np.arange(len(names) + 1) - 0.5, (-0.5, len(names) - 0.5)
    for draw_lines in (ax.hlines, ax.vlines):
        draw_lines(edges, *ends, color="white", linewidth=min(1.5, 20 / len(names)))
    return image


def write_cells(ax: Axes, darkness: Any, words: Callable[[int, int], str]) -> None:
    size = 10 if len(darkness) <= 4 else 8.5 if len(darkness) <= 10 else 6.5
    for row, column in np.argwhere(~np.isnan(darkness)).tolist():
        if text := words(row, column):
            colour = "white" if darkness[row, column] > 0.55 else INK
            ax.text(
                column, row, text, ha="center", va="center", size=size, c=colour, in_layout=False
            )


def _clustered(values: Any) -> Any:
    from scipy.cluster import hierarchy

    distances = values.max() - values[np.triu_indices(len(values), 1)]
    return hierarchy.leaves_list(hierarchy.linkage(distances, "average", optimal_ordering=True))
