"""Structure learning beside its peers, on rows whose true graph is known.

    python benchmarks/structure.py                      # every part; the peers take minutes
    python benchmarks/structure.py gaussian --nodes 20 50

bnlearn runs through the Rscript on PATH, or the one that the variable RSCRIPT names. A peer that is
not installed is skipped. Times leave out reading the table. bnlab and pyAgrum get a thread for each
core, or NUMBA_NUM_THREADS; bnlearn and FLOP use one. Edits are from the true graph's CPDAG.
"""

import argparse
import importlib.util
import os
import shutil
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import inputs
import numpy as np
import pandas as pd

import bnlab
from bnlab.cli.terminal import print_table

SIX = ("child", "insurance", "alarm", "hailfinder", "hepar2", "win95pts")
GRAPHS = {20: 30, 50: 12, 100: 5, 200: 2, 500: 1}  # By nodes: how many of each mean degree.
NOISE: dict[str, Callable[[np.random.Generator, int], Any]] = {
    "Gaussian": lambda rng, n: rng.normal(size=n),
    "skewed": lambda rng, n: rng.lognormal(0, 1.5, n),
    "mostly zero": lambda rng, n: rng.lognormal(size=n) * (rng.random(n) < 0.1),
    "two states": lambda rng, n: rng.random(n) < 0.5,
    "a rare state": lambda rng, n: rng.random(n) < 0.04,
}
R_SCRIPT = """
suppressMessages(library(bnlearn))
rows <- read.csv(commandArgs(TRUE)[1], stringsAsFactors = TRUE)
spent <- system.time(graph <- suppressWarnings({call}))
cat(spent[["elapsed"]], t(arcs(graph)))
"""

Arcs = list[tuple[str, str]]


def timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - started, result


def sampled(name: str, n_rows: int, seed: int) -> tuple[pd.DataFrame, bnlab.DAG]:
    network = bnlab.Network.load(inputs.find(name, ".bif"))
    rows = network.sample(n_rows, random_state=seed)
    # The peers read a CSV, so they know only the states that occur.
    return rows.apply(lambda column: column.cat.remove_unused_categories()), network.dag


def gaussian_graph(n_nodes: int, degree: int, seed: int) -> tuple[pd.DataFrame, bnlab.DAG]:
    """Weights of ±0.25 to 1, variances of 0.5 to 2, and 1,000 standardised rows, shuffled."""
    rng, shape = np.random.default_rng([n_nodes, degree, seed]), (n_nodes, n_nodes)
    arcs = np.triu(rng.random(shape) < degree / (n_nodes - 1), 1)
    weights = arcs * rng.uniform(0.25, 1, shape) * rng.choice([-1, 1], shape)
    noise = rng.normal(size=(1000, n_nodes)) * np.sqrt(rng.uniform(0.5, 2, n_nodes))
    rows = pd.DataFrame(noise @ np.linalg.inv(np.eye(n_nodes) - weights)).rename(columns=str)
    rows = ((rows - rows.mean()) / rows.std()).iloc[:, rng.permutation(n_nodes)]
    return rows, bnlab.DAG.from_arcs(np.argwhere(arcs).tolist(), rows.columns)


def write_plainly(rows: pd.DataFrame, folder: str) -> Path:
    columns = (c if c.dtype == float else "s" + c.cat.codes.astype(str) for _, c in rows.items())
    path = Path(folder, "rows.csv")
    pd.DataFrame({f"v{place}": column for place, column in enumerate(columns)}).to_csv(
        path, index=False
    )
    return path


def bnlearn(rows: pd.DataFrame, call: str) -> tuple[float, Arcs]:
    rows = rows.loc[:, rows.nunique() > 1]  # It refuses a constant column.
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "search.R")
        script.write_text(R_SCRIPT.format(call=call))
        command = [rscript(), script, write_plainly(rows, folder)]
        seconds, *ends = subprocess.check_output(command, text=True).split()
    names = [rows.columns[int(end[1:])] for end in ends]
    return float(seconds), list(zip(names[::2], names[1::2], strict=True))


