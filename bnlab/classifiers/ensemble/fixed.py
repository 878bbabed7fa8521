"""The members that are fitted once, with nothing drawn at random, and are judged out of fold."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from bnlab.classifiers.ensemble.additive import (
    AdditiveMember,
    additive_view,
    equal_bins,
    fit_additive,
    is_cheap_to_optimise,
)
from bnlab.classifiers.ensemble.counting import relevance
from bnlab.classifiers.ensemble.discrete import worth_keeping
from bnlab.classifiers.ensemble.exemplars import MOST_EXEMPLARS, ExemplarMember, fit_exemplars
from bnlab.classifiers.ensemble.gaussian import MOST_COLUMNS, GaussianMember, fit_gaussians
from bnlab.classifiers.ensemble.grid import Grid
from bnlab.data.dataset import Dataset
from bnlab.data.variables import DiscreteVariable
from bnlab.distributions.on_demand import for_densities
from bnlab.distributions.smoothing import Smoothing
from bnlab.elimination.normalising import log_sum, softmax
from bnlab.kernels.threads import in_threads
from bnlab.network.fitting.counting import fit_families
from bnlab.network.network import Network
from bnlab.statistics.families import Family
from bnlab.statistics.held_out import Instances, deal
from bnlab.types import Array

SHRINKAGE = 1e-5  # The share of the prior in each posterior, so none is exactly zero.

_ROWS_FOR_MOMENTS = 2**15
_FOLDS = 5
# Stronger, since a kernel density's extreme posteriors rest on few rows.
_EXEMPLAR_SHRINKAGE = 0.01
_LEAST_INFORMATION = 1e-4
_LOG_FLOOR = -1e4

Member = AdditiveMember | ExemplarMember | GaussianMember


def log_ratio(posterior: Array, prior: Array, shrinkage: float) -> Array:
    """Of the posterior, once shrunk towards the prior, to the prior."""
    return np.asarray(np.log(posterior / prior * (1 - shrinkage) + shrinkage))


@dataclass(frozen=True, eq=False)
class Term:
    """A member under its title, and how far its posterior is shrunk towards the prior."""

    title: str
    member: Member
    shrinkage: float = SHRINKAGE


@dataclass(frozen=True, eq=False)
class FixedMembers:
    entries: tuple[Term, ...]
    naive: Network | None  # Over text columns, and numeric ones given a density by name.

    def terms(self, data: Dataset, fine: Array, target: str, prior: Array) -> Array:
        """``[member, row, class]``, given the rows both as they are and in the grid's codes."""
        terms = []
        for entry in self.entries:
            posterior = softmax(entry.member.log_likelihood(data, fine) + np.log(prior))
            terms.append(log_ratio(posterior, prior, entry.shrinkage))
        if self.naive:
            joint = self.naive.inference.log_joint(data, [target], proportional=True)
            joint = np.where(np.isneginf(joint).all(axis=1, keepdims=True), np.log(prior), joint)
            terms.append(np.maximum(joint - log_sum(joint)[:, None], _LOG_FLOOR) - np.log(prior))
        return np.reshape(terms, (len(terms), data.n_rows, len(prior)))

    def term_names(self) -> list[str]:
        names = [entry.title for entry in self.entries]
        return names + (["naive Bayes on text and densities"] if self.naive else [])

    def networks(self, target: DiscreteVariable, prior: Array) -> list[Network]:
        networks = [Network(entry.member.distributions(target, prior)) for entry in self.entries]
        return networks + ([self.naive] if self.naive else [])


class FixedFitter:
    """Settles which members there are and which columns each takes, then fits them on any rows."""

    def __init__(
        self,
        data: Dataset,
        target: DiscreteVariable,
        grid: Grid,
        sample: Instances,
        densities: Mapping[str, str],
        smoothing: Smoothing,
    ) -> None:
        self.target, coarse = target, equal_bins(grid, sample)
        ranked = coarse.only(worth_keeping(*relevance(coarse.recoded(sample)), target.n_states))
        self.additive = additive_view(ranked)
        self.numeric = ranked.only(np.flatnonzero(grid.fine[ranked.columns])[:MOST_COLUMNS])
        named = [name for name, form in densities.items() if form == "gaussian"]
        self.gaussian = (*named, *self.numeric.names)[:MOST_COLUMNS]
        self.has_exemplars = data.n_rows <= MOST_EXEMPLARS and bool(self.numeric.names)
        self.optimises = is_cheap_to_optimise(self.additive, data.n_rows, target.n_states)
        self.densities = [Family(data.variables[n], (target,), f) for n, f in densities.items()]
        self.smoothing = for_densities(smoothing)

    def fit(self, data: Dataset, rows: Instances) -> FixedMembers:
        naive, some = None, slice(_ROWS_FOR_MOMENTS)
        if self.densities:
            prior = fit_families(data, [Family(self.target, (), "table")], 1.0)
            naive = Network([*prior, *fit_families(data, self.densities, self.smoothing)])
        return FixedMembers(tuple(self._entries(data.take(some), rows[some])), naive)

    def out_of_fold(self, data: Dataset, rows: Instances, prior: Array, *, threads: bool) -> Array:
        """``[member, row, class]``: the terms of each row, from members that have not seen it."""
        n_folds = min(_FOLDS, len(rows))
        folds = deal(rows.classes, n_folds)

        def score(fold: int) -> Array:
            held = np.flatnonzero(folds == fold)
            kept = np.flatnonzero(folds != fold) if n_folds > 1 else held
            members = self.fit(data.take(kept), rows[kept])
            return members.terms(data.take(held), rows.codes[:, held], self.target.name, prior)

        parts = in_threads(score, range(n_folds), worthwhile=threads)
        return np.concatenate(parts, axis=1)[:, np.argsort(np.argsort(folds, kind="stable"))]

    def _entries(self, data: Dataset, rows: Instances) -> Iterator[Term]:
        if self.gaussian:
            gaussians = fit_gaussians(data, self.target.name, self.gaussian)
            yield from (Term(f"Gaussian, {kind}", member) for kind, member in gaussians.items())
            if self.has_exemplars:
                lender = next(iter(gaussians.values()))
                exemplars = fit_exemplars(data, rows, lender, self._information(rows))
                yield Term("kernel density around each row", exemplars, _EXEMPLAR_SHRINKAGE)
        if len(self.additive.columns):
            members = fit_additive(self.additive, rows, self.optimises)
            yield from (Term(f"naive Bayes, {how}", member) for how, member in members.items())

    def _information(self, rows: Instances) -> Array:
        """Each Gaussian column's information about the class, less half of what chance gives."""
        view, n_classes = self.numeric, self.target.n_states
        nats, n_seen = relevance(view.recoded(rows))
        nats = np.maximum(nats - np.maximum(n_seen - 1, 0) * (n_classes - 1) / 4, 0)
        by_name = dict(zip(view.names, nats / rows.weights.sum(), strict=True))
        return np.array([by_name.get(name, 0.0) + _LEAST_INFORMATION for name in self.gaussian])
