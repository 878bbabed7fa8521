"""A user's classifier and discretiser go wherever bnlab's do."""

import pickle
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import mutual_info_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import bnlab
from bnlab import KDB, TAN, BnlabError, BnlabWarning, Chunks, NaiveBayes, Network, registry
from bnlab.classifiers.discretiser import Discretiser
from bnlab.classifiers.graph_classifier import GraphClassifier
from tests.classifiers.tables import dependent_table, mixed_table


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    for kind in "classifier", "discretiser", "node", "smoothing":
        registry.names(kind)
    monkeypatch.setattr(registry, "_entries", dict(registry._entries))


class Chain(GraphClassifier):
    skipped: tuple = ()
    smoothing = 2

    def graphs(self, training):
        names = [name for name in training.linkable if name not in self.skipped]
        self.order_ = np.array(names)
        return [training.augmented({b: [a] for a, b in pairwise(names)})]


def test_a_registered_classifier_has_every_option_and_is_saved_whole(tmp_path):
    bnlab.register("chain")(Chain)
    X, y = mixed_table(200)
    model = clone(Chain(skipped=("d",), bins=3, numeric="quantile")).fit(X, y)
    assert repr(bnlab.make_classifier("chain:smoothing=2,bins=4")) == "Chain(bins=4)"
    assert model.get_params().keys() == {*KDB().get_params(), "skipped"} - {"k"}
    assert model.network_.dag.parents("u") == ("label", "c")
    frame = X.assign(label=y)
    streamed = clone(model).fit(Chunks(lambda: (frame[:50], frame[50:])), "label")
    model.save(tmp_path / "chain.json")
    loaded = bnlab.load_classifier(tmp_path / "chain.json")
    for other in streamed, loaded, pickle.loads(pickle.dumps(model)):
        np.testing.assert_allclose(other.predict_proba(X), model.predict_proba(X))
    assert loaded.get_params() == model.get_params()
    np.testing.assert_array_equal(loaded.order_, model.order_)

    del registry._entries["classifier", "chain"]
    with pytest.raises(BnlabError, match=r"Cannot open.*'chain'.*--plugin"):
        bnlab.load_classifier(tmp_path / "chain.json")


def test_a_subclass_is_not_saved_as_its_parent(tmp_path):
    class Tempered(NaiveBayes):
        def predict_proba(self, X):
            return np.full((len(X), 3), 1 / 3)

    model = Tempered().fit(*dependent_table(30))
    with pytest.raises(BnlabError, match="Tempered has no registered name"):
        model.save(tmp_path / "model.json")
    bnlab.register("tempered")(Tempered)
    model.save(tmp_path / "model.json")
    assert type(bnlab.load_classifier(tmp_path / "model.json")) is Tempered
    model.helper_ = object()
    with pytest.raises(BnlabError, match="holds a object"):
        model.save(tmp_path / "model.json")


def test_options_that_a_constructor_hands_on_are_saved(tmp_path):
    @bnlab.register("handing-on")
    class HandingOn(TAN):
        def __init__(self, **options):
            super().__init__(**options)

    X, y = mixed_table(60)
    HandingOn(costs="p:q=0,r:q=0", numeric=lambda v, c: [0]).fit(X, y).save(tmp_path / "m.json")
    assert set(bnlab.load_classifier(tmp_path / "m.json").predict(X)) == {"q"}


def test_a_network_that_is_not_the_classifier_says_so(tmp_path):
    bnlab.WeightedNaiveBayes().fit(*dependent_table(30)).save(tmp_path / "model.json")
    with pytest.warns(BnlabWarning, match="not the classifier"):
        Network.load(tmp_path / "model.json")


def test_the_released_way_to_subclass_still_works():
    class Shallow(KDB):
        def __init__(self, depth=1):
            super().__init__(depth, smoothing=1)
            self.depth = depth

        def _graphs(self, training):
            return super()._graphs(training)

    X, y = dependent_table(100)
    expected = KDB(1, smoothing=1).fit(X, y).predict_proba(X)
    np.testing.assert_array_equal(clone(Shallow()).fit(X, y).predict_proba(X), expected)


@pytest.mark.parametrize(
    ("graphs", "message"),
    [
        (None, "must return a list"),
        ([{"a": []}], "must hold the class"),
        ([{"ghost": ["label"]}], "Unknown attribute in a graph: 'ghost'"),
        ([{"a": ["label"]}, {"b": ["label"]}], "all the same attributes"),
    ],
)
def test_wrong_graphs_are_named(graphs, message):
    kind = type("Wrong", (GraphClassifier,), {"graphs": lambda self, training: graphs})
    with pytest.raises(BnlabError, match=message):
        kind().fit(*dependent_table(20))