def miic(rows: pd.DataFrame) -> bnlab.DAG:
    import pyagrum

    with tempfile.TemporaryDirectory() as folder:
        learner = pyagrum.BNLearner(str(write_plainly(rows, folder)))
        learner.useMIIC()
        arcs = learner.learnDAG().arcs()
    return bnlab.DAG.from_arcs([rows.columns[list(arc)] for arc in arcs], rows.columns)


def flop(rows: pd.DataFrame) -> tuple[float, bnlab.CPDAG]:
    import flopsearch

    seconds, marks = timed(flopsearch.flop, rows.to_numpy(), 2.0, restarts=20)
    arcs, edges = (
        tuple(tuple(rows.columns[pair]) for pair in np.argwhere(each))
        for each in (marks == 1, np.triu(marks == 2))
    )
    return seconds, bnlab.CPDAG(tuple(rows.columns), arcs, edges)


def rscript() -> str:
    return shutil.which(os.environ.get("RSCRIPT", "Rscript")) or ""


@cache
def has(peer: str) -> bool:
    if peer == "bnlearn":
        probe = [rscript(), "-e", "library(bnlearn)"]
        found = bool(rscript()) and subprocess.run(probe, capture_output=True).returncode == 0
    else:
        found = importlib.util.find_spec(peer) is not None
    if not found:
        print(f"{peer}: skipped, because it is not installed.")
    return found


def discrete(args: argparse.Namespace) -> Iterator[list[Any]]:
    """Edits at 1,000 and 10,000 rows together, as the mean of five samples."""
    learners: dict[str, Callable[[pd.DataFrame], bnlab.DAG]] = {
        "Default": bnlab.learn_structure,
        "Columns shuffled": lambda rows: bnlab.learn_structure(
            rows.sample(frac=1, axis=1, random_state=rng)
        ),
        "BIC": lambda rows: bnlab.learn_structure(rows, score="bic"),
    } | ({"MIIC": miic} if has("pyagrum") else {})
    rng, total = np.random.default_rng(args.seed), np.zeros(len(learners))
    yield ["Network", *learners]
    for name in SIX:
        samples = [sampled(name, n, args.seed + seed) for n in (1000, 10_000) for seed in range(5)]
        edits = [
            sum(bnlab.structural_hamming_distance(learn(rows), truth) for rows, truth in samples)
            / 5
            for learn in learners.values()
        ]
        total += edits
        yield [name, *(f"{each:.0f}" for each in edits)]
    yield ["Sum", *(f"{each:.0f}" for each in total)]


def gaussian(args: argparse.Namespace) -> Iterator[list[Any]]:
    """Random Gaussian graphs, beside FLOP with 20 restarts. Each figure is a mean."""
    learners = [lambda rows: timed(bnlab.learn_structure, rows), *[flop] * has("flopsearch")]
    yield [
        "Nodes",
        "Degree",
        "Graphs",
        *["Edits", "Seconds", "FLOP's edits", "Its seconds"][: 2 * len(learners)],
    ]
    for n_nodes in args.nodes:
        for degree in 2, 4, 8:
            seeds = range(args.seed, args.seed + GRAPHS.get(n_nodes, 3))
            graphs, line = [gaussian_graph(n_nodes, degree, seed) for seed in seeds], []
            for learn in learners:
                runs = [(*learn(rows), truth) for rows, truth in graphs]
                edits = np.mean([bnlab.structural_hamming_distance(*run[1:]) for run in runs])
                line += [f"{edits:.1f}", f"{np.mean([run[0] for run in runs]):.3f}"]
            yield [n_nodes, degree, len(graphs), *line]


