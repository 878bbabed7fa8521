"""Small networks where two features meet, each with an answer that can be worked out by hand."""

import itertools
import math
import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal, norm, truncnorm

import bnlab
from bnlab import BnlabError, BnlabWarning, Deterministic, Network, NoisyMax, NoisyOr
from tests.network.test_every_kind import Exponential

YES_NO = ["yes", "no"]


def clinic(**links):
    links = links or {"flu": 0.8, "cold": 0.4}
    return Network.from_tables(
        {"fever": list(links)},
        dict.fromkeys(["fever", *links], YES_NO),
        dict.fromkeys(links, (0.2, 0.8))
        | {"fever": NoisyOr(links, leak=0.01, on="yes")}
        | ({"flu": [0.05, 0.95]} if "flu" in links else {}),
    )


def line():
    """y = x + noise, both standard."""
    return Network.from_tables({"y": ["x"]}, {"x": None, "y": None}, {"x": [0, 1], "y": [0, 1, 1]})


def copies(n_rows=4000):
    """b copies a 90% of the time, and a is empty in 80% of the rows where b is yes."""
    rng = np.random.default_rng(0)
    a = rng.random(n_rows) < 0.5
    b = a == (rng.random(n_rows) < 0.9)
    rows = pd.DataFrame({"a": np.where(a, "yes", "no"), "b": np.where(b, "yes", "no")})
    return rows.assign(a=rows["a"].mask(b & (rng.random(n_rows) < 0.8)))


@pytest.mark.parametrize("smoothing", [0, 1, "auto", "backoff"])
def test_a_fit_uses_all_of_every_row(smoothing):
    rows = copies()
    # With b always seen, the likeliest joint is P(b) times P(a | b) of the whole rows.
    given_b = pd.crosstab(rows["b"], rows["a"], normalize="index")
    expected = rows["b"].value_counts(normalize=True) @ given_b["yes"]
    network = Network.fit({"b": ["a"]}, rows, smoothing=smoothing)
    assert network.query("a")["yes"] == pytest.approx(expected, abs=0.003)
    assert expected == pytest.approx(0.5, abs=0.02)


def test_a_fit_of_dask_or_weighted_rows_with_holes_is_the_same():
    dask, rows = pytest.importorskip("dask.dataframe"), copies()
    counted = rows.value_counts(dropna=False).reset_index()
    expected = Network.fit({"b": ["a"]}, rows).table("b").to_numpy()
    for data, weights in (dask.from_pandas(rows, npartitions=3), None), (counted, "count"):
        network = Network.fit({"b": ["a"]}, data, sample_weight=weights)
        assert network.table("b").to_numpy() == pytest.approx(expected, abs=1e-6)


def test_a_fit_uses_the_rows_that_lack_a_numeric_parent():
    rows = line().sample(3000, random_state=0)
    network = Network.fit({"y": ["x"]}, rows.assign(x=rows["x"].mask(rows["y"] > 0.5)))
    assert network.query("x").mean == pytest.approx(0, abs=0.06)
    assert network.table("y")["× x"].item() == pytest.approx(1, abs=0.06)


def test_a_network_serves_as_its_graph():
    network = clinic()
    rows = network.sample(50, random_state=0)
    assert Network.fit(network, rows).dag == network.dag


def test_an_update_goes_on_from_ems_expected_counts():
    network = bnlab.fit_em({"b": ["a"]}, copies()).network
    updated = network.updated(pd.DataFrame({"a": ["yes"] * 1000, "b": "yes"}))
    assert updated.query("a")["yes"] == pytest.approx(
        (4000 * network.query("a")["yes"] + 1000) / 5000, abs=1e-3
    )


def test_an_update_names_the_columns_that_it_lacks():
    rows = clinic().sample(20, random_state=0)
    with pytest.warns(BnlabWarning, match="No column for 'cold'"):
        clinic().updated(rows.drop(columns="cold"), prior_rows=10)


