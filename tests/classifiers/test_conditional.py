import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import bnlab
from bnlab.classifiers.fitting.conditional import ConditionalLoss
from bnlab.data.encoding import encode_evidence
from bnlab.statistics import families


def twin_columns(n_rows, holes=0.0, seed=0):
    """Twin columns, which counting believes twice."""
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 3, n_rows)
    a = np.where(rng.random(n_rows) < 0.6, y, rng.integers(0, 4, n_rows))
    size = 100 + 5 * (y + rng.normal(size=n_rows))
    X = pd.DataFrame(
        {
            "a": pd.Categorical(a),
            "twin": pd.Categorical(np.where(rng.random(n_rows) < 0.9, a, 4)),
            "b": pd.Categorical((y == 1) ^ (rng.random(n_rows) < 0.3)),
            "c": pd.Categorical((a + rng.integers(0, 2, n_rows)) % 3),
            "size": size,
            "mass": size / 50 + rng.normal(size=n_rows) / 20,
            "note": [" ".join(rng.choice(["up", "down", f"word{k}"], 3)) for k in y],
        }
    )
    return X.mask(rng.random(X.shape) < holes), pd.Series(y, name="y")


def log_loss(model, X, y):
    return -model.predict_log_proba(X)[np.arange(len(y)), y].sum()


LOOSE = {"a": [], "y": ["a"], "twin": ["y", "a"], "b": ["y"], "c": ["twin", "b"]}
LOOSE |= {"size": ["y", "c"], "mass": ["y", "size"], "note": ["y"]}


@pytest.mark.parametrize("holes", [0, 0.2])
@pytest.mark.parametrize(
    ("options", "dense_slots"),
    [({}, 2**18), ({"text_model": "bernoulli", "hidden": 2}, 2**18), ({}, 50)],
    ids=["plain", "hidden", "sparse"],
)
def test_loss_and_gradient(holes, options, dense_slots, monkeypatch):
    monkeypatch.setattr(families, "DENSE_SLOTS", dense_slots)
    X, y = twin_columns(80, holes)
    model = bnlab.NetworkClassifier(LOOSE, numeric="gaussian", text=["note"], **options).fit(X, y)
    network, rng = model.network_, np.random.default_rng(1)
    weights = rng.integers(1, 4, len(y))
    rows = encode_evidence(X.assign(y=y), network.variables.values()).weighted(weights * 1.0)
    loss = ConditionalLoss(network.inference.nodes, rows, "y")
    step = rng.normal(0, 0.2, len(loss.support))
    value, gradient = loss(step)

    moved = bnlab.Network(node for node, _ in loss.shifted(step))
    posterior = moved.predict_proba(X, "y").to_numpy()[np.arange(len(y)), y]
    assert value == pytest.approx(-weights @ np.log(posterior))
    ends = np.cumsum([0, *(len(node.support) for node in network.inference.nodes)])
    for start, end in itertools.pairwise(ends):
        direction = np.zeros(len(step))
        direction[start:end] = rng.normal(size=end - start) * 1e-6
        difference = loss(step + direction)[0] - loss(step - direction)[0]
        assert difference == pytest.approx(2 * gradient @ direction, rel=1e-4, abs=1e-11)


def test_naive_bayes_becomes_logistic_regression():
    X, y = twin_columns(20_000)
    X = X[["a", "twin", "b", "c"]]
    states = pd.get_dummies(X)
    expected = (
        LogisticRegression(C=1e3, tol=1e-8, max_iter=500).fit(states, y).predict_proba(states)
    )
    counted, conditional = (
        np.abs(bnlab.NaiveBayes(parameters=way).fit(X, y).predict_proba(X) - expected).mean()
        for way in ("counted", "conditional")
    )
    assert conditional < 0.002 < 0.03 < counted


