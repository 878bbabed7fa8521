"""Policies, values and ranges, against enumeration and pyAgrum."""

import copy

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab import BnlabError, InfluenceDiagram
from bnlab.elimination import expectation
from tests.diagrams import (
    by_agrum,
    by_decision_tree,
    by_every_policy,
    in_agrum,
    random_diagram,
    wildcatter,
    with_random_numbers,
)


def mean_of(network, utilities, evidence=None):
    return sum((p := network.query(name, evidence)) @ p.index.astype(float) for name in utilities)


def test_the_oil_wildcatter():
    solution = copy.deepcopy(wildcatter().solve())
    assert solution.expected_utility == pytest.approx(22.5)
    assert solution.advice == (
        "For test, choose yes. Then for drill, choose yes unless result is diffuse (then no)."
    )
    assert solution.policy("test").iloc[0].tolist() == pytest.approx([22.5, 20, "yes", 1])
    drill = solution.policy("drill")
    assert drill.loc["yes", "closed"].tolist() == pytest.approx([77.5, -10, "yes", 0.24])
    assert drill.loc["no", "none"].tolist() == pytest.approx([20, 0, "yes", 0])
    assert len(drill) == 4
    assert solution.network.query("drill")["no"] == pytest.approx(0.41)
    assert wildcatter().value_of_information("oil", "drill") == pytest.approx(55 - 22.5)
    assert wildcatter().sensitivity("cost").loc["yes"].tolist() == pytest.approx(
        [-10, -12.5, np.inf]
    )


@pytest.mark.parametrize("seed", range(5))
def test_against_every_policy(seed):
    graph = {"a": [], "b": ["a"], "d1": ["b"], "c": ["a", "d1"], "d2": ["c"], "e": ["a", "d2"]}
    graph |= {"u1": ["d1", "b"], "u2": ["e", "d2"]}
    sizes = dict.fromkeys(graph, 2) | {"a": 3, "e": 4}
    diagram = with_random_numbers(np.random.default_rng(seed), graph, sizes)
    assert diagram.solve().expected_utility == pytest.approx(by_every_policy(diagram))


@pytest.mark.parametrize("seed", range(60))
def test_random_diagrams_with_and_without_evidence(seed, monkeypatch):
    monkeypatch.setattr(expectation, "_ANY_ORDER", seed % 2 * 2048)
    diagram = random_diagram(rng := np.random.default_rng(seed))
    early = [n for n in diagram.dag.topological_order if n[0] != "u"][: rng.integers(2, 6)]
    seen = {name: "s0" for name in early if name[0] == "d" or rng.random() < 0.5}
    hints = {n: {s: rng.random() for s in diagram.states(n)} for n in early if n not in seen}
    for evidence in ({}, seen, seen | hints):
        if (expected := by_decision_tree(diagram, evidence)) is None:
            with pytest.raises(BnlabError, match="impossible"):
                diagram.solve(evidence)
            continue
        solution = diagram.solve(evidence)
        assert solution.expected_utility == pytest.approx(expected)
        assert mean_of(solution.network, diagram.utilities, evidence) == pytest.approx(expected)
        assert solution.advice.count("or d") == len(solution.decisions)
        for name in solution.decisions:
            table = solution.policy(name)
            best = table.iloc[:, :-2].max(axis=1)
            assert best @ table["probability"] == pytest.approx(expected)
            assert [row[row["best"]] for _, row in table.iterrows()] == pytest.approx(best.tolist())


@pytest.mark.parametrize("seed", range(8))
def test_against_pyagrum(seed):
    diagram = random_diagram(np.random.default_rng(seed), 12, zeros=0)
    diagram = diagram.without_node("u0").without_node("u1").without_node("u2")
    for name in diagram.decisions:
        parents = [name, diagram.nodes[seed] if diagram.nodes[seed] != name else diagram.nodes[-1]]
        size = np.prod([len(diagram.states(parent)) for parent in parents])
        diagram = diagram.with_utility(f"u{name}", np.sin(np.arange(size) + seed), parents=parents)
    expected = by_agrum(in_agrum(diagram), diagram.decisions)
    assert diagram.solve().expected_utility == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(6))
def test_a_policy_is_the_best_in_just_its_range(seed):
    diagram = random_diagram(np.random.default_rng(seed), 4, 2)
    root = (
        next(n for n in diagram.nodes if n[0] == "c" and not diagram.dag.parents(n))
        if seed % 2
        else None
    )
    evidence = {root: dict(zip(diagram.states(root), [1, 0.4, 0.2], strict=False))} if root else {}
    network = diagram.solve(evidence).network

    def regret(name, cell, value):
        table = diagram.table(name).to_numpy().copy()
        row, column = divmod(cell, table.shape[1])
        if name[0] == "c":
            rest = np.delete(table[row], column)
            rest = rest / rest.sum() if rest.any() else np.ones_like(rest) / len(rest)
            table[row] = np.insert(rest * (1 - value), column, value)
        table[row, column] = value
        changed = fixed = diagram.with_table(name, table)
        fixed = InfluenceDiagram.from_network(
            network.with_table(name, table) if name[0] == "c" else network
        )
        for own in diagram.utilities:
            fixed = fixed.with_utility(
                f"{own}'", changed.table(own), parents=diagram.dag.parents(own)
            )
        return by_decision_tree(changed, evidence) - fixed.solve(evidence).expected_utility

    for name in ["u0", "u1", next(name for name in diagram.nodes if name[0] == "c")]:
        for cell, (_, *ends) in enumerate(diagram.sensitivity(name, evidence).to_numpy()[:3]):
            for end, step in zip(ends, (-1e-4, 1e-4), strict=True):
                assert regret(name, cell, np.clip(end, -1e4, 1e4)) == pytest.approx(0, abs=1e-8)
                if np.isfinite(end) and (name[0] == "u" or 0 < end + step < 1):
                    assert regret(name, cell, end + step) > 1e-12


