"""States that stand for intervals, so that their node takes numbers."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

from bnlab.data.variables import DiscreteVariable
from bnlab.types import State

_NUMBER = r"[-+]?(?:inf(?:inity)?|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?)"
# Weka's '(1-2]', aGrUM's [1;2[, and the (1, 2] of bnlab, pandas and R.
_INTERVAL = re.compile(
    rf"\\?'?([(\[\]])\s*({_NUMBER})\s*[-,;]\s*({_NUMBER})\s*([)\]\[])\\?'?", re.I
)
_HALF_LINE = re.compile(rf"(<=|<|>=|>)\s*({_NUMBER})", re.I)
_WHOLE_LINE = "'All'"  # Weka's name for the one bin of a column that it did not cut.

Span = tuple[float, float]  # The least and the greatest number in an interval.


def named_states(name: str, states: Sequence[State]) -> DiscreteVariable:
    """A variable that takes numbers if its states name intervals that adjoin, in rising order."""
    plain = DiscreteVariable(name, tuple(states))
    spans: list[Span] = []
    for state in states:
        if (span := _span(str(state))) is None or span[0] > span[1]:
            return plain
        spans.append(span)
    if any(just_above(high) != low for (_, high), (low, _) in pairwise(spans)):
        return plain
    return covering(name, states, spans[0][0], [high for _, high in spans])


def interval_holding(states: Sequence[State], number: float) -> int | None:
    """Of states that are all intervals, in any order, the code of the only one with the number."""
    spans = [span for state in states if (span := _span(str(state)))]
    codes = [code for code, (low, high) in enumerate(spans) if low <= number <= high]
    return codes[0] if len(spans) == len(states) and len(codes) == 1 else None


def covering(
    name: str, states: Sequence[State], least: float, highs: Sequence[float]
) -> DiscreteVariable:
    return DiscreteVariable(name, tuple(states), tuple(highs[:-1]), bounds=(least, highs[-1]))


def _span(state: str) -> Span | None:
    if state == _WHOLE_LINE:
        return -math.inf, math.inf
    if found := _HALF_LINE.fullmatch(state):
        sign, edge = found[1], float(found[2])
        if "<" in sign:
            return -math.inf, edge if "=" in sign else just_below(edge)
        return edge if "=" in sign else just_above(edge), math.inf
    if not (found := _INTERVAL.fullmatch(state)):
        return None
    low, high = float(found[2]), float(found[3])
    if ";" in state:  # In aGrUM a round bracket marks an end that goes on for ever.
        low, high = -math.inf if found[1] == "(" else low, math.inf if found[4] == ")" else high
    return low if found[1] == "[" else just_above(low), high if found[4] == "]" else just_below(
        high
    )


def just_above(edge: float) -> float:
    return math.nextafter(edge, math.inf) + 0.0 if math.isfinite(edge) else edge


def just_below(edge: float) -> float:
    return math.nextafter(edge, -math.inf) if math.isfinite(edge) else edge
