import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax
from sklearn import metrics
from sklearn.calibration import calibration_curve

import bnlab
from bnlab.errors import BnlabError
from bnlab.experiments.metrics.predictions import Predictions
from bnlab.experiments.metrics.standard import METRICS, find_metric


def scored(truth, answers, weights=None, positive=None):
    """Every metric of these log probabilities, by name."""
    rows, classes = np.arange(len(truth)), np.arange(answers.shape[1])
    weights = np.ones(len(rows)) if weights is None else weights
    said = Predictions(
        pd.DataFrame(index=rows),
        rows,
        classes,
        truth,
        answers.argmax(1),
        answers,
        weights,
        positive,
    )
    return {name: metric.measure(said) for name, metric in METRICS.items()}


@given(seed=st.integers(0, 10_000), classes=st.integers(2, 5), weighted=st.booleans())
def test_every_metric_matches_scikit_learn(seed, classes, weighted):
    random = np.random.default_rng(seed)
    truth = np.append(np.arange(classes), random.integers(classes, size=40))
    votes = random.integers(1, 4, size=(len(truth), classes))  # Few values, so many ties.
    chances = votes / votes.sum(axis=1, keepdims=True)
    weights = random.uniform(0.1, 3, len(truth)) if weighted else np.ones(len(truth))
    ours = scored(truth, np.log(chances), weights)
    guesses, indicators, options = (
        chances.argmax(1),
        np.eye(classes)[truth],
        {"sample_weight": weights},
    )
    expected = {
        "accuracy": metrics.accuracy_score(truth, guesses, **options),
        "kappa": metrics.cohen_kappa_score(truth, guesses, **options),
        "log_loss": metrics.log_loss(truth, chances, **options),
        "brier": classes * metrics.mean_squared_error(indicators, chances, **options),
        "auc": metrics.roc_auc_score(indicators, chances, **options),
        "average_precision": metrics.average_precision_score(indicators, chances, **options),
    }
    by_class = options | {"average": "macro", "zero_division": 0}
    expected |= {
        "precision": metrics.precision_score(truth, guesses, **by_class),
        "recall": metrics.recall_score(truth, guesses, **by_class),
        "f1": metrics.f1_score(truth, guesses, **by_class),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, guesses, **options),
        "mcc": metrics.matthews_corrcoef(truth, guesses, **options),
        "rmse": metrics.mean_squared_error(indicators, chances, **options) ** 0.5,
    }
    for name, value in expected.items():
        assert ours[name] == pytest.approx(value, abs=1e-12), name
    one_class = scored(truth, np.log(chances), weights, positive=1)
    assert one_class["average_precision"] == pytest.approx(
        metrics.average_precision_score(truth == 1, chances[:, 1], **options)
    )
    scores = metrics.precision_recall_fscore_support(truth, guesses, zero_division=0, **options)
    ours = [one_class[name] for name in ("precision", "recall", "f1")]
    assert ours == pytest.approx([each[1] for each in scores[:3]])


def test_calibration_error_weighs_scikit_learns_curve():
    random = np.random.default_rng(0)
    chances = random.random(500)
    truth = (random.random(500) < chances**2).astype(int)
    observed, said = calibration_curve(truth, chances, n_bins=10)
    expected = np.average(abs(observed - said), weights=np.histogram(chances, 10, (0, 1))[0])
    ours = scored(truth, np.log(np.column_stack([1 - chances, chances])), positive=1)
    assert ours["calibration_error"] == pytest.approx(expected)


def test_a_certain_mistake_costs_the_floor_and_certainties_tie():
    answers = np.array([[0, -np.inf], [0, -np.inf]])
    scores = scored(np.array([0, 1]), answers, np.ones(2))
    assert scores["log_loss"] == pytest.approx(-np.log(1e-6) / 2)
    assert (scores["brier"], scores["auc"]) == (1, 0.5)


def test_rows_whose_probabilities_round_to_one_are_still_ranked():
    log_odds = np.array([800.0, 900, 1000, 1100])
    answers = log_softmax(np.column_stack([np.zeros(4), log_odds]), axis=1)
    scores = scored(np.array([0, 0, 1, 1]), answers, np.ones(4), positive=1)
    assert (np.exp(answers[:, 1]) == 1).all()
    assert scores["auc"] == scores["average_precision"] == 1


def test_ranking_one_class_alone_is_undefined():
    scores = scored(np.array([0, 0]), np.log([[0.6, 0.4], [0.7, 0.3]]), np.ones(2))
    assert np.isnan([scores["auc"], scores["average_precision"], scores["kappa"]]).all()


def test_metric_names_forgive_case_and_hyphens():
    assert [find_metric("Log-Loss").name, find_metric("AUC").name] == ["log_loss", "auc"]
    with pytest.raises(BnlabError, match="Did you mean 'brier'"):
        find_metric("briar")


def sure_of_truth(y_true, probabilities):
    return probabilities[np.arange(len(y_true)), (y_true == "malignant").astype(int)].mean()


@pytest.mark.parametrize(
    ("metric", "twin", "sign"),
    [
        (metrics.accuracy_score, "accuracy", 1),
        (metrics.roc_auc_score, "auc", 1),
        (metrics.average_precision_score, "average_precision", 1),
        (metrics.get_scorer("roc_auc"), "auc", 1),
        (metrics.make_scorer(metrics.cohen_kappa_score, greater_is_better=False), "kappa", -1),
        ("sklearn.f1", "f1", 1),
        (metrics.f1_score, "f1", 1),
        (lambda model, X, y: (model.predict(X) == y).mean(), "accuracy", 1),
    ],
)
def test_a_function_or_a_scorer_is_a_metric(metric, twin, sign):
    table = bnlab.load_dataset("breast-cancer").iloc[:, [0, 1, -1]]
    result = bnlab.compare(table, models=["nb", "oner"], folds=3, metric=metric)
    for scores in (result.summary, result.fold_scores):
        np.testing.assert_allclose(scores[result.metric], sign * scores[twin])
    assert result.metric in result.to_json()


def test_a_loss_is_known_by_its_name_and_a_mistake_is_found_before_the_work():
    options = {"models": ["majority", "nb"], "folds": 3}
    assert bnlab.compare("iris", metric=metrics.zero_one_loss, **options).best == "nb"
    assert bnlab.compare("breast-cancer", metric=sure_of_truth, **options).best == "nb"
    with pytest.raises(BnlabError, match=r"The metric f1_score failed on this table.*multiclass"):
        bnlab.compare("iris", metric=metrics.f1_score, progress=pytest.fail, **options)
