"""States that numbers act on: against quadrature, scikit-learn and simulation."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad
from scipy.special import entr, expit
from scipy.stats import kstest, norm
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import bnlab
from bnlab import BnlabError, BnlabWarning, Network, Softmax
from tests.hybrid_networks import Mixed, abilities, market

EVIDENCE = [
    {},
    {"n": 1},
    {"t": 0, "a": 1},
    {"z": 0.7},
    {"x": -0.4, "n": 0},
    {"x": 1.0, "z": -1.0, "t": 1},
    {"z": (0.5, None), "n": 1},
    {"x": (-0.3, 0.2), "s": 2},
]


def shares(joint, name):
    return (joint.groupby(name)["p"].sum() / joint["p"].sum()).to_numpy()


def one_step(slope, intercept=0.0):
    tables = {"x": [0, 1], "y": Softmax({1: {"intercept": intercept, "x": slope}})}
    return Network.from_tables({"y": ["x"]}, {"x": None, "y": [0, 1]}, tables)


@pytest.mark.parametrize(("seed", "evidence"), list(enumerate(EVIDENCE)))
def test_answers_equal_quadrature(seed, evidence):
    mixed = Mixed(seed)
    network, joint = mixed.network, mixed.joint(evidence)
    assert network.probability(evidence) == pytest.approx(joint["p"].sum(), rel=1e-7)
    marginals, left = network.marginals(evidence), [n for n in "astn" if n not in evidence]
    for name in left:
        for found in marginals[name], network.query(name, evidence):
            assert found.to_numpy() == pytest.approx(shares(joint, name), abs=1e-7)
    assert network.most_probable(evidence, nodes=left).states == dict(
        zip(left, joint.groupby(left)["p"].sum().idxmax(), strict=True)
    )
    covariance = np.cov(joint[["x", "z"]].T, aweights=joint["p"], ddof=0)
    means = np.average(joint[["x", "z"]], 0, joint["p"])
    both = network.query(["x", "z"], evidence)
    assert both.mean.to_numpy() == pytest.approx(means, abs=1e-6)
    assert both.covariance.to_numpy() == pytest.approx(covariance, abs=1e-6)
    for place, name in enumerate("xz"):
        assert marginals[name].mean == pytest.approx(means[place], abs=1e-6)
        assert marginals[name].variance == pytest.approx(covariance[place, place], abs=1e-6)


@pytest.mark.parametrize("evidence", [{"n": 1}, {"z": (0.5, None), "t": 0}, {"x": (-1, 1), "s": 1}])
def test_a_tilted_number_has_its_density_and_its_samples(evidence):
    mixed = Mixed(3)
    network, total = mixed.network, mixed.joint(evidence)["p"].sum()
    found, low = network.query("x", evidence), evidence.get("x", (None,))[0]
    assert found.pdf(0.3) == pytest.approx(mixed.joint(evidence | {"x": 0.3})["p"].sum() / total)
    below = mixed.joint(evidence | {"x": (low, 0.3)})["p"].sum() / total
    assert found.cdf([-np.inf, 0.3, 1e9]) == pytest.approx([0, below, 1], abs=1e-6)
    at = mixed.joint(evidence | {"x": 0.3, "z": 0.9})["p"].sum() / total
    assert network.query(["z", "x"], evidence).pdf({"x": 0.3, "z": 0.9}) == pytest.approx(at)
    rows = network.sample(1500, evidence, random_state=0)
    assert kstest(rows["x"], found.cdf).pvalue > 0.001
    assert rows["z"].mean() == pytest.approx(network.query("z", evidence).mean, abs=0.12)


@pytest.mark.parametrize(
    ("slope", "intercept"), [(1e-6, 1), (0.1, -30), (3, -25), (40, -200), (5000, 2500), (-8, 0)]
)
def test_steep_and_unlikely_states_keep_their_digits(slope, intercept):
    edge = np.clip(-intercept / slope, -12, 12)
    points = edge + np.array([-30, -3, 0, 3, 30]) / max(abs(slope), 10)
    parts = {"points": points, "epsabs": 0, "epsrel": 1e-10, "limit": 500}
    expected = quad(lambda x: norm.pdf(x) * expit(intercept + slope * x), -16, 16, **parts)[0]
    assert one_step(slope, intercept).probability({"y": 1}) == pytest.approx(expected, rel=1e-6)


def test_rows_with_any_holes_answer_as_single_cases():
    network, rng = Mixed(1).network, np.random.default_rng(0)
    rows = network.sample(25, random_state=0)
    rows = rows.mask(rng.random(rows.shape) < 0.4)
    posteriors, means = network.predict_proba(rows, "s"), network.predict(rows, "z")
    logs, filled = network.log_likelihood(rows), network.impute(rows)
    assert (network.predict(rows, "s") == posteriors.idxmax(axis=1)).all()
    for place, row in enumerate(rows.to_dict("records")):
        expected = network.query("s", row | {"s": None})
        assert posteriors.iloc[place].to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-7)
        assert means[place] == pytest.approx(network.query("z", row | {"z": None}).mean, abs=1e-6)
        assert logs[place] == pytest.approx(network.log_probability(row), abs=1e-6)
        assert filled["x"][place] == pytest.approx(network.query("x", row).mean, abs=1e-6)


def test_setting_a_number_acts_on_the_state_and_not_on_its_causes():
    found = market().marginals({"subsidy": "no"}, do={"cost": 4})
    assert found["buys"]["yes"] == pytest.approx(expit(2))
    assert market().query("harvest", {"buys": "yes"}, do={"cost": 4}).mean == pytest.approx(5)


@pytest.mark.parametrize("method", ["importance", "gibbs"])
def test_the_samplers_take_a_softmax(method):
    network = Mixed(2).network
    found = network.query("s", {"n": 1}, method=bnlab.Approximate(method, seconds=0.1))
    gaps = (found - network.query("s", {"n": 1})).abs()
    assert (gaps <= 4 * found.attrs["standard_error"]).all()


def test_too_many_unknown_numbers_are_refused_and_then_estimated():
    network = abilities(8, 12)
    evidence = {f"y{k}": "right" for k in range(1, 12)}
    with pytest.raises(BnlabError, match=r'too many points.*method="approximate"'):
        network.query("y0", evidence)
    rows = network.sample(200_000, random_state=0)
    weights = np.prod(
        [network.predict_proba(rows.filter(like="x"), name)["right"] for name in evidence], axis=0
    )
    method = bnlab.Approximate(seconds=0.2)
    found = network.query("y0", evidence, method=method)
    assert found["right"] == pytest.approx(np.average(rows["y0"] == "right", 0, weights), abs=0.025)
    assert 0 < found.attrs["standard_error"].max() < 0.005
    number = network.query("x3", evidence, method=method)
    assert number.mean == pytest.approx(np.average(rows["x3"], 0, weights), abs=0.06)
    assert 0 < number.standard_error < 0.02


def test_the_errors_of_drawn_integrals_cover_the_truth():
    network, evidence = abilities(4, 5), {f"y{k}": "right" for k in range(1, 5)}
    truth, covered = network.query("y0", evidence)["right"], []
    for seed in range(40):
        method = bnlab.Approximate(seconds=0.002, random_state=seed)
        found = network.query("y0", evidence, method=method)
        assert found.attrs["method"] == "importance"
        covered.append(abs(found["right"] - truth) <= 2 * found.attrs["standard_error"]["right"])
    assert np.mean(covered) >= 0.875


def customers(n_rows, n_states, n_categories=2):
    rng = np.random.default_rng(n_states)
    table = pd.DataFrame({"age": rng.normal(1e6, 9, n_rows), "pay": rng.gamma(2, 1e-3, n_rows)})
    scores = np.outer(table["age"] - 1e6, rng.normal(size=n_states) / 9)
    for place in range(n_categories):
        table[f"c{place}"] = np.array(["p", "q", "r"])[codes := rng.integers(3, size=n_rows)]
        scores += rng.normal(size=(3, n_states))[codes] / 2
    chosen = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    return table, pd.Series([f"k{k}" for k in chosen], name="y")


def pipeline(X, **options):
    columns = (StandardScaler(), list(X)[:2]), (OneHotEncoder(), list(X)[2:])
    regression = LogisticRegression(solver="newton-cholesky", tol=1e-12, **options)
    return make_pipeline(make_column_transformer(*columns), regression)


@pytest.mark.parametrize(
    ("n_states", "smoothing", "n_rows"), [(2, 1, 60), (4, 1, 90), (3, 5, 4000)]
)
def test_the_reversed_star_is_scikit_learns_logistic_regression(n_states, smoothing, n_rows):
    X, y = customers(n_rows, n_states)
    network = Network.fit({"y": list(X)}, X.assign(y=y), smoothing=smoothing)
    peer = pipeline(X, C=1 / smoothing).fit(X, y)
    found = network.predict_proba(X, "y")[peer.classes_]
    assert found.to_numpy() == pytest.approx(peer.predict_proba(X), abs=1e-7)


def test_many_categories_need_no_table():
    X, y = customers(300, 2, 30)
    holes = X.mask(np.random.default_rng(0).random(X.shape) < 0.03)
    model = bnlab.NetworkClassifier({"y": list(X)}, numeric="gaussian", smoothing=1).fit(X, y)
    assert model.predict_proba(X) == pytest.approx(pipeline(X).fit(X, y).predict_proba(X), abs=1e-7)
    assert (model.predict(holes) == model.predict(X)).mean() > 0.9
    prior = model.network_.query("y", method=bnlab.Approximate(seconds=0.1))
    assert prior["k0"] == pytest.approx((y == "k0").mean(), abs=0.05)


def test_weights_count_as_repeated_rows_and_parts_as_one_table():
    dask = pytest.importorskip("dask.dataframe")
    X, y = customers(200, 3)
    rows, weights = X.assign(y=y), np.arange(200) % 3
    repeated = rows.loc[rows.index.repeat(weights)]
    expected = Network.fit({"y": list(X)}, repeated).predict_proba(X, "y")
    for network in (
        Network.fit({"y": list(X)}, rows, sample_weight=weights),
        Network.fit({"y": list(X)}, dask.from_pandas(repeated, 3)),
    ):
        found = network.predict_proba(X, "y")[expected.columns]
        assert found.to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-7)


def test_the_score_is_that_of_an_unpenalised_regression():
    X, y = customers(500, 3)
    rows, star = X.assign(y=y), {"y": list(X)}
    gain = bnlab.score_structure(star, rows) - bnlab.score_structure({n: [] for n in rows}, rows)
    fitted = -log_loss(y, pipeline(X, C=1e6).fit(X, y).predict_proba(X), normalize=False)
    alone = y.value_counts() @ np.log(y.value_counts(normalize=True))
    assert gain == pytest.approx(fitted - alone - np.log(500) / 2 * 2 * 6, abs=1e-4)


@pytest.mark.parametrize("method", ["order-search", "hill-climb", "tabu", "ges", "mmhc", "exact"])
def test_the_market_is_learned_back(method):
    rows = market().sample(5000, random_state=2)
    assert {*bnlab.learn_structure(rows, method=method).arcs} == {*market().arcs}


def test_a_class_that_shifts_its_numbers_stays_their_parent():
    rng = np.random.default_rng(0)
    kind = rng.integers(3, size=2000)
    rows = pd.DataFrame({name: 0.6 * kind + rng.normal(size=2000) for name in "uvw"})
    found = bnlab.learn_structure(rows.assign(kind=kind.astype(str)))
    assert {*found.arcs} == {("kind", name) for name in "uvw"}


def test_a_true_graph_is_not_rejected_for_its_softmax():
    rows = market().sample(50_000, random_state=1)
    assert bnlab.check_structure(market(), rows).fits
    wrong = {"cost": ["subsidy", "harvest"], "buys": ["harvest"]}
    assert not bnlab.check_structure(wrong, rows).fits


def test_missing_numbers_do_not_bias_the_fit():
    """The cost is mostly missing where it was bought, which leaving rows out would distort."""
    rows, rng = market().sample(6000, random_state=0), np.random.default_rng(0)
    rows["cost"] = rows["cost"].mask((rows["buys"] == "yes") & (rng.random(6000) < 0.7))
    for network in Network.fit(market(), rows), bnlab.fit_em(market().dag, rows, tol=2e-5).network:
        for cost in 4, 6, 8:
            found = network.query("buys", {"cost": cost})["yes"]
            assert found == pytest.approx(expit(6 - cost), abs=0.03)
    assert ("cost", "buys") in bnlab.learn_structure(rows, required=[("cost", "buys")]).arcs


def test_a_saved_node_has_no_rows_and_goes_on_learning(tmp_path):
    first, second = (market().sample(2000, random_state=seed) for seed in (0, 1))
    Network.fit(market(), first).save(tmp_path / "market.json")
    assert len(json.dumps(json.loads((tmp_path / "market.json").read_text()))) < 3000
    updated = Network.load(tmp_path / "market.json").updated(second).table("buys")
    whole = Network.fit(market(), pd.concat([first, second], ignore_index=True)).table("buys")
    assert updated.to_numpy() == pytest.approx(whole.to_numpy(), rel=0.005)
    with pytest.raises(BnlabError, match="cannot hold 'buys'"):
        market().save(tmp_path / "market.net")


@pytest.mark.filterwarnings("ignore::bnlab.BnlabWarning")
@pytest.mark.parametrize("size", [1, 50, 100])
def test_batches_that_come_sorted_by_class_end_near_one_fit(size):
    iris = bnlab.load_dataset("iris")
    X, y = iris.drop(columns="species"), iris["species"].astype(str)
    model = bnlab.NetworkClassifier({"species": list(X)}, numeric="gaussian", smoothing=1)
    whole = clone(model).fit(X, y).predict_proba(X)
    for start in range(0, 150, size):
        model.partial_fit(X[start : start + size], y[start : start + size])
    assert np.abs(model.predict_proba(X) - whole).mean() < 0.01


def test_a_node_of_one_state_is_fitted_and_scored():
    rows = market().sample(50, random_state=0).assign(buys="yes")
    assert Network.fit({"buys": ["cost"]}, rows).query("buys").tolist() == [1]
    alone = bnlab.score_structure({"buys": [], "cost": []}, rows)
    assert bnlab.score_structure({"buys": ["cost"]}, rows) == pytest.approx(alone)


@pytest.mark.parametrize(("slope", "intercept"), [(50, 3), (300, 5)])
def test_the_information_in_a_steep_softmax(slope, intercept):
    def entropy(p):
        return entr(p) + entr(1 - p)

    network, near = one_step(slope, intercept), np.array([-40, 40]) / slope - intercept / slope
    left = quad(lambda x: norm.pdf(x) * entropy(expit(intercept + slope * x)), *near)[0]
    expected = pytest.approx(entropy(network.query("y")[1]) - left, abs=1e-4)
    assert network.value_of_information("x")["y"] == expected
    assert network.value_of_information("y")["x"] == expected


def test_a_collider_of_a_category_and_a_number_is_shown():
    assert {*bnlab.learn_cpdag(market().sample(1000, random_state=0)).arcs} >= {
        ("subsidy", "cost"),
        ("harvest", "cost"),
    }


def test_edits():
    network, case = market(), {"harvest": 3.0}
    before = network.query("buys", case).to_numpy()
    for same in (
        network.with_arc("harvest", "buys").with_arc("subsidy", "buys"),
        network.with_table("buys", network.table("buys")),
        network.with_states("buys", ["no", "maybe", "yes"]),
        network.with_states("subsidy", ["no", "yes"]),
        network.renamed({"cost": "price"}),
    ):
        assert same.query("buys", case)[["yes", "no"]].to_numpy() == pytest.approx(before)
    cut = network.without_arc("cost", "buys")
    assert cut.table("buys").to_numpy()[0] == pytest.approx(network.query("buys").to_numpy())
    assert cut.with_arc("cost", "buys").query("buys", case).to_numpy() == pytest.approx(
        cut.query("buys").to_numpy()
    )
    mixed = Mixed(0).network
    assert mixed.without_arc("z", "t").query("t").to_numpy() == pytest.approx(
        mixed.query("t").to_numpy(), abs=0.01
    )
    with pytest.warns(BnlabWarning, match="effects of its parents add up"):
        mixed.with_arc("x", "n")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([0.5, 0.5], "takes a softmax, such as Softmax"),
        (bnlab.NoisyOr({"cost": 0.5}), "takes a softmax"),
        (Softmax({"yes": {"costs": 1}}), "Did you mean 'cost'"),
        (Softmax({"sure": {}}), "state of 'buys'"),
        (Softmax({"yes": {"cost": float("nan")}}), "takes numbers"),
        (Softmax({"yes": [6, -1]}), "a mapping of terms"),
    ],
)
def test_a_mistake_is_named(table, message):
    with pytest.raises(BnlabError, match=message):
        market().with_table("buys", table)
