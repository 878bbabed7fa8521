import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier

from bnlab.classifiers.ensemble import pool as pooling
from bnlab.classifiers.ensemble import training
from bnlab.classifiers.ensemble.discrete import DEPTH
from bnlab.classifiers.ensemble.entries import packed
from bnlab.classifiers.ensemble.estimator import NetworkEnsemble
from bnlab.distributions.smoothing import MEstimate
from bnlab.errors import BnlabError, BnlabWarning
from bnlab.formats.saved import load_classifier


def oblique_table(n_rows=240, seed=0, holes=True):
    """Uneven classes, one of which shows only in two correlated numbers together."""
    rng = np.random.default_rng(seed)
    y = rng.choice(["low", "mid", "high"], n_rows, p=[0.5, 0.3, 0.2])
    size = (y == "high") * 2 + rng.normal(size=n_rows)
    X = pd.DataFrame(
        {
            "word": np.where(rng.random(n_rows) < 0.5, y, rng.choice(["mid", "other"], n_rows)),
            "size": size,
            "mass": 100 + 10 * size + (y == "mid") * 8 + rng.normal(0, 6, n_rows),
            "flag": (y == "low") ^ (rng.random(n_rows) < 0.25),
            "noise": rng.integers(0, 5, n_rows),
        }
    )
    if holes:
        X.loc[rng.random(n_rows) < 0.1, "mass"] = np.nan
        X.loc[rng.random(n_rows) < 0.1, "word"] = None
    return X, pd.Series(y, name="y")


def with_text(X, y):
    rng = np.random.default_rng(len(y))
    said = np.where(rng.random(len(y)) < 0.8, y, "nothing")
    return X.assign(note=[f"the {word} {rng.choice(['red', 'blue'])} one" for word in said])


@pytest.fixture(scope="module")
def model():
    return NetworkEnsemble(n_members=4).fit(*oblique_table())


@pytest.mark.parametrize("smoothing", ["backoff", 0.5])
def test_the_pool_is_made_of_what_its_networks_answer(smoothing):
    model = NetworkEnsemble(n_members=2, smoothing=smoothing).fit(*oblique_table())
    X = oblique_table(30, seed=1)[0]
    pool, members = model._pool, model._pool.discrete
    prior = pool.prior

    def answers(networks):
        return np.array([network.predict_proba(X, "y").to_numpy() for network in networks])

    def log_ratio(posterior, shrinkage=members.shrinkage):
        return np.log(posterior * (1 - shrinkage) + shrinkage * prior)

    expected = [
        np.log(answers(d.dependence_network(members.rows, pool.target, members.smoothing, depth)
                       for d in members.draws)).mean(axis=0)
        for depth in range(DEPTH + 1)
    ]  # fmt: skip
    deepest, tables, fixed = np.split(answers(model.networks_), [2, 4])
    softened = softmax(np.log(deepest / prior) / members.temperature + np.log(prior), axis=2)
    expected += [np.log(tables).mean(axis=0), log_ratio(softened.mean(axis=0))]
    expected.append(log_ratio(tables.mean(axis=0)))
    expected += [log_ratio(p, e.shrinkage) for p, e in zip(fixed, pool.fixed.entries, strict=True)]
    weights = model.weights_.to_numpy()
    terms = pool.terms(model.encode(X))[1:]
    assert softmax(terms + np.log(prior), axis=2) == pytest.approx(softmax(expected, axis=2))
    scores = np.tensordot(weights[1:], expected - np.log(prior), 1)
    posterior = softmax(scores + (1 + weights[0]) * np.log(prior), axis=1)
    assert model.predict_proba(X) == pytest.approx(posterior[:, model._class_order])
    assert [set(n.arcs) for n in model.networks_[:2]] == [set(g.arcs) for g in model.graphs_]


def test_learns_a_slanted_boundary_and_a_joint_rule():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 6))
    slanted = X[:, :4].sum(axis=1) > 0
    assert NetworkEnsemble().fit(X[:500], slanted[:500]).score(X[500:], slanted[500:]) > 0.95
    X = rng.random((2500, 12)) < 0.5
    rule = np.where(X[:, 0], X[:, 1] & X[:, 2], X[:, 3] | (X[:, 4] & X[:, 5]))
    assert NetworkEnsemble().fit(X[:1500], rule[:1500]).score(X[1500:], rule[1500:]) > 0.99


def test_follows_classes_made_of_many_clumps():
    rng = np.random.default_rng(0)
    clump = rng.integers(0, 120, 900)
    X, y = rng.normal(size=(120, 6))[clump] + rng.normal(0, 0.25, (900, 6)), clump % 3
    model = NetworkEnsemble(n_members=4).fit(X[:600], y[:600])
    assert model.weights_.idxmax() == "kernel density around each row"
    forest = RandomForestClassifier(random_state=0).fit(X[:600], y[:600])
    assert model.score(X[600:], y[600:]) > forest.score(X[600:], y[600:])


