"""What the user said about a table's cells, which a model that is fitted on it remembers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bnlab.checks import as_number
from bnlab.types import Array, Record


@dataclass(frozen=True)
class Reading:
    """The options of ``read_table`` that are about values, and not about one file's layout."""

    missing_values: tuple[str, ...] = ()
    keep_spellings: bool = False
    decimal: str | None = None

    @classmethod
    def of(cls, table: Any) -> Reading:
        """As a frame's ``attrs`` have it. A marker that has been put back is a value again."""
        if not isinstance(table, pd.DataFrame) or "reading" not in table.attrs:
            return cls()
        noted = cls.read(table.attrs["reading"])
        absent = (
            marker
            for marker in noted.missing_values
            if not any(cls((marker,)).marks(cells).any() for _, cells in table.items())
        )
        return replace(noted, missing_values=tuple(absent))

    @classmethod
    def read(cls, record: Record) -> Reading:
        return replace(cls(**record), missing_values=tuple(record.get("missing_values", ())))

    def record(self) -> Record:
        """Empty if nothing was said."""
        return {option: value for option, value in asdict(self).items() if value}

    def means_missing(self, value: Any) -> bool:
        if isinstance(value, str):
            return value.strip() in self.missing_values
        number = None if isinstance(value, bool | np.bool_) else as_number(value)
        return number is not None and number in map(as_number, self.missing_values)

    def marks(self, cells: Any) -> Array:
        """Which cells of a column mean missing."""
        codes, values = pd.factorize(pd.Series(cells))
        if values.dtype.kind in "iuf":
            marked = values.isin(list(map(as_number, self.missing_values)))
        else:
            marked = list(map(self.means_missing, values))
        return np.asarray(np.append(marked, False).astype(bool)[codes])

    def blanked(self, table: Any) -> Any:
        """A frame, or columns by name, with the markers made missing."""
        if not self.missing_values or not isinstance(table, pd.DataFrame | Mapping):
            return table
        blanked = table.copy() if isinstance(table, pd.DataFrame) else dict(table)
        for name, cells in table.items():
            if (marked := self.marks(cells)).any():
                blanked[name] = pd.Series(cells).mask(marked).values
        return blanked

    def blanked_case(self, case: Mapping[str, Any]) -> Mapping[str, Any]:
        if not self.missing_values:
            return case
        return {name: None if self.means_missing(value) else value for name, value in case.items()}


def reading_of(model: Any) -> Reading:
    """How the table of an estimator or a network was read."""
    header = getattr(model, "header_", None)
    return getattr(model, "_reading", Reading()) if header is None else header.reading
