"""Worked examples from Quinlan, Witten and Frank, and Han and Kamber, and small hard cases."""

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab import TAN, BnlabError, BnlabWarning, NaiveBayes

DAY = {"outlook": "sunny", "temperature": "cool", "humidity": "high", "windy": "true"}
S = pd.DataFrame({"a": list("xxyy"), "b": list("uvvv"), "c": list("pppq")})


def weather(name="weather", **options):
    return NaiveBayes(**options).fit(bnlab.load_dataset(name), "play")


def chance(model, row, label):
    return model.predict_proba(pd.DataFrame([row]))[0, list(model.classes_).index(label)]


@pytest.mark.parametrize(
    ("outlook", "joint", "p_yes"),
    [("sunny", [0.005291, 0.020571], 0.204583), (None, [0.023810, 0.034286], 0.409836)],
)
def test_the_weather_day_without_smoothing(outlook, joint, p_yes):
    model, day = weather(smoothing=0), DAY | {"outlook": outlook}
    assert chance(model, day, "yes") == pytest.approx(p_yes, abs=1e-6)
    explanation = model.explain(day)
    assert explanation.joint[["yes", "no"]].tolist() == pytest.approx(joint, abs=1e-6)
    assert explanation.posterior["yes"] == pytest.approx(p_yes, abs=1e-6)


def test_a_zero_count_vetoes_and_the_other_factors_are_still_shown():
    model, day = weather(smoothing=0), DAY | {"outlook": "overcast"}
    assert chance(model, day, "yes") == 1
    assert model.explain(day).factors["no"].tolist() == pytest.approx([0, 1 / 5, 4 / 5, 3 / 5])


def test_add_one():
    model = weather()
    assert chance(model, DAY, "yes") == pytest.approx(0.264686, abs=1e-6)
    assert model.explain(DAY).prior["yes"] == pytest.approx(10 / 16)
    table = model.network_.table("outlook")[["sunny", "overcast", "rainy"]]
    assert table.loc["yes"].tolist() == pytest.approx([3 / 12, 5 / 12, 4 / 12])
    assert table.loc["no"].tolist() == pytest.approx([4 / 8, 1 / 8, 3 / 8])


def test_m_estimate_with_unequal_priors_and_bdeu():
    priors = {"outlook": {"sunny": 0.5, "overcast": 0.3, "rainy": 0.2}}
    network = weather(smoothing=bnlab.MEstimate(4, priors)).network_
    assert network.table("outlook").loc["yes", "sunny"] == pytest.approx((2 + 4 * 0.5) / (9 + 4))
    assert network.table("humidity").loc["yes", "high"] == pytest.approx((3 + 4 / 2) / (9 + 4))
    table = weather(smoothing=bnlab.BDeu(12)).network_.table("outlook")
    assert table.loc["yes", "sunny"] == pytest.approx((2 + 12 / 6) / (9 + 12 / 2))


def test_gaussian_weather():
    model = weather("weather-numeric", smoothing=0)
    day = DAY | {"temperature": 66, "humidity": 90}
    assert chance(model, day, "yes") == pytest.approx(0.207902, abs=1e-6)
    assert model.network_.table("temperature").loc["yes"].tolist() == pytest.approx(
        [73, 6.164], abs=1e-3
    )
    densities = model.explain(day).factors.loc[["temperature", "humidity"], ["yes", "no"]]
    np.testing.assert_allclose(densities, [[0.0340, 0.0279], [0.0221, 0.0380]], atol=5e-5)


def test_buys_a_computer():
    model = NaiveBayes(smoothing=0).fit(bnlab.load_dataset("buys-computer"), "buys_computer")
    case = {"age": "<=30", "income": "medium", "student": "yes", "credit_rating": "fair"}
    explanation = model.explain(case)
    assert sorted(explanation.factors.prod()) == pytest.approx([0.0192, 0.043896], abs=1e-6)
    assert sorted(explanation.joint) == pytest.approx([0.006857, 0.028219], abs=1e-6)
    assert chance(model, case, explanation.prediction) == pytest.approx(0.804505, abs=1e-6)


def test_small_table():
    model = NaiveBayes().fit(S, "c")
    assert chance(model, {"a": "x", "b": "v"}, "p") == pytest.approx(81 / 106)
    assert chance(model, {"b": "v", "extra": 1, "A": "X"}, "p") == pytest.approx(81 / 106)
    assert chance(model, {"a": None, "b": "v"}, "p") == pytest.approx(9 / 14)
    for row, named in ({"a": "z", "b": "v"}, "'a' holds 'z'"), ({"b": "v"}, "No column for 'a'"):
        with pytest.warns(BnlabWarning, match=named) as caught:
            assert chance(model, row, "p") == pytest.approx(9 / 14)
        assert len(caught) == 1
    with pytest.raises(BnlabError, match="None of the columns 'q'"):
        chance(model, {"q": "x"}, "p")


def test_back_off_by_hand():
    def table(*parents):
        dag = {"c": [], "b": [], "a": parents}
        return bnlab.Network.fit(dag, S, smoothing=bnlab.Backoff(3)).table("a")["x"]

    assert table().iloc[0] == pytest.approx(1 / 2)
    assert table("c")["p"] == pytest.approx(7 / 12)
    assert table("c", "b")["p", "v"] == pytest.approx(0.55)


