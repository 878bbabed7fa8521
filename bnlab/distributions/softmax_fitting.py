"""What a softmax node is fitted from. No short statistic is sufficient, so it takes the rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from bnlab.data.dataset import Dataset
from bnlab.data.variables import DiscreteVariable
from bnlab.distributions.base import places_in
from bnlab.elimination.normalising import softmax
from bnlab.errors import BnlabError
from bnlab.kernels.threads import one_blas_thread
from bnlab.statistics.families import Family
from bnlab.statistics.logistic import LEAST_PENALTY, Logistic, ridge
from bnlab.types import Array

MAX_COEFFICIENTS = 4000
MAX_DESIGN_CELLS = 500_000_000

_STAND_INS = 256  # pairs of rows for each state


def terms_of(family: Family) -> list[tuple[Any, ...]]:
    """What has a coefficient: the intercept (), each (number,), and each (parent, state)."""
    levels = [(axis.name, state) for axis in family.discrete_parents for state in axis.states]
    return [(), *((name,) for name in family.continuous_parents), *levels]


def same_terms(old: Family, new: Family) -> Array:
    """``[old term, new term]``: one where they are the same."""
    places, terms = {term: place for place, term in enumerate(terms_of(old))}, terms_of(new)
    return np.eye(len(places) + 1)[:-1, [places.get(term, -1) for term in terms]]


@dataclass(frozen=True, eq=False)
class PastRows:
    """What is left of rows that were fitted: the moments of their terms, by the node's state.

    Gaussian rows with those moments stand in for them, even once other states arrive. A linear
    term makes up the difference, so that the likelihood has the true ``gradient`` at the old fit.
    """

    family: Family
    counts: Array  # [state]
    means: Array  # [state, term]
    scatters: Array  # [state, term, term]
    coefficients: Array  # [state, term]
    gradient: Array  # [state, term], with the terms measured from their overall means

    def reordered(self, family: Family) -> PastRows:
        states = places_in(self.family.discrete[-1], family.discrete[-1])
        terms = same_terms(self.family, family)
        flat = (array[states] @ terms for array in (self.means, self.coefficients, self.gradient))
        scatters = terms.T @ self.scatters[states] @ terms
        return PastRows(family, self.counts[states], next(flat), scatters, *flat)

    def stand_ins(self, family: Family) -> tuple[Array, Array, Array, Array]:
        """A design, its states, its weights and its gradient's shortfall, in a family's terms."""
        n_terms, seen = self.means.shape[1], np.flatnonzero(self.counts)
        size = max(_STAND_INS, n_terms)
        noise = np.linalg.qr(np.random.default_rng(0).normal(size=(size, n_terms))).Q.T
        parts = [np.zeros((n_terms, 0))]
        for state in seen:
            scale = np.sqrt(np.diag(self.scatters[state]))
            unit = np.where(scale > 0, scale, 1)
            values, vectors = np.linalg.eigh(self.scatters[state] / np.outer(unit, unit))
            spread = scale[:, None] * vectors * np.sqrt(values.clip(0) * size / self.counts[state])
            parts.append(self.means[state, :, None] + spread @ np.hstack([noise, -noise]))
        design, states = np.hstack(parts), seen.repeat(2 * size)
        weights = self.counts[states] / (2 * size)
        fitted = softmax((self.coefficients @ design).T).T
        residuals = (np.equal.outer(range(len(self.counts)), states) - fitted) * weights
        centre = self.counts @ self.means / (self.counts.sum() or 1)
        short = self.gradient + np.outer(self.gradient[:, 0], centre * (np.arange(n_terms) > 0))
        short -= residuals @ design.T
        own, terms = family.discrete[-1], same_terms(self.family, family)
        places = np.array(places_in(own, self.family.discrete[-1]))
        return (
            terms.T @ design,
            places[states],
            weights,
            np.eye(own.n_states)[:, places] @ short @ terms,
        )


@dataclass(frozen=True, eq=False)
class SoftmaxRows:
    """Rows that observe a whole family, and what is left of earlier ones."""

    parts: tuple[Dataset, ...] = ()
    past: tuple[PastRows, ...] = ()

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
    n_states, numeric = family.discrete[-1].n_states, slice(1, 1 + len(family.continuous_parents))
    design, states, weights = _design(family, rows.parts)
    short = np.zeros((n_states, len(design)))
    with one_blas_thread():
        for old in rows.past:
            more, of_more, shares, own = old.stand_ins(family)
            weights = np.append(np.ones(len(states)) if weights is None else weights, shares)
            design, states, short = (
                np.hstack([design, more]),
                np.append(states, of_more),
                short + own,
            )
        counts, means, scatters = _moments(design, states, weights, n_states)
        total = counts.sum() or 1
        centre = counts @ means / total
        spread = np.einsum("kii->i", scatters) + counts @ (means - centre) ** 2
        mean, scale = centre[numeric], np.sqrt(spread[numeric] / total)
        scale = np.where(scale > 1e-14 * np.abs(mean), scale, np.maximum(np.abs(mean), 1))
        design[numeric] -= mean[:, None]
        design[numeric] /= scale[:, None]
        standardising = np.eye(len(design))
        standardising[numeric, 0] = -mean / scale
        standardising[numeric, numeric] = np.diag(1 / scale)

        strengths = np.full(len(design), penalty)
        strengths[0] *= not counts.all()
        prior = ridge(np.maximum(strengths, LEAST_PENALTY * total), n_states)
        prior = prior._replace(pull=(short[1:] @ standardising.T).ravel())
        if start is not None:
            start = np.linalg.solve(standardising.T, (start[1:] - start[0]).T).T
        found = Logistic(design, states, n_states, weights).fit(prior, start).coefficients
        coefficients = shown(family, np.vstack([np.zeros(len(design)), found @ standardising]))

        # At the maximum, the likelihood's gradient just balances that of the penalty.
        gradient = (prior.precision @ found.ravel()).reshape(found.shape)
        gradient = np.vstack([-gradient.sum(axis=0), gradient])
        gradient[:, numeric] *= scale
        gradient[:, numeric.stop :] -= np.outer(gradient[:, 0], centre[numeric.stop :])
    return coefficients, SoftmaxRows(
        past=(PastRows(family, counts, means, scatters, coefficients, gradient),)
    )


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


def _moments(
    design: Array, states: Array, weights: Array | None, n_states: int
) -> tuple[Array, Array, Array]:
    """By state: the weight of its rows, and the mean and the scatter of their terms."""
    counts = np.bincount(states, weights, n_states).astype(float)
    means, scatters = (
        np.zeros((n_states, len(design))),
        np.zeros((n_states, len(design), len(design))),
    )
    for state in np.flatnonzero(counts):
        rows = np.flatnonzero(states == state)
        own, shares = design.take(rows, axis=1), None if weights is None else weights[rows]
        means[state] = np.average(own, 1, shares)
        own -= means[state, :, None]
        own = own if shares is None else own * np.sqrt(shares)
        scatters[state] = own @ own.T
    return counts, means, scatters
