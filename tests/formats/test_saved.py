import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bnlab
from bnlab import BnlabError, Network, load_classifier, make_classifier, registry
from bnlab.formats.saved import FORMAT_VERSION
from bnlab.statistics import families
from tests.classifiers.tables import dependent_table, mixed_table

SAMPLES = Path(__file__).parent / "saved"
OPTIONS = [
    "nb:numeric=kernel,missing=category,text_model=bernoulli",
    "tan:numeric=gaussian,smoothing=bdeu(4),class_prior=uniform",
    "kdb:numeric=quantile,bins=3,missing=category,text_model=complement",
]


@pytest.mark.parametrize("spec", [*registry.names("classifier"), *OPTIONS])
def test_every_classifier_reloads_to_identical_posteriors(spec, tmp_path):
    X, y = mixed_table(150)
    model = make_classifier(spec).fit(X, y)
    model.save(tmp_path / "model.json", include_rows=True)
    loaded = load_classifier(tmp_path / "model.json")
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert loaded.get_params() == model.get_params()
    assert loaded.arc_strengths_ == model.arc_strengths_
    assert str(loaded.summary()) == str(model.summary())
    assert str(loaded.explain(X.iloc[0])) == str(model.explain(X.iloc[0]))
    loaded.save(tmp_path / "again.json", include_rows=True)
    assert (tmp_path / "again.json").read_bytes() == (tmp_path / "model.json").read_bytes()


def test_sparse_tables_rich_options_and_counts_survive(tmp_path, monkeypatch):
    monkeypatch.setattr(families, "DENSE_SLOTS", 10)
    X, y = dependent_table(200, holes=0.1)
    y = y.map({"p": 10, "q": 2, "r": 3})
    model = bnlab.NetworkClassifier(
        bnlab.DAG({"a": ["label"], "b": ["label", "a"], "d": []}),
        smoothing=bnlab.MEstimate(2, {"d": {"s0": 0.2, "s1": 0.8}}),
        class_prior={10: 0.5, 2: 0.3, 3: 0.2},
    ).fit(X[:100], y[:100])
    model.save(tmp_path / "model.json.gz")
    loaded = load_classifier(tmp_path / "model.json.gz")
    assert loaded.get_params() == model.get_params()
    assert loaded.classes_.tolist() == [2, 3, 10]
    np.testing.assert_array_equal(
        loaded.partial_fit(X[100:], y[100:]).predict_proba(X), model.fit(X, y).predict_proba(X)
    )


def test_awkward_states_and_isolated_nodes_are_kept(tmp_path):
    states = ["no checking", "0<=X<200", "a,b", "é", "雨", "None", "NA", "TRUE"]
    frame = pd.DataFrame({name: pd.Categorical(states, states) for name in "abk"})
    Network.fit({"a": [], "b": ["a"], "k": []}, frame).save(tmp_path / "net.json")
    loaded = Network.load(tmp_path / "net.json")
    assert loaded.nodes == ("a", "b", "k")
    assert loaded.states("b") == tuple(states)


def test_there_are_samples_of_every_format_version():
    assert {folder.name for folder in SAMPLES.iterdir()} == {
        f"version-{version}" for version in range(1, FORMAT_VERSION + 1)
    }


@pytest.mark.parametrize(
    "sample", sorted(SAMPLES.glob("*/*.json*")), ids=lambda path: f"{path.parent.name}/{path.name}"
)
def test_released_files_still_open_and_answer_alike(sample):
    rows = pd.read_csv(sample.parent / "rows.csv")
    expected = pd.read_csv(sample.parent / "posteriors.csv").query("file == @sample.name")
    if sample.name.startswith(("plain-network", "by-hand")):
        posterior = Network.load(sample).predict_proba(rows, "label")
    else:
        posterior = load_classifier(sample).predict_proba(rows)
    np.testing.assert_allclose(posterior, expected[["p", "q", "r"]], atol=1e-9)


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model.json"
    make_classifier("tan:numeric=gaussian").fit(*mixed_table(30)).save(path)
    return path.read_text()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: "", "cut short"),
        (lambda text: "[" * 100_000, "cut short or damaged"),
        (lambda text: "[1, 2]", "not a bnlab model"),
        (lambda text: text.replace('"version": 3', '"version": 99'), "version 99.*Upgrade"),
        (lambda text: text.replace('"probabilities": [0.', '"probabilities": [1.'), "'label'"),
        (lambda text: text.replace('"s1"', '"t1"'), "checksum"),
    ],
)
def test_damaged_files_are_named(text, damage, message, tmp_path):
    (tmp_path / "bad.json").write_text(damage(text))
    with pytest.raises(BnlabError, match=f"bad.json.*{message}"):
        load_classifier(tmp_path / "bad.json")


@settings(max_examples=200)
@given(st.data())
def test_any_edit_is_refused_cleanly(text, tmp_path_factory, data):
    document = json.loads(text)
    owner, key = (
        document,
        data.draw(st.sampled_from(["classifier", "variables", "nodes", "networks"])),
    )
    while isinstance(owner[key], dict | list) and owner[key] and data.draw(st.integers(0, 4)):
        owner = owner[key]
        key = data.draw(
            st.sampled_from(list(owner) if isinstance(owner, dict) else range(len(owner)))
        )
    owner[key] = data.draw(st.sampled_from([-7, 10**30, "?", [[]], {"x": 1}, float("nan")]))
    path = tmp_path_factory.getbasetemp() / "edited.json"
    path.write_text(json.dumps(document))
    with pytest.raises(BnlabError, match=r"edited\.json"):
        load_classifier(path)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def fill_the_disk(path, _):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    (tmp_path / "model.json").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(BnlabError, match="No space left"):
        bnlab.NaiveBayes().fit(*dependent_table(9)).save(tmp_path / "model.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