@pytest.mark.parametrize("kind", [NaiveBayes, TAN, bnlab.KDB, bnlab.AODE])
@pytest.mark.parametrize("useless", ["k", None, np.nan, 0.1])
def test_a_constant_or_empty_column_changes_nothing(kind, useless):
    wider = S.assign(k=useless)[["k", "a", "b", "c"]]
    plain, model = kind().fit(S, "c"), kind().fit(wider, "c")
    np.testing.assert_allclose(model.predict_proba(wider), plain.predict_proba(S), atol=1e-12)
    assert model.arc_strengths_ == plain.arc_strengths_
    assert kind is NaiveBayes or {("a", "b"), ("b", "a")} & set(model.arc_strengths_)


def test_missing_values_are_summed_out_not_maximised():
    X = pd.DataFrame({"a": ["u", "v", "u", "v"]})
    model = NaiveBayes(smoothing=0).fit(X, ["c0", "c0", "c1", "c1"], [30, 30, 39.6, 0.4])
    assert model.predict(pd.DataFrame({"a": [None, "u"]})).tolist() == ["c0", "c1"]


def test_impossible_rows():
    X = pd.DataFrame({"a": ["0", "1", "1"], "b": ["0", "1", "1"]})
    model = NaiveBayes(smoothing=0).fit(X, ["n", "y", "y"])
    with pytest.raises(BnlabError, match="a=0, b=1 is impossible"):
        model.explain({"a": "0", "b": "1"})
    rows = pd.DataFrame({"a": ["0", "0", "1"], "b": ["0", "1", "1"]})
    for posterior in model.predict_proba, lambda X: np.exp(model.predict_log_proba(X)):
        with pytest.warns(BnlabWarning, match="position 1,"):
            np.testing.assert_allclose(posterior(rows), [[1, 0], [1 / 3, 2 / 3], [0, 1]])


@pytest.mark.parametrize(
    "model", [NaiveBayes(), NaiveBayes(numeric="kernel"), TAN(numeric="gaussian")]
)
@pytest.mark.parametrize("change", [lambda x: x * 1e6, lambda x: x + 1e9, lambda x: x * 1e-9])
def test_units_and_offsets_do_not_matter(model, change):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, 90)
    X = pd.DataFrame(rng.normal(size=(90, 2)) + y[:, None], columns=["u", "v"])
    X.loc[::7, "u"] = np.nan
    changed = X.assign(u=change(X["u"]))
    expected = model.fit(X, y).predict_proba(X)
    np.testing.assert_allclose(model.fit(changed, y).predict_proba(changed), expected, atol=1e-5)


@pytest.mark.parametrize(
    "model", [NaiveBayes(), NaiveBayes(numeric="kernel"), TAN(numeric="gaussian")]
)
def test_no_spread_within_a_class_and_a_class_of_one_row(model):
    X = pd.DataFrame({"u": [1.0, 1, 1, 2, 3, 4, 9], "v": [0.0, 1, 2, 0, 1, 3, 5]})
    y = list("aaabbbc")
    assert model.fit(X, y).predict(X).tolist() == y
    assert np.isfinite(model.predict_log_proba(X + 0.5)).all()


def test_class_priors():
    assert weather(class_prior="uniform").explain({}).posterior.tolist() == pytest.approx(
        [0.5, 0.5]
    )
    model = weather(smoothing=0, class_prior={"yes": 0.9, "no": 0.1})
    odds = 0.204583 / 0.795417 * (5 / 9) * 9
    assert chance(model, DAY, "yes") == pytest.approx(odds / (1 + odds), abs=1e-5)
    given = bnlab.OneR(class_prior={"yes": 0.9, "no": 0.1}).fit(
        bnlab.load_dataset("weather"), "play"
    )
    assert given.explain({}).posterior["yes"] == pytest.approx(0.9)
    with pytest.raises(BnlabError, match="lack 'no'"):
        weather(class_prior={"yes": 1})


def test_declared_states_of_an_attribute_count_even_if_they_never_occur():
    X = pd.DataFrame({"a": pd.Categorical(list("xxyy"), list("zyx"))})
    model = NaiveBayes().fit(X, pd.Categorical(list("pppq"), list("rqp")))
    assert model.classes_.tolist() == ["p", "q", "r"]
    joint = np.array([4 / 6 * 3 / 6, 2 / 6 * 1 / 4, 0])
    np.testing.assert_allclose(model.predict_proba(X)[0], joint / joint.sum())


def test_baselines():
    frame = bnlab.load_dataset("weather")
    assert set(bnlab.MajorityClass().fit(frame, "play").predict(frame)) == {"yes"}
    rule = bnlab.OneR().fit(frame, "play")
    assert rule.network_.dag.arcs == (("outlook", "play"),)
    assert rule.score(frame, frame["play"]) == pytest.approx(10 / 14)


def test_a_class_with_no_spread_borrows_one_rows_worth():
    X = pd.DataFrame({"x": [5.0, 5.0, 5.0, 5.0, 0.0, 2.0, 4.0]})
    table = NaiveBayes().fit(X, list("ppppqqq")).network_.table("x")
    assert (table["deviation"] ** 2).tolist() == pytest.approx([4 / 4, 4])
