"""A graph's picture as plain data: what is shown and how it is marked, but not where."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bnlab.drawing.style import SLATE

Pair = tuple[str, str]

MAX_LABELLED_ARCS = 75


@dataclass(frozen=True)
class Card:
    """A node's posterior: ``lines`` of words, and then a bar for each state.

    With a ``size`` it only keeps room, for a caller that draws the node itself.
    """

    bars: tuple[tuple[str, float], ...] = ()
    lines: tuple[str, ...] = ()
    observed: bool = False
    size: complex | None = None


@dataclass(frozen=True)
class Node:
    """An ``unused`` node is greyed, and a ``hidden`` one dashed. ``link`` is followed in an SVG.

    A node that ``is_set`` by an intervention reads do(name). ``position`` is where its author put
    it, with y downwards.
    """

    name: str
    colour: str | None = None
    card: Card | None = None
    link: str | None = None
    unused: bool = False
    hidden: bool = False
    role: str = ""  # "decision" or "utility", if it is no chance node.
    is_set: bool = False
    title: str = ""
    comment: str = ""
    position: complex | None = None

    @property
    def is_diamond(self) -> bool:
        return self.role == "utility" and self.card is None

    @property
    def label(self) -> str:
        return f"do({self.title or self.name})" if self.is_set else self.title or self.name

    @property
    def tooltip(self) -> str:
        return f"{self.name}: {self.comment}" if self.comment else self.name


@dataclass(frozen=True)
class Arc:
    """``weight``, from 0 to 1, sets the width. ``remark`` shows when the pointer is on the arc.

    An ``undirected`` one has no head. Its ends are in the order of some graph of its class.
    """

    parent: str
    child: str
    colour: str = SLATE
    weight: float | None = None
    label: str = ""
    remark: str = ""
    muted: bool = False
    dashed: bool = False
    both_ways: bool = False
    undirected: bool = False

    @property
    def pair(self) -> Pair:
        return self.parent, self.child

    @property
    def ways(self) -> list[Pair]:
        """The directions that it may have."""
        return [self.pair, self.pair[::-1]] if self.both_ways or self.undirected else [self.pair]

    @property
    def width(self) -> float:
        return 0.8 if self.muted else 1.1 if self.weight is None else 0.7 + 2.8 * self.weight

    @property
    def tooltip(self) -> str:
        sign = "—" if self.undirected else "↔" if self.both_ways else "→"
        ends = f"{self.parent} {sign} {self.child}"
        return f"{ends}: {self.remark}" if self.remark else ends


@dataclass(frozen=True)
class Sketch:
    """One panel. It is ``merged`` if its arcs come from several graphs, and so may form cycles.

    ``key`` says what each colour means, and ``notes`` what the widths and numbers do.
    Layers are spread out to the ``shape``, a width over a height, if there is one.
    """

    nodes: tuple[Node, ...]
    arcs: tuple[Arc, ...]
    target: str | None = None
    title: str = ""
    subtitle: str = ""
    key: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    merged: bool = False

    @property
    def main_arcs(self) -> list[Arc]:
        """The arcs that are not the class's or a hidden node's."""
        return [arc for arc in self.arcs if not arc.muted]

    @property
    def heads(self) -> list[str]:
        """The class and the hidden nodes, whose muted arcs go to most of the others."""
        tails = {arc.parent for arc in self.arcs if arc.muted}
        hidden = [node.name for node in self.nodes if node.hidden and node.name in tails]
        return [] if self.target is None else [self.target, *hidden]

    @property
    def is_star(self) -> bool:
        """Whether the class has no parents, and it or a hidden node is a parent of most others."""
        if any(arc.child in self.heads and not arc.muted for arc in self.arcs):
            return False
        return len({arc.child for arc in self.arcs if arc.muted}) > 0.7 * abs(len(self.nodes) - 1)
