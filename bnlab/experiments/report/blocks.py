"""Building blocks of a self-contained HTML page: charts, tables and the templates."""

import io
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import matplotlib
import pandas as pd
from markupsafe import Markup, escape
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bnlab import notebook
from bnlab.drawing.charts import chart_svg, save_figure
from bnlab.errors import BnlabWarning, unknown
from bnlab.experiments.text_tables import TextTable
from bnlab.output import OutputFolder, write_text
from bnlab.text import visible
from bnlab.types import FilePath

_NUMBER = re.compile(r"[-+<>]?\s?[\d.,–]+(e[-+]?\d+)?%?( (to|±|/) .*| [WL])?|-|failed|")


@dataclass(frozen=True)
class Picture:
    """An ``<svg>`` element and its width in points, at which its text is of a normal size."""

    svg: Markup
    width: float

    @classmethod
    def of(cls, svg: str) -> "Picture":
        found = re.search(r'<svg [^>]*?width="([\d.]+)pt"', svg)
        assert found is not None
        return cls(Markup(svg[found.start() :]), float(found[1]))


@dataclass(frozen=True)
class HtmlCell:
    text: str
    below: str = ""
    strong: bool = False


@dataclass(frozen=True)
class HtmlTable:
    """The first ``n_labels`` cells of a row name it. ``numeric`` says which columns align right."""

    caption: str
    header: list[str]
    rows: list[list[HtmlCell]]
    n_labels: int
    numeric: list[bool]
    footnote: str = ""

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame,
        caption: str = "",
        *,
        strong: Collection[tuple[Any, Any]] = (),
        below: Mapping[tuple[Any, Any], str] | None = None,
        whole: tuple[int, int] | None = None,
    ) -> "HtmlTable":
        """``strong`` and ``below`` are keyed by (row, column). ``whole`` is the uncut shape."""
        n_labels, rows = frame.index.nlevels, []
        for label, values in zip(frame.index, frame.to_numpy(object), strict=True):
            cells = [HtmlCell(str(part)) for part in (label if n_labels > 1 else [label])]
            for column, value in zip(frame.columns, values, strict=True):
                note = (below or {}).get((label, column), "")
                cells.append(HtmlCell(str(value), note, (label, column) in strong))
            rows.append(cells)
        header = [*(name or "" for name in frame.index.names), *frame.columns]
        numeric = [
            place >= n_labels and all(_NUMBER.fullmatch(row[place].text) for row in rows)
            for place in range(len(header))
        ]
        sizes = zip(frame.shape, whole or frame.shape, ("rows", "columns"), strict=True)
        parts = [
            f"the first {part:,} of {full:,} {what}" for part, full, what in sizes if part < full
        ]
        footnote = f"These are {' and '.join(parts)}." if parts else ""
        return cls(caption, [str(name) for name in header], rows, n_labels, numeric, footnote)


def html_table(table: TextTable | None) -> HtmlTable | None:
    if table is None or table.cells.empty:
        return None
    return HtmlTable.of(table.cells, table.caption, strong=table.best)


class Chart(NamedTuple):
    """A chart that is yet to be drawn: on a page, or in a file of its own."""

    draw: Callable[[Axes], object]
    inches: tuple[float, float]

    def figure(self) -> Figure:
        figure = Figure(self.inches, layout="constrained")
        self.draw(figure.subplots())
        return figure


def save_charts(charts: Mapping[str, Chart], folder: OutputFolder, kind: str) -> list[Path]:
    """Each under its name, as far as a file can have it, whatever the user's settings."""
    if kind not in ("pdf", "svg", "png"):
        raise unknown("format of figures", kind, ("pdf", "svg", "png"))
    names: list[str] = []
    for title in charts:
        stem = re.sub(r"[^\w=.-]+", "-", title)[:80].rstrip("-.")
        is_taken = f"{stem}.{kind}".casefold() in map(str.casefold, names)
        names.append(f"{stem}-{len(names) + 1}.{kind}" if is_taken else f"{stem}.{kind}")
    folder.check(names)
    for name, each in zip(names, charts.values(), strict=True):
        with style.context("default"), folder.replacing(name) as draft:
            save_figure(each.figure(), draft)
    return [folder.path / name for name in names]


def picture(name: str, chart: Chart, *, legend: bool = True) -> Picture:
    """Draw with no window, whatever the user's settings. ``name`` keeps the SVG's ids unique."""
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": name}
    with style.context("default"), matplotlib.rc_context(settings):
        figure = chart.figure()
        if not legend and (found := figure.axes[0].get_legend()):
            found.remove()
        text, nothing = io.StringIO(), dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(text, format="svg", metadata=nothing, bbox_inches="tight", pad_inches=0.05)
    # The page's own font is used, and matplotlib's group ids are the same in every figure.
    svg = re.sub(r'<g id="[^"]*"', "<g", text.getvalue())
    return Picture.of(re.sub(r'(<text [^>]*?)font-family: [^;"]*;? ?', r"\1", svg))


@contextmanager
def without_repeated_notices() -> Iterator[None]:
    """The models gave their notices while they were scored, and the browser has its own fonts."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", BnlabWarning)
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


def write_page(path: FilePath, template: str, **content: Any) -> None:
    write_text(path, _templates().get_template(template).render(content))


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bnlab.experiments.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else visible(value),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["prose"] = _prose
    return environment


def _prose(text: str) -> Markup:
    """Escaped text that may break between a model's options, but not inside a p-value."""
    html = re.sub(r"[:,](?=[a-z])", r"\g<0><wbr>", str(escape(visible(text))))
    return Markup(re.sub(r"p (=|&lt;) [\d.]+", r"<span class=whole>\g<0></span>", html))


def notebook_cell(
    verdict: str, tables: Iterable[TextTable], charts: Mapping[str, Chart], details: str
) -> str:
    """A result in a notebook. ``charts`` are by their descriptions."""
    parts = [notebook.paragraph(verdict)]
    with without_repeated_notices():
        parts += [notebook.picture(chart_svg(*each), title) for title, each in charts.items()]
    for caption, cells, _ in tables:
        header = [cells.index.name or "", *cells.columns]
        parts.append(notebook.table(header, cells.itertuples(name=None), 1, title=caption))
    return notebook.together([*parts, notebook.paragraph(details)])
