"""Ways to turn counts into probabilities without trusting small counts too much."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd

from bnlab import registry
from bnlab.data.labels import State
from bnlab.data.variables import DiscreteVariable, Variable, as_number
from bnlab.elimination.normalising import safe_log
from bnlab.errors import BnlabError, listing, unknown
from bnlab.kernels.backing_off import USUAL_M
from bnlab.kernels.compiler import Array
from bnlab.registry import register

SUM_TOLERANCE = 0.0101  # Typed probabilities such as .33, .33, .33 are meant to sum to one.


@register("m-estimate", "smoothing")
@dataclass(frozen=True)
class MEstimate:
    """(count + m × prior) / (total + m), after Cestnik (1990).

    ``priors`` maps a node to the prior of each of its states; other nodes' states are equal.

    >>> smoothing = MEstimate(2, {"outlook": {"sunny": 0.5, "overcast": 0.3, "rainy": 0.2}})
    """

    m: float = 1.0
    priors: Mapping[str, Mapping[State, float]] | None = None

    def __post_init__(self) -> None:
        _check_amount("MEstimate's m", self.m)
        by_node = {} if self.priors is None else self.priors
        if not isinstance(by_node, Mapping) or not all(
            isinstance(prior, Mapping | pd.Series) for prior in by_node.values()
        ):
            raise BnlabError("MEstimate's priors are given as {node: {state: probability}}.")


@register("bdeu", "smoothing")
@dataclass(frozen=True)
class BDeu:
    """Spread this many imaginary rows evenly over each node's whole table (Buntine 1991)."""

    equivalent_sample_size: float = 1.0

    def __post_init__(self) -> None:
        _check_amount("BDeu's equivalent sample size", self.equivalent_sample_size)


@register("backoff", "smoothing")
@dataclass(frozen=True)
class Backoff:
    """Lean on the estimate with one parent fewer, so that rare contexts borrow from common ones.

    It starts from the node's add-one marginal and takes in its parents in order. Each step is
    (count + m × the last estimate) / (total + m).

    With ``m="auto"``, each step of each table learns its m by leave-one-out, from the counts
    alone. A parent that tells little then gets a large m, and does little harm. Two things
    more keep a classifier from being too sure: the step to the second parent leans for a third on
    that parent alone, and each interval of a number lends a row to its neighbours.
    """

    m: float | Literal["auto"] = USUAL_M

    def __post_init__(self) -> None:
        if self.m != "auto":
            _check_amount("Backoff's m, unless it is 'auto',", self.m)


register("auto", "smoothing")(Backoff("auto"))

# A function takes counts[parent configuration, state], and gives probabilities of that shape.
Smoothing = float | MEstimate | BDeu | Backoff | Callable[[Array], Array]


def checked_smoothing(smoothing: Any) -> Smoothing:
    """A smoothing as given, or by name: "auto", "backoff(3)", "bdeu(10)", "m-estimate(2)"."""
    if isinstance(smoothing, str):
        smoothing = _named(smoothing)
    if isinstance(smoothing, type):
        smoothing = smoothing()
    if isinstance(smoothing, MEstimate | BDeu | Backoff) or callable(smoothing):
        return smoothing  # type: ignore[no-any-return]
    _check_amount("smoothing, unless it is a function, MEstimate, BDeu or Backoff,", smoothing)
    return float(smoothing)


def _named(text: str) -> Any:
    name, _, amount = text.strip().casefold().removesuffix(")").partition("(")
    name = {"mestimate": "m-estimate", "backoff": "backoff", "bdeu": "bdeu"}.get(
        name.replace("-", "").replace("_", ""), name
    )
    method = registry.find("smoothing", name)
    if not amount:
        return method
    maker = type(method) if isinstance(method, Backoff) else method
    if not isinstance(maker, type):
        raise BnlabError(f"The smoothing {name!r} takes no amount; got {text!r}.")
    return maker(amount if (number := as_number(amount)) is None else number)


