"""A mixture that is a true model of the rows, taught to classify as a teacher does.

The loss has four parts:

- the cross-entropy to the teacher's posteriors, on the rows and on blends of two rows, where no
  class is known but the teacher's (Buciluǎ, Caruana and Niculescu-Mizil 2006);
- the log loss of the rows with cells hidden at random;
- their joint log likelihood;
- the divergence of each attribute's distribution in each class from its frequencies.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import rel_entr, softmax

from bnlab.classifiers.auto.cells import FLOAT, Cells
from bnlab.classifiers.auto.families import Members
from bnlab.classifiers.auto.fold import group_priors
from bnlab.distributions.base import Distribution
from bnlab.elimination.normalising import log_sum
from bnlab.kernels.mixtures import adam_moves, add_to_cells, score_gradients, score_rows
from bnlab.types import Array

_BATCH, _MASKS, _ROWS_TO_JUDGE = 128, 4096, 4000
_HIDDEN_SHARES = 0.2, 0.8
_FEW_ROWS, _MOST_PATIENCE = 1000, 2.5  # Longer tables take more steps, and larger ones.
_ROWS_OF_A_CLASS = 50  # The frequencies in a smaller one are held to less.
_PRIOR_WEIGHT = 3.0  # Of the classes' shares, while the prior is free.
_IDLE_SHARE = 0.02
_LEAST_ROOT = 1e-6


@dataclass(frozen=True)
class Course:
    """Each part's weight, beside 1 for the teacher's posteriors of the rows themselves.

    Those of likelihoods are for the mean attribute. ``arc_cost`` is in nats for each parameter.
    """

    blends: float
    hidden_cells: float
    joint: float
    frequencies: float
    prior_rows: float
    arc_cost: float
    steps: int
    rate: float


class Student:
    """``natural[cell, group]`` and ``intercepts[group]``, with ``width`` subclasses in a class."""

    def __init__(self, cells: Cells, natural: Array, intercepts: Array) -> None:
        self.cells = cells
        self.natural, self.intercepts = natural.astype(FLOAT), intercepts.astype(FLOAT)
        self.width = len(intercepts) // cells.n_classes
        self.of_class = np.eye(cells.n_classes, dtype=FLOAT).repeat(self.width, axis=0)
        # By attribute: whether the subclass is its parent.
        self.is_split = np.full(len(cells.names), self.width > 1)

    @classmethod
    def from_clusters(cls, cells: Cells, width: int) -> Student:
        """It starts true to the rows, and has yet to classify well."""
        means, sizes = cells.clusters(width, by_class=True)
        natural = cells.natural(means)
        return cls(cells, natural, np.log(sizes) - cells.members(natural).log_normaliser)

    @classmethod
    def from_teacher(
        cls, cells: Cells, scores: Mapping[str, Array], intercepts: Array, width: int
    ) -> Student:
        """It starts with the teacher's posteriors, as a copy of it for each cluster of the rows."""
        taught = len(intercepts) // cells.n_classes
        n_copies = max(width // taught, 1)
        means, sizes = cells.clusters(n_copies, by_class=False)
        label, copy, subclass = np.indices((cells.n_classes, n_copies, taught)).reshape(3, -1)
        group = label * taught + subclass
        own = [
            part.padded(np.vstack([scores[name] for name in part.names])) for part in cells.parts
        ]
        natural = np.vstack(own)[:, group] + cells.natural((means + cells.overall) / 2)[:, copy]
        masses = intercepts[group] + cells.members(natural).log_normaliser
        totals = np.array([log_sum(masses[copy == number]) for number in range(n_copies)])
        return cls(cells, natural, intercepts[group] + (np.log(sizes) - totals)[copy])

    def learn(self, posteriors: Array, course: Course) -> Student:
        """From the teacher's ``posteriors`` for the held rows. Halfway, it drops what is idle."""
        patience = np.clip((self.cells.n_real / _FEW_ROWS) ** 0.25, 1, _MOST_PATIENCE)
        batch, progress = int(_BATCH * patience), np.arange(0, 1, 1 / int(course.steps * patience))
        first, second = np.array_split(progress, 2)
        self._descend(Loss(self, posteriors, course, batch), course.rate, first)
        student = self._narrowed()
        student._drop_arcs(course.arc_cost)
        student._descend(Loss(student, posteriors, course, batch), course.rate, second)
        return student

    def excess(self, posteriors: Array) -> float:
        """The mean divergence from the teacher's posteriors, on the rows themselves."""
        at, rows = self.cells.members(self.natural), slice(min(self.cells.n_real, _ROWS_TO_JUDGE))
        scores = self.cells.held[rows] @ np.vstack([at.logs, self.of_class.T]) + self._log_prior(at)
        own = softmax(scores, axis=1) @ self.of_class
        return float(rel_entr(posteriors[rows], own + 1e-6).sum() / len(own))

    def untruth(self) -> float:
        """The divergence from its frequencies in the mean class, of the attribute that is worst."""
        cells, by_class = self.cells, self._by_class(self.cells.members(self.natural))
        nats = cells.divergence(cells.frequencies, by_class)[0]
        return float((nats @ cells.fold.class_shares).max())

    def nodes(self) -> list[Distribution]:
        """In each class, the commonest subclass comes first."""
        cells = self.cells
        at = cells.members(self.natural.astype(float))
        log_prior = self._log_prior(at).reshape(-1, self.width)
        order = np.argsort(-log_prior, axis=1, kind="stable")
        log_prior = np.take_along_axis(log_prior, order, axis=1)
        above, nodes = group_priors(
            cells.fold, log_prior if self.is_split.any() else log_sum(log_prior)
        )
        is_split = dict(zip(cells.names, self.is_split, strict=True))
        means = np.take_along_axis(at.means.reshape(-1, *order.shape), order[None], axis=2)
        for part, own in cells.each(means):
            nodes += part.nodes(
                own, [above if is_split[name] else above[:1] for name in part.names]
            )
        return nodes + cells.counted

    def _log_prior(self, at: Members) -> Array:
        """By group, with the classes' own shares."""
        masses = (self.intercepts + at.log_normaliser).reshape(-1, self.width).astype(float)
        shares = self.cells.fold.class_shares
        return np.ravel(masses + (np.log(shares) - log_sum(masses))[:, None])

    def _by_class(self, at: Members) -> Array:
        """The expected cells, with the subclass summed out."""
        joint = at.means * np.exp(self._log_prior(at)) @ self.of_class
        return np.asarray(joint / self.cells.fold.class_shares)

    def _descend(self, loss: Loss, rate: float, progress: Array) -> None:
        """By Adam. ``progress`` is the share of the whole course that is done, at each step."""
        cells, n_groups = self.cells, len(self.intercepts)
        # Neighbouring intervals can move as one, and so can a class, or a subclass in every class.
        smooth = sparse.block_diag([part.smooth_moves() for part in cells.parts])
        of_cells = sparse.hstack([sparse.eye_array(len(cells.owners)), smooth], "csr", FLOAT)
        to_moves = of_cells.T.tocsr()
        of_cells = sparse.diags_array(cells.spread([part.pace for part in cells.parts])) @ of_cells
        of_subclass = np.tile(np.eye(self.width), (cells.n_classes, 1))
        of_groups = np.hstack([np.eye(n_groups), self.of_class, of_subclass], dtype=FLOAT)
        tables, prior = _Adam(of_cells.shape[1] * of_groups.shape[1]), _Adam(n_groups)
        tied = np.flatnonzero(~self.is_split[cells.owners])
        mean = self.of_class @ self.of_class.T / self.width
        for step, done in enumerate(progress.tolist(), start=1):
            gradient, by_intercepts = loss.gradient(prior_is_free=done < 0.25)
            now = rate * min(1, step / 10, 2 * (1 - done))
            gradient[tied] = gradient[tied] @ mean
            move = of_cells @ (tables.move(to_moves @ gradient @ of_groups, now) @ of_groups.T)
            move[tied] = move[tied] @ mean
            self.natural += move
            self.intercepts += prior.move(by_intercepts, now)

    def _narrowed(self) -> Student:
        """With the fewest subclasses that still hold nearly all the rows, in the mean class."""
        masses = self._log_prior(self.cells.members(self.natural)).reshape(-1, self.width)
        order = np.argsort(-masses, axis=1, kind="stable")
        held = np.take_along_axis(softmax(masses, axis=1), order, axis=1).mean(axis=0).cumsum()
        kept = np.sort(order[:, : np.searchsorted(held, 1 - _IDLE_SHARE) + 1], axis=1)
        groups = (kept + self.width * np.arange(len(kept))[:, None]).ravel()
        return Student(self.cells, self.natural.take(groups, axis=1), self.intercepts[groups])

    def _drop_arcs(self, cost: float) -> None:
        """Those from the subclass that do not pay."""
        cells, at = self.cells, self.cells.members(self.natural)
        prior = np.exp(self._log_prior(at))
        by_class = self._by_class(at) @ self.of_class.T
        nats = cells.divergence(at.means, by_class)[0] @ prior * cells.fold.weights.sum()
        sizes = np.concatenate([part.sizes - 1 for part in cells.parts])
        self.is_split &= nats >= cost * sizes * cells.n_classes * (self.width - 1)
        tied = np.flatnonzero(~self.is_split[cells.owners])
        self.natural[tied] = cells.natural(by_class)[tied]
        self.intercepts += at.log_normaliser - cells.members(self.natural).log_normaliser


class Loss:
    """Its gradient on a new batch each time: some rows, as many blends, and the rows in part."""

    def __init__(self, student: Student, posteriors: Array, course: Course, batch: int) -> None:
        cells, fold, held = student.cells, student.cells.fold, student.cells.held
        self._student, self._batch, self._rng = student, batch, np.random.default_rng(0)
        owners = np.append(cells.owners, [len(cells.names)] * cells.n_classes).astype(np.int32)
        self._cells = held.indptr.astype(np.int64), held.indices.astype(np.int32), held.data, owners
        truth = np.eye(cells.n_classes)[fold.truth[: cells.n_real]]
        self._targets, self._n_held = np.vstack([posteriors, truth], dtype=FLOAT), len(posteriors)
        self._chances = np.cumsum(fold.weights[: cells.n_real])
        shape = _MASKS, len(cells.names) + 1
        self._masks = self._rng.random(shape) > self._rng.uniform(*_HIDDEN_SHARES, (_MASKS, 1))
        self._shown = np.ones((3 * batch, shape[1]), bool)
        each = 1 / (max(cells.real.nnz / cells.n_real, 1) if fold.rows.words else len(cells.names))
        weights = [1, course.blends, course.hidden_cells], [course.joint * each, 0, 0]
        self._weights = (np.repeat(weights, batch, axis=1) / batch).astype(FLOAT)
        self._shares = fold.class_shares.astype(FLOAT)
        by_class = softmax(np.log(self._shares) / 2) * np.minimum(
            1, fold.class_weights / _ROWS_OF_A_CLASS
        )
        strictness = cells.spread([part.strictness for part in cells.parts])
        # A slip in a telling attribute's table is a large one in the class given that attribute.
        overall = cells.overall.repeat(cells.n_classes, axis=1)
        told = cells.divergence(cells.frequencies, overall)[0].clip(0) @ self._shares + 1e-6
        strictness = strictness * np.maximum(told / told.mean(), 1)[cells.owners]
        self._strictness = np.outer(strictness, course.frequencies * each * by_class).astype(FLOAT)
        prior_cells = cells.frequencies @ student.of_class.T
        self._prior_cells = prior_cells * FLOAT(course.prior_rows * each / fold.weights.sum())

    def gradient(self, *, prior_is_free: bool) -> tuple[Array, Array]:
        """By the natural parameters and by the intercepts.

        A teacher's posteriors come with a prior of their own. So at first the classes' shares are
        only aimed at, and afterwards they are imposed.
        """
        student = self._student
        cells, of_class = student.cells, student.of_class
        at = cells.members(student.natural)
        masses = (student.intercepts + at.log_normaliser).reshape(cells.n_classes, -1)
        log_classes = np.logaddexp.reduce(masses, axis=1)
        log_within = (masses - log_classes[:, None]).ravel()
        within = np.exp(log_within)
        log_prior = (
            masses.ravel() if prior_is_free else log_within + of_class @ np.log(self._shares)
        )
        by_logs, by_prior = self._of_rows(np.vstack([at.logs, of_class.T]), log_prior)
        by_marginals = cells.divergence(cells.frequencies, (at.means * within) @ of_class)[1]
        by_means = (by_marginals * self._strictness) @ of_class.T * within
        by_within = np.einsum("cg,cg->g", by_means, at.means) + by_prior
        by_classes = -by_within @ of_class
        if prior_is_free:
            classes = np.exp(log_classes - np.logaddexp.reduce(log_classes))
            by_classes += by_prior @ of_class - classes * by_prior.sum()
            by_classes += _PRIOR_WEIGHT * (classes - self._shares)
        by_masses = by_within + within * (of_class @ by_classes)
        by = Members(by_logs[: len(at.logs)] - self._prior_cells, by_means, by_masses)
        return cells.gradient(at, by), by_masses

    def _of_rows(self, table: Array, log_prior: Array) -> tuple[Array, Array]:
        rng, batch = self._rng, self._batch
        real = self._chances.searchsorted(rng.random(batch) * self._chances[-1])
        blends = rng.integers(len(self._chances), self._n_held, batch)
        rows, first = np.concatenate([real, blends, real]), rng.integers(_MASKS - batch)
        self._shown[-batch:] = self._masks[first : first + batch]
        targets = self._targets[np.concatenate([real, blends, self._n_held + real])]
        scores, by_table = log_prior[None].repeat(len(rows), axis=0), np.zeros_like(table)
        score_rows(*self._cells, rows, self._shown, table, scores)
        score_gradients(np.exp(scores, out=scores), targets, *self._weights)
        add_to_cells(*self._cells, rows, self._shown, scores, by_table)
        return by_table, scores.sum(axis=0)


class _Adam:
    def __init__(self, size: int) -> None:
        self._means, self._steps = np.zeros((2, size), FLOAT), 0

    def move(self, gradient: Array, rate: float) -> Array:
        self._steps += 1
        move = np.array(gradient, FLOAT, order="C")
        constants = np.array([rate, 0.1, max(0.02, 1 / self._steps), _LEAST_ROOT], FLOAT)
        adam_moves(move.ravel(), self._means[0], self._means[1], constants)
        return move
