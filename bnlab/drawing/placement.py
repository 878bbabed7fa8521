"""Choosing a sketch's layout: where its author put the nodes, or else the most legible."""

import numpy as np

from bnlab.drawing.columns import in_a_column, in_aisles
from bnlab.drawing.geometry import NARROW_NAMES, Placement
from bnlab.drawing.layers import DIRECTIONS, MANY_ARCS, in_layers
from bnlab.drawing.nodes import node_sizes
from bnlab.drawing.sketch import Sketch

LAYOUTS = ("auto", *DIRECTIONS, "column")

_DENSE = 2.6  # Arcs per node, past which a classifier's layers are a tangle.
_LONGEST_ROW = 5
_LONGEST_COLUMN = 24
_PAGE_SHAPE = 1.25
_SMALL_PAGE = 480
_POINTS_PER_PIXEL = 0.75
_GAP = 18 + 22j
_EMPTIEST = 150  # A picture this many times the area of its nodes cannot be read.


def place(sketch: Sketch, layout: str) -> Placement:
    names = [node.name for node in sketch.nodes]
    if layout != "auto":
        return in_a_column(sketch, names) if layout == "column" else in_layers(sketch, layout)
    if (placed := as_drawn(sketch)) is not None:
        return placed
    n_arcs, n_attributes = len(sketch.main_arcs), len(names) - 1
    if sketch.is_star and not n_arcs and n_attributes > _LONGEST_ROW:
        longest = _LONGEST_ROW if sketch.nodes[0].card else _LONGEST_COLUMN
        if n_attributes <= longest:
            return in_a_column(sketch, names)
        if len(sketch.heads) == 1:
            return in_aisles(sketch, *sketch.heads)
    alike = sketch.merged and all(arc.weight == 0 for arc in sketch.main_arcs)
    fan = n_arcs > _LONGEST_ROW and len({arc.parent for arc in sketch.main_arcs}) == 1
    if sketch.is_star and (n_arcs > _DENSE * n_attributes or (alike and n_arcs) or fan):
        return in_a_column(sketch, _depth_first(sketch))
    down = in_layers(sketch, "down")
    if n_arcs > MANY_ARCS or _page_needed(down) < _SMALL_PAGE:
        return down
    # The handicaps keep to layers that run downwards unless another layout is clearly smaller.
    choices = [(1.0, down), (1.15, in_layers(sketch, "right"))]
    if sketch.is_star and n_arcs <= n_attributes:
        choices.append((1.5, in_a_column(sketch, _depth_first(sketch))))
    return min(choices, key=lambda choice: choice[0] * _page_needed(choice[1]))[1]


def _page_needed(placement: Placement) -> float:
    return max(placement.size.real / _PAGE_SHAPE, placement.size.imag)


def _depth_first(sketch: Sketch) -> list[str]:
    """An order in which the bows of a tree do not cross."""
    children: dict[str, list[str]] = {node.name: [] for node in sketch.nodes}
    for arc in sketch.main_arcs:
        children[arc.parent].append(arc.child)
    has_parent = {arc.child for arc in sketch.main_arcs}
    waiting = sorted(children, key=has_parent.__contains__)[::-1]
    order: dict[str, None] = {}
    while waiting:
        if (name := waiting.pop()) not in order:
            order[name] = None
            waiting += children[name][::-1]
    return list(order)


def as_drawn(sketch: Sketch) -> Placement | None:
    """The positions, spread until no boxes overlap, or None if they are of no use.

    Nodes that have none, having been added since, go in a row below.
    """
    given = {node.name: node.position for node in sketch.nodes if node.position is not None}
    if 2 * len(given) <= len(sketch.nodes) or len(set(given.values())) < len(given):
        return None
    sizes = node_sizes(sketch, NARROW_NAMES)
    points, boxes = np.array(list(given.values())), np.array([sizes[name] for name in given])
    one, other = np.triu_indices(len(given), 1)
    apart, needed = points[one] - points[other], (boxes[one] + boxes[other]) / 2 + _GAP
    room = np.maximum(abs(apart.real) / needed.real, abs(apart.imag) / needed.imag)
    scale = 1 / float(room.min(initial=1 / _POINTS_PER_PIXEL))
    centres = {name: scale * point.conjugate() for name, point in given.items()}
    left = _corners(centres, sizes)[0] - 1j * _GAP.imag
    for name in (name for name in sizes if name not in given):
        centres[name] = left + sizes[name].conjugate() / 2
        left += sizes[name].real + _GAP.real
    low, high = _corners(centres, sizes)
    size = high - low
    if size.real * size.imag > _EMPTIEST * sum(box.real * box.imag for box in sizes.values()):
        return None
    diamonds = frozenset(node.name for node in sketch.nodes if node.is_diamond)
    return Placement(size, centres, sizes, {}, NARROW_NAMES, diamonds).shifted(-low)


def _corners(centres: dict[str, complex], sizes: dict[str, complex]) -> tuple[complex, complex]:
    ends = np.array(
        [at + side * sizes[name] for name, at in centres.items() for side in (-0.5, 0.5)]
    )
    return complex(ends.real.min(), ends.imag.min()), complex(ends.real.max(), ends.imag.max())