def test_complete_rows_are_added_to_a_table_of_any_size():
    ids = [f"i{k}" for k in range(20_000)]
    rows = pd.DataFrame({"group": [f"g{k % 20}" for k in range(20_000)], "id": ids})
    with warnings.catch_warnings(action="ignore"):
        network = Network.fit({"id": ["group"]}, rows, categorical="id")
    updated = network.updated(rows[:1]).updated(rows[:1])
    assert updated.query("id", {"group": "g0"})["i0"] == pytest.approx(4 / 21_002)


def test_a_noisy_nodes_parameters_are_links_and_a_leak():
    table = clinic().sensitivity("flu", "yes", {"fever": "yes"})
    values = table.set_index("parameter")["probability"]
    assert values["leak to fever=yes"] == 0.01
    assert values["link from cold=yes to fever=yes"] == 0.4
    labels = [label.get_text() for label in bnlab.plots.tornado(table).get_yticklabels()]
    assert "leak to fever=yes" in labels
    assert not any(label.startswith("P(fever") for label in labels)


@pytest.mark.parametrize("levels", [["none", "mild", "severe"], ["q", "z", "c", "m"]])
def test_the_order_of_levels_is_learned(levels):
    effect = dict(zip(levels[1:], [0.3, 0.4, 0.2], strict=False))
    truth = Network.from_tables(
        {"pain": ["a", "b"]},
        {"a": YES_NO, "b": YES_NO, "pain": levels},
        {
            "a": [0.5, 0.5],
            "b": [0.5, 0.5],
            "pain": NoisyMax({"a": {"yes": effect}, "b": {"yes": effect}}, order=levels),
        },
    )
    rows = truth.sample(8000, random_state=0).astype(str)
    both = {"a": "yes", "b": "yes"}
    learned = Network.fit(truth, rows, kinds={"pain": "noisy-max"}).query("pain", both)
    assert learned[levels].tolist() == pytest.approx(truth.query("pain", both).tolist(), abs=0.025)


@pytest.mark.parametrize(
    "on", [dict(zip("abf", o, strict=True)) for o in itertools.product(YES_NO, repeat=3)][1::2]
)
def test_the_rows_say_which_state_is_active_whatever_its_name(on):
    truth = Network.from_tables(
        {"f": ["a", "b"]},
        dict.fromkeys("abf", YES_NO),
        {"a": [0.5, 0.5], "b": [0.5, 0.5], "f": NoisyOr({"a": 0.7, "b": 0.6}, 0.1, on)},
    )
    learned = Network.fit(truth, truth.sample(5000, random_state=0), kinds={"f": "noisy-or"})
    assert learned.distributions["f"].dense() == pytest.approx(
        truth.distributions["f"].dense(), abs=0.03
    )


def test_a_rule_takes_its_parents_by_name():
    def late(rule):
        states = {"due": [1, 2], "arrival": [1, 2], "late": [False, True]}
        tables = {"due": [0.9, 0.1], "arrival": [0.2, 0.8], "late": Deterministic(rule)}
        network = Network.from_tables({"late": ["due", "arrival"]}, states, tables)
        return network.probability({"late": True})

    assert late(lambda arrival, due: arrival > due) == pytest.approx(0.72)
    assert late(lambda *, arrival, due: arrival > due) == pytest.approx(0.72)
    assert late(lambda **states: states["arrival"] > states["due"]) == pytest.approx(0.72)
    assert late(lambda first, second: second > first) == pytest.approx(0.72)
    with pytest.raises(BnlabError, match="Name its arguments 'due', 'arrival'"):
        late(lambda arrival, d: arrival > d)


def test_sixty_causes_are_edited_without_a_table():
    network = clinic(**{f"c{k}": 0.1 for k in range(60)})
    for edited in (
        network.with_states("fever", ["no", "yes"]),
        network.with_states("c7", ["no", "yes"]),
        network.with_states("fever", ["no", "yes", "high"]).with_states("fever", YES_NO),
    ):
        assert edited.query("fever")["no"] == pytest.approx(0.99 * 0.98**60)
        assert edited.n_parameters == network.n_parameters


def test_a_new_state_of_a_cause_gets_the_average():
    network = clinic().with_states("cold", ["yes", "no", "unsure"])
    network = network.with_table("cold", [0.2, 0.7, 0.1])
    assert network.query("fever", {"flu": "no", "cold": "unsure"})["yes"] == pytest.approx(0.0892)


