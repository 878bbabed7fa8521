"""Every network format: round trips, other programs' files, and damaged files."""

import contextlib
import random
import re
import warnings

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bnlab import DAG, BnlabError, BnlabWarning, Network, load_dataset
from tests.brute_force import random_network

NAMED = ["bif", "bif.gz", "xmlbif", "net", "xdsl", "dne"]
pytestmark = pytest.mark.filterwarnings("ignore:UAI holds no names", "ignore:bnlab reads this")


def contents(network):
    nodes = network.distributions.items()
    return {n: (network.states(n), network.dag.parents(n), d.dense().tolist()) for n, d in nodes}


def assert_close(ours, theirs):
    assert ours.dag == theirs.dag
    for name in ours.nodes:
        family = list(ours.distributions[name].family.names)
        assert theirs.query(family).to_dict() == pytest.approx(
            ours.query(family).to_dict(), abs=1e-7
        )


@pytest.fixture(scope="module")
def network():
    states = {"a": ["u", "v"], "b": ["p", "q", "r"], "c": ["w", "x", "y", "z"]}
    table = np.random.default_rng(0).dirichlet([5] * 4, 6)
    tables = {"a": [0.4, 0.6], "b": [[0.2, 0.3, 0.5], [0.7, 0.2, 0.1]], "c": table}
    return Network.from_tables({"c": ["b", "a"], "b": ["a"]}, states, tables)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("networks")


def reloaded(network, path):
    network.save(path)
    return Network.load(path)


@pytest.mark.parametrize("suffix", NAMED)
def test_tables_reload_exactly(suffix, folder):
    for seed in range(5):
        network = random_network(np.random.default_rng(seed), zeros=True)
        assert contents(reloaded(network, folder / f"n.{suffix}")) == contents(network)


@pytest.mark.parametrize("suffix", NAMED)
@example("n", ["no checking", "0<=X<200", "a,b", "é", "雨", "None", "NA", "TRUE", '"\\', "5% //"])
@example("property", ["property x", "table", "/*", "{", ");", "<!ENTITY", "+AGEAYgBj-", "~{x~}"])
@given(st.text(max_size=4), st.lists(st.text(max_size=6), min_size=1, max_size=3, unique=True))
def test_any_name_is_kept_or_refused(suffix, folder, name, states):
    tables = {name: np.full(len(states), 1 / len(states)), "child": np.eye(len(states))}
    network = Network.from_tables({"child": [name]}, dict.fromkeys(tables, states), tables)
    try:
        network.save(folder / f"n.{suffix}")
    except BnlabError as error:
        assert "cannot hold" in str(error) and "bif" not in suffix[:3] and len(states) < 8
    else:
        assert contents(Network.load(folder / f"n.{suffix}")) == contents(network)


def test_what_a_format_cannot_hold_is_said(folder):
    frame, dag = load_dataset("weather-numeric"), {"humidity": ["play"]}
    for suffix in "bif", "xmlbif", "xdsl", "dne", "uai":
        with pytest.raises(BnlabError, match="cannot hold 'humidity'"):
            Network.fit(dag, frame).save(folder / f"gaussian.{suffix}")
        assert not (folder / f"gaussian.{suffix}").exists()
    with pytest.warns(BnlabWarning, match="cut points"):
        Network.fit(dag, frame, numeric="quantile").to_pgmpy()
    with pytest.warns(BnlabWarning, match="will load from BIF as text"):
        Network.from_tables({"a": []}, {"a": [(0, 1), 1]}, {"a": [1, 0]}).save(folder / "n.bif")


