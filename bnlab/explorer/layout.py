"""One layout for all of a page's models, so that a node is in the same place in each."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bnlab.data.variables import Variable
from bnlab.drawing.differences import pick_out_differences
from bnlab.drawing.geometry import Placement
from bnlab.drawing.models import sketch_model
from bnlab.drawing.page import arc_paths
from bnlab.drawing.placement import as_drawn, place
from bnlab.drawing.shapes import text_width
from bnlab.drawing.sketch import Arc, Card, Node, Pair, Sketch
from bnlab.drawing.style import ORANGE, PURPLE
from bnlab.drawing.svg import path_data
from bnlab.explorer.grid import in_a_grid
from bnlab.explorer.labels import histogram_edges, state_labels
from bnlab.explorer.models import PageModel
from bnlab.text import shortened
from bnlab.types import Record

# web/view/card.js draws the cards by these.
_HEAD, _ROW, _PAD, _MOST_ROWS = 24, 18, 4, 8
_CURVE_ROWS, _HISTOGRAM_ROWS = 3, 3.6
_LEAST_WIDTH, _HISTOGRAM_WIDTH = 104, 128
_LONGEST_NAME, _LONGEST_STATE = 22, 18
_STAGE = 850 + 640j  # The room for graphs in a window of 1280 by 800.
_READABLE = 0.8  # The least scale at which web/view/camera.js opens.
_FEW_NODES = 60  # The layers of more never fit.
_MARKS = {ORANGE: "own", PURPLE: "reversed"}

Corners = Mapping[str, Sequence[float]]


def lay_out(
    models: Sequence[PageModel], target: str | None, corners: Corners | None = None
) -> tuple[list[Record], list[list[Record]]]:
    """The nodes' places, and each model's arcs. Given ``corners``, the cards stand just there."""
    sketches = pick_out_differences([_sketch(model, target) for model in models])
    union = _union(sketches)
    sizes = {
        node.name: card_size(
            node.label,
            [m.variables[node.name] for m in models if node.name in m.variables and not m.is_graph],
        )
        for node in union.nodes
    }
    if corners is None:
        placed = _placed(union, sizes, len(models))
    else:
        centres = {n: (complex(*corners[n]) + size / 2).conjugate() for n, size in sizes.items()}
        placed = Placement(0, centres, sizes)
    nodes = [_place(node, placed) for node in union.nodes]
    return nodes, [[_arc(arc, placed) for arc in sketch.arcs] for sketch in sketches]


def card_size(title: str, variables: Sequence[Variable]) -> complex:
    """Large enough for the node as each of the models has it."""
    widths = [_LEAST_WIDTH, 14 + text_width(shortened(title, _LONGEST_NAME), 12, bold=True)]
    rows: list[float] = []
    for variable in variables:
        labels = state_labels(variable) or []
        if histogram_edges(variable):
            widths.append(_HISTOGRAM_WIDTH)
            rows.append(_HISTOGRAM_ROWS)
        else:
            widths += [58 + text_width(shortened(s, _LONGEST_STATE), 11.5) for s in labels]
            rows.append(min(len(labels), _MOST_ROWS) or _CURVE_ROWS)
    return complex(round(max(widths)), round(_HEAD + max(rows, default=0) * _ROW + _PAD - 2))


def _placed(sketch: Sketch, sizes: dict[str, complex], n_models: int) -> Placement:
    """Where its author put the nodes; or in layers, if those can be read; or else in a grid."""
    cards = tuple(replace(node, card=Card(size=sizes[node.name])) for node in sketch.nodes)
    sketch = replace(sketch, nodes=cards)
    if drawn := _as_saved(sketch, sizes) or as_drawn(sketch):
        return drawn
    pane = _STAGE - (n_models == 2) * _STAGE.real / 2

    def scale(placed: Placement) -> float:
        return min(pane.real / placed.size.real, pane.imag / placed.size.imag)

    ways = ("auto", "down")[:n_models] if len(sizes) <= _FEW_NODES else ()
    choices = [place(sketch, way) for way in ways]
    if max(map(scale, choices), default=0) < _READABLE:
        choices.append(in_a_grid(sketch, sizes, pane))
    return max(choices, key=scale)


def _as_saved(sketch: Sketch, sizes: dict[str, complex]) -> Placement | None:
    """The positions as they are, if the cards have room there."""
    centres = {n.name: n.position.conjugate() for n in sketch.nodes if n.position is not None}
    if len(centres) < len(sizes):
        return None
    points, boxes = np.array(list(centres.values())), np.array(list(sizes.values()))
    apart, needed = points - points[:, None], (boxes + boxes[:, None]) / 2
    overlaps = (abs(apart.real) < needed.real) & (abs(apart.imag) < needed.imag)
    is_near = max(np.ptp(points.real), np.ptp(points.imag)) <= _STAGE.real * len(sizes)
    return Placement(0, centres, sizes) if overlaps.sum() == len(sizes) and is_near else None


def _sketch(model: PageModel, target: str | None) -> Sketch:
    drawn = model.model if len(model.networks) == 1 else model.networks[0]
    return sketch_model(
        drawn, target=model.target or (target if target in model.variables else None)
    )


def _union(sketches: Sequence[Sketch]) -> Sketch:
    nodes: dict[str, Node] = {}
    arcs: dict[Pair, Arc] = {}
    for sketch in sketches:
        nodes |= {node.name: node for node in sketch.nodes if node.name not in nodes}
        arcs |= {
            arc.pair: replace(arc, label="") for arc in sketch.arcs if arc.pair[::-1] not in arcs
        }
    if len({sketch.target for sketch in sketches}) > 1:
        # The layouts for a star take every muted arc to leave its one class.
        return Sketch(tuple(nodes.values()), tuple(replace(a, muted=False) for a in arcs.values()))
    return Sketch(tuple(nodes.values()), tuple(arcs.values()), sketches[0].target)


def _place(node: Node, placed: Placement) -> Record:
    centre, size = placed.centres[node.name], placed.sizes[node.name]
    return {
        "name": node.name,
        "title": node.label,
        "comment": node.comment,
        "hidden": node.hidden,
        "label": shortened(node.label, _LONGEST_NAME),
        "x": round(centre.real - size.real / 2, 1),
        "y": round(-centre.imag - size.imag / 2, 1),
        "width": size.real,
        "height": size.imag,
    }


def _arc(arc: Arc, placed: Placement) -> Record:
    thicker = replace(arc, weight=0.12 + 0.7 * (arc.weight or 0))
    is_routed = arc.pair in placed.routes or arc.pair[::-1] in placed.routes
    paths = arc_paths(thicker, placed.route(arc)) if is_routed else None
    return {
        "parent": arc.parent,
        "child": arc.child,
        "mark": "muted" if arc.muted else _MARKS.get(arc.colour, ""),
        "width": round(thicker.width + 0.3, 2),
        "tooltip": arc.tooltip,
        "undirected": arc.undirected,
        "route": paths
        and {"line": path_data(paths[0]), "head": "".join(map(path_data, paths[1:]))},
    }
