"""Sketches in the DOT language, for people and other programs."""

from collections.abc import Sequence
from urllib.parse import quote

import graphviz

from bnlab.drawing.nodes import node_colours
from bnlab.drawing.sketch import Sketch
from bnlab.drawing.style import FONT, GREY, INK, tint
from bnlab.text import visible


def to_dot(sketches: Sequence[Sketch], title: str, direction: str) -> str:
    """No positions, and no nodes but the models' own."""
    text = {"fontname": FONT, "fontcolor": INK}
    graph = graphviz.Digraph(
        graph_attr={**text, "rankdir": direction, "labelloc": "t"},
        node_attr={**text, "shape": "box", "style": "rounded,filled", "height": "0.3"},
        edge_attr={**text, "fontsize": "10", "arrowsize": "0.65"},
    )
    if any(sketch.merged for sketch in sketches):
        graph.attr(bnlab_merged="true")
    if len(sketches) == 1:
        _add(graph, sketches[0], "")
    else:
        for number, sketch in enumerate(sketches):
            with graph.subgraph(name=f"cluster_{number}") as panel:
                panel.attr(label=_label(sketch.title), color=tint(GREY, 0.5))
                _add(panel, sketch, f"m{number}")
    if title:
        graph.attr(label=_label(title))
    return str(graph.source)


def _add(graph: graphviz.Digraph, sketch: Sketch, prefix: str) -> None:
    # The ids are generated, because Graphviz reads a colon in a name as a port.
    ids = {node.name: f"{prefix}n{number}" for number, node in enumerate(sketch.nodes)}
    for node in sketch.nodes:
        fill, outline, ink = node_colours(node, node.name == sketch.target)
        looks = {"fillcolor": fill, "color": outline, "fontcolor": ink}
        if node.role:
            looks |= {"shape": "diamond" if node.is_diamond else "box", "style": "filled"}
        lines = [node.label]
        if node.card is not None:
            lines += [*node.card.lines, *(f"{state}  {p:.1%}" for state, p in node.card.bars)]
        # A reader takes the label \N for the node's id.
        if (label := visible("\n".join(lines))) != node.name or label == "\\N":
            looks["bnlab_name"] = quote(node.name, errors="backslashreplace")
        graph.node(ids[node.name], _label(label), **looks)
    for arc in sketch.arcs:
        graph.edge(
            ids[arc.parent],
            ids[arc.child],
            _label(f"  {arc.label} ") if arc.label else None,
            color=arc.colour,
            penwidth=f"{arc.width:.2f}",
            style="dashed" if arc.dashed else None,
            dir="none" if arc.undirected else "both" if arc.both_ways else None,
            bnlab_dir="forward" if arc.undirected else None,  # As it reads back.
        )


def _label(words: str) -> str:
    escaped = visible(words).replace("\\", "\\\\").replace("&", "&amp;").replace("\n", "\\n")
    literal: str = graphviz.nohtml(escaped)  # A subclass of str, which str() would undo.
    return literal
