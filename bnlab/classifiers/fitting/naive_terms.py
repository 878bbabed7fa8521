"""Naive Bayes taken apart: what each attribute adds to each training row's log joint."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bnlab.classifiers.training import Training
from bnlab.data.dataset import Dataset
from bnlab.distributions.base import Distribution
from bnlab.distributions.on_demand import held_out_log_likelihoods
from bnlab.elimination.normalising import normalise, safe_log
from bnlab.graph.spanning import TIE_DECIMALS
from bnlab.statistics.held_out import Instances
from bnlab.types import Array

_MOST_CELLS = 2**23  # Beyond this, a fixed sample of the rows stands for them all.
_FEWEST_ROWS = 1000
_LOG_FLOOR = -700.0  # Stands for log 0, so that terms can be weighted and taken away again.


@dataclass(frozen=True, eq=False)
class NaiveTerms:
    """Log factors, as if each row had been left out of the counts of the discrete attributes."""

    names: list[str]
    attributes: Array  # [attribute, row, class]
    prior: Array  # [row, class]
    truth: Array  # by row
    weights: Array  # by row
    _training: Training
    _queries: Instances

    @classmethod
    def of(cls, training: Training, n_terms: int | None = None) -> NaiveTerms:
        """``n_terms`` is how many will be held at once, by default one for each attribute."""
        data = counted = training.encoded
        names, n_classes = training.attributes, training.class_variable.n_states
        most = max(_MOST_CELLS // ((n_terms or len(names)) * n_classes), _FEWEST_ROWS)
        if data.n_rows > most:
            data = data.take(np.sort(np.random.default_rng(0).choice(data.n_rows, most, False)))
        rows = Instances.of(data, training.target)
        # A weight of three is three rows, of which one is left out.
        queries = replace(rows, weights=np.minimum(rows.weights, 1))
        discrete = [(training.target, name) for name in names if name in data.column]
        tables = held_out_log_likelihoods(counted, queries, discrete, training.smoothing)
        numeric = [name for name in names if name not in data.column]
        nodes = training.networks([training.augmented(attributes=numeric)])[0].distributions
        attributes = [_terms(nodes[n], data) if n in nodes else next(tables)[0] for n in names]
        prior = np.maximum(safe_log(nodes[training.target].dense()), _LOG_FLOOR)
        prior = np.tile(prior, (data.n_rows, 1))
        return cls(
            names, np.array(attributes), prior, rows.classes, rows.weights, training, queries
        )

    def given(self, name: str, parents: Sequence[str]) -> Array:
        """``[row, class]``: an attribute's term if it had these discrete parents too."""
        if not parents:
            return np.asarray(self.attributes[self.names.index(name)])
        training, data = self._training, self._training.encoded
        family = training.target, name, *parents
        (by_depth,) = held_out_log_likelihoods(data, self._queries, [family], training.smoothing)
        return np.array(by_depth[-1])

    def errors(self, log_joint: Array) -> Array:
        """``[row, class]``: the posterior, less one for the true class."""
        errors = log_joint.copy()
        normalise(errors)
        errors[np.arange(len(errors)), self.truth] -= 1
        return errors

    def brier(self, log_joint: Array) -> float:
        errors = self.errors(log_joint)
        total = np.einsum("r,rc,rc->", self.weights, errors, errors)
        return round(float(total / self.weights.sum()), TIE_DECIMALS)


def _terms(node: Distribution, data: Dataset) -> Array:
    by_class = np.zeros((node.n_contexts, data.n_rows))
    for density in node.densities:
        density.add_log_likelihood(data, slice(0, data.n_rows), by_class)
    best = by_class.max(axis=0)
    return np.asarray(np.maximum(by_class - np.where(best > -np.inf, best, 0), _LOG_FLOOR).T)


def with_flagged(training: Training, chosen: Collection[str]) -> list[str]:
    """The chosen attributes in order, with each number whose missing values one of them flags."""
    flagged = {getattr(training.schema.variables[name], "flags", None) for name in chosen}
    return [name for name in training.attributes if name in chosen or name in flagged]
