"""Softmax nodes: their speed beside scikit-learn's, and the errors of their integrals."""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bnlab

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.hybrid_networks import Mixed, abilities, market


def least_time(work, *arguments):
    times = []
    for _ in range(3):
        started = time.perf_counter()
        found = work(*arguments)
        times.append(time.perf_counter() - started)
    return found, min(times)


def beside_scikit_learn(rng, n_rows, n_columns, n_states):
    mixing = np.eye(n_columns) + rng.normal(size=(n_columns, n_columns)) / n_columns**0.5
    X = pd.DataFrame(rng.normal(size=(n_rows, n_columns)) @ mixing).add_prefix("x")
    scores = X @ rng.normal(size=(n_columns, n_states)) * 2 / n_columns**0.5
    y = pd.Categorical((scores + rng.gumbel(size=scores.shape)).to_numpy().argmax(axis=1))
    network, ours = least_time(bnlab.Network.fit, {"y": list(X)}, X.assign(y=y))
    theirs = {}
    for solver in "lbfgs", "newton-cholesky":
        peer = make_pipeline(StandardScaler(), LogisticRegression(solver=solver, max_iter=1000))
        theirs[solver] = least_time(peer.fit, X, y)[1]
    predicting = least_time(peer.predict_proba, X)[1] / least_time(network.predict_proba, X, "y")[1]
    print(
        f"{n_rows:,} × {n_columns}, {n_states} states: fit in {ours:.3f} s, which is "
        f"{min(theirs.values()) / ours:.1f} times as fast; predict {predicting:.1f} times"
    )


def integrals():
    worst = 0
    for seed in range(30):
        mixed, evidence = Mixed(seed), {"n": seed % 2}
        worst = max(
            worst, abs(mixed.network.probability(evidence) / mixed.joint(evidence)["p"].sum() - 1)
        )
    print(f"Largest relative error of 30 integrals over two numbers: {worst:.1e}")
    print(f"One query of the market: {least_time(market().query, 'buys')[1] * 1000:.1f} ms")
    for size in range(1, 6):
        evidence = {f"y{k}": "right" for k in range(1, size + 2)}
        seconds = least_time(abilities(size, size + 2).query, "y0", evidence)[1]
        print(f"{size} unknown numbers: {seconds:.3f} s")
    covered = []
    for seed in range(20):
        network, evidence = abilities(4, 6, seed), {f"y{k}": "right" for k in range(1, 6)}
        truth = network.query("y0", evidence)["right"]
        for run in range(20):
            budget = bnlab.Approximate(seconds=0.005, random_state=20 * seed + run)
            found = network.query("y0", evidence, method=budget)
            covered.append(
                abs(found["right"] - truth) <= 2 * found.attrs["standard_error"]["right"]
            )
    print(f"Two standard errors of drawn integrals cover {np.mean(covered):.1%} of {len(covered)}")


if __name__ == "__main__":
    for shape in (
        (1000, 5, 2),
        (100_000, 20, 2),
        (1_000_000, 10, 3),
        (20_000, 16, 26),
        (5000, 200, 2),
    ):
        beside_scikit_learn(np.random.default_rng(0), *shape)
    integrals()
