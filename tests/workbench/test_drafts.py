"""The edits of a drawn network, and its measures."""

import math

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import bnlab
from bnlab import BnlabError
from bnlab.workbench.measures import measure
from bnlab.workbench.script import script
from bnlab.workbench.sheets import sheet_record
from tests.brute_force import joint_table
from tests.workbench.users import ASIA

FOLDS = StratifiedKFold(10, shuffle=True, random_state=0)


def measures(user):
    return measure(user.work, lambda *_: None, user.work.focus)


def values(user, node):
    unfinished = user[user.work.focus].unfinished.get(node, {})
    return sheet_record(user.network.distributions[node], unfinished)["values"]


def type_rows(user, node, rows, first=0):
    cells = [[r, c, value] for r, row in enumerate(rows, first) for c, value in enumerate(row)]
    user.edit("set_cells", node=node, cells=cells)


@pytest.fixture
def fever(user):
    user.do("start_network")
    for place, name in enumerate(["flu", "cold", "fever"]):
        user.edit("add_node", x=200 * place, y=0, name=name)
    for cause in "flu", "cold":
        user.edit("add_arc", parent=cause, child="fever")
    return user


def test_a_noisy_node_stays_noisy_and_keeps_its_numbers(fever):
    user = fever
    user.edit("set_kind", node="fever", kind="noisy")
    type_rows(user, "fever", [[0.8, 0.2], [0, 1], [0.4, 0.6], [0, 1], [0.1, 0.9]])
    both = {"flu": "yes", "cold": "yes"}
    assert user.network.query("fever", both)["no"] == pytest.approx(0.2 * 0.6 * 0.9)
    typed = values(user, "fever")
    user.edit("set_kind", node="fever", kind="table")
    user.edit("set_kind", node="fever", kind="noisy")
    assert np.array(values(user, "fever")) == pytest.approx(np.array(typed))

    user.edit("add_node", x=0, y=99, name="malaria")
    user.edit("add_arc", parent="malaria", child="fever")
    user.edit("add_arc", parent="flu", child="cold")
    type_rows(user, "fever", [[0.5, 0.5]], first=4)
    user.edit("remove", nodes=[], arcs=[["flu", "fever"]])
    user.edit("add_state", node="fever")
    user.edit("rename_state", node="fever", state="state 3", name="high")
    type_rows(user, "fever", [[0.25, 0.5, 0.25]], first=2)
    user.edit("remove_state", node="fever", state="yes")
    assert user.network.distributions["fever"].family.form == "noisy-or"
    right = [[1, 0], [1, 0], [0.75, 0.25], [1, 0], [1, 0]]
    assert np.array(values(user, "fever")) == pytest.approx(np.array(right))


def test_deterministic_and_gaussian_nodes(fever):
    user = fever
    user.edit("set_kind", node="fever", kind="deterministic")
    type_rows(user, "fever", [[0, 1]], first=3)
    assert user.network.query("fever")["no"] == 0.25
    user.edit("add_state", node="flu")
    assert user.network.distributions["fever"].family.form == "deterministic"

    for node in "fever", "cold":
        user.edit("set_kind", node=node, kind="gaussian")
    type_rows(user, "cold", [[2, 3]])
    type_rows(user, "fever", [[37, 0.5, 2]] * 3)
    found = user.saved(user.work.focus).query("fever")
    assert (found.mean, found.deviation) == pytest.approx((38, 2.5))


def test_a_state_under_a_number_is_a_softmax(fever):
    user = fever
    user.edit("set_kind", node="cold", kind="gaussian")
    assert user.network.distributions["fever"].family.form == "softmax"
    user.edit("add_arc", parent="cold", child="flu")
    type_rows(user, "flu", [[1, 0], [-2, 0]])
    found = user.saved(user.work.focus).query("flu", {"cold": 2})
    assert found["yes"] == pytest.approx(1 / (1 + math.exp(3)))
    with pytest.raises(BnlabError, match="must be softmax or Gaussian"):
        user.edit("set_kind", node="flu", kind="noisy")
    user.edit("remove", nodes=["cold"], arcs=[])
    assert user.network.distributions["flu"].family.form == "table"


