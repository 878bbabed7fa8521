"""The distinct values of a numeric column and their counts, in bounded memory."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bnlab.data.dataset import Dataset
from bnlab.statistics.counts import Axes, configurations, slot_shape
from bnlab.types import Array


@dataclass(frozen=True, eq=False)
class Histogram:
    """``counts[value, slot]`` for the sorted values, and the flattened slots of ``axes``.

    While there are at most ``capacity`` distinct values they are kept exactly. Beyond that they
    are rounded down to multiples of ``width``, the smallest power of two that brings them within
    it. Such grids nest, so the result is the same however the rows were split and added.
    """

    axes: Axes
    name: str
    values: Array
    counts: Array
    width: float
    capacity: int

    @property
    def centres(self) -> Array:
        return self.values + self.width / 2

    def __add__(self, other: Histogram) -> Histogram:
        both = np.concatenate([self.values, other.values])
        values, places, width = _distinct(both, max(self.width, other.width), self.capacity)
        counts = np.zeros((len(values), self.counts.shape[1]))
        np.add.at(counts, places, np.concatenate([self.counts, other.counts]))
        return Histogram(self.axes, self.name, values, counts, width, self.capacity)


def take_histogram(data: Dataset, axes: Axes, name: str, capacity: int) -> Histogram:
    present = ~np.isnan(data.numbers[name])
    values, places, width = _distinct(data.numbers[name][present], 0.0, capacity)
    n_groups = math.prod(slot_shape(axes))
    cells = places * n_groups + configurations(data, axes)[present]
    weights = None if data.weights is None else data.weights[present]
    counts = np.bincount(cells, weights, len(values) * n_groups).astype(np.float64)
    return Histogram(axes, name, values, counts.reshape(-1, n_groups), width, capacity)


def _distinct(numbers: Array, width: float, capacity: int) -> tuple[Array, Array, float]:
    floored = _floor(numbers, width)
    if len(numbers) <= capacity:
        return *np.unique(floored, return_inverse=True), width
    # On a long column, sorting and then hashing is several times as fast as `return_inverse`.
    values = np.unique(floored)
    if len(values) > capacity:
        width = _finest_width(values, capacity)
        floored, values = _floor(floored, width), np.unique(_floor(values, width))
    return values, pd.Index(values).get_indexer(floored), width


def _finest_width(values: Array, capacity: int) -> float:
    """Bisect on the exponent. The finest grid tried keeps value / width from overflowing."""
    fits = math.frexp(np.abs(values[[0, -1]]).max())[1] + 1
    too_fine = max(fits - 900, -1000)
    # The answer is usually near the span over the capacity, so the first tries are there.
    usual = math.frexp((values[-1] - values[0]) / capacity)[1]
    tries = [usual - 3, usual]
    while fits - too_fine > 1:
        middle = tries.pop() if tries else (fits + too_fine) // 2
        if not too_fine < middle < fits:
            continue
        if np.count_nonzero(np.diff(_floor(values, 2.0**middle))) < capacity:
            fits = middle
        else:
            too_fine = middle
    return 2.0**fits


def _floor(numbers: Array, width: float) -> Array:
    return np.floor(numbers / width) * width if width else numbers
