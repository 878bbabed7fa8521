import os
import re
import subprocess
import sys
from collections import Counter
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from matplotlib.image import imread

import bnlab
from bnlab import DAG, BnlabError, Network, registry
from bnlab.classifiers.graph_classifier import GraphClassifier
from bnlab.distributions.parametric import NumericNode
from bnlab.drawing import drawing
from bnlab.drawing.drawing import draw
from bnlab.drawing.style import BLUE, GREY, NAVY, ORANGE, PURPLE, SLATE, percent
from bnlab.text import visible
from tests.hostile import NAMES

SVG = "{http://www.w3.org/2000/svg}"
RAIN = Network.from_tables(
    {"rain": [], "wet": ["rain"]},
    {"rain": ["yes", "no"], "wet": ["soaked", "damp", "dry"]},
    {"rain": [0.2, 0.8], "wet": [[0.6, 0.3, 0.1], [0.05, 0.15, 0.8]]},
)


def groups(picture, kind):
    found = ElementTree.fromstring(picture.svg).iter(f"{SVG}g")
    return [group for group in found if group.get("class") == kind]


def tooltip(group):
    return group.find(f".//{SVG}title").text or ""


def texts(group):
    return [(text.text or "").replace("\xa0", " ") for text in group.iter(f"{SVG}text")]


def nodes(picture):
    return {tooltip(group): group for group in groups(picture, "node")}


def arcs(picture):
    """By (parent, child): the path's attributes and the label."""
    return {
        tuple(tooltip(group).split(": ")[0].replace("↔", "→").split(" → ")): (
            group.find(f"{SVG}path").attrib | {"label": "".join(texts(group)).strip()}
        )
        for group in groups(picture, "edge")
    }


def box(group):
    outline = group.find(f"{SVG}path").get("d").replace("M", " ").replace("C", " ").strip("Z")
    points = np.array([point.split(",") for point in outline.split()], float)
    return points.min(axis=0), points.max(axis=0)


def random_dag(size, parents, *, star):
    random = np.random.default_rng(size)
    graph = {
        f"node {child}": [f"node {p}" for p in random.permutation(child)[:parents]]
        for child in range(size)
    }
    return DAG({name: ["class", *above] for name, above in graph.items()} if star else graph)


@pytest.fixture(scope="module")
def weather():
    table = bnlab.load_dataset("weather")
    return table.drop(columns="play"), table["play"]


def test_each_format_is_what_its_suffix_says(tmp_path, capfd):
    starts = {"svg": b"<svg", "PNG": b"\x89PNG", "pdf": b"%PDF", "dot": b"digraph"}
    for suffix, start in starts.items():
        RAIN.draw(tmp_path / f"雨 a.{suffix}")
        assert (tmp_path / f"雨 a.{suffix}").read_bytes().startswith(start)
    assert imread(tmp_path / "雨 a.PNG")[..., :3].min() < 0.3
    assert capfd.readouterr().err == ""
    assert RAIN._repr_svg_() == draw(RAIN)._repr_svg_() == (tmp_path / "雨 a.svg").read_text()


def test_a_node_without_arcs_is_drawn():
    picture = draw(DAG({"a": [], "b": ["a"], "k": []}))
    assert (set(nodes(picture)), set(arcs(picture))) == ({"a", "b", "k"}, {("a", "b")})


def test_the_class_stands_out_and_arcs_carry_their_strength(weather):
    model = bnlab.TAN().fit(*weather)
    picture = model.draw()
    fills = {name: g.find(f"{SVG}path").get("fill") for name, g in nodes(picture).items()}
    assert [name for name, fill in fills.items() if fill == NAVY] == ["play"]
    drawn = arcs(picture)
    assert set(drawn) == set(model.network_.arcs)
    nats = bnlab.conditional_dependence(*weather)
    between = sorted((arc for arc in drawn if arc[0] != "play"), key=lambda arc: nats.loc[arc])
    assert [drawn[arc]["label"] for arc in between] == [f"{nats.loc[arc]:.2f}" for arc in between]
    widths = [float(drawn[arc]["stroke-width"]) for arc in [("play", "windy"), *between]]
    assert widths == sorted(widths)
    assert drawn["play", "windy"]["stroke"] != drawn[between[0]]["stroke"]


