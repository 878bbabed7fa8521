"""Everything on the bench, as one value that is never changed. So a failure can lose nothing."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bnlab.drawing.models import graphs_of
from bnlab.errors import BnlabError
from bnlab.explorer.page import Explorer
from bnlab.types import Record
from bnlab.workbench.drafts import Draft
from bnlab.workbench.tables import OpenTable

YOURS = "your network"


@dataclass(frozen=True, eq=False)
class Made:
    """A model, the expression that makes it, and the table that the expression needs."""

    model: Any
    code: str
    table: OpenTable | None = None


@dataclass(frozen=True, eq=False)
class Shown:
    """The models that are side by side."""

    models: Mapping[str, Made]
    page: Explorer


@dataclass(frozen=True, eq=False)
class Compared:
    table: OpenTable
    models: list[str]
    code: str
    report: str


@dataclass(frozen=True, eq=False)
class Version:
    """One state of the network being built."""

    draft: Draft
    page: Explorer
    measures: Record | None


@dataclass(frozen=True, eq=False)
class Work:
    """``versions`` ends with the present one, and ``undone`` with the next to redo."""

    table: OpenTable | None = None
    opened: Mapping[str, Made] = field(default_factory=dict)
    shown: Shown | None = None
    compared: Compared | None = None
    versions: tuple[Version, ...] = ()
    undone: tuple[Version, ...] = ()

    def need_table(self) -> OpenTable:
        if self.table is None:
            raise BnlabError("This needs a table. Open one under Table.")
        return self.table

    def need_draft(self) -> Draft:
        if not self.versions:
            raise BnlabError("There is no network of yours yet. Start one under Build.")
        return self.versions[-1].draft

    @property
    def shown_is_behind(self) -> bool:
        """Whether the table or the draft has changed since the shown models were made."""
        models = self.shown.models if self.shown else {}
        return any(
            made.model is not self.need_draft().network
            if name == YOURS
            else name not in self.opened and made.table is not self.table
            for name, made in models.items()
        )

    def fits_table(self, name: str) -> bool:
        """Whether an opened model is one graph over the table's columns, the class among them."""
        model = self.opened[name].model
        if self.table is None or len(graphs := graphs_of(model)) > 1:
            return False
        classes = [model.target_] if hasattr(model, "target_") else [None, *graphs[0]]
        return set(graphs[0]) <= set(self.table.columns) and self.table.class_name in classes

    @property
    def script(self) -> str:
        """Python that repeats the work, with each table read before its first use."""
        parts: list[tuple[OpenTable | None, list[str]]] = [(self.table, [])]
        if self.versions:
            parts.append((self.need_draft().origin, ["", *self.need_draft().code]))
        if self.compared:
            lines = [f"result = {self.compared.code}", 'result.report("report.html")']
            parts.append((self.compared.table, ["", *lines, "print(result.verdict)"]))
        if self.shown:
            parts.append((None, ["", "models = {}"]))
            for name, made in self.shown.models.items():
                parts.append((made.table, [f"models[{name!r}] = {made.code}"]))
            rows = any(made.model.holds_rows() for made in self.shown.models.values())
            line = f'bnlab.explore(models, path="page.html"{", include_rows=True" * rows})'
            parts.append((None, [line]))
        script, last = ["import bnlab"], None
        for table, lines in parts:
            if table is not None and table is not last:
                script, last = [*script, "", *table.code], table
            script += lines
        return "\n".join(script) + "\n"
