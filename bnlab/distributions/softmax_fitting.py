"""What a softmax node is fitted from. No short statistic is sufficient, so it takes the rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from bnlab.data.dataset import Dataset
from bnlab.data.variables import DiscreteVariable
from bnlab.distributions.base import places_in
from bnlab.errors import BnlabError
from bnlab.kernels.threads import one_blas_thread
from bnlab.statistics.families import Family
from bnlab.statistics.logistic import LEAST_PENALTY, Logistic, Quadratic, ridge
from bnlab.types import Array

MAX_COEFFICIENTS = 4000
MAX_DESIGN_CELLS = 500_000_000


def terms_of(family: Family) -> list[tuple[Any, ...]]:
    """What has a coefficient: the intercept (), each (number,), and each (parent, state)."""
    levels = [(axis.name, state) for axis in family.discrete_parents for state in axis.states]
    return [(), *((name,) for name in family.continuous_parents), *levels]


def same_terms(old: Family, new: Family) -> Array:
    """``[old term, new term]``: one where they are the same."""
    places, terms = {term: place for place, term in enumerate(terms_of(old))}, terms_of(new)
    return np.eye(len(places) + 1)[:-1, [places.get(term, -1) for term in terms]]


@dataclass(frozen=True, eq=False)
class Curvature:
    """The log likelihood of rows that are no longer at hand, as a quadratic round their fit."""

    family: Family
    counts: Array  # of each state
    mean: Array  # of each numeric parent, which the quadratic's terms are measured from
    scatter: Array
    quadratic: Quadratic

    @property
    def weight(self) -> float:
        return float(self.counts.sum())

    def in_terms_of(self, family: Family, centre: Array, scale: Array) -> Quadratic:
        """For a family that may have more states, with its numbers in other units."""
        terms, numeric = same_terms(self.family, family), slice(1, 1 + len(centre))
        terms[0, numeric] = (self.mean - centre) / scale
        terms[numeric, numeric] /= scale
        own, old = family.discrete[-1], self.family.discrete[-1]
        states = np.eye(own.n_states)[places_in(own, old)]
        change = np.kron((states[1:] - states[0])[:, 1:], terms)
        precision, pull = self.quadratic
        return Quadratic(change.T @ precision @ change, pull @ change)


@dataclass(frozen=True, eq=False)
class SoftmaxRows:
    """Rows that observe a whole family, and what is left of earlier ones."""

    parts: tuple[Dataset, ...] = ()
    past: tuple[Curvature, ...] = ()

    @classmethod
    def of(cls, data: Dataset, family: Family) -> SoftmaxRows:
        own = data.without(data.variables.keys() - family.names)
        lacking = np.any([own.is_missing(name) for name in family.names], axis=0)
        return cls((own.take(~lacking) if lacking.any() else own,))

    def with_weight(self, total: float) -> SoftmaxRows:
        """The same rows, counting as so many in all."""
        factor = total / sum(part.total_weight for part in self.parts)
        return SoftmaxRows(tuple(part.weighted(part.row_weights * factor) for part in self.parts))

    def __add__(self, other: SoftmaxRows) -> SoftmaxRows:
        return SoftmaxRows(self.parts + other.parts, self.past + other.past)


def fit_softmax(
    family: Family, rows: SoftmaxRows, penalty: float, start: Array | None = None
) -> tuple[Array, SoftmaxRows]:
    """The coefficients ``[state, term]``, and a statistic that stands for the rows without them.

    The penalty is on numbers in standard units, so that it does not depend on how they are
    measured. It spares the intercepts, unless some state has no row.
    """
    node, n_inputs = family.discrete[-1], len(family.continuous_parents)
    design, states, weights = _design(family, rows.parts)
    numbers, numeric = design[1 : 1 + n_inputs], slice(1, 1 + n_inputs)
    counts = np.bincount(states, weights, node.n_states).astype(float)
    for old in rows.past:
        counts[places_in(node, old.family.discrete[-1])] += old.counts
    with one_blas_thread():
        total, mean, scatter = _pooled(numbers, weights, rows.past)
        scale = np.sqrt(scatter / (total or 1))
        scale = np.where(scale > 1e-14 * np.abs(mean), scale, np.maximum(np.abs(mean), 1))
        numbers -= mean[:, None]
        numbers /= scale[:, None]

        strengths = np.full(len(design), penalty)
        strengths[0] *= not counts.all()
        known = ridge(0 * strengths, node.n_states)
        for old in rows.past:
            known = known.plus(old.in_terms_of(family, mean, scale))
        prior = ridge(np.maximum(strengths, LEAST_PENALTY * (total or 1)), node.n_states)
        to_own_units = np.eye(len(design))
        to_own_units[numeric, 0], to_own_units[numeric, numeric] = -mean / scale, np.diag(1 / scale)
        if start is not None:
            start = np.linalg.solve(to_own_units.T, (start[1:] - start[0]).T).T
        fit = Logistic(design, states, node.n_states, weights).fit(known.plus(prior), start)

        # At the maximum, the pull of the rows just balances that of the penalty.
        precision, flat = known.precision + fit.information, fit.coefficients.ravel()
        units = np.tile(np.r_[1, scale, np.ones(len(design) - 1 - n_inputs)], node.n_states - 1)
        pull = (precision + prior.precision) @ flat
        left = Quadratic(precision * np.outer(units, units), pull * units)
        coefficients = np.vstack([np.zeros(len(design)), fit.coefficients @ to_own_units])
    summary = Curvature(family, counts, mean, scatter, left)
    return shown(family, coefficients), SoftmaxRows(past=(summary,))


def shown(family: Family, coefficients: Array) -> Array:
    """Only differences matter. Of two states the first is zero, and more sum to zero.

    The effects of a discrete parent's states sum to zero too.
    """
    base = coefficients[0] if len(coefficients) == 2 else coefficients.mean(axis=0)
    coefficients, first = coefficients - base, 1 + len(family.continuous_parents)
    for axis in family.discrete_parents:
        effects = coefficients[:, first : (first := first + axis.n_states)]
        coefficients[:, 0] += effects.mean(axis=1)
        effects -= effects.mean(axis=1, keepdims=True)
    return np.asarray(coefficients)


def _design(family: Family, parts: tuple[Dataset, ...]) -> tuple[Array, Array, Array | None]:
    """``[term, row]``, and each row's state and weight."""
    n_terms, n_rows = len(terms_of(family)), sum(part.n_rows for part in parts)
    if n_terms * n_rows > MAX_DESIGN_CELLS:
        raise BnlabError(
            f"The softmax node {family.node.name!r} has {n_terms:,} terms and {n_rows:,} rows; the "
            f"limit on their product is {MAX_DESIGN_CELLS:,}. Use fewer parents or rows."
        )

    def codes(axis: DiscreteVariable) -> Array:
        moved = [np.zeros(0, int)]
        for part in parts:
            own = part.discrete[part.column[axis.name]]
            moved.append(np.take(places_in(axis, own), part.states(axis.name)))
        return np.concatenate(moved)

    design, first = np.zeros((n_terms, n_rows)), 1
    design[0] = 1
    for name in family.continuous_parents:
        np.concatenate([np.zeros(0), *(part.numbers[name] for part in parts)], out=design[first])
        first += 1
    for axis in family.discrete_parents:
        design[first + codes(axis), np.arange(n_rows)] = 1
        first += axis.n_states
    is_weighted = any(part.weights is not None for part in parts)
    weights = np.concatenate([part.row_weights for part in parts]) if is_weighted else None
    return design, codes(family.discrete[-1]), weights


def _pooled(
    numbers: Array, weights: Array | None, past: tuple[Curvature, ...]
) -> tuple[float, Array, Array]:
    """The weight, means and scatters of the rows together with earlier ones."""
    weights = np.ones(numbers.shape[1]) if weights is None else weights
    total = float(weights.sum()) + sum(old.weight for old in past)
    mean = (numbers @ weights + sum(old.weight * old.mean for old in past)) / (total or 1)
    scatter = np.array(
        [(row - centre) ** 2 @ weights for row, centre in zip(numbers, mean, strict=True)]
    )
    return (
        total,
        mean,
        scatter + sum(old.scatter + old.weight * (old.mean - mean) ** 2 for old in past),
    )
