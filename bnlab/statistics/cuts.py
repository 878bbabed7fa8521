"""Discretisers: functions that find the cut points of a numeric column.

One takes the column's ``values`` and their ``classes`` (None where there is no class), and gives
cut points. If it has a parameter ``weights``, equal rows come merged and weighted. If it has one
called ``bins``, it is given that option.
"""

import inspect
import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.variables import label_array
from bnlab.errors import BnlabError, warn
from bnlab.registry import register
from bnlab.statistics.histogram import Histogram
from bnlab.types import Array

FindCuts = Callable[..., Iterable[float]]

DISTINCT_VALUES = 2**15  # The capacity of the histograms that cut points are found on.
MAX_BINS = 10_000

_MOST_ROWS = 2**22  # That are spelled out for a discretiser that takes no weights.


@register("mdl", "discretiser")
def mdl_cuts(values: Array, classes: Array | None, weights: Array) -> list[float]:
    """Fayyad and Irani's (1993) cuts.

    Each interval is split where the class entropy falls most, as long as the gain pays for
    describing the cut.
    """
    if classes is None:
        raise BnlabError("MDL cut points need a class. Use numeric='quantile' or 'uniform' here.")
    values, places = np.unique(values, return_inverse=True)
    codes, seen = pd.factorize(classes)
    counts = np.bincount(codes * len(values) + places, weights, len(seen) * len(values))
    counts = counts.reshape(len(seen), -1)
    # The best cut is never inside a run of values that all belong to one class.
    sole_class = np.where(np.count_nonzero(counts, axis=0) == 1, counts.argmax(axis=0), -1)
    ends = np.flatnonzero((sole_class < 0) | (np.diff(sole_class, append=-1) != 0))
    running = np.pad(np.cumsum(counts, axis=1)[:, ends], ((0, 0), (1, 0)))
    cuts, intervals = [], [(0, len(ends))]
    while intervals:
        low, high = intervals.pop()
        if high - low < 2:
            continue
        whole, inner = running[:, high] - running[:, low], running[:, low + 1 : high]
        below, above = inner - running[:, low, None], running[:, high, None] - inner
        total, remaining = whole.sum(), _information(below) + _information(above)
        best = int(np.argmin((remaining / total).round(12)))
        gain = (_information(whole) - remaining[best]) / total
        n_classes = np.count_nonzero(whole)
        description = math.log(max(total - 1, 1)) + math.log(3 ** int(n_classes) - 2)
        for part, sign in (whole, -1), (below[:, best], 1), (above[:, best], 1):
            entropy = float(_information(part)) / (part.sum() or 1)
            description += sign * int(np.count_nonzero(part)) * entropy
        if gain > 1e-12 and gain > description / total:
            cuts.append(_between(values, ends[low + best]))
            intervals += [(low, low + best + 1), (low + best + 1, high)]
    return sorted(cuts)


@register("quantile", "discretiser")
def quantile_cuts(values: Array, classes: Array | None, weights: Array, bins: int) -> list[float]:
    """Cuts between neighbouring values that come nearest to equal weight in every bin."""
    values, places = np.unique(values, return_inverse=True)
    running = np.cumsum(np.bincount(places, weights))
    wanted = running[-1] * np.arange(1, bins) / bins
    after = np.searchsorted((running[:-2] + running[1:-1]) / 2, wanted)
    return [_between(values, place) for place in np.unique(after) if len(values) > 1]


@register("uniform", "discretiser")
def uniform_cuts(values: Array, classes: Array | None, weights: Array, bins: int) -> list[float]:
    """Cuts at equal steps between the smallest value and the largest."""
    values = np.unique(values)
    edges, step = np.linspace(values[0], values[-1], bins + 1, retstep=True)
    # A value that misses an edge only by rounding is on it, and so in the bin below.
    below = values[np.searchsorted(values, edges + step * 1e-5, "right") - 1]
    inner = zip(edges[1:-1].tolist(), below[1:-1].tolist(), strict=True)
    return [max(_rounded(edge, step), value) for edge, value in inner if step]


def cuts_from(histogram: Histogram, find: FindCuts, bins: int) -> tuple[float, ...]:
    """What a discretiser makes of a column's histogram by class."""
    places, codes = np.nonzero(histogram.counts)
    if not len(places):
        return ()
    weights, taken = histogram.counts[places, codes], inspect.signature(find).parameters
    offered = {"weights": weights, "bins": bins}
    if "weights" not in taken:
        repeats = _whole_rows(weights)
        places, codes = places.repeat(repeats), codes.repeat(repeats)
    classes = label_array(histogram.axes[0].states)[codes] if histogram.axes else None
    options = {name: value for name, value in offered.items() if name in taken}
    return checked_cuts(find(histogram.centres[places], classes, **options), histogram.name)


def checked_cuts(cuts: Any, column: str) -> tuple[float, ...]:
    """Cut points in rising order, each once."""
    try:
        numbers = np.unique(np.array(list(cuts) if np.iterable(cuts) else [cuts], np.float64))
    except (TypeError, ValueError):
        numbers = np.array([np.nan])
    if np.isnan(numbers).any() or len(numbers) >= MAX_BINS:
        raise BnlabError(
            f"The cut points of {column!r} must be numbers, fewer than {MAX_BINS:,}; "
            f"got {cuts!r:.80}."
        )
    return tuple(numbers[np.isfinite(numbers)].tolist())  # The outer bins are open anyway.


def _whole_rows(weights: Array) -> Array:
    total = weights.sum()
    if total <= _MOST_ROWS and np.allclose(weights, weights.round()):
        return weights.round().astype(np.int64)
    n_rows = min(max(round(total), len(weights)), _MOST_ROWS)
    warn(
        f"The discretiser has no parameter weights, so it is given {n_rows:,} whole rows that "
        "come close to the weighted table."
    )
    return np.asarray(np.diff((np.cumsum(weights) * n_rows / total).round(), prepend=0), np.int64)


def _information(counts: Array) -> Array:
    """Entropy in nats times the weight of rows, over the first axis."""
    share = np.divide(counts, counts.sum(axis=0), out=np.ones_like(counts), where=counts > 0)
    return np.asarray(-(counts * np.log(share)).sum(axis=0))


def _between(values: Array, place: int) -> float:
    low, high = values[place : place + 2].tolist()
    middle = _rounded((low + high) / 2, high - low)
    return float(middle if low <= middle < high else low)


def _rounded(cut: float, gap: float) -> float:
    """To eight digits, since intervals are named by their cuts; to more in a narrow gap."""
    size, width = math.floor(math.log10(max(abs(cut), gap))), math.floor(math.log10(gap))
    return round(cut, max(7 - size, 4 - width)) + 0.0


def roundest(number: float, leeway: float, least: int = 1) -> float:
    """The one with the fewest digits, from ``least``, that is within ``leeway`` of it."""
    rounded = (float(f"{number:.{digits}g}") for digits in range(least, 18))
    return next(near for near in rounded if abs(near - number) <= leeway)
