"""Multinomial logistic regression by Newton's method, on arrays alone.

Coefficients are ``[state, term]``, for each state but the first, whose score is zero.
"""

from typing import NamedTuple

import numpy as np

from bnlab.kernels.threads import blocks
from bnlab.types import Array

LEAST_PENALTY = 1e-10  # For each row. It keeps the fit finite where the states can be told apart.

_BLOCK_CELLS = 2**17
_MOST_STEPS = 200
_ROWS_A_COEFFICIENT, _SAMPLED = 200, 8  # With more rows than that, one in eight gives the start.


class Quadratic(NamedTuple):
    """A penalty on the flat coefficients c: ½ c · precision · c − pull · c."""

    precision: Array
    pull: Array

    def __call__(self, coefficients: Array) -> float:
        flat = coefficients.ravel()
        return float(flat @ (self.precision @ flat / 2 - self.pull))

    def plus(self, other: "Quadratic") -> "Quadratic":
        return Quadratic(self.precision + other.precision, self.pull + other.pull)


class Fit(NamedTuple):
    coefficients: Array
    log_likelihood: float
    probabilities: Array  # [state, row], but for the first state
    information: Array  # minus the Hessian of the log likelihood


class Logistic:
    """Rows of ``design[term, row]``, each with its state and perhaps a weight."""

    def __init__(self, design: Array, states: Array, n_states: int, weights: Array | None) -> None:
        self.design, self.states, self.n_states, self.weights = design, states, n_states, weights
        self.shape = (n_states - 1, len(design))
        self._shown = self._weighted(1.0 * (states == np.arange(1, n_states)[:, None]))
        self._totals = self._shown @ design.T

    def fit(self, penalty: Quadratic, start: Array | None = None, nats: float = 1e-10) -> Fit:
        """Stop once a further step would gain less than ``nats``, and take that step on trust."""
        if self.n_states == 1:
            return Fit(np.zeros(self.shape), 0.0, self._shown, np.zeros((0, 0)))
        coefficients = self._start(penalty) if start is None else start
        log_likelihood, probabilities = self._at(coefficients)
        gain, is_stale = np.inf, True
        for _ in range(_MOST_STEPS):
            if is_stale:
                information = self._information(probabilities)
            gradient = (self._totals - self._weighted(probabilities) @ self.design.T).ravel()
            slope = gradient - penalty.precision @ coefficients.ravel() + penalty.pull
            step = np.linalg.solve(information + penalty.precision, slope)
            last, gain = gain, slope @ step / 2
            # Near the maximum the information hardly changes, and it is most of a step's cost.
            is_stale = gain > min(last / 20, len(step))
            if gain < nats:
                log_likelihood += step @ (gradient - information @ step / 2)
                coefficients = coefficients + step.reshape(self.shape)
                break
            before = log_likelihood - penalty(coefficients)
            for share in 0.5 ** np.arange(60):
                moved = coefficients + share * step.reshape(self.shape)
                log_likelihood, probabilities = self._at(moved)
                if log_likelihood - penalty(moved) > before + share * gain / 4 - 1e-13 * abs(
                    before
                ):
                    break
            coefficients = moved
        return Fit(coefficients, float(log_likelihood), probabilities, information)

    def gains(self, fit: Fit, penalty: Quadratic, candidates: list[Array]) -> Array:
        """About what each of some sets of further terms would add to the fit: Rao's score test."""
        if self.n_states == 1:
            return np.zeros(len(candidates))
        inverse = np.linalg.inv(fit.information + penalty.precision)
        residuals, gains = self._shown - self._weighted(fit.probabilities), []
        for terms in candidates:
            shared = self._information(fit.probabilities, terms, self.design)
            own = self._information(fit.probabilities, terms, terms)
            own += np.eye(len(own)) * (1e-9 * own.trace() + 1e-100) - shared @ inverse @ shared.T
            gradient = (residuals @ terms.T).ravel()
            gains.append(gradient @ np.linalg.solve(own, gradient) / 2)
        return np.array(gains)

    def _start(self, penalty: Quadratic) -> Array:
        if len(self.states) < _SAMPLED * max(_ROWS_A_COEFFICIENT, 5 * self._totals.size):
            start = np.zeros(self.shape)
            counts = np.bincount(self.states, self.weights, self.n_states) + 0.5
            start[:, 0] = np.log(counts[1:] / counts[0])
            return start
        # A prime step, so that rows which come in a regular order still give a fair sample.
        rows = np.arange(len(self.states) // _SAMPLED) * 104_729 % len(self.states)
        weights = None if self.weights is None else self.weights[rows]
        sample = Logistic(self.design[:, rows], self.states[rows], self.n_states, weights)
        mild = Quadratic(np.eye(self._totals.size) * 0.1, 0 * penalty.pull)
        return sample.fit(penalty.plus(mild), nats=1.0).coefficients

    def _at(self, coefficients: Array) -> tuple[float, Array]:
        scores = coefficients @ self.design
        peak = scores.max(axis=0, initial=0)
        probabilities = np.exp(np.subtract(scores, peak, scores), scores)
        total = probabilities.sum(axis=0) + np.exp(-peak)
        probabilities /= total
        log_totals = self._weighted(np.log(total) + peak).sum()
        return float((coefficients * self._totals).sum() - log_totals), probabilities

    def _information(
        self, probabilities: Array, left: Array | None = None, right: Array | None = None
    ) -> Array:
        """Between two sets of terms, which by default are both the design's."""
        left, right = (self.design if terms is None else terms for terms in (left, right))
        n_free, is_square = len(probabilities), left is right
        total = np.zeros((n_free, len(left), n_free, len(right)))
        for rows in blocks(len(self.states), max(_BLOCK_CELLS // max(n_free * len(right), 1), 256)):
            own = probabilities[:, rows]
            roots = np.ones(1) if self.weights is None else np.sqrt(self.weights[rows])
            roots = roots * np.sqrt(own[0] * (1 - own[0])) if n_free == 1 else roots
            # A product of a matrix with itself takes half of the time.
            one = left[:, rows] * roots
            other = one if is_square else right[:, rows] * roots
            if n_free == 1:
                total[0, :, 0] += one @ other.T
                continue
            spread = (own[:, None] * one).reshape(-1, own.shape[1])
            across = spread if is_square else (own[:, None] * other).reshape(-1, own.shape[1])
            total -= (spread @ across.T).reshape(total.shape)
            np.einsum("kakb->kab", total)[:] += (spread @ other.T).reshape(n_free, len(left), -1)
        return total.reshape(n_free * len(left), n_free * len(right))

    def _weighted(self, by_row: Array) -> Array:
        return by_row if self.weights is None else by_row * self.weights


def ridge(strengths: Array, n_states: int) -> Quadratic:
    """Half of each term's squared coefficients times its strength, with no state singled out.

    Two states have one coefficient a term, and more have one each, as in scikit-learn.
    """
    between = np.eye(n_states - 1) - (n_states > 2) / n_states
    return Quadratic(np.kron(between, np.diag(strengths)), np.zeros(len(between) * len(strengths)))
