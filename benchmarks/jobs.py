"""Whole commands, each beside its floor: time, peak memory, and whether the answer is right.

python benchmarks/jobs.py                  # every job
python benchmarks/jobs.py query "first c"  # the jobs whose names hold one of these
"""

import argparse
import compileall
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import inputs

import bnlab  # It loads nothing until used, so this process adds nothing to its children's peaks.

PROJECT = Path(__file__).resolve().parents[1]
ASIA, COLIC = str(PROJECT / "structures" / "asia.bif"), str(inputs.files(".arff").get("colic", ""))
HEPAR2, CLASS, N_ROWS = str(inputs.files(".bif").get("hepar2", "")), "Cirrhosis", 500_000

PANDAS = "import pandas"
STACK = "import pandas, numba, sklearn.base"
READ = f"""{STACK}
from pyarrow import csv
csv.read_csv("rows.csv", convert_options=csv.ConvertOptions(auto_dict_encode=True))"""

QUERY = ["query", ASIA, "lung", "xray=yes", "--json"]
COMPARE = ["compare", COLIC, "-m", "nb", "-m", "tan", "--json"]
SAMPLE = ["sample", HEPAR2, "-n", str(N_ROWS), "--seed", "0", "-o", "rows.csv"]
FIT = ["fit", "rows.csv", "-m", "tan", "--target", CLASS, "-o", "tan.json"]
PREDICT = ["predict", "tan.json", "rows.csv", "-o", "predictions.csv"]

LINE = "{:16}{:>9}{:>9}{:>10}{:>10}{:>8}{:>8}{:>8}  {}"
TOLERANCE = 1e-9


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str


class Job(NamedTuple):
    """``error`` takes the output and the folder, and says how far the answer is from another's."""

    name: str
    words: list[str]
    floor: str
    target: float
    error: Callable[[str, Path], float]
    needs: tuple[list[str], ...] = ()


def query_error(output: str, _: Path) -> float:
    """Against Bayes' rule: an X-ray shows lung cancer or tuberculosis 98% of the time, else 5%."""
    lung, tuberculosis = 0.5 * 0.1 + 0.5 * 0.01, 0.01 * 0.05 + 0.99 * 0.01
    either = 1 - (1 - lung) * (1 - tuberculosis)
    expected = lung * 0.98 / (either * 0.98 + (1 - either) * 0.05)
    return abs(json.loads(output)["posteriors"][0]["values"][0] - expected)


def compare_error(output: str, _: Path) -> float:
    """Against the same comparison with every kernel compiled."""
    from bnlab.kernels import compiler

    compiler.PATIENCE = 0
    expected = bnlab.compare(COLIC, models=["nb", "tan"]).summary["log_loss"]
    return max(abs(own["log_loss"] - expected[own["name"]]) for own in json.loads(output)["models"])


def posteriors_error(posteriors: Callable[[Path, object], object]) -> Callable[[str, Path], float]:
    """Against a model fitted in memory, on the table as pandas reads it."""

    def error(_: str, folder: Path) -> float:
        import pandas as pd

        rows = pd.read_csv(folder / "rows.csv", dtype="category")
        model = bnlab.TAN().fit(rows.drop(columns=CLASS), rows.pop(CLASS))
        return float(abs(model.predict_proba(rows) - posteriors(folder, rows)).max())

    return error


def of_saved_model(folder: Path, rows: object) -> object:
    return bnlab.load_classifier(folder / "tan.json").predict_proba(rows)


def as_written(folder: Path, _: object) -> object:
    import pandas as pd

    return pd.read_csv(folder / "predictions.csv").filter(like="P(").to_numpy()


JOBS = [
    Job("query", QUERY, PANDAS, 1.4, query_error),
    Job("first query", QUERY, PANDAS, 2, query_error),
    Job("compare", COMPARE, STACK, 1.25, compare_error),
    Job("first compare", COMPARE, STACK, 2.5, compare_error),
    Job("fit", FIT, READ, 1.3, posteriors_error(of_saved_model), (SAMPLE,)),
    Job("predict", PREDICT, READ, 1.5, posteriors_error(as_written), (SAMPLE, FIT)),
]


def run(arguments: list[str], folder: Path, *, first: bool = False) -> Run:
    """One Python process. A ``first`` one starts with an empty compiler cache."""
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryFile("w+") as output:
        environment = os.environ | ({"NUMBA_CACHE_DIR": cache} if first else {})
        start = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, *arguments],
            cwd=folder,
            env=environment,
            stdout=output,
            stderr=subprocess.DEVNULL,
        )
        _, child.returncode, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        if child.returncode:
            raise SystemExit(f"This failed: python {' '.join(arguments)}")
        output.seek(0)
        return Run(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read())


def measure(job: Job, folder: Path, n_runs: int) -> tuple[Run, Run]:
    """The medians of the job and of its floor, which take turns. One round first warms both."""
    for words in job.needs:
        if not (folder / words[-1]).exists():
            run(["-m", "bnlab", *words], folder)
    rounds = [
        (
            run(["-m", "bnlab", *job.words], folder, first=job.name.startswith("first")),
            run(["-c", job.floor], folder),
        )
        for _ in range(n_runs + 1)
    ]
    ours, floor = zip(*rounds[1:], strict=True)
    return median(ours), median(floor)


def median(runs: Sequence[Run]) -> Run:
    *figures, outputs = zip(*runs, strict=True)
    return Run(*map(statistics.median, figures), outputs[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], parents=[inputs.OPTION])
    parser.add_argument("jobs", nargs="*", default=[""], metavar="PART_OF_A_NAME")
    parser.add_argument("--runs", type=int, default=7)
    args = parser.parse_args()
    jobs = [job for job in JOBS if any(part in job.name for part in args.jobs)]
    if not (COLIC and HEPAR2):
        print(f"All but queries are skipped: {inputs.FOLDER} lacks colic.arff or hepar2.bif.")
        jobs = [job for job in jobs if job.words is QUERY]
    compileall.compile_dir(Path(bnlab.__file__).parent, quiet=1)  # As pip does on installing.
    errors = []
    with tempfile.TemporaryDirectory() as folder:
        measured = [measure(job, Path(folder), args.runs) for job in jobs]
        print(
            LINE.format(
                "Job", "Seconds", "Peak MB", "Floor s", "Floor MB", "Ratio", "Target", "In CPU", ""
            )
        )
        for job, (ours, floor) in zip(jobs, measured, strict=True):
            errors.append(job.error(ours.output, Path(folder)))
            figures = (f"{ours.seconds:.2f}", f"{ours.megabytes:.0f}")
            figures += (f"{floor.seconds:.2f}", f"{floor.megabytes:.0f}")
            ratios = f"{ours.seconds / floor.seconds:.2f}×", f"{job.target}×"
            ratios += (f"{ours.cpu_seconds / floor.cpu_seconds:.2f}×",)
            print(LINE.format(job.name, *figures, *ratios, f"agrees within {errors[-1]:.0e}"))
    if not all(error <= TOLERANCE for error in errors):
        raise SystemExit("Some answers disagree.")


if __name__ == "__main__":
    main()
