"""With default settings, a learned graph has the arcs that are there and no others."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_t, poisson

import bnlab
from bnlab import DAG, BnlabError, BnlabWarning, learn_cpdag, learn_structure, score_structure
from bnlab import structural_hamming_distance as distance
from bnlab.learning.searches import gaussian_orders
from tests.learning.oracles import (
    NETWORK,
    TRUTH,
    all_dags,
    graph_scorer,
    linear_rows,
    random_weights,
    tangled_table,
)

pytestmark = pytest.mark.filterwarnings("ignore::bnlab.BnlabWarning")

SCORED = ["order-search", "hill-climb", "tabu", "ges", "mmhc", "exact"]
NOISE = {
    "gaussian": lambda rng, n: rng.normal(size=n),
    "skewed": lambda rng, n: rng.lognormal(0, 1.5, n),
    "mostly zero": lambda rng, n: rng.lognormal(size=n) * (rng.random(n) < 0.1),
    "rare": lambda rng, n: rng.random(n) < 0.04,
    "states": lambda rng, n: rng.choice(list("abcd"), n, p=[0.7, 0.2, 0.07, 0.03]),
}


def skeleton(graph):
    return {frozenset(arc) for arc in graph.arcs}


@pytest.mark.parametrize("score", ["sparse-bd", "sparse-bic"])
@pytest.mark.parametrize("n_rows", [60, 2500])
def test_the_default_scores_are_their_definitions(score, n_rows):
    frame = tangled_table(n_rows, n_rows, (2, 3, 4, 2), n_numeric=1)
    dag = DAG({"v0": [], "v1": ["v0"], "v2": ["v0", "v1"], "v3": ["v1"]})
    assert score_structure(dag, frame, score=score) == pytest.approx(
        graph_scorer(frame, score)(dag)
    )
    twice = score_structure(dag, pd.concat([frame, frame]), score=score)
    assert score_structure(dag, frame, score=score, sample_weight=2.0) == pytest.approx(twice)


def test_bge_is_bnlearn_s_and_predicts_each_row_from_those_before():
    iris = bnlab.load_dataset("iris").drop(columns="species")
    dag = DAG(
        {
            iris.columns[1]: iris.columns[:1],
            iris.columns[2]: iris.columns[:2],
            iris.columns[3]: iris.columns[2:3],
        }
    )
    assert score_structure(dag, iris, score="bge") == pytest.approx(-428.53580207)  # bnlearn 5.1
    rows, total = iris.to_numpy()[::10, :2], 0.0
    mean, weight, freedom, scatter = rows.mean(axis=0), 1, 4, np.eye(2) / 2
    for row in rows:
        shape = scatter * (weight + 1) / (weight * (freedom - 1))
        total += multivariate_t(mean, shape, freedom - 1).logpdf(row)
        scatter = scatter + np.outer(row - mean, row - mean) * weight / (weight + 1)
        mean, weight, freedom = (weight * mean + row) / (weight + 1), weight + 1, freedom + 1
    assert score_structure({1: [0]}, pd.DataFrame(rows), score="bge") == pytest.approx(total)
    with pytest.raises(BnlabError, match=r"'bge' is for numeric columns.*'species'"):
        learn_structure(bnlab.load_dataset("iris"), score="bge")


@pytest.mark.parametrize("kind", [*NOISE, "mixed"])
def test_independent_columns_get_under_one_arc(kind):
    rng, draws = np.random.default_rng(0), [NOISE[kind]] if kind in NOISE else list(NOISE.values())
    tables = [
        pd.DataFrame({c: draws[c % len(draws)](rng, 100) for c in range(30)}) for _ in range(4)
    ]
    assert sum(len(learn_structure(table).arcs) for table in tables) < len(tables)


@pytest.mark.parametrize("method", [*SCORED, "pc"])
def test_a_mostly_zero_amount_gets_only_its_true_parent(method):
    frame, rng = NETWORK.sample(3000, random_state=1), np.random.default_rng(1)
    frame["idle"] = rng.lognormal(3, 1.5, 3000) * (rng.random(3000) < 0.03)
    frame["paid"] = rng.lognormal(3, 1, 3000) * (
        rng.random(3000) < 0.05 + 0.3 * frame["e"].cat.codes
    )
    found = learn_structure(frame, method=method)
    assert skeleton(found) == skeleton(TRUTH) | {frozenset(("e", "paid"))}


def test_repeated_rows_are_not_learned_by_heart():
    frame = pd.DataFrame(np.random.default_rng(0).integers(4, size=(300, 9))).astype("category")
    found = learn_structure(pd.concat([frame, frame]))
    assert max(len(found.parents(node)) for node in found) <= 3


@pytest.mark.parametrize("noise", ["normal", "exponential"])
def test_dense_linear_graphs_are_recovered(noise):
    edits = []
    for weights, truth in (random_weights(25, 6, seed) for seed in range(6)):
        found = learn_structure(rows := linear_rows(weights, 2000, 0, noise))
        ours, true = (score_structure(graph, rows, score="sparse-bic") for graph in (found, truth))
        assert ours >= true - 1e-6
        edits.append(distance(found, truth))
    assert np.median(edits) <= 3


@pytest.mark.parametrize("seed", range(12))
def test_the_search_among_gaussians_comes_within_a_nat_of_the_best_under_any_rules(seed):
    rng, frame = np.random.default_rng(seed), linear_rows(random_weights(7, 3, seed)[0], 80, seed)
    a, b, c, d = rng.permutation(frame.columns)[:4]
    options = {
        "score": ["bic", "aic", "sparse-bic"][seed % 3],
        "sample_weight": rng.integers(1, 4, 80) if seed % 2 else None,
        "interventions": rng.choice(["", a, c], 80) if seed % 4 < 2 else None,
    }
    rules = {"required": [(a, b)], "forbidden": [(c, d), (b, c)], "max_parents": 1 + seed % 3}
    found, best = (
        learn_structure(frame, method=m, **options, **rules) for m in ("default", "exact")
    )
    scores = [score_structure(graph, frame, **options) for graph in (found, best)]
    assert scores[0] == pytest.approx(scores[1], abs=1)


def test_a_full_cache_of_regressions_is_begun_again(monkeypatch):
    monkeypatch.setattr(gaussian_orders, "_FAMILIES_PER_NODE", 20)
    weights, truth = random_weights(15, 3, 0)
    assert distance(learn_structure(linear_rows(weights, 2000, 0)), truth) == 0


@pytest.mark.parametrize("seed", range(6))
def test_no_equivalent_graph_of_ges_has_a_better_neighbour(seed):
    frame = tangled_table(seed, 300)
    found, score = learn_structure(frame, method="ges", score="bic"), graph_scorer(frame, "bic")
    members = [dag for dag in all_dags() if bnlab.cpdag(dag) == bnlab.cpdag(found)]
    near = [dag for dag in all_dags() if any(len({*dag.arcs} ^ {*m.arcs}) == 1 for m in members)]
    assert max(map(score, near)) <= score(found) + 1e-6


@pytest.mark.parametrize("method", [*SCORED[3:], "pc"])
def test_searches_agree_on_a_clear_graph_and_show_progress(method):
    steps = []
    rows = NETWORK.sample(5000, random_state=0)
    assert learn_structure(rows, method=method, progress=lambda *s: steps.append(s)) == TRUTH
    assert steps and all(0 <= done <= total for done, total in steps)


def temperatures(other):
    rng = np.random.default_rng(0)
    season = rng.integers(2, size=2000)
    celsius = 12 + 8 * season + 4 * rng.normal(size=2000)
    table = {"summer": season > 0, "celsius": celsius, "other": other(celsius)}
    return pd.DataFrame(table | {"sales": celsius + 6 * rng.normal(size=2000)})


@pytest.mark.parametrize("method", ["pc", "mmhc", "order-search", "ges"])
@pytest.mark.parametrize(
    "other",
    [
        lambda c: 1.8 * c + 32,
        lambda c: np.round(1.8 * c + 32, 1),
        lambda c: np.log(c + 50),
        lambda c: c > 16,
    ],
)
def test_a_function_of_a_column_is_named_and_cuts_nothing_off(method, other):
    with pytest.warns(BnlabWarning, match="'other'.*'celsius'|'celsius'.*'other'"):
        found = skeleton(learn_structure(temperatures(other), method=method))
    assert {"celsius", "other"} in found
    for node in "sales", "summer":
        assert {node, "celsius"} in found or {node, "other"} in found
    assert {"sales", "summer"} not in found


@pytest.mark.parametrize("method", ["pc", "order-search"])
def test_a_relabelled_column_hangs_from_its_original(method):
    rows = NETWORK.sample(5000, random_state=0)
    with pytest.warns(BnlabWarning, match="'copy' and 'd' determine each other"):
        found = learn_structure(
            rows.assign(copy=rows["d"].cat.rename_categories([*"zyx"])), method=method
        )
    assert set(found.arcs) == {*TRUTH.arcs, ("d", "copy")}


def test_a_sum_is_named_and_keeps_its_effect():
    frame = linear_rows(np.zeros((3, 3)), 1000, 0).set_axis(["a", "b", "z"], axis=1)
    frame = frame.assign(total=frame["a"] + frame["b"], z=frame.sum(axis=1))
    with pytest.warns(BnlabWarning, match="is a linear function of"):
        assert {"total", "z"} in skeleton(learn_structure(frame, method="pc"))


def test_amounts_that_are_never_both_paid_are_no_copies():
    rng = np.random.default_rng(0)
    kind, amount = rng.integers(5, size=500), rng.lognormal(size=500)
    with warnings.catch_warnings(action="error"):
        learn_structure(pd.DataFrame({"a": amount * (kind == 0), "b": amount * (kind == 1)}))


def test_a_kind_of_the_user_s_is_searched_as_itself(monkeypatch):
    bnlab.registry.names("node")
    monkeypatch.setattr(bnlab.registry, "_entries", dict(bnlab.registry._entries))

    @bnlab.register("count")
    class Count(bnlab.NumericNode):
        terms = staticmethod(lambda values: [values])
        fit = staticmethod(lambda rows, total: {"rate": np.maximum(total, 1e-3) / rows})
        log_density = staticmethod(lambda values, rate: poisson.logpmf(values, rate))
        random = staticmethod(lambda rng, rate: rng.poisson(rate))
        mean_and_variance = staticmethod(lambda rate: (rate, rate))

    rng, frame = np.random.default_rng(0), NETWORK.sample(3000, random_state=0)
    frame["n"] = rng.poisson(1 + 2 * frame["d"].cat.codes).astype(float)
    rates = frame.groupby("d")["n"].transform("mean")
    family = poisson.logpmf(frame["n"], rates).sum() - 1.5 * np.log(3000)
    both = score_structure({"n": ["d"]}, frame, numeric="count")
    assert both - score_structure({"d": []}, frame) == pytest.approx(family)
    for rows in frame, frame.mask(rng.random(frame.shape) < 0.05):
        assert learn_structure(rows, numeric={"n": "count"}).parents("n") == ("d",)
    with pytest.raises(BnlabError, match="count node 'n' can have only categorical parents"):
        learn_structure(
            frame.assign(x=rng.normal(size=3000)), numeric={"n": "count"}, required=[("n", "x")]
        )


def test_a_cpdag_keeps_the_directions_that_the_rows_show():
    rows = NETWORK.sample(5000, random_state=0)
    found = learn_cpdag(rows)
    assert found == bnlab.cpdag(TRUTH) and found.to_dag() == TRUTH
    without = DAG({**{node: TRUTH.parents(node) for node in TRUTH}, "e": []})
    lost = np.subtract(*(score_structure(g, rows, score="sparse-bd") for g in (TRUTH, without)))
    assert found.strengths["d", "e"] == pytest.approx(lost)


def test_a_collider_that_a_chain_fits_nearly_as_well_gets_no_arrowheads():
    faint = linear_rows([[0, 0.2, 0], [0, 0, 0], [0, 0.2, 0]], 1000, 0)
    assert len(bnlab.cpdag(learn_structure(faint)).arcs) == 2
    assert len(learn_cpdag(faint).edges) == 2
    assert learn_cpdag(faint, required=[(0, 1)]).arcs == (("0", "1"),)


def test_an_arc_into_a_number_has_a_head_only_if_the_rows_show_one():
    rng = np.random.default_rng(0)
    a, b = rng.random((2, 3000)) < 0.5
    frame = pd.DataFrame({"a": a, "b": b, "x": 2.0 * a + 2.0 * b + rng.normal(size=3000)})
    assert set(learn_cpdag(frame).arcs) == {("a", "x"), ("b", "x")}
    assert bnlab.bootstrap_structure(frame[["a", "x"]], n_resamples=3).to_cpdag().arcs == ()


CHAIN = [[0, 1, 0], [0, 0, 1], [0, 0, 0]]


@pytest.mark.parametrize("method", ["order-search", "pc"])
def test_two_surveys_that_share_one_column_keep_both_arcs(method):
    frame = linear_rows(CHAIN, 1000, 0)
    frame.loc[:499, "0"] = frame.loc[500:, "2"] = np.nan
    for rows in frame, (frame > 0).where(frame.notna()).astype("category"):
        assert skeleton(learn_structure(rows, method=method)) == {frozenset("01"), frozenset("12")}


@pytest.mark.parametrize("seed", range(3))
def test_most_cells_missing_hides_no_clear_arc(seed):
    frame = linear_rows(CHAIN, 1000, seed).mask(np.random.default_rng(seed).random((1000, 3)) < 0.7)
    assert skeleton(learn_structure(frame)) >= {frozenset("01"), frozenset("12")}


def test_survey_weights_are_not_so_many_cases():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.choice(["a", "b"], (300, 8)))
    assert len(learn_structure(frame, sample_weight=rng.uniform(500, 1500, 300)).arcs) <= 1


def test_any_of_three_could_be_the_parity_of_the_others():
    rng = np.random.default_rng(0)
    a, b = rng.random((2, 1000)) < 0.5
    found = learn_cpdag(
        pd.DataFrame({"a": a, "b": b, "o": a ^ b ^ (rng.random(1000) < 0.05)}), method="exact"
    )
    assert (len(found.arcs), len(found.edges)) == (0, 2)


def test_a_code_for_missing_that_swamps_a_column_is_named():
    frame = linear_rows(CHAIN, 1000, 0)
    frame.loc[0, "0"] = -999
    with pytest.warns(BnlabWarning, match="extreme values .* of '0'"):
        learn_structure(frame)


def test_a_wide_table_can_still_give_a_node_several_parents():
    weights = np.zeros((60, 60))
    weights[1:5, 0] = 1
    assert learn_structure(linear_rows(weights, 100, 0)).parents("0") == ("1", "2", "3", "4")
