"""Dynamic networks to test with, and their steps as the evidence of an unrolled network."""

import numpy as np
import pandas as pd
from hmmlearn import hmm

import bnlab
from bnlab import DynamicNetwork, Lag


def umbrella_world():
    return DynamicNetwork.from_tables(
        {"rain": [Lag("rain", 1)], "umbrella": ["rain"]},
        {"rain": ["yes", "no"], "umbrella": ["yes", "no"]},
        {"rain": [[0.7, 0.3], [0.3, 0.7]], "umbrella": [[0.9, 0.1], [0.2, 0.8]]},
        first={"rain": [0.5, 0.5]},
    )


def hidden_markov(rng, n_states, n_symbols=None):
    """With symbols, or else with a Gaussian."""
    moves = 0.5 * np.eye(n_states) + 0.5 * rng.dirichlet(np.ones(n_states), n_states)
    if n_symbols:
        seen = rng.dirichlet(np.ones(n_symbols), n_states)
    else:
        seen = np.column_stack([np.arange(n_states) * 1.5, rng.uniform(0.6, 1.2, n_states)])
    return DynamicNetwork.from_tables(
        {"z": [Lag("z")], "x": ["z"]},
        {"z": range(n_states), "x": n_symbols and range(n_symbols)},
        {"z": moves, "x": seen},
        first={"z": rng.dirichlet(np.ones(n_states))},
    )


def with_random_tables(rng, graph, sizes, static=()):
    """A size of None is a Gaussian node. A discrete child of one is a softmax."""

    def table(name, parents):
        above = [sizes[parent.partition("[")[0]] for parent in parents]
        shape, n_numbers = [size for size in above if size], above.count(None)
        if sizes[name] is None:
            lines = rng.normal(size=(*shape, n_numbers + 2)) * [1.5, *[0.4] * n_numbers, 0]
            return lines + np.eye(n_numbers + 2)[-1] * rng.uniform(0.5, 1.5, (*shape, 1))
        if not n_numbers:
            return rng.dirichlet(np.ones(sizes[name]), shape)
        terms = zip(parents, above, strict=True)
        return bnlab.Softmax({1: {p: {0: rng.normal()} if n else rng.normal() for p, n in terms}})

    def early(position):
        waiting = (n for n in graph if any(lag_of(p) > position for p in graph[n]))
        return {n: table(n, [p for p in graph[n] if lag_of(p) <= position]) for n in waiting}

    return DynamicNetwork.from_tables(
        graph,
        {name: size and range(size) for name, size in sizes.items()},
        {name: table(name, parents) for name, parents in graph.items()},
        first=[early(0), early(1)],
        static=static,
    )


def lag_of(name):
    return int(name[:-1].partition("[t-")[2] or 0)


def random_discrete(rng):
    """Four changing nodes and a static one, with arcs of lags 0 to 2."""
    sizes, graph = {name: int(rng.integers(2, 4)) for name in "sabcd"}, {"s": []}
    for name in "abcd":
        choices = [*graph, *(Lag(other, lag) for other in "abcd" for lag in (1, 1, 2))]
        graph[name] = list(dict.fromkeys(choices[k] for k in rng.choice(len(choices), 2)))
    return with_random_tables(rng, graph, sizes, "s")


def coupled_chains(rng, n_chains, n_states=3):
    graph = {f"z{k}": [Lag(f"z{k}"), Lag(f"z{(k + 1) % n_chains}")] for k in range(n_chains)}
    graph |= {f"x{k}": [f"z{k}"] for k in range(n_chains)}
    return with_random_tables(rng, graph, dict.fromkeys(graph, n_states))


def unrolled_name(network, name, step):
    return name if name in network.static else f"{name}[{step}]"


def as_evidence(network, rows):
    return {
        unrolled_name(network, name, step): value
        for step, row in enumerate(rows.to_dict("records"))
        for name, value in row.items()
        if not pd.isna(value)
    }


def peer_of(network):
    table, n_states = network.table("x").to_numpy(), len(network.states("z"))
    options = {"init_params": "", "n_iter": 1, "implementation": "scaling"}
    if "mean" in network.table("x"):
        peer = hmm.GaussianHMM(n_states, covars_prior=0, **options)
        peer.n_features, peer.means_, peer.covars_ = 1, table[:, :1], table[:, 1:] ** 2
    else:
        peer = hmm.CategoricalHMM(n_states, **options)
        peer.emissionprob_ = table
    peer.startprob_, peer.transmat_ = (
        network.table("z", 0).to_numpy()[0],
        network.table("z").to_numpy(),
    )
    return peer
