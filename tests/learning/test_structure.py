import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn.metrics import mutual_info_score

from bnlab import DAG, BnlabError, BnlabWarning, Network, learn_structure, registry, score_structure
from bnlab import structural_hamming_distance as distance
from tests.learning.oracles import NETWORK, TRUTH, all_dags, graph_scorer, tangled_table

RULES = {"required": [("v2", "v0")], "forbidden": [("v1", "v3"), ("v0", "v1")], "max_parents": 2}


def keeps(dag, required=(), forbidden=(), max_parents=99):
    arcs, widest = set(dag.arcs), max(len(dag.parents(node)) for node in dag)
    return arcs >= set(required) and not arcs & set(forbidden) and widest <= max_parents


@pytest.mark.parametrize("rules", [{"max_parents": 3}, RULES, {"max_parents": 1}])
@pytest.mark.parametrize("score", ["loglik", "aic", "bic", "k2", "bdeu"])
def test_exact_search_equals_enumeration(score, rules):
    assert len(all_dags()) == 543
    for seed in range(3):
        frame = tangled_table(seed, 40 + 100 * seed)
        measure = graph_scorer(frame, score)
        found = learn_structure(frame, method="exact", score=score, **rules)
        assert keeps(found, **rules)
        best = max(measure(dag) for dag in all_dags() if keeps(dag, **rules))
        assert measure(found) == pytest.approx(best, abs=1e-8)


