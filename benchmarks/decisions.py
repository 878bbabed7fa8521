"""Solving influence diagrams of 30 to 200 nodes, beside pyAgrum."""

import sys
import time
from pathlib import Path

import numpy as np

import bnlab

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.diagrams import by_agrum, in_agrum, with_random_numbers


def process(_rng, n_nodes):
    """A state of ten values is seen and steered, step after step."""
    graph = {"c0": []}
    for k in range(n_nodes // 3):
        graph |= {
            f"d{k}": [f"c{k}"],
            f"c{k + 1}": [f"c{k}", f"d{k}"],
            f"u{k}": [f"c{k + 1}", f"d{k}"],
        }
    return graph, {name: 10 if name[0] == "c" else 3 for name in graph}


def sparse(rng, n_nodes, reach=8):
    """Four decisions, each seeing two nodes, in a band of nodes with up to three parents."""
    graph, last = {}, []
    for k in range(n_chance := n_nodes * 9 // 10):
        near = rng.permutation([name for name in graph if name[0] != "u"][-reach:]).tolist()
        if k % (step := n_chance // 4) == step // 2 and k < 4 * step:
            graph[f"d{k}"], last = [*dict.fromkeys([*near[:2], *last])], [f"d{k}"]
            graph[f"ud{k}"] = [f"d{k}", near[-1]]
        else:
            graph[f"c{k}"] = near[: rng.integers(1, 4)]
        if k % 10 == 9:
            graph[f"u{k}"] = near[:2]
    return graph, {name: int(rng.integers(2, 4)) for name in graph}


def least_time(make, work):
    times = []
    while len(times) < 100 and sum(times) < 2:
        model, started = make(), time.perf_counter()
        answer = work(model)
        times.append(time.perf_counter() - started)
    return min(times), times[0], answer


def report(kind, n_nodes):
    rng = np.random.default_rng(n_nodes)
    diagram = with_random_numbers(rng, *kind(rng, n_nodes))
    # An edit gives a diagram that has worked nothing out yet.
    ours, first, value = least_time(
        lambda: diagram.annotated(title="a"), bnlab.InfluenceDiagram.solve
    )
    decisions = diagram.decisions
    theirs, _, peers = least_time(lambda: in_agrum(diagram), lambda peer: by_agrum(peer, decisions))
    print(
        f"{kind.__name__}, {len(diagram.nodes)} nodes: {1000 * ours:.1f} ms, {theirs / ours:.1f}×; "
        f"the first run {1000 * first:.0f} ms; apart {abs(value.expected_utility - peers):.0e}",
        flush=True,
    )


if __name__ == "__main__":
    for size in (30, 60, 100, 150, 200):
        report(sparse, size)
    for size in (30, 60, 100):  # pyAgrum takes minutes on 200.
        report(process, size)