@pytest.mark.parametrize(
    ("size", "parents", "star", "layout"),
    [
        (5, 1, False, "auto"),
        (60, 2, False, "auto"),
        (200, 1, False, "auto"),
        (200, 0, False, "auto"),
        (12, 0, True, "auto"),
        (200, 0, True, "auto"),
        (60, 1, True, "auto"),
        (12, 5, True, "auto"),
        (12, 1, True, "right"),
        (12, 1, False, "column"),
    ],
)
def test_graphs_of_any_size_are_whole_and_legible(size, parents, star, layout):
    dag = random_dag(size, parents, star=star)
    picture = draw(dag, target="class" if star else None, layout=layout)
    assert set(arcs(picture)) == set(dag.arcs)
    boxes = {name: box(group) for name, group in nodes(picture).items()}
    assert set(boxes) == set(dag)
    for (low, high), (other_low, other_high) in combinations(boxes.values(), 2):
        assert (high <= other_low).any() or (other_high <= low).any()
    for (parent, child), path in arcs(picture).items():
        points = path["d"].replace("M", "").replace("C", " ").split()
        for name, point in ((parent, points[0]), (child, points[-1])):
            at, (low, high) = np.array(point.split(","), float), boxes[name]
            assert np.abs(at - at.clip(low, high)).max() < 12
    width, height = map(float, ElementTree.fromstring(picture.svg).get("viewBox").split()[2:])
    assert 1 / 4 < width / height < 4


def test_side_by_side_picks_out_the_arcs_that_differ():
    first, second = DAG.from_arcs(["ab", "bc", "cd"]), DAG.from_arcs(["ab", "cb", "ad"])
    picture = draw({"first": first, "second": second})
    colours = {arc: path["stroke"] for arc, path in arcs(picture).items()}
    expected = {"ab": SLATE, "bc": PURPLE, "cb": PURPLE, "cd": ORANGE, "ad": ORANGE}
    assert colours == {tuple(arc): colour for arc, colour in expected.items()}
    assert len(groups(picture, "node")) == 8
    assert ">first<" in picture.svg
    assert ">DAG 2<" in draw([first, second]).svg


def test_a_difference_lays_two_graphs_over_each_other():
    first, second = DAG.from_arcs(["ab", "bc", "cd"]), DAG.from_arcs(["ab", "cb", "da", "de"])
    picture = draw({"old": first, "new": second}, difference=True)
    colours = {"".join(arc): path["stroke"] for arc, path in arcs(picture).items()}
    assert colours == {"ab": SLATE, "bc": PURPLE, "cd": BLUE, "da": ORANGE, "de": ORANGE}
    assert "only in new (2)" in picture.svg


def test_many_networks_show_how_often_each_arc_occurs(weather):
    aode = bnlab.AODE().fit(*weather)
    assert len(arcs(aode.draw())) == 4 + 3
    assert "4 attributes take turns" in aode.draw().svg
    picture = aode.draw(min_frequency=0)
    assert len(arcs(picture)) == 4 + 6
    assert "in 2 of 4 networks" in picture.svg

    ensemble = bnlab.NetworkEnsemble().fit(*weather)
    counts = Counter(frozenset(arc) for graph in ensemble.graphs_ for arc in graph.arcs)
    for least in (0, 0.9):
        drawn = groups(ensemble.draw(min_frequency=least), "edge")
        wanted = [n for link, n in counts.items() if "play" in link or n >= 20 * least]
        assert sorted(int(tooltip(group).split()[-4]) for group in drawn) == sorted(wanted)


def test_bars_show_the_posterior():
    def lines(evidence):
        found = nodes(RAIN.draw(evidence=evidence))
        return {name: [text.strip() for text in texts(group)] for name, group in found.items()}

    assert lines({})["wet"] == ["wet", "soaked", "16.0%", "damp", "18.0%", "dry", "66.0%"]
    given_soaked = lines({"WET": "soaked", "rain": None})
    assert given_soaked["rain"] == ["rain", "yes", "75.0%", "no", "25.0%"]  # 0.12 against 0.04
    assert given_soaked["wet"][1:3] == ["soaked", "100.0%"]


def test_bars_of_numeric_nodes_and_of_many_states():
    iris = bnlab.load_dataset("iris")
    X, y = iris.iloc[:, :2].assign(many=[f"s{row % 20}" for row in range(150)]), iris.iloc[:, -1]
    found = nodes(bnlab.NaiveBayes().fit(X, y).draw(evidence={}))
    assert f"mean {X.iloc[:, 0].mean():.4g}" in texts(found[X.columns[0]])[1]
    assert texts(found["many"])[-2].strip() == "13 others"


def test_around_keeps_the_markov_blanket():
    dag = DAG.from_arcs(["ab", "bc", "cd", "ed", "fe", "dg"])
    assert set(nodes(draw(dag, around="c"))) == set("bcde")


