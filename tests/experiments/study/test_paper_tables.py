"""A study's error bars, marks, bands and scatter plot, and its LaTeX."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import bnlab
from bnlab.experiments.study.latex import to_latex
from bnlab.experiments.study.paper_tables import all_tables, scores_table
from tests.classifiers.tables import dependent_table
from tests.hostile import NAMES

pytestmark = pytest.mark.filterwarnings("ignore::bnlab.BnlabWarning")

MODELS = ["nb", "majority", "tan"]


def table(n_rows, seed=0):
    X, y = dependent_table(n_rows, seed=seed)
    return X.assign(u=np.random.default_rng(seed).normal(size=n_rows), label=y)


@pytest.mark.parametrize("splits", [{"folds": 4, "repeats": 2}, {"test": table(150, seed=9)}])
def test_marks_are_the_tests_of_compare_also_from_stored_cells(splits, tmp_path):
    tables = {"plain": table(200), "twice": pd.concat([table(90, seed=1)] * 2, ignore_index=True)}
    entries = {name: {"data": rows, **splits} for name, rows in tables.items()}
    design = {"tables": entries, "models": MODELS, "metric": "error_rate"}
    bnlab.run_study(design, output=tmp_path, jobs=1)
    study = bnlab.run_study(design, output=tmp_path, jobs=1)
    assert study.reused == 6
    for metric in ("error_rate", "log_loss"):
        tests, cells = study.tests(metric), scores_table(study, metric).cells
        for name, rows in tables.items():
            for model, test in bnlab.compare(
                rows, models=MODELS, metric=metric, **splits
            ).tests.items():
                found = tests.loc[name, model]
                assert [found.p_value, found.low] == pytest.approx([test.p_value, test.low])
                mark = {"better": " W", "worse": " L", "unclear": ""}[test.outcome]
                assert re.fullmatch(rf"[\d.%]+ ± [\d.]+{mark}", cells.loc[name, model])
    assert study.tests().loc[("plain", "majority"), "outcome"] == "worse"
    assert (1 - study.scores("accuracy")).to_numpy() == pytest.approx(study.scores().to_numpy())


def test_the_error_bar_of_a_test_table_is_the_binomial_one():
    design = {"tables": {"t": {"data": table(200), "test": table(4000, seed=1)}}, "models": ["nb"]}
    study = bnlab.run_study(design, jobs=1)
    share, error = study.scores().iloc[0, 0], study.standard_errors().iloc[0, 0]
    assert error == pytest.approx(np.sqrt(share * (1 - share) / 4000), rel=0.25)
    assert study.standard_errors("mcc").isna().all(axis=None)


@pytest.fixture(scope="module")
def study():
    tables = {name: table(150, seed) for seed, name in enumerate(NAMES[:5])}
    models = {NAMES[6]: "nb", NAMES[7]: "majority"} | {f"tan number {k}": "tan" for k in range(5)}
    return bnlab.run_study({"tables": tables, "models": models}, jobs=1)


def test_the_scatter_plot_has_a_point_for_each_table(study):
    ax = bnlab.plots.scatter(study, NAMES[6], NAMES[7], ax=Figure().subplots())
    points = ax.collections[-1]
    assert points.get_offsets().data == pytest.approx(study.scores("error").iloc[:, :2].to_numpy())
    assert not (points.get_facecolors() == 1).all(axis=1).any()  # Every loss is clear.
    level = bnlab.plots.scatter(study, "tan number 0", "tan number 1", ax=Figure().subplots())
    assert (level.collections[-1].get_facecolors() == 1).all()
    with pytest.raises(bnlab.BnlabError, match="'kdb'"):
        bnlab.plots.scatter(study.scores(), NAMES[6], "kdb")


def test_the_latex_compiles_within_the_page_and_its_labels_resolve(study, tmp_path):
    text = to_latex(all_tables(study))
    labels = re.findall(r"\\label\{(.*?)\}", text)
    assert len(set(labels)) == len(labels) == text.count(r"\begin{table}")
    assert {"tab:accuracy", "tab:error-rate", "tab:means", "tab:tests"} <= set(labels)
    if shutil.which("pdflatex") is None:
        pytest.skip("there is no pdflatex on PATH, so the tables are not compiled")
    (tmp_path / "tables.tex").write_text(text, encoding="utf-8")
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(
        preamble + r"\ref{tab:error-rate}\input{tables}\end{document}"
    )
    for _ in range(2):
        command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper.tex"]
        log = subprocess.run(
            command, cwd=tmp_path, capture_output=True, check=True, input=b""
        ).stdout
    assert not re.search(rb"Overfull|too large|undefined", log)


def test_the_bands_of_learning_curves_are_intervals_over_the_draws():
    rows, options = table(200), {"folds": 4, "repeats": 3}
    result = bnlab.compare(rows, models=["nb"], learning_curves=[15, 100], **options)
    curves = result.learning_curves
    assert (
        (curves["accuracy_low"] < curves["accuracy"])
        & (curves["accuracy"] < curves["accuracy_high"])
    ).all()
    design = {"tables": {"a": rows, "b": rows}, "models": ["nb"], "sweep": {"rows": [15, 100]}}
    study = bnlab.run_study(design | options, jobs=1)

    def band(source, **chosen):
        ax = bnlab.plots.learning_curves(source, ax=Figure().subplots(), **chosen)
        corners = pd.DataFrame(ax.collections[0].get_paths()[0].vertices)
        return corners.groupby(0)[1].agg(["min", "max"]).to_numpy()

    ends = curves[["accuracy_low", "accuracy_high"]].to_numpy()
    assert band(result) == pytest.approx(ends)
    assert band(study, table="a") == pytest.approx(ends)
    assert np.diff(band(study)) == pytest.approx(np.diff(ends) / np.sqrt(2))


def test_a_graph_that_is_not_clearly_better_over_many_tables_is_said_to_be_so():
    tables = {f"t{seed}": table(40, seed) for seed in range(6)}
    models = {"nb": bnlab.NaiveBayes(numeric="mdl"), "tan": bnlab.TAN(smoothing=1)}
    verdict = bnlab.run_study({"tables": tables, "models": models, "folds": 3}, jobs=1).verdict
    assert re.search(r"its arcs (gain|lose) .*, which could be noise", verdict)
