import json
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.dummy import DummyClassifier

import bnlab
from bnlab import plots
from tests.hostile import NAMES, hostile_table

ASIA = Path(__file__).parents[3] / "structures" / "asia.bif"


@contextmanager
def opened(browser, path, width=1200):
    """The page, which must ask for nothing, log nothing, sandbox any script and fit."""
    page, events = browser.new_page(viewport={"width": width, "height": 800}, offline=True), []
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, lambda event: events.append(str(event)))
    page.on("request", lambda request: events.append(request.url))
    page.goto(path.as_uri())
    assert page.locator("script, img, link, iframe:not([sandbox][srcdoc])").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    ids = page.evaluate("[...document.querySelectorAll('[id]')].map(element => element.id)")
    assert len(ids) == len(set(ids))
    links = page.evaluate("[...document.querySelectorAll('a')].map(a => a.getAttribute('href'))")
    assert set(links) <= {f"#{id_}" for id_ in (*ids, "closed")}
    yield page
    page.close()
    assert [event for event in events if not event.startswith("data:")] == [path.as_uri()]


def rows(locator):
    cells = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    return locator.locator("tbody tr").evaluate_all(cells)


@pytest.fixture(scope="module")
def wine(tmp_path_factory):
    result = bnlab.compare("wine", models=["nb", "tan"], folds=4, learning_curves=[20, 80])
    result.report(path := tmp_path_factory.mktemp("report") / "wine.html")
    return result, path


def test_a_comparison_reads_from_the_verdict_down(browser, wine):
    result, path = wine
    with opened(browser, path) as page:
        assert page.inner_text("#verdict") == result.verdict
        assert page.locator("#verdict").bounding_box()["y"] < 200
        low, high = result.evaluations["tan"].interval("accuracy")
        accuracy = f"{result.summary.loc['tan', 'accuracy']:.1%}{low:.1%} to {high:.1%}"
        assert rows(page.locator("#scores table").first)[1][:2] == ["tan", accuracy]
        charts = {"graphs": 2, "dependence": 1, "curves": 3, "learning": 2, "confusion": 2}
        assert {name: page.locator(f"#{name} svg").count() for name in charts} == charts
        strongest = bnlab.conditional_dependence(result.task.X, result.task.y).stack().idxmax()
        assert rows(page.locator("#dependence"))[0][:2] == list(strongest)
        assert f"bnlab {bnlab.__version__}" in page.inner_text("#settings")
        assert page.pdf().startswith(b"%PDF")


def test_arcs_carry_their_frequency_over_the_folds(browser, wine):
    result, path = wine
    X, y = result.task.X, result.task.y
    folds = [bnlab.TAN().fit(X.iloc[train], y.iloc[train]) for _, train, _ in result.task.splits()]
    links = [set(map(frozenset, model.network_.arcs)) for model in folds]
    with opened(browser, path) as page:
        edges = page.locator("#graphs .edge:has(text)").all()
        assert len(edges) == X.shape[1] - 1
        for edge in edges:
            link = frozenset(edge.locator("title").text_content().split(": ")[0].split(" → "))
            share = sum(link in fold for fold in links) / len(links)
            assert edge.locator("text").text_content().strip() == f"{share:.0%}"


@pytest.mark.parametrize("width", [1200, 375])
def test_a_click_on_a_node_opens_its_table(browser, wine, width):
    result, path = wine
    with opened(browser, path, width) as page:
        assert page.locator(".sheet:visible").count() == 0
        page.locator("#graphs .node a", has_text="alcohol").first.click()
        position = page.evaluate("scrollY")
        means = result.task.X["alcohol"].groupby(result.task.y).mean()
        assert [row[1] for row in rows(page.locator(".sheet:visible"))] == [
            f"{m:.4g}" for m in means
        ]
        page.locator(".sheet:visible .close").click()
        assert page.locator(".sheet:visible").count() == 0
        assert page.evaluate("scrollY") == position > 0


def test_hostile_names_stay_text(browser, tmp_path):
    table = hostile_table().rename(columns={NAMES[3]: "bell\x07"})
    models = {NAMES[0]: "nb", NAMES[4]: "tan", "</svg>": "aode"}
    bnlab.compare(table, None, models, folds=3, name="</title><script>").report(tmp_path / "a.html")
    with opened(browser, tmp_path / "a.html", 375) as page:
        assert page.title().endswith("</title><script>")
        for section in ("graphs", "dependence", "data"):
            text = page.text_content(f"#{section}")
            assert [name for name in NAMES if name not in text] in ([], [NAMES[3]])
            assert "bell\\x07" in text


