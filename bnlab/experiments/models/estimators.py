"""Fitting a model and reading its answers, whether it is bnlab's or any other library's."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from bnlab.classifiers.base import BayesClassifier
from bnlab.classifiers.costs import least_cost
from bnlab.classifiers.sequences import SequenceClassifier
from bnlab.errors import BnlabError, warn
from bnlab.types import Floats, Integers

_ANSWERS = ("fit", "predict", "predict_proba", "predict_log_proba")
_MOST_REPEATED_ROWS = 1_000_000


def is_network_classifier(model: object) -> bool:
    return isinstance(model, BayesClassifier)


def answers_as_usual(model: Any) -> bool:
    """Whether it fits and answers as bnlab's classifiers do, with no method of its own."""
    usual = (
        getattr(type(model), name, None) is getattr(BayesClassifier, name) for name in _ANSWERS
    )
    return all(usual)


def fit_copy(
    model: Any, X: pd.DataFrame, y: pd.Series, weights: Floats | None, encoded: bool
) -> Any:
    """A fitted copy of the model. If ``encoded``, it comes back in a pipeline with its encoder."""
    copy = clone(model)
    if not is_network_classifier(model) and not _are_plain(y.cat.categories):
        y = y.cat.rename_categories(str)
    if encoded:
        from bnlab.experiments.models.scikit_learn import with_encoder

        copy = with_encoder(copy, X)
    if weights is None:
        return copy.fit(X, y)
    if (argument := _weight_argument(copy)) is None:
        warn("It takes no row weights, so it was trained on rows repeated in proportion to them.")
        rows = _repeated_rows(weights)
        return copy.fit(X.take(rows), y.take(rows))
    with config_context(enable_metadata_routing=False):
        # Metadata routing needs each part to request the weights.
        return copy.fit(X, y, **{argument: weights})


def log_posteriors(fitted: Any, X: pd.DataFrame, classes: NDArray[Any]) -> Floats:
    """Log probabilities of ``classes``. One that was absent from training has probability 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        if _has_exact_logarithms(fitted):
            answers: Floats = fitted.predict_log_proba(X)
        elif hasattr(fitted, "predict_proba"):
            answers = np.log(np.asarray(fitted.predict_proba(X), dtype=float))
        else:
            warn(
                "It gives no probabilities, so only the metrics of its predicted classes are "
                "defined. scikit-learn's CalibratedClassifierCV would give it some."
            )
            return np.log(np.eye(len(classes))[class_positions(fitted.predict(X), classes)])
    if np.isnan(answers).any():
        raise BnlabError("some of its probabilities are not numbers.")
    known = getattr(fitted, "classes_", classes)
    if np.array_equal(known, classes):
        return answers
    if answers.shape[1] == len(classes) and len(known) < len(classes):
        return answers  # A wrapper lists the classes it saw; what it wraps has the declared too.
    complete = np.full((len(answers), len(classes)), -np.inf)
    complete[:, class_positions(known, classes)] = answers
    return complete


def decisions(
    fitted: Any,
    X: Any,
    log_probabilities: Floats,
    classes: NDArray[Any],
    costs: Floats | None,
    among: Any,
) -> Integers:
    """The classes predicted: of least expected cost, if that can be told, or by its own rule.

    ``among`` is a mask of the classes that it was trained on.
    """
    if costs is not None and hasattr(fitted, "predict_proba"):
        return least_cost(np.exp(log_probabilities), costs, among)
    if answers_as_usual(fitted) and fitted.costs is None:
        return np.asarray(log_probabilities.argmax(axis=1))  # Without working them out again.
    return class_positions(fitted.predict(X), classes)


def class_positions(labels: Any, classes: NDArray[Any]) -> Integers:
    """Where each label stands in ``classes``, whether it came back as itself or as text."""
    labels = pd.Index(np.ravel(labels)).astype(object)
    places = pd.Index(classes, object).get_indexer(labels)
    if places.min(initial=0) < 0:
        places = pd.Index(list(map(str, classes))).get_indexer(labels.map(str))
    if places.min(initial=0) < 0:
        raise BnlabError(f"it answered {labels[places.argmin()]!r}, which is not a class.")
    return np.asarray(places)


def arc_shares(fitted: BayesClassifier) -> dict[tuple[str, str], float]:
    """For each arc, the share of a classifier's graphs that hold it. No network is built for it."""
    built = vars(fitted).get("networks_", ())
    counts = Counter(child for network in built for child in network.dag.children(fitted.target_))
    from_class = {(fitted.target_, child): count / len(built) for child, count in counts.items()}
    return from_class | fitted.arc_frequencies_


def _has_exact_logarithms(fitted: Any) -> bool:
    own = getattr(type(fitted), "predict_proba", None)
    return own in (BayesClassifier.predict_proba, SequenceClassifier.predict_proba)


def _are_plain(classes: pd.Index) -> bool:
    """scikit-learn takes classes such as 3.5 for a regression target, and refuses intervals."""
    return classes.inferred_type in ("string", "integer", "boolean")


def _weight_argument(model: Any) -> str | None:
    prefix = ""
    while hasattr(model, "steps"):
        step, model = model.steps[-1]
        prefix += f"{step}__"
    # A search or a threshold takes no weights by name, but hands them to its estimator.
    inner = model.estimator if has_fit_parameter(model, "params") else model
    return f"{prefix}sample_weight" if has_fit_parameter(inner, "sample_weight") else None


def _repeated_rows(weights: Floats) -> Integers:
    """Whole weights are counts. Others, and very large ones, are shares of the rows there are."""
    total = weights.sum()
    if (weights % 1).any() or total > max(_MOST_REPEATED_ROWS, len(weights)):
        weights = weights * (len(weights) / total)
    ends = np.round(weights.cumsum())
    return ends.searchsorted(np.arange(ends[-1]), side="right")
