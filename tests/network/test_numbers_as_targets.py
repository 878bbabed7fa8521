"""Joint posteriors, predictions and the value of information of numbers; and ``do=``."""

import inspect

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal

import bnlab
from bnlab import BnlabError, Network
from tests.hybrid_networks import Mixed, market


def linear(seed, size=5):
    """A complete Gaussian network, with the mean and covariance of its nodes."""
    rng, names = np.random.default_rng(seed), [f"x{k}" for k in range(size)]
    slopes, intercepts = np.tril(rng.normal(size=(size, size)), -1), rng.normal(size=size)
    noise = rng.uniform(0.5, 2, size)
    tables = {name: [intercepts[k], *slopes[k, :k], noise[k]] for k, name in enumerate(names)}
    graph = {name: names[:k] for k, name in enumerate(names)}
    spread = np.linalg.inv(np.eye(size) - slopes)
    network = Network.from_tables(graph, dict.fromkeys(names), tables)
    return network, spread @ intercepts, spread * noise**2 @ spread.T


def given(mean, covariance, seen, values):
    gain = np.linalg.solve(covariance[np.ix_(seen, seen)], covariance[seen]).T
    return mean + gain @ (values - mean[seen]), covariance - gain @ covariance[seen]


@pytest.mark.parametrize("seed", range(3))
def test_gaussian_answers_have_their_closed_forms(seed):
    network, *prior = linear(seed)
    mean, covariance = given(*prior, [1, 4], [0.5, -1])
    evidence, asked = {"x1": 0.5, "x4": -1}, [3, 0, 2]
    found, own = network.query(["x3", "x0", "x2"], evidence), covariance[np.ix_(asked, asked)]
    assert found.mean.to_numpy() == pytest.approx(mean[asked])
    assert found.covariance.to_numpy() == pytest.approx(own)
    points = np.random.default_rng(0).normal(size=(4, 3))
    assert found.pdf(points) == pytest.approx(multivariate_normal(mean[asked], own).pdf(points))
    nats = network.value_of_information("x3", evidence)
    for name in "x0", "x2":
        assert nats[name] == pytest.approx(-np.log(1 - found.correlation["x3"][name] ** 2) / 2)

    rows = network.sample(30, random_state=0)
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.3)
    for row, predicted in zip(rows.to_numpy(), network.predict(rows, "x2"), strict=True):
        seen = [k for k in (0, 1, 3, 4) if not np.isnan(row[k])]
        assert predicted == pytest.approx(given(*prior, seen, row[seen])[0][2])


@pytest.mark.parametrize("numeric", ["gaussian", "kernel"])
def test_numbers_covary_through_their_class(numeric):
    iris, names = bnlab.load_dataset("iris"), ["petal_length", "sepal_width"]
    network = Network.fit({name: ["species"] for name in names}, iris, numeric=numeric)
    found, rows = network.query(names), network.sample(200_000, random_state=0)[names]
    assert found.covariance.to_numpy() == pytest.approx(rows.cov().to_numpy(), rel=0.02)
    point = dict(zip(names, [4.5, 2.9], strict=True))
    assert found.pdf(point) == pytest.approx(network.probability(point), rel=0.01)
    assert network.query(names, {"sepal_width": 3}).deviation["sepal_width"] == 0
    mean = network.query("petal_length", {"sepal_width": iris["sepal_width"][7]}).mean
    assert network.predict(iris[names], "petal_length")[7] == pytest.approx(mean)

    nats = network.value_of_information("petal_length")
    assert nats["species"] == pytest.approx(
        network.value_of_information("species")["petal_length"], abs=1e-4
    )
    rows = rows[:20_000]
    ratios = network.log_likelihood(rows) - sum(network.log_likelihood(rows[[n]]) for n in names)
    assert nats["sepal_width"] == pytest.approx(ratios.mean(), abs=0.015)


def test_information_is_mutual_above_a_softmax():
    network = market()
    nats = network.value_of_information("cost", candidates=["buys"])
    assert nats["buys"] == pytest.approx(network.value_of_information("buys")["cost"], abs=1e-6)


def test_predictions_keep_their_index_and_come_lazily():
    dask = pytest.importorskip("dask.dataframe")
    network = Mixed(0).network
    rows = network.sample(20, random_state=0).set_axis(range(100, 120))
    for name in "x", "s":
        expected = network.predict(rows, name)
        assert expected.index.equals(rows.index)
        lazy = network.predict(dask.from_pandas(rows, 2), name)
        pd.testing.assert_series_equal(lazy.compute(), expected)
    assert network.predict(rows[:0], "x").empty
    with pytest.raises(BnlabError, match="states and about numbers apart"):
        network.query(["x", "s"])


@pytest.mark.filterwarnings("ignore::bnlab.BnlabWarning")
def test_do_works_wherever_evidence_does():
    network, settings = market(), {"harvest": 2}
    rows = pd.DataFrame({"subsidy": ["yes", None]})
    values = {
        "evidence": {"subsidy": "no"},
        "target": "buys",
        "state": "yes",
        "n": 50,
        "data": rows,
    }
    values["random_state"] = 0
    for name, method in inspect.getmembers(Network, inspect.isfunction):
        taken = inspect.signature(method).parameters
        if name[0] != "_" and name != "updated" and {"evidence", "data"} & taken.keys():
            own = {key: value for key, value in values.items() if key in taken}
            found = method(network, **own, do=settings)
            assert repr(found) == repr(method(network.do(settings), **own)), name
    assert network.draw(evidence={}, do=settings).svg == network.do(settings).draw(evidence={}).svg
    # A column of what is set is not read.
    high = network.predict(rows.assign(harvest=9), "cost", do=settings)
    assert high.tolist() == pytest.approx([4, 7.5])
