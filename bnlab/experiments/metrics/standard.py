"""Measures of a set of predictions, in plain NumPy because they run once per model and fold."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bnlab import registry
from bnlab.errors import BnlabError
from bnlab.experiments.metrics.predictions import Predictions
from bnlab.experiments.metrics.scorers import (
    Reads,
    as_measure,
    function_name,
    named_scorer,
    traits_of,
)
from bnlab.types import Floats

Measure = Callable[[Predictions], float]
MetricChoice = str | Callable[..., float]

PROBABILITY_FLOOR = 1e-6
CALIBRATION_BINS = 10

_SCORER = "sklearn."


@dataclass(frozen=True, eq=False)
class Metric:
    """One measure: how to compute it, which way is better, and how to write it.

    It ``reads`` the predicted classes, their probabilities, or only how those rank the rows.
    ``excess`` gives the most by which chance is expected to raise it, for a metric that is biased.
    """

    name: str
    measure: Measure
    label: str
    higher_is_better: bool = True
    bounds: tuple[float, float] = (-np.inf, np.inf)
    percentage: bool = False
    reads: Reads = "classes"
    excess: Measure | None = None

    @property
    def is_by_fold(self) -> bool:
        """Whether it is the mean over the folds, and not one measure of all their rows.

        An AUC compares pairs of rows, which is fair only if one fitted model answered both.
        """
        return self.reads == "ranks" and "auc" in self.name

    @property
    def sign(self) -> int:
        """The factor that makes a larger value the better one."""
        return 1 if self.higher_is_better else -1

    @property
    def unit(self) -> str:
        """What a difference is counted in."""
        return f"points of {self.label}" if self.percentage else self.label

    def measure_part(self, predictions: Predictions) -> float:
        """The same on a few of the rows, where a user's function may find it undefined."""
        if not len(predictions.rows):
            return np.nan
        try:
            with warnings.catch_warnings(action="ignore"):
                return self.measure(predictions)
        except (ValueError, ZeroDivisionError):
            return np.nan

    def format(self, value: float) -> str:
        if np.isnan(value):
            return "-"
        return f"{value:.1%}" if self.percentage else f"{value:z.3f}"

    def format_difference(self, value: float) -> str:
        """A signed difference, in percentage points where the metric is a percentage."""
        if np.isnan(value):
            return "-"
        return f"{100 * value:+z.1f}" if self.percentage else f"{value:+z.3f}"


# What every comparison and study measures.
METRICS: dict[str, Metric] = {}


def find_metric(choice: MetricChoice) -> Metric:
    """The metric for a name as typed, such as ``log-loss``, or for a function or scorer.

    A function may carry the attributes ``label``, ``higher_is_better``, ``bounds`` and
    ``percentage``. Without the second, a name that ends in loss, error or cost means lower.
    """
    if callable(choice):
        function, name = choice, registry.name_of(choice) or function_name(choice)
    elif str(choice).startswith(_SCORER):
        function = named_scorer(name := choice.removeprefix(_SCORER))
    else:
        name = str(choice).casefold()
        name = name if registry.lookup("metric", name) else name.replace("-", "_").replace(" ", "_")
        function = registry.lookup("metric", name) or named_scorer(name)
        name = registry.name_of(function) or name
    if function is None:
        raise registry.missing("metric", choice)
    if name in METRICS and METRICS[name].measure is not function:
        name = f"{name}_given"
    is_loss = name.endswith(("loss", "error", "cost")) and not name.startswith("neg_")
    traits: dict[str, Any] = {"label": name, "higher_is_better": not is_loss}
    traits |= traits_of(function)
    for trait in registry.TRAITS["metric"]:
        if hasattr(function, trait):
            traits[trait] = getattr(function, trait)
    return Metric(name, as_measure(function), **traits)


def find_metrics(
    choices: MetricChoice | Iterable[MetricChoice] | None, *, has_costs: bool
) -> list[Metric]:
    """One metric or several, of which the first decides. By default, cost or else accuracy."""
    if choices is None:
        choices = "cost" if has_costs else "accuracy"
    if isinstance(choices, str):
        choices = [name.strip() for name in choices.split(",")]
    metrics = [find_metric(c) for c in (choices if isinstance(choices, Iterable) else [choices])]
    if not metrics or len({metric.name for metric in metrics}) < len(metrics):
        raise BnlabError("Give one or more metrics, each with a name of its own.")
    return metrics


def headline_metrics(measured: Iterable[str], deciding: str) -> list[str]:
    """The few that are always shown, and any that were asked for."""
    asked_for = (name for name in measured if name not in METRICS)
    return list(
        dict.fromkeys([deciding, *asked_for, "accuracy", "log_loss", "brier", "kappa", "auc"])
    )


def metrics_with_noise(asked: Sequence[Metric]) -> tuple[str, ...]:
    """Those that get error bars and tests in a study or a curve. All would take too long."""
    names = [metric.name for metric in asked]
    return tuple(sorted({*names, *headline_metrics(names, names[0]), "error_rate"}))


def _standard(*aliases: str, **traits: Any) -> Callable[[Measure], Measure]:
    def add(measure: Measure) -> Measure:
        for name in (measure.__name__, *aliases):
            registry.register(name, "metric", **{"bounds": (0.0, 1.0)} | traits)(measure)
        METRICS[measure.__name__] = find_metric(measure)
        return measure

    return add


