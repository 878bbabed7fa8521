import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnlab import DAG, BnlabError, Network
from bnlab.formats.networks.dot import parse as parse_dot
from bnlab.formats.networks.dot import write as format_dot

AWKWARD = [
    "a b",
    "node",
    'say "x"',
    "back\\",
    "\\n",
    "two\nlines",
    "a:b",
    "&amp;",
    "<b>",
    "雨",
    "n0",
]


def test_dot_as_people_write_it():
    dag = parse_dot(
        """/* by hand */ strict DiGraph "g" { rankdir=LR; node [shape=box]
        # a comment
        z [label="Shown, not the name"]; alone
        z -> y:port:n -> "x" + " 1" [color="red", label=<<b>1</b>>]
        subgraph cluster_0 { edge [style=invis]; alone -> z }
        {w, z} -> {y 2.5}; v -> w [dir=forward]; w -> u [dir=back] }"""
    )
    expected = {"z": [], "alone": [], "y": ["z", "w"], "x 1": ["y"], "w": ["v", "u"]}
    assert repr(dag) == repr(DAG(expected | {"2.5": ["w", "z"], "v": [], "u": []}))


@pytest.mark.parametrize("how", ["save", "draw"])
def test_dot_keeps_names_parent_order_and_lone_nodes(how, tmp_path):
    dag = DAG({**dict.fromkeys(AWKWARD, ()), "child": AWKWARD[:0:-1]})
    getattr(dag, how)(tmp_path / "g.dot")
    loaded = DAG.load(tmp_path / "g.dot")
    assert loaded == dag and loaded.parents("child") == dag.parents("child")


@given(st.lists(st.text(min_size=1), min_size=2, max_size=4, unique=True))
def test_any_name_is_kept_or_refused(names):
    dag = DAG({names[0]: names[1:]})
    for write, read, cannot_hold in (
        (format_dot, parse_dot, r"[\x00-\x08\x0b-\x1f]"),
        (DAG.to_model_string, DAG.from_model_string, r"[\[\]|:\x00-\x1f]|^\s|\s\Z"),
    ):
        if any(re.search(cannot_hold, name) for name in names):
            with pytest.raises(BnlabError, match="cannot hold"):
                write(dag)
        else:
            assert repr(read(write(dag))) == repr(dag)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("graph { a -- b }", "line 1: Expected `digraph"),
        ("digraph {\na -- b }", "line 2: This edge has no direction"),
        ("digraph { edge [dir=none]\na -> b }", "line 2: This edge has no direction"),
        ("digraph {\n\nblood-type -> b }", "line 3: .*quotes"),
        ("digraph { a <- b }", "Arcs are written a -> b"),
        ("digraph { a -> b", "found the end of the file"),
        ("digraph { a } digraph { b }", "Expected the end"),
        ("digraph { a -> b -> a }", "cycle"),
        ("digraph { n0 [label=a] n1 [label=a] }", "More than one node is named 'a'"),
        ("digraph { bnlab_merged=true a }", "merged"),
        ("digraph { }", "no nodes"),
        pytest.param("digraph " + "{" * 5000, "nested", id="deep"),
    ],
)
def test_bad_dot(source, message):
    with pytest.raises(BnlabError, match=message):
        parse_dot(source)


def test_model_strings():
    dag = DAG.from_model_string('[1] "[a][c|b:a]\n [b]"')
    assert (dag.parents("c"), dag.to_model_string()) == (("b", "a"), "[a][c|b:a][b]")
    for source, message in ("[a][a]", "twice"), ("[a][b][c|a,b]", "colons"), ("[a]b", "Expected"):
        with pytest.raises(BnlabError, match=message):
            DAG.from_model_string(source)


def test_a_graph_is_not_a_network(tmp_path):
    DAG({"a": []}).save(tmp_path / "g.txt")
    with pytest.raises(BnlabError, match="no probabilities"):
        Network.load(tmp_path / "g.txt")
    with pytest.raises(BnlabError, match="a graph has none"):
        DAG({"a": []}).save(tmp_path / "g.bif")
    with pytest.raises(BnlabError, match="Cannot tell the format"):
        DAG.load(tmp_path / "g.doc")