def test_inner_names_neither_clash_nor_show():
    network = clinic().with_node("fever (after 1 causes)", YES_NO, [0.5, 0.5])
    assert network.query("fever")["yes"] == pytest.approx(0.125632)
    assert "after" not in clinic().plan("flu", {"fever": "yes"}).steps.to_string()


@pytest.mark.parametrize("states", [[1, 2, 3, 4, 5], ["1", "2", "3", "4", "5"], [5, 3, 1, 2, 4]])
def test_a_pair_of_numbers_is_a_range(states):
    die = Network.from_tables({"n": []}, {"n": states}, {"n": [0.2] * 5})
    for given, n_states in [((2, 4), 3), ([2, 4], 2), ((4, None), 2), (pd.Interval(2, 4), 2)]:
        assert die.probability({"n": given}) == pytest.approx(n_states / 5)


@pytest.mark.parametrize(("low", "width"), [(2, 1e-5), (0, 1e-7), (-30, 1e-6)])
def test_a_narrow_range_is_uniform(low, width):
    posterior = line().query("x", {"x": (low, low + width)})
    assert posterior.deviation == pytest.approx(width / math.sqrt(12), rel=1e-5)
    assert posterior.cdf(low + width / 4) == pytest.approx(0.25, rel=1e-4)


def test_the_probability_of_a_range_too_narrow_for_the_cdf():
    assert line().log_probability({"x": (0, 1e-18)}) == pytest.approx(np.log(1e-18 * norm.pdf(0)))


def test_the_cdf_given_a_range():
    assert line().query("y", {"x": (0, None)}).cdf(0) == pytest.approx(0.25)
    own = line().query("x", {"x": (-1, 3)})
    assert own.cdf([-2, 0.5, 4]) == pytest.approx(truncnorm(-1, 3).cdf([-2, 0.5, 4]))
    below = multivariate_normal(cov=[[1, 1], [1, 2]]).cdf([0.3, -1]) / norm.cdf(-1, 0, 2**0.5)
    assert line().query("x", {"y": (None, -1)}).cdf(0.3) == pytest.approx(below, abs=1e-4)


def test_the_cdf_of_a_registered_kind():
    bnlab.register("exponential")(Exponential)
    wait = Network.fit({"t": []}, pd.DataFrame({"t": [1e3, 3e3]}), numeric="exponential").query("t")
    assert wait.cdf([-1, 2e3, np.inf]) == pytest.approx([0, 1 - 1 / math.e, 1])


def test_a_number_that_is_set_stays_a_number():
    done = line().do({"x": 2})
    assert done.sample(3, random_state=0)["x"].dtype == float
    assert (done.query("x").mean, done.query("y").mean) == (2, 2)
    assert done.do({"x": 3}).query("y").mean == 3
    assert done.probability({"x": (1, 3), "y": 2}) == pytest.approx(norm.pdf(0))
    with pytest.raises(bnlab.ImpossibleEvidenceError):
        done.query("y", {"x": 1})


@pytest.mark.parametrize("value", [2, 0.1])
def test_rows_in_which_a_parent_is_set_leave_its_slope(value):
    done = line().do({"x": value})
    updated = done.updated(done.sample(50, random_state=0), prior_rows=5)
    assert updated.table("y")["× x"].item() == 1


def test_the_most_probable_numbers_are_the_mode():
    best = line().most_probable({"y": 3})
    assert best.states == pytest.approx({"x": 1.5})
    assert best.probability == pytest.approx(norm.pdf(0, scale=0.5**0.5))
    with pytest.raises(BnlabError, match="not one Gaussian"):
        line().most_probable({"y": (3, None)})


