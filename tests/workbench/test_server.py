"""The server: its guards, its jobs, and the work that outlasts it."""

import json
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil

import bnlab
from bnlab.workbench import server
from tests.workbench.users import ASIA, Client, patients

ENDLESS = """
import os, pathlib, bnlab

@bnlab.register("endless")
class Endless(bnlab.NaiveBayes):
    def learn(self, training):
        pathlib.Path("pid.tmp").write_text(str(os.getpid()))
        os.rename("pid.tmp", "pid")
        sum(range(10**15))  # Like a kernel, it never comes back to Python.
"""


@contextmanager
def command(folder, *words):
    words = [sys.executable, "-m", "bnlab", "explore", "--no-browser", *words]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, cwd=folder) as process:
        try:
            yield Client(process.stdout.readline().strip()), process
        finally:
            process.send_signal(signal.SIGTERM)


def test_a_request_needs_the_token_the_host_and_the_origin(client):
    assert client.host.startswith("127.0.0.1:")
    for path, body in ("/", None), ("/work", None), ("/do/start_network", "{}"):
        assert client.current(path, body, token="")[0] == 403
        assert client.current(path, body, token="é")[0] == 403
        assert client.ask(path, body, {"Host": "example.test"})[0] == 403
        assert client.ask(path, body, {"Origin": "http://example.test"})[0] == 403
        assert client.ask(path, body, {"Origin": "null"})[0] == 403
    assert client.work["items"] == []
    assert client.ask("/work", None, {"Origin": f"http://{client.host}"})[0] == 200
    assert "127.0.0.1" in server.own_hosts(80)
    assert "127.0.0.1" not in server.own_hosts(8080)


def test_a_request_names_no_path_and_no_code(client, tmp_path, monkeypatch):
    bnlab.load_dataset("iris").to_csv(private := tmp_path / "private.csv")
    assert "Unknown" in client.do("open_built_in", name=str(private))
    assert client.do("open_built_in", name="weather") == ""
    table = client.work["focus"]
    assert "Unknown" in client.do("read_again", item=table, options={"like": str(private)})
    for spec in str(ASIA), f"network:structure={ASIA}", "sklearn.svm.SVC":
        assert "Unknown" in client.do("fit", table=table, spec=spec)
        assert "Unknown" in client.do("compare_models", table=table, specs=[spec])
        assert "Unknown" in client.do("start_network", table=table, learner=spec)
    assert "whole" in client.do("compare_models", table=table, specs=["nb"], folds=str(private))
    assert "Unknown" in client.do("edit", item=table, change="saved")
    assert "Unknown" in client.do("open_file", name="a.csv", file=str(private))
    assert client.current("/download", item=table, format="/../x")[0] == 400
    client.upload("../plugin.py", f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert list(tmp_path.iterdir()) == [private]
    monkeypatch.setattr(server, "MAX_UPLOAD_BYTES", 10)
    for body in b"a,b\n" * 9, iter([b"a,b\n"] * 9):
        assert client.upload("large.csv", body).startswith("The limit is")


def test_a_stale_view_can_neither_edit_nor_save(client):
    assert client.do("start_network") == ""
    seen = client.work
    edit = {"item": seen["focus"], "change": "add_node", "x": 0, "y": 0}
    assert client.do("edit", **edit) == ""
    after = client.work
    for path, body in ("/do/edit", json.dumps(edit)), ("/do/undo", ""), ("/download", None):
        assert client.ask(path, body, revision=seen["revision"], format="bnlab")[0] == 409
    assert "failed" in client.do("edit", **edit | {"x": 1e999})
    assert client.work == after


def test_a_bad_file_is_named_as_the_user_knows_it(client):
    assert client.upload("mine.bif", b"?").startswith("mine.bif")
    assert client.upload("mine.bnlab", b"?").startswith("Cannot open mine.bnlab")
    assert client.upload("rows.csv", patients(30).to_csv(index=False)) == ""
    (notice,) = json.loads(client.ask("/status")[1])["notices"]
    assert notice.startswith("rows.csv: left out 'id'")
    assert "--" not in notice


def test_cancel_kills_the_fit_and_the_work_outlasts_the_server(tmp_path):
    (tmp_path / "mine.py").write_text(ENDLESS)
    with command(tmp_path, ASIA, "weather", "--plugin", "mine.py") as (client, process):
        before = client.work
        table, network = (item["id"] for item in before["items"])
        client.current("/do/fit", json.dumps({"table": table, "spec": "endless"}))
        assert "Another job" in client.do("start_network")
        while not (tmp_path / "pid").exists():
            time.sleep(0.05)
        worker = psutil.Process(int((tmp_path / "pid").read_text()))
        client.ask("/cancel", "")
        assert client.work == before
        assert client.upload("rows.csv", patients(30).to_csv(index=False)) == ""
        assert "left out 'id'" in json.loads(client.ask("/status")[1])["notices"][0]
        assert not worker.is_running()

        assert client.do("edit", item=network, change="rename", node="tub", name="TB") == ""
        client.ask("/look", json.dumps({"camera": [1, 2, 3]}), item=network)
        left, children = client.work, psutil.Process(process.pid).children()
        process.kill()
    assert not [child for child in psutil.wait_procs(children, 20)[1] if child.status() != "zombie"]
    with command(tmp_path, ASIA) as (client, process):
        assert client.work["items"] == left["items"]
        assert client.work["views"][network]["camera"] == [1, 2, 3]
        assert "TB" in client.get("/shown", item=network)["nodes"]
        with command(tmp_path) as (second, _):
            assert second.work["items"][0]["name"] == "iris"
    assert process.returncode == 0
