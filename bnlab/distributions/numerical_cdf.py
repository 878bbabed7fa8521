"""The cdf of a distribution that gives only its density and random values."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from bnlab.kernels.compiler import Array

_QUANTILES = np.linspace(0, 1, 17)
_OUTWARDS = 4.0 ** np.arange(-10, 16)  # In spans of the draws: the breaks beyond them.
_COUNT_SPANS = 8  # How far beyond the draws counts are summed.


def numerical_cdf(density: Callable[[Any], Array], draws: Array, numbers: Array) -> Array:
    """The ``draws`` show where the mass lies, and whether it is on the whole numbers alone."""
    from scipy.integrate import quad

    least, most = float(draws.min()), float(draws.max())
    span = (most - least) or 1.0
    if (draws == np.round(draws)).all():
        first, last = least - _COUNT_SPANS * span, most + _COUNT_SPANS * span
        ends = np.arange(first if least < 0 else max(first, 0), last + 1)
        masses = density(ends)
    else:
        # Zero is a break because many densities begin there, some with a pole.
        outer = [least - span * _OUTWARDS, most + span * _OUTWARDS, [0]]
        breaks = np.concatenate([np.quantile(draws, _QUANTILES), *outer])
        breaks = np.union1d(breaks, numbers[(breaks.min() < numbers) & (numbers < breaks.max())])
        parts = (
            quad(lambda x: density(x)[0], *part, full_output=True) for part in pairwise(breaks)
        )
        ends, masses = breaks[1:], np.array([part[0] for part in parts])
    found = np.append(0, masses.cumsum())[ends.searchsorted(numbers, "right")]
    return np.where(np.isnan(numbers), np.nan, found)
