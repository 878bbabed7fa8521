"""How well a draft does on the table."""

import math
import warnings
from dataclasses import replace

import numpy as np
from sklearn.model_selection import StratifiedKFold

from bnlab.classifiers.models.given_graph import NetworkClassifier
from bnlab.errors import BnlabWarning
from bnlab.network.network import Network
from bnlab.types import Progress, Record
from bnlab.workbench.drafts import Draft
from bnlab.workbench.tables import OpenTable

FOLDS = 10


def measure(draft: Draft, progress: Progress) -> Record | None:
    """The BIC of its tables as they stand, and its cross-validated accuracy."""
    if draft.table is None:
        return None
    table, network = draft.table, draft.network
    weights = np.ones(len(table.frame)) if table.weights is None else table.weights.to_numpy()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", BnlabWarning)  # Each fold would repeat the fit's notices.
        warnings.filterwarnings("ignore", "The least populated class")
        fit = float(np.sum(network.log_likelihood(table.frame).to_numpy() * weights))
        accuracy = None if table.class_name is None else _accuracy(draft, table, progress)
    score = fit - network.n_parameters * math.log(weights.sum()) / 2
    return {"score": score if math.isfinite(score) else None, "accuracy": accuracy}


def _accuracy(draft: Draft, table: OpenTable, progress: Progress) -> float | None:
    """Each fold learns its own arcs, cut points and tables, but for what was set by hand."""
    X, y, weights, target, kept = table.labelled
    if (folds := min(FOLDS, y.value_counts().max())) < 2:
        return None
    hits = np.zeros(len(y), bool)
    splits = StratifiedKFold(folds, shuffle=True, random_state=0).split(X, y.cat.codes)
    for fold, (train, test) in enumerate(splits):
        progress(fold, folds)
        rows = replace(table, frame=table.frame.iloc[np.flatnonzero(kept)[train]])
        model = rows.fit(NetworkClassifier(draft.graph_from(rows), numeric=_cuts_by_hand(draft)))
        network: Network = draft.with_hand_tables(model.network_)
        guesses = network.predict_proba(X.iloc[test], target).idxmax(axis=1)
        hits[test] = guesses.astype(str).to_numpy() == y.iloc[test].astype(str).to_numpy()
    return float(np.average(hits, weights=weights))


def _cuts_by_hand(draft: Draft) -> dict[str, list[float]]:
    """A table that was typed is about the intervals that its author saw."""
    network = draft.network
    names = (name for node in draft.by_hand for name in (node, *network.dag.parents(node)))
    cuts = {name: getattr(network.variables[name], "cuts", None) for name in names}
    return {name: list(points) for name, points in cuts.items() if points is not None}
