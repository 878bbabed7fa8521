"""Placing a graph in layers, with Graphviz's dot."""

import math
from dataclasses import replace
from typing import Any

from bnlab.drawing.geometry import NARROW_NAMES, Placement, Route, in_a_line
from bnlab.drawing.nodes import node_sizes
from bnlab.drawing.sketch import Pair, Sketch

DIRECTIONS = {"down": "TB", "right": "LR"}
# Past this many arcs dot would take minutes, so it is given less effort.
MANY_ARCS = 600

_FEW_ATTRIBUTES = 6


def in_layers(sketch: Sketch, layout: str) -> Placement:
    """The class's many arcs would distort the layers, so they are left to pass behind."""
    heads = sketch.heads
    if not sketch.is_star or (len(sketch.nodes) <= _FEW_ATTRIBUTES + 1 and len(heads) == 1):
        return _run_dot(sketch, layout)
    others = tuple(node for node in sketch.nodes if node.name not in heads)
    arcs = tuple(arc for arc in sketch.arcs if arc.parent not in heads)
    body = _run_dot(replace(sketch, nodes=others, arcs=arcs), layout)
    sizes = node_sizes(sketch, body.name_width)
    offsets, head = in_a_line(heads, sizes, 1 if layout == "down" else -1j)
    width, height = body.size.real, body.size.imag
    if layout == "down":
        size = complex(max(width, head.real), height + max(32, 0.07 * width) + head.imag)
        centre = complex(size.real / 2, size.imag - head.imag / 2)
        body = body.shifted((size.real - width) / 2)
    else:
        size = complex(width + max(48, 0.14 * height) + head.real, max(height, head.imag))
        centre = complex(head.real / 2, size.imag / 2)
        body = body.shifted(complex(size.real - width, (size.imag - height) / 2))
    centres = body.centres | {name: centre + offset for name, offset in offsets.items()}
    return replace(body, size=size, centres=centres, sizes=sizes)


def _run_dot(sketch: Sketch, layout: str) -> Placement:
    from bnlab.drawing.wasm import run_dot

    sizes = node_sizes(sketch, NARROW_NAMES)
    found = run_dot(_boxes_and_arcs(sketch, sizes, layout))
    return Placement(
        _point(found["bb"].split(",", 2)[2]),
        {sketch.nodes[int(n["name"])].name: _point(n["pos"]) for n in found.get("objects", [])},
        sizes,
        {
            sketch.arcs[int(edge["id"])].pair: _route(edge)
            for edge in found.get("edges", [])
            if edge.get("id") and "pos" in edge
        },
        NARROW_NAMES,
    )


def _boxes_and_arcs(sketch: Sketch, sizes: dict[str, complex], layout: str) -> str:
    """The graph in DOT, with numbers for names: dot is told only how large each node is."""
    # Many arcs need room to be told apart. Labels make room of their own.
    apart = min(0.36 + 0.003 * len(sketch.arcs), 0.55 if layout == "down" else 0.8)
    has_cards = any(node.card for node in sketch.nodes)
    apart *= 1.2 if has_cards else 1
    lines = [
        f"rankdir={DIRECTIONS[layout]}",
        f"ranksep={0.24 if any(arc.label for arc in sketch.arcs) else apart:.2f}",
        f"nodesep={0.2 if has_cards else 0.14}",
        'node [shape=box fixedsize=true label=""] edge [fontname=Arial fontsize=10 arrowsize=0.5]',
    ]
    if len(sketch.arcs) > MANY_ARCS:
        lines.append("nslimit=2 nslimit1=2 mclimit=0.3 splines=line")
    ids = {name: number for number, name in enumerate(sizes)}
    lines += [f"{ids[n]} [width={s.real / 72} height={s.imag / 72}]" for n, s in sizes.items()]
    lines += [f"{ids[node.name]} [shape=diamond]" for node in sketch.nodes if node.is_diamond]
    for number, arc in enumerate(sketch.arcs):
        looks = f"weight={1 if arc.muted else 2} dir={'both' if arc.both_ways else 'forward'}"
        label = f'label="  {arc.label} "' if arc.label else ""
        lines.append(f"{ids[arc.parent]} -> {ids[arc.child]} [id={number} {looks} {label}]")
    lines += [f"{ids[before]} -> {ids[after]} [style=invis]" for before, after in _stacks(sketch)]
    return "digraph {\n" + "\n".join(lines) + "}"


def _stacks(sketch: Sketch) -> list[Pair]:
    """Unseen arcs that fold a long line of unconnected nodes into a block."""
    joined = {name for arc in sketch.arcs for name in arc.pair}
    alone = [node.name for node in sketch.nodes if node.name not in joined]
    length = max(6, math.ceil(math.sqrt(len(alone))))
    return list(zip(alone, alone[length:], strict=False))


def _route(edge: dict[str, Any]) -> Route:
    parts = edge["pos"].split()
    return Route(
        tuple(_point(part) for part in parts if part[0] not in "se"),
        {part[0]: _point(part[2:]) for part in parts if part[0] in "se"},
        _point(edge["lp"]) if edge.get("lp") else None,
    )


def _point(pair: str) -> complex:
    return complex(*map(float, pair.split(",")))