def test_typed_numbers_keep_every_digit_and_unfinished_rows_are_not_lost(fever):
    user = fever
    user.edit("add_state", node="flu")
    type_rows(user, "flu", [[0.00002, 1 / 3]])
    assert values(user, "flu") == [[0.00002, 1 / 3, 0]]
    assert user.network.query("flu")["yes"] == 0.5
    with pytest.raises(BnlabError, match="'flu' are unfinished"):
        user.saved(user.work.focus)
    with pytest.raises(BnlabError, match="unfinished"):
        user.edit("add_state", node="flu")
    user.edit("rename", node="flu", name="grippe")
    user.edit("rename_state", node="grippe", state="yes", name="bad")
    user.edit("set_cells", node="grippe", cells=[[0, 2, rest := 2 / 3 - 0.00002]])
    assert user.saved(user.work.focus).table("grippe").to_numpy().tolist() == [
        [0.00002, 1 / 3, rest]
    ]


def test_reversing_keeps_the_distribution_of_typed_and_of_learned_tables(user):
    user.open("asia.bif", ASIA.read_bytes())
    user.edit("reverse_arc", parent="either", child="xray")
    assert user.network.query("lung", {"xray": "yes"})["yes"] == pytest.approx(0.488711, abs=1e-6)
    user.do("start_network", table=user.open_patients(), learner="nb")
    user.edit("add_arc", parent="ward", child="cough")
    before = joint_table(user.network)
    user.edit("reverse_arc", parent="ward", child="cough")
    user.edit("annotate", node="age", title="Age")
    user.edit("add_node", x=0, y=0)
    assert joint_table(user.network).sum(axis=-1) == pytest.approx(before, abs=1e-15)


def test_a_typed_table_leaves_a_classifier_one_and_can_be_learned_again(user):
    key = user.do("start_network", table=user.open_patients(), learner="tan")
    learned = values(user, "ill")
    type_rows(user, "ill", [[0.5, 0.5]])
    user.edit("add_node", x=0, y=0, name="note")
    user.edit("add_arc", parent="note", child="ward")
    model = user.saved(key)
    assert model.explain({"age": -999}).posterior.tolist() == pytest.approx([0.5, 0.5])
    assert not {"ill", "ward", "note"} & set(user[key].learned)
    user.edit("remove", nodes=["note"], arcs=[])
    user.edit("learn", node="ill")
    assert values(user, "ill") == learned
    assert set(user[key].learned) == set(user.network.nodes)


def test_a_column_can_be_gaussian_and_binned_again(user):
    user.do("start_network", table=user.open_patients(), learner="nb")
    binned = values(user, "age")
    user.edit("set_kind", node="age", kind="gaussian")
    ages = bnlab.read_table(user.folder / "patients.csv", missing_values="-999").groupby("ill").age
    assert user.network.table("age")["mean"].to_dict() == pytest.approx(ages.mean().to_dict())
    user.edit("set_kind", node="age", kind="table")
    assert values(user, "age") == binned


def test_positions_and_notes_stay_and_are_saved(fever):
    user, key = fever, fever.work.focus
    version = user[key].version
    user.edit("move", nodes=["fever"], corners=[[90, 150]])
    user.edit("annotate", node="flu", comment="Seasonal")
    assert user[key].version == version
    user.edit("add_state", node="fever")
    corners = {"flu": [0, 0], "cold": [200, 0], "fever": [90, 150]}
    assert user[key].corners == corners
    user.edit("set_class", node="flu")
    for suffix in "json", "xdsl":
        user.saved(key, suffix=suffix)
        opened = user.open(f"a.{suffix}", (user.folder / f"saved.{suffix}").read_bytes())
        opened = user.do("edit_a_copy", item=opened) if suffix == "json" else opened
        assert user[opened].corners == corners
        assert user.network.annotations["flu"].comment == "Seasonal"
    user.edit("tidy")
    assert user[opened].corners != corners


def test_an_edit_shows_in_the_score_and_the_cross_validated_accuracy(user):
    user.do("start_network", table=user.do("open_built_in", name="iris"))
    iris = bnlab.load_dataset("iris")
    X, y = iris.iloc[:, :4], iris.species
    graph = dict.fromkeys(X, ("species",)) | {"petal_width": ("species", "petal_length")}
    for child, parents in graph.items():
        for parent in parents:
            user.edit("add_arc", parent=parent, child=child)
    model, found = bnlab.NetworkClassifier(graph), measures(user)
    network = model.fit(X, y).network_
    score = network.log_likelihood(iris).sum() - network.n_parameters * np.log(150) / 2
    assert found["score"]["value"] == pytest.approx(score)
    assert found["accuracy"]["value"] == np.mean(cross_val_predict(model, X, y, cv=FOLDS) == y)

    type_rows(user, "species", [[1, 0, 0]])
    typed = measures(user)
    assert typed["score"] == found["score"] | {"value": None}
    assert typed["accuracy"]["value"] == pytest.approx(1 / 3)
    user.edit("remove", nodes=["sepal_width"], arcs=[])
    assert measures(user)["score"]["basis"] != found["score"]["basis"]