def test_learns_a_sum_of_states_that_has_no_noise():
    rng = np.random.default_rng(0)
    states = rng.integers(0, 4, (900, 8))
    total = rng.normal(size=(8, 4))[np.arange(8), states].sum(axis=1)
    X, y = states.astype(str), np.digitize(total, np.quantile(total, [0.4, 0.6]))
    model = NetworkEnsemble(n_members=4).fit(X[:600], y[:600])
    assert model.weights_.idxmax() == "naive Bayes, by conditional likelihood"
    assert model.score(X[600:], y[600:]) > 0.9


@pytest.mark.parametrize("copies", [1, 3])
def test_stays_unsure_of_random_labels_even_when_rows_are_copied(copies):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 30)), rng.random(200) < 0.5
    model = NetworkEnsemble().fit(X.repeat(copies, axis=0), y.repeat(copies))
    assert np.abs(model.predict_proba(rng.normal(size=(300, 30))) - 0.5).mean() < 0.1


def test_row_order_units_idle_columns_and_threads_change_nothing(model, monkeypatch):
    X, y = oblique_table()
    changed = X.assign(size=X["size"] * 1e6, same="x").iloc[::-1]
    monkeypatch.setattr(training, "WORK_WORTH_THREADS", 0)
    monkeypatch.setattr(pooling, "WORK_WORTH_THREADS", 0)
    other = NetworkEnsemble(n_members=4).fit(changed, y.iloc[::-1])
    assert other.predict_proba(changed)[::-1] == pytest.approx(model.predict_proba(X), abs=1e-6)
    reseeded = NetworkEnsemble(n_members=4, random_state=1).fit(X, y)
    assert not np.allclose(reseeded.predict_proba(X), model.predict_proba(X))


def test_members_share_out_a_long_table(monkeypatch):
    monkeypatch.setattr(training, "ROWS_PER_MEMBER", 100)
    X, y = oblique_table()
    members = NetworkEnsemble(n_members=6).fit(X, y)._pool.discrete
    assert [len(members.counted(number)) for number in range(6)] == [80] * 6
    noise = np.random.default_rng(0).permutation(y)
    posterior = NetworkEnsemble(n_members=6).fit(X, noise).predict_proba(oblique_table(seed=1)[0])
    assert np.abs(posterior - [0.2, 0.5, 0.3]).mean() < 0.1


def test_an_unseen_value_is_an_absent_one_and_no_evidence_gives_the_prior(model):
    X, y = oblique_table()
    with pytest.warns(BnlabWarning, match="has not seen"):
        unseen = model.predict_proba(X.assign(word="new"))
    with pytest.warns(BnlabWarning, match="No column"):
        assert np.array_equal(unseen, model.predict_proba(X.drop(columns="word")))
    prior = (y.value_counts() + 1) / (len(y) + 3)
    assert model.explain({}).posterior.to_dict() == pytest.approx(prior.to_dict())


def test_a_given_prior_replaces_the_learned_one(model):
    X, y = oblique_table()
    uniform = NetworkEnsemble(n_members=4, class_prior="uniform").fit(X, y)
    odds = model.predict_proba(X) / (y.value_counts().sort_index().to_numpy() + 1)
    assert uniform.predict_proba(X) == pytest.approx(odds / odds.sum(axis=1, keepdims=True))


def test_explain_adds_up_and_credits_the_telling_attribute(model):
    X, _ = oblique_table()
    for row in (0, X.mass.isna().idxmax(), X.word.isna().idxmax()):
        expected = model.predict_proba(X.iloc[[row]])[0]
        for case in X.iloc[row], X.iloc[row].to_dict():
            explanation = model.explain(case)
            assert explanation.posterior[model.classes_].to_numpy() == pytest.approx(expected)
            assert list(explanation.log_factors.index) == list(X)
    evidence = model.explain({"size": 4.0, "noise": 1}).weights_of_evidence("high", "low")
    assert evidence["size"] > 3 * abs(evidence["noise"])
    assert evidence["flag"] == pytest.approx(0, abs=1e-12)


def test_text_is_heard_and_its_words_are_explained():
    X, y = oblique_table()
    model = NetworkEnsemble(n_members=2, text=["note"]).fit(with_text(X, y), y)
    X, y = oblique_table(200, seed=1)
    assert model.score(with_text(X, y), y) > 0.9
    assert model.explain({"note": "high red"}).words.loc["high"].idxmax() == "high"


