"""How well a drawn network does on the table that it learns from."""

import math
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from bnlab.classifiers.models.given_graph import NetworkClassifier
from bnlab.decisions.diagram import is_diagram
from bnlab.errors import collecting_warnings
from bnlab.types import Progress, Record
from bnlab.workbench import learning
from bnlab.workbench.drafts import Draft
from bnlab.workbench.tables import Rows
from bnlab.workbench.work import Drawn, Work, digest

FOLDS = 10


def measure(work: Work, progress: Progress, item: str) -> Record:
    """``Measures`` of web/workbench/types.d.ts: the BIC of its tables, and its accuracy.

    A figure can be set beside another only if they have the same basis.
    """
    draft = Draft.of(work, work.current(item, Drawn))
    rows, network = draft.rows, draft.network
    columns = sorted(name for name in network.nodes if rows and name in rows.columns)
    score = accuracy = None
    if rows is not None and columns:
        weights = np.ones(len(rows.frame)) if rows.weights is None else rows.weights.to_numpy()
        with collecting_warnings():  # Each fold would repeat the fit's notices.
            fit = float(np.sum(network.log_likelihood(rows.frame[columns]).to_numpy() * weights))
            accuracy = _accuracy(draft, rows) if can_be_compared(draft) else None
        score = fit - network.n_parameters * math.log(weights.sum()) / 2
    table, variables = draft.item.fitted_on, [repr(network.variables[name]) for name in columns]
    return {
        "score": {
            "value": score if score and math.isfinite(score) else None,
            "basis": digest([table, variables]),
        },
        "accuracy": {"value": accuracy, "basis": table},
    }


def can_be_compared(draft: Draft) -> bool:
    rows, dag = draft.rows, draft.network.dag
    if is_diagram(draft.network):
        return False
    return rows is not None and rows.target in dag and sum(n in dag for n in rows.columns) > 1


def estimator_of(draft: Draft) -> NetworkClassifier:
    """It learns its own arcs, cut points and tables from any rows, and then gets the edits."""

    class YourNetwork(NetworkClassifier):
        def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
            rows = _rows(X, y, sample_weight)
            item, dag = draft.item, draft.network.dag
            graph = learning.parents_in(dag)
            if item.learner:
                chosen = learning.chosen_graph(item.learner, rows, draft.store)
                graph = learning.edited_alike(item, dag, chosen)
            network = learning.relearned(draft.network, graph, rows, item.typed)
            hidden = [name for name in dag if name not in rows.columns]
            self.__dict__.update(vars(NetworkClassifier.from_network(network, y.name, hidden)))
            return self

    return YourNetwork(draft.network.dag)


def _rows(X: pd.DataFrame, y: pd.Series, weights: Any) -> Rows:
    frame = X.assign(**{str(y.name): y.cat.remove_unused_categories()})
    if weights is not None:
        frame.attrs["weights"] = "(row weight)"
        frame["(row weight)"] = weights
    return Rows(frame, str(y.name))


def _accuracy(draft: Draft, rows: Rows) -> float | None:
    X, y, weights, *_ = rows.labelled
    if (folds := min(FOLDS, y.value_counts().max())) < 2:
        return None
    hits = np.zeros(len(y), bool)
    for train, test in StratifiedKFold(folds, shuffle=True, random_state=0).split(X, y.cat.codes):
        part = X.iloc[train], y.iloc[train], None if weights is None else weights[train]
        guesses = estimator_of(draft).fit(*part).predict(X.iloc[test])
        hits[test] = guesses.astype(str) == y.iloc[test].to_numpy().astype(str)
    return float(np.average(hits, weights=weights))
