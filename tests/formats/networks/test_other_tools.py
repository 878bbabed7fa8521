"""Files of GeNIe, Hugin, Netica, pyAgrum and Weka, and what bnlab writes back."""

import math
from itertools import product
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bnlab import BnlabError, BnlabWarning, Network, NoisyOr, load_dataset
from bnlab.network.network import Annotation
from tests.formats.networks.test_exchange import XDSL, assert_close, contents

pytestmark = pytest.mark.filterwarnings("ignore:bnlab reads this")
NAMED = ["bif", "xmlbif", "net", "xdsl", "dne"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("others")


@pytest.fixture
def sample(shared):
    return lambda name: Network.load(shared / "data/other-tools" / name)


def loaded(path, text):
    path.write_text(text, "utf-8")
    return Network.load(path)


def reloaded(network, path):
    network.save(path)
    return Network.load(path)


def states_of(network, node, numbers):
    found = map(network.variables[node].find, numbers)
    return [None if code is None else network.states(node)[code] for code in found]


def test_genies_noisy_or_is_its_own_expansion(sample):
    noisy, full = (
        sample(f"noisy-or{end}.xdsl").distributions["LungCancer"] for end in ("", "-expanded")
    )
    assert noisy.dense() == pytest.approx(full.dense(), abs=1e-12)


NOISY = """<smile id="n"><nodes>
<cpt id="a"><state id="none"/><state id="much"/><state id="some"/>
<probabilities>.5 .3 .2</probabilities></cpt>
<cpt id="b"><state id="t"/><state id="f"/><probabilities>.4 .6</probabilities></cpt>
<noisymax id="c"><state id="bad"/><state id="mild"/><state id="well"/><parents>a b</parents>
<strengths>1 2 0 0 1</strengths>
<parameters>.6 .3 .1  .1 .4 .5  0 0 1  .2 .2 .6  0 0 1  .01 .04 .95</parameters></noisymax>
</nodes></smile>"""


@pytest.mark.parametrize("suffix", NAMED)
def test_noisy_max_is_the_worst_of_its_causes_in_every_format(suffix, folder):
    network = reloaded(loaded(folder / "n.xdsl", NOISY), folder / f"copy.{suffix}")
    of_a, of_b = [[0, 0, 1], [0.6, 0.3, 0.1], [0.1, 0.4, 0.5]], [[0.2, 0.2, 0.6], [0, 0, 1]]
    expected = np.zeros((3, 2, 3))
    for a, b, i, j, k in product(range(3), range(2), range(3), range(3), range(3)):
        expected[a, b, min(i, j, k)] += of_a[a][i] * of_b[b][j] * [0.01, 0.04, 0.95][k]
    assert network.distributions["c"].dense() == pytest.approx(expected)
    assert ("<noisymax" in (folder / f"copy.{suffix}").read_text()) == (suffix == "xdsl")


def noisy_or(n_causes):
    causes = {f"c{i}": 0.1 + 0.8 * i / n_causes for i in range(n_causes)}
    tables = {name: [0.9, 0.1] for name in causes} | {"sign": [[0.7, 0.3], [0.2, 0.8]]}
    tables["effect"] = NoisyOr(causes, leak=0.01, on="yes")
    dag = {"effect": list(causes), "sign": ["effect"]}
    return Network.from_tables(dag, dict.fromkeys(tables, ("no", "yes")), tables)


def test_a_wide_noisy_or_fits_only_xdsl_which_lists_its_severest_state_first(folder):
    network = noisy_or(70)
    copy = reloaded(network, folder / "n.xdsl")
    assert copy.states("effect") == ("yes", "no")
    for seen in {"sign": "yes"}, {"effect": "no", "c3": "yes"}:
        assert copy.query("c9", seen).to_dict() == pytest.approx(
            network.query("c9", seen).to_dict()
        )
    with pytest.raises(BnlabError, match=r"'effect' has .* cells.*\.xdsl"):
        network.save(folder / "n.bif")


def test_deterministic_nodes_stay_so(folder):
    loaded(folder / "n.xdsl", XDSL).save(folder / "copy.xdsl")
    assert "<resultingstates>f t f f</" in (folder / "copy.xdsl").read_text()


def test_genies_titles_and_boxes_survive(shared, sample, folder):
    def icons(path):
        found = ElementTree.parse(path).iterfind("extensions/genie/node")
        return {
            icon.get("id"): (icon.findtext("name"), icon.findtext("position")) for icon in found
        }

    reloaded(sample("brain-tumour.xdsl"), folder / "n.json").save(folder / "n.xdsl")
    assert icons(folder / "n.xdsl") == icons(shared / "data/other-tools/brain-tumour.xdsl")


@settings(max_examples=15)
@pytest.mark.parametrize("suffix", NAMED)
@given(st.text(st.sampled_from('aé雨 "\\;={}()%/*<&\nn'), max_size=12))
def test_titles_comments_and_positions_survive(suffix, folder, text):
    plain, text = loaded(folder / "n.xdsl", NOISY), f"<{text}>"
    places = {"a": (100, 40), "b": (300, 60), "c": (200, 250)}
    notes = {name: Annotation(name + text, text + name, place) for name, place in places.items()}
    network = Network(plain.distributions.values(), annotations=notes, title=text, comment=text * 2)
    copy = reloaded(network, folder / f"copy.{suffix}")
    assert (copy.title, copy.comment) == (text, text * 2)
    for name, note in notes.items():
        found = copy.annotations[name]
        assert (found.title, found.comment, found.position) == (
            note.title,
            note.comment,
            places[name],
        )


@pytest.mark.parametrize("suffix", NAMED)
def test_a_made_up_layout_is_not_kept(suffix, folder):
    copy = reloaded(Network.load("structures/asia.bif"), folder / f"n.{suffix}")
    assert set(copy.annotations.values()) == {Annotation()} and not copy.title


def test_hugin_scales_each_row_and_has_y_upwards(sample):
    network = sample("unnormalised.net")
    assert network.table("C2").iloc[:, 0].tolist() == pytest.approx([0.2, 2 / 11, 7 / 12, 29 / 36])
    mixed = sample("conditional-gaussian.net").annotations
    assert mixed["A"].position == (266, 74) and mixed["D"].position == (285, 295)


def test_hugins_continuous_nodes(sample, folder):
    original = sample("conditional-gaussian.net")
    for network in original, reloaded(original, folder / "n.net"):
        found = network.query("E", {"A": "State 1"})
        assert (found.mean, found.variance) == pytest.approx((2.5 + 4.2 * 3, 1.4 + 4.2**2 * 0.75))
        found = network.query("D", {"B": "State 2", "C": 4})
        assert (found.mean, found.variance) == pytest.approx((6.5, 2))


def test_fitted_gaussians_go_to_hugin_and_back(folder):
    iris = load_dataset("iris")
    dag = {"sepal_width": ["petal_length", "species", "sepal_length"], "petal_length": ["species"]}
    network = Network.fit(dag, iris)
    copy = reloaded(network, folder / "n.net")
    assert copy.log_likelihood(iris).tolist() == network.log_likelihood(iris).tolist()


HUGIN = """class Made {
  continuous node x {} continuous node y {}
  node n { states = ("" ""); subtype = number; state_values = (1 2.5); }
  node i { states = ("" "" ""); subtype = interval; state_values = (0 0 10 infinity); }
  potential (x) { data = normal (-1.0E1, 4); }
  potential (y | x) { data = normal (1 + -2 * x - x + 3, 0); }
  potential (n) { data = (1 3); }
} % class Made"""


def test_hugins_classes_subtypes_and_defaults(folder):
    with pytest.warns(BnlabWarning, match="'i' are not given"):
        network = loaded(folder / "n.net", HUGIN)
    assert network.query("n").to_dict() == pytest.approx({1: 0.25, 2.5: 0.75})
    assert states_of(network, "i", [-1, 0, 1e-9, 10]) == [None, "[0, 0]", "(0, 10)", "[10, inf)"]
    assert network.query("x", {"y": 19}).mean == pytest.approx(-5)


@pytest.mark.parametrize("suffix", [*NAMED, "json"])
def test_hugins_intervals_hold_their_lower_edges_and_have_ends(suffix, sample, folder):
    network = reloaded(sample("hugin-intervals.net"), folder / f"n.{suffix}")
    found = map(network.variables["D"].find, [-1, 0, 9.99, 10, 60, 90, 91])
    assert list(found) == [None, 0, 0, 1, 2, 2, None]
    assert network.probability({"D": 30}) == pytest.approx(0.3)


@pytest.mark.parametrize("suffix", NAMED)
def test_cut_points_holes_and_typed_states_survive(suffix, folder):
    frame = load_dataset("iris").assign(flag=lambda f: f.sepal_width > 3, ratio=np.arange(150) / 7)
    frame.loc[::9, "petal_width"] = math.nan
    dag = {"petal_width": ["species"], "ratio": ["flag"]}
    network = Network.fit(dag, frame, numeric="uniform", bins=3, missing="category")
    assert dict(reloaded(network, folder / f"n.{suffix}").variables) == dict(network.variables)


def test_wekas_intervals_take_numbers(sample):
    network = sample("weka-iris.xml")
    row = {"sepallength": 5.1, "sepalwidth": 3.5, "petallength": 1.4, "petalwidth": 0.2}
    assert network.query("class", row)["Iris-setosa"] == pytest.approx(0.996884, abs=1e-6)
    assert network.variables["petalwidth"].cuts == (0.8, 1.75)


@pytest.mark.parametrize(
    ("labels", "numbers", "codes"),
    [
        (["'(-inf--1.5]'", "'(-1.5--1E-3]'", "'(-1E-3-inf)'"], [-1.5, -1, -1e-3, 0], [0, 1, 1, 2]),
        (["'All'"], [3], [0]),
        (["(0;1[", "[1;2)"], [-5, 1, 9], [0, 1, 1]),
        (["< 0", "[0, 1]", "> 1"], [-1, 0, 1, 2], [0, 1, 1, 2]),
        (["(0, 1]", "(2, 3]"], [0.5], [None]),
        (["(1, 2]", "(0, 1]"], [0.5], [None]),
    ],
)
def test_which_names_are_intervals(labels, numbers, codes, folder):
    network = Network.from_tables({"a": []}, {"a": labels}, {"a": np.eye(len(labels))[0]})
    assert list(map(reloaded(network, folder / "n.xml").variables["a"].find, numbers)) == codes


def test_pyagrums_files(sample):
    assert sample("pyagrum-2.2.bifxml").query("c", {"a": "y", "b": "u"})["p"] == pytest.approx(
        0.800708
    )
    network = sample("pyagrum-intervals.net")
    assert network.states("a") == ("[0;1.5[", "[1.5;3]")
    assert network.query("c", {"a": 1.5, "b": 5})["p"] == pytest.approx(0.6171966870678364)


@pytest.mark.parametrize("suffix", ["bif", "bifxml", "net"])
def test_pyagrum_and_bnlab_read_each_other(suffix, sample, folder):
    gum = pytest.importorskip("pyagrum")
    network, path = sample("noisy-or.xdsl"), str(folder / f"n.{suffix}")
    network.save(path)
    theirs = gum.loadBN(path)
    posterior = gum.getPosterior(theirs, target="Smoker", evs={"LungCancer": "True"}).tolist()
    assert posterior == pytest.approx(network.query("Smoker", {"LungCancer": "True"}).tolist())
    gum.saveBN(theirs, path)
    assert Network.load(path).query("LungCancer").tolist() == pytest.approx(
        network.query("LungCancer").tolist(), abs=1e-5
    )


@pytest.mark.parametrize("suffix", ["bifxml", "net"])
def test_pyagrum_reads_bins_and_comments(suffix, folder):
    gum = pytest.importorskip("pyagrum")
    fitted = Network.fit({"petal_width": ["species"]}, load_dataset("iris"), numeric="uniform")
    Network(fitted.distributions.values(), comment="a = b; 5%").save(folder / f"n.{suffix}")
    theirs = gum.loadBN(str(folder / f"n.{suffix}"))
    assert theirs.cpt("petal_width").toarray() == pytest.approx(
        fitted.table("petal_width").to_numpy()
    )


DNE = r"""// ~->[DNET-1]->~
bnet Made { title = "A \"made\" \
    net"; /* node X { */
define node YesNo { kind = NATURE; discrete = TRUE; states = (yes, no); };
node Note { kind = CONSTANT; title = "a; b }"; };
node A (YesNo) { probs = (0.2, 0.8); visual V1 { center = (10, 20); font = font {size = 9;}; }; };
node T { discrete = FALSE; levels = (-INFINITY, 0, 5, INFINITY); parents = ();
  probs = (.1, .3, .6); };
node B { numstates = 2; statetitles = ("far off", "near"); parents = (A, T); inputs = (, t);
  probs = // far off, near
    (((1, 0), (.9, .1), (.8, .2)), ((.3, .7), (.4, .6), (@imposs, @imposs))); };
node F { discrete = FALSE; chance = DETERMIN; levels = (0, 1, 2); parents = (T);
  functable = (1.5, #0, 1); };
};"""


def test_netica(folder, sample):
    network = loaded(folder / "n.dne", DNE)
    assert network.nodes == ("A", "T", "B", "F") and network.title == 'A "made" net'
    assert network.query("B", {"A": "no", "T": 0})["near"] == pytest.approx(0.6)
    assert network.query("F").to_dict() == pytest.approx({"[0, 1)": 0.3, "[1, 2]": 0.7})
    assert network.annotations["A"].position == (10, 20)
    assert_close(network, reloaded(network, folder / "copy.dne"))
    assert contents(sample("language.dne"))["Listening"][1] == ("Reading", "Speaking", "Writing")
    with pytest.warns(BnlabWarning, match="findings for 'A'"):
        loaded(folder / "n.dne", DNE.replace("probs = (0.2", "evidence = yes; probs = (0.2"))
    with pytest.warns(BnlabWarning, match="'F' are not given"):
        assert loaded(folder / "n.dne", DNE.replace("#0", "@undef")).query("F").iloc[
            0
        ] == pytest.approx(0.15)


@pytest.mark.parametrize(
    ("suffix", "source", "message"),
    [
        ("xdsl", NOISY.replace("noisymax", "decision"), "holds an influence diagram"),
        ("xdsl", NOISY.replace("1 2 0 0 1", "1 1 0 0 1"), "each state of 'a' once"),
        ("xdsl", NOISY.replace(".95", ".5"), "sums to 0.55"),
        (
            "net",
            HUGIN.replace("node n", "function n"),
            "line 3: 'n' is a node of the kind 'function'",
        ),
        ("net", HUGIN.replace("node n", "utility n"), "'n' needs 1 numbers"),
        ("net", HUGIN.replace("node n", "instance n : Other (a = b; c = d)"), "kind 'instance'"),
        ("net", HUGIN.replace("- x", "- x * x"), "line 6: A mean is a sum"),
        ("net", HUGIN.replace("- x", "- n"), "Unknown continuous parent: 'n'"),
        ("net", HUGIN.replace(", 4)", ", -4)"), "no variance below zero"),
        ("net", HUGIN.replace("(1 3)", "(0 0)"), "sums to 0"),
        ("net", HUGIN.replace("(n)", "(n | x)"), "cannot have a continuous parent"),
        (
            "dne",
            DNE.replace("CONSTANT", "UTILITY"),
            "line 5: The utility 'Note' lacks some numbers",
        ),
        ("dne", DNE.replace("functable", "equation"), "'F' has only an equation"),
        ("dne", DNE.replace("1.5, #0", "7, #0"), "Unknown state of 'F': '7'"),
        ("dne", DNE.replace("inputs = (, t)", "delays = (1, 0)"), "dynamic network"),
        ("neta", "", "save it as .dne"),
    ],
    ids=lambda value: value[-12:],
)
def test_what_cannot_be_read_is_named(suffix, source, message, folder):
    with pytest.raises(BnlabError, match=message):
        loaded(folder / f"n.{suffix}", source)