def smoothed(counts: Array, smoothing: Smoothing, node: Variable) -> Array:
    """Probabilities from counts whose last axis runs over states or words."""
    width = counts.shape[-1]
    if not callable(smoothing):
        return proportions(
            counts + imaginary_counts(smoothing, width, counts.size // max(width, 1), node)
        )
    lines = counts.reshape(-1, width)
    found = np.asarray(smoothing(lines.copy()), np.float64)
    if found.shape != lines.shape:
        raise BnlabError(
            f"The smoothing gave {node.name!r} the shape {found.shape} for counts of "
            f"{lines.shape}. It must give probabilities[parent configuration, state]."
        )
    found = np.where(np.isnan(found) & ~lines.any(axis=1, keepdims=True), 1 / width, found)
    if not ((found >= 0).all() and np.allclose(found.sum(axis=1), 1, 0, SUM_TOLERANCE)):
        raise BnlabError(
            f"The smoothing gave {node.name!r} rows that are not probabilities. "
            "Each must be zero or more, and sum to 1."
        )
    return proportions(found).reshape(counts.shape)


def fixed_m(smoothing: Backoff) -> float:
    """For estimates that are counted row by row, with no table to learn m from."""
    return USUAL_M if smoothing.m == "auto" else float(smoothing.m)


def with_fixed_m(smoothing: Smoothing) -> Smoothing:
    return Backoff(fixed_m(smoothing)) if isinstance(smoothing, Backoff) else smoothing


def imaginary_counts(
    smoothing: Smoothing, n_values: int, n_contexts: int, node: Variable | None = None
) -> Array:
    """What is added to one line of counts. Back-off adds one, at the start of its chain."""
    if callable(smoothing):
        raise BnlabError(
            "This model leaves rows out of its counts, so its smoothing must be one that adds "
            "imaginary rows: a number, MEstimate, BDeu or Backoff, and not a function."
        )
    if isinstance(smoothing, MEstimate):
        if (
            isinstance(node, DiscreteVariable)
            and smoothing.priors
            and node.name in smoothing.priors
        ):
            return smoothing.m * given_probabilities(node, smoothing.priors[node.name])
        return np.full(n_values, smoothing.m / max(n_values, 1))
    if isinstance(smoothing, BDeu):
        return np.full(n_values, smoothing.equivalent_sample_size / max(n_values * n_contexts, 1))
    return np.full(n_values, 1.0 if isinstance(smoothing, Backoff) else smoothing)


def imaginary_rows(smoothing: Smoothing, n_values: int, n_contexts: int) -> float:
    """How many rows smoothing adds to a line. A function is taken to add one."""
    if isinstance(smoothing, Backoff):
        return fixed_m(smoothing)
    if callable(smoothing):
        return 1.0
    return float(imaginary_counts(smoothing, n_values, n_contexts).sum())


def imaginary_log_likelihood(
    lines: Array, smoothing: Smoothing, n_contexts: int, node: Variable
) -> float:
    """Of the imaginary rows, under lines of probabilities. A function stands for no such rows."""
    if callable(smoothing):
        return 0.0
    imaginary = imaginary_counts(smoothing, lines.shape[-1], n_contexts, node)
    return float((safe_log(lines[..., imaginary > 0]) * imaginary[imaginary > 0]).sum())


def proportions(counts: Array, otherwise: Array | None = None) -> Array:
    """Each line over its sum. A line of zeros is uniform, or is taken from ``otherwise``."""
    totals = counts.sum(axis=-1, keepdims=True)
    if totals.all():
        return np.asarray(counts / totals)
    fallback = 1 / max(counts.shape[-1], 1) if otherwise is None else otherwise
    return np.where(totals > 0, counts / np.where(totals > 0, totals, 1), fallback)


def tilted(lines: Array, step: Array) -> tuple[Array, Callable[[Array], Array]]:
    """Lines with a step added to their logarithms, and the gradient there, given counts."""
    step = step.reshape(lines.shape)
    lines = proportions(lines * np.exp(step - step.max(axis=-1, keepdims=True, initial=0)))
    return lines, lambda counts: (counts - counts.sum(axis=-1, keepdims=True) * lines).ravel()


def given_probabilities(variable: DiscreteVariable, given: Mapping[State, float]) -> Array:
    """A distribution typed as {state: probability}, checked and in the order of the states."""
    probabilities = np.full(variable.n_states, np.nan)
    for state, probability in given.items():
        code = variable.find(state)
        if code is None:
            raise unknown(f"state of {variable.name!r}", state, variable.states)
        if not np.isnan(probabilities[code]):
            raise BnlabError(f"The state {state!r} of {variable.name!r} is given twice.")
        _check_amount(f"The probability of {state!r}", probability)
        probabilities[code] = probability
    if np.isnan(probabilities).any():
        lacking = [variable.states[code] for code in np.flatnonzero(np.isnan(probabilities))]
        raise BnlabError(f"The probabilities given for {variable.name!r} lack {listing(lacking)}.")
    if abs(probabilities.sum() - 1) > SUM_TOLERANCE:
        raise BnlabError(
            f"The probabilities given for {variable.name!r} sum to {probabilities.sum():g}, not 1."
        )
    return proportions(probabilities)


def _check_amount(what: str, amount: Any) -> None:
    if not isinstance(amount, Real) or not 0 <= float(amount) < math.inf:
        raise BnlabError(f"{what} must be a number, zero or more; got {amount!r}.")
