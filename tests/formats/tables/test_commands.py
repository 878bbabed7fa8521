"""``bnlab fit`` and ``bnlab predict`` on tables that come in chunks."""

import os
import re
import resource
import subprocess
import sys

import pytest

import bnlab
from bnlab import registry
from bnlab.cli.main import main
from bnlab.formats.tables import stream


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in a scratch folder, after writing each keyword as a CSV file of that name."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0, **files):
        for name, text in files.items():
            (tmp_path / f"{name}.csv").write_text(text, encoding="utf-8")
        outcome = main(line.split())
        out, run.err = capsys.readouterr()
        assert outcome == status, run.err
        return out

    return run


@pytest.mark.parametrize("model", sorted(set(registry.names("classifier")) - {"network"}))
def test_a_large_file_is_streamed_only_to_models_that_can_take_it(run, monkeypatch, model):
    monkeypatch.setattr(stream, "MOST_BYTES_HELD", 0)
    assert "14 rows" in run(f"fit weather-numeric -m {model} -o m.json --include-rows")


def test_an_impossible_row_is_placed_in_the_whole_table(run, small_chunks):
    run("fit s.csv -m nb:smoothing=0 -o m.json", s="a,b,c\nx,x,p\ny,y,q\n")
    run("predict m.json t.csv", t="a,b\n" + "x,x\n" * 2502 + "x,y\n")
    position, row = re.search(r"position (\d+),.*Position 0 is row (\d+)", run.err).groups()
    assert int(row) > 1
    assert int(row) + int(position) == 2503


@pytest.mark.parametrize("flag", ["--stream", "--no-stream"])
def test_a_bad_weight_is_placed_in_the_whole_table(run, small_chunks, flag):
    table = "a,w,c\n" + "x,1,p\ny,2,q\n" * 1400 + "x,-1,p\n"
    run(f"fit t.csv --weights w -o m.json {flag}", status=2, t=table)
    assert "Row 2801 has the weight -1" in run.err


@pytest.mark.parametrize(
    "line",
    ["predict m.json t.csv", "predict m.json t.csv -o p.csv", "fit t.csv -o n.json --stream"],
)
def test_a_write_that_falls_short_is_a_failure(run, tmp_path, line):
    run("fit t.csv -o m.json", t="a,c\n" + "x,p\ny,q\n" * 3000)
    with (tmp_path / "printed").open("w") as printed:
        done = subprocess.run(
            [sys.executable, "-m", "bnlab", *line.split()],
            stdout=printed,
            stderr=subprocess.PIPE,
            text=True,
            env={**os.environ, "PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
        )
    assert done.returncode == 2
    assert "File too large" in done.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"m.json", "printed", "t.csv"}


LOANS = "a,c\n" + "x,bad\n" + "x,good\n" * 3 + "y,good\n" * 4


def predictions(text):
    return [line.split(",")[0] for line in text.splitlines()[1:]]


def test_predict_decides_by_the_costs_that_fit_saved_or_by_its_own(run):
    run("fit t.csv -m nb:smoothing=0 --costs bad:good=5 -o m.json", t=LOANS)
    # P(bad) is 1/4 for x, so calling it good costs 5/4, and calling it bad 3/4.
    assert predictions(run("predict m.json t.csv")) == ["bad"] * 4 + ["good"] * 4
    assert predictions(run("predict m.json t.csv --costs bad:good=2")) == ["good"] * 8
    run("predict m.json t.csv -o p.csv")
    assert "cost 3 in all" in run.err
    run("fit t.csv --costs poor:good=5 -o m.json", status=2)
    assert "'poor'" in run.err


def test_predict_obeys_a_classifiers_own_predict(run, monkeypatch):
    monkeypatch.setattr(registry, "_entries", dict(registry._entries))

    @bnlab.register("gloomy")
    class Gloomy(bnlab.NaiveBayes):
        def predict(self, X):
            return self.classes_[self.predict_proba(X).argmin(axis=1)]

    run("fit t.csv -m gloomy -o m.json", t=LOANS)
    assert predictions(run("predict m.json t.csv")) == ["bad"] * 8
