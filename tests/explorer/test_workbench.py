"""The workbench, in a browser and over HTTP."""

import http.client
import json
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import bnlab
from bnlab.workbench import actions, server
from bnlab.workbench.actions import first_work
from bnlab.workbench.drafts import Draft
from bnlab.workbench.measures import measure
from bnlab.workbench.tables import OpenTable

ASIA = Path(__file__).parents[2] / "structures" / "asia.bif"


class Client:
    def __init__(self, address):
        self.address, self.host = address, urlsplit(address).netloc
        self.token = dict(parse_qsl(urlsplit(address).query))["token"]

    def ask(self, path, body=None, headers=None, **query):
        connection = http.client.HTTPConnection(self.host, timeout=120)
        where = f"{path}?{urlencode({'token': self.token} | query)}"
        connection.request("GET" if body is None else "POST", where, body, headers or {})
        response = connection.getresponse()
        return response.status, response.read()

    def get(self, path):
        return json.loads(self.ask(path)[1])

    def ended(self):
        while (status := self.get("/status"))["job"]:
            time.sleep(0.05)
        return status

    def do(self, action, **values):
        """The job's error, if it has one."""
        assert self.ask(f"/do/{action}", json.dumps(values))[0] == 200
        return self.ended()["error"]

    def edit(self, change, *values):
        assert self.do("edit", change=change, values=values) == ""

    def upload(self, name, content):
        assert self.ask("/upload", content, name=name)[0] == 200
        return self.ended()["error"]

    def saved(self, path, model=actions.YOURS):
        status, content = self.ask("/download", model=model, format=path.suffix[1:])
        assert status == 200, content
        path.write_bytes(content)
        return path


@pytest.fixture
def bench(tmp_path):
    (tmp_path / "uploads").mkdir()
    served = server.Server(first_work(["weather"]), tmp_path / "uploads")
    thread = threading.Thread(target=served.run)
    thread.start()
    yield Client(served.address)
    served.stop()
    thread.join()


def go(page, section):
    page.locator("nav").get_by_role("button", name=section).click()


def test_from_a_table_to_a_report_with_a_bad_file_and_a_reload_on_the_way(bench, tab):
    tab.goto(bench.address)
    tab.locator(".card").first.wait_for()
    assert tab.locator("figcaption b").all_text_contents() == [
        "Naive Bayes",
        "Tree-augmented (TAN)",
    ]
    go(tab, "Table")
    rows = bnlab.load_dataset("iris").iloc[::3, 2:].assign(plot=[1, 2] * 25).iloc[:, [2, 0, 1, 3]]
    good = {"name": "<b>.csv", "mimeType": "text/csv", "buffer": rows.to_csv(index=False).encode()}
    tab.locator("input[type=file]").set_input_files(good)
    tab.get_by_role("heading", name="<b>.csv").wait_for()
    tab.get_by_label("Class", exact=True).select_option("species")
    tab.get_by_role("rowheader", name="species the class").wait_for()
    tab.get_by_label("Take plot as").select_option("categorical")
    tab.get_by_text("1 (25), 2 (25)").wait_for()

    tab.locator("input[type=file]").set_input_files(good | {"name": "bad.bif", "buffer": b"?"})
    assert tab.get_by_role("alert").inner_text().startswith("bad.bif")
    tab.reload()
    tab.get_by_role("rowheader", name="species the class").wait_for()

    tab.get_by_role("button", name="Compare models").click()
    tab.get_by_label("k-dependence").uncheck()
    tab.get_by_label("Folds").select_option("2")
    tab.get_by_role("button", name="Compare them").click()
    report = tab.frame_locator("iframe")
    assert "<b>.csv" in report.locator("h1").inner_text()
    report.frame_locator("iframe").locator(".card").first.wait_for(state="attached")


