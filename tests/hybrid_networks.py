"""Networks in which numbers act on states, and their joint distribution on a fine grid."""

import itertools

import numpy as np
import pandas as pd
from scipy.special import softmax
from scipy.stats import norm

import bnlab


def market():
    """Russell and Norvig's: a subsidy and the harvest set the cost, and the cost who buys."""
    return bnlab.Network.from_tables(
        {"cost": ["subsidy", "harvest"], "buys": ["cost"]},
        {"subsidy": ["yes", "no"], "harvest": None, "cost": None, "buys": ["yes", "no"]},
        {
            "subsidy": [0.3, 0.7],
            "harvest": [5, 1],
            "cost": [[5, -0.5, 1], [10, -0.5, 1]],
            "buys": bnlab.Softmax({"yes": {"intercept": 6, "cost": -1}, "no": {}}),
        },
    )


def abilities(n_numbers, n_items, seed=0):
    """Correlated numbers, and items of two states that each depend on a few of them."""
    rng, numbers = np.random.default_rng(seed), [f"x{k}" for k in range(n_numbers)]
    graph = {name: numbers[k - 1 : k] for k, name in enumerate(numbers)}
    tables = {name: [0, 0.5, 1] if graph[name] else [0, 1] for name in numbers}
    for item in range(n_items):
        own = sorted({numbers[item % n_numbers], *map(str, rng.choice(numbers, 2))})
        graph[f"y{item}"] = own
        terms = {name: rng.normal() for name in ["intercept", *own]}
        tables[f"y{item}"] = bnlab.Softmax({"right": terms})
    states = {name: None if name in numbers else ["wrong", "right"] for name in graph}
    return bnlab.Network.from_tables(graph, states, tables)


class Mixed:
    """a → x → s → z → t → n, with more arcs: a table, Gaussians, softmaxes and a noisy-OR."""

    GRAPH = {  # noqa: RUF012
        "a": [],
        "x": ["a"],
        "s": ["x", "a"],
        "z": ["s", "x"],
        "t": ["z", "x", "s"],
        "n": ["t", "a"],
    }
    STATES = {"a": [0, 1], "s": [0, 1, 2], "t": [0, 1], "n": [0, 1]}  # noqa: RUF012

    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.a = rng.dirichlet([3, 3])
        self.x = np.column_stack([rng.normal(size=2), rng.uniform(0.6, 1.2, 2)])
        self.z = np.column_stack([rng.normal(size=(3, 2)) * [1, 0.5], rng.uniform(0.6, 1.2, 3)])
        self.s, self.t = rng.normal(size=(3, 3)), rng.normal(size=5)
        s = {k: {"intercept": i, "x": x, "a": {1: a}} for k, (i, x, a) in enumerate(self.s)}
        t = dict(zip(["intercept", "z", "x"], self.t, strict=False))
        t["s"] = {1: self.t[3], 2: self.t[4]}
        tables = {"a": self.a, "x": self.x, "z": self.z, "s": bnlab.Softmax(s)}
        tables |= {"t": bnlab.Softmax({1: t}), "n": bnlab.NoisyOr({"t": 0.7, "a": 0.4}, 0.1, on=1)}
        states = self.STATES | {"x": None, "z": None}
        self.network = bnlab.Network.from_tables(self.GRAPH, states, tables)

    def joint(self, evidence):
        """A row for each configuration and Gauss-Legendre point, with its probability ``p``."""
        (x, by_x), (z, by_z) = (_points(evidence.get(name, (None, None))) for name in "xz")
        widths, (x, z) = np.outer(by_z, by_x).ravel(), map(np.ravel, np.meshgrid(x, z))
        parts = []
        for a, s, t, n in itertools.product(*self.STATES.values()):
            states = {"a": a, "s": s, "t": t, "n": n}
            if all(evidence.get(name, state) == state for name, state in states.items()):
                p = self.a[a] * norm.pdf(x, *self.x[a]) * widths
                p *= softmax(self.s[:, :1] + self.s[:, 1:2] * x + self.s[:, 2:] * a, axis=0)[s]
                p *= norm.pdf(z, self.z[s, 0] + self.z[s, 1] * x, self.z[s, 2])
                score = self.t[0] + self.t[1] * z + self.t[2] * x + [0, *self.t[3:]][s]
                off = 0.9 * 0.3**t * 0.6**a
                p *= softmax([0 * score, score], axis=0)[t] * [off, 1 - off][n]
                parts.append(pd.DataFrame(states | {"x": x, "z": z, "p": p}))
        return pd.concat(parts, ignore_index=True)


def _points(given):
    if not isinstance(given, tuple):
        return np.array([given]), np.ones(1)
    low, high = (far if end is None else end for end, far in zip(given, (-14, 14), strict=True))
    points, weights = np.polynomial.legendre.leggauss(140)
    return low + (high - low) * (1 + points) / 2, weights * (high - low) / 2
