"""Learning what a table shows of its graph, and keeping that in the store."""

import json

from bnlab import registry
from bnlab.errors import unknown
from bnlab.graph.dag import DAG
from bnlab.graph.equivalence import CPDAG
from bnlab.learning.bootstrap import bootstrap_structure
from bnlab.learning.evidence import learn_cpdag
from bnlab.types import Progress, Record
from bnlab.workbench.store import Store
from bnlab.workbench.tables import Rows


def choices() -> dict[str, list[str]]:
    """By option, the names that it may have."""
    return {
        "method": registry.names("search"),
        "score": registry.names("score"),
        "test": registry.names("test"),
        "numeric": ["quantile", "uniform"],
    }


def learn(rows: Rows, options: Record, resamples: int, progress: Progress) -> CPDAG:
    allowed = choices() | {"interventions": rows.columns}
    for option, value in options.items():
        if value not in allowed.get(option, ()):
            raise unknown(option, value, allowed.get(option, ()))
    if resamples:
        found = bootstrap_structure(rows.frame, n_resamples=resamples, progress=progress, **options)
        return found.to_cpdag()
    return learn_cpdag(rows.frame, progress=progress, **options)


def code(options: Record, resamples: int) -> str:
    """The Python that does the same, to a table named ``rows``."""
    listed = "".join(f", {option}={value!r}" for option, value in options.items())
    if resamples:
        return f"bnlab.bootstrap_structure(rows, n_resamples={resamples}{listed}).to_cpdag()"
    return f"bnlab.learn_cpdag(rows{listed})"


def save(graph: CPDAG, store: Store) -> str:
    record = {
        "nodes": graph.nodes,
        "arcs": [[*arc, graph.strengths[arc]] for arc in graph.arcs],
        "edges": [[*edge, graph.strengths[edge]] for edge in graph.edges],
        "unit": graph.unit,
        "member": graph.to_dag().arcs,
    }
    return store.write("graph.json", lambda path: path.write_text(json.dumps(record), "ascii"))


def load(file: str, store: Store) -> CPDAG:
    record = json.loads(store.path(file).read_bytes())
    arcs, edges = ({(a, b): s for a, b, s in record[key]} for key in ("arcs", "edges"))
    member = DAG.from_arcs(record["member"], record["nodes"])
    return CPDAG(member.nodes, tuple(arcs), tuple(edges), arcs | edges, record["unit"], member)