def test_building_from_nothing_with_undo(bench, tab, tmp_path):
    tab.goto(bench.address)
    go(tab, "Build")
    tab.get_by_role("button", name="Nothing").click()
    tab.get_by_label("New node").fill("effect")
    tab.get_by_role("button", name="Add the node").click()
    tab.get_by_role("heading", name="effect").wait_for()
    tab.get_by_label("Add a parent").select_option("cause")
    tab.get_by_label("yes, given yes").fill("0.9")
    tab.get_by_role("button", name="Set the table").click()
    effect = tab.locator("[data-node=effect]")
    effect.get_by_text("70.0%").wait_for()
    tab.get_by_role("button", name="Draw an arc").click()
    tab.locator("[data-node=cause] .frame").click(position={"x": 30, "y": 10})
    assert "cycle" in tab.get_by_role("alert").inner_text()
    tab.get_by_role("button", name="Undo").click()
    effect.get_by_text("50.0%").first.wait_for()
    tab.reload()
    tab.get_by_role("button", name="Redo").click()
    effect.get_by_text("70.0%").wait_for()
    go(tab, "Save")
    with tab.expect_download() as download:
        tab.get_by_label("Save your network as GeNIe").click()
    download.value.save_as(tmp_path / "a.xdsl")
    assert bnlab.Network.load(tmp_path / "a.xdsl").query("effect")["yes"] == pytest.approx(0.7)


def test_an_edit_shows_in_the_score_and_the_cross_validated_accuracy(bench):
    assert bench.do("open_built_in", name="iris") == bench.do("start_learned", learner="nb") == ""
    bench.edit("with_arc", "petal_length", "petal_width")
    bench.edit("with_table", "species", [[1, 0, 0]])
    history = [version["measures"] for version in bench.get("/work")["draft"]["history"]]
    iris = bnlab.load_dataset("iris")
    X, y = iris.iloc[:, :4], iris.species
    model = bnlab.NetworkClassifier(
        dict.fromkeys(X, "species") | {"petal_width": ["species", "petal_length"]}
    )
    guesses = cross_val_predict(model, X, y, cv=StratifiedKFold(10, shuffle=True, random_state=0))
    network = model.fit(X, y).network_
    score = network.log_likelihood(iris).sum() - network.n_parameters * np.log(150) / 2
    assert history[1] == pytest.approx({"score": score, "accuracy": np.mean(guesses == y)})
    assert history[2] == {"score": None, "accuracy": pytest.approx(1 / 3)}


