"""Probabilities as the fractions that they were counted as: 2/9, or (0 + 1)/(5 + 3)."""

from collections.abc import Iterable

import numpy as np

from bnlab.types import Array


def fractions(
    counts: Array,
    probabilities: Array,
    pseudo_total: float,
    places: Iterable[int],
    *,
    is_m_estimate: bool = False,
) -> list[str]:
    """For some ``places`` of one CPT row. Each is empty if the row does not follow from its counts.

    A model keeps its counts and not its smoothing, so each formula is tried against the row.
    """
    total, width = float(counts.sum()), len(counts)
    for each in (pseudo_total / width, 1.0) if pseudo_total else (0.0,):
        whole = total + each * width
        if whole and np.allclose(probabilities * whole, counts + each, 1e-9, 0):
            below = _sum(total, each * width)
            return [f"{_sum(counts[place], each)}/{below}" for place in places]
    if is_m_estimate:
        prior, m = m_prior(counts, probabilities, pseudo_total), _amount(pseudo_total)
        below = _sum(total, pseudo_total)
        return [f"({_amount(counts[at])} + {m} × {prior[at]:z.4g})/{below}" for at in places]
    if pseudo_total:
        return [f"{_amount(counts[place])}/{_amount(total)} smoothed" for place in places]
    return ["" for _ in places]


def m_prior(counts: Array, probabilities: Array, m: float) -> Array:
    """The prior under which CPT rows would be m-estimates of their counts."""
    pseudo_counts = probabilities * (counts.sum(axis=-1, keepdims=True) + m) - counts
    return np.where(np.abs(pseudo_counts) > 1e-9, pseudo_counts / m, 0.0)


def equations(workings: Iterable[str], results: Iterable[str]) -> list[str]:
    """A column of "working = result", padded so that the signs line up once it is set right."""
    workings, results = list(workings), list(results)
    width = max(map(len, results), default=0) * any(workings)
    return [
        f"{working}{' = ' * bool(working)}{result:<{width}}"
        for working, result in zip(workings, results, strict=True)
    ]


def _sum(count: float, added: float) -> str:
    return f"({_amount(count)} + {_amount(added)})" if added else _amount(count)


def _amount(number: float) -> str:
    return f"{number:.0f}" if number >= 1e4 and not number % 1 else f"{number:.6g}"
