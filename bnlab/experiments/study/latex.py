"""Tables as LaTeX that needs only booktabs, each with a label and within an article's page."""

import math
import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from bnlab.experiments.study.paper_tables import RECORD
from bnlab.experiments.text_tables import TextTable
from bnlab.text import without_controls

_PAGE_WIDTH, _GAP = 345, 9  # In points.
_PAGE_LINES, _RULES = 44, 3
_FONTS = {"small": 9.25, "footnotesize": 8.5, "scriptsize": 8.0}  # An em of each, in points.
_MOST_FLOATS = 16  # LaTeX holds back only so many.
_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    # After a row's closing \\, LaTeX would read a bare [ or * as an argument.
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
    }
)


def to_latex(tables: Mapping[str, TextTable]) -> str:
    """A table's label is ``tab:`` and its name, with a hyphen for each run of other signs."""
    blocks, labels = [r"% Needs \usepackage{booktabs}."], set[str]()
    for name, table in tables.items():
        table = _compact(table)
        font, pages = _pages(table)
        for number, parts in enumerate(pages):
            label = re.sub(r"[^a-zA-Z0-9]+", "-", name).strip("-") + "-continued" * bool(number)
            label += f"-{len(blocks)}" * (not label or label in labels)
            labels.add(label)
            lines = [
                r"\begin{table}[htbp]",
                rf"\caption{{{_text(table.caption)}{' (continued)' * bool(number)}.}}",
                rf"\label{{tab:{label}}}",
                rf"\smallskip\centering\{font}\setlength{{\tabcolsep}}{{{_GAP / 2}pt}}",
                "\n\\par\\medskip\n".join(map(_tabular, parts)),
                r"\end{table}",
            ]
            blocks.append("\n".join(lines) + "\n\\clearpage" * (len(blocks) % _MOST_FLOATS == 0))
    return "\n\n".join(blocks) + "\n"


def _compact(table: TextTable) -> TextTable:
    """Cells with an error bar lose their spaces, and leave the percent sign to the caption."""
    if table.cells.map(lambda cell: "% ±" in cell).to_numpy().any():
        table = table._replace(caption=table.caption.replace(", ±", ", in percent, ±", 1))
    return table._replace(cells=table.cells.replace(r"%? ± ", "±", regex=True))


def _pages(table: TextTable) -> tuple[str, list[list[TextTable]]]:
    """The largest font that fits. If none does, the table goes in parts, some to a page."""
    cells = table.cells
    columns = [(cells.index.name, cells.index), *cells.items()]
    first, *others = (_ems(pd.Series([name, *own])) for name, own in columns)

    def fits(em: float, runs: list[np.ndarray]) -> bool:
        widths = (em * (first + np.take(others, run).sum()) + _GAP * (len(run) + 1) for run in runs)
        return bool(max(widths) <= _PAGE_WIDTH)

    splits = (np.array_split(np.arange(len(others)), n) for n in range(1, len(others) + 1))
    fitting = ((font, runs) for runs in splits for font, em in _FONTS.items() if fits(em, runs))
    font, runs = next(fitting, (min(_FONTS, key=_FONTS.__getitem__), [np.arange(len(others))]))
    heights = np.array_split(np.arange(len(cells)), math.ceil(len(cells) / (_PAGE_LINES - _RULES)))
    parts = [table._replace(cells=cells.iloc[rows, run]) for run in runs for rows in heights]
    to_a_page = max(_PAGE_LINES // (len(cells) + _RULES), 1)
    return font, [parts[start : start + to_a_page] for start in range(0, len(parts), to_a_page)]


def _ems(texts: pd.Series) -> float:
    """About the width of the widest, with room for bold."""
    texts = texts.astype(str).str.replace(r"(±.*) [WL]$", r"\1", regex=True)
    narrow, wide = texts.str.count(r"[ .,:()iljft]"), texts.str.count(r"[A-Zmw%±&<>=+]")
    return float((0.56 * texts.str.len() - 0.24 * narrow + 0.24 * wide).max())


def _tabular(table: TextTable) -> str:
    header, *rows = table.rows(_text, r"\textbf{{{}}}".format)
    for row in rows:
        # A mark hangs out of its column, so that the numbers stay in line.
        row[1:] = (re.sub(r" ([WL])(}?)$", r"\2\\rlap{$^\\mathrm{\1}$}", cell) for cell in row[1:])
        row[1:] = (re.sub(r"-(?=\d)", "$-$", cell) for cell in row[1:])
    first, *lines = (" & ".join(row) + r" \\" for row in (header, *rows))
    if str(table.cells.index[-1]).startswith(RECORD):
        lines.insert(-1, r"\midrule")
    opening = rf"\begin{{tabular}}{{l{'r' * table.cells.shape[1]}}}"
    ruled = [opening, r"\toprule", first, r"\midrule", *lines, r"\bottomrule"]
    return "\n".join([*ruled, r"\end{tabular}"])


def _text(text: str) -> str:
    return without_controls(text).translate(_ESCAPES)
