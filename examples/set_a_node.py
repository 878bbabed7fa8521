"""What do experiments add to a learned graph? The directions that watching alone leaves open.

    python examples/set_a_node.py [FOLDER [TABLE TRUE_GRAPH]]

The table says which node was set in each row: in a column "set" or, as in the protein measurements
of Sachs and others (2005), in a column of 0 and 1 for each reagent. Its other columns must include
the true graph's nodes, in any letter case. With no table, the rows are drawn from a small network.
"""

import sys
from pathlib import Path

import pandas as pd

import bnlab

REAGENTS = {"aktinhib": "akt", "ly": "akt", "g0076": "pkc", "pma": "pkc", "psitect": "pip2"}
REAGENTS |= {"u0126": "mek", "b2camp": "pka"}
OTHER_NAMES = {"plc": "plcg"}

out = Path(sys.argv[1] if len(sys.argv) > 1 else "out")
out.mkdir(parents=True, exist_ok=True)

if len(sys.argv) > 3:
    table, truth = bnlab.read_table(sys.argv[2]), bnlab.DAG.load(sys.argv[3])
    if "set" not in table:
        used = table[[reagent for reagent in REAGENTS if reagent in table]].astype(bool)
        table["set"] = [[REAGENTS[r] for r in used.columns[row]] for row in used.to_numpy()]
    nodes = {node.lower(): node for node in truth}
    table = table.rename(columns=lambda c: nodes.get(OTHER_NAMES.get(c, c).lower(), c))
else:
    truth = bnlab.DAG({"pump": ["switch"], "flow": ["pump"], "noise": ["pump"], "level": ["flow"]})
    tables = dict.fromkeys(truth, ((0.85, 0.15), (0.2, 0.8))) | {"switch": (0.5, 0.5)}
    network = bnlab.Network.from_tables(truth, dict.fromkeys(truth, ("low", "high")), tables)
    runs = [network.sample(1000, random_state=0).assign(set="")]
    for seed, state in enumerate(("low", "high"), start=1):
        runs.append(network.do({"pump": state}).sample(300, random_state=seed).assign(set="pump"))
    table = pd.concat(runs, ignore_index=True)

# Measurements such as these are far from Gaussian, so each is cut into low, middle and high.
rows, options = table[list(truth)], {"numeric": "quantile", "bins": 3, "n_resamples": 50}
found = {
    "without the interventions": bnlab.bootstrap_structure(rows, **options),
    "with them": bnlab.bootstrap_structure(rows, interventions=table["set"], **options),
}
outcomes = {name: bnlab.compare_arcs(graphs, truth) for name, graphs in found.items()}
for name, arcs in outcomes.items():
    print(f"The averaged graph {name}:")
    for outcome, pairs in arcs.items():
        print(f"  {len(pairs):>2} {outcome:<8}", ", ".join(f"{a} → {b}" for a, b in pairs))

bnlab.draw(found, out / "set_a_node.png", truth=truth, title="Against the true graph")
