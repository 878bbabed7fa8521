"""Intervals that a file gives by their edges."""

import math
from collections.abc import Sequence
from itertools import pairwise

from bnlab.data.variables import DiscreteVariable
from bnlab.distributions.intervals import covering, just_above, just_below
from bnlab.errors import BnlabError
from bnlab.formats.networks.notes import StandIn


def between_edges(name: str, labels: Sequence[str], edges: Sequence[float]) -> DiscreteVariable:
    """Intervals as Hugin and Netica have them: each holds its lower edge, and the last both.

    Two equal edges make a point. Without distinct ``labels``, the states are named by the edges.
    """
    if len(edges) < 2 or len(labels) not in (0, len(edges) - 1):
        raise BnlabError(f"{name!r} needs one more edge than it has states, not {len(edges)}.")
    if edges[0] > edges[-1]:  # Cut points rise, so the states are turned round once they are read.
        rising = between_edges(name, labels[::-1], edges[::-1])
        return StandIn(name, rising.states[::-1], meant=rising)
    states, highs = [], list[float]()
    for place, (low, high) in enumerate(pairwise(edges), start=2):
        is_closed = low == high or place == len(edges)
        opening = "(" if low == -math.inf or highs[-1:] == [low] else "["
        states.append(
            f"{opening}{low:.15g}, {high:.15g}{']' if is_closed and high < math.inf else ')'}"
        )
        highs.append(high if is_closed else just_below(high))
    if labels and all(labels) and len(set(labels)) == len(labels):
        states = list(labels)
    if edges[0] > highs[0] or not all(low < high for low, high in pairwise(highs)):
        return DiscreteVariable(name, tuple(states))  # Edges in no order give only names.
    return covering(name, states, edges[0], highs)


def edges_of(variable: DiscreteVariable) -> list[float] | None:
    """The reverse of `between_edges`, or None if the states are not all intervals."""
    if variable.cuts is None or variable.missing_is_state:
        return None
    least, greatest = variable.bounds
    return [least, *map(just_above, variable.cuts), greatest]
