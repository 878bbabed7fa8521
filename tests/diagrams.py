"""Influence diagrams to test with, and their values by enumeration and by pyAgrum."""

import itertools

import numpy as np

from bnlab import InfluenceDiagram


def wildcatter():
    unknown = [0, 0, 0, 1]
    return InfluenceDiagram.from_tables(
        {
            "result": ["oil", "test"],
            "drill": ["test", "result"],
            "cost": ["test"],
            "profit": ["oil", "drill"],
        },
        {
            "oil": ["dry", "wet", "soaking"],
            "test": ["yes", "no"],
            "result": ["diffuse", "open", "closed", "none"],
            "drill": ["yes", "no"],
        },
        {
            "oil": [0.5, 0.3, 0.2],
            "result": [
                [[0.6, 0.3, 0.1, 0], unknown],
                [[0.3, 0.4, 0.3, 0], unknown],
                [[0.1, 0.4, 0.5, 0], unknown],
            ],
            "cost": [-10, 0],
            "profit": [[-70, 0], [50, 0], [200, 0]],
        },
        decisions=["test", "drill"],
        utilities=["cost", "profit"],
    )


def with_random_numbers(rng, graph, sizes, zeros=0.0):
    """Decisions' names begin with d, and utilities' with u."""

    def table(name):
        shape = [sizes[parent] for parent in graph[name]]
        if name[0] == "u":
            return rng.normal(size=shape) * 10
        rows = rng.dirichlet(np.ones(sizes[name]), shape)
        rows *= (rng.random(rows.shape) >= zeros) | (rows == rows.max(-1, keepdims=True))
        return rows / rows.sum(-1, keepdims=True)

    return InfluenceDiagram.from_tables(
        graph,
        {name: [f"s{k}" for k in range(sizes[name])] for name in graph if name[0] != "u"},
        {name: table(name) for name in graph if name[0] != "d"},
        decisions=[name for name in graph if name[0] == "d"],
        utilities=[name for name in graph if name[0] == "u"],
    )


def random_diagram(rng, n_chance=6, n_decisions=3, zeros=0.2):
    roles = rng.permutation([*"c" * n_chance, *"d" * n_decisions])
    graph, last = {}, []
    for place, role in enumerate(roles):
        parents = [*rng.permutation([*graph])[: rng.integers(3)].tolist(), *last * (role == "d")]
        graph[name := f"{role}{place}"] = [*dict.fromkeys(parents)]
        last = [name] if role == "d" else last
    sizes = {name: int(rng.integers(2, 4)) for name in graph}
    graph |= {f"u{k}": rng.permutation([*sizes])[: rng.integers(4)].tolist() for k in range(3)}
    return with_random_numbers(rng, graph, sizes, zeros)


def _whole(diagram, evidence):
    """The nodes; and over all of them, the product of the tables and evidence, and the utility."""
    names = [name for name in diagram.nodes if name not in diagram.utilities]
    sizes = {name: len(diagram.states(name)) for name in names}
    codes = dict(zip(names, np.indices([*sizes.values()]), strict=True))
    weights, utility = np.ones([*sizes.values()]), 0
    for name in set(diagram.nodes) - set(diagram.decisions):
        family = [*diagram.dag.parents(name), *[name] * (name in sizes)]
        table = diagram.table(name).to_numpy().reshape([sizes[n] for n in family])
        cells = table[tuple(codes[n] for n in family)]
        weights, utility = (
            (weights * cells, utility) if name in sizes else (weights, utility + cells)
        )
    for name, value in evidence.items():
        likelihood = value if isinstance(value, dict) else {value: 1}
        weights = (
            weights * np.array([likelihood.get(s, 0) for s in diagram.states(name)])[codes[name]]
        )
    return codes, weights, utility


def _knowledge(diagram):
    known, found = [], {}
    for name in diagram.decisions:
        found[name] = known = [*dict.fromkeys([*known, *diagram.dag.parents(name)])]
        known = [*known, name]
    return found


def by_decision_tree(diagram, evidence=None):
    """Averaging out and folding back, on the table of all configurations."""
    codes, weights, utility = _whole(diagram, evidence or {})
    names, left, value = [*codes], set(codes), weights * utility
    for name, known in [*reversed(_knowledge(diagram).items()), (None, [])]:
        axes = tuple(names.index(n) for n in left - {*known, name})
        value, weights = (own.sum(axes, keepdims=True) for own in (value, weights))
        if name:
            axis, left = names.index(name), set(known)
            if name in (evidence or {}):
                value, weights = (own.sum(axis, keepdims=True) for own in (value, weights))
            else:
                value, weights = (own.max(axis, keepdims=True) for own in (value, weights))
    return value.item() / weights.item() if weights.item() else None


def by_every_policy(diagram):
    codes, weights, utility = _whole(diagram, {})
    rules = []
    for name, known in _knowledge(diagram).items():
        shape = [len(diagram.states(n)) for n in known]
        every = itertools.product(range(len(diagram.states(name))), repeat=int(np.prod(shape)))
        situations = tuple(codes[n] for n in known)
        rules.append([np.reshape(rule, shape)[situations] == codes[name] for rule in every])
    return max((weights * utility)[np.all(own, axis=0)].sum() for own in itertools.product(*rules))


def in_agrum(diagram):
    import pyagrum

    peer = pyagrum.InfluenceDiagram()
    for name in diagram.nodes:
        size = 1 if name in diagram.utilities else len(diagram.states(name))
        role = "Utility" if size == 1 else "Decision" if name in diagram.decisions else "Chance"
        getattr(peer, f"add{role}Node")(pyagrum.LabelizedVariable(name, name, size))
    for name in diagram.nodes:
        for parent in reversed(diagram.dag.parents(name)):
            peer.addArc(parent, name)
        if name not in diagram.decisions:
            table = peer.utility(name) if name in diagram.utilities else peer.cpt(name)
            table.fillWith(diagram.table(name).to_numpy().ravel().tolist())
    return peer


def by_agrum(peer, decisions):
    import pyagrum

    solver = pyagrum.ShaferShenoyLIMIDInference(peer)
    solver.addNoForgettingAssumption(list(decisions))
    solver.makeInference()
    return solver.MEU()["mean"]
