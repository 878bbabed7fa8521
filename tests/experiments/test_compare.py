import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_predict

import bnlab
from bnlab.errors import BnlabError, BnlabWarning

CONTROL = "nb:numeric=mdl,smoothing=auto"


@pytest.fixture(scope="module")
def parity():
    """The class is the parity of two columns, which only an arc between them can express."""
    random = np.random.default_rng(0)
    a, b = random.integers(2, size=(2, 200))
    columns = {"a": a, "b": b, "noise": random.integers(3, size=200), "odd": a ^ b}
    return pd.DataFrame(columns).astype(str).astype("category")


@pytest.mark.parametrize("model", [bnlab.NaiveBayes(), bnlab.TAN()])
def test_predictions_are_those_of_scikit_learns_cross_validation(model):
    iris = bnlab.load_dataset("iris")
    result = bnlab.compare(iris, models={"it": model}, folds=4, repeats=2)
    X, y = iris.iloc[:, :-1], iris.iloc[:, -1].astype(str)
    losses = []
    for repeat, folds in enumerate(result.task.folds):
        expected = cross_val_predict(model, X, y, cv=PredefinedSplit(folds), method="predict_proba")
        np.testing.assert_allclose(result.probabilities("it", repeat=repeat), expected, atol=1e-12)
        losses.append(metrics.log_loss(y, expected))
    assert result.summary.loc["it", "log_loss"] == pytest.approx(np.mean(losses), abs=1e-6)
    last = folds == 3
    right = np.unique(y)[expected.argmax(axis=1)] == y
    assert result.fold_scores.loc[("it", 1, 3), "accuracy"] == pytest.approx(right[last].mean())
    assert result.confusion("it").sum(axis=1).tolist() == [50, 50, 50]
    assert not hasattr(model, "classes_")


def test_the_default_verdict_credits_the_graph_where_the_graph_matters(parity):
    result = bnlab.compare(parity, folds=5)
    assert list(result.summary.index) == ["majority", "oner", "nb", CONTROL, "tan", "kdb", "aode"]
    assert (result.best, result.tests["tan"].outcome) == ("tan", "better")
    assert result.tests[CONTROL].outcome == "unclear"
    graph = result.graph_effects["tan"]
    assert (graph.against, graph.outcome) == (CONTROL, "better")
    total = graph.difference + result.tests[CONTROL].difference
    assert total == pytest.approx(result.tests["tan"].difference)
    assert result.verdict.startswith("Use tree-augmented naive Bayes (tan): it is right on 100.0%")
    assert "the graph makes a clear difference, and the options do not" in result.verdict
    assert (result.verdict.count(". "), "(p " in result.verdict, "(p " in result.details) == (
        2,
        0,
        1,
    )
    assert result.evaluations["tan"].arc_frequencies["a", "b"] == 1
    assert ("a", "b") in result.fitted("tan").network_.dag.arcs


def test_the_verdict_credits_the_options_where_they_matter():
    x = np.random.default_rng(0).uniform(0, 4, 400)
    frame = pd.DataFrame({"x": x, "stripe": x.astype(int) % 2 == 1})
    result = bnlab.compare(frame, models=["nb", CONTROL, "tan"], folds=5, metric="brier")
    assert result.tests[CONTROL].outcome == "better"
    assert result.verdict.startswith("Use naive Bayes with binned numbers")
    assert "the options make a clear difference, and the graph does not" in result.verdict
    assert result.verdict.endswith("its arcs then change nothing.")
    without = bnlab.compare(frame, models=["nb", "tan"], folds=5, metric="brier")
    assert (
        without.verdict.partition("options alone")[2]
        == result.verdict.partition("options alone")[2]
    )


def test_the_verdict_needs_no_control_where_the_options_are_the_same(parity):
    # With no numeric column, how numbers are treated is no difference.
    verdict = bnlab.compare(parity, models=["nb", "tan:smoothing=1"], folds=3).verdict
    assert "Only the graph sets tree-augmented naive Bayes with add-one smoothing apart" in verdict


