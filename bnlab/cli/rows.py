"""Rows as a command's result: CSV, in a file or on standard output."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from bnlab.cli.terminal import note, printable
from bnlab.errors import BnlabError
from bnlab.output import check_output, replacing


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
        sys.stdout.writelines(map(printable, pieces) if sys.stdout.isatty() else pieces)
        return
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.writelines(pieces)
    note(path, label="wrote")
