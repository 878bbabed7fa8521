"""fit, show, predict and explain, as a user runs them."""

import io

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab.cli.main import main
from bnlab.formats.tables import raw
from bnlab.formats.tables.writer import csv_cell

S = "a,b,c\nx,u,p\nx,v,p\ny,v,p\ny,v,q\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in a scratch folder, after writing each keyword as a CSV file of that name."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, status=0, **files):
        for name, text in files.items():
            (tmp_path / f"{name}.csv").write_text(text, encoding="utf-8")
        outcome = main([*line.split(), *more])
        out, run.err = capsys.readouterr()
        assert outcome == status, run.err
        return out

    return run


def parsed(text):
    return pd.read_csv(io.StringIO(text), keep_default_na=False)


def test_the_textbook_day(run):
    assert "Target: play (the last column)" in run("fit weather -m nb:smoothing=0 -o m.json")
    shown = [line.split() for line in run("show m.json").splitlines()]
    assert ["sunny", "3", "2", "3/5", "=", "0.6", "2/9", "=", "0.2222"] in shown
    day = "explain m.json temperature=cool humidity=high windy=TRUE"
    assert "0.204583" in run(f"{day} outlook=sunny")
    assert "0.409836" in run(f"{day} outlook=?")
    assert run(day) == run(f"{day} outlook=")
    row = "explain m.json outlook=rainy temperature=mild humidity=high windy=false"
    assert run("explain m.json --data weather --row 4") == run(row)


def test_explain_with_costs_and_shapley_values(run):
    run("fit weather -m nb:smoothing=0 -o m.json")
    printed = run("explain m.json outlook=rainy --costs no:yes=5 --shapley")
    assert "Prediction: no, with probability 0.4000" in printed
    assert ["outlook", f"{2 / 5 - 5 / 14:+.4f}"] in [line.split() for line in printed.splitlines()]


def test_a_network_has_no_class_to_explain(run):
    bnlab.Network.fit({"play": []}, bnlab.load_dataset("weather")).save("net.json")
    run("explain net.json play=yes", status=2)
    assert "bnlab findings" in run.err


def test_predictions_by_name_with_holes_and_unseen_values(run):
    run("fit s.csv -o m.json", s=S)
    answers = parsed(run("predict m.json t.csv", t="extra,B,a\n1,v,X\n2,v,?\n3,v,z\n"))
    assert list(answers) == ["prediction", "P(p)", "P(q)"]
    np.testing.assert_allclose(answers["P(p)"], [81 / 106, 9 / 14, 9 / 14], atol=1e-9)
    assert run.err.count("\n") == 1
    assert "'a' holds 'z'" in run.err


def test_an_absent_column_is_missing(run):
    run("fit s.csv -o m.json", s=S)
    assert parsed(run("predict m.json t.csv", t="b\nv\n"))["P(p)"][0] == pytest.approx(9 / 14)
    assert "No column for 'a'" in run.err


@pytest.mark.parametrize(("cell", "expected"), [("01", 81 / 106), ("1", 27 / 52), ("1.0", 27 / 52)])
def test_codes_that_look_like_numbers(run, cell, expected):
    run("fit s.csv -o m.json", s=S.replace("x", "01").replace("y", "1"))
    answers = parsed(run("predict m.json t.csv", t=f"a,b\n{cell},v\n"))
    # For y: (4/6)(2/5)(3/5) against (2/6)(2/3)(2/3).
    assert answers["P(p)"][0] == pytest.approx(expected)


def test_a_model_fitted_without_a_header_takes_one_bare_row(run):
    run("fit s.csv --no-header -o m.json", s=S.split("\n", 1)[1])
    assert parsed(run("predict m.json t.csv", t="x,v\n"))["P(p)"][0] == pytest.approx(81 / 106)


@pytest.mark.parametrize("model", ["majority", "oner", "tan", "aode", "nb:missing=category"])
def test_predictions_equal_the_librarys(run, model):
    frame = bnlab.load_dataset("weather-numeric")
    frame.loc[2, "humidity"] = np.nan
    run(f"fit w.csv -m {model} -o m.json", w=frame.to_csv(index=False))
    answers = parsed(run("predict m.json w.csv"))
    fitted = bnlab.load_classifier("m.json")
    np.testing.assert_allclose(answers.iloc[:, 1:], fitted.predict_proba(frame), atol=1e-9)
    assert answers["prediction"].tolist() == fitted.predict(frame).tolist()


def test_ranking_parts_rows_whose_probabilities_round_to_one(run):
    run("fit s.csv -o m.json", s="v,c\n-1,lo\n1,lo\n9,hi\n11,hi\n")
    rows = "id,v\n007,30\n008,-5\n009,40\n"
    answers = pd.read_csv(
        io.StringIO(run("predict m.json t.csv --rank hi --keep ID", t=rows)), dtype={"id": str}
    )
    assert answers[["row", "id"]].to_numpy().tolist() == [[3, "009"], [1, "007"], [2, "008"]]
    assert answers["P(hi)"].tolist()[:2] == [1, 1]
    # Equal variances of 2 and means of 0 and 10 give log-odds of 5v - 25.
    np.testing.assert_allclose(answers["log_odds"], [175, 125, -50])


def test_weights_equal_repeated_rows(run):
    run("fit s.csv -o m.json", s=S + "y,v,q\n")
    weighted = "a,b,c,n\nx,u,p,1\nx,v,p,1\ny,v,p,1\ny,v,q,2\n"
    for flag in ("--stream", "--no-stream"):
        run(f"fit w.csv --weights n -o w.json {flag}", w=weighted)
        assert run("predict w.json s.csv") == run("predict m.json s.csv")


