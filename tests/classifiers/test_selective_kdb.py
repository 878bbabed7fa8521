from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bnlab.classifiers.models.kdb import SelectiveKDB, nested_losses
from bnlab.classifiers.specs import make_classifier
from bnlab.distributions.smoothing import Backoff
from bnlab.formats.saved import load_classifier
from bnlab.network.network import Network
from bnlab.registry import load_plugin


def test_losses_equal_refitting_each_smaller_model_without_each_row():
    rng = np.random.default_rng(0)
    sizes = {"a": 2, "b": 3, "c": 2, "y": 2}
    frame = pd.DataFrame({name: rng.integers(0, size, 14) for name, size in sizes.items()})
    frame = frame.astype("category")
    parents, found = {"b": [], "a": ["b"], "c": ["a", "b"]}, []

    class Spy(SelectiveKDB):
        def graphs(self, training):
            found.append(nested_losses(training, parents))
            return super().graphs(training)

    Spy().fit(frame, "y")
    for k, last in np.ndindex(3, 3):
        dag = {"y": []} | {name: ["y", *parents[name][:k]] for name in list(parents)[: last + 1]}
        errors = []
        for row in frame.index:
            network = Network.fit(dag, frame.drop(row), smoothing=Backoff(3))
            posterior = network.predict_proba(frame.loc[[row]], "y").iloc[0]
            errors.append(2 * (1 - posterior[frame.y[row]]) ** 2)
        assert found[0][k, last] == pytest.approx(np.mean(errors))


def test_keeps_an_interaction_drops_noise_and_reloads(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((1500, 8)) < 0.3, columns=list("abcdefgh"))
    model = SelectiveKDB().fit(X, X.c ^ X.f)
    assert (model.k_, set(model.selected_)) == (1, {"c", "f"})
    assert "k=1 and 2 attribute(s)" in str(model.summary())
    model.save(tmp_path / "model.json")
    loaded = load_classifier(tmp_path / "model.json")
    assert (loaded.k_, loaded.selected_) == (model.k_, model.selected_)
    assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_chooses_parents_for_gaussian_columns():
    rng = np.random.default_rng(0)
    y, first = rng.random(400) < 0.5, rng.normal(size=400)
    X = pd.DataFrame({"a": first, "b": np.where(y, first, -first) + rng.normal(0, 0.1, 400)})
    model = SelectiveKDB(numeric="gaussian").fit(X, y)
    assert model.k_ == 1
    assert model.score(X, y) > 0.9


@pytest.mark.parametrize("name", ["skdb:k=2", "snb", "wanbia"])
def test_a_function_that_adds_one_gives_what_adding_one_gives(name):
    def add_one(counts):
        return (counts + 1) / (counts + 1).sum(axis=1, keepdims=True)

    rng = np.random.default_rng(0)
    X = pd.DataFrame({f"x{n}": rng.integers(0, n, 120) for n in (2, 3, 4, 30)})
    y = (X.x2 + X.x3 + (rng.random(120) < 0.1)) % 3
    X, weights = X.astype("category").mask(rng.random(X.shape) < 0.05), rng.integers(1, 3, 120)
    named, own = (make_classifier(name, smoothing=s).fit(X, y, weights) for s in (1, add_one))
    assert own.predict_proba(X) == pytest.approx(named.predict_proba(X), abs=1e-6)


@pytest.mark.parametrize("name", ["skdb", "snb", "wanbia", "jnb", "hnb", "ensemble:n_members=2"])
def test_a_users_kind_of_node_is_heard_and_saved(name, tmp_path):
    load_plugin(Path(__file__).parents[2] / "examples/poisson_node.py")
    rng = np.random.default_rng(0)
    y = rng.random(200) < 0.5
    X = pd.DataFrame({"calls": rng.poisson(1 + 9 * y), "noise": rng.choice(["a", "b"], 200)})
    model = make_classifier(name, numeric={"calls": "poisson"}).fit(X, y)
    model.save(tmp_path / "model.json", include_rows=True)
    loaded = load_classifier(tmp_path / "model.json")
    assert "poisson" in {node.family.form for node in loaded.networks_[-1].distributions.values()}
    assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert loaded.score(X, y) > 0.95
