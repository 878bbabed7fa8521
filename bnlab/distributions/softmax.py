"""A discrete node that numbers act on: multinomial logistic regression on its parents."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bnlab.checks import as_number
from bnlab.data.columns import MAX_MAGNITUDE
from bnlab.data.dataset import Dataset, code_type
from bnlab.data.variables import DiscreteVariable, Variable
from bnlab.distributions.base import (
    Columns,
    Distribution,
    check_table_size,
    context_states,
    places_in,
)
from bnlab.distributions.categorical import Categorical, Discrete
from bnlab.distributions.labelled import state_code, typed_array
from bnlab.distributions.smoothing import Smoothing, pseudo_total
from bnlab.distributions.softmax_fitting import (
    MAX_COEFFICIENTS,
    PastRows,
    SoftmaxRows,
    fit_softmax,
    same_terms,
    shown,
    terms_of,
)
from bnlab.distributions.stored import Stored, flat_list
from bnlab.distributions.tables import DenseTable
from bnlab.docstrings import documented
from bnlab.elimination.normalising import log_sum
from bnlab.errors import BnlabError, listing, unknown
from bnlab.kernels.compiler import read_only
from bnlab.registry import register
from bnlab.statistics.counts import Axes
from bnlab.statistics.families import Family
from bnlab.types import Array, Record, State

INTERCEPT = "intercept"

_SAVED = ("counts", "means", "scatters", "coefficients", "gradient")
_NEVER = -50.0  # The score, beside another state's, of one that had probability zero.


@register("softmax")
class SoftmaxNode(Discrete):
    """Each state has a score, and a probability in proportion to the score's exponential.

    A score is the sum of ``coefficients[state, term]``: an intercept, a slope times each numeric
    parent, and an effect of each discrete parent's state. So it has no table, and inference takes
    a flat one times a likelihood, which `TiltedGroup` supplies.
    """

    takes_numeric_parents = True
    saved_arrays = ("coefficients",)

    def __init__(
        self, family: Family, coefficients: Array, statistic: SoftmaxRows | None = None
    ) -> None:
        super().__init__(family, statistic)
        self.coefficients = read_only(np.ascontiguousarray(coefficients + 0.0))
        ends = np.cumsum([1, len(self.inputs), *(axis.n_states for axis in self.axes)])
        self.intercept, self.slopes, *self.effects = np.split(self.coefficients, ends[:-1], axis=1)

    @classmethod
    def flat(cls, family: Family) -> SoftmaxNode:
        """With equally probable states, whatever its parents."""
        cls.check(family, 0)
        return cls(family, np.zeros((family.discrete[-1].n_states, len(terms_of(family)))))

    @classmethod
    def nearest(cls, node: Distribution, joint: Array) -> SoftmaxNode:
        """To a discrete node whose parents have the distribution ``joint``."""
        family, table = replace(node.family, form="softmax"), node.dense()
        cls.check(family, 0)
        if len(node.axes) < 2:  # Then any table is a softmax.
            logs = np.log(np.maximum(table, math.exp(_NEVER))).T
            return cls(
                family,
                shown(family, np.column_stack([0 * logs[:, 0], logs] if node.axes else [logs])),
            )
        codes = np.indices(table.shape).reshape(table.ndim, -1).astype(code_type(family.discrete))
        rows = Dataset(family.discrete, codes, weights=(joint[..., None] * table).ravel())
        return cls(family, fit_softmax(family, SoftmaxRows((rows,)), 0)[0])

    @classmethod
    def check(cls, family: Family, smoothing: Smoothing) -> None:
        if (size := (family.discrete[-1].n_states - 1) * len(terms_of(family))) > MAX_COEFFICIENTS:
            raise BnlabError(
                f"The softmax node {family.node.name!r} would have {size:,} coefficients; the "
                f"limit is {MAX_COEFFICIENTS:,}. Give it fewer parents, or fewer states."
            )

    @classmethod
    def take_statistics(cls, data: Dataset, families: Sequence[Family]) -> list[SoftmaxRows]:
        return [SoftmaxRows.of(data, family) for family in families]

    @classmethod
    def widened(cls, statistic: SoftmaxRows, family: Family) -> SoftmaxRows:
        return statistic  # Its parts know their own states.

    @classmethod
    def estimate(
        cls, family: Family, rows: SoftmaxRows, smoothing: Smoothing, start: Array | None = None
    ) -> SoftmaxNode:
        """The penalty's strength is the pseudo-count that a table would get in each cell."""
        n_states = family.discrete[-1].n_states
        total = pseudo_total(smoothing, n_states, 1)
        node = cls(family, *fit_softmax(family, rows, total / n_states, start))
        node.pseudo_total = total
        return node

    def maximised(self, expected: SoftmaxRows, smoothing: Smoothing) -> SoftmaxNode:
        start = None if self.statistic is None else self.coefficients
        return self.estimate(self.family, expected, smoothing, start)

    def remembering(self, statistic: Any) -> SoftmaxNode:
        """Rows are never kept: only `PastRows`."""
        if statistic is not None and statistic.parts:
            penalty = self.pseudo_total / self.node.n_states
            statistic = fit_softmax(self.family, statistic, penalty)[1]
        return super().remembering(statistic)

    @cached_property
    def tables(self) -> Sequence[Categorical]:
        flat = np.full(self.node.n_states, 1 / self.node.n_states)
        return (DenseTable(Family(self.node, (), "table"), flat),)

    def scores(self, columns: Columns, size: int) -> Array:
        """``[state, row]``, given each row's parents."""
        numbers = np.empty((len(self.inputs), size))
        for row, name in zip(numbers, self.inputs, strict=True):
            row[:] = columns[name]
        scores = np.einsum("si,ir->sr", self.slopes, numbers) + self.intercept
        for effects, axis in zip(self.effects, self.axes, strict=True):
            scores += effects[:, np.broadcast_to(columns[axis.name], size)]
        return np.asarray(scores)

    def log_probabilities(self, columns: Columns, size: int) -> Array:
        """``[state, row]``, given each row's parents."""
        scores = self.scores(columns, size)
        scores -= scores.max(axis=0)
        return np.asarray(scores - log_sum(scores, 0))

    def dense(self) -> Array:
        if self.inputs:
            raise BnlabError(
                f"{self.name!r} depends on the number {self.inputs[0]!r}, so it has no table of "
                "probabilities. Cut that into bins (numeric='quantile') to give it one."
            )
        check_table_size(self.family, self.node.n_states)
        states = context_states(self.axes, np.arange(self.n_contexts))
        table = np.exp(self.log_probabilities(states, self.n_contexts)).T
        return table.reshape([axis.n_states for axis in self.family.discrete])

    def sample(self, columns: Columns, size: int, rng: np.random.Generator) -> Array:
        at_most = np.exp(self.log_probabilities(columns, size)).cumsum(axis=0)
        below = at_most[:-1] <= rng.random(size) * at_most[-1]
        return np.asarray(below.sum(axis=0), code_type([self.node]))

    def log_likelihood(self, case: Dataset, columns: Columns, size: int) -> Array:
        return np.asarray(self.log_probabilities(columns, size)[case.states(self.name)[0]])

    def with_parents(
        self, parents: Sequence[Variable], joint: Callable[[Axes], Array]
    ) -> SoftmaxNode:
        """A new parent has no effect, and a parent's new state has the mean effect of the rest."""
        family = replace(self.family, parents=tuple(parents))
        self.check(family, 0)
        coefficients = self.coefficients @ (same := same_terms(self.family, family))
        old = dict(
            zip(
                (axis.name for axis in self.axes),
                zip(self.axes, self.effects, strict=True),
                strict=True,
            )
        )
        for place, term in enumerate(terms_of(family)):
            if len(term) == 2 and term[0] in old and not same[:, place].any():
                axis, effects = old[term[0]]
                coefficients[:, place] = effects @ joint((axis,))
        return SoftmaxNode(family, coefficients)

    def with_states(self, node: DiscreteVariable) -> SoftmaxNode:
        family, places = replace(self.family, node=node), np.array(places_in(self.node, node))
        self.check(family, 0)
        coefficients = self.coefficients[np.where(places < 0, places.max(), places)]
        coefficients[places < 0, 0] += _NEVER
        return SoftmaxNode(family, coefficients)

    def reordered(self, family: Family) -> SoftmaxNode:
        by_state = self.coefficients[places_in(self.node, family.discrete[-1])]
        node = SoftmaxNode(family, by_state @ same_terms(self.family, family))
        past = tuple(old.reordered(family) for old in self.statistic.past) if self.statistic else ()
        return node.with_history_of(self, SoftmaxRows(past=past) if past else None)

    def with_parameters(self, values: Any) -> SoftmaxNode | None:
        if not isinstance(values, pd.DataFrame) or INTERCEPT not in values.index:
            return None
        terms, what = DiscreteVariable("term", self._labels), f"The softmax {self.name!r}"
        array = typed_array(values, (terms, self.node), what)
        if not (np.abs(array) <= MAX_MAGNITUDE).all():
            raise BnlabError(f"{what} takes numbers within ±{MAX_MAGNITUDE:g}.")
        return SoftmaxNode(self.family, array.T)

    @property
    def n_parameters(self) -> int:
        """The intercept stands for one state of each discrete parent."""
        return (self.node.n_states - 1) * (len(terms_of(self.family)) - len(self.axes))

    def to_frame(self) -> pd.DataFrame:
        terms = pd.Index(self._labels, name="term")
        return pd.DataFrame(self.coefficients.T, terms, self.node.labels, copy=True)

    def written(self) -> Softmax:
        """The node as it would be written by hand."""
        scores: dict[State, dict[str, Any]] = {state: {} for state in self.node.states}
        for own, coefficients in zip(scores.values(), self.coefficients.tolist(), strict=True):
            for term, value in zip(terms_of(self.family), coefficients, strict=True):
                if value and len(term) == 2:
                    own.setdefault(term[0], {})[term[1]] = value
                elif value:
                    own[term[0] if term else INTERCEPT] = value
        return Softmax(scores)

    def record(self) -> Record:
        record: Record = {"coefficients": flat_list(self.coefficients)}
        for past in self.statistic.past if self.statistic else ():
            record["statistic"] = {key: flat_list(getattr(past, key)) for key in _SAVED}
        return record

    @classmethod
    def read(cls, family: Family, stored: Stored) -> SoftmaxNode:
        n_states, n_terms = cls.flat(family).coefficients.shape
        coefficients, statistic = stored.array("coefficients", n_states, n_terms), None
        if counted := stored.part("statistic"):
            past = PastRows(
                family,
                counted.array("counts", n_states, least=0),
                counted.array("means", n_states, n_terms),
                counted.array("scatters", n_states, n_terms, n_terms),
                counted.array("coefficients", n_states, n_terms),
                counted.array("gradient", n_states, n_terms),
            )
            statistic = SoftmaxRows(past=(past,))
        return cls(family, coefficients, statistic)

    @property
    def _labels(self) -> tuple[str, ...]:
        spelling = (INTERCEPT, "× {}", "{} = {}")
        return tuple(spelling[len(term)].format(*term) for term in terms_of(self.family))


