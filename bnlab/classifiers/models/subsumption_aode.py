"""AODE with subsumption resolution (Zheng and Webb 2006)."""

from itertools import combinations, compress
from typing import Any

import numpy as np

from bnlab.checks import check_whole
from bnlab.classifiers.models.aode import AODE, super_parent
from bnlab.classifiers.training import Training
from bnlab.data.dataset import Dataset
from bnlab.graph.dag import DAG
from bnlab.registry import register
from bnlab.types import Array

_ROUNDING = 1e-12  # Of sums of weights.


@register("aodesr")
class SubsumptionAODE(AODE):
    """AODE that leaves out of each row the values that another implies (Zheng and Webb 2006).

    Whoever is pregnant is female, so beside "pregnant", "female" says nothing new. A network does
    not vote on a row in which its super-parent is left out, missing or in a state never seen.
    ``networks_`` only holds the tables: no network gives this model's posteriors.

    Parameters
    ----------
    critical : int
        A value implies another if it occurs in more rows than this, and never without the other.

    Attributes
    ----------
    implications_ : list of tuple
        Each is (attribute, state, other attribute, the state that follows). Of two values that
        imply each other, the one in the earlier column is kept.

    Notes
    -----
    Given Weka's smoothing as a function, it gives the posteriors of Weka's AODEsr.
    """

    depends_on = "pairs"

    critical: int = 50

    def check_options(self) -> None:
        """``critical`` is a whole number."""
        check_whole("critical", self.critical, 0)

    def graphs(self, training: Training) -> list[DAG]:
        """AODE's graphs. It also finds the implications."""
        graphs, states = super().graphs(training), training.states
        names = [name for name in training.linkable if training.schema.is_discrete(name)]
        totals = {name: training.counts(name) for name in names}
        self._unseen = [(n, state) for n in names for state in compress(states(n), totals[n] == 0)]
        self.implications_: list[tuple[str, Any, str, Any]] = []
        for a, b in combinations(names, 2):
            together = training.counts(a, b)
            onward, back = (
                (total > self.critical) & (together >= total * (1 - _ROUNDING))
                for total in (totals[a][:, None], totals[b])
            )
            for i, j in np.argwhere(onward | back):
                first, second = (a, states(a)[i]), (b, states(b)[j])
                self.implications_.append(first + second if onward[i, j] else second + first)
        return graphs

    def log_joint(self, rows: Dataset) -> Array:
        """Average over the networks that vote on each row, or over all if none does."""
        data, n_classes = self._resolved(rows), self.class_variable_.n_states
        votes = np.array([self._votes_on(network.dag, data) for network in self.networks_])
        votes[:, ~votes.any(axis=0)] = True
        total = np.full((data.n_rows, n_classes), -np.inf)
        for network, own in zip(self.networks_, map(np.flatnonzero, votes), strict=True):
            if len(own):
                joint = network.inference.log_joint(data.take(own), [self.target_])
                total[own] = np.logaddexp(total[own], joint)
        return np.asarray(total - np.log(votes.sum(axis=0))[:, None])

    def notes(self) -> list[str]:
        """How many implications there are."""
        return [f"A value that another implies is left out: {len(self.implications_):,} rule(s)."]

    def _resolved(self, data: Dataset) -> Dataset:
        codes = data.codes.copy()
        for name, state, other, implied in self.implications_:
            if name in data.column and other in data.column:
                rows = _is(data, name, state) & _is(data, other, implied)
                codes[data.column[other], rows] = data.slots[data.column[other]] - 1
        return Dataset(data.variables.values(), codes, data.numbers, data.words)

    def _votes_on(self, dag: DAG, data: Dataset) -> Array:
        parent = super_parent(dag, self.target_)
        if parent in data.numbers:
            return np.asarray(~np.isnan(data.numbers[parent]))
        if parent not in data.column:
            return np.zeros(data.n_rows, bool)
        votes = data.states(parent) < data.slots[data.column[parent]] - 1
        for state in (state for name, state in self._unseen if name == parent):
            votes &= ~_is(data, parent, state)
        return np.asarray(votes)


def _is(data: Dataset, name: str, state: Any) -> Array:
    return np.asarray(data.states(name) == data.discrete[data.column[name]].find(state))
