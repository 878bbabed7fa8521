"""Rules that every registered classifier keeps, tried on random tables."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bnlab
from bnlab import registry
from tests.classifiers.tables import mixed_table

NAMES = registry.names("classifier")
IN_BATCHES = [name for name in NAMES if hasattr(registry.find("classifier", name), "partial_fit")]
QUICK = {"ensemble": {"n_members": 2}}

pytestmark = pytest.mark.filterwarnings("ignore::bnlab.BnlabWarning")
few = settings(max_examples=2, deadline=None, derandomize=True)
seeds = st.integers(0, 10**6)


def fitted(name, *arguments, **options):
    return bnlab.make_classifier(name, **QUICK.get(name, {}), **options).fit(*arguments)


def table(seed):
    X, y = mixed_table(60, seed=seed)
    return X.drop(columns=["note", "d"]), y


@pytest.mark.parametrize("name", NAMES)
@few
@given(seeds, st.sampled_from([1.0, 0.5, 1e-12]))
def test_order_of_labels_scale_of_shares_and_names_change_nothing(name, seed, total):
    X, y = table(seed)
    rng = np.random.default_rng(seed)
    weights = pd.Series(rng.permutation([0.5, 1.5] * 30))
    prior = {"p": 0.5, "q": 0.3, "r": 0.2}
    expected = fitted(name, X, y, weights, class_prior=prior).predict_proba(X)

    shuffled = pd.Series(prior).sample(frac=1, random_state=seed)
    model = fitted(name, X, y, weights, class_prior=shuffled)
    np.testing.assert_allclose(model.predict_proba(X.iloc[:, ::-1]), expected, atol=1e-9)

    model = fitted(name, X, y, weights * total / 60, class_prior=prior)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-4)

    renamed = X.replace({f"s{i}": f"é {i}:" for i in range(5)}).rename(columns="z {}|".format)
    classes = y.map({"p": (1, "a"), "q": (1, "b"), "r": (2, "a")}.get).rename("a")
    prior = dict(zip(sorted(set(classes)), prior.values(), strict=True))
    model = fitted(name, renamed, classes, weights, class_prior=prior)
    np.testing.assert_allclose(model.predict_proba(renamed), expected, atol=1e-9)


@pytest.mark.parametrize("name", IN_BATCHES)
@few
@given(seeds, st.sampled_from(["skip", "category"]), st.booleans())
def test_batches_give_what_one_fit_gives(name, seed, missing, as_shares):
    X, y = table(seed)
    X.loc[:2, ["b", "u"]] = None
    weights = np.full(60, 1 / 60 if as_shares else 1)
    model = bnlab.make_classifier(name, missing=missing)
    for rows in np.split(np.arange(60), [1, 3, 4 + seed % 50]):
        model.partial_fit(X.iloc[rows], y.iloc[rows], sample_weight=weights[rows])
    expected = fitted(name, X, y, missing=missing)
    assert model.variables_ == expected.variables_
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize("name", NAMES)
@few
@given(seeds)
def test_what_is_saved_is_the_model(tmp_path_factory, name, seed):
    X, y = table(seed)
    y = pd.cut(y.map({"p": 0, "q": 1, "r": 2}), 3)
    model, path = fitted(name, X, y), tmp_path_factory.getbasetemp() / f"{name}.json"
    model.save(path, include_rows=True)
    loaded = bnlab.load_classifier(path)
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert loaded.classes_.tolist() == y.cat.categories.tolist()
    assert loaded.unused_attributes_ == model.unused_attributes_


@pytest.mark.parametrize("name", NAMES)
def test_a_class_without_rows_changes_nothing_and_is_never_predicted(tmp_path, name):
    X, y = table(0)
    # The class "a" is declared, and its one row has no weight. Predicting it would cost nothing.
    declared = pd.Categorical(["a", *y[1:]], ["p", "a", "q", "r"])
    options = {"costs": {true: {"a": 0} for true in "pqr"}, "class_prior": "uniform"}
    model = fitted(name, X, declared, np.arange(60) > 0, **options)
    model.save(tmp_path / "model.json", include_rows=True)
    expected = fitted(name, X[1:], y[1:], class_prior="uniform")
    for each in model, bnlab.load_classifier(tmp_path / "model.json"):
        assert each.classes_.tolist() == ["a", "p", "q", "r"]
        padded = np.pad(expected.predict_proba(X), ((0, 0), (1, 0)))
        np.testing.assert_allclose(each.predict_proba(X), padded, atol=1e-9)
        assert each.explain(X.iloc[1]).prediction == each.predict(X[1:2])[0]
        assert "a" not in each.predict(X)


@pytest.mark.parametrize("name", [name for name in NAMES if name != "majority"])
def test_a_column_of_0_and_1_is_a_category(name):
    X, y = table(1)
    X = X.drop(columns=["u", "v"]).assign(flag=(y == "p").astype(float).mask(X["u"].isna()))
    declared = X.assign(flag=pd.Categorical(X["flag"].astype("Int64")))
    expected = fitted(name, declared, y).predict_proba(declared)
    np.testing.assert_allclose(fitted(name, X, y).predict_proba(X), expected, atol=1e-12)
