"""Studies from Python, with frames and code of one's own; sweeps; and structure learners."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab.experiments.preparation import make_task
from bnlab.experiments.sweeps import with_label_noise, with_missing

ASIA = Path(__file__).parents[3] / "structures" / "asia.bif"

CODE = """
import bnlab
DEPTH = 1

def chosen(names):
    return names[:DEPTH]

class Mine(bnlab.GraphClassifier):
    def graphs(self, training):
        return [training.augmented(attributes=chosen(training.attributes))]

def hits(y_true, y_pred):
    return (y_true == y_pred).mean()
"""


def test_a_cell_is_computed_again_when_its_code_changes(tmp_path):
    def reused(code):
        exec(code, mine := {"__name__": "a notebook"})
        study = {
            "tables": {"days": bnlab.load_dataset("weather")},
            "models": {"nb": "nb", "mine": mine["Mine"]()},
            "metric": mine["hits"],
            "folds": 2,
        }
        return bnlab.run_study(study, output=tmp_path, jobs=1).reused

    assert [reused(CODE), reused(f"# A remark.\n\n{CODE}")] == [0, 2]
    assert reused(CODE.replace("chosen(training.attributes)", "training.attributes")) == 1
    assert reused(CODE.replace("[:DEPTH]", "[DEPTH:]")) == 1
    assert reused(CODE.replace("DEPTH = 1", "DEPTH = 2")) == 1
    assert reused(CODE.replace("mean()", "sum()")) == 0


def test_a_mapping_takes_what_compare_takes_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    iris = bnlab.load_dataset("iris").sample(frac=1, random_state=0)
    entries = {
        "held out": {
            "data": iris[:90],
            "test": iris[90:],
            "costs": {"virginica": {"versicolor": 9}},
        },
        "grouped": {"data": iris, "groups": np.arange(150) // 5, "folds": 3},
        "in order": {"data": iris, "time": True, "folds": 1},
    }
    models = {"nb": "nb", "tan": bnlab.TAN()}
    study = bnlab.run_study({"tables": entries, "models": models, "folds": 4}, jobs=1)
    for name, entry in entries.items():
        alone = bnlab.compare(models=models, metric="cost", **entry).summary
        assert study.scores().loc[name].tolist() == alone["cost"].tolist()
    assert not list(tmp_path.iterdir())


def test_holes_and_noise_come_at_their_rate_and_spare_the_tested_labels():
    task = make_task("breast-cancer")
    assert with_missing(task, 0.3).X.isna().mean(axis=None) == pytest.approx(0.3, abs=0.01)
    noisy = with_label_noise(task, 0.2)
    assert (noisy.y != task.y).mean() == pytest.approx(0.2, abs=0.04)
    assert noisy.tested.y.equals(task.y)


def test_sweeps_start_from_the_plain_scores(run, tmp_path):
    result = run("""
        tables = ["iris", "weather"]
        models = ["nb"]
        folds = 2
        bias_variance = {rows = 20, repeats = 5}
        sweep = {rows = [6, 40], training_share = [1.0], holes = [0, 1], noise = [0, 1]}
    """)
    points = result.sweeps.set_index(["table", "sweep", "value"])["accuracy"].sort_index()
    plain = result.scores().loc["iris", "nb"]
    iris = points["iris"]
    assert iris["holes", 0] == iris["noise", 0] == iris["training_share", 1] == plain
    assert max(iris["holes", 1], iris["noise", 1]) < 0.4
    alone = bnlab.compare("iris", models="nb", folds=2, learning_curves=[6, 40]).learning_curves
    assert iris["rows"].tolist() == alone["accuracy"].tolist()
    assert list(points["weather", "rows"].index) == [6]
    parts = bnlab.bias_variance("iris", models="nb", rows=20, repeats=5)
    assert (
        result.bias_variance.loc[("iris", "nb"), list(parts)].tolist() == parts.loc["nb"].tolist()
    )
    result.report(tmp_path / "a.html")
    assert "share of cells emptied" in (tmp_path / "study-results/tables.tex").read_text()


def test_recovery_by_hand_and_by_the_whole_joint_table():
    truth = bnlab.Network.load(ASIA)
    arcs = [arc for arc in truth.arcs if arc != ("asia", "tub")] + [("asia", "smoke")]
    learned = bnlab.Network.fit(bnlab.DAG.from_arcs(arcs), truth.sample(300, random_state=0))
    scores = bnlab.score_recovery(truth, learned)
    assert scores[:5].tolist() == [2, 7 / 8, 7 / 8, 7 / 8, 7 / 8]
    cases = pd.DataFrame(itertools.product(*map(truth.states, truth.nodes)), columns=truth.nodes)
    cases = cases[(cases["either"] == "yes") == (cases[["lung", "tub"]] == "yes").any(axis=1)]
    ours, theirs = truth.log_likelihood(cases), learned.log_likelihood(cases)
    assert scores["kl"] == pytest.approx((np.exp(ours) * (ours - theirs)).sum())


def test_learners_are_scored_against_the_network(tmp_path):
    truth = bnlab.Network.load(ASIA)
    learners = {"climb": {"method": "hill-climb", "score": ["bic"]}, "oracle": lambda _: truth}
    tables = [{"network": truth, "rows": [100, 3000]}]
    study = bnlab.run_study({"tables": tables, "learners": learners}, output=tmp_path, jobs=1)
    found = study.structures.set_index(["learner", "rows"]).sort_index()
    assert found.loc["oracle", ["shd", "kl", "recall"]].to_numpy().tolist() == [[0, 0, 1]] * 2
    assert found.loc[("climb", 3000), "kl"] < found.loc[("climb", 100), "kl"] / 3
    assert repr(study).startswith("oracle comes closest")
    study.report(tmp_path / "a.html")
    assert len(pd.read_csv(tmp_path / "structures.csv")) == 4


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"sweep": {"hole": [0.1]}}, "key sweep.hole: Unknown key"),
        ({"sweep": {"holes": [10]}}, "key sweep.holes: Expected a share"),
        ({"learners": ["hillclimb"]}, "key learners.1.: Unknown"),
        ({"learners": ["pc"]}, "key learners: They need a table"),
        ({"models": {"mine": bnlab.TAN}}, r"key models.mine.model: .*TAN\(\)"),
        ({"costs": {"maybe": {"no": 2}}}, "'weather'.*'maybe'"),
    ],
)
def test_a_mistake_is_named_by_its_key(keys, cause):
    with pytest.raises(bnlab.BnlabError, match=cause):
        bnlab.run_study({"tables": ["weather"], "models": ["nb"]} | keys, progress=pytest.fail)
