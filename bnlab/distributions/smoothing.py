"""Ways to turn counts into probabilities without trusting small counts too much."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from bnlab import registry
from bnlab.checks import as_number, check_amount
from bnlab.data.variables import DiscreteVariable, Variable
from bnlab.docstrings import documented
from bnlab.elimination.normalising import safe_log
from bnlab.errors import BnlabError, listing, unknown
from bnlab.kernels.backing_off import USUAL_M, learn_back_off
from bnlab.registry import register
from bnlab.statistics.counts import Counts
from bnlab.types import Array, State

SUM_TOLERANCE = 0.0101  # Typed probabilities such as .33, .33, .33 are meant to sum to one.

_FEW_CELLS = 1000


@documented
@register("m-estimate", "smoothing")
@dataclass(frozen=True)
class MEstimate:
    """Smoothing by (count + m × prior) / (total + m), after Cestnik (1990).

    Parameters
    ----------
    m : float
        The total pseudo-count of each row of a table.
    priors : mapping
        ``{node: {state: probability}}``. The states of other nodes are equally likely.

    Examples
    --------
    >>> smoothing = MEstimate(2, {"outlook": {"sunny": 0.5, "overcast": 0.3, "rainy": 0.2}})
    """

    m: float = 1.0
    priors: Mapping[str, Mapping[State, float]] | None = None

    def __post_init__(self) -> None:
        check_amount("MEstimate's m", self.m)
        by_node = {} if self.priors is None else self.priors
        if not isinstance(by_node, Mapping) or not all(
            isinstance(prior, Mapping | pd.Series) for prior in by_node.values()
        ):
            raise BnlabError("MEstimate's priors are given as {node: {state: probability}}.")


@documented
@register("bdeu", "smoothing")
@dataclass(frozen=True)
class BDeu:
    """Smoothing by pseudo-counts that are spread evenly over each whole table (Buntine 1991).

    Parameters
    ----------
    equivalent_sample_size : float
        Their total for each node.
    """

    equivalent_sample_size: float = 1.0

    def __post_init__(self) -> None:
        check_amount("BDeu's equivalent sample size", self.equivalent_sample_size)


@documented
@register("backoff", "smoothing")
@dataclass(frozen=True)
class Backoff:
    """Smoothing towards the estimate with one parent fewer.

    So rare configurations of the parents borrow from common ones. It starts from the node's add-one
    marginal and takes in its parents in order. Each step is (count + m × the last estimate) /
    (total + m). Only the configurations that were seen are stored, so a table can be of any depth.

    Parameters
    ----------
    m : float or "auto"
        The weight of the last estimate, in rows. With "auto", each step of each table learns its
        own by leave-one-out.

    Notes
    -----
    "auto" differs from a fixed m in three ways.

    - It weighs m = ¼, ½, ... 512 by how well each predicts left-out rows and by a wide prior around
      3, and takes their geometric mean. A parent that tells little gets a large m, and does little
      harm.
    - The step to the second parent backs off by a third to that parent alone. Backing off wholly to
      the class would be naive Bayes, which counts twice what two attributes share.
    - Each interval of a number lends its share of one row to each neighbour. A learned cut point
      lies just past the last row of some class, so the zero beyond it comes of the cutting, which
      leave-one-out cannot tell.

    The ensemble, and the leave-one-out choices of "skdb", "snb", "wanbia" and "jnb", use m = 3 in
    its place.
    """

    m: float | Literal["auto"] = USUAL_M

    def __post_init__(self) -> None:
        if self.m != "auto":
            check_amount("Backoff's m, unless it is 'auto',", self.m)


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
    check_amount("smoothing, unless it is a function, MEstimate, BDeu or Backoff,", smoothing)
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
            counts + pseudo_counts_of(smoothing, width, counts.size // max(width, 1), node)
        )
    cpt_rows = counts.reshape(-1, width)
    found = np.asarray(smoothing(cpt_rows.copy()), np.float64)
    if found.shape != cpt_rows.shape:
        raise BnlabError(
            f"The smoothing gave {node.name!r} the shape {found.shape} for counts of "
            f"{cpt_rows.shape}. It must give probabilities[parent configuration, state]."
        )
    found = np.where(np.isnan(found) & ~cpt_rows.any(axis=1, keepdims=True), 1 / width, found)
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


def pseudo_counts_of(
    smoothing: Smoothing, n_values: int, n_contexts: int, node: Variable | None = None
) -> Array:
    """What is added to one configuration's counts. Back-off adds one, at the start of its chain."""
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


def pseudo_total(smoothing: Smoothing, n_values: int, n_contexts: int) -> float:
    """The total pseudo-count of one parent configuration. A function is taken to add one."""
    if isinstance(smoothing, Backoff):
        return fixed_m(smoothing)
    if callable(smoothing):
        return 1.0
    return float(pseudo_counts_of(smoothing, n_values, n_contexts).sum())


def log_dirichlet_prior(
    cpt_rows: Array, smoothing: Smoothing, n_contexts: int, node: Variable
) -> float:
    """The log-likelihood of the pseudo-counts under a CPT. A smoothing function has none."""
    if callable(smoothing):
        return 0.0
    pseudo_counts = pseudo_counts_of(smoothing, cpt_rows.shape[-1], n_contexts, node)
    return float(
        (safe_log(cpt_rows[..., pseudo_counts > 0]) * pseudo_counts[pseudo_counts > 0]).sum()
    )


