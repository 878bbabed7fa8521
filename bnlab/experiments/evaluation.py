"""A model's scores on a task, with their intervals, and paired tests between two models."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bnlab.classifiers.models.baselines import MajorityClass
from bnlab.errors import BnlabError
from bnlab.experiments.metrics.predictions import Predictions
from bnlab.experiments.metrics.standard import METRICS, Metric, MetricChoice
from bnlab.experiments.significance.paired import Contrast, Pair, Score, contrast_scores
from bnlab.experiments.significance.tests import (
    ROUNDING,
    score_interval,
)
from bnlab.experiments.task import Task
from bnlab.types import Arc, Floats, Integers

_ROWS_DEALT = 5_000


@dataclass(eq=False)
class Evaluation:
    """One model's out-of-fold predictions on a task. Scores are worked out when asked for.

    ``model`` is unfitted, and ``encoded`` says whether it was given the table as numbers.
    ``log_probabilities`` is (repeats, rows, classes), and ``predicted`` holds the position of the
    class that its ``predict`` gave. ``are_flat`` says of each fit whether it gave one answer to all
    the rows that were held out. For a model made of networks,
    ``fold_arcs`` has each fold's share of them that hold each arc, and ``fold_sizes`` its free
    parameters; ``fold_choices`` says what a model that chooses its own family chose. The times are
    totals over the folds. ``notes`` are the warnings that the model raised. ``ignored`` marks, by
    repeat, any tested rows that do not count. ``again`` evaluates the model on another task.
    """

    task: Task = field(repr=False)
    model: Any
    log_probabilities: Floats = field(repr=False)
    predicted: Integers = field(repr=False)
    encoded: bool = False
    has_probabilities: bool = field(default=True, repr=False)
    are_flat: list[bool] = field(default_factory=list, repr=False)
    fold_arcs: list[dict[Arc, float]] = field(default_factory=list, repr=False)
    fold_sizes: list[int] = field(default_factory=list, repr=False)
    fold_choices: list[str] = field(default_factory=list, repr=False)
    fit_seconds: float = 0.0
    predict_seconds: float = 0.0
    notes: list[str] = field(default_factory=list, repr=False)
    ignored: NDArray[np.bool_] | None = field(default=None, repr=False)
    again: Callable[[Task], "Evaluation"] | None = field(default=None, repr=False)
    _by_fold: dict[Metric, Floats] = field(default_factory=dict, init=False, repr=False)
    _scores: dict[Metric, Score] = field(default_factory=dict, init=False, repr=False)
    _by_batch: dict[Metric, Floats] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def blank(cls, task: Task, model: Any, encoded: bool) -> Self:
        answers = np.full((*task.folds.shape, len(task.classes)), np.nan)
        return cls(task, model, answers, np.zeros_like(task.folds), encoded)

    def about(self, positive: int | None) -> Self:
        """The same answers, with metrics of one class about the class at this position."""
        if positive == self.task.positive:
            return self
        return replace(self, task=replace(self.task, positive=positive))

    @cached_property
    def without_copies(self) -> "Evaluation":
        """On the rows that have no copy in training or, where many have, under other splits."""
        if self.again and (apart := self.task.with_copies_apart):
            with suppress(BnlabError):  # It may fail on the rows that are left.
                return self.again(apart)
        return replace(self, ignored=self.task.copied)

    @cached_property
    def predictions(self) -> tuple[Predictions, ...]:
        """The pooled out-of-fold predictions of each repeat."""
        return tuple(
            said if counted.all() else said.take(np.flatnonzero(counted))
            for said, counted in zip(self._on_every_row, self._counted, strict=True)
        )

    @property
    def confusion(self) -> Floats:
        """Weighted counts by true and predicted class, averaged over the repeats."""
        return np.asarray(np.mean([pooled.confusion for pooled in self.predictions], axis=0))

    @property
    def n_parameters(self) -> float:
        """The mean number of free parameters over the folds, or NaN if it is not known."""
        return sum(self.fold_sizes) / len(self.fold_sizes) if self.fold_sizes else np.nan

    def score(self, metric: MetricChoice | Metric) -> float:
        """The metric of the pooled predictions, averaged over the repeats; for AUC, the folds."""
        metric = self.task.metric(metric)
        if self._is_by_fold(metric):
            return _mean(self.fold_scores(metric))
        return _mean(self._measured(metric, self._pooled(metric)))

    def fold_scores(self, metric: MetricChoice | Metric) -> Floats:
        """The metric in each fold, repeat after repeat."""
        if (metric := self.task.metric(metric)) not in self._by_fold:
            self._by_fold[metric] = self._measured(metric, self._fold_predictions)
        return self._by_fold[metric].copy()

    def interval(self, metric: MetricChoice | Metric) -> tuple[float, float]:
        """A 95% interval for the score that the model would get on new rows."""
        metric = self.task.metric(metric)
        found = self.with_noise(metric)
        score, noises = found.value, found.noises()
        if np.isnan(score) or not noises:
            return np.nan, np.nan
        if isinstance(self.model, MajorityClass) and np.ptp(self._left_out(metric)) < ROUNDING:
            return score, score  # Such as its AUC, which no row can move.
        if self._is_by_fold(metric) and 0 < np.mean(self.fold_scores(metric) == 0.5) < 1:
            # Constant predictions all score the same, which understates the variance over folds.
            sizes = np.unique(self.task.truth, return_counts=True)[1]
            noises.append(noises[0]._replace(variance=(1 / sizes.min() + 1 / sizes.max()) / 12))
        ends = np.array(
            [score_interval(score, noise, found.step, metric.bounds) for noise in noises]
        )
        low, high = np.add([ends.min(), ends.max()], found.bias()).clip(*metric.bounds)
        return float(low), float(high)

    def with_noise(self, metric: MetricChoice | Metric) -> Score:
        """The score, with all that its interval and its tests are worked out from."""
        if (metric := self.task.metric(metric)) in self._scores:
            return self._scores[metric]
        uncertainty, splits = self.task.uncertainty, self.task.resampling
        by_fold = self.fold_scores(metric) if splits.design == "folds" else np.empty(0)
        # The classes' shares, which the folds hide, do not move an AUC.
        needs_rows = not metric.is_by_fold or np.count_nonzero(~np.isnan(by_fold)) < 2
        # A ranking changes little from split to split, so a third repeat adds almost nothing.
        is_steady = splits.overlap and metric.reads == "ranks"
        first, tested = self.predictions[0], [said for said in self.predictions if len(said.rows)]
        hits = np.packbits(first.predicted == first.truth).tobytes().hex
        self._scores[metric] = Score(
            value=self.score(metric),
            sign=metric.sign,
            by_fold=by_fold.tolist() or None,
            left_out=self._left_out(metric).tolist() if needs_rows else None,
            overlap=float(splits.overlap),
            most_folds=2 * (1 + 1 / splits.overlap) if is_steady else np.inf,
            is_one_split=splits.design == "one split",
            step=uncertainty.step(metric),
            share=float(self._counted.any(axis=0).mean()) or 1.0,
            hit=abs(uncertainty.one_more_hit(metric, first)),
            tilt=uncertainty.tilt(metric, 1 - self.score(METRICS["accuracy"])),
            excess=_mean(list(map(metric.excess, tested))) if metric.excess else 0.0,
            above_chance=self._above_chance(metric),
            hits=hits() if _suits_mcnemar(self.task, metric.name) else None,
        )
        return self._scores[metric]

    @cached_property
    def arc_frequencies(self) -> dict[Arc, float]:
        """How often each (parent, child) arc was learned, from 0 to 1, over the folds."""
        totals: Counter[Arc] = Counter()
        for arcs in self.fold_arcs:
            totals.update(arcs)
        return {arc: total / len(self.fold_arcs) for arc, total in totals.items()}

    def _above_chance(self, metric: Metric) -> float:
        """How much worse the same answers would score if they were dealt to the rows at random."""
        said = next(iter(self._pooled(metric)))
        if self.task.resampling.design not in ("folds", "leave-one-out") or not len(said.rows):
            return 0.0
        said = said.take(np.tile(np.arange(len(said.rows)), _ROWS_DEALT // len(said.rows) + 1))
        order = np.random.default_rng(0).permutation(len(said.rows))
        dealt = replace(said, truth=said.truth[order], weights=said.weights[order])
        gap = self.score(metric) - self._measured(metric, [dealt])[0]
        return metric.sign * float(np.nan_to_num(gap))

    def _measured(self, metric: Metric, parts: Iterable[Predictions]) -> Floats:
        is_defined = self.has_probabilities or metric.reads == "classes"
        return np.array([metric.measure_part(said) if is_defined else np.nan for said in parts])

    def _is_by_fold(self, metric: Metric) -> bool:
        if not metric.is_by_fold or self.task.resampling.design == "leave-one-out":
            return False
        return not np.isnan(self.fold_scores(metric)).all()

    def _pooled(self, metric: Metric) -> Iterable[Predictions]:
        return self._rankings if metric.reads == "ranks" else self.predictions

    def _left_out(self, metric: Metric) -> Floats:
        """The score without each batch of rows in turn, for the jackknife."""
        if metric not in self._by_batch:
            batches = self.task.uncertainty.batches
            if self._is_by_fold(metric):
                parts, whole = self._fold_predictions, self.fold_scores(metric)
            else:
                parts = list(self._pooled(metric))
                whole = self._measured(metric, parts)
            scores = np.tile(whole, (batches.max() + 1, 1))
            for place, said in enumerate(parts):
                own = batches[said.rows]
                touched = np.flatnonzero(np.bincount(own))
                rest = (said.take(np.flatnonzero(own != batch)) for batch in touched)
                scores[touched, place] = self._measured(metric, rest)
            has_rows = np.bincount(batches, self._counted.any(axis=0)) > 0
            self._by_batch[metric] = np.array([_mean(each) for each in scores[has_rows]])
        return self._by_batch[metric]

    @cached_property
    def _counted(self) -> NDArray[np.bool_]:
        is_tested = self.task.folds >= 0
        return is_tested if self.ignored is None else is_tested & ~self.ignored

    @cached_property
    def _on_every_row(self) -> list[Predictions]:
        return list(map(self.task.predictions, self.predicted, self.log_probabilities))

    @cached_property
    def _fold_predictions(self) -> list[Predictions]:
        tests = ((split.repeat, split.test) for split in self.task.resampling.splits)
        return [self._on_every_row[at].take(rows[self._counted[at, rows]]) for at, rows in tests]

    @cached_property
    def _rankings(self) -> tuple[Predictions, ...]:
        """The pooled predictions, where all the fits that rank nothing give one answer.

        Their priors differ a little, and would put each fold's rows in the wrong order.
        """
        splits, answers = self.task.resampling.splits, self.log_probabilities
        flat = [split for split, is_flat in zip(splits, self.are_flat, strict=False) if is_flat]
        if len(flat) < 2:
            return self.predictions
        with np.errstate(divide="ignore"):
            common = np.log(np.exp([answers[s.repeat, s.test[0]] for s in flat]).mean(axis=0))
        answers = answers.copy()
        for split in flat:
            answers[split.repeat, split.test] = common
        return replace(self, log_probabilities=answers).predictions


def _mean(values: Iterable[float]) -> float:
    """Of those that are defined."""
    defined = [value for value in values if not np.isnan(value)]
    return float(np.mean(defined)) if defined else np.nan


def contrast(
    evaluations: Mapping[str, Evaluation], pairs: Sequence[tuple[str, str]], metric: str
) -> dict[str, Contrast]:
    """Test each (model, against) pair, as one family. The result is keyed by model."""
    task = next(iter(evaluations.values())).task

    def without_copies(names: Pair) -> list[Score]:
        if not task.copied.any():
            return []
        pair = [evaluations[name].without_copies for name in names]
        if pair[0].task is not pair[1].task:  # One of them failed under the other splits.
            pair = [replace(evaluations[name], ignored=task.copied) for name in names]
        return [each.with_noise(metric) for each in pair]

    scores = {name: evaluations[name].with_noise(metric) for pair in pairs for name in pair}
    return contrast_scores(scores, pairs, without_copies)


def name_test(task: Task, metric: str) -> str:
    """The test of a difference that is valid for a task's splits."""
    splits = task.resampling
    if splits.design == "folds":
        return "corrected resampled t-test"
    if _suits_mcnemar(task, metric):
        return "McNemar's exact test"
    return f"{'corrected ' * (splits.design != 'one split')}paired jackknife of {splits.unit_name}"


def _suits_mcnemar(task: Task, metric: str) -> bool:
    """It counts hits of one fitted model on rows that are independent and weigh the same."""
    splits = task.resampling
    on_rows = splits.design == "one split" and splits.units is None
    return on_rows and metric in ("accuracy", "error_rate") and task.tested.weights is None
