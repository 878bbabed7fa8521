import os
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

import bnlab
from bnlab import registry
from bnlab.experiments.study.cells import Cell
from bnlab.experiments.study.result import Outcome
from bnlab.experiments.study.workers import run_locally

STUDY = """
    tables = ["iris", "weather", "weather-numeric"]
    models = ["nb", "tan", "oner", "decision-tree"]
    folds = 3
    repeats = 2
"""


def outputs(folder):
    timed = ("times.csv", "report.html")
    return {p.name: p.read_bytes() for p in folder.glob("[!.]*.*") if p.name not in timed}


def test_a_cell_equals_a_comparison(run):
    result = run(STUDY + "seed = 4")
    alone = bnlab.compare("iris", models=list(result.models), folds=3, repeats=2, random_state=4)
    assert result.scores("brier").loc["iris"].tolist() == alone.summary["brier"].tolist()
    folds = result.fold_scores.set_index(["table", "model", "repeat", "fold"]).loc["iris"]
    pd.testing.assert_frame_equal(folds, alone.fold_scores)


def test_a_killed_study_resumes_in_two_workers_to_the_same_files(run, tmp_path):
    run(STUDY, output=tmp_path / "unbroken")
    script = (
        "import sys, time; from bnlab.experiments.study.run import run_study\n"
        "run_study(sys.argv[1], jobs=1, progress=lambda done, _: done == 5 and time.sleep(600))"
    )
    with subprocess.Popen([sys.executable, "-c", script, tmp_path / "study.toml"]) as process:
        while len(list(tmp_path.glob("study-results/cells/[!.]*"))) < 5 and process.poll() is None:
            time.sleep(0.05)
        process.kill()
    assert run(STUDY, jobs=2).reused == 5
    assert outputs(tmp_path / "study-results") == outputs(tmp_path / "unbroken")


def test_only_what_changed_is_computed_again(run, tmp_path):
    weather = bnlab.load_dataset("weather")
    weather.to_csv(tmp_path / "a.csv", index=False)
    weather[1:].to_csv(tmp_path / "b.csv", index=False)
    (tmp_path / "mine.dot").write_text("digraph { play -> outlook }")
    study = 'tables = ["*.csv"]\nmodels = ["nb", "mine.dot"]\nfolds = 2\n'
    assert run(study).reused == 0
    assert run(study + 'metric = "brier"').reused == 4
    assert run(study.replace('"nb"', '"nb:smoothing=2"')).reused == 2
    assert run(study + "seed = 1").reused == 0
    (tmp_path / "a.csv").rename(tmp_path / "renamed.csv")
    assert run(study).reused == 4
    weather.assign(windy=weather["windy"].to_numpy()[::-1]).to_csv(
        tmp_path / "renamed.csv", index=False
    )
    assert run(study).reused == 2
    (tmp_path / "mine.dot").write_text("digraph { play -> humidity }")
    assert run(study).reused == 2


def test_a_damaged_cell_is_computed_again(run, tmp_path):
    study = 'tables = ["weather"]\nmodels = ["nb", "oner", "tan"]\nfolds = 2'
    first = run(study)
    cut, edited, _ = (tmp_path / "study-results/cells").iterdir()
    cut.write_text(cut.read_text()[:50])
    edited.write_text(edited.read_text().replace('"accuracy": 0', '"accuracy": 9'))
    again = run(study)
    assert again.reused == 1
    pd.testing.assert_frame_equal(again.scores(), first.scores())


def test_a_failing_cell_is_recorded_and_the_rest_go_on(run, tmp_path):
    result = run(STUDY.replace('"tan"', '"tan:root=outlook"'))
    assert list(result.failures) == [("iris", "tan:root=outlook")]
    assert list(result.ranked_scores.index) == ["weather", "weather-numeric"]
    assert "1 of 12 cells failed" in result.verdict
    written = pd.read_csv(tmp_path / "study-results/results.csv")
    assert "outlook" in written["error"].dropna().item()
    assert written["accuracy"].count() == 11


