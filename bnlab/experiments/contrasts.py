"""Paired tests between models that were scored on the same folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bnlab.experiments.evaluation import Evaluation
from bnlab.experiments.significance import ALPHA, Measurement, mcnemar, t_test
from bnlab.experiments.task import Task
from bnlab.learning.multiple_tests import holm


@dataclass(frozen=True)
class Contrast:
    """One model against another.

    ``difference`` is between the scores, ``model`` minus ``against``. The 95% interval
    and the tests are those that `name_test` names. ``p_value`` has Holm's adjustment, and
    ``outcome`` is "better" or "worse" where it is below 0.05, or else "unclear". Where tested
    rows have copies in training, a difference must be clear both with and without them.
    """

    model: str
    against: str
    difference: float
    low: float
    high: float
    unadjusted_p_value: float
    p_value: float
    outcome: str


def contrast(
    evaluations: Mapping[str, Evaluation], pairs: Sequence[tuple[str, str]], metric: str
) -> dict[str, Contrast]:
    """Test each (model, against) pair, as one family. The result is keyed by model."""
    task = next(iter(evaluations.values())).task
    tests = [_test(evaluations[model], evaluations[against], metric) for model, against in pairs]
    adjusted = holm([test.p_value for test in tests])
    contrasts = {}
    for (model, against), test, p_value in zip(pairs, tests, adjusted, strict=True):
        difference = evaluations[model].score(metric) - evaluations[against].score(metric)
        direction = "better" if difference * task.metric(metric).sign > 0 else "worse"
        outcome = direction if p_value < ALPHA else "unclear"
        found = (difference, test.low, test.high, test.p_value, p_value, outcome)
        contrasts[model] = Contrast(model, against, *found)
    return contrasts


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
    return on_rows and metric == "accuracy" and task.tested.weights is None


def _test(ours: Evaluation, theirs: Evaluation, metric: str) -> Measurement:
    found = _test_of_rows(ours, theirs, metric)
    if not found.p_value < ALPHA or not ours.task.copied.any():
        return found
    pair = [ours.without_copies, theirs.without_copies]
    if pair[0].task is not pair[1].task:  # One of them failed under the other splits.
        pair = [replace(each, ignored=each.task.copied) for each in (ours, theirs)]
    others = _test_of_rows(pair[0], pair[1], metric)
    agrees = (found.low + found.high) * (others.low + others.high) > 0
    p_value = max(found.p_value, others.p_value) if agrees else 1.0
    # With no other rows to go by, the whole lead may be the copies'.
    ends = [found.low, found.high, *np.nan_to_num([others.low, others.high]).tolist()]
    return Measurement(min(ends), max(ends), p_value)


def _test_of_rows(ours: Evaluation, theirs: Evaluation, name: str) -> Measurement:
    metric = ours.task.metric(name)
    difference = ours.score(metric) - theirs.score(metric)
    our_least, our_most = ours.bias(metric, theirs)
    their_least, their_most = theirs.bias(metric, ours)
    least, most = difference + our_least - their_most, difference + our_most - their_least
    found = t_test(least, most, ours.noises(metric, theirs))
    if not _suits_mcnemar(ours.task, name):
        return found
    hits = (each.predictions[0].predicted == each.predictions[0].truth for each in (ours, theirs))
    return replace(found, p_value=mcnemar(*hits))