def proportions(counts: Array, otherwise: Array | None = None) -> Array:
    """Each row over its sum. A row of zeros is uniform, or is taken from ``otherwise``."""
    totals = counts.sum(axis=-1, keepdims=True)
    if totals.all():
        return np.asarray(counts / totals)
    fallback = 1 / max(counts.shape[-1], 1) if otherwise is None else otherwise
    return np.where(totals > 0, counts / np.where(totals > 0, totals, 1), fallback)


def tilted(cpt_rows: Array, step: Array) -> tuple[Array, Callable[[Array], Array]]:
    """CPT rows with a step added to their logarithms, and the gradient there, given counts."""
    step = step.reshape(cpt_rows.shape)
    cpt_rows = proportions(cpt_rows * np.exp(step - step.max(axis=-1, keepdims=True, initial=0)))
    return cpt_rows, lambda counts: (counts - counts.sum(axis=-1, keepdims=True) * cpt_rows).ravel()


def given_probabilities(variable: DiscreteVariable, given: Mapping[State, float]) -> Array:
    """A distribution typed as {state: probability}, checked and in the order of the states."""
    probabilities = np.full(variable.n_states, np.nan)
    for state, probability in given.items():
        code = variable.find(state)
        if code is None:
            raise unknown(f"state of {variable.name!r}", state, variable.states)
        if not np.isnan(probabilities[code]):
            raise BnlabError(f"The state {state!r} of {variable.name!r} is given twice.")
        check_amount(f"The probability of {state!r}", probability)
        probabilities[code] = probability
    if np.isnan(probabilities).any():
        lacking = [variable.states[code] for code in np.flatnonzero(np.isnan(probabilities))]
        raise BnlabError(f"The probabilities given for {variable.name!r} lack {listing(lacking)}.")
    if abs(probabilities.sum() - 1) > SUM_TOLERANCE:
        raise BnlabError(
            f"The probabilities given for {variable.name!r} sum to {probabilities.sum():g}, not 1."
        )
    return proportions(probabilities)


class ContextTree(NamedTuple):
    """Contexts in order of length, the empty one first. Each extends another by one parent."""

    starts: Array  # By length, and the end.
    shorter: Array  # By context: the one that it extends.
    states: Array  # By context: the state of its last parent.

    @classmethod
    def of(cls, keys: list[Array], n_states: list[int]) -> "ContextTree":
        """A key is place among the shorter contexts × the parent's ``n_states`` + its state."""
        starts = np.cumsum([0, 1, *map(len, keys)])
        parts = [np.divmod(level, size) for level, size in zip(keys, n_states, strict=False)]
        shorter = [start + place for start, (place, _) in zip(starts, parts, strict=False)]
        states = [state for _, state in parts]
        return cls(starts, np.concatenate([[0], *shorter]), np.concatenate([[0], *states]))


def back_off(counts: Array, tree: ContextTree, smoothing: Backoff, node: DiscreteVariable) -> Array:
    """Probabilities from ``counts[context, state]``."""
    counts = np.ascontiguousarray(counts, np.float64)
    if smoothing.m == "auto":
        return learn_back_off(counts, *tree, len(node.cuts or ()))
    estimates = proportions(counts + 1)
    for start, end in pairwise(tree.starts[1:]):
        base = estimates[tree.shorter[start:end]]
        estimates[start:end] = proportions(counts[start:end] + smoothing.m * base, base)
    return estimates


def backed_off_table(counts: Counts, smoothing: Backoff) -> Array:
    """The full table of a family: an axis for each parent, then one for the node."""
    shape = tuple(axis.n_states for axis in counts.axes)
    if counts.values.size <= _FEW_CELLS:  # One call of numpy in place of a dozen.
        cells, places = _cells_by_context(shape)
        by_context = np.bincount(places, counts.values.take(cells)).reshape(-1, shape[-1])
    else:
        by_context = np.concatenate([part.sum(axis=1) for part in _by_length(counts.values)])
    tree = _all_contexts(shape[:-1])
    cpt_rows = back_off(by_context, tree, smoothing, counts.axes[-1])
    return cpt_rows[tree.starts[-2] :].reshape(shape).copy()


def _by_length(values: Array) -> list[Array]:
    """For each length of context: ``[context, slots of the later parents, state]``.

    A row that lacks a later parent still counts towards the shorter contexts.
    """
    *slots, width = values.shape
    return [
        values[(slice(-1),) * length][..., :-1].reshape(-1, math.prod(slots[length:]), width - 1)
        for length in range(len(slots) + 1)
    ]


@lru_cache(maxsize=256)
def _cells_by_context(shape: tuple[int, ...]) -> tuple[Array, Array]:
    """Cells of a table of counts, and the place in ``[context, state]`` to which each adds."""
    slots = [size + 1 for size in shape]
    parts = _by_length(np.arange(math.prod(slots)).reshape(slots))
    terms = [part.transpose(0, 2, 1).reshape(-1, part.shape[1]) for part in parts]
    sizes = np.concatenate([np.full(len(term), term.shape[1]) for term in terms])
    return np.concatenate([term.ravel() for term in terms]), np.repeat(np.arange(len(sizes)), sizes)


@lru_cache(maxsize=64)
def _all_contexts(shape: tuple[int, ...]) -> ContextTree:
    return ContextTree.of([np.arange(count) for count in np.cumprod(shape, dtype=int)], list(shape))