@pytest.mark.parametrize("model", ["nb", "tan"])
def test_a_streamed_fit_equals_a_fit_in_memory(run, monkeypatch, model):
    random = np.random.default_rng(0)
    classes = np.sort(random.integers(0, 3, 1800))
    frame = pd.DataFrame(
        {
            "size": (classes + random.normal(size=1800)).round(2),
            "shade": np.array(list("pqrs"))[classes + random.integers(0, 2, 1800)],
            "c": np.where(random.random(1800) < 0.05, np.nan, classes),
        }
    )
    whole = run(f"fit t.csv -m {model} -o m.json", t=frame.to_csv(index=False))
    whole += run.err + run("predict m.json t.csv")
    monkeypatch.setattr(raw, "CHUNK_CELLS", 1)
    streamed = run(f"fit t.csv -m {model} -o m.json --stream")
    streamed += run.err + run("predict m.json t.csv")
    assert streamed.splitlines()[:5] == whole.splitlines()[:5]
    tables = [parsed(text[text.index("prediction") :]) for text in (streamed, whole)]
    pd.testing.assert_frame_equal(*tables, atol=1e-9)


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("-2+3", "'-2+3"),
        ("x;=1", '"x;=1"'),
        ('a,"b"', '"a,""b"""'),
        ("-1", "-1"),
        ("+", "+"),
        ("<=50K", "<=50K"),
    ],
)
def test_cells_are_safe_in_a_spreadsheet(value, cell):
    assert csv_cell(value) == cell


def test_odd_classes_reach_the_file(run, tmp_path):
    run("fit s.csv -o m.json", s='a,c\nx,=1+1\ny,"雨,雪"\n')
    run("predict m.json s.csv -o out.csv")
    answers = parsed((tmp_path / "out.csv").read_text(encoding="utf-8"))
    assert answers["prediction"].tolist() == ["'=1+1", "雨,雪"]
    assert "2 of 2 predictions" in run.err


def test_show_takes_a_network_file(run):
    frame = bnlab.load_dataset("weather")
    bnlab.Network.fit(bnlab.DAG({"play": [], "windy": ["play"]}), frame).save("net.bif")
    assert "P(windy | play)" in run("show net.bif")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit gone.csv -o kept.json", "No such file"),
        ("fit s.csv --target z -o kept.json", "Unknown target"),
        ("fit s.csv -m tann -o kept.json", "Did you mean 'tan'"),
        ("fit n.csv -o kept.json", "300 different values"),
        ("fit n.csv -o kept.json --stream", "300 different values"),
        ("fit s.csv --weights a -o kept.json", "must be numbers"),
        ("fit s.csv -o s.csv", "would replace an input"),
        ("fit s.csv -o gone/m.json", "no folder"),
        ("predict s.csv s.csv -o kept.csv", "s.csv"),
        ("predict m.json n.csv -o kept.csv", "none of its columns"),
        ("predict m.json s.csv --rank z -o kept.csv", "Unknown state"),
        ("predict m.json s.csv --keep z -o kept.csv", "no column 'z'"),
        ("show cut.json", "cut.json"),
        ("explain m.json a", "name=value"),
        ("explain m.json a=x a=y", "twice"),
        ("explain m.json a=z", "Unknown state"),
        ("explain m.json --data s.csv --row 5", "rows 1 to 4"),
    ],
)
def test_failures_give_one_message_and_leave_files_alone(run, tmp_path, line, message):
    run("fit s.csv -o m.json", s=S, n="k,price\n" + "".join(f"{i % 2},{i}\n" for i in range(300)))
    (tmp_path / "kept.json").write_text("precious")
    (tmp_path / "kept.csv").write_text("precious")
    (tmp_path / "cut.json").write_text((tmp_path / "m.json").read_text()[:200])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert run(line, status=2) == ""
    assert message in run.err
    assert run.err.count("\n") == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_reasons_are_the_largest_contributions_to_each_prediction(run):
    run("fit iris -m tan:numeric=gaussian -o m.json")
    iris, found = bnlab.load_dataset("iris"), parsed(run("predict m.json iris --reasons 2"))
    assert list(found)[4:] == ["against", "reason 1", "weight 1", "reason 2", "weight 2"]
    model = bnlab.load_classifier("m.json")
    for row in (0, 70, 133):
        weights = model.explain(iris.iloc[row, :-1]).weights_of_evidence()
        assert weights.name == "{prediction} against {against}".format(**found.loc[row])
        name = weights.iloc[1:].idxmax()
        assert found.loc[row, "reason 1"] == f"{name} = {iris.loc[row, name]:g}"
        assert float(found.loc[row, "weight 1"]) == pytest.approx(weights[name])
    run("predict m.json iris --reasons 0", status=2)
    run("predict m.json iris --reasons --impute", status=2)


def test_reasons_name_words_stay_text_and_never_speak_against(run):
    mail = 'body,=a,c\nwin cash now,"x,1",spam\ncash prize,y,spam\nlunch at noon,y,ham\n'
    run("fit mail.csv --text body -o m.json", mail=mail)
    new = 'body,=a\ncash cash win lunch,"x,1"\nlunch,"x,1"\n?,?\n'
    found = parsed(run("predict m.json new.csv --reasons --rank spam", new=new)).set_index("row")
    assert found.loc[1, ["reason 1", "reason 2"]].tolist() == ["body has cash, win", "'=a = x,1"]
    assert found.loc[3, ["reason 1", "weight 1"]].tolist() == ["", ""]
    assert list(found)[-1] == "log_odds"
