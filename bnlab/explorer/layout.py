"""One layout for all of a page's models, so that a node is in the same place in each."""

from collections.abc import Sequence
from dataclasses import replace

from bnlab.drawing.differences import pick_out_differences
from bnlab.drawing.geometry import Placement
from bnlab.drawing.models import sketch_model
from bnlab.drawing.page import arc_paths
from bnlab.drawing.placement import place
from bnlab.drawing.shapes import text_width
from bnlab.drawing.sketch import Arc, Card, Node, Pair, Sketch
from bnlab.drawing.style import ORANGE, PURPLE, shortened
from bnlab.drawing.svg import path_data
from bnlab.explorer.models import PageModel
from bnlab.types import Record

# web/view/card.js draws the cards by these.
_HEAD, _ROW, _PAD, _MOST_ROWS = 24, 18, 4, 8
_CURVE_ROWS = 3
_LONGEST_NAME, _LONGEST_STATE = 28, 18
_WINDOW_SHAPE, _MANY_NODES = 1.25, 30
_PANE_SHAPE = 0.7
_MARKS = {ORANGE: "own", PURPLE: "reversed"}


def lay_out(models: Sequence[PageModel], target: str | None) -> tuple[Record, list[list[Record]]]:
    """The page's size and its nodes' places, and each model's arcs."""
    sketches = pick_out_differences([_sketch(model, target) for model in models])
    union = _union(sketches, models)
    placed = place(union, "auto")
    if len(models) > 1 and not any(node.position is not None for node in union.nodes):
        # Side by side, each model has a pane that is taller than it is wide.
        choices = placed, place(union, "down")
        placed = min(choices, key=lambda p: max(p.size.real / _PANE_SHAPE, p.size.imag))
    placed = placed.shifted(-1j * placed.size.imag)
    nodes = [_place(node, placed) for node in union.nodes]
    arcs = [[_arc(arc, placed) for arc in sketch.arcs] for sketch in sketches]
    return {"width": placed.size.real, "height": placed.size.imag, "nodes": nodes}, arcs


def _sketch(model: PageModel, target: str | None) -> Sketch:
    drawn = model.model if len(model.networks) == 1 else model.networks[0]
    return sketch_model(
        drawn, target=model.target or (target if target in model.variables else None)
    )


def _union(sketches: Sequence[Sketch], models: Sequence[PageModel]) -> Sketch:
    nodes: dict[str, Node] = {}
    arcs: dict[Pair, Arc] = {}
    for sketch in sketches:
        nodes |= {node.name: node for node in sketch.nodes if node.name not in nodes}
        arcs |= {
            arc.pair: replace(arc, label="") for arc in sketch.arcs if arc.pair[::-1] not in arcs
        }
    cards = (replace(node, card=Card(size=_size(node, models))) for node in nodes.values())
    # A large graph is shrunk to fit the window, so room across it is free, and untangles its arcs.
    shape = _WINDOW_SHAPE if len(models) == 1 and len(nodes) > _MANY_NODES else None
    return Sketch(tuple(cards), tuple(arcs.values()), sketches[0].target, shape=shape)


def _size(node: Node, models: Sequence[PageModel]) -> complex:
    variables = [model.variables[node.name] for model in models if node.name in model.variables]
    each = [getattr(variable, "states", ()) for variable in variables]
    rows = max(min(len(states), _MOST_ROWS) or _CURVE_ROWS for states in each)
    widths = [112, 16 + text_width(shortened(node.label, _LONGEST_NAME), 12, bold=True)]
    widths += [
        64 + text_width(shortened(s, _LONGEST_STATE), 11.5) for states in each for s in states
    ]
    return complex(round(max(widths)), _HEAD + rows * _ROW + _PAD - 2)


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
    line, head = arc_paths(thicker, placed.route(arc))
    return {
        "parent": arc.parent,
        "child": arc.child,
        "mark": "muted" if arc.muted else _MARKS.get(arc.colour, ""),
        "width": round(thicker.width + 0.3, 2),
        "tooltip": arc.tooltip,
        "line": path_data(line),
        "head": path_data(head),
    }
