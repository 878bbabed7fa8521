"""What a model said about some rows, beside the truth: all that a metric is worked out from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnlab.types import Floats, Integers

# Past this log probability, rounding hides which of two rows the model is surer of.
_NEARLY_CERTAIN = -1e-9
_SIDES: tuple[Literal["left"], Literal["right"]] = ("left", "right")


@dataclass(frozen=True, eq=False)
class Predictions:
    """A model's answers on the ``rows`` of ``table``.

    ``truth`` and ``predicted`` hold positions in ``classes``, and ``log_probabilities`` is (rows,
    classes). Metrics of one class are about the one at ``positive`` or, if that is None, are the
    mean over the classes present, each against the rest. ``costs`` is ``[true, predicted]``.
    ``has_rows`` marks the classes that the whole table has, and not only declares.
    """

    table: pd.DataFrame
    rows: Integers
    classes: NDArray[Any]
    truth: Integers
    predicted: Integers
    log_probabilities: Floats
    weights: Floats
    positive: int | None = None
    costs: Floats | None = None
    has_rows: NDArray[np.bool_] | None = None

    def take(self, places: Integers) -> Self:
        by_row = ("rows", "truth", "predicted", "log_probabilities", "weights")
        return replace(self, **{name: getattr(self, name).take(places, axis=0) for name in by_row})

    def without_empty_classes(self) -> Self:
        """Another library's metric takes every class that it is shown to have rows."""
        if self.has_rows is None or self.has_rows.all():
            return self
        is_kept = self.has_rows.copy()
        is_kept[self.predicted] = True
        places, answers = is_kept.cumsum() - 1, self.log_probabilities[:, is_kept]
        return replace(
            self,
            classes=self.classes[is_kept],
            truth=places[self.truth],
            predicted=places[self.predicted],
            log_probabilities=answers - np.logaddexp.reduce(answers, axis=1, keepdims=True),
            positive=None if self.positive is None else int(places[self.positive]),
            costs=None,
            has_rows=None,
        )

    def against_the_rest(self, label: int) -> Self:
        """The same answers with two classes: 1 for the one at ``label``, and 0 for any other."""
        rest = np.logaddexp.reduce(np.delete(self.log_probabilities, label, axis=1), axis=1)
        return replace(
            self,
            classes=np.arange(2),
            truth=(self.truth == label).astype(np.intp),
            predicted=(self.predicted == label).astype(np.intp),
            log_probabilities=np.column_stack([rest, self.log_probabilities[:, label]]),
            positive=1,
            costs=None,
            has_rows=None,
        )

    @property
    def probabilities(self) -> Floats:
        return np.exp(self.log_probabilities)

    @cached_property
    def confusion(self) -> Floats:
        """Weighted counts: a row per true class, a column per predicted class."""
        size = len(self.classes)
        cells = self.truth * size + self.predicted
        return np.bincount(cells, self.weights, size * size).astype(float).reshape(size, size)

    @property
    def ranked_classes(self) -> list[int]:
        """The positions of the classes that the ranking metrics are about, if they are defined."""
        present = np.flatnonzero(self.confusion.sum(axis=1)).tolist()
        return [label for label in present if len(present) > 1 and self.positive in (None, label)]

    def ranking_scores(self, label: int) -> Floats:
        """Scores that order the rows as P(label) does, but do not tie where it rounds to 1."""
        scores = self.log_probabilities[:, label].copy()
        certain = np.flatnonzero(scores > _NEARLY_CERTAIN)
        others = np.delete(self.log_probabilities[certain], label, axis=1)
        scores[certain] = np.minimum(-np.logaddexp.reduce(others, axis=1), np.finfo(float).max)
        return scores

    def hits_and_false_alarms(self, label: int) -> tuple[Floats, Floats]:
        """The weight of rows in and outside the class that passes each falling threshold.

        Both start at 0 and end at their totals: the raw form of ROC and precision-recall curves.
        """
        scores, inside = self.ranking_scores(label), self.truth == label
        ours, our_weights = _weight_above(scores[inside], self.weights[inside])
        theirs, their_weights = _weight_above(scores[~inside], self.weights[~inside])
        # The curves turn only at the class's own scores: once before its rows pass, once after.
        firsts = np.flatnonzero(np.append(True, ours[1:] != ours[:-1]))
        hits = np.repeat(np.append(our_weights[firsts], 0.0), 2)
        passed = (their_weights[theirs.searchsorted(ours[firsts], side)] for side in _SIDES)
        false_alarms = np.concatenate([their_weights[:1], np.stack([*passed], 1).ravel(), [0.0]])
        return hits[::-1], false_alarms[::-1]

    @cached_property
    def areas(self) -> tuple[float, float]:
        """The areas under the ROC curve and under the precision-recall steps."""
        if not (labels := self.ranked_classes):
            return np.nan, np.nan
        areas = []
        for label in labels:
            hits, false_alarms = self.hits_and_false_alarms(label)
            roc = np.trapezoid(hits, false_alarms) / (hits[-1] * false_alarms[-1])
            precision = hits[1:] / np.maximum(hits[1:] + false_alarms[1:], np.finfo(float).tiny)
            areas.append((roc, (np.diff(hits) * precision).sum() / hits[-1]))
        auc, average_precision = np.mean(areas, axis=0)
        return float(auc), float(average_precision)

    def reliability(self, n_bins: int) -> Floats:
        """Totals by bin of probability: the rows, their weight, what was said, what came true,
        and the variance of the last if the model is calibrated.

        The probability is that of the positive class or, with none, of the most probable one.
        """
        probabilities, weights = self.probabilities, self.weights
        labels = probabilities.argmax(axis=1) if self.positive is None else self.positive
        said = probabilities[np.arange(len(self.truth)), labels]
        bins = np.minimum((said * n_bins).astype(int), n_bins - 1)
        variance = weights**2 * said * (1 - said)
        terms = (None, weights, weights * said, weights * (self.truth == labels), variance)
        return np.array([np.bincount(bins, term, n_bins) for term in terms])

    def mean(self, values: Floats) -> float:
        """The weighted mean of a value for each row."""
        # Not a dot product, whose rounding would depend on the number of BLAS threads.
        return float((values * self.weights).sum() / self.weights.sum())


def _weight_above(scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The scores in rising order, and the weight from each position on, ending in 0."""
    if weights.min() == weights.max():  # Sorting values is several times faster than indices.
        return np.sort(scores), weights[0] * np.arange(len(scores), -1, -1)
    order = np.argsort(scores)
    return scores[order], np.append(weights[order[::-1]].cumsum()[::-1], 0.0)
