"""A fold's rows as sparse cells, and plain mixtures of products over them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import softmax

from bnlab.classifiers.auto.families import ATTRIBUTES_BY_FORM, Attributes, Members
from bnlab.classifiers.auto.fold import Fold
from bnlab.elimination.normalising import log_sum
from bnlab.types import Array

FLOAT = np.float32
_EM_ROWS, _EM_STEPS, _EM_PRIOR_ROWS = 2000, 10, 2
_COUNTS = 1, 2, 3, 4, 6, 8, 12, 16
_MOST_OF_THE_GAIN = 0.85
_LEAST_OFFSET = -1e3


class Cells:
    """The attributes of every form, as one family.

    Of the fold's held rows, the first ``n_real`` are its own rows, and the rest are blends.
    """

    def __init__(self, fold: Fold, n_real: int) -> None:
        self.fold, self.n_real, self.n_classes = fold, n_real, fold.classes.n_states
        self.parts: list[Attributes] = [
            kind(fold, names)
            for form, kind in ATTRIBUTES_BY_FORM.items()
            if (names := fold.attributes(form))
        ]
        self.names = [name for part in self.parts for name in part.names]
        self._ends = np.cumsum([len(part.owners) for part in self.parts]).tolist()
        sizes = np.concatenate([part.sizes for part in self.parts])
        self.owners = np.repeat(np.arange(len(self.names)), sizes)
        others = [name for name in fold.training.attributes if name not in self.names]
        self.counted, _, offsets = fold.counted(others)
        # What the counted nodes say of each class is one more attribute, whose table is fixed.
        fixed = sparse.csr_array(np.maximum(offsets, _LEAST_OFFSET))
        self.held = sparse.hstack([*(p.cells(fold.held) for p in self.parts), fixed], "csr", FLOAT)
        self.real = self.held[:n_real, : len(self.owners)]
        by_class = sparse.csr_array(np.eye(self.n_classes)[fold.truth] * fold.weights[:, None])
        totals = np.vstack([(part.cells(fold.rows).T @ by_class).toarray() for part in self.parts])
        uniform = self.members(np.zeros((len(self.owners), 1))).means
        self.overall = self.estimate(totals.sum(axis=1, keepdims=True), uniform, 1)
        smoothed = self.estimate(totals, self.overall, 0.5)
        self.frequencies = _stacked(
            [p.frequencies(*own) for p, *own in self.each(totals, smoothed)]
        )

    def each(self, *arrays: Array) -> Iterator[Any]:
        """Each part, with its own cells of the arrays."""
        for part, end in zip(self.parts, self._ends, strict=True):
            yield part, *(array[end - len(part.owners) : end] for array in arrays)

    def spread(self, by_part: list[float]) -> Array:
        """Each part's value, for each of its cells."""
        return np.repeat(by_part, [len(part.owners) for part in self.parts]).astype(FLOAT)

    def estimate(self, totals: Array, prior: Array, prior_rows: float) -> Array:
        """Expected cells, from their totals and so many more rows of a prior."""
        presence = _stacked([part.presence(own) for part, own in self.each(totals)])
        return np.asarray((totals + prior_rows * prior) / (presence + prior_rows), FLOAT)

    def natural(self, means: Array) -> Array:
        return _stacked([part.natural(own) for part, own in self.each(means)])

    def members(self, natural: Array) -> Members:
        logs, means, normalisers = zip(
            *(part.members(own) for part, own in self.each(natural)), strict=True
        )
        return Members(_stacked(logs), _stacked(means), np.add.reduce(normalisers))

    def gradient(self, at: Members, by: Members) -> Array:
        slopes = []
        for part, logs, means, by_logs, by_means in self.each(at.logs, at.means, by.logs, by.means):
            own = at._replace(logs=logs, means=means)
            slopes.append(part.gradient(own, by._replace(logs=by_logs, means=by_means)))
        return _stacked(slopes)

    def divergence(self, true: Array, means: Array) -> tuple[Array, Array]:
        nats, slopes = zip(
            *(part.divergence(*own) for part, *own in self.each(true, means)), strict=True
        )
        return _stacked(nats), _stacked(slopes)

    def clusters(self, count: int, *, by_class: bool, first: int = 0) -> tuple[Array, Array]:
        """The means and sizes of ``count`` products, by EM on rows from the ``first``."""
        rows = slice(first, min(first + _EM_ROWS, self.n_real))
        real, weights = self.real[rows], self.fold.weights[rows]
        classes = self.fold.truth[rows] * by_class
        prior = (self.frequencies if by_class else self.overall).repeat(count, axis=1)
        own = np.arange(len(classes))[:, None], classes[:, None] * count + np.arange(count)
        within = np.random.default_rng(0).dirichlet(np.ones(count), len(classes))
        beliefs = np.zeros((len(classes), prior.shape[1]), FLOAT)
        for _ in range(_EM_STEPS if count > 1 else 1):
            beliefs[own] = within * weights[:, None]
            means = self.estimate(real.T @ beliefs, prior, _EM_PRIOR_ROWS)
            sizes = beliefs.sum(axis=0) + 0.5
            logs = real @ self.members(self.natural(means)).logs + np.log(sizes)
            within = softmax(logs[own], axis=1)
        return means, sizes

    def subclasses_needed(self) -> int:
        """The fewest with which a plain mixture gives held-out rows most of what it can gain."""
        n_held = min(self.n_real // 4, _EM_ROWS // 3)
        held, truth, fits = self.real[:n_held], self.fold.truth[:n_held], {}
        for count in _COUNTS:
            means, sizes = self.clusters(count, by_class=True, first=n_held)
            shares = softmax(np.log(sizes).reshape(-1, count), axis=1).ravel()
            logs = held @ self.members(self.natural(means)).logs + np.log(shares)
            own = logs.reshape(n_held, self.n_classes, count)[np.arange(n_held), truth]
            fits[count] = float(log_sum(own.astype(float)).sum())
            if fits[count] < max(fits.values()):
                break
        least = fits[1] + _MOST_OF_THE_GAIN * (max(fits.values()) - fits[1])
        return next(count for count, fit in fits.items() if fit >= least)


def _stacked(parts: Any) -> Array:
    return np.asarray(parts[0] if len(parts) == 1 else np.vstack(parts))
