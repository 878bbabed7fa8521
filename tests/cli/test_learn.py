import pytest

from bnlab import DAG, Network
from bnlab.cli.main import main
from tests.learning.oracles import NETWORK, TRUTH


@pytest.fixture
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = NETWORK.sample(4000, random_state=0).map("s{}".format)
    frame.to_csv("rows.csv", index=False)
    return frame


def test_the_network_is_fitted_and_saved(rows, capsys):
    assert main(["learn", "rows.csv", "-o", "net.bif", "--smoothing", "0"]) == 0
    network = Network.load("net.bif")
    assert network.dag == TRUTH
    assert network.table("a")["s0"].item() == pytest.approx((rows["a"] == "s0").mean())
    assert "6 nodes, 4 arcs, 4,000 rows." in capsys.readouterr().out


def test_rules_and_a_start(rows):
    rules = ["--require", "noise -> *", "--forbid", "*->a", "--max-parents", "1"]
    assert main(["learn", "rows.csv", *rules[:2], *rules[4:], "-o", "star.dot"]) == 0
    assert set(DAG.load("star.dot").arcs) == {("noise", node) for node in "abcde"}
    assert main(["learn", "rows.csv", *rules[2:4], "--start", "star.dot"]) == 2
    assert main(["learn", "rows.csv", "--start", "star.dot", "-o", "found.txt"]) == 0
    assert DAG.load("found.txt") == TRUTH


def test_a_name_may_hold_an_arrow(rows):
    rows.rename(columns={"noise": "x->y"}).to_csv("rows.csv", index=False)
    assert main(["learn", "rows.csv", "--require", "x->y->a", "-o", "found.dot"]) == 0
    assert ("x->y", "a") in DAG.load("found.dot").arcs


def test_the_bootstrap_shows_confidence(rows, capsys):
    assert main(["learn", "rows.csv", "--bootstrap", "5", "-o", "mean.dot"]) == 0
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["d", "->", "e", "100%", "100%", "yes"] in lines
    assert DAG.load("mean.dot") == TRUTH


def test_a_name_that_the_output_cannot_hold_is_refused_first(rows, capsys, monkeypatch):
    rows.rename(columns={"a": "wind speed: m/s"}).to_csv("rows.csv", index=False)
    monkeypatch.delattr("bnlab.cli.learn._search")
    assert main(["learn", "rows.csv", "-o", "graph.txt"]) == 2
    assert "'wind speed: m/s'" in capsys.readouterr().err


def test_numeric_columns(rows):
    assert main(["learn", "weather-numeric", "-o", "mixed.json"]) == 0
    assert "deviation" in Network.load("mixed.json").table("humidity")
    assert main(["learn", "weather-numeric", "--bins", "2", "-o", "cut.json"]) == 0
    assert len(Network.load("cut.json").states("humidity")) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["weather-numeric", "-o", "net.bif"], "--bins"),
        (["weather", "-o", "net.doc"], "Cannot tell the format"),
        (["weather", "--draw", "net.doc"], "Cannot draw"),
        (["weather", "--require", "outlook-"], "in quotes"),
        (["weather", "--require", "outlook->plai"], "Did you mean 'play'"),
        (["weather", "--em", "--smoothing", "auto"], "a number"),
        (["weather", "--threshold", "0.5"], "--bootstrap"),
    ],
)
def test_mistakes_are_named_before_the_search(rows, capsys, arguments, message):
    assert main(["learn", *arguments]) == 2
    printed = capsys.readouterr()
    assert message in printed.err
    assert not printed.out
