"""The page as a user meets it."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab import BnlabError, explore
from bnlab.cli.main import main
from bnlab.explorer import models
from bnlab.explorer.page import explorable
from tests.brute_force import random_network
from tests.hostile import NAMES, hostile_table

ASIA_FILE = Path(__file__).parents[2] / "structures" / "asia.bif"
ASIA = bnlab.Network.load(ASIA_FILE)


@pytest.fixture(scope="module")
def wine():
    table = bnlab.load_dataset("wine")
    return table, {m: bnlab.make_classifier(m).fit(table, "cultivar") for m in ("nb", "tan")}


@pytest.fixture
def show(tab, tmp_path):
    def show(*models, address="", **options):
        explore(*models, path=tmp_path / "page.html", **options)
        tab.goto(f"{(tmp_path / 'page.html').as_uri()}#{address}")
        return tab

    return show


def card(page, node):
    return page.locator(f"[data-node='{node}']")


def shares(page, node):
    return card(page, node).locator(".share").all_text_contents()


def right_shares(node, evidence):
    return [f"{share:.1%}" for share in ASIA.query(node, evidence)]


def turn_to(page, name):
    page.get_by_role("tab", name=name).click()
    page.locator("[aria-busy]").wait_for(state="detached")
    return page.get_by_role("tabpanel")


def test_a_press_moves_the_posteriors_and_the_address_keeps_it(show):
    page = show(ASIA)
    card(page, "xray").locator(".state").first.click()
    assert page.url.endswith("#given.xray=yes")
    page.reload()
    assert shares(page, "lung") == right_shares("lung", {"xray": "yes"})
    page.get_by_label("Take back xray = yes").click()
    assert shares(page, "lung") == right_shares("lung", {})


def test_evidence_that_is_impossible_or_unknown_says_so(show):
    page = show(ASIA, address="given.lung=yes&given.either=no&given.smoke=lots&given.fog=1")
    said = " ".join(page.get_by_role("alert").all_text_contents())
    assert all(words in said for words in ("impossible", "no value “lots”", "no node “fog”"))
    assert shares(page, "tub") == ["–", "–"]
    for name in "Why", "Node", "Next", "Paths", "Steps":
        turn_to(page, name)


def test_the_keyboard_alone(show):
    page = show(ASIA, target="lung")
    for key in "Tab", "Tab", "ArrowUp", "1":  # Past the search, to lung, and up to its parent.
        page.keyboard.press(key)
    assert shares(page, "bronc") == right_shares("bronc", {"smoke": "yes"})
    for key in "Enter", "Tab", "Enter":
        page.keyboard.press(key)
    assert shares(page, "bronc") == right_shares("bronc", {"smoke": "no"})


def test_tables_blankets_paths_and_the_neighbourhood(show):
    page = show(ASIA, address="ask=tub&given.xray=yes")
    page.get_by_label("Find a node").fill("LUN")
    page.keyboard.press("Enter")
    panel = page.get_by_role("tabpanel")
    assert panel.locator("td").all_text_contents() == ["0.1", "0.9", "0.01", "0.99"]
    blanket = set(bnlab.markov_blanket(ASIA, "lung"))
    assert set(panel.locator("dd button").all_text_contents()) == blanket
    assert "Opened by evidence at or below either" in turn_to(page, "Paths").inner_text()
    page.get_by_role("button", name="Neighbourhood").click()
    assert set(page.locator(".card .name").all_text_contents()) == {"lung", *blanket}


def test_elimination_step_by_step_ends_on_the_posterior(show):
    evidence = {"dysp": "yes", "asia": "yes"}
    page = show(ASIA, address="ask=lung&given.dysp=yes&given.asia=yes")
    panel = turn_to(page, "Steps")
    summed_out = {words.split()[1] for words in panel.locator("tbody button").all_text_contents()}
    assert summed_out == set(ASIA.plan("lung", evidence).order)
    for _ in range(len(summed_out) + 1):
        panel.get_by_text("Next →").click()
    found = panel.locator("table").first.locator("td").all_text_contents()
    assert list(map(float, found)) == pytest.approx(ASIA.query("lung", evidence).tolist(), 1e-3)


def test_models_side_by_side_lead_to_the_rows_they_disagree_on(show, wine):
    table, fitted = wine
    page = show(fitted, rows=table)
    places = card(page, "hue").evaluate_all("cards => cards.map(c => c.getAttribute('transform'))")
    assert places == [places[0]] * 2
    assert page.locator("figure .arc.own").count() == 12
    differ = np.flatnonzero(fitted["nb"].predict(table) != fitted["tan"].predict(table))
    rows = turn_to(page, "Rows").locator("tbody button")
    assert {int(n) - 1 for n in rows.all_text_contents()[: len(differ)]} == set(differ)
    rows.first.click()
    assert "The models disagree" in page.locator(".answer").inner_text()
    assert turn_to(page, "Why").locator("tbody tr").count() == 13 + 2
    page.set_viewport_size({"width": 768, "height": 1024})
    assert page.evaluate("document.documentElement.scrollWidth") <= 768


def test_a_typed_number_moves_a_gaussian_and_a_binned_model(show, wine):
    page = show(wine[1])
    card(page, "hue").first.locator(".typing").click()
    page.keyboard.type("0.85")
    right = [model.explain({"hue": 0.85}).posterior for model in wine[1].values()]
    assert shares(page, "cultivar") == [f"{share:.1%}" for each in right for share in each]


def test_dragging_on_a_curve_sets_its_number(show, wine):
    page = show(wine[1]["nb"])
    slider = card(page, "hue").locator(".slider")
    slider.drag_to(slider, source_position={"x": 5, "y": 5})
    page.wait_for_url("**/*given.hue=*")
    assert float(page.url.split("=")[1]) == pytest.approx(wine[0].hue.mean(), abs=0.03)


def test_hostile_names_stay_text_in_a_page_and_in_a_notebook(show):
    table = hostile_table().assign(__proto__="<!--", constructor="</script>")
    model = bnlab.TAN().fit(table, "</style><img src=x>")
    page = show({NAMES[0]: model, "<!--": model}, rows=table, title="</title>" + NAMES[0])
    assert set(page.locator(".card > title").all_text_contents()) == set(table)
    turn_to(page, "Rows").locator("tbody button").first.click()
    for name in "Why", "Node", "Next", "Paths", "Steps":
        turn_to(page, name)
    page.reload()
    assert page.locator(".chip").count() == table.shape[1] - 1
    assert page.get_by_role("alert").count() == page.locator("img").count() == 0
    assert page.title() == "</title>" + NAMES[0]

    page.set_content(explore(model)._repr_html_())
    frame = page.frame_locator("iframe")
    frame.locator(".card .name").first.wait_for()
    frame.get_by_role("tab", name="Node").click()
    frame.locator(".choices button").first.click()
    assert frame.locator(".chip").count() == 1


def test_rows_are_in_a_page_only_if_asked_for(wine):
    table, fitted = wine
    rows = table.assign(proline=987654.25)
    assert "987654.25" in explore(fitted, rows=rows).html
    assert explore(fitted)._content["rows"] is None


class Sharpened(bnlab.NaiveBayes):
    def predict_proba(self, X):
        return super().predict_proba(X).round()


def test_what_the_page_cannot_do_exactly_is_refused(wine, monkeypatch, tmp_path):
    X, y = wine[0].iloc[::4, :3], wine[0].cultivar[::4]
    texts = pd.DataFrame({"note": ["dry red wine", "sweet white wine"]})
    refused = {
        "a rule of its own": Sharpened().fit(X, y),
        "or a mean of networks": bnlab.HiddenNaiveBayes().fit(X, y),
        "'note' has the form 'multinomial'": bnlab.NaiveBayes(text="note").fit(texts, ["a", "b"]),
        "cannot share a page": [ASIA, ASIA.dag],
        "not fitted": bnlab.TAN(),
    }
    for reason, model in refused.items():
        with pytest.raises(BnlabError, match=reason):
            explore(model, path=tmp_path / "page.html")
    assert not list(tmp_path.iterdir())
    taken, reasons = explorable({"asia": ASIA, "graph": "a.dot"})
    assert (list(taken), list(reasons)) == (["asia"], ["graph"])
    assert "36 cells" in explorable({"asia": ASIA}, most_numbers=35)[1]["asia"]
    monkeypatch.setattr(models, "MAX_OPERATIONS", 10)
    with pytest.raises(BnlabError, match="limit is 10"):
        explore(ASIA)


def test_the_command_writes_a_page(wine, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, model in wine[1].items():
        model.save(f"{name}.json")
    assert main(["explore", "nb.json", "tan.json", "--rows", "wine", "-o", "page.html"]) == 0
    assert '"disagreements":2' in Path("page.html").read_text(encoding="utf-8")
    mistakes = {
        "nb.json -o page.svg": "end in .html",
        "-o page.html": "Name a saved classifier",
        "nb.json --rows wine": "Add -o",
        "nb.json --target colour -o page.html": "Unknown node",
        "nb.json --target colour": "names the class of a table",
        "nb.json --port 70000": "Cannot listen",
    }
    for words, message in mistakes.items():
        assert main(["explore", *words.split()]) == 2
        assert message in capsys.readouterr().err


def test_impossible_evidence_marks_the_smallest_clash_and_any_other_has_its_probability(show):
    page = show(ASIA, address="given.smoke=yes&given.either=no&given.xray=no&given.tub=yes")
    assert "either = no, tub = yes" in page.get_by_role("alert").inner_text()
    assert page.locator(".card.clashing > title").all_text_contents() == ["tub", "either"]
    page.get_by_label("Take back tub").click()
    right = ASIA.probability({"smoke": "yes", "either": "no", "xray": "no"})
    assert page.locator("tfoot td").inner_text() == f"{right:.3g}"
    assert page.locator(".clashing").count() == 0


def test_a_binned_number_is_an_ordered_histogram_and_no_row_moves(show):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(-30, 9, 600), "c": random.integers(0, 12, 600)})
    frame["y"] = "k" + frame.c.astype(str)
    network = bnlab.Network.fit(
        {"x": [], "y": ["x"]}, frame[["x", "y"]], numeric="quantile", bins=20
    )
    page = show(network)
    cuts = network.variables["x"].cuts
    edges = card(page, "x").locator(".edge").all_text_contents()
    assert edges[:2] == [f"{cut:.3g}".replace("-", "−") for cut in (cuts[0], cuts[-1])]
    card(page, "x").locator(".state").nth(7).click()
    right = network.query("y", {"x": cuts[7]}).max()
    page.get_by_label("The node to ask about").select_option("y")
    assert page.locator(".answers tbody td").first.inner_text().strip() == f"{right:.1%}"
    assert page.locator(".answers tbody tr").count() == 12
    for _ in range(2):
        card(page, "y").locator(".state").nth(5).click()
    assert page.locator(".chip").count() == 1


def test_a_large_graph_opens_at_a_size_that_can_be_read_and_pressed(show):
    random = np.random.default_rng(0)
    network = random_network(random, 90, 2)
    page = show(network)
    asked = page.locator(".card.asked")
    assert asked.locator(".name").bounding_box()["height"] > 9
    assert page.locator(".overview").is_visible()
    box = asked.locator(".state").first.bounding_box()
    page.mouse.click(box["x"] + 5, box["y"] + 5)
    assert page.locator(".chip").count() == 1
    assert asked.locator(".state").first.bounding_box() == pytest.approx(box, abs=1)
    nodes = explore(network)._content["nodes"]
    assert nodes == explore(network)._content["nodes"]
    for one, other in combinations(nodes, 2):
        assert any(
            a[at] + a[size] <= b[at]
            for a, b in ((one, other), (other, one))
            for at, size in (("x", "width"), ("y", "height"))
        )


def test_many_models_and_findings_can_all_be_read_and_reached(show, wine):
    table = wine[0]
    specs = "nb", "nb:numeric=mdl,smoothing=auto", "tan", "kdb", "aode"
    page = show({s: bnlab.make_classifier(s).fit(table, "cultivar") for s in specs}, rows=table)
    assert turn_to(page, "Next").locator(".meter").count() == 5 * 13
    turn_to(page, "Rows").locator("tbody button").first.click()
    cut_off = "cells => cells.filter((cell) => cell.scrollWidth > cell.clientWidth).length"
    assert turn_to(page, "Why").locator("td").evaluate_all(cut_off) == 0
    page.get_by_role("button", name="13 findings").click()
    page.locator(".chip").last.click()
    assert page.locator(".chip").count() == 12
    page.get_by_role("button", name="12 findings").click()
    page.get_by_role("button", name="kdb", exact=True).click()
    assert page.get_by_label("The graph of kdb").locator(".name").first.bounding_box()["height"] > 9


def test_what_is_shown_of_a_number_is_what_is_used(show, wine):
    table = wine[0][["hue", "ash", "cultivar"]]
    model = bnlab.NaiveBayes(missing="category").fit(table.assign(hue=table.hue[::2]), "cultivar")
    page = show(model)
    card(page, "hue").locator(".typing").click()
    page.keyboard.type("3.5")
    card(page, "hue").locator(".slider").click()
    assert page.url.endswith("#given.hue=" + page.get_by_label("Value").input_value())
    assert not page.url.endswith("3.5")
    card(page, "hue is missing").locator(".state").last.click()
    right = model.explain({"hue": None}).posterior
    assert shares(page, "cultivar") == [f"{share:.1%}" for share in right]
    assert page.locator(".chip").count() == 1


def test_models_of_different_classes_each_have_their_arcs_between_their_cards(show):
    table = random_network(np.random.default_rng(1), 12).sample(99, random_state=0)
    table = table.loc[:, table.nunique() > 1]
    page = show({name: bnlab.NaiveBayes().fit(table, name) for name in table.columns[:2]})
    loose = """(arcs) => arcs.filter((arc) => {
        const parent = arc.firstChild.textContent.split(" ")[0];
        const card = arc.parentNode.querySelector(`[data-node="${parent}"]`);
        const start = arc.querySelector(".line").getPointAtLength(0);
        const { x, y } = start.matrixTransform(card.transform.baseVal[0].matrix.inverse());
        const { width, height } = card.querySelector(".frame").getBBox();
        return x < -2 || y < -2 || x > width + 2 || y > height + 2;
    }).length"""
    arcs = page.locator("figure .arc")
    assert (arcs.count(), arcs.evaluate_all(loose)) == (2 * (table.shape[1] - 1), 0)
