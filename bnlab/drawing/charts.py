"""What every matplotlib chart shares: its axes, its look, and users' text kept as text."""

import io
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager, style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from bnlab.drawing.style import GREY, SLATE, tint
from bnlab.errors import BnlabError
from bnlab.output import replacing
from bnlab.text import shortened
from bnlab.types import FilePath

_UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": None}

# matplotlib's own font has no Chinese, Japanese or Korean, and it looks for no other unasked.
_OTHER_SCRIPTS = (
    "Noto Sans CJK JP",
    "Noto Sans CJK SC",
    "Hiragino Sans",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Malgun Gothic",
)


def axes_for(ax: Axes | None, size: tuple[float, float]) -> Axes:
    """The axes given, or new ones in a figure of this many inches."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def save_figure(figure: Any, path: FilePath) -> None:
    """Write a figure as .svg, .png or .pdf. The same figure always gives the same bytes."""
    kind = Path(path).suffix.lower()[1:]
    if kind not in _UNDATED:
        raise BnlabError(f"Cannot save a chart to {path}: its name must end in .svg, .png or .pdf.")
    settings: Any = {"pdf.fonttype": 42, "svg.hashsalt": "bnlab"}
    with matplotlib.rc_context(settings), replacing(path) as draft:
        figure.savefig(draft, format=kind, dpi=192, metadata=_UNDATED[kind])


def literal() -> dict[str, Any]:
    """Text properties under which a name is neither mathematics nor TeX, in any script."""
    fonts = [*matplotlib.rcParams["font.family"], *_installed_fonts()]
    return {"parse_math": False, "usetex": False, "fontfamily": fonts}


def tidy(ax: Axes, x: str = "", y: str = "", *, grid: Any = "both") -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY, labelcolor=SLATE, labelsize=9, length=3)
    ax.set_axisbelow(True)
    if grid:
        ax.grid(True, axis=grid, color=tint(GREY, 0.25), linewidth=0.7)
    ax.set_xlabel(x, **literal())
    ax.set_ylabel(y, **literal())


def as_percentages(axis: Axis) -> None:
    axis.set_major_formatter(lambda share, _: f"{100 * share:zg}%")


def set_title(ax: Axes, title: str) -> None:
    ax.set_title(title, loc="left", fontsize=11, **literal())


def name_rows(ax: Axes, names: Iterable[object], most: int = 36, **properties: Any) -> None:
    """Label the positions 0, 1, ... from the top down."""
    labels = [shortened(name, most) for name in names]
    ax.set_yticks(range(len(labels)), labels, **literal(), **properties)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)


def add_legend(
    ax: Axes, entries: Sequence[tuple[Artist, str]], place: Any = "best", **options: Any
) -> None:
    # The texts are set afterwards, since matplotlib hides a label that starts with "_".
    handles = [handle for handle, _ in entries]
    legend = ax.legend(
        handles, ["-"] * len(entries), loc=place, fontsize=8.5, edgecolor="none", **options
    )
    for text, (_, words) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=words, **literal())


@cache
def _installed_fonts() -> tuple[str, ...]:
    installed = set(font_manager.get_font_names())
    return tuple(name for name in _OTHER_SCRIPTS if name in installed)


def chart_svg(draw: Callable[[Axes], object], inches: tuple[float, float]) -> str:
    """A chart as SVG, drawn with no window and whatever the user's settings."""
    text = io.StringIO()
    with style.context("default"), matplotlib.rc_context({"svg.hashsalt": "bnlab"}):
        figure = Figure(inches, layout="constrained")
        draw(figure.subplots())
        figure.savefig(text, format="svg", metadata=_UNDATED["svg"])
    return text.getvalue()
