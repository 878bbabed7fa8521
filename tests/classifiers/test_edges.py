"""Labels, weights, batches and classes at their edges."""

import datetime
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import GridSearchCV

import bnlab
from bnlab import TAN, BnlabError, BnlabWarning, Chunks, NaiveBayes, Network, make_classifier
from bnlab.classifiers import graph_classifier
from bnlab.data.table import Table
from tests.classifiers.tables import mixed_table


@pytest.fixture
def iris():
    frame = bnlab.load_dataset("iris")
    return frame.iloc[:, :4], frame["species"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["tan", "kdb", "skdb", "aode"])
def test_weights_that_total_one_are_shares(name, iris):
    model = make_classifier(name).fit(*iris, sample_weight=np.full(150, 1 / 150))
    assert model.score(*iris) == make_classifier(name).fit(*iris).score(*iris) > 0.93


def test_shares_in_boosting_streams_and_networks(iris):
    X, y = iris
    assert AdaBoostClassifier(TAN(), n_estimators=5).fit(X, y).score(X, y) > 0.94
    frame = X.assign(species=y, share=1 / 150)
    streamed = TAN().fit(Chunks(lambda: (frame[:70], frame[70:])), "species", "share")
    np.testing.assert_allclose(streamed.predict_proba(X), TAN().fit(X, y).predict_proba(X))
    network = Network.fit({"species": []}, frame[:60], smoothing=1, sample_weight=[1 / 60] * 60)
    assert network.query("species").tolist() == pytest.approx([51 / 63, 11 / 63, 1 / 63])


def test_a_fit_that_learned_nothing_says_so(iris):
    with pytest.warns(BnlabWarning) as caught:
        model = TAN().fit(*iris, sample_weight=np.full(150, 0.01))
    assert ["count as 1.5" in str(w.message) for w in caught] == [True, False]
    assert "learned nothing" in str(caught[1].message)
    assert model.unused_attributes_ == tuple(iris[0])


def test_unused_attributes_are_said(iris):
    X, y = iris
    model = TAN().fit(X.assign(noise=np.arange(150) % 7, empty=np.nan), y)
    assert model.unused_attributes_ == ("noise", "empty")
    assert "Unused, since they cannot change an answer: 'noise', 'empty'" in str(model.summary())
    assert "noise is unused" in str(model.explain({"noise": 3}))


LABELS = [
    pd.interval_range(0, 1.5, 3),
    pd.date_range("2020-01-01", periods=3),
    pd.date_range("2020-01-01", periods=3, tz="Europe/Oslo"),
    pd.period_range("2020-01", periods=3, freq="M"),
    pd.to_timedelta([1, 2, 3], "h"),
    [datetime.date(2020, 1, day) for day in (3, 1, 2)],
    [(1, "a"), (1, "b"), (2, "a")],
    [True, False, True],
    [True, 2, "2"],
    [b"a", Decimal("1.5"), "x"],
]


@pytest.mark.parametrize("labels", LABELS, ids=lambda labels: repr(labels[0]))
@pytest.mark.parametrize("container", [pd.Series, list, lambda y: pd.Series(y, dtype="category")])
def test_labels_come_back_as_they_went_in(labels, container, tmp_path):
    X, y = pd.DataFrame({"x": list("abc") * 4}), list(labels) * 4
    NaiveBayes().fit(X, container(y)).save(tmp_path / "model.json")
    model = bnlab.load_classifier(tmp_path / "model.json")
    predicted = pd.Series(model.predict(X)).tolist()
    assert predicted == y
    assert list(map(type, predicted)) == list(map(type, y))
    assert model.score(X, container(y)) == 1
    assert model.explain({"x": "b"}).prediction == y[1]
    assert str(y[1]) in str(model.summary())


def test_a_series_with_other_row_labels_goes_by_position(iris):
    X, y = iris
    with warnings.catch_warnings(action="error"):
        assert TAN().fit(X, y.set_axis(range(1000, 1150))).score(X, y) > 0.93
        drawn = np.random.default_rng(0).integers(150, size=150)
        assert TAN().fit(X.iloc[drawn], y[drawn].reset_index(drop=True)).score(X, y) > 0.9


