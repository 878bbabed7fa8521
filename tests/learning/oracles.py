"""Scores straight from their definitions, and every DAG on a few nodes."""

import math
from collections import Counter
from functools import cache
from itertools import combinations, product

import networkx as nx
import numpy as np
import pandas as pd

from bnlab import DAG, Network

# a -> c <- b, c -> d -> e: the collider fixes every direction.
TRUTH = DAG({"a": [], "b": [], "c": ["a", "b"], "d": ["c"], "e": ["d"], "noise": []})
NETWORK = Network.from_tables(
    TRUTH,
    {name: list("0123"[:size]) for name, size in zip(TRUTH, (2, 3, 2, 3, 2, 4), strict=True)},
    {
        "a": [0.4, 0.6],
        "b": [0.3, 0.3, 0.4],
        "c": [[0.95, 0.05], [0.7, 0.3], [0.5, 0.5], [0.6, 0.4], [0.3, 0.7], [0.05, 0.95]],
        "d": [[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]],
        "e": [[0.9, 0.1], [0.5, 0.5], [0.2, 0.8]],
        "noise": [0.25] * 4,
    },
)


def tangled_table(seed, n_rows=80, n_states=(2, 3, 4, 2), n_numeric=0):
    """Columns that all depend, more or less, on each other. The last ones may be numeric."""
    rng = np.random.default_rng(seed)
    size = len(n_states)
    values = rng.normal(size=(n_rows, size)) @ rng.normal(size=(size, size))
    return pd.DataFrame(
        {
            f"v{i}": values[:, i] if i >= size - n_numeric else pd.qcut(values[:, i], k, range(k))
            for i, k in enumerate(n_states)
        }
    )


def family_score(frame, child, parents, score):
    if score.startswith("sparse"):
        is_bic = score == "sparse-bic" or frame[child].dtype != "category"
        fit = family_score(frame, child, parents, "bic") if is_bic else mixed(frame, child, parents)
        return fit - len(parents) * math.log(frame.shape[1])
    discrete = [p for p in parents if frame[p].dtype == "category"]
    contexts = [tuple(row) for row in frame[discrete].to_numpy()]
    n_contexts = math.prod(len(frame[p].cat.categories) for p in discrete)
    price = {"aic": 1, "bic": math.log(len(frame)) / 2}.get(score, 0)
    if frame[child].dtype != "category":
        inputs, total = [p for p in parents if p not in discrete], 0.0
        for context in set(contexts):
            rows = frame[[other == context for other in contexts]]
            design = np.column_stack([np.ones(len(rows)), rows[inputs]])
            errors = rows[child] - design @ np.linalg.lstsq(design, rows[child])[0]
            variance = errors @ errors / (len(rows) - design.shape[1])
            total -= (np.log(2 * np.pi * variance) + errors**2 / variance).sum() / 2
        return total - price * n_contexts * (len(inputs) + 2)
    width = len(frame[child].cat.categories)
    cells, totals = Counter(zip(contexts, frame[child], strict=True)), Counter(contexts)
    if score in ("k2", "bdeu"):
        a = 1 if score == "k2" else 1 / (n_contexts * width)
        return sum(math.lgamma(n + a) - math.lgamma(a) for n in cells.values()) - sum(
            math.lgamma(n + a * width) - math.lgamma(a * width) for n in totals.values()
        )
    fit = sum(n * math.log(n / totals[context]) for (context, _), n in cells.items())
    return fit - price * n_contexts * (width - 1)


def mixed(frame, child, parents):
    """Predict each row from those before it, under each of three priors."""
    width, evidence = len(frame[child].cat.categories), []
    for total in 0.25, 2, 16:
        seen, log_p = Counter(), 0.0
        for *context, state in frame[[*parents, child]].to_numpy().tolist():
            log_p += math.log((seen[*context, state] + total / width) / (seen[*context,] + total))
            seen.update([(*context, state), (*context,)])
        evidence.append(log_p)
    n_parameters = math.prod(len(frame[p].cat.categories) for p in parents) * (width - 1)
    return np.logaddexp.reduce(evidence) - math.log(3) - n_parameters / 4


def linear_rows(weights, n_rows, seed, noise="normal", fixed=()):
    """Of the graph ``weights[parent, child]``, with the ``fixed`` nodes cut from their parents."""
    weights = np.array(weights, float)
    weights[:, list(fixed)] = 0
    errors = getattr(np.random.default_rng(seed), noise)(size=(n_rows, len(weights)))
    return pd.DataFrame(errors @ np.linalg.inv(np.eye(len(weights)) - weights)).rename(columns=str)


def random_weights(n_nodes, degree, seed):
    rng, shape = np.random.default_rng(seed), (n_nodes, n_nodes)
    arcs = np.triu(rng.random(shape) < degree / (n_nodes - 1), 1)
    order = rng.permutation(n_nodes)
    weights = (arcs * rng.uniform(0.5, 1, shape) * rng.choice([-1, 1], shape))[np.ix_(order, order)]
    return weights, DAG.from_arcs(np.argwhere(weights).tolist(), range(n_nodes))


def graph_scorer(frame, score):
    family = cache(lambda child, parents: family_score(frame, child, parents, score))
    return lambda dag: sum(family(node, tuple(sorted(dag.parents(node)))) for node in dag)


@cache
def all_dags(nodes=("v0", "v1", "v2", "v3")):
    choices = [([], [(a, b)], [(b, a)]) for a, b in combinations(nodes, 2)]
    graphs = ([arc for choice in picked for arc in choice] for picked in product(*choices))
    return [
        DAG.from_arcs(arcs, nodes)
        for arcs in graphs
        if nx.is_directed_acyclic_graph(nx.DiGraph(arcs))
    ]
