"""Rows with a class, as they are passed to ``fit``."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnlab.data.columns import (
    MATRIX_COLUMN,
    ColumnChoice,
    as_matrix,
    as_table,
    by_row_labels,
    chosen_columns,
    is_dask,
)
from bnlab.data.header import Header
from bnlab.data.partitions import Chunks, PartitionedTable, column_of_weights, is_partitioned
from bnlab.data.table import Table, TableLike
from bnlab.errors import BnlabError, warn

_WEIGHTS_COLUMN = "(row weight)"


class Labelled(NamedTuple):
    """Attributes, a Series of classes, row weights, and the name of the class node.

    For a table in parts, ``y`` and ``weights`` are names of its columns. Where rows of a table
    were left out, ``kept`` is the mask of the others, for whatever else goes by row.
    """

    X: Any
    y: Any
    weights: Any
    target: str
    kept: Any = None

    @classmethod
    def of(cls, X: Any, y: Any, weights: Any) -> Labelled:
        if y is None:
            raise BnlabError("A classifier requires y to be passed, but the target y is None.")
        X = as_table(X)
        if is_partitioned(X):
            return cls._of_parts(X, y, weights)
        if isinstance(y, str) and isinstance(X, pd.DataFrame):
            names = list(map(str, X.columns))
            label = X.columns[names.index(chosen_columns(y, names)[0])]
            X, y = X.drop(columns=label), X[label]

        header, classes = Header.of(X), class_column(by_row_labels(y, X, "classes"))
        n_rows = X.shape[0] if hasattr(X, "shape") else len(as_matrix(X))
        header.require_columns(n_rows)
        if len(classes) != n_rows:
            raise BnlabError(f"There are {n_rows:,} rows but {len(classes):,} class labels.")
        if isinstance(X, pd.DataFrame) and classes.name in header.names and X[y.name].equals(y):
            raise BnlabError(f"X still holds the class column {classes.name!r}. Drop it from X.")
        return cls(X, classes, weights, free_name(classes.name, header.names or [MATRIX_COLUMN]))

    @classmethod
    def _of_parts(cls, X: Any, y: Any, weights: Any) -> Labelled:
        if is_dask(X) and is_dask(y):
            name = free_name(y.name, list(X.columns))
            X, y = X.assign(**{name: y}), name
        if is_dask(X) and is_dask(weights):
            X, weights = X.assign(**{_WEIGHTS_COLUMN: weights}), _WEIGHTS_COLUMN
        if not isinstance(y, str):
            raise BnlabError("For a table in parts, give y as the name of its class column.")
        return cls(X, y, column_of_weights(weights), y)

    @property
    def names_its_class(self) -> bool:
        return isinstance(self.y, str) or self.y.name is not None

    def header(self) -> Header:
        """The columns of the attributes, without one of classes or of weights."""
        X = next(iter(self.X.read()), pd.DataFrame()) if isinstance(self.X, Chunks) else self.X
        header = Header.of(X)
        spare = chosen_columns(self.y, header.names) if isinstance(self.y, str) else []
        spare += [self.weights] if isinstance(self.weights, str) else []
        spare += [X.attrs.get("weights")] if isinstance(X, pd.DataFrame) else []
        names = tuple(name for name in header.names if name not in spare)
        return replace(header, names=names, width=len(names) or header.width)

    def table(
        self,
        categorical: ColumnChoice = None,
        text: ColumnChoice = None,
        only: Sequence[str] | None = None,
    ) -> TableLike:
        """The rows that have a class, with the class as a last column called ``target``."""
        weights, target = self.weights, self.target

        def understand(X: Any, classes: pd.Series) -> Table:
            unlabelled = np.asarray(pd.isna(classes.array))
            if unlabelled.any():
                warn(f"Left out {unlabelled.sum():,} row(s) with no class.")
            return Table.of(
                X,
                categorical=categorical,
                text=text,
                weights=weights,
                only=only,
                classes=(target, classes.array),
                keep=~unlabelled if unlabelled.any() else None,
            )

        if not is_partitioned(self.X):
            return understand(self.X, self.y)
        column = self.y
        return PartitionedTable(
            self.X, lambda part: understand(part.drop(columns=column), class_column(part[column]))
        )


def free_name(wanted: Any, taken: Sequence[str]) -> str:
    name = "class" if wanted is None else str(wanted)
    while name in taken:
        name += "_"
    return name


def class_column(y: Any) -> pd.Series:
    """Class labels of any type as a Series. Measurements are refused."""
    y = as_table(y) if hasattr(y, "to_pandas") else y
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    is_listed = isinstance(y, list | tuple)
    if is_listed and any(isinstance(label, tuple) for label in y):
        y = pd.Series(list(y))
    if not isinstance(y, pd.Series | pd.Index | pd.Categorical):
        from sklearn.utils.validation import column_or_1d

        try:
            y = column_or_1d(np.asarray(y, object if is_listed else None), warn=True)
        except ValueError as error:
            raise BnlabError(str(error)) from error
    classes = y if isinstance(y, pd.Series) else pd.Series(y)
    classes = classes.infer_objects() if classes.dtype == object else classes
    if classes.dtype.kind == "f":
        numbers = np.asarray(classes.dropna(), np.float64)
        if not (np.isfinite(numbers) & (numbers == np.round(numbers))).all():
            raise BnlabError(
                "Unknown label type: continuous. The class must be categories, but it holds "
                "fractions. Choose another target, or cut this one into intervals first."
            )
    return classes
