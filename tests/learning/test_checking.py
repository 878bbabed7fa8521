from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2, chi2_contingency, pearsonr

from bnlab import (
    DAG,
    BnlabError,
    BnlabWarning,
    Network,
    NoisyOr,
    d_separated,
    learn_structure,
    load_dataset,
    score_structure,
)
from bnlab.learning.checking import arc_strengths, check_structure, independence_test
from bnlab.learning.encoding import encode_table
from bnlab.learning.null_distributions import expected_g_squared
from bnlab.network.fitting.schema import ColumnOptions
from tests.learning.oracles import NETWORK, TRUTH, tangled_table

pytestmark = pytest.mark.filterwarnings("ignore:The rows are too few")


def outcome(test):
    return test.statistic, test.degrees_of_freedom, test.p_value


@settings(max_examples=20)
@given(st.integers(0, 999), st.sampled_from(["g2", "chi2"]), st.integers(0, 2))
def test_categories_agree_with_scipy(seed, test, n_given):
    frame, rng = tangled_table(seed, 90, (3, 4, 3, 2)), np.random.default_rng(seed)
    frame = frame.mask(rng.random(frame.shape) < 0.05 * (seed % 2))
    weights, known = rng.integers(1, 4, 90), ["v2", "v3"][:n_given]
    rows = frame.loc[frame.index.repeat(weights), ["v0", "v1", *known]].dropna().astype(int)
    statistic = freedom = 0
    for _, part in rows.assign(all=0).reset_index().groupby(["all", *known]):
        result = chi2_contingency(pd.crosstab(part["v0"], part["v1"]), False, int(test == "chi2"))
        statistic, freedom = statistic + result.statistic, freedom + result.dof
    found = independence_test(frame, "v0", "v1", known, test=test, sample_weight=weights)
    p_value = chi2.sf(statistic, freedom) if freedom else 1
    assert outcome(found)[:2] == pytest.approx((statistic, freedom), abs=1e-9)
    assert found.p_value >= p_value - 1e-9
    assert found.n_rows == len(rows)


@pytest.mark.parametrize(
    ("columns", "test", "expected"),
    [  # bnlearn 5.1's ci.test on iris, with the tests "cor" and "mi-cg".
        (
            ("sepal_length", "sepal_width", "petal_length"),
            None,
            (0.578100453586, 147, 1.163254e-14),
        ),
        (("sepal_width", "petal_length", "species"), "g2", (29.1363068351, 3, 2.09649180e-06)),
        (("sepal_width", "species"), None, (78.9457291960, 4, 2.91284023e-16)),
        (("sepal_width", "species", "petal_length"), None, (77.6716932323, 6, 1.08043293e-14)),
    ],
)
def test_numbers_agree_with_bnlearn(columns, test, expected):
    found = independence_test(load_dataset("iris"), *columns, test=test)
    assert outcome(found)[:2] == pytest.approx(expected[:2], rel=1e-6, abs=0)
    # bnlearn takes G² to be χ² in small groups too, where it is somewhat larger.
    assert expected[2] * 0.999 < found.p_value < expected[2] * (3 if expected[1] == 6 else 1.001)


@pytest.mark.parametrize("test", ["g2", "chi2"])
def test_with_many_rows_in_each_cell_the_p_value_is_scipys(test):
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, [3, 4], (3000, 2)), columns=[*"ab"])
    expected = chi2_contingency(pd.crosstab(frame["a"], frame["b"]), False, int(test == "chi2"))
    found = independence_test(frame.astype(str), "a", "b", test=test)
    assert outcome(found) == pytest.approx((expected.statistic, 6, expected.pvalue))


def test_the_expected_g_squared_is_the_mean_over_all_permutations():
    frame = pd.DataFrame({"a": [*"xxxyyzz"], "b": [*"ppppqqr"]})
    tables = (pd.crosstab(frame["a"], np.array(b)) for b in set(permutations(frame["b"])))
    expected = np.mean([chi2_contingency(table, False, 0).statistic for table in tables])
    rows = encode_table(frame, ColumnOptions("gaussian", 10, "skip"), None, None).rows
    assert expected_g_squared(rows, 0, 1, ()) == pytest.approx(expected)


def test_declared_states_that_no_row_has_add_no_degrees_of_freedom():
    random, groups = np.random.default_rng(3), np.repeat(["a", "b"], 40)
    frame = pd.DataFrame({"group": groups, "x": random.normal(1.1 * (groups == "b"))})
    declared = frame.assign(group=pd.Categorical(groups, [*"abcdefgh"]))
    found, plain = (independence_test(rows, "group", "x") for rows in (declared, frame))
    whole, parts = frame["x"].var(ddof=0), frame.groupby("group")["x"].var(ddof=0)
    assert found == plain
    assert outcome(found)[:2] == pytest.approx((40 * np.log(whole / parts).sum(), 2), rel=0.01)
    assert not check_structure({"group": [], "x": []}, declared).fits
    assert learn_structure(declared, method="pc").arcs == (("group", "x"),)


