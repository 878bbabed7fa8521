"""How well a learned graph recovers the network that its rows were sampled from."""

from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.variables import DiscreteVariable
from bnlab.docstrings import documented
from bnlab.errors import BnlabError, listing, warn
from bnlab.graph.dag import DAG
from bnlab.graph.equivalence import cpdag, structural_hamming_distance
from bnlab.network.analysis.divergence import kl_divergence
from bnlab.network.network import Network
from bnlab.types import RandomState

MEASURES = {
    "shd": "structural Hamming distance",
    "precision": "precision of arcs",
    "recall": "recall of arcs",
    "edge_precision": "precision of edges",
    "edge_recall": "recall of edges",
    "kl": "KL divergence",
}

_SAMPLED_ROWS = 100_000


@documented
def score_recovery(truth: Network, learned: Network | DAG) -> pd.Series:
    """Measure a learned graph, or a fitted network, against the true one.

    Parameters
    ----------
    truth : Network
        The network that the rows were sampled from.
    learned : Network or DAG
        What was learned from them.

    Returns
    -------
    Series
        ``shd`` is the structural Hamming distance. ``precision`` and ``recall`` are of arcs: one is
        right if its two nodes are joined alike in both CPDAGs. ``edge_precision`` and
        ``edge_recall`` ignore direction. ``kl`` is the Kullback-Leibler divergence in nats, or NaN
        for a bare graph. Unless both networks are discrete it is estimated from a sample, with a
        warning that gives its error.

    Notes
    -----
    A study fits each learned graph by `Network.fit`. A sampled divergence takes 100,000 rows.
    """
    graph = learned.dag if isinstance(learned, Network) else learned
    if not isinstance(truth, Network) or not isinstance(graph, DAG):
        raise BnlabError("score_recovery takes the true Network, then a learned Network or DAG.")
    if odd := sorted(set(truth.nodes) ^ set(graph.nodes)):
        raise BnlabError(f"Only one of the two graphs has {listing(odd)}.")
    true_links, links = _links(truth.dag), _links(graph)
    same_edges = true_links.keys() & links.keys()
    same_arcs = [pair for pair in same_edges if true_links[pair] == links[pair]]
    scores: dict[str, float] = {"shd": structural_hamming_distance(truth.dag, graph)}
    for prefix, right in (("", len(same_arcs)), ("edge_", len(same_edges))):
        scores[f"{prefix}precision"] = right / len(links) if links else np.nan
        scores[f"{prefix}recall"] = right / len(true_links) if true_links else np.nan
    scores["kl"] = _divergence(truth, learned) if isinstance(learned, Network) else np.nan
    return pd.Series(scores)


def _links(dag: DAG) -> dict[frozenset[str], Any]:
    """By joined pair: its arc in the CPDAG, or None if it could go either way."""
    graph = cpdag(dag)
    return dict.fromkeys(map(frozenset, graph.edges)) | {frozenset(a): a for a in graph.arcs}


def _divergence(truth: Network, learned: Network) -> float:
    variables = (*truth.variables.values(), *learned.variables.values())
    if all(isinstance(variable, DiscreteVariable) for variable in variables):
        try:
            return kl_divergence(truth, learned)
        except BnlabError:
            pass  # A family is too large to be queried.
    estimate, error = sampled_kl_divergence(truth, learned, 0)
    warn(
        f"The KL divergence is estimated from {_SAMPLED_ROWS:,} rows, with a standard error of "
        f"{error:.2g}."
    )
    return estimate


def sampled_kl_divergence(
    truth: Network, learned: Network, random_state: RandomState
) -> tuple[float, float]:
    """An estimate, and its standard error."""
    rows = truth.sample(_SAMPLED_ROWS, random_state=random_state)
    ratios = truth.log_likelihood(rows) - learned.log_likelihood(rows)
    return float(ratios.mean()), float(ratios.sem())
