"""The random discrete members: a k-dependence network, and a table of the class given parents.

A pair of them is drawn on half of the rows, and is judged on the other half alone. Leaving one row
out of the counts is not enough, since that row would still have helped to choose the graph.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from bnlab.classifiers.ensemble.counting import (
    dependence,
    greedy_class_parents,
    random_cuts,
    relevance,
)
from bnlab.classifiers.ensemble.grid import Grid, View
from bnlab.data.dataset import Dataset, code_type
from bnlab.data.variables import DiscreteVariable
from bnlab.distributions.on_demand import class_posteriors, summed_log_likelihoods
from bnlab.distributions.smoothing import Backoff, MEstimate, Smoothing
from bnlab.graph.dag import DAG
from bnlab.network.fitting.counting import fit_families
from bnlab.network.network import Network
from bnlab.statistics.families import Family
from bnlab.statistics.held_out import Instances
from bnlab.types import Array

DEPTH = 4
_CLASS_PARENTS = 16

_CLASS_TABLE_M = 2.0
# A member of a wide table keeps its best attributes, and more if they are clearly relevant.
_ATTRIBUTES_ALWAYS_KEPT, _MOST_ATTRIBUTES = 64, 256
_MOST_PAIRS = 4096
_LARGEST_PAIR_TABLE = 2**20
_ORDER_NOISE = 3.0
_PARENT_NOISE = 0.2
_COST_OF_A_PARAMETER = 0.5  # The mean gain in log-likelihood from a useless parameter.
_SHARE_OFFERED = 0.5


@dataclass(frozen=True, eq=False)
class Draw:
    """Two graphs over one view. A row of ``families`` is a column and its parents, or -1."""

    view: View
    families: Array
    class_parents: Array
    table_m: float = _CLASS_TABLE_M

    def answers(
        self, counted: Instances, queries: Instances, smoothing: Smoothing
    ) -> tuple[Array, Array]:
        """The k-dependence log-likelihoods ``[depth, row, class]`` and the table's posteriors."""
        counted, queries = self.view.recoded(counted), self.view.recoded(queries)
        return (
            summed_log_likelihoods(counted, queries, self.families, smoothing, self.view.unchanged),
            class_posteriors(counted, queries, self.class_parents, self.table_m),
        )

    def arcs(self) -> list[tuple[str, str]]:
        """Those between attributes in the k-dependence graph, in the order of the grid."""
        names, families = self.view.names, self.families[self.view.columns.argsort()].tolist()
        return [(names[p], names[node]) for node, *parents in families for p in parents if p >= 0]

    def graph(self, target: str) -> DAG:
        parents = {self.view.names[place]: [target] for place in self.view.columns.argsort()}
        for parent, child in self.arcs():
            parents[child].append(parent)
        return DAG({target: [], **parents})

    def most_parameters(self, n_rows: int, n_classes: int) -> int:
        """Those of both networks, if no table has more CPT rows than there are rows."""
        states = np.append(self.view.slots - 1.0, 1)
        cpt_rows = np.minimum(n_classes * states[self.families[:, 1:]].prod(axis=1), n_rows)
        class_rows = min(states[self.class_parents].prod(), n_rows)
        return int(
            cpt_rows @ (states[self.families[:, 0]] - 1) + (class_rows + 1) * (n_classes - 1)
        )

    def dependence_network(
        self, counted: Instances, target: DiscreteVariable, smoothing: Smoothing, depth: int = DEPTH
    ) -> Network:
        nodes = self.view.variables
        families = [
            Family(nodes[node], (target, *(nodes[p] for p in parents[:depth] if p >= 0)), "table")
            for node, *parents in self.families
        ]
        if isinstance(smoothing, MEstimate) and smoothing.priors:
            priors = {n: p for n, p in smoothing.priors.items() if n in self.view.names}
            smoothing = MEstimate(smoothing.m, priors)
        data = self._dataset(counted, target)
        prior = fit_families(data, [Family(target, (), "table")], 1.0)
        return Network([*prior, *fit_families(data, families, smoothing)])

    def table_network(self, counted: Instances, target: DiscreteVariable) -> Network:
        parents = tuple(self.view.variables[place] for place in self.class_parents)
        families = [*(Family(p, (), "table") for p in parents), Family(target, parents, "table")]
        data = self._dataset(counted, target)
        return Network(fit_families(data, families, Backoff(self.table_m)))

    def _dataset(self, rows: Instances, target: DiscreteVariable) -> Dataset:
        variables = [*self.view.variables, target]
        codes = np.vstack([self.view.codes(rows.codes), rows.classes]).astype(code_type(variables))
        return Dataset(variables, codes, weights=rows.weights)


def draw_members(grid: Grid, rows: Instances, own: Array, random: np.random.Generator) -> Draw:
    """Draw cut points, an order of the attributes and both graphs."""
    view = View(grid, np.arange(len(grid.slots)), random_cuts(rows, grid.n_bins, random))
    nats, n_seen = relevance(view.recoded(rows))
    kept = worth_keeping(nats, n_seen, rows.n_classes)
    noisy = np.log(nats[kept] + 1e-3) + _ORDER_NOISE * random.gumbel(size=len(kept))
    order = kept[np.argsort(-noisy, kind="stable")]
    view = view.only(order)
    rows = view.recoded(rows)

    offers = random.random((_CLASS_PARENTS, len(order))).argsort(axis=1)
    n_offered = max(2, math.ceil(_SHARE_OFFERED * len(order)))
    class_parents = greedy_class_parents(rows, own, offers, n_offered, _CLASS_TABLE_M)
    return Draw(view, _families(rows, n_seen[order], random), class_parents)


def worth_keeping(nats: Array, n_seen: Array, n_classes: int) -> Array:
    """Columns, best first, by how far their information passes what chance would give."""
    freedom = np.maximum((n_seen - 1) * (n_classes - 1), 1)
    deviations = (2 * nats - freedom) / np.sqrt(2 * freedom)
    ranked = np.argsort(-deviations.round(9), kind="stable")
    n_clear = np.count_nonzero(deviations > 5)
    return np.asarray(
        ranked[n_seen[ranked] > 1][: np.clip(n_clear, _ATTRIBUTES_ALWAYS_KEPT, _MOST_ATTRIBUTES)]
    )


def _families(rows: Instances, n_seen: Array, random: np.random.Generator) -> Array:
    """Give each column the earlier ones that it depends on most, less a cost for table size."""
    slots, n_classes, count = rows.slots, rows.n_classes, len(n_seen)
    children, parents = np.tril_indices(count, -1)
    if len(children) > _MOST_PAIRS:
        offered = parents < _MOST_PAIRS // count
        children, parents = children[offered], parents[offered]
    small = slots[children] * slots[parents] * n_classes <= _LARGEST_PAIR_TABLE
    children, parents = children[small], parents[small]
    nats = dependence(rows, np.column_stack([parents, children]))
    cost = _COST_OF_A_PARAMETER * n_classes * (n_seen[children] - 1) * (n_seen[parents] - 1)
    merit = np.full((count, max(count, DEPTH)), -np.inf)
    merit[children, parents] = nats * random.lognormal(0, _PARENT_NOISE, len(nats)) - cost
    best = np.argsort(-merit, axis=1, kind="stable")[:, :DEPTH]
    best[np.take_along_axis(merit, best, axis=1) == -np.inf] = -1
    return np.column_stack([np.arange(count), best])
