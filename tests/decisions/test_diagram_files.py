"""Influence diagrams in files, in pictures and at the command line."""

import json
from pathlib import Path

import numpy as np
import pytest

import bnlab
from bnlab import BnlabError, InfluenceDiagram
from bnlab.cli.main import main
from tests.diagrams import by_every_policy, random_diagram, wildcatter

OIL = str(Path(__file__).parents[2] / "structures" / "oil.xdsl")
SHARED = Path(__file__).parents[3] / "shared" / "data" / "other-tools"
HUGIN = """net {}
node rain { states = ("yes" "no"); }
decision coat { states = ("take" "leave"); }
utility comfort { label = "Comfort"; }
potential (rain) { data = (0.3 0.7); }
potential (coat |) { }
potential (comfort | rain coat) { data = ((70 0) (80 100)); }"""


@pytest.mark.parametrize("suffix", ["json", "xdsl", "net", "dne"])
@pytest.mark.parametrize("seed", range(3))
def test_a_file_keeps_the_diagram(suffix, seed, tmp_path):
    diagram = random_diagram(np.random.default_rng(seed)).with_utility("a fee", -2)
    diagram = diagram.annotated("u0", title="Gain", comment="In pounds")
    diagram.save(path := tmp_path / f"diagram.{suffix}")
    found = InfluenceDiagram.load(path)
    assert (set(found.arcs), found.decisions) == (set(diagram.arcs), diagram.decisions)
    assert found.annotations["u0"].comment == "In pounds"
    for name in diagram.utilities:
        assert found.table(name).equals(diagram.table(name))
    assert found.solve().expected_utility == pytest.approx(diagram.solve().expected_utility)
    with pytest.raises(BnlabError, match="an influence diagram"):
        bnlab.Network.load(path)


def test_a_format_with_no_decisions_is_refused(tmp_path):
    with pytest.raises(BnlabError, match="BIF cannot hold"):
        wildcatter().save(tmp_path / "oil.bif")


def test_hugins_nodes(tmp_path):
    (path := tmp_path / "coat.net").write_text(HUGIN)
    assert InfluenceDiagram.load(path).solve().expected_utility == pytest.approx(77)
    path.write_text(HUGIN.replace("(coat |)", "(coat | comfort)"))
    with pytest.raises(BnlabError, match="'comfort' has the child 'coat'"):
        InfluenceDiagram.load(path)


def test_genies_weighted_sum(tmp_path):
    total = '<mau id="all"><parents>cost profit</parents><weights>0.5 2</weights></mau></nodes>'
    (path := tmp_path / "sum.xdsl").write_text(Path(OIL).read_text().replace("</nodes>", total))
    assert InfluenceDiagram.load(path).solve().expected_utility == pytest.approx(2 * 32.5 - 5)


@pytest.mark.skipif(not SHARED.is_dir(), reason="It needs other programs' files.")
@pytest.mark.parametrize("name", ["venture.xdsl", "cost-of-testing.dne"])
def test_real_files(name, tmp_path):
    diagram = InfluenceDiagram.load(SHARED / name)
    assert diagram.solve().expected_utility == pytest.approx(by_every_policy(diagram))
    diagram.save(tmp_path / name)
    assert repr(InfluenceDiagram.load(tmp_path / name).solve()) == repr(diagram.solve())


def test_decide(capsys):
    assert main(["decide", OIL, "--worth", "oil", "drill", "--sensitivity", "oil"]) == 0
    said = " ".join(capsys.readouterr().out.split())
    assert repr(wildcatter().solve()) in said
    assert "Knowing oil before drill is worth 32.5." in said
    assert (
        main(["decide", OIL, "test=yes", "result=closed", "--json", "--sensitivity", "cost"]) == 0
    )
    found = json.loads(capsys.readouterr().out)
    assert found["policies"]["drill"][0]["expected_utilities"] == pytest.approx(
        {"yes": 77.5, "no": -10}
    )


def test_boxes_and_diamonds(tmp_path):
    assert set(bnlab.DAG.load(OIL).arcs) == set(wildcatter().arcs)
    assert main(["draw", OIL, "-o", str(path := tmp_path / "oil.dot")]) == 0
    assert (path.read_text().count("shape=diamond"), path.read_text().count("dashed")) == (2, 2)


def test_a_file_of_version_3_still_opens():
    found = InfluenceDiagram.load(Path(__file__).parent / "version-3.json")
    assert found.solve().expected_utility == pytest.approx(22.5)
