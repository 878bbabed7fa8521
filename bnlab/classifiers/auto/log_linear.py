"""Logistic regression and its mixtures, as sums of scores.

A step is two products of matrices, and a weight of zero means "tells nothing", so a ridge also
holds back overconfidence (Zaidi and others 2017). In a mixture each class has several sums, and is
as likely as their exponentials together. That lets it follow interactions and curved boundaries.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from bnlab.classifiers.auto.fold import TEMPERATURES, Fold, class_posteriors
from bnlab.classifiers.auto.terms import TERMS_BY_FORM, Terms
from bnlab.classifiers.fitting.log_linear import (
    Loss,
    SoftmaxLoss,
    first_weights,
    minimise_with_ridge,
)
from bnlab.data.dataset import Dataset
from bnlab.statistics.held_out import Instances
from bnlab.types import Array

_STEPS = 14, 18  # Before and after the attributes' relevance is revised.
# Larger tables overfit less, and take more steps to converge.
_FEW_ROWS = 1000
_MOST_PATIENCE = 2.5
_SETTLED = 1e-4
_MEMORY = 5  # In so few steps, a longer one costs more time than it saves.
_STALLED, _BOLDER = 0.85, 25
_INTERCEPT_RIDGE = 0.05
_MOST_DENSE_CELLS, _DENSE_SPEEDUP = 2**24, 12


class Design:
    """A fold's rows as a sparse matrix of cells, shared by all the fits on it."""

    def __init__(self, fold: Fold) -> None:
        self.fold = fold
        self.terms: list[Terms] = [
            kind(fold, names)
            for form, kind in TERMS_BY_FORM.items()
            if (names := fold.attributes(form))
        ]
        scored = {name for terms in self.terms for name in terms.names}
        others = [name for name in fold.training.attributes if name not in scored]
        self.counted, self.offsets, self.held_offsets = fold.counted(others)
        self.cells, self.held_cells = self._cells(fold.rows), self._cells(fold.held)
        self.basis = sparse.block_diag([terms.basis for terms in self.terms], "csr", np.float32)
        counts = np.cumsum([0, *(terms.owners.max(initial=-1) + 1 for terms in self.terms)])
        self.owners = np.concatenate(
            [t.owners + n for t, n in zip(self.terms, counts, strict=False)]
        )

        # A weight's feature is its column of cells @ basis. No row has two cells of one feature.
        total = fold.weights.sum()
        self.centre = (fold.weights @ self.cells / total).astype(np.float32)
        squares = fold.weights @ self.cells.power(2) @ self.basis.power(2)
        self.scatter = np.maximum(squares - total * (self.centre @ self.basis) ** 2, 0)
        errors = np.eye(fold.classes.n_states)[fold.truth] - fold.class_weights / total
        self.first_gradient = self.basis.T @ (self.cells.T @ (errors * fold.weights[:, None]))

    @cached_property
    def fastest_cells(self) -> Any:
        """The cells as a full matrix, where the speed of BLAS outweighs the zeros."""
        size = math.prod(self.cells.shape)
        is_dense = size <= min(_DENSE_SPEEDUP * self.cells.nnz, _MOST_DENSE_CELLS)
        return self.cells.toarray() if is_dense else self.cells

    def relevance(self, weights: Array) -> Array:
        """By weight: the size of its attribute's weights, beside a relevant attribute's."""
        scatter = np.bincount(self.owners, self.scatter) + 1
        sizes = np.sqrt(np.bincount(self.owners, (weights**2).sum(axis=1)) / scatter)
        return np.asarray(sizes[self.owners] * sizes.sum() / ((sizes**2).sum() or 1))

    def _cells(self, data: Dataset) -> Any:
        return sparse.hstack([terms.cells(data) for terms in self.terms], "csr", np.float32)


@dataclass(frozen=True, eq=False)
class LogLinear:
    """``scores[cell, group]`` and ``intercepts[group]``. The subclass varies fastest in a group."""

    design: Design
    scores: Array
    intercepts: Array

    @classmethod
    def fit(cls, design: Design, n_subclasses: int, ridge: float) -> LogLinear:
        """A mixture that has learned next to nothing starts again, further from where all is flat.

        An interaction of three attributes gives no slope there.
        """
        fold, loss = design.fold, conditional_loss(design, n_subclasses)
        shape = len(design.owners) + 1, fold.classes.n_states * n_subclasses
        noise, prior = first_weights(shape, n_subclasses), np.zeros(shape)
        prior[-1] = np.log(fold.class_shares).repeat(n_subclasses)
        sizes = design.relevance(design.first_gradient) ** 0.5
        weights = _descended(design, loss, prior + noise, sizes, ridge)
        if n_subclasses > 1 and (left := loss(weights)[0]) > _STALLED * loss(prior)[0]:
            other = _descended(design, loss, prior + _BOLDER * noise, sizes**0, ridge)
            weights = other if loss(other)[0] < _STALLED * left else weights
        scores = design.basis @ weights[:-1]
        return cls(design, scores, weights[-1] - design.centre @ scores)

    def held_posteriors(self, temperatures: Sequence[float] = TEMPERATURES) -> Array:
        design = self.design
        scores = design.held_cells @ self.scores.astype(np.float32) + self.intercepts
        return class_posteriors(scores / np.reshape(temperatures, (-1, 1, 1)), design.held_offsets)

    def by_attribute(self, temperature: float) -> tuple[dict[str, Array], Array]:
        """Each attribute's ``scores[cell, group]``, and the intercepts."""
        names = [name for terms in self.design.terms for name in terms.names]
        ends = np.cumsum([size for terms in self.design.terms for size in terms.sizes])
        scores = dict(zip(names, np.split(self.scores / temperature, ends[:-1]), strict=True))
        return scores, self.intercepts / temperature


def _descended(design: Design, loss: Loss, weights: Array, sizes: Array, ridge: float) -> Array:
    """Attributes that the first steps find relevant get a lighter ridge for the rest."""
    rows = np.append(design.scatter, design.fold.weights.sum())
    patience = np.clip((design.fold.rows.n_rows / _FEW_ROWS) ** 0.5, 1, _MOST_PATIENCE)
    for steps in (int(patience * steps) for steps in _STEPS):
        spread = np.append(sizes / ridge**0.5, _INTERCEPT_RIDGE**-0.5)
        weights, _ = minimise_with_ridge(
            loss, weights, spread[:, None], rows[:, None], steps, _SETTLED, _MEMORY
        )
        sizes = sizes**0.4 * design.relevance(weights[:-1]) ** 0.8
    return weights


def conditional_loss(design: Design, n_subclasses: int) -> Loss:
    """The log loss and its gradient, from ``weights[weight, group]`` with the intercepts last."""
    fold, basis, back = design.fold, design.basis, design.basis.T
    rows, offsets = Instances.of(fold.rows, fold.classes.name), design.offsets
    of_scores = SoftmaxLoss(
        design.fastest_cells, rows, n_subclasses, offsets if design.counted else None
    )

    def loss(weights: Array) -> tuple[float, Array]:
        scores = basis @ weights[:-1].astype(np.float32)
        value, by_cell, by_group = of_scores(scores, weights[-1] - design.centre @ scores)
        by_cell -= design.centre[:, None] * by_group
        return value, np.vstack([back @ by_cell, by_group], dtype=float)

    return loss
