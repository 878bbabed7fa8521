"""Whether cut points and graphs that batches can no longer renew still suit the rows."""

from __future__ import annotations

import copy
import math
import warnings
from dataclasses import dataclass, replace

import numpy as np

from bnlab.classifiers.base import BayesClassifier
from bnlab.classifiers.training import Training
from bnlab.data.labels import State
from bnlab.data.table import Table
from bnlab.errors import BnlabError, BnlabWarning, listing
from bnlab.kernels.compiler import Array
from bnlab.statistics.counts import Counts

_FEW_ROWS, _USUAL_ROWS, _MOST_ROWS = 100, 2000, 20_000
_GROWTH = 4  # Of a class's share of the rows.
_NEGLIGIBLE = 0.02  # Of the rows.
_STANDARD_ERRORS = 4  # A long stream is tested many times.


@dataclass(frozen=True)
class Watch:
    """The weight of each class when those parts were learned, and the rows since the last trial."""

    learned_from: dict[State, float]
    untried: Table | None = None

    @classmethod
    def over(cls, model: BayesClassifier) -> Watch:
        return cls(_class_weights(model))

    def check_classes(self, model: BayesClassifier, parts: str) -> None:
        """Refuse classes that had no say. Rows sorted by class give a trial nothing to go on."""
        now, total = _class_weights(model), sum(self.learned_from.values())
        shares = {label: weight / sum(now.values()) for label, weight in now.items()}
        late = [
            label
            for label, share in shares.items()
            if self.learned_from.get(label, 0) < min(share * total / _GROWTH, _FEW_ROWS)
        ]
        if sum(shares[label] for label in late) > _NEGLIGIBLE:
            raise _refusal(parts, f"the class(es) {listing(late)} had few rows or none at the time")

    def with_batch(self, model: BayesClassifier, batch: Training, parts: str) -> Watch:
        """Once there are rows enough, refuse if learning afresh from half does clearly better."""
        rows = batch.table
        assert isinstance(rows, Table)
        if self.untried and self.untried.columns.keys() == rows.columns.keys():
            rows = self.untried + rows
        if rows.n_rows < np.clip(sum(self.learned_from.values()), _FEW_ROWS, _USUAL_ROWS):
            return replace(self, untried=copy.deepcopy(rows))
        order = np.random.default_rng(0).permutation(rows.n_rows)[:_MOST_ROWS]
        train, test = rows.take(order[::2]), rows.take(order[1::2])
        afresh, recounted = copy.copy(model), copy.copy(model)
        with warnings.catch_warnings(action="ignore", category=BnlabWarning):
            options = model.settled_options()
            afresh._fit_table(train, train.survey(), model.header_, model.target_, options)
            # Those rows may have drifted, which one fit of all would not follow either. So the
            # kept parts are also tried with the counts of those rows alone.
            alone = replace(batch, table=train, pairs=None, earlier={})
            recounted.networks_ = alone.networks([network.dag for network in model.networks_])
            best, *kept = (_hits(each, test) for each in (afresh, model, recounted))
        shares = np.ones(test.n_rows) if test.weights is None else test.weights
        shares = shares / shares.sum()
        gains = best - max(kept, key=shares.dot)
        gain = shares @ gains
        error = math.sqrt(shares**2 @ (gains - gain) ** 2)
        if gain > max(_NEGLIGIBLE, _STANDARD_ERRORS * error):
            raise _refusal(parts, f"learning afresh gets {gain:.0%} more of the latest rows right")
        return replace(self, untried=None)


def _class_weights(model: BayesClassifier) -> dict[State, float]:
    counts = model.networks_[0].distributions[model.target_].statistic
    if not isinstance(counts, Counts):
        return {}
    weights = counts.marginal([model.target_]).observed.tolist()
    return dict(zip(model.class_variable_.states, weights, strict=True))


def _hits(model: BayesClassifier, rows: Table) -> Array:
    data = rows.encoded([*model.variables_.values(), model.class_variable_])
    best = model.log_joint(data.without([model.target_]), proportional=True).argmax(axis=1)
    return np.asarray(best == data.states(model.target_), float)


def _refusal(parts: str, cause: str) -> BnlabError:
    return BnlabError(
        f"The earlier rows are gone, so {parts} cannot be renewed, and would not suit the new "
        f"ones: {cause}. Give all the rows to fit, as Chunks if they are many, or fix those parts "
        "yourself, with numeric={column: cut points} and NetworkClassifier(graph)."
    )