@pytest.mark.parametrize("n_numeric", [2, 4])
def test_exact_search_equals_enumeration_with_numbers(n_numeric):
    frame = tangled_table(5, 600, (2, 2, 1, 1), n_numeric)
    numeric, measure = set(frame.select_dtypes("number")), graph_scorer(frame, "bic")
    legal = [d for d in all_dags() if all(c in numeric for p, c in d.arcs if p in numeric)]
    found = learn_structure(frame, method="exact")
    assert measure(found) == pytest.approx(max(map(measure, legal)), abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_hill_climbing_ends_where_no_single_change_gains(seed):
    frame = tangled_table(seed, 300)
    measure, start = graph_scorer(frame, "bic"), all_dags()[100 * seed]
    found = learn_structure(frame, method="hill-climb", start=start, score="bic")
    assert measure(found) >= measure(start)
    for dag in all_dags():
        if len({frozenset(arc) for arc in set(dag.arcs) ^ set(found.arcs)}) == 1:
            assert measure(dag) <= measure(found) + 1e-8


def test_the_default_search_reaches_the_optimum_where_hill_climbing_does_not():
    stuck = 0
    for seed in range(5):
        frame = tangled_table(seed, 3000, (2, 3, 2, 2, 3, 2, 4, 2, 2, 2))
        climbed, tabu, default, best = (
            score_structure(learn_structure(frame, method=method, score="bic"), frame)
            for method in ("hill-climb", "tabu", "order-search", "exact")
        )
        assert climbed <= tabu + 1e-6
        assert default == pytest.approx(best, abs=1e-6)
        stuck += climbed < best - 1
    assert stuck >= 3


def test_the_default_search_recovers_alarm(shared):
    network = Network.load(shared / "data/networks/alarm.bif.gz")
    frame = network.sample(100_000, random_state=0)
    found = learn_structure(frame)
    assert score_structure(found, frame) >= score_structure(network.dag, frame) - 100
    assert distance(found, network.dag) <= 8


@pytest.mark.parametrize("method", ["order-search", "tabu", "exact", "pc"])
def test_a_known_graph_is_recovered(method):
    found = learn_structure(NETWORK.sample(5000, random_state=0), method=method)
    assert found == TRUTH
    assert found.nodes == TRUTH.nodes


@pytest.mark.parametrize("rules", [{}, RULES])
def test_chow_liu_is_the_best_tree(rules):
    frame = tangled_table(3, 200)

    def information(dag):
        return sum(mutual_info_score(frame[parent], frame[child]) for parent, child in dag.arcs)

    trees = [dag for dag in all_dags() if keeps(dag, **rules | {"max_parents": 1})]
    found = learn_structure(frame, method="chow-liu", **rules)
    assert found in trees
    assert information(found) == pytest.approx(max(map(information, trees)))


def test_pc_finds_the_same_edges_in_any_order_of_columns():
    frame = tangled_table(0, 300, (2, 3, 2, 2, 3, 2, 2))
    one, other = (learn_structure(rows, method="pc") for rows in (frame, frame.iloc[:, ::-1]))
    assert set(map(frozenset, one.arcs)) == set(map(frozenset, other.arcs))


@pytest.mark.parametrize("method", ["order-search", "pc"])
@pytest.mark.parametrize("holes", [0, 0.15])
def test_a_mixed_graph_is_recovered(method, holes):
    rng = np.random.default_rng(1)
    group, other = rng.integers(2, size=(2, 3000))
    x, *errors = rng.normal(size=(3, 3000))
    y = 2 * group + other + x + errors[0]
    frame = pd.DataFrame({"z": y + errors[1], "g": group, "h": other, "x": x, "y": y})
    frame = frame.mask(rng.random(frame.shape) < holes)
    found = learn_structure(frame, method=method, categorical=["g", "h"])
    assert set(found.arcs) == {("g", "y"), ("h", "y"), ("x", "y"), ("y", "z")}


@settings(max_examples=25)
@given(st.integers(0, 999))
@example(255)
def test_every_method_keeps_the_rules(seed):
    rng = np.random.default_rng(seed)
    frame = tangled_table(seed, 400, (2, 3, 2, 2, 3, 2))
    order = rng.permutation(frame.columns).tolist()
    required = [(order[rng.integers(i)], order[i]) for i in range(1, 6) if rng.random() < 0.4]
    pairs = [(a, b) for a in order for b in order if a != b and (a, b) not in required]
    rules = {
        "required": required,
        "forbidden": [pair for pair in pairs if rng.random() < 0.3],
        "max_parents": int(rng.integers(1, 4)),
    }
    for method in registry.names("search"):
        assert keeps(learn_structure(frame, method=method, **rules), **rules), method


@pytest.mark.parametrize("method", registry.names("search"))
def test_weights_equal_repeated_rows(method):
    frame = tangled_table(4, 150, (2, 3, 2, 4, 2))
    weights = np.arange(150) % 4
    repeated = learn_structure(frame.loc[frame.index.repeat(weights)], method=method)
    assert learn_structure(frame, method=method, sample_weight=weights) == repeated


@pytest.mark.parametrize("method", registry.names("search"))
def test_degenerate_tables(method):
    frame = NETWORK.sample(300, random_state=0).assign(same="x", flat=1.5, blank=np.nan)
    found = learn_structure(frame, method=method)
    assert found.arcs
    assert not {"same", "flat", "blank"} & {node for arc in found.arcs for node in arc}
    assert learn_structure(frame[:1], method=method).arcs == ()
    assert learn_structure(frame[["a"]], method=method) == DAG({"a": []})


def test_identifiers_get_no_arcs():
    frame = NETWORK.sample(3000, random_state=0)
    frame["id"] = frame["copy"] = [f"row {row}" for row in range(3000)]
    assert set(learn_structure(frame).arcs) == set(TRUTH.arcs)


def test_text_is_left_out():
    frame = NETWORK.sample(50, random_state=0).assign(story="some words")
    frame.attrs["text"] = ["story"]
    with pytest.warns(BnlabWarning, match="'story' is left out"):
        assert learn_structure(frame).nodes == TRUTH.nodes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "tabuu"}, "Did you mean 'tabu'"),
        ({"required": ("a", "b")}, r"list of \(parent, child\) pairs"),
        ({"forbidden": [("a", "nois")]}, "Did you mean 'noise'"),
        ({"required": [("a", "b"), ("b", "a")]}, "cycle"),
        ({"required": [("a", "b")], "forbidden": [("a", "b")]}, "'a' -> 'b', which is forbidden"),
        ({"required": TRUTH, "max_parents": 1}, "give 'c' 2 parent"),
        ({"required": TRUTH, "method": "chow-liu"}, "one parent"),
        ({"start": TRUTH, "forbidden": [("c", "d")]}, "starting graph's arcs include 'c' -> 'd'"),
        ({"start": TRUTH, "required": [("e", "a")]}, "goes against the required"),
        ({"start": TRUTH, "method": "pc"}, "no use for a starting graph"),
        ({"max_parents": -1}, "max_parents must be"),
        ({"alpha": 5}, "alpha must be"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(BnlabError, match=message):
        learn_structure(NETWORK.sample(20, random_state=0), **options)


def test_exact_search_refuses_what_would_take_too_long():
    with pytest.raises(BnlabError, match="at most 20 columns"):
        learn_structure(tangled_table(0, 30, [2] * 21), method="exact")
    with pytest.raises(BnlabError, match="regressions"):
        learn_structure(tangled_table(0, 30, [1] * 20, n_numeric=20), method="exact")
