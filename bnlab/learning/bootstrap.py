"""How far the arcs of a learned graph can be trusted (Friedman, Goldszmidt and Wyner 1999)."""

from __future__ import annotations

import inspect
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bnlab.checks import as_number, check_whole
from bnlab.data.columns import ColumnChoice
from bnlab.data.dataset import Dataset
from bnlab.docstrings import documented
from bnlab.errors import BnlabError, listing, unknown, warn
from bnlab.graph.dag import DAG
from bnlab.graph.equivalence import PartialGraph, cpdag
from bnlab.learning.encoding import encode_table
from bnlab.learning.scorer import node_names
from bnlab.learning.structure import Search
from bnlab.network.fitting.schema import ColumnOptions, Numeric
from bnlab.types import Progress

MAX_RESAMPLES = 100_000


class ArcConfidence:
    """The graphs that `bootstrap_structure` learned, and what they agree on.

    Parameters
    ----------
    graphs : sequence of DAG
        The graph of each resample.
    search : object
        The search that found them, whose rules `averaged` keeps.

    Attributes
    ----------
    table : DataFrame
        A row for each pair that was ever joined, strongest first. Its ``strength`` is the share of
        graphs that join the pair, and ``direction`` the share of those that point from ``parent``
        to ``child``, where an edge that could go either way counts half.
    """

    def __init__(self, graphs: Sequence[DAG], search: Search) -> None:
        self.graphs, self._search = tuple(graphs), search
        self._number = {name: node for node, name in enumerate(node_names(search.problem.data))}
        allowed, number = search.problem.allowed, self._number
        votes: Counter[tuple[str, str]] = Counter()  # In halves.
        for graph in self.graphs:
            free = {frozenset(edge) for edge in cpdag(graph).edges}
            for parent, child in graph.arcs:
                turns = {parent, child} in free and allowed[number[child], number[parent]]
                votes.update([(parent, child), (child, parent) if turns else (parent, child)])
        rows = [
            (parent, child, (ahead + back) / (2 * len(self.graphs)), ahead / (ahead + back))
            for (parent, child), ahead in votes.items()
            if (ahead, number[child]) > (back := votes[child, parent], number[parent])
        ]
        rows.sort(key=lambda row: (-row[2], -row[3], number[row[0]], number[row[1]]))
        self.table = pd.DataFrame(rows, columns=["parent", "child", "strength", "direction"])

    def averaged(self, threshold: float = 0.5) -> DAG:
        """Make one graph of the pairs that most resamples join.

        Clear directions are kept, and the other edges are turned so as to add no collider. An arc
        that would break the search's rules is left out, with a warning.

        Parameters
        ----------
        threshold : float, default=0.5
            The least share of the resamples that must join a pair.

        Returns
        -------
        DAG
            The averaged graph.
        """
        problem, number = self._search.problem, self._number
        kept = self.table[self.table["strength"] >= check_threshold(threshold)]
        arcs = [(number[p], number[c]) for p, c in zip(kept["parent"], kept["child"], strict=True)]
        graph = PartialGraph(len(number), arcs)
        for child, parents in enumerate(problem.required):
            for parent in parents:
                graph.orient(parent, child)
        for place in np.argsort(-kept["direction"].to_numpy(), kind="stable"):
            if kept["direction"].iloc[place] > 0.75 and graph.can_orient(*arcs[place]):
                graph.orient(*arcs[place])
        graph.propagate()
        turned, parents_of, lost = graph.extension(), list(problem.required), []
        for one, other in arcs:
            parent, child = (one, other) if one in turned[other] else (other, one)
            if parent in parents_of[child]:
                continue
            if problem.allowed[parent, child] and len(parents_of[child]) < problem.max_parents:
                parents_of[child] = tuple(sorted((*parents_of[child], parent)))
            else:
                lost.append(tuple(list(number)[node] for node in (one, other)))
        if lost:
            warn(f"The averaged graph lacks {listing(lost)}, to avoid a cycle or too many parents.")
        return self._search.named(parents_of)

    def __repr__(self) -> str:
        shown = self.table.to_string(index=False, float_format="{:.2f}".format, max_rows=60)
        return f"Arcs in {len(self.graphs):,} resamples\n{shown if len(self.table) else 'none'}"


@documented
def bootstrap_structure(
    data: Any,
    *,
    n_resamples: int = 100,
    numeric: Numeric = "gaussian",
    bins: int = 10,
    missing: str = "skip",
    categorical: ColumnChoice = None,
    sample_weight: Any = None,
    progress: Progress | None = None,
    **options: Any,
) -> ArcConfidence:
    """Learn a graph from each of many resamples of the rows, to see which arcs hold.

    Parameters
    ----------
    n_resamples : int
        How many graphs to learn.
    **options
        The other options of `learn_structure`.

    Returns
    -------
    ArcConfidence
        Each arc's strength and direction.

    Examples
    --------
    >>> import bnlab
    >>> found = bnlab.bootstrap_structure(bnlab.load_dataset("iris"), n_resamples=5, method="tabu")
    >>> float(found.table["strength"].max())
    1.0
    """
    check_whole("The number of resamples", n_resamples, 1, MAX_RESAMPLES)
    known = list(inspect.signature(Search.of).parameters)[1:]
    for option in options:
        if option not in known:
            raise unknown("option", option, known)
    rows = encode_table(data, ColumnOptions(numeric, bins, missing), categorical, sample_weight)
    search, graphs = Search.of(rows, **options), []
    for rng in search.problem.rng.spawn(n_resamples):
        problem = replace(search.problem, data=_resampled(rows, rng), rng=rng)
        graphs.append(search.named(search.run(problem)))
        if progress:
            progress(len(graphs), n_resamples)
    return ArcConfidence(graphs, search)


def check_threshold(threshold: float) -> float:
    share = as_number(threshold)
    if share is None or not 0 < share <= 1:
        raise BnlabError(f"The threshold must be above 0 and at most 1; got {threshold!r}.")
    return share


def _resampled(data: Dataset, rng: np.random.Generator) -> Dataset:
    if data.weights is None:
        return data.take(rng.integers(data.n_rows, size=data.n_rows))
    # A weight is a number of rows. Where they add up to less than the rows, draw that many.
    n_draws = min(max(round(data.total_weight), data.n_rows), 2**62)
    drawn = rng.multinomial(n_draws, data.weights / data.total_weight)
    rows = np.flatnonzero(drawn)
    return data.take(rows).weighted(drawn[rows] * (data.total_weight / n_draws))
