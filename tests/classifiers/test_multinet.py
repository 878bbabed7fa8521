"""The Chow-Liu multinet and the shared variance, against direct sums."""

from itertools import combinations

import networkx
import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import norm
from sklearn.metrics import mutual_info_score

import bnlab

pytestmark = pytest.mark.filterwarnings("ignore::bnlab.BnlabWarning")


def crossed(n_rows):
    """In class p, a follows b and c follows d. In class q, a follows c and b follows d."""
    rng = np.random.default_rng(0)
    y = pd.Series(rng.choice(["p", "q"], n_rows, p=[0.6, 0.4]), name="y")
    X = pd.DataFrame(
        {n: rng.integers(0, k, n_rows) for n, k in zip("abcd", (2, 3, 4, 5), strict=True)}
    )
    for label, child, parent in "pab", "pcd", "qac", "qbd":
        chosen = (y == label) & (rng.random(n_rows) < 0.7)
        X.loc[chosen, child] = X[parent] % X[child].nunique()
    return X.astype(str), y


def test_each_class_has_its_chow_liu_tree_and_its_own_frequencies():
    X, y = crossed(900)
    model, joints = bnlab.Multinet(smoothing=0).fit(X, y), []
    for label, own in X.groupby(y):
        graph = networkx.Graph()
        for a, b in combinations(X, 2):
            graph.add_edge(a, b, weight=mutual_info_score(own[a], own[b]))
        arcs = list(networkx.bfs_edges(networkx.maximum_spanning_tree(graph), "a"))
        assert {arc for arc in model.trees_[label].arcs if arc[0] != "y"} == set(arcs)
        joint = X["a"].map(own["a"].value_counts()).to_numpy() / len(X)
        for parent, child in arcs:
            table = pd.crosstab(own[parent], own[child], normalize="index").stack()
            joint = joint * table.loc[list(zip(X[parent], X[child], strict=True))].to_numpy()
        joints.append(joint)
    assert model.trees_["p"] != model.trees_["q"]
    assert model.predict_proba(X) == pytest.approx((joints / np.sum(joints, axis=0)).T)
    sizes = X.nunique()
    arcs = [arc for tree in model.trees_.values() for arc in tree.arcs if arc[0] != "y"]
    assert model.n_parameters_ == 1 + 2 + sum(sizes[a] * (sizes[b] - 1) for a, b in arcs)


def test_it_is_the_mixture_of_its_networks_and_takes_streams_and_late_classes(tmp_path):
    X, y = crossed(600)
    X = X.mask(np.random.default_rng(1).random(X.shape) < 0.2)
    model = bnlab.Multinet().fit(X, y)
    parts = [np.exp(network.log_likelihood(X)) for network in model.networks_]
    joints = np.transpose(parts) * model.network_weights_
    assert model.predict_proba(X) == pytest.approx(joints / joints.sum(axis=1, keepdims=True))
    chunks = bnlab.Chunks(lambda: (X.join(y)[start : start + 250] for start in (0, 250, 500)))
    assert bnlab.Multinet().fit(chunks, "y").predict_proba(X) == pytest.approx(
        model.predict_proba(X)
    )
    model.partial_fit(X[:3], ["a"] * 3)
    assert list(model.trees_) == ["a", "p", "q"]
    assert model.network_weights_[0] == pytest.approx(4 / 606)
    assert "y = q" in model.draw().svg


def test_its_summary_shows_a_table_only_for_the_classes_that_use_it():
    model = bnlab.Multinet().fit(*crossed(900))
    assert set(model.summary().tables["P(b | y, a)"].index.get_level_values(0)) == {"p"}


@pytest.fixture
def measured():
    rng = np.random.default_rng(0)
    y = pd.Series(rng.choice(list("pqr"), 90, p=[0.6, 0.3, 0.1]), name="y")
    spread = y.map({"p": 1, "q": 2, "r": 5}).to_numpy()[:, None]
    return pd.DataFrame(rng.normal(spread, spread, (90, 2)), columns=["u", "v"]), y


def test_a_shared_variance_is_the_pooled_sample_variance(measured):
    X, y = measured
    model = bnlab.NaiveBayes(numeric="shared-variance", class_prior="counted").fit(X, y)
    means = X.groupby(y).mean()
    deviation = np.sqrt(((X - means.loc[y].to_numpy()) ** 2).sum() / (90 - 3))
    logs = [
        norm.logpdf(X, means.loc[c], deviation).sum(axis=1) + np.log((y == c).mean()) for c in "pqr"
    ]
    assert model.predict_proba(X) == pytest.approx(softmax(np.transpose(logs), axis=1))
    assert model.n_parameters_ == 2 + 2 * (3 + 1)
    in_parts = bnlab.NaiveBayes(numeric="shared-variance", class_prior="counted").fit(
        X[:50], y[:50]
    )
    assert in_parts.partial_fit(X[50:], y[50:]).predict_proba(X) == pytest.approx(
        model.predict_proba(X)
    )


@pytest.mark.parametrize("spec", ["nb:parameters=conditional", "nb:hidden=2", "tan", "multinet"])
def test_the_variance_stays_shared_however_it_is_fitted(spec, measured, tmp_path):
    model = bnlab.make_classifier(spec).set_params(numeric="shared-variance").fit(*measured)
    model.save(tmp_path / "m.json")
    network = bnlab.load_classifier(tmp_path / "m.json").networks_[0]
    assert [network.table(name)["deviation"].round(12).nunique() for name in "uv"] == [1, 1]


def test_classes_that_do_not_vary_still_give_finite_posteriors():
    model = bnlab.NaiveBayes(numeric="shared-variance").fit(
        pd.DataFrame({"u": [1.5, 4.0]}), ["p", "q"]
    )
    assert 0.5 < model.predict_proba(pd.DataFrame({"u": [2.0]}))[0, 0] < 1
