"""What a file says is read as it is meant, and written back in a form that its program takes."""

import re
from xml.etree import ElementTree

import pandas as pd
import pytest

from bnlab import BnlabError, Network
from tests.formats.networks.test_other_tools import NOISY, loaded, reloaded

pytestmark = pytest.mark.filterwarnings("ignore:bnlab reads this")

COLOURED = """<smile version="1.0" id="Garden" numsamples="500"><nodes>
<cpt id="rain"><state id="yes"/><state id="no"/><probabilities>.2 .8</probabilities></cpt>
<cpt id="wet"><state id="yes"/><state id="no"/><parents>rain</parents>
<probabilities>.9 .1 .1 .9</probabilities></cpt>
</nodes><extensions><genie version="1.0" app="GeNIe" name="A garden">
<node id="rain"><name>Rain</name><interior color="ff0000"/><position>0 0 90 50</position></node>
<node id="wet"><name>Wet</name><position>0 90 90 140</position></node>
<textbox><caption>Mind the hose</caption><position>200 0 300 20</position></textbox>
<arccomment parent="rain" child="wet">Mostly</arccomment>
</genie></extensions></smile>"""

FALLING = """// ~->[DNET-1]->~
bnet n {
node heat {kind = NATURE; discrete = FALSE; states = (hot, warm, cold); levels = (40, 25, 10, 0);
  parents = (); probs = (0.2, 0.5, 0.3); numcases = 10;};
node fan {kind = NATURE; discrete = TRUE; states = (on, off); parents = (heat);
  probs = ((0.9, 0.1), (0.5, 0.5), (0.1, 0.9)); numcases = (2, 5, 3);};
};"""


@pytest.mark.parametrize(
    ("encoding", "state"),
    [("ISO-8859-2", "Łódź"), ("windows-1251", "Киев"), ("Shift_JIS", "東京"), ("UTF-16", "Łódź")],
)
def test_xml_is_read_in_the_encoding_that_it_declares(encoding, state, tmp_path):
    text = f'<?xml version="1.0" encoding="{encoding}"?>{COLOURED.replace("yes", state)}'
    (tmp_path / "n.xdsl").write_bytes(text.encode(encoding))
    assert Network.load(tmp_path / "n.xdsl").states("rain") == (state, "no")


def test_a_noisy_max_without_strengths_follows_the_states(tmp_path):
    network = loaded(tmp_path / "n.xdsl", re.sub("<strengths>.*</strengths>", "", NOISY))
    assert network.query("c", {"a": "none", "b": "f"})["well"] == pytest.approx(0.1 * 0.95)


def test_falling_levels_take_numbers(tmp_path):
    network = loaded(tmp_path / "n.dne", FALLING)
    for same in network, reloaded(network, tmp_path / "m.dne"):
        assert [same.query("fan", {"heat": t})["on"] for t in (30, 12, 5)] == pytest.approx(
            [0.9, 0.5, 0.1]
        )


@pytest.mark.parametrize("suffix", ["dne", "json"])
def test_neticas_experience_is_the_prior_of_an_update(suffix, tmp_path):
    network = reloaded(loaded(tmp_path / "n.dne", FALLING), tmp_path / f"m.{suffix}")
    updated = network.updated(pd.DataFrame({"heat": [30, 30], "fan": "off"}))
    assert updated.query("heat")["hot"] == pytest.approx((2 + 2) / 12)
    assert updated.query("fan", {"heat": "hot"})["on"] == pytest.approx(1.8 / 4)


def test_an_expression_whose_table_was_never_generated_is_refused(tmp_path):
    text = 'net {} node a {states = ("0" "1");} potential (a) {model_data = (f); data = (1 1);}'
    with pytest.raises(BnlabError, match="have Hugin generate the table"):
        loaded(tmp_path / "n.net", text)


def odd_names():
    names = ["data", "node", "wet grass", "wet_grass", "café", "2nd", "x" * 40]
    network = Network.from_tables({"only": []}, {"only": ["one"]}, {"only": [1]})
    for place, name in enumerate(names):
        table = [[0.1 * (place + 1), 0.9 - 0.1 * place], [0.5, 0.5]][: 1 + bool(place)]
        network = network.with_node(name, ["a", "b"], table, parents=network.nodes[-1])
    return network


@pytest.mark.parametrize(
    ("suffix", "declaration", "valid"),
    [
        ("net", r"node (.*?)\s*{", r"(?!(data|node)$)[A-Za-z_]\w*"),
        ("dne", r"node (.*?)\s*{", r"[A-Za-z]\w{,29}"),
        ("xdsl", r'<cpt id="(.*?)"', r"[A-Za-z][\wé]*"),
    ],
)
def test_any_name_is_written_as_an_identifier_and_comes_back(suffix, declaration, valid, tmp_path):
    network, path = odd_names(), tmp_path / f"n.{suffix}"
    same = reloaded(network, path)
    written = re.findall(declaration, path.read_text("utf-8"))
    assert len(set(written)) == len(network.nodes)
    assert all(re.fullmatch(valid, name, re.ASCII) for name in written)
    assert dict(same.variables) == dict(network.variables)
    assert all(same.table(name).equals(network.table(name)) for name in network.nodes)


@pytest.mark.parametrize("suffix", ["net", "xdsl"])
def test_pyagrum_reads_keywords_and_a_node_of_one_state(suffix, tmp_path):
    gum, network = pytest.importorskip("pyagrum"), odd_names().without_node("café")
    network.save(tmp_path / f"n.{suffix}")
    assert gum.loadBN(str(tmp_path / f"n.{suffix}")).size() == len(network.nodes)


def test_colours_text_boxes_and_the_id_survive_edits_and_json(tmp_path):
    network = loaded(tmp_path / "n.xdsl", COLOURED).with_table("rain", [0.5, 0.5])
    network = reloaded(network, tmp_path / "n.json")
    network.save(tmp_path / "m.xdsl")
    root = ElementTree.parse(tmp_path / "m.xdsl").getroot()
    assert (root.get("id"), root.get("numsamples")) == ("Garden", "500")
    assert root.find(".//node[@id='rain']/interior").get("color") == "ff0000"
    assert root.findtext(".//textbox/caption") == "Mind the hose"
    assert root.findtext(".//arccomment") == "Mostly"

    network.without_arc("rain", "wet").save(tmp_path / "m.xdsl")
    assert "arccomment" not in (tmp_path / "m.xdsl").read_text("utf-8")