def test_hostile_names_stay_text(tmp_path):
    dag = DAG({name: NAMES[:place][-1:] for place, name in enumerate(NAMES)})
    tables = {name: np.full((len(NAMES) if dag.parents(name) else 1, 10), 0.1) for name in dag}
    network = Network.from_tables(dag, dict.fromkeys(dag, NAMES), tables)
    for options in ({}, {"evidence": {NAMES[0]: NAMES[6]}}):
        picture = network.draw(tmp_path / "a.dot", **options)
        assert {name: texts(g)[0] for name, g in nodes(picture).items()} == {n: n for n in NAMES}
        assert "<script" not in picture.svg
        assert DAG.load(tmp_path / "a.dot") == dag
    assert NAMES[6] in [text.strip() for text in texts(nodes(picture)[NAMES[1]])]
    titled = draw(dict.fromkeys(NAMES, RAIN), title=NAMES[0])
    assert set(NAMES) <= set(texts(ElementTree.fromstring(titled.svg)))


@given(
    st.lists(
        st.text("a<>&\"'\\\n\x00\x1b :;#{}]N雨", min_size=1, max_size=8),
        min_size=2,
        max_size=4,
        unique=True,
    )
)
@example(names=["\\N", ":"])
def test_any_names_are_drawn_and_read_back(tmp_path_factory, names):
    dag, path = DAG({names[0]: names[1:]}), tmp_path_factory.getbasetemp() / "any.dot"
    picture = draw(dag, path, title=names[0])
    assert DAG.load(path).parents(names[0]) == tuple(names[1:])
    assert set(nodes(picture)) == set(map(visible, names))
    for name, group in nodes(picture).items():
        assert "".join(texts(group)).replace(" ", "") == "".join(name.split())


@pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's list of loaded libraries")
def test_drawing_loads_no_library_and_no_font_of_the_system(tmp_path):
    program = """
import pathlib, sys
import bnlab
mapped = lambda: {line.split()[-1] for line in open("/proc/self/maps") if "/" in line}
dag = bnlab.DAG({"wet": ["rain", "дождь"]})
before = mapped()
for suffix in "svg", "png", "pdf":
    dag.draw(pathlib.Path(sys.argv[1], f"a.{suffix}"))
print(*mapped() - before, sep="\\n")
"""
    command = [sys.executable, "-c", program, tmp_path]
    loaded = set(map(Path, subprocess.check_output(command, text=True).splitlines()))
    assert any("wasmtime" in path.name for path in loaded)
    # What Python's own modules link to, such as zlib, is on any machine that has Python.
    allowed = r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|z|bz2|lzma|ffi|crypto|ssl|uuid|expat)\.so"
    foreign = [
        path
        for path in loaded
        if re.search(r"\.(so|ttf|otf)", path.name)
        and not {"site-packages", "lib-dynload"} & set(path.parts)
        and not re.match(allowed, path.name)
    ]
    assert foreign == []


@pytest.mark.skipif(sys.platform != "linux", reason="it sets Linux's limits on a process")
def test_drawing_works_under_limits_on_files_and_memory():
    program = """
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
resource.setrlimit(resource.RLIMIT_AS, (3 * 2**30, 3 * 2**30))
import bnlab
print(bnlab.DAG({"wet": ["rain"]}).draw().svg)
"""
    few_threads = os.environ | {"OPENBLAS_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1"}
    command = [sys.executable, "-B", "-c", program]
    assert b">rain</text>" in subprocess.check_output(command, env=few_threads)


def test_a_letter_that_no_font_has_is_named_and_stays_text_in_svg(tmp_path):
    dag = DAG({"\U0010fff0": ["дождь"]})
    with pytest.warns(bnlab.BnlabWarning, match=r"No installed font has '\\U0010fff0'\. An .svg"):
        dag.draw(tmp_path / "a.png")
    assert ">дождь</text>" in dag.draw().svg


def test_an_attribute_with_one_bin_is_greyed(weather):
    X, y = weather
    picture = bnlab.TAN().fit(X.assign(noise=np.arange(len(X)) % 2 + 0.5), y).draw()
    inks = {name: g.find(f"{SVG}text").get("fill") for name, g in nodes(picture).items()}
    assert inks["noise"] == GREY != inks["outlook"]
    assert "unused" in picture.svg


