"""Scores that approach a graph's posterior probability: the defaults of the searches, and BGe."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from bnlab.kernels.dirichlet import log_marginal_likelihoods
from bnlab.learning.scores import BIC, Score
from bnlab.registry import register
from bnlab.statistics.extensions import ExtensionCounter
from bnlab.types import Array

# The total pseudo-count of a row of a table that is nearly certain, ordinary, or nearly flat.
CONCENTRATIONS = np.array([0.25, 2.0, 16.0])
_MANY_STATES = 8  # With more, those grow in proportion.

# In nats, for each parameter. Without it, a table could be so large as to learn repeated rows.
PRICE = 0.25

_TABULATED_COUNTS = 1024


@register("sparse-bic")
class SparseBIC(BIC):
    """BIC, with prior odds against each arc of the number of nodes to one.

    The pairs that could be joined by chance grow with the square of the nodes, and true arcs do
    not. Among numbers this is the extended BIC of Foygel and Drton (2010), with γ = ½.
    """

    _doubts_softmaxes = True

    def arc_penalty(self, n_nodes: int) -> float:
        return math.log(max(n_nodes, 1))


@register("sparse-bd")
class SparseDirichlet(SparseBIC):
    """The same, but a discrete node scores its marginal likelihood under a mixture of priors.

    No one Dirichlet prior suits both a logical rule and a faint influence, so each table averages
    over three. Unlike BIC, this charges nothing for configurations of the parents that never occur.
    """

    _penalises_gaussians = True

    def _discrete_families(
        self, counter: ExtensionCounter, child: int, parents: Sequence[int], candidates: Array
    ) -> tuple[float, Array]:
        n_states = int(counter.n_states[child])
        scale = max(n_states / _MANY_STATES, 1)
        of_cells, of_contexts = _log_rising(scale / n_states), _log_rising(scale)
        scores = np.empty(len(candidates))
        for places, counts in counter.count(child, parents, candidates):
            batch = np.empty(len(counts.starts))
            log_marginal_likelihoods(
                counts.cells,
                counts.contexts,
                counts.starts,
                of_cells,
                of_contexts,
                np.empty(3),
                batch,
            )
            batch -= counts.widths * (PRICE * counter.n_contexts(parents) * (n_states - 1))
            scores[places] = batch[1:]
        return float(batch[0]), scores


@lru_cache(256)
def _log_rising(factor: float) -> Array:
    """``[n, prior]``: log Γ(n + a) − log Γ(a), for a = concentration × factor. Row 0 holds a."""
    priors = CONCENTRATIONS * factor
    logs = np.log(np.arange(_TABULATED_COUNTS)[:, None] + priors)
    return np.vstack([priors, logs.cumsum(axis=0)])


@register("bge")
class BGe(Score):
    """The marginal likelihood of a Gaussian network (Geiger and Heckerman 2002).

    It is in the form of Kuipers, Moffa and Heckerman (2014), with bnlearn's prior: the columns' own
    means, one row's weight on them, and two degrees of freedom more than there are nodes.
    """

    def gaussian_families(self, scatter: Array, n_rows: float) -> Array:
        size, prior_scatter = scatter.shape[1], 0.5
        posterior, freedom = scatter + prior_scatter * np.eye(size), size + 2
        whole, parents = (np.linalg.slogdet(m)[1] for m in (posterior, posterior[:, :-1, :-1]))
        constant = (
            math.lgamma((n_rows + freedom) / 2)
            - math.lgamma(freedom / 2)
            - (n_rows * math.log(math.pi) + math.log(n_rows + 1)) / 2
            + (freedom + size - 1) * math.log(prior_scatter) / 2
        )
        return np.asarray(constant - ((n_rows + freedom) * (whole - parents) + parents) / 2)
