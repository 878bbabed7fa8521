"""Networks that are too wide for plain elimination, and small ones with every kind of node."""

import numpy as np

from bnlab import Network, NoisyMax, NoisyOr

NO_YES = ["no", "yes"]


def diagnosis(rng, n_diseases, n_findings, causes=(2, 40), priors=(0.001, 0.05), leak=0.01):
    """Independent diseases, and findings that are noisy-ORs of them."""
    diseases = [f"d{k}" for k in range(n_diseases)]
    chances = np.exp(rng.uniform(*np.log(priors), n_diseases))
    tables = {name: [1 - p, p] for name, p in zip(diseases, chances, strict=True)}
    dag = {name: [] for name in diseases}
    for k in range(n_findings):
        own = rng.choice(diseases, rng.integers(causes[0], causes[1] + 1), replace=False).tolist()
        links = dict(zip(own, rng.uniform(0.1, 0.9, len(own)), strict=True))
        dag[f"f{k}"], tables[f"f{k}"] = own, NoisyOr(links, leak=leak, on="yes")
    return Network.from_tables(dag, dict.fromkeys(dag, NO_YES), tables)


def findings(n_positive, n_negative):
    return {f"f{k}": NO_YES[k < n_positive] for k in range(n_positive + n_negative)}


def grid(rng, side, concentration=1.0, deterministic=0.0):
    """Each cell follows its upper and left neighbours, and has a sensor."""
    dag, tables = {}, {}
    for row, column in np.ndindex(side, side):
        name = f"x{row}_{column}"
        dag[name] = [
            f"x{r}_{c}" for r, c in ((row - 1, column), (row, column - 1)) if min(r, c) >= 0
        ]
        table = rng.dirichlet([concentration] * 2, [2] * len(dag[name]))
        tables[name] = table.round() if dag[name] and rng.random() < deterministic else table
        dag[f"y{row}_{column}"], tables[f"y{row}_{column}"] = [name], [[0.7, 0.3], [0.3, 0.7]]
    return Network.from_tables(dag, dict.fromkeys(dag, NO_YES), tables)


def sampled_leaves(rng, network, n):
    """Evidence that is possible: some leaves of one sampled row."""
    leaves = [node for node in network.nodes if not network.dag.children(node)]
    row = network.sample(1, random_state=rng).iloc[0]
    return {name: row[name] for name in rng.permutation(leaves)[:n].tolist()}


def every_kind(rng, n_nodes=8):
    """Tables with zeros, noisy-MAX and deterministic nodes, with two to four states."""
    states = {f"n{k}": [f"s{j}" for j in range(rng.integers(2, 5))] for k in range(n_nodes)}
    dag, tables = {}, {}
    for place, (name, own) in enumerate(states.items()):
        dag[name] = [f"n{k}" for k in rng.permutation(place)[: rng.integers(5)]]
        shape = [len(states[parent]) for parent in dag[name]]
        kind = rng.choice(["table", "noisy", "noisy", "deterministic"]) if shape else "table"
        if kind == "table":
            table = rng.dirichlet(np.ones(len(own)), shape)
            table[(rng.random(table.shape) < 0.2) & (table < table.max(-1, keepdims=True))] = 0
            tables[name] = table / table.sum(-1, keepdims=True)
        elif kind == "noisy":
            order = rng.permutation(own).tolist()
            lines = iter(rng.dirichlet([3] + [1] * (len(own) - 1), 20))
            leak, *links = (dict(zip(order, line, strict=True)) for line in lines)
            causes = {parent: {s: links.pop() for s in states[parent][1:]} for parent in dag[name]}
            tables[name] = NoisyMax(causes, leak, order=order)
        else:
            tables[name] = np.eye(len(own))[rng.integers(len(own), size=shape)]
    return Network.from_tables(dag, states, tables)
