"""Two baselines that any model should beat."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from bnlab.classifiers.graph_classifier import GraphClassifier
from bnlab.classifiers.training import Training
from bnlab.data.header import Header
from bnlab.data.labelled import Labelled
from bnlab.data.variables import ContinuousVariable
from bnlab.errors import BnlabError
from bnlab.graph.dag import DAG
from bnlab.registry import register
from bnlab.statistics.counts import count_tables


class _Baseline(GraphClassifier):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags


@register("majority")
class MajorityClass(_Baseline):
    """The baseline that always predicts the most frequent class: a network of the class alone."""

    depends_on = "columns"

    def _columns(self, labelled: Labelled, header: Header) -> tuple[str, Sequence[str] | None]:
        return labelled.target, ()

    def graphs(self, training: Training) -> list[DAG]:
        return [training.augmented()]

    def _warn_of_idle_fit(self) -> None:
        pass


@register("oner")
class OneR(_Baseline):
    """The baseline that predicts from the one attribute whose rule errs least (Holte 1993).

    As a network it is one arc, from that attribute to the class. As in Holte's rule, a missing
    value is a state by default, and numbers must be cut into intervals.

    Parameters
    ----------
    numeric : str, callable, list or mapping
        How to cut numeric columns, as for `Discretiser`.
    """

    depends_on = "counts"

    smoothing = 1.0
    missing = "category"

    def graphs(self, training: Training) -> list[DAG]:
        target = training.target
        if any(isinstance(v, ContinuousVariable) for v in training.schema.variables.values()):
            raise BnlabError("OneR needs intervals: use numeric='mdl', 'quantile' or 'uniform'.")
        candidates = list(filter(training.schema.is_discrete, training.attributes))
        if not candidates:
            return [DAG({target: []})]
        families = [(name, target) for name in candidates]
        tables = training._source.total(partial(count_tables, families=families))  # In one pass.
        hits = np.array([table.values.max(axis=1).sum() for table in tables])
        best = candidates[int(np.argmax((hits / hits.max()).round(12)))]
        return [DAG({best: [], target: [best]})]