def test_gaussian_naive_bayes_becomes_logistic_regression_on_squares():
    X, y = twin_columns(3000)
    X = X[["size", "mass"]]
    standard = (X - X.mean()) / X.std()
    powers = np.hstack([standard, standard**2])
    expected = LogisticRegression(C=1e3, tol=1e-8).fit(powers, y).predict_proba(powers)
    found = bnlab.NaiveBayes(parameters="conditional").fit(X, y).predict_proba(X)
    assert np.abs(found - expected).mean() < 0.003


def test_the_optimum_is_that_of_a_direct_search(monkeypatch):
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    monkeypatch.setattr("bnlab.classifiers.fitting.conditional.SPREADS", (0.7,))
    X, y = twin_columns(60)
    X = X[["a", "b"]]
    a, b = (X[name].cat.codes.to_numpy() for name in X)
    counted = bnlab.NetworkClassifier({"y": [], "a": ["y"], "b": ["y", "a"]}, smoothing=1)
    tables = [node.dense() for node in map(counted.fit(X, y).network_.distributions.get, "yab")]

    def log_posterior(step):
        parts = np.split(step, np.cumsum([table.size for table in tables])[:-1])
        prior, of_a, of_b = (
            log_softmax(np.log(table) + part.reshape(table.shape), axis=-1)
            for table, part in zip(tables, parts, strict=True)
        )
        return log_softmax(prior + of_a[:, a].T + of_b[:, a, b].T, axis=1)

    def penalised(step):
        return -log_posterior(step)[np.arange(len(y)), y].sum() + step @ step / 0.7**2 / 2

    best = minimize(penalised, np.zeros(sum(table.size for table in tables))).x
    found = counted.set_params(parameters="conditional").fit(X, y).predict_proba(X)
    assert found == pytest.approx(np.exp(log_posterior(best)), abs=0.005)


@pytest.mark.parametrize("spec", ["tan", "kdb", "aode", "nb:hidden=2"])
def test_tables_are_true_and_beat_counting_with_holes(spec, tmp_path):
    X, y = twin_columns(150, holes=0.1)
    X = X[["a", "twin", "b", "c"]]
    counted = bnlab.make_classifier(spec).fit(X, y)
    model = bnlab.make_classifier(spec, parameters="conditional").fit(X, y)
    assert log_loss(model, X, y) < log_loss(counted, X, y) - 1
    for network, other in zip(model.networks_, counted.networks_, strict=True):
        assert network.dag == other.dag
        for node in network.distributions.values():
            assert node.dense().sum(axis=-1) == pytest.approx(1)
    model.save(tmp_path / "model.json")
    loaded = bnlab.load_classifier(tmp_path / "model.json")
    assert loaded.predict_proba(X) == pytest.approx(model.predict_proba(X))


def test_the_penalty_holds_back_a_rich_graph_on_noise():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.choice(list("abcd"), (2200, 8))).add_prefix("x")
    y = rng.integers(0, 2, 2200)
    counted, tuned = (
        bnlab.TAN(parameters=way).fit(X[:200], y[:200]) for way in ("counted", "conditional")
    )
    assert log_loss(tuned, X[200:], y[200:]) < 1.03 * log_loss(counted, X[200:], y[200:])
    assert "are not frequencies" in str(tuned.summary())


def test_a_given_prior_is_kept_and_not_undone():
    X, y = twin_columns(200)
    X = X[["a", "twin", "b"]]
    even, tilted = (
        bnlab.NaiveBayes(parameters="conditional", class_prior=prior).fit(X, y)
        for prior in ("uniform", {0: 0.8, 1: 0.1, 2: 0.1})
    )
    assert tilted.network_.query("y").tolist() == pytest.approx([0.8, 0.1, 0.1])
    ratio = tilted.predict_proba(X) / even.predict_proba(X)
    assert ratio[:, 0] / ratio[:, 1] == pytest.approx(8)


def test_nodes_with_no_gradient_are_named():
    X, y = twin_columns(60)
    with pytest.warns(bnlab.BnlabWarning, match="leaves 'size' as counted"):
        bnlab.NaiveBayes(numeric="kernel", parameters="conditional").fit(X[["a", "size"]], y)
