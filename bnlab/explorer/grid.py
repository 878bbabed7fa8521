"""Cards in a close grid, for a graph whose layers would be too wide to read in a window."""

import math

import numpy as np

from bnlab.drawing.geometry import Placement
from bnlab.drawing.sketch import Sketch
from bnlab.types import Array

_GAP = 30 + 34j
_CELLS_PER_NODE = 1.1
_SWEEPS, _MOST_MOVES = 150, 25_000
_HOT, _COLD = 2.0, 0.03
_MUTED = 0.05  # The class's arcs go everywhere, and say little about where a node belongs.


def in_a_grid(sketch: Sketch, sizes: dict[str, complex], pane: complex) -> Placement:
    """About in the shape of the pane, with arcs short and, where they can be, downwards."""
    names, boxes = list(sizes), np.array(list(sizes.values()))
    cell = complex(*np.quantile([boxes.real, boxes.imag], 0.8, axis=1)) + _GAP
    n_cells = math.ceil(_CELLS_PER_NODE * len(names))
    n_columns = min(
        range(1, n_cells + 1),
        key=lambda n: max(n * cell.real / pane.real, -(-n_cells // n) * cell.imag / pane.imag),
    )
    rows, columns = np.divmod(np.arange(-(-n_cells // n_columns) * n_columns), n_columns)
    weights = np.zeros((len(rows), len(rows)))  # An empty cell holds a node with no arcs.
    number = {name: place for place, name in enumerate(names)}
    for arc in sketch.arcs:
        weights[number[arc.parent], number[arc.child]] = _MUTED if arc.muted else 1
    # A row is as tall as its tallest card, so tall cards do well to share the last rows.
    tallness = np.pad(boxes.imag / boxes.imag.mean() - 1, (0, len(rows) - len(names)))
    own = -1.0 * np.outer(tallness, rows)
    for head in sketch.heads:
        own[number[head]] = 100 * rows + np.abs(columns - (n_columns - 1) / 2)
    cells = _annealed(weights, _arc_costs(rows, columns), own, len(names))
    x, width = _stacked(columns[cells], boxes.real, _GAP.real)
    y, height = _stacked(rows[cells], boxes.imag, _GAP.imag)
    centres = dict(zip(names, (x + 1j * (height - y)).tolist(), strict=True))
    return Placement(complex(width, height), centres, sizes)


def _arc_costs(rows: Array, columns: Array) -> Array:
    """``[parent's cell, child's cell]``."""
    down, across = rows - rows[:, None], columns - columns[:, None]
    passes_a_card = np.gcd(down, across) > 1
    costs = (
        np.hypot(down, 1.2 * across) ** 1.3 + passes_a_card + 0.5 * (down == 0) + 1.5 * (down < 0)
    )
    return np.asarray(costs * (down | across != 0))


def _annealed(weights: Array, costs: Array, own: Array, n_nodes: int) -> Array:
    """Each node's cell. In turn each swaps with another, drawn by what the swap would gain."""
    random, cells = np.random.default_rng(0), np.arange(len(costs))
    at = own + weights @ costs.T + weights.T @ costs  # What each node would cost in each cell.
    both_ways, there_and_back = weights + weights.T, costs + costs.T
    near = [np.flatnonzero(row) for row in both_ways]
    nodes, n_moves = cells.copy(), min(_SWEEPS * n_nodes, _MOST_MOVES)
    for move, temperature in enumerate(np.geomspace(_HOT, _COLD, n_moves)):
        node = move % n_nodes
        here = cells[node]
        change = at[node, cells] + at[:, here] - at[nodes, cells]
        change += both_ways[node] * there_and_back[here, cells]
        other = int(np.argmin(change - temperature * random.gumbel(size=len(cells))))
        for moved, old, new in ((node, here, cells[other]), (other, cells[other], here)):
            if old != new:
                others = near[moved]
                at[others] += weights[others, moved, None] * (costs[:, new] - costs[:, old])
                at[others] += weights[moved, others, None] * (costs[new] - costs[old])
                cells[moved] = new
    return cells[:n_nodes]


def _stacked(slots: Array, lengths: Array, gap: float) -> tuple[Array, float]:
    """The middle of each card's row or column, and the length of them all."""
    room = np.zeros(slots.max() + 1)
    np.maximum.at(room, slots, lengths + gap)
    return (room.cumsum() - (room + gap) / 2)[slots], float(room.sum() - gap)
