"""The arithmetic as a textbook prints it, the counted prior, and the order of the classes."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

import bnlab
from bnlab import registry
from tests.classifiers.tables import dependent_table
from tests.hostile import hostile_table

pytestmark = pytest.mark.filterwarnings("ignore::bnlab.BnlabWarning")

DAY = {"outlook": "overcast", "temperature": "cool", "humidity": "high", "windy": "true"}
# Manning, Raghavan and Schütze, "Introduction to Information Retrieval", table 13.1.
CHINA = pd.DataFrame(
    [
        ("Chinese Beijing Chinese", "yes"),
        ("Chinese Chinese Shanghai", "yes"),
        ("Chinese Macao", "yes"),
        ("Tokyo Japan Chinese", "no"),
    ],
    columns=["words", "china"],
)
ASKED = "Chinese Chinese Chinese Tokyo Japan"


def value_of(working):
    """Work out a printed fraction afresh."""
    number = r"[-\d.e+]+"
    if found := re.fullmatch(rf"N\(({number}); ({number}), ({number})\)", working):
        return norm.pdf(*map(float, found.groups()))
    if found := re.fullmatch(rf"\((.*)\)\^({number})", working):
        return value_of(found[1]) ** float(found[2])
    above, below = (part.strip("()").split(" + ") for part in working.split("/"))
    return sum(np.prod([*map(float, term.split(" × "))]) for term in above) / sum(map(float, below))


def test_the_weather_fractions():
    weather = bnlab.load_dataset("weather")
    plain = bnlab.NaiveBayes(smoothing=0).fit(weather, "play")
    assert plain.explain(DAY).workings["yes"].tolist() == ["9/14", "4/9", "3/9", "3/9", "3/9"]
    assert "2/9 = 0.2222" in str(plain.summary())
    added = bnlab.NaiveBayes().fit(weather, "play")
    assert added.explain(DAY).workings.loc["outlook", "no"] == "(0 + 1)/(5 + 3)"
    assert "(0 + 1)/(5 + 3) = 0.125" in str(added.summary())
    learned = bnlab.TAN().fit(weather, "play").explain(DAY)
    assert learned.workings.loc["outlook", "no"] == "0/5 smoothed"
    numeric = bnlab.NaiveBayes().fit(bnlab.load_dataset("weather-numeric"), "play")
    assert "N(66; 73, 6.164) = 0.03396" in str(numeric.explain({"temperature": 66}))


@pytest.mark.parametrize(
    "smoothing",
    [
        0.5,
        "bdeu(10)",
        "backoff(2)",
        bnlab.MEstimate(2, {"d": {"s0": 0.9, "s1": 0.1}}),
    ],
)
def test_every_printed_fraction_equals_its_number(smoothing):
    X, y = dependent_table(200, holes=0.1)
    X["u"] = np.random.default_rng(0).normal(size=200) + 1e6
    weights = np.random.default_rng(1).integers(1, 9, 200) / 4
    model = bnlab.KDB(k=2, smoothing=smoothing, numeric="gaussian").fit(X, y, weights)
    texts = [str(model.summary()), str(model.explain(X.dropna().iloc[[0]]))]
    for text, least in zip(texts, (200, 18), strict=True):
        found = re.findall(r"(N?\(\d[^=\n]*?\)) = (\S+)", text)
        assert len(found) >= least
        for working, number in found:
            assert value_of(working) == pytest.approx(float(number), rel=5e-3)


def test_a_factor_that_is_no_counted_cell_has_no_fraction():
    weather = bnlab.load_dataset("weather")
    lacking = bnlab.TAN(smoothing=1).fit(weather, "play").explain({"temperature": "cool"})
    assert lacking.workings.loc["temperature"].tolist() == ["", ""]
    given = bnlab.NaiveBayes(class_prior="uniform").fit(weather, "play")
    assert given.explain(DAY).workings.iloc[0].tolist() == ["", ""]
    tuned = bnlab.NaiveBayes(parameters="conditional").fit(weather, "play")
    assert "/" not in str(tuned.explain(DAY)) + str(tuned.summary())


def test_the_chinese_example_as_scikit_learn_has_it():
    model = bnlab.NaiveBayes(text="words", class_prior="counted").fit(CHINA, "china")
    words = CountVectorizer().fit(CHINA["words"])
    peer = MultinomialNB().fit(words.transform(CHINA["words"]), CHINA["china"])
    explanation = model.explain({"words": ASKED})
    assert explanation.posterior["yes"] == pytest.approx(0.690, abs=5e-4)
    assert explanation.posterior.tolist() == pytest.approx(
        peer.predict_proba(words.transform([ASKED]))[0]
    )
    assert "((5 + 1)/(8 + 6))^3 = 0.07872" in str(explanation)
    assert "(0 + 1)/(8 + 6) = 0.07143" in str(model.summary())


@pytest.mark.parametrize("text_model", ["multinomial", "bernoulli", "complement"])
def test_the_words_factors_multiply_to_that_of_the_text(text_model):
    model = bnlab.NaiveBayes(text="words", text_model=text_model).fit(CHINA, "china")
    explanation = model.explain({"words": ASKED})
    for label, cells in explanation.word_workings.items():
        parts = [cell.rpartition(" = ") for cell in cells]
        factors = [value_of(working) if working else float(number) for working, _, number in parts]
        assert np.prod(factors) == pytest.approx(explanation.factors.loc["words", label], rel=1e-3)


@pytest.mark.parametrize("name", registry.names("classifier"))
def test_a_counted_prior_and_one_order_of_classes_in_every_model(name, tmp_path):
    if not isinstance(bnlab.make_classifier(name), bnlab.BayesClassifier):
        pytest.skip("it is not made of networks")
    X, y = dependent_table(41)
    y = y.astype(pd.CategoricalDtype(["r", "p", "q"], ordered=True))
    model = bnlab.make_classifier(f"{name}:class_prior=counted").fit(X, y)
    model.save(tmp_path / "m.json", include_rows=True)
    shares = y.value_counts(normalize=True).to_dict()
    for own in model, bnlab.load_classifier(tmp_path / "m.json"):
        assert own.explain({}).prior.to_dict() == pytest.approx(shares)
        assert list(own.explain({}).prior.index) == list(own.classes_) == ["p", "q", "r"]
        assert list(own.networks_[0].query("label").index) == ["p", "q", "r"]


@pytest.mark.parametrize("graph", [None, {"label": ["a"], "b": ["label"]}])
def test_a_counted_prior_follows_later_batches(graph, tmp_path):
    X, y = dependent_table(60)
    bnlab.NetworkClassifier(graph, class_prior="counted").fit(X[:20], y[:20]).save(
        tmp_path / "m.json"
    )
    model = bnlab.load_classifier(tmp_path / "m.json").partial_fit(X[20:], y[20:])
    assert model.explain({}).prior.to_dict() == pytest.approx(
        y.value_counts(normalize=True).to_dict()
    )


def test_a_tie_that_rounding_would_break_goes_to_the_first_class():
    values = [1, 2, 3, 4, 5]
    rows = pd.MultiIndex.from_product([values] * 4, names=list("abcd")).to_frame(index=False)
    side = np.sign(rows["a"] * rows["b"] - rows["c"] * rows["d"]).map({1: "L", 0: "B", -1: "R"})
    model = bnlab.NaiveBayes(categorical=list("abcd")).fit(rows, side)
    level = rows[(rows["a"] == rows["d"]) & (rows["b"] == rows["c"])]
    assert set(model.predict(level)) == {"L"}
    assert {model.explain(row).prediction for _, row in level.iterrows()} == {"L"}


def test_a_notebook_gets_tables_and_pictures_in_which_names_stay_text():
    table = hostile_table()
    model = bnlab.TAN().fit(table, table.columns[-1])
    design = {"tables": {"<i>": table, "<u>": table[:60]}, "models": {"<i>": "nb", "b": "tan"}}
    results = [
        model.summary(),
        model.explain(table.iloc[0, :-1]),
        bnlab.compare(table, models={"<i>": "nb", "b": "tan"}, folds=3),
        bnlab.run_study(design | {"folds": 3}, jobs=1),
    ]
    for html in (result._repr_html_() for result in results):
        tags = set(re.findall(r"<(\w+)", html))
        assert (
            {"table", "img"}
            <= tags
            <= {*["div", "p", "b", "table", "thead", "tbody", "tr", "th", "td", "img"]}
        )
        assert html.count("<img") == html.count('src="data:image/svg+xml') == 1
