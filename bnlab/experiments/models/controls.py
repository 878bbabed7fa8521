"""Fair comparisons of graphs.

A richer graph's control is naive Bayes under the same options. What the two differ by is what
the arcs add, apart from discretising and smoothing.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bnlab.classifiers.graph_classifier import GraphClassifier
from bnlab.classifiers.models.baselines import MajorityClass, OneR
from bnlab.classifiers.models.naive_bayes import NaiveBayes
from bnlab.distributions.smoothing import checked_smoothing
from bnlab.experiments.models.estimators import is_network_classifier

_TEXTBOOK = NaiveBayes()


def is_naive_bayes(model: object, *, textbook: bool = False) -> bool:
    """Whether it is plain naive Bayes, which neither selects nor weights its attributes."""
    if type(model) is not NaiveBayes:
        return False
    return not textbook or _options(model) == _options(_TEXTBOOK)


def is_simple_baseline(model: object) -> bool:
    return isinstance(model, MajorityClass | OneR)


def has_richer_graph(model: object) -> bool:
    """Whether it differs from naive Bayes by its arcs, and by options that naive Bayes has too."""
    plainer = isinstance(model, NaiveBayes) or is_simple_baseline(model)
    return isinstance(model, GraphClassifier) and not plainer


def worth_drawing(models: Mapping[str, Any]) -> list[str]:
    """The models with graphs. Those of the simple baselines matter only if there are no others."""
    drawn = [name for name, model in models.items() if is_network_classifier(model)]
    return [name for name in drawn if not is_simple_baseline(models[name])] or drawn


def find_controls(models: Mapping[str, Any], has_numbers: bool) -> dict[str, str]:
    """For each richer graph whose control is among the models, the control's name."""
    naive = [name for name, model in models.items() if is_naive_bayes(model)]
    return {
        name: control
        for name, model in models.items()
        for control in reversed(naive)
        if has_richer_graph(model) and not _differ(model, models[control], has_numbers)
    }


def control_of(model: Any) -> NaiveBayes:
    """Naive Bayes under this model's options."""
    return NaiveBayes(**{option: getattr(model, option) for option in _TEXTBOOK.get_params()})


def _differ(model: Any, naive: NaiveBayes, has_numbers: bool) -> bool:
    """Whether they differ in an option that matters on the table."""
    idle = ("random_state",) if has_numbers else ("random_state", "numeric", "bins")
    ours, theirs = _options(model), _options(naive)
    return any(ours[key] != theirs[key] for key in ours if key not in idle)


def _options(model: Any) -> dict[str, Any]:
    """The options that naive Bayes has too, in a form in which equal ones compare equal."""
    options = {option: getattr(model, option) for option in _TEXTBOOK.get_params()}
    options["smoothing"] = checked_smoothing(model.smoothing)
    return {
        option: np.asarray(value).tolist() if hasattr(value, "shape") else value
        for option, value in options.items()
    }
