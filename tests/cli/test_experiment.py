import socket

import pytest

from bnlab.cli.main import main


def test_a_study_prints_its_tables_and_says_what_failed(tmp_path, capsys):
    study = tmp_path / "study.toml"
    study.write_text('tables = ["iris", "weather"]\nmodels = ["nb", "oner"]\nfolds = 2')
    assert main(["experiment", str(study), "--jobs", "1"]) == 0
    assert "share the best mean rank" in capsys.readouterr().out
    assert (tmp_path / "study-results/report.html").is_file()

    study.write_text(study.read_text().replace("oner", "tan:root=outlook"))
    assert main(["experiment", str(study), "--jobs", "1"]) == 1
    notes = capsys.readouterr().err
    assert "failed: tan:root=outlook on iris" in notes
    assert "Reused 2 of 4 cells" in notes


def test_a_scheduler_that_does_not_answer_gives_one_message(tmp_path, capsys, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("bnlab.experiments.study.workers._CONNECT_SECONDS", 0.2)
    study = tmp_path / "study.toml"
    study.write_text('tables = ["iris"]\nmodels = ["nb"]')
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert main(["experiment", str(study), "--scheduler", address]) == 2
    assert f"Cannot reach a Dask scheduler at {address}" in capsys.readouterr().err
