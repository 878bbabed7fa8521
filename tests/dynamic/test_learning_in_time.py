"""Fitting, searching and sampling, against plain counts and the networks that drew the rows."""

import numpy as np
import pandas as pd
import pytest

from bnlab import BnlabError, DynamicNetwork, Lag
from tests.sequences import hidden_markov, random_discrete, umbrella_world, with_random_tables

WHERE = {"sequence": "sequence", "time": "time"}
HMM = {"z": [Lag("z")], "x": ["z"]}


@pytest.mark.parametrize("seed", range(3))
def test_samples_have_the_unrolled_networks_marginals(seed):
    network = random_discrete(np.random.default_rng(seed))
    rows, unrolled = network.sample(4, sequences=8000, random_state=0), network.unroll(4)
    assert rows.groupby("sequence")["s"].nunique().max() == 1
    wide = rows.pivot(index="sequence", columns="time")
    for name in "abcd":
        found = pd.crosstab(wide[name, 3], wide["a", 1], normalize=True, dropna=False)
        joint = unrolled.query([f"{name}[3]", "a[1]"])
        assert found.to_numpy().ravel() == pytest.approx(joint.to_numpy(), abs=0.02)


def test_counting_takes_neighbours_only_and_any_order_of_rows():
    rows = hidden_markov(np.random.default_rng(0), 3, 4).sample(9, sequences=60, random_state=1)
    network = DynamicNetwork.fit(HMM, rows.sample(frac=1, random_state=0), **WHERE)
    before = rows.groupby("sequence")["z"].shift()
    for found, counts in (
        (network.table("z"), pd.crosstab(before, rows["z"])),
        (network.table("x"), pd.crosstab(rows["z"], rows["x"])),
        (network.table("z", 0), rows[rows["time"] == 0]["z"].value_counts(sort=False).to_frame().T),
    ):
        counts = counts.to_numpy() + 1
        assert found.to_numpy() == pytest.approx(counts / counts.sum(axis=1, keepdims=True))


def test_a_gap_is_not_the_next_step():
    graph, states = {"z": [Lag("z")]}, {"z": ["a", "b"]}
    swing = DynamicNetwork.from_tables(
        graph, states, {"z": [[0.1, 0.9], [0.8, 0.2]]}, first={"z": [0.5, 0.5]}
    )
    rows = swing.sample(6000, random_state=0).rename_axis("day").reset_index()
    found = DynamicNetwork.fit(graph, rows.sample(frac=0.5, random_state=0), time="day")
    assert found.table("z").to_numpy() == pytest.approx(swing.table("z").to_numpy(), abs=0.03)


@pytest.mark.parametrize("n_symbols", [5, None])
def test_em_finds_hidden_states(n_symbols):
    truth = hidden_markov(np.random.default_rng(3), 3, n_symbols)
    rows = truth.sample(50, sequences=60, random_state=0).drop(columns="z")
    found = DynamicNetwork.fit(HMM, rows, hidden={"z": 3}, tol=1e-5, **WHERE)
    assert found.log_likelihood(rows, **WHERE) > truth.log_likelihood(rows, **WHERE) - 2
    assert found.log_likelihoods[-1] > found.log_likelihoods[0]


def test_em_finds_a_kalman_filter():
    graph = {"level": [Lag("level")], "y": ["level"]}
    tables = {"level": [0, 0.9, 1], "y": [0, 1, 1.5]}
    truth = DynamicNetwork.from_tables(graph, dict.fromkeys(graph), tables, first={"level": [0, 2]})
    rows = truth.sample(2000, random_state=0)[["y"]]
    found = DynamicNetwork.fit(graph, rows, hidden={"level": None}, restarts=2, tol=1e-5)
    assert found.log_likelihood(rows) > truth.log_likelihood(rows) - 2
    assert found.table("level").to_numpy()[0, 1] == pytest.approx(0.9, abs=0.04)
    assert found.table("y").to_numpy()[0, 2] == pytest.approx(1.5, abs=0.15)


@pytest.mark.parametrize("method", ["hill-climb", "tabu", None])
def test_the_graph_is_learned_back(method):
    graph = {"s": [], "a": [Lag("a"), "s"], "b": ["a", Lag("b", 2)], "c": [Lag("b")]}
    sizes = {"s": 2, "a": 3, "b": 2, "c": None}
    truth = with_random_tables(np.random.default_rng(1), graph, sizes, "s")
    rows = truth.sample(20, sequences=400, random_state=0)
    options = {"method": method} if method else {}
    found = DynamicNetwork.learn(rows, max_lag=2, **WHERE, **options)
    assert (set(found.arcs), found.static) == (set(truth.arcs), ("s",))


def test_rules_may_name_a_lag():
    rows = umbrella_world().sample(2000, random_state=0)
    rules = {"forbidden": [(Lag("rain"), "rain")], "required": [(Lag("umbrella"), "umbrella")]}
    arcs = DynamicNetwork.learn(rows, **rules).arcs
    assert ("umbrella[t-1]", "umbrella") in arcs
    assert ("rain[t-1]", "rain") not in arcs
    with pytest.raises(BnlabError, match="No sequence has 3 steps"):
        DynamicNetwork.learn(rows[:2], max_lag=2)