@pytest.mark.parametrize("learner", ["kdb", "tan"])
def test_a_learned_graph_is_learned_again_in_each_fold(user, learner):
    frame = pd.DataFrame(np.random.default_rng(0).choice(["u", "v"], (100, 31))).add_prefix("x")
    table = user.open("noise.csv", frame)
    key = user.do("start_network", table=table, learner=learner)
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    right = (cross_val_predict(bnlab.make_classifier(learner), X, y, cv=FOLDS) == y).mean()
    assert measures(user)["accuracy"]["value"] == pytest.approx(right, abs=0.05)
    report = user.do("compare_models", table=table, specs=[learner], networks=[key], folds=3)
    named, drawn = (float(score[:-1]) for _, score in user[report].scores)
    assert drawn == pytest.approx(named, abs=5)


def test_a_table_of_numbers_has_no_class_but_still_a_graph(user):
    random = np.random.default_rng(0)
    x = random.normal(size=200)
    frame = pd.DataFrame({"x": x, "z": random.normal(size=200), "y": x + random.normal(size=200)})
    user.do("start_network", table=user.open("numbers.csv", frame), learner="search")
    (arc,), before = user.network.arcs, measures(user)["score"]
    assert set(arc) == {"x", "y"}
    user.edit("remove", nodes=[], arcs=[arc])
    assert measures(user)["score"]["value"] < before["value"] - 30


def test_an_opened_network_or_graph_learns_from_a_table(user):
    rows = bnlab.Network.load(ASIA).sample(2000, random_state=0)
    key, table = user.open("asia.bif", ASIA.read_bytes()), user.open("rows.csv", rows)
    user.do("learn_from", item=key, table=table)
    right = bnlab.NetworkClassifier(ASIA).fit(rows, "dysp").network_.query("lung", {"xray": "yes"})
    for _ in range(2):
        assert user.network.query("lung", {"xray": "yes"})["yes"] == pytest.approx(right["yes"])
        bnlab.DAG.load(ASIA).save(user.folder / "graph.dot")
        user.open("asia.dot", (user.folder / "graph.dot").read_bytes())


def test_typed_tables_are_kept_on_learning_or_else_named(fever):
    user, key = fever, fever.work.focus
    type_rows(user, "flu", [[0.61, 0.39]])
    type_rows(user, "fever", [[0.9, 0.1]])
    rows = pd.DataFrame(
        np.random.default_rng(0).choice(["yes", "no"], (40, 3)), columns=user.network.nodes
    )
    table = user.open("rows.csv", rows)
    user.do("learn_from", item=key, table=table)
    assert user[key].learned == ["cold"]
    assert "1 of the 3 nodes" in user.notices[0]
    assert user.network.query("fever", {"flu": "yes", "cold": "yes"})["yes"] == pytest.approx(0.9)

    user.do("read_again", item=table, options={"missing_values": ["yes"]})
    user.do("choose_class", item=table, column=None)
    user.do("take_as", item=table, column="flu", kind="ignore")
    user.do("bring_up_to_date", item=key)
    assert "no longer has 'flu'" in user.notices[0]
    assert "other states for 'fever'" in user.notices[1]
    assert (user.network.nodes, user[key].typed) == (("cold", "fever"), [])


def test_a_diagram_is_drawn_and_its_script_makes_it_again(user):
    user.do("start_network")
    for place, name in enumerate(["rain", "coat", "comfort"]):
        user.edit("add_node", x=200 * place, y=0, name=name)
    user.edit("set_kind", node="coat", kind="decision")
    user.edit("add_arc", parent="rain", child="comfort")
    user.edit("set_kind", node="comfort", kind="utility")
    user.edit("add_arc", parent="coat", child="comfort")
    user.edit("set_cells", node="comfort", cells=[[0, 0, 70], [1, 0, -20], [2, 0, 80], [3, 0, 100]])
    user.edit("add_state", node="coat")
    user.edit("remove_state", node="coat", state="state 3")
    with pytest.raises(BnlabError, match="utility can have none"):
        user.edit("add_arc", parent="comfort", child="rain")
    exec(script(user.work), made := {})
    saved = bnlab.InfluenceDiagram.load(user.saved(user.work.focus, suffix="dne"))
    for diagram in (saved, made["network"]):
        assert diagram.solve().expected_utility == pytest.approx(75)