def test_a_study_in_which_everything_fails_still_reports(run):
    result = run('tables = ["iris"]\nmodels = ["tan:root=nowhere"]')
    assert result.ranking is None
    assert "cover 0 of 1 tables" in result.verdict


def test_a_cell_that_takes_its_worker_down_fails_alone():
    cells = [Cell("fatal", os._exit, 1, ()), Cell("fine", Outcome, {}, ())]
    outcomes = dict(run_locally(cells, jobs=2))
    assert "died" in outcomes["fatal"].error
    assert outcomes["fine"].error is None


def test_the_true_network_is_the_floor_and_is_not_ranked(run, tmp_path):
    (tmp_path / "noisy.bif").write_text("""
        network noisy {}
        variable c { type discrete [2] { yes, no }; }
        variable x { type discrete [3] { u, v, w }; }
        probability (c) { table 0.6, 0.4; }
        probability (x | c) { (yes) 0.7, 0.2, 0.1; (no) 0.1, 0.2, 0.7; }
    """)
    result = run("""
        tables = [{network = "noisy.bif", target = "c", rows = [100, 20000]}]
        models = ["majority", "nb"]
        folds = 2
    """)
    bayes_accuracy = 0.6 * 0.7 + 0.6 * 0.2 + 0.4 * 0.7
    assert result.scores().loc["noisy-20000", "true network"] == pytest.approx(
        bayes_accuracy, abs=0.01
    )
    assert list(result.ranking.mean_ranks.index) == ["nb", "majority"]


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_workers_end_with_their_parent(ending):
    script = """if True:
        import os, time
        from bnlab.experiments.study import workers
        job = lambda _: (print(os.getpid(), flush=True), time.sleep(600))
        list(workers.run_locally([workers.Cell(key, job, None, ()) for key in "ab"], 2))
    """
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        assert int(parent.stdout.readline()) != parent.pid
        parent.send_signal(ending)
        parent.communicate(timeout=60)  # The pipe closes when the last worker has gone.


PLUGIN = """
import bnlab

@bnlab.register("first-only")
class FirstOnly(bnlab.GraphClassifier):
    def graphs(self, training):
        return [training.augmented(attributes=training.attributes[:1])]

@bnlab.register("generous", "smoothing")
def generous(counts):
    return (counts + 9) / (counts + 9).sum(axis=-1, keepdims=True)

@bnlab.register("hits", "metric")
def hits(y_true, y_pred):
    return (y_true == y_pred).mean()
"""
OWN = """
    tables = ["weather", "iris"]
    models = ["first-only", "nb:smoothing=generous", "nb:smoothing=9"]
    metric = "hits"
    folds = 2
"""


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    for kind in ("classifier", "smoothing", "metric"):
        registry.names(kind)
    monkeypatch.setattr(registry, "_entries", dict(registry._entries))
    (tmp_path / "mine.py").write_text(PLUGIN)
    bnlab.load_plugin(tmp_path / "mine.py")
    return tmp_path / "mine.py"


def test_what_a_user_registered_reaches_the_workers(run, plugin):
    result = run(OWN, jobs=2)
    assert not result.failures
    pd.testing.assert_frame_equal(result.scores(), result.scores("accuracy"))
    losses = result.scores("log_loss")
    assert losses["nb:smoothing=generous"].tolist() == pytest.approx(
        losses["nb:smoothing=9"].tolist()
    )


def test_a_cluster_that_loses_a_worker_gives_the_same_files(run, tmp_path, plugin):
    distributed = pytest.importorskip("distributed")
    run(OWN, output=tmp_path / "local")
    local = {"host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        before = set(client.run(os.getpid).values())

        def kill_a_worker(done, _):
            if done == 2:
                os.kill(min(before), 9)

        result = run(OWN, scheduler=cluster.scheduler_address, progress=kill_a_worker)
        client.wait_for_workers(2)
        assert set(client.run(os.getpid).values()) != before
    assert not result.failures
    assert outputs(tmp_path / "study-results") == outputs(tmp_path / "local")
