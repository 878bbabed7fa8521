"""Putting placed sketches, their titles and their key on one page."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bnlab.drawing.geometry import Placement, Route
from bnlab.drawing.nodes import node_shapes
from bnlab.drawing.placement import place
from bnlab.drawing.shapes import Group, Path, Scene, Shape, Text, box, text_width
from bnlab.drawing.sketch import Arc, Sketch
from bnlab.drawing.style import SLATE, wrapped
from bnlab.text import shortened

_GAP = 36
_MARGIN = 11
_LEADING = 1.3
_PAGE_SHAPE = 1.6


@dataclass(frozen=True)
class _Caption:
    """Lines of text, one under another. They are centred, unless they start at the left."""

    lines: list[Text]

    @property
    def width(self) -> float:
        return max((text_width(t.words, t.size, bold=t.bold) for t in self.lines), default=0)

    @property
    def height(self) -> float:
        return sum(_LEADING * line.size for line in self.lines) + _MARGIN * bool(self.lines)

    def below(self, top: complex) -> Group:
        shapes: list[Shape] = []
        for line in self.lines:
            indent = self.width / 2 if line.anchor == "start" else 0
            shapes.append(replace(line, at=top - indent - 0.5j * _LEADING * line.size))
            top -= 1j * _LEADING * line.size
        return Group("caption", shapes)


@dataclass(frozen=True)
class _Panel:
    sketch: Sketch
    placement: Placement
    heading: _Caption

    @property
    def width(self) -> float:
        return max(self.placement.size.real, self.heading.width)


def compose(sketches: Sequence[Sketch], title: str, layout: str) -> Scene:
    rows = _in_rows([_Panel(s, place(s, layout), _heading(s.title, s.subtitle)) for s in sketches])
    key = {colour: shortened(words, 60) for s in sketches for colour, words in s.key.items()}
    heading, notes = _heading(title, size=17), _Caption(_small("\n".join(_notes(sketches)), 92))
    width = max(*map(_width, rows), heading.width, notes.width, _key_width(key)) + 2 * _MARGIN
    top = complex(width / 2, -_MARGIN)
    groups = [heading.below(top)]
    top -= 1j * heading.height
    for row in rows:
        left, above = top - _width(row) / 2, max(panel.heading.height for panel in row)
        for panel in row:
            middle, size = left + panel.width / 2, panel.placement.size
            placement = panel.placement.shifted(middle - complex(size.real / 2, above + size.imag))
            groups += [panel.heading.below(middle), *_graph(panel.sketch, placement)]
            left += panel.width + _GAP
        top -= 1j * (_height(row) + (_MARGIN if row is rows[-1] else _GAP))
    if key:
        groups.append(_key(key, top - complex(_key_width(key) / 2, _MARGIN)))
        top -= 2j * _MARGIN
    groups.append(notes.below(top))
    return Scene(width, notes.height - top.imag, [group for group in groups if group.shapes])


def _heading(title: str, subtitle: str = "", size: float = 15) -> _Caption:
    """A title's further lines are set small, as the subtitle is."""
    first, *below = title.split("\n")
    lines = [Text(0, line, size, bold=True) for line in wrapped(first, 48)]
    return _Caption(lines + _small("\n".join([*below, subtitle]).strip(), 60) if title else [])


def _small(words: str, width: int) -> list[Text]:
    lines = wrapped(words, width) if words else []
    return [Text(0, line, 10, SLATE, anchor="start" if lines[3:] else "middle") for line in lines]


def _key_width(key: Mapping[str, str]) -> float:
    return sum(text_width(meaning, 10) + _GAP for meaning in key.values()) - 14


def _key(key: Mapping[str, str], left: complex) -> Group:
    shapes: list[Shape] = []
    for colour, meaning in key.items():
        shapes += (
            box(left + 8, 16 + 4j, colour),
            Text(left + 22, meaning, 10, SLATE, anchor="start"),
        )
        left += text_width(meaning, 10) + _GAP
    return Group("caption", shapes)


def _notes(sketches: Sequence[Sketch]) -> list[str]:
    """Each note once, after the names of its panels if others have different ones."""
    owners: dict[str, list[str]] = {}
    for sketch in sketches:
        if sketch.notes:
            owners.setdefault(" ".join(sketch.notes), []).append(sketch.title.split("\n")[0])
    if len(owners) == 1:
        return list(next(sketch.notes for sketch in sketches if sketch.notes))
    return [f"{', '.join(titles)}. {note}" for note, titles in owners.items()]


def _in_rows(panels: list[_Panel]) -> list[list[_Panel]]:
    """The number of columns at which the panels come out largest on a landscape page."""

    def page_needed(rows: list[list[_Panel]]) -> float:
        return max(max(map(_width, rows)) / _PAGE_SHAPE, sum(_height(row) + _GAP for row in rows))

    count = len(panels)
    # Rows of even length, and a pair always side by side.
    lengths = dict.fromkeys(math.ceil(count / rows) for rows in range(1, max(count, 2)))
    choices = [[panels[at : at + length] for at in range(0, count, length)] for length in lengths]
    return min(choices, key=page_needed)


def _width(row: list[_Panel]) -> float:
    return sum(panel.width + _GAP for panel in row) - _GAP


def _height(row: list[_Panel]) -> float:
    return max(p.heading.height for p in row) + max(p.placement.size.imag for p in row)


def _graph(sketch: Sketch, placed: Placement) -> list[Group]:
    arcs = sorted(sketch.arcs, key=lambda arc: not arc.muted)  # The class's go underneath.
    groups = [Group("edge", _edge(arc, placed.route(arc)), arc.tooltip) for arc in arcs]
    for node in sketch.nodes:
        room = placed.name_width, placed.centres[node.name], placed.sizes[node.name]
        shapes = node_shapes(node, node.name == sketch.target, *room)
        groups.append(Group("node", shapes, node.tooltip, node.link))
    return groups


def arc_paths(arc: Arc, route: Route) -> list[Path]:
    """The line, and then each arrowhead."""
    curve, tips = route.curve, route.tips
    if arc.undirected:  # The line goes on to where each tip would be.
        curve, tips = (tips.get("s", curve[0]), *curve[1:-1], tips.get("e", curve[-1])), {}
    paths = [Path(curve, arc.colour, width=arc.width, curved=True, dashed=arc.dashed)]
    for end, tip in tips.items():
        base = route.curve[0 if end == "s" else -1]
        way = (tip - base) / (abs(tip - base) or 1)
        wing, base = 1j * way * (1.7 + 0.7 * arc.width), base - way * 0.6 * arc.width
        paths.append(Path((tip, base + wing, base - wing), fill=arc.colour))
    return paths


def _edge(arc: Arc, route: Route) -> list[Shape]:
    label = [Text(route.label, arc.label, 10)] if arc.label and route.label is not None else []
    return [*arc_paths(arc, route), *label]
