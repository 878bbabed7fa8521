"""Merging the intervals that say the same, and dropping the attributes that say nothing.

A distinction says something if the teacher's scores differ across it, on rows that the teacher is
unsure of, or if the classes' frequencies do, which matters when other attributes are missing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from bnlab.classifiers.auto.fold import Fold
from bnlab.data.dataset import Dataset
from bnlab.data.variables import DiscreteVariable
from bnlab.types import Array

# These put each loss in units of what a state must be worth.
_BY_SCORE, _BY_NAT = 1.2, 0.25
_LEAST_WORTH = 0.5
_LEAST_DOUBT = 0.075  # The teacher is surer of its own rows than it will be of others.


class _States(NamedTuple):
    """``scores[state, group]``, how much hangs on each state, and ``counts[state, class]``."""

    scores: Array
    stakes: Array
    counts: Array

    def merged(self, firsts: Sequence[int]) -> "_States":
        stakes = np.add.reduceat(self.stakes, firsts)
        scores = np.add.reduceat(self.scores * self.stakes[:, None], firsts) / stakes[:, None]
        return _States(scores, stakes, np.add.reduceat(self.counts, firsts))

    def worth(self) -> Array:
        """What merging them all would lose. The arrays may have further axes in front."""
        scores, stakes, counts = self
        scores = scores - scores.mean(axis=-1, keepdims=True)
        mean = np.einsum("...sg,...s->...g", scores, stakes / stakes.sum(axis=-1, keepdims=True))
        moved = (((scores - mean[..., None, :]) ** 2).mean(axis=-1) * stakes).sum(axis=-1)
        by_class, by_state = counts.sum(axis=-2), counts.sum(axis=-1)
        nats = xlogy(counts, counts).sum(axis=(-1, -2)) + xlogy(*[by_class.sum(axis=-1)] * 2)
        nats -= xlogy(by_class, by_class).sum(axis=-1) + xlogy(by_state, by_state).sum(axis=-1)
        freedom = (np.count_nonzero(by_class, axis=-1) - 1) * (counts.shape[-2] - 1)
        return np.asarray(_BY_SCORE * moved + _BY_NAT * np.maximum(nats - freedom, 0))


def simplified(
    fold: Fold, scores: Mapping[str, Array], intercepts: Array, doubts: Array
) -> tuple[Fold, dict[str, Array], Array]:
    """The fold and the teacher's scores and intercepts after that. ``doubts`` are by first rows."""
    scores, firsts_of, idle = dict(scores), {}, {}
    weights, truth = fold.weights[: len(doubts)], fold.truth[: len(doubts)]
    for variable in (variable for variable in fold.rows.discrete if variable.name in scores):
        name, size = variable.name, variable.n_states
        codes, counts = (
            fold.rows.states(name)[: len(doubts)],
            np.zeros((size + 1, fold.classes.n_states)),
        )
        np.add.at(counts, (codes, truth), weights)
        stakes = np.bincount(codes, weights * (doubts + _LEAST_DOUBT), size + 1) + 1e-3
        states, firsts = _States(scores[name], stakes[:size], counts[:size]), list(range(size))
        if variable.cuts and name in fold.cuttable:
            n_bins = len(variable.cuts) + 1
            firsts[:n_bins] = _runs(_States(*(part[:n_bins] for part in states)))
        states = states.merged(firsts)
        scores[name], firsts_of[name] = states.scores, firsts
        if states.worth() <= _LEAST_WORTH * max(len(firsts) - 1, 1) ** 0.5 and not variable.flags:
            idle[name] = states.merged([0]).scores[0]

    def recoded(data: Dataset) -> Dataset:
        variables, codes = dict(data.variables), data.codes.copy()
        for variable, own in zip(data.discrete, codes, strict=True):
            if len(firsts := firsts_of.get(variable.name, variable.states)) < variable.n_states:
                own[:] = np.searchsorted([*firsts, variable.n_states], own, "right") - 1
                variables[variable.name] = _with_intervals(variable, firsts)
        return Dataset(variables.values(), codes, data.numbers, data.words, data.weights).without(
            idle
        )

    view = replace(fold, rows=recoded(fold.rows), held=recoded(fold.held))
    return view, scores, intercepts + sum(idle.values())


def _runs(intervals: _States) -> list[int]:
    """The first interval of each run that is merged. The cheapest pair of neighbours goes first."""
    firsts = list(range(len(intervals.stakes)))
    while len(firsts) > 1:
        pairs = (np.stack([part[:-1], part[1:]], axis=1) for part in intervals.merged(firsts))
        if (worths := _States(*pairs).worth()).min() > 1:
            break
        del firsts[int(worths.argmin()) + 1]
    return firsts


def _with_intervals(variable: DiscreteVariable, firsts: Sequence[int]) -> DiscreteVariable:
    cuts = [cut for place, cut in enumerate(variable.cuts or (), start=1) if place in firsts]
    binned = DiscreteVariable.binned(variable.name, cuts)
    return binned.with_missing_state() if variable.missing_is_state else binned
