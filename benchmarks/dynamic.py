"""Dynamic networks: hidden Markov models beside hmmlearn, and coupled chains beside pyAgrum."""

import argparse
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyagrum as gum

import bnlab

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.sequences import as_evidence, coupled_chains, hidden_markov, peer_of

FIRST_ANSWER = """
import sys, time, pandas as pd
from tests.sequences import umbrella_world
world, days = umbrella_world(), pd.DataFrame({"umbrella": ["yes", "no"] * 50})
started = time.perf_counter()
world.smooth(days, "rain"), world.most_probable(days)
print(f"A first answer on 100 steps: {time.perf_counter() - started:.3f} s;", end=" ")
print("the compiler was", "loaded" if "numba" in sys.modules else "not loaded")
"""


def least_time(work, runs):
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        found = work()
        times.append(time.perf_counter() - started)
    return found, min(times)


def beside_hmmlearn(n_states, n_symbols, n_sequences, runs):
    network = hidden_markov(np.random.default_rng(n_states), n_states, n_symbols)
    rows = network.sample(100, sequences=10_000, random_state=0)[["sequence", "x"]]
    X = rows[["x"]].astype(int if n_symbols else float).to_numpy()
    by = {"sequence": "sequence"} if n_sequences > 1 else {}
    lengths, rows = [len(X) // n_sequences] * n_sequences, rows[[*by, "x"]]
    jobs = {
        "smooth": (
            lambda: network.smooth(rows, "z", **by).to_numpy(),
            lambda: peer_of(network).predict_proba(X, lengths),
        ),
        "path": (
            lambda: network.most_probable(rows, **by).attrs["log_joint"] / len(X),
            lambda: peer_of(network).decode(X, lengths)[0] / len(X),
        ),
        "EM step": (
            lambda: (
                peer_of(
                    bnlab.DynamicNetwork.fit(network, rows, smoothing=0, max_iter=1, **by)
                ).transmat_
            ),
            lambda: peer_of(network).fit(X, lengths).transmat_,
        ),
    }
    cells, worst = [], 0
    for job, works in jobs.items():
        (ours, seconds), (theirs, slower) = (least_time(work, runs) for work in works)
        cells.append(f"{job} {seconds:.3f} s, {slower / seconds:.1f}×")
        worst = max(worst, np.abs(ours - theirs).max())
    kind = "symbols" if n_symbols else "Gaussian"
    print(
        f"{n_states} states, {kind}, ×{n_sequences:,}: {'; '.join(cells)}; apart {worst:.0e}",
        flush=True,
    )


def beside_pyagrum(n_steps, runs):
    network = coupled_chains(np.random.default_rng(0), 5)
    rows, unrolled = (
        network.sample(n_steps, random_state=0).filter(like="x"),
        network.unroll(n_steps),
    )
    peer = gum.BayesNet()
    for name in unrolled.dag.topological_order:
        peer.add(gum.RangeVariable(name, "", 0, 2))
        for parent in reversed(unrolled.dag.parents(name)):
            peer.addArc(parent, name)
        peer.cpt(name).fillWith(unrolled.table(name).to_numpy().ravel().tolist())

    def by_peer():
        engine = gum.LazyPropagation(peer)
        engine.setEvidence({name: int(v) for name, v in as_evidence(network, rows).items()})
        return np.array([engine.posterior(f"z0[{step}]").tolist() for step in range(n_steps)])

    ours, seconds = least_time(lambda: network.smooth(rows, "z0"), runs + 1)
    theirs, slower = least_time(by_peer, runs)
    gap = np.abs(ours - pd.DataFrame(theirs)).max(axis=None)
    print(
        f"Five chains, {n_steps:,} steps: {seconds:.3f} s, {slower / seconds:.0f}×; apart {gap:.0e}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--states", type=int, nargs="*", default=[2, 10, 50])
    parser.add_argument("--runs", type=int, default=2)
    args = parser.parse_args()
    subprocess.run([sys.executable, "-c", FIRST_ANSWER], cwd=sys.path[0], check=True)
    for n_states in args.states:
        for n_symbols in 8, None:
            for n_sequences in 1, 10_000:
                beside_hmmlearn(n_states, n_symbols, n_sequences, args.runs)
    for n_steps in 30, 100:
        beside_pyagrum(n_steps, args.runs)
