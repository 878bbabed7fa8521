"""Test tables, groups, time order, leave-one-out and splitters, against scikit-learn's own."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import model_selection as selection
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import bnlab
from bnlab import BnlabError, BnlabWarning


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    bad = random.random(120) < 0.35
    columns = {"x": random.normal(bad), "z": random.normal(0, 1 + bad)}
    return pd.DataFrame(columns | {"y": np.where(bad, "bad", "good")}, np.arange(120)[::-1])


@pytest.mark.parametrize(
    ("folds", "test_name"),
    [
        (selection.RepeatedKFold(n_splits=3, n_repeats=2, random_state=1), "corrected resampled t"),
        (selection.ShuffleSplit(4, test_size=0.2, random_state=1), "corrected resampled t"),
        (selection.ShuffleSplit(1, test_size=0.5, random_state=1), "McNemar"),
        (selection.TimeSeriesSplit(3, gap=2), "corrected paired jackknife of blocks of time"),
    ],
)
def test_any_splitter_scores_as_in_scikit_learn(table, folds, test_name):
    table = table[:36]
    result = bnlab.compare(table, models=["nb", "majority"], folds=folds)
    expected = selection.cross_val_score(
        bnlab.NaiveBayes(), table[["x", "z"]], table["y"], cv=folds
    )
    assert result.fold_scores.loc["nb", "accuracy"].tolist() == pytest.approx(expected)
    assert result.summary.loc["nb", "accuracy"] == pytest.approx(expected.mean())
    assert result.test_name.startswith(test_name)
    assert not result.probabilities("nb").isna().any(axis=None)


def test_leave_one_out_holds_out_a_row_of_each_class(table):
    table = table[:36]
    result = bnlab.compare(table, models=["nb", "majority"], folds=selection.LeaveOneOut())
    splits = [(split.training_rows(36), split.test) for split in result.task.resampling.splits]
    for train, _ in splits:
        assert (table["y"].value_counts() - table["y"].iloc[train].value_counts()).eq(1).all()
    X, y = table[["x", "z"]], table["y"]
    expected = selection.cross_val_predict(bnlab.NaiveBayes(), X, y, cv=splits)
    assert result.predictions("nb").tolist() == expected.tolist()
    assert result.test_name == "corrected paired jackknife of rows"


def test_splitters_by_name(table):
    def brier(folds):
        return bnlab.compare(table[:30], models="nb", folds=folds).summary["brier"].item()

    assert brier("leave-one-out") == pytest.approx(brier(np.arange(30)))
    assert brier("sklearn.KFold:n_splits=3") == brier(np.arange(30) // 10)
    assert brier(list(selection.KFold(3).split(table[:30]))) == brier(np.arange(30) // 10)
    assert brier("sklearn.ShuffleSplit:n_splits=2") == brier("sklearn.ShuffleSplit:n_splits=2")


def test_a_test_table_scores_as_one_fit_does(table):
    table = table.assign(kind=["p", "q"] * 59 + ["new", "p"])
    train, test = table[:70], table[70:].iloc[:, ::-1].assign(extra=1)
    with pytest.warns(BnlabWarning, match="'new'"):
        result = bnlab.compare(train, "y", ["nb", "majority"], test=test)
        model = bnlab.NaiveBayes().fit(train, "y")
        np.testing.assert_allclose(result.probabilities("nb"), model.predict_proba(test))
    assert result.predictions("nb").index.equals(test.index)
    ours, theirs = (result.predictions(name) == test["y"] for name in ("nb", "majority"))
    expected = stats.binomtest((ours & ~theirs).sum(), (ours != theirs).sum())
    assert result.tests["majority"].p_value == pytest.approx(expected.pvalue)
    assert "McNemar" in result.details
    by_f1 = bnlab.compare(train[["x", "y"]], "y", ["nb", "majority"], test=test, metric="f1")
    assert (by_f1.test_name, by_f1.best) == ("paired jackknife of rows", "nb")


def test_a_class_that_only_the_test_table_has_is_always_missed(table, tmp_path):
    with pytest.warns(BnlabWarning, match="'odd', which no model"):
        result = bnlab.compare(
            table, models="nb", test=table[:5].assign(y="odd"), costs="odd:bad=2"
        )
    assert result.summary["accuracy"].item() == 0
    result.report(tmp_path / "a.html")


def test_groups_stop_a_model_from_knowing_its_test_rows():
    random = np.random.default_rng(0)
    people = pd.DataFrame({"height": random.random(60), "y": random.choice(["a", "b"], 60)})
    visits = people.loc[people.index.repeat(4)].reset_index(names="person")
    options = {"models": "decision-tree", "folds": 4}
    leaky = bnlab.compare(visits.drop(columns="person"), **options)
    grouped = bnlab.compare(visits, groups="person", **options)
    assert grouped.summary["accuracy"].item() < 0.7 < 0.95 < leaky.summary["accuracy"].item()
    assert list(grouped.task.X) == ["height"]
    apart = bnlab.compare(visits[["height", "y"]], groups=visits["person"], **options)
    assert (apart.task.folds == grouped.task.folds).all()


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%j", None])
def test_training_rows_come_strictly_before_their_test_rows(table, form):
    days = pd.Series(np.random.default_rng(0).choice(pd.date_range("2024-01-01", periods=50), 120))
    written = days if form is None else days.dt.strftime(form)
    task = bnlab.compare(table.assign(day=written.array), "y", "nb", time="day", folds=4).task
    for _, train, test in task.splits():
        assert set(train) == set(np.flatnonzero(days < days[test].min()))
    assert (task.n_folds, list(task.X)) == (4, ["x", "z"])


def test_costs_make_every_model_with_probabilities_decide_by_them(table):
    models = {"nb": "nb", "logistic": LogisticRegression(), "svm": LinearSVC()}
    with pytest.warns(BnlabWarning, match="svm: It gives no probabilities"):
        result = bnlab.compare(table, models=models, folds=3, costs={"bad": {"good": 5}})
    for name in models:
        flagged, bad = result.probabilities(name)["bad"] > 1 / 6, table["y"] == "bad"
        assert (result.predictions(name) == "bad").tolist() == flagged.tolist()
        expected = (5 * (bad & ~flagged) + (~bad & flagged)).mean()
        assert result.summary.cost[name] == pytest.approx(expected)
    assert (result.metric, result.best) == ("cost", result.summary.cost.idxmin())
    assert result.fitted("nb")._cost_matrix().tolist() == [[0, 5], [1, 0]]
    scores = result.per_class("nb").loc["bad", ["precision", "recall", "f1"]]
    assert scores.tolist() == result.summary.loc["nb", scores.index].tolist()


def test_costs_stay_with_classes_that_are_true_and_false(table):
    flags = table.assign(y=table["y"] == "bad")
    result = bnlab.compare(flags, models="nb", folds=2, costs={True: {False: 3}})
    assert result.fitted("nb")._cost_matrix().tolist() == [[0, 1], [3, 0]]


def test_a_series_of_folds_in_another_order_is_refused(table):
    folds = pd.Series(np.arange(120) // 50, table.index)
    with pytest.raises(bnlab.BnlabError, match="labels in another order"):
        bnlab.compare(table, models="nb", folds=folds.sort_index())
    task = bnlab.compare(table, models="nb", folds=folds).task
    assert task.folds.tolist() == [folds.tolist()]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"costs": {"bda": {"good": 5}}}, "'bda'"),
        ({"costs": {"bad": {"good": np.nan}}}, "'good' for the class 'bad'"),
        ({"test": "iris"}, "x"),
        ({"test": pd.DataFrame({"x": [1], "y": ["bad"]})}, "lacks the column.* 'z'"),
        ({"test": pd.DataFrame(), "folds": 3}, "takes the place of folds"),
        ({"groups": [1] * 120}, "one group"),
        ({"groups": [1, 2] * 60, "folds": 3}, "2 groups cannot make 3 folds"),
        ({"groups": [1, None] * 60}, "60 row.* no value"),
        ({"groups": [1, 2]}, "120 rows, but groups has 2"),
        ({"time": ["01/02/2024", "02/01/2024"] * 60}, "day or the month first"),
        ({"time": ["soon", "late"] * 60}, "not all dates or numbers"),
        ({"time": True, "repeats": 2}, "no groups or repeats"),
        ({"folds": selection.GroupKFold()}, "GroupKFold cannot split.*groups"),
        ({"folds": [([0, 1], [1, 2])]}, "a row on both"),
        ({"folds": "sklearn.GridSearchCV"}, "Unknown scikit-learn splitter"),
    ],
)
def test_a_mistake_is_named_before_any_fit(table, options, cause):
    with pytest.raises(BnlabError, match=cause):
        bnlab.compare(table, models="nb", progress=pytest.fail, **options)
