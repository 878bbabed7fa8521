"""Tables, models, comparisons and predictions, and what each knows of its sources."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab import BnlabError
from bnlab.workbench import actions, graphs, models, work_files
from bnlab.workbench.messages import on_screen
from bnlab.workbench.predictions import page_of_rows
from bnlab.workbench.script import script
from bnlab.workbench.store import Store
from bnlab.workbench.views import shown_record
from bnlab.workbench.work import Work
from tests.workbench.users import ASIA, patients

SAMPLE = Path(__file__).parent / "version-1.bnlab"


def stale(user):
    return {item.id for item in user.work.items.values() if user.work.staleness(item)}


def test_a_change_leaves_stale_just_what_was_made_from_it(user):
    other = user.do("fit", table=user.do("open_built_in", name="weather"), spec="nb")
    table = user.open_patients()
    model = user.do("fit", table=table, spec="tan")
    answers = user.open("new.csv", patients(20, 1), model=model)
    report = user.do("compare_models", table=table, specs=["nb"], folds=2)
    drawn = user.do("start_network", table=table, learner="nb")
    user.do("rename", item=table, name="ward rounds")
    assert not stale(user)

    user.do("choose_class", item=table, column="cough")
    assert stale(user) == {model, answers, report, drawn}
    for key, suffix in (model, "json"), (answers, "csv"), (report, "html"), (drawn, "bif"):
        with pytest.raises(BnlabError, match="out of date"):
            user.saved(key, suffix=suffix)
    with pytest.raises(BnlabError, match="ward rounds has changed"):
        shown_record(user.work, [other, model])
    user.do("choose_class", item=table, column="ill")
    assert not stale(user)

    user.do("choose_class", item=table, column="cough")
    user.do("take_as", item=table, column="ward", kind="ignore")
    for key in answers, report, drawn:
        user.do("bring_up_to_date", item=key)
    assert not stale(user)
    assert user.saved(model).target_ == user[answers].target == "cough"
    assert user[report].name == "Comparison on cough"
    assert set(user.saved(drawn).network_.arcs) == {("cough", n) for n in ("age", "wheeze", "ill")}


@pytest.mark.parametrize("spec", models.offered())
def test_every_model_that_can_be_compared_predicts_with_reasons(user, spec):
    model = user.do("fit", table=user.open_patients(), spec=spec)
    new = patients(30, 1).drop(columns="ill").iloc[:, ::-1]
    found = pd.read_csv(
        user.saved(user.open("new.csv", new, model=model), suffix="csv"), dtype={"id": str}
    )
    pd.testing.assert_frame_equal(found[new.columns], new, check_dtype=False)

    reading = {"missing_values": "-999"}
    table = bnlab.read_table(user.folder / "patients.csv", **reading)
    right = bnlab.compare(table, "ill", [spec], folds=2).fitted(spec)
    rows = new.assign(age=new.age.where(new.age > 0))[table.columns.drop("ill")]
    assert found[["P(no)", "P(yes)"]].to_numpy() == pytest.approx(right.predict_proba(rows))
    assert found.prediction.tolist() == right.predict(rows).tolist()
    if spec in models.RIVALS:
        assert found["reason 1"].str.startswith("age").any()
        return
    assert user.saved(model, rows=True).predict_proba(new) == pytest.approx(
        right.predict_proba(rows)
    )
    for shown in page_of_rows(user.work, user[user.work.focus], "", 0):
        ours, theirs = np.log(shown["chances"])[[shown["best"], shown["rival"]]]
        assert sum(shown["weights"]) == pytest.approx(ours - theirs)
    for row in range(4 * (spec != "ensemble")):  # Its `explain` averages over many orders.
        weights = right.explain(rows.iloc[row]).weights_of_evidence().drop("prior")
        if weights.max() > 0.01:
            assert found["reason 1"][row].startswith(weights.idxmax())
            assert found["reason 1"][row].endswith(f"({weights.max():+.2f})")
        else:
            assert pd.isna(found["reason 1"][row])


def test_a_text_is_named_by_its_telling_words(user):
    notes = ["win a free prize now", "lunch at noon today", "free prize draw", "see you at lunch"]
    table = user.open("mail.csv", pd.DataFrame({"note": notes, "kind": ["spam", "ham"] * 2}))
    user.do("take_as", item=table, column="note", kind="text")
    model = user.do("fit", table=table, spec="nb")
    assert "cannot be drawn" in shown_record(user.work, [model])["problem"]
    answers = user.open("new.csv", "note,from\na free lunch prize,=x\n", model=model)
    (row,) = pd.read_csv(user.saved(answers, suffix="csv")).to_dict("records")
    assert (row["prediction"], row["from"]) == ("spam", "'=x")
    assert row["reason 1"].startswith("note has prize, free")


def test_the_advised_model_is_the_one_that_the_verdict_names(user):
    for name, specs in ("iris", ["nb", "tan", "kdb"]), ("iris", ["majority", "oner", "aode"]):
        table = user.do("open_built_in", name=name)
        report = user[user.do("compare_models", table=table, specs=specs, folds=3)]
        verdict = user.saved(report.id, suffix="html").read_text("utf-8").partition('"verdict">')[2]
        assert verdict.startswith(f"Use {report.scores[report.advised][0]}")


def test_opening_replaces_nothing_and_removing_keeps_what_can_stand_alone(user):
    table = user.open_patients()
    model, forest = (user.do("fit", table=table, spec=s) for s in ("tan", "decision-tree"))
    before = dict(user.work.items)
    for name, content in ("patients.csv", patients(9, 2)), ("a.txt", "Dear all,\n"), ("e.csv", ""):
        user.open(name, content)
    user.open("asia.bif", ASIA.read_bytes())
    assert before.items() <= user.work.items.items()
    assert [item.name for item in user.work.items.values()][3:5] == ["patients.csv (2)", "a.txt"]

    user.do("remove", item=table)
    assert forest not in user.work.items
    assert user.work.origin(user[model]).startswith("from patients.csv, before")
    assert user.saved(model).target_ == "ill"


def test_another_sheet_opens_after_a_correction(user):
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        patients(20).to_excel(writer, sheet_name="one", index=False)
        bnlab.load_dataset("weather").to_excel(writer, sheet_name="two", index=False)
    table = user.open("book.xlsx", book.getvalue())
    user.do("take_as", item=table, column="age", kind="categorical")
    user.do("read_again", item=table, options={"sheet": "two"})
    assert (user[table].rows, user[table].target) == (14, "play")


def test_a_page_has_rows_or_says_why_not(user):
    one = user.do("fit", table=user.open_patients(), spec="nb")
    other = user.do("fit", table=user.do("open_built_in", name="weather"), spec="nb")
    assert '"rows":null' in user.saved(one, suffix="html").read_text("utf-8")
    assert '"total":150' in user.saved(one, suffix="html", rows=True).read_text("utf-8")
    user.saved(one, other, suffix="html", rows=True)
    assert "no rows to try" in user.notices[0]
    ensemble = user.do("fit", table=next(iter(user[one].sources)), spec="ensemble")
    with pytest.raises(BnlabError, match="made of its training rows"):
        user.saved(ensemble)


def test_the_python_repeats_the_work(user, monkeypatch):
    monkeypatch.chdir(user.folder)
    table = user.open_patients()
    made = [user.do("fit", table=table, spec=spec) for spec in ("kdb", "logistic")]
    made.append(user.do("start_network", table=table, learner="tan"))
    user.edit("add_node", x=0, y=0, name='sky\'s "look"')
    user.edit("add_arc", parent="ill", child='sky\'s "look"')
    user.edit("set_kind", node="cough", kind="noisy")
    user.edit("set_cells", node="ill", cells=[[0, 0, 0.25], [0, 1, 0.75]])
    report = user.do("compare_models", table=table, specs=["nb", "tan"], folds=2)
    answers = [user.open(f"{key}.csv", patients(9, 1), model=key) for key in made]
    exec(script(user.work), repeated := {})
    for key in answers:
        right = pd.read_csv(user.saved(key, suffix="csv"))[["P(no)", "P(yes)"]].to_numpy()
        assert np.asarray(repeated["predictions"][user[key].name]) == pytest.approx(right)
    accuracy = repeated["comparisons"][user[report].name].summary.accuracy
    assert [[name, f"{value:.1%}"] for name, value in accuracy.items()] == user[report].scores


def test_saved_work_opens_whole_and_adds_to_what_is_there(user, tmp_path):
    table = user.open_patients()
    user.open("new.csv", patients(9, 1), model=user.do("fit", table=table, spec="logistic"))
    user.do("start_network", table=table, learner="tan")
    user.edit("set_cells", node="ward", cells=[[0, 0, 0.9]])
    path, original = user.saved(suffix="bnlab"), user.work
    (tmp_path / "elsewhere").mkdir()
    opened = work_files.read_work(path, "work", Store(tmp_path / "elsewhere"))[0]
    assert opened.items == original.items
    assert work_files.merged(original, opened)[0].items == original.items

    user.do("choose_class", item=table, column="cough")
    user.work, keys = work_files.merged(user.work, opened)
    assert keys[table] != table
    assert len(stale(user)) == 3
    assert not stale(user) & set(keys.values())


def test_damaged_work_is_refused(user):
    user.open_patients()
    whole = user.saved(suffix="bnlab").read_bytes()
    with zipfile.ZipFile(io.BytesIO(whole)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    index, table = parts
    newer = json.dumps(json.loads(parts[index]) | {"version": 99})
    changes = {index: parts[index].replace(b"ill", b"age")}, {table: b"a,b"}, {index: newer}
    for change, cause in zip(changes, ["edited", "edited", "newer release"], strict=True):
        with zipfile.ZipFile(path := user.folder / "bad.bnlab", "w") as archive:
            for name, content in (parts | change).items():
                archive.writestr(name, content)
        with pytest.raises(BnlabError, match=cause):
            work_files.read_work(path, "bad", user.work.store)
    path.write_bytes(whole[:-30])
    with pytest.raises(BnlabError, match="damaged"):
        work_files.read_work(path, "bad", user.work.store)


def test_the_sample_of_the_format_still_opens(user):
    user.work = work_files.read_work(SAMPLE, "sample", user.work.store)[0]
    _, model, answers, drawn = user.work.items
    assert not stale(user)
    row = {"outlook": "sunny", "temperature": "cool", "humidity": "high", "windy": True}
    assert user.saved(model).explain(row).posterior["no"] == pytest.approx(0.7353, abs=1e-4)
    assert len(pd.read_csv(user.saved(answers, suffix="csv"))) == 14
    assert user.saved(drawn).network_.table("play").iloc[0].tolist() == [0.25, 0.75]
    assert len(shown_record(user.work, [drawn])["page"]["nodes"]) == 5


@pytest.mark.parametrize(
    ("message", "right"),
    [
        ("/x/1.csv: odd. Pass --header.", "--a b.csv: odd. Use “First row: names”."),
        ("'--sheet' is odd; pass --ignore.", "'--sheet' is odd; use “Taken as: left out”."),
        ("It is idle. Try numeric='quantile'. Or add rows.", "It is idle. Or add rows."),
        ("It has one. `bnlab describe` shows it. Pass --no-stream.", "It has one."),
        ("It is odd. See 'a. b=\"c\"' there.", "It is odd. See 'a. b=\"c\"' there."),
    ],
)
def test_messages_name_controls(message, right):
    assert on_screen(message, {"/x/1.csv": "--a b.csv"}) == right


def test_a_download_has_its_files_marks_and_no_name_twice(user):
    model = user.do("fit", table=user.open_patients(), spec="nb")
    for _ in range(2):
        answers = user.open("neu.csv", "age;cough;prediction\n61,5;yes;?\n30;no;x\n", model=model)
    found = pd.read_csv(user.saved(answers, suffix="csv"), sep=";", decimal=",")
    assert (found.age.tolist(), found.prediction_.tolist()) == ([61.5, 30], ["yes", "no"])
    assert (found["P(yes)"] + found["P(no)"]).tolist() == pytest.approx([1, 1])
    assert sum(item.kind == "table" for item in user.work.items.values()) == 2
    user.do("remove", item=next(iter(user[model].sources)))
    assert "predict_proba" not in script(user.work)


def test_a_learned_graph_is_kept_and_its_python_repeats_it(tmp_path):
    work = actions.open_built_in(Work(Store(tmp_path)), print, "iris")
    work = actions.learn_graph(work, lambda *_: None, work.focus, {"method": "pc", "test": "mi"})
    found, names = graphs.load(work.items[work.focus].file, work.store), {}
    exec(script(work), names)
    (again,) = names["models"].values()
    assert (found, found.strengths) == (again, again.strengths) and found.strengths
    with pytest.raises(bnlab.BnlabError, match="Unknown start"):
        actions.learn_graph(work, print, next(iter(work.items)), {"start": "a.dot"})
