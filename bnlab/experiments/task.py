"""A table made ready for scoring models: its rows, its classes, its splits and its metrics."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnlab.classifiers.sequences import SequenceClassifier
from bnlab.data.labelled import Labelled
from bnlab.data.spelling import find_name
from bnlab.data.survey import binary_columns
from bnlab.data.table import Table
from bnlab.errors import BnlabError, unknown
from bnlab.experiments.metrics.predictions import Predictions
from bnlab.experiments.metrics.standard import Metric, MetricChoice, find_metric
from bnlab.experiments.significance.uncertainty import Uncertainty
from bnlab.experiments.splits.copies import Copies
from bnlab.experiments.splits.resampling import Resampling
from bnlab.experiments.splits.sequences import Order, with_order
from bnlab.types import Floats, Integers

_MANY_COPIES = 0.02  # Of the tested rows.


@dataclass(frozen=True, eq=False)
class Task:
    """What every model of a comparison shares.

    Models learn from rows of ``X``, ``y`` and ``weights``, and are scored on rows of ``tested``:
    the same rows, or a test table. ``classes`` are sorted, and include any that are declared but
    never occur, as a classifier's do. ``truth`` is each tested row's position among them, and
    ``positive`` that of the class which metrics such as F1 are about, if any. ``costs`` is
    ``[true, predicted]``. ``left_out`` says why the reader dropped any column.
    """

    name: str
    target: str
    X: pd.DataFrame
    y: pd.Series
    weights: Floats | None
    tested: Labelled
    classes: NDArray[Any]
    truth: Integers
    resampling: Resampling
    positive: int | None
    costs: Floats | None
    metrics: dict[str, Metric]
    left_out: dict[str, str]
    random_state: int
    order: Order | None = None

    @property
    def repeats(self) -> int:
        return self.resampling.repeats

    @property
    def n_folds(self) -> int:
        return self.resampling.n_folds

    @cached_property
    def has_numbers(self) -> bool:
        return len(binary_columns(self.X)) < sum(dtype.kind in "iuf" for dtype in self.X.dtypes)

    @cached_property
    def folds(self) -> Integers:
        """By repeat and tested row: the fold, from 0, in which it is tested, or -1 for none."""
        folds = np.full((self.repeats, len(self.truth)), -1)
        for number, split in enumerate(self.resampling.splits):
            folds[split.repeat, split.test] = number % self.n_folds
        return folds

    @cached_property
    def class_sizes(self) -> pd.Series:
        """The number of rows of ``y`` in each class that occurs."""
        sizes = self.y.value_counts().reindex(pd.Index(self.classes, object), fill_value=0)
        return sizes[sizes > 0]

    @cached_property
    def row_weights(self) -> Floats:
        """The tested rows' weights, or ones where the table has none."""
        return np.ones(len(self.truth)) if self.tested.weights is None else self.tested.weights

    def splits(self) -> Iterator[tuple[int, Integers, Integers]]:
        """The repeat, the training rows and the test rows of each fold in turn."""
        for split in self.resampling.splits:
            yield split.repeat, split.training_rows(len(self.X)), split.test

    def tables_for(self, model: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The training and the tested rows, with their sequences and times if the model asks."""
        if not isinstance(model, SequenceClassifier):
            return self.X, self.tested.X
        if self.order is None:
            raise BnlabError("A SequenceClassifier needs whole sequences. Score it with compare.")
        return with_order(self.X, self.order.training), with_order(self.tested.X, self.order.tested)

    @cached_property
    def coded(self) -> tuple[Table, Table] | None:
        """The training and the tested rows as bnlab's models read them, once for all folds.

        None if a column cannot be read, which need not trouble a model that leaves it out.
        """
        try:
            training = Table.of(self.X)
            return training, training if self.tested.X is self.X else Table.of(self.tested.X)
        except BnlabError:
            return None

    @cached_property
    def copied(self) -> NDArray[np.bool_]:
        """By repeat and tested row: whether it has a copy in training that chance hardly made."""
        return self._copies.in_training(self.resampling)

    @cached_property
    def with_copies_apart(self) -> "Task | None":
        """The task under splits that keep copies apart, or None if the other rows will serve.

        They do unless they lack a third of some class.
        """
        tested = (self.folds >= 0).sum(axis=0)
        copied, rows = (np.bincount(self.truth, n) for n in (self.copied.sum(axis=0), tested))
        if not self.has_many_copies or (3 * copied <= rows).all():
            return None
        splits = self._copies.kept_apart(self.resampling, self.truth, self.random_state)
        return None if splits is None else replace(self, resampling=splits)

    @cached_property
    def _copies(self) -> Copies:
        return Copies.among(self.X, self.y, self.tested.X)

    @property
    def has_many_copies(self) -> bool:
        """Whether they are worth a word in a verdict. Any number counts in the tests."""
        return bool(self.copied.sum() >= _MANY_COPIES * (self.folds >= 0).sum())

    @cached_property
    def uncertainty(self) -> Uncertainty:
        """What the splits and the tested rows imply for every model's intervals and tests."""
        return Uncertainty(self.resampling, self.blank_predictions(), self.random_state)

    def blank_predictions(self) -> Predictions:
        """The answers of a model that is right on every row, but gives each class one chance."""
        even = np.broadcast_to(-np.log(len(self.classes)), (len(self.truth), len(self.classes)))
        return self.predictions(self.truth, even)

    def metric(self, choice: MetricChoice | Metric) -> Metric:
        """One of ``metrics``, or any other."""
        if isinstance(choice, Metric):
            return choice
        return self.metrics[str(choice)] if choice in self.metrics else find_metric(choice)

    def predictions(self, predicted: Integers, log_probabilities: Floats) -> Predictions:
        """A model's answers on every row of ``tested``, beside the truth."""
        return Predictions(
            self.tested.X,
            np.arange(len(self.truth)),
            self.classes,
            self.truth,
            predicted,
            log_probabilities,
            self.row_weights,
            self.positive,
            self.costs,
            self._has_rows,
        )

    @cached_property
    def _has_rows(self) -> NDArray[np.bool_]:
        return np.bincount(self.truth, minlength=len(self.classes)) > 0


def find_class(kind: str, label: object, classes: NDArray[Any], present: NDArray[Any]) -> int:
    """The position of a class named as a user would type it, which must have rows."""
    names = [str(each) for each in classes]
    choices = [names[position] for position in np.flatnonzero(present)]
    found = find_name(str(label), choices)
    if found is None:
        raise unknown(kind, label, choices)
    return names.index(found)