def test_a_huge_picture_is_refused_and_a_large_png_is_scaled(tmp_path, monkeypatch):
    huge = DAG(dict.fromkeys(map(str, range(drawing.MAX_NODES + 1)), ()))
    with pytest.raises(BnlabError, match="3,001 nodes"):
        huge.draw(tmp_path / "a.svg")
    assert len(nodes(huge.draw(around="7"))) == 1
    monkeypatch.setattr(drawing, "MAX_PIXELS", 10_000)
    RAIN.draw(tmp_path / "a.png")
    assert 2_000 < imread(tmp_path / "a.png")[..., 0].size <= 10_000


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        (RAIN, {"path": "a.jpg"}, r"\.svg, \.png, \.pdf or \.dot"),
        (RAIN, {"layout": "rigth"}, "Did you mean 'right'"),
        (RAIN, {"target": "snow"}, "Unknown target"),
        (RAIN, {"around": "snow"}, "Unknown node"),
        (RAIN, {"evidence": {"rain": "maybe"}}, "maybe"),
        (RAIN, {"evidence": "rain=yes"}, "maps nodes to values"),
        (RAIN, {"min_frequency": 50}, "from 0 to 1"),
        (RAIN, {"difference": True}, "between two models"),
        (RAIN.dag, {"evidence": {}}, "no probabilities"),
        ([], {}, "no model"),
        ("rain.bif", {}, "Cannot draw a str"),
        (bnlab.TAN(), {}, "Call fit"),
    ],
)
def test_mistakes_are_named(models, options, message):
    with pytest.raises(BnlabError, match=message):
        draw(models, **options)


def test_a_share_is_never_rounded_to_none_or_all():
    shares = [0, 0.001, 0.5, 0.999, sum([0.1] * 10)]
    assert list(map(percent, shares)) == ["0%", "<1%", "50%", ">99%", "100%"]


def test_a_users_classifier_and_kind_of_node_are_drawn(monkeypatch):
    monkeypatch.setattr(registry, "_entries", registry._entries.copy())

    @bnlab.register("waiting")
    class Exponential(NumericNode):
        terms = staticmethod(lambda values: [values])
        fit = staticmethod(lambda rows, total: {"scale": total / rows})
        log_density = staticmethod(lambda values, scale: -values / scale - np.log(scale))
        mean_and_variance = staticmethod(lambda scale: (scale, scale**2))
        random = staticmethod(lambda rng, scale: rng.exponential(scale))

    class Star(GraphClassifier):
        def graphs(self, training):
            return [training.augmented()]

    X = pd.DataFrame({"wait": [1.0, 3.0, 5.0, 7.0]})
    model = Star(numeric="waiting").fit(X, pd.Series(list("aabb"), name="kind"))
    found = nodes(model.draw(evidence={"kind": "b"}))
    assert texts(found["wait"]) == ["wait", "mean 6, deviation 6"]


def test_titles_comments_and_positions_are_drawn():
    network = RAIN.annotated(
        "rain", title="Did it rain?", comment="<last night>", position=(90, 40)
    )
    network = network.annotated("wet", position=(80, 40)).with_node("mud", ["yes", "no"])
    found = nodes(network.draw())
    assert texts(found["rain: <last night>"]) == ["Did it rain?"]
    rain, wet, mud = map(box, found.values())
    assert wet[1][0] < rain[0][0]  # On the left, as given, and moved clear.
    assert wet[0][1] == rain[0][1] < rain[1][1] < mud[0][1]
    assert nodes(network.draw(layout="down")).keys() == found.keys()


@pytest.mark.parametrize("layout", ["auto", "down", "right", "column"])
def test_a_hidden_node_is_dashed_and_a_classifiers_notes_are_shown(layout):
    names = list("abcdefgh")
    dag = DAG({"kind": ["class"], **{name: ["class", "kind"] for name in names}})
    model = SimpleNamespace(
        dag=dag, target_="class", variables_=dict.fromkeys(names), notes=lambda: ["Chosen: this."]
    )
    picture = draw(model, layout=layout)
    dashed = [n for n, g in nodes(picture).items() if g.find(f"{SVG}path").get("stroke-dasharray")]
    assert (dashed, set(arcs(picture))) == (["kind"], set(dag.arcs))
    assert "Chosen: this." in picture.svg


def test_a_difference_of_stars_that_keep_different_attributes():
    first, second = (DAG(dict.fromkeys(names, "k")) for names in ("abcdefghij", "bcdefghijl"))
    picture = draw([first, second], target="k", difference=True, layout="down")
    assert set(arcs(picture)) == {*first.arcs, *second.arcs}
