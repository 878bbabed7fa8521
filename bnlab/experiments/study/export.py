"""Writing a study's tables as CSV, Markdown and LaTeX, with users' names kept as text."""

import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from bnlab.experiments.study.latex import to_latex
from bnlab.experiments.study.paper_tables import all_tables
from bnlab.experiments.study.result import StudyResult
from bnlab.experiments.text_tables import TextTable
from bnlab.output import OutputFolder, write_text
from bnlab.text import without_controls

REPORT, FIGURES = "report.html", "figures"

_ALWAYS = ("results", "times", "folds", "summary")
_TABLES = (*_ALWAYS, "pairs", "tests", "sweeps", "bias_variance", "structures")
_FILES = (*(f"{name}.csv" for name in _TABLES), "tables.md", "tables.tex")


def results_folder(path: Path) -> OutputFolder:
    """The folder, once it is known that the study's files would replace nobody else's."""
    folder = OutputFolder(path)
    if not folder.record.exists() and any(folder.path.glob("cells/*.json")):
        # A folder of an earlier version has stored cells, and no record of the files beside them.
        folder.adopt(folder.path / name for name in (*_FILES, REPORT))
        if (figures := folder.path / FIGURES).is_dir():
            OutputFolder(figures).adopt(figures.iterdir())
    folder.check(_FILES)
    folder.adopt([])
    return folder


def write_tables(result: StudyResult, folder: OutputFolder) -> None:
    """Times have a file to themselves, so that the others are the same on every run."""
    counts = {name: "Int64" for name in ("wins", "ties", "losses") if name in result.summary}
    frames = {
        "results": result.results.drop(columns="seconds"),
        "times": result.results[["table", "model", "seconds"]],
        "folds": result.fold_scores,
        "summary": result.summary.astype(counts).reset_index(),
        "pairs": result.ranking.pairs.reset_index() if result.ranking else None,
        "tests": result.tests().reset_index(),
        "sweeps": result.sweeps.drop(columns="seconds"),
        "bias_variance": result.bias_variance.reset_index(),
        "structures": result.structures.drop(columns="seconds"),
    }
    tables = all_tables(result)
    texts = {"tables.md": _to_markdown(result, tables.values()), "tables.tex": to_latex(tables)}
    for name, frame in frames.items():
        if frame is not None and (len(frame) or name in _ALWAYS):
            texts[f"{name}.csv"] = _to_csv(frame)
    for name in _FILES:
        if name in texts:
            with folder.replacing(name) as draft:
                write_text(draft, texts[name])
        else:  # An earlier run's would pass for this one's.
            folder.remove(name)


def _to_markdown(result: StudyResult, tables: Iterable[TextTable]) -> str:
    blocks = [f"# {_markdown(result.title)}", _markdown(result.verdict)]
    blocks += [_markdown(result.details)] if result.details else []
    for table in tables:
        header, *rows = table.rows(_markdown, "**{}**".format)
        rule = [":--", *["--:"] * (len(header) - 1)]
        lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
        blocks += [f"{_markdown(table.caption)}:", "\n".join(lines)]
    failures = [
        f"- {_markdown(f'{model} on {table}: {cause}')}"
        for (table, model), cause in result.failures.items()
    ]
    if failures:
        blocks += ["Failed cells:", "\n".join(failures)]
    return "\n\n".join(blocks) + "\n"


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", without_controls(text))


def _to_csv(frame: pd.DataFrame) -> str:
    texts = {name: frame[name].map(_inert) for name in frame.select_dtypes(exclude="number")}
    return str(frame.assign(**texts).to_csv(index=False, lineterminator="\n"))


def _inert(cell: object) -> object:
    """A spreadsheet takes a leading apostrophe to mean text, and so runs no formula."""
    return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[-=+@]", cell) else cell