def test_a_policy_is_over_only_what_matters():
    graph = {f"c{k}": ["h"] for k in range(40)} | {"h": [], "x": []}
    graph |= {"d": [*(f"c{k}" for k in range(40)), "x"], "u": ["d", "x"]}
    diagram = with_random_numbers(np.random.default_rng(0), graph, dict.fromkeys(graph, 2))
    assert diagram.solve().policy("d").index.names == ["x"]
    with pytest.raises(BnlabError, match="observe less"):
        diagram.with_arc("h", "u").solve()


def test_other_kinds_of_chance_node():
    graph = {"price": ["season"], "sold": ["price", "offer"], "alarm": ["season", "sold"]}
    states = {"season": ["high", "low"], "price": None, "offer": ["yes", "no"]}
    states |= dict.fromkeys(["sold", "alarm"], ("yes", "no"))
    tables = {
        "season": [0.4, 0.6],
        "price": [[2, 1], [0, 1]],
        "sold": bnlab.Softmax({"yes": {"price": -1, "offer": {"yes": 2}}}),
        "alarm": bnlab.NoisyOr({"season": {"high": 0.3}, "sold": 0.5}, leak=0.1),
    }
    network = bnlab.Network.from_tables(graph, states, tables | {"offer": [0.5, 0.5]})
    graph["gain"], tables["gain"] = ["alarm"], [3, -1]
    diagram = InfluenceDiagram.from_tables(
        graph, states, tables, decisions="offer", utilities="gain"
    )
    for evidence in ({}, {"price": 1.5}, {"price": (0, 1)}):
        expected = [
            network.query("alarm", evidence | {"offer": o}) @ [3, -1] for o in ("yes", "no")
        ]
        assert diagram.solve(evidence).policy("offer").iloc[0, :2].tolist() == pytest.approx(
            expected
        )


def test_a_classifier_with_costs_is_the_simplest_diagram():
    rows, costs = bnlab.load_dataset("weather"), {"no": {"yes": 3}}
    model = bnlab.TAN(costs=costs).fit(rows, "play")
    attributes = [name for name in rows if name != "play"]
    diagram = (
        InfluenceDiagram.from_network(model.network_)
        .with_decision("say", ["no", "yes"], parents=attributes)
        .with_utility("gain", {"no": [0, -3], "yes": [-1, 0]}, parents=["play", "say"])
    )
    best = diagram.solve().policy("say")["best"]
    cases = best.index.to_frame(index=False)
    assert best.tolist() == model.predict(cases).tolist()
    assert best.tolist() != bnlab.TAN().fit(rows, "play").predict(cases).tolist()


@pytest.mark.parametrize("vast", [1e13, 1e90])
def test_a_vast_penalty_blurs_no_other_situation(vast):
    graph, states = {"d": ["r"], "u": ["r", "d"], "k": ["d"]}, {"r": ["y", "n"], "d": ["t", "l"]}
    tables = {"r": [0.3, 0.7], "u": [[-vast, 0], [0, 0]], "k": [0, 5]}
    diagram = InfluenceDiagram.from_tables(
        graph, states, tables, decisions="d", utilities=["u", "k"]
    )
    assert diagram.solve().expected_utility == pytest.approx(5)
    assert diagram.sensitivity("k").loc["t"].tolist() == pytest.approx([0, -np.inf, 5])


def test_edits():
    diagram = wildcatter()
    assert diagram.with_table(
        "cost", -13, given={"test": "yes"}
    ).solve().expected_utility == pytest.approx(20)
    assert diagram.without_arc("result", "drill").solve().expected_utility == pytest.approx(20)
    assert diagram.without_arc("oil", "profit").table("profit")[
        "utility"
    ].tolist() == pytest.approx([20, 0])
    turned = diagram.with_states("drill", ["no", "yes"]).renamed({"profit": "pay", "test": "sound"})
    assert turned.solve().expected_utility == pytest.approx(22.5)
    assert (turned.decisions, turned.utilities) == (("sound", "drill"), ("cost", "pay"))
    pd.testing.assert_frame_equal(
        diagram.with_table("profit", diagram.table("profit")).table("profit"),
        diagram.table("profit"),
    )


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda d: d.with_decision("hire", ["a", "b"]).solve(), "order of the decisions .*'hire'"),
        (lambda d: d.with_arc("cost", "oil"), "utility 'cost' has the child 'oil'"),
        (lambda d: d.with_arc("cost", "drill"), "utility 'cost' has the child 'drill'"),
        (lambda d: d.with_node("x", ["a", "b"], parents="cost"), "has the child 'x'"),
        (lambda d: d.solve({"result": "open"}), "'result' follows from the decision 'test'"),
        (lambda d: d.solve({"cost": 0}), "'cost' is a utility"),
        (lambda d: d.solve({"test": ["yes", "no"]}), "give it one option"),
        (lambda d: d.value_of_information("result", "test"), "cannot be known before"),
        (lambda d: d.table("drill"), "has no table"),
        (lambda d: d.with_table("drill", [0.5, 0.5]), "has no table"),
        (lambda d: d.with_table("cost", [np.nan, 0]), "must be numbers"),
        (lambda d: d.with_arc_reversed("test", "result"), "between chance nodes"),
        (lambda d: d.draw(evidence={"oil": "wet"}), "once it is solved"),
        (lambda d: d.solve({"test": "no"}).policy("test"), "already taken"),
    ],
)
def test_refusals(act, message):
    with pytest.raises(BnlabError, match=message):
        act(wildcatter())
