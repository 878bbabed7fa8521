"""What each of a row's values did for the class that was predicted, against the next best."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from bnlab.classifiers.explaining.explanation import revealing_order
from bnlab.data.encoding import column_name
from bnlab.data.spelling import match_columns
from bnlab.drawing.style import shortened
from bnlab.experiments.models.estimators import is_network_classifier, log_posteriors
from bnlab.formats.tables.cells import spelled
from bnlab.types import Array, Progress

_LEAST_LOG = -7.0  # A forest's probability of 0 is no certainty, and would swamp every reason.
_LONGEST_VALUE = 40
_WORDS_NAMED = 3


def weights_of_evidence(
    model: Any, X: pd.DataFrame, best: Array, rival: Array, progress: Progress
) -> dict[str, Array]:
    """As `explain` has them: the prior's log-odds, and the change that each column then makes."""
    columns, without = _revealing(model, X)
    rows, odds = np.arange(len(X)), []
    for step in range(len(columns) + 1):
        progress(step, len(columns) + 1)
        logs = without(columns[step:])
        ours, theirs = logs[rows, best], logs[rows, rival]
        odds.append(np.subtract(ours, theirs, np.zeros(len(X)), where=ours != theirs))
    changes = (np.subtract(b, a, np.zeros(len(X)), where=a != b) for a, b in pairwise(odds))
    return {"": odds[0], **dict(zip(columns, changes, strict=True))}


def findings(
    model: Any, X: pd.DataFrame, columns: Sequence[str], best: Array, rival: Array
) -> pd.DataFrame:
    """For each row and column, as in "age = 37". A text is named by its most telling words."""
    found, words = match_columns(dict(X.items()), columns), {}
    for name in columns:
        codes, values = pd.factorize(found[name]) if name in found else (np.full(len(X), -1), [])
        said = [f"{name} = {shortened(spelled(value), _LONGEST_VALUE)}" for value in values]
        words[name] = np.array([*said, f"{name} is missing"], object)[codes]
    data: Any = model.encode(X) if is_network_classifier(model) else None
    for name in data.words if data is not None else ():
        node = model.networks_[0].distributions.get(name)
        if node is not None and node.family.names[:-1] == (model.target_,):
            for row in range(len(X)):
                terms = node.word_terms(data.take(slice(row, row + 1)))
                by_class = model._by_class(terms.to_numpy())
                gaps = by_class[:, best[row]] - by_class[:, rival[row]]
                top = np.argsort(-gaps, kind="stable")[:_WORDS_NAMED]
                if telling := [str(terms.index[place]) for place in top if gaps[place] > 0]:
                    words[name][row] = f"{name} has {', '.join(telling)}"
    return pd.DataFrame(words, range(len(X)), dtype="category")


def _revealing(model: Any, X: pd.DataFrame) -> tuple[list[str], Callable[[Sequence[str]], Array]]:
    """The columns in the order of revealing them, and the log scores with some still hidden."""
    if not is_network_classifier(model):

        def imputed(hidden: Sequence[str]) -> Array:
            rows = X.assign(**{name: X[name].where(np.zeros(len(X), bool)) for name in hidden})
            return np.maximum(log_posteriors(model, rows, model.classes_), _LEAST_LOG)

        return list(X), imputed
    data = model.encode(X)
    reads = {name: column_name(model.variables_[name]) for name in revealing_order(model)[1]}

    def summed_out(hidden: Sequence[str]) -> Array:
        rows = data.without({name for name, column in reads.items() if column in hidden})
        return np.asarray(model._by_class(model._log_scores(rows)))

    return list(dict.fromkeys(reads[name] for name in reads if name in data.variables)), summed_out
