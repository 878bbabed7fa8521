"""Naive Bayes with a weight on each attribute (Zaidi, Cerquides, Carman and Webb 2013)."""

from typing import Any

import numpy as np

from bnlab.classifiers.fitting.naive_terms import NaiveTerms
from bnlab.classifiers.models.naive_bayes import NaiveBayes
from bnlab.classifiers.training import Training
from bnlab.data.dataset import Dataset
from bnlab.elimination.normalising import log_sum
from bnlab.network.network import Network
from bnlab.registry import register
from bnlab.types import Array

_RIDGE = 0.5  # Towards plain naive Bayes. It is about one row's worth, and makes the best unique.


@register("wanbia")
class WeightedNaiveBayes(NaiveBayes):
    """WANBIA: naive Bayes with each factor raised to a power (Zaidi and others 2013).

    The powers minimise the log loss, so attributes that say the same thing come to share one vote.
    ``network_`` holds the tables without them.

    Attributes
    ----------
    attribute_weights_ : dict
        Each attribute's power, from 0 to 1.
    """

    depends_on = "counts"
    weighs_attributes = True

    def learn(self, training: Training) -> None:
        terms = NaiveTerms.of(training)
        self.attribute_weights_ = dict(zip(terms.names, _best_weights(terms).tolist(), strict=True))
        super().learn(training)

    def log_joint(self, rows: Dataset) -> Array:
        inference = self.network_.inference.tempered(self.attribute_weights_)
        return inference.log_joint(rows, [self.target_])

    def notes(self) -> list[str]:
        weights = ", ".join(
            f"{name} {power:.2f}" for name, power in self.attribute_weights_.items()
        )
        return [f"Each attribute's factor is raised to its weight: {weights}."]

    def learned(self) -> dict[str, Any]:
        return {"attribute_weights": self.attribute_weights_}

    def restore(self, networks: tuple[Network, ...], learned: dict[str, Any]) -> None:
        super().restore(networks, learned)
        self.attribute_weights_ = {n: float(w) for n, w in learned["attribute_weights"].items()}


def _best_weights(terms: NaiveTerms) -> Array:
    from scipy.optimize import minimize

    rows, total = np.arange(len(terms.truth)), terms.weights.sum()

    def loss(weights: Array) -> tuple[float, Array]:
        # einsum, not BLAS, whose sums depend on its thread count.
        log_joint = terms.prior + np.einsum("a,arc->rc", weights, terms.attributes)
        losses = terms.weights * (log_sum(log_joint) - log_joint[rows, terms.truth])
        errors = terms.errors(log_joint) * terms.weights[:, None]
        gradient = np.einsum("arc,rc->a", terms.attributes, errors) + _RIDGE * (weights - 1)
        return (losses.sum() + _RIDGE * ((weights - 1) ** 2).sum() / 2) / total, gradient / total

    start = np.full(len(terms.names), 0.5)
    options = {"maxiter": 200, "ftol": 1e-12, "gtol": 1e-8}
    bounds = [(0, 1)] * len(start)
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return np.asarray(found.x)