def test_the_rows_own_labels_in_another_order_are_refused(iris):
    X, y = iris
    order, weights = np.random.default_rng(0).permutation(150), pd.Series(np.ones(150))
    rows, classes = X.iloc[order].reset_index(drop=True), y.iloc[order]
    model = NaiveBayes().fit(X, y)
    for call in model.fit, model.partial_fit, model.score, bnlab.Discretiser().fit:
        with pytest.raises(BnlabError, match=r"classes .* \.loc\[X.index\].* \.to_numpy\(\)"):
            call(rows, classes)
        with pytest.raises(BnlabError, match=r"weights have the rows' labels in another order"):
            call(X, y, sample_weight=weights[::-1])
    assert model.score(rows, classes.to_numpy()) == model.score(X, classes.loc[X.index]) == 0.96


@pytest.mark.filterwarnings("error")
def test_a_column_with_no_value_yet_has_no_kind_yet():
    X = pd.DataFrame({"x": [None, 1, 5, 2, 7, 3, 6], "w": [None, *"abababab"[:6]]})
    y, model = list("ppqpqpq"), NaiveBayes()
    for x, w, label in zip([None, 1, 5, 2, 7, 3, 6], [np.nan, *"ababab"], y, strict=True):
        model.partial_fit(pd.DataFrame({"x": [x], "w": [w]}), [label])
    assert model.explain({"x": 3.5}).posterior["p"] == pytest.approx(0.902, abs=1e-3)
    np.testing.assert_allclose(model.predict_proba(X), NaiveBayes().fit(X, y).predict_proba(X))


@pytest.mark.parametrize("missing", ["skip", "category"])
def test_counts_alone_take_in_first_values_and_first_holes(missing, tmp_path):
    X, y = mixed_table(80, holes=0)
    X.loc[:29, ["a", "v"]] = None
    X.loc[50:60, ["b", "u"]] = None
    NaiveBayes(missing=missing).fit(X[:30], y[:30]).save(tmp_path / "model.json")
    with warnings.catch_warnings(action="error"):
        model = bnlab.load_classifier(tmp_path / "model.json").partial_fit(X[30:], y[30:])
    expected = NaiveBayes(missing=missing).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X))


def test_batches_past_the_limit_say_what_stays(iris, monkeypatch):
    X, y = (part.sample(frac=1, random_state=0) for part in iris)
    monkeypatch.setattr(graph_classifier, "MAX_HELD_CELLS", 400)
    model = TAN().partial_fit(X[:50], y[:50]).partial_fit(X[50:100], y[50:100])
    assert model.variables_ == TAN().fit(X[:100], y[:100]).variables_
    with pytest.warns(BnlabWarning, match="cut points of 'sepal_length'.* could not be renewed"):
        model.partial_fit(X[100:], y[100:])
    assert model.network_.distributions["species"].statistic.observed.sum() == 150


def test_a_declared_class_that_no_row_has(iris):
    X, y = (part[50:] for part in iris)
    with pytest.warns(BnlabWarning, match="'setosa'.*unseen_classes='drop'"):
        assert len(TAN().fit(X, y).classes_) == 3
    search = GridSearchCV(TAN(unseen_classes="drop"), {"smoothing": [1]}, scoring="neg_log_loss")
    assert search.fit(X, y).best_score_ > -0.5


def test_a_failed_fit_loses_nothing(iris):
    model = TAN().fit(*iris)
    before = model.predict_proba(iris[0])
    with pytest.raises(BnlabError, match="Unknown column"):
        model.set_params(root="nothing").fit(*iris)
    np.testing.assert_array_equal(model.predict_proba(iris[0]), before)
    assert model.arc_strengths_


def test_rows_taken_from_an_understood_table_fit_as_those_of_the_frame():
    X, y = mixed_table(60)
    X["id"], rows = [f"r{i // 20}" for i in range(60)], np.arange(25)
    ours, theirs = TAN().fit(Table.of(X).take(rows), y[rows]), TAN().fit(X[:25], y[:25])
    assert ours.variables_ == theirs.variables_
    with pytest.warns(BnlabWarning, match="'r2'"):
        np.testing.assert_array_equal(ours.predict_proba(Table.of(X)), theirs.predict_proba(X))


def test_polars_frames(iris):
    polars = pytest.importorskip("polars")
    X, y = iris
    frame = polars.from_pandas(X.assign(species=y))
    model = TAN().fit(frame.drop("species"), frame["species"])
    np.testing.assert_allclose(model.predict_proba(frame), TAN().fit(X, y).predict_proba(X))
    assert model.target_ == "species"
    assert Network.fit({"petal_width": ["species"]}, frame).states("species")[0] == "setosa"
