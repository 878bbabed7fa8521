"""Where nodes stand in a file. The programs that draw it need a position for every node."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from bnlab.checks import as_number
from bnlab.graph.dag import DAG
from bnlab.network.network import Annotation

Point = tuple[float, float]

_MARGIN, _ACROSS, _DOWN = 70, 130, 100


def point(written: str | None) -> Point | None:
    """A position such as ``(10, 20)`` or ``(10 20)``. Anything else is no position."""
    match [as_number(part) for part in re.findall(r"[^\s(),]+", written or "")]:
        case [float(x), float(y)]:
            return x, y
    return None


def with_stand_ins(dag: DAG, annotations: Mapping[str, Annotation]) -> dict[str, Point]:
    """Every node's position. Those with none stand in layers below the others."""
    positions = {name: a.position for name, a in annotations.items() if a.position is not None}
    top = max((y + _DOWN for _, y in positions.values()), default=_MARGIN)
    depths, widths = dict[str, int](), Counter[int]()
    for node in dag.topological_order:
        if node not in positions:
            depth = depths[node] = max(
                (depths.get(p, -1) + 1 for p in dag.parents(node)), default=0
            )
            positions[node] = _MARGIN + _ACROSS * widths[depth], top + _DOWN * depth
            widths[depth] += 1
    return positions


def without_stand_ins(dag: DAG, annotations: dict[str, Annotation]) -> dict[str, Annotation]:
    """Forget a layout that was made up only to write a file: bnlab's, or all in one spot."""
    positions = {name: annotation.position for name, annotation in annotations.items()}
    is_heap = len(set(positions.values())) == 1 < len(positions)
    if not is_heap and positions != with_stand_ins(dag, {}):
        return annotations
    return {name: replace(a, position=None, size=None) for name, a in annotations.items()}


def upside_down(positions: Mapping[str, Point]) -> dict[str, Point]:
    """The same box with y running the other way, as it does in Hugin."""
    heights = [y for _, y in positions.values()]
    mirror = min(heights, default=0) + max(heights, default=0)
    return {name: (x, mirror - y) for name, (x, y) in positions.items()}
