"""Steps of stochastic gradient descent for a mixture of products, on sparse rows of cells.

A *group* is a class and one of its subclasses, which varies fastest. A cell belongs to an *owner*,
its attribute, and counts in a row of the batch only where ``shown[row, owner]``.
"""

import math

from bnlab.kernels.compiler import lean_kernel
from bnlab.types import Array


@lean_kernel
def score_rows(
    ends: Array,
    cells: Array,
    values: Array,
    owners: Array,
    rows: Array,
    shown: Array,
    table: Array,
    scores: Array,
) -> None:
    """Add each row's cells of ``table[cell, group]`` to its scores, less the highest of them."""
    for place in range(len(rows)):
        own = scores[place]
        for entry in range(ends[rows[place]], ends[rows[place] + 1]):
            if shown[place, owners[cells[entry]]]:
                value, terms = values[entry], table[cells[entry]]
                for group in range(len(own)):
                    own[group] += value * terms[group]
        highest = own[0]
        for group in range(len(own)):
            highest = max(highest, own[group])
        for group in range(len(own)):
            own[group] = max(own[group] - highest, -60.0)  # Its exponential is an ordinary float32.


@lean_kernel
def score_gradients(odds: Array, targets: Array, weights: Array, joint_weights: Array) -> None:
    """Turn ``odds[row, group]`` into the derivative of a loss by each score.

    It is the cross-entropy to ``targets[row, class]`` of the posterior, times ``weights``, and of
    the joint distribution, times ``joint_weights``.
    """
    n_classes = targets.shape[1]
    width = odds.shape[1] // n_classes
    for row in range(len(odds)):
        own, total = odds[row], 0.0
        for group in range(len(own)):
            total += own[group]
        for label in range(n_classes):
            of_class = 0.0
            for group in range(label * width, (label + 1) * width):
                of_class += own[group]
            wanted = (weights[row] + joint_weights[row]) * targets[row, label]
            factor = weights[row] / total - wanted / of_class
            for group in range(label * width, (label + 1) * width):
                own[group] *= factor


@lean_kernel
def add_to_cells(
    ends: Array,
    cells: Array,
    values: Array,
    owners: Array,
    rows: Array,
    shown: Array,
    by_row: Array,
    table: Array,
) -> None:
    """The transpose of `score_rows`."""
    for place in range(len(rows)):
        own = by_row[place]
        for entry in range(ends[rows[place]], ends[rows[place] + 1]):
            if shown[place, owners[cells[entry]]]:
                value, terms = values[entry], table[cells[entry]]
                for group in range(len(own)):
                    terms[group] += value * own[group]


@lean_kernel
def adam_moves(gradient: Array, mean: Array, square: Array, constants: Array) -> None:
    """Turn a flat gradient into Kingma and Ba's (2015) move.

    The constants are the step, the rates of the two running means, and the least root of a square.
    """
    step, mean_rate, square_rate, least = constants
    for place in range(len(gradient)):
        slope = gradient[place]
        mean[place] += mean_rate * (slope - mean[place])
        square[place] += square_rate * (slope * slope - square[place])
        gradient[place] = -step * mean[place] / (math.sqrt(square[place]) + least)
