"""Structure learning beside bnlearn and pyAgrum, on rows sampled from published networks.

    python benchmarks/structure.py                      # every case; the peers take minutes
    python benchmarks/structure.py alarm:100000 child:20000 --peers bnlearn

bnlearn runs through the Rscript on PATH, or the one that the variable RSCRIPT names. Every graph
is scored by bnlab's BIC, which is checked against bnlearn's. Times leave out reading the table.
bnlab and pyAgrum get a thread for each core, or NUMBA_NUM_THREADS; bnlearn uses one. CPU seconds
are summed over threads, and are the steadier figure on a busy machine.
"""

import argparse
import importlib.util
import math
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import inputs
import pandas as pd

import bnlab
from bnlab.cli.terminal import print_table
from bnlab.kernels.threads import thread_count

SEVEN = ("child", "insurance", "alarm", "hailfinder", "hepar2", "win95pts", "andes")
CASES = [*(f"{name}:20000" for name in SEVEN), "alarm:100000", "hepar2:100000"]
REPEATS = 3  # Of bnlab's runs, which are short enough for noise to matter. The median is shown.

R_SCRIPT = """
suppressMessages(library(bnlearn))
rows <- read.csv(commandArgs(TRUE)[1], colClasses = "factor")
for (search in c(hc, tabu)) {
  spent <- system.time(graph <- search(rows, score = "bic"))
  bic <- sprintf("%.6f", score(graph, rows, type = "bic"))
  cat(spent[["elapsed"]], spent[["user.self"]] + spent[["sys.self"]], bic, t(arcs(graph)), "\\n")
}
"""


class Run(NamedTuple):
    tool: str
    method: str
    seconds: float
    cpu_seconds: float
    dag: bnlab.DAG


def timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, float, Any]:
    wall, cpu = time.perf_counter(), time.process_time()
    result = work(*arguments, **options)
    return time.perf_counter() - wall, time.process_time() - cpu, result


def run_bnlab(frame: pd.DataFrame) -> Iterator[Run]:
    for method in "hill-climb", "tabu", "order-search":
        runs = [timed(bnlab.learn_structure, frame, method=method) for _ in range(REPEATS)]
        yield Run("bnlab", method, *sorted(runs, key=lambda run: run[0])[REPEATS // 2])


def run_bnlearn(frame: pd.DataFrame, csv: Path) -> Iterator[Run]:
    script = csv.with_suffix(".R")
    script.write_text(R_SCRIPT)
    done = subprocess.run([rscript(), script, csv], capture_output=True, text=True, check=True)
    for method, line in zip(("hill-climb", "tabu"), done.stdout.splitlines(), strict=True):
        seconds, cpu_seconds, score, *ends = line.split()
        names = [frame.columns[int(end[1:])] for end in ends]
        dag = bnlab.DAG.from_arcs(zip(names[::2], names[1::2], strict=True), frame.columns)
        if not math.isclose(bnlab.score_structure(dag, frame), float(score), rel_tol=1e-9):
            raise SystemExit("bnlab and bnlearn give different scores to the same graph.")
        yield Run("bnlearn", method, float(seconds), float(cpu_seconds), dag)


def run_pyagrum(frame: pd.DataFrame, csv: Path) -> Iterator[Run]:
    import pyagrum

    pyagrum.setNumberOfThreads(thread_count())
    for method in "hill-climb", "tabu":
        learner = pyagrum.BNLearner(str(csv))
        learner.useScoreBIC()
        learner.useNoPrior()
        if method == "tabu":
            learner.useLocalSearchWithTabuList()
        else:
            learner.useGreedyHillClimbing()
        *spent, graph = timed(learner.learnDAG)
        arcs = [(frame.columns[parent], frame.columns[child]) for parent, child in graph.arcs()]
        yield Run("pyAgrum", method, *spent, bnlab.DAG.from_arcs(arcs, frame.columns))


PEERS = {"bnlearn": run_bnlearn, "pyagrum": run_pyagrum}


def rscript() -> str:
    return shutil.which(os.environ.get("RSCRIPT", "Rscript")) or ""


def is_installed(peer: str) -> bool:
    if peer == "pyagrum":
        return importlib.util.find_spec("pyagrum") is not None
    probe = [rscript(), "-e", "library(bnlearn)"]
    return bool(rscript()) and subprocess.run(probe, capture_output=True).returncode == 0


def run_case(case: str, peers: list[str], seed: int) -> None:
    name, _, n_rows = case.partition(":")
    network = bnlab.Network.load(inputs.find(name, ".bif"))
    sample = network.sample(int(n_rows or 20_000), random_state=seed)
    # The peers read a CSV, so they know only the states that occur.
    frame = pd.DataFrame({n: column.cat.remove_unused_categories() for n, column in sample.items()})
    runs = list(run_bnlab(frame))
    with tempfile.TemporaryDirectory() as scratch:
        csv = Path(scratch) / "rows.csv"
        plain = {f"v{i}": "s" + frame[n].cat.codes.astype(str) for i, n in enumerate(frame)}
        pd.DataFrame(plain).to_csv(csv, index=False)
        for peer in peers:
            runs += PEERS[peer](frame, csv)

    truth = bnlab.score_structure(network.dag, frame)
    print_table(
        ["Tool", "Method", "BIC above true graph", "Edits", "Seconds", "CPU seconds"],
        (
            [
                run.tool,
                run.method,
                f"{bnlab.score_structure(run.dag, frame) - truth:+,.1f}",
                bnlab.structural_hamming_distance(run.dag, network.dag),
                f"{run.seconds:.3f}",
                f"{run.cpu_seconds:.3f}",
            ]
            for run in runs
        ),
        title=f"\n{name}, {len(frame):,} rows; the true graph's BIC is {truth:,.1f}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], parents=[inputs.OPTION])
    parser.add_argument("cases", nargs="*", default=CASES, metavar="NETWORK:ROWS")
    parser.add_argument("--peers", nargs="*", choices=list(PEERS), default=list(PEERS))
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    peers = [peer for peer in args.peers if is_installed(peer)]
    for peer in args.peers:
        if peer not in peers:
            print(f"{peer}: skipped, because it is not installed.")
    bnlab.learn_structure(bnlab.load_dataset("weather"))  # Compiles the kernels.
    for case in args.cases:
        run_case(case, peers, args.seed)


if __name__ == "__main__":
    main()
