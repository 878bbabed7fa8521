"""A classifier whose class remembers the last step: with naive Bayes, a hidden Markov model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone

from bnlab.classifiers.base import BayesClassifier
from bnlab.classifiers.costs import least_cost
from bnlab.classifiers.estimator import NotFittedError
from bnlab.classifiers.records import read_value, stand_in, value_record
from bnlab.classifiers.specs import make_classifier
from bnlab.data.columns import as_table, by_row_labels
from bnlab.data.dataset import Dataset, code_type
from bnlab.data.encoding import encode_evidence
from bnlab.data.spelling import find_name
from bnlab.data.table import as_weights
from bnlab.data.times import Interval, Timeline
from bnlab.distributions.base import Distribution
from bnlab.distributions.categorical import full_counts
from bnlab.distributions.smoothing import proportions
from bnlab.distributions.tables import DenseTable
from bnlab.docstrings import documented
from bnlab.drawable import Drawable
from bnlab.dynamic.chain import Chain
from bnlab.dynamic.network import DynamicNetwork
from bnlab.dynamic.slices import lagged
from bnlab.dynamic.steps import Steps
from bnlab.elimination.normalising import safe_log, softmax
from bnlab.errors import BnlabError, warn
from bnlab.graph.dag import DAG
from bnlab.network.evidence import encode_case
from bnlab.output import check_no_rows
from bnlab.statistics.families import Family
from bnlab.types import Array, FilePath, Record

_FLOOR = -300.0


@documented
class SequenceClassifier(ClassifierMixin, Drawable, BaseEstimator):
    """Any of bnlab's classifiers, with a class that depends on the class of the step before.

    Parameters
    ----------
    estimator : BayesClassifier or str
        The classifier of one step, or its name, as in "tan". It is fitted as usual.
    smooth : bool
        Whether a prediction uses the later rows of its sequence too, and not the past alone.

    Attributes
    ----------
    estimator_ : BayesClassifier
        The fitted classifier of one step.
    classes_ : ndarray
        The classes, in the order of the probabilities.
    transitions_ : DataFrame
        The probability of each class, with a row for each class of the step before.

    Notes
    -----
    A sequence starts from the classifier's own prior. The transitions are counted on neighbouring
    steps, with one pseudo-count a class that is shared out as the prior is. The classes of the rows
    to predict are never read.

    Examples
    --------
    >>> import bnlab, pandas as pd
    >>> days = pd.DataFrame({"sky": list("ggggbgggbbbbgbbb"), "rain": list("yyyyyyyynnnnnnnn")})
    >>> model = bnlab.SequenceClassifier(bnlab.NaiveBayes(), smooth=True).fit(days, "rain")
    >>> "".join(model.predict(days))
    'yyyyyyyynnnnnnnn'
    """

    def __init__(
        self,
        estimator: BayesClassifier | str = "nb",
        *,
        sequence: Any = None,
        time: Any = None,
        interval: Any = None,
        smooth: bool = False,
    ) -> None:
        self.estimator, self.sequence, self.time = estimator, sequence, time
        self.interval, self.smooth = interval, smooth

    def fit(self, X: pd.DataFrame, y: Any, sample_weight: Any = None) -> Self:
        """Learn from labelled sequences.

        Parameters
        ----------
        X : DataFrame
            A row for each step. The columns of the sequence and the time are no attributes.

        Returns
        -------
        self
            The fitted classifier.
        """
        rows, timeline = self._ordered(X, Interval.of(self.interval))
        fitted = clone(self._of_one_step()).fit(rows, y, sample_weight)
        labels, weights = (
            rows[find_name(given, list(rows))]
            if isinstance(given, str)
            else by_row_labels(given, rows, role)
            for given, role in ((y, "classes"), (sample_weight, "weights"))
        )
        variable = fitted.class_variable_
        codes = encode_evidence(pd.DataFrame({variable.name: pd.Series(labels).array}), [variable])
        steps = Steps.of({variable.name: variable}, codes, timeline, ())
        shares = np.ones(len(steps))
        if (weights := as_weights(weights, len(rows))) is not None:
            shares[slice(None) if timeline.steps is None else timeline.steps] = weights
        later = np.flatnonzero(steps.positions > 0)
        family = _transition(fitted)
        pairs = steps.window(family.names, later).weighted(shares[later])
        observed = full_counts(DenseTable.take_statistics(pairs, [family])[0])
        if not observed.any():
            warn("No two neighbouring steps both have a class, so nothing is learned about time.")
        self._adopt(
            fitted, proportions(observed + variable.n_states * _prior(fitted)), timeline.interval
        )
        return self

    def predict_proba(self, X: pd.DataFrame) -> Array:
        """Compute each step's posterior over the classes.

        Parameters
        ----------
        X : DataFrame
            A row for each step, in any order if it has a time.

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of the rows, and of ``classes_``.
        """
        return np.asarray(np.exp(self.predict_log_proba(X)))

    def predict_log_proba(self, X: pd.DataFrame) -> Array:
        """Compute the logarithms of `predict_proba`, which do not underflow.

        Parameters
        ----------
        X : DataFrame
            As for `predict_proba`.

        Returns
        -------
        ndarray of shape (rows, classes)
            In nats.
        """
        model, (rows, timeline) = self._fitted().estimator_, self._ordered(X, self._interval)
        variable, prior = model.class_variable_, _prior(model)
        # What a row says of its class, apart from the prior, is its posterior over that prior.
        own = model.predict_log_proba(rows)[
            :, np.argsort(model._class_order, kind="stable")[: variable.n_states]
        ]
        evidence = np.zeros((len(timeline.positions), variable.n_states))
        evidence[slice(None) if timeline.steps is None else timeline.steps] = own - np.log(
            np.where(prior > 0, prior, 1)
        )
        unseen = np.full((1, len(evidence)), variable.n_states, code_type([variable]))
        steps = Steps({variable.name: variable}, Dataset([variable], unseen), timeline.positions)
        chain = Chain([{variable.name: node} for node in self._class_nodes()], (), (variable.name,))
        # What a class lacks beyond the floor changes no other answer, and is put back afterwards.
        floored = np.maximum(evidence, evidence.max(axis=1, keepdims=True) + _FLOOR)
        run = chain.smoothed if self.smooth else chain.filtered
        logs = safe_log(run(steps, {variable.name: floored})[0]) + (evidence - floored)
        return np.asarray(model._by_class(timeline.by_row(logs)))

    def predict(self, X: pd.DataFrame) -> Array:
        """Predict each step's most probable class or, with the classifier's costs, the cheapest.

        Parameters
        ----------
        X : DataFrame
            As for `predict_proba`.

        Returns
        -------
        ndarray of shape (rows,)
            The classes.
        """
        posterior, costs = self.predict_proba(X), self.estimator_._cost_matrix()
        best = (
            posterior.argmax(axis=1)
            if costs is None
            else least_cost(posterior, costs, self.estimator_._has_rows())
        )
        return np.asarray(self.classes_[best])

    def score(self, X: pd.DataFrame, y: Any, sample_weight: Any = None) -> float:
        """Measure the accuracy on labelled sequences.

        Parameters
        ----------
        X : DataFrame
            As for `predict_proba`.

        Returns
        -------
        float
            The share of the steps with a class that are predicted rightly.
        """
        return self._fitted().estimator_._accuracy(self.predict(X), X, y, sample_weight)

    @property
    def network_(self) -> DynamicNetwork:
        """The model as a dynamic network, if it is one network with the class at its root."""
        model = self._fitted().estimator_
        if not model._is_its_network() or model.network_.dag.parents(model.target_):
            raise AttributeError(
                f"This {type(model).__name__} is not one network whose class is a root."
            )
        slices = [
            {**model.network_.distributions, model.target_: node} for node in self._class_nodes()
        ]
        network = DynamicNetwork._of(slices, (), self._interval)
        network._reading = model.header_.reading
        return network

    @property
    def graphs_(self) -> list[DAG]:
        """The classifier's graphs, each with the arc from the last class."""
        target, networks = self._fitted().target_, self.estimator_.networks_
        graphs = ({name: own.dag.parents(name) for name in own.dag} for own in networks)
        return [DAG(own | {target: (*own[target], lagged(target, 1))}) for own in graphs]

    @property
    def arc_strengths_(self) -> Mapping[tuple[str, str], float]:
        """Those of the classifier of one step."""
        return self._fitted().estimator_.arc_strengths_

    @property
    def n_parameters_(self) -> int:
        """How many numbers were free to vary."""
        return self._fitted().estimator_.n_parameters_ + self._class_nodes()[1].n_parameters

    def holds_rows(self) -> bool:
        """Tell whether training rows could be read back from the fitted model.

        Returns
        -------
        bool
            If so, `save` needs ``include_rows``.
        """
        return self._fitted().estimator_.holds_rows()

    def save(self, path: FilePath, *, include_rows: bool = False) -> None:
        """Write the model as JSON, for `load_classifier`.

        Parameters
        ----------
        path : str or path-like
            The file.
        """
        from bnlab.formats.saved import save_classifier

        check_no_rows(self, include_rows)
        options = {
            name: value_record(getattr(self, name), stand_in)
            for name in ("sequence", "time", "smooth")
        }
        record = {
            "options": options,
            "transitions": self._transitions.tolist(),
            "interval": self._interval,
        }
        save_classifier(self.estimator_, path, {"sequences": record})

    @classmethod
    def _read(cls, model: BayesClassifier, record: Record) -> Self:
        interval = record["interval"] and Interval(*record["interval"])
        options: Mapping[str, Any] = {
            name: read_value(value) for name, value in record["options"].items()
        }
        found = cls(clone(model), interval=interval, **options)
        found._adopt(
            model,
            DenseTable.typed(
                model.class_variable_, _transition(model).discrete_parents, record["transitions"]
            ).dense(),
            interval,
        )
        return found

    def _adopt(self, model: BayesClassifier, transitions: Array, interval: Interval | None) -> None:
        self.estimator_, self.classes_, self.target_ = model, model.classes_, model.target_
        self._transitions, self._interval = transitions, interval
        self.transitions_ = self._class_nodes()[1].to_frame()

    def _of_one_step(self) -> BayesClassifier:
        given = self.estimator
        model = make_classifier(given) if isinstance(given, str) else given
        if not isinstance(model, BayesClassifier):
            raise BnlabError(f"SequenceClassifier takes one of bnlab's classifiers, not {model!r}.")
        return model

    def _class_nodes(self) -> list[Distribution]:
        """At the first step, and at the others."""
        family = _transition(self.estimator_)
        return [
            DenseTable(replace(family, parents=()), _prior(self.estimator_)),
            DenseTable(family, self._transitions),
        ]

    def _ordered(self, X: Any, interval: Interval | None) -> tuple[pd.DataFrame, Timeline]:
        if not isinstance(frame := as_table(X), pd.DataFrame):
            if (
                self.sequence is not None
                or self.time is not None
                or not isinstance(frame, np.ndarray)
            ):
                raise BnlabError(
                    f"Give the steps as a DataFrame in memory, not as a {type(X).__name__}."
                )
            frame = pd.DataFrame(frame)
        timeline = Timeline.of(frame, self.sequence, self.time, interval)
        aside = (
            find_name(name, list(frame)) for name in (self.sequence, self.time) if name is not None
        )
        return frame.drop(columns=[name for name in aside if name is not None]), timeline

    def _fitted(self) -> Self:
        if "estimator_" not in vars(self):
            raise NotFittedError("This SequenceClassifier is not fitted yet. Call fit first.")
        return self


def _transition(model: BayesClassifier) -> Family:
    own = model.class_variable_
    return Family(own, (replace(own, name=lagged(own.name, 1)),), "table")


def _prior(model: BayesClassifier) -> Array:
    return np.asarray(softmax(model._log_scores(encode_case({}, {})))[0])
