"""Reasons and SQL for a million rows, beside predicting them in Python.

python benchmarks/production.py [--rows 1000000]
"""

import argparse
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

import bnlab
from bnlab.cli.terminal import print_table

TRAINING_ROWS, COLUMNS = 5_000, 20


def tables(n_rows: int) -> tuple[dict[str, pd.DataFrame], np.ndarray]:
    """Three classes. Each column follows the class and the column before it."""
    random = np.random.default_rng(0)
    y, numbers = random.integers(0, 3, n_rows), np.zeros((COLUMNS, n_rows))
    for column in range(COLUMNS):
        by_class = random.normal(0, 0.4, 3)[y]
        numbers[column] = by_class + 0.6 * numbers[column - 1] + random.normal(size=n_rows)
    measured = pd.DataFrame(numbers.T.round(3)).add_prefix("x")
    edges = [-np.inf, -1.2, -0.4, 0.4, 1.2, np.inf]
    states = measured.apply(pd.cut, bins=edges, labels=list("abcde"))
    lacking = states.mask(random.random(states.shape) < 0.02)
    return {"categories": states, "numbers": measured, "2% missing": lacking}, y


def seconds(work: Callable[[], object], runs: int = 3) -> float:
    return min(timeit.repeat(work, number=1, repeat=runs))


def command(folder: Path, *more: str) -> None:
    line = [sys.executable, "-m", "bnlab", "predict", "m.json", "rows.csv", "-o", "out.csv", *more]
    subprocess.run(line, cwd=folder, check=True, capture_output=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    (by_name, y), rows = tables(parser.parse_args().rows), []
    with tempfile.TemporaryDirectory() as scratch, duckdb.connect() as database:
        folder = Path(scratch)
        for name, X in by_name.items():
            database.register("frame", X)
            database.execute("CREATE OR REPLACE TABLE rows AS SELECT * FROM frame")
            database.table("rows").write_csv(str(folder / "rows.csv"))
            for spec in ("nb", "tan", "kdb", "auto"):
                model = bnlab.make_classifier(spec).fit(X[:TRAINING_ROWS], y[:TRAINING_ROWS])
                model.save(folder / "m.json")
                predict, explain = (
                    seconds(partial(f, X)) for f in (model.predict, model.contributions)
                )
                plain, reasons = (
                    seconds(partial(command, folder, *f), 1) for f in ([], ["--reasons"])
                )
                scored = f"CREATE OR REPLACE TABLE scored AS {model.to_sql('rows')}"
                in_sql = seconds(partial(database.execute, scored), 1)
                times = [f"{predict:.2f}", f"{explain / predict:.1f}", f"{plain:.1f}"]
                rows.append([name, spec, *times, f"{reasons / plain:.1f}", f"{in_sql:.1f}"])
    header = ["predict, s", "contributions, times", "command, s", "--reasons, times", "DuckDB, s"]
    print_table(["table", "model", *header], rows)


if __name__ == "__main__":
    main()
