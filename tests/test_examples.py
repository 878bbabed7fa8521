import runpy
import sys
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot

EXAMPLES = Path(__file__).parents[1] / "examples"

# What each script's text and title claim, checked against the variables that it leaves.
CLAIMS = {
    "weather_day": lambda v: v["explanation"].posterior["yes"] == pytest.approx(0.204583, abs=1e-6),
    "copied_attribute": lambda v: (
        (lost := v["accuracy"].iloc[0] - v["accuracy"].iloc[-1])["naive Bayes"] > 0.1
        and lost.drop("naive Bayes").max() < 0.02
    ),
    "poor_probabilities": lambda v: (
        abs((gap := v["result"].summary.diff().iloc[1])["auc"]) < 0.02 and gap["log_loss"] < -0.1
    ),
    "growing_dependence": lambda v: (
        (lost := v["error"]["naive Bayes"] - v["error"]["true network"]).max() > 3
        and lost[[0, 1]].max() < 0.5
    ),
    "rows_for_tan": lambda v: 20 < v["enough"] < 4000,
    "recover_network": lambda v: v["right"] >= 7,
    "set_a_node": lambda v: [len(arcs["found"]) for arcs in v["outcomes"].values()] == [0, 4],
    "spam_filter": lambda v: v["explanation"].prediction == "spam",
    "many_tables": lambda v: v["result"].ranking.n_tables == 9,
    "paper": lambda v: (
        v["study"].ranking.n_tables == 4
        and not v["study"].failures
        and len(Path(v["__file__"]).read_text().splitlines()) <= 40
        and {"critical-difference", "bias-variance", "sweep-training_share"}
        <= {path.stem for path in v["figures"]}
    ),
    "friedman_1997": lambda v: (
        len(Path(v["__file__"]).read_text().splitlines()) <= 40
        and not v["study"].failures
        and v["study"].tests().loc[("digits", "TAN"), "outcome"] == "better"
    ),
    "ng_jordan_2002": lambda v: (
        len(Path(v["__file__"]).read_text().splitlines()) <= 40
        and not v["study"].failures
        and (v["errors"][10] > v["errors"][80]).all(axis=None)
    ),
    "loan_decision": lambda v: (
        v["result"].summary["cost"].min() < 0.85 * v["by_accuracy"]
        and v["explanation"].prediction == "defaults"
        and v["explanation"].posterior["defaults"] < 0.5
    ),
    "poisson_node": lambda v: (
        sorted(v["found"].network.table("crashes")["rate"]) == pytest.approx([1, 4], abs=0.5)
    ),
    "does_time_help": lambda v: (
        [test.outcome for test in v["result"].time_effects.values()] == ["better"] * 2
    ),
    "diagnosis": lambda v: v["tests"].idxmax() == "lights",
}


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_an_example_shows_what_it_says(script, tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.setattr(sys, "argv", [str(script), str(tmp_path / "new")])
    variables = runpy.run_path(str(script), run_name="__main__")
    pyplot.close("all")
    assert pyplot.imread(tmp_path / "new" / f"{script.stem}.png").std() > 0.05
    assert CLAIMS[script.stem](variables)
    assert script.name in (EXAMPLES / "README.md").read_text(encoding="utf-8")


def test_the_notebook_runs_and_shows_tables_and_pictures(tmp_path):
    client = pytest.importorskip("nbclient")
    import nbformat

    notebook = nbformat.read(EXAMPLES / "weather_to_tan.ipynb", as_version=4)
    client.execute(notebook, cwd=tmp_path, timeout=300)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert {output.output_type for output in outputs} == {"execute_result"}
    shown = "".join(each.data.get("text/html") or each.data["image/svg+xml"] for each in outputs)
    for expected in "2/9 = 0.2222", "0.204583", "(0 + 1)/(5 + 3)", "0.207902", "Use tree-augmented":
        assert expected in shown
    assert shown.count("<img") == 7
