"""The most probable states of a factor graph, by simulated annealing and by branch and bound."""

import math
from collections.abc import Iterable

import numpy as np

from bnlab.approximation import packing
from bnlab.approximation.gibbs import Sweeps
from bnlab.elimination.factor_graph import FactorGraph
from bnlab.kernels.best_states import branch_and_bound, climb
from bnlab.types import Array

_POWERS = np.geomspace(0.7, 12, 12)
_MOST_SWEEPS = 2000


def annealed(
    graph: FactorGraph, starts: Iterable[Array], work: float, rng: np.random.Generator
) -> tuple[Array, float]:
    """The best states that any start leads to, in ``work`` steps each, and their log value."""
    sweeps, packed = Sweeps(graph), packing.packed(graph)
    around, weights = packing.around(packed), packing.scratch(packed)
    n = int(np.clip(work / sweeps.work / len(_POWERS), 1, _MOST_SWEEPS))
    best, reached = np.zeros(len(graph.n_states), packing.STATE), -math.inf
    for start in starts:
        state = start.astype(packing.STATE)
        for power in (None, *_POWERS):
            if power:
                state = sweeps.run(state, n, rng, power)[-1]
            peak = state.copy()
            if (value := climb(packed, sweeps.n_factors, around, weights, peak)) > reached:
                best, reached = peak, value
    return best, reached


def proved_best(graph: FactorGraph, effort: int) -> Array | None:
    """The most probable states, or None if ``effort`` steps do not prove any to be."""
    rng = np.random.default_rng(0)
    starts = (rng.integers(np.array(graph.n_states, int)) for _ in range(4))
    best, reached = annealed(graph, starts, effort / 1000, rng)
    packed = packing.packed(graph)
    is_proved = not len(best) or branch_and_bound(
        packed, packing.around(packed), best, reached, effort
    )
    return best if is_proved else None