def test_intervals_that_are_typed_take_numbers():
    states = ["<= 18", "(18, 65]", "> 65"]
    ages = Network.from_tables({"age": []}, {"age": states}, {"age": [0.2, 0.5, 0.3]})
    plain = Network.from_tables({"age": []}, {"age": [*"abc"]}, {"age": [0.2, 0.5, 0.3]})
    for network in (
        ages,
        clinic().with_node("age", states, [0.2, 0.5, 0.3]),
        plain.renamed(states={"age": dict(zip("abc", states, strict=True))}),
    ):
        assert network.probability({"age": 65}) == pytest.approx(0.5)
        assert network.probability({"age": (18, None)}) == pytest.approx(0.8)
    with pytest.raises(BnlabError, match="rising order"):
        ages.with_states("age", states[::-1])


def test_intervals_in_any_order_or_from_a_column_take_a_number():
    falling = Network.from_tables({"a": []}, {"a": ["> 1", "<= 1"]}, {"a": [0.2, 0.8]})
    assert falling.probability({"a": 3}) == pytest.approx(0.2)
    cut = Network.fit({"a": []}, pd.DataFrame({"a": pd.cut([0.5, 1.5, 1.2], [0, 1, 2])}))
    assert cut.probability({"a": 1.5}) == pytest.approx(3 / 5)


@pytest.mark.parametrize("n_roots", [32, 70])
def test_a_query_too_wide_to_run_has_a_plan_that_does_not_fit(n_roots):
    roots = [f"r{k}" for k in range(n_roots)]
    pairs = {f"{a}{b}": [a, b] for a, b in itertools.combinations(roots, 2)}
    tables = dict.fromkeys(roots, (0.5, 0.5)) | dict.fromkeys(pairs, ((0.3, 0.7),) * 4)
    network = Network.from_tables(pairs, dict.fromkeys(tables, YES_NO), tables)
    for plan in network.plan("r0", dict.fromkeys(pairs, "yes")), network.plan(roots):
        assert not plan.fits
        assert plan.cost >= plan.largest >= 2**30


def test_advice_about_a_number_fits_the_call():
    for call in (
        lambda: bnlab.kl_divergence(line(), line()),
        lambda: line().states("x"),
        lambda: line().sensitivity("x", 1),
    ):
        with pytest.raises(BnlabError, match="cut it into bins") as caught:
            call()
        assert "one target" not in str(caught.value)


def test_a_drawing_marks_each_finding_as_what_it_is():
    assert "&gt; 80" in line().draw(evidence={"x": (80, None)}).svg
    soft = clinic().draw(evidence={"flu": {"yes": 0.8, "no": 0.1}}).svg
    assert "likelihood yes: 0.8, no: 0.1" in soft
    assert "observed" not in soft
    assert "set by intervention" in clinic().do({"flu": "yes"}).draw().svg


def test_a_near_miss_for_a_node_is_refused():
    rows = clinic().sample(20, random_state=0).rename(columns={"cold": "colds"})
    for call in partial(clinic().updated, prior_rows=10), clinic().log_likelihood, clinic().impute:
        with pytest.raises(BnlabError, match="no column 'cold', but there is 'colds'"):
            call(rows)


def test_clusters_go_on_from_their_expected_counts():
    iris = bnlab.load_dataset("iris").drop(columns="species")
    model = bnlab.LatentClass(2).fit(iris)
    shares = model.network_.updated(iris[:50]).query(model.target_)
    assert shares.tolist() == pytest.approx([0.5, 0.5], abs=0.01)


def test_a_state_with_no_rows_does_not_win_where_the_densities_are_low():
    iris = bnlab.load_dataset("iris")
    declared = iris.assign(species=iris["species"].cat.add_categories("ghost"))
    graph = dict.fromkeys(iris.columns[:4], ("species",))
    row = dict(zip(graph, [5, 3.5, 1.5, 1.6], strict=True))
    expected = [*Network.fit(graph, iris).query("species", row), 0]
    assert Network.fit(graph, declared).query("species", row).tolist() == pytest.approx(expected)


def test_a_classifier_uses_the_rows_that_lack_a_parent_of_its_class():
    model = bnlab.NetworkClassifier({"b": ["a"]}).fit(copies(), "b")
    found = model.predict_proba(pd.DataFrame({"a": ["yes", "no", None]}))[:, 1]
    assert found == pytest.approx([0.9, 0.1, 0.5], abs=0.03)