def test_a_noisy_node_is_scored_as_what_it_is():
    links = dict.fromkeys("abcdefgh", 0.5)
    network = Network.from_tables(
        {"effect": list(links)},
        {name: ["yes", "no"] for name in (*links, "effect")},
        {name: [0.2, 0.8] for name in links} | {"effect": NoisyOr(links, 0.05, "yes")},
    )
    rows = network.sample(2000, random_state=0)
    assert arc_strengths(network, rows)["gain"].min() > 20
    # The fit of 17 parameters is a little better than the truth.
    true_score = network.log_likelihood(rows).sum() - 17 * np.log(2000) / 2
    assert 0 < score_structure(network, rows) - true_score < 25


def test_correlation_agrees_with_scipy_and_takes_exact_relations():
    frame = tangled_table(0, 40, (1, 1, 1), n_numeric=3)
    expected = pearsonr(frame["v0"], frame["v1"])
    found = independence_test(frame, "v0", "v1")
    assert outcome(found) == pytest.approx((expected.statistic, 38, expected.pvalue))
    frame["twin"] = 1.8 * frame["v2"] + 32
    alone, both = (independence_test(frame, "v0", "v1", g) for g in ("v2", ["v2", "twin"]))
    assert outcome(both) == pytest.approx(outcome(alone))
    assert independence_test(frame, "v2", "twin").p_value < 1e-200
    assert independence_test(frame, "v0", "twin", "v2").p_value == 1


def test_the_true_graph_fits_and_a_missing_arc_is_found():
    frame = NETWORK.sample(3000, random_state=1)
    check = check_structure(NETWORK, frame)
    assert check.fits and len(check.independences) == 15 - 4
    for first, second, known in check.independences[["first", "second", "given"]].to_numpy():
        assert d_separated(TRUTH, first, second, given=known)
    p_values = check.independences["p_value"].to_numpy()
    holm = [min(1, max(p_values[j] * (11 - j) for j in range(i + 1))) for i in range(11)]
    assert check.independences["adjusted_p_value"].tolist() == pytest.approx(holm)
    lacking = DAG.from_arcs(set(TRUTH.arcs) - {("b", "c")}, TRUTH)
    assert "b and c are dependent given a." in check_structure(lacking, frame).verdict
    assert "joins every pair" in check_structure({"a": ["b"]}, frame).verdict


def test_a_true_graph_is_seldom_rejected():
    checks = [check_structure(TRUTH, NETWORK.sample(500, random_state=s)) for s in range(60)]
    assert 1 <= sum(not check.fits for check in checks) <= 8


def test_a_network_reads_the_table_with_its_own_bins():
    iris, dag = load_dataset("iris"), {"species": ["petal_width"], "sepal_width": ["species"]}
    network = Network.fit(dag, iris, numeric="quantile", bins=3)
    expected = arc_strengths(network.dag, iris, numeric="quantile", bins=3)
    pd.testing.assert_frame_equal(arc_strengths(network, iris), expected)


def test_arc_strengths_agree_with_bnlearn():
    dag = {"petal_length": ["sepal_width"], "sepal_length": ["sepal_width", "petal_length"]}
    found = arc_strengths(dag, load_dataset("iris"))
    # bnlearn 5.1's arc.strength, with the criteria "bic-g" and "cor".
    assert found["gain"].tolist() == pytest.approx([133.969291582, 27.9936675109, 12.6998537523])
    p_values = [5.84791437368e-60, 1.16325434390e-14, 4.51331426727e-08]
    assert found["p_value"].tolist() == pytest.approx(p_values, rel=1e-6, abs=0)


def test_a_gain_is_what_the_score_loses_without_the_arc():
    frame, dag = NETWORK.sample(500, random_state=0), DAG.from_arcs([*TRUTH.arcs, ("noise", "e")])
    found = arc_strengths(dag, frame, score="k2")
    for parent, child, gain in found[["parent", "child", "gain"]].to_numpy():
        without = DAG.from_arcs(set(dag.arcs) - {(parent, child)}, dag)
        whole, less = (score_structure(graph, frame, score="k2") for graph in (dag, without))
        assert gain == pytest.approx(whole - less)
    assert found["parent"].iloc[-1] == "noise"


def test_too_few_rows_are_said():
    with pytest.warns(BnlabWarning, match="too few for this test"):
        independence_test(load_dataset("weather"), "outlook", "play", "windy")


@pytest.mark.parametrize(
    ("arguments", "test", "message"),
    [
        (["species", "species"], None, "must all differ"),
        (["species", "petal_widht"], None, "Did you mean 'petal_width'"),
        (["species", "petal_width"], "chi2", "for categories, unlike 'petal_width'"),
        (["species", "petal_width"], "correlation", "for numbers, unlike 'species'"),
        (["species", "petal_width"], "g", "Unknown test"),
    ],
)
def test_refusals(arguments, test, message):
    with pytest.raises(BnlabError, match=message):
        independence_test(load_dataset("iris"), *arguments, test=test)