def test_names_that_others_cannot_read_are_warned_of_with_advice_that_works(folder):
    from pgmpy.readwrite import XMLBIFReader

    network = Network.fit({"petal_width": ["species"]}, load_dataset("iris"), numeric="quantile")
    with pytest.warns(BnlabWarning, match=r"such as '<= 0.15.*XMLBIF.*NET \(.net\) for R\.$"):
        network.save(folder / "n.bif")
    with warnings.catch_warnings(action="ignore"):
        network.save(folder / "n.bifxml")
    assert_close(network, Network.from_pgmpy(XMLBIFReader(folder / "n.bifxml").get_model()))
    odd = Network.from_tables({"a": []}, {"a": ["5%", "f(x)"]}, {"a": [0.5, 0.5]})
    for suffix in "bif", "net":
        with pytest.warns(BnlabWarning, match=r"'f\(x\)'"):
            odd.save(folder / f"n.{suffix}")
        with warnings.catch_warnings(action="error"):
            Network.load("structures/asia.bif").save(folder / f"n.{suffix}")


def test_uai_numbers_the_nodes_and_varies_the_last_fastest(network, folder):
    with pytest.warns(BnlabWarning, match="no names"):
        loaded = reloaded(network, folder / "n.uai")
    assert contents(loaded)["var_0"] == (
        (0, 1, 2, 3),
        ("var_1", "var_2"),
        contents(network)["c"][2],
    )
    source = "BAYES 3 2 2 2 3\n1 0 {}\n1 1 {}\n3 0 1 2 {}\n2 1 0 2 0 1 8 .1 .9 .2 .8 .3 .7 4e-1 .6"
    (folder / "n.uai").write_text(source.format("", "", ""))
    assert Network.load(folder / "n.uai").query("var_2")[0] == pytest.approx(0.2)
    (folder / "n.uai").write_text(source.format("  # a", "  # b", "  # c"))
    with pytest.warns(BnlabWarning, match="aGrUM"):
        assert Network.load(folder / "n.uai").query("var_2")[0] == pytest.approx(0.3)


XDSL = """<smile id="n"><nodes>
<cpt id="a"><state id="t"/><state id="f"/><probabilities>1 0</probabilities></cpt>
<cpt id="b"><state id="t"/><state id="f"/><probabilities>0.25
  0.75</probabilities></cpt>
<deterministic id="c"><state id="t"/><state id="f"/><parents>a b</parents>
<resultingstates>f t f f</resultingstates></deterministic>
</nodes><extensions><genie app="GeNIe"/></extensions></smile>"""
NET = """net { node_size = (80 40); }  % a comment with a "quote
discrete node a { label = "50% {sure}; node b"; states = ("not so" "so"); position = (1 2); }
potential (a) { data = ( 0.25 % first
  0.75 ); experience = ( 4 ); }"""


def test_genie_and_hugin_files(folder):
    (folder / "n.xdsl").write_text(XDSL)
    assert Network.load(folder / "n.xdsl").query("c")["t"] == pytest.approx(0.75)
    (folder / "n.xdsl").write_text(XDSL.replace("GeNIe", "aGrUM 3.3.1"))
    with pytest.warns(BnlabWarning, match="aGrUM"):
        assert Network.load(folder / "n.xdsl").query("c")["t"] == 0
    (folder / "n.net").write_text(NET)
    assert contents(Network.load(folder / "n.net")) == {"a": (("not so", "so"), (), [0.25, 0.75])}


@pytest.mark.parametrize(
    ("suffix", "source", "message"),
    [
        ("xdsl", XDSL.replace("deterministic", "equation"), "'c' is a node of the kind 'equation'"),
        ("xdsl", XDSL.replace("1 0<", "1 0 0<"), "'a' needs 2 numbers"),
        ("xdsl", XDSL.replace("</nodes>", ""), "line 7"),
        ("xml", '<!DOCTYPE BIF [<!ENTITY a "b">]><BIF/>', "entities"),
        ("xml", XDSL, "Expected <BIF>"),
        ("net", NET.replace("discrete", "continuous"), "line 3: 'a' needs `normal"),
        ("net", NET.replace("data", "model_data"), "line 3: .*needs one `data"),
        ("uai", "MARKOV 1 2 1 1 0 2 1 1", "begins with BAYES"),
        ("uai", "BAYES 99999999999", "number of nodes"),
    ],
    ids=lambda value: value[:12],
)
def test_what_cannot_be_read_is_named(suffix, source, message, folder):
    (folder / f"n.{suffix}").write_text(source)
    with pytest.raises(BnlabError, match=message):
        Network.load(folder / f"n.{suffix}")