def test_summary_gives_the_weights_and_arcs(model):
    summary = model.summary()
    assert f"pool of {len(model.networks_)} networks" in str(summary)
    assert summary.tables["Weights"]["weight"].equals(model.weights_)
    assert (model.weights_.iloc[2:] >= 0).all()
    arc, share = next(iter(model.arc_frequencies_.items()))
    assert share == np.mean([arc in network.arcs for network in model.networks_[:4]])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"missing": "skip", "smoothing": 0},
        {"numeric": "mdl", "smoothing": MEstimate(2, {"flag": {True: 0.7, False: 0.3}})},
        {"numeric": "gaussian"},
        {"numeric": {"size": "kernel", "mass": "quantile"}, "text_model": "bernoulli"},
    ],
)
def test_every_option_learns_and_reloads_to_identical_posteriors(options, tmp_path):
    X, y = oblique_table()
    model = NetworkEnsemble(n_members=2, text=["note"], **options).fit(with_text(X, y), y)
    model.save(tmp_path / "model.json", include_rows=True)
    loaded = load_classifier(tmp_path / "model.json")
    X, y = oblique_table(100, seed=1)
    X = with_text(X, y)
    assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert loaded.score(X, y) > 0.85
    assert [n.arcs for n in loaded.networks_] == [n.arcs for n in model.networks_]


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("draws", 0, "parents", 1), [99]),
        (("draws", 0, "class_parents"), [-2]),
        (("draws", 0, "columns", 0), 99),
        (("draws", 0, "cuts", 0), [0]),
        (("rows", "count"), 10**9),
        (("rows", "codes", "zlib"), "AAAA"),
        (("rows", "codes", "type"), "object"),
        (("members", 0, "covariances"), packed(-np.ones(6), "float64")),
        (("members", 0, "kind"), "forest"),
        (("members", 3, "unit", 0), 0),
        (("shares",), 0),
        (("doubt",), 1),
        (("weights",), [1]),
    ],
)
def test_a_damaged_file_is_refused_for_what_is_wrong(model, tmp_path, path, value):
    model.save(tmp_path / "model.json", include_rows=True)
    document = json.loads((tmp_path / "model.json").read_text())
    entry = document["classifier"]["learned"]
    for key in path[:-1]:
        entry = entry[key]
    entry[path[-1]] = value
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(BnlabError, match="the ensemble's entry"):
        load_classifier(tmp_path / "model.json")


AWKWARD = {
    "one row": ({"a": [1.0], "b": ["x"]}, ["p"]),
    "a row a class": ({"a": [1.0, 2.0], "b": ["x", "y"]}, ["p", "q"]),
    "constants": ({"a": [1.0] * 4, "b": ["x"] * 4}, list("pppq")),
    "blank columns": ({"a": [np.nan] * 4, "b": [None] * 4}, list("pppq")),
    "huge numbers": ({"a": [-1e100, -1e99, 1e99, 1e100] * 3}, list("ppqq") * 3),
    "tiny numbers": ({"a": [1e-300, 2e-300, 8e-300, 9e-300] * 3}, list("ppqq") * 3),
    "many states": ({"a": [f"s{i % 300}" for i in range(900)]}, list("pqq") * 300),
    "an idle class": ({"a": [1.0, 2, 8, 9] * 3}, pd.Categorical(list("ppqq") * 3, list("qrp"))),
}


@pytest.mark.filterwarnings("ignore::bnlab.errors.BnlabWarning")
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_tables(name, tmp_path):
    columns, y = AWKWARD[name]
    X = pd.DataFrame(columns)
    NetworkEnsemble(n_members=4).fit(X, y).save(tmp_path / "model.json", include_rows=True)
    model = load_classifier(tmp_path / "model.json")
    assert model.predict_proba(X).sum(axis=1) == pytest.approx(1)
    assert model.score(X, y) >= (0.5 if len(X) < 5 else 1)
    assert model.explain(X.iloc[0]).prediction == model.predict(X)[0]


@pytest.mark.parametrize(
    "option", [{"n_members": 1}, {"smoothing": abs}, {"random_state": -1}, {"numeric": "best"}]
)
def test_bad_options_are_named(option):
    with pytest.raises(BnlabError, match=next(iter(option))):
        NetworkEnsemble(**option).fit(*oblique_table())


@pytest.mark.filterwarnings("ignore::bnlab.errors.BnlabWarning")
@pytest.mark.parametrize("weight", [1 / 240, 1e3, 1e100])
def test_weights_of_any_scale_and_an_exact_relation(weight, model):
    (X, y), (new, truth) = oblique_table(), oblique_table(seed=1)
    X, new = (table.assign(twin=1.8 * table["size"] + 32) for table in (X, new))
    scaled = NetworkEnsemble(n_members=4).fit(X, y, np.full(len(y), weight))
    assert scaled.score(new, truth) > model.score(new, truth) - 0.04


def test_importances_tell_signal_from_noise(model):
    importance = dict(zip(model.feature_names_in_, model.feature_importances_, strict=True))
    assert min(importance["word"], importance["mass"]) > 3 * importance["noise"]


def test_equal_rows_get_the_answers_that_they_get_alone():
    X, y = oblique_table()
    X = X[["word", "flag"]]
    model = NetworkEnsemble(n_members=2).fit(X, y)
    alone = [model.predict_proba(X.iloc[[row]])[0] for row in range(8)]
    assert model.predict_proba(X)[:8] == pytest.approx(np.array(alone))


def test_hidden_subclasses_follow_one_of_two_sums():
    rng = np.random.default_rng(0)
    states = rng.integers(0, 2, (700, 14))
    y = np.abs(states.sum(axis=1) - 7) >= 2
    model = NetworkEnsemble(n_members=2).fit(states[:500].astype(str), y[:500])
    assert model.weights_.idxmax() == "naive Bayes, with hidden subclasses"
    assert model.score(states[500:].astype(str), y[500:]) > 0.9
