"""What classifiers and clusterers share as scikit-learn estimators."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import exceptions
from sklearn.base import BaseEstimator

from bnlab.classifiers.options import DeclaresOptions
from bnlab.data.dataset import Dataset
from bnlab.data.encoding import Encoder
from bnlab.data.header import Header
from bnlab.data.partitions import by_partition
from bnlab.data.variables import Variable
from bnlab.drawable import Drawable
from bnlab.errors import BnlabError


class NotFittedError(BnlabError, exceptions.NotFittedError):
    """An estimator was used before ``fit``."""


class TableEstimator(DeclaresOptions, BaseEstimator):
    """An estimator that remembers its columns, and encodes new rows as it did the first."""

    def fitted(self) -> Self:
        """Internal: the estimator, or an error if it is not fitted."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self

    def encode(self, X: Any) -> Dataset:
        """Internal: rows as small integers and floats."""
        columns, n_rows = self.fitted().header_.columns_of(X, type(self).__name__)
        own = *self.header_.names, getattr(self, "target_", "")
        return self._encoder.evidence(columns, n_rows, expect_all=True, unread=own)

    @property
    def n_features_in_(self) -> int:
        """How many columns the estimator was fitted on."""
        return self.header_.width

    @property
    def feature_names_in_(self) -> np.ndarray:
        """Their names, if they had any."""
        if not self.header_.named:
            raise AttributeError("The columns had no names, so there is no feature_names_in_.")
        return np.array(self.header_.names, object)

    def _lazily(self, X: Any, method: str, columns: Any, dtype: Any, **options: Any) -> Any:
        """A method's answers for a Dask frame, as the estimator gives them now.

        They are a Dask DataFrame or, if ``columns`` is one name, a Series.
        """
        self.encode(pd.DataFrame(columns=X.columns))  # A wrong header is told of at once.
        answer = partial(getattr(copy.copy(self), method), **options)
        names = [columns] if isinstance(columns, str) else list(columns)
        answers = by_partition(X, answer, names, dtype)
        return answers[columns] if isinstance(columns, str) else answers

    def _adopt_columns(self, header: Header, variables: dict[str, Variable]) -> None:
        self.header_, self.variables_ = header, variables
        self._encoder = Encoder(variables.values())

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """A fit that fails leaves the estimator as it was."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def __sklearn_is_fitted__(self) -> bool:
        return "header_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class NetworkEstimator(Drawable, TableEstimator):
    """One whose graph a notebook shows, in place of scikit-learn's box."""

    def _repr_svg_(self) -> str | None:
        return super()._repr_svg_() if self.__sklearn_is_fitted__() else None

    def _repr_html_(self) -> str | None:
        return self._repr_svg_()

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        picture = self._repr_svg_()
        return {"text/plain": repr(self), **({"image/svg+xml": picture} if picture else {})}
