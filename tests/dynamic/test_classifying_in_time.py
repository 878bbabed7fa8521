"""`SequenceClassifier`, and its comparison with the same model without time."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

import bnlab
from bnlab import BnlabError, SequenceClassifier
from bnlab.cli.main import main

WHERE = {"sequence": "sequence", "time": "time"}


def diaries(stay=0.9, n_steps=25, sequences=40, seed=0):
    """Three classes that persist with this chance, and two weak signs of them."""
    rng = np.random.default_rng(seed)
    sign = 0.5 * np.eye(3, 4) + 0.125
    world = bnlab.DynamicNetwork.from_tables(
        {"y": [bnlab.Lag("y")], "a": ["y"], "b": ["y"]},
        {"y": ["q", "p", "r"], "a": list("wxyz"), "b": None},
        {
            "y": stay * np.eye(3) + (1 - stay) * np.array([0.5, 0.3, 0.2]),
            "a": sign,
            "b": [[0, 1], [0.5, 1], [1, 1]],
        },
        first={"y": [0.5, 0.3, 0.2]},
    )
    return world.sample(n_steps, sequences=sequences, random_state=rng)


@pytest.mark.parametrize("name", ["nb", "tan", "aode", "multinet", "bn"])
@pytest.mark.parametrize("smooth", [False, True])
def test_against_every_path(name, smooth):
    rows = diaries()
    model = SequenceClassifier(name, smooth=smooth, **WHERE).fit(rows, "y")
    own, plain = rows.iloc[[0, 1, 3, 4]], model.estimator_
    prior = plain.predict_proba(own[["a", "b"]][:1].map(lambda _: np.nan))[0]
    says = np.insert(plain.predict_proba(own[["a", "b"]]) / prior, 2, 1, axis=0)
    moves = model.transitions_.loc[model.classes_, model.classes_].to_numpy()
    expected = np.zeros((5, 3))
    for step in range(5):
        for path in itertools.product(range(3), repeat=5 if smooth else step + 1):
            chance = prior[path[0]] * moves[path[:-1], path[1:]].prod()
            expected[step, path[step]] += chance * says[range(len(path)), path].prod()
    expected = np.delete(expected / expected.sum(axis=1, keepdims=True), 2, axis=0)
    assert model.predict_proba(own[::-1]) == pytest.approx(expected[::-1])


def test_it_reads_neither_the_classes_nor_the_future():
    rows = diaries()
    model = SequenceClassifier(bnlab.TAN(), **WHERE).fit(rows, "y")
    found, is_early = model.predict_proba(rows), rows["time"] < 10
    assert (model.predict_proba(rows.assign(y="p")) == found).all()
    assert (model.predict_proba(rows.drop(columns="y")) == found).all()
    assert model.predict_proba(rows[is_early]) == pytest.approx(found[is_early])
    same = model.network_.filter(rows.drop(columns="y"), "y", **WHERE)
    assert same[model.classes_].to_numpy() == pytest.approx(found)
    assert model.transitions_.loc["q", "q"] == pytest.approx(0.95, abs=0.03)


def test_a_far_value_keeps_its_logarithm():
    rows = pd.DataFrame({"x": [0.0, 0.1, 9.0, 9.1] * 5, "y": list("aabb") * 5})
    model, far = SequenceClassifier().fit(rows, "y"), pd.DataFrame({"x": [0.0]})
    expected = model.estimator_.predict_log_proba(far)
    assert expected.min() < -1000
    assert model.predict_log_proba(far) == pytest.approx(expected)


def test_it_is_saved(tmp_path):
    rows = diaries()
    model = SequenceClassifier("kdb", smooth=True, **WHERE).fit(rows, "y")
    model.save(tmp_path / "model.json")
    found = bnlab.load_classifier(tmp_path / "model.json")
    assert found.predict_proba(rows[::2]) == pytest.approx(model.predict_proba(rows[::2]))


def test_compare_holds_out_whole_sequences_and_says_that_time_helps(tmp_path):
    rows = diaries().sample(frac=1, random_state=0)
    result = bnlab.compare(rows, "y", ["majority", "nb", "tan"], folds=4, **WHERE)
    assert list(result.evaluations) == ["majority", "nb", "nb in time", "tan", "tan in time"]
    assert "Time helps nb by" in result.verdict
    assert result.summary["parameters"]["nb in time"] == result.summary["parameters"]["nb"] + 6
    folds = pd.Series(result.task.folds[0], rows.index)
    assert folds.groupby(rows["sequence"]).nunique().max() == 1
    by_hand = SequenceClassifier("tan", **WHERE).fit(rows[folds > 0], "y")
    found = result.probabilities("tan in time")[folds == 0]
    assert found.to_numpy() == pytest.approx(by_hand.predict_proba(rows[folds == 0]))
    assert result.fitted("nb in time").score(rows, "y") > result.fitted("nb").score(rows, "y")
    result.draw(tmp_path / "graphs.dot")
    assert "y[t-1]" in (tmp_path / "graphs.dot").read_text()


def test_time_is_not_said_to_help_independent_steps():
    result = bnlab.compare(diaries(stay=0), "y", ["nb"], **WHERE)
    assert "Time makes no clear difference to nb." in result.verdict


def test_a_named_sequence_classifier_brings_its_columns_and_its_plain_model():
    models = {
        "nb": "nb",
        "hmm": SequenceClassifier(**WHERE),
        "late": SequenceClassifier("tan", smooth=True),
    }
    result = bnlab.compare(diaries(), "y", models, folds=3)
    assert {n: t.against for n, t in result.time_effects.items()} == {
        "hmm": "nb",
        "late": "late without time",
    }
    assert list(result.task.X) == ["a", "b"]


def test_one_sequence_is_tested_on_later_periods_and_unlabelled_rows_leave_gaps():
    rows = diaries(n_steps=600, sequences=1).drop(columns=list(WHERE))
    rows["y"] = rows["y"].mask(rows.index % 7 == 3)
    with pytest.warns(bnlab.BnlabWarning, match="no class|left out"):
        result = bnlab.compare(rows, "y", ["nb"], sequence=True, folds=1, learning_curves=[150])
    found, labelled = result.probabilities("nb in time"), rows.dropna().rename_axis("at")
    by_hand = SequenceClassifier(time="at").fit(labelled.drop(found.index), "y")
    assert found.to_numpy() == pytest.approx(by_hand.predict_proba(labelled.loc[found.index]))
    assert len(result.fitted("nb in time").predict(rows)) == len(rows)


def test_the_command_with_a_test_table(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    tables = {"train.csv": diaries(), "test.csv": diaries(seed=1)}
    for name, rows in tables.items():
        rows["time"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rows["time"], "D")
        rows.sample(frac=1, random_state=0).to_csv(name, index=False)
    options = "--target y --sequence sequence --time time -m nb --test test.csv --json"
    assert main(["compare", "train.csv", *options.split()]) == 0
    found = json.loads(capsys.readouterr().out)["models"][1]
    by_hand = SequenceClassifier(**WHERE).fit(tables["train.csv"], "y")
    assert found["accuracy"] == pytest.approx(by_hand.score(tables["test.csv"], "y"))
    assert found["time_effect"]["against"] == "nb"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": KFold(3, shuffle=True)}, "one part of a sequence"),
        ({"groups": "a"}, "one part of a sequence"),
        ({"bias_variance": True}, "not on sequences"),
        ({"sequence": True}, "comes more than once"),
        ({"models": [SequenceClassifier(time="b")]}, "one time"),
    ],
)
def test_what_would_break_a_sequence_is_refused(options, message):
    with pytest.raises(BnlabError, match=message):
        bnlab.compare(diaries(), "y", **({"models": ["nb"], "folds": 3} | WHERE | options))


def test_a_notice_if_no_labelled_steps_are_neighbours():
    with pytest.warns(bnlab.BnlabWarning, match="nothing is learned about time"):
        SequenceClassifier(interval=1, **WHERE).fit(diaries(n_steps=24)[::2], "y")
