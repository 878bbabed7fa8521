"""Integrals of a standard Gaussian times some softmax probabilities, many at a time.

The integrand is log-concave, and falls from its mode at least as fast as the Gaussian. So a ball of
fixed radius round the mode holds its mass. It is analytic too, so the error of an even grid falls
exponentially as the step shrinks beside the steepest slope (Trefethen and Weideman 2014).
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bnlab.elimination.normalising import log_sum, safe_log
from bnlab.kernels.codes import distinct_rows
from bnlab.kernels.threads import blocks
from bnlab.types import Array

MOST_POINTS = 4_000_000

_FLAT = 1e-4  # Along a direction with no steeper slope, the Gaussian is as good as untouched.
_BATCH_CELLS = 2**19
_PANEL, _PANEL_WEIGHTS = np.polynomial.legendre.leggauss(12)
_STEPS_A_PANEL = 3
_LOG_TAU = math.log(math.tau)


class Integrals(NamedTuple):
    """By entry: the logarithm of the integral, and the moments of z under the integrand."""

    log_mass: Array
    mean: Array
    covariance: Array


@dataclass(frozen=True, eq=False)
class Tilts:
    """For each entry: the density of z times, for each softmax, 1 / Σ exp(offsets + loadings z).

    ``offsets[entry, score]`` are measured from the score of the state in question, and ``ends``
    marks off each softmax's scores. ``bounds[2, entry]`` confine the first coordinate of z.
    """

    offsets: Array
    loadings: Array
    ends: tuple[int, ...]
    bounds: Array | None = None

    def take(self, entries: Array | slice) -> Tilts:
        bounds = None if self.bounds is None else self.bounds[:, entries]
        return Tilts(self.offsets[entries], self.loadings[entries], self.ends, bounds)

    def principal(self) -> tuple[Tilts, Array]:
        """The same, turned so that the fewest coordinates matter; and the turn, as z = turn z'."""
        (n, _, size), first = self.loadings.shape, int(self.bounds is not None)
        turn, free = np.tile(np.eye(size), (n, 1, 1)), self.loadings[..., first:]
        if size - first > 1:
            turn[:, first:, first:] = np.linalg.eigh(free.mT @ free)[1][..., ::-1]
        return replace(self, loadings=self.loadings @ turn), turn

    @cached_property
    def n_points(self) -> Array:
        """By entry: about how many points its grid has."""
        counts = self._counts[:, int(self.bounds is not None) :]
        size = (counts > 1).sum(axis=1)
        in_ball = np.array(
            [
                math.pi ** (d / 2) / math.gamma(d / 2 + 1) / 2**d
                for d in range(size.max(initial=0) + 1)
            ]
        )
        return np.asarray(np.exp(np.log(self._counts).sum(axis=1).clip(max=200)) * in_ball[size])

    def on_grids(self, *, moments: bool) -> Integrals:
        """To about seven digits of each integral, however small it is."""
        found = self._empty()
        examples, kinds = distinct_rows(self._counts.T.astype(np.int64), len(self.offsets))
        for kind, example in enumerate(examples):
            counts, alike = tuple(map(int, self._counts[example])), np.flatnonzero(kinds == kind)
            points, log_weights = _grid(counts, is_bounded=self.bounds is not None)
            for batch in blocks(
                len(alike), max(1, _BATCH_CELLS // len(log_weights) // self._width)
            ):
                entries = alike[batch]
                origin, scale = self._frame(entries)
                z = origin[..., None] + scale[..., None] * points
                logs = self.take(entries)._log_density(z) + log_weights
                _store(found, entries, z, logs + safe_log(scale).sum(axis=1)[:, None], moments)
            found.covariance[alike] += np.diag(np.equal(counts, 1))
        return found

    def on_draws(self, n: int, rng: np.random.Generator, *, moments: bool) -> Integrals:
        found = self._empty()
        for entries, z, logs in self.draws(n, rng):
            _store(found, entries, z, logs, moments)
        return found

    def draws(self, n: int, rng: np.random.Generator) -> Iterator[tuple[slice, Array, Array]]:
        """Batches of entries, with ``z[entry, coordinate, draw]`` and the draws' log weights.

        Half are as narrow as the curvature at the mode, and half as wide as the Gaussian, which
        keeps the weights bounded. They are a randomly shifted lattice, and so spread evenly.
        """
        from scipy.special import ndtr, ndtri

        size, half = self.loadings.shape[2], (n + 1) // 2
        for batch in blocks(len(self.offsets), max(1, _BATCH_CELLS // n // self._width)):
            own = self.take(batch)
            mode, curvature = own._mode, own._derivatives(own._mode)[1]
            narrow = np.linalg.cholesky(np.linalg.inv(curvature))
            parts, masses = [], []
            for spread in (spreads := (narrow, np.broadcast_to(np.eye(size), narrow.shape))):
                levels = (_lattice(size, half) + rng.random((len(mode), size, 1))) % 1
                masses.append(np.ones(len(mode)))
                if own.bounds is not None:
                    low, high = ndtr((own.bounds - mode[:, 0]) / spread[:, 0, 0])
                    masses[-1] = np.maximum(high - low, 1e-300)
                    levels[:, 0] = low[:, None] + masses[-1][:, None] * levels[:, 0]
                parts.append(spread @ ndtri(levels.clip(1e-16, 1 - 1e-16)))
            gaps = np.concatenate(parts, axis=2)
            proposals = [
                _log_gaussian(np.linalg.inv(spread) @ gaps)
                - (np.log(np.einsum("eii->ei", spread)).sum(axis=1) + np.log(mass))[:, None]
                for spread, mass in zip(spreads, masses, strict=True)
            ]
            z = mode[..., None] + gaps
            yield batch, z, own._log_density(z) - np.logaddexp(*proposals) - math.log(half)

    def sample(self, rng: np.random.Generator, most_tries: int) -> Array | None:
        """An exact draw for each entry, by rejection under the tangent at the mode, if all come."""
        from scipy.stats import truncnorm

        mode, drawn = self._mode, np.zeros(self._mode.shape)
        centre = self._derivatives(mode)[0] + mode  # The gradient of the softmaxes' part.
        peak = self._log_softmaxes(mode[..., None])
        waiting, tries = np.arange(len(mode)), 0
        while len(waiting):
            if (
                tries := tries + (n := max(1, min(tries, _BATCH_CELLS // len(waiting))))
            ) > most_tries:
                return None
            own, middle = self.take(waiting), centre[waiting, :, None]
            z = middle + rng.normal(size=(*middle.shape[:2], n))
            if own.bounds is not None:
                low, high = own.bounds[..., None] - middle[:, 0]
                z[:, 0] = truncnorm.rvs(
                    low, high, middle[:, 0], size=z[:, 0].shape, random_state=rng
                )
            tangent = peak[waiting] + (middle * (z - mode[waiting, :, None])).sum(axis=1)
            is_kept = tangent - own._log_softmaxes(z) <= rng.exponential(size=tangent.shape)
            drawn[waiting] = z[np.arange(len(waiting)), :, is_kept.argmax(axis=1)]
            waiting = waiting[~is_kept.any(axis=1)]
        return drawn

    @property
    def _width(self) -> int:
        return max(1, sum(self.loadings.shape[1:]))

    @property
    def _softmaxes(self) -> list[slice]:
        return [slice(*pair) for pair in pairwise((0, *self.ends))]

    def _empty(self) -> Integrals:
        n, _, size = self.loadings.shape
        return Integrals(np.zeros(n), np.zeros((n, size)), np.zeros((n, size, size)))

    def _log_softmaxes(self, z: Array) -> Array:
        """At ``z[entry, coordinate, point]``."""
        scores = self.loadings * z if z.shape[1] == 1 else self.loadings @ z
        scores += self.offsets[..., None]
        total = np.zeros((len(z), z.shape[2]))
        for own in self._softmaxes:
            total -= log_sum(scores[:, own], 1)
        return total

    def _log_density(self, z: Array) -> Array:
        return np.asarray(self._log_softmaxes(z) + _log_gaussian(z))

    def _derivatives(self, z: Array) -> tuple[Array, Array]:
        """At ``z[entry, coordinate]``: the gradient of the log density, and minus its Hessian."""
        scores = self.offsets + np.einsum("esc,ec->es", self.loadings, z)
        gradient, curvature = -z, np.tile(np.eye(z.shape[1]), (len(z), 1, 1))
        for own in self._softmaxes:
            shares = np.exp(scores[:, own] - log_sum(scores[:, own])[:, None])[..., None]
            mean = (shares * self.loadings[:, own]).sum(axis=1)
            gaps = self.loadings[:, own] - mean[:, None]
            gradient, curvature = gradient - mean, curvature + (shares * gaps).mT @ gaps
        return gradient, curvature

    @cached_property
    def _mode(self) -> Array:
        mode = self._climbed(np.zeros((len(self.offsets), self.loadings.shape[2])), 0)
        if self.bounds is not None:
            within = mode[:, 0].clip(*self.bounds)
            outside, mode[:, 0] = np.flatnonzero(within != mode[:, 0]), within
            mode[outside] = self.take(outside)._climbed(mode[outside], 1)
        return mode

    def _climbed(self, z: Array, first: int) -> Array:
        """By Newton's method, in the coordinates from ``first`` on."""
        active = np.arange(len(z))
        for _ in range(100):
            gradient, curvature = self.take(active)._derivatives(z[active])
            is_far = np.abs(gradient[:, first:]).max(axis=1, initial=0) > 1e-7
            if not len(active := active[is_far]):
                break
            gradient, step = gradient[is_far], np.zeros((len(active), z.shape[1]))
            free = curvature[is_far, first:, first:], gradient[:, first:, None]
            step[:, first:] = np.linalg.solve(*free)[..., 0]
            before = self.take(active)._log_density(z[active, :, None])[:, 0]
            least, worse = before - 1e-12 * np.abs(before), np.arange(len(active))
            for _ in range(60):
                moved = (z[active[worse]] + step[worse])[..., None]
                gain = self.take(active[worse])._log_density(moved)[:, 0] - least[worse]
                if not len(worse := worse[gain < (gradient[worse] * step[worse]).sum(axis=1) / 4]):
                    break
                step[worse] /= 2
            z[active] += step
        return z

    @cached_property
    def _slopes(self) -> Array:
        """``[entry, coordinate]``: how steep the softmaxes are, taken together."""
        squares = (np.ptp(self.loadings[:, own], axis=1) ** 2 for own in self._softmaxes)
        return np.sqrt(sum(squares, np.zeros(self.loadings.shape[::2])))

    @cached_property
    def _radius(self) -> Array:
        return np.asarray(5.9 + (self._slopes > _FLAT).sum(axis=1) / 4)

    @cached_property
    def _counts(self) -> Array:
        """``[entry, coordinate]``: the points along each axis, rounded up so that grids repeat."""
        steps = 2 * self._radius[:, None] * np.sqrt(1.1 + 0.75 * self._slopes**2)
        counts = np.where(
            self._slopes > _FLAT, np.ceil(1.2 ** np.ceil(np.log(steps) / math.log(1.2))), 1
        )
        if self.bounds is not None:
            counts[:, 0] = len(_PANEL) * np.ceil(np.maximum(counts[:, 0], 15) / _STEPS_A_PANEL)
        return counts

    def _frame(self, entries: Array) -> tuple[Array, Array]:
        """Where these entries' grids have their middles, and half their widths."""
        radius, origin = self._radius[entries], self._mode[entries]
        scale = np.where(self._counts[entries] > 1, radius[:, None], 1.0)
        if self.bounds is not None:
            # Where a bound holds the mode back, the density falls away from it faster.
            push = np.abs(self.take(entries)._derivatives(origin)[0][:, 0])
            reach = radius**2 / (np.hypot(push, radius) + push)
            low, high = np.clip(
                [origin[:, 0] - reach, origin[:, 0] + reach], *self.bounds[:, entries]
            )
            origin[:, 0], scale[:, 0] = (low + high) / 2, (high - low) / 2
        return origin, scale


def _log_gaussian(z: Array) -> Array:
    return np.asarray((np.einsum("ecp,ecp->ep", z, z) + z.shape[1] * _LOG_TAU) / -2)


def _store(found: Integrals, entries: Array | slice, z: Array, logs: Array, moments: bool) -> None:
    found.log_mass[entries] = total = log_sum(logs)
    if moments:
        shares = np.exp(logs - np.maximum(total, -1e300)[:, None])[:, None]
        found.mean[entries] = mean = (shares * z).sum(axis=2)
        gaps = z - mean[..., None]
        found.covariance[entries] = (shares * gaps) @ gaps.mT


@lru_cache(4)
def _grid(counts: tuple[int, ...], *, is_bounded: bool) -> tuple[Array, Array]:
    """``[coordinate, point]`` within the unit ball, and the points' log weights.

    An even grid is poor where the integrand is cut off, so a bounded axis is Gauss-Legendre's.
    """
    points, logs, squares = np.zeros((0, 1)), np.zeros(1), np.zeros(1)
    for axis, count in enumerate(counts):
        is_cut = is_bounded and not axis
        n_cells = count // len(_PANEL) if is_cut else count
        along = (2 * np.arange(n_cells) + 1) / n_cells - 1
        weights = np.full(count, 2 / count if count > 1 else math.sqrt(math.tau))
        if is_cut:
            along = (along[:, None] + _PANEL / n_cells).ravel()
            weights = np.tile(_PANEL_WEIGHTS / n_cells, n_cells)
        reach = squares[:, None] + along**2 * (not is_cut)
        old, new = np.nonzero(reach <= 1)
        points, squares = np.vstack([points[:, old], along[new]]), reach[old, new]
        logs = logs[old] + np.log(weights)[new]
    return points, logs


def _lattice(size: int, n: int) -> Array:
    """``[coordinate, point]`` in the unit cube: multiples of the square roots of primes."""
    primes = (p for p in range(2, 12 * size + 2) if all(p % q for q in range(2, math.isqrt(p) + 1)))
    steps = [1 / n, *np.sqrt([*primes][: size - 1])][:size]
    return np.asarray(np.outer(steps, np.arange(n)) % 1)
