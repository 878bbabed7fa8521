"""Cutting numbers into intervals, as a scikit-learn transformer."""

import copy
from dataclasses import field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import OneToOneFeatureMixin, TransformerMixin

from bnlab.classifiers.estimator import TableEstimator
from bnlab.data.columns import as_table, is_dask, is_sparse
from bnlab.data.header import Header
from bnlab.data.labelled import Labelled
from bnlab.data.spelling import match_columns
from bnlab.data.table import Table, TableLike
from bnlab.data.variables import DiscreteVariable, Variable
from bnlab.errors import BnlabError, listing, warn
from bnlab.network.evidence import find_discrete
from bnlab.network.fitting.schema import ColumnOptions, Numeric, settle_schema


class Discretiser(OneToOneFeatureMixin, TransformerMixin, TableEstimator):
    """Cut each numeric column into intervals, as the classifiers do.

    Parameters
    ----------
    numeric : str, callable, list or mapping
        "mdl", which needs the classes, "quantile", "uniform", a registered name, a function
        ``(values, classes)`` that gives cut points, the cut points themselves, or a mapping of
        these by column.

    Attributes
    ----------
    cuts_ : dict
        Each numeric column's cut points. A value on a cut point falls in the interval below it.

    Notes
    -----
    Cut points are exact up to 32,768 distinct values. Beyond that, values are first rounded to the
    finest grid of powers of two that has no more, which gives the same cuts however the rows are
    split among chunks or machines. The built-in methods round a cut to eight digits, or more in a
    narrow gap, and an interval's name gives its cuts exactly.

    A function gets the column's known values in rising order, and their classes. A row of weight 2
    comes twice, unless the function has a parameter ``weights``. One called ``bins`` is given that
    option.

    Examples
    --------
    >>> import bnlab
    >>> iris = bnlab.load_dataset("iris")
    >>> Discretiser().fit(iris.iloc[:, :4], iris["species"]).cuts_["petal_width"]
    (0.8, 1.75)
    """

    numeric: Numeric = field(default="mdl", kw_only=False)
    bins: int = 10

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn the cut points.

        Parameters
        ----------
        X : DataFrame or array
            The rows.

        Returns
        -------
        self
            The fitted transformer.
        """
        X, options = as_table(X), ColumnOptions(self.numeric, self.bins, otherwise="mdl")
        if is_sparse(X):
            raise BnlabError("Discretiser takes no sparse matrix. Pass an array or a DataFrame.")
        table: TableLike
        if y is None:
            if isinstance(self.numeric, str) and self.numeric == "mdl":
                raise BnlabError("MDL requires y to be passed, but the target y is None.")
            header, table, target = Header.of(X), Table.of(X, weights=sample_weight), None
            header.require_columns(len(X))
        else:
            labelled = Labelled.of(X, y, sample_weight)
            header, table, target = labelled.header(), labelled.table(), labelled.target
        variables = _cut_variables(table, options, target)
        cut = [v for v in variables.values() if isinstance(v, DiscreteVariable)]
        self.cuts_ = {variable.name: variable.cuts for variable in cut if variable.cuts is not None}
        if whole := [name for name, cuts in self.cuts_.items() if not cuts]:
            warn(f"No cut point was found in {listing(whole)}, so each is one interval.")
        elif not self.cuts_:
            warn("No column is both numeric and to be cut, so transform will change nothing.")
        self._adopt_columns(header, {name: variables[name] for name in self.cuts_})
        return self

    def __call__(self, values: Any, classes: Any, weights: Any = None) -> tuple[float, ...]:
        """The cut points of one column, so that this can be a classifier's ``numeric`` too."""
        target = None if classes is None else "class"
        column = None if target is None else (target, classes)
        table = replace(Table.of({"x": values}, weights=weights, classes=column), is_part=True)
        options = ColumnOptions(self.numeric, self.bins)
        return find_discrete(_cut_variables(table, options, target), "x").cuts or ()

    def transform(self, X: Any) -> Any:
        """Cut the numeric columns. Missing values and other columns stay as they are.

        Parameters
        ----------
        X : DataFrame, array or Dask DataFrame
            The rows.

        Returns
        -------
        DataFrame or ndarray
            A DataFrame gets ordered categories named for the intervals, and an array their numbers.
        """
        if is_dask(X):
            return X.map_partitions(copy.copy(self._fitted()).transform)
        X, data = as_table(X), self.encode(X)
        frame = self.header_.reading.blanked(self.header_.aligned(X, type(self).__name__)).copy()
        labels = match_columns({str(label): label for label in frame.columns}, data.variables)
        for name, label in labels.items():
            intervals = data.categories(name).as_ordered()
            numbers = np.where(intervals.isna(), np.nan, intervals.codes)
            frame[label] = intervals if isinstance(X, pd.DataFrame) else numbers
        return frame if isinstance(X, pd.DataFrame) else frame.to_numpy()


def _cut_variables(
    table: TableLike, options: ColumnOptions, target: str | None
) -> dict[str, Variable]:
    """To ask for intervals is to declare the columns numeric, even those of 0 and 1."""
    return settle_schema(table, replace(table.survey(), codes={}), options, target).variables
