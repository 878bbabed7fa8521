"""Wide networks: exact diagnosis, the estimates' errors and coverage, and loopy propagation."""

import argparse
import gzip
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyagrum as gum

import bnlab

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.wide_networks import diagnosis, findings, grid, sampled_leaves

DISEASES = [f"d{k}" for k in range(200)]
METHODS = ("approximate", "importance", "gibbs")


def timed(work, *arguments, **options):
    started = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - started


def exact_diagnosis(rng, _folder, _runs):
    for causes in (2, 40), (40, 40):
        network, evidence = diagnosis(rng, 200, 600, causes), findings(20, 200)
        found, first = timed(network.marginals, evidence, nodes=DISEASES)
        likeliest = max(DISEASES, key=lambda name: found[name]["yes"])
        tests = [f"f{k}" for k in range(590, 600)]
        _, ranking = timed(network.value_of_information, likeliest, evidence, candidates=tests)
        print(
            f"{causes} causes: all diseases in {first:.2f} s; ten tests ranked in {ranking:.1f} s"
        )
        found, seconds = timed(
            network.marginals, findings(50, 200), nodes=DISEASES, method="approximate"
        )
        print(
            f"  50 positive findings: {seconds:.1f} s, largest error bar {largest_bar(found):.3f}"
        )
    network = grid(rng, 30)
    evidence = sampled_leaves(rng, network, 900)
    found, seconds = timed(network.marginals, evidence, method="approximate")
    print(f"30 × 30 grid: {seconds:.1f} s, largest error bar {largest_bar(found):.3f}")


def largest_bar(answers):
    return max(answer.attrs["standard_error"].max() for answer in answers.values())


def compare(name, cases, nodes=None, seconds=1):
    """Each method's mean and largest error, its coverage, and its median time."""
    rights = [network.marginals(evidence, nodes=nodes) for network, evidence in cases]
    cells = []
    for method in METHODS:
        gaps, bars, times = [], [], []
        for seed, ((network, evidence), right) in enumerate(zip(cases, rights, strict=True)):
            budget = bnlab.Approximate(method, seconds=seconds, random_state=seed)
            try:
                found, taken = timed(network.marginals, evidence, nodes=nodes, method=budget)
            except bnlab.BnlabError:
                continue
            times.append(taken)
            for node in right.keys() - evidence.keys():
                gaps += list(np.abs(found[node] - right[node]))
                # A state that is all but impossible would be covered by any error bar.
                bars += list(
                    found[node].attrs["standard_error"].where(right[node].between(1e-3, 1 - 1e-3))
                )
        gaps, bars = np.array(gaps), np.array(bars)
        covered = np.mean((gaps <= 2 * bars)[~np.isnan(bars)]) if times else 0
        refused = f", {len(cases) - len(times)} refused" * (len(times) < len(cases))
        figures = (
            times and f"{gaps.mean():.4f} {gaps.max():.3f} {covered:.0%} {np.median(times):.1f} s"
        )
        cells.append(f"{method} {figures or ''}{refused}")
    print(f"{name:14}", " | ".join(cells), flush=True)


def network_files(folder):
    return sorted(folder.glob("*networks/*.bif.gz"), key=lambda path: path.name) if folder else []


def known_networks(rng, folder, runs):
    for path in network_files(folder):
        network = bnlab.Network.load(path)
        cases = [(network, sampled_leaves(rng, network, rng.integers(20, 51))) for _ in range(runs)]
        compare(path.name.split(".")[0], cases, seconds=10 if "large" in path.parent.name else 1)


def hard_networks(rng, _folder, runs):
    for name, priors, leak in (
        ("diagnosis", (1e-3, 0.05), 0.01),
        ("rare diseases", (1e-5, 1e-3), 1e-5),
    ):
        networks = [diagnosis(rng, 200, 60, (2, 40), priors, leak) for _ in range(runs)]
        compare(name, [(network, findings(20, 40)) for network in networks], DISEASES)
    for name, deterministic in ("grid", 0), ("half certain", 0.5):
        networks = [grid(rng, 18, 0.5, deterministic) for _ in range(runs)]
        compare(name, [(network, sampled_leaves(rng, network, 324)) for network in networks])


def loopy(rng, folder, runs):
    for path in network_files(folder):
        network = bnlab.Network.load(path)
        with tempfile.TemporaryDirectory() as scratch:
            (plain := Path(scratch, "net.bif")).write_bytes(gzip.decompress(path.read_bytes()))
            try:
                peer = gum.loadBN(str(plain))
            except gum.GumException:
                continue

        def by_peer(evidence, peer=peer):
            engine = gum.LoopyBeliefPropagation(peer)
            engine.setMaxTime(5)
            engine.setMinEpsilonRate(0)  # Or it may stop short of its fixed point.
            engine.setEvidence(evidence)
            return {name: engine.posterior(name).toarray() for name in peer.names()}

        rows = []
        for _ in range(runs + 1):
            evidence = sampled_leaves(rng, network, 30)
            ours, own = timed(network.marginals, evidence, method="loopy")
            theirs, other = timed(by_peer, evidence)
            rows.append((own, other, max(np.abs(ours[n] - theirs[n]).max() for n in ours)))
        own, other, gap = np.median(rows[1:], axis=0)
        times = f"{own:.4f} s, pyAgrum {other:.4f} s: {other / own:.1f} times"
        print(f"{path.name.split('.')[0]:14} {times}; apart by {gap:.1g}", flush=True)


PARTS = {"exact": exact_diagnosis, "known": known_networks, "hard": hard_networks, "loopy": loopy}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with networks/ and large-networks/")
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--runs", type=int, default=2, help="cases for each network")
    args = parser.parse_args()
    warm = diagnosis(np.random.default_rng(0), 30, 20, (10, 20))
    for method in "exact", "gibbs":
        warm.marginals(findings(16, 0), method=method)
    for part in args.only or PARTS:
        PARTS[part](np.random.default_rng(1), args.data, args.runs)
