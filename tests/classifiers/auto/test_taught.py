"""A taught network classifies as a regression does, and its tables are still those of the rows."""

import re
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import bnlab
from bnlab.classifiers.auto.cells import Cells
from bnlab.classifiers.auto.families import Members
from bnlab.classifiers.auto.teaching import with_blends
from bnlab.kernels.mixtures import score_gradients
from bnlab.statistics.held_out import merge_equal_rows
from tests.classifiers.auto.test_candidates import fold_of, table


def voters(n_rows, seed):
    """Six votes follow one wing of each party, so naive Bayes counts the wing six times."""
    rng = np.random.default_rng(seed)
    party = rng.random(n_rows) < 0.4
    wing = rng.random(n_rows) < np.where(party, 0.8, 0.25)
    votes = {f"vote{k}": wing ^ (rng.random(n_rows) < 0.07) for k in range(6)}
    votes["budget"] = party ^ (rng.random(n_rows) < 0.15)
    X = pd.DataFrame(votes).map({True: "yes", False: "no"}.get)
    X["region"] = np.where(party & (rng.random(n_rows) < 0.4), "a", rng.choice(list("abc"), n_rows))
    X["seat"] = rng.normal(size=n_rows)
    return X, pd.Series(np.where(party, "red", "blue"), name="party")


@pytest.fixture(scope="module")
def voted():
    X, y = voters(1500, 0)
    model = bnlab.AutoNetwork().fit(X, y)
    assert "taught" in model.choice_
    return model, X, y


def test_its_tables_have_the_frequencies_of_the_rows(voted):
    model, X, y = voted
    for party, name in product(["red", "blue"], X.columns[:-1]):
        said = model.network_.query(name, {"party": party})
        seen = X[name][y == party].value_counts(normalize=True)
        assert (said - seen).abs().max() < 0.03


def test_it_predicts_as_a_regression_and_beats_tan_with_cells_hidden(voted):
    model, X, y = voted
    new, truth = voters(4000, 1)
    peer = LogisticRegression().fit(pd.get_dummies(X), y).predict_proba(pd.get_dummies(new))
    assert log_loss(truth, model.predict_proba(new)) < log_loss(truth, peer) + 0.01
    new = new.mask(np.random.default_rng(0).random(new.shape) < 0.5)
    tan = bnlab.TAN().fit(X, y).predict_proba(new)
    assert log_loss(truth, model.predict_proba(new)) < log_loss(truth, tan)


def test_the_summary_leads_with_what_matters_and_names_the_wings(voted):
    model, X, y = voted
    leaders, kinds, *_ = model.summary().tables.values()
    says = leaders.iloc[0, 1]
    after = model.network_.query("party", {"budget": "yes"})["red"]
    assert leaders.index[0] == "budget"
    assert f"if yes, P(red) {(y == 'red').mean():.0%} to {after:.0%}" in says
    assert after == pytest.approx((y[X["budget"] == "yes"] == "red").mean(), abs=0.02)
    assert "= no" in kinds.loc["blue"].iloc[0, 1]
    assert "= yes" in kinds.loc["blue"].iloc[1, 1]


def test_an_explanation_names_only_arcs_of_the_graph(voted):
    model, X, _ = voted
    explanation = model.explain(X.iloc[0])
    assert not any(explanation.given.values())
    assert "the change that an attribute makes" in str(explanation)
    assert explanation.posterior[model.classes_].tolist() == pytest.approx(
        model.predict_proba(X[:1])[0]
    )


def test_gaussians_have_the_means_and_deviations_of_their_classes():
    rng = np.random.default_rng(0)
    y = rng.choice(3, 900, p=[0.5, 0.3, 0.2])
    common = rng.standard_t(5, (900, 1)) + y[:, None]
    X = pd.DataFrame((common + rng.normal(size=(900, 6)) / 2) * [1, 10, 100, 1, 0.1, 5])
    X = X.add_prefix("x")
    network = bnlab.AutoNetwork(numeric="gaussian").fit(X, y).network_
    for label, name in product(range(3), X):
        said, seen = network.query(name, {"class": label}), X[name][y == label]
        assert said.mean == pytest.approx(seen.mean(), abs=seen.std() / 10)
        assert said.deviation == pytest.approx(seen.std(), rel=0.1)


def test_intervals_are_merged_and_rounded():
    rng = np.random.default_rng(0)
    X, y = voters(3000, 0)
    X["age"] = np.where((y == "red") ^ (rng.random(3000) < 0.1), 50, 20) + rng.random(3000) * 29.9
    model = bnlab.AutoNetwork().fit(X, y)
    cuts = model.variables_["age"].cuts
    assert len(cuts) <= 12  # The teachers had 23.
    assert min(abs(cut - 49.95) for cut in cuts) < 0.06
    assert all(len(repr(cut)) <= 6 for cut in cuts)


