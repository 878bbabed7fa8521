"""The page as a user meets it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab import BnlabError, explore
from bnlab.cli.main import main
from bnlab.explorer import models
from bnlab.explorer.page import explorable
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
    assert set(page.locator(".card .name").all_text_contents()) == set(table)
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
        "needs probabilities": ASIA.dag,
        "not fitted": bnlab.TAN(),
    }
    for reason, model in refused.items():
        with pytest.raises(BnlabError, match=reason):
            explore(model, path=tmp_path / "page.html")
    assert not list(tmp_path.iterdir())
    taken, reasons = explorable({"asia": ASIA, "graph": ASIA.dag})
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
        "iris wine": "one table at a time",
        "nb.json --port 70000": "Cannot listen",
    }
    for words, message in mistakes.items():
        assert main(["explore", *words.split()]) == 2
        assert message in capsys.readouterr().err
