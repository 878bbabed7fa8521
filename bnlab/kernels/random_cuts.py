"""Drawing cut points at random, in favour of those that separate the classes."""

import math

import numpy as np

from bnlab.kernels.compiler import kernel, lean_kernel
from bnlab.types import Array

LEVELS = 4
MOST_CUTS = 2**LEVELS - 1


@lean_kernel
def _spread(running: Array, low: int, high: int) -> tuple[float, float, int]:
    """For the bins from low up to high: weight × class entropy, weight, and classes present."""
    information, total, present = 0.0, 0.0, 0
    for label in range(running.shape[1]):
        count = running[high, label] - running[low, label]
        if count > 1e-9:
            information -= count * math.log(count)
            total += count
            present += 1
    return information + (total * math.log(total) if present else 0.0), total, present


@kernel
def draw_cuts(counts: Array, starts: Array, n_bins: Array, chances: Array, is_cut: Array) -> None:
    """Split each column's bins recursively, and mark ``is_cut[column, bin]`` below the bin.

    ``counts[starts[column] + bin, class]`` are the class counts. A cut is drawn in proportion to
    its squared information gain, by the uniform number ``chances[column, interval]``. Any cut may
    be the first; a later one must gain more than it costs to describe.
    """
    running = np.empty((is_cut.shape[1] + 1, counts.shape[1]))
    odds, bounds = np.empty(is_cut.shape[1]), np.empty((2 * MOST_CUTS + 1, 2), np.int64)
    for column in range(len(n_bins)):
        for label in range(counts.shape[1]):
            running[0, label] = 0.0
            for place in range(n_bins[column]):
                count = counts[starts[column] + place, label]
                running[place + 1, label] = running[place, label] + count
        bounds[0, 0], bounds[0, 1] = 0, n_bins[column]
        for interval in range(MOST_CUTS):
            low, high = bounds[interval, 0], bounds[interval, 1]
            whole, total, present = _spread(running, low, high)
            cost = (math.log(max(total - 1, 1.0)) + present - 1) / 2 if interval else -1.0
            sum_of_odds, cut = 0.0, 0
            if whole > cost:
                for place in range(low + 1, high):
                    below, weight_below, _ = _spread(running, low, place)
                    above, weight_above, _ = _spread(running, place, high)
                    gain = whole - below - above
                    if gain > cost and weight_below > 0 and weight_above > 0:
                        sum_of_odds += gain * gain + 1e-12
                    odds[place] = sum_of_odds
            if sum_of_odds > 0:
                cut = low + 1
                while odds[cut] <= chances[column, interval] * sum_of_odds and cut < high - 1:
                    cut += 1
                is_cut[column, cut] = True
            else:
                low = high = 0
            bounds[2 * interval + 1, 0], bounds[2 * interval + 1, 1] = low, cut
            bounds[2 * interval + 2, 0], bounds[2 * interval + 2, 1] = cut, high
