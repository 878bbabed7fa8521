"""Costs, Shapley values and importances."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.ensemble import VotingClassifier
from sklearn.metrics import mutual_info_score

import bnlab
from bnlab import TAN, BnlabError, BnlabWarning, NaiveBayes, make_classifier, progress, registry
from bnlab.classifiers.costs import cost_matrix
from bnlab.classifiers.explaining import importance
from tests.brute_force import joint_with_evidence
from tests.classifiers.tables import dependent_table, mixed_table

COSTS = {"r": {"p": 5, "q": 3}, "q": {"q": 0.25}}
MATRIX = [[0, 1, 1], [1, 0.25, 1], [5, 3, 0]]


@pytest.mark.filterwarnings("ignore::bnlab.BnlabWarning")
@pytest.mark.parametrize("name", registry.names("classifier"))
def test_every_classifier_decides_by_cost_and_shares_out_its_answer(name, tmp_path):
    X, y = mixed_table(80)
    X, y = X[["a", "u", "note"]], y.astype(pd.CategoricalDtype(["r", "p", "q"]))
    make_classifier(name, costs=COSTS).fit(X, y).save(tmp_path / "model.json", include_rows=True)
    model = bnlab.load_classifier(tmp_path / "model.json")
    expected = model.predict_proba(X) @ MATRIX
    assert model.predict(X).tolist() == np.array(list("pqr"))[expected.argmin(axis=1)].tolist()
    explanation = model.explain(X.iloc[3])
    assert explanation.prediction == model.predict(X)[3]
    assert explanation.expected_costs[list("pqr")].tolist() == pytest.approx(expected[3])
    move = explanation.posterior["q"] - explanation.prior["q"]
    assert explanation.shapley_values("q").sum() == pytest.approx(move)
    importances = model.feature_importances_
    assert importances.min() >= 0
    assert importances.sum() == pytest.approx(0 if name == "majority" else 1)


@pytest.mark.parametrize(
    "costs",
    [
        COSTS,
        MATRIX,
        pd.DataFrame(MATRIX, list("pqr"), list("pqr")).iloc[::-1, [1, 2, 0]],
        "r:p=5, r:q=3,q:q=.25",
        "R:P=5e0+r:q=3+q:q=0.25",
    ],
)
def test_ways_to_give_costs(costs):
    assert cost_matrix(costs, list("pqr")).tolist() == MATRIX


def test_awkward_classes_in_written_costs():
    classes = ["<=50K", "(0, 5]", "12:30"]
    assert cost_matrix("<=50K:12:30=2,12:30:(0, 5]=7", classes)[[0, 2], [2, 1]].tolist() == [2, 7]


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ({"x": {}}, "Unknown class in the costs: 'x'"),
        ({"p": {"x": 2}}, "Unknown class in the costs: 'x'"),
        ({"p": {"q": -1}}, "predicting 'q' for the class 'p' .* got -1"),
        ({"p": {"q": np.nan}}, "predicting 'q' for the class 'p' .* got nan"),
        ({"p": 5}, "true class: {predicted class"),
        ([[0, 1], [1, 0]], "square table"),
        ("p=5", "TRUE:PREDICTED=COST"),
        ("p:q=5,p:q=6", "given twice"),
    ],
)
def test_wrong_costs_are_refused_by_name(costs, message):
    with pytest.raises(BnlabError, match=message):
        TAN(costs=costs).fit(*dependent_table(30))


def test_explain_shows_the_arithmetic_of_costs():
    weather = bnlab.load_dataset("weather")
    model = NaiveBayes(smoothing=0, costs={"no": {"yes": 5}}).fit(weather, "play")
    printed = " ".join(str(model.explain({"outlook": "rainy"})).split())
    assert "yes 5 × 0.4000 (no) 2.0000" in printed
    assert "no 1 × 0.6000 (yes) 0.6000" in printed
    assert "Prediction: no, with probability 0.4000" in printed


def test_shapley_values_are_the_mean_over_orders_and_do_not_depend_on_the_graph():
    X, y = dependent_table(2000)
    row, model = X.iloc[0].to_dict(), TAN(smoothing=0).fit(X, y)

    def chance(names):
        joint = joint_with_evidence(model.network_, ["label"], {name: row[name] for name in names})
        return joint[1] / joint.sum()

    chances = {frozenset(o[:n]): None for o in permutations(X) for n in range(5)}
    chances = {names: chance(names) for names in chances}
    expected = dict.fromkeys(X, 0.0)
    for order in permutations(X):
        for n, name in enumerate(order):
            gain = chances[frozenset(order[: n + 1])] - chances[frozenset(order[:n])]
            expected[name] += gain / 24
    assert model.explain(row).shapley_values("q").to_dict() == pytest.approx(expected)
    turned = TAN("c", smoothing=0).fit(X, y)
    assert turned.network_.dag != model.network_.dag
    assert turned.explain(row).shapley_values("q").to_dict() == pytest.approx(expected)

    sampled = model.explain(row).shapley_values("q", samples=400)
    errors = pd.Series(sampled.attrs["standard_error"])
    assert (abs(sampled - pd.Series(expected)) < 4 * errors).all()
    assert errors.max() < 0.01


def test_many_attributes_are_sampled_and_say_so():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 200)
    X = pd.DataFrame(rng.normal(y[:, None] * 0.3, size=(200, 20))).add_prefix("x")
    explanation = NaiveBayes().fit(X, y).explain(X.iloc[0])
    with pytest.warns(BnlabWarning, match="20 attributes.*standard error"):
        values = explanation.shapley_values(1, scale="log-odds")
    # In naive Bayes of two classes, the log-odds are a sum, whatever the order.
    np.testing.assert_allclose(values, explanation.weights_of_evidence(1, 0)[1:], atol=1e-9)


def test_importances_see_copies_and_attributes_that_tell_only_together():
    rng = np.random.default_rng(0)
    a, b, noise = rng.random((3, 3000)) < 0.5
    X = pd.DataFrame({"a": a, "b": b, "noise": noise})
    assert TAN().fit(X, a ^ b).feature_importances_ == pytest.approx([0.5, 0.5, 0], abs=0.03)

    y = 2 * (a ^ (rng.random(3000) < 0.1)) + (b ^ (rng.random(3000) < 0.25))
    nats = np.array([mutual_info_score(a, y), mutual_info_score(b, y)])
    first, second = nats / nats.sum()
    found = TAN().fit(X.assign(noise=a), y).feature_importances_
    assert found == pytest.approx([first / 2, second, first / 2], abs=0.03)


def test_importances_sum_a_hidden_node_out():
    a, b, noise = np.random.default_rng(0).random((3, 1000)) < 0.5
    model = NaiveBayes(hidden=2).fit(pd.DataFrame({"a": a, "b": b, "noise": noise}), a ^ b)
    assert model.feature_importances_ == pytest.approx([0.5, 0.5, 0], abs=0.05)


def test_importances_of_a_sparse_matrix_are_by_word():
    X = sparse.csr_array([[2, 1, 0], [2, 1, 0], [0, 1, 2], [0, 1, 2]])
    assert NaiveBayes().fit(X, list("aabb")).feature_importances_ == pytest.approx([0.5, 0, 0.5])


def test_named_costs_in_a_wrapper_that_numbers_the_classes_are_told_the_way():
    X, y = dependent_table(200)
    named = NaiveBayes(costs={"r": {"p": 9, "q": 9}})
    with pytest.raises(BnlabError, match=r"VotingClassifier.* square array"):
        VotingClassifier([("nb", named)]).fit(X, y)
    square = NaiveBayes(costs=[[0, 1, 1], [1, 0, 1], [9, 9, 0]])
    voted = VotingClassifier([("nb", square)]).fit(X, y).predict(X)
    assert voted.tolist() == named.fit(X, y).predict(X).tolist()


@pytest.mark.parametrize("samples", [4, 32, 256])
def test_two_standard_errors_cover_the_exact_shapley_values(samples):
    wine = bnlab.load_dataset("wine").iloc[:, 5:]
    model, covered = NaiveBayes().fit(wine, "cultivar"), []
    for row in range(0, 178, 6):
        explanation = model.explain(wine.iloc[row])
        sampled = explanation.shapley_values(samples=samples, random_state=row)
        errors = pd.Series(sampled.attrs["standard_error"])
        covered.append((sampled - explanation.shapley_values()).abs() / errors)
    assert np.mean(np.array(covered) <= 2) >= 0.92
    assert np.mean(np.array(covered) <= 0.2) < 0.6


def test_a_parent_of_very_many_states_is_asked_about_less_and_progress_is_told(monkeypatch, caplog):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 3000)
    X = pd.DataFrame({"id": rng.integers(0, 2500, 3000), "copy": y, "noise": y[::-1]}).astype(str)
    monkeypatch.setattr(progress, "INTERVAL", 0)
    caplog.set_level("INFO", "bnlab")
    wide, narrow = TAN().fit(X, y), TAN().fit(X.drop(columns="id"), y)
    assert wide.feature_importances_.argmax() == 1
    assert "Shapley values: 100% done." in caplog.messages
    assert importance._n_orders(wide, 3) * 4 < importance._n_orders(narrow, 3)
