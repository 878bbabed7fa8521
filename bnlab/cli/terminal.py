"""What commands print: tables, rows, notes and a progress bar. Users' text is never markup."""

from __future__ import annotations

import re
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bnlab.errors import BnlabError
from bnlab.output import check_output, replacing
from bnlab.text import aligned_table, as_json, counted, visible

if TYPE_CHECKING:
    import pandas as pd

    from bnlab.graph.dag import DAG

_WIDTH = 96


def say(text: object = "") -> None:
    """Print a result on standard output."""
    print(visible(text))


def note(message: str, *, label: str = "note") -> None:
    """Print a remark on standard error, where it stays out of piped results."""
    print(f"{label}: {visible(message)}", file=sys.stderr)


def print_table(
    header: Sequence[object], rows: Iterable[Sequence[object]], *, title: str | None = None
) -> None:
    """Print aligned columns, numbers to the right. No cell is ever cut short or wrapped."""
    if title:
        say(title)
    print(aligned_table(header, rows))


@contextmanager
def progress_bar(
    description: str, *, hidden: bool = False
) -> Iterator[Callable[[float, float], None]]:
    """Yield ``update(done, total)``. The bar shows only on a terminal, and leaves no trace."""
    if hidden or not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(visible(description), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def check_rows_output(path: str | None, *inputs: str) -> None:
    if path is None:
        return
    check_output(path, *inputs)
    if Path(path).suffix.lower() not in ("", ".csv", ".txt", ".data", ".out"):
        raise BnlabError(f"Rows are written as plain CSV, so give {path} the suffix .csv.")


def write_rows(frames: Iterable[Any], path: str | None) -> None:
    from bnlab.formats.tables.writer import csv_text

    pieces = csv_text(frames)
    if path is None:
        sys.stdout.writelines(map(visible, pieces) if sys.stdout.isatty() else pieces)
        return
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.writelines(pieces)
    note(path, label="wrote")


def print_frame(table: pd.DataFrame, title: str | None = None) -> None:
    """Print a table of text with its row labels, and a blank line below."""
    print_table([table.index.name, *table.columns], table.itertuples(name=None), title=title)
    say()


def print_paragraph(text: str) -> None:
    joined = re.sub(r"\bp ([=<]) ", "p\xa0\\1\xa0", text)  # A p-value stays on one line.
    lines = textwrap.fill(joined, _WIDTH, break_long_words=False, break_on_hyphens=False)
    say(lines.replace("\xa0", " "))


def print_json(record: Any) -> None:
    print(as_json(record))


def size_of(dag: DAG) -> str:
    return f"{counted(len(dag), 'node')}, {counted(len(dag.arcs), 'arc')}"


def print_parents(dag: DAG) -> None:
    print_table(["node", "parents"], ([node, ", ".join(dag.parents(node))] for node in dag))
