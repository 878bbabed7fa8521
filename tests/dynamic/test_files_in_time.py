"""Dynamic networks in files, in pictures and at the command line."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab import BnlabError, DynamicNetwork, Lag
from bnlab.cli.main import main
from tests.sequences import random_discrete, umbrella_world, with_random_tables

# In a temporal table, the parents of the same step come first.
GENIE = """<smile version="1.0" id="herd"><nodes>
<cpt id="Farm"><state id="damp"/><state id="dry"/><probabilities>0.5 0.5</probabilities></cpt>
<cpt id="Ill" dynamic="plate"><state id="yes"/><state id="no"/><parents>Farm</parents>
<probabilities>0.4 0.6 0.1 0.9</probabilities></cpt></nodes>
<dynamic numslices="5"><cpt id="Ill" order="1"><parents>Ill</parents>
<probabilities>0.8 0.2 0.3 0.7 0.6 0.4 0.05 0.95</probabilities></cpt></dynamic></smile>"""


@pytest.mark.parametrize(("suffix", "seed"), [("json", 2), ("json", 3), ("xdsl", 0), ("xdsl", 1)])
def test_a_file_keeps_every_answer(suffix, seed, tmp_path):
    network = random_discrete(np.random.default_rng(seed))
    network.save(path := tmp_path / f"model.{suffix}")
    found, rows = DynamicNetwork.load(path), network.sample(6, sequences=30, random_state=0)
    assert (set(found.arcs), found.static) == (set(network.arcs), ("s",))
    own = rows.copy()
    for name in found.nodes:
        own[name] = rows[name].cat.rename_categories(found.states(name))
    assert found.log_likelihood(own, sequence="sequence", time="time") == pytest.approx(
        network.log_likelihood(rows, sequence="sequence", time="time")
    )


def test_xdsl_refuses_an_early_table_that_it_has_no_place_for(tmp_path):
    with pytest.raises(BnlabError, match="no place for the table of 'b' at step 1"):
        random_discrete(np.random.default_rng(2)).save(tmp_path / "model.xdsl")


def test_json_keeps_numbers_and_the_interval(tmp_path):
    graph = {"z": [Lag("z"), Lag("x")], "x": ["z", Lag("x")]}
    truth = with_random_tables(np.random.default_rng(0), graph, {"z": 2, "x": None})
    rows = truth.sample(200, random_state=0).assign(day=pd.date_range("2020-01-01", periods=200))
    network = DynamicNetwork.fit(graph, rows, time="day")
    network.save(tmp_path / "model.json")
    later = rows.drop(columns="z")[:1]
    found = DynamicNetwork.load(tmp_path / "model.json").filter(later, "z", time="day")
    pd.testing.assert_frame_equal(found, network.filter(later, "z", time="day"))
    assert DynamicNetwork.load(tmp_path / "model.json")._interval == (86400, "seconds")
    with pytest.raises(BnlabError, match=r"\.json"):
        network.save(tmp_path / "model.xdsl")


def test_genies_temporal_tables(tmp_path):
    (path := tmp_path / "herd.xdsl").write_text(GENIE)
    herd = DynamicNetwork.load(path)
    for farm, first, later in (("damp", 0.4, 0.4 * 0.8 + 0.6 * 0.3), ("dry", 0.1, 0.06 + 0.045)):
        found = herd.filter(pd.DataFrame({"Farm": [farm] * 2}), "Ill")["yes"]
        assert found.tolist() == pytest.approx([first, later])
    with pytest.raises(BnlabError, match=r"DynamicNetwork\.load"):
        bnlab.Network.load(path)


def test_the_commands_draw_explore_and_unroll(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    umbrella_world().save("world.xdsl")
    assert main(["draw", "world.xdsl", "-o", "world.dot"]) == 0
    assert "rain[t-1]" in (tmp_path / "world.dot").read_text()
    assert main(["explore", "world.xdsl", "-o", "world.html"]) == 0
    assert "umbrella[4]" in (tmp_path / "world.html").read_text()
    assert main(["convert", "world.xdsl", "two.json", "--unroll", "2"]) == 0
    found = bnlab.Network.load("two.json").query(
        "rain[1]", {"umbrella[0]": "yes", "umbrella[1]": "yes"}
    )
    assert found["yes"] == pytest.approx(0.883, abs=5e-4)
    assert main(["query", "world.xdsl", "rain"]) != 0
    assert "unroll" in capsys.readouterr().err


def test_files_of_version_3_still_open():
    world = DynamicNetwork.load(Path(__file__).parent / "version-3-network.json")
    found = world.filter(pd.DataFrame({"umbrella": ["yes"] * 2}), "rain")
    assert found["yes"][1] == pytest.approx(0.883, abs=5e-4)
    model = bnlab.load_classifier(Path(__file__).parent / "version-3-classifier.json")
    days = pd.DataFrame({"sky": list("ggggbgggbbbbgbbb")})
    assert "".join(model.predict(days)) == "y" * 8 + "n" * 8
