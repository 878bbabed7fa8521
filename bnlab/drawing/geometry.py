"""Where the parts of a sketch go. Points are complex numbers, in points, with y upwards."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate

from bnlab.drawing.sketch import Arc, Pair

# Names are wrapped to this many characters, except where narrow nodes save room.
WIDE_NAMES = 44
NARROW_NAMES = 18
ARROW = 5.5
_SHORT_ARC = 44


@dataclass(frozen=True)
class Route:
    """A Bézier curve, the tips of its arrowheads ("s" at the start, "e" at the end), and
    where its label goes, if there is room for one.
    """

    curve: tuple[complex, ...]
    tips: dict[str, complex]
    label: complex | None = None

    def reversed(self) -> Route:
        """The same line, with its one arrowhead at the other end."""
        *middle, tip = self.curve[-2::-1]
        onwards = tip - next(point for point in self.curve if point != tip)
        back = ARROW * onwards / abs(onwards)
        curve = (self.tips["e"], *middle[:-1], middle[-1] - back, tip - back)
        return Route(curve, {"e": tip}, self.label)

    def shifted(self, by: complex) -> Route:
        return Route(
            tuple(point + by for point in self.curve),
            {end: tip + by for end, tip in self.tips.items()},
            None if self.label is None else self.label + by,
        )


@dataclass(frozen=True)
class Placement:
    """The lower left corner is 0 and the upper right is ``size``. An unrouted arc is straight."""

    size: complex
    centres: dict[str, complex]
    sizes: dict[str, complex]
    routes: dict[Pair, Route] = field(default_factory=dict)
    name_width: int = WIDE_NAMES
    diamonds: frozenset[str] = frozenset()

    def shifted(self, by: complex) -> Placement:
        return replace(
            self,
            centres={name: centre + by for name, centre in self.centres.items()},
            routes={pair: route.shifted(by) for pair, route in self.routes.items()},
        )

    def side(self, name: str, way: complex) -> complex:
        """The middle of a node's right side for 1, top for 1j, and so on."""
        half = self.sizes[name] / 2
        return self.centres[name] + complex(way.real * half.real, way.imag * half.imag)

    def route(self, arc: Arc) -> Route:
        if arc.pair in self.routes:
            return self.routes[arc.pair]
        if arc.pair[::-1] in self.routes:
            return self.routes[arc.child, arc.parent].reversed()
        span = self.centres[arc.child] - self.centres[arc.parent]
        way = span / abs(span) if span else 1
        tail, tip = self._border(arc.parent, way), self._border(arc.child, -way)
        start, end = tail + ARROW * way * arc.both_ways, tip - ARROW * way
        tips = {"s": tail, "e": tip} if arc.both_ways else {"e": tip}
        return Route((start, start, end, end), tips, (start + end) / 2 + 12j * way)

    def _border(self, name: str, way: complex) -> complex:
        """Where a line from a node's centre leaves its box."""
        half = self.sizes[name] / 2
        reach = abs(way.real / half.real), abs(way.imag / half.imag)
        return self.centres[name] + way / (sum(reach) if name in self.diamonds else max(reach))


def in_a_line(
    names: Sequence[str], sizes: dict[str, complex], way: complex
) -> tuple[dict[str, complex], complex]:
    """Nodes across (1) or down (-1j): their offsets from the middle, and the room they take."""
    lengths = [abs((sizes[name] / way).real) for name in names]
    total = sum(lengths) + _SHORT_ARC * (len(names) - 1)
    starts = accumulate((length + _SHORT_ARC for length in lengths), initial=-total / 2)
    offsets = {
        n: way * (s + length / 2) for n, length, s in zip(names, lengths, starts, strict=False)
    }
    across = max(abs((sizes[name] / way).imag) for name in names)
    return offsets, complex(total, across) if way == 1 else complex(across, total)
