"""The size and the shapes of a node: a box with its name, or a card with its posterior."""

from dataclasses import replace

from bnlab.drawing.shapes import Path, Shape, Text, box, text_width
from bnlab.drawing.sketch import Card, Node, Sketch
from bnlab.drawing.style import (
    AMBER,
    BLUE,
    CREAM,
    GREY,
    INK,
    MIST,
    NAVY,
    PAPER,
    SLATE,
    WHITE,
    tint,
    wrapped,
)
from bnlab.text import shortened

_LINE = 14
_BAR = complex(50, 8)
_SHARE = 42
_PADDING = 6


def node_sizes(sketch: Sketch, name_width: int) -> dict[str, complex]:
    return {node.name: _size(node, node.name == sketch.target, name_width) for node in sketch.nodes}


def _size(node: Node, is_target: bool, name_width: int) -> complex:
    if node.card is not None:
        return node.card.size or _card_size(node, node.card)
    lines = _lines(node, name_width)
    size, margin = (14, 24 + 16j) if is_target else (12, 14 + 8j)
    widest = max(text_width(line, size) for line in lines)
    words = complex(max(widest, 15), _LINE * len(lines))
    return 2 * words + 6j if node.is_diamond else words + margin


def node_colours(node: Node, is_target: bool) -> tuple[str, str, str]:
    """Those of its fill, its outline and its name."""
    if node.card is not None and node.card.observed:
        return CREAM, AMBER, INK
    if is_target:
        return NAVY, NAVY, WHITE
    if node.colour:
        return tint(node.colour, 0.14), node.colour, INK
    if node.hidden:
        return WHITE, NAVY, NAVY
    return (WHITE, MIST, GREY) if node.unused else (PAPER, GREY, INK)


def node_shapes(
    node: Node, is_target: bool, name_width: int, centre: complex, size: complex
) -> list[Shape]:
    fill, outline, ink = node_colours(node, is_target)
    pen = 2 if node.colour and not is_target else 1
    if node.card is None:
        name = _stacked(_lines(node, name_width), centre, 14 if is_target else 12, ink)
        if node.is_diamond:
            tips = (size.real, 1j * size.imag, -size.real, -1j * size.imag)
            return [Path(tuple(centre + tip / 2 for tip in tips), outline, fill, pen), *name]
        radius = 0 if node.role == "decision" else 6
        return [replace(box(centre, size, fill, outline, radius, pen), dashed=node.hidden), *name]
    lines = _lines(node, 26)
    head = complex(size.real, _LINE * len(lines) + _PADDING)
    middle = centre + 0.5j * (size.imag - head.imag)
    return [
        replace(box(centre, size, WHITE, outline, 4, pen), dashed=node.hidden),
        box(middle, head - complex(pen, pen), tint(NAVY, 0.1) if fill == PAPER else fill, radius=3),
        *_stacked(lines, middle, 11, ink, bold=True),
        *_card_body(node.card, middle - 0.5j * (head.imag + _LINE + _PADDING), size.real),
    ]


def _lines(node: Node, width: int) -> list[str]:
    return wrapped(node.label if len(node.label) <= 200 else shortened(node.label, 200), width)


def _stacked(
    lines: list[str], centre: complex, size: float, ink: str, *, bold: bool = False
) -> list[Text]:
    top = centre + 0.5j * _LINE * (len(lines) - 1)
    return [Text(top - 1j * _LINE * row, line, size, ink, bold) for row, line in enumerate(lines)]


def _card_size(node: Node, card: Card) -> complex:
    lines = _lines(node, 26)
    widths = [text_width(line, 11, bold=True) for line in lines]
    widths += [text_width(state, 10) + _PADDING + _BAR.real + _SHARE for state, _ in card.bars]
    widths += [text_width(words, 10) for words in card.lines]
    rows = len(lines) + max(len(card.bars) + len(card.lines), 1)
    return complex(max(widths), _LINE * rows) + 2 * _PADDING * (1 + 1j)


def _card_body(card: Card, first_row: complex, width: float) -> list[Shape]:
    shapes: list[Shape] = [
        Text(first_row - 1j * _LINE * row, words, 10, SLATE) for row, words in enumerate(card.lines)
    ]
    for row, (state, share) in enumerate(card.bars, len(card.lines)):
        middle, half = first_row - 1j * _LINE * row, width / 2 - _PADDING
        start, filled = middle + half - _SHARE - _BAR.real, complex(share * _BAR.real, _BAR.imag)
        shapes += [
            Text(middle - half, state, 10, anchor="start"),
            box(start + _BAR.real / 2, _BAR, tint(GREY, 0.18)),
            box(start + filled.real / 2, filled, AMBER if card.observed else BLUE),
            Text(middle + half, f"{share:.1%}", 10, SLATE, anchor="end"),
        ]
    return shapes
