"""Users' metrics, in the forms that scikit-learn knows, as functions of stored predictions."""

import inspect
import re
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import pandas as pd
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin

from bnlab.errors import BnlabError, unknown
from bnlab.experiments.metrics.predictions import Predictions

Reads = Literal["classes", "probabilities", "ranks"]

_SHARES = re.compile(r"accuracy|precision|recall|f1_|fbeta|jaccard|auc|zero_one|hamming")


def as_measure(function: Callable[..., float]) -> Callable[[Predictions], float]:
    """Tell a function's form by how many arguments it needs."""
    needed = _needed(function)
    if len(needed) not in (1, 2, 3):
        raise BnlabError(
            f"The metric {function_name(function)} must take (y_true, y_pred), "
            "(y_true, probabilities) or, as a scorer does, (estimator, X, y)."
        )
    return function if len(needed) == 1 else partial(_call, function)


def traits_of(function: Callable[..., float]) -> dict[str, Any]:
    """What a function reads and, for those of scikit-learn that are shares, its bounds."""
    inner, options = _unwrapped(function)
    traits: dict[str, Any] = {"reads": _reads(inner)}
    is_share = _is_scikit_learns(inner) and _SHARES.search(inner.__name__)
    if is_share and options.get("normalize", True) and not options.get("adjusted"):
        traits["bounds"] = (-1.0, 0.0) if getattr(function, "_sign", 1) < 0 else (0.0, 1.0)
    return traits


def named_scorer(name: str) -> Any:
    """One of scikit-learn's own list, such as ``jaccard_macro``, or None."""
    from sklearn.metrics import get_scorer, get_scorer_names

    return get_scorer(name) if name in get_scorer_names() else None


def function_name(function: Any) -> str:
    """What to call a function, a ``partial`` of one, or a scorer."""
    inner = _unwrapped(function)[0]
    name = getattr(inner, "__name__", type(inner).__name__).replace("<lambda>", "score")
    return f"neg_{name}" if getattr(function, "_sign", 1) < 0 else name


def _unwrapped(function: Any) -> tuple[Any, dict[str, Any]]:
    """The function inside any scorer and ``partial``, and the options that they give it."""
    options = getattr(function, "_kwargs", {})
    function = getattr(function, "_score_func", function)
    if isinstance(function, partial):
        return function.func, function.keywords | options
    return function, dict(options)


def _is_scikit_learns(function: Any) -> bool:
    return str(getattr(function, "__module__", "")).startswith("sklearn.")


def _needed(function: Any) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    positional = [each for each in parameters if each.kind < each.VAR_POSITIONAL]
    # scikit-learn gives the second argument a default while it is being renamed.
    is_fixed = _is_scikit_learns(_unwrapped(function)[0])
    return [each.name for each in positional if each.default is each.empty or is_fixed]


def _reads(function: Any) -> Reads:
    needed = _needed(function)
    if len(needed) != 2:
        return "classes"
    if needed[1] == "y_score":
        return "ranks"
    # Before scikit-learn 1.9, its log losses call their probabilities y_pred.
    is_log_loss = _is_scikit_learns(function) and "log_loss" in function.__name__
    return "probabilities" if "prob" in needed[1] or is_log_loss else "classes"


def _call(function: Any, said: Predictions) -> float:
    inner = _unwrapped(function)[0]
    said, options = _about_the_positive_class(function, said.without_empty_classes())
    truth, takes = said.classes[said.truth], inspect.signature(function).parameters
    weighing = {"sample_weight": said.weights} if (said.weights != 1).any() else {}
    weighing = weighing if "sample_weight" in takes else {}
    if len(_needed(function)) == 3:
        if options:
            function = copy(function)
            function._kwargs = function._kwargs | options
        X = said.table.take(said.rows).reset_index(drop=True)
        with config_context(enable_metadata_routing=False):
            return float(function(_Replay(said), X, truth, **weighing))
    if (reads := _reads(inner)) == "classes":
        return float(function(truth, said.classes[said.predicted], **options, **weighing))
    if reads == "ranks" and len(said.classes) == 2:
        # With no pos_label, scikit-learn's convention is the greater label's column.
        scores = said.probabilities[:, said.positive if options else 1]
        return float(function(truth, scores, **options, **weighing))
    options |= {"labels": said.classes} if "labels" in takes else {}
    return float(function(truth, said.probabilities, **options, **weighing))


def _about_the_positive_class(
    function: Any, said: Predictions
) -> tuple[Predictions, dict[str, Any]]:
    """The answers and the options that make a metric of one class about the right one.

    That is the function's own ``pos_label``, or else the comparison's positive class.
    """
    inner, given = _unwrapped(function)
    takes = inspect.signature(inner).parameters
    positive = said.positive
    if given.get("pos_label") is not None:
        if given["pos_label"] not in (labels := said.classes.tolist()):
            raise unknown("pos_label", given["pos_label"], labels)
        positive = labels.index(given["pos_label"])
    if positive is None:
        return said, {}
    if not _is_scikit_learns(inner):
        options = {"pos_label": said.classes[positive]} if "pos_label" in takes else {}
        return replace(said, positive=positive), options
    if not _is_of_one_class(inner, given):
        return said, {}
    return said.against_the_rest(positive), {"pos_label": 1} if "pos_label" in takes else {}


def _is_of_one_class(function: Any, given: dict[str, Any]) -> bool:
    """Whether one of scikit-learn's metrics, with these options, sets a class against the rest."""
    takes = inspect.signature(function).parameters
    options = {name: each.default for name, each in takes.items()} | given
    if given.get("labels") is not None:
        return False
    return (
        options.get("average") == "binary"
        or options.get("multi_class") == "raise"
        or bool(re.search("average_precision|likelihood_ratio", function.__name__))
    )


class _Replay(ClassifierMixin, BaseEstimator):
    """Stands in for the fitted models before a scorer, and repeats what they said."""

    def __init__(self, said: Predictions) -> None:
        self.said, self.classes_ = said, said.classes

    def predict(self, X: pd.DataFrame) -> Any:
        return self.classes_[self.said.predicted[X.index]]

    def predict_proba(self, X: pd.DataFrame) -> Any:
        return self.said.probabilities[X.index]
