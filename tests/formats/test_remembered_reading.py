"""A model reads new rows as its own table was read."""

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab.cli.main import main

MARKERS = ["-999", "unknown"]


@pytest.fixture
def rows(tmp_path, monkeypatch):
    """Written with markers, and returned with the missing values that they stand for."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    ill = random.random(200) < 0.4
    clean = pd.DataFrame(
        {
            "age": (random.normal(40, 8, 200) + 15 * ill).round(1),
            "cough": np.where(random.random(200) < 0.2 + 0.6 * ill, "yes", "no"),
            "ill": np.where(ill, "yes", "no"),
        }
    )
    clean.loc[::7, "age"] = clean.loc[::5, "cough"] = None
    clean.fillna({"age": -999, "cough": "unknown"}).to_csv("rows.csv", index=False)
    return clean


@pytest.mark.filterwarnings("error::bnlab.BnlabWarning")
@pytest.mark.parametrize("spec", ["nb", "tan", "a2de", "nb:missing=category", "ensemble"])
def test_a_classifier_in_python_and_from_a_file(rows, spec):
    fitted = bnlab.make_classifier(spec).fit(
        bnlab.read_table("rows.csv", missing_values=MARKERS), "ill"
    )
    fitted.save("model.json", include_rows=True)
    right = fitted.predict_proba(rows)
    for model in fitted, bnlab.load_classifier("model.json"):
        for table in pd.read_csv("rows.csv"), bnlab.read_table("rows.csv", like=model):
            assert model.predict_proba(table) == pytest.approx(right)
        case = {"age": -999, "cough": "unknown"}
        assert model.explain(case).posterior.sort_index().tolist() == pytest.approx(right[0])


@pytest.mark.parametrize("making", ["fit", "fit --stream", "learn"])
def test_the_commands(rows, making):
    flags = ["--missing-values", ",".join(MARKERS[::-1]), "-o", "model.json"]
    assert main([*making.split(), "rows.csv", *flags]) == 0
    assert main("predict model.json rows.csv --target ill -o found.csv".split()) == 0  # noqa: SIM905
    right = bnlab.Network.load("model.json").predict_proba(rows, "ill")["yes"]
    assert pd.read_csv("found.csv")["P(yes)"].tolist() == pytest.approx(right.tolist())


def test_a_network_remembers_through_its_edits(rows):
    table = bnlab.read_table("rows.csv", missing_values=MARKERS)
    network = bnlab.Network.fit({"age": ["ill"]}, table).annotated("age", title="Age")
    raw = pd.read_csv("rows.csv")
    assert network.log_likelihood(raw).equals(network.log_likelihood(rows))
    assert network.query("ill", {"age": -999}).equals(network.query("ill"))
    assert network.updated(raw).table("age").equals(network.updated(rows).table("age"))


def test_a_marker_that_was_put_back_is_a_value(rows):
    table = bnlab.read_table("rows.csv", missing_values=["0", "-999"])
    model = bnlab.NaiveBayes().fit(table.assign(age=table.age.fillna(0)), "ill")
    assert model.explain({"age": 0}).values["age"] == 0


def test_the_decimal_mark_settles_only_what_a_new_file_leaves_open(rows, tmp_path):
    (tmp_path / "old.csv").write_text("x;y\n1,250;a\n2,500;b\n1,125;a\n2,750;b\n")
    model = bnlab.NaiveBayes().fit(bnlab.read_table("old.csv", decimal=","), "y")
    for text, right in ("x;y\n1,375;a\n", 1.375), ("x,y\n1.5,a\n", 1.5):
        (tmp_path / "new.csv").write_text(text)
        assert bnlab.read_table("new.csv", like=model).x.tolist() == [right]
