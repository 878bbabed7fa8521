"""What each of a row's values did for the class that was predicted, against the next best."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from bnlab.classifiers.explaining.contributions import contributing_columns, weights_of_evidence
from bnlab.elimination.normalising import log_ratio
from bnlab.experiments.models.estimators import is_network_classifier, log_posteriors
from bnlab.formats.tables.reasons import Findings
from bnlab.network.evidence import encode_case
from bnlab.types import Array, Progress

_LEAST_LOG = -7.0  # A forest's probability of 0 is no certainty, and would swamp every reason.


def reasons(
    model: Any, X: pd.DataFrame, best: Array, rival: Array, progress: Progress
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The prior's log-odds and each column's weight of evidence; and each column's finding."""
    if is_network_classifier(model):
        data, names = model.encode(X), contributing_columns(model)
        codes = np.take(model._class_order, [best, rival])
        # A class that had no rows is a rival only where all others are ruled out.
        pairs = np.where(codes < model.class_variable_.n_states, codes, codes[0]).astype(np.int32)
        prior = log_ratio(*model._log_scores(encode_case({}, {}))[0].take(pairs))
        # One order is enough here. The ensemble's mean over many would take as many times as long.
        changes = weights_of_evidence(model, data, pairs, model._revealing_orders()[:1])
        weights, findings = np.vstack([prior, changes]), Findings(X, names, model, data, pairs)
    else:
        names = list(X)
        weights, findings = _by_imputing(model, X, best, rival, progress), Findings(X, names)
    said = {name: findings.of(name, np.arange(len(X))).to_pandas() for name in names}
    return pd.DataFrame(weights.T), pd.DataFrame(said, range(len(X)), dtype="category")


def _by_imputing(
    model: Any, X: pd.DataFrame, best: Array, rival: Array, progress: Progress
) -> Array:
    """Another library's model fills in the columns that are not yet revealed."""
    names, odds = list(X), []
    for step in range(len(names) + 1):
        progress(step, len(names) + 1)
        rows = X.assign(**{name: X[name].where(np.zeros(len(X), bool)) for name in names[step:]})
        logs = np.maximum(log_posteriors(model, rows, model.classes_), _LEAST_LOG)
        odds.append(log_ratio(*logs[np.arange(len(X)), [best, rival]]))
    return np.array([odds[0], *(after - before for before, after in pairwise(odds))])
