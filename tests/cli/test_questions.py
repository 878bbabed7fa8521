"""Each question gives on the command line what it gives in Python."""

import json
from pathlib import Path

import pytest

import bnlab
from bnlab.cli.main import main

ASIA = str(Path(__file__).parents[2] / "structures/asia.bif")


@pytest.fixture
def ask(capsys):
    def answer(*words):
        assert main([*map(str, words), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return answer


def test_each_question_has_a_command(ask):
    asia, seen = bnlab.Network.load(ASIA), {"xray": "yes", "smoke": "no"}
    typed = ["xray=yes", "smoke=no"]
    nats = ask("value-of-information", ASIA, "lung", *typed)["nats"]
    assert nats == pytest.approx(asia.value_of_information("lung", seen).to_dict())
    first = ask("sensitivity", ASIA, "lung", "yes", *typed)["parameters"][0]
    assert first == asia.sensitivity("lung", "yes", seen).iloc[0].to_dict()
    without = ask("findings", ASIA, "lung", *typed)["without"]["xray"]
    assert without == pytest.approx(asia.query("lung", {"smoke": "no"}).tolist())
    assert ask("findings", ASIA, *typed)["conflict"] == pytest.approx(asia.conflict(seen))
    (lung,) = ask("query", ASIA, "lung", "--do", "smoke=0.3,0.7")["posteriors"]
    assert lung["values"][0] == pytest.approx(0.3 * 0.1 + 0.7 * 0.01)


def test_several_states_and_ranges_can_be_typed(ask, tmp_path):
    network = bnlab.Network.fit({"petal_length": ["species"]}, bnlab.load_dataset("iris"))
    network.save(path := tmp_path / "iris.json")
    typed = ask("query", path, "petal_length=4.5..", "species=setosa,virginica", "--probability")
    seen = {"petal_length": (4.5, None), "species": ["setosa", "virginica"]}
    assert typed["probability"] == pytest.approx(network.probability(seen))


def test_a_range_of_numbered_states_can_be_typed(ask, tmp_path):
    die = bnlab.Network.from_tables({"n": []}, {"n": [1, 2, 3, 4, 5]}, {"n": [0.2] * 5})
    die.save(path := tmp_path / "die.json")
    assert ask("query", path, "n=2..4", "--probability")["probability"] == pytest.approx(0.6)
    assert ask("query", path, "n=2,4", "--probability")["probability"] == pytest.approx(0.4)


def test_two_updates_from_files_equal_one(ask, tmp_path):
    rows, updated = tmp_path / "rows.csv", tmp_path / "updated.json"
    assert main(["sample", ASIA, "xray=yes", "-n", "30", "-o", str(rows)]) == 0
    ask("update", ASIA, rows, "--prior-rows", 10, "-o", tmp_path / "first.json")
    ask("update", tmp_path / "first.json", rows, "-o", updated)
    once = bnlab.Network.load(ASIA).updated(bnlab.read_table(rows), prior_rows=10, sample_weight=2)
    assert bnlab.kl_divergence(once, bnlab.Network.load(updated)) < 1e-12
    assert once.query("xray")["yes"] > 0.5


def test_impossible_evidence_names_what_clashes(capsys):
    assert main(["query", ASIA, "smoke=no", "lung=yes", "xray=yes", "either=no"]) == 2
    assert "The evidence lung=yes, either=no is impossible" in capsys.readouterr().err
