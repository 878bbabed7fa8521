"""A user's methods, loaded as plugins, go wherever bnlab's own go."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import poisson

import bnlab
from bnlab import registry
from bnlab.cli.main import main

POISSON = Path(__file__).parents[1] / "examples/poisson_node.py"
CHAIN = """
import itertools, bnlab

@bnlab.register("chain")
class Chain(bnlab.GraphClassifier):
    def graphs(self, training):
        return [training.augmented({b: [a] for a, b in itertools.pairwise(training.attributes)})]
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("chain.py").write_text(CHAIN)


@pytest.fixture
def days():
    bnlab.load_plugin(POISSON)
    rng = np.random.default_rng(0)
    kind = rng.integers(3, size=900)
    columns = {
        "a": rng.poisson(np.array([1, 6, 14])[kind]),
        "b": rng.poisson(np.array([9, 1, 4])[kind]),
    }
    return pd.DataFrame(columns | {"kind": np.array([*"pqr"])[kind]})


def test_a_poisson_node_fits_streams_predicts_with_holes_and_saves(days):
    rates = days.groupby("kind").mean()
    prior = (days["kind"].value_counts().sort_index() + 1).to_numpy()
    joint = prior * poisson.pmf(3, rates["a"])
    batches = bnlab.NaiveBayes(numeric="poisson")
    for _, batch in days.groupby("kind"):
        batches.partial_fit(batch, "kind")
    batches.save("model.json")
    streamed = bnlab.NaiveBayes(numeric="poisson").fit(
        bnlab.Chunks(lambda: [days[:99], days[99:]]), "kind"
    )
    for model in batches, streamed, bnlab.load_classifier("model.json"):
        posterior = model.predict_proba(pd.DataFrame({"a": [3], "b": [None]}))
        assert posterior[0] == pytest.approx(joint / joint.sum())

    network, shares = streamed.network_, joint / joint.sum()
    answer = network.query("b", {"a": 3})
    assert answer.mean == pytest.approx(shares @ rates["b"])
    assert answer.pdf(2) == pytest.approx(shares @ poisson.pmf(2, rates["b"]))
    assert network.impute(pd.DataFrame({"a": [3], "b": [np.nan]}))["b"][0] == pytest.approx(
        answer.mean
    )
    assert network.sample(20_000, {"a": 3}, random_state=0)["b"].mean() == pytest.approx(
        answer.mean, abs=0.1
    )
    assert "<svg" in network.draw(evidence={"a": 3}).svg


def test_a_poisson_node_runs_in_em(days):
    found = bnlab.fit_em(
        {"a": ["kind"], "b": ["kind"]},
        days[["a", "b"]],
        hidden={"kind": 3},
        numeric="poisson",
        restarts=3,
    )
    assert sorted(found.network.table("a")["rate"]) == pytest.approx([1, 6, 14], abs=0.5)


@pytest.mark.parametrize("name", registry.names("classifier"))
def test_every_classifier_takes_a_kind_of_node(name, days):
    model = bnlab.make_classifier(name) if name != "network" else bnlab.NetworkClassifier()
    model.set_params(numeric={"a": "poisson", "b": [2.5, 6.5]})
    if name == "oner":  # Its rule is a table of intervals.
        with pytest.raises(bnlab.BnlabError, match="needs intervals"):
            model.fit(days[:150], "kind")
        return
    model.fit(days[:150], "kind")
    model.save("model.json", include_rows=True)
    rows = days[150:].drop(columns="kind")
    assert bnlab.load_classifier("model.json").predict_proba(rows) == pytest.approx(
        model.predict_proba(rows)
    )
    assert name == "majority" or model.score(rows, days["kind"][150:]) > 0.6


def test_a_discrete_kind_ties_its_rows_together():
    @bnlab.register("tied")
    class Tied(bnlab.DiscreteNode):
        fit = staticmethod(lambda counts: {"line": counts.sum(axis=0) / counts.sum()})
        table = staticmethod(lambda shape, line: line)

    weather = bnlab.load_dataset("weather")
    bnlab.fit_em({"play": ["outlook"]}, weather, kinds={"play": "tied"}).network.save("tied.json")
    network = bnlab.Network.load("tied.json")
    assert network.table("play")["yes"].tolist() == pytest.approx([9 / 14] * 3)
    assert network.n_parameters == 2 + 2


def test_a_plugin_serves_every_command_and_is_missed_by_name(capsys):
    for command in (
        "fit weather -m chain -o chain.json",
        "predict chain.json weather",
        "explain chain.json outlook=sunny",
        "show chain.json",
        "draw chain.json -o chain.dot",
        "compare weather -m nb -m chain --folds 2",
    ):
        assert main([*command.split(), "--plugin", "chain.py"]) == 0, command
    registry._entries.pop(("classifier", "chain"))
    capsys.readouterr()
    assert main(["show", "chain.json"]) == 2
    said = capsys.readouterr().err
    assert "'chain'" in said and "--plugin" in said and "damaged" not in said


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("x = 1\n1 / 0", "plugin mine.py failed at line 2. ZeroDivisionError"),
        ("def f(:", "plugin mine.py failed. SyntaxError"),
        (CHAIN.replace('"chain"', '"TAN"'), "name 'TAN' is taken by TAN in bnlab"),
        (CHAIN.replace("training.attributes", "None"), "mine.py failed at line 7. TypeError"),
        ("import bnlab\nbnlab.register('chain')(len)", "Say what 'chain' is"),
    ],
)
def test_a_plugin_that_fails_says_where(code, message, capsys):
    Path("mine.py").write_text(code)
    assert main(["fit", "weather", "-m", "chain", "-o", "m.json", "--plugin", "mine.py"]) == 2
    assert message in capsys.readouterr().err


def test_an_installed_package_registers_by_its_entry_point(tmp_path):
    Path("mine-1.dist-info").mkdir()
    Path("mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    Path("mine-1.dist-info/entry_points.txt").write_text("[bnlab.plugins]\nmine = chain\n")
    paths = os.pathsep.join([str(tmp_path), *sys.path])
    command = [sys.executable, "-m", "bnlab", "fit", "weather", "-m", "chain", "-o", "chain.json"]
    subprocess.run(command, env={**os.environ, "PYTHONPATH": paths}, check=True)
    assert '"model": "chain"' in Path("chain.json").read_text()
