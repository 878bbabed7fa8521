"""A row does not count for a node that was set in it."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab import DAG, BnlabError, Network, cpdag, learn_structure, registry, score_structure
from tests.learning.oracles import all_dags, family_score, linear_rows, tangled_table

CHAIN = DAG({"a": [], "b": ["a"], "c": ["b"]})
NETWORK = Network.from_tables(
    CHAIN,
    {"a": ["0", "1"], "b": ["0", "1", "2"], "c": ["0", "1"]},
    {
        "a": [0.4, 0.6],
        "b": [[0.7, 0.2, 0.1], [0.1, 0.2, 0.7]],
        "c": [[0.9, 0.1], [0.5, 0.5], [0.1, 0.9]],
    },
)


def experiment(n_rows=2000):
    runs = [
        NETWORK.do({"b": s}).sample(n_rows // 2, random_state=int(s)).assign(set="b") for s in "02"
    ]
    return pd.concat([NETWORK.sample(n_rows, random_state=5), *runs], ignore_index=True)


@pytest.mark.parametrize("score", ["bic", "k2"])
def test_each_family_is_scored_on_the_rows_in_which_it_was_not_set(score):
    frame = tangled_table(0, 200, n_numeric=score == "bic")
    cells = np.random.default_rng(0).choice(["", "v1", "v3", "v1, v2"], 200)
    dag = DAG({"v0": [], "v1": ["v0"], "v2": ["v0", "v1"], "v3": ["v2"]})
    expected = sum(
        family_score(frame[[node not in cell for cell in cells]], node, dag.parents(node), score)
        for node in dag
    )
    for rows, given in (frame, cells), (frame.assign(set=cells), "set"):
        assert score_structure(dag, rows, score=score, interventions=given) == pytest.approx(
            expected
        )


def test_tables_are_fitted_likewise_from_a_stream_too(tmp_path):
    rows = experiment()
    fitted = Network.fit(CHAIN, rows, interventions="set")
    assert np.allclose(fitted.table("b"), Network.fit(CHAIN, rows[:2000]).table("b"))
    assert np.allclose(fitted.table("c"), Network.fit(CHAIN, rows).table("c"))
    parts = bnlab.Chunks(lambda: iter([rows[:1500], rows[1500:]]))
    assert np.allclose(Network.fit(CHAIN, parts, interventions="set").table("b"), fitted.table("b"))


def test_a_missing_parent_is_not_guessed_from_a_node_that_was_set():
    rows = experiment(10_000)
    rows = rows[(rows["set"] != "b") | (rows["b"] == "0")]
    rows = rows.assign(a=rows["a"].mask(np.random.default_rng(0).random(len(rows)) < 0.6))
    fitted = Network.fit(CHAIN, rows, interventions="set")
    for node in CHAIN:
        assert np.allclose(fitted.table(node), NETWORK.table(node), atol=0.03)


@pytest.mark.parametrize("method", registry.names("search"))
@pytest.mark.parametrize("share_missing", [0, 0.1])
def test_every_search_gets_the_directions(method, share_missing):
    rows = experiment()
    cells = rows.pop("set")
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < share_missing)[["c", "b", "a"]]
    found = bnlab.learn_cpdag(rows, method=method, interventions=cells)
    assert set(found.arcs) == set(CHAIN.arcs) and not found.edges


def test_gaussians_too_and_a_node_that_is_always_set():
    weights = [[0, 0, 0], [1, 0, 0], [0, 1, 0]]
    rows = pd.concat([linear_rows(weights, 500, 0), linear_rows(weights, 500, 1, fixed=[1])])
    for cells in [None] * 500 + [1] * 500, [[2]] * 500 + [[1, 2]] * 500:
        assert learn_structure(rows, interventions=cells) == DAG({0: [1], 1: [2]})
    found = bnlab.bootstrap_structure(rows, interventions=cells, n_resamples=3)
    assert set(found.to_cpdag().arcs) == {("2", "1"), ("1", "0")}


@pytest.mark.parametrize(
    "targets", [["v0"], ["v1", "v2"], [["v0", "v1"]], [["v1", "v2"], "v2", None]]
)
def test_the_class_is_that_of_the_graphs_alike_under_every_experiment(targets):
    def signature(dag):
        sets = [[], *([t] if isinstance(t, str) else t or [] for t in targets)]
        return tuple(cpdag(DAG({n: () if n in s else dag.parents(n) for n in dag})) for s in sets)

    classes = {}
    for dag in all_dags():
        classes.setdefault(signature(dag), []).append(dag)
    for members in classes.values():
        shared = set.intersection(*({*dag.arcs} for dag in members))
        assert set(cpdag(members[0], interventions=targets).arcs) == shared


@pytest.mark.parametrize("call", [learn_structure, partial(Network.fit, CHAIN)])
@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ("nowhere", "column: 'nowhere'"),
        (["none"] * 9, "'none'.*Leave a cell empty"),
        (["a"], "9 rows"),
        (3, "each row"),
    ],
)
def test_a_mistake_is_named(call, cells, words):
    with pytest.raises(BnlabError, match=words):
        call(NETWORK.sample(9, random_state=0), interventions=cells)


@pytest.mark.parametrize("cells", [["", "dose"] * 1000, ["dose"] * 2000])
@pytest.mark.parametrize("method", ["order-search", "pc"])
def test_a_dose_that_cures_is_never_drawn_backwards(cells, method):
    rng = np.random.default_rng(0)
    dose = rng.normal(size=2000)
    trial = pd.DataFrame(
        {"dose": dose, "cured": 2 * dose + rng.logistic(size=2000) > 0, "set": cells}
    )
    learn = partial(bnlab.learn_cpdag, method=method, interventions=trial["set"])
    assert learn(trial).arcs == (("dose", "cured"),)
    assert learn(trial, numeric={"dose": "quantile"}).arcs == (("dose", "cured"),)
    assert not learn(trial.assign(cured=rng.random(2000) < 0.5)).arcs


def test_a_node_that_is_always_set_is_fitted_as_it_was_set():
    rows = linear_rows([[0, 1], [0, 0]], 200, 0).add(50).assign(set="0")
    for table in rows, bnlab.Chunks(lambda: iter([rows[:80], rows[80:]])):
        fitted = Network.fit({1: [0]}, table, interventions="set")
        assert fitted.table("0")["mean"].item() == pytest.approx(rows["0"].mean())
    with pytest.raises(BnlabError, match="'0' was set in every row"):
        Network.fit({0: [1]}, rows, interventions="set")
