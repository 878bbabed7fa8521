"""The data that every tool is given. A table's class is its column ``y``."""

import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

import bnlab
from bnlab.formats.opening import opened

sys.path.append(str(Path(__file__).resolve().parents[1]))
import inputs

NETWORKS = inputs.files(".bif")
CHECKED_ROWS = 200


@dataclass(frozen=True)
class Case:
    X: Any = None
    y: Any = None
    model: str = "nb"
    weights: Any = None
    asked: Any = None  # The rows to predict, if not X.
    network: str = ""
    queries: tuple[tuple[str, dict[str, str]], ...] = ()

    @property
    def frame(self) -> pd.DataFrame:
        return self.X if self.y is None else self.X.assign(y=self.y)

    @property
    def rows(self) -> Any:
        return self.X if self.asked is None else self.asked

    @property
    def folds(self) -> np.ndarray:
        return np.arange(len(self.X)) % 10

    @property
    def single_rows(self) -> list[pd.DataFrame]:
        return [self.X.iloc[[row]] for row in range(CHECKED_ROWS)]

    def first(self, n_rows: int) -> "Case":
        """Fewer rows to ask about, for a tool that would take hours over them all."""
        return replace(self, asked=self.rows[:n_rows])

    def unpacked_network(self, folder: str) -> str:
        path = Path(folder) / f"{self.network}.bif"
        with opened(inputs.find(self.network, ".bif")) as stream:
            path.write_bytes(stream.read())
        return str(path)


def load(network: str) -> bnlab.Network:
    return bnlab.Network.load(inputs.find(network, ".bif"))


def sampled(network: str, n_rows: int) -> Case:
    frame = load(network).sample(n_rows, random_state=0)
    seen = {name: column.cat.remove_unused_categories() for name, column in frame.items()}
    return Case(pd.DataFrame(seen))


def alarm(n_rows: int, model: str = "nb") -> Case:
    frame = load("alarm").sample(n_rows, random_state=0)
    classes = frame.pop("INTUBATION").rename("y")
    return Case(frame, classes.cat.reorder_categories(sorted(classes.cat.categories)), model)


def with_missing(case: Case, share: float) -> Case:
    rng = np.random.default_rng(1)
    columns = {name: c.mask(rng.random(len(c)) < share) for name, c in case.X.items()}
    return replace(case, asked=pd.DataFrame(columns))


def as_strings(case: Case) -> Case:
    return replace(case, X=case.X.astype(str))


def weighted(case: Case) -> Case:
    return replace(case, weights=np.random.default_rng(1).uniform(0.5, 2, len(case.X)))


def chain(n_rows: int, n_columns: int, n_states: int, n_classes: int, model: str) -> Case:
    """Each column leans on the class and on the column before."""
    rng = np.random.default_rng(0)
    classes = last = rng.integers(n_classes, size=n_rows)
    columns = {}
    for place in range(n_columns):
        kept = rng.random(n_rows) < 0.4
        last = np.where(kept, (last + classes) % n_states, rng.integers(n_states, size=n_rows))
        columns[f"x{place}"] = _categories(last, n_states)
    return Case(pd.DataFrame(columns), pd.Series(_categories(classes, n_classes), name="y"), model)


def numbers(n_rows: int, n_columns: int) -> Case:
    rng = np.random.default_rng(0)
    classes = rng.integers(3, size=n_rows)
    columns = {f"x{place}": rng.normal(classes / 8) for place in range(n_columns)}
    return Case(pd.DataFrame(columns), pd.Series(_categories(classes, 3), name="y"))


def documents(n_documents: int, n_words: int = 50_000, length: int = 120) -> Case:
    """Counts of words that follow Zipf's law, shifted a little by each of four topics."""
    rng = np.random.default_rng(0)
    topics = rng.integers(4, size=n_documents)
    rows = np.repeat(np.arange(n_documents), length)
    words = ((n_words - 4) ** rng.random(len(rows))).astype(int) + topics[rows]
    counts = sparse.csr_matrix((np.ones(len(rows)), (rows, words)), (n_documents, n_words))
    return Case(counts, pd.Series(_categories(topics, 4), name="y"))


def single_queries(name: str) -> Case:
    """Fifty questions, each about a random node given ten others."""
    network, rng = load(name), np.random.default_rng(0)
    queries = []
    for _, row in network.sample(50, random_state=0).iterrows():
        target, *seen = rng.choice(network.nodes, 11, replace=False).tolist()
        queries.append((target, {node: row[node] for node in seen}))
    return Case(network=name, queries=tuple(queries))


def changing_evidence(name: str, n_cases: int) -> Case:
    """Cases that each observe the same ten leaves, and a root to ask about."""
    network, rng = load(name), np.random.default_rng(0)
    leaves = [node for node in network.nodes if not network.dag.children(node)]
    rows = network.sample(n_cases, random_state=0)[rng.permutation(leaves)[:10]]
    return Case(asked=rows, network=name, queries=((network.dag.topological_order[0], {}),))


def evidence_rows(name: str, n_rows: int) -> Case:
    ((target, seen), *_) = single_queries(name).queries
    rows = load(name).sample(n_rows, random_state=0)[list(seen)]
    return Case(asked=rows, network=name, queries=((target, {}),))


def _categories(codes: np.ndarray, n_states: int) -> pd.Categorical:
    return pd.Categorical.from_codes(codes, [f"s{state:02}" for state in range(n_states)])
