"""The columns that an estimator was fitted on, and new rows lined up with them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.columns import (
    as_matrix,
    as_table,
    column_labels,
    is_sparse,
    named_columns,
    row_count,
)
from bnlab.data.reading import Reading
from bnlab.data.variables import name_key
from bnlab.errors import BnlabError


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...]  # Empty for a sparse matrix.
    width: int
    named: bool  # False for an array, whose columns have positions only.
    blank: tuple[str, ...] = ()  # The columns that have had no value yet.
    reading: Reading = Reading()  # noqa: RUF009  It is frozen.

    @classmethod
    def of(cls, X: Any) -> Header:
        if is_sparse(X):
            return cls((), X.shape[1], False)
        if hasattr(X, "columns"):
            labels = column_labels(X.columns)
            named = all(isinstance(label, str) for label in labels)
            return cls(tuple(map(str, labels)), len(labels), named, reading=Reading.of(X))
        width = as_matrix(X).shape[1]
        return cls(tuple(f"x{place}" for place in range(width)), width, False)

    def require_columns(self, n_rows: int) -> None:
        if not self.width:
            raise BnlabError(
                f"The table has 0 feature(s) (shape=({n_rows}, 0)) while a minimum of 1 is "
                "required: there is nothing to tell the rows apart by."
            )

    def aligned(self, X: Any, model: str) -> Any:
        """New rows under the fitted names: by name where both have names, else by position."""
        X = as_table(X)
        if hasattr(X, "columns") and self.names and self._is_read_by_name(X.columns):
            return X
        matrix = X if is_sparse(X) or isinstance(X, pd.DataFrame) else as_matrix(X)
        if matrix.shape[1] != self.width:
            raise BnlabError(
                f"X has {matrix.shape[1]} features, but {model} is expecting {self.width} "
                "features as input."
            )
        if not self.names:
            from scipy.sparse import csr_matrix

            return matrix if is_sparse(matrix) else csr_matrix(np.asarray(matrix, np.float64))
        if is_sparse(matrix):
            raise BnlabError(f"This {model} was fitted on a table, so it takes no sparse matrix.")
        return pd.DataFrame(matrix).set_axis(self.names, axis=1)

    def columns_of(self, X: Any, model: str) -> tuple[dict[str, Any], int]:
        """New rows' columns by name, and their length. A record or an array needs no DataFrame."""
        X = as_matrix(X) if type(X) is list and X and type(X[0]) in (list, tuple) else X
        if isinstance(X, np.ndarray) and X.ndim == 2 and X.shape[1] == len(self.names):
            return dict(zip(self.names, np.asarray(X).T, strict=True)), len(X)
        if type(X) is dict and self.named and X and all(map(pd.api.types.is_scalar, X.values())):
            cells = np.fromiter(X.values(), object, len(X))[:, None]
            return dict(zip(map(str, X), cells, strict=True)), 1
        columns = named_columns(table := self.aligned(X, model))
        return columns, row_count(columns, table)

    def _is_read_by_name(self, columns: Iterable[Any]) -> bool:
        if self.named and not isinstance(columns, pd.RangeIndex):
            return True
        return not set(map(name_key, self.names)).isdisjoint(map(name_key, columns))
