"""A score with all that its noise is judged by, and the test of two such scores.

It is plain data with no rows in it, so a study can store it and test its cells afterwards.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bnlab.experiments.significance.tests import (
    ALPHA,
    Measurement,
    Noise,
    corrected_variance,
    jackknife_variance,
    mcnemar,
    t_test,
)
from bnlab.learning.null_distributions import holm
from bnlab.types import Floats


@dataclass(frozen=True)
class Score:
    """One model's ``value`` of one metric. ``sign`` is 1 if more is better, or else -1."""

    value: float
    sign: int
    by_fold: list[float] | None  # Where the rows were dealt into folds.
    left_out: list[float] | None  # Without each batch of rows in turn.
    overlap: float  # The ratio of tested to training rows.
    most_folds: float  # How many of them count.
    is_one_split: bool
    step: float  # What one more wrong row would change.
    share: float  # Of the table's rows, those that are counted.
    hit: float  # What one more row found of the rare class would change.
    tilt: float  # What the folds' class shares may have cost.
    excess: float  # The metric's own bias.
    above_chance: float
    hits: str | None = None  # For McNemar's test: a bit for each row, in hexadecimal.
    has_own_splits: bool = False  # Whether it comes of a second run that kept copies apart.

    @property
    def standard_error(self) -> float:
        """By the most cautious estimate."""
        return float(np.sqrt(max((noise.variance for noise in self.noises()), default=np.nan)))

    def noises(self, against: "Score | None" = None) -> list[Noise]:
        """The variance of the score, or of its difference from another, by each means.

        The jackknife sees how the tested rows vary. Where they are training rows too, that is only
        half of the noise: Nadeau and Bengio's correction doubles the variance of single rows.
        Stratified folds hide how the classes' shares vary, so folds alone are not enough either.
        All rows can agree by chance, so each estimate allows for one that does not.
        """

        def values(field: str) -> Floats:
            ours, theirs = getattr(self, field), getattr(against, field, 0.0)
            return np.empty(0) if ours is None or theirs is None else np.subtract(ours, theirs)

        found, least = [], (self.step / self.share) ** 2
        if noise := corrected_variance(values("by_fold"), self.overlap, self.most_folds):
            found.append(noise._replace(variance=max(noise.variance, least)))
        if noise := jackknife_variance(values("left_out"), 1 if found or self.is_one_split else 2):
            found.append(noise._replace(variance=noise.variance + least))
        more = max(min(self.hit, (against or self).hit) ** 2 - self.step**2, 0)
        return [each._replace(variance=each.variance + more) for each in found]

    def bias(self, against: "Score | None" = None) -> tuple[float, float]:
        """The least and the most that should be added to the score to undo a known bias.

        On a table with no signal, the held-out and the training rows are anticorrelated. So
        a score below chance may come of the splitting, unless the model ``against`` finds a link.
        """
        lost = max(-self.above_chance, 0.0)
        if against:
            lost = max(lost - max(against.above_chance, 0.0), 0.0)
        tilt, lost = self.sign * self.tilt, self.sign * lost
        return min(tilt, lost, 0.0) - self.excess, max(tilt, lost, 0.0)


@dataclass(frozen=True)
class Contrast:
    """One model against another.

    ``difference`` is between the scores, ``model`` minus ``against``, with a 95% interval from
    ``low`` to ``high``. ``p_value`` has Holm's adjustment, and ``outcome`` is "better" or "worse"
    where it is below 0.05, or else "unclear". Where tested rows have copies in training, a
    difference must be clear both with and without them.
    """

    model: str
    against: str
    difference: float
    low: float
    high: float
    unadjusted_p_value: float
    p_value: float
    outcome: str


Pair = tuple[str, str]


def contrast_scores(
    scores: Mapping[str, Score],
    pairs: Sequence[Pair],
    without_copies: Callable[[Pair], Sequence[Score]],
) -> dict[str, Contrast]:
    """Test each (model, against) pair, as one family. The result is keyed by model.

    ``without_copies`` gives a pair's scores on the rows that have no copy in training, or nothing
    if no row has one. It is called only for a difference that is clear on all the rows.
    """
    tests = []
    for pair in pairs:
        test = _test(*map(scores.__getitem__, pair))
        others = without_copies(pair) if test.p_value < ALPHA else ()
        tests.append(_confirmed(test, *others) if others else test)
    adjusted, contrasts = holm([test.p_value for test in tests]), {}
    for (model, against), test, p_value in zip(pairs, tests, adjusted, strict=True):
        difference = scores[model].value - scores[against].value
        direction = "better" if difference * scores[model].sign > 0 else "worse"
        outcome = direction if p_value < ALPHA else "unclear"
        found = (difference, test.low, test.high, test.p_value, p_value, outcome)
        contrasts[model] = Contrast(model, against, *found)
    return contrasts


def _test(ours: Score, theirs: Score) -> Measurement:
    (our_least, our_most), (their_least, their_most) = ours.bias(theirs), theirs.bias(ours)
    difference = ours.value - theirs.value
    least, most = difference + our_least - their_most, difference + our_most - their_least
    found = t_test(least, most, ours.noises(theirs))
    if ours.hits is None or theirs.hits is None:
        return found
    bits = (np.frombuffer(bytes.fromhex(hits), np.uint8) for hits in (ours.hits, theirs.hits))
    return replace(found, p_value=mcnemar(*(np.unpackbits(own).view(bool) for own in bits)))


def _confirmed(found: Measurement, ours: Score, theirs: Score) -> Measurement:
    is_paired = ours.has_own_splits == theirs.has_own_splits
    others = _test(ours, theirs) if is_paired else Measurement(np.nan, np.nan, np.nan)
    agrees = (found.low + found.high) * (others.low + others.high) > 0
    p_value = max(found.p_value, others.p_value) if agrees else 1.0
    # With no other rows to go by, the whole lead may be the copies'.
    ends = [found.low, found.high, *np.nan_to_num([others.low, others.high]).tolist()]
    return Measurement(min(ends), max(ends), p_value)