def independent(args: argparse.Namespace) -> Iterator[list[Any]]:
    """Arcs among independent columns, as the mean of ten tables. BIC's are in brackets."""
    kinds = {name: [draw] for name, draw in NOISE.items()} | {"all mixed": list(NOISE.values())}
    yield ["Rows", "Columns", *kinds]
    for n_rows, n_columns in (20, 10), (100, 60), (30, 200), (1000, 30):
        line = []
        for draws in kinds.values():
            rng = np.random.default_rng(args.seed)
            tables = [
                pd.DataFrame({c: draws[c % len(draws)](rng, n_rows) for c in range(n_columns)})
                for _ in range(10)
            ]
            by_default = np.mean([len(bnlab.learn_structure(rows).arcs) for rows in tables])
            by_bic = len(bnlab.learn_structure(tables[0], score="bic", method="tabu").arcs)
            line.append(f"{by_default:.1f} ({by_bic})")
        yield [n_rows, n_columns, *line]


def pc(args: argparse.Namespace) -> Iterator[list[Any]]:
    """PC at the level 0.01, under the default test and under the one that bnlearn has too."""
    yield ["Table", "Default test, s", "Shared test, s", "bnlearn, s", "Edges", "Pairs that differ"]
    tables = {f"{name}, 5,000": sampled(name, 5000, args.seed)[0] for name in SIX}
    tables["hepar2, 20,000"] = sampled("hepar2", 20_000, args.seed)[0]
    tables["50 Gaussians, 1,000"] = gaussian_graph(50, 4, args.seed)[0]
    for name, rows in tables.items():
        ours, theirs = ("correlation", "cor") if "Gaussian" in name else ("mi", "mi")
        by_default = timed(bnlab.learn_structure, rows, method="pc")[0]
        seconds, found = timed(bnlab.learn_structure, rows, method="pc", test=ours)
        line = [name, f"{by_default:.3f}", f"{seconds:.3f}", "", len(found.arcs), ""]
        if has("bnlearn"):
            seconds, arcs = bnlearn(rows, f'pc.stable(rows, test = "{theirs}", alpha = 0.01)')
            line[3], line[5] = seconds, len({*map(frozenset, arcs)} ^ {*map(frozenset, found.arcs)})
        yield line


def speed(args: argparse.Namespace) -> Iterator[list[Any]]:
    """Edits and seconds on 20,000 rows, beside bnlearn's searches with their default score."""
    ours = {"Default": "order-search", "tabu": "tabu", "ges": "ges", "mmhc": "mmhc"}
    theirs = ["tabu", "mmhc"] * has("bnlearn")
    yield ["Network", *ours, *(f"bnlearn's {name}" for name in theirs)]
    for name in (*SIX, "andes"):
        rows, truth = sampled(name, 20_000, args.seed)
        runs = [timed(bnlab.learn_structure, rows, method=method) for method in ours.values()]
        for seconds, arcs in (bnlearn(rows, f"{method}(rows)") for method in theirs):
            runs.append((seconds, bnlab.DAG.from_arcs(arcs, rows.columns)))
        yield [
            name,
            *(f"{bnlab.structural_hamming_distance(g, truth)}, {s:.2f} s" for s, g in runs),
        ]


PARTS = {part.__name__: part for part in (discrete, gaussian, independent, pc, speed)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], parents=[inputs.OPTION])
    parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join(PARTS))
    parser.add_argument("--nodes", nargs="+", type=int, default=GRAPHS, help="of Gaussian graphs")
    parser.add_argument("--seed", type=int, default=100)
    args = parser.parse_args()
    warnings.simplefilter("ignore", bnlab.BnlabWarning)
    for rows in bnlab.load_dataset("weather"), gaussian_graph(5, 2, 0)[0]:  # Loads the kernels.
        for method in "order-search", "pc":
            bnlab.learn_structure(rows, method=method)
    for name in args.parts:
        heading, *lines = PARTS[name](args)
        print_table(heading, lines, title=f"\n{PARTS[name].__doc__}")


if __name__ == "__main__":
    main()