def test_what_training_tells():
    seen = []

    class Spy(GraphClassifier):
        def graphs(self, training):
            seen.append(training)
            return training.augmented()

    X, y = dependent_table(300)
    Spy().fit(X, y)
    (training,) = seen
    np.testing.assert_array_equal(training.counts("b", "label"), pd.crosstab(X["b"], y))
    assert training.states("c") == ("s0", "s1", "s2")
    pd.testing.assert_frame_equal(training.rows.astype(str), X.assign(label=y).astype(str))
    assert training.weights.tolist() == [1] * 300
    assert training.class_information()["a"] == pytest.approx(mutual_info_score(X["a"], y))
    assert training.mutual_information("a", "c") == pytest.approx(mutual_info_score(X["a"], X["c"]))
    nats = sum(mutual_info_score(X["a"][y == c], X["b"][y == c]) * np.mean(y == c) for c in "pqr")
    assert training.mutual_information("b", "a", given_class=True) == pytest.approx(nats)
    assert training.conditional_information().loc["b", "a"] == pytest.approx(nats)


def test_cut_points_by_hand_by_function_and_by_name(tmp_path):
    def class_mean(values, classes):
        return [values[classes == "p"].mean()]

    X, y = mixed_table(100)
    repeats = np.arange(100) % 3
    model = TAN(numeric={"u": [2, 0], "v": class_mean}).fit(X, y, repeats)
    assert model.variables_["u"].cuts == (0, 2)
    mean = np.average(X["v"], weights=repeats * (y == "p"))
    assert model.variables_["v"].cuts == pytest.approx((mean,))
    model.save(tmp_path / "model.json")
    loaded = bnlab.load_classifier(tmp_path / "model.json")
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    with pytest.raises(BnlabError, match="fitted with class_mean"):
        loaded.fit(X, y)

    bnlab.register("class-mean", "discretiser")(class_mean)
    named = bnlab.make_classifier("tan:numeric=class-mean").fit(X, y, repeats)
    assert named.variables_["v"] == model.variables_["v"]
    with pytest.warns(BnlabWarning, match="no parameter weights"):
        named.fit(X, y, repeats + 0.3)
    with pytest.raises(BnlabError, match="cut points of 'u' must be numbers"):
        TAN(numeric=lambda values, classes: None).fit(X, y)


def test_kinds_of_node_by_column_and_options_for_columns_that_are_not_read():
    X, y = mixed_table(200)
    X, y = X.assign(c=X["c"] == "s0", d=X["d"] == "s0")[["d", "c", "u"]], y == "p"
    model = TAN(kinds={"c": "noisy-or", "u": "kernel"}).fit(X, y)
    forms = {name: node.family.form for name, node in model.network_.distributions.items()}
    assert forms == {"label": "table", "d": "table", "c": "noisy-or", "u": "kernel"}
    assert model.network_.dag.parents("c") == ("label", "d")
    assert not bnlab.MajorityClass(numeric={"u": [1]}, kinds={"c": "noisy-or"}).fit(X, y).variables_


@pytest.mark.parametrize("options", [{"hidden": 2}, {"parameters": "conditional"}])
def test_options_that_need_rows_work_in_batches_or_refuse(options):
    X, y = dependent_table(80)
    model, whole = NaiveBayes(**options), NaiveBayes(**options).fit(X, y)
    model.partial_fit(X[:30], y[:30]).partial_fit(X[30:], y[30:])
    np.testing.assert_allclose(model.predict_proba(X), whole.predict_proba(X))
    with pytest.raises(BnlabError, match="earlier ones are gone"):
        whole.partial_fit(X, y)
    with pytest.raises(BnlabError, match="rule of its own"):
        bnlab.WeightedNaiveBayes(**options).fit(X, y)


def test_the_discretiser_alone_cuts_as_the_classifiers_do():
    X, y = mixed_table(200)
    X = X.drop(columns="note")
    cut = Discretiser().fit_transform(X, y)
    edges = [-np.inf, *TAN().fit(X, y).variables_["u"].cuts, np.inf]
    assert cut["u"].cat.codes.tolist() == pd.cut(X["u"], edges).cat.codes.tolist()
    assert cut["a"].equals(X["a"])
    piped = make_pipeline(Discretiser(), TAN(smoothing=1)).fit(X, y)
    np.testing.assert_allclose(piped.predict_proba(X), TAN(smoothing=1).fit(X, y).predict_proba(X))
    for method in "mdl", "quantile":
        given = TAN(numeric=Discretiser(method, bins=3)).fit(X, y)
        assert given.variables_ == TAN(numeric=method, bins=3).fit(X, y).variables_
    binned = Discretiser([1.5]).fit_transform(np.array([[1.0], [np.nan], [2]]))
    np.testing.assert_array_equal(binned, [[0], [np.nan], [1]])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", [Discretiser(), Discretiser("quantile")])
def test_estimator_checks(estimator):
    results = check_estimator(estimator, on_fail=None)
    assert len(results) > 40
    assert not {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}


def test_counting_a_gaussian_is_refused_with_the_way_to_intervals():
    class Counting(bnlab.GraphClassifier):
        def graphs(self, training):
            training.counts("petal_width", training.target)

    with pytest.raises(bnlab.BnlabError, match=r"is a gaussian node.* numeric='mdl'"):
        Counting(numeric="gaussian").fit(bnlab.load_dataset("iris"), "species")