def test_a_rule_on_few_states_makes_the_class_a_child_unless_its_prior_is_given():
    X = pd.DataFrame(product(range(1, 6), repeat=4), columns=list("abcd"))
    y = np.sign(X.a * X.b - X.c * X.d)
    model = bnlab.AutoNetwork().fit(X, y)
    assert model.score(X, y) > 0.99
    assert model.network_.query("a", {"class": 1}).tolist() == pytest.approx(
        X.a[y == 1].value_counts(normalize=True).sort_index().tolist(), abs=0.02
    )
    even = bnlab.AutoNetwork(class_prior="uniform").fit(X, y)
    assert even.network_.query("class").tolist() == pytest.approx([1 / 3] * 3)


def test_the_chain_rule_of_every_form_against_finite_differences():
    fold = fold_of(table(200), text=["note"], text_model="bernoulli")
    cells, rng = Cells(*with_blends(fold.uncut)), np.random.default_rng(0)
    assert len(cells.parts) == 3
    natural, direction, by_logs = rng.normal(0, 0.5, (3, len(cells.owners), 3))
    by_normaliser = rng.normal(size=3)

    def value(point):
        at = cells.members(point.copy())
        nats = cells.divergence(cells.frequencies.astype(float), at.means)[0].sum()
        return (at.logs * by_logs).sum() + at.log_normaliser @ by_normaliser + nats

    at = cells.members(natural.copy())
    by_means = cells.divergence(cells.frequencies.astype(float), at.means)[1]
    slope = (cells.gradient(at, Members(by_logs, by_means, by_normaliser)) * direction).sum()
    difference = value(natural + 1e-5 * direction) - value(natural - 1e-5 * direction)
    assert slope == pytest.approx(difference / 2e-5, rel=1e-5)


def test_the_gradient_of_the_scores_against_finite_differences():
    rng = np.random.default_rng(0)
    scores, direction = rng.normal(size=(2, 5, 6))
    targets, (weights, joint) = rng.dirichlet([1, 1, 1], 5), rng.random((2, 5))

    def value(point):
        by_class = logsumexp(point.reshape(5, 3, 2), axis=2)
        return weights @ logsumexp(point, axis=1) - (weights + joint) @ (targets * by_class).sum(1)

    odds = np.exp(scores)
    score_gradients(odds, targets, weights, joint)
    difference = value(scores + 1e-6 * direction) - value(scores - 1e-6 * direction)
    assert (odds * direction).sum() == pytest.approx(difference / 2e-6, rel=1e-6)


def test_a_rare_class_that_lies_far_out_keeps_its_deviation():
    rng, y = np.random.default_rng(0), np.repeat(["a", "b", "rare"], [500, 480, 20])
    x, z = rng.normal(size=(2, 1000)) + np.array([2 * (y == "b"), 20 * (y == "rare")])
    X = pd.DataFrame({"x": x, "twin": x + rng.normal(size=1000) * 0.3, "z": z})
    said = bnlab.AutoNetwork(numeric="gaussian").fit(X, y).network_.query("z", {"class": "rare"})
    assert said.deviation == pytest.approx(z[-20:].std(), rel=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_an_interaction_of_three_is_found_from_a_flat_start(seed):
    bits = np.random.default_rng(seed).integers(0, 2, (600, 3 + seed))
    X, y = pd.DataFrame(bits).add_prefix("x"), bits[:, :3].sum(axis=1) % 2
    model = bnlab.AutoNetwork().fit(X, y)
    assert model.score(X, y) == 1
    for name in X.columns[:3]:
        said = model.network_.query(name, {"class": 1})[1]
        assert said == pytest.approx(X[name][y == 1].mean(), abs=0.1)


def test_the_summary_tells_of_spread_and_of_missing_numbers():
    rng, y = np.random.default_rng(0), np.repeat(["calm", "wild"], 400)
    X = pd.DataFrame({"time": 1.7e9 + rng.normal(size=800) * np.where(y == "wild", 500, 100)})
    X["dose"] = np.where((y == "wild") & (rng.random(800) < 0.7), np.nan, rng.normal(size=800))
    leaders, *_ = bnlab.AutoNetwork(numeric="gaussian").fit(X, y).summary().tables.values()
    assert re.search(r"if \(1699999\d+, 1700000\d+\], P\(calm\)", leaders.loc["time"].iloc[1])
    assert re.search(r"if \(missing\), P\(wild\) 50% to (99|100)%", leaders.loc["dose"].iloc[1])


@pytest.mark.filterwarnings("ignore::bnlab.BnlabWarning")
def test_a_very_heavy_row_is_never_on_both_sides_of_a_fold():
    rng = np.random.default_rng(0)
    X, y, weights = rng.normal(size=(400, 4)), rng.integers(0, 2, 400), rng.lognormal(0, 3, 400)
    _, case_weights = merge_equal_rows(bnlab.NaiveBayes().fit(X, y).encode(X).weighted(weights))
    assert np.sort(case_weights) == pytest.approx(np.sort(weights))
