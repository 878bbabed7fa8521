"""The default search's way with a table of Gaussian nodes, whose correlations say all."""

import math

import numpy as np

from bnlab.kernels.gaussian_orders import PARENT, Families, Gaussians, anneal_gaussians
from bnlab.learning.problem import SearchProblem, adjacency, parents_first
from bnlab.learning.scorer import Graph, Parents
from bnlab.statistics.regressions import NO_SPREAD
from bnlab.types import Array

_SWEEPS = 20
_HOT, _COLD, _REACH = 2.0, 0.2, 5.0  # In the penalty for one arc.
_FAMILIES_PER_NODE = 1000
_MOST_CELLS = 2**26
_SPARE_ROWS = 4  # Beyond one for each parent.


def is_gaussian(problem: SearchProblem) -> bool:
    """Whether each node is Gaussian, has rows, and scores a penalised likelihood."""
    data = problem.data
    return (
        not (data.discrete or problem._forms)
        and problem.score._penalises_gaussians
        and len(data.interventions) * len(data.numbers) ** 2 <= _MOST_CELLS
        and all(
            counter and counter.total_weight > max(map(len, problem.start)) + _SPARE_ROWS
            for counter in problem._scorer.counters
        )
    )


class GaussianAnnealer:
    """Its scores are the problem's, but for a constant for each node."""

    most_rounds, patience = 20, 3  # Dense graphs are harder, and get a round for each neighbour.

    def __init__(self, problem: SearchProblem) -> None:
        self._problem, size = problem, len(problem.start)
        self._table = _gaussians(problem)
        by_size = self._table.by_size[0]
        self._penalty = max(by_size[0] - by_size[1], 1.0)
        room = max(min(_FAMILIES_PER_NODE * size, _MOST_CELLS // size), 8 * size)
        self._known = Families(
            np.empty((room, size), np.int16),
            np.empty(room),
            np.empty(room, np.int64),
            np.empty(room, np.int64),
            np.empty(2 << room.bit_length(), np.int32),
            np.random.default_rng(0).integers(2**62, size=(2, size)),
            np.array([room + 1]),
        )
        self._scores: dict[tuple[int, Parents], float] = {}

    def first(self) -> Graph:
        return self._run(self._problem.start, np.empty(0))

    def anneal(self, start: Graph, turn: int) -> Graph:
        cooling = self._penalty * np.geomspace(_HOT, _COLD, _SWEEPS)
        return self._run(start, np.append(cooling, [self._problem.tolerance] * 3))

    def family(self, child: int, parents: Parents) -> float:
        return self._scores[child, parents]

    def last(self, best: Graph) -> Graph:
        return best

    def _run(self, start: Graph, temperatures: Array) -> Graph:
        size, rng, known = len(start), self._problem.rng, self._known
        nodes = rng.permuted(np.tile(np.arange(size), (len(temperatures), 1)), axis=1).ravel()
        temperatures, draws = np.repeat(temperatures, size), rng.random(len(nodes))
        order, parents, done = np.array(parents_first(start)), adjacency(start).T, -1
        while done < len(nodes):
            if known.size[0] > len(known.marks):
                known.slots[:], known.size[0] = -1, size
            # The first rows are kept for the families to start from.
            chosen = np.arange(size)
            known.marks[:size] = parents * PARENT
            known.keys[:size] = known.salts[0] ^ np.bitwise_xor.reduce(parents * known.salts[1], 1)
            done += 1  # The step that found no room is left out.
            done += anneal_gaussians(
                self._table,
                known,
                nodes[done:],
                temperatures[done:],
                draws[done:],
                _REACH * self._penalty,
                order,
                chosen,
                np.empty((3, size), np.int32),
                np.empty(size),
            )
            parents = known.marks[chosen] == PARENT
        graph = [tuple(row.nonzero()[0].tolist()) for row in parents]
        self._scores.update(zip(enumerate(graph), known.scores[chosen].tolist(), strict=True))
        self.patience = max(2 * int(parents.sum()) // size, GaussianAnnealer.patience)
        return graph


def _gaussians(problem: SearchProblem) -> Gaussians:
    scorer, size = problem._scorer, len(problem.start)
    counters = list(filter(None, dict.fromkeys(scorer.counters)))
    n_rows = np.array([counter.total_weight for counter in counters])
    most = min(problem.max_parents, size - 1, math.floor(n_rows.min()) - _SPARE_ROWS)
    sizes, rows = np.arange(most + 3), n_rows[:, None]
    prices = np.array([[problem.score.price(each) + scorer.arc_penalty] for each in n_rows])
    # As in `gaussian_log_likelihood`, whose variances are unbiased.
    by_size = (rows * np.log(1 - (sizes + 1) / rows) + sizes) / 2 - sizes * prices
    return Gaussians(
        np.array([counter.regressions.correlations for counter in counters]),
        n_rows,
        by_size,
        np.array([counters.index(counter) for counter in scorer.counters if counter]),
        problem.allowed.T.copy(),
        adjacency(problem.required).T.copy(),
        NO_SPREAD,
        np.empty((most + 4, size)),
        np.empty(most + 1, np.int64),
    )
