"""No command takes the place of a file that it read, that is protected, or that is another's."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab import registry
from bnlab.cli.main import main

ASIA = Path(__file__).parents[1] / "structures" / "asia.bif"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bnlab.load_dataset("weather").to_csv("rows.csv", index=False)
    Path("study.toml").write_text('tables = ["rows.csv"]\nmodels = ["nb", "oner"]\nfolds = 2')
    return tmp_path


def contents():
    return {path: path.read_bytes() for path in Path().rglob("[!.]*") if path.is_file()}


def assert_refused(command, reason, capsys):
    before = contents()
    assert main(command.split()) == 2
    assert reason in capsys.readouterr().err
    assert contents() == before


def test_no_input_is_replaced_under_any_name(capsys):
    shutil.copy(ASIA, "asia.bif")
    Path("plugin.html").write_text("")
    Path("link.json").symlink_to("rows.csv")
    os.link("rows.csv", "twin.json")
    assert main(["sample", "asia.bif", "-n", "20", "-o", "cases.csv"]) == 0
    assert main(["learn", "rows.csv", "-o", "graph.json"]) == 0
    for command in (
        "fit rows.csv -o link.json",
        "fit rows.csv -o twin.json",
        "fit rows.csv -m graph.json -o graph.json",
        "update asia.bif cases.csv --prior-rows 5 -o asia.bif",
        "compare rows.csv --plugin plugin.html --report plugin.html",
    ):
        assert_refused(command, "would replace an input", capsys)


def test_the_file_on_standard_input_is_an_input():
    assert main(["fit", "rows.csv", "-o", "model.json"]) == 0
    command = [sys.executable, "-m", "bnlab", "predict", "model.json", "-", "-o", "rows.csv"]
    with Path("rows.csv").open() as rows:
        done = subprocess.run(command, stdin=rows, capture_output=True, text=True, check=False)
    assert "would replace an input" in done.stderr


def test_a_write_protected_file_is_kept(capsys):
    Path("model.json").write_text("mine")
    Path("model.json").chmod(0o444)
    assert_refused("fit rows.csv -o model.json", "write-protected", capsys)
    with pytest.raises(bnlab.BnlabError, match="write-protected"):
        bnlab.Network.load(ASIA).save("model.json")


@pytest.mark.parametrize("name", ["results.csv", "structures.csv", "tables.tex", "report.html"])
def test_a_study_keeps_what_it_did_not_write(name, capsys):
    shutil.copy("rows.csv", name)
    assert_refused("experiment study.toml -j 1 -o .", "bnlab did not write it", capsys)


def test_a_study_replaces_its_own_files_unless_they_were_changed_or_are_read(capsys):
    study = {"tables": ["rows.csv", "iris"], "models": ["nb", "oner"], "folds": 2}
    bnlab.run_study(study, output=".", jobs=1)
    assert Path("pairs.csv").exists()
    bnlab.run_study(study | {"tables": ["rows.csv"]}, output=".", jobs=1)
    assert not Path("pairs.csv").exists()
    with pytest.raises(bnlab.BnlabError, match="would replace an input"):
        tables = [{"data": "folds.csv", "target": "model"}]
        bnlab.run_study(study | {"tables": tables}, output=".", jobs=1)
    Path("tables.tex").write_text("My own words.")
    assert_refused("experiment study.toml -j 1 -o .", "changed since", capsys)


def test_a_study_resumes_in_a_folder_that_has_cells_and_no_record():
    assert main(["experiment", "study.toml", "-j", "1"]) == 0
    for record in Path().rglob(".bnlab-written"):
        record.unlink()
    assert main(["experiment", "study.toml", "-j", "1"]) == 0


def test_figures_replace_only_earlier_figures():
    result = bnlab.compare("weather", models=["nb"], folds=2)
    Path("roc.svg").write_text("mine")
    before = contents()
    with pytest.raises(bnlab.BnlabError, match=r"roc\.svg would be replaced"):
        result.save_figures(".", "svg")
    assert contents() == before
    assert result.save_figures("new", "svg") == result.save_figures("new", "svg")


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP])
def test_a_process_that_is_ended_leaves_no_draft(folder, ending):
    script = (
        "import signal; from bnlab.output import replacing\n"
        f"signal.signal({ending}, signal.SIG_DFL)\n"  # Under nohup it would be ignored.
        f"with replacing('rows.csv') as draft: signal.raise_signal({ending})"
    )
    before = contents()
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 128 + ending
    assert contents() == before
    assert len(list(folder.iterdir())) == len(before)


@pytest.fixture
def salaries():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"salary": random.integers(20_000, 90_000, 60) + 0.25})
    frame = frame.assign(age=random.integers(20, 60, 60), paid=["yes", "no"] * 30)
    frame.to_csv("salaries.csv", index=False)
    return frame


def n_leaked(salaries, path):
    text = Path(path).read_text(encoding="utf-8")
    return sum(f"{salary:.2f}" in text for salary in salaries["salary"])


@pytest.mark.parametrize("name", registry.names("classifier"))
def test_no_classifier_saves_its_rows_unasked(salaries, name):
    status = main(["fit", "salaries.csv", "-m", name, "-o", "model.json"])
    assert status == (2 if name == "ensemble" else 0)
    assert status or n_leaked(salaries, "model.json") <= 2  # The ends of the range.


@pytest.mark.parametrize("model", ["ensemble:n_members=2", "nb:numeric=kernel"])
def test_a_model_made_of_rows_is_refused_before_its_fit(salaries, model, capsys):
    assert_refused(f"fit absent.csv -m {model} -o model.json", "--include-rows", capsys)
    assert main(["fit", "salaries.csv", "-m", model, "-o", "model.json", "--include-rows"]) == 0
    with pytest.raises(bnlab.BnlabError, match="include_rows=True"):
        bnlab.load_classifier("model.json").save("copy.json")


def test_a_kernel_density_is_on_no_page_and_in_no_file_unasked(salaries, capsys):
    model = bnlab.NaiveBayes(kinds={"salary": "kernel"})
    assert model.holds_rows()
    model.fit(salaries, "paid").save("model.json", include_rows=True)
    assert n_leaked(salaries, "model.json") == 60
    for command in (
        "explore model.json -o page.html",
        "convert model.json copy.json",
        "update model.json salaries.csv -o copy.json",
    ):
        assert_refused(command, "--include-rows", capsys)
        assert main([*command.split(), "--include-rows"]) == 0
    bnlab.compare(salaries, models=[model, "nb"], folds=2).report("report.html")
    report = Path("report.html").read_text(encoding="utf-8")
    assert "It is made of its training rows" in report
    assert "&quot;knots&quot;" not in report
    assert "&quot;knots&quot;" in bnlab.explore(model, include_rows=True).frame()
