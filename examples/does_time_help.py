"""Does it help to remember the last step? Naive Bayes and TAN, with and without time.

    python examples/does_time_help.py [FOLDER [TABLE CLASS SEQUENCE TIME]]

The table has a row for each step, and the last three arguments name its columns. With no table, the
rows are the logs of imagined machines, whose faults last for days.
"""

import sys
from pathlib import Path

import bnlab

out = Path(sys.argv[1] if len(sys.argv) > 1 else "out")
out.mkdir(parents=True, exist_ok=True)

if len(sys.argv) > 5:
    path, target, sequence, time = sys.argv[2:6]
    table = bnlab.read_table(path, categorical=sequence, text=time)
    # A step has one row, and real diaries sometimes have a day twice.
    if (twice := table.duplicated([sequence, time])).any():
        print(f"Left out {twice.sum()} row(s) that repeat a time.")
    table = table[~twice]
else:
    target, sequence, time = "fault", "sequence", "time"
    graph = {"fault": [bnlab.Lag("fault")], "hot": ["fault"], "noisy": ["fault", "hot"]}
    tables = {
        "fault": [[0.9, 0.1], [0.05, 0.95]],
        "hot": [[0.7, 0.3], [0.3, 0.7]],
        "noisy": [[0.5, 0.5], [0.8, 0.2], [0.6, 0.4], [0.15, 0.85]],
    }
    states = dict.fromkeys(graph, ("yes", "no"))
    machine = bnlab.DynamicNetwork.from_tables(graph, states, tables, first={"fault": [0.3, 0.7]})
    table = machine.sample(40, sequences=100, random_state=0)

result = bnlab.compare(table, target, ["nb", "tan"], sequence=sequence, time=time)
print(result)
result.draw(out / "does_time_help.png")
