"""The tree of greatest likelihood (Chow and Liu 1968)."""

import numpy as np

from bnlab import registry
from bnlab.errors import BnlabError
from bnlab.graph.spanning import maximum_spanning_forest
from bnlab.learning.problem import SearchProblem, adjacency
from bnlab.learning.scorer import Graph, Scorer, node_names
from bnlab.learning.scores import LogLikelihood
from bnlab.types import Array


@registry.register("chow-liu", "search", ignores=("score", "test", "start"))
def chow_liu(problem: SearchProblem) -> Graph:
    """The spanning tree with most mutual information, rooted at the first column that can be."""
    data = problem.data
    for name, parents in zip(node_names(data), problem.required, strict=True):
        if len(parents) > 1:
            raise BnlabError(
                f"In a Chow-Liu tree each node has one parent, but the required arcs give "
                f"{name!r} {len(parents)}. Drop an arc, or use another method."
            )
    if problem.max_parents == 0:
        return problem.required
    scorer = Scorer(data, LogLikelihood(), problem.allowed, problem._forms)
    nodes = range(len(problem.required))
    scorer.prepare((node, ()) for node in nodes)
    gains = [scorer.additions(node, ()) - scorer.family(node, ()) for node in nodes]
    information = np.array(gains).T / data.total_weight

    # With no regard to direction first: if that tree keeps the rules, no tree is better.
    tree = maximum_spanning_forest(np.maximum(information, information.T))
    graph: Graph = [(parent,) if parent >= 0 else () for parent in tree.tolist()]
    arcs, required = adjacency(graph), adjacency(problem.required)
    if (arcs & ~problem.allowed).any() or (required & ~arcs).any() or data.interventions:
        return _best_branching(information, required)
    return graph


def _best_branching(information: Array, required: Array) -> Graph:
    """Edmonds's (1967) algorithm, for when an arc and its reverse are not alike."""
    import networkx

    usable = information > -np.inf
    # More arcs come before more information, and required arcs before both.
    step = 1 + 2 * len(information) * np.abs(information[usable]).max()
    weights = information + step * (1 + len(information) * required)
    candidates = networkx.DiGraph()
    candidates.add_weighted_edges_from(
        (parent, child, weights[parent, child]) for parent, child in np.argwhere(usable).tolist()
    )
    parent_of = {child: (parent,) for parent, child in networkx.maximum_branching(candidates).edges}
    return [parent_of.get(node, ()) for node in range(len(information))]
