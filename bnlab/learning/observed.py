"""Comparisons on a table with holes. Scores are comparable only if counted on the same rows."""

from collections.abc import Mapping, Sequence

import numpy as np

from bnlab.data.dataset import Dataset
from bnlab.errors import BnlabError, warn
from bnlab.kernels.compiler import Array
from bnlab.learning.problem import parents_first
from bnlab.learning.scorer import (
    Graph,
    Parents,
    Scorer,
    check_scorable,
    node_names,
    without_parent,
)
from bnlab.learning.scores.base import Score
from bnlab.network.em_loop import Settings, best_climb
from bnlab.network.holes import merged_rows
from bnlab.statistics.families import Family

_EM = Settings(smoothing=0.0, restarts=1, max_iter=1000, tol=1e-8)


def has_holes(data: Dataset) -> bool:
    return bool(data.has_holes.any()) or any(np.isnan(x).any() for x in data.numbers.values())


def holes(data: Dataset, name: str) -> Array:
    """By row: whether this variable is missing."""
    if name in data.numbers:
        return np.asarray(np.isnan(data.numbers[name]))
    return np.asarray(data.states(name) == data.discrete[data.column[name]].n_states)


def complete_rows(data: Dataset, nodes: Sequence[int]) -> Dataset:
    """Some nodes, in rising order, and the rows in which all of them are observed."""
    every_name = node_names(data)
    names = [every_name[node] for node in nodes]
    rows = np.flatnonzero(~np.any([holes(data, name) for name in names], axis=0))
    return Dataset(
        [data.variables[name] for name in names],
        data.codes[[data.column[name] for name in names if name in data.column]].take(rows, axis=1),
        {name: data.numbers[name][rows] for name in names if name in data.numbers},
        weights=None if data.weights is None else data.weights[rows],
    )


def arc_gains(data: Dataset, score: Score, child: int, parents: Parents) -> dict[int, float]:
    """By parent: what the score would lose without it, on the rows that observe the family."""
    nodes = sorted((*parents, child))
    rows = complete_rows(data, nodes)
    if not rows.n_rows:
        return dict.fromkeys(parents, 0.0)
    scorer, own, above = Scorer(rows, score), nodes.index(child), tuple(map(nodes.index, parents))
    whole = scorer.family(own, above)
    return {p: whole - scorer.family(own, without_parent(above, nodes.index(p))) for p in parents}


def score_with_holes(
    graph: Graph, data: Dataset, score: Score, kinds: Mapping[str, Family]
) -> float:
    """A score that is comparable between graphs. ``kinds`` replace some tables and Gaussians."""
    check_scorable(data, score)
    if score.is_likelihood:
        chosen = [kinds.get(family.node.name, family) for family in families(graph, data)]
        climb = best_climb(merged_rows(data), chosen, _EM, np.random.default_rng(0))
        size = sum(node.n_parameters for node in climb.nodes)
        return float(climb.log_likelihoods[-1] - score.price(data.total_weight) * size)
    rows = complete_rows(data, range(len(graph)))
    if not rows.n_rows:
        raise BnlabError(
            f"The score {score.name!r} needs rows with no missing value, and there are none. "
            "Use the score 'bic', or missing='category'."
        )
    warn(
        f"The score {score.name!r} is counted on the {rows.n_rows:,} of {data.n_rows:,} rows that "
        "have no missing value. The score 'bic' uses them all."
    )
    return Scorer(rows, score).total(graph)


def families(graph: Graph, data: Dataset) -> list[Family]:
    """A graph's families, parents first, ready to be fitted."""
    variables = [data.variables[name] for name in node_names(data)]
    return [
        Family(
            variables[node],
            tuple(variables[parent] for parent in graph[node]),
            "table" if node < len(data.discrete) else "gaussian",
        )
        for node in parents_first(graph)
    ]