@_standard(percentage=True)
def accuracy(said: Predictions) -> float:
    """The share of rows whose predicted class is right."""
    return float(said.confusion.trace() / said.confusion.sum())


@_standard("error", label="error rate", higher_is_better=False, percentage=True)
def error_rate(said: Predictions) -> float:
    """The share of rows whose predicted class is wrong."""
    return 1 - accuracy(said)


@_standard(label="log loss", bounds=(0.0, np.inf), reads="probabilities")
def log_loss(said: Predictions) -> float:
    """The mean negative natural logarithm of the true class's probability, with a floor."""
    of_truth = said.log_probabilities[np.arange(len(said.truth)), said.truth]
    return said.mean(-np.maximum(of_truth, np.log(PROBABILITY_FLOOR)))


@_standard(label="Brier score", higher_is_better=False, bounds=(0.0, 2.0), reads="probabilities")
def brier(said: Predictions) -> float:
    """The squared error of the probabilities, summed over the classes."""
    errors = said.probabilities
    errors[np.arange(len(errors)), said.truth] -= 1
    return said.mean(np.einsum("ij,ij->i", errors, errors))


@_standard(bounds=(-1.0, 1.0))
def kappa(said: Predictions) -> float:
    """Cohen's agreement beyond chance."""
    shares = said.confusion / said.confusion.sum()
    chance = float((shares.sum(axis=0) * shares.sum(axis=1)).sum())
    return (accuracy(said) - chance) / (1 - chance) if chance < 1 else np.nan


@_standard("roc_auc", label="AUC", reads="ranks")
def auc(said: Predictions) -> float:
    """The area under the ROC curve."""
    return said.areas[0]


def _lucky_first_rows(said: Predictions) -> float:
    """The few rows ranked first weigh much, and raise the area even of a random order."""
    return float((1 - said.areas[1]) * np.log(len(said.rows)) / len(said.rows))


@_standard(label="average precision", reads="ranks", excess=_lucky_first_rows)
def average_precision(said: Predictions) -> float:
    """The area under the precision-recall steps."""
    return said.areas[1]


@_standard()
def precision(said: Predictions) -> float:
    """The share of the rows predicted to be of the class that are."""
    return _of_classes(said, said.confusion.sum(axis=0))


@_standard()
def recall(said: Predictions) -> float:
    """The share of the rows of the class that are predicted to be."""
    return _of_classes(said, said.confusion.sum(axis=1))


@_standard(label="F1")
def f1(said: Predictions) -> float:
    """The harmonic mean of precision and recall."""
    return _of_classes(said, (said.confusion.sum(axis=0) + said.confusion.sum(axis=1)) / 2)


@_standard(label="balanced accuracy", percentage=True)
def balanced_accuracy(said: Predictions) -> float:
    """The mean recall of the classes present."""
    sizes = said.confusion.sum(axis=1)
    return float(np.mean(said.confusion.diagonal()[sizes > 0] / sizes[sizes > 0]))


@_standard("matthews", "matthews_corrcoef", label="MCC", bounds=(-1.0, 1.0))
def mcc(said: Predictions) -> float:
    """Matthews' correlation between the true and the predicted classes; 0 if either is constant."""
    shares = said.confusion / said.confusion.sum()
    true, predicted = shares.sum(axis=1), shares.sum(axis=0)
    if min(np.count_nonzero(true), np.count_nonzero(predicted)) < 2:
        return 0.0
    spread = (1 - (true**2).sum()) * (1 - (predicted**2).sum())
    return float((shares.trace() - (true * predicted).sum()) / np.sqrt(spread))


@_standard(label="RMSE", higher_is_better=False, reads="probabilities")
def rmse(said: Predictions) -> float:
    """The root of the probabilities' squared error, averaged over rows and classes as in Weka."""
    return float(np.sqrt(brier(said) / len(said.classes)))


def _gaps_by_chance(said: Predictions) -> float:
    """The calibration error that a perfectly calibrated model is expected to show on these rows."""
    _, weights, _, _, variances = said.reliability(CALIBRATION_BINS)
    return float(np.sqrt(2 / np.pi * variances).sum() / weights.sum())


@_standard(
    "ece", "calibration", label="calibration error", reads="probabilities", excess=_gaps_by_chance
)
def calibration_error(said: Predictions) -> float:
    """The mean gap between a probability and how often it came true, over ten equal bins."""
    _, weights, stated, came_true, _ = said.reliability(CALIBRATION_BINS)
    return float(np.abs(stated - came_true).sum() / weights.sum())


@registry.register("cost", "metric", bounds=(0.0, np.inf))
def cost(said: Predictions) -> float:
    """The mean cost of a row's prediction. With no costs given, every error costs 1."""
    costs = 1 - np.eye(len(said.classes)) if said.costs is None else said.costs
    return float((said.confusion * costs).sum() / said.confusion.sum())


def _of_classes(said: Predictions, totals: Floats) -> float:
    """Hits over ``totals``: of the positive class, or the mean of those true or predicted."""
    hits = said.confusion.diagonal()
    shares = np.divide(hits, totals, out=np.zeros(len(hits)), where=totals > 0)
    occurs = said.confusion.sum(axis=0) + said.confusion.sum(axis=1) > 0
    if said.positive is None:
        return float(shares[occurs].mean())
    return float(shares[said.positive]) if occurs[said.positive] else np.nan