def test_the_python_repeats_the_work(bench, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert bench.do("start_learned", learner="nb") == ""
    bench.edit("with_table", "windy", [[0.2, 0.8], [0.7, 0.3]])
    bench.edit("with_arc", "outlook", "windy")
    bench.edit("without_node", "humidity")
    bench.edit("with_node", "humidity", [])
    bench.edit("with_arc_reversed", "play", "temperature")
    bench.edit("renamed", "outlook", 'sky\'s "look"')
    bench.edit("with_states", "windy", ["calm", "gusty"])
    assert bench.do("show", models=["tan", actions.YOURS]) == ""
    exec(bench.get("/work")["script"], repeated := {})
    network = bnlab.Network.load(bench.saved(tmp_path / "a.json"))
    assert repeated["network"].dag == network.dag
    for node in network.nodes:
        pd.testing.assert_frame_equal(repeated["network"].table(node), network.table(node))
    assert network.table("windy")["calm"].round(9).unique().tolist() == [0.2, 0.7]
    assert Path("page.html").is_file()
    assert bnlab.load_classifier(bench.saved(tmp_path / "b.json", "tan")).target_ == "play"
    assert bench.saved(tmp_path / "c.png", "").read_bytes().startswith(b"\x89PNG")


def test_a_table_of_numbers_has_no_class_but_still_a_graph(bench):
    random = np.random.default_rng(0)
    x = random.normal(size=200)
    frame = pd.DataFrame({"x": x, "z": random.normal(size=200), "y": x + random.normal(size=200)})
    assert bench.upload("numbers.csv", frame.to_csv(index=False)) == ""
    assert bench.do("start_learned", learner="search") == ""
    (arc,) = bench.get("/page/draft")["models"][0]["arcs"]
    assert {arc["parent"], arc["child"]} == {"x", "y"}
    bench.edit("without_arc", arc["parent"], arc["child"])
    before, after = (v["measures"]["score"] for v in bench.get("/work")["draft"]["history"])
    assert after < before - 30


def test_an_opened_network_can_be_edited_or_fitted_again(bench):
    rows = bnlab.Network.load(ASIA).sample(300, random_state=0)
    assert bench.upload("asia.bif", ASIA.read_bytes()) == ""
    assert bench.get("/work")["fitting"] == []
    assert bench.upload("rows.csv", rows.to_csv(index=False)) == ""
    assert bench.get("/work")["fitting"] == ["asia.bif"]
    assert bench.do("show", models=["asia.bif"]) == ""
    assert bench.get("/page/shown")["rows"]["total"] == 300
    for refit in False, True:
        assert bench.do("start_opened", name="asia.bif", refit=refit) == ""
        assert bench.get("/work")["draft"]["table"] == ("rows.csv" if refit else None)


def test_a_job_shows_progress_can_be_cancelled_and_may_fail(bench, tab, monkeypatch):
    stopped = threading.Event()

    def endless(*_, progress, **__):
        try:
            while True:
                progress(3, 8)
                time.sleep(0.02)
        finally:
            stopped.set()

    monkeypatch.setattr(actions, "compare", endless)
    before, asked = bench.get("/work"), {"models": ["nb"], "folds": 2, "metric": "accuracy"}
    bench.ask("/do/compare_models", json.dumps(asked))
    assert bench.ask("/do/start_blank", "{}")[0] == 400
    tab.goto(bench.address)
    tab.locator("progress[value='3'][max='8']").wait_for()
    tab.get_by_role("button", name="Cancel").click()
    tab.get_by_text("Nothing has changed").wait_for()
    assert stopped.wait(60)
    monkeypatch.setattr(actions, "compare", lambda *_, **__: 1 / 0)
    assert "ZeroDivisionError" in bench.do("compare_models", **asked)
    assert bench.get("/work") == before


def test_a_request_needs_the_token_the_host_and_the_origin(bench):
    assert bench.host.startswith("127.0.0.1:")
    for path, body in ("/", None), ("/work", None), ("/do/start_blank", "{}"):
        assert bench.ask(path, body, token="")[0] == bench.ask(path, body, token="é")[0] == 403
        assert bench.ask(path, body, {"Host": "example.test"})[0] == 403
        assert bench.ask(path, body, {"Origin": "http://example.test"})[0] == 403
        assert bench.ask(path, body, {"Origin": "null"})[0] == 403
    assert bench.get("/work")["draft"] is None
    assert bench.ask("/work", None, {"Origin": f"http://{bench.host}"})[0] == 200


def test_a_request_names_no_path_and_no_code(bench, tmp_path, monkeypatch):
    bnlab.load_dataset("iris").to_csv(private := tmp_path / "private.csv")
    assert "Unknown" in bench.do("open_built_in", name=str(private))
    assert "Unknown" in bench.do("read_again", options={"like": str(private)})
    for model in str(ASIA), f"network:structure={ASIA}", "sklearn.svm.SVC":
        assert "Unknown" in bench.do("show", models=[model])
        assert "Unknown" in bench.do("compare_models", models=[model], folds=2, metric="accuracy")
    assert "whole" in bench.do("compare_models", models=["nb"], folds=str(private), metric="auc")
    assert "Unknown" in bench.do("edit", change="save", values=[str(private)])
    assert bench.ask("/do/open_file", json.dumps({"source": str(private)}))[0] == 400
    assert bench.ask("/download", model="nb", format="/../x")[0] == 400
    bench.upload("../plugin.py", f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert {path.name for path in tmp_path.iterdir()} == {"private.csv", "uploads"}
    monkeypatch.setattr(server, "MAX_UPLOAD_BYTES", 10)
    for body in b"a,b\n" * 9, iter([b"a,b\n"] * 9):
        status, message = bench.ask("/upload", body, name="large.csv")
        assert (status, message.startswith(b"The limit is")) == (400, True)


def test_the_command_prints_its_address_and_ends_cleanly():
    command = [sys.executable, "-m", "bnlab", "explore", ASIA, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert Client(process.stdout.readline().strip()).get("/work")["shown"] == [str(ASIA)]
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0


@pytest.mark.parametrize("learner", ["kdb", "tan"])
def test_a_learned_graph_is_learned_again_in_each_fold(learner):
    frame = pd.DataFrame(np.random.default_rng(0).choice(["u", "v"], (100, 31))).add_prefix("x")
    draft = Draft.learned(OpenTable("noise", "noise", frame), learner)
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    expected = (cross_val_predict(bnlab.make_classifier(learner), X, y, cv=folds) == y).mean()
    assert measure(draft, lambda *_: None)["accuracy"] == pytest.approx(expected, abs=0.05)
    parent, child = next(arc for arc in draft.network.arcs if "x30" not in arc)
    edited = draft.with_arc_reversed(parent, child) if learner == "tan" else draft
    assert set(edited.graph_from(draft.table).arcs) == set(edited.network.arcs)