@pytest.mark.filterwarnings("ignore::bnlab.BnlabWarning")
@pytest.mark.parametrize("suffix", ["bif", "xmlbif", "net", "xdsl", "dne", "uai", "dot", "txt"])
def test_a_damaged_file_loads_or_raises_our_error(suffix, network, folder, n_files=100):
    path, rng = folder / f"fuzz.{suffix}", random.Random(0)
    network.save(path)
    tokens = re.findall(r"[\w.]+|\s+|.", path.read_text())
    strays = [
        '"',
        "\\",
        "/*",
        "//",
        "\0",
        "property ",
        "default",
        "1e999",
        "-1",
        "0",
        "雨",
        "<",
        "|",
    ]
    refused = n_files
    for _ in range(n_files):
        damaged = list(tokens)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(damaged) + 1)
            new = rng.choices(rng.choice([tokens, strays]), k=rng.randint(0, 2))
            damaged[at : at + rng.choice([0, 1, 1, 5])] = new
        path.write_text("".join(damaged), "utf-8")
        with contextlib.suppress(BnlabError):
            assert not any("\0s" in node for node in DAG.load(path))
            refused -= 1
    assert n_files / 2 < refused < n_files


def test_the_shared_networks_load_sample_and_round_trip(shared, folder):
    paths = sorted((shared / "data/networks").glob("*.bif.gz"))
    assert len(paths) == 11
    for path in paths:
        network = Network.load(path)
        assert contents(reloaded(network, folder / "n.bif")) == contents(network)
        assert np.isfinite(network.log_likelihood(network.sample(20, random_state=0))).all()


@pytest.mark.parametrize("name", ["BIF", "XMLBIF", "NET", "XDSL"])
def test_pgmpy_reads_our_files_and_we_read_its(name, network, folder):
    from pgmpy import readwrite

    path = folder / f"n.{name.lower()}"
    network.save(path)
    assert_close(network, Network.from_pgmpy(getattr(readwrite, f"{name}Reader")(path).get_model()))
    getattr(readwrite, f"{name}Writer")(network.to_pgmpy()).write(path)
    assert_close(network, Network.load(path))


def test_uai_as_pgmpy_writes_it(network, folder):
    from pgmpy.readwrite import UAIWriter

    UAIWriter(network.to_pgmpy()).write(folder / "n.uai")
    with pytest.warns(BnlabWarning, match="axes reversed"):
        answer = Network.load(folder / "n.uai").query("var_2")
    assert answer.tolist() == pytest.approx(network.query("c").tolist())


def test_queries_agree_with_pgmpy():
    from pgmpy.inference import VariableElimination

    for seed in range(5):
        network = random_network(np.random.default_rng(seed))
        model, (*targets, seen) = network.to_pgmpy(), network.nodes[:3]
        assert contents(Network.from_pgmpy(model)) == contents(network)
        theirs = VariableElimination(model).query(targets, {seen: "s0"}, show_progress=False)
        ours = network.query(theirs.variables, {seen: "s0"})
        assert ours.to_numpy() == pytest.approx(theirs.values.ravel())


def test_gaussian_networks_to_and_from_pgmpy():
    network = Network.fit({"petal_length": ["sepal_width", "petal_width"]}, load_dataset("iris"))
    model, expected = network.to_pgmpy(), network.query("petal_length")
    assert model.to_joint_gaussian()[1][-1, -1] == pytest.approx(expected.variance)
    assert Network.from_pgmpy(model).query("petal_length").mean == pytest.approx(expected.mean)
    with pytest.raises(BnlabError, match="not a str"):
        Network.from_pgmpy("asia")