@documented
@dataclass(frozen=True)
class Softmax:
    """In place of a table, for a discrete child of numbers: logistic regression on its parents.

    Each state has a score, and its probability is in proportion to the score's exponential.

    Parameters
    ----------
    scores : mapping
        ``{state: {"intercept": number, numeric parent: slope, discrete parent: {its state:
        number}}}``. A score is the sum of these, and whatever is left out is zero.

    Examples
    --------
    >>> buys = Softmax({"yes": {"intercept": 6, "cost": -1, "member": {"gold": 0.5}}, "no": {}})
    """

    scores: Mapping[State, Mapping[str, Any]]

    def _build(self, node: DiscreteVariable, parents: Sequence[Variable]) -> SoftmaxNode:
        family, what = Family(node, tuple(parents), "softmax"), f"The softmax {node.name!r}"
        coefficients = SoftmaxNode.flat(family).coefficients.copy()
        places = {term: place for place, term in enumerate(terms_of(family))}
        known = {parent.name: parent for parent in parents}
        if INTERCEPT in known:
            raise BnlabError(f"{what} cannot tell its parent {INTERCEPT!r} from its intercept.")
        for state, terms in _items(self.scores, "{state: {term: coefficient}}", what):
            own = coefficients[state_code(node, state, what)]
            for name, given in _items(terms, f"a mapping of terms for {state!r}", what):
                if name != INTERCEPT and str(name) not in known:
                    raise unknown(f"parent of {node.name!r}", name, [INTERCEPT, *known])
                if not isinstance(parent := known.get(str(name)), DiscreteVariable):
                    own[places[(parent.name,) if parent else ()]] = _number(given, what)
                    continue
                form = f"a number by state of {parent.name!r}, which has {listing(parent.states)}"
                for level, effect in _items(given, form, what):
                    term = parent.name, parent.states[state_code(parent, level, what)]
                    own[places[term]] = _number(effect, what)
        return SoftmaxNode(family, coefficients)


def _items(given: Any, form: str, what: str) -> Any:
    if not hasattr(given, "items"):
        raise BnlabError(f"{what} takes {form}; got {given!r}.")
    return given.items()


def _number(given: Any, what: str) -> float:
    if (number := as_number(given)) is None or abs(number) > MAX_MAGNITUDE:
        raise BnlabError(f"{what} takes numbers within ±{MAX_MAGNITUDE:g}; got {given!r}.")
    return number
