"""A table of the work, read as the user has said."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from bnlab.data.labelled import Labelled
from bnlab.data.survey import describe_columns
from bnlab.data.target import split_target
from bnlab.errors import BnlabError, collecting_warnings, unknown, warn
from bnlab.formats.tables.builtin import DATASET_NAMES
from bnlab.formats.tables.cells import spelled
from bnlab.formats.tables.options import ReadOptions
from bnlab.formats.tables.reader import find_table, open_table
from bnlab.types import Record
from bnlab.workbench.messages import noting, on_screen
from bnlab.workbench.store import Store
from bnlab.workbench.work import Table

KINDS = ("categorical", "numeric", "text", "ignore")
OPTIONS = [option.name for option in fields(ReadOptions)]
_ROWS_SHOWN = 8


@dataclass(frozen=True, eq=False)
class Rows:
    """A table's frame, and its class if it has one."""

    frame: pd.DataFrame
    target: str | None

    @classmethod
    def of(cls, table: Table, store: Store) -> Rows:
        if not table.columns:
            raise BnlabError(f"{table.name} could not be read. Its own page says why.")
        return cls(_frame(source_of(table, store), json.dumps(table.options))[0], table.target)

    @cached_property
    def labelled(self) -> Labelled:
        if self.target is None:
            raise BnlabError("This needs a class. Choose one on the table's page.")
        with collecting_warnings():  # They were given when the class was chosen.
            return split_target(self.frame, self.target)

    @property
    def columns(self) -> list[str]:
        """Those that can be nodes."""
        others = (*self.frame.attrs.get("text", ()), self.frame.attrs.get("weights"))
        return [name for name in self.frame if name not in others]

    @property
    def weights(self) -> pd.Series | None:
        return self.frame.get(self.frame.attrs.get("weights"))

    def holds_numbers(self, column: str) -> bool:
        return column != self.target and self.frame[column].dtype.kind in "iuf"

    def fit(self, model: Any) -> Any:
        return model.fit(self.labelled.X, self.labelled.y, self.labelled.weights)


def source_of(table: Table, store: Store) -> str | Path:
    """What to read. No request reaches a file but one that it sent."""
    for option in table.options.keys() - OPTIONS:
        raise unknown("option", option, OPTIONS)
    if not table.file and table.opened not in DATASET_NAMES:
        raise unknown("built-in table", table.opened, DATASET_NAMES)
    return store.path(table.file) if table.file else table.opened


def read(table: Table, store: Store, options: Mapping[str, Any]) -> Table:
    """The table under these options. It keeps its class if it can, or else takes the usual one."""
    table = replace(table, options=_said(options))
    if not isinstance(table.options.get("skip_rows", 0), int):
        raise BnlabError("“Lines above the table” is a whole number, 0 or more.")
    frame, notices = _frame(source_of(table, store), json.dumps(table.options))
    for notice in notices:
        warn(notice)
    head = frame.head(_ROWS_SHOWN).astype(object).to_numpy()
    cells = [[None if pd.isna(cell) else spelled(cell) for cell in row] for row in head]
    wants_no_class = table.rows and table.target is None and not table.problem
    table = replace(table, rows=len(frame), columns=_columns(frame), head=cells, problem="")
    if wants_no_class:
        return table
    try:
        kept = table.target if table.target in frame else None
        return replace(table, target=split_target(frame, kept).target)
    except BnlabError as error:
        return replace(table, target=None, problem=on_screen(str(error)))


def column_names(table: Table, store: Store, options: Mapping[str, Any]) -> Sequence[str]:
    """Those that the file has under these options, before any is left out."""
    table = replace(table, options=_said(options))
    with collecting_warnings():
        return find_table(source_of(table, store), ReadOptions(**table.options)).column_names


def _said(options: Mapping[str, Any]) -> Record:
    return {key: value for key, value in options.items() if value not in (None, "", [])}


def _columns(frame: pd.DataFrame) -> list[Record]:
    notes = {frame.attrs.get("weights"): "row weights, "}
    columns: list[Record] = [
        {"name": name, "kind": kind, "missing": missing, "values": notes.get(name, "") + values}
        for name, kind, missing, values in describe_columns(frame)
    ]
    reasons = {"ignored": "you left it out"}
    return columns + [
        {"name": name, "kind": "ignore", "missing": None, "values": reasons.get(why, why)}
        for name, why in frame.attrs.get("left_out", {}).items()
    ]


@lru_cache(maxsize=3)
def _frame(source: str | Path, options: str) -> tuple[pd.DataFrame, list[str]]:
    """With the reader's notices, which are for when the user has it read."""
    with noting() as notices:
        frame = open_table(source, **json.loads(options))
    return frame, notices