def test_a_lead_that_could_be_noise_does_not_unseat_the_simpler_model():
    result = bnlab.compare("iris", models={"plain": "oner", "rich": "nb"}, baseline="plain")
    assert (result.best, result.tests["rich"].outcome) == ("rich", "unclear")
    assert result.verdict.startswith("Use plain, the simpler: rich is right on")


def test_two_rows_gained_in_two_folds_could_be_noise():
    rows = [("u", "yes")] * 4 + [("v", "no")] + [("u", "no")] * 2
    table = pd.DataFrame(rows * 2, columns=["x", "y"])
    result = bnlab.compare(table, models=["majority", "nb:smoothing=0"], folds=np.arange(14) // 7)
    test = result.tests["nb:smoothing=0"]
    assert (test.difference, test.outcome) == (pytest.approx(1 / 7), "unclear")


def test_a_default_model_that_does_not_suit_the_table_is_left_out(parity, monkeypatch):
    wide = pd.DataFrame(np.random.default_rng(0).random((20, 102)) < 0.5).rename(columns=str)
    with pytest.warns(BnlabWarning, match="'aode', which is slow past 100"):
        assert list(bnlab.compare(wide, folds=2).summary.index)[-1] == "kdb"
    monkeypatch.setattr("bnlab.classifiers.models.aode.MAX_ATTRIBUTES", 2)
    with pytest.warns(BnlabWarning, match="Left out the model 'aode': AODE keeps"):
        assert list(bnlab.compare(parity, folds=2).summary.index)[-1] == "kdb"
    with pytest.raises(BnlabError, match="AODE keeps"):
        bnlab.compare(parity, models=["nb", "aode"], folds=2)


def test_fractional_classes_suit_other_libraries_too(parity):
    table = parity.assign(odd=np.where(parity["a"] == "1", 10.0, 3.5))
    assert bnlab.compare(table, models="logistic", folds=2).summary["accuracy"].item() == 1


def test_the_baseline_is_naive_bayes_or_else_the_first(parity):
    def baseline(models, **options):
        return bnlab.compare(parity, models=models, folds=2, **options).baseline

    assert baseline(["tan", "nb"]) == "nb"
    assert baseline(["tan", "oner"]) == "tan"
    assert baseline(["nb", "oner"], baseline="oner") == "oner"
    assert baseline([bnlab.TAN(), bnlab.NaiveBayes()]) == "NaiveBayes"


def test_weights_equal_repeated_rows(parity):
    copies = np.random.default_rng(1).integers(4, size=len(parity))
    folds = np.arange(len(parity)) % 3
    options = {"target": "odd", "models": ["nb", "tan"]}
    weighted = bnlab.compare(parity.assign(w=copies), weights="w", folds=folds, **options)
    repeated = bnlab.compare(
        parity.loc[parity.index.repeat(copies)], folds=folds.repeat(copies), **options
    )
    pd.testing.assert_frame_equal(weighted.fold_scores, repeated.fold_scores)


def test_a_class_of_one_row_is_tested_and_missed(parity):
    frame = parity.assign(odd=["alone", *parity["odd"][1:]])
    with pytest.warns(BnlabWarning, match="Class 'alone' has fewer rows than the 5 folds"):
        result = bnlab.compare(frame, models=["tan", "logistic"], folds=5)
    assert result.probabilities("logistic").loc[0, "alone"] == 0
    for model in ("tan", "logistic"):
        np.testing.assert_allclose(result.probabilities(model).sum(axis=1), 1)
    assert result.summary.loc["tan", "accuracy"] == 199 / 200


@pytest.mark.parametrize("declared", [["0", "1", "z"], ["-", "0", "1"]])
def test_a_class_that_is_only_declared_keeps_its_own_probability(parity, declared):
    frame = parity.assign(odd=parity["odd"].cat.set_categories(declared))
    result = bnlab.compare(frame, models=["tan", "logistic"], folds=3)
    X, y = frame.iloc[:, :-1], frame["odd"]
    for _, train, test in result.task.splits():
        expected = bnlab.TAN().fit(X.iloc[train], y.iloc[train]).predict_proba(X.iloc[test])
        np.testing.assert_allclose(result.probabilities("tan").iloc[test], expected, atol=1e-12)
    assert result.summary.loc["tan", ["accuracy", "auc"]].tolist() == [1, 1]
    assert list(result.confusion("tan").index) == ["0", "1"]
    assert result.settings["positive"] == parity["odd"].value_counts().idxmin()


def test_given_folds_stay_with_their_rows_when_some_have_no_class(parity):
    frame = parity.assign(odd=parity["odd"].mask(parity.index < 5))
    folds = np.arange(200) % 3
    with pytest.warns(BnlabWarning, match="Left out 5"):
        result = bnlab.compare(frame, models="nb", folds=folds)
    assert result.task.folds.tolist() == [folds[5:].tolist()]


def test_a_search_over_our_models_gets_the_table_as_it_is(parity):
    search = GridSearchCV(bnlab.KDB(), {"k": [0, 1]}, cv=2)
    result = bnlab.compare(parity, models={"tuned": search}, folds=2)
    assert result.summary.loc["tuned", "accuracy"] == 1
    assert result.fitted("tuned").best_params_ == {"k": 1}


def test_learning_curves_end_at_the_score_of_whole_training_sets():
    calls = []
    result = bnlab.compare(
        "iris", models=["nb"], folds=3, learning_curves=True, progress=lambda *at: calls.append(at)
    )
    curve = result.learning_curves.set_index("rows")["log_loss"]
    assert curve[100] == pytest.approx(result.summary.loc["nb", "log_loss"])
    assert curve[10] > curve[100]
    assert calls == [(done, 24) for done in range(1, 25)]


def test_json_is_strict_where_a_number_is_undefined():
    result = bnlab.compare("weather", models=["nb", "sklearn.LinearSVC"], folds=2, metric="auc")
    record = json.loads(result.to_json(), parse_constant=pytest.fail)
    assert record["models"][1]["auc"] is record["models"][1]["p_value"] is None
    assert "It cannot be tested" in record["verdict"]


def test_names_stay_text_in_a_notebook(parity):
    page = bnlab.compare(parity, models={"<script>": "nb"}, folds=2)._repr_html_()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page


def test_the_seed_reaches_models_that_have_none_of_their_own(parity):
    models = ["decision-tree", "decision-tree:random_state=3"]
    result = bnlab.compare(parity, models=models, folds=2, random_state=7)
    assert [clone(each.model).random_state for each in result.evaluations.values()] == [7, 3]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"folds": 1}, "folds must be a whole number, 2 or more"),
        ({"folds": 2.5}, "whole number"),
        ({"folds": 201}, "200 rows cannot make 201 folds"),
        ({"repeats": 0}, "repeats must be a whole number, from 1"),
        ({"random_state": -1}, "seed must be a whole number, from 0"),
        ({"models": []}, "at least one model"),
        ({"models": ["nb", "nb"]}, "twice"),
        ({"models": ["tam"]}, "Did you mean 'tan'"),
        ({"models": ["randomforest"]}, "Did you mean 'random-forest'"),
        ({"models": [bnlab.TAN]}, r"TAN\(\)"),
        ({"models": [3]}, "not a classifier"),
        ({"models": ["tan:root=nowhere"]}, "'tan:root=nowhere' failed on fold 1 of 10.*nowhere"),
        ({"baseline": "bn"}, "Unknown baseline"),
        ({"positive": "2"}, "Unknown positive class"),
        ({"weights": "w"}, "Unknown weights column"),
        ({"target": ["0", "1"]}, "name of a column"),
        ({"learning_curves": [500]}, "from 1 to 180"),
    ],
)
def test_a_wrong_option_is_explained(parity, options, cause):
    with pytest.raises(BnlabError, match=cause):
        bnlab.compare(parity, **options)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"w": 1, "odd": "same"}, "at least two classes"),
        ({"w": 1, "odd": [f"id{row}" for row in range(200)]}, "Every row has a different value"),
        ({"w": [1, 1, -1, *[1] * 197]}, "Row 3 has the weight -1"),
        ({"w": "heavy"}, "Row 1 has the weight heavy"),
    ],
)
def test_an_unfit_table_is_explained(parity, columns, cause):
    with pytest.raises(BnlabError, match=cause):
        bnlab.compare(parity.assign(**columns), "odd", weights="w")
