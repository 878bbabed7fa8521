"""The table on the bench: how it was read, and the Python that reads it so."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from bnlab.classifiers.models.given_graph import NetworkClassifier
from bnlab.data.labelled import Labelled
from bnlab.data.survey import describe_columns
from bnlab.data.target import split_target
from bnlab.errors import BnlabError, unknown
from bnlab.formats.tables.reader import open_table
from bnlab.graph.dag import DAG
from bnlab.network.network import Network
from bnlab.types import Record

KINDS = ("categorical", "numeric", "text", "ignore")
OPTIONS = (
    *KINDS,
    "missing_values",
    "header",
    "skip_rows",
    "separator",
    "decimal",
    "encoding",
    "sheet",
)
_ROWS_SHOWN = 8


@dataclass(frozen=True, eq=False)
class OpenTable:
    """``source`` is what is read. ``name`` is the user's for it, which for an upload differs."""

    name: str
    source: str | Path
    frame: pd.DataFrame
    options: Mapping[str, Any] = field(default_factory=dict)
    target: str | None = None

    @classmethod
    def read(cls, name: str, source: str | Path, options: Mapping[str, Any]) -> "OpenTable":
        for option in options:
            if option not in OPTIONS:
                raise unknown("option", option, OPTIONS)
        options = {key: value for key, value in options.items() if value not in (None, "", [])}
        return cls(name, source, open_table(source, **options), options)

    @cached_property
    def labelled(self) -> Labelled:
        return split_target(self.frame, self.target)

    @property
    def class_name(self) -> str | None:
        """None if the table has no class, as one that is all numbers has not."""
        return None if self._problem else self.labelled.target

    @property
    def columns(self) -> list[str]:
        """Those that can be nodes."""
        others = (*self.frame.attrs.get("text", ()), self.frame.attrs.get("weights"))
        return [name for name in self.frame if name not in others]

    @property
    def weights(self) -> pd.Series | None:
        return self.frame.get(self.frame.attrs.get("weights"))

    def fit(self, model: Any) -> Any:
        return model.fit(self.labelled.X, self.labelled.y, self.labelled.weights)

    def network_on(self, graph: DAG) -> Network:
        """With a class, numbers are binned to predict it. With none, they are Gaussian."""
        if self.class_name is None:
            return Network.fit(graph, self.frame, sample_weight=self.weights)
        network: Network = self.fit(NetworkClassifier(graph)).network_
        return network

    @property
    def network_code(self) -> str:
        if self.class_name is None:
            weights = "" if self.weights is None else ", sample_weight=weights"
            return f"bnlab.Network.fit(graph, table{weights})"
        return f"bnlab.NetworkClassifier(graph).{self.fit_code}.network_"

    @property
    def fit_code(self) -> str:
        return "fit(X, y)" if self.labelled.weights is None else "fit(X, y, weights)"

    @property
    def code(self) -> list[str]:
        options = "".join(f", {option}={value!r}" for option, value in self.options.items())
        lines = [f"table = bnlab.open_table({self.name!r}{options})"]
        target, weights = self.class_name, self.frame.attrs.get("weights")
        if target is not None and not self.labelled.kept.all():
            counted = f" & (table[{weights!r}] > 0)" if weights else ""
            lines.append(f"table = table[table[{target!r}].notna(){counted}]")
        if target is not None:
            spare = [target, weights] if weights else [target]
            lines.append(f"X, y = table.drop(columns={spare!r}), table[{target!r}]")
        return [*lines, f"weights = table[{weights!r}]"] if weights else lines

    def record(self) -> Record:
        """A ``TableRecord`` of web/workbench/types.d.ts."""
        frame = self.frame
        left_out = dict.fromkeys(self.options.get("ignore", ()), "you left it out")
        left_out |= frame.attrs.get("left_out", {})
        notes = {frame.attrs.get("weights"): "row weights, "}
        columns: list[Record] = [
            {"name": name, "kind": kind, "missing": missing, "values": notes.get(name, "") + values}
            for name, kind, missing, values in describe_columns(frame)
        ]
        columns += [
            {"name": name, "kind": "ignore", "missing": None, "values": why}
            for name, why in left_out.items()
        ]
        head = frame.head(_ROWS_SHOWN)
        return {
            "name": self.name,
            "rows": len(frame),
            "columns": columns,
            "options": self.options,
            "target": self.class_name,
            "problem": self._problem,
            "head": head.astype(str).astype(object).where(head.notna(), None).to_numpy().tolist(),
        }

    @cached_property
    def _problem(self) -> str:
        """Why the table has no class to predict, if it has none."""
        try:
            self.labelled  # noqa: B018
        except BnlabError as error:
            return str(error)
        return ""
