"""The colours and the treatment of text that every picture shares."""

import textwrap

from bnlab.text import visible

# After Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE = "#0072b2"
ORANGE = "#d55e00"
GREEN = "#009e73"
PURPLE = "#b05fa0"
AMBER = "#e69f00"
SKY = "#56b4e9"
SERIES = (BLUE, ORANGE, GREEN, PURPLE, AMBER, SKY, "#7a5230", "#222222")

INK = "#1f2933"
SLATE = "#52606d"
GREY = "#9aa5b1"
MIST = "#ccd5de"
PAPER = "#f3f6f9"
NAVY = "#17456b"
CREAM = "#fdecc4"
WHITE = "#ffffff"

# These have the same widths, so a label fits its box wherever an SVG is opened.
FONT = "Arial,Liberation Sans,Helvetica,sans-serif"

_LONGEST_WORD = 44


def wrapped(text: object, width: int) -> list[str]:
    """Visible lines, broken at spaces and hyphens. Only a very long word is split."""
    lines, step = [], max(width, _LONGEST_WORD)
    for line in visible(text).split("\n"):
        parts = textwrap.wrap(line, width, break_long_words=False) if len(line) > width else [line]
        pieces = [part[at : at + step] for part in parts for at in range(0, len(part), step)]
        lines += pieces or [" "]
    return lines


def tint(colour: str, strength: float) -> str:
    """The colour mixed with white, from white at 0 to the colour itself at 1."""
    channels = (round(255 - strength * (255 - value)) for value in bytes.fromhex(colour[1:]))
    return f"#{bytes(channels).hex()}"


def percent(share: float) -> str:
    """A share that reads 0% or 100% only if it is exactly that."""
    if 1e-12 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 - 1e-12 else f"{share:.0%}"