def test_reports_name_a_column_that_was_left_out(tmp_path):
    iris = bnlab.load_dataset("iris")
    iris.insert(0, "id", [f"flower-{number}" for number in range(150)])
    iris.to_csv(tmp_path / "iris.csv", index=False)
    (tmp_path / "s.toml").write_text('tables = ["iris.csv"]\nmodels = ["nb"]\nfolds = 2')
    with pytest.warns(bnlab.BnlabWarning, match="'id'"):
        results = [
            bnlab.compare(tmp_path / "iris.csv", models="nb", folds=2),
            bnlab.run_study(tmp_path / "s.toml", jobs=1),
        ]
    for result in results:
        result.report(tmp_path / "a.html")
        notices = (tmp_path / "a.html").read_text(encoding="utf-8").partition("Notices")[2]
        assert "&#39;id&#39;" in notices


def test_the_report_says_what_auto_chose_and_lets_one_explore(browser, tmp_path):
    result = bnlab.compare("weather", models=["nb", "auto"], folds=2)
    result.report(tmp_path / "a.html")
    assert "auto gives one network" in result.verdict
    with opened(browser, tmp_path / "a.html") as page:
        assert result.fitted("auto").choice_ in page.inner_text(".choice")
        page.locator("#explorer iframe").scroll_into_view_if_needed()
        page.frame_locator("#explorer iframe").get_by_text("outlook").first.wait_for(
            state="attached"
        )


def test_the_report_names_unused_attributes(tmp_path):
    iris = bnlab.load_dataset("iris").assign(noise=lambda table: table.index % 7)
    bnlab.compare(iris, "species", "tan", folds=2).report(tmp_path / "a.html")
    assert "cannot change an answer: noise." in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_a_graph_too_large_to_draw_is_listed(wine, tmp_path, monkeypatch):
    monkeypatch.setattr("bnlab.drawing.drawing.MAX_NODES", 1)
    wine[0].report(tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert 'class="problem"' in page
    assert "Arcs over the folds" in page
    assert '">alcohol</a>' in page


@pytest.mark.filterwarnings("ignore::bnlab.BnlabWarning")
def test_a_bare_table_with_many_classes_and_no_graph(tmp_path):
    table = pd.DataFrame({"blank": [float("nan")] * 220, "y": [f"c{n // 2}" for n in range(220)]})
    table.insert(0, "one", 1)
    bnlab.compare(table, "y", {"guess": DummyClassifier()}, folds=2).report(tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "The commonest mistakes of guess" in page
    assert 'id="graphs"' not in page


@pytest.mark.filterwarnings("ignore::bnlab.BnlabWarning")
def test_a_study(browser, tmp_path):
    (tmp_path / "needs.dot").write_text("digraph { play -> outlook }")
    (tmp_path / "study.toml").write_text(
        f"""title = "{NAMES[0]}"
        folds = 3
        models = ["nb", {{model = "tan", name = "{NAMES[4]}"}}, "oner", "needs.dot"]
        tables = [{{data = "iris", name = "{NAMES[1]}"}}, "wine",
                  {{network = {json.dumps(str(ASIA))}, target = "smoke", rows = 200}}]"""
    )
    result = bnlab.run_study(tmp_path / "study.toml", jobs=1)
    result.report(tmp_path / "a.html")
    scores = result.scores()
    with opened(browser, tmp_path / "a.html", 375) as page:
        assert page.inner_text("h1") == NAMES[0]
        assert page.inner_text("#verdict") == result.verdict
        assert NAMES[4] in page.text_content("#ranks svg")
        assert "true network" in page.text_content("#scores svg")
        first = rows(page.locator("#scores table").first)[0]
        score, error = (each.loc[NAMES[1], "nb"] for each in (scores, result.standard_errors()))
        assert first[:2] == [NAMES[1], f"{score:.1%} ± {100 * error:.1f}"]
        assert [row[1] for row in rows(page.locator("#failures"))] == ["needs.dot"] * 3
        assert page.text_content("pre") == result.source
    ax = plots.gains(result, ax=Figure().subplots())
    tables = [label.get_text() for label in ax.get_yticklabels()]
    gains = 100 * (scores[NAMES[4]] - scores["nb"])[tables]
    assert list(ax.lines[1].get_xdata()) == pytest.approx(list(gains))
