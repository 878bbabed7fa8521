"""bnlab and its peers on the same data in one run: time, peak memory, and whether they agree.

python benchmarks/speed                       # everything
python benchmarks/speed "tan fit" queries     # the works whose names hold one of these
python benchmarks/speed --peers pyAgrum
"""

import argparse
import itertools
import statistics
import sys
from importlib import import_module
from types import ModuleType
from typing import Any

import cases
import numpy as np
from measuring import in_a_child
from tools import with_bnlab
from works import WORKS, Work

import bnlab

PEERS = ("bnlearn", "pyAgrum", "pgmpy", "scikit-learn")
LINE = "{:44}{:14}{:>11}{:>9}{:>9}  {}"


def installed(names: list[str]) -> dict[str, ModuleType]:
    peers = {}
    for name in names:
        try:
            peers[name] = import_module(f"tools.with_{name.lower().replace('-', '_')}")
        except ModuleNotFoundError:
            print(f"{name}: skipped, because it is not installed.")
    return peers


def agreement(work: Work, case: cases.Case, peer: ModuleType, ours: Any, theirs: Any) -> str:
    """How far apart the answers are, after "DISAGREE" if that is too far."""
    if work.task == "hill_climb":
        graphs = (bnlab.DAG.from_arcs(arcs, case.X.columns) for arcs in (ours, theirs))
        our_score, their_score = (bnlab.score_structure(dag, case.X) for dag in graphs)
        lead = (our_score - their_score) / abs(their_score)
        return f"{'' if lead > -1e-3 else 'DISAGREE: '}our score {lead:+.3%}"
    if hasattr(peer, "SMOOTHING"):
        model = with_bnlab.fitted(case, peer.SMOOTHING)
        ours = model.predict_proba(case.rows[: cases.CHECKED_ROWS])
    elif work.task == "marginals":
        ours = ours[: len(theirs)]
    gap = np.abs(np.ravel(ours) - np.ravel(theirs)).max()
    return f"{'' if gap <= getattr(peer, 'TOLERANCE', 1e-6) else 'DISAGREE: '}within {gap:.0e}"


def run(work: Work, peers: dict[str, ModuleType]) -> tuple[dict[str, float], bool]:
    """Print one work's lines. Returns how many times slower each peer is, and if all agree."""
    case, ratios, agreed = work.case(), {}, True
    # Twice, so that whatever kernels the work needs are loaded.
    ours = in_a_child(lambda: [getattr(with_bnlab, work.task)(case) for _ in range(2)][-1])
    print(LINE.format(work.name, "bnlab", f"{ours.seconds:.5f}", f"{ours.megabytes:.0f}", "", ""))
    if work.floor:
        floor = in_a_child(lambda: [getattr(with_bnlab, work.floor)(case) for _ in range(2)][-1])
        figures = f"{floor.seconds:.5f}", f"{floor.megabytes:.0f}", ""
        print(LINE.format("", work.floor, *figures, f"{ours.seconds / floor.seconds:.1f} of these"))
    for name, cap in work.peers.items():
        if name not in peers:
            continue
        task, part = getattr(peers[name], work.task), case.first(cap) if cap else case
        try:
            theirs = in_a_child(lambda: task(part))  # noqa: B023
        except EOFError:
            print(LINE.format("", name, "failed", "", "", ""))
            continue
        seconds = theirs.seconds * (len(case.rows) / cap if cap else 1)
        ratios[name] = seconds / ours.seconds
        note = agreement(work, case, peers[name], ours.answer, theirs.answer)
        agreed &= "DISAGREE" not in note
        note += f"; scaled from {cap:,} rows" if cap else ""
        figures = f"{seconds:.5f}", f"{theirs.megabytes:.0f}", f"{ratios[name]:.1f}×"
        print(LINE.format("", name, *figures, note))
    return ratios, agreed


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__.splitlines()[0], parents=[cases.inputs.OPTION]
    )
    parser.add_argument("works", nargs="*", default=[""], metavar="PART_OF_A_NAME")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    args = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    peers = installed(args.peers)
    print(LINE.format("Work", "Tool", "Seconds", "Peak MB", "Slower", "Answers"))
    results = {w.name: run(w, peers) for w in WORKS if any(p in w.name for p in args.works)}
    for peer, kind in itertools.product(peers, ("50 queries", "all marginals")):
        ratios = [r[peer] for name, (r, _) in results.items() if kind in name and peer in r]
        if ratios:
            mean = statistics.geometric_mean(ratios)
            print(f"Geometric mean of {kind}: {peer} is {mean:.1f}× slower.")
    if not all(agreed for _, agreed in results.values()):
        raise SystemExit("Some answers disagree.")


main()
