"""States as a page names them. An interval's own name has every digit of its cut points."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from bnlab.data.variables import DiscreteVariable, Variable
from bnlab.statistics.cuts import roundest

_MOST_BARS = 4  # So few intervals have room for a row each, with its figure.


def state_labels(variable: Variable) -> list[str] | None:
    if not isinstance(variable, DiscreteVariable):
        return None
    labels = list(map(str, variable.states))
    if edges := _edges(variable):
        inner = (f"{low} to {high}" for low, high in pairwise(edges))
        labels[: len(edges) + 1] = f"≤ {edges[0]}", *inner, f"> {edges[-1]}"
    return labels


def histogram_edges(variable: Variable) -> list[str] | None:
    """The rounded cut points of a node that is drawn as a histogram."""
    edges = _edges(variable)
    return edges if len(edges) >= _MOST_BARS else None


def _edges(variable: Variable) -> list[str]:
    """There are none where an author has named the intervals."""
    if not isinstance(variable, DiscreteVariable) or not variable.cuts:
        return []
    usual = DiscreteVariable.binned(variable.name, variable.cuts).states
    return _rounded(variable.cuts) if variable.states[: len(usual)] == usual else []


def _rounded(cuts: Sequence[float]) -> list[str]:
    """To three digits, or to as many as keep a cut well apart from its neighbours."""
    gaps = [high - low for low, high in pairwise((-float("inf"), *cuts, float("inf")))]
    narrow = median(gaps[1:-1] or [0]) / 20  # A sliver of an interval is not worth more digits.
    edges = []
    for cut, around in zip(cuts, pairwise(gaps), strict=True):
        least = 4 if float(f"{cut:.4g}") == cut else 3
        least = max(least, len(f"{abs(cut):.0f}")) if abs(cut) < 1e7 else least
        edge = roundest(cut, max(min(around), narrow) / 10, least)
        edges.append(repr(edge).removesuffix(".0").replace("-", "−"))
    return edges
