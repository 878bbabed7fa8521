"""Tables written by hand are read by their labels, and fits have no cliffs at their edges."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnlab import BnlabError, BnlabWarning, Network, fit_em
from tests.brute_force import joint_table, random_network

STATES = {"a": ["x", "y", "z"], "r": ["yes", "no"]}
ROWS = [[0.1, 0.9], [0.3, 0.7], [0.6, 0.4]]
FRAME = pd.DataFrame(ROWS, STATES["a"], STATES["r"]).iloc[::-1, ::-1]


def with_table(table):
    return Network.from_tables({"r": ["a"]}, STATES, {"a": [0.2, 0.3, 0.5], "r": table})


@pytest.mark.parametrize(
    "table",
    [
        FRAME,
        FRAME.T.rename_axis("r"),
        FRAME.stack(),
        FRAME.rename_axis(index="a", columns="r").T.stack(),
        FRAME.to_dict("index"),
        {(a,): row for a, row in FRAME.iterrows()},
        {"z": [0.6, 0.4], "x": [0.1, 0.9], "y": {"no": 0.7, "yes": 0.3}},
        [FRAME.loc[a] for a in "xyz"],
        pd.DataFrame(ROWS),
    ],
)
def test_every_way_to_label_a_table_gives_the_same_one(table):
    assert with_table(table).distributions["r"].dense().tolist() == ROWS


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (FRAME.rename(columns={"no": "nein"}), "Unknown state of 'r': 'nein'"),
        (FRAME.iloc[:2], "lacks an entry for a=x"),
        (FRAME.iloc[[0, 0, 1, 2]], "gives 'z' twice"),
        ({"x": {"yes": 1}, "y": [1, 0], "z": [1, 0]}, "lacks an entry for r=no"),
    ],
)
def test_labels_that_do_not_fit_are_refused(table, message):
    with pytest.raises(BnlabError, match=message):
        with_table(table)


@given(st.integers(0, 2**32))
def test_shuffled_tables_rebuild_their_network(seed):
    rng = np.random.default_rng(seed)
    network, tables = random_network(rng), {}
    for node in network.nodes:
        table = network.table(node)
        table = table.iloc[rng.permutation(len(table)), rng.permutation(table.shape[1])]
        levels = rng.permutation(table.index.nlevels).tolist()
        tables[node] = table.reorder_levels(levels) if len(levels) > 1 else table
    states = {node: network.states(node) for node in network.nodes}
    rebuilt = Network.from_tables(network.dag, states, tables)
    assert joint_table(rebuilt) == pytest.approx(joint_table(network))


def test_a_root_takes_a_series_and_numbered_states_are_labels_too():
    root = Network.from_tables(
        {"r": []}, {"r": STATES["r"]}, {"r": pd.Series({"no": 0.9, "yes": 0.1})}
    )
    assert root.query("r")["yes"] == pytest.approx(0.1)
    coin = Network.from_tables({"c": []}, {"c": [1, 0]}, {"c": pd.Series([0.9, 0.1])})
    assert coin.query("c").loc[0] == pytest.approx(0.9)
    with pytest.raises(BnlabError, match="as a list, in order"):
        Network.from_tables({"r": []}, {"r": {"yes", "no"}}, {"r": [0.1, 0.9]})


@pytest.mark.parametrize(("a", "b"), [(0, 1), (("w", 0), ("w", 1))])
def test_nodes_may_have_names_of_any_type(a, b):
    network = Network.from_tables(
        {b: [a]}, {a: STATES["a"], b: STATES["r"]}, {a: [0.2, 0.3, 0.5], b: ROWS}
    )
    assert network.query(b, {a: "y"})["yes"] == pytest.approx(0.3)
    assert network.do({a: "z"}).query([b])["yes"] == pytest.approx(0.6)
    assert network.states(a) == ("x", "y", "z")


@pytest.mark.parametrize("noise", [0, 1e-4])
@pytest.mark.parametrize("fit", [Network.fit, lambda *given: fit_em(*given).network])
def test_an_exact_relation_is_the_limit_of_a_noisy_one(fit, noise):
    celsius = np.arange(0.0, 50, 10)
    frame = pd.DataFrame({"c": celsius, "f": 1.8 * celsius + 32 + noise * (-1) ** np.arange(5)})
    network = fit({"f": ["c"]}, frame)
    answer = network.query("c", {"f": 104})
    assert (answer.mean, answer.deviation) == pytest.approx((40, 0), abs=1e-3)
    assert network.impute(pd.DataFrame({"c": [np.nan], "f": [104]}))["c"][0] == pytest.approx(
        40, 1e-4
    )


def test_a_number_that_a_category_fixes_has_no_spread():
    frame = pd.DataFrame({"size": list("sslll"), "price": [2.5, 2.5, 4, 4, 4]})
    answer = Network.fit({"price": ["size"]}, frame).query("price", {"size": "l"})
    assert (answer.mean, answer.deviation) == pytest.approx((4, 0), abs=1e-5)


@pytest.mark.parametrize("fit", [Network.fit, fit_em])
def test_columns_of_codes_are_named(fit, recwarn):
    frame = pd.DataFrame({"a": [4, 7, 7] * 20, "b": [1, 2, 3] * 20, "c": np.arange(60)})
    with pytest.warns(BnlabWarning, match="are in 'a', 'b', yet .* categorical="):
        fit({"a": [], "b": ["a"], "c": []}, frame)
    fit({"a": [], "b": ["a"], "c": []}, frame, categorical="a", numeric={"b": "gaussian"})
    assert not recwarn.list
