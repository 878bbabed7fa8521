"""What a table and its splits imply for the intervals and tests of any model on them."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from bnlab.classifiers.costs import least_cost
from bnlab.experiments.metrics.predictions import Predictions
from bnlab.experiments.metrics.standard import Metric
from bnlab.experiments.splits.resampling import Resampling
from bnlab.types import Floats, Integers

# The jackknife measures all but one batch of the rows in turn, so a long table has fewer batches.
_MOST_BATCHES, _FEWEST_BATCHES, _ROWS_MEASURED = 50, 10, 2_000_000


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """``blank`` has the truth of every tested row, and its weight."""

    resampling: Resampling
    blank: Predictions
    random_state: int
    _steps: dict[Metric, float] = field(default_factory=dict)

    @cached_property
    def batches(self) -> Integers:
        """Each tested row's batch for the jackknife. Rows that depend on each other share one."""
        n_rows, units = len(self.blank.truth), self.resampling.units
        units = np.arange(n_rows) if units is None else units
        count = np.clip(_ROWS_MEASURED // n_rows, _FEWEST_BATCHES, _MOST_BATCHES)
        if self.resampling.design == "time order":
            return np.asarray(units * min(count, units.max() + 1) // (units.max() + 1))
        random = np.random.default_rng([self.random_state, 4])
        return np.asarray((random.permutation(units.max() + 1) % count)[units])

    def step(self, metric: Metric) -> float:
        """What one more wrong row changes a metric by, at most: the finest that it can measure."""
        if metric not in self._steps:
            right, *wrong = map(metric.measure_part, self._nearly_perfect)
            self._steps[metric] = float(np.nan_to_num(np.abs(np.subtract(wrong, right))).max())
        return self._steps[metric]

    def one_more_hit(self, metric: Metric, said: Predictions) -> float:
        """What it would change if a model found one more row of the rare class.

        For a model that finds almost none, that is far more than the rows' own spread shows.
        """
        if metric.reads != "classes":
            return 0.0
        predicted = said.predicted.copy()
        missed = np.flatnonzero((said.truth == self._rare) & (predicted != self._rare))
        predicted[missed[:1]] = self._rare
        before, after = map(metric.measure_part, (said, replace(said, predicted=predicted)))
        return float(np.nan_to_num(after - before))

    def tilt(self, metric: Metric, error_rate: float) -> float:
        """The most that the folds' class shares may have cost a model, in this metric.

        A fold that has more than its share of a class leaves its training set with less. That
        turns the decisions which rest on the prior: all of the majority class's, and fewer of a
        model's as it errs less than that.
        """
        if metric.reads != "classes" or not self._by_the_prior:
            return 0.0
        fair, *tilted = self._by_the_prior
        scores = list(map(metric.measure_part, tilted))
        loss = metric.sign * (metric.measure_part(fair) - float(np.mean(scores)))
        by_chance = fair.mean((fair.predicted != fair.truth).astype(float))
        return max(float(np.nan_to_num(loss)), 0.0) * min(error_rate / (by_chance or 1.0), 1.0)

    @cached_property
    def _rare(self) -> int:
        """The positive class, or else the one with the fewest rows."""
        sizes, positive = np.bincount(self.blank.truth), self.blank.positive
        return int(np.where(sizes > 0, sizes, np.inf).argmin()) if positive is None else positive

    @cached_property
    def _nearly_perfect(self) -> list[Predictions]:
        """Right answers; then the same with a rare row missed, and with a false alarm of it."""
        truth, n_classes = self.blank.truth, len(self.blank.classes)
        sizes, rare = np.bincount(truth, minlength=n_classes), self._rare
        common = int(np.where(np.arange(n_classes) == rare, -1, sizes).argmax())
        answers = []
        for true, said in (rare, rare), (rare, common), (common, rare):
            predicted = truth.copy()
            predicted[np.flatnonzero(truth == true)[:1]] = said
            logs = np.full((len(truth), n_classes), np.log(0.25 / (n_classes - 1)))
            logs[np.arange(len(truth)), predicted] = np.log(0.75)
            unweighted = replace(self.blank, weights=np.ones(len(truth)))
            answers.append(replace(unweighted, predicted=predicted, log_probabilities=logs))
        return answers

    @cached_property
    def _by_the_prior(self) -> list[Predictions]:
        """The decisions of the whole table's prior; then by repeat, those of each training set's.

        Empty if they are all the same.
        """
        if self.resampling.design != "folds":
            return []
        said, splits = self.blank, self.resampling.splits

        def totals(rows: Integers) -> Floats:
            return np.bincount(said.truth[rows], said.weights[rows], len(said.classes)).astype(
                float
            )

        whole = totals(said.rows)
        trained = (whole - totals(s.test) if s.train is None else totals(s.train) for s in splits)
        priors = np.array([whole, *trained])
        fair, *choices = priors.argmax(1) if said.costs is None else least_cost(priors, said.costs)
        if all(choice == fair for choice in choices):
            return []
        predicted = np.full((self.resampling.repeats, len(said.truth)), -1)
        for split, choice in zip(splits, choices, strict=True):
            predicted[split.repeat, split.test] = choice
        tilted = (replace(said, predicted=p).take(np.flatnonzero(p >= 0)) for p in predicted)
        return [replace(said, predicted=np.full(len(said.truth), fair)), *tilted]
