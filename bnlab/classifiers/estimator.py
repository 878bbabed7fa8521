"""What classifiers, clusterers and the discretiser share as scikit-learn estimators."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import Field, field, make_dataclass
from functools import partial
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np
import pandas as pd
from sklearn import exceptions
from sklearn.base import BaseEstimator

from bnlab.data.dataset import Dataset
from bnlab.data.encoding import Encoder
from bnlab.data.header import Header
from bnlab.data.partitions import by_partition
from bnlab.data.variables import Variable
from bnlab.docstrings import documented
from bnlab.errors import BnlabError


class NotFittedError(BnlabError, exceptions.NotFittedError):
    """An estimator was used before ``fit``."""


@documented
@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
class TableEstimator(BaseEstimator):
    """An estimator that declares its options once, and encodes new rows as it did the first.

    A subclass's ``__init__`` is written from its annotated defaults and those of its parents.
    ``window: int = 2`` in the class body adds a keyword argument, and ``smoothing = 1.0`` changes
    an inherited default. ``field(default=2, kw_only=False)`` also lets one be passed by position.
    A class that writes its own ``__init__`` keeps it.
    """

    _declared: ClassVar[
        dict[str, tuple[Any, bool]]
    ] = {}  # Each option's type, and if keyword-only.

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        declared = {
            name: entry
            for parent in reversed(cls.__bases__)
            for name, entry in getattr(parent, "_declared", {}).items()
        }
        for name, kind in inspect.get_annotations(cls).items():
            if name in vars(cls) and name == name.strip("_") and "ClassVar" not in str(kind):
                declared[name] = (kind, declared.get(name, (kind, True))[1])
                if isinstance(default := vars(cls)[name], Field):
                    declared[name] = (kind, bool(default.kw_only))
                    setattr(cls, name, default.default)
        cls._declared = declared
        if "__init__" not in vars(cls) and declared.keys() & vars(cls):
            listed = [
                (name, kind, field(default=inspect.getattr_static(cls, name), kw_only=kw_only))
                for name, (kind, kw_only) in declared.items()
            ]
            written = make_dataclass(cls.__name__, listed, repr=False, eq=False)
            cls.__init__ = written.__init__  # type: ignore[misc, method-assign]
        documented(cls)

    def encode(self, X: Any) -> Dataset:
        """Encode rows as the training rows were.

        Returns
        -------
        Dataset
            States as small integers, with numbers cut at the learned cut points.
        """
        columns, n_rows = self._fitted().header_.columns_of(X, type(self).__name__)
        own = *self.header_.names, getattr(self, "target_", "")
        columns = self.header_.reading.blanked(columns) if self.header_.names else columns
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

    def _fitted(self) -> Self:
        """The estimator, or an error if it is not fitted."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self

    def _lazily(self, X: Any, method: str, columns: Any, dtype: Any, **options: Any) -> Any:
        """A method's answers for a Dask frame, as the estimator gives them now.

        They are a Dask DataFrame or, if ``columns`` is one name, a Series.
        """
        # Checked first, so that a wrong header fails early.
        self.encode(pd.DataFrame(columns=X.columns))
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
