"""Pictures of what is known of a graph."""

import re

import pytest

import bnlab
from bnlab import DAG, BnlabError
from bnlab.cli.main import main
from tests.learning.oracles import NETWORK, TRUTH
from tests.learning.test_interventions import CHAIN, experiment

GRAPH = DAG({"a": [], "b": ["a"], "c": ["b", "d"]})


def edges(drawing):
    """By tooltip: the edge's paths, of which the second is an arrowhead."""
    groups = re.findall(r'<g class="edge">\s*<title>(.*?)</title>(.*?)</g>', drawing.svg, re.S)
    return {title: re.findall("<path.*?>", body) for title, body in groups}


@pytest.mark.parametrize("layout", ["down", "right", "column"])
def test_an_open_edge_has_no_arrowhead(layout, tmp_path):
    drawing = bnlab.cpdag(GRAPH).draw(tmp_path / "g.dot", layout=layout)
    assert {title: len(paths) for title, paths in edges(drawing).items()} == {
        "a — b": 1,
        "b → c": 2,
        "d → c": 2,
    }
    assert DAG.load(tmp_path / "g.dot") == GRAPH


def test_width_rises_with_the_share_of_resamples():
    found = bnlab.bootstrap_structure(NETWORK.sample(200, random_state=0), n_resamples=20)
    widths = {
        int(re.search(r"(\d+)%", title)[1]): float(re.search(r'stroke-width="(.*?)"', paths[0])[1])
        for title, paths in edges(found.draw(min_frequency=0.1)).items()
    }
    assert len(widths) > 1 and min(widths) < 50 and sorted(widths) == sorted(widths, key=widths.get)
    assert len(edges(found.draw())) == (found.table["strength"] >= 0.5).sum()


def test_against_the_truth():
    truth = DAG({"b": ["a", "c"], "d": ["a"]})
    drawing = bnlab.draw(GRAPH, truth=truth)
    assert set(edges(drawing)) == {
        "a — b: open",
        "b → c: reversed",
        "d → c: extra",
        "a → d: missing",
    }
    assert "reversed (1)" in drawing.svg
    with pytest.raises(BnlabError, match="same nodes"):
        bnlab.draw(GRAPH, truth=TRUTH)


def test_graphs_of_one_class_do_not_differ():
    turned = DAG({"a": ["b"], "c": ["b", "d"]})
    assert "in both (3)" in bnlab.draw([bnlab.cpdag(GRAPH), turned], difference=True).svg


def test_the_command_draws_what_the_rows_show(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    experiment().to_csv("rows.csv", index=False)
    CHAIN.save("truth.dot")
    start = ["learn", "rows.csv", "--categorical", "a,b,c", "--truth", "truth.dot", "--draw"]
    assert not main([*start, "set.svg", "--interventions", "set", "-o", "n.json"])
    assert "2 found, 0 found with" in capsys.readouterr().out
    assert bnlab.Network.load("n.json").table("b").iloc[0, 0] == pytest.approx(0.7, abs=0.03)
    assert not main([*start, "seen.svg", "--ignore", "set", "--bootstrap", "5", "--method", "ges"])
    assert "— " in (tmp_path / "seen.svg").read_text()
    assert not main(["draw", "n.json", "--cpdag", "-o", "class.svg"])
    assert "→" not in (tmp_path / "class.svg").read_text()


def test_graphs_have_a_page_of_their_own():
    page = bnlab.explore({"class": bnlab.cpdag(GRAPH), "member": GRAPH}).html
    assert '"isBare":true' in page and page.count('"undirected":true') == 1


def test_the_command_takes_a_column_s_kind(capsys):
    assert not main(["learn", "iris", "--kind", "petal_width=quantile", "--method", "tabu"])
    assert "Score (sparse-bic" in capsys.readouterr().out
