"""Whole jobs, done in a browser as a user does them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab.formats.saved import load_model
from tests.learning.test_interventions import experiment
from tests.workbench.users import ASIA, AtBrowser, patients


def test_from_a_table_to_a_file_of_predictions(screen):
    screen.press("iris")
    screen.choose("Fit one", "Naive Bayes")
    screen.open("<b>.csv", patients())
    screen.fill("Also missing", "-999")
    screen.select("The class to predict", "ill")
    screen.select("Take ward as", "ignore")
    screen.open("bad.bif", b"?")
    assert screen.said.startswith("bad.bif")
    screen.page.reload()
    screen.settle()

    screen.press("Compare models…")
    screen.page.get_by_label("k-dependence").uncheck()
    screen.page.get_by_label("rows on which the models disagree").check()
    screen.select("Folds", "2")
    screen.press("Compare them")
    report = screen.page.frame_locator("iframe")
    assert "<b>.csv" in report.locator("h1").inner_text()
    report.get_by_label("Fill the window").check()
    report.frame_locator("iframe").get_by_role("tab", name="Rows").click()
    assert report.locator("iframe").bounding_box()["width"] > 1000

    advised = screen.page.get_by_title("the verdict advises").inner_text()
    assert advised.removeprefix("Use ") in report.locator("#verdict").inner_text()
    screen.press(advised)
    model = bnlab.load_classifier(screen.download("Save", "bnlab model"))
    assert list(model.feature_names_in_) == ["age", "cough", "wheeze"]
    new = patients(130, 1).drop(columns="ill")
    screen.open("new.csv", new, "The file of new rows")
    assert screen.said == ""
    found = pd.read_csv(screen.download("Download (.csv)"))
    assert found["P(yes)"].to_numpy() == pytest.approx(model.predict_proba(new)[:, 1])
    screen.select("Order", "unsure")
    least = found[["P(no)", "P(yes)"]].max(axis=1).idxmin()
    assert (
        screen.page.get_by_label("The reasons")
        .locator("h2")
        .inner_text()
        .startswith(f"Row {least + 1}:")
    )
    screen.press("Later rows")
    assert screen.page.locator(".predicted section tbody tr").count() == 30

    screen.go("<b>.csv")
    screen.select("The class to predict", "cough")
    screen.go("Predictions for new.csv")
    assert screen.page.locator("nav .stale").count() == 3
    assert screen.page.get_by_role("button", name="Download").count() == 0
    screen.keys("Control+z")
    assert screen.page.locator("nav .stale").count() == 0


def test_building_and_correcting_twenty_nodes(screen):
    screen.press("An empty canvas")
    names = [f"n{number}" for number in range(20)]
    for number, name in enumerate(names):
        screen.add_node(name, 270 + 140 * (number % 5), 200 + 130 * (number // 5))
    placed = screen.boxes()
    arcs = list(zip(names, names[5:], strict=False))
    for arc in arcs:
        screen.join(*arc)
    screen.click_node("n0")
    port = screen.card("n0").locator(".port").bounding_box()
    screen.drag((port["x"] + 7, port["y"] + 7), screen.head_of("n6"))
    screen.join("n15", "n0")
    assert "cycle" in screen.said
    assert screen.boxes() == placed

    screen.click_node("n6", 2)
    screen.paste("0,9\t0,1\r\n30%\t70%\r\n1/4\t3/4\r\n0.00002\t0.99998\r\n")
    screen.click_node("n1")
    screen.page.get_by_label("The table").locator("[data-cell='0 0']").click()
    screen.page.keyboard.type("0.2")  # And no Enter.
    network = bnlab.Network.load(screen.download("Save", "bnlab model"))
    assert network.table("n1").to_numpy().tolist() == [[0.2, 0.8]]
    assert network.table("n6")["yes"].tolist() == [0.9, 0.3, 0.25, 0.00002]
    assert set(network.arcs) == {*arcs, ("n0", "n6")}
    screen.press("Close")

    before = screen.shares("n6")
    box = screen.page.locator("[data-parent=n1][data-child=n6] .arrow").bounding_box()
    screen.page.mouse.click(box["x"] + box["width"] / 2, box["y"] - 15)
    screen.press("Reverse it")
    assert screen.page.locator("[data-parent=n6][data-child=n1]").count() == 1
    assert screen.shares("n6") == before
    screen.page.mouse.move(600, 330)
    screen.page.mouse.wheel(0, 60)
    x, y = screen.head_of("n19")
    screen.drag((x, y), (x + 30, y + 20))
    moved = screen.boxes()
    screen.click_node("n3")
    screen.page.keyboard.down("Shift")
    screen.click_node("n4")
    screen.page.keyboard.up("Shift")
    screen.keys("Delete")
    assert screen.boxes() == {name: box for name, box in moved.items() if name not in ("n3", "n4")}
    screen.keys("Control+z")
    assert screen.boxes() == moved != placed

    screen.page.wait_for_timeout(500)  # The zoom is sent once it has settled.
    work = screen.download("Save the work")
    screen.press("bnlab")
    screen.press("Remove everything")
    screen.page.reload()
    screen.open("work.bnlab", work.read_bytes())
    assert screen.boxes() == moved
    screen.press("Tidy")
    assert screen.boxes() != moved


def test_the_sheet_and_the_other_kinds_of_node(screen):
    screen.press("An empty canvas")
    screen.add_node("flu", 300, 200)
    screen.add_node("fever", 500, 200)
    screen.join("flu", "fever")
    screen.page.get_by_label("Name", exact=True).fill("heat")  # The press must follow the new name.
    screen.press("Add a state")
    screen.fill("State 3", "high")
    screen.fill("Title", "Body heat")
    screen.press("Open its table")
    screen.type("3", "ArrowRight", "1", "Tab", "x", "Enter")
    assert "“x” is no number" in screen.said
    screen.keys("Escape")
    screen.choose("Save", "bnlab model")
    assert "unfinished" in screen.said
    screen.press("Normalise")
    screen.type("", "ArrowDown", "0.25", "ArrowLeft")
    screen.press("Fill in the rest")
    assert screen.shares("heat") == ["62.5%", "25.0%", "12.5%"]
    screen.keys("Control+z", "Control+z")
    assert screen.page.locator("[data-cell='1 2']").inner_text() == "0"

    screen.select("Kind", "noisy")
    assert "(leak)" in screen.page.get_by_label("The table").inner_text()
    screen.select("Kind", "deterministic")
    for cell in "0 2", "1 1":
        screen.page.locator(f"[data-cell='{cell}']").click()
    screen.settle()
    assert screen.shares("heat") == ["0%", "50.0%", "50.0%"]
    screen.select("Kind", "gaussian")
    screen.page.locator("[data-cell='0 0']").click()
    screen.type("39,5", "Tab", "0.5", "Tab", "1,000", "Enter")
    assert "could be 1.000 or 1000" in screen.said
    screen.keys("Escape")
    network = bnlab.Network.load(screen.download("Save", "bnlab model"))
    assert network.table("heat").to_numpy().tolist() == [[39.5, 0.5], [0, 1]]
    assert network.annotations["heat"].title == "Body heat"


def test_a_double_click_removes_one_thing_and_a_stale_tab_nothing(screen, client, browser):
    screen.open("asia.bif", ASIA.read_bytes())
    other = AtBrowser(browser.new_page(), client.address, screen.folder)
    other.click_node("smoke")
    screen.click_node("either")
    button = screen.page.get_by_label("Remove lung → either").bounding_box()
    screen.page.mouse.move(button["x"] + 9, button["y"] + 9)
    for count in 1, 2:
        screen.page.mouse.down(click_count=count)
        screen.page.mouse.up(click_count=count)
        screen.settle()
    assert screen.page.locator("[data-parent]").count() == 7
    other.keys("Delete")
    assert "another tab" in other.said
    assert (other.card("smoke").count(), other.page.locator("[data-parent]").count()) == (1, 7)
    other.page.close()


def test_a_score_is_set_only_beside_its_like(screen):
    screen.press("iris")
    screen.choose("Build a network", "Naive Bayes")
    score = screen.page.locator(".measures span").first
    score.wait_for()
    screen.join("petal_length", "sepal_width")
    score.locator("small").wait_for()
    screen.click_node("sepal_length")
    screen.keys("Delete")
    score.wait_for()
    assert score.locator("small").count() == 0


ACT = """async ([action, values]) => {
    const { bench } = await import("bnlab/workbench/main.js");
    await (action === "go" ? bench.go(values) : bench.act(action, values));
}"""


def random_step(random, client):
    """Any action, with values that mostly make sense."""

    def one(choices):
        return list(choices)[random.integers(len(choices))] if choices else ""

    items = client.work["items"]
    tables, models, drawn = (
        [item for item in items if item["kind"] in kinds]
        for kinds in (["table"], ["model", "network"], ["network"])
    )
    table, key = one(tables), one([item["id"] for item in items])
    if not table:
        return "open_built_in", {"name": "weather"}
    column = one([column["name"] for column in table["columns"]])
    if (network := one([item for item in drawn if not item["stale"]])) and random.random() < 0.5:
        nodes = client.get("/shown", item=network["id"])["nodes"]
        node, chance = one(nodes), round(random.random(), 3)
        edits = {
            "add_node": {"x": 400 * chance, "y": -90},
            "add_arc": {"parent": one(nodes), "child": node},
            "reverse_arc": {"parent": network["target"], "child": node},
            "remove": {"nodes": [node], "arcs": []},
            "move": {"nodes": [node], "corners": [[300 * chance, 500]]},
            "rename": {"node": node, "name": f"{node}'"},
            "set_kind": {"node": node, "kind": one(["table", "noisy", "deterministic"])},
            "set_cells": {"node": node, "cells": [[0, 0, chance], [0, 1, 1 - chance]]},
            "learn": {"node": node},
        }
        change = one(edits)
        return "edit", {"item": network["id"], "change": change, **edits[change]}
    actions = {
        "choose_class": {"item": table["id"], "column": column},
        "take_as": {"item": table["id"], "column": column, "kind": one(["ignore", "categorical"])},
        "fit": {"table": table["id"], "spec": one(["nb", "tan", "aode"])},
        "start_network": {"table": table["id"], "learner": one(["nb", "tan"])},
        "predict": {"model": one([model["id"] for model in models]), "table": table["id"]},
        "bring_up_to_date": {"item": one([item["id"] for item in items if item["stale"]])},
        "remove": {"item": key},
        "go": key,
        "undo": {},
        "redo": {},
    }
    action = one(actions)
    return action, actions[action]


@pytest.mark.filterwarnings("ignore::bnlab.BnlabWarning")
@pytest.mark.parametrize("seed", range(2))
def test_what_is_saved_is_what_is_on_the_screen(screen, client, tmp_path, seed):
    random, page, checked = np.random.default_rng(seed), screen.page, set()
    everything = {"model", "network", "predictions", "refused"}
    for step in range(200):
        if step >= 70 and checked == everything:
            break
        page.evaluate(ACT, random_step(random, client))
        screen.settle()
        assert "That failed" not in screen.said
        place = page.evaluate("history.state.place")
        item = next((item for item in client.work["items"] if item["id"] == place), None)
        if item is None or item["kind"] == "table":
            continue
        suffix = "csv" if item["kind"] == "predictions" else "json"
        status, content = client.current("/download", item=place, format=suffix)
        (path := tmp_path / f"saved.{suffix}").write_bytes(content)
        if item["stale"] or item.get("unfinished"):
            assert status == 400
            assert page.locator(".empty h1, [data-unfinished]").count()
            checked.add("refused")
            continue
        checked.add(item["kind"])
        if suffix == "csv":
            shown = page.locator(".predicted td b").all_text_contents()
            saved = pd.read_csv(path, dtype=str).iloc[:, len(item["columns"])]
            assert [words.removeprefix("✗ ") for words in shown] == saved.tolist()
            continue
        model = load_model(path)
        assert getattr(model, "target_", None) == item["target"] or len(model.nodes) < 2
        networks = getattr(model, "networks_", [model])
        assert set(screen.boxes()) == set(networks[0].nodes)
        for node in networks[0].nodes:
            right = np.mean([network.query(node) for network in networks], axis=0)
            shown = [float(share.strip("<>%")) / 100 for share in screen.shares(node)]
            assert shown == pytest.approx(right, abs=1.1e-3)
    assert checked == everything


def test_no_key_is_lost_and_nothing_covers_a_long_table(screen):
    page = screen.page
    screen.press("An empty canvas")
    for number, name in enumerate(["rain", "wind", "wet"]):
        page.mouse.dblclick(300 + 200 * number, 250 + 220 * number)
        page.keyboard.type(f"{name}\n")
    screen.settle()
    assert list(screen.boxes()) == ["rain", "wind", "wet"]
    for parent in "rain", "wind":
        screen.join(parent, "wet")
        screen.click_node(parent)
        for _ in range(3):
            screen.press("Add a state")
    screen.card("wind").locator(".state").first.click()
    page.get_by_label("State 1", exact=True).select_text()
    screen.type("calm", "Tab", "a light breeze", "Enter")
    assert screen.card("wind").locator(".state").all_text_contents()[:2] == [
        "calm100%",
        "a light breeze0%",
    ]

    placed = screen.boxes()
    screen.click_node("wet", 2)
    assert screen.head_of("wet")[1] < page.get_by_label("The table").bounding_box()["y"]
    screen.press("Close")
    assert screen.boxes() == placed
    page.get_by_label("Comment").fill("Half typed")
    page.reload()
    screen.settle()
    screen.click_node("wet")
    assert page.get_by_label("Comment").input_value() == "Half typed"


def test_from_an_experiment_to_its_graph(screen):
    rows = experiment()
    screen.open(
        "trial.csv", rows.astype(str).replace({"0": "low", "1": "mid", "2": "high", "nan": ""})
    )
    screen.press("Learn a graph…")
    screen.select("Search", "ges")
    screen.select("The node that was set is in", "set")
    screen.select("Resamples", "20")
    screen.press("Learn it")
    screen.page.locator("[data-node=b]").click()
    assert screen.page.get_by_role("tabpanel").inner_text().count("in 100% of the resamples") == 2
    assert "a → b" in screen.download("Save", "Picture (.svg)").read_text()

    screen.go("trial.csv")
    screen.select("Take set as", "ignore")
    screen.press("Learn a graph…")
    screen.select("Resamples", "")
    screen.press("Learn it")
    assert screen.page.locator(".arc").count() >= 2
    assert not any(head.get_attribute("d") for head in screen.page.locator(".arc .arrow").all())
    screen.press("Make it a network")
    assert screen.page.locator("[data-node=b]").get_attribute("aria-label").endswith("%")


def test_a_decision_is_opened_taken_and_built(screen):
    screen.open("oil.xdsl", (Path(__file__).parents[2] / "structures" / "oil.xdsl").read_bytes())
    assert (screen.shares("test"), screen.shares("drill")) == (["22.5", "20"], ["20", "0"])
    assert "unless result is diffuse" in screen.page.locator("section.answer").inner_text()
    screen.card("result").locator(".state").nth(2).click()
    assert "result follows from test" in screen.page.locator("body").inner_text()
    screen.card("test").locator(".state").first.click()
    assert screen.shares("drill") == ["77.5", "-10"]

    screen.press("Clear")
    screen.click_node("cost")
    screen.select("Kind", "decision")
    assert "is unclear" in screen.page.locator("section.answer").inner_text()
    screen.select("Kind", "utility")
    screen.press("Open its table")
    screen.type("-4", "Enter")
    assert screen.shares("test") == ["28.5", "20"]
    saved = bnlab.InfluenceDiagram.load(screen.download("Save", "bnlab model"))
    assert saved.solve().expected_utility == pytest.approx(28.5)
