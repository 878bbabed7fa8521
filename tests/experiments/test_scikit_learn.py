import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import CategoricalNB, GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

import bnlab
from bnlab.errors import BnlabError, BnlabWarning


@pytest.fixture(scope="module")
def untidy():
    """Every kind of column, with missing values and a lone state. The words give the class."""
    random = np.random.default_rng(0)
    spam = np.arange(60) % 2 == 0
    frame = pd.DataFrame(
        {
            "size": np.where(np.arange(60) % 7 == 0, np.nan, random.normal(-4 * spam)),
            "count": pd.array([None, *range(59)], dtype="Int64"),
            "colour": ["rare", None, *np.where(spam, "red", "blue")[2:]],
            "flag": spam,
            "body": np.where(spam, "cheap pills", "lunch today"),
            "spam": spam,
        }
    )
    frame.attrs["text"] = ["body"]
    return frame


@pytest.mark.parametrize("model", [LogisticRegression(), GaussianNB(), MultinomialNB()])
def test_any_classifier_can_take_any_table(untidy, model):
    assert bnlab.compare(untidy, models=[model], folds=3).summary["accuracy"].item() == 1


def test_categorical_naive_bayes_gets_codes(untidy):
    result = bnlab.compare(untidy.drop(columns="body"), models={"it": CategoricalNB()}, folds=3)
    assert result.summary.loc["it", "accuracy"] > 0.95
    assert result.fitted("it")[-1].n_features_in_ == 4


def test_what_a_model_lacks_is_said_once(untidy):
    models = {"svm": LinearSVC(), "knn": KNeighborsClassifier()}
    with pytest.warns(BnlabWarning) as caught:
        bnlab.compare(untidy.assign(w=2), "spam", models, weights="w", folds=3)
    assert [str(each.message).partition(",")[0] for each in caught] == [
        "svm: It gives no probabilities",
        "knn: It takes no row weights",
    ]


def test_logistic_regression_reproduces_the_reference(shared):
    folds = shared / "data/folds/heart.c.txt"
    result = bnlab.compare(shared / "data/uci/heart.c.arff", models=["logistic"], folds=folds)
    peers = pd.read_csv(shared / "reference/peer_accuracy.csv", index_col=[0, 1])
    expected = peers.loc["heart.c", "logistic"]
    assert result.summary.loc["logistic", expected.index].tolist() == pytest.approx(
        expected, abs=0.01
    )


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("sklearn.datasets.fetch_openml", "Unknown scikit-learn classifier"),
        ("sklearn.linear_model.Ridge", "Unknown scikit-learn classifier"),
        ("sklearn.VotingClassifier", "Build it in Python"),
        ("random-forest:trees=3", "Unknown option of RandomForestClassifier"),
        ("random-forest:n_estimators=0", "n_estimators"),
    ],
)
def test_only_classifiers_can_be_named(spec, cause):
    with pytest.raises(BnlabError, match=cause):
        bnlab.compare("iris", models=[spec])
