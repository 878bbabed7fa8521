"""The charts. Each takes matplotlib axes as ``ax``, or makes its own, and returns them."""

from matplotlib.axes import Axes

from bnlab.docstrings import documented
from bnlab.drawing.charts import save_figure
from bnlab.drawing.heat_maps import dependence
from bnlab.drawing.tornado import tornado
from bnlab.drawing.waterfall import weight_of_evidence
from bnlab.experiments.report.curves import (
    calibration,
    cost_by_threshold,
    cumulative_gain,
    lift,
    precision_recall,
    roc,
)
from bnlab.experiments.report.ranks import critical_difference, gains, scatter
from bnlab.experiments.report.scores import confusion, intervals
from bnlab.experiments.report.trends import bias_variance, learning_curves, recovery, sweep
from bnlab.types import FilePath

__all__ = [
    "bias_variance",
    "calibration",
    "confusion",
    "cost_by_threshold",
    "critical_difference",
    "cumulative_gain",
    "dependence",
    "gains",
    "intervals",
    "learning_curves",
    "lift",
    "precision_recall",
    "recovery",
    "roc",
    "save",
    "scatter",
    "sweep",
    "tornado",
    "weight_of_evidence",
]


@documented
def save(ax: Axes, path: FilePath) -> None:
    """Write the figure that holds a chart, with fonts that journals take.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        What a chart function gave.
    path : str or path-like
        The file, ending in .pdf, .svg or .png.
    """
    save_figure(ax.figure, path)
