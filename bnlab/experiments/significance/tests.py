"""How far chance can move a score, and whether a difference between models is more than that."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, stdtr, stdtrit

from bnlab.types import Floats

ALPHA = 0.05
# Scores closer than this differ only by rounding.
ROUNDING = 1e-12


class Noise(NamedTuple):
    """An estimate of a score's sampling variance, and its degrees of freedom."""

    variance: float
    freedom: int

    @property
    def quantile(self) -> float:
        """How many standard errors a 95% interval reaches to each side."""
        return float(stdtrit(self.freedom, 1 - ALPHA / 2))


@dataclass(frozen=True)
class Measurement:
    """A difference's 95% interval, and the two-sided p-value of its being 0."""

    low: float
    high: float
    p_value: float


def corrected_variance(values: Floats, overlap: float, most: float = np.inf) -> Noise | None:
    """Nadeau and Bengio's (2003) variance of a mean over folds, where two or more have a value.

    Training sets overlap, so per-fold values are not independent and the plain t-test finds
    differences that are not there. The correction adds ``overlap``, the ratio of test to training
    rows, to the usual 1/n, in which n counts at ``most`` so many folds.
    """
    values = values[~np.isnan(values)]
    if (count := len(values)) < 2:
        return None
    return Noise((1 / min(count, most) + overlap) * float(values.var(ddof=1)), count - 1)


def jackknife_variance(left_out: Floats, factor: float = 1.0) -> Noise | None:
    """The variance of a statistic, from its values without each of some independent batches."""
    left_out = left_out[~np.isnan(left_out)]
    if (count := len(left_out)) < 2:
        return None
    return Noise(factor * (count - 1) * float(left_out.var()), count - 1)


def t_test(least: float, most: float, noises: Sequence[Noise]) -> Measurement:
    """Test a difference by the most cautious of some estimates of its noise.

    Its bias is known only to put it between ``least`` and ``most``.
    """
    if not noises or np.isnan(least):
        return Measurement(np.nan, np.nan, np.nan)
    distance, margin, p_value = max(least, -most, 0.0), 0.0, 0.0
    for noise in noises:
        error = max(float(np.sqrt(noise.variance)), ROUNDING)
        margin = max(margin, noise.quantile * error)
        p_value = max(p_value, 2 * float(stdtr(noise.freedom, -distance / error)))
    return Measurement(least - margin, most + margin, p_value)


def score_interval(
    score: float, noise: Noise, step: float, bounds: tuple[float, float]
) -> tuple[float, float]:
    """A 95% interval that is wider away from a bound, as the noise of a score is.

    Between two bounds it is Wilson's, with as many trials as would give this variance. Above one
    bound it is symmetric in the logarithm. ``step`` is what one row changes.
    """
    (least, most), t, variance = bounds, noise.quantile, noise.variance
    if np.isfinite(span := most - least) and span and step:
        share = float(np.clip((score - least) / span, 0, 1))
        spread = share * (1 - share)
        shrink = t**2 * variance / span**2 / (spread + step / span)
        centre, half = share + shrink / 2, np.sqrt(shrink * spread + shrink**2 / 4)
        low, high = least + span * np.array([centre - half, centre + half]) / (1 + shrink)
    elif np.isfinite(least) and step:
        excess = score - least + step
        low, high = least - step + excess * np.exp(np.array([-t, t]) * np.sqrt(variance) / excess)
    else:
        low, high = score + np.array([-t, t]) * np.sqrt(variance)
    return float(low), float(high)


def mcnemar(first_is_right: NDArray[np.bool_], second_is_right: NDArray[np.bool_]) -> float:
    """McNemar's exact two-sided p-value, from the rows that just one of two models gets right."""
    differ = first_is_right != second_is_right
    total, wins = int(differ.sum()), int(first_is_right[differ].sum())
    return min(1.0, 2 * float(bdtr(min(wins, total - wins), total, 0.5)))


def format_p(p_value: float) -> str:
    if np.isnan(p_value):
        return "-"
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def quote_p(p_value: float) -> str:
    """A p-value as it stands in a sentence."""
    if np.isnan(p_value):
        return "cannot be tested"
    return "p < 0.001" if p_value < 0.001 else f"p = {format_p(p_value)}"
