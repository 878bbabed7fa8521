"""How far the arcs of a learned graph can be trusted (Friedman, Goldszmidt and Wyner 1999)."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from bnlab.checks import as_number, check_whole
from bnlab.data.columns import ColumnChoice
from bnlab.data.dataset import Dataset
from bnlab.docstrings import documented
from bnlab.drawable import Drawable
from bnlab.errors import BnlabError, listing, warn
from bnlab.graph.dag import DAG
from bnlab.graph.equivalence import CPDAG, PartialGraph
from bnlab.learning.changes import is_firm_arc
from bnlab.learning.odd_columns import warn_of_columns
from bnlab.learning.problem import SearchProblem
from bnlab.learning.scorer import Graph
from bnlab.learning.structure import Search, search_table
from bnlab.network.fitting.schema import Numeric
from bnlab.progress import reporter
from bnlab.types import Progress

MAX_RESAMPLES = 100_000
CLEAR_DIRECTION = 0.75  # An edge that is open in half of the graphs reaches just this.


class ArcConfidence(Drawable):
    """The graphs that `bootstrap_structure` learned, and what they agree on.

    Parameters
    ----------
    graphs : sequence
        The graph of each resample, as a search gives it.
    search : object
        The search that found them, whose rules `averaged` keeps.

    Attributes
    ----------
    graphs : tuple of DAG
        The graph of each resample.
    table : DataFrame
        A row for each pair that was ever joined, strongest first. Its ``strength`` is the share of
        graphs that join the pair, and ``direction`` the share of those that point from ``parent``
        to ``child``, where an edge that could go either way counts half.
    """

    def __init__(self, graphs: Sequence[Graph], search: Search) -> None:
        self.graphs, self._search = tuple(map(search.named, graphs)), search
        names = search.problem.names
        number = self._number = {name: node for node, name in enumerate(names)}
        votes: Counter[tuple[str, str]] = Counter()  # In halves.
        for graph in graphs:
            is_shown = cache(partial(_is_shown, search.problem, graph))
            shared = PartialGraph.of_class(graph, search.known_arcs(graph), is_shown)
            for child, name in enumerate(names):
                tails = [*shared.parents[child], *shared.parents[child], *shared.undirected[child]]
                votes.update((names[tail], name) for tail in tails)
        rows = [
            (parent, child, (ahead + back) / (2 * len(self.graphs)), ahead / (ahead + back))
            for (parent, child), ahead in votes.items()
            if (ahead, number[child]) > (back := votes[child, parent], number[parent])
        ]
        rows.sort(key=lambda row: (-row[2], -row[3], number[row[0]], number[row[1]]))
        self.table = pd.DataFrame(rows, columns=["parent", "child", "strength", "direction"])

    def to_cpdag(self, threshold: float = 0.5) -> CPDAG:
        """Give the pairs that most resamples join, with a direction only where it is clear.

        A direction is clear above 0.75, which takes more than half of the graphs that join the pair
        to settle it so. This is what `draw` and `explore` show.

        Parameters
        ----------
        threshold : float, default=0.5
            The least share of the resamples that must join a pair.

        Returns
        -------
        CPDAG
            With the strengths. Being a vote, it need not be the class of any one graph.
        """
        kept = self._strong(threshold)
        pairs = list(zip(kept["parent"], kept["child"], strict=True))
        is_clear = kept["direction"] > CLEAR_DIRECTION
        arcs, edges = (tuple(compress(pairs, chosen)) for chosen in (is_clear, ~is_clear))
        strengths = dict(zip(pairs, kept["strength"], strict=True))
        return CPDAG(self._search.required.nodes, arcs, edges, strengths, "share")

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
        kept = self._strong(threshold)
        arcs = [(number[p], number[c]) for p, c in zip(kept["parent"], kept["child"], strict=True)]
        graph = PartialGraph(len(number), arcs)
        for child, parents in enumerate(problem.required):
            for parent in parents:
                graph.orient(parent, child)
        for arc in (*arcs, *(arc[::-1] for arc in arcs)):
            if problem.allowed[arc] and not problem.allowed[arc[::-1]] and graph.can_orient(*arc):
                graph.orient(*arc)
        for place in np.argsort(-kept["direction"].to_numpy(), kind="stable"):
            if kept["direction"].iloc[place] > CLEAR_DIRECTION and graph.can_orient(*arcs[place]):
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

    def _strong(self, threshold: float) -> pd.DataFrame:
        return self.table[self.table["strength"] >= check_threshold(threshold)]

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
    interventions: Any = None,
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
    search = search_table(
        data, numeric, bins, missing, categorical, sample_weight, interventions, **options
    )
    rows, tell = search.problem.data, reporter()
    graphs: list[Graph] = []

    def report(done: int, total: int) -> None:
        tell(f"Learning from resample {len(graphs) + 1:,} of {n_resamples:,}.")

    for rng in search.problem.rng.spawn(n_resamples):
        problem = replace(search.problem, data=_resampled(rows, rng), rng=rng, _progress=report)
        graphs.append(search.run(problem))
        if progress:
            progress(len(graphs), n_resamples)
    warn_of_columns(rows, graphs[0])
    return ArcConfidence(graphs, search)


def _is_shown(problem: SearchProblem, graph: Graph, parent: int, child: int) -> bool:
    """Every resample leans to an arc from a category to a number, so that one is tried apart."""
    is_even = (
        problem._scorer.possible[child, parent] and not parent < len(problem.data.discrete) <= child
    )
    return is_even or is_firm_arc(problem, graph, parent, child)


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
